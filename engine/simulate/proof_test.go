package simulate

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

var (
	graphs    = flag.Int("graphs", 400, "how many random workflows the prover is checked on")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first")
)

// randomWorkflow writes a small workflow that is mostly a pipeline, since few others keep an invariant.
func randomWorkflow(random *rand.Rand, size int, actions []string, conditions *int) string {
	one := func(in int) bool { return random.IntN(in) == 0 }
	keys := make([][]string, size)
	transitions := make([][]string, size)
	for i := range size {
		action := actions[min(random.IntN(len(actions)), max(0, i*len(actions)/size+random.IntN(3)-1))]
		if !one(3) {
			action = actions[min(len(actions)-1, i*len(actions)/size)]
		}
		keys[i] = []string{action}
		isApproval := strings.HasPrefix(action, "approval")
		var needs []string
		for sources := 1 + random.IntN(5)/4; i > 0 && sources > 0 && !one(14); sources-- {
			from := i - 1
			if one(4) {
				from = random.IntN(i)
			}
			on := []string{"success", "success", "failure", "timeout", "rejected", "[success, failure]", "exhausted"}[random.IntN(7)]
			switch need := fmt.Sprint("n", from); {
			case !one(3) && !slices.Contains(needs, need):
				needs = append(needs, need)
			case one(3):
				*conditions++
				transitions[from] = append(transitions[from], fmt.Sprintf("{on: %s, when: inputs.c%d, to: n%d}", on, *conditions, i))
			default:
				transitions[from] = append(transitions[from], fmt.Sprintf("{on: %s, to: n%d}", on, i))
			}
		}
		if needs != nil {
			keys[i] = append(keys[i], "needs: ["+strings.Join(needs, ", ")+"]")
		}
		if one(5) {
			loop := fmt.Sprintf("{on: %s, to: n%d, max: 1}", []string{"failure", "failure", "success", "rejected"}[random.IntN(4)], random.IntN(i+1))
			transitions[i] = append(transitions[i], loop)
		}
		if one(12) {
			*conditions++
			keys[i] = append(keys[i], fmt.Sprint("if: inputs.c", *conditions))
		}
		if one(12) && !isApproval {
			keys[i] = append(keys[i], "optional: true")
		}
		if one(14) {
			keys[i] = append(keys[i], "always: true")
		}
	}
	text := "concurrency: 9\nnodes:\n"
	for i := range size {
		if transitions[i] != nil {
			keys[i] = append(keys[i], "transitions: ["+strings.Join(transitions[i], ", ")+"]")
		}
		text += fmt.Sprintf("  n%d: {%s}\n", i, strings.Join(keys[i], ", "))
	}
	return text
}

const mostConditions = 2

func randomProject(seed int) (files templates.Files, gate templates.Kind) {
	random, conditions := rand.New(rand.NewPCG(uint64(seed), 1)), 0
	gate = []templates.Kind{templates.KindApproval, templates.KindCheck}[seed%2]
	passes, other := "check: x", "approval: x, timeout: 1h"
	if gate == templates.KindApproval {
		passes, other = other, passes
	}
	// The guarded step asks first, so that it can be kept waiting as a lock or a person would.
	const writes, deploys, calls = "run: x", "run: x, tags: deploy, risk: high", `workflow: sub, with: {c1: "${{ inputs.c1 }}", c2: "${{ inputs.c2 }}"}`
	outer, inner := []string{writes, passes, other, deploys, writes}, ""
	switch random.IntN(6) {
	case 0, 3:
		outer, inner = []string{writes, calls, calls, deploys}, randomWorkflow(random, 2+random.IntN(3), []string{writes, passes, passes, "end: succeeded"}, &conditions)
	case 1:
		outer, inner = []string{writes, passes, calls, writes}, randomWorkflow(random, 1+random.IntN(3), []string{passes, deploys, writes}, &conditions)
	case 2:
		outer = []string{writes, passes, passes, deploys, "end: failed"}
	}
	text := randomWorkflow(random, 3+random.IntN(4), outer, &conditions)
	if conditions > mostConditions {
		return nil, gate
	}
	const inputs = "inputs: {c1: {type: boolean, default: false}, c2: {type: boolean, default: false}}\n"
	return templates.Files{
		".sluice/workflows/w.yaml": inputs + text, ".sluice/workflows/sub.yaml": inputs + inner,
		".sluice/policies/p.yaml": fmt.Sprintf(`invariants: [{name: gated, nodes: '"deploy" in step.tags', require: %s}]`, gate),
	}, gate
}

// ledger watches a run from outside, and knows only the invariant's words.
type ledger struct {
	gate templates.Kind
	// writing and deploying hold the steps under way, and undisturbed the checks during which nothing has written.
	writing, deploying, undisturbed map[string]bool
	isFresh, isBroken, wasDenied    bool
}

