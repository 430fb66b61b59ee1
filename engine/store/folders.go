package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"sluice/engine/audit/auditlog"
)

// ProjectFolder says where a local project is.
type ProjectFolder struct {
	// Project is the key that the project's runs and secrets are stored under.
	Project string `gorm:"primaryKey"`
	// Path is where the folder is, and PreviousPath where it was before its last move.
	Path, PreviousPath string
	// Identity is the same for as long as the folder is only moved. Host is the computer that it was read on. Either may be "".
	Identity, Host string
	// Arrival orders the projects that have come to one path. The folder belongs to the project that came last.
	Arrival int64
}

// FoldersAt returns the projects that are at a path, the latest to arrive first.
func (s *Store) FoldersAt(ctx context.Context, path string) ([]ProjectFolder, error) {
	return s.folders(ctx, "path = ?", path)
}

// FoldersOnceAt returns the projects that had a path first, or before their last move.
func (s *Store) FoldersOnceAt(ctx context.Context, path string) ([]ProjectFolder, error) {
	return s.folders(ctx, "previous_path = ? OR project = ?", path, path)
}

// FoldersWithIdentity returns the projects whose folder had an identity when it was last seen.
func (s *Store) FoldersWithIdentity(ctx context.Context, identity string) ([]ProjectFolder, error) {
	return s.folders(ctx, "identity = ? AND identity <> ''", identity)
}

// MovedFolders returns the projects whose path is not their key.
func (s *Store) MovedFolders(ctx context.Context) ([]ProjectFolder, error) {
	return s.folders(ctx, "path <> project")
}

// FolderOf returns where a project is, or ErrNotFound.
func (s *Store) FolderOf(ctx context.Context, project string) (ProjectFolder, error) {
	found, err := s.folders(ctx, "project = ?", project)
	if err != nil {
		return ProjectFolder{}, err
	}
	if len(found) == 0 {
		return ProjectFolder{}, ErrNotFound
	}
	return found[0], nil
}

func (s *Store) folders(ctx context.Context, condition string, args ...any) (found []ProjectFolder, err error) {
	query := "SELECT * FROM project_folders WHERE " + condition + " ORDER BY arrival DESC, project"
	err = s.with(ctx, func(db *gorm.DB) error { return db.Raw(query, args...).Scan(&found).Error })
	return found, err
}

// AddFolder records a new project, unless its key is taken.
func (s *Store) AddFolder(ctx context.Context, folder ProjectFolder) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		return changed(tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&folder), ErrTaken)
	})
}

// SetFolderIdentity stores which folder is at a project's path now. It does nothing if the project has moved meanwhile.
func (s *Store) SetFolderIdentity(ctx context.Context, folder ProjectFolder) error {
	const update = "UPDATE project_folders SET identity = ?, host = ? WHERE project = ? AND path = ?"
	return s.write(ctx, func(tx *gorm.DB) error {
		return tx.Exec(update, folder.Identity, folder.Host, folder.Project, folder.Path).Error
	})
}

// MoveFolder gives a project another path. It returns ErrTaken if the project is no longer at to.PreviousPath.
// require says what the project's portable runs need of a machine from now on.
func (s *Store) MoveFolder(ctx context.Context, to ProjectFolder, require func(Requirements) Requirements, entry auditlog.Entry) error {
	const update = "UPDATE project_folders SET path = ?, previous_path = ?, identity = ?, host = ?," +
		" arrival = (SELECT MAX(arrival) + 1 FROM project_folders) WHERE project = ? AND path = ?"
	return s.write(ctx, func(tx *gorm.DB) error {
		moved := tx.Exec(update, to.Path, to.PreviousPath, to.Identity, to.Host, to.Project, to.PreviousPath)
		if err := changed(moved, ErrTaken); err != nil {
			return err
		}
		if err := s.changeRequirements(tx, to.Project, require); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}

// changeRequirements changes what a project's portable runs need. A run that waits for a machine gets a job in its new queue.
func (s *Store) changeRequirements(tx *gorm.DB, project string, require func(Requirements) Requirements) error {
	var kinds []Requirements
	if err := tx.Raw("SELECT DISTINCT wants FROM runs WHERE project = ? AND wants IS NOT NULL", project).Scan(&kinds).Error; err != nil {
		return err
	}
	const update = "WITH changed AS (UPDATE runs SET wants = ? WHERE project = ? AND wants = ? RETURNING id, ready_at)" +
		" SELECT id FROM changed WHERE ready_at > 0"
	for _, before := range kinds {
		after := require(before)
		if after == before {
			continue
		}
		var ready []string
		if err := tx.Raw(update, after, project, before).Scan(&ready).Error; err != nil {
			return err
		}
		for _, root := range ready {
			if err := s.deliver(tx, root); err != nil {
				return err
			}
		}
	}
	return nil
}
