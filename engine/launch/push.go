package launch

import (
	"context"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/templates"
)

// Push is the move of a branch, or a new tag.
type Push struct {
	// Name is that of the branch or the tag.
	Name  string
	IsTag bool
	// Since is the commit that the change is measured from. If it is "", every file counts as changed.
	Since  string
	Commit string
}

// PreparePush is Prepare for the run of a push. The request gives the workflow, the key and the actor.
func PreparePush(ctx context.Context, p *projects.Project, request Request, push Push) (*PreparedRun, error) {
	request.Ref = push.Commit
	request.PushedBranch = push.Name
	request.Meta = "A push to " + push.Name
	if push.IsTag {
		request.Meta = "The tag " + push.Name
	}
	plan, err := Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	origin := &plan.Origin
	if push.IsTag {
		// A tag is on no branch, whatever it is named.
		origin.Branch = ""
		origin.Tag = push.Name
		// This holds without a worktree too, since such a run acts on the word of the tag.
		origin.Untrusted = origin.Untrusted || !p.Repo.Contains(ctx, p.Tip.Commit, push.Commit)
	}
	if plan.Uses(templates.InPlace) && origin.Untrusted {
		const message = "%s calls a workflow that works in the project's checkout, which another branch's code may not"
		return nil, errs.Refusef(message, request.Workflow)
	}
	origin.Push = &flow.Push{}
	if push.Since == "" || !p.Repo.Has(ctx, push.Since) {
		return plan, nil
	}
	// The base is in the history of the commit even after a forced push, so that a step can give it to git.
	origin.Base = p.Repo.Fork(ctx, push.Since, push.Commit)
	if origin.Base != push.Since {
		origin.Push.Overwritten = push.Since
	}
	return plan, nil
}

// keepPush puts the commits that say what a push changed where the run's driver will look for them.
func (svc *Service) keepPush(ctx context.Context, plan *PreparedRun, placement store.Placement) error {
	origin := &plan.Origin
	if origin.Push == nil || plan.rewound != nil {
		return nil
	}
	overwritten := origin.Push.Overwritten
	if home.IsRemote(origin.Project) {
		if overwritten == "" || !placement.IsPortable() {
			return nil
		}
		// The remote no longer has that commit, so a worker could not fetch it.
		return svc.Files.SendSnapshot(ctx, store.Lease{}, origin.ID, workspace.Mirror(svc.Home, origin.Project, nil), overwritten, "")
	}
	// The pushed commit of a run with a worktree is kept as its base.
	if overwritten == "" && plan.Uses(templates.Worktree) {
		return nil
	}
	own, err := git.CopyOf(ctx, svc.Home.Repository(origin.Project), plan.project.Repo)
	if err != nil {
		return err
	}
	return own.Sync(ctx, origin.Commit, overwritten)
}