func (l *ledger) see(entry Entry, isEnding bool) {
	n := entry.Workflow.Nodes[entry.Node]
	switch event := entry.Data.(type) {
	case flow.PolicyDecided:
		if policies.IsInvariant(event.Rule()) {
			l.wasDenied, l.isBroken = true, l.isBroken || !l.isFresh
		}
	case flow.StepStarted:
		switch n.Kind {
		case templates.KindCheck:
			l.undisturbed[entry.Name] = len(l.writing) == 0
		case templates.KindRun:
			l.isBroken = l.isBroken || n.Tags != nil && !l.isFresh || len(l.deploying) > 0 && !isEnding
			l.writing[entry.Name], l.isFresh = true, false
			if clear(l.undisturbed); n.Tags != nil {
				l.deploying[entry.Name] = true
			}
		}
	case flow.StepEnded:
		delete(l.writing, entry.Name)
		delete(l.deploying, entry.Name)
	case flow.NodeFinished:
		if n.Kind == l.gate && event.Outcome == templates.Success && len(l.writing) == 0 && (n.Kind == templates.KindApproval || l.undisturbed[entry.Name]) {
			l.isFresh = true
		}
	}
}

// world is one state of the search.
type world struct {
	*stage
	ledger
	story []string
}

func (w world) clone() *world {
	s := &stage{now: w.now, files: workspaces{slices.Clip(w.files.trees), maps.Clone(w.files.current), maps.Clone(w.files.changes)}}
	copies := map[*run]*run{}
	for _, r := range w.runs {
		state := *r.State
		state.Nodes = map[string]*flow.Node{}
		for id, n := range r.State.Nodes {
			node, tasks := *n, []*flow.Task(nil)
			for _, task := range n.Tasks {
				tasks = append(tasks, new(*task))
			}
			node.Rounds, state.Nodes[id] = maps.Clone(n.Rounds), &node
			node.Restore(tasks)
		}
		copies[r] = &run{StateMachine: flow.New(r.Definition, &state), caller: copies[r.caller], path: r.path}
		s.runs = append(s.runs, copies[r])
	}
	for _, a := range w.running {
		s.running = append(s.running, &attempt{a.Launch, copies[a.run], a.isStopped})
	}
	w.stage, w.writing, w.deploying, w.undisturbed, w.story = s, maps.Clone(w.writing), maps.Clone(w.deploying), maps.Clone(w.undisturbed), slices.Clip(w.story)
	return &w
}

func (w *world) key() string {
	parts := []any{w.ledger}
	for _, r := range w.runs {
		if parts = append(parts, r.path, r.State.Run.Status); r.State.Run.Ending != nil {
			parts = append(parts, r.State.Run.Ending.Status, r.State.Run.Ending.Force)
		}
		for i := 0; i < len(r.Workflow.Order) && !r.State.Run.Status.IsFinal(); i++ {
			s := r.State.Node(r.Workflow.Order[i].ID)
			parts = append(parts, s.Phase, s.Ended, s.Route, s.Rounds, s.Restarted, s.Request != nil, s.Abort != nil, s.Last != nil && s.Last.Tree == w.files.tree(r),
				len(s.Tasks) > 0 && s.Tasks[0].Child != nil && s.Tasks[0].Child.TimedOut)
		}
	}
	return fmt.Sprint(parts...)
}

// moves lists all that can happen next.
func (w *world) moves() (all map[string]func(*world)) {
	all = map[string]func(*world){}
	for i, a := range w.running {
		for _, outcome := range templates.Outcomes {
			if a.isStopped {
				outcome = ""
			}
			all[fmt.Sprint(a.run.path, a.Node.ID, " ", outcome)] = func(w *world) {
				if a.Node.Kind == templates.KindRun {
					w.files.apply(w.running[i].run, edit{files: []string{"file"}})
				}
				w.end(w.running[i], flow.Result{Outcome: outcome})
			}
		}
	}
	for i, r := range w.runs {
		if parent := r.State.Origin.Parent; parent != nil && r.Busy() && !r.caller.State.Node(parent.Node).Tasks[0].Child.TimedOut {
			all[r.path+" times out"] = func(w *world) {
				caller := w.runs[i].caller
				task := caller.State.Node(parent.Node).Tasks[0]
				task.Child = &flow.Child{ID: task.Child.ID, Status: task.Child.Status, BusySince: w.now, Spent: templates.DefaultTimeout}
				caller.StateMachine = flow.New(caller.Definition, caller.State)
				_ = w.feed(caller, flow.Tick{})
			}
		}
		for _, request := range r.Requests() {
			// A person's retry is no path of the workflow. Another round of an exhausted loop shows nothing new.
			for _, choice := range []flow.Choice{flow.Approve, flow.Reject} {
				all[fmt.Sprint(r.path, request.Node, " ", choice)] = func(w *world) {
					_ = w.feed(w.runs[i], flow.Decision{Request: request.ID, Choice: choice, Actor: "pat"})
				}
			}
			if !request.ExpiresAt.IsZero() {
				all[r.path+request.Node+" expires"] = func(w *world) {
					own := w.runs[i]
					own.State.Node(request.Node).Until = w.now
					own.StateMachine = flow.New(own.Definition, own.State)
					_ = w.feed(own, flow.Tick{})
				}
			}
		}
	}
	if run := w.root().State.Run; run.Ending == nil && !run.Status.IsFinal() {
		all["cancel"] = func(w *world) { _ = w.feed(w.root(), flow.Cancel{Actor: "pat", Force: flow.StopSteps}) }
	}
	return all
}

