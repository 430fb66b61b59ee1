package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/templates"
)

const (
	mergeTries = 3
	// RunTrailer names a commit's run, and treeTrailer that run's own tree. That is how a merge that was cut off knows that it has landed.
	RunTrailer  = "Sluice-Run"
	treeTrailer = "Sluice-Tree"
)

// landing is one attempt of a merge.
type landing struct {
	*attempt
	repo git.Repo
	// mirror is set if the branch is a remote's.
	mirror *git.Mirror
	branch string
	// seen holds the trees that every check has passed on.
	seen  []string
	entry store.QueueEntry
	// stale names a step that has left files of an earlier tree, so that the checks prove nothing until they pass from clean.
	stale string
	// rounds counts the times that the builds and checks have been repeated.
	rounds int
	// rechecks holds what the checks found on each tree that was combined.
	rechecks []receipts.Check
}

// merge waits for its turn in the branch's queue, combines the run's change with the tip, checks the result if that is new, and moves the branch.
func (a *attempt) merge(ctx context.Context) (flow.Result, error) {
	l := &landing{attempt: a, repo: a.Workspace.Checkout(), mirror: workspace.Mirror(a.Home, a.Origin.Project, a.Secrets), branch: a.Node.Merge}
	// An attempt that was cut off may have left the run's own build aside.
	if err := l.returnToOwnFiles(ctx); err != nil {
		return flow.Result{}, err
	}
	l.stale = l.staleStep(context.WithoutCancel(ctx))
	if l.stale == "" {
		l.seen = []string{a.Delivery.Tree}
	}
	result, err := l.inQueue(ctx)
	if errors.Is(err, git.ErrMoved) {
		err = git.Obstacle(fmt.Sprintf("%s moved during each of %d tries", l.branch, mergeTries))
	}
	if err != nil {
		result = failure("%v", err)
	}
	if errors.As(err, new(git.Obstacle)) {
		result.FailureClass = flow.FailureBlocked
	}
	if result.Outcome == templates.Failure {
		a.say("%s", result.Reason)
	}
	if result.Rebase != nil {
		return result, nil
	}
	return result, l.returnToOwnFiles(ctx)
}

func landed(commit, tree, reason string) flow.Result {
	return flow.Result{Outcome: templates.Success, Reason: reason, Outputs: expr.Values{"commit": commit, "tree": tree}}
}

var stopped = flow.Result{Reason: "stopped"}

// target is the branch as it stands.
type target struct {
	flow.Snapshot
	// delivered is the tree that this run last merged into it, if any, and done the result if that is the one to merge now.
	delivered string
	done      *flow.Result
}

func (l *landing) look(ctx context.Context) (tip target, err error) {
	if l.mirror != nil {
		if err := l.mirror.Fetch(ctx); err != nil {
			return tip, git.Obstacle("the remote cannot be reached: " + err.Error())
		}
	}
	if tip.Commit, err = l.repo.Tip(ctx, l.branch); err == nil {
		tip.Tree, err = l.repo.TreeOf(ctx, tip.Commit)
	}
	var own, step string
	if err == nil {
		own, tip.delivered, err = l.repo.WithTrailer(ctx, cmp.Or(l.Delivery.Rebased, l.Origin.Fork, l.Origin.Commit), tip.Commit, RunTrailer, l.Origin.ID, treeTrailer)
	}
	if err != nil || tip.delivered != l.Delivery.Tree {
		return tip, err
	}
	// Of a batch, it is the whole that was checked.
	if step, err = l.repo.StepThatBrought(ctx, own, tip.Commit); err != nil {
		return tip, err
	}
	l.say("This change is on %s already, as %.12s.", l.branch, own)
	tree, err := l.repo.TreeOf(ctx, step)
	tip.done = new(landed(step, tree, fmt.Sprintf("merged into %s as %.12s", l.branch, step)))
	tip.done.Receipt = l.receiptIn(ctx, own)
	return tip, err
}

