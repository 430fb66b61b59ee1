package launch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/templates"
)

// Uses reports whether the run, or a workflow that it calls, has a kind of workspace.
func (plan *PreparedRun) Uses(kind templates.Workspace) bool {
	return plan.Origin.Workspace.Kind == kind || declaresWorkspace(plan.Version.Entry.Workflow, kind)
}

func declaresWorkspace(w *templates.Workflow, kind templates.Workspace) bool {
	return slices.ContainsFunc(w.WithCalled(), func(called *templates.Workflow) bool { return called.Workspace == kind })
}

// TakesRef reports whether a run of a workflow makes a worktree. A ref can then say where that starts.
func TakesRef(w *templates.Workflow) bool {
	if w.Workspace == templates.NoWorkspace {
		return declaresWorkspace(w, templates.Worktree)
	}
	return w.Workspace != templates.InPlace
}

// chooseCommit finds the commits that the run's definition, and its worktrees, come from.
func (plan *PreparedRun) chooseCommit(ctx context.Context, ref string) error {
	p := plan.project
	origin := &plan.Origin
	switch {
	case ref != "" && !TakesRef(plan.Version.Entry.Workflow):
		return errs.Invalidf("a ref says where a worktree starts, but %s has workspace: %s", origin.Workflow, origin.Workspace.Kind)
	case !p.IsRepository() && (plan.Uses(templates.Worktree) || plan.Uses(templates.InPlace)):
		const refusal = "%s needs a git repository for its workspace (%v); run git init, or set workspace: none"
		return errs.Refusef(refusal, origin.Workflow, p.RepoErr)
	case !p.IsRepository():
		return nil
	case p.Tip != nil:
		return plan.chooseCommitAtTip(ctx, ref)
	default:
		return plan.chooseCommitInCheckout(ctx, ref)
	}
}

// chooseCommitInCheckout is for the local command line, which reads the workflow from the disk.
func (plan *PreparedRun) chooseCommitInCheckout(ctx context.Context, ref string) error {
	origin := &plan.Origin
	head, defaultBranch, err := plan.readCheckout(ctx)
	if err != nil {
		return err
	}
	origin.Version.Commit = head.Commit
	origin.Version.Dirty = head.Dirty || filepath.IsAbs(origin.File)
	origin.TrackedBranch = cmp.Or(origin.TrackedBranch, defaultBranch, head.Branch)
	origin.Commit = head.Commit
	origin.Branch = head.Branch
	if ref != "" {
		if err := plan.resolveRef(ctx, ref); err != nil {
			return err
		}
	}
	// A run that can deliver a change must not deliver the user's unfinished work with it.
	canDeliver := plan.Version.Entry.Workflow.Target != ""
	plan.capture = ref == "" && plan.Uses(templates.Worktree) && !canDeliver
	if !plan.capture {
		origin.Workspace.Base = origin.Commit
	}
	return nil
}

// readCheckout runs its two git commands side by side, since every start waits for them. The head is dirty if a pinned file is.
func (plan *PreparedRun) readCheckout(ctx context.Context) (head git.Head, defaultBranch string, err error) {
	p := plan.project
	pinned := []string{filepath.Join(p.Prefix(), templates.PoliciesDir)}
	for file := range plan.Version.Files {
		if !filepath.IsAbs(file) {
			pinned = append(pinned, filepath.Join(p.Prefix(), file))
		}
	}
	var reading errgroup.Group
	reading.Go(func() (err error) {
		head, err = p.Repo.Head(ctx, pinned...)
		return err
	})
	defaultBranch, branchErr := p.Repo.DefaultBranch(ctx)
	headErr := reading.Wait()
	return head, defaultBranch, errors.Join(branchErr, headErr)
}

func (plan *PreparedRun) resolveRef(ctx context.Context, ref string) error {
	commit, branch, err := plan.project.Repo.ResolveName(ctx, ref)
	if err != nil {
		return errs.Invalid(err.Error())
	}
	plan.Origin.Commit = commit
	plan.Origin.Branch = branch
	if branch != "" || ref == commit {
		return nil
	}
	// A run that is started on a tag by hand knows the tag, as the run of its push does.
	tags, err := plan.project.Repo.Tags(ctx)
	if tag := strings.TrimPrefix(ref, "refs/tags/"); slices.Contains(tags, tag) {
		plan.Origin.Tag = tag
	}
	return err
}

// chooseCommitAtTip is for a server, which reads the workflow from the tracked branch, and trusts no code from outside that branch.
func (plan *PreparedRun) chooseCommitAtTip(ctx context.Context, ref string) error {
	p := plan.project
	origin := &plan.Origin
	origin.Version.Commit = cmp.Or(origin.Version.Commit, p.Tip.Commit)
	origin.TrackedBranch = p.Tip.Branch
	origin.Commit = p.Tip.Commit
	origin.Branch = p.Tip.Branch
	if plan.Uses(templates.InPlace) {
		if err := plan.followCheckout(ctx); err != nil || origin.Workspace.Kind == templates.InPlace {
			return err
		}
	}
	if ref != "" {
		if err := plan.resolveRef(ctx, ref); err != nil {
			return err
		}
		origin.Untrusted = !p.Repo.Contains(ctx, p.Tip.Commit, origin.Commit)
	}
	origin.Workspace.Base = origin.Commit
	if origin.Untrusted && plan.Version.Entry.Project.Setup != nil && sandbox.CheckNamespaces() != nil {
		const refusal = "%q is outside %s, and the project's setup would run its code with no approval, " +
			"and with no sandbox that limits its network; run it with the local command line"
		return errs.Refusef(refusal, ref, p.Tip.Branch)
	}
	return nil
}

// followCheckout is for a served run with steps that work in the project's checkout.
// Those work on whatever is checked out, and policies must not take that for the tracked branch.
func (plan *PreparedRun) followCheckout(ctx context.Context) error {
	p := plan.project
	origin := &plan.Origin
	if p.URL != "" {
		const message = "%s has workspace: inplace, or calls a workflow that does, and a remote project has no checkout"
		return errs.Refusef(message, origin.Workflow)
	}
	head, err := p.Repo.Head(ctx, filepath.Join(p.Prefix(), templates.ProjectDir))
	if err != nil {
		return err
	}
	if origin.Workspace.Kind == templates.InPlace {
		origin.Commit = head.Commit
		origin.Branch = head.Branch
		origin.Workspace.Base = head.Commit
		origin.Untrusted = !p.Repo.Contains(ctx, p.Tip.Commit, head.Commit)
		return nil
	}
	if head.Branch != p.Tip.Branch {
		const message = "%s calls a workflow that works in the project's checkout, and that is not on %s"
		return errs.Refusef(message, origin.Workflow, p.Tip.Branch)
	}
	return nil
}

// chooseCommitOfPush starts a run at a pushed commit. A run with no worktree is only told of that commit.
func (plan *PreparedRun) chooseCommitOfPush(ctx context.Context, branch, commit string) error {
	ref := commit
	if !plan.Uses(templates.Worktree) {
		ref = ""
	}
	if err := plan.chooseCommit(ctx, ref); err != nil {
		return err
	}
	plan.Origin.Branch = branch
	plan.Origin.Commit = commit
	return nil
}
