// Package diffs shows what a run or a step has changed, and how a run's code differs from the tracked branch.
// It compares the run's snapshots in git, and masks the project's secrets in what it returns.
package diffs

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/git"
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
func (svc *Service) OfRequest(ctx context.Context, request flow.OpenRequest, limit int) (Diff, error) {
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

// treeDiff compares two trees of a run, with the project's secrets masked.
func (svc *Service) treeDiff(ctx context.Context, project, run, from, to string, limit int) (TreeDiff, error) {
	if from == to || from == "" || to == "" {
		return TreeDiff{}, nil
	}
	repo, err := svc.Projects.RepositoryWith(ctx, project, run, from, to)
	if err != nil {
		return TreeDiff{}, errs.Refusef("the diff cannot be shown: %v", err)
	}
	stat, patch, isTruncated, err := repo.Patch(ctx, from, to, limit)
	if err != nil {
		return TreeDiff{}, errs.Refusef("the diff cannot be shown: %v", err)
	}
	masker, err := svc.Secrets.MaskerOfRun(ctx, project, run)
	if err != nil {
		return TreeDiff{}, fmt.Errorf("loading the project's secrets: %w", err)
	}
	// Half a secret would not be masked, so a patch that is cut off ends with a whole line.
	if isTruncated && masker != nil {
		patch = patch[:strings.LastIndexByte(patch, '\n')+1]
	}
	return TreeDiff{Stat: masker.Text(stat), Patch: masker.Text(patch), Truncated: isTruncated}, nil
}

// ChangeBetween compares two trees of a run, as policies see the change.
func (svc *Service) ChangeBetween(ctx context.Context, origin *flow.Origin, from, to string) (policies.Change, error) {
	repo, err := svc.Projects.RepositoryWith(ctx, origin.Project, origin.ID, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	return ChangeIn(ctx, repo.Repo, from, to)
}

// PushedChange returns what the push that started a run changed. It is empty for any other run.
func (svc *Service) PushedChange(ctx context.Context, origin *flow.Origin) (policies.Change, error) {
	if origin.Push == nil {
		return policies.Change{}, nil
	}
	repo, err := svc.Projects.RepositoryWith(ctx, origin.Project, origin.ID, origin.Commit, origin.Push.Overwritten)
	if err != nil {
		return policies.Change{}, err
	}
	return workspace.PushedChange(ctx, repo.Repo, origin)
}

// ChangeIn is ChangeBetween, in a repository that has both trees.
func ChangeIn(ctx context.Context, repo git.Repo, from, to string) (policies.Change, error) {
	diff, err := repo.Diff(ctx, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	weakened, err := workspace.WeakenedTests(ctx, repo, from, to, diff)
	if err != nil {
		return policies.Change{}, err
	}
	return policies.Change{Files: diff.Files, Deleted: diff.Deleted, WeakenedTests: weakened, Lines: diff.Lines}, nil
}
