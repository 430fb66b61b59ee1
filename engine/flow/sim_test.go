package flow_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/policies"
	"sluice/templates"
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sim plays the driver's part with a virtual clock, and a workspace whose tree is the list of writes made to it.
type sim struct {
	t tester
	*flow.StateMachine
	now         time.Time
	tree, fault string
	events      []flow.Event
	// writes keeps the names of a rewound run's writes apart from the earlier run's.
	writes int
	// running holds the launches that have not ended, and stopped the steps that were told to.
	running []flow.Launch
	stopped map[int]bool
	calls   []flow.StartChild
	looks   []flow.PollPullRequest
	// inspect sees each step's output before the commands are carried out.
	inspect func(flow.Output)
}

const emptyTree = "base"

func project(workflow, rules string) templates.Files {
	return templates.Files{
		".sluice/workflows/w.yaml": workflow, ".sluice/policies/p.yaml": rules,
		".sluice/workflows/sub.yaml": "nodes: {inner: {run: x}}", ".sluice/project.yaml": "approvers: {dba: [dora, dan]}\nagents: {default: {runtime: command, command: x}}",
	}
}

func start(t tester, workflow, rules string) *sim {
	t.Helper()
	version, err := pin.Load(project(workflow, rules), "w", false)
	if err != nil {
		t.Fatalf("%v", err)
	}
	s := newSim(t, version.Entry)
	s.feed(flow.Tick{})
	return s
}

func newSim(t tester, definition flow.Definition) *sim {
	w := definition.Workflow
	inputs, _ := w.BindInputs(nil)
	origin := flow.Origin{ID: "run", Workflow: "w", Actor: "sam", Inputs: inputs, Mode: w.Mode, Workspace: flow.Workspace{Kind: w.Workspace, Owner: "run"}}
	if w.Mode == "" {
		origin.Mode = templates.Hybrid
	}
	s := &sim{t: t, now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC), tree: emptyTree, stopped: map[int]bool{}, inspect: func(flow.Output) {}}
	var out flow.Output
	s.StateMachine, out = flow.Begin(definition, origin, s.now)
	s.events = out.Events
	return s
}

func (s *sim) changeSince(tree string) policies.Change {
	before := strings.Fields(tree)
	return policies.Change{Files: slices.DeleteFunc(strings.Fields(s.tree), func(file string) bool { return slices.Contains(before, file) })}
}

func (s *sim) write(file string) { s.tree += fmt.Sprintf(" %s#%d", file, s.writes+len(s.events)) }

func (s *sim) offer(fact flow.Fact, unattended bool) error {
	world := flow.World{Now: s.now, Snapshot: flow.Snapshot{Tree: s.tree}, Change: s.changeSince(emptyTree), Unattended: unattended, Fault: s.fault, CanSandbox: func() bool { return true }}
	out, refusal := s.Step(world, fact)
	s.events = append(s.events, out.Events...)
	s.inspect(out)
	var answers []func() flow.Fact
	for _, command := range out.Commands {
		switch c := command.(type) {
		case flow.Launch:
			s.running = append(s.running, c)
		case flow.Stop:
			s.stopped[c.Step] = true
		case flow.StartChild:
			s.calls = append(s.calls, c)
		case flow.PollPullRequest:
			s.looks = append(s.looks, c)
		case flow.Prepare:
			answers = append(answers, func() flow.Fact { return flow.Prepared{BaseTree: emptyTree} })
		case flow.Inspect:
			answers = append(answers, func() flow.Fact { return flow.Inspected{Node: c.Node, Change: s.changeSince(c.Since)} })
		case flow.Restore:
			answers = append(answers, func() flow.Fact { s.tree = c.Tree; return flow.Restored{Node: c.Node} })
		}
	}
	for _, answer := range answers {
		_ = s.offer(answer(), unattended)
	}
	return refusal
}

func (s *sim) feed(fact flow.Fact) {
	s.t.Helper()
	if err := s.offer(fact, false); err != nil {
		s.t.Fatalf("%#v was refused: %v\n%s", fact, err, s.log())
	}
}

func (s *sim) exit(i int, result flow.Result) {
	launch := s.running[i]
	s.running = slices.Delete(s.running, i, i+1)
	s.feed(flow.Exited{Node: launch.Node.ID, Item: launch.Item, Step: launch.Step, Result: result})
}

// reload replaces the machine with one that knows only the stored log.
func (s *sim) reload() {
	var events []flow.Event
	if err := json.Unmarshal([]byte(encode(s.events)), &events); err != nil {
		s.t.Fatalf("%v", err)
	}
	replayed := flow.Replay(events)
	if got, want := encodeState(replayed), encodeState(s.State); got != want {
		s.t.Fatalf("replay gives\n%s\nbut the state is\n%s", got, want)
	}
	s.StateMachine = flow.New(s.Definition, replayed)
}

func (s *sim) snapshotFails() {
	s.fault = "git failed"
	s.feed(flow.Tick{})
	s.fault = ""
}

func (s *sim) crash() {
	s.running = nil
	s.reload()
	_ = s.offer(flow.Recovered{}, true)
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func encodeState(state *flow.State) string {
	tasks := map[string][]*flow.Task{}
	for id, n := range state.Nodes {
		tasks[id] = n.Tasks
	}
	return encode([]any{state, tasks})
}

func (s *sim) log() string {
	var out strings.Builder
	for _, e := range s.events {
		fmt.Fprintf(&out, "%3d %-17s %-8s %s %.160s\n", e.Seq, e.Type, e.Node, e.Reason, encode(e.Data))
	}
	return out.String()
}
