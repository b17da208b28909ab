-- `words` is the JSON of a row's word scores. `key` covers the model, the attribution method and the seed.
CREATE TABLE explanations (
    version VARCHAR,
    key VARCHAR,
    row INTEGER,
    words VARCHAR NOT NULL,
    PRIMARY KEY (version, key, row)
);
