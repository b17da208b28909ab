-- What a costly measure, such as one model's perplexity, gave for one item. The value is JSON.
CREATE TABLE measures (
    measure VARCHAR NOT NULL,
    item VARCHAR NOT NULL,
    value VARCHAR NOT NULL,
    PRIMARY KEY (measure, item)
);

CREATE TABLE evaluations (
    id VARCHAR PRIMARY KEY,
    kind VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    created TIMESTAMP NOT NULL,
    settings VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    snapshot VARCHAR
);

-- An evaluation's tables, as Parquet.
CREATE TABLE evaluation_parts (
    evaluation VARCHAR NOT NULL,
    part VARCHAR NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (evaluation, part)
);
