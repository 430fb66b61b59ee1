package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// This file deals with the waits for a callback. The machine never sees an address, which is a credential.
// An action holds a placeholder for it, and the driver gives the step's process the address in its place.

// CallbackActor is the actor of what a callback does.
const CallbackActor = "callback"

// ForCallback is the reason with which a wait for a callback starts.
const ForCallback = "for its callback"

const withheldCallback = "guardrail/callback-address"

// CallbackID names one address of a wait. A wait has a new serial for each visit.
type CallbackID struct {
	Run    string `json:"run"`
	Node   string `json:"node"`
	Serial string `json:"serial"`
}

// Placeholder returns the text that stands for the address in actions, requests and the event log.
func (id CallbackID) Placeholder() string { return "[callback " + id.Node + " of run " + id.Run + "]" }

// Callback is the latest address of a wait.
type Callback struct {
	CallbackID
	// Visit is the visit to the wait that the address is for.
	Visit int `json:"visit"`
	// Readers holds, for each node that was given the address, the visit in which it was.
	Readers map[string]int `json:"readers,omitempty"`
	// IsReceived is set once the callback has come, which may be before the wait starts.
	IsReceived bool        `json:"received,omitempty"`
	Outputs    expr.Values `json:"outputs,omitempty"`
}

// CallbackIssued gives a wait a new address, or notes that one more node is given its address.
type CallbackIssued struct{ Callback }

func (p CallbackIssued) apply(_ *State, n *Node, _ *Event) { n.Callback = &p.Callback }

// CallbackReceived uses a wait's address up.
type CallbackReceived struct {
	Outputs expr.Values `json:"outputs,omitempty"`
}

func (p CallbackReceived) apply(_ *State, n *Node, _ *Event) {
	received := *n.Callback
	received.IsReceived = true
	received.Outputs = p.Outputs
	n.Callback = &received
}

// CalledBack says that a POST has come to an address. Its outputs have been checked against the node's.
type CalledBack struct {
	CallbackID
	Outputs expr.Values `json:"outputs,omitempty"`
}

func (f CalledBack) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	latest := m.node(n).Callback
	switch {
	case latest != nil && latest.CallbackID == f.CallbackID && latest.IsReceived:
		return Refusal("this callback has been received already")
	case m.run().Status.IsFinal() || m.State.CurrentCallback(n.ID) == nil || latest.CallbackID != f.CallbackID:
		return Refusal("nothing waits for this callback any more")
	}
	m.record(n, Event{Actor: CallbackActor, Data: CallbackReceived{Outputs: f.Outputs}})
	if m.node(n).Acting {
		m.finishVisit(n, Result{Outcome: templates.Success, Outputs: f.Outputs})
	}
	return nil
}

// CurrentCallback returns a wait's latest address, or nil if it has none that still counts.
func (s *State) CurrentCallback(wait string) *Callback {
	if callback := s.Node(wait).Callback; callback != nil && s.isCurrent(*callback) {
		return callback
	}
	return nil
}

// isCurrent reports whether an address is for the present or the coming visit to its wait.
// An address also ends when a node that was given it is to run again, since an answer would then be about earlier work.
func (s *State) isCurrent(callback Callback) bool {
	for id, visit := range callback.Readers {
		if reader := s.Node(id); reader.Visits != visit || reader.Phase == Pending || reader.abortOutcome() == AbortReset {
			return false
		}
	}
	wait := s.Node(callback.Node)
	isForComingVisit := wait.Phase == Pending && callback.Visit == wait.Visits+1
	isForPresentVisit := wait.Phase == Active && wait.Abort == nil && callback.Visit == wait.Visits
	return callback.Run == s.Origin.ID && (isForComingVisit || isForPresentVisit)
}

// givenTo returns the address with one more reader.
func (c Callback) givenTo(reader string, visit int) Callback {
	readers := map[string]int{}
	maps.Copy(readers, c.Readers)
	readers[reader] = visit
	c.Readers = readers
	return c
}

