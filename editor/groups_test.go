package editor

import (
	"fmt"
	"strings"
	"testing"

	"sluice/editor/splice"
	"sluice/templates"
)

const grouped = `nodes:
  build: {run: make, artifacts: dist}
  plan: {run: x}
  api:
    needs: [build, plan]
    if: nodes.build.visits > 0
    env: {A: "${{ nodes.plan.log }}"}
    nodes:
      build: {run: make, artifacts: out} # hides the outer one
      test: {needs: build, consumes: build, if: nodes.plan.visits > 0, check: x}
      last: {needs: test, run: x}
    outputs: {log: "${{ nodes.build.log }}"}
  ship: {needs: api, consumes: [build, api/build], run: x}
`

func TestEditsReachIntoGroups(t *testing.T) {
	for _, c := range []struct {
		op string
		// changes holds each text that is to change, followed by what it becomes.
		changes []string
	}{
		{`{"op":"rename","from":"build","name":"make"}`, []string{"  build: {run: make, artifacts: dist}", "  make: {run: make, artifacts: dist}", "[build, ", "[make, ", "nodes.build.visits", "nodes.make.visits"}},
		{`{"op":"rename","from":"plan","name":"first"}`, []string{"plan", "first"}},
		{`{"op":"rename","from":"api","name":"web"}`, []string{"api", "web"}},
		{`{"op":"rename","from":"api/build","name":"pack"}`, []string{"      build:", "      pack:", ": build,", ": pack,", "nodes.build.log", "nodes.pack.log", "api/build", "api/pack"}},
		{`{"op":"rename","path":["nodes","api","nodes","last"],"name":"ship"}`, []string{"last:", "ship:"}},
		{`{"op":"delete","path":["nodes","api","nodes","test"]}`, []string{"      test: {needs: build, consumes: build, if: nodes.plan.visits > 0, check: x}\n", "", "needs: test", "needs: build"}},
		{`{"op":"add","path":["nodes","api"],"name":"last","value":{"run":"y"}}`, []string{"    outputs:", "      last_2: {run: y}\n    outputs:"}},
		{`{"op":"connect","path":["nodes","api"],"from":"build","to":"last"}`, []string{"needs: test", "needs: [test, build]"}},
	} {
		if got, err := applied(grouped, c.op); got != strings.NewReplacer(c.changes...).Replace(grouped) {
			t.Errorf("%s: %v\n%s", c.op, err, got)
		}
	}
	for op, cause := range map[string]string{
		`{"op":"rename","from":"plan","name":"test"}`:                          "would hide",
		`{"op":"rename","from":"api/last","name":"plan"}`:                      "would hide",
		`{"op":"rename","from":"api/last","name":"test"}`:                      "already",
		`{"op":"rename","from":"api/lst","name":"x"}`:                          `did you mean "last"`,
		`{"op":"set","path":["nodes","api","nodes","gone","run"],"value":"x"}`: "no node",
		`{"op":"add","path":["nodes","plan"],"value":{"run":"y"}}`:             "no group",
	} {
		if _, err := applied(grouped, op); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", op, err, cause)
		}
	}
}

func TestAGroupIsEmptiedFilledAndCopied(t *testing.T) {
	got, err := applied("nodes:\n  g:\n    nodes:\n      g: {run: x}\n      b: {needs: g, run: x}\n",
		`{"op":"duplicate","nodes":["g"]}`, `{"op":"remove","path":["nodes","g"],"nodes":["g","b"]}`,
		`{"op":"add","path":["nodes","g"],"value":{"nodes":{"c":{"run":"y"}}}}`)
	want := must(splice.Parse("nodes: {g: {nodes: {group: {nodes: {c: {run: y}}}}}, g_2: {nodes: {g: {run: x}, b: {needs: g, run: x}}}}"))
	if err != nil || !splice.Equal(must(splice.Parse(got)), want) {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestOtherFilesFollowARenameInAGroup(t *testing.T) {
	project := templates.Files{
		".sluice/workflows/ci.yaml":    grouped,
		".sluice/workflows/outer.yaml": "nodes:\n  g:\n    nodes:\n      call: {workflow: ci}\n      h: {needs: call, nodes: {use: {consumes: [call/api/build, call/build], run: x}}}\n",
		".sluice/tests/cases.yaml":     "workflow: ci\ncases:\n  - steps:\n      api/build: failure\n      build: success\n",
		".sluice/policies/rules.yaml":  "rules:\n  - when: step.id == \"last\" || \"api/last\" in checks.passed\n",
	}
	changed := must(Renames{Workflow: "ci", NewName: "main", Nodes: map[string]string{"api/build": "pack", "api/last": "final"}}.Follow(project))
	for file, changes := range map[string][]string{
		".sluice/workflows/outer.yaml": {"workflow: ci", "workflow: main", "api/build", "api/pack"},
		".sluice/tests/cases.yaml":     {"workflow: ci", "workflow: main", "api/build", "api/pack"},
		".sluice/policies/rules.yaml":  {"last", "final"},
	} {
		if got := string(changed[file]); got != strings.NewReplacer(changes...).Replace(project[file]) {
			t.Errorf("%s:\n%s", file, got)
		}
	}
}

func TestASummaryLooksIntoGroups(t *testing.T) {
	const file = ".sluice/workflows/ci.yaml"
	const before = "nodes:\n  api:\n    nodes:\n      ask: {approval: Go on}\n      ship: {needs: ask, run: x}\n      lint: {check: x}\n"
	const after = "nodes:\n  web:\n    nodes:\n      ship: {run: x}\n      vet: {check: x, dir: empty}\n"
	names := map[string]string{"api": "web", "api/lint": "vet"}
	got := fmt.Sprint(compareRenaming(names, templates.Files{file: before}, templates.Files{file: after}, file, file, []string{file}).Summary)
	for _, want := range []string{
		"{removes the approval before ship, in web true}", "{removes node web/ask true}",
		"{renames node web/lint to vet false}", "{sets dir of web/vet to empty true}",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in %s", want, got)
		}
	}
}

func TestNamesAreOfferedInGroups(t *testing.T) {
	r := readText(templates.Files{}, ".sluice/workflows/ci.yaml", strings.Replace(grouped, "    env:", "    matrix: {go: [a]}\n    env:", 1))
	for _, c := range [][4]string{{"api/last", "if", "nodes", "{test object}"}, {"api", "outputs", "nodes", "{last object}"}, {"api/test", "env", "matrix", "{go string}"}} {
		if got := fmt.Sprint(r.names(c[0], c[1], []string{c[2]})); !strings.Contains(got, c[3]) {
			t.Errorf("%v: got %s", c, got)
		}
	}
}
