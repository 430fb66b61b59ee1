package flow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// tell plays a story, one sentence at a time. A sentence is something that happens, or after "=" something to check:
//
//	a success | a failure [JSON outputs] | a[x] timeout | a stopped    a step ends
//	a writes | approve a [by WHO+GROUP] | reject a | retry a | refused SENTENCE
//	after 1h | grant a | found a open|merged|closed | crash | fault | pause | resume | cancel
//	= running a b | = asking a | = nodes a:failed b:skipped | = status failed | = files a | = args echo a | = checks JSON
func tell(t *testing.T, s *sim, story string) {
	t.Helper()
	for sentence := range strings.SplitSeq(strings.ReplaceAll(story, "\n", ";"), ";") {
		words := strings.Fields(sentence)
		var problem error
		switch {
		case len(words) == 0:
		case words[0] == "=":
			if got, want := s.observe(words[1], words[2:]), strings.Join(words[2:], " "); got != want {
				problem = fmt.Errorf("got %q", got)
			}
		case words[0] == "refused":
			if s.happen(words[1:]) == nil {
				problem = fmt.Errorf("it was allowed")
			}
		default:
			problem = s.happen(words)
		}
		if problem != nil {
			t.Fatalf("%s: %v\n%s", strings.TrimSpace(sentence), problem, s.log())
		}
	}
	s.reload()
}

func launchName(launch flow.Launch) string {
	if label := launch.Action.Label(); label != "" {
		return launch.Node.ID + "[" + label + "]"
	}
	return launch.Node.ID
}

func (s *sim) happen(words []string) error {
	var fact flow.Fact
	switch words[0] {
	case "approve", "reject", "retry":
		request := s.State.Node(words[1]).Request
		if request == nil {
			return fmt.Errorf("%s asks nothing", words[1])
		}
		who := strings.Split(append(words, "by", "ann")[3], "+")
		fact = flow.Decision{Request: request.ID, Choice: flow.Choice(words[0]), Actor: who[0], Groups: who[1:], Comment: "because"}
	case "after":
		length, _ := time.ParseDuration(words[1])
		s.now, fact = s.now.Add(length), flow.Tick{}
	case "grant":
		fact = flow.LockGranted{Node: words[1]}
	case "found":
		if len(s.looks) == 0 {
			return fmt.Errorf("nobody looks at the pull request of %s", words[1])
		}
		s.looks, fact = nil, flow.PullRequestPolled{Node: words[1], Step: s.looks[0].Step, IsMerged: words[2] == "merged", IsClosed: words[2] == "closed"}
	case "pause":
		fact = flow.Pause{Actor: "ann"}
	case "resume":
		fact = flow.Resume{Actor: "ann", Reopen: true}
	case "cancel":
		fact = flow.Cancel{Actor: "ann", Force: flow.StopSteps}
	case "fault":
		s.snapshotFails()
		return nil
	case "crash":
		s.crash()
		return nil
	default:
		return s.endStep(words)
	}
	err := s.offer(fact, false)
	if _, decided := fact.(flow.Decision); decided && err == nil {
		err = s.offer(flow.Resume{KeepPause: true}, false)
	}
	return err
}

func (s *sim) endStep(words []string) error {
	if words[1] == "writes" {
		s.write(words[0])
		return nil
	}
	i := slices.IndexFunc(s.running, func(launch flow.Launch) bool { return launchName(launch) == words[0] })
	if i < 0 {
		return fmt.Errorf("%s is not running", words[0])
	}
	result := flow.Result{Outcome: templates.Outcome(words[1]), ExitCode: new(1)}
	if words[1] == "stopped" {
		if result.Outcome = ""; !s.stopped[s.running[i].Step] {
			return fmt.Errorf("%s was not told to stop", words[0])
		}
	} else if len(words) > 2 {
		_ = result.Outputs.UnmarshalJSON([]byte(words[2]))
	}
	s.exit(i, result)
	return nil
}