func (w *world) watch() {
	isEnding := slices.ContainsFunc(w.runs, func(r *run) bool { return r.State.Run.Ending != nil })
	for _, entry := range w.entries {
		w.see(entry, isEnding)
	}
}

// search tries every outcome, order and answer to a condition. It returns a story that breaks the invariant, if there is one.
func search(definition flow.Definition, gate templates.Kind) (story []string, wasDenied, isWhole bool) {
	const mostStates = 1500
	var queue []*world
	answers := []expr.Values{{"c1": false, "c2": false}}
	for _, name := range []string{"c1", "c2"} {
		isRead := slices.ContainsFunc(definition.Workflow.WithCalled(), func(w *templates.Workflow) bool { return strings.Contains(w.File.Text, ": inputs."+name) })
		for i, count := 0, len(answers); i < count && isRead; i++ {
			answers = append(answers, maps.Clone(answers[i]))
			answers[count+i][name] = true
		}
	}
	seen := map[string]bool{}
	try := func(w *world, name string, move func(*world)) {
		for _, inputs := range answers {
			next := w.clone()
			next.story = append(next.story, fmt.Sprint(name, inputs))
			for _, r := range next.runs {
				r.State.Origin.Inputs = inputs
			}
			move(next)
			next.watch()
			if key := next.key(); !seen[key] {
				seen[key], queue = true, append(queue, next)
			}
		}
	}
	origin := flow.Origin{ID: "run", Mode: templates.Hybrid, Workspace: flow.Workspace{Kind: templates.Worktree, Owner: "run"}}
	first := &world{stage: newStage(definition, origin, DefaultStart), ledger: ledger{gate: gate, writing: map[string]bool{}, deploying: map[string]bool{}, undisturbed: map[string]bool{}}}
	for try(first, "start", func(w *world) { _ = w.feed(w.root(), flow.Tick{}) }); len(queue) > 0 && len(seen) < mostStates; queue = queue[1:] {
		w := queue[0]
		if wasDenied = wasDenied || w.wasDenied; w.isBroken {
			return w.story, wasDenied, true
		}
		moves := w.moves()
		for _, name := range slices.Sorted(maps.Keys(moves)) {
			try(w, name, moves[name])
		}
	}
	return nil, wasDenied, len(queue) == 0
}

func TestTheProverAgreesWithExhaustiveSimulation(t *testing.T) {
	t.Parallel()
	var proved, broken, falseAlarms int
	for seed := *firstSeed; proved+broken+falseAlarms < *graphs; seed++ {
		files, gate := randomProject(seed)
		if files == nil {
			continue
		}
		loader, rules, _ := pin.Open(files)
		w, _ := loader.Load(".sluice/workflows/w.yaml")
		if len(loader.Problems()) > 0 {
			continue
		}
		proof := rules.Prove(w, loader)
		// Most random workflows are plainly broken, and teach little.
		if len(proof.Held)+len(proof.Breaches) == 0 || len(proof.Breaches) > 0 && seed%3 != 0 {
			continue
		}
		story, wasDenied, isWhole := search(flow.Definition{Workflow: w, Project: loader.Project, Policies: rules}, gate)
		text := fmt.Sprintf("seed %d, gate %s\n%s%s", seed, gate, files[".sluice/workflows/w.yaml"], files[".sluice/workflows/sub.yaml"])
		switch {
		case proof.Breaches == nil && story != nil:
			t.Fatalf("it is proved, and this breaks it:\n%s\n%s", strings.Join(story, "\n"), text)
		case proof.Breaches == nil && wasDenied:
			t.Fatalf("it is proved, and a run denies the step\n%s", text)
		case !isWhole:
		case proof.Breaches == nil:
			proved++
		case story != nil:
			broken++
		default:
			falseAlarms++
			t.Logf("no run does this: %s\n%s", proof.Breaches[0].Message, text)
		}
	}
	t.Logf("%d proved, %d broken, %d refused although no run breaks them", proved, broken, falseAlarms)
	if proved < *graphs/4 || broken < *graphs/4 || falseAlarms > *graphs/50 {
		t.Fail()
	}
}
