-- +goose Up
-- A deployment outlives its run, so no column here is named run_id.
CREATE TABLE deployments (
    position     INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    project      TEXT NOT NULL,
    environment  TEXT NOT NULL,
    root         TEXT NOT NULL,
    run          TEXT NOT NULL,
    node         TEXT NOT NULL,
    workflow     TEXT NOT NULL,
    started_by   TEXT NOT NULL,
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    label        TEXT NOT NULL,
    commit_id    TEXT NOT NULL,
    -- The release's digest, and that of the release as the deployment's own steps left it.
    digest       TEXT NOT NULL,
    digest_after TEXT NOT NULL,
    requested_at INTEGER NOT NULL,
    started_at   INTEGER NOT NULL,
    ended_at     INTEGER NOT NULL,
    record       TEXT NOT NULL,
    -- Its latest signed record, and what the forge calls it.
    receipt      TEXT NOT NULL DEFAULT '',
    forge_id     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX deployments_in_order ON deployments (project, environment, position);
CREATE INDEX deployments_by_status ON deployments (project, environment, status, ended_at, position);
CREATE INDEX deployments_by_commit ON deployments (project, environment, commit_id);
CREATE INDEX deployments_by_root ON deployments (root);

-- Each of the four texts is the id of a deployment, or empty.
CREATE TABLE environments (
    project     TEXT NOT NULL,
    name        TEXT NOT NULL,
    in_place    TEXT NOT NULL DEFAULT '',
    latest      TEXT NOT NULL DEFAULT '',
    uncertain   TEXT NOT NULL DEFAULT '',
    hold        TEXT NOT NULL DEFAULT '',
    troubled_at INTEGER NOT NULL DEFAULT 0,
    changed_at  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (project, name)
);

-- Totals for each day in UTC, so that a chart costs the same however many deployments there have been.
CREATE TABLE deployment_days (
    project        TEXT NOT NULL,
    environment    TEXT NOT NULL,
    day            INTEGER NOT NULL,
    succeeded      INTEGER NOT NULL,
    failed         INTEGER NOT NULL,
    undone         INTEGER NOT NULL,
    leads          INTEGER NOT NULL,
    lead_millis    INTEGER NOT NULL,
    restores       INTEGER NOT NULL,
    restore_millis INTEGER NOT NULL,
    PRIMARY KEY (project, environment, day)
);

-- What the receipts' branch and the forge have yet to be told.
CREATE TABLE deployment_notices (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project    TEXT NOT NULL,
    recipient  TEXT NOT NULL,
    body       TEXT NOT NULL,
    not_before INTEGER NOT NULL DEFAULT 0,
    failures   INTEGER NOT NULL DEFAULT 0,
    problem    TEXT NOT NULL DEFAULT ''
);
CREATE INDEX deployment_notices_in_order ON deployment_notices (project, recipient, id);
