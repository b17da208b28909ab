CREATE SEQUENCE run_numbers;

-- `key` covers whatever affects the results; `recipe` is the JSON of all that is needed to go on.
-- The totals move with every commit, so that listing runs reads no results.
CREATE TABLE runs (
    id VARCHAR PRIMARY KEY DEFAULT 'run-' || nextval('run_numbers'),
    key VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    snapshot VARCHAR,
    model_identity VARCHAR NOT NULL,
    recipe VARCHAR NOT NULL,
    total INTEGER,  -- Null in a run that collects single rows.
    done INTEGER NOT NULL DEFAULT 0,
    flips INTEGER NOT NULL DEFAULT 0,
    flip_distance BIGINT NOT NULL DEFAULT 0,
    seconds DOUBLE NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    judge VARCHAR,  -- JSON: the judge whose verdicts are shown, and its accuracy.
    created TIMESTAMP NOT NULL DEFAULT current_localtimestamp(),
    skipped INTEGER DEFAULT 0  -- Of those done: rows that already had the target.
);

-- Rows are only added, except that one which failed on an LLM server is replaced.
-- `item` orders them by row, target and field.
CREATE TABLE results (
    run VARCHAR,
    item INTEGER,
    row INTEGER,  -- Null for typed text.
    method VARCHAR NOT NULL,
    source VARCHAR NOT NULL,  -- Who wrote the new text: model, person or dataset.
    text VARCHAR NOT NULL,
    pair VARCHAR,
    edited_field VARCHAR NOT NULL,
    original_label VARCHAR NOT NULL,
    original_probabilities DOUBLE[] NOT NULL,
    truncated BOOLEAN NOT NULL,
    target_label VARCHAR,
    original_probability DOUBLE,
    new_text VARCHAR,
    new_pair VARCHAR,
    new_label VARCHAR,
    new_probabilities DOUBLE[],
    new_truncated BOOLEAN,
    target_probability DOUBLE,
    flipped BOOLEAN NOT NULL,
    distance INTEGER,
    status VARCHAR NOT NULL,
    prompt VARCHAR,
    notes VARCHAR[] NOT NULL,
    source_row INTEGER,
    similarity DOUBLE,
    seconds DOUBLE NOT NULL,
    model_calls INTEGER NOT NULL,
    llm_requests INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    kinds VARCHAR[] DEFAULT [],
    garbled BOOLEAN DEFAULT false,
    "window" VARCHAR,  -- What an LLM was given at a time: text or sentence.
    PRIMARY KEY (run, item)
);

CREATE TABLE candidates (
    run VARCHAR NOT NULL,
    item INTEGER NOT NULL,
    position INTEGER NOT NULL,
    text VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    label VARCHAR,
    target_probability DOUBLE,
    distance INTEGER
);

-- `judge` is a judge's key, or 'person'.
CREATE TABLE verdicts (
    run VARCHAR,
    item INTEGER,
    judge VARCHAR,
    verdict VARCHAR NOT NULL,
    PRIMARY KEY (run, item, judge)
);
