package diffs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/git"
)

// Divergence is how the code that a run started from differs from the tracked branch, as that stands now.
type Divergence struct {
	// Summary says it in words, such as "2 commits ahead of main, and 1 behind".
	Summary string `json:"summary"`
	Ahead   int    `json:"ahead"`
	Behind  int    `json:"behind"`
	// Uncommitted is set if the run also started with work that is in no commit.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Diff holds what the run's code has and the branch lacks. It is empty if the request's own diff holds that already.
	// It leads from Since to Tree.
	Since string   `json:"since,omitempty"`
	Tree  string   `json:"tree,omitempty"`
	Diff  TreeDiff `json:"diff"`
}

// Divergence compares the code of a root run with the tracked branch, with up to limit bytes of a patch.
// It is nil for a run outside a repository.
func (svc *Service) Divergence(ctx context.Context, root string, limit int) (*Divergence, error) {
	state, err := svc.Store.Load(ctx, root)
	if err != nil {
		return nil, err
	}
	origin := &state.Origin
	if origin.Commit == "" || origin.TrackedBranch == "" {
		return nil, nil
	}
	divergence, err := svc.diverge(ctx, state, limit)
	if err != nil {
		// The request must still be readable when the branch, or the repository, is gone.
		return &Divergence{Summary: fmt.Sprintf("not comparable with %s: %.300s", origin.TrackedBranch, err)}, nil
	}
	return divergence, nil
}

func (svc *Service) diverge(ctx context.Context, state *flow.State, limit int) (*Divergence, error) {
	origin := &state.Origin
	repo, err := svc.Projects.RepositoryWith(ctx, origin.Project, origin.ID, origin.Commit)
	if err != nil {
		return nil, err
	}
	// A run with no worktree has not had its commit copied.
	if !repo.Has(ctx, origin.Commit) {
		_ = repo.Sync(ctx, origin.Commit) // If the commit is gone, the comparison says so.
	}
	if err := repo.Sync(ctx); err != nil {
		return nil, err
	}
	tip, err := repo.Tip(ctx, origin.TrackedBranch)
	if err != nil {
		return nil, err
	}
	d := &Divergence{}
	if tip != origin.Commit {
		if d.Ahead, d.Behind, err = repo.AheadAndBehind(ctx, origin.Commit, tip); err != nil {
			return nil, err
		}
	}
	start, err := startingPoint(ctx, repo.Repo, state)
	if err != nil {
		return nil, err
	}
	d.Uncommitted = start != origin.Commit
	d.Summary = d.inWords(origin.TrackedBranch)
	// The change of a run that delivers is measured from where it left its target, and so holds all of this.
	if origin.Fork != "" || d.Ahead == 0 && !d.Uncommitted {
		return d, nil
	}
	d.Since, d.Tree = cmp.Or(repo.Fork(ctx, tip, origin.Commit), tip), start
	d.Diff, err = svc.treeDiff(ctx, origin.Project, origin.ID, d.Since, d.Tree, limit)
	return d, err
}

// startingPoint returns the commit that a run started from, or its first tree if that held uncommitted work.
func startingPoint(ctx context.Context, repo git.Repo, state *flow.State) (string, error) {
	commit, base := state.Origin.Commit, state.Run.BaseTree
	if base == "" || state.Origin.Fork != "" || state.Run.Rebased != "" {
		return commit, nil
	}
	tree, err := repo.TreeOf(ctx, commit)
	if err != nil || tree == base {
		return commit, err
	}
	return base, nil
}

func (d *Divergence) inWords(branch string) string {
	commits := func(count int) string {
		if count == 1 {
			return "1 commit"
		}
		return fmt.Sprintf("%d commits", count)
	}
	var parts []string
	switch {
	case d.Ahead > 0 && d.Behind > 0:
		parts = append(parts, fmt.Sprintf("%s ahead of %s and %d behind", commits(d.Ahead), branch, d.Behind))
	case d.Ahead > 0:
		parts = append(parts, commits(d.Ahead)+" ahead of "+branch)
	case d.Behind > 0:
		parts = append(parts, commits(d.Behind)+" behind "+branch)
	default:
		parts = append(parts, "the tip of "+branch)
	}
	if d.Uncommitted {
		parts = append(parts, "with uncommitted changes")
	}
	return strings.Join(parts, ", ")
}

// CodeInWords names the code that a run started from, such as "feature at 1a2b3c4d5e6f, 2 commits ahead of main". divergence may be nil.
func CodeInWords(branch, commit string, divergence *Divergence) string {
	if commit == "" {
		return ""
	}
	text := fmt.Sprintf("%.12s", commit)
	if branch != "" {
		text = branch + " at " + text
	}
	if divergence != nil {
		text += ", " + divergence.Summary
	}
	return text
}
