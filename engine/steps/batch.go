package steps

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

const largestBatch = 32

func digest(value any) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(expr.Text(value)))) }

// checksText is all that the run's builds and checks do, but for the inputs that they get.
func (l *landing) checksText() string {
	settings := l.Version.Entry.Project.Source
	parts := []any{l.Delivery.Exposed}
	for _, key := range []string{"setup", "inherit_env", "copy"} {
		if at := settings.Get(key); at != nil {
			parts = append(parts, key, at.Value())
		}
	}
	isRebuilt := map[string]bool{}
	for _, step := range l.Delivery.Repeats {
		isRebuilt[step.Name] = true
		// Artifacts that are made anew for the batch are no difference between two changes.
		actions := slices.Clone(step.Actions)
		for i, action := range actions {
			actions[i].Consumes = slices.DeleteFunc(slices.Clone(action.Consumes), func(file flow.Consumed) bool { return isRebuilt[producerOf(step, file)] })
		}
		if node, err := l.nodeOf(step); err == nil && node != nil {
			parts = append(parts, node.Source.Value(), actions, step.Optional, step.Outputs)
			if node.Offered != nil {
				parts = append(parts, node.Offered.Source.Value())
			}
		}
	}
	return expr.Text(parts)
}

// offer describes the change for the queue. One that is more than a plain change with repeatable checks goes alone.
func (l *landing) offer(ctx context.Context, tip target) store.QueuedChange {
	change := store.QueuedChange{BaseTree: l.Delivery.BaseTree, Tree: l.Delivery.Tree, Message: l.message(l.Origin.ID), Author: l.author(ctx), Inputs: map[string]string{}}
	isRepeatable := l.Delivery.IsIdempotent() && l.Delivery.BuildsWithEffects() == nil && l.setupLacksSandbox() == nil
	isPlain := l.Origin.Fork == "" && tip.delivered == "" && !l.Origin.Untrusted && isRepeatable
	if !isPlain || l.scan(ctx, change.BaseTree, change.Tree) != nil {
		return change
	}
	change.Checks = digest(l.checksText())
	for _, proof := range l.Delivery.Repeats {
		for name, value := range proof.Inputs {
			change.Inputs[name] = digest([]any{change.Inputs[name], proof.Name, value})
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

// gather stacks on this change those behind it that have the same checks. One that conflicts is left for its own turn, which will hand it back.
func (l *landing) gather(ctx context.Context, tree string) ([]member, error) {
	batch, own := []member{{QueueEntry: l.entry, tree: tree}}, l.entry.Change
	queue, err := l.Store.MergeQueue(ctx, l.entry.Project, l.branch)
	for _, e := range queue {
		isWaiting := e.IsRecent() && !e.IsLost && (e.State == store.Waiting || e.State == store.Checking)
		if e.ID == l.entry.ID {
			batch[0].FailedTree = e.FailedTree
		}
		if e.ID <= l.entry.ID || !e.IsRecent() || e.State == store.Landed {
			continue
		}
		if !isWaiting || own.Checks == "" || e.Change.Checks != own.Checks || len(batch) == largestBatch {
			break
		}
		if l.Files.Gather(ctx, l.mirror, e.RunID, e.Change.BaseTree, e.Change.Tree) != nil {
			break // It is on another machine, and lands from there.
		}
		last := batch[len(batch)-1]
		next, conflicts, err := l.repo.Combine(ctx, e.Change.BaseTree, e.Change.Tree, last.tree)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 || next == last.tree {
			continue
		}
		withheld := differing(last.withheld, own.Inputs, e.Change.Inputs)
		if matters, err := l.mayRead(ctx, next, withheld); matters || err != nil {
			return batch, err
		}
		batch = append(batch, member{e, next, withheld})
	}
	return batch, err
}

func differing(known []string, a, b map[string]string) []string {
	names := slices.DeleteFunc(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)), func(name string) bool { return a[name] == b[name] })
	return slices.Compact(slices.Sorted(slices.Values(append(names, known...))))
}

// mayRead reports whether the checks, or a file that they could run, name the variable of one of some inputs, or put such a name together.
func (l *landing) mayRead(ctx context.Context, tree string, inputs []string) (bool, error) {
	if len(inputs) == 0 {
		return false, nil
	}
	prefix, endings := templates.InputVariable(""), make([]string, len(inputs))
	for i, name := range inputs {
		endings[i] = strings.TrimPrefix(templates.InputVariable(name), prefix)
	}
	pattern := "(^|[^A-Za-z0-9_])" + prefix + "(" + strings.Join(endings, "|") + ")?([^A-Za-z0-9_]|$)"
	// In JSON, the letter of an escape can stand right before the name.
	if regexp.MustCompile(strings.TrimPrefix(pattern, "(^|[^A-Za-z0-9_])")).MatchString(l.checksText()) {
		return true, nil
	}
	return l.repo.Mentions(ctx, tree, pattern, path.Join(l.Origin.Workspace.Prefix, templates.WorkflowsDir))
}

// landBatch lands the change together with as many behind it as pass, halving the batch after each failure.
// If that leaves it alone, the merge is not over.
func (l *landing) landBatch(stoppable context.Context, tip, tree string) (result flow.Result, isOver bool, err error) {
	ctx := context.WithoutCancel(stoppable)
	for {
		batch, err := l.gather(ctx, tree)
		if failed := slices.IndexFunc(batch, func(m member) bool { return m.FailedTree == m.tree }); failed >= 0 {
			batch = batch[:(failed+2)/2]
		}
		if len(batch) < 2 || err != nil {
			return result, false, err
		}
		// Others' failures must not use up this run's time. Each check still has its own limit.
		l.clock.aside(func() { result, err = l.tryBatch(stoppable, tip, batch) })
		switch last := batch[len(batch)-1]; {
		case errors.Is(err, store.ErrNotFound):
			l.say("A change has left the batch.")
		case errors.As(err, new(git.Obstacle)):
			// It may be in the way of another's files alone.
			return result, false, nil
		case err != nil || !result.Outcome.Failed():
			return result, true, err
		default:
			l.say("The batch fails, so it is halved.")
			if err := l.Store.MarkFailed(ctx, last.QueueEntry, last.tree); err != nil {
				return result, false, err
			}
		}
	}
}

func (l *landing) tryBatch(stoppable context.Context, tip string, batch []member) (result flow.Result, err error) {
	ctx, last := context.WithoutCancel(stoppable), batch[len(batch)-1]
	var others []store.QueueEntry
	var runs []string
	for _, m := range batch[1:] {
		others, runs = append(others, m.QueueEntry), append(runs, m.RunID)
	}
	if err := l.Store.LeadBatch(ctx, l.entry, others, store.Checking); err != nil {
		return result, err
	}
	l.say("Checking a batch of %d changes on %.12s: this one, and those of %s.", len(batch), tip, strings.Join(runs, ", "))
	if result, err = l.recheck(stoppable, last.tree, last.withheld); err != nil || result.Outcome != templates.Success {
		return result, err
	}
	if stoppable.Err() != nil {
		return stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	commit, own, err := l.commitBatch(ctx, tip, batch)
	// From here on, none of them can be cancelled until the branch has moved or has not.
	if err == nil {
		err = l.Store.LeadBatch(ctx, l.entry, others, store.Landing)
	}
	if err != nil {
		return result, err
	}
	if result, err = l.land(ctx, tip, commit, own, last.tree); err != nil {
		return result, errors.Join(err, l.Store.LeadBatch(ctx, l.entry, nil, store.Checking))
	}
	_ = l.Store.LeadBatch(ctx, l.entry, others, store.Landed) // Without it, each finds its commit when its turn comes.
	return result, nil
}

// commitBatch gives each change a commit, and joins them to the branch with one more. So first-parent history has only trees that were checked.
func (l *landing) commitBatch(ctx context.Context, tip string, batch []member) (commit, own string, err error) {
	commit = tip
	whole := &receipts.Batch{Tree: batch[len(batch)-1].tree}
	for _, m := range batch {
		whole.Runs = append(whole.Runs, m.RunID)
	}
	var subjects, trailers string
	for _, m := range batch {
		if commit, err = l.commitChange(ctx, m.Change, m.tree, whole, commit); err != nil {
			return "", "", err
		}
		subject, _, _ := strings.Cut(m.Change.Message, "\n")
		own = cmp.Or(own, commit)
		subjects = subjects + "- " + subject + "\n"
		trailers = trailers + RunTrailer + ": " + m.RunID + "\n"
	}
	commit, err = l.joinBatch(ctx, whole, fmt.Sprintf("Merge a batch of %d changes\n\n%s\n%s", len(batch), subjects, trailers), tip, commit)
	return commit, own, err
}
