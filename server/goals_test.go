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
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

// addGoal takes the fields of the body, as JSON without its braces.
func (s *site) addGoal(project, fields string) string {
	s.t.Helper()
	return as[goals.Page](s.want(http.StatusCreated, s.admin, "POST /api/v1/projects/"+project+"/goals", "{"+fields+"}")).ID.String()
}

func (s *site) goal(id string) goals.Page {
	s.t.Helper()
	return get[goals.Page](s, "/goals/"+id)
}

func (s *site) goalIn(id string, state backlog.State) goals.Page {
	s.t.Helper()
	return await(s, "/goals/"+id, func(g goals.Page) bool { return g.State == state })
}

// goalWaits returns once a goal gives a reason with some text in it.
func (s *site) goalWaits(id string, cause backlog.Cause, text string) goals.Page {
	s.t.Helper()
	return await(s, "/goals/"+id, func(g goals.Page) bool {
		return g.Why != nil && g.Why.Cause == cause && strings.Contains(g.Why.Text, text)
	})
}

func (s *site) move(status int, token, id string, to backlog.State, comment string) answer {
	s.t.Helper()
	return s.want(status, token, "POST /api/v1/goals/"+id+"/move", goals.Move{To: to, Comment: comment})
}

// letGo ends the step of a gatedWork goal, with an exit code.
func (s *site) letGo(id string, code int) {
	must(0, os.WriteFile(filepath.Join(s.dir, id), fmt.Append(nil, code), 0o600))
}

// gatedWork is a workflow whose step works until letGo, and notes that it started.
func (s *site) gatedWork(more string) string {
	return `
workspace: none
inputs: {goal_id: {}, task: {}}
env: {DIR: "` + s.dir + `"}
nodes:
  work:
    idempotent: true
    run: |
      echo "$INPUT_GOAL_ID" >> "$DIR/started"
      until [ -s "$DIR/$INPUT_GOAL_ID" ]; do sleep 0.02; done
      code=$(cat "$DIR/$INPUT_GOAL_ID"); rm "$DIR/$INPUT_GOAL_ID"; exit "$code"
` + more
}

const reviewed = "  review: {needs: work, approval: Good?, goal_state: review}\n"

func (s *site) started() string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "started"))
	return strings.Join(strings.Fields(string(data)), " ")
}

func (s *site) working(id string) goals.Page {
	s.t.Helper()
	g := s.goalIn(id, backlog.InProgress)
	await(s, "/runs/"+g.Run, func(run runs.Run) bool { return run.Nodes["work"].Status == flow.NodeRunning })
	return g
}

func onBothDatabases(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newSite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, newSite(t, onDatabase(storetest.Postgres(t)))) })
}

func TestGoalsAreClaimedByPriorityDependencyAndFeature(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site) {
		s.project("p", "project.yaml", "limits: {goals: 1}", "workflows/w.yaml", s.gatedWork(reviewed))
		s.want(http.StatusNoContent, s.admin, "POST /api/v1/projects/p/pause", nil)
		low := s.addGoal("p", `"title": "Low", "workflow": "w", "priority": -1`)
		first := s.addGoal("p", `"title": "First", "workflow": "w", "feature": "f"`)
		second := s.addGoal("p", `"title": "Second", "workflow": "w", "feature": "f", "priority": 5`)
		after := s.addGoal("p", `"title": "After", "workflow": "w", "priority": 9, "depends_on": ["`+first+`"]`)
		shelved := s.addGoal("p", `"title": "Shelved", "workflow": "w", "backlog": true`)
		s.goalWaits(low, backlog.ByPause, "owner paused the project")
		s.goalWaits(second, backlog.ByFeature, first)
		s.goalWaits(after, backlog.ByDependency, first+" (todo)")
		s.goalWaits(shelved, backlog.ByBacklog, "")
		s.want(http.StatusNoContent, s.admin, "POST /api/v1/projects/p/resume", nil)

		s.working(first)
		s.goalWaits(low, backlog.ByLimit, "the project's limit of 1 goal is reached")
		// A goal in review gives up its slot and lets its feature go on, but is not done.
		s.letGo(first, 0)
		s.working(second)
		s.goalWaits(after, backlog.ByDependency, first+" (review)")
		s.move(http.StatusOK, s.admin, first, backlog.Done, "")
		s.letGo(second, 1)
		s.letGo(after, 0)
		s.letGo(low, 0)
		s.goalIn(low, backlog.Review)
		equal(t, s.started(), strings.Join([]string{first, second, after, low}, " "))
		contains(t, s.goal(second).Reason, "work failed")

		var counts []string
		for _, column := range get[goals.Board](s, "/board?limit=1").Columns {
			if column.Total > 0 {
				counts = append(counts, fmt.Sprint(column.State, " ", column.Total, " ", column.Items[0].ID))
			}
			if column.Next != "" {
				equal(t, get[goals.List](s, "/goals?state=review&cursor="+column.Next).Items[0].ID.String(), low)
			}
		}
		equal(t, strings.Join(counts, ", "), "backlog 1 g5, review 2 g4, done 1 g2, failed 1 g3")
		equal(t, get[goals.List](s, "/goals?feature=f&search=SEC&workflow=w&project=p").Total, 1)
		var moves []string
		for _, entry := range get[api.AuditPage](s, "/audit?type=goal_moved").Items {
			if entry.Subject == first {
				moves = append(moves, entry.Actor+": "+entry.Result)
			}
		}
		equal(t, strings.Join(moves, "; "), "owner: review → done; sluice: in-progress → review; sluice: todo → in-progress")
	})
}

