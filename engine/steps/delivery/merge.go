package delivery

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
	"sluice/engine/steps"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/templates"
)

const (
	mergeTries = 3
	// RunTrailer names a commit's run, and treeTrailer names that run's own tree.
	// A merge that was cut off reads them to learn whether it has landed.
	RunTrailer  = "Sluice-Run"
	treeTrailer = "Sluice-Tree"
)

func landed(commit, tree, reason string) flow.Result {
	return flow.Result{Outcome: templates.Success, Reason: reason, Outputs: expr.Values{"commit": commit, "tree": tree}}
}

// target is the branch as it stands.
type target struct {
	flow.Snapshot
	// delivered is the tree that this run last merged into it, if any, and done the result if that is the one to merge now.
	delivered string
	done      *flow.Result
}

// readTarget returns the branch as it stands, and finds out whether this run's change is on it already.
func (m *merger) readTarget(ctx context.Context) (tip target, err error) {
	if m.mirror != nil {
		if err := m.mirror.Fetch(ctx); err != nil {
			return tip, git.Obstacle("the remote cannot be reached: " + err.Error())
		}
	}
	if m.mirror == nil && m.repo.Source == nil {
		return tip, obstacle("%v %s NEW_PATH", git.ErrNoSource, m.Home.Folder(m.Origin.Project))
	}
	if err := m.repo.Sync(ctx); err != nil {
		return tip, err
	}
	if tip.Commit, err = m.repo.Tip(ctx, m.branch); err != nil {
		return tip, err
	}
	m.repo.Complete(ctx, tip.Commit)
	if tip.Tree, err = m.repo.TreeOf(ctx, tip.Commit); err != nil {
		return tip, err
	}
	since := cmp.Or(m.Delivery.Rebased, m.Origin.Fork, m.Origin.Commit)
	var own string
	own, tip.delivered, err = m.repo.WithTrailer(ctx, since, tip.Commit, RunTrailer, m.Origin.ID, treeTrailer)
	if err != nil || tip.delivered != m.Delivery.Tree {
		return tip, err
	}
	// If the change landed in a batch, the commit that was checked is the one that joined the batch to the branch.
	checked, err := m.repo.StepThatBrought(ctx, own, tip.Commit)
	if err != nil {
		return tip, err
	}
	m.Logf("This change is on %s already, as %.12s.", m.branch, own)
	tree, err := m.repo.TreeOf(ctx, checked)
	if err != nil {
		return tip, err
	}
	tip.done = new(landed(checked, tree, fmt.Sprintf("merged into %s as %.12s", m.branch, checked)))
	tip.done.Receipt = m.receiptIn(ctx, own)
	return tip, nil
}

// checkCombined checks a tree that no check has seen. If isOver is false, the checks have passed and the tree may land.
func (m *merger) checkCombined(stoppable context.Context, tip target, tree string) (result flow.Result, isOver bool, err error) {
	ctx := context.WithoutCancel(stoppable)
	cause := fmt.Sprintf("%s has moved to %.12s", m.branch, tip.Commit)
	if tree == m.Delivery.Tree {
		cause = "the files have changed since " + m.stale + " ran"
	}
	if result, asks := m.needsPerson(cause); asks {
		return result, true, nil
	}
	if result, isOver, err := m.landBatch(stoppable, tip.Commit, tree); isOver || err != nil {
		return result, true, err
	}
	if tree == m.Delivery.Tree {
		m.Logf("The files have changed since %s ran, so they are built and checked again.", m.stale)
	} else {
		m.Logf("%s, so the combined files are checked again.", cause)
	}
	if err := m.Store.LeadBatch(ctx, m.entry, nil, store.Checking); err != nil {
		return flow.Result{}, true, err
	}
	result, err = m.recheck(stoppable, tree, nil)
	if err != nil || result.Outcome == "" {
		return result, true, err
	}
	if result.Outcome != templates.Success {
		result, err = m.handBack(ctx, tree, tip.Snapshot, result)
		return result, true, err
	}
	m.seen = append(m.seen, tree)
	return result, false, nil
}

