package flow_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/policies"
	"sluice/templates"
)

// The same graphs on every run. -rapid.seed and -rapid.checks explore others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const randomRules = `
rules:
  - {name: never, when: '"denied" in step.tags', then: deny}
  - {name: review, stage: after, when: '"reviewed" in step.tags && len(change.files) > 0', then: ask}
`

type dice struct {
	*rapid.T
	// agents adds agents, merges and budgets to the graphs.
	agents bool
}

// roll returns a number below n. It scrambles rapid's draw, which favours small numbers.
func (d dice) roll(n int) int {
	return int(rapid.Uint32().Draw(d.T, "roll") * 2654435761 >> 8 % uint32(n))
}

func (d dice) oneIn(n int) bool { return d.roll(n) == n-1 }

func (d dice) pick(choices ...string) string { return choices[d.roll(len(choices))] }

func randomNode(d dice, i, count int, loops bool) string {
	action := d.pick("run: x", "run: x", "run: x", "check: x", "check: x", "approval: ok", "wait: 1m", "workflow: sub", "", "end: "+d.pick("succeeded", "failed", "rejected"))
	if d.agents && d.oneIn(2) {
		action = d.pick("agent: builder, prompt: x", "agent: builder, prompt: x", "agent: reviewer, prompt: x", "agent: steward, prompt: x", "merge: main", "check: x")
	}
	kind, _, _ := strings.Cut(action, ":")
	keys := []string{action}
	add := func(odds int, kinds, key string) {
		if (kinds == "" || kind != "" && strings.Contains(kinds, kind)) && d.oneIn(odds) {
			keys = append(keys, key)
		}
	}
	var needs, transitions []string
	for before := max(0, i-4); before < i; before++ {
		if d.oneIn(3) {
			needs = append(needs, fmt.Sprint("n", before))
		}
	}
	for count-i > 1 && kind != "end" && (d.oneIn(4) || kind == "" && transitions == nil) {
		transitions = append(transitions, fmt.Sprintf("{on: %s, to: n%d%s}", d.pick("success", "failure", "timeout", "rejected"),
			i+1+d.roll(count-i-1), d.pick("", "", fmt.Sprintf(", when: nodes.n%d.visits > 1", i), ", when: len(change.files) < 2")))
	}
	if loops && kind != "end" && d.oneIn(3) {
		transitions = slices.Insert(transitions, 0, fmt.Sprintf("{on: %s, to: %s, max: %d}", d.pick("success", "failure", "failure", "rejected"), d.pick(append(needs, fmt.Sprint("n", i), fmt.Sprint("n", d.roll(i+1)))...), 1+d.roll(2)))
		if count-i > 1 && d.oneIn(3) {
			transitions = append(transitions, fmt.Sprintf("{on: exhausted, to: n%d}", count-1))
		}
	}
	if kind == "" && transitions == nil {
		keys[0] = "wait: 0s"
	}
	add(1, "", "needs: ["+strings.Join(needs, ", ")+"]")
	add(1, "run check approval wait workflow agent merge", "transitions: ["+strings.Join(transitions, ", ")+"]")
	if kind == "" {
		keys = append(keys, "transitions: ["+strings.Join(transitions, ", ")+"]")
	}
	add(7, "", "if: len(change.files) "+d.pick("> 0", "< 2"))
	add(7, "", "always: true")
	add(6, "", "risk: high")
	add(3, "", "tags: "+d.pick("denied", "reviewed", "reviewed", "reviewed", "reviewed", "reviewed"))
	add(6, "run check workflow", "optional: true")
	add(5, "run check workflow", "for_each: "+d.pick("[]", "[a]", "[a, b, c]"))
	add(4, "run check workflow agent merge", "retry: {max: 2, delay: "+d.pick("0s", "1s")+"}")
	add(4, "run check", "idempotent: "+d.pick("true", "false"))
	add(5, "run check workflow wait approval", "lock: "+d.pick("one", "two"))
	add(3, "approval", "timeout: 1h")
	return fmt.Sprintf("  n%d: {%s}\n", i, strings.Join(slices.DeleteFunc(keys, func(key string) bool { return key == "" }), ", "))
}

// randomWorkflow returns a workflow, and the nodes that validation says can never start.
func randomWorkflow(d dice, loops bool) (definition flow.Definition, dead []string) {
	for {
		text := fmt.Sprintf("concurrency: %d\nmode: %s\nnodes:\n", 1+d.roll(3), d.pick("hybrid", "hybrid", "supervised"))
		if d.agents {
			text = "budget: {usd: 3}\n" + text
		}
		for i, count := 0, 2+d.roll(7); i < count; i++ {
			text += randomNode(d, i, count, loops)
		}
		loader, rules, _ := pin.Open(project(text, randomRules))
		w, _ := loader.Load(".sluice/workflows/w.yaml")
		dead = nil
		for _, problem := range loader.Problems() {
			if match := neverStarts.FindStringSubmatch(problem.Message); match != nil {
				dead = append(dead, match[1])
			}
		}
		if len(dead) == len(loader.Problems()) && (dead == nil) == loops {
			d.Log(text)
			return flow.Definition{Workflow: w, Project: loader.Project, Policies: rules, Metered: d.agents}, dead
		}
	}
}

var neverStarts = regexp.MustCompile(`node "(\w+)" can never start`)

// ledger is an outside record of what people allowed and what was started. It shares no code with the machine.
type ledger struct {
	*sim
	launched map[string]bool
	// approved holds, by node, the trees on which a person has let it run.
	approved map[string][]string
	// doubtful holds the nodes that were interrupted and that nobody has decided on.
	doubtful map[string]bool
	// opened and chosen hold how each settled node let the run go on.
	opened   map[string]bool
	chosen   map[string][]string
	reset    map[string]bool
	requests map[string]flow.Request
	// unreviewed holds the writes that a rule wants a person to see, until one has.
	unreviewed map[string][]string
	// passed holds the trees that a check passed on, and allowed what may be spent.
	passed         map[string]bool
	spent, allowed float64
}

func newLedger(s *sim) *ledger {
	l := &ledger{
		sim: s, launched: map[string]bool{}, approved: map[string][]string{}, doubtful: map[string]bool{}, opened: map[string]bool{},
		chosen: map[string][]string{}, reset: map[string]bool{}, requests: map[string]flow.Request{}, unreviewed: map[string][]string{},
		passed: map[string]bool{}, allowed: 3,
	}
	s.inspect = func(out flow.Output) {
		for _, e := range out.Events {
			l.record(e)
		}
	}
	return l
}

func (l *ledger) must(holds bool, format string, args ...any) {
	if !holds {
		l.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), l.log())
	}
}

func (l *ledger) record(e flow.Event) {
	n := l.Workflow.Nodes[e.Node]
	switch data := e.Data.(type) {
	case flow.NodeStarted:
		l.checkEntry(n)
	case flow.NodeCarried:
		l.opened[n.ID], l.chosen[n.ID], l.reset[n.ID] = data.State.Route.Open, data.State.Route.To, data.State.Restarted
	case flow.NodeSettled:
		l.opened[n.ID], l.chosen[n.ID] = data.Route.Open, data.Route.To
		l.must(!data.Route.Open || data.Status == flow.NodeSucceeded || data.Status == flow.NodeSkipped || n.Optional && data.Status == flow.NodeFailed, "%s opened the way though it %s", n.ID, data.Status)
	case flow.NodeReset:
		l.opened[n.ID], l.chosen[n.ID], l.reset[n.ID] = false, nil, data.Restarted
		if !data.Later && len(l.approved[n.ID]) > 0 && l.launched[n.ID] {
			l.approved[n.ID], l.launched[n.ID] = nil, false
		}
	case flow.StepQueued:
		if s := l.State.Node(n.ID); data.Refund {
			maps.DeleteFunc(l.launched, func(attempt string, _ bool) bool { return strings.HasPrefix(attempt, fmt.Sprint(n.ID, s.Visits)) })
		}
	case flow.StepInterrupted:
		l.doubtful[n.ID] = !n.IsIdempotent()
	case flow.RequestOpened:
		l.requests[data.Request.ID] = data.Request
	case flow.RequestAnswered:
		l.recordAnswer(l.requests[data.Request], data.Choice)
	case flow.StepEnded:
		l.doubtful[n.ID] = l.doubtful[n.ID] || data.Result.Outcome == "" && !n.IsIdempotent()
	case flow.StepStarted:
		l.checkLaunch(n, data)
	}
}

func (l *ledger) recordAnswer(request flow.Request, choice flow.Choice) {
	interrupted := request.Kind == flow.AskInterrupted
	if interrupted {
		l.doubtful[request.Node] = false
	}
	switch {
	case request.Budget != "":
		l.allowed = l.spent + 3
	case choice == flow.Approve && request.Stage == policies.After:
		delete(l.unreviewed, request.Node)
	case choice == flow.Approve, choice == flow.Retry && interrupted:
		l.approved[request.Node] = append(l.approved[request.Node], request.Tree)
		for _, next := range request.Next {
			l.approved[next.Node], l.launched[next.Node] = append(l.approved[next.Node], request.Tree), false
		}
	}
}

func (l *ledger) checkEntry(n *templates.Node) {
	hasSource, isChosen := false, false
	for _, edge := range n.Before {
		l.must(!edge.Needed || n.Always || l.opened[edge.From.ID] || l.reset[n.ID], "%s started without %s", n.ID, edge.From.ID)
		refused := l.State.Node(edge.From.ID).Ended == flow.NodeRejected && !slices.Contains(l.chosen[edge.From.ID], n.ID)
		l.must(!edge.Needed || n.Always || !refused, "%s started though %s was rejected", n.ID, edge.From.ID)
		hasSource, isChosen = hasSource || edge.Chosen, isChosen || slices.Contains(l.chosen[edge.From.ID], n.ID)
	}
	l.must(!hasSource || isChosen || l.reset[n.ID], "%s started without being chosen", n.ID)
}

func (l *ledger) checkLaunch(n *templates.Node, step flow.StepStarted) {
	attempt := fmt.Sprint(n.ID, step.Visit, step.Item, step.Attempt)
	l.must(!l.launched[attempt], "attempt %s started twice", attempt)
	l.must(!l.doubtful[n.ID], "%s ran again after an interruption, and nobody said so", n.ID)
	l.must(!slices.Contains(n.Tags, "denied"), "%s ran though it is denied", n.ID)
	l.must(!n.IsAgent() || l.spent < l.allowed, "%s started with the budget used up", n.ID)
	l.must(n.Kind != templates.KindMerge || l.passed[step.Tree], "%s merged a tree that no check passed on", n.ID)
	for _, edge := range n.Before {
		// The first step after an approval runs on files that a person has seen, whatever the policy says.
		if len(n.Before) == 1 && !l.launched[n.ID] && step.Visit == 1 && edge.From.Kind == templates.KindApproval && l.State.Node(edge.From.ID).Ended == flow.NodeSucceeded {
			l.must(slices.Contains(l.approved[edge.From.ID], step.Tree) || slices.Contains(l.approved[n.ID], step.Tree), "%s ran on files that changed after %s was approved", n.ID, edge.From.ID)
		}
	}
	if n.Risk == templates.RiskHigh || l.Workflow.Mode == templates.Supervised && n.Kind == templates.KindRun {
		// Later items of a for_each go on from the files that earlier ones left.
		l.must(slices.Contains(l.approved[n.ID], step.Tree) || n.ForEach != nil && l.launched[n.ID], "%s ran on tree %q without an approval for it", n.ID, step.Tree)
	}
	l.launched[attempt], l.launched[n.ID] = true, true
}

func (l *ledger) endStep(d dice) {
	i := d.roll(len(l.running))
	launch := l.running[i]
	n := launch.Node
	l.must(len(l.running) == 1 || !n.IsWritingAgent() && n.Kind != templates.KindMerge, "%s did not have the workspace to itself", n.ID)
	if d.oneIn(2) && (n.Kind == templates.KindRun || n.IsWritingAgent() || n.Kind == templates.KindCheck && d.oneIn(4)) {
		if l.write(n.ID); slices.Contains(n.Tags, "reviewed") {
			l.unreviewed[n.ID] = append(l.unreviewed[n.ID], l.tree[strings.LastIndex(l.tree, " "):])
		}
	}
	outcome := d.pick("success", "success", "success", "failure", "timeout")
	if l.stopped[launch.Step] && !d.oneIn(4) {
		outcome = ""
	}
	result := flow.Result{Outcome: templates.Outcome(outcome)}
	if l.passed[l.tree] = l.passed[l.tree] || n.Kind == templates.KindCheck && outcome == "success"; n.IsAgent() {
		result.Spend, l.spent = flow.Spend{USD: 1, Calls: 1}, l.spent+1
		if outcome == "failure" {
			result.FailureClass = flow.FailureClass(d.pick("", "quota", "budget", "sign_in"))
		}
	}
	l.exit(i, result)
}

func (l *ledger) reportChild(d dice) {
	i := d.roll(len(l.calls))
	call := l.calls[i]
	status := flow.RunStatus(d.pick("succeeded", "succeeded", "failed", "rejected", "cancelled", "running", "waiting_approval"))
	if status.IsFinal() {
		l.calls = slices.Delete(l.calls, i, i+1)
	}
	l.feed(flow.ChildReport{Node: call.Node.ID, Item: call.Item, Child: call.Child, Status: status, Busy: status == flow.Running, Resumable: status == flow.Failed})
}

// moves returns all that can happen next in the ordinary course of things.
func (l *ledger) moves(d dice, patience *int) (moves []func()) {
	add := func(possible bool, move func()) {
		if possible {
			moves = append(moves, move)
		}
	}
	add(len(l.running) > 0, func() { l.endStep(d) })
	add(len(l.calls) > 0, func() { l.reportChild(d) })
	add(l.State.Run.Paused || l.State.Run.Interrupted, func() { l.feed(flow.Resume{Actor: "ann"}) })
	for _, due := range []time.Time{l.NextWork(), l.NextExpiry()} {
		add(!due.IsZero(), func() {
			if due.After(l.now) {
				l.now = due
			}
			l.feed(flow.Tick{})
		})
	}
	for _, request := range l.Requests() {
		add(true, func() {
			choice := request.Choices[d.roll(2*len(request.Choices))%(len(request.Choices)+1)%len(request.Choices)]
			if *patience--; choice == flow.Retry && *patience < 0 {
				choice = flow.Reject
			}
			_ = l.offer(flow.Decision{Request: request.ID, Choice: choice, Actor: "ann"}, false)
		})
	}
	held := map[string]bool{}
	for _, n := range l.Workflow.Order {
		held[n.Lock] = held[n.Lock] || l.State.Node(n.ID).Lock == flow.LockHeld
	}
	for _, n := range l.Workflow.Order {
		add(l.State.Node(n.ID).Lock == flow.LockWanted && !held[n.Lock], func() { l.feed(flow.LockGranted{Node: n.ID}) })
	}
	return moves
}

func (l *ledger) play(d dice) {
	l.feed(flow.Tick{})
	patience, mishaps := 12, 5
	for range 5000 {
		if l.State.Run.Status.IsFinal() {
			l.checkEnd()
			if mishaps--; mishaps < 0 || l.offer(flow.Resume{Actor: "ann", Reopen: true}, false) != nil {
				return
			}
			continue
		}
		moves := l.moves(d, &patience)
		l.must(len(moves) > 0, "the run is stuck")
		l.must(len(l.running)+len(l.calls) <= l.Workflow.Concurrency, "too many steps run at once")
		if mishaps > 0 && d.oneIn(7) {
			mishaps--
			moves = []func(){l.crash, l.crash, l.crash, l.reloadQuietly, l.reloadQuietly, func() { l.feed(flow.Pause{Actor: "ann"}) },
				func() { l.feed(flow.Cancel{Actor: "ann", Force: flow.StopSteps}) }, func() { l.write("by-hand"); l.feed(flow.Tick{}) }, l.snapshotFails}
		}
		moves[d.roll(len(moves))]()
	}
	l.must(false, "the run does not end")
}

// reloadQuietly shows that the machine's indexes hold nothing that the state does not.
func (l *ledger) reloadQuietly() {
	l.feed(flow.Tick{})
	seq := l.State.Run.Seq
	l.reload()
	l.feed(flow.Tick{})
	// The order in which nodes wait for the workspace is the one thing that is not stored.
	queues := slices.ContainsFunc(l.Workflow.Order, func(n *templates.Node) bool {
		return n.Kind == templates.KindWorkflow || n.Kind == templates.KindMerge || l.Workflow.HasAgent || slices.Contains(n.Tags, "reviewed")
	})
	l.must(l.State.Run.Seq == seq || queues, "a reloaded machine found something to do")
}

func (l *ledger) checkEnd() {
	l.reload()
	l.must(len(l.running)+len(l.calls)+len(l.Requests()) == 0, "the run ended with work under way")
	for _, n := range l.Workflow.Order {
		s := l.State.Node(n.ID)
		l.must(s.Phase == flow.Settled && s.Lock == "", "the run ended, but %s is %q with lock %q", n.ID, s.Phase, s.Lock)
		if l.State.Run.Status == flow.Succeeded && l.State.Run.Ending == nil {
			l.must(s.Ended != flow.NodeRejected && (s.Ended != flow.NodeFailed || n.Optional), "the run succeeded, but %s %s", n.ID, s.Ended)
		}
		// Checks that run together are judged together, so a change can also be approved under another's name.
		for _, write := range l.unreviewed[n.ID] {
			// What a broken workspace kept from being undone is judged when the run is resumed.
			owed := s.Unreviewed != "" && l.State.Run.Status != flow.Succeeded
			l.must(n.Kind == templates.KindCheck || owed || !strings.Contains(l.tree+" ", write+" "), "the change%s stayed, and nobody approved it", write)
		}
	}
}

func TestRandomRunsKeepThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dice{T: t}
		definition, _ := randomWorkflow(d, true)
		newLedger(newSim(t, definition)).play(d)
	})
}

func TestNodesThatValidationCallsDeadNeverStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dice{T: t}
		definition, dead := randomWorkflow(d, false)
		l := newLedger(newSim(t, definition))
		l.play(d)
		for _, id := range dead {
			l.must(l.State.Node(id).Visits == 0, "%s started", id)
		}
	})
}

// rewind starts a new run from one of the moments that have a snapshot. What was approved is forgotten, and what was not is remembered.
func (l *ledger) rewind(d dice) *ledger {
	moments := slices.DeleteFunc(slices.Clone(l.events), func(e flow.Event) bool { return e.Type != "step_started" && e.Type != "step_ended" })
	if len(moments) == 0 {
		return nil
	}
	var events []flow.Event
	l.must(json.Unmarshal([]byte(encode(l.events[:moments[d.roll(len(moments))].Seq])), &events) == nil, "the log cannot be read")
	then, origin := flow.New(l.Definition, flow.Replay(events)), l.State.Origin
	origin.ID, origin.From, origin.AfterAgent = "next", &flow.Source{Run: "run"}, then.FollowsAgent(nil)
	machine, out, err := flow.Rewind(l.Definition, origin, then, flow.LineageSpendOf(l.State), l.now)
	if err != nil {
		return nil
	}
	next := newLedger(&sim{t: l.t, StateMachine: machine, now: l.now, tree: then.State.Run.Snapshot.Tree, stopped: map[int]bool{}, events: out.Events, writes: len(l.events)})
	next.passed, next.spent, next.allowed, next.unreviewed = l.passed, l.spent, l.allowed, l.unreviewed
	next.inspect(out)
	return next
}

func TestRandomRunsOfAgentsKeepThePromisesThroughARewind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dice{t, true}
		definition, _ := randomWorkflow(d, true)
		l := newLedger(newSim(t, definition))
		l.play(d)
		if next := l.rewind(d); next != nil {
			next.play(d)
		}
	})
}
