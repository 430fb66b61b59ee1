package launch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/templates"
)

func (plan *PreparedRun) Uses(kind templates.Workspace) bool {
	return plan.Origin.Workspace.Kind == kind || slices.ContainsFunc(plan.Version.Entry.Workflow.WithCalled(), func(w *templates.Workflow) bool { return w.Workspace == kind })
}

// TakesRef reports whether a run of a workflow makes a worktree, whose start a ref can choose.
func TakesRef(w *templates.Workflow) bool {
	switch w.Workspace {
	case templates.InPlace:
		return false
	case templates.NoWorkspace:
		return slices.ContainsFunc(w.WithCalled(), func(called *templates.Workflow) bool { return called.Workspace == templates.Worktree })
	default:
		return true
	}
}

// chooseCommit finds the commit that the run's definition, and its worktrees, come from.
func (plan *PreparedRun) chooseCommit(ctx context.Context, ref string) error {
	p := plan.project
	origin := &plan.Origin
	uses := plan.Uses
	switch {
	case ref != "" && !TakesRef(plan.Version.Entry.Workflow):
		return errs.Invalidf("a ref says where a worktree starts, but %s has workspace: %s", origin.Workflow, origin.Workspace.Kind)
	case !p.IsRepository() && (uses(templates.Worktree) || uses(templates.InPlace)):
		return errs.Refusef("%s needs a git repository for its workspace (%v); run git init, or set workspace: none", origin.Workflow, p.RepoErr)
	case !p.IsRepository():
		return nil
	case p.Tip != nil:
		return plan.chooseCommitAtTip(ctx, ref)
	}
	pinned := []string{filepath.Join(p.Prefix(), templates.PoliciesDir)}
	for file := range plan.Version.Files {
		if !filepath.IsAbs(file) {
			pinned = append(pinned, filepath.Join(p.Prefix(), file))
		}
	}
	var head git.Head
	var lookUps errgroup.Group
	lookUps.Go(func() (err error) {
		head, err = p.Repo.Head(ctx, pinned...)
		return err
	})
	defaultBranch, err := p.Repo.DefaultBranch(ctx)
	if err := errors.Join(err, lookUps.Wait()); err != nil {
		return err
	}
	origin.Version.Commit, origin.Version.Dirty = head.Commit, head.Dirty || filepath.IsAbs(origin.File)
	origin.TrackedBranch = cmp.Or(origin.TrackedBranch, defaultBranch, head.Branch)
	origin.Commit = head.Commit
	origin.Branch = head.Branch
	plan.capture = ref == "" && uses(templates.Worktree)
	if ref != "" {
		if origin.Commit, origin.Branch, err = p.Repo.ResolveName(ctx, ref); err != nil {
			return errs.Invalid(err.Error())
		}
	}
	// A run that can deliver a change must not deliver the user's unfinished work with it.
	if plan.capture = plan.capture && plan.Version.Entry.Workflow.Target == ""; !plan.capture {
		origin.Workspace.Base = origin.Commit
	}
	return nil
}

func (plan *PreparedRun) chooseCommitAtTip(ctx context.Context, ref string) (err error) {
	p, origin := plan.project, &plan.Origin
	origin.Version.Commit, origin.TrackedBranch = cmp.Or(origin.Version.Commit, p.Tip.Commit), p.Tip.Branch
	origin.Commit, origin.Branch = p.Tip.Commit, p.Tip.Branch
	if plan.Uses(templates.InPlace) && p.URL != "" {
		return errs.Refusef("%s has workspace: inplace, or calls a workflow that does, and a remote project has no checkout", origin.Workflow)
	}
	if plan.Uses(templates.InPlace) {
		// Such steps work on whatever is checked out, and rules must not take that for the tracked branch.
		switch head, err := p.Repo.Head(ctx, filepath.Join(p.Prefix(), templates.ProjectDir)); {
		case err != nil:
			return err
		case origin.Workspace.Kind == templates.InPlace:
			origin.Commit = head.Commit
			origin.Branch = head.Branch
			origin.Workspace.Base = head.Commit
			origin.Untrusted = !p.Repo.Contains(ctx, p.Tip.Commit, head.Commit)
			return nil
		case head.Branch != p.Tip.Branch:
			return errs.Refusef("%s calls a workflow that works in the project's checkout, and that is not on %s", origin.Workflow, p.Tip.Branch)
		}
	}
	if ref != "" {
		if origin.Commit, origin.Branch, err = p.Repo.ResolveName(ctx, ref); err != nil {
			return errs.Invalid(err.Error())
		}
		origin.Untrusted = !p.Repo.Contains(ctx, p.Tip.Commit, origin.Commit)
	}
	if origin.Workspace.Base = origin.Commit; origin.Untrusted && plan.Version.Entry.Project.Setup != nil && sandbox.Check(false) != nil {
		return errs.Refusef("%q is outside %s, and the project's setup would run its code with no sandbox and no approval; run it with the local command line", ref, p.Tip.Branch)
	}
	return nil
}

// chooseCommitOfPush starts at a pushed commit. A run without files only learns of it.
func (plan *PreparedRun) chooseCommitOfPush(ctx context.Context, branch, commit string) error {
	ref := commit
	if !plan.Uses(templates.Worktree) {
		ref = ""
	}
	err := plan.chooseCommit(ctx, ref)
	plan.Origin.Branch, plan.Origin.Commit = branch, commit
	return err
}
