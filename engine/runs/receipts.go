package runs

import (
	"cmp"
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/receipts"
)

// SignedReceipt is one that a step of a run left, as it is on record. To check it takes Verify.
type SignedReceipt struct {
	Run    string        `json:"run"`
	Node   string        `json:"node"`
	Step   int           `json:"step"`
	Kind   receipts.Kind `json:"kind"`
	Commit string        `json:"commit,omitempty"`
	Key    string        `json:"key"`
	// Subject is what shipped. Evidence and Envelope are left out of the view of a run.
	Subject  []receipts.Subject `json:"subject"`
	Evidence *receipts.Evidence `json:"evidence,omitempty"`
	Envelope receipts.Envelope  `json:"envelope,omitempty"`
}

// withReceipt adds that of an attempt to a list. A pull request that had nothing new to push has the same as before.
func withReceipt(list []SignedReceipt, run, node string, step int, result *flow.Result) []SignedReceipt {
	if result == nil || result.Receipt == nil {
		return list
	}
	left := result.Receipt
	read, err := receipts.Read(left.Envelope)
	if err != nil || left.Commit != "" && slices.ContainsFunc(list, func(other SignedReceipt) bool { return other.Commit == left.Commit }) {
		return list
	}
	statement := &read.Statement
	return append(list, SignedReceipt{run, node, step, statement.Predicate.Kind, left.Commit, read.Key, statement.Subject, &statement.Predicate, left.Envelope})
}

// Receipts lists those of every attempt, of called workflows too, oldest first.
func (svc *Service) Receipts(ctx context.Context, id string) ([]SignedReceipt, error) {
	watcher, err := svc.Watch(ctx, id, "step_ended")
	if err != nil {
		return nil, err
	}
	list := []SignedReceipt{}
	err = watcher.Read(ctx, func(event flow.Event) error {
		if step, ok := event.Data.(flow.StepEnded); ok {
			list = withReceipt(list, event.Run, watcher.Path(event), step.Step, &step.Result)
		}
		return nil
	})
	return list, err
}

// latestReceipts lists in brief those of each node's latest visit.
func latestReceipts(state *flow.State, order []string) (list []SignedReceipt) {
	for _, node := range order {
		for _, task := range state.Node(node).Tasks {
			list = withReceipt(list, cmp.Or(task.From, state.Origin.ID), node, task.Step, task.Result)
		}
	}
	for i := range list {
		list[i].Evidence, list[i].Envelope = nil, nil
	}
	return list
}