// try is broken off only in its checks: git, if killed, could leave the user's checkout half changed.
func (l *landing) try(stoppable context.Context) (flow.Result, error) {
	ctx := context.WithoutCancel(stoppable)
	tip, err := l.look(ctx)
	if err != nil || tip.done != nil {
		return *cmp.Or(tip.done, &flow.Result{}), err
	}
	if stoppable.Err() != nil {
		return stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	base, parents, err := l.ancestry(ctx, tip.Commit, tip.delivered)
	if err != nil {
		return flow.Result{}, err
	}
	tree, conflicts, err := l.repo.Combine(ctx, base, l.Delivery.Tree, tip.Tree)
	switch {
	case err != nil:
		return flow.Result{}, err
	case len(conflicts) > 0:
		return l.handBack(ctx, tree, tip.Snapshot, l.explain(conflicts, tip.Commit))
	case tree == tip.Tree:
		l.say("There is nothing to merge: %s has all of it.", l.branch)
		return landed("", tree, "there was nothing to merge"), nil
	}
	if err := l.scan(ctx, tip.Tree, tree); err != nil {
		return flow.Result{}, err
	}
	if !slices.Contains(l.seen, tree) {
		cause := fmt.Sprintf("%s has moved to %.12s", l.branch, tip.Commit)
		if tree == l.Delivery.Tree {
			cause = "the files have changed since " + l.stale + " ran"
		}
		if result, asks := l.needsPerson(cause); asks {
			return result, nil
		}
		if result, isOver, err := l.landBatch(stoppable, tip.Commit, tree); isOver || err != nil {
			return result, err
		}
		if tree == l.Delivery.Tree {
			l.say("The files have changed since %s ran, so they are built and checked again.", l.stale)
		} else {
			l.say("%s, so the combined files are checked again.", cause)
		}
		if err := l.Store.LeadBatch(ctx, l.entry, nil, store.Checking); err != nil {
			return flow.Result{}, err
		}
		result, err := l.recheck(stoppable, tree, nil)
		if err != nil || result.Outcome == "" {
			return result, err
		}
		if result.Outcome != templates.Success {
			return l.handBack(ctx, tree, tip.Snapshot, result)
		}
		l.seen = append(l.seen, tree)
	}
	if stoppable.Err() != nil {
		return stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	commit, err := l.commitChange(ctx, l.entry.Change, tree, nil, parents...)
	if err != nil {
		return flow.Result{}, err
	}
	return l.land(ctx, tip.Commit, commit, commit, tree)
}

// ancestry returns the tree that the change is measured from, and the parents of its commit. A run that started on
// another branch has that for a second parent, but only if the change holds all of it that the tip lacks.
func (l *landing) ancestry(ctx context.Context, tip, delivered string) (base string, parents []string, err error) {
	origin, change := l.Origin, l.Delivery
	base, parents = cmp.Or(delivered, change.BaseTree), []string{tip}
	if origin.Fork == "" || delivered != "" || !l.repo.Contains(ctx, tip, cmp.Or(change.Rebased, origin.Fork)) {
		return base, parents, nil
	}
	// People were shown what any of the run's targets lacks, and this one may have more.
	fork := l.repo.Fork(ctx, tip, origin.Commit)
	if change.Rebased == "" {
		base, err = l.repo.TreeOf(ctx, fork)
	}
	if fork != origin.Commit {
		parents = append(parents, origin.Commit)
	}
	return base, parents, err
}

// land moves the branch to a commit, which is the run's own or a batch that holds that.
func (l *landing) land(ctx context.Context, tip, commit, own, tree string) (result flow.Result, err error) {
	if l.mirror != nil {
		err = l.mirror.MoveBranch(ctx, l.branch, tip, commit)
	} else {
		err = l.repo.MoveBranch(ctx, l.branch, tip, commit)
	}
	if err != nil {
		return result, err
	}
	l.say("Merged into %s as %s.", l.branch, commit)
	result = landed(commit, tree, fmt.Sprintf("merged into %s as %.12s", l.branch, commit))
	result.Receipt = l.receiptIn(ctx, own)
	return result, nil
}

func (l *landing) author(ctx context.Context) git.Author {
	if account, err := user.Current(); err == nil && account.Username == l.Origin.Actor {
		return l.repo.Identity(ctx, git.AuthorOf(l.Origin.Actor))
	}
	return git.AuthorOf(l.Origin.Actor)
}

func (l *landing) message(run string) string {
	var trailers []string
	add := func(key, value string) {
		if line := key + ": " + strings.Join(strings.Fields(value), " "); !slices.Contains(trailers, line) {
			trailers = append(trailers, line)
		}
	}
	for _, check := range l.Delivery.Checks {
		add("Checked-by", check.Name)
	}
	for _, endorsement := range l.Delivery.Endorsements {
		if endorsement.Objects {
			add("Objected-to-by", endorsement.Node+" (agent)")
		} else if endorsement.By == nil {
			add("Reviewed-by", endorsement.Node+" (agent)")
		}
		for _, person := range endorsement.By {
			add("Approved-by", person)
		}
	}
	add(RunTrailer, run)
	add(treeTrailer, l.Delivery.Tree)
	return l.Masker.Text(storable(strings.TrimSpace(l.Action.Message))) + "\n\n" + strings.Join(trailers, "\n") + "\n"
}
