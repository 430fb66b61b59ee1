package triggers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/launch"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/templates"
)

// firePulls starts the runs of the heads that are due, oldest first. It reports whether some are left to wait for a slot.
// A head that cannot be fetched stays due, and holds up no other.
func (svc *Service) firePulls(ctx context.Context, project projectref.Project, host forge.Forge) (hasWaiting bool, err error) {
	due, err := svc.dueFirings(ctx, project.Path, PullRequestActor)
	if err != nil || len(due) == 0 {
		return false, err
	}
	heads, err := svc.headsByID(ctx, project.Path)
	if err != nil {
		return false, err
	}
	slots, err := svc.freeSlots(ctx, project.Path, PullRequestActor)
	if err != nil {
		return false, err
	}
	var problems []error
	// The workflows of one head share its merge.
	merges := map[string]*mergeResult{}
	for _, firing := range due {
		head, isCurrent := heads[firing.ID]
		if !isCurrent {
			problems = append(problems, svc.dropPull(ctx, firing))
			continue
		}
		if slots == 0 {
			hasWaiting = true
			continue
		}
		if merges[firing.ID] == nil {
			merges[firing.ID] = &mergeResult{MergedPull: launch.MergedPull{PullRequest: head.PullRequest}, headRef: headRef(host, head)}
		}
		isNew, err := svc.firePull(ctx, project, firing, head, merges[firing.ID])
		problems = append(problems, err)
		if isNew {
			slots--
		}
	}
	// Another server may have seen a newer head while this one started a run.
	problems = append(problems, svc.cancelSuperseded(ctx, project.Path))
	return hasWaiting, errors.Join(problems...)
}

// dropPull settles the firing of a head that is no longer current.
func (svc *Service) dropPull(ctx context.Context, firing store.Firing) error {
	result, err := svc.decline(ctx, eventOf(firing), ignored("the pull request was closed or pushed to before its run could start"))
	if err != nil {
		return err
	}
	return svc.settle(ctx, firing, result, nil)
}

// firePull announces no refusal, since the status tells the pull request's author. It reports whether it has started a run.
func (svc *Service) firePull(
	ctx context.Context, project projectref.Project, firing store.Firing, head store.PullHead, merge *mergeResult,
) (bool, error) {
	e := eventOf(firing)
	e.prepare = func(request launch.Request) (*launch.PreparedRun, error) {
		return svc.preparePull(ctx, project, merge, request)
	}
	result, err := svc.start(ctx, e)
	if err != nil {
		return false, err
	}
	status := &store.CommitStatus{Name: fmt.Sprintf("sluice/%s (pull request to %s)", firing.Workflow, head.Base), Branch: head.Branch}
	if head.IsFork {
		status.Fork = head.Source
	}
	return result.created.IsNew(), svc.settle(ctx, firing, result, status)
}

// headRef names the ref at which the forge has a head.
func headRef(host forge.Forge, head store.PullHead) string {
	if head.IsQueued {
		return "refs/heads/" + head.Branch
	}
	return host.HeadRef(head.Number)
}

// mergeResult is a pull request's head merged into the tip of its base. The forge's own merge can be stale, or missing.
type mergeResult struct {
	// MergedPull has its commits once compute has succeeded.
	launch.MergedPull
	headRef   string
	conflicts []string
}

func (m *mergeResult) compute(ctx context.Context, upstream git.Upstream) error {
	if m.BaseCommit != "" {
		return nil
	}
	if !templates.IsWholeCommit(m.Head) || !templates.IsBranchName(m.Base) {
		return errs.Refusef("the forge gives it no proper head or base")
	}
	if err := git.CheckVersion(ctx); err != nil {
		return err
	}
	base, err := upstream.Branch(ctx, m.Base)
	if err == nil && !upstream.Repo.Has(ctx, m.Head) {
		_, err = upstream.Fetch(ctx, m.headRef)
	}
	switch {
	case err != nil:
		return fmt.Errorf("pull request #%d cannot be fetched: %w", m.Number, err)
	case base == "":
		return errs.Refusef("the forge has no branch %s", m.Base)
	case !upstream.Repo.Has(ctx, m.Head):
		return fmt.Errorf("the forge does not yet have %.12s as the head of pull request #%d", m.Head, m.Number)
	case upstream.Repo.Fork(ctx, base, m.Head) == "" && ctx.Err() == nil:
		return errs.Refusef("it has no history in common with %s", m.Base)
	}
	message := fmt.Sprintf("Merge pull request %d into %s", m.Number, m.Base)
	m.MergeCommit, m.conflicts, err = upstream.Repo.MergeResult(ctx, base, m.Head, message)
	if err != nil {
		return err
	}
	m.BaseCommit = base
	return nil
}

func (svc *Service) preparePull(
	ctx context.Context, project projectref.Project, merge *mergeResult, request launch.Request,
) (*launch.PreparedRun, error) {
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return nil, errors.New(err.Error()) // A project that cannot be read is no refusal of this head, which stays due.
	}
	workflow, err := p.Effective(ctx, request.Workflow)
	if err != nil {
		return nil, err
	}
	on := workflow.Entry.Workflow.On.PullRequest
	settings := workflow.Entry.Project.Forge
	if on == nil || settings == nil || !on.Filter().CoversBranch(merge.Base) {
		return nil, ignored("")
	}
	values, err := svc.Secrets.Values(ctx, project.Path)
	if err != nil {
		return nil, err
	}
	if err := merge.compute(ctx, git.Upstream{Repo: p.Repo, URL: settings.CloneURL(), Token: values[settings.Token]}); err != nil {
		return nil, err
	}
	if on.Paths != nil {
		files, err := p.Repo.ChangedFiles(ctx, p.Repo.Fork(ctx, merge.BaseCommit, merge.Head), merge.Head, p.Prefix())
		if err != nil {
			return nil, err
		}
		if !on.Filter().CoversFiles(files) {
			return nil, ignored("")
		}
	}
	if merge.conflicts != nil {
		return nil, errs.Refusef("it conflicts with %s in %s", merge.Base, strings.Join(merge.conflicts, ", "))
	}
	return launch.PreparePullRequest(ctx, p, request, merge.MergedPull)
}
