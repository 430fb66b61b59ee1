package environments

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// Status says how far an environment's state is known.
type Status string

// The statuses of an environment.
const (
	Empty     Status = "empty"
	Deployed  Status = "deployed"
	Deploying Status = "deploying"
	// Uncertain says that a deployment failed or was interrupted, and may have left any mix of two releases.
	Uncertain Status = "uncertain"
)

// Environment is what is deployed in one, and on which terms.
type Environment struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Current is the last release that succeeded there. It is nil if none has.
	Current *Current `json:"current"`
	// Uncertain is the deployment that failed or was interrupted, if the status is that.
	Uncertain *Deployment `json:"uncertain,omitempty"`
	// Elsewhere is the last deployment in git's record, if this installation does not know it. The status is then uncertain too.
	Elsewhere *flow.DeploymentRef `json:"elsewhere,omitempty"`
	// Latest is the deployment that started last, whatever became of it.
	Latest *Deployment `json:"latest,omitempty"`
	// Waiting holds the deployments that wait for a person or for their turn.
	Waiting []Deployment `json:"waiting"`
	// Hold is the rollback since which new releases wait for a person.
	Hold *Deployment `json:"hold,omitempty"`

	// IsRemoved is set if the project file no longer declares it.
	IsRemoved bool     `json:"removed,omitempty"`
	URL       string   `json:"url,omitempty"`
	After     string   `json:"after,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	Branches  []string `json:"branches,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	// Problems says why the receipts' branch or the forge has not been told of the project's latest deployments.
	Problems []string `json:"problems,omitempty"`
}

// Current is the release that is in place.
type Current struct {
	Release    string              `json:"release"`
	Run        string              `json:"run"`
	Commit     string              `json:"commit"`
	Artifacts  []flow.Artifact     `json:"artifacts"`
	Since      time.Time           `json:"since"`
	ApprovedBy []string            `json:"approved_by"`
	Deployment string              `json:"deployment"`
	Kind       flow.DeploymentKind `json:"kind"`
	// Digest is the same in two environments that have the same commit and the same bytes.
	Digest string `json:"digest"`
}

// List returns a project's environments, in the order of its project file.
func (svc *Service) List(ctx context.Context, project string) ([]Environment, error) {
	s, err := svc.siteOf(ctx, project)
	if err != nil {
		return nil, err
	}
	if err := svc.Runner.ReconcileAll(ctx); err != nil {
		return nil, err
	}
	problems, err := svc.noticeProblems(ctx, project)
	if err != nil {
		return nil, err
	}
	all := make([]Environment, len(s.names))
	for i, name := range s.names {
		all[i], err = svc.describe(ctx, s, name)
		if err != nil {
			return nil, err
		}
		all[i].Problems = problems
	}
	return all, nil
}

func (svc *Service) describe(ctx context.Context, s site, name string) (Environment, error) {
	state, err := svc.Store.Environment(ctx, s.key(name))
	if err != nil {
		return Environment{}, err
	}
	terms := cmp.Or(s.settings.Environments[name], &templates.Environment{})
	e := Environment{
		Name:      name,
		Current:   currentOf(state.Current),
		Uncertain: viewOrNil(state.Uncertain),
		Hold:      viewOrNil(state.Hold),
		Waiting:   []Deployment{},
		IsRemoved: s.settings.Environments[name] == nil,
		URL:       terms.URL,
		After:     terms.After,
		Approvers: terms.Approvers,
		Branches:  terms.AdmittedBranches(s.Tip.Branch),
		Tags:      terms.Tags,
	}
	for _, open := range state.Open {
		if open.Status == flow.DeploymentWaiting {
			e.Waiting = append(e.Waiting, viewOf(open))
		}
	}
	latest, err := svc.Store.Deployment(ctx, state.Latest)
	if err != nil {
		return Environment{}, err
	}
	if latest != nil {
		view, err := svc.liveViewOf(ctx, *latest)
		if err != nil {
			return Environment{}, err
		}
		e.Latest = &view
	}
	e.Elsewhere, err = svc.Admission.DeployedElsewhere(ctx, s.Project, name)
	if err != nil {
		return Environment{}, err
	}
	e.setStatus()
	return e, nil
}

func (e *Environment) setStatus() {
	latest := cmp.Or(e.Latest, &Deployment{})
	if latest.Status == Interrupted {
		e.Uncertain = latest
	}
	switch {
	case e.Uncertain != nil || e.Elsewhere != nil:
		e.Status = Uncertain
	case latest.Status == flow.DeploymentRunning:
		e.Status = Deploying
	case e.Current != nil:
		e.Status = Deployed
	default:
		e.Status = Empty
	}
}

func currentOf(d *store.Deployment) *Current {
	if d == nil {
		return nil
	}
	view := viewOf(*d)
	return &Current{
		Release:    view.Release,
		Run:        view.Run,
		Commit:     view.Commit,
		Artifacts:  view.Artifacts,
		Since:      view.EndedAt,
		ApprovedBy: view.ApprovedBy,
		Deployment: view.ID,
		Kind:       view.Kind,
		Digest:     view.Digest,
	}
}

// Interrupted is shown for a running deployment whose steps were cut off, until they go on.
const Interrupted flow.DeploymentStatus = "interrupted"

// liveViewOf is viewOf, and also finds out whether a running deployment has been interrupted.
func (svc *Service) liveViewOf(ctx context.Context, d store.Deployment) (Deployment, error) {
	view := viewOf(d)
	if d.Status != flow.DeploymentRunning {
		return view, nil
	}
	isInterrupted, err := svc.isInterrupted(ctx, d.Run, d.Node)
	if isInterrupted {
		view.Status = Interrupted
		view.IsUncertain = true
	}
	return view, err
}

// isInterrupted reports whether a node, or with "" any node of a run, has lost a step or its driver.
func (svc *Service) isInterrupted(ctx context.Context, run, node string) (bool, error) {
	state, err := svc.Store.Load(ctx, run)
	if err != nil {
		return false, err
	}
	if state.Run.Interrupted || state.Run.Restored {
		return true, nil
	}
	for id, s := range state.Nodes {
		if node != "" && id != node || s.Phase != flow.Active {
			continue
		}
		if slices.ContainsFunc(s.Tasks, func(task *flow.Task) bool { return task.Status == flow.TaskInterrupted }) {
			return true, nil
		}
		for _, task := range s.Tasks {
			if task.Status != flow.TaskRunning || task.Child == nil {
				continue
			}
			if isInterrupted, err := svc.isInterrupted(ctx, task.Child.ID, ""); isInterrupted || err != nil {
				return isInterrupted, err
			}
		}
	}
	return false, nil
}
