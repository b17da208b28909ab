-- A call of a workspace verb. `arguments`, `result` and `notes` are JSON, and hold no key.
CREATE TABLE jobs (
    id VARCHAR PRIMARY KEY,
    verb VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    arguments VARCHAR NOT NULL,
    status VARCHAR NOT NULL DEFAULT 'running',
    stage VARCHAR NOT NULL DEFAULT 'Starting',
    done BIGINT NOT NULL DEFAULT 0,
    total BIGINT NOT NULL DEFAULT 0,
    seconds_left DOUBLE,
    cancelling BOOLEAN NOT NULL DEFAULT false,
    error VARCHAR,
    result VARCHAR NOT NULL DEFAULT 'null',
    notes VARCHAR NOT NULL DEFAULT '[]',
    started TIMESTAMP NOT NULL DEFAULT current_localtimestamp(),
    failure VARCHAR,  -- JSON: the error's kind, option and template.
    work VARCHAR,  -- The id of the run or map that it makes.
    obsolete VARCHAR  -- Why it is no longer listed.
);
