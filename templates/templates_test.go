package templates_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"sluice/expr"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

var update = flag.Bool("update", false, "rewrite the expected diagnostics")

const library = `
inputs: {name: {}, count: {type: number, default: 1}}
nodes: {a: {run: x, lock: shelf}}
outputs: {title: "${{ inputs.name }}"}
`

func load(t testing.TB, name, text string) (*templates.Workflow, yamldoc.Diagnostics) {
	t.Helper()
	file := templates.WorkflowsDir + "/" + name + ".yaml"
	loader, err := templates.NewLoader(templates.Files{file: text, templates.WorkflowsDir + "/library.yaml": library, "review.md": "Review ${{ nodes.fix.outputs.text }}", ".sluice/project.yaml": slackApp + "  channels: {team: {slack: C012}}\nenvironments: {staging: {}, production: {}}\nsecrets: {LIVE: {environments: production}}"})
	if err != nil {
		t.Fatal(err)
	}
	w, err := loader.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return w, loader.Problems()
}

func mustLoad(t testing.TB, text string) *templates.Workflow {
	t.Helper()
	w, problems := load(t, "w", text)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return w
}

func mistakeFiles(t testing.TB) map[string]string {
	paths, _ := filepath.Glob("testdata/mistakes/*.yaml")
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[path] = string(text)
	}
	return files
}

func TestEveryMistakeIsReportedInOnePass(t *testing.T) {
	for path, text := range mistakeFiles(t) {
		_, problems := load(t, templates.NameOf(path), text)
		got, expected := problems.Error()+"\n", strings.TrimSuffix(path, ".yaml")+".txt"
		if *update {
			_ = os.WriteFile(expected, []byte(got), 0o600)
		}
		if want, err := os.ReadFile(expected); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); review the change with -update. Got:\n%s", expected, err, got)
		}
		for _, problem := range problems {
			if problem.Hint == "" || problem.Source == "" {
				t.Errorf("no hint or source line: %s", problem)
			}
		}
	}
}

const everyKey = `
description: Uses every key
x-base: &base {timeout: 1d2h, env: {VERSION: 1.10, MASK: 010}}
inputs:
  target: {type: string, choices: [dev, prod], default: dev, description: Where}
  shards: {type: list, default: [1, 2]}
on:
  schedule: [{cron: 0 2 * * *, timezone: Europe/Paris, params: {target: prod}, overlap: queue, catch_up: false}]
  push: {branches: [main, "!wip/**"], paths: src}
  webhook: {secret: HOOK, if: event == "release", params: {target: "${{ payload.release.target }}"}}
mode: hybrid
workspace: worktree
concurrency: 2
env: {WHERE: "${{ inputs.target }}"}
nodes:
  build:
    <<: *base
    description: Build
    run: make
    shell: sh
    resources: {cpu: 2, memory: 2GB}
    runs_on: linux
    timeout: 5m
    idempotent: true
    outputs: {size: number, kind: [a, b]}
    artifacts: dist/**
    env: {LAST: "${{ nodes.test.log ?? '' }}"}
    retry: {max: 2, delay: 1s, backoff: 2, when: exit_code == 75}
  test:
    <<: *base
    needs: build
    for_each: ${{ inputs.shards }}
    check: [bash, run.sh, -c, "${{ item }}"]
    report: out/*.xml
    consumes: build
    transitions:
      - {on: [failure, timeout], to: build, max: 3}
      - {on: exhausted, to: give-up}
  safe-argument: {run: [sh, -c, 'echo "$1"', sh, "${{ inputs.target }}"], optional: true, tags: [x], risk: low, mode: supervised, goal_state: qa}
  route:
    needs: test
    transitions:
      - {when: '${{ inputs.target == "prod" }}', to: gate}
      - {to: pause}
  gate: {approval: Go?, approvers: [ann, bob], channel: team, quorum: 2, self_approval: false, timeout: 1h, transitions: [{to: ship}]}
  pause: {wait: 1s, if: true, transitions: [{to: ship}]}
  ship: {workflow: library, with: {name: 1.10}, lock: prod}
  give-up: {end: failed, message: No luck}
  fix:
    agent: builder
    prompt: Fix it within ${{ budget.usd_left }} dollars.
    fallback: Nothing was fixed.
    budget: {usd: 1.5, tokens: 1000, time: 1h}
    preconditions: budget.today.usd_left >= 5
    secrets: KEY
    sandbox: {read: [~/data], write: src, network: false}
  look: {needs: fix, agent: reviewer, prompt_file: review.md, sandbox: false}
  probe: {capability: status, with: {name: web}, environment: staging, release: "${{ run.tag }}"}
  mend: {plan: steward, prompt: Mend it., capabilities: [status], intent: act, max_plans: 2, corrections: 1}
  land: {needs: look, merge: main, message: "${{ nodes.fix.outputs.text }}"}
  propose: {pull_request: main, wait_for_merge: 7d}
  upper: {needs: propose, pull_request: main, on_top_of: propose}
  legs:
    matrix: {go: ["1.24"]}
    workspace: own
    concurrency: 2
    cache: {key: go, paths: vendor}
    dir: api
    tools: {go: "${{ matrix.go }}"}
    image: golang
    services: {db: {run: postgres}}
    sources: [api, "!**/*.md"]
    nodes:
      vet: {check: go vet, image: ""}
    outputs: {go: "${{ matrix.go }}"}
  tidy: {needs: [gate, pause, give-up], always: true, run: x}
outputs: {title: "${{ nodes.ship.outputs.title }}"}
`

