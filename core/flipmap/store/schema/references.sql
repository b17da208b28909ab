CREATE SEQUENCE name_numbers;

-- What each dataset and suite is called. Other tables hold its id: see store/names.py.
CREATE TABLE names (
    id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    state VARCHAR NOT NULL  -- present, former or deleted
);

-- What a run, an evaluation or a suite was made from, as a JSON list of [kind, thing, version].
CREATE TABLE inputs (
    result VARCHAR PRIMARY KEY,
    inputs VARCHAR NOT NULL,
    noted TIMESTAMP NOT NULL
);
