package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/templates"
)

// isForeign reports whether the run has code that the tracked branch lacks.
func (plan *PreparedRun) isForeign(ctx context.Context) bool {
	origin := &plan.Origin
	repo := plan.project.Repo
	// A tag's run acts for its commit, even without that commit's files.
	isAboutCommit := plan.Uses(templates.Worktree) || plan.Uses(templates.InPlace) || origin.Tag != ""
	if origin.Commit == "" || !isAboutCommit {
		return plan.uncommitted
	}
	if tip := plan.project.Tip; tip != nil {
		return plan.uncommitted || !repo.Contains(ctx, tip.Commit, origin.Commit)
	}
	isOnLocalBranch := repo.Contains(ctx, repo.BranchRef(origin.TrackedBranch), origin.Commit)
	return !isOnLocalBranch && !repo.Contains(ctx, git.Tracking("origin", origin.TrackedBranch), origin.Commit)
}

// checkDraft lets only an admin try a draft that reaches beyond the sandbox.
func (plan *PreparedRun) checkDraft(byAdmin bool) error {
	if !plan.Origin.Draft || byAdmin {
		return nil
	}
	if why := plan.checkConfined(); why != nil {
		return errs.Forbidden("only an admin may try this draft: " + why.Error())
	}
	return nil
}

// checkConfined says why some step of the run would reach more than a sandbox does by default, or returns nil.
func (plan *PreparedRun) checkConfined() error {
	if err := sandbox.Check(false); err != nil {
		return err
	}
	if plan.Uses(templates.InPlace) {
		return errors.New("it works in the project's checkout")
	}
	for n := range plan.Version.Nodes() {
		if own := n.Sandbox; own != nil && (own.Off || slices.ContainsFunc(slices.Concat(own.Read, own.Write), templates.IsOutside)) {
			return fmt.Errorf("%s widens its sandbox, or turns it off", n.ID)
		}
		if network := n.Network(); network.IsOpen || len(network.Hosts) > 0 {
			return fmt.Errorf("%s widens its network", n.ID)
		}
	}
	return nil
}
