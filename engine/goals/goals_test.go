package goals_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/engine/enginetest"
	"sluice/engine/errs"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
)

var check = enginetest.Check

const reviewed = "inputs: {task: {}}\nworkspace: none\nnodes: {review: {approval: Is it met?, goal_state: review}}"

// board is a project whose goals go straight to review.
type board struct {
	*enginetest.Installation
	t *testing.T
}

func newBoard(t *testing.T, files map[string]string) board {
	if files["workflows/goal.yaml"] == "" {
		files["workflows/goal.yaml"] = reviewed
	}
	b := board{Installation: enginetest.New(t, files), t: t}
	b.StartLoops(t.Context(), "")
	return b
}

func (b board) add(title string, dependsOn ...backlog.ID) backlog.ID {
	b.t.Helper()
	request := goals.AddRequest{Patch: backlog.Patch{Title: &title, Workflow: new("goal"), DependsOn: &dependsOn}}
	page, _, err := b.Goals.Add(b.t.Context(), enginetest.Admin, b.Project.Path, request)
	check(b.t, err)
	return page.ID
}

func (b board) get(id backlog.ID) *goals.Page {
	b.t.Helper()
	page, err := b.Goals.Get(b.t.Context(), enginetest.Admin, id.String())
	check(b.t, err)
	return page
}

func (b board) move(id backlog.ID, to backlog.State) {
	b.t.Helper()
	_, err := b.Goals.Move(b.t.Context(), enginetest.Admin, id.String(), goals.Move{To: to})
	check(b.t, err)
}

// await waits until a goal is in a state, in some round.
func (b board) await(id backlog.ID, state backlog.State, round int) {
	b.t.Helper()
	b.Await(fmt.Sprint(state, " ", round), func() any {
		page := b.get(id)
		return fmt.Sprint(page.State, " ", len(page.Rounds))
	})
}

// awaitWhy waits until the reason that a goal gives for waiting has some text.
func (b board) awaitWhy(id backlog.ID, text string) {
	b.t.Helper()
	b.Await(text, func() any {
		why := b.get(id).Why
		if why != nil && strings.Contains(why.Text, text) {
			return text
		}
		return why
	})
}

func TestAGoalIsClaimedOnlyOnceItsDependencyIsDone(t *testing.T) {
	t.Parallel()
	b := newBoard(t, map[string]string{})
	first := b.add("Add the table")
	second := b.add("Fill the table", first)
	b.await(first, backlog.Review, 1)
	b.awaitWhy(second, first.String())

	// To decline starts another round, and the second goal goes on waiting.
	b.move(first, backlog.Todo)
	b.await(first, backlog.Review, 2)
	b.await(second, backlog.Todo, 0)

	b.move(first, backlog.Done)
	b.await(second, backlog.Review, 1)
}

func TestAGoalCannotComeToWaitForItself(t *testing.T) {
	t.Parallel()
	b := newBoard(t, map[string]string{})
	check(t, b.Limits.PauseWork(t.Context(), enginetest.Admin, backlog.Everything, "", true))
	first := b.add("Add the table")
	second := b.add("Fill the table", first)
	edit := goals.Edit{Patch: backlog.Patch{DependsOn: &[]backlog.ID{second}}}
	_, err := b.Goals.Change(t.Context(), enginetest.Admin, first.String(), edit)
	if !errs.IsRefusal(err) || !strings.Contains(err.Error(), "would wait for itself") || len(b.get(first).DependsOn) > 0 {
		t.Errorf("got %v, and it depends on %v", err, b.get(first).DependsOn)
	}
}

func TestALimitHoldsAGoalBackUntilTheProjectFileRaisesIt(t *testing.T) {
	t.Parallel()
	b := newBoard(t, map[string]string{
		"project.yaml":        "limits: {goals: 1}",
		"workflows/goal.yaml": "inputs: {task: {}}\nworkspace: none\nnodes: {work: {wait: 1h}}",
	})
	first := b.add("Add the table")
	second := b.add("Add the index")
	b.await(first, backlog.InProgress, 1)
	b.awaitWhy(second, "limit of 1 goal is reached")
	b.await(second, backlog.Todo, 0)

	b.Commit("Allow two", map[string]string{"project.yaml": "limits: {goals: 2}"})
	b.await(second, backlog.InProgress, 1)

	b.move(first, backlog.Cancelled)
	b.await(first, backlog.Cancelled, 1)
}

func TestAGoalThatCannotStartSaysWhyAndIsTriedAgainWhenTheBranchMoves(t *testing.T) {
	t.Parallel()
	b := newBoard(t, map[string]string{"workflows/goal.yaml": "inputs: {task: {}}\nworkspace: none\nnodes: {a: {run: 'true', secrets: TOKEN}}"})
	goal := b.add("Add the table")
	b.awaitWhy(goal, "the secret TOKEN has no value")
	b.Commit("Do without the secret", map[string]string{"workflows/goal.yaml": reviewed})
	b.await(goal, backlog.Review, 1)
}

func TestNoGoalIsClaimedDuringAPause(t *testing.T) {
	t.Parallel()
	b := newBoard(t, map[string]string{})
	check(t, b.Limits.PauseWork(t.Context(), enginetest.Admin, backlog.OneProject, b.Project.Path, true))
	goal := b.add("Add the table")
	b.awaitWhy(goal, "paused")
	b.await(goal, backlog.Todo, 0)
	check(t, b.Limits.PauseWork(t.Context(), enginetest.Admin, backlog.OneProject, b.Project.Path, false))
	b.await(goal, backlog.Review, 1)
}
