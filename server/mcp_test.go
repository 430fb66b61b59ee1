package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/runs"
	"sluice/server/api"
)

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return client.Transport.RoundTrip(r)
}

// agent is an MCP client with a token of its own.
type agent struct {
	*site
	session *mcp.ClientSession
}

type args = map[string]any

func (s *site) agent(role access.Role, projects ...string) agent {
	token := must(s.Engine.Auth.CreateToken(s.t.Context(), owner, auth.TokenRequest{Role: role, Person: "ann", Projects: projects, OnlyMCP: true})).Secret
	transport := &mcp.StreamableClientTransport{Endpoint: s.URL() + MCPPath, HTTPClient: &http.Client{Transport: bearer(token)}}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(s.t.Context(), transport, nil))
	s.t.Cleanup(func() { _ = session.Close() })
	return agent{s, session}
}

// use returns a tool's answer, which starts with "error: " if it is one.
func (a agent) use(tool string, arguments args) string {
	result := must(a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
	if result.IsError {
		return "error: " + result.Content[0].(*mcp.TextContent).Text
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func (a agent) submit(arguments args) string {
	a.t.Helper()
	var started struct{ Run string }
	if answer := a.use("submit_workflow", arguments); json.Unmarshal([]byte(answer), &started) != nil {
		a.t.Fatal(answer)
	}
	return started.Run
}

func (a agent) await(run string) string {
	return a.use("check_status", args{"run": run, "wait_seconds": 50})
}

func TestAnAgentListsSubmitsAndFollowsARun(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/lib.yaml", `nodes: {boom: {run: 'printf "\033[31mit broke: $KEY\n"; seq 5000; exit 3', secrets: KEY}}`, "project.yaml", "secrets: {KEY: {routine: true}}",
		"workflows/broken.yaml", "nodes: {a: {run: x, timout: 1s}}", "workflows/ci.yaml", `description: Checks it
inputs: {word: {}}
nodes:
  say: {run: 'echo "$INPUT_WORD"'}
  gate: {needs: say, approval: Go?, self_approval: false}
  call: {needs: gate, workflow: lib}`)
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/KEY", api.SecretValue{Value: "a-long-secret"})
	a := s.agent(access.Operator)
	var names []string
	for _, tool := range must(a.session.ListTools(t.Context(), nil)).Tools {
		names = append(names, tool.Name)
	}
	equal(t, strings.Join(names, " "), "add_goal cancel_goal cancel_run check_status compare_environments get_goal get_logs list_deployments list_environments list_goals list_workflows search_workflows submit_workflow validate_workflow")
	contains(t, a.use("list_workflows", nil), `"description":"Checks it"`, `"name":"word","required":true`, `"mistakes":1,"name":"broken","project":"p","runnable":false`)
	contains(t, a.use("validate_workflow", args{"workflow": "broken"}), `"valid":false`, `did you mean \"timeout\"?`)
	contains(t, a.use("submit_workflow", args{"workflow": "cj"}), "error: ", `"ci"`)
	contains(t, a.use("submit_workflow", args{"workflow": "ci", "inputs": args{"word": "x"}, "mode": "autonomous"}), "error: ", "can only be tightened")

	submission := args{"workflow": "ci", "inputs": args{"word": "it's $(x)"}, "key": "once"}
	run := a.submit(submission)
	equal(t, a.submit(submission), run)
	status := a.await(run)
	request := get[runs.Run](s, "/runs/"+run).Requests[0].ID
	contains(t, status, `"status":"waiting_approval"`, `"log_tail":"it's $(x)\n"`, s.URL()+"/inbox/"+request, "not ann, who started it", `"failed_steps":[]`)
	s.approve(run)
	contains(t, a.await(run), `"finished":true`, `"exit_code":3`, `4999\n5000\n","name":"call/boom"`, "!it broke")
	contains(t, a.use("get_logs", args{"run": run, "step": "call/boom", "offset": 0, "max_bytes": 40}), `"text":"it broke: `, "!a-long-secret", `"end":40`)
	contains(t, a.use("get_logs", args{"run": run, "max_bytes": 10}), `"text":"4999\n5000\n"`, `"omitted_logs":1`)
	contains(t, a.use("get_logs", args{"run": run, "step": "nothing"}), "error: no step")
	contains(t, a.use("check_status", args{"run": run, "wait_seconds": 51}), "error: wait_seconds")
}

func TestAnAgentHasOnlyItsTokensRoles(t *testing.T) {
	s := newSite(t)
	ledger := filepath.Join(s.dir, "tidied")
	slow := "workspace: none\nnodes: {a: {run: 'echo begun; sleep 600'}, tidy: {needs: a, always: true, run: 'sleep 0.2; touch " + ledger + "'}}"
	s.project("ours", "workflows/w.yaml", slow)
	s.project("theirs", "workflows/w.yaml", slow)
	theirs, operator, viewer := s.start(s.admin, "theirs", "w", nil), s.agent(access.Operator, "ours"), s.agent(access.Viewer)
	contains(t, operator.use("list_workflows", nil), "ours", "!theirs")
	for _, tool := range []string{"check_status", "get_logs", "cancel_run"} {
		contains(t, operator.use(tool, args{"run": theirs}), "error: there is no run")
	}
	contains(t, operator.use("submit_workflow", args{"project": "theirs", "workflow": "w"}), "error: there is no project")
	contains(t, viewer.use("submit_workflow", args{"workflow": "w"}), "name one: ours, theirs")
	contains(t, viewer.use("submit_workflow", args{"project": "ours", "workflow": "w"}), "takes the role operator")
	contains(t, viewer.use("cancel_run", args{"run": theirs}), "takes the role operator")
	s.want(http.StatusForbidden, s.admin, "POST /mcp", "{}", "Host", "elsewhere.example")
	s.want(http.StatusMethodNotAllowed, s.admin, "GET /mcp", nil)

	// A cancel that is repeated does not cut the tidying short.
	run := operator.submit(args{"workflow": "w"})
	await(s, "/runs/"+run, func(r runs.Run) bool { return r.Nodes["a"].Status == flow.NodeRunning })
	must(0, s.Engine.Control.CancelOnce(t.Context(), run, "ann", ""))
	for range 2 {
		contains(t, operator.use("cancel_run", args{"run": run}), "!error")
	}
	s.until(run, flow.Cancelled)
	must(os.Stat(ledger))
}

func TestAnInlineWorkflowWaitsForAPersonAndStaysInTheSandbox(t *testing.T) {
	s := newSite(t)
	s.project("p", "project.yaml", "mode: autonomous", "policies/rules.yaml", `rules:
  - {name: no-curl, when: 'step.command contains "curl"', then: deny}
  - {name: leads-admit, when: 'run.workflow == "inline" && step.kind == "approval"', then: ask, approvers: [owner]}`)
	a, outside := s.agent(access.Admin), filepath.Join(s.dir, "outside")
	text := fmt.Sprintf(`inputs: {my-word: {}, n: {type: number, default: 2}}
nodes:
  say: {run: 'echo "said=$INPUT_MY_WORD$INPUT_N" > $SLUICE_OUTPUT; echo hello', outputs: {said: string}}
  escape: {run: touch %s, optional: true}
  after: {needs: say, always: true, run: "true"}
outputs: {the-word: "${{ nodes.say.outputs.said }}"}`, outside)
	contains(t, a.use("validate_workflow", args{"workflow_yaml": text}), `"valid":true`, `"nodes":3`)
	submission := args{"workflow_yaml": text, "inputs": args{"my-word": "${{ run.id }}"}, "key": "k"}
	run := a.submit(submission)
	contains(t, a.await(run), `"status":"waiting_approval"`, `"completed_steps":[]`, `"waits_for":"owner"`)
	contains(t, get[runs.Run](s, "/runs/"+run).Requests[0].Next[0].Action, text)
	contains(t, a.use("submit_workflow", args{"workflow_yaml": text + "\n# other", "inputs": submission["inputs"], "key": "k"}), "is of another workflow")
	s.approve(run)
	contains(t, a.await(run), `"status":"succeeded"`, `"the-word":"${{ run.id }}2"`, `"log_tail":"hello\n","name":"say"`, `"name":"escape"`)
	if _, err := os.Stat(outside); err == nil {
		t.Error("the step wrote outside its sandbox")
	}
	contains(t, a.use("get_logs", args{"run": run, "step": "say"}), "hello")

	// A rejection runs nothing, not even an always node.
	run = a.submit(args{"workflow_yaml": text, "inputs": submission["inputs"]})
	s.until(run, flow.WaitingApproval)
	s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+run+"/decision", api.Decision{Choice: "reject"})
	contains(t, a.await(run), `"status":"rejected"`, `"completed_steps":[]`)
	equal(t, len(get[runs.Run](s, "/runs/"+run).Nodes[launch.InlineCall].Children), 0)

	run = a.submit(args{"workflow_yaml": "nodes: {a: {run: echo curl}}"})
	s.until(run, flow.WaitingApproval)
	s.approve(run)
	contains(t, a.await(run), `"status":"rejected"`, "denied by no-curl")

	s.commit("p", "project.yaml", "mode: hybrid", "workflows/free.yaml", "nodes: {a: {run: x, sandbox: false}}")
	for yaml, refusal := range map[string]string{
		"mode: autonomous\nnodes: {a: {run: x}}":             "workflow_yaml:1:7: the project's mode is hybrid",
		"nodes: {a: {run: x, mode: autonomous}}":             "can only tighten it",
		"nodes: {a: {run: x, sandbox: false}}":               "only in the sandbox",
		"nodes: {a: {run: x, sandbox: {read: [~/.ssh]}}}":    "only in the sandbox",
		"nodes: {a: {workflow: free}}":                       "only in the sandbox",
		"workspace: inplace\nnodes: {a: {run: x}}":           "only in the sandbox",
		"nodes: {a: {run: x, secrets: KEY}}":                 "KEY",
		"nodes: {a: {check: x}, b: {needs: a, merge: main}}": "delivers nothing",
		"on: {push: {}}\nnodes: {a: {run: x}}":               "has no triggers",
		"nodes: {a: {rn: x}}":                                "workflow_yaml:1:13: unknown key",
		strings.Repeat("#", 65<<10):                          "longer than the limit",
	} {
		contains(t, a.use("submit_workflow", args{"workflow_yaml": yaml}), "error: ", refusal)
	}
	_, err := os.Stat(outside)
	equal(t, os.IsNotExist(err), true)
}

func TestNoToolsSchemaHasAListOfTypes(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", "nodes: {a: "+passing+"}")
	a := s.agent(access.Operator)
	for _, tool := range must(a.session.ListTools(t.Context(), nil)).Tools {
		input := string(must(json.Marshal(tool.InputSchema)))
		output := string(must(json.Marshal(tool.OutputSchema)))
		if strings.Contains(input+output, `"type":[`) || strings.Contains(input, "anyOf") {
			t.Errorf("%s takes %s and gives %s", tool.Name, input, output)
		}
		if tool.Name == "add_goal" {
			contains(t, input, `"items":{"type":"string"},"type":"array"`)
		}
	}
	// Some clients send null for every argument that they leave out.
	contains(t, a.use("add_goal", args{"title": "t", "workflow": "w", "depends_on": nil}), `"title":"t"`)
}
