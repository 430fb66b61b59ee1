package policies_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/policies"
	"sluice/templates"
)

const gatedDeploys = `invariants: [{name: gated, nodes: '"deploy" in step.tags', require: [approval, check], harmless: '"harmless" in step.tags'}]`

func open(t testing.TB, rules, nodes, called string) (*templates.Loader, *policies.Set, *templates.Workflow) {
	t.Helper()
	nodes = strings.NewReplacer("DEPLOY", "run: x, tags: deploy", "\t", "", "\n", "\n  ").Replace("nodes:\n" + nodes)
	called = strings.NewReplacer("DEPLOY", "run: x, tags: deploy", "\t", "", "\n", "\n  ").Replace("nodes:\n" + called)
	files := templates.Files{
		".sluice/policies/p.yaml": rules, ".sluice/workflows/w.yaml": "inputs: {on: {type: boolean}, list: {type: list}}\n" + nodes, ".sluice/workflows/sub.yaml": called,
		".sluice/project.yaml": "agents: {default: {runtime: command, command: x}}\ncapabilities: {look: {run: x, observes: true}, ship: {run: x, tags: deploy}}\n" +
			"environments: {staging: {}, production: {approvers: [ann]}}",
	}
	loader, _ := templates.NewLoader(files)
	set, _ := policies.Load(files, loader)
	w, _ := loader.Load(".sluice/workflows/w.yaml")
	return loader, set, w
}

func TestInvariantsAreProvedOrBrokenByTheShortestPath(t *testing.T) {
	const gates = "test: {check: x}\nok: {needs: test, approval: x}\n"
	for name, c := range map[string]struct{ nodes, called, want string }{
		"a plain pipeline":   {nodes: "build: {run: x}\ntest: {needs: build, check: x}\nok: {needs: test, approval: x}\nship: {needs: ok, DEPLOY}"},
		"gates side by side": {nodes: "build: {run: x}\ntest: {needs: build, check: x}\nok: {needs: build, approval: x}\nship: {needs: [test, ok], DEPLOY}"},
		"a merge before it":  {nodes: gates + "land: {needs: ok, merge: main}\nship: {needs: land, DEPLOY}"},
		"readers before it":  {nodes: gates + "read: {needs: ok, agent: reviewer, prompt: x}\nlook: {needs: ok, capability: look}\nship: {needs: [read, look], DEPLOY}"},
		"an agent's loop": {nodes: `build: {agent: builder, prompt: x}
			test: {needs: build, check: x, transitions: [{on: failure, to: build, max: 3}]}
			review: {needs: test, agent: reviewer, prompt: x, transitions: [{when: inputs.on, to: build, max: 2}]}
			ok: {needs: review, approval: x}
			ship: {needs: ok, DEPLOY}`},
		"a fix on the side": {nodes: "test: {check: x, transitions: [{on: failure, to: fix}]}\nfix: {run: x, transitions: [{to: test, max: 3}]}\nok: {needs: test, approval: x}\nship: {needs: ok, DEPLOY}"},
		"one handler for all": {nodes: `lint: {check: x, transitions: [{on: failure, to: tell}]}
			test: {check: x, transitions: [{on: failure, to: test, max: 2}, {on: exhausted, to: tell}]}
			ok: {needs: [lint, test], approval: x, transitions: [{on: rejected, to: tell}]}
			tell: {run: x}
			ship: {needs: ok, DEPLOY, transitions: [{on: failure, to: undo}]}
			undo: {run: x}
			tidy: {needs: ship, always: true, run: x}`},
		"a gate on each branch": {nodes: "test: {check: x, transitions: [{when: inputs.on, to: a}, {to: b}]}\na: {approval: x, transitions: [{to: ship}]}\nb: {approval: x, transitions: [{to: ship}]}\nship: {DEPLOY}"},
		"gates in a call":       {nodes: "build: {run: x}\ngates: {needs: build, workflow: sub}\nship: {needs: gates, DEPLOY}", called: gates},
		"a deploy in a call":    {nodes: gates + "call: {needs: ok, workflow: sub}", called: "ship: {DEPLOY}"},
		"a harmless step":       {nodes: gates + "tell: {needs: ok, run: x, tags: harmless}\nship: {needs: ok, DEPLOY}"},

		"no approval":           {nodes: "build: {run: x}\ntest: {needs: build, check: x}\nship: {needs: test, DEPLOY}", want: "ship can start with no approval before it, which breaks gated: build → test → ship"},
		"a skip":                {nodes: "test: {check: x}\nok: {needs: test, approval: x, if: inputs.on}\nship: {needs: ok, DEPLOY}", want: "test → ok (is skipped) → ship"},
		"an optional check":     {nodes: "build: {run: x}\ntest: {needs: build, check: x, optional: true}\nok: {needs: build, approval: x}\nship: {needs: [ok, test], DEPLOY}", want: "no check before it, which breaks gated: build → test (fails) → ship"},
		"a timeout":             {nodes: "test: {check: x}\nok: {needs: test, approval: x, timeout: 1h, transitions: [{on: [success, timeout], to: ship}]}\nship: {DEPLOY}", want: "test → ok (times out) → ship"},
		"always":                {nodes: "ok: {approval: x}\ntest: {check: x, transitions: [{to: ship}]}\nship: {needs: ok, always: true, DEPLOY}", want: "no approval before it"},
		"a check of no items":   {nodes: "test: {check: x, for_each: '${{ inputs.list }}'}\nok: {needs: test, approval: x}\nship: {needs: ok, DEPLOY}", want: "no check before it"},
		"a step between":        {nodes: "test: {check: x}\nbump: {needs: test, run: x}\nok: {needs: bump, approval: x}\nship: {needs: ok, DEPLOY}", want: "with no check since bump wrote, which breaks gated: test → bump → ok → ship"},
		"a step beside":         {nodes: "docs: {run: x}\n" + gates + "ship: {needs: ok, DEPLOY}", want: "while docs may still be writing"},
		"a loop past the gates": {nodes: gates + "ship: {needs: ok, DEPLOY, transitions: [{on: failure, to: fix}]}\nfix: {agent: builder, prompt: x, transitions: [{to: ship, max: 1}]}", want: "since fix wrote, which breaks gated: test → ok → ship (fails) → fix (loops back) → ship"},
		"the shorter of two":    {nodes: gates + "a: {needs: test, wait: 1s}\nb: {needs: a, wait: 1s, transitions: [{to: ship}]}\nc: {needs: test, wait: 1s, transitions: [{to: ship}]}\nship: {DEPLOY}", want: ": test → c → ship"},
		"a call that may skip":  {nodes: "test: {check: x}\ngate: {needs: test, workflow: sub}\nship: {needs: gate, DEPLOY}", called: "ok: {approval: x, if: run.meta == ''}", want: "test → gate → ship"},
		"a call that writes":    {nodes: gates + "call: {needs: ok, workflow: sub}", called: "bump: {run: x}\nship: {needs: bump, DEPLOY}", want: "since call/bump wrote, which breaks gated: call/bump → call/ship"},
		"an ungated call":       {nodes: "test: {check: x}\ncall: {needs: test, workflow: sub}", called: "ship: {DEPLOY}", want: "call/ship can start with no approval before it, which breaks gated: test → call/ship"},
		"a plan that may ship":  {nodes: "fix: {plan: steward, prompt: x}", want: "fix/steps/ship can start"},
	} {
		t.Run(name, func(t *testing.T) {
			loader, set, w := open(t, gatedDeploys, c.nodes, c.called)
			if problems := loader.Problems(); problems != nil {
				t.Fatal(problems)
			}
			proof := set.Prove(w, loader)
			if got := loader.Problems().Error(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") || (len(proof.Held) == 1) != (c.want == "") {
				t.Errorf("held %v; want %q in\n%s", proof.Held, c.want, got)
			}
		})
	}
}

