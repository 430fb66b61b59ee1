-- +goose Up
-- The addresses that steps were given. Only a digest of each token is kept.
CREATE TABLE callbacks (
    digest  TEXT PRIMARY KEY,
    root_id TEXT NOT NULL,
    run_id  TEXT NOT NULL,
    node    TEXT NOT NULL,
    serial  TEXT NOT NULL
);
CREATE INDEX callbacks_by_run ON callbacks (run_id);

-- The person who asked for a tick of the past to be run.
ALTER TABLE ticks ADD COLUMN backfilled_by TEXT NOT NULL DEFAULT '';
