package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
)

// A witness keeps the simulation's own account of what people saw and allowed. It is held against the ledger, which the steps write.
type witness struct {
	seen map[string]sighting
	// asked holds, by visit, the latest time at which a request was first seen.
	asked map[string]time.Time
	// allowed holds, by node, the contents of the workspace that a person approved; retried, how often one asked for it again.
	allowed  map[string][]string
	retried  map[string]int
	answered map[string]bool
	reopened int
	logs     map[string][]string
	effects  []string
}

// A sighting is a request as a person first saw it.
type sighting struct {
	node, contents string
	kind           flow.RequestKind
	at             time.Time
	// reruns is what the person was told that a retry would start again from.
	reruns []string
}

func newWitness() witness {
	return witness{seen: map[string]sighting{}, asked: map[string]time.Time{}, allowed: map[string][]string{}, retried: map[string]int{}, answered: map[string]bool{}, logs: map[string][]string{}}
}

var promises = []string{
	1: "pinned", 2: "no effect twice", 3: "evidence names content", 4: "no way round a gate", 5: "everything is bounded",
	6: "fail closed", 7: "data stays data", 8: "one set of rules", 9: "the log explains the run",
}

func (w *world) promise(number int, holds bool, format string, args ...any) {
	if w.Helper(); !holds {
		w.Fatalf("the promise %q is broken: %s\n%s", promises[number], fmt.Sprintf(format, args...), strings.Join(w.trace, "\n"))
	}
}

func (w *world) node(id string) simulatedNode {
	if i := slices.IndexFunc(w.nodes, func(n simulatedNode) bool { return n.id == id }); i >= 0 {
		return w.nodes[i]
	}
	return simulatedNode{}
}

func (w *world) decided(decision flow.Decision, wasAccepted bool) {
	request := w.seen[decision.Request]
	if w.note("%s %s by %s: accepted %v", decision.Choice, request.node, decision.Actor, wasAccepted); !wasAccepted {
		return
	}
	w.promise(4, !w.answered[decision.Request], "a request of %s took two decisions", request.node)
	w.answered[decision.Request] = true
	isLate := request.kind == flow.AskApproval && w.now().Sub(request.at) > approvalTimeout
	if decision.Choice == flow.Retry {
		again := append([]string{request.node}, request.reruns...)
		for _, n := range w.nodes {
			if slices.Contains(again, n.id) || request.kind == flow.AskApproval && slices.Contains(again, n.needs) {
				again = append(again, n.id)
				w.retried[n.id]++
			}
		}
	}
	if decision.Choice == flow.Approve && !isLate || decision.Choice == flow.Retry && request.kind == flow.AskInterrupted {
		w.allowed[request.node] = append(w.allowed[request.node], request.contents)
	}
}

// inspect checks every promise, and returns the run.
func (w *world) inspect() *runs.Run {
	run := must(w.engine.Runs.Get(w.Context(), w.root))
	w.promise(8, string(must(json.Marshal(run))) == string(must(json.Marshal(must(w.other.Runs.Get(w.Context(), w.root))))), "two processes see the run differently")
	w.leases = append(w.leases, must(w.engine.Store().Head(w.Context(), w.root)).Lease)
	contents, _ := os.ReadFile(filepath.Join(run.Workspace, "state")) // Only a worktree has one.
	for _, request := range run.Requests {
		if _, isKnown := w.seen[request.ID]; !isKnown {
			// An approval that asks again about changed files keeps its deadline, which matters once the clock has gone back.
			visit := fmt.Sprint(request.Node, "/", run.Nodes[request.Node].Visits)
			if w.now().After(w.asked[visit]) {
				w.asked[visit] = w.now()
			}
			w.seen[request.ID] = sighting{request.Node, string(contents), request.Kind, w.asked[visit], request.Reruns}
		}
	}
	starts := map[string]int{}
	w.inspectLog(w.root, starts)
	w.inspectLedger(starts)
	return run
}

