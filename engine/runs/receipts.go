package runs

import (
	"cmp"
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/receipts"
)

// SignedReceipt is a receipt that a step left, as the run's record has it. Only audit.Verify checks it.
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

// withReceipt adds an attempt's receipt to a list, if it has one.
func withReceipt(list []SignedReceipt, run, node string, step int, result *flow.Result) []SignedReceipt {
	if result == nil || result.Receipt == nil {
		return list
	}
	left := result.Receipt
	// A pull request that had nothing new to push has the same receipt as before.
	isListed := left.Commit != "" && slices.ContainsFunc(list, func(other SignedReceipt) bool { return other.Commit == left.Commit })
	read, err := receipts.Read(left.Envelope)
	if err != nil || isListed {
		return list
	}
	return append(list, SignedReceipt{
		Run:      run,
		Node:     node,
		Step:     step,
		Kind:     read.Statement.Predicate.Kind,
		Commit:   left.Commit,
		Key:      read.Key,
		Subject:  read.Statement.Subject,
		Evidence: &read.Statement.Predicate,
		Envelope: left.Envelope,
	})
}

// Receipts lists the receipts of every attempt, in called workflows too, oldest first.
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
	if err != nil {
		return nil, err
	}
	return svc.withRecords(ctx, list, id)
}

// withRecords adds the latest record of each deployment that a root run has made.
func (svc *Service) withRecords(ctx context.Context, list []SignedReceipt, root string) ([]SignedReceipt, error) {
	deployments, err := svc.Store.DeploymentsOf(ctx, root)
	for _, d := range deployments {
		if d.Receipt != "" {
			record := &flow.Result{Receipt: &flow.Receipt{Envelope: []byte(d.Receipt)}}
			list = withReceipt(list, d.Run, d.Node, d.Path[len(d.Path)-1].Seq, record)
		}
	}
	return list, err
}

// latestReceipts lists the receipts of each node's latest visit, without their evidence.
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
