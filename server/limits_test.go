package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/engine/limits"
	"sluice/engine/runs"
	"sluice/server/api"
)

func TestTwoServersKeepToTheLimitsTogether(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site) {
		s.another(0, func(c *Config) { c.Engine.Machine = "second" })
		s.want(http.StatusNoContent, s.admin, "PUT /api/v1/fleet/limits", api.LimitChange{Name: "global", Most: 3})
		s.want(http.StatusNoContent, s.admin, "PUT /api/v1/fleet/limits", api.LimitChange{Name: "machine", Most: 2})
		s.want(http.StatusNoContent, s.admin, "POST /api/v1/fleet/pause", api.PauseWish{Scope: backlog.Everything})
		ledger := filepath.Join(s.dir, "ledger")
		var ids []string
		for _, project := range []string{"p", "q"} {
			s.project(project, "workflows/w.yaml", "workspace: none\nnodes: {work: {run: 'echo + >> "+ledger+"; sleep 0.3; echo - >> "+ledger+"'}}")
			for range 8 {
				ids = append(ids, s.addGoal(project, `"title": "T", "workflow": "w"`))
			}
		}
		s.want(http.StatusNoContent, s.admin, "POST /api/v1/fleet/resume", api.PauseWish{Scope: backlog.Everything})
		machines := map[string]bool{}
		for _, id := range ids {
			g := s.goalIn(id, backlog.Done)
			equal(t, len(g.Rounds), 1)
			machines[g.Rounds[0].Machine] = true
		}
		lines, atOnce := strings.Fields(string(must(os.ReadFile(ledger)))), 0
		for _, line := range lines {
			if atOnce += map[string]int{"+": 1, "-": -1}[line]; atOnce > 3 {
				t.Fatal("more than three at once:", lines)
			}
		}
		equal(t, len(lines), 2*len(ids))
		equal(t, len(machines), 2)
	})
}

func TestWhatEachPauseStops(t *testing.T) {
	s := newSite(t)
	const agent = "  think: {needs: work, agent: reviewer, prompt: Think., mode: autonomous}\n"
	const tidy = "  tidy: {needs: work, run: 'true', always: true}\n"
	s.project("p", "project.yaml", "agents: {default: {runtime: command, command: [echo, fine]}}",
		"workflows/agents.yaml", s.gatedWork(agent), "workflows/plain.yaml", s.gatedWork(tidy), "workflows/quick.yaml", "workspace: none\nnodes: {a: {run: 'true'}}")
	s.project("q", "workflows/quick.yaml", "on: {push: {}}\nnodes: {a: {run: 'true'}}")
	add := func(project, workflow string) string {
		return s.addGoal(project, `"title": "T", "workflow": "`+workflow+`"`)
	}
	isHeld := func(g goals.Page, by string) {
		await(s, "/runs/"+g.Run, func(run runs.Run) bool { return run.Summary == "Waiting, as owner paused "+by+"." })
	}

	// With agents paused, other steps and goals go on.
	thinking := s.working(add("p", "agents"))
	s.want(http.StatusNoContent, s.admin, "POST /api/v1/fleet/pause", api.PauseWish{Scope: backlog.Agents})
	unclaimed := add("p", "agents")
	s.letGo(thinking.ID.String(), 0)
	s.goalIn(add("p", "quick"), backlog.Done)
	isHeld(thinking, "agents")
	equal(t, s.goalWaits(unclaimed, backlog.ByPause, "agents").State, backlog.Todo)
	s.letGo(unclaimed, 0)
	s.want(http.StatusNoContent, s.admin, "POST /api/v1/fleet/resume", api.PauseWish{Scope: backlog.Agents})
	s.goalIn(thinking.ID.String(), backlog.Done)
	s.goalIn(unclaimed, backlog.Done)

	// A project's pause leaves other projects, runs that a person starts and the end of a cancelled run alone. It outlasts the server.
	held, cancelled := s.working(add("p", "plain")), s.working(add("p", "plain"))
	s.want(http.StatusNoContent, s.token("owner", access.Operator, "p"), "POST /api/v1/projects/p/pause", nil)
	s.letGo(held.ID.String(), 0)
	isHeld(held, "the project")
	s.goalIn(add("q", "quick"), backlog.Done)
	s.until(s.start(s.admin, "p", "quick", nil), flow.Succeeded)
	equal(t, as[goals.Page](s.move(http.StatusOK, s.admin, cancelled.ID.String(), backlog.Cancelled, "")).State, backlog.Cancelled)
	equal(t, get[runs.Run](s, "/runs/"+cancelled.Run).Nodes["tidy"].Status, flow.NodeSucceeded)
	s.stop()
	s = s.another(0)
	isHeld(held, "the project")
	equal(t, len(as[limits.Status](s.want(http.StatusOK, s.token("bo", access.Viewer, "q"), "GET /api/v1/fleet", nil)).Pauses), 0)

	s.want(http.StatusNoContent, s.admin, "POST /api/v1/fleet/pause", api.PauseWish{Scope: backlog.Everything})
	s.want(http.StatusNoContent, s.admin, "POST /api/v1/projects/p/resume", nil)
	s.goalWaits(add("q", "quick"), backlog.ByPause, "everything")
	isHeld(held, "everything")
	s.commit("q", "pushed", "")
	pushed := await(s, "/runs?project=q&search=push", func(page api.RunPage) bool { return len(page.Items) > 0 }).Items[0].ID
	equal(t, get[runs.Run](s, "/runs/"+pushed).Summary, "Waiting, as owner paused everything.")
	s.want(http.StatusNoContent, s.admin, "POST /api/v1/fleet/resume", api.PauseWish{Scope: backlog.Everything})
	s.goalIn(held.ID.String(), backlog.Done)
	s.until(pushed, flow.Succeeded)
	equal(t, len(get[api.AuditPage](s, "/audit?type=work_paused").Items), 3)
}