// newCallback returns an address for a visit to a wait.
func (m *StateMachine) newCallback(wait *templates.Node, visit int) Callback {
	// The time keeps a run that goes on from a backup from making an address a second time.
	serial := fmt.Sprintf("%d.%d", m.run().Seq+1, m.world.Now.UnixMilli())
	return Callback{CallbackID: CallbackID{Run: m.State.Origin.ID, Node: wait.ID, Serial: serial}, Visit: visit}
}

// issueCallbacks sees to it that each wait has an address, if a node that has just begun its visit reads that address.
// keepsWork is set if the visit takes over work from the visit before, as a resumed group does. That work may have handed the address out.
func (m *StateMachine) issueCallbacks(reader *templates.Node, keepsWork bool) {
	visit := m.node(reader).Visits
	for _, wait := range reader.Callbacks {
		callback := m.newCallback(wait, m.node(wait).Visits+1).givenTo(reader.ID, visit)
		if latest := m.node(wait).Callback; latest != nil && (keepsWork || latest.Readers[reader.ID] == 0) {
			if shared := latest.givenTo(reader.ID, visit); m.State.isCurrent(shared) {
				callback = shared
			}
		}
		m.emit(wait, CallbackIssued{callback}, reader.ID+" is given its address")
	}
}

// awaitCallback begins a wait for a callback. It ends the visit at once if the callback came early, or cannot come.
func (m *StateMachine) awaitCallback(n *templates.Node) {
	s := m.node(n)
	callback := m.State.CurrentCallback(n.ID)
	switch {
	case callback != nil && callback.IsReceived:
		m.finishVisit(n, Result{Outcome: templates.Success, Outputs: callback.Outputs})
		return
	case callback == nil && s.Callback != nil && n.AddressReaders != nil:
		const reason = "each visit has a new address, and no step has been given this one; run again from %s"
		m.finishVisit(n, Result{Outcome: templates.Failure, Reason: fmt.Sprintf(reason, n.AddressReaders[0].ID)})
		return
	case callback == nil:
		m.emit(n, CallbackIssued{m.newCallback(n, s.Visits)}, "no step was given its address")
	}
	m.emit(n, WaitStarted{Until: m.world.Now.Add(time.Duration(*n.Timeout))}, ForCallback)
	m.setTimer(n, 0)
}

// placeholderOf returns what expressions read as a wait's address. The wait is in this workflow, or in one around this group.
func (v *runView) placeholderOf(node string) string {
	runs := v.withCallers()
	owner := slices.IndexFunc(runs, func(run *runView) bool { return run.Workflow.Nodes[node] != nil })
	return CallbackID{Run: runs[max(owner, 0)].State.Origin.ID, Node: node}.Placeholder()
}

// callbacksIn lists the addresses whose placeholders are among some values of a step.
// Only an address that the step or a call around it reads can be listed, so text that looks like a placeholder gets no other.
func (v *runView) callbacksIn(n *templates.Node, values ...any) (found []CallbackID) {
	readers := append([]*templates.Node{n}, v.calls()...)
	for i, run := range v.withCallers() {
		for _, wait := range readers[i].Callbacks {
			callback := run.node(wait).Callback
			if callback != nil && strings.Contains(string(canonical(values)), callback.Placeholder()) {
				found = append(found, callback.CallbackID)
			}
		}
	}
	return found
}

// callbacksFor lists the addresses that a step's process is given. Each input is a variable of every step in its workflow.
func (v *runView) callbacksFor(n *templates.Node, action Action) []CallbackID {
	if n.IsAgent() || v.isExposed(n) {
		return nil
	}
	return v.callbacksIn(n, action, v.State.Origin.Inputs)
}

// denyWithheldCallbacks denies a node that reads an address and may not have it. A group is left to the steps inside it.
func (v policyView) denyWithheldCallbacks(n *templates.Node, decided *PolicyDecided) {
	mayHaveAddress := !n.IsAgent() && !v.isExposed(n)
	if mayHaveAddress || n.IsGroup() || v.callbacksIn(n, v.node(n).actions()) == nil {
		return
	}
	const reason = "A callback's address is not for an agent, a step after one, or code from outside the tracked branch."
	match := policies.Match{Rule: withheldCallback, Reason: reason}
	decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Deny, Matches: []policies.Match{match}})
}
