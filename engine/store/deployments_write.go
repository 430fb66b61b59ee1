package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
)

// writeDeployment stores a deployment as an event has it, with what follows for its environment.
func writeDeployment(tx *gorm.DB, origin *flow.Origin, e flow.Event, d flow.Deployment) error {
	before, err := deploymentWithID(tx, d.ID)
	if err != nil {
		return err
	}
	now := Deployment{
		Deployment:  d,
		Root:        origin.Root(),
		Run:         origin.ID,
		Node:        e.Node,
		Workflow:    origin.Workflow,
		StartedBy:   origin.Actor,
		Reason:      e.Reason,
		RequestedAt: e.Time,
	}
	if before != nil {
		now.RequestedAt = before.RequestedAt
		now.StartedAt = before.StartedAt
	}
	if d.Status == flow.DeploymentRunning {
		now.StartedAt = e.Time
	} else if !d.Status.IsOpen() {
		now.EndedAt = e.Time
	}
	if err := saveDeployment(tx, origin.Project, now); err != nil {
		return err
	}
	// A deployment that never started has left its environment as it was.
	if now.StartedAt.IsZero() {
		return nil
	}
	return changeEnvironment(tx, EnvironmentKey{Project: origin.Project, Name: d.Environment}, before, now, e.Time)
}

func saveDeployment(tx *gorm.DB, project string, d Deployment) error {
	const columns = "id, project, environment, root, run, node, workflow, started_by, status, reason, label, commit_id, " +
		"digest, digest_after, requested_at, started_at, ended_at, record"
	const replace = `ON CONFLICT (id) DO UPDATE SET status = excluded.status, reason = excluded.reason, label = excluded.label,
		commit_id = excluded.commit_id, digest = excluded.digest, digest_after = excluded.digest_after,
		started_at = excluded.started_at, ended_at = excluded.ended_at, record = excluded.record`
	var enc encoder
	record := d.Deployment
	record.Evidence = nil
	digests := d.Digests()
	values := []any{
		d.ID, project, d.Environment, d.Root, d.Run, d.Node, d.Workflow, d.StartedBy, string(d.Status), d.Reason,
		d.Release.Label, d.Release.Commit, digests[0], digests[len(digests)-1],
		millis(d.RequestedAt), millis(d.StartedAt), millis(d.EndedAt), enc.json(record),
	}
	if enc.err != nil {
		return enc.err
	}
	return insert(tx, "deployments", columns, replace, values)
}

// lockEnvironment returns an environment's row, and keeps others from changing it until the transaction ends.
func lockEnvironment(tx *gorm.DB, key EnvironmentKey) (row environmentRow, err error) {
	const touch = "ON CONFLICT (project, name) DO UPDATE SET name = excluded.name"
	if err := insert(tx, "environments", "project, name", touch, []any{key.Project, key.Name}); err != nil {
		return row, err
	}
	err = tx.Raw(selectEnvironment, key.Project, key.Name).Scan(&row).Error
	return row, err
}

func changeEnvironment(tx *gorm.DB, key EnvironmentKey, before *Deployment, d Deployment, at time.Time) error {
	row, err := lockEnvironment(tx, key)
	if err != nil {
		return err
	}
	was, err := row.withDeployments(tx)
	if err != nil {
		return err
	}
	if err := countDeployment(tx, key, was, timeOfMillis(row.TroubledAt), before, d); err != nil {
		return err
	}
	row.apply(d)
	// Whoever reads the signed records takes the latest for the truth, so they must be in order even if two clocks disagree.
	row.ChangedAt = max(at.UnixMilli(), row.ChangedAt+1)
	const update = `UPDATE environments SET in_place = ?, latest = ?, uncertain = ?, hold = ?, troubled_at = ?, changed_at = ?
		WHERE project = ? AND name = ?`
	err = tx.Exec(update, row.InPlace, row.Latest, row.Uncertain, row.Hold, row.TroubledAt, row.ChangedAt, key.Project, key.Name).Error
	if err != nil {
		return err
	}
	is, err := row.withDeployments(tx)
	if err != nil {
		return err
	}
	return addNotices(tx, key.Project, Notice{At: timeOfMillis(row.ChangedAt), Deployment: d, Current: is.Current, Uncertain: is.Uncertain})
}

