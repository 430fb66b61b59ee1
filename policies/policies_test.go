package policies_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"sluice/policies"
	"sluice/templates"
)

func load(t *testing.T, rules string) (*policies.Set, string) {
	t.Helper()
	files := templates.Files{".sluice/policies/p.yaml": rules, ".sluice/project.yaml": `protected: ["deploy/**"]`}
	loader, err := templates.NewLoader(files)
	if err != nil {
		t.Fatal(err)
	}
	set, err := policies.Load(files, loader)
	if err != nil {
		t.Fatal(err)
	}
	return set, loader.Problems().Error()
}

func mustLoad(t *testing.T, rules string) *policies.Set {
	t.Helper()
	set, problems := load(t, rules)
	if problems != "" {
		t.Fatal(problems)
	}
	return set
}

type (
	step  = policies.Step
	facts = policies.Facts
)

// TestTable has a subtest for each cell of the table of modes and guardrails.
func TestTable(t *testing.T) {
	none := mustLoad(t, "")
	allowAll := mustLoad(t, "rules: [{name: a, when: true, then: allow}, {name: b, stage: after, when: true, then: allow}]")
	agent := step{Kind: "agent", Risk: "medium", Agent: true}
	merge := step{Kind: "merge", Risk: "low"}
	passed := policies.Checks{Passed: []string{"test"}}
	changed := func(file string) policies.Change { return none.ClassifyChange([]string{file}, nil, 1) }
	low := func(kinds ...string) (all []facts) {
		for _, kind := range kinds {
			all = append(all, facts{Step: step{Kind: kind, Risk: "low"}})
		}
		return all
	}
	for _, row := range []struct {
		name  string
		stage policies.Stage
		want  string
		cases []facts
	}{
		{"low risk", policies.Before, "allow allow allow", low("check", "agent", "plan", "decision", "approval", "wait", "workflow", "end")},
		{"medium risk", policies.Before, "ask allow allow", []facts{{Step: step{Kind: "run", Risk: "medium"}}, {Step: agent}}},
		{"agent changed files or planned", policies.After, "ask allow allow", []facts{
			{Step: agent, Change: changed("a.go")},
			{Step: agent, Change: none.ClassifyChange([]string{"a.go"}, nil, 500)},
			{Step: step{Kind: "plan", Agent: true, Planned: true}},
		}},
		{"agent in doubt", policies.After, "ask ask allow", []facts{
			{Step: step{Kind: "agent", Agent: true, OpenQuestions: []string{"Which?"}}},
			{Step: agent, Change: none.ClassifyChange([]string{"a.go"}, nil, 501)},
			{Step: agent, Change: none.ClassifyChange([]string{"x/a_test.go"}, []string{"x/a_test.go"}, 1)},
			{Step: agent, Change: changed("web/package.json")},
		}},
		{"nothing to review", policies.After, "allow allow allow", []facts{
			{Step: agent}, {Step: step{Kind: "run"}, Change: changed(".sluice/project.yaml")},
		}},
		{"delivery", policies.Before, "ask ask allow", []facts{{Step: merge, Checks: passed}, {Step: step{Kind: "pull_request", Risk: "low"}}}},
		{"guardrail: high risk or dangerous command", policies.Before, "ask ask ask", []facts{
			{Step: step{Kind: "run", Risk: "high"}}, {Step: step{Kind: "check", Risk: "low", Hazard: "git push"}},
		}},
		{"guardrail: secret", policies.Before, "ask ask ask", []facts{{Step: step{Kind: "check", Risk: "low", SensitiveSecrets: []string{"KEY"}}}}},
		{"guardrail: protected path", policies.After, "ask ask ask", []facts{
			{Step: agent, Change: changed(".sluice/workflows/ci.yaml")},
			{Step: agent, Change: changed(".github/workflows/ci.yml")},
			{Step: step{Kind: "run", AfterAgent: true}, Change: changed("deploy/prod/x.tf")},
		}},
		{"guardrail: no sandbox", policies.Before, "ask ask ask", []facts{{Step: step{Kind: "check", Risk: "low", NeedsSandbox: true}}}},
		{"guardrail: edited after review", policies.Before, "ask ask ask", []facts{{Step: merge, Checks: passed, Change: policies.Change{EditedAfterReview: true}}}},
		{"guardrail: a reader wrote", policies.After, "deny deny deny", []facts{{Step: step{Kind: "agent", Agent: true, ReadOnly: true}, Change: changed("a.go")}}},
		{"guardrail: draft", policies.Before, "deny deny deny", []facts{{Step: merge, Checks: passed, Run: map[string]any{"draft": true}}, {Step: step{Kind: "pull_request"}, Run: map[string]any{"draft": true}}}},
		{"guardrail: a pull request's run", policies.Before, "deny deny deny", []facts{
			{Step: merge, Checks: passed, Run: map[string]any{"draft": false, "pull_request": 7}}, {Step: step{Kind: "pull_request"}, Run: map[string]any{"draft": false, "pull_request": 7}},
		}},
		{"guardrail: unchecked merge", policies.Before, "deny deny deny", []facts{
			{Step: merge},
			{Step: merge, Checks: policies.Checks{Stale: []string{"test"}}},
			{Step: merge, Checks: policies.Checks{Passed: []string{"lint"}, Unmet: []string{"test"}}},
		}},
	} {
		for i, mode := range templates.Mode("").Choices() {
			t.Run(row.name+"/"+mode, func(t *testing.T) {
				want, loosened := policies.Effect(strings.Fields(row.want)[i]), policies.Allow
				if strings.HasPrefix(row.name, "guardrail") {
					loosened = want
				}
				for _, f := range row.cases {
					if f.Mode = templates.Mode(mode); f.Run == nil {
						f.Run = map[string]any{"draft": false, "pull_request": 0}
					}
					if got := none.Judge(row.stage, &f); got.Effect != want {
						t.Errorf("%+v: got %v, want %s", f, got, want)
					}
					if got := allowAll.Judge(row.stage, &f); got.Effect != loosened {
						t.Errorf("%+v under a rule that allows: got %v, want %s", f, got, loosened)
					}
				}
			})
		}
	}
}

