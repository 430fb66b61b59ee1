-- +goose Up
-- A local project is stored under the path that it first had. This table says where its folder is now.
CREATE TABLE project_folders (
    project       TEXT PRIMARY KEY,
    path          TEXT NOT NULL,
    previous_path TEXT NOT NULL DEFAULT '',
    identity      TEXT NOT NULL DEFAULT '',
    host          TEXT NOT NULL DEFAULT '',
    arrival       BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX project_folders_by_path ON project_folders (path);

INSERT INTO project_folders (project, path)
SELECT project, project FROM (
    SELECT path AS project FROM projects
    UNION SELECT project FROM runs
    UNION SELECT project FROM secrets
    UNION SELECT project FROM goals
) AS known WHERE project LIKE '/%';