func TestAReviewIsAnOrdinaryDecisionAndADeclineStartsARound(t *testing.T) {
	s := newSite(t)
	s.project("p", "project.yaml", "limits: {rounds: 2}", "workflows/w.yaml", `
workspace: none
inputs: {task: {}, comment: {default: none}, qa: {default: before-merge}, acceptance: {type: list}, extra: {type: number}}
nodes:
  call: {workflow: judge}`, "workflows/judge.yaml", "nodes: {review: {approval: Good?, approvers: [ann], goal_state: review}}")
	id := s.addGoal("p", `"title": "Paint", "description": "The fence.", "acceptance": ["It is green"], "workflow": "w", "params": {"extra": 2}`)
	g, ann := s.goalWaits(id, backlog.ByPerson, "ann"), s.token("ann", access.Operator)
	equal(t, fmt.Sprint(g.State, g.Moves), "review[{cancelled cancel}]")
	s.move(http.StatusConflict, s.admin, id, backlog.Done, "")
	s.move(http.StatusConflict, ann, id, backlog.Failed, "")
	equal(t, len(as[goals.Page](s.want(http.StatusOK, ann, "GET /api/v1/goals/"+id, nil)).Moves), 3)
	equal(t, len(as[goals.Page](s.want(http.StatusOK, s.token("ann", access.Viewer), "GET /api/v1/goals/"+id, nil)).Moves), 0)

	s.want(http.StatusOK, ann, "PATCH /api/v1/goals/"+id, `{"qa": "after-merge"}`)
	s.move(http.StatusOK, ann, id, backlog.Todo, "Too dark")
	next := await(s, "/goals/"+id, func(g goals.Page) bool { return g.Round == 2 && g.Review != "" })
	inputs := get[runs.Run](s, "/runs/"+next.Run).Inputs
	contains(t, fmt.Sprint(inputs), "Paint\n\nThe fence.\n\nAcceptance criteria:\n- It is green\n\n", "reverted:\nToo dark", "comment:Too dark", "acceptance:[It is green]", "extra:2")
	equal(t, fmt.Sprintln(next.Rounds[0].QA, next.Rounds[1].QA, *next.Rounds[0].Declined, next.Rounds[0].Rebuild), "before-merge after-merge {ann Too dark} skipped\n")
	s.want(http.StatusConflict, ann, "POST /api/v1/goals/"+id+"/move", goals.Move{To: backlog.Done, Request: g.Review})

	// The inbox decides the same request.
	s.want(http.StatusOK, ann, "POST /api/v1/requests/"+next.Review+"/decision", api.Decision{Choice: flow.Reject, Comment: "No"})
	contains(t, s.goalIn(id, backlog.Failed).Reason, "limit on rounds")
	s.move(http.StatusOK, ann, id, backlog.Todo, "")
	await(s, "/goals/"+id, func(g goals.Page) bool { return g.Round == 3 && g.Review != "" })
	equal(t, as[goals.Page](s.move(http.StatusOK, ann, id, backlog.Done, "")).State, backlog.Done)
	s.move(http.StatusConflict, ann, id, backlog.Todo, "")
	s.want(http.StatusConflict, ann, "PATCH /api/v1/goals/"+id, `{"priority": 1}`)
}