func TestTheProverKnowsEnvironments(t *testing.T) {
	const anyDeploy, onlyProduction = `"deploy" in step.tags`, `step.environment == "production"`
	const computed = `environment: "${{ run.meta }}"`
	for name, c := range map[string]struct{ guarded, nodes, called, want string }{
		"approvers are a gate":               {guarded: anyDeploy, nodes: "ship: {run: x, environment: production}"},
		"also for the steps inside":          {guarded: anyDeploy, nodes: "ship: {workflow: sub, environment: production}", called: "up: {DEPLOY}"},
		"but not after a write inside":       {guarded: anyDeploy, nodes: "ship: {workflow: sub, environment: production}", called: "edit: {run: x}\nup: {needs: edit, DEPLOY}", want: "since ship/edit wrote"},
		"nor beside a writer":                {guarded: anyDeploy, nodes: "docs: {run: x}\nship: {run: x, environment: production}", want: "while docs may still be writing"},
		"an environment without any is none": {guarded: anyDeploy, nodes: "ship: {run: x, environment: staging}", want: "no approval before it"},
		"an expression may give that one":    {guarded: anyDeploy, nodes: "ship: {run: x, " + computed + "}", want: "no approval before it"},
		"or the one that is guarded":         {guarded: `step.environment == "staging"`, nodes: "ship: {run: x, " + computed + "}", want: "no approval before it"},
		"which may have approvers":           {guarded: onlyProduction, nodes: "ship: {run: x, " + computed + "}"},
	} {
		t.Run(name, func(t *testing.T) {
			loader, set, w := open(t, "invariants: [{name: gated, require: approval, nodes: '"+c.guarded+"'}]", c.nodes, c.called)
			proof := set.Prove(w, loader)
			if got := loader.Problems().Error(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") || (len(proof.Held) == 1) != (c.want == "") {
				t.Errorf("held %v; want %q in\n%s", proof.Held, c.want, got)
			}
		})
	}
}