func (s *sim) observe(what string, want []string) string {
	var got []string
	switch what {
	case "status":
		return string(s.State.Run.Status)
	case "args":
		return strings.Join(s.running[0].Action.Args, " ")
	case "running":
		for _, launch := range s.running {
			got = append(got, launchName(launch))
		}
	case "asking":
		for _, request := range s.Requests() {
			got = append(got, request.Node)
		}
	case "files":
		for _, file := range s.changeSince(emptyTree).Files {
			got = append(got, strings.Split(file, "#")[0])
		}
	case "checks":
		return expr.Text(s.Checks())
	case "nodes":
		for _, entry := range want {
			id, _, _ := strings.Cut(entry, ":")
			got = append(got, id+":"+string(s.State.Node(id).Status()))
		}
	}
	return strings.Join(got, " ")
}

const storyRules = `
rules:
  - {name: dba, when: '"db" in step.tags', then: ask, approvers: dba}
  - {name: never, when: '"denied" in step.tags', then: deny}
  - {name: review, stage: after, when: '"reviewed" in step.tags && len(change.files) > 0', then: ask}
  - {name: undo, stage: after, when: '"undone" in step.tags', then: deny}
  - {name: tested, when: '"tested" in step.tags && len(checks.unmet) > 0', then: deny}
`

const awaitingMerge = `a: {pull_request: main, wait_for_merge: 48h, timeout: 1m, retry: {max: 1}, mode: autonomous}`