func (w *world) inspectLog(id string, starts map[string]int) {
	var events []flow.Event
	var log []string
	check(w.engine.Runs.Events(w.Context(), id, store.EventFilter{}, func(event flow.Event) error {
		events, log = append(events, event), append(log, string(must(json.Marshal(event))))
		return nil
	}))
	known := len(w.logs[id])
	w.promise(9, len(log) >= known && slices.Equal(log[:known], w.logs[id]), "the log was changed")
	w.logs[id] = log
	for i, e := range events[known:] {
		w.note("  %s %s %s", e.Time.UTC().Format(time.DateTime), e.Type, e.Node)
		w.promise(9, e.Seq == known+i+1 && e.Actor != "", "event %d lacks its number or its actor", e.Seq)
		w.promise(7, !strings.Contains(log[known+i], simulatedSecret), "event %d holds a secret", e.Seq)
	}
	state := must(w.engine.Store().Load(w.Context(), id))
	w.promise(9, string(must(json.Marshal(state))) == string(must(json.Marshal(flow.Replay(events)))), "the log does not give the stored state")
	var children []string
	for _, e := range events {
		if step, ok := e.Data.(flow.StepStarted); ok && step.Child == "" {
			starts[e.Node]++
		} else if ok && !slices.Contains(children, step.Child) {
			children = append(children, step.Child)
		}
	}
	for _, child := range children {
		w.inspectLog(child, starts)
	}
}

func (w *world) inspectLedger(starts map[string]int) {
	for _, line := range slices.Collect(strings.Lines(string(must(os.ReadFile(filepath.Join(w.dir, "ledger"))))))[len(w.effects):] {
		w.note("  effect %s", strings.TrimSpace(line))
		w.promise(1, !strings.HasPrefix(line, "edited"), "an edit reached the run")
		w.promise(7, strings.HasSuffix(line, "|"+simulatedInput+"\n"), "an input did not arrive as text")
		fields := strings.Split(line, "|")
		n, contents := w.node(fields[0]), fields[1]
		w.effects = append(w.effects, n.id)
		times := len(slices.DeleteFunc(slices.Clone(w.effects), func(id string) bool { return id != n.id }))
		w.promise(2, times <= starts[n.id], "%s took effect before its start was stored", n.id)
		w.promise(4, n.kind != "denied", "%s ran though it is denied", n.id)
		w.promise(6, n.kind != "erring", "%s ran though its condition has no value", n.id)
		switch granted := 1 + w.retried[n.id] + w.reopened; n.kind {
		case "failing", "optional":
			w.promise(5, times <= 3*granted, "%s was tried %d times", n.id, times)
		case "plain", "risky", "call":
			w.promise(2, times <= granted, "%s took effect %d times", n.id, times)
		}
		for gate := w.node(n.needs); gate.id != ""; gate = w.node(gate.needs) {
			w.promise(4, gate.kind != "approval" || len(w.allowed[gate.id]) > 0, "%s ran, and %s was not approved in time", n.id, gate.id)
		}
		if approved := w.allowed[n.id]; n.kind == "risky" {
			if w.node(n.needs).kind == "approval" {
				approved = slices.Concat(approved, w.allowed[n.needs])
			}
			w.promise(4, len(approved) > 0, "%s ran, and nobody was asked", n.id)
			w.promise(3, slices.Contains(approved, contents), "%s ran on %q, but %q was approved", n.id, contents, approved)
		}
	}
}

func (w *world) inspectEnd(run *runs.Run) {
	w.note("%s", run.Status)
	w.promise(9, must(w.engine.Audit.CheckRun(w.Context(), w.root)).Verified, "the chain of events is broken")
	for _, n := range w.nodes {
		if run.Status == flow.Succeeded {
			// A person may say of an interrupted step that it is done.
			w.promise(6, n.kind != "erring" && (n.kind != "failing" || len(w.allowed[n.id]) > 0), "the run succeeded, though %s cannot", n.id)
			isDone := slices.Contains(w.effects, n.id) || len(w.allowed[n.id]) > 0 || n.kind == "wait" || n.kind == "optional"
			w.promise(2, isDone, "the run succeeded without %s", n.id)
		}
	}
}