func TestWorkThatComesBackWaitsForASlot(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site) {
		s.project("p", "project.yaml", "limits: {goals: 1}", "workflows/w.yaml", s.gatedWork(reviewed))
		add := func() string { return s.addGoal("p", `"title": "Some work", "workflow": "w"`) }
		failing, judged, busy, last := add(), add(), add(), add()
		s.letGo(failing, 1)
		s.letGo(judged, 0)
		s.working(busy)
		s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+s.goal(failing).Run+"/resume", nil)
		s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+s.goal(judged).Review+"/decision", api.Decision{Choice: flow.Retry})
		for _, id := range []string{failing, judged} {
			g := s.goalWaits(id, backlog.ByLimit, "limit of 1")
			equal(t, g.State, backlog.InProgress)
			contains(t, g.Rounds[0].Summary, "limit of 1")
			s.letGo(id, 0)
		}
		equal(t, s.started(), "g1 g2 g3")
		s.letGo(busy, 1)
		s.working(last)
		equal(t, s.goal(failing).State+s.goal(judged).State, backlog.Review+backlog.Review)

		// Once a goal has moved on, its old run is over.
		old := s.goal(busy).Run
		s.move(http.StatusOK, s.admin, busy, backlog.Backlog, "")
		contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/runs/"+old+"/resume", nil).body, "has moved on")
		s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+s.goal(last).Run+"/cancel", nil)
		s.goalIn(last, backlog.Cancelled)
	})
}

func TestBadGoalsAreRefused(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/gated.yaml", gated)
	s.project("q", "workflows/gated.yaml", gated)
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/KEY", api.SecretValue{Value: "very-secret-value"})
	const base = `"title": "T", "workflow": "gated", "backlog": true`
	first, second := s.addGoal("p", base+`, "feature": "f", "key": "k"`), s.addGoal("p", base+`, "feature": "f"`)
	third, foreign := s.addGoal("p", base+`, "depends_on": ["`+second+`"]`), s.addGoal("q", base)
	equal(t, as[goals.Page](s.want(http.StatusOK, s.admin, "POST /api/v1/projects/p/goals", "{"+base+`, "key": "k"}`)).ID.String(), first)
	for fields, cause := range map[string]string{
		`"title": " "`: "one line", `"title": "a\nb"`: "one line", `"title": "U", "key": "k"`: "another title",
		`"workflow": "gatd"`: "commit it first", `"workflow": ""`: "needs a workflow", `"workflow": "../project"`: "commit it first",
		`"params": {"wrd": 1}`: "did you mean", `"mode": "autonomous"`: "tightened", `"mode": "fast"`: "no mode",
		`"qa": "after-merge"`: "no input qa", `"qa": "never"`: "no QA", `"priority": 1001`: "priority", `"order": 2`: "in a feature",
		`"depends_on": ["g99"]`: "no goal g99", `"depends_on": ["` + foreign + `"]`: "no goal", `"depends_on": ["x"]`: "not the id",
		`"acceptance": [""]`: "empty", `"description": "a\u0000"`: "UTF-8", `"description": "use very-secret-value"`: "secrets",
		`"description": "` + strings.Repeat("x", backlog.MaxTextBytes+1) + `"`: "32 KB",
		`"feature": "f", "order": 1, "depends_on": ["` + third + `"]`:          "wait for itself",
	} {
		contains(t, as[api.Error](s.call(s.admin, "POST /api/v1/projects/p/goals", "{"+base+", "+fields+"}")).Error, cause)
	}
	for _, c := range [][3]string{
		{"PATCH /api/v1/goals/" + first, `{"depends_on": ["` + third + `"]}`, "g1 → g3 → g2 → g1"},
		{"PATCH /api/v1/goals/" + first, `{"depends_on": ["` + first + `"]}`, "itself"},
		{"PATCH /api/v1/goals/" + first, `{}`, "no field"},
		{"POST /api/v1/goals/" + first + "/move", `{"to": "todo", "from": "failed"}`, "not in failed"},
		{"POST /api/v1/goals/" + first + "/move", `{"to": "finished"}`, "no state"},
		{"POST /api/v1/goal-batches/change", `{"goals": ["g1"], "to": "done"}`, "only to backlog or todo"},
		{"POST /api/v1/goal-batches/cancel", `{"goals": []}`, "from 1 to 500"},
		{"PUT /api/v1/fleet/limits", `{"name": "provider", "most": 1}`, "no limit"},
		{"PUT /api/v1/fleet/limits", `{"name": "global", "most": -1}`, "from 1"},
		{"POST /api/v1/fleet/pause", `{"scope": "project"}`, "cannot be paused"},
		{"GET /api/v1/goals?cursor=1_x", "", "cursor"},
		{"GET /api/v1/goals/0", "", "no goal"},
	} {
		contains(t, as[api.Error](s.call(s.admin, c[0], c[1])).Error, c[2])
	}
	equal(t, get[goals.List](s, "/goals").Total, 4)

	last := foreign
	for i := range 12 {
		if last = s.addGoal("q", base+`, "depends_on": ["`+last+`"]`); i >= 10 {
			cycle := as[api.Error](s.call(s.admin, "PATCH /api/v1/goals/"+foreign, `{"depends_on": ["`+last+`"]}`))
			contains(t, cycle.Error, []string{"g6 → g5 → g4", "g6 and 1 more"}[i-10])
		}
	}
}

