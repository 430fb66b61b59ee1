package store

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// This file reads the record of deployments. deployments_write.go keeps it in step with the runs' events.

// Deployment is the stored record of one, with its run. It has no Evidence.
type Deployment struct {
	flow.Deployment
	// Position is higher for a deployment that began to wait later.
	Position                                     int64
	Root, Run, Node, Workflow, StartedBy, Reason string
	// StartedAt is zero if it never started, and EndedAt while it is open.
	RequestedAt, StartedAt, EndedAt time.Time
	// Receipt is its latest signed record, and ForgeID what the forge calls it.
	Receipt, ForgeID string `json:"-"`
}

// Ref names the deployment. It returns nil for nil.
func (d *Deployment) Ref() *flow.DeploymentRef {
	if d == nil {
		return nil
	}
	return &flow.DeploymentRef{ID: d.ID, Run: d.Root, Release: d.Release.Label, Commit: d.Release.Commit}
}

type deploymentRow struct {
	Position                                         int64
	ID, Root, Run, Node, Workflow, StartedBy, Reason string
	RequestedAt, StartedAt, EndedAt                  int64
	Record, Receipt, ForgeID                         string
}

const selectDeployments = `SELECT position, id, root, run, node, workflow, started_by, reason,
	requested_at, started_at, ended_at, record, forge_id FROM deployments WHERE `

func (row deploymentRow) decode() (Deployment, error) {
	d := Deployment{
		Position:    row.Position,
		Root:        row.Root,
		Run:         row.Run,
		Node:        row.Node,
		Workflow:    row.Workflow,
		StartedBy:   row.StartedBy,
		Reason:      row.Reason,
		RequestedAt: timeOfMillis(row.RequestedAt),
		StartedAt:   timeOfMillis(row.StartedAt),
		EndedAt:     timeOfMillis(row.EndedAt),
		Receipt:     row.Receipt,
		ForgeID:     row.ForgeID,
	}
	if err := json.Unmarshal([]byte(row.Record), &d.Deployment); err != nil {
		return d, fmt.Errorf("the record of deployment %s is damaged: %w", row.ID, err)
	}
	return d, nil
}

func timeOfMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func scanDeployments(tx *gorm.DB, query string, values ...any) ([]Deployment, error) {
	var rows []deploymentRow
	if err := tx.Raw(query, values...).Scan(&rows).Error; err != nil {
		return nil, err
	}
	all := make([]Deployment, len(rows))
	for i, row := range rows {
		d, err := row.decode()
		if err != nil {
			return nil, err
		}
		all[i] = d
	}
	return all, nil
}

// deploymentWithID returns nil for "", and for an id that no deployment has.
func deploymentWithID(tx *gorm.DB, id string) (*Deployment, error) {
	if id == "" {
		return nil, nil
	}
	return firstOf(scanDeployments(tx, selectDeployments+"id = ?", id))
}

func (s *Store) deployments(ctx context.Context, query string, values ...any) (all []Deployment, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		all, err = scanDeployments(db, query, values...)
		return err
	})
	return all, err
}

// Deployment returns the one with an id, or nil.
func (s *Store) Deployment(ctx context.Context, id string) (*Deployment, error) {
	return firstOf(s.deployments(ctx, selectDeployments+"id = ?", id))
}

// DeploymentsOf returns those of a root run and of the runs that it called, with their receipts.
func (s *Store) DeploymentsOf(ctx context.Context, root string) ([]Deployment, error) {
	return s.deployments(ctx, "SELECT * FROM deployments WHERE root = ? ORDER BY position", root)
}

// EnvironmentKey names an environment.
type EnvironmentKey struct{ Project, Name string }

const inEnvironment = "project = ? AND environment = ?"

// DeploymentHistory returns an environment's deployments, newest first: those before the one with an id, or with "" the latest.
func (s *Store) DeploymentHistory(ctx context.Context, key EnvironmentKey, before string, limit int) ([]Deployment, error) {
	if before == "" {
		return s.deployments(ctx, selectDeployments+inEnvironment+" ORDER BY position DESC LIMIT ?", key.Project, key.Name, limit)
	}
	const query = selectDeployments + inEnvironment +
		" AND position < (SELECT position FROM deployments WHERE id = ?) ORDER BY position DESC LIMIT ?"
	return s.deployments(ctx, query, key.Project, key.Name, before, limit)
}

// DeploymentsSince returns up to limit of the deployments that began to wait after another, newest first.
func (s *Store) DeploymentsSince(ctx context.Context, key EnvironmentKey, id string, limit int) ([]Deployment, error) {
	const query = selectDeployments + inEnvironment +
		" AND position > (SELECT position FROM deployments WHERE id = ?) ORDER BY position DESC LIMIT ?"
	return s.deployments(ctx, query, key.Project, key.Name, id, limit)
}

