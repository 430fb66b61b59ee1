// Package diffs shows what a run or a step has changed, and how a run's code differs from the tracked branch.
// It compares the run's snapshots in git, and masks the project's secrets in what it returns.
package diffs

import (
	"context"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/policies"
)

// Service compares the files of runs.
type Service struct {
	Store    *store.Store
	Secrets  *secrets.Service
	Projects *projects.Service
	Runs     *runs.Service
}

// Diff is what a run has changed. For a request, it also says how the code that the run started from stands to the tracked branch.
type Diff struct {
	TreeDiff
	Divergence *Divergence `json:"divergence,omitempty"`
}

// TreeDiff is a change to the files, for a person to read.
type TreeDiff struct {
	Stat      string `json:"stat"`
	Patch     string `json:"patch"`
	Truncated bool   `json:"truncated"`
}

// MaxPatchBytes is the most of a patch that can be asked for.
const MaxPatchBytes = 64 << 20

// OfRequest returns the change that a request is about, with up to limit bytes of its patch.
func (svc *Service) OfRequest(ctx context.Context, request store.OpenRequest, limit int) (Diff, error) {
	diff, err := svc.diff(ctx, request.Project, request.Run, request.Since, request.Tree, limit)
	if err != nil {
		return diff, err
	}
	diff.Divergence, err = svc.Divergence(ctx, request.Root, limit)
	return diff, err
}

// OfRun returns what one finished attempt changed, or with step 0 the whole run.
func (svc *Service) OfRun(ctx context.Context, id string, step, limit int) (Diff, error) {
	state, err := svc.Store.Load(ctx, id)
	if err != nil {
		return Diff{}, err
	}
	if step == 0 {
		return svc.diff(ctx, state.Origin.Project, id, state.Run.BaseTree, state.Run.Snapshot.Tree, limit)
	}
	started, ended, err := svc.Runs.FinishedStep(ctx, id, step)
	if err != nil {
		return Diff{}, err
	}
	return svc.diff(ctx, state.Origin.Project, id, started.Tree, ended.After.Tree, limit)
}

func (svc *Service) diff(ctx context.Context, project, run, from, to string, limit int) (Diff, error) {
	changes, err := svc.treeDiff(ctx, project, run, from, to, limit)
	return Diff{TreeDiff: changes}, err
}

func (svc *Service) treeDiff(ctx context.Context, project, run, from, to string, limit int) (d TreeDiff, err error) {
	if from == to || from == "" || to == "" {
		return d, nil
	}
	repo, err := svc.Projects.RepositoryWith(ctx, project, run, from, to)
	if err == nil {
		d.Stat, d.Patch, d.Truncated, err = repo.Patch(ctx, from, to, limit)
	}
	if err != nil {
		return d, errs.Refusef("the diff cannot be shown: %v", err)
	}
	// Half a secret would not be found, so a patch that is cut off ends with a whole line.
	masker, err := svc.Secrets.Masker(ctx, project)
	if d.Truncated && masker != nil {
		d.Patch = d.Patch[:strings.LastIndexByte(d.Patch, '\n')+1]
	}
	d.Stat, d.Patch = masker.Text(d.Stat), masker.Text(d.Patch)
	return d, err
}

// ChangeBetween compares two trees of a run.
func (svc *Service) ChangeBetween(ctx context.Context, origin *flow.Origin, from, to string) (policies.Change, error) {
	repo, err := svc.Projects.RepositoryWith(ctx, origin.Project, origin.ID, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	diff, err := repo.Diff(ctx, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	weakened, err := workspace.WeakenedTests(ctx, repo, from, to, diff)
	return policies.Change{Files: diff.Files, Deleted: diff.Deleted, WeakenedTests: weakened, Lines: diff.Lines}, err
}
