package store

import (
	"context"
	"crypto/rand"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// CommitStatus says which run speaks for a commit under a name. Its times are in milliseconds.
type CommitStatus struct {
	Project, CommitID, Name string
	Workflow, Kind, Firing  string
	At                      int64
	Branch                  string
	Fork                    int64
	RunID, Reason           string
	// Status is the run's as it is now, or NotRun. Shown is the one that the forge was last told of.
	Status, Shown   flow.RunStatus
	NotBefore       int64
	Holder, Problem string
	Failures        int
}

// NotRun stands for the status of a run that was refused.
const NotRun flow.RunStatus = "not_run"

const (
	isStatus    = "project = ? AND commit_id = ? AND name = ?"
	statusOfRun = "COALESCE((SELECT status FROM runs WHERE id = s.run_id), '" + string(NotRun) + "')"
	selectState = "SELECT s.*, " + statusOfRun + " AS status FROM commit_statuses s WHERE "
)

func (c CommitStatus) key(before ...any) []any { return append(before, c.Project, c.CommitID, c.Name) }

// ClaimStatus has a firing speak for its commit, unless a later one does. A run stands above another server's refusal of the same firing.
func (s *Store) ClaimStatus(ctx context.Context, c CommitStatus) error {
	const ifNewer = `ON CONFLICT (project, commit_id, name) DO UPDATE SET firing = excluded.firing, at = excluded.at,
		branch = excluded.branch, fork = excluded.fork,
		run_id = excluded.run_id, reason = excluded.reason, shown = '', failures = 0,
			not_before = CASE WHEN commit_statuses.holder = '' THEN 0 ELSE commit_statuses.not_before END
		WHERE CASE WHEN excluded.firing = commit_statuses.firing THEN commit_statuses.run_id = '' AND excluded.run_id <> ''
			ELSE excluded.at >= commit_statuses.at END`
	return s.write(ctx, func(tx *gorm.DB) error {
		return insert(tx, "commit_statuses", "project, commit_id, name, workflow, kind, firing, at, branch, fork, run_id, reason", ifNewer,
			[]any{c.Project, c.CommitID, c.Name, c.Workflow, c.Kind, c.Firing, c.At, c.Branch, c.Fork, c.RunID, c.Reason})
	})
}

// StatusesBehind returns those of a project that the forge has yet to be told of, oldest first, but for those that have failed too often.
func (s *Store) StatusesBehind(ctx context.Context, project string, mostFailures int) ([]CommitStatus, error) {
	const query = selectState + "project = ? AND failures < ? AND shown <> " + statusOfRun + " ORDER BY at"
	return fetch[[]CommitStatus](ctx, s, query, project, mostFailures)
}

// LatestStatus returns that of a workflow's last push, or last pull request. It is zero if there is none.
func (s *Store) LatestStatus(ctx context.Context, project, workflow, kind string) (CommitStatus, error) {
	const query = selectState + "project = ? AND workflow = ? AND kind = ? ORDER BY at DESC LIMIT 1"
	return fetch[CommitStatus](ctx, s, query, project, workflow, kind)
}

// HoldStatus keeps other senders off a status for a while, and returns it as it is then. If it is not due, it returns ErrTaken.
func (s *Store) HoldStatus(ctx context.Context, c CommitStatus, now, until time.Time) (held CommitStatus, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		const hold = "UPDATE commit_statuses SET holder = ?, not_before = ? WHERE not_before <= ? AND " + isStatus
		if err := changed(tx.Exec(hold, c.key(rand.Text(), until.UnixMilli(), now.UnixMilli())...), ErrTaken); err != nil {
			return err
		}
		return tx.Raw(selectState+isStatus, c.key()...).Scan(&held).Error
	})
	return held, err
}

// ReleaseStatus stores how a sending went. If another run has taken the status over meanwhile, that one's has yet to be sent.
func (s *Store) ReleaseStatus(ctx context.Context, c CommitStatus) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const release = `UPDATE commit_statuses SET holder = '', not_before = ?, failures = ?, problem = ?,
			shown = CASE WHEN firing = ? AND run_id = ? THEN ? ELSE shown END WHERE holder = ? AND ` + isStatus
		return tx.Exec(release, c.key(c.NotBefore, c.Failures, c.Problem, c.Firing, c.RunID, string(c.Shown), c.Holder)...).Error
	})
}

// ForgetStatuses removes those from before a time whose runs have ended, if they were sent or have been given up.
func (s *Store) ForgetStatuses(ctx context.Context, project string, before time.Time, mostFailures int) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const forget = "DELETE FROM commit_statuses AS s WHERE project = ? AND at < ? AND " + statusOfRun + " IN ?" +
			" AND (failures >= ? OR shown = " + statusOfRun + ")"
		ended := []flow.RunStatus{flow.Succeeded, flow.Failed, flow.Rejected, flow.Cancelled, NotRun}
		return tx.Exec(forget, project, before.UnixMilli(), ended, mostFailures).Error
	})
}
