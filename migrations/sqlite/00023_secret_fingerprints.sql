-- +goose Up
-- Salted digests of the values that the commands of secrets gave a root run. They keep those masked without storing them.
CREATE TABLE secret_fingerprints (
    run_id      TEXT NOT NULL,
    id          TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (run_id, id)
);