// apply changes the environment as a deployment's new status says.
func (row *environmentRow) apply(d Deployment) {
	switch {
	case d.Status == flow.DeploymentRunning:
		row.Latest = d.ID
		if d.Kind == flow.KindRollback {
			row.Hold = d.ID
		} else if d.Hold == row.Hold {
			row.Hold = ""
		}
	case d.Status == flow.DeploymentSucceeded:
		row.InPlace = d.ID
		row.Uncertain = ""
		row.TroubledAt = 0
	case d.IsUncertain:
		row.Uncertain = d.ID
		row.TroubledAt = cmp.Or(row.TroubledAt, d.EndedAt.UnixMilli())
		// Its success has been taken back.
		if row.InPlace == d.ID {
			row.InPlace = cmp.Or(d.Previous, &flow.DeploymentRef{}).ID
		}
	}
}

// countDeployment adds a deployment that has ended to its day's totals. was is the environment before it, in trouble since troubledAt.
func countDeployment(tx *gorm.DB, key EnvironmentKey, was Environment, troubledAt time.Time, before *Deployment, d Deployment) error {
	if d.Status.IsOpen() || d.Status == flow.DeploymentSkipped || d.Status == flow.DeploymentRejected {
		return nil
	}
	var totals DeploymentDay
	restoredSince := func(since time.Time) {
		totals.Restores = 1
		totals.RestoreMillis = max(0, d.EndedAt.Sub(since).Milliseconds())
	}
	hasSucceeded := d.Status == flow.DeploymentSucceeded
	switch {
	case before.Status == flow.DeploymentSucceeded:
		totals.Undone = 1
	case !hasSucceeded:
		totals.Failed = 1
	case d.Kind != flow.KindRollback:
		totals.Succeeded = 1
	}
	isOtherRelease := was.Current == nil || was.Current.Release.Digest() != d.Release.Digest()
	switch {
	case hasSucceeded && was.Uncertain != nil:
		restoredSince(troubledAt)
	case hasSucceeded && d.Kind == flow.KindRollback && was.Current != nil && isOtherRelease:
		totals.Undone = 1
		restoredSince(was.Current.EndedAt)
	case d.Status == flow.DeploymentRolledBack && was.Uncertain == nil:
		restoredSince(d.StartedAt)
	}
	if totals.Succeeded > 0 && isOtherRelease && !d.Release.CommittedAt.IsZero() {
		totals.Leads = 1
		totals.LeadMillis = max(0, d.EndedAt.Sub(d.Release.CommittedAt).Milliseconds())
	}
	return addToDay(tx, key, d.EndedAt, totals)
}

func addToDay(tx *gorm.DB, key EnvironmentKey, at time.Time, t DeploymentDay) error {
	const columns = "project, environment, day, succeeded, failed, undone, leads, lead_millis, restores, restore_millis"
	const add = `ON CONFLICT (project, environment, day) DO UPDATE SET succeeded = deployment_days.succeeded + excluded.succeeded,
		failed = deployment_days.failed + excluded.failed, undone = deployment_days.undone + excluded.undone,
		leads = deployment_days.leads + excluded.leads, lead_millis = deployment_days.lead_millis + excluded.lead_millis,
		restores = deployment_days.restores + excluded.restores, restore_millis = deployment_days.restore_millis + excluded.restore_millis`
	day := at.Truncate(24 * time.Hour).UnixMilli()
	return insert(tx, "deployment_days", columns, add,
		[]any{key.Project, key.Name, day, t.Succeeded, t.Failed, t.Undone, t.Leads, t.LeadMillis, t.Restores, t.RestoreMillis})
}

// LiftHold ends the hold that a rollback has put on an environment, and audits that. It returns ErrTaken if that hold is gone.
func (s *Store) LiftHold(ctx context.Context, key EnvironmentKey, hold string, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const lift = "UPDATE environments SET hold = '' WHERE project = ? AND name = ? AND hold = ?"
		if err := changed(tx.Exec(lift, key.Project, key.Name, hold), ErrTaken); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}

// WakeWaitingRuns makes the runs overdue that wait to deploy to an environment and have no driver.
// Whoever next looks at such a run then lets it find out whether it has been superseded.
func (s *Store) WakeWaitingRuns(ctx context.Context, key EnvironmentKey, except string, now time.Time) error {
	const waiting = "SELECT DISTINCT root FROM deployments WHERE " + inEnvironment + " AND status = 'waiting'"
	roots, err := fetch[[]string](ctx, s, waiting, key.Project, key.Name)
	if err != nil {
		return err
	}
	for _, root := range slices.DeleteFunc(roots, func(root string) bool { return root == except }) {
		err := s.repeatable(ctx, func(tx *gorm.DB) error {
			return tx.Exec("UPDATE runs SET expires_at = ? WHERE id = ? AND NOT driven", now.UnixMilli(), root).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}
