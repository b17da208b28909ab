-- In both tables `dataset` is a version. `test` is JSON.
CREATE TABLE dismissed_findings (
    dataset VARCHAR NOT NULL,
    finding VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    PRIMARY KEY (dataset, finding)
);

CREATE TABLE custom_tests (
    dataset VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    test VARCHAR NOT NULL,
    PRIMARY KEY (dataset, name)
);
