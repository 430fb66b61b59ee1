-- +goose Up
-- Every run that was started. A row outlives its run, which is why the column is not named run_id.
CREATE TABLE run_register (
    run        TEXT PRIMARY KEY,
    project    TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    -- The signed record that retention removed the run, or empty.
    removal    TEXT NOT NULL DEFAULT ''
);
INSERT INTO run_register (run, project, started_at) SELECT id, project, started_at FROM runs;

-- Signed records of the runs that the database had at an upgrade or a restore.
CREATE TABLE baselines (record TEXT NOT NULL);
