package editor

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"sluice/editor/splice"
	"sluice/templates"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		must(0, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func applied(text string, ops ...string) (string, error) {
	doc := must(splice.Open("", text))
	for _, source := range ops {
		var op Operation
		err := json.Unmarshal([]byte(source), &op)
		if doc, _, _, err = op.applyTo(must(doc, err), nil); err != nil {
			return "", err
		}
	}
	return doc.Text, nil
}

func TestDrawing(t *testing.T) {
	const pair = "nodes:\n  a:\n    run: x\n  b:\n    needs: a\n    check: y\n"
	for _, c := range []struct{ name, before, ops, after string }{
		{"an emptied workflow fills in block style", "nodes: {a: {run: x}} # all\n",
			`{"op":"remove","nodes":["a"]} {"op":"add","name":"a","value":{"run":"x"}} {"op":"add","name":"b","value":{"check":"y"}} {"op":"connect","from":"a","to":"b"}`,
			"nodes: # all\n" + pair[7:]},
		{"names are free", "", `{"op":"add","value":{"run":"x"}} {"op":"add","value":{"run":"y"},"from":"run"}`,
			"nodes:\n  run:\n    run: x\n  run_2:\n    needs: run\n    run: y\n"},
		{"backwards is a loop", pair, `{"op":"connect","from":"b","to":"a"}`, pair + "    transitions:\n      - {on: failure, to: a, max: 3}\n"},
		{"a node goes into a need", pair, `{"op":"add","name":"ok","value":{"approval":"Go?"},"edge":"a>b"}`,
			"nodes:\n  a:\n    run: x\n  ok:\n    needs: a\n    approval: Go?\n  b:\n    needs: ok\n    check: y\n"},
		{"a lone node goes into a need", pair + "  c:\n    run: z\n", `{"op":"insert","from":"c","edge":"a>b"}`,
			"nodes:\n  a:\n    run: x\n  b:\n    needs: c\n    check: y\n  c:\n    needs: a\n    run: z\n"},
		{"a node goes into a loop", pair, `{"op":"connect","from":"b","to":"a"} {"op":"add","name":"fix","value":{"run":"z"},"edge":"b>a#1"}`,
			pair + "    transitions:\n      - {on: failure, to: fix}\n  fix:\n    run: z\n    transitions:\n      - {to: a, max: 3}\n"},
		{"a removed node's needs and transitions are mended", pair + "  c: {needs: [b], run: z, transitions: [{to: b, max: 2}]}\n", `{"op":"remove","nodes":["b"]}`,
			"nodes:\n  a:\n    run: x\n  c: {needs: [a], run: z}\n"},
		{"edges go by the ids that they had", "nodes:\n  a:\n    transitions:\n      - {to: b}\n      - {to: [b, c]} # both\n  b: {run: x}\n  c: {run: x}\n",
			`{"op":"remove","edges":["a>b#1","a>c#2"]}`, "nodes:\n  a:\n    transitions:\n      - {to: [b]} # both\n  b: {run: x}\n  c: {run: x}\n"},
		{"copies refer to each other", "nodes:\n  a: {run: x}\n  b: {needs: a, if: nodes.a.visits > 0, run: y}\n", `{"op":"duplicate","nodes":["a","b"]}`,
			"nodes:\n  a: {run: x}\n  b: {needs: a, if: nodes.a.visits > 0, run: y}\n  a_2: {run: x}\n  b_2: {needs: a_2, if: nodes.a_2.visits > 0, run: y}\n"},
		{"what is pasted leaves outside edges behind", pair, `{"op":"paste","text":"c: {needs: a, wait: 1s}"}`, pair + "  c:\n    wait: 1s\n"},
		{"settings go before the nodes", "# header\n" + pair, `{"op":"set","path":["env","PORT"],"value":"80"}`, "# header\nenv:\n  PORT: \"80\"\n" + pair},
		{"what is under x- is shared", "x-d: &d {timeout: 1m}\nnodes:\n  a: {<<: *d, run: x}\n", `{"op":"set","path":["x-d","timeout"],"value":"2m"}`,
			"x-d: &d {timeout: 2m}\nnodes:\n  a: {<<: *d, run: x}\n"},
		{"a stack follows a rename", "nodes:\n  a: {pull_request: main}\n  b: {needs: a, pull_request: main, on_top_of: a}\n", `{"op":"rename","from":"a","name":"lower"}`,
			"nodes:\n  lower: {pull_request: main}\n  b: {needs: lower, pull_request: main, on_top_of: lower}\n"},
		{"every reference follows a rename", `x-after: &after {needs: a}
nodes:
  a: # first
    description: Not ${{ nodes.a }}
    run: echo nodes.a
  b:
    <<: *after
    if: >-
      nodes.a.visits > 0 &&
      "nodes.a" != inputs.nodes.a
    env: {A: '${{ nodes["a"].log }} nodes.a', B: "${{ nodes.ab.log }}"}
    transitions: [{when: nodes?.a.visits < 2, to: [a], max: 2}]
outputs: {a: "${{ nodes.a.outputs }}"}
`, `{"op":"rename","from":"a","name":"new-é"}`, `x-after: &after {needs: new-é}
nodes:
  new-é: # first
    description: Not ${{ nodes.a }}
    run: echo nodes.a
  b:
    <<: *after
    if: >-
      nodes["new-é"].visits > 0 &&
      "nodes.a" != inputs.nodes.a
    env: {A: '${{ nodes["new-é"].log }} nodes.a', B: "${{ nodes.ab.log }}"}
    transitions: [{when: 'nodes?.["new-é"].visits < 2', to: [new-é], max: 2}]
outputs: {a: "${{ nodes[\"new-é\"].outputs }}"}
`},
	} {
		if got, err := applied(c.before, strings.Split(strings.ReplaceAll(c.ops, `} {"op"`, "}\n{\"op\""), "\n")...); got != c.after {
			t.Errorf("%s: %v\n%s", c.name, err, got)
		}
	}
	for op, cause := range map[string]string{
		`{"op":"rename","from":"a","name":"b"}`: "already", `{"op":"rename","from":"a","name":"x y"}`: "not a valid name", `{"op":"connect","from":"a","to":"b"}`: "already",
		`{"op":"remove","edges":["b>a#1"]}`: "no longer there", `{"op":"set","path":["nodes","c","run"],"value":1}`: "no node", `{"op":"paste","text":"hello"}`: "not nodes",
		`{"op":"set","path":["nodes","a","run","x"],"value":1}`: "single value", `{"op":"delete","path":["nodes","a","rn"]}`: `did you mean "run"`, `{"op":"delete"}`: "nothing",
	} {
		if _, err := applied(pair, op); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", op, err, cause)
		}
	}
}

