package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/lazy"
	"sluice/templates"
)

// isExhausted reports whether a transition is a loop that has been taken as often as it may be.
func isExhausted(n *templates.Node, s *Node, index int) bool {
	t := n.Transitions[index]
	return t.IsLoop() && s.Rounds[index] >= t.Max
}

// leaveExhaustedLoop takes the first transition for an exhausted loop. If there is none, it asks a person.
func (m *StateMachine) leaveExhaustedLoop(n *templates.Node, loop int, saw expr.Values, comment string) {
	s := m.node(n)
	for from := 0; ; {
		index, err := m.matchTransition(n, templates.Exhausted, from, saw)
		if err != nil {
			m.settleBroken(n, saw, "when: "+err.Error())
			return
		}
		if index == noTransition {
			break
		}
		if !isExhausted(n, s, index) {
			m.takeTransition(n, index, saw, comment)
			return
		}
		from = index + 1
	}
	if m.run().Ending != nil {
		m.settle(n, Route{}, saw, runWasEnding)
		return
	}
	m.ask(n, exhaustedRequest(n, loop, s.Rounds[loop]))
}

func exhaustedRequest(n *templates.Node, index, rounds int) Request {
	loop := n.Transitions[index]
	const reason = "The loop from %s to %s has been taken %s, and its limit is %d."
	return Request{
		Kind:       AskExhausted,
		Rule:       "loop",
		Transition: index,
		Reruns:     loop.To,
		Reason:     fmt.Sprintf(reason, n.ID, strings.Join(loop.To, ", "), times(rounds), loop.Max),
	}
}

func times(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}

// takeLoop counts a round, and restarts the loop's targets. comment is passed on to the nodes that run again.
func (m *StateMachine) takeLoop(n *templates.Node, index int, saw expr.Values, comment string) {
	t := n.Transitions[index]
	if slices.ContainsFunc(t.Targets, m.run().Ending.prevents) {
		m.settle(n, Route{}, saw, runWasEnding)
		return
	}
	for _, target := range t.Targets {
		blocker := blockerBefore(m.State, target, nodeSet{})
		if blocker != nil && !t.LeadsTo(blocker) {
			m.settleBroken(n, saw, fmt.Sprintf("the loop cannot start %s, because %s did not let the run through", target.ID, blocker.ID))
			return
		}
	}
	s := m.node(n)
	reason := fmt.Sprintf("%s looped back to %s", n.ID, strings.Join(t.To, ", "))
	m.emit(n, LoopTaken{
		Transition: index,
		To:         t.To,
		Round:      s.Rounds[index] + 1,
		Max:        t.Max,
		Saw:        saw,
		Digest:     roundDigest(&m.runView, n, index),
	}, reason)
	m.restart(t.Targets, n, cmp.Or(comment, s.Last.Comment), reason)
}

// blockerBefore returns the node that forbids a loop to start n although the run never reached n, or nil.
// A failure, a rejection, or a gate that never ran forbids that. A branch that merely went another way does not.
func blockerBefore(state *State, n *templates.Node, seen nodeSet) *templates.Node {
	s := state.Node(n.ID)
	wasReached := s.Phase != Pending && s.Ended != NodeNotReached
	if seen[n] || wasReached {
		return nil
	}
	seen[n] = true
	for _, edge := range n.Before {
		before := state.Node(edge.From.ID)
		ledHere := edge.Needed && before.Route.Open || slices.Contains(before.Route.To, n.ID)
		if ledHere || before.Ended == NodeSucceeded || before.Ended == NodeSkipped {
			continue
		}
		if before.Ended != NodeNotReached || mustNotBeBypassed(edge.From) {
			return edge.From
		}
		if blocker := blockerBefore(state, edge.From, seen); blocker != nil {
			return blocker
		}
	}
	return nil
}

// restart starts the targets again, and resets all that follows them. source is the node whose loop it is, or nil.
func (m *StateMachine) restart(targets []*templates.Node, source *templates.Node, comment, reason string) {
	nodes := templates.Following(targets...)
	isReset := setOf(nodes)
	isTarget := setOf(targets)
	for _, n := range nodes {
		// A target that follows another target is reached in the usual way.
		reset := NodeReset{Restarted: isTarget[n] && !isReset.leadsTo(n), Comment: comment}
		// A reviewer judges afresh, unless the loop leads to the reviewer itself.
		if source != nil && n.IsAgent() && (isTarget[n] || !hasDuty(n, templates.Reviewer)) {
			reset.Feedback = feedbackFrom(source, m.node(source))
		}
		reset.Recount = innerLoops(n, m.node(n), isReset)
		m.reset(n, reset, reason)
	}
}

