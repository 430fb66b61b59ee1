package editor

import (
	"slices"
	"strings"
	"testing"

	"sluice/templates"
)

func TestLostGatesAreThoseOfTheProver(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	const deploy = "; deploy: {needs: ok, run: x}"
	warning := Line{Text: "removes the approval before deploy", Serious: true}
	for _, c := range []struct {
		name, nodes, old, edited string
		warns                    bool
	}{
		{"an approval in a called workflow is a gate", "ok: {workflow: ask}" + deploy, "needs: ok, ", "", true},
		{"optional lets no rejection through", "ok: {approval: Go}" + deploy, "Go}", "Go, optional: true}", false},
		{"optional lets a timeout through", "ok: {approval: Go, timeout: 1h}" + deploy, "1h}", "1h, optional: true}", true},
		{"another mistake hides nothing", "ok: {approval: Go}; odd: {run: x, if: nonsense}" + deploy, "needs: ok, ", "", true},
		{"a cycle has no paths", "ok: {approval: Go}" + deploy, "{approval", "{needs: deploy, approval", false},
	} {
		text := workflowOf(c.nodes)
		before := templates.Files{file: text, ".sluice/workflows/ask.yaml": workflowOf("ask: {approval: Go}")}
		after := templates.Overlay{Source: before, Files: map[string][]byte{file: []byte(strings.Replace(text, c.old, c.edited, 1))}}
		if got := compare(before, after, file, file, []string{file}).Summary; slices.Contains(got, warning) != c.warns {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestOnlyANodeThatLosesItsEnvironmentIsNamed(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	text := workflowOf("build: {run: x}; deploy: {needs: build, environment: live, run: x}")
	before := templates.Files{file: text}
	after := templates.Overlay{Source: before, Files: map[string][]byte{file: []byte(strings.Replace(text, "environment: live, ", "", 1))}}
	summary := compare(before, after, file, file, []string{file}).Summary
	named := slices.DeleteFunc(summary, func(line Line) bool { return !strings.Contains(line.Text, "terms of its environment") })
	if want := []Line{{Text: "lets deploy run outside the terms of its environment", Serious: true}}; !slices.Equal(named, want) {
		t.Errorf("got %v, want %v", named, want)
	}
}
