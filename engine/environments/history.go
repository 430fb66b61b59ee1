package environments

import (
	"cmp"
	"context"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// Deployment is one entry of an environment's history.
type Deployment struct {
	ID          string                `json:"id"`
	Environment string                `json:"environment"`
	Kind        flow.DeploymentKind   `json:"kind"`
	Status      flow.DeploymentStatus `json:"status"`
	Reason      string                `json:"reason,omitempty"`
	// IsUncertain is set if it may have left the environment with any mix of two releases.
	IsUncertain bool `json:"uncertain,omitempty"`

	Release   string          `json:"release"`
	Commit    string          `json:"commit"`
	Tree      string          `json:"tree,omitempty"`
	Artifacts []flow.Artifact `json:"artifacts"`
	Digest    string          `json:"digest"`
	// Replaces is the release that was in place before it.
	Replaces string `json:"replaces,omitempty"`

	// Run is the outermost run.
	Run        string   `json:"run"`
	Workflow   string   `json:"workflow"`
	Node       string   `json:"node"`
	StartedBy  string   `json:"started_by"`
	ApprovedBy []string `json:"approved_by"`

	RequestedAt time.Time `json:"requested_at"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
}

func viewOf(d store.Deployment) Deployment {
	view := Deployment{
		ID:          d.ID,
		Environment: d.Environment,
		Kind:        d.Kind,
		Status:      d.Status,
		Reason:      d.Reason,
		IsUncertain: d.IsUncertain,
		Release:     d.Release.Label,
		Commit:      d.Release.Commit,
		Tree:        d.Release.Tree,
		Artifacts:   []flow.Artifact{},
		Digest:      d.Release.Digest(),
		Replaces:    cmp.Or(d.Previous, &flow.DeploymentRef{}).Release,
		Run:         d.Root,
		Workflow:    d.Workflow,
		Node:        d.Node,
		StartedBy:   d.StartedBy,
		ApprovedBy:  append([]string{}, d.ApprovedBy...),
		RequestedAt: d.RequestedAt,
		StartedAt:   d.StartedAt,
		EndedAt:     d.EndedAt,
	}
	for _, file := range d.Release.Artifacts {
		view.Artifacts = append(view.Artifacts, file.Artifact)
	}
	return view
}

func viewOrNil(d *store.Deployment) *Deployment {
	if d == nil {
		return nil
	}
	return new(viewOf(*d))
}

// The sizes of a page of history.
const (
	DefaultPage = 20
	LargestPage = 200
)

// HistoryPage is some deployments, newest first. Next is the id to give as before for the next page, or "" after the last.
type HistoryPage struct {
	Deployments []Deployment `json:"items"`
	Next        string       `json:"next,omitempty"`
}

// History returns an environment's deployments: those before the one with an id, or with "" the latest. A limit of 0 is DefaultPage.
func (svc *Service) History(ctx context.Context, project, name, before string, limit int) (HistoryPage, error) {
	if limit < 0 || limit > LargestPage {
		return HistoryPage{}, errs.Invalidf("the limit must be from 1 to %d", LargestPage)
	}
	limit = cmp.Or(limit, DefaultPage)
	s, err := svc.siteWith(ctx, project, name)
	if err != nil {
		return HistoryPage{}, err
	}
	if err := svc.Runner.ReconcileAll(ctx); err != nil {
		return HistoryPage{}, err
	}
	stored, err := svc.Store.DeploymentHistory(ctx, s.key(name), before, limit+1)
	if err != nil {
		return HistoryPage{}, err
	}
	page := HistoryPage{Deployments: []Deployment{}}
	if len(stored) > limit {
		stored = stored[:limit]
		page.Next = stored[limit-1].ID
	}
	for _, d := range stored {
		view, err := svc.liveViewOf(ctx, d)
		if err != nil {
			return HistoryPage{}, err
		}
		page.Deployments = append(page.Deployments, view)
	}
	return page, nil
}