const projectRules = `
rules:
  - {name: trust, when: '"quick" in step.tags', then: allow}
  - {name: db, when: '"db" in step.tags', then: ask, approvers: dba, reason: Data.}
  - {name: prod, when: 'inputs.env == "prod"', then: ask, approvers: [ops]}
  - {name: weekend, when: 'time.Weekday().String() == "Sunday"', then: deny}
  - {name: size, when: 'step.id == "sized" && inputs.size > 1', then: allow}
  - {name: migrations, stage: after, when: 'any(change.files, # startsWith "m/") && step.kind == "run"', then: ask}
`

func TestProjectRules(t *testing.T) {
	set := mustLoad(t, projectRules)
	sunday := time.Date(2027, 1, 3, 12, 0, 0, 0, time.UTC)
	for want, f := range map[string]facts{
		"allow trust":                {Step: step{Risk: "medium", Tags: []string{"quick"}}},
		"ask mode/supervised":        {Step: step{Risk: "medium"}},
		"ask db prod":                {Step: step{Tags: []string{"quick", "db"}}, Inputs: map[string]any{"env": "prod"}},
		"ask guardrail/high-risk db": {Step: step{Risk: "high", Tags: []string{"db"}}},
		"deny weekend":               {Step: step{Risk: "high", Tags: []string{"db"}}, Time: sunday},
		"deny size":                  {Step: step{ID: "sized"}}, // It errors, so it fails closed.
	} {
		f.Mode = templates.Supervised
		verdict := set.Judge(policies.Before, &f)
		got := []string{string(verdict.Effect)}
		for _, match := range verdict.Matches {
			got = append(got, match.Rule)
		}
		if !reflect.DeepEqual(got, strings.Fields(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAfterRulesAreForeseen(t *testing.T) {
	set := mustLoad(t, projectRules)
	if !set.MayJudgeAfter(&facts{Step: step{Kind: "run"}}) || set.MayJudgeAfter(&facts{Step: step{Kind: "check"}}) {
		t.Fatal("the after-rule can apply to run steps, and to no others")
	}
}

func TestMistakes(t *testing.T) {
	for rules, want := range map[string]string{
		"rules: [{name: a, when: true, then: alow}]":                                 `did you mean "allow"?`,
		"rules: [{name: a, then: ask}]":                                              "the rule has no when",
		"rules: [{name: a, when: step.tag, then: ask}]":                              `did you mean "tags"?`,
		"rules: [{name: a, when: step.outputs.x == 1, then: ask}]":                   "add stage: after",
		"rules: [{name: a, when: true, then: deny, approvers: x}]":                   "approvers does nothing",
		"rules: [{name: guardrail/high-risk, when: true, then: allow}]":              "Sluice's own",
		"rules: [{name: a, when: true, then: ask},{name: a, when: true, then: ask}]": "already a rule named",
		"rules:\n- name: a\n  then: ask\n  when: any(change.files, # == 'x')":        "put the expression in single quotes",
	} {
		if _, got := load(t, rules); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", rules, got, want)
		}
	}
}