// innerLoops lists those of a node's loops whose rounds are counted from zero again when some nodes are reset.
// The reset must begin earlier than each of the loop's targets. Otherwise two loops could keep each other going for ever.
func innerLoops(n *templates.Node, s *Node, isReset nodeSet) (inner []int) {
	isNotInside := func(target *templates.Node) bool { return !isReset[target] || !isReset.leadsTo(target) }
	for _, index := range slices.Sorted(maps.Keys(s.Rounds)) {
		if !slices.ContainsFunc(n.Transitions[index].Targets, isNotInside) {
			inner = append(inner, index)
		}
	}
	return inner
}

// reset makes a node pending again. If its visit is under way, that takes effect once the visit has ended.
func (m *StateMachine) reset(n *templates.Node, reset NodeReset, reason string) {
	s := m.node(n)
	bringsNews := reset.Restarted || reset.Recount != nil || reset.Comment != "" || reset.Feedback != nil
	if s.Phase == Pending && !s.Restarted && !bringsNews {
		return
	}
	m.closeRequest(n, RequestWithdrawn, reason)
	reset.TakenTransition = s.Route.Via
	reset.Before = s.Before
	reset.Later = s.Phase != Pending && s.Phase != Routing && s.Phase != Settled
	if reset.Later {
		m.stopAttempts(n, StopIdempotent, reason)
	}
	if s.abortOutcome() != AbortCancelled {
		m.emit(n, reset, reason)
	}
	m.revisit(n)
}

// NoProgress is the rule that stops a loop whose last round changed nothing.
const NoProgress = "loop/no-progress"

// madeNoProgress reports whether a node is about to take a loop with the same files and the same result as last time.
func (m *StateMachine) madeNoProgress(n *templates.Node, index int) bool {
	lastRound := m.node(n).LastRound
	return m.run().Ending == nil && lastRound != "" && lastRound == roundDigest(&m.runView, n, index)
}

func noProgressRequest(n *templates.Node, index int) Request {
	targets := n.Transitions[index].To
	const reason = "The last round from %s changed no file, and %s ended the same way as before."
	return Request{
		Kind:       AskExhausted,
		Rule:       NoProgress,
		Transition: index,
		Reruns:     targets,
		Reason:     fmt.Sprintf(reason, strings.Join(targets, ", "), n.ID),
	}
}

// incidental matches what differs between two runs of one failure:
// durations, clock times, addresses, the names of scratch folders and the ids of runs.
var incidental = lazy.Regexp(`\d[\d.]* ?(ms|µs|ns|s|seconds)\b|\d\d:\d\d:\d\d[\d.,]*|0x[0-9a-f]+|\d+\.scratch\S*|` +
	`\(run [0-9a-f]+\)|duration_ms:? [\d.]+`)

// roundDigest sums up the files and how a node ended, so that two rounds of its loop can be compared.
// It is "" if the loop has no agent that is to change the files, or if a person has sent the work back.
func roundDigest(run *runView, n *templates.Node, index int) string {
	last := run.node(n).Last
	isSentByPerson := last.Outcome == templates.Rejected || isApproval(n)
	if !run.Workflow.HasAgent || run.tree() == "" || isSentByPerson {
		return ""
	}
	isWriterInLoop := func(step *templates.Node) bool {
		mayWrite := step.IsWritingAgent() || step.Called != nil && step.Called.HasAgent
		return mayWrite && slices.Contains(templates.Following(step), n)
	}
	if !slices.ContainsFunc(templates.Following(n.Transitions[index].Targets...), isWriterInLoop) {
		return ""
	}
	round := []any{run.tree(), index, last.Outcome}
	// An agent's words are left out, since it never puts the same objection twice alike.
	if n.Kind != templates.KindAgent {
		round = append(round, last.Outputs, incidental().ReplaceAllString(last.Reason+"\n"+last.Log, ""))
	}
	sum := sha256.Sum256(canonical(round))
	return hex.EncodeToString(sum[:8])
}