// try makes one try at landing the change on the present tip. It can be stopped only during its checks.
func (m *merger) try(stoppable context.Context) (flow.Result, error) {
	ctx := context.WithoutCancel(stoppable)
	tip, err := m.readTarget(ctx)
	if err != nil {
		return flow.Result{}, err
	}
	if tip.done != nil {
		return *tip.done, nil
	}
	if stoppable.Err() != nil {
		return steps.Stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	base, parents, err := m.ancestry(ctx, tip.Commit, tip.delivered)
	if err != nil {
		return flow.Result{}, err
	}
	tree, conflicts, err := m.repo.Combine(ctx, base, m.Delivery.Tree, tip.Tree)
	switch {
	case err != nil:
		return flow.Result{}, err
	case len(conflicts) > 0:
		return m.handBack(ctx, tree, tip.Snapshot, m.explain(conflicts, tip.Commit))
	case tree == tip.Tree:
		m.Logf("There is nothing to merge: %s has all of it.", m.branch)
		return landed("", tree, "there was nothing to merge"), nil
	}
	if err := m.scan(ctx, tip.Tree, tree); err != nil {
		return flow.Result{}, err
	}
	if !slices.Contains(m.seen, tree) {
		if result, isOver, err := m.checkCombined(stoppable, tip, tree); isOver {
			return result, err
		}
	}
	if stoppable.Err() != nil {
		return steps.Stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	commit, err := m.commitChange(ctx, m.entry.Change, tree, nil, parents...)
	if err != nil {
		return flow.Result{}, err
	}
	return m.land(ctx, tip.Commit, commit, commit, tree)
}

// ancestry returns the tree that the change is measured from, and the parents of its commit. A run that started on
// another branch has that for a second parent, but only if the change holds all of it that the tip lacks.
func (m *merger) ancestry(ctx context.Context, tip, delivered string) (base string, parents []string, err error) {
	origin := m.Origin
	change := m.Delivery
	base = cmp.Or(delivered, change.BaseTree)
	parents = []string{tip}
	if origin.Fork == "" || delivered != "" || !m.repo.Contains(ctx, tip, cmp.Or(change.Rebased, origin.Fork)) {
		return base, parents, nil
	}
	// People were shown what any of the run's targets lacks, and this one may have more.
	fork := m.repo.Fork(ctx, tip, origin.Commit)
	if change.Rebased == "" {
		base, err = m.repo.TreeOf(ctx, fork)
	}
	if fork != origin.Commit {
		parents = append(parents, origin.Commit)
	}
	return base, parents, err
}

// land moves the branch to a commit, which is the run's own or a batch that holds that.
func (m *merger) land(ctx context.Context, tip, commit, own, tree string) (result flow.Result, err error) {
	if m.mirror != nil {
		err = m.mirror.MoveBranch(ctx, m.branch, tip, commit)
	} else {
		err = m.repo.MoveSourceBranch(ctx, m.branch, tip, commit)
	}
	if err != nil {
		return result, err
	}
	m.Logf("Merged into %s as %s.", m.branch, commit)
	result = landed(commit, tree, fmt.Sprintf("merged into %s as %.12s", m.branch, commit))
	result.Receipt = m.receiptIn(ctx, own)
	return result, nil
}

func (d deliverer) author(ctx context.Context) git.Author {
	if account, err := user.Current(); err == nil && account.Username == d.Origin.Actor {
		// The user's settings can give each checkout an identity of its own.
		return cmp.Or(d.repo.Source, &d.repo.Repo).Identity(ctx, git.AuthorOf(d.Origin.Actor))
	}
	return git.AuthorOf(d.Origin.Actor)
}

func (d deliverer) message(run string) string {
	var trailers []string
	add := func(key, value string) {
		if line := key + ": " + strings.Join(strings.Fields(value), " "); !slices.Contains(trailers, line) {
			trailers = append(trailers, line)
		}
	}
	for _, check := range d.Delivery.Checks {
		add("Checked-by", check.Name)
	}
	for _, endorsement := range d.Delivery.Endorsements {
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
	add(treeTrailer, d.Delivery.Tree)
	return d.Masker.Text(steps.Storable(strings.TrimSpace(d.Action.Message))) + "\n\n" + strings.Join(trailers, "\n") + "\n"
}

// Merge is the executor of merge nodes.
type Merge struct{}

// merger is one attempt of a merge.
type merger struct {
	deliverer
	// mirror is set if the branch is a remote's.
	mirror *git.Mirror
	// seen holds the trees that every check has passed on.
	seen  []string
	entry store.QueueEntry
	// stale names a step that has left files of an earlier tree. The checks then prove nothing until they pass from clean.
	stale string
	// rounds counts the times that the builds and checks have been repeated.
	rounds int
	// rechecks holds what the checks found on each tree that was combined.
	rechecks []receipts.Check
}

// Run implements steps.Executor.
func (Merge) Run(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
	m := &merger{deliverer: newDeliverer(a), mirror: workspace.Mirror(a.Home, a.Origin.Project, a.Secrets)}
	// An attempt that was cut off may have left the run's own build aside.
	if err := m.returnToOwnFiles(ctx); err != nil {
		return flow.Result{}, err
	}
	m.stale = m.staleStep(context.WithoutCancel(ctx))
	if m.stale == "" {
		m.seen = []string{a.Delivery.Tree}
	}
	result, err := m.inQueue(ctx)
	if errors.Is(err, git.ErrMoved) {
		err = obstacle("%s moved during each of %d tries", m.branch, mergeTries)
	}
	if err != nil {
		result = steps.Failure("%v", err)
	}
	if errors.As(err, new(git.Obstacle)) {
		result.FailureClass = flow.FailureBlocked
	}
	if result.Outcome == templates.Failure {
		a.Logf("%s", result.Reason)
	}
	if result.Rebase != nil {
		return result, nil
	}
	if err := m.returnToOwnFiles(ctx); err != nil {
		return result, err
	}
	m.showMerge(context.WithoutCancel(ctx), result)
	return result, nil
}

// showMerge brings the workspace's git up to date. The change has landed, so a failure is only logged.
func (m *merger) showMerge(ctx context.Context, result flow.Result) {
	var merged flow.Snapshot
	merged.Commit, _ = result.Outputs["commit"].(string)
	merged.Tree, _ = result.Outputs["tree"].(string)
	if merged.Commit == "" {
		return
	}
	if err := m.Workspace.ShowMerge(ctx, m.branch, merged); err != nil {
		m.Logf("The git of later steps will not see this merge: %v.", err)
	}
}