func TestAGoalThatCannotStartSaysWhyAndHoldsUpNoOther(t *testing.T) {
	s := newSite(t)
	const sound = "workspace: none\nnodes: {a: {run: 'true'}}"
	s.project("p", "workflows/lacking.yaml", "workspace: none\nnodes: {a: {run: 'true', secrets: [KEY]}}", "workflows/sound.yaml", sound)
	refused := s.addGoal("p", `"title": "T", "workflow": "lacking", "priority": 1`)
	s.goalIn(s.addGoal("p", `"title": "T", "workflow": "sound"`), backlog.Done)
	equal(t, s.goalWaits(refused, backlog.ByRefusal, "the secret KEY").State, backlog.Todo)
	s.commit("p", "workflows/lacking.yaml", sound)
	equal(t, s.goalIn(refused, backlog.Done).Round, 1)
}

func TestBulkOperationsReportEachGoal(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *site) {
		s.project("p", "project.yaml", "limits: {goals: 2}", "workflows/w.yaml", s.gatedWork(reviewed))
		add := func(more string) string { return s.addGoal("p", `"title": "T", "workflow": "w"`+more) }
		done, judged := add(""), add("")
		s.letGo(done, 0)
		s.letGo(judged, 0)
		s.goalIn(judged, backlog.Review)
		s.goalIn(done, backlog.Review)
		s.move(http.StatusOK, s.admin, done, backlog.Done, "")
		busy := s.working(add(`, "feature": "f"`))
		all := []string{done, judged, busy.ID.String(), add(`, "feature": "f"`), add(`, "feature": "f", "backlog": true`), "g99"}
		results := func(batch string, body any) (text string) {
			for _, r := range as[[]goals.Result](s.want(http.StatusOK, s.admin, "POST /api/v1/goal-batches/"+batch, body)) {
				text += fmt.Sprintf("%s/%s ", r.Result, r.State)
			}
			return text
		}
		equal(t, results("change", goals.BulkChange{Goals: all, Set: backlog.Patch{Priority: new(3)}, To: backlog.Todo}), "refused/done refused/review refused/in-progress changed/todo changed/todo refused/ ")
		equal(t, s.goal(all[2]).Priority*10+s.goal(all[3]).Priority, 3)
		equal(t, results("cancel", goals.BulkCancel{Goals: all, Reason: "Enough"}), "unchanged/done cancelled/cancelled cancelled/cancelled cancelled/cancelled cancelled/cancelled refused/ ")
		equal(t, get[runs.Run](s, "/runs/"+busy.Run).Status, flow.Cancelled)
		equal(t, s.goal(all[3]).Round+s.goal(all[4]).Round, 0)
		contains(t, s.goal(all[2]).Reason+s.goal(all[3]).Reason, "cancelled by owner: Enoughcancelled by owner: Enough")
	})
}

func TestARetryCommentReachesAGoalThatHasHadNoRound(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/goal.yaml", s.gatedWork(""))
	id := s.addGoal("p", `"title": "T", "workflow": "goal", "backlog": true`)
	s.move(http.StatusOK, s.admin, id, backlog.Cancelled, "")
	s.move(http.StatusOK, s.admin, id, backlog.Todo, "Mind the rounding")
	equal(t, get[runs.Run](s, "/runs/"+s.working(id).Run).Inputs["task"], any("T\n\nWhat a person added:\nMind the rounding"))
	s.letGo(id, 0)
}

func TestTheLimitOnEachMachineIsListedSoThatItCanBeEmptied(t *testing.T) {
	s := newSite(t)
	ofMachines := func() (found []string) {
		for _, limit := range get[limits.Status](s, "/fleet").Limits {
			if kind, _, _ := strings.Cut(limit.Name, ":"); kind == backlog.MachineLimit {
				found = append(found, fmt.Sprint(limit.Most, limit.IsDefault))
			}
		}
		return found
	}
	s.call(s.admin, "PUT /api/v1/fleet/limits", `{"name": "machine", "most": 3}`)
	equal(t, strings.Join(ofMachines(), ", "), "3 true, 3 false")
	s.call(s.admin, "PUT /api/v1/fleet/limits", `{"name": "machine", "most": 0}`)
	equal(t, strings.Join(ofMachines(), ", "), "8 true")
}
