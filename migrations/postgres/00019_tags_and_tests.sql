-- +goose Up
-- The names of the tags that servers last saw, as a JSON list. It is null until a server has looked for tags.
ALTER TABLE sightings ADD COLUMN tags TEXT NOT NULL DEFAULT 'null';

-- For a push: whether the subject is a tag, and the commit that the change is measured from.
ALTER TABLE firings ADD COLUMN is_tag BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE firings ADD COLUMN since_commit TEXT NOT NULL DEFAULT '';

-- The tests that one attempt of a check reported.
CREATE TABLE test_reports (
    id             TEXT PRIMARY KEY,
    run_id         TEXT NOT NULL,
    project        TEXT NOT NULL,
    node           TEXT NOT NULL,
    item           TEXT NOT NULL,
    recorded_at    BIGINT NOT NULL,
    -- A digest of the files, the step and its inputs. It is empty if the files changed while the check ran.
    content        TEXT NOT NULL,
    -- A digest of which tests passed and which failed.
    outcomes       TEXT NOT NULL,
    -- The test runner itself ran a failed test again, and it passed.
    has_flaky_test BOOLEAN NOT NULL,
    -- The tests, as gzipped JSON.
    tests          BYTEA NOT NULL
);
CREATE INDEX test_reports_by_run ON test_reports (run_id);
CREATE INDEX test_reports_by_content ON test_reports (project, content, outcomes, has_flaky_test, recorded_at);
