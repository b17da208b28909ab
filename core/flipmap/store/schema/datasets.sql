-- Datasets that the user named, in the table `names`. `snapshot` is a Parquet file under datasets/.
-- `source` and `options` let a file that has changed be read again.
CREATE TABLE datasets (
    id VARCHAR PRIMARY KEY,
    version VARCHAR NOT NULL,
    snapshot VARCHAR NOT NULL,
    source VARCHAR,
    options VARCHAR NOT NULL,
    stamp VARCHAR,
    rows INTEGER NOT NULL,
    created TIMESTAMP NOT NULL DEFAULT current_localtimestamp()
);
