-- A map's checkpoints and its probabilities are files under maps/ID. It is finished once dynamics.npz is there.
-- `selection` hashes the chosen rows of the dataset version, and `record` is the rest of a MapRecord as JSON.
CREATE TABLE maps (
    id VARCHAR PRIMARY KEY,
    name VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    selection VARCHAR NOT NULL,
    record VARCHAR NOT NULL,
    used TIMESTAMP NOT NULL
);
