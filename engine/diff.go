package engine

import (
	"context"
	"strings"

	"sluice/engine/git"
	"sluice/engine/store"
)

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

// RequestDiff returns the change that a request is about, with up to limit bytes of its patch.
func (e *Engine) RequestDiff(ctx context.Context, request store.OpenRequest, limit int) (Diff, error) {
	diff, err := e.diff(ctx, request.Project, request.Run, request.Since, request.Tree, limit)
	if err != nil {
		return diff, err
	}
	diff.Divergence, err = e.Divergence(ctx, request.Root, limit)
	return diff, err
}

// RunDiff returns what one finished attempt changed, or with step 0 the whole run.
func (e *Engine) RunDiff(ctx context.Context, id string, step, limit int) (Diff, error) {
	state, err := e.store.Load(ctx, id)
	if err != nil {
		return Diff{}, err
	}
	if step == 0 {
		return e.diff(ctx, state.Origin.Project, id, state.Run.BaseTree, state.Run.Snapshot.Tree, limit)
	}
	started, ended, err := e.step(ctx, id, step)
	if err != nil {
		return Diff{}, err
	}
	return e.diff(ctx, state.Origin.Project, id, started.Tree, ended.After.Tree, limit)
}

func (e *Engine) diff(ctx context.Context, project, run, from, to string, limit int) (Diff, error) {
	changes, err := e.treeDiff(ctx, project, run, from, to, limit)
	return Diff{TreeDiff: changes}, err
}

func (e *Engine) treeDiff(ctx context.Context, project, run, from, to string, limit int) (d TreeDiff, err error) {
	if from == to || from == "" || to == "" {
		return d, nil
	}
	repo, err := e.repositoryWith(ctx, project, run, from, to)
	if err == nil {
		d.Stat, d.Patch, d.Truncated, err = repo.Patch(ctx, from, to, limit)
	}
	if err != nil {
		return d, refuse("the diff cannot be shown: %v", err)
	}
	// Half a secret would not be found, so a patch that is cut off ends with a whole line.
	masker, err := e.masker(ctx, project)
	if d.Truncated && masker != nil {
		d.Patch = d.Patch[:strings.LastIndexByte(d.Patch, '\n')+1]
	}
	d.Stat, d.Patch = masker.Text(d.Stat), masker.Text(d.Patch)
	return d, err
}

// repositoryWith returns a project's, once it has some trees or commits of a run that may have been on another machine.
func (e *Engine) repositoryWith(ctx context.Context, project, run string, objects ...string) (git.Repo, error) {
	mirror, err := e.mirror(ctx, project)
	if err == nil {
		err = e.host.Files.Gather(ctx, mirror, run, objects...)
	}
	if err != nil {
		return git.Repo{}, err
	}
	return git.Find(ctx, e.config.Home.Folder(project))
}
