-- What a person entered for a dataset: see store/entries.py. `owner` is `Dataset.owner`.
-- `value` is JSON, and null once the entry was removed.
CREATE TABLE entries (
    owner VARCHAR,
    kind VARCHAR,  -- test, dismissal, mark or correction
    key VARCHAR,
    value VARCHAR NOT NULL,
    PRIMARY KEY (owner, kind, key)
);
