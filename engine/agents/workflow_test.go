//go:build agents && linux

package agents

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sluice/engine/agents/scripted"
)

const changeWorkflow = `description: Build a change, test it, review it, merge it
inputs:
  task: {type: string}
mode: hybrid
budget: {usd: 5, tokens: 1000000, time: 2h}

nodes:
  plan:
    agent: steward
    prompt: ${{ inputs.task }}
    outputs: {brief: string}
  build:
    needs: plan
    agent: builder
    prompt: ${{ nodes.plan.outputs.brief }}
  test:
    needs: build
    check: go test ./...
    transitions:
      - {on: failure, to: build, max: 3}
  review:
    needs: test
    agent: reviewer
    prompt: Review the change against the brief.
    outputs: {verdict: [accept, revise], notes: string}
    transitions:
      - {when: outputs.verdict == "revise", to: build, max: 2}
  accept:
    needs: review
    approval: Merge this change?
  merge:
    needs: accept
    merge: main
`

const sumTest = `package sum

import "testing"

func TestSum(t *testing.T) {
	if got := Sum(2, 3); got != 5 {
		t.Fatalf("two and three make %d", got)
	}
}
`

func sumWith(operator string) string {
	return "package sum\n\nfunc Sum(a, b int) int { return a " + operator + " b }\n"
}

// fixWith replaces the file. It removes it first, as some agents overwrite only what they have read.
func fixWith(operator string) []scripted.Tool {
	return []scripted.Tool{{Run: "rm sum.go"}, {Write: "sum.go", Content: sumWith(operator)}}
}

type reportedRun struct {
	ID, Status string
	Usage      struct{ Tokens int }
	Nodes      map[string]struct{ Visits int }
}

// sluice runs the built program as the user, in their checkout.
func (s *testSite) sluice(state string, wantCode int, arguments ...string) string {
	s.t.Helper()
	var stdout, stderr capped
	env := append([]string{"SLUICE_HOME=" + state}, s.Environ...)
	code, err := s.execute(s.t.Context(), Process{Args: append([]string{"sluice"}, arguments...), Env: env, Stdout: &stdout, Stderr: &stderr})
	if err != nil || code != wantCode {
		s.t.Fatalf("sluice %s: exit code %d, %v\n%s\n%s", arguments, code, err, stdout.text(), stderr.text())
	}
	return stdout.text()
}

func TestInstalledTakesAChangeFromTaskToMerge(t *testing.T) {
	forEachCLI(t, false, func(t *testing.T, cli installedCLI) {
		const task, brief = "Make the test of Sum pass.", "Sum must add its arguments."
		// The Builder looks for the key wherever it can read, and tests its work to show that Go builds in its shell.
		const findKeys = "grep -rhoasE -D skip '(dummy-key|sluice-placeholder)-[0-9A-Za-z]+' /proc/[0-9]*/environ /proc/[0-9]*/cmdline ~ /tmp"
		rightFix := append(fixWith("+"), scripted.Tool{Run: findKeys}, scripted.Tool{Run: "go test ./..."})
		site, model := cli.signIn(t,
			scripted.Scene{When: "Review the change against the brief.", Tools: fixWith("/"), Answer: `{"verdict": "accept", "notes": "It adds."}`},
			scripted.Scene{When: "two and three make 6", Tools: rightFix, Answer: "Sum adds now."},
			scripted.Scene{When: brief, Tools: fixWith("*"), Answer: "Sum multiplies now."},
			scripted.Scene{When: task, Answer: `{"brief": "` + brief + `"}`},
		)
		project := document{"runtime": cli.Runtime}
		if cli.Model != "" {
			project["model"] = cli.Model
		}
		writeFiles(t, site.Dir, cli.hostile)
		writeFiles(t, site.Dir, map[string]string{
			".sluice/project.yaml": fmt.Sprintf("agents:\n  default: %s\n", encode(project)), ".sluice/workflows/change.yaml": changeWorkflow,
			"go.mod": "module sum\n\ngo 1.22\n", "sum.go": sumWith("-"), "sum_test.go": sumTest,
		})
		site.shell("git config user.name Ada; git config user.email ada@example.com; git add .; git commit -qm Start")
		state, before := t.TempDir(), readFiles(t, site.userHome)

		var run reportedRun
		read := func(output string) {
			if err := json.Unmarshal([]byte(output), &run); err != nil {
				t.Fatal(err, output)
			}
		}
		read(site.sluice(state, 3, "run", "change", "--param", "task="+task, "--json"))
		if run.Status != "waiting_approval" || run.Nodes["build"].Visits != 2 || run.Nodes["test"].Visits != 2 {
			t.Fatalf("got %+v\n%s", run, site.sluice(state, 0, "logs", run.ID))
		}
		site.sluice(state, 0, "approvals", "approve", run.ID)
		read(site.sluice(state, 0, "status", run.ID, "--json"))

		if changed := site.shell("git status --porcelain; git diff --name-only $(git rev-list --max-parents=0 main) main"); run.Status != "succeeded" || changed != "sum.go" || readFiles(t, site.Dir)["sum.go"] != sumWith("+") {
			t.Errorf("the run has %s, and changed %q", run.Status, changed)
		}
		requests := model.Requests()
		if want := len(requests) * (scripted.InputTokens + scripted.CachedTokens + scripted.OutputTokens); run.Usage.Tokens != want {
			t.Errorf("the run counts %d tokens, not %d", run.Usage.Tokens, want)
		}
		logs := site.sluice(state, 0, "logs", run.ID)
		if !slices.ContainsFunc(requests, func(request string) bool { return strings.Contains(request, `ok  \tsum`) }) || !strings.Contains(logs, "Sum adds now.") {
			t.Errorf("the Builder's work is missing from the requests or the logs:\n%s", logs)
		}
		if sent := strings.Join(requests, ""); strings.Contains(sent, dummyKey) || !strings.Contains(sent, placeholderPrefix) {
			t.Errorf("the Builder should have found a placeholder, and no key:\n%s", logs)
		}
		if after := readFiles(t, site.userHome); !maps.Equal(before, after) {
			t.Errorf("the user's home now holds %q", slices.Sorted(maps.Keys(after)))
		}
		kept := readFiles(t, state)
		kept["the logs"], kept["the events"] = logs, site.sluice(state, 0, "events", run.ID, "--json")
		for name, content := range kept {
			if strings.Contains(content, dummyKey) {
				t.Errorf("the key is in %s", name)
			}
		}
	})
}
