-- +goose Up
-- The inputs of a webhook's delivery, for as long as its run has yet to start.
ALTER TABLE firings ADD COLUMN inputs TEXT NOT NULL DEFAULT '';
