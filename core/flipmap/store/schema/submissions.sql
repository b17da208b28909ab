CREATE SEQUENCE submission_ids;

-- New examples in named collections. `source_row` is the row of `dataset` that one was written against,
-- `labels` are that dataset's, and confidence, variability and region are its place when it was submitted.
CREATE TABLE submissions (
    id INTEGER PRIMARY KEY DEFAULT nextval('submission_ids'),
    collection VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    pair VARCHAR,
    label VARCHAR NOT NULL,
    category VARCHAR NOT NULL,
    note VARCHAR NOT NULL,
    label_source VARCHAR NOT NULL,
    text_source VARCHAR NOT NULL,
    dataset VARCHAR,
    source_row INTEGER,
    labels VARCHAR[],
    confidence DOUBLE,
    variability DOUBLE,
    region VARCHAR,
    created TIMESTAMP NOT NULL DEFAULT current_localtimestamp(),
    version VARCHAR  -- Of the data that `source_row` is a row of.
);
