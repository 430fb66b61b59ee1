package simulate

import (
	"fmt"
	"strings"
	"testing"

	"sluice/expr"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

func TestARecordedValueReadsBackAsItWas(t *testing.T) {
	values := []any{"", "true", "Null", "1.10", "007", 7, 1.5, false, "a: b", "#x", "é\n\t\"\\\u2028\x7f\u0085", "${{ x }}", "-", "a/b.c", []any{}, map[string]any{"a b": []any{"1", 1}}}
	for _, value := range values {
		f := yamldoc.Parse("", []byte("key: {inner: "+spelled(value)+"}"))
		if f.Problems != nil {
			t.Errorf("%q: %v", value, f.Problems)
		} else if got := f.Root.Get("key").Get("inner").Value(); expr.Text([]any{got}) != expr.Text([]any{value}) {
			t.Errorf("%q comes back as %q", value, got)
		}
	}
}

func TestTheSchemaHasTheShortForms(t *testing.T) {
	schema, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for steps, isValid := range map[string]bool{"failure": true, "[timeout, {outputs: {a: 1}}]": true, "fails": false, "{take: 1s}": false} {
		file := yamldoc.Parse("", []byte("cases: [{name: a, steps: {a: "+steps+"}, decisions: {a: approve}, expect: {status: failed, requests: [a]}}]"))
		if err := resolved.Validate(file.Root.Value()); (err == nil) != isValid {
			t.Errorf("%s: %v", steps, err)
		}
	}
}

func TestACaseDoesNotPassOnWhatIsPassedOver(t *testing.T) {
	files := templates.Files{
		".sluice/workflows/w.yaml":   "nodes: {build: {run: make, outputs: {size: number}}, call: {needs: build, workflow: sub}}",
		".sluice/workflows/sub.yaml": "{outputs: {url: x}, nodes: {inner: {run: make}}}",
	}
	const succeeds, refused = ", expect: {status: succeeded}", "inputs: {nope: 1}, expect: {refused: nope, "
	for text, want := range map[string]string{
		refused + "path: [], attempts: {build: 0}, nodes: {build: not_reached}}": "",
		refused + "path: [build]}":                                                         "path: expected build, got none",
		refused + "attempts: {build: 7}}":                                                  "attempts of build: expected 7, got 0",
		refused + "reason: ''}":                                                            "an empty text is part of any reason",
		"steps: {call: {outputs: {url: a}}}" + succeeds:                                    "",
		"steps: {call: {outputs: {urll: a}}}" + succeeds:                                   `call has no output "urll"`,
		"steps: {build: {outcome: failure, outputs: {sise: 1}}}, expect: {status: failed}": `build has no output "sise"`,
		"steps: {call: success, call/inner: failure}" + succeeds:                           "call/inner never runs",
		"steps: {build: {outcome: success, exit_code: 3}}" + succeeds:                      "exits with 3 does not succeed",
		"files: {.sluice/policies/p.yaml: 'rules: []'}" + succeeds:                         "",
		"files: {.sluice/polices/p.yaml: 'rules: []'}" + succeeds:                          "w does not read .sluice/polices/p.yaml",
		"cancel_after: 1h" + succeeds:                                                      "the run had ended by then",
	} {
		files[".sluice/tests/w.yaml"] = "cases: [{name: a, " + text + "}]"
		report, err := Test(files, []string{".sluice/tests/w.yaml"}, true)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(report.Cases[0].Failures, "; ")
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

// BenchmarkCases reads and plays 1,000 cases of an agent's workflow, each with one round of its loop.
func BenchmarkCases(b *testing.B) {
	var cases strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&cases, "- {name: case %d, steps: {test: [failure, success]}, decisions: {accept: approve}, expect: {status: succeeded, attempts: {build: 2}}}\n", i)
	}
	files := templates.Files{".sluice/tests/w.yaml": "cases:\n" + cases.String(), ".sluice/project.yaml": "agents: {default: {runtime: command, command: x}}", ".sluice/workflows/w.yaml": `
nodes:
  plan: {agent: steward, prompt: x, outputs: {brief: string}}
  build: {needs: plan, agent: builder, prompt: "${{ nodes.plan.outputs.brief }}"}
  test: {needs: build, check: go test ./..., transitions: [{on: failure, to: build, max: 3}]}
  review: {needs: test, agent: reviewer, prompt: x, outputs: {verdict: [accept, revise]}, transitions: [{when: outputs.verdict == "revise", to: build, max: 2}]}
  accept: {needs: review, approval: x}
  merge: {needs: accept, merge: main}`}
	for b.Loop() {
		if report, err := Test(files, []string{".sluice/tests/w.yaml"}, true); err != nil || report.Passed != 1000 {
			b.Fatal(err, report)
		}
	}
}
