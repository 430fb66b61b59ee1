package editor

import (
	"strings"
	"testing"
)

func TestDeletingANodeJoinsThePathsThroughIt(t *testing.T) {
	for _, c := range []struct{ name, before, after string }{
		{"a chain of transitions",
			"a: {transitions: [{when: x, to: gone}]}; gone: {transitions: [{to: c}]}; c: {}",
			"a: {transitions: [{when: x, to: c}]}; c: {}"},
		{"a transition and then a need",
			"a: {transitions: [{on: failure, to: gone}]}; gone: {}; c: {needs: gone}",
			"a: {transitions: [{on: failure, to: c}]}; c: {}"},
		{"a need and then a transition",
			"a: {}; gone: {needs: a, transitions: [{to: c}]}; c: {run: x}",
			"a: {}; c: {needs: a, run: x}"},
		{"a branch that rejoins",
			"a: {run: x}; gone: {needs: a, transitions: [{to: c}]}; b: {transitions: [{to: c}]}; c: {}",
			"a: {run: x, transitions: [{to: c}]}; b: {transitions: [{to: c}]}; c: {}"},
		{"the last stretch of a loop",
			"a: {}; b: {needs: a, transitions: [{on: failure, to: gone}]}; gone: {transitions: [{to: a, max: 2}]}",
			"a: {}; b: {needs: a, transitions: [{on: failure, to: a, max: 2}]}"},
		{"the start of a loop",
			"gone: {}; b: {needs: gone, run: x}; c: {needs: b, transitions: [{to: gone, max: 2}]}",
			"b: {run: x}; c: {needs: b, transitions: [{to: b, max: 2}]}"},
		{"a failure path that another node shares",
			"gone: {transitions: [{on: failure, to: undo}]}; b: {transitions: [{on: failure, to: undo}]}; undo: {}",
			"b: {transitions: [{on: failure, to: undo}]}; undo: {}"},
	} {
		if got, err := applied(workflowOf(c.before), `{"op":"remove","nodes":["gone"]}`); got != workflowOf(c.after) {
			t.Errorf("%s: %v\n%s", c.name, err, got)
		}
	}
}

func workflowOf(nodes string) string {
	return "nodes:\n  " + strings.ReplaceAll(nodes, "; ", "\n  ") + "\n"
}

func TestDeletingANodeNeverMakesItsBranchRunEveryTime(t *testing.T) {
	before := workflowOf("deploy: {transitions: [{on: failure, to: rollback}]}; rollback: {}; page: {needs: rollback}")
	for nodes, want := range map[string]string{
		`"deploy"`:            "delete rollback too",
		`"deploy","rollback"`: "delete page too",
		`"rollback","deploy"`: "delete page too",
	} {
		if _, err := applied(before, `{"op":"remove","nodes":[`+nodes+`]}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", nodes, err)
		}
	}
	if _, err := applied(before, `{"op":"remove","nodes":["deploy","rollback","page"]}`); err != nil {
		t.Error(err)
	}
}
