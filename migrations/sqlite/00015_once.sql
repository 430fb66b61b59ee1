-- +goose Up
-- The requests that came with an idempotency key. Without that key and the caller's credential, a row tells nothing.
CREATE TABLE keyed_requests (
    id       TEXT PRIMARY KEY,
    digest   TEXT NOT NULL,
    -- It is sealed, and empty until the request has succeeded.
    answer   TEXT NOT NULL,
    -- The server that works on the request moves this time on.
    alive_at INTEGER NOT NULL
);
CREATE INDEX keyed_requests_by_age ON keyed_requests (alive_at);

-- It is set from a restore until a server has looked at the branches again.
ALTER TABLE sightings ADD COLUMN is_restored BOOLEAN NOT NULL DEFAULT FALSE;