// Whatever is drawn, no edge is left dangling and none closes a cycle without a bound.
func TestRandomDrawingLeavesASoundGraph(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "nodes: {a: {run: x}}\n", "x-d: &d\n    run: x\nnodes:\n    a: *d\n\n    b: &b\n        <<: *d\n        needs:\n        - a # why\n    c: *b\n"}).Draw(t, "file")
		for range 14 {
			graph := readText(templates.Files{}, file, text).graph()
			op := Operation{Op: "add", Value: json.RawMessage(rapid.SampledFrom([]string{`{"run":"x"}`, `{"approval":"Go?"}`, `{}`}).Draw(t, "node"))}
			node := func() string { return rapid.SampledFrom(graph.Nodes).Draw(t, "node").ID }
			edge := func() string { return rapid.SampledFrom(graph.Edges).Draw(t, "edge").ID }
			switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
			case kind < 4 && len(graph.Nodes) > 0:
				op = Operation{Op: "connect", From: node(), To: node(), On: rapid.SampledFrom([]string{"", "failure"}).Draw(t, "on")}
			case kind == 4 && len(graph.Edges) > 0:
				op.Edge = edge()
			case kind == 5 && len(graph.Edges) > 0:
				op = Operation{Op: "remove", Edges: []string{edge()}}
			case kind == 6 && len(graph.Nodes) > 0:
				op = Operation{Op: rapid.SampledFrom([]string{"remove", "duplicate"}).Draw(t, "op"), Nodes: []string{node(), node()}}
			case kind == 7 && len(graph.Nodes) > 0:
				op = Operation{Op: "rename", From: node(), Name: fmt.Sprint("n-", len(text))}
			}
			next, err := applied(text, string(must(json.Marshal(op))))
			if err == nil {
				text = next
			} else if !regexp.MustCompile("already|would run every time|branches rejoin").MatchString(err.Error()) {
				t.Fatalf("%+v: %v\n%s", op, err, text)
			}
			if problems := readText(templates.Files{}, file, text).problems.Error(); strings.Contains(problems, "unknown node") || strings.Contains(problems, "form a cycle") {
				t.Fatalf("%+v gives %s", op, problems)
			}
		}
	})
}

