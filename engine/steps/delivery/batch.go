package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

const largestBatch = 32

// checksText is all that the run's builds and checks do, but for the inputs that they get.
func (m *merger) checksText() string {
	settings := m.Version.Entry.Project.Source
	parts := []any{m.Delivery.Exposed}
	for _, key := range []string{"setup", "inherit_env", "copy"} {
		if at := settings.Get(key); at != nil {
			parts = append(parts, key, at.Value())
		}
	}
	isRebuilt := map[string]bool{}
	for _, step := range m.Delivery.Repeats {
		isRebuilt[step.Name] = true
		// Artifacts that are made anew for the batch are no difference between two changes.
		actions := slices.Clone(step.Actions)
		for i, action := range actions {
			isFromRebuild := func(file flow.Consumed) bool { return isRebuilt[producerOf(m.Delivery.Repeats, step, file)] }
			actions[i].Consumes = slices.DeleteFunc(slices.Clone(action.Consumes), isFromRebuild)
		}
		if node, err := m.nodeOf(step); err == nil && node != nil {
			parts = append(parts, node.Source.Value(), actions, step.Optional, step.Outputs)
			if node.Offered != nil {
				parts = append(parts, node.Offered.Source.Value())
			}
		}
	}
	return expr.Text(parts)
}

// offer describes the change for the queue. One that is more than a plain change with repeatable checks goes alone.
func (m *merger) offer(ctx context.Context, tip target) store.QueuedChange {
	change := store.QueuedChange{
		BaseTree: m.Delivery.BaseTree,
		Tree:     m.Delivery.Tree,
		Message:  m.message(m.Origin.ID),
		Author:   m.author(ctx),
		Inputs:   map[string]string{},
	}
	isRepeatable := m.Delivery.IsIdempotent() && m.Delivery.BuildsWithEffects() == nil && m.setupLacksSandbox() == nil
	isPlain := m.Origin.Fork == "" && tip.delivered == "" && !m.Origin.Untrusted && isRepeatable
	if !isPlain || m.scan(ctx, change.BaseTree, change.Tree) != nil {
		return change
	}
	change.Checks = steps.Digest(m.checksText())
	for _, proof := range m.Delivery.Repeats {
		for name, value := range proof.Inputs {
			change.Inputs[name] = steps.Digest([]any{change.Inputs[name], proof.Name, value})
		}
	}
	return change
}

// member is an entry of a batch, with the tree that it and those before it make of the tip.
type member struct {
	store.QueueEntry
	tree string
	// withheld lists the inputs on which those changes differ.
	withheld []string
}

// gatherBatch stacks on this change the changes behind it that have the same checks.
// A change that conflicts is left for its own turn, which will hand it back.
func (m *merger) gatherBatch(ctx context.Context, tree string) ([]member, error) {
	batch := []member{{QueueEntry: m.entry, tree: tree}}
	own := m.entry.Change
	queue, err := m.Store.MergeQueue(ctx, m.entry.Project, m.branch)
	if err != nil {
		return nil, err
	}
	for _, e := range queue {
		isWaiting := e.IsRecent() && !e.IsLost && (e.State == store.Waiting || e.State == store.Checking)
		if e.ID == m.entry.ID {
			batch[0].FailedTree = e.FailedTree
		}
		if e.ID <= m.entry.ID || !e.IsRecent() || e.State == store.Landed {
			continue
		}
		if !isWaiting || own.Checks == "" || e.Change.Checks != own.Checks || len(batch) == largestBatch {
			break
		}
		if m.Blobs.Gather(ctx, m.mirror, e.RunID, e.Change.BaseTree, e.Change.Tree) != nil {
			break // It is on another machine, and lands from there.
		}
		last := batch[len(batch)-1]
		next, conflicts, err := m.repo.Combine(ctx, e.Change.BaseTree, e.Change.Tree, last.tree)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 || next == last.tree {
			continue
		}
		withheld := differing(last.withheld, own.Inputs, e.Change.Inputs)
		if matters, err := m.mayRead(ctx, next, withheld); matters || err != nil {
			return batch, err
		}
		batch = append(batch, member{QueueEntry: e, tree: next, withheld: withheld})
	}
	return batch, nil //nolint:nilerr // A change that cannot be fetched only ends the batch.
}

func differing(known []string, a, b map[string]string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	names = slices.DeleteFunc(names, func(name string) bool { return a[name] == b[name] })
	return slices.Compact(slices.Sorted(slices.Values(append(names, known...))))
}