func TestAValidWorkflow(t *testing.T) {
	w := mustLoad(t, everyKey)
	if got := strings.Join(templates.IDs(w.CriticalPath()), " "); got != "build test route gate ship" {
		t.Errorf("critical path: %s", got)
	}
	build, test := w.Nodes["build"], w.Nodes["test"]
	if build.AttemptTimeout() != 5*time.Minute || test.AttemptTimeout() != 26*time.Hour {
		t.Errorf("a merged key is overridden by the node's own: got %s and %s", build.Timeout, test.Timeout)
	}
	if got := test.Env["VERSION"].Source.Text + " " + test.Env["MASK"].Source.Text; got != "1.10 010" {
		t.Errorf("scalars keep their text: got %s", got)
	}
	for attempt, want := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 999: time.Hour} {
		if got := build.Retry.DelayAfter(attempt); got != want {
			t.Errorf("delay after attempt %d: got %s, want %s", attempt, got, want)
		}
	}
}

func TestTheSchemaAgreesWithValidation(t *testing.T) {
	schema, err := templates.WorkflowSchema()
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	check := func(text string) error {
		var value any
		_ = json.Unmarshal([]byte(expr.Text(yamldoc.Parse("", []byte(text)).Root.Value())), &value)
		return resolved.Validate(value)
	}
	if err := check(everyKey); err != nil {
		t.Error(err)
	}
	for _, text := range []string{
		"nodes: {a: {run: x, timout: 1s}}", "nodes: {a: {run: x, check: y}}", "nodes: {a: {needs: b}}", "nodes: {a: {end: done}}",
		"mode: fast\nnodes: {a: {run: x}}", "nodes: {a: {wait: soon}}", "nodes: {a: {run: x, outputs: {n: int}}}", "description: x",
		"nodes: {a: {run: x, resources: {memory: lots}}}", "nodes: {a: {nodes: {b: {run: x, timout: 1s}}}}", "nodes: {a: {run: x, nodes: {b: {run: x}}}}",
	} {
		if _, problems := load(t, "w", text); check(text) == nil || len(problems) == 0 {
			t.Errorf("%q: the schema says %v, and validation %v", text, check(text), problems)
		}
	}
	for key, property := range schema.Properties["nodes"].AdditionalProperties.Properties {
		if property.Description == "" || !strings.Contains(everyKey, key+":") {
			t.Errorf("the node key %s has no description, or is missing from this test", key)
		}
	}
}

func TestInputs(t *testing.T) {
	w := mustLoad(t, `
inputs:
  text: {default: 1.10}
  n: {type: number, default: 2, choices: [2, 2.50]}
  flag: {type: boolean, default: false}
  list: {type: list, default: []}
nodes: {a: {run: x}}`)
	for _, c := range []struct{ name, given, want string }{
		{"text", "010", `"010"`}, {"text", "it's $(x)", `"it's $(x)"`}, {"n", "2.5", "2.5"}, {"flag", "TRUE", "true"},
		{"list", "a, b", `["a","b"]`}, {"list", `[1, "a,b"]`, `[1,"a,b"]`}, {"list", "", "[]"},
		{"n", "3", "not one of 2, 2.50"}, {"n", "NaN", "not a number"}, {"n", "0x2", "not a number"}, {"flag", "yes", "not true or false"},
		{"list", "[1,", "not a JSON list"}, {"text", "\xff", "not UTF-8"}, {"text", strings.Repeat("x", 1<<20), "larger than the limit"},
		{"txet", "x", `did you mean "text"?`},
	} {
		bound, err := w.BindInputs(map[string]any{c.name: c.given})
		got, _ := json.Marshal(bound[c.name])
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && string(got) != c.want {
			t.Errorf("%s=%.20s: got %s, %v; want %s", c.name, c.given, got, err, c.want)
		}
	}
	if bound, _ := w.BindInputs(nil); !reflect.DeepEqual(bound, expr.Values{"text": "1.10", "n": 2, "flag": false, "list": []any{}}) {
		t.Errorf("defaults: %v", bound)
	}
}

const withOutputs = "nodes: {a: {run: x, outputs: {s: string, n: number, b: boolean, l: list, o: object, c: [x, y]}}}"