func TestTextChangesCountAsABrowserDoes(t *testing.T) {
	texts := rapid.StringOf(rapid.RuneFrom([]rune("a\né😀 ")))
	for seed := range 500 {
		before, after := texts.Example(2*seed), texts.Example(2*seed+1)
		changes := changesBetween(before, after)
		units := utf16.Encode([]rune(before))
		for i := len(changes) - 1; i >= 0; i-- {
			units = append(append(units[:changes[i].From:changes[i].From], utf16.Encode([]rune(changes[i].Insert))...), units[changes[i].To:]...)
		}
		if got := must(applyChanges(before, changes)); got != after || string(utf16.Decode(units)) != after {
			t.Fatalf("%q to %q by %v gives %q", before, after, changes, got)
		}
	}
	for _, changes := range [][]TextChange{{{1, 1, ""}}, {{0, 9, ""}}, {{2, 2, ""}, {0, 0, ""}}, {{-1, 0, ""}}} {
		if _, err := applyChanges("😀", changes); err == nil {
			t.Errorf("%v was taken", changes)
		}
	}
}

func TestSummaries(t *testing.T) {
	const file, gated = ".sluice/workflows/w.yaml", "nodes:\n  test: {check: x, timeout: 5m}\n  ok: {needs: test, approval: Go?}\n  deploy: {needs: ok, run: x}\n  tell: {needs: deploy, run: x}\n"
	for op, want := range map[string]string{
		`{"op":"set","path":["nodes","test","timeout"],"value":"10m"}`:    "changes timeout of test from 5m to 10m",
		`{"op":"add","name":"lint","value":{"check":"x"}}`:                "adds node lint",
		`{"op":"remove","nodes":["ok"]}`:                                  "!removes the approval before deploy; !removes node ok; changes the needs of deploy from ok to test",
		`{"op":"rename","from":"ok","name":"accept"}`:                     "renames node ok to accept",
		`{"op":"rename","from":"deploy","name":"ship"}`:                   "!lets ship run without guard; renames node deploy to ship",
		`{"op":"set","path":["nodes","deploy","always"],"value":true}`:    "!removes the approval before deploy; !removes the check before deploy; sets always of deploy to true",
		`{"op":"connect","from":"test","to":"tell","on":"failure"}`:       "changes the transitions of test",
		`{"op":"set","path":["on","push"],"value":{}}`:                    "adds the push trigger",
		`{"op":"set","path":["nodes","ok","if"],"value":"run.meta == 1"}`: "!removes the approval before deploy; !sets the condition of ok to run.meta == 1",
	} {
		before := templates.Files{file: gated, ".sluice/policies/p.yaml": `rules: [{name: guard, when: step.id == "deploy", then: ask}]`}
		after := templates.Overlay{Source: before, Files: map[string][]byte{file: []byte(must(applied(gated, op)))}}
		var lines []string
		for _, line := range compare(before, after, file, file, []string{file}).Summary {
			lines = append(lines, map[bool]string{true: "!"}[line.Serious]+line.Text)
		}
		if got := strings.Join(lines, "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", op, got, want)
		}
	}
}

func TestSummariesNameEachLostSafeguard(t *testing.T) {
	const file, gated = ".sluice/workflows/w.yaml", "nodes:\n  ok: {approval: Go?}\n  sec: {needs: ok, approval: Safe?}\n  deploy: {needs: sec, run: x, tags: db}\n"
	for _, c := range [][3]string{
		{"needs: sec", "needs: ok", "removes the approval sec before deploy"},
		{"approval: Safe?", "wait: 1s", "removes the approval sec before deploy"},
		{"Safe?}\n  deploy: {needs: sec,", "Safe?, transitions: [{on: [success, rejected], to: deploy}]}\n  deploy: {", "removes the approval sec before deploy"},
		{"tags: db", "risk: high", "lets deploy run without review"},
		{"deploy: {needs: sec, run: x", "ship: {run: y", "lets the new node ship run without the approval that deploy had"},
	} {
		before := templates.Files{file: gated, ".sluice/policies/p.yaml": `rules: [{name: review, stage: after, when: '"db" in step.tags', then: ask}]`}
		after := templates.Overlay{Source: before, Files: map[string][]byte{file: []byte(strings.Replace(gated, c[0], c[1], 1))}}
		if got := compare(before, after, file, file, []string{file}).Summary[0]; got != (Line{c[2], true}) {
			t.Errorf("%s: got %v", c[1], got)
		}
	}
}