var stories = []struct{ name, nodes, story string }{
	{"a pull request works alone, and waits with the workspace free", `{` + awaitingMerge + `, b: {run: x}, c: {needs: a, run: x}}`,
		`= running a; a success {"number":1}; = running b; b writes; b success; = status running; refused found a open; after 1h; found a open; refused found a open
		crash; resume; after 1s; = running; = nodes a:waiting; after 72h; found a merged; = running c`},
	{"a pull request that is closed is not retried, and a resume waits again", `{` + awaitingMerge + `}`,
		`a success {"number":1}; after 5s; found a closed; = status failed; resume; = running; after 48h; found a open; = status failed`},
	{"an end does not wait for a merge", `{` + awaitingMerge + `, b: {wait: 1h}, c: {needs: b, end: failed}}`,
		`a success {"number":1}; after 1h; = nodes a:cancelled; = status failed; found a merged; = nodes a:cancelled`},
	{"needs means all, within the concurrency", `{a: {run: x}, b: {run: x}, c: {run: x}, d: {run: x}, e: {run: x}, f: {needs: [a, b], run: x}}`,
		`= running a b c d; a success; = running b c d e; b success; = running c d e f`},
	{"a failure stops only what follows it", `{a: {run: x}, b: {needs: a, run: x}, c: {run: x}, d: {needs: b, always: true, run: x}}`,
		`a failure; = running c d; c success; d success; = nodes b:not_reached; = status failed`},
	{"an optional failure opens the way", `{a: {run: x, optional: true}, b: {needs: a, run: x}}`,
		`a timeout; b success; = nodes a:failed; = status succeeded`},
	{"an optional rejection does not", `{a: {run: x, optional: true, tags: denied, transitions: [{on: failure, to: c}]}, b: {needs: a, run: x}, c: {run: x}}`,
		`= nodes a:rejected b:not_reached c:not_reached; = status rejected`},
	{"the first match is the only way on", `
  a: {run: x, outputs: {n: number}, transitions: [{when: outputs.n > 1, to: [b, c]}, {when: outputs.n > 0, to: d}]}
  b: {run: x, transitions: [{to: join}]}
  c: {run: x, transitions: [{to: join}]}
  d: {run: x, transitions: [{to: join}]}
  e: {needs: a, run: x}
  join: {run: x}`,
		`a success {"n":2}; = running b c; = nodes d:not_reached e:not_reached; b success; = running c; c success; = running join`},
	{"a skipped node opens the way, or takes its plain transition", `
  a: {run: x, if: false}
  b: {needs: a, run: x, if: nodes.a.visits > 0, transitions: [{when: true, to: c}, {to: d}]}
  c: {run: x}
  d: {run: [echo, "${{ nodes.b.outcome ?? 'none' }}", "${{ nodes.b.status }}"]}`,
		`= nodes a:skipped b:skipped c:not_reached; = args echo none skipped`},
	{"a rollback does not make a run succeed", `{a: {run: x, transitions: [{on: failure, to: undo}]}, undo: {run: x}}`,
		`a timeout; undo success; = status failed`},
	{"end excuses what a transition handled", `{a: {run: x, transitions: [{on: failure, to: fine}]}, fine: {end: succeeded}, b: {run: x}, c: {needs: b, run: x}}`,
		`a failure; = status running; b success; = nodes c:not_reached; = status succeeded`},
	{"end excuses nothing else", `{a: {run: x}, b: {run: x}, done: {needs: b, end: succeeded}}`, `b success; a failure; = status failed`},
	{"a change after an approval asks again, on its terms", `{ok: {approval: q, approvers: dba, quorum: 2}, gen: {run: x}, ship: {needs: [ok, gen], run: x}}`,
		`approve ok by dora; approve ok by dan; gen writes; gen success; = asking ship; refused approve ship; approve ship by dan; = running; approve ship by dora; = running ship`},
	{"a change after two approvals takes both quorums again", `{a: {approval: q, approvers: dba, quorum: 2}, b: {approval: q, approvers: [ann, bob], quorum: 2}, gen: {run: x}, ship: {needs: [a, b, gen], run: x}}`,
		`approve a by dora; approve a by dan; approve b by ann; approve b by bob; gen writes; gen success; approve ship by dan; approve ship by dora; approve ship by ann; = running; approve ship by bob; = running ship`},
	{"a step after what an approval let through is not asked again", `{ok: {approval: q}, a: {needs: ok, run: x}, b: {needs: [ok, a], run: x, transitions: [{on: failure, to: a, max: 1}]}}`,
		`approve ok; a writes; a success; b failure; = running a`},
	{"one visit spends every approval before it", `{a: {approval: q}, b: {approval: q}, ship: {needs: [a, b], run: x, risk: high, transitions: [{to: ship, max: 5}]}}`,
		`approve a; approve b; ship success; = running; = asking ship`},
	{"a resume does not undo an end", `{lint: {run: x}, guard: {run: x}, stop: {needs: guard, end: failed}, slow: {run: x}, ship: {needs: slow, run: x}}`,
		`lint failure; guard success; slow success; = status failed; refused resume`},
	{"a loop awaits the word of a person on an interrupted step", `{a: {run: x}, pay: {needs: a, run: x}, test: {needs: a, check: x, transitions: [{on: failure, to: a, max: 1}]}}`,
		`a success; test failure; crash; = status needs_human; resume; = running; approve pay; = running a`},
	{"a fault lets a step finish that must not run twice", `{pay: {run: x}, test: {check: x}}`,
		`fault; test stopped; refused pay stopped; pay success; = status failed; resume; = running test`},
	{"a fault does not settle whether an interrupted step took effect", `{pay: {run: x}}`, `crash; fault; = status failed; resume; = running; = asking pay`},
	{"items with a report run one at a time", `{a: {check: x, for_each: [p, q], report: "*.xml"}}`, `= running a[p]; a[p] success; = running a[q]`},
	{"a provider's group counts as the project's", `{ok: {approval: q, approvers: dba, quorum: 2}, db: {needs: ok, run: x, tags: db}}`,
		`refused approve ok by eve; refused approve ok by dba; refused approve ok by eve+ops; approve ok by eve+dba; refused approve ok by eve+dba; approve ok by dan; = running db`},
	{"a node can bar whoever started the run", `{ok: {approval: q, self_approval: false}, a: {run: x, risk: high, self_approval: false}}`,
		`refused approve ok by sam; refused approve a by sam; approve a by ann; crash; refused retry a by sam; reject ok by sam; = nodes ok:rejected`},
	{"their approval does not answer for such a node either", `{ok: {approval: q}, a: {needs: ok, run: x, risk: high, self_approval: false}}`,
		`approve ok by sam; = asking a`},
	{"the worse of two ends stands", `{a: {run: x, transitions: [{on: failure, to: bad}]}, bad: {end: failed}, good: {end: succeeded}}`,
		`a failure; = status failed`},
	{"an expression that errors fails closed", `
  a: {run: x, optional: true, outputs: {n: number}, transitions: [{on: failure, when: outputs.n > 1, to: b}]}
  b: {run: x}
  c: {needs: a, run: x}`,
		`a failure; = nodes a:failed b:not_reached c:not_reached; = status failed`},
	{"retries back off", `{a: {run: x, retry: {max: 2, delay: 1s, backoff: 3}}}`,
		`a failure; = status retrying; after 999ms; = running; after 1ms; a timeout; after 2s; = running; after 1s; a failure; = status failed`},
	{"a retry has a condition", `{a: {run: x, retry: {max: 5, when: attempt < 2}}}`, `a failure; a failure; = status failed`},
	{"every item finishes, and outputs form a list", `
  a: {for_each: [p, q, r, s, t], run: x, outputs: {n: number}, optional: true}
  b: {needs: a, run: [echo, "${{ map(nodes.a.outputs, .n ?? 0) }}"]}`,
		`= running a[p] a[q] a[r] a[s]; a[q] failure; a[t] success {"n":5}; a[p] success {"n":1}; a[r] success {"n":3}; a[s] success {"n":4}
		 = nodes a:failed; = args echo [1,0,3,4,5]`},
	{"a loop is bounded, and a person may add a round", `{a: {run: x}, b: {needs: a, check: x, transitions: [{on: failure, to: a, max: 1}]}, c: {needs: b, run: x}}`,
		`a success; b failure; a success; b failure; = status needs_human; refused approve b; retry b
		 a success; b failure; reject b; = nodes c:not_reached; = status failed`},
	{"a loop that succeeds at last counts for nothing against the run", `
  a: {run: [echo, "${{ nodes.b.visits }}", "${{ nodes.b.outcome ?? 'new' }}"]}
  b: {needs: a, check: x, transitions: [{on: failure, to: a, max: 3}]}`,
		`= args echo 0 new; a success; b failure; = args echo 1 failure; a success; b success; = status succeeded`},
	{"an exhausted loop takes its transition", `{a: {run: x, transitions: [{on: failure, to: a, max: 1}, {on: exhausted, to: b}]}, b: {run: x}}`,
		`a failure; a failure; b success; = status failed`},
	{"a count restarts under an earlier loop only", `
  a: {run: x}
  b: {needs: a, run: x, transitions: [{on: failure, to: b, max: 1}]}
  c: {needs: b, run: x, transitions: [{on: timeout, to: b, max: 1}, {on: failure, to: a, max: 1}]}`,
		`a success; b failure; b success; c failure; a success; b failure; b success; c timeout; b failure; = asking b`},
	{"a loop stops idempotent steps, awaits the others and withdraws requests", `
  a: {run: x}
  test: {needs: a, check: x, transitions: [{on: failure, to: a, max: 1}]}
  lint: {needs: a, check: x}
  upload: {needs: a, run: x}
  ask: {needs: a, approval: ok}`,
		`a success; = asking ask; test failure; = asking; refused upload stopped; lint stopped; = running upload; upload failure; = running a`},
	{"a loop does not start what a gate kept back", `
  ask: {approval: ok}
  deploy: {needs: ask, run: x}
  verify: {needs: deploy, always: true, run: x, transitions: [{on: failure, to: deploy, max: 1}]}`,
		`reject ask; verify failure; = nodes deploy:not_reached; = status failed; resume; verify failure; = nodes deploy:not_reached`},
	{"a loop starts what a branch passed by", `
  lint: {check: x, transitions: [{on: failure, to: fix}, {to: test}]}
  fix: {run: x, transitions: [{to: test}]}
  test: {check: x, transitions: [{on: failure, to: fix, max: 1}]}`,
		`lint success; test failure; fix success; test success; = status succeeded`},
	{"a quorum counts distinct approvers", `{a: {approval: ok, approvers: [dba, ann], quorum: 2}}`,
		`refused approve a by eve; refused reject a by eve; refused retry a; approve a; refused approve a; = asking a; approve a by dan; = status succeeded`},
	{"one rejection decides", `{a: {approval: ok, quorum: 2}, b: {needs: a, run: x}}`, `approve a; reject a by bob; = status rejected; refused resume`},
	{"an approval expires, and a new tree does not extend it", `{a: {approval: ok, timeout: 1h, transitions: [{on: timeout, to: b}]}, b: {run: x}}`,
		`after 50m; hand writes; after 1m; = asking a; after 9m; = running b`},
	{"an approval answers the asks that directly follow it", `
  ask: {approval: ok}
  risky: {needs: ask, run: x, risk: high}
  schema: {needs: ask, run: x, tags: db}
  unknown: {needs: ask, run: [echo, "${{ nodes.ask.comment }}"], risk: high}
  denied: {needs: ask, run: x, tags: denied}
  later: {needs: risky, run: x, risk: high}`,
		`approve ask; = running risky; = asking schema unknown; = nodes denied:rejected; risky success; = asking schema unknown later
		 refused approve schema; refused retry schema by dan; approve schema by dan; = running schema`},
	{"an approver who meets the rule is not asked twice", `{ask: {approval: ok}, schema: {needs: ask, run: x, tags: db}}`, `approve ask by dora; = running schema`},
	{"an approval of other files is void", `{a: {run: x, risk: high}}`, `hand writes; approve a; = running; = asking a; approve a; = running a`},
	{"files that change before the step starts void its approval", `{ask: {approval: ok}, b: {run: x}, c: {needs: [ask, b], run: x, risk: high}}`,
		`approve ask; b writes; b success; = running; = asking c`},
	{"each visit needs its own approval", `{ask: {approval: ok}, a: {needs: ask, run: x, risk: high, retry: {max: 2}, transitions: [{to: a, max: 1}]}}`,
		`approve ask; a failure; = running a; a success; = asking a; approve a; a writes; a failure; = asking a`},
	{"retry on an approval runs the work under review again", `
  setup: {run: x}
  build: {needs: setup, run: [echo, "${{ nodes.ask.comment ?? 'first' }}"], transitions: [{to: test}]}
  test: {check: x}
  ask: {needs: test, approval: ok, transitions: [{on: rejected, to: build, max: 1}]}`,
		`setup success; = args echo first; build success; test success; retry ask; = args echo because; build success; test success; = asking ask`},
	{"a change under review holds the workspace, and a rejection undoes it", `{w: {run: x}, a: {run: x, tags: reviewed}, b: {check: x}, c: {needs: a, run: x}}`,
		`= running w; w writes; w success; = running a; a writes; a failure; = asking a; = running; retry a; = files w; b success
		 a writes; a success; reject a; = files w; = nodes c:not_reached; = status rejected`},
	{"an approved change stays", `{a: {run: x, tags: reviewed}, b: {needs: a, run: x}}`, `a writes; a success; = running; approve a; = files a; = running b`},
	{"a denial after a step undoes it", `{a: {run: x, tags: undone}}`, `a writes; a success; = files; = status rejected`},
	{"a withdrawn review undoes the change", `{a: {run: x, tags: reviewed}}`, `a writes; a success; cancel; = files; = status cancelled`},
	{"evidence names a tree", `
  steady: {check: x}
  skipped: {check: x, if: false, optional: true}
  edit: {needs: steady, run: x}
  moved: {needs: steady, check: x}
  ship: {needs: [edit, moved], run: x, tags: tested}`,
		`steady success; = checks {"passed":["steady"],"skipped":["skipped"],"unmet":["moved"]}; edit writes; edit success; moved success
		 = checks {"stale":["steady","moved"],"skipped":["skipped"],"unmet":["steady","moved"]}; = nodes ship:rejected`},
	{"after a crash, only idempotent steps run again unasked", `{done: {run: x}, a: {run: x}, b: {check: x}, c: {needs: a, run: x}}`,
		`done success; crash; = nodes a:interrupted b:interrupted; = status needs_human; resume; = running b; b success; = asking a
		 retry a; crash; approve a; = running c; crash; reject c; = status failed`},
	{"an interrupted check or output cannot be taken on trust", `{a: {check: x, idempotent: false}, b: {run: x, outputs: {n: number}}}`,
		`crash; refused approve a; refused approve b`},
	{"an interrupted gated step is its approvers' to decide", `{a: {run: x, tags: db}}`,
		`approve a by dan; a writes; crash; refused retry a; retry a by dora; = running a`},
	{"a wait keeps its time across a crash", `{a: {wait: 2h}}`, `after 90m; crash; = status paused; resume; after 29m; = status running; after 1m; = status succeeded`},
	{"a pause starts nothing, and a decision does not end it", `{a: {run: x}, b: {needs: a, run: x}, c: {run: x, risk: high}}`,
		`pause; = status running; a success; = status paused; approve c; = running; resume; = running c b`},
	{"cancel spares always nodes once", `{a: {run: x}, b: {approval: ok}, c: {needs: a, run: x}, d: {needs: [b, c], always: true, run: x}}`,
		`cancel; = asking; = running a d; a stopped; refused d stopped; = status running; cancel; d stopped
		 = nodes a:cancelled b:cancelled c:not_reached d:cancelled; = status cancelled; refused resume; refused cancel`},
	{"resume repeats only what failed, and asks its approval again", `
  build: {run: x}
  ask: {needs: build, approval: ok}
  docs: {needs: ask, run: x}
  deploy: {needs: ask, for_each: [eu, us], run: x}`,
		`build success; approve ask; docs success; deploy[eu] success; deploy[us] failure; = status failed
		 resume; = running; approve ask; = running deploy[us]; deploy[us] success; = status succeeded; refused resume`},
	{"resume passes no rejection", `{a: {run: x}, ask: {approval: ok}, b: {needs: [a, ask], run: x}}`,
		`reject ask; a failure; resume; a success; = nodes b:not_reached; = status rejected`},
	{"a lock comes after the gate", `{a: {run: x, lock: l, risk: high}}`, `= asking a; approve a; = status queued; grant a; = running a`},
}