const splitter = `
echo '{"usd": 0}' > "$SLUICE_USAGE"
case $(cat) in
*hopeless*) echo '{"goals": [1, 2]}' ;;
*"sent the work back"*) printf %s '{"goals": [{"title": "One\nline", "description": "First.", "acceptance": ["A"]}, {"title": "Two", "description": "", "acceptance": []}]}' ;;
*) echo '{"goals": [{"title": "Only one"}]}' ;;
esac`

func TestAStewardSplitsAGoalForAPersonToAccept(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site) {
		s.project("p", "project.yaml", "agents: {default: {runtime: command, command: [sh, .sluice/split.sh]}}", "split.sh", splitter, "workflows/gated.yaml", gated)
		add := func(more string) string {
			return s.addGoal("p", `"title": "T", "workflow": "gated", "backlog": true`+more)
		}
		before := add("")
		whole := add(`, "feature": "f", "priority": 2, "params": {"word": "w"}, "depends_on": ["` + before + `"]`)
		later, dependant := add(`, "feature": "f"`), add(`, "depends_on": ["`+whole+`"]`)

		s.want(http.StatusOK, s.admin, "POST /api/v1/goals/"+whole+"/split", api.SplitWish{Comment: "It is hopeless."})
		failed := await(s, "/goals/"+whole, func(g goals.Page) bool { return g.Splitting == "" })
		contains(t, failed.Split.Summary+string(failed.State), "did not have the form", "backlog")

		s.want(http.StatusOK, s.admin, "POST /api/v1/goals/"+whole+"/split", nil)
		s.want(http.StatusConflict, s.admin, "POST /api/v1/goals/"+whole+"/split", nil)
		s.move(http.StatusConflict, s.admin, whole, backlog.Todo, "")
		proposed := await(s, "/goals/"+whole, func(g goals.Page) bool { return g.Split.Request != "" })
		equal(t, fmt.Sprint(proposed.Split.Proposal), "[{One line First. [A]} {Two  []}]")
		equal(t, get[goals.List](s, "/goals").Total, 4)
		s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+proposed.Split.Request+"/decision", api.Decision{Choice: flow.Approve})

		equal(t, s.goalIn(whole, backlog.Cancelled).Reason, "split into g5, g6")
		first, second := s.goal("g5"), s.goal("g6")
		equal(t, fmt.Sprintln(first.State, first.Priority, first.Params, first.DependsOn, first.SplitFrom, first.Acceptance), "backlog 2 map[word:w] [g1] g2 [A]\n")
		equal(t, first.Order < second.Order && second.Order < s.goal(later).Order, true)
		equal(t, fmt.Sprint(s.goal(dependant).DependsOn), "[g5 g6]")

		s.want(http.StatusOK, s.admin, "POST /api/v1/goals/"+later+"/split", nil)
		dropped := as[goals.Page](s.move(http.StatusOK, s.admin, later, backlog.Cancelled, ""))
		equal(t, fmt.Sprintln(dropped.State, dropped.Split.Status), "cancelled cancelled\n")
	})
}

func TestAnAgentAddsReadsAndCancelsGoals(t *testing.T) {
	s := newSite(t)
	const judged = "workspace: none\ninputs: {count: {type: number, default: 1}}\nnodes: {review: {approval: Good?, goal_state: review}}"
	s.project("p", "workflows/w.yaml", judged)
	s.project("q", "workflows/w.yaml", judged)
	foreign := s.addGoal("q", `"title": "Theirs", "workflow": "w"`)
	operator, viewer := s.agent(access.Operator, "p"), s.agent(access.Viewer, "p")
	socket, _ := s.dial(s.admin, "/api/v1/socket", nil)
	for range 2 {
		contains(t, operator.use("add_goal", args{"title": "Ours", "workflow": "w", "key": "k", "params": args{"count": 2}}), `"id":"g2"`, "/goals/g2")
	}
	for message := (api.ChangeMessage{}); !message.Changed; {
		must(0, socket.ReadJSON(&message))
	}
	equal(t, s.goalIn("g2", backlog.Review).CreatedBy, "ann")
	contains(t, viewer.use("list_goals", args{"state": "review"}), "Ours", "!Theirs", "accept or decline")
	contains(t, viewer.use("get_goal", args{"goal": "g2"}), `"status":"waiting_approval"`)
	contains(t, viewer.use("add_goal", args{"title": "T", "workflow": "w"})+viewer.use("cancel_goal", args{"goal": "g2"}), "takes the role operator", "!cancelled")
	contains(t, operator.use("cancel_goal", args{"goal": foreign}), "there is no goal")
	for range 2 {
		contains(t, operator.use("cancel_goal", args{"goal": "g2"}), `"state":"cancelled"`)
	}
}