func TestForecasts(t *testing.T) {
	files := templates.Files{".sluice/policies/p.yaml": `rules:
  - {name: late, when: '"night" in step.tags && time.Hour() > 18', then: deny}
  - {name: never, when: '"no" in step.tags', then: deny}
  - {name: review, stage: after, when: 'step.id == "plain" && change.lines > 9', then: ask}`}
	r := readText(files, ".sluice/workflows/w.yaml", `
inputs: {verb: {}}
nodes:
  plain: {run: x}
  test: {check: x}
  night: {run: x, tags: night}
  both: {run: x, tags: [night, "no"]}
  ok: {approval: Go?}
  push: {needs: ok, run: git push}
  any: {run: [git, "${{ inputs.verb }}"]}`)
	for mode, want := range map[templates.Mode]string{
		templates.Autonomous: "plain allow mode/unsupervised [review]; test allow mode/low-risk []; night depends late []; both deny never []; " +
			"push ask guardrail/dangerous-command ok[]; any depends guardrail/dangerous-command []; ",
		templates.Supervised: "plain ask mode/supervised [review]; test allow mode/low-risk []; night depends late []; both deny never []; " +
			"push ask guardrail/dangerous-command ok[]; any ask mode/supervised []; ",
	} {
		got, forecasts := "", r.forecasts(mode)
		for _, id := range []string{"plain", "test", "night", "both", "push", "any"} {
			f := forecasts[id]
			got += fmt.Sprintf("%s %s %s %s%v; ", id, f.Effect, f.Rule, f.AnsweredBy, f.After)
		}
		if got != want {
			t.Errorf("%s: %s", mode, got)
		}
	}
}

func TestSummariesOfInvariantsAndWindows(t *testing.T) {
	const file = ".sluice/policies/p.yaml"
	before := templates.Files{file: "invariants: [{name: a, nodes: 'true', require: check}]\nwindows: {night: {from: '22:00', to: '06:00'}}"}
	after := templates.Files{file: "invariants: [{name: b, nodes: 'true', require: check}]"}
	want := []Line{{"removes the invariant a", true}, {"removes night from the windows", true}, {"adds the invariant b", false}}
	if got := compare(before, after, file, file, []string{file}).Summary; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestSummariesNameWhatLeavesAnInvariantOrABranch(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	const guarded = `nodes:
  test: {check: x}
  build: {needs: test, run: x, tags: slow}
  deploy: {needs: build, run: x, tags: deploy, transitions: [{on: failure, to: undo}]}
  undo: {run: x}
`
	const rules = `invariants: [{name: tested, nodes: '"deploy" in step.tags', require: check, harmless: '"safe" in step.tags'}]
rules: [{name: slowly, when: '"slow" in step.tags || run.branch == "x"', then: ask}]`
	for _, c := range []struct {
		edits []string
		want  Line
	}{
		{[]string{"tags: deploy, ", ""}, Line{"takes deploy out of the invariant tested", true}},
		{[]string{"tags: slow", "tags: [slow, safe]"}, Line{"makes build harmless to the invariant tested", true}},
		{[]string{", tags: slow", ""}, Line{"removes the tag slow from build, which the rule slowly looks for", true}},
		{[]string{", transitions: [{on: failure, to: undo}]", ""}, Line{"lets undo run every time, not only on its branch", true}},
		{[]string{"test", "unit", "check: x", "check: y"}, Line{"changes check of unit from x to y", true}},
	} {
		before := templates.Files{file: guarded, ".sluice/policies/p.yaml": rules}
		after := templates.Overlay{Source: before, Files: map[string][]byte{file: []byte(strings.NewReplacer(c.edits...).Replace(guarded))}}
		if got := compare(before, after, file, file, []string{file}).Summary; !slices.Contains(got, c.want) {
			t.Errorf("%s: got %v", c.edits, got)
		}
	}
}
