-- +goose Up
-- The results of steps with sources. Their logs and artifacts are those of the step.
CREATE TABLE reusable_results (
    run_id      TEXT NOT NULL,
    step        INTEGER NOT NULL,
    project     TEXT NOT NULL,
    -- Where the run's code came from, which decides who may use the result.
    scope       TEXT NOT NULL,
    result_key  TEXT NOT NULL,
    name        TEXT NOT NULL,
    recorded_at INTEGER NOT NULL,
    result      TEXT NOT NULL,
    -- A digest of each thing that went into the key, by which a step that runs says what differs.
    inputs      TEXT NOT NULL,
    PRIMARY KEY (run_id, step)
);
CREATE INDEX reusable_results_by_key ON reusable_results (project, result_key, recorded_at);
CREATE INDEX reusable_results_by_name ON reusable_results (project, name, recorded_at);
