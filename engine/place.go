package engine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/templates"
)

func (plan *Plan) uses(kind templates.Workspace) bool {
	return plan.origin.Workspace.Kind == kind || slices.ContainsFunc(plan.version.Entry.Workflow.WithCalled(), func(w *templates.Workflow) bool { return w.Workspace == kind })
}

// takesRef reports whether a run of a workflow makes a worktree, whose start a ref can choose.
func takesRef(w *templates.Workflow) bool {
	switch w.Workspace {
	case templates.InPlace:
		return false
	case templates.NoWorkspace:
		return slices.ContainsFunc(w.WithCalled(), func(called *templates.Workflow) bool { return called.Workspace == templates.Worktree })
	default:
		return true
	}
}

// place finds the commit that the run's definition, and its worktrees, come from.
func (plan *Plan) place(ctx context.Context, ref string) error {
	p := plan.project
	origin := &plan.origin
	uses := plan.uses
	switch {
	case ref != "" && !takesRef(plan.version.Entry.Workflow):
		return invalid("a ref says where a worktree starts, but %s has workspace: %s", origin.Workflow, origin.Workspace.Kind)
	case !p.IsRepository() && (uses(templates.Worktree) || uses(templates.InPlace)):
		return refuse("%s needs a git repository for its workspace (%v); run git init, or set workspace: none", origin.Workflow, p.repoErr)
	case !p.IsRepository():
		return nil
	case p.tip != nil:
		return plan.placeAtTip(ctx, ref)
	}
	pinned := []string{filepath.Join(p.prefix(), templates.PoliciesDir)}
	for file := range plan.version.Files {
		if !filepath.IsAbs(file) {
			pinned = append(pinned, filepath.Join(p.prefix(), file))
		}
	}
	var head git.Head
	var lookUps errgroup.Group
	lookUps.Go(func() (err error) {
		head, err = p.repo.Head(ctx, pinned...)
		return err
	})
	defaultBranch, err := p.repo.DefaultBranch(ctx)
	if err := errors.Join(err, lookUps.Wait()); err != nil {
		return err
	}
	origin.Version.Commit, origin.Version.Dirty = head.Commit, head.Dirty || filepath.IsAbs(origin.File)
	origin.TrackedBranch = cmp.Or(origin.TrackedBranch, defaultBranch, head.Branch)
	origin.Commit = head.Commit
	origin.Branch = head.Branch
	plan.capture = ref == "" && uses(templates.Worktree)
	if ref != "" {
		if origin.Commit, origin.Branch, err = p.repo.ResolveName(ctx, ref); err != nil {
			return Invalid(err.Error())
		}
	}
	// A run that can deliver a change must not deliver the user's unfinished work with it.
	if plan.capture = plan.capture && plan.version.Entry.Workflow.Target == ""; !plan.capture {
		origin.Workspace.Base = origin.Commit
	}
	return nil
}

func (plan *Plan) placeAtTip(ctx context.Context, ref string) (err error) {
	p, origin := plan.project, &plan.origin
	origin.Version.Commit, origin.TrackedBranch = cmp.Or(origin.Version.Commit, p.tip.commit), p.tip.branch
	origin.Commit, origin.Branch = p.tip.commit, p.tip.branch
	if plan.uses(templates.InPlace) && p.url != "" {
		return refuse("%s has workspace: inplace, or calls a workflow that does, and a remote project has no checkout", origin.Workflow)
	}
	if plan.uses(templates.InPlace) {
		// Such steps work on whatever is checked out, and rules must not take that for the tracked branch.
		switch head, err := p.repo.Head(ctx, filepath.Join(p.prefix(), templates.ProjectDir)); {
		case err != nil:
			return err
		case origin.Workspace.Kind == templates.InPlace:
			origin.Commit = head.Commit
			origin.Branch = head.Branch
			origin.Workspace.Base = head.Commit
			origin.Untrusted = !p.repo.Contains(ctx, p.tip.commit, head.Commit)
			return nil
		case head.Branch != p.tip.branch:
			return refuse("%s calls a workflow that works in the project's checkout, and that is not on %s", origin.Workflow, p.tip.branch)
		}
	}
	if ref != "" {
		if origin.Commit, origin.Branch, err = p.repo.ResolveName(ctx, ref); err != nil {
			return Invalid(err.Error())
		}
		origin.Untrusted = !p.repo.Contains(ctx, p.tip.commit, origin.Commit)
	}
	if origin.Workspace.Base = origin.Commit; origin.Untrusted && plan.version.Entry.Project.Setup != nil && sandbox.Check(false) != nil {
		return refuse("%q is outside %s, and the project's setup would run its code with no sandbox and no approval; run it with the local command line", ref, p.tip.branch)
	}
	return nil
}

// placeAtPush starts at a pushed commit. A run without files only learns of it.
func (plan *Plan) placeAtPush(ctx context.Context, branch, commit string) error {
	ref := commit
	if !plan.uses(templates.Worktree) {
		ref = ""
	}
	err := plan.place(ctx, ref)
	plan.origin.Branch, plan.origin.Commit = branch, commit
	return err
}