func TestWindowsGoByTheWallClock(t *testing.T) {
	for window, moments := range map[string]string{
		`{from: "22:00", to: "06:00"}`:                               "+2027-01-01T22:00:00Z +2027-01-02T05:59:59Z -2027-01-02T06:00:00Z -2027-01-01T21:59:00Z",
		`{from: Fri 16:00, to: monday 8:00, timezone: Europe/Paris}`: "+2027-03-26T15:00:00Z -2027-03-26T14:59:00Z +2027-03-28T12:00:00Z +2027-03-29T05:59:00Z -2027-03-29T06:00:00Z",
		`{from: Sat, to: Sun, timezone: Asia/Tokyo}`:                 "+2027-01-01T15:00:00Z -2027-01-01T14:59:00Z +2027-01-03T14:59:00Z -2027-01-03T15:00:00Z",
		`{from: Sun, to: Sat}`:                                       "+2027-01-02T23:59:00Z +2027-01-03T00:00:00Z",
		`{from: 12-20, to: 01-04, timezone: America/New_York}`:       "+2031-01-05T04:59:00Z -2031-01-05T05:00:00Z +2029-12-31T23:00:00Z -2029-12-20T04:59:00Z",
		`{from: 02-29, to: 02-29}`:                                   "+2028-02-29T10:00:00Z -2028-03-01T00:00:00Z -2027-03-01T10:00:00Z",
		`{from: 2027-03-01 09:00, to: 2027-03-31}`:                   "+2027-03-01T09:00:00Z +2027-03-31T23:59:00Z -2027-04-01T00:00:00Z -2028-03-10T00:00:00Z",
	} {
		loader, set, _ := open(t, "rules: [{name: frozen, when: windows.freeze, then: deny}]\nwindows: {freeze: "+window+"}", "a: {run: x}", "")
		if problems := loader.Problems(); problems != nil {
			t.Fatal(problems)
		}
		for moment := range strings.FieldsSeq(moments) {
			at, _ := time.Parse(time.RFC3339, moment[1:])
			if verdict := set.Judge(policies.Before, &policies.Facts{Time: at}); (verdict.Effect == policies.Deny) != (moment[0] == '+') {
				t.Errorf("%s at %s: %v", window, moment, verdict)
			}
		}
	}
}

func TestMistakesInInvariantsAndWindows(t *testing.T) {
	for rules, want := range map[string]string{
		`invariants: [{name: a, nodes: "true"}]`:                               "the invariant has no require",
		`invariants: [{name: a, nodes: "true", require: review}]`:              `cannot be "review"`,
		`invariants: [{name: a, nodes: inputs.x, require: check}]`:             `"inputs"`,
		`invariants: [{name: a, nodes: 'step.tags[3] == ""', require: check}]`: "the invariant a cannot be evaluated for a",
		`windows: {a: {from: Fri, to: "10:00"}}`:                               "from a day of the week to a time of day",
		`windows: {a: {from: "25:00", to: "10:00"}}`:                           `"25:00" is not a time`,
		`windows: {a: {from: 2027-02-01, to: 2027-01-01}}`:                     "does not end after it opens",
		`windows: {a: {from: Fri, to: Sat, timezone: Paris}}`:                  "there is no time zone",
		`windows: {a: x}`: "must be a map",
		"windows: {a: {from: Fri, to: Sat}}\nrules: [{name: r, when: windows.b, then: ask}]": `window "b"`,
	} {
		loader, set, w := open(t, rules, "a: {run: x}", "")
		if set.Prove(w, loader); !strings.Contains(loader.Problems().Error(), want) {
			t.Errorf("%s: want %q in\n%v", rules, want, loader.Problems())
		}
	}
}

// BenchmarkProof has 1,000 nodes: stages of a build, two checks with loops, an approval and a deploy.
func BenchmarkProof(b *testing.B) {
	var nodes strings.Builder
	nodes.WriteString("ship0: {wait: 1s}\n")
	for i := 1; i <= 200; i++ {
		fmt.Fprintf(&nodes, "build%d: {needs: ship%d, run: x}\nok%[1]d: {needs: [test%[1]d, lint%[1]d], approval: x}\nship%[1]d: {needs: ok%[1]d, DEPLOY}\n", i, i-1)
		fmt.Fprintf(&nodes, "test%d: {needs: build%[1]d, check: x, transitions: [{on: failure, to: build%[1]d, max: 3}]}\nlint%[1]d: {needs: build%[1]d, check: x}\n", i)
	}
	loader, set, w := open(b, gatedDeploys, nodes.String(), "")
	for b.Loop() {
		if proof := set.Prove(w, loader); len(proof.Held) != 1 {
			b.Fatal(loader.Problems())
		}
	}
}