func TestStories(t *testing.T) {
	for _, c := range stories {
		t.Run(c.name, func(t *testing.T) { tell(t, start(t, "nodes: "+c.nodes, storyRules), c.story) })
	}
}

func TestModes(t *testing.T) {
	const nodes = "\nnodes: {plain: {run: x}, strict: {run: x, mode: supervised}, loose: {run: x, mode: autonomous}, check: {check: x}}"
	tell(t, start(t, "mode: supervised"+nodes, ""), "= asking plain strict; = running loose check")
	tell(t, start(t, "mode: autonomous"+nodes, ""), "= asking strict")
}

func TestInPlaceChangesStayAndAreJudgedAgain(t *testing.T) {
	s := start(t, "workspace: inplace\nnodes: {a: {run: x, tags: reviewed}}", storyRules)
	tell(t, s, "a writes; a success; retry a; = files a; a success; = asking a; reject a; = files a")
}

func TestACalledWorkflowIsTimedOnlyWhileItWorks(t *testing.T) {
	s := start(t, "nodes: {call: {workflow: sub, timeout: 10m}}", "")
	report := func(status flow.RunStatus) {
		s.feed(flow.ChildReport{Node: "call", Child: s.calls[0].Child, Status: status, Busy: status == flow.Running})
	}
	tell(t, s, "after 6m")
	report(flow.WaitingApproval)
	tell(t, s, "after 100h; = status waiting_approval")
	report(flow.Running)
	if left := s.NextWork().Sub(s.now); left != 4*time.Minute {
		t.Fatalf("%s is left, want 4m", left)
	}
	tell(t, s, "after 4m")
	if report(flow.Cancelled); s.State.Node("call").Last.Outcome != templates.Timeout {
		t.Fatal(s.log())
	}
}