// mayRead reports whether the checks, or a file that they could run, name the variable of one of the inputs.
// Putting such a name together from its prefix counts too.
func (m *merger) mayRead(ctx context.Context, tree string, inputs []string) (bool, error) {
	if len(inputs) == 0 {
		return false, nil
	}
	prefix := templates.InputVariable("")
	endings := make([]string, len(inputs))
	for i, name := range inputs {
		endings[i] = strings.TrimPrefix(templates.InputVariable(name), prefix)
	}
	pattern := "(^|[^A-Za-z0-9_])" + prefix + "(" + strings.Join(endings, "|") + ")?([^A-Za-z0-9_]|$)"
	// In JSON, the letter of an escape can stand right before the name.
	if regexp.MustCompile(strings.TrimPrefix(pattern, "(^|[^A-Za-z0-9_])")).MatchString(m.checksText()) {
		return true, nil
	}
	return m.repo.Mentions(ctx, tree, pattern, path.Join(m.Origin.Workspace.Prefix, templates.WorkflowsDir))
}

// landBatch lands the change together with as many behind it as pass, halving the batch after each failure.
// If that leaves it alone, the merge is not over.
func (m *merger) landBatch(stoppable context.Context, tip, tree string) (result flow.Result, isOver bool, err error) {
	ctx := context.WithoutCancel(stoppable)
	for {
		batch, err := m.gatherBatch(ctx, tree)
		if failed := slices.IndexFunc(batch, func(each member) bool { return each.FailedTree == each.tree }); failed >= 0 {
			batch = batch[:(failed+2)/2]
		}
		if len(batch) < 2 || err != nil {
			return result, false, err
		}
		// Others' failures must not use up this run's time. Each check still has its own limit.
		m.OffTheClock(func() { result, err = m.tryBatch(stoppable, tip, batch) })
		switch last := batch[len(batch)-1]; {
		case errors.Is(err, store.ErrNotFound):
			m.Logf("A change has left the batch.")
		case errors.As(err, new(git.Obstacle)):
			// It may be in the way of another's files alone.
			return result, false, nil
		case err != nil || !result.Outcome.Failed():
			return result, true, err
		default:
			m.Logf("The batch fails, so it is halved.")
			if err := m.Store.MarkFailed(ctx, last.QueueEntry, last.tree); err != nil {
				return result, false, err
			}
		}
	}
}

func (m *merger) tryBatch(stoppable context.Context, tip string, batch []member) (result flow.Result, err error) {
	ctx := context.WithoutCancel(stoppable)
	last := batch[len(batch)-1]
	var others []store.QueueEntry
	var runs []string
	for _, other := range batch[1:] {
		others = append(others, other.QueueEntry)
		runs = append(runs, other.RunID)
	}
	if err := m.Store.LeadBatch(ctx, m.entry, others, store.Checking); err != nil {
		return result, err
	}
	m.Logf("Checking a batch of %d changes on %.12s: this one, and those of %s.", len(batch), tip, strings.Join(runs, ", "))
	if result, err = m.recheck(stoppable, last.tree, last.withheld); err != nil || result.Outcome != templates.Success {
		return result, err
	}
	if stoppable.Err() != nil {
		return steps.Stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	commit, own, err := m.commitBatch(ctx, tip, batch)
	if err != nil {
		return result, err
	}
	// From here on, none of the runs can be cancelled until the branch has moved or has not.
	if err := m.Store.LeadBatch(ctx, m.entry, others, store.Landing); err != nil {
		return result, err
	}
	if result, err = m.land(ctx, tip, commit, own, last.tree); err != nil {
		// The other changes are released, since the branch did not move.
		releaseErr := m.Store.LeadBatch(ctx, m.entry, nil, store.Checking)
		return result, errors.Join(err, releaseErr)
	}
	_ = m.Store.LeadBatch(ctx, m.entry, others, store.Landed) // Without it, each finds its commit when its turn comes.
	return result, nil
}

// commitBatch gives each change a commit, and joins them to the branch with one more.
// First-parent history thus has only trees that were checked.
func (m *merger) commitBatch(ctx context.Context, tip string, batch []member) (commit, own string, err error) {
	commit = tip
	whole := &receipts.Batch{Tree: batch[len(batch)-1].tree}
	for _, each := range batch {
		whole.Runs = append(whole.Runs, each.RunID)
	}
	var subjects, trailers string
	for _, each := range batch {
		if commit, err = m.commitChange(ctx, each.Change, each.tree, whole, commit); err != nil {
			return "", "", err
		}
		subject, _, _ := strings.Cut(each.Change.Message, "\n")
		own = cmp.Or(own, commit)
		subjects = subjects + "- " + subject + "\n"
		trailers = trailers + RunTrailer + ": " + each.RunID + "\n"
	}
	message := fmt.Sprintf("Merge a batch of %d changes\n\n%s\n%s", len(batch), subjects, trailers)
	commit, err = m.joinBatch(ctx, whole, message, tip, commit)
	return commit, own, err
}
