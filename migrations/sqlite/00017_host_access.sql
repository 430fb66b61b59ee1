-- +goose Up
-- host_access_chosen is set once someone has turned host access on or off. Starting a server then leaves it as it is.
ALTER TABLE projects ADD COLUMN host_access BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE projects ADD COLUMN host_access_chosen BOOLEAN NOT NULL DEFAULT FALSE;

-- An installation's only project has no other to be kept from, so it keeps what it had.
UPDATE projects SET host_access = ((SELECT COUNT(*) FROM projects) = 1), host_access_chosen = TRUE;
