package store

import (
	"context"

	"gorm.io/gorm"
)

// registerFormat is the migration that added the register of runs.
const registerFormat = 16

// Registered says that a run was started. StartedAt is in Unix milliseconds.
type Registered struct {
	Run       string `json:"run"`
	Project   string `json:"project"`
	StartedAt int64  `json:"started_at"`
}

// startedBy lists the runs that some changes create.
func startedBy(changes ...RunUpdate) (started []Registered) {
	for _, change := range changes {
		if change.Events[0].Seq == 1 {
			state := change.State
			started = append(started, Registered{Run: state.Origin.ID, Project: state.Origin.Project, StartedAt: state.Run.StartedAt.UnixMilli()})
		}
	}
	return started
}

// register enters the run that a change creates, if it creates one.
func register(tx *gorm.DB, change RunUpdate) error {
	var values []any
	for _, started := range startedBy(change) {
		values = append(values, started.Run, started.Project, started.StartedAt)
	}
	return insert(tx, "run_register", "run, project, started_at", "", values)
}

// announce passes the runs that some stored changes have created to Started.
func (s *Store) announce(changes ...RunUpdate) {
	if started := startedBy(changes...); started != nil && s.Started != nil {
		s.Started(started)
	}
}

// registerRemoval must be called while the run still has its row.
func registerRemoval(tx *gorm.DB, id, record string) error {
	const upsert = `INSERT INTO run_register (run, project, started_at, removal) SELECT id, project, started_at, ? FROM runs WHERE id = ?
		ON CONFLICT (run) DO UPDATE SET removal = excluded.removal`
	return tx.Exec(upsert, record, id).Error
}

// Register lists every run that was started, whether or not it is still stored.
func (s *Store) Register(ctx context.Context) ([]Registered, error) {
	return fetch[[]Registered](ctx, s, "SELECT run, project, started_at FROM run_register")
}

// StoredRuns lists the runs that the database has.
func (s *Store) StoredRuns(ctx context.Context) ([]Registered, error) {
	return fetch[[]Registered](ctx, s, "SELECT id AS run, project, started_at FROM runs")
}

// Removals returns, by run, the signed records of retention.
func (s *Store) Removals(ctx context.Context) (map[string]string, error) {
	rows, err := fetch[[]struct{ Run, Removal string }](ctx, s, "SELECT run, removal FROM run_register WHERE removal <> ''")
	removals := map[string]string{}
	for _, row := range rows {
		removals[row.Run] = row.Removal
	}
	return removals, err
}

// Baselines returns the signed records of upgrades and restores.
func (s *Store) Baselines(ctx context.Context) ([]string, error) {
	return fetch[[]string](ctx, s, "SELECT DISTINCT record FROM baselines")
}

// AddBaseline stores the signed record of an upgrade or a restore.
func (s *Store) AddBaseline(ctx context.Context, record string) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error { return tx.Exec("INSERT INTO baselines VALUES (?)", record).Error })
}

// ResetRegister makes the register list only the stored runs, and removes every baseline.
// It returns the runs that were gone with no record of retention.
func (s *Store) ResetRegister(ctx context.Context) (deleted []string, err error) {
	const query = "SELECT run FROM run_register WHERE removal = '' AND NOT EXISTS (SELECT 1 FROM runs WHERE id = run) ORDER BY run"
	deleted, err = fetch[[]string](ctx, s, query)
	if err != nil {
		return nil, err
	}
	return deleted, s.repeatable(ctx, func(tx *gorm.DB) error {
		for _, statement := range []string{
			"DELETE FROM baselines",
			"DELETE FROM run_register",
			"INSERT INTO run_register (run, project, started_at) SELECT id, project, started_at FROM runs",
		} {
			if err := tx.Exec(statement).Error; err != nil {
				return err
			}
		}
		return nil
	})
}