var outputCases = map[string]string{
	"s=1.10\nn=010\nb=true\nl=[1]\no={}\nc=x\n":                           `{"b":true,"c":"x","l":[1],"n":10,"o":{},"s":"1.10"}`,
	"\uFEFFs=a=é \r\n\r\nn=1\r\nn= 2\r\nb=false\r\nl=[]\r\no={}\r\nc=y":   `{"b":false,"c":"y","l":[],"n":2,"o":{},"s":"a=é "}`,
	` {"s":"a\nb","n":1.5,"b":true,"l":[],"o":{"k":null},"c":"x"}` + "\n": `{"b":true,"c":"x","l":[],"n":1.5,"o":{"k":null},"s":"a\nb"}`,
	"":                           `output "b" is missing`,
	"extra=1":                    `output "extra" is not declared`,
	"n=ten":                      `"ten" is not a number`,
	"c=z":                        "not one of x, y",
	`{"n":"1"}`:                  `output "n" must be of type number`,
	`{"s":null}`:                 `output "s" must be of type string`,
	`{"n":1e999}`:                "not a number",
	`{} {}`:                      "not one JSON object",
	"s<<EOF":                     "line 1 of the outputs is not name=value",
	"s=\xff":                     "not UTF-8",
	strings.Repeat("s", 1<<20+1): "larger than the limit",
}

func TestOutputs(t *testing.T) {
	n := mustLoad(t, withOutputs).Nodes["a"]
	for written, want := range outputCases {
		values, err := n.ParseOutputs([]byte(written))
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && expr.Text(values) != want {
			t.Errorf("%.40q: got %v, %v; want %s", written, values, err, want)
		}
	}
}

func chain(nodes int) string {
	var text strings.Builder
	text.WriteString("nodes:\n  n0: {run: x}\n  last: {run: x}\n")
	for i := 1; i < nodes-1; i++ {
		fmt.Fprintf(&text, "  n%d:\n    needs: [n0, n%d]\n    run: x\n    if: nodes.n0.visits > 0\n    transitions: [{on: failure, to: last}]\n", i, i-1)
	}
	return text.String()
}

func TestWorkGrowsWithTheWorkflowUpToTheLimit(t *testing.T) {
	allocated := func(nodes int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		mustLoad(t, chain(nodes))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(templates.MaxNodes/10), allocated(templates.MaxNodes); large > 16*small {
		t.Errorf("ten times the nodes allocate %d times the memory", large/small)
	}
	aliased := "x-a: &a [" + strings.Repeat(`"${{ 1 }}",`, 400) + "]\n" + strings.ReplaceAll(chain(300), "run: x", "run: *a")
	if _, problems := load(t, "w", aliased); !strings.Contains(problems.Error(), "expressions, more than the limit of 100000") {
		t.Errorf("aliased expressions: %.300s", problems)
	}
	if _, problems := load(t, "w", chain(templates.MaxNodes+1)); !strings.Contains(problems.Error(), "more than the limit of 20000") {
		t.Errorf("got %v", problems)
	}
}

func FuzzWorkflow(f *testing.F) {
	for _, text := range mistakeFiles(f) {
		f.Add(text)
	}
	f.Add(everyKey)
	f.Fuzz(func(t *testing.T, text string) {
		w, problems := load(t, "w", text)
		for _, problem := range problems {
			if problem.Line < 1 || problem.Column < 1 || problem.Message == "" {
				t.Fatalf("a diagnostic has no place or message: %#v", problem)
			}
		}
		if len(problems) > 0 {
			return
		}
		// What is accepted is complete, and is accepted again from the text that a run pins.
		for _, n := range mustLoad(t, w.File.Text).CriticalPath() {
			if n.Kind == "" || n.If != nil && n.If.Program == nil || n.Kind == templates.KindWorkflow && n.Called == nil {
				t.Fatalf("node %s was accepted half checked", n.ID)
			}
		}
	})
}

func FuzzOutputs(f *testing.F) {
	n := mustLoad(f, withOutputs).Nodes["a"]
	for written := range outputCases {
		f.Add([]byte(written[:min(len(written), 200)]))
	}
	f.Fuzz(func(t *testing.T, written []byte) {
		values, err := n.ParseOutputs(written)
		if err != nil {
			return
		}
		if again, err := n.ParseOutputs([]byte(expr.Text(values))); err != nil || len(values) != len(n.Outputs) || !reflect.DeepEqual(again, values) {
			t.Fatalf("accepted %v, which reads back as %v, %v", values, again, err)
		}
	})
}

func TestEveryStepTakesTheWorkflowsLabels(t *testing.T) {
	w := mustLoad(t, "runs_on: gpu\nnodes: {a: {run: x}, b: {capability: status}, c: {plan: steward, prompt: Look.}}")
	for _, n := range w.Order {
		if len(n.RunsOn) != 1 || n.RunsOn[0] != "gpu" {
			t.Errorf("the %s node runs on %v", n.Form(), n.RunsOn)
		}
	}
}