// SuccessesOf returns the latest deployments of a commit that succeeded in an environment, newest first.
// With a digest, it returns only those of that release.
func (s *Store) SuccessesOf(ctx context.Context, key EnvironmentKey, commit, digest string, limit int) ([]Deployment, error) {
	// The status is hidden from the planner, which would otherwise walk through all the successes for their order.
	const query = selectDeployments + inEnvironment +
		" AND commit_id = ? AND status || '' = 'succeeded' AND ? IN ('', digest, digest_after) ORDER BY ended_at DESC LIMIT ?"
	return s.deployments(ctx, query, key.Project, key.Name, commit, digest, limit)
}

// HasDeployment reports whether an id is that of a deployment to an environment.
func (s *Store) HasDeployment(ctx context.Context, key EnvironmentKey, id string) (bool, error) {
	found, err := fetch[[]string](ctx, s, "SELECT id FROM deployments WHERE id = ? AND "+inEnvironment, id, key.Project, key.Name)
	return len(found) > 0, err
}

// EachSuccess passes on the deployments that succeeded in an environment, the latest to end first, until visit returns false.
func (s *Store) EachSuccess(ctx context.Context, key EnvironmentKey, visit func(Deployment) bool) error {
	const page = 50
	const query = selectDeployments + inEnvironment +
		" AND status = 'succeeded' AND (ended_at, position) < (?, ?) ORDER BY ended_at DESC, position DESC LIMIT ?"
	var endedAt, position int64 = math.MaxInt64, math.MaxInt64
	for {
		some, err := s.deployments(ctx, query, key.Project, key.Name, endedAt, position, page)
		if err != nil {
			return err
		}
		for _, d := range some {
			if !visit(d) {
				return nil
			}
			endedAt = d.EndedAt.UnixMilli()
			position = d.Position
		}
		if len(some) < page {
			return nil
		}
	}
}

// Environment is how an environment stands. Any of its deployments may be nil.
type Environment struct {
	// Current is the last deployment that succeeded. Uncertain is one that has failed since, and may have changed anything.
	Current, Uncertain *Deployment
	// Hold is the rollback since which it is held.
	Hold *Deployment
	// Latest is the id of the deployment that started last.
	Latest string
	// Open holds those that wait or run, oldest first.
	Open []Deployment
}

type environmentRow struct {
	Project, Name                    string
	InPlace, Latest, Uncertain, Hold string
	TroubledAt, ChangedAt            int64
}

const selectEnvironment = "SELECT * FROM environments WHERE project = ? AND name = ?"

// mostOpen bounds the open deployments that are read. All but the newest are superseded, so there are seldom more than a few.
const mostOpen = 100

// Environment returns an environment's state. It is zero if nothing has been deployed there.
func (s *Store) Environment(ctx context.Context, key EnvironmentKey) (state Environment, err error) {
	err = s.read(ctx, func(tx *gorm.DB) error {
		var row environmentRow
		if err := tx.Raw(selectEnvironment, key.Project, key.Name).Scan(&row).Error; err != nil {
			return err
		}
		state, err = row.withDeployments(tx)
		if err != nil {
			return err
		}
		state.Open = nil
		for _, status := range []flow.DeploymentStatus{flow.DeploymentRunning, flow.DeploymentWaiting} {
			const open = selectDeployments + inEnvironment + " AND status = ? ORDER BY ended_at, position LIMIT ?"
			some, err := scanDeployments(tx, open, key.Project, key.Name, string(status), mostOpen)
			if err != nil {
				return err
			}
			state.Open = append(state.Open, some...)
		}
		return nil
	})
	return state, err
}

func (row environmentRow) withDeployments(tx *gorm.DB) (state Environment, err error) {
	state.Latest = row.Latest
	state.Current, err = deploymentWithID(tx, row.InPlace)
	if err != nil {
		return state, err
	}
	state.Uncertain, err = deploymentWithID(tx, row.Uncertain)
	if err != nil {
		return state, err
	}
	state.Hold, err = deploymentWithID(tx, row.Hold)
	return state, err
}

// EnvironmentNames lists the environments of a project in which a deployment has ever started.
func (s *Store) EnvironmentNames(ctx context.Context, project string) ([]string, error) {
	return fetch[[]string](ctx, s, "SELECT name FROM environments WHERE project = ? ORDER BY name", project)
}

// DeploymentDay holds an environment's totals for one day in UTC.
type DeploymentDay struct {
	// Day is when it began, in milliseconds.
	Day int64
	// Succeeded leaves out rollbacks. Undone counts the releases that had succeeded, and that a person then rolled back.
	Succeeded, Failed, Undone int64
	// LeadMillis adds up Leads times from a commit to its deployment, and RestoreMillis adds up Restores times from a fault to its end.
	Leads, LeadMillis       int64
	Restores, RestoreMillis int64
}

// DeploymentDays returns an environment's totals since a time, oldest first. It leaves out the days with none.
func (s *Store) DeploymentDays(ctx context.Context, key EnvironmentKey, since time.Time) ([]DeploymentDay, error) {
	const query = "SELECT * FROM deployment_days WHERE " + inEnvironment + " AND day >= ? ORDER BY day"
	return fetch[[]DeploymentDay](ctx, s, query, key.Project, key.Name, since.UnixMilli())
}
