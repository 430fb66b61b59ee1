package backlog

import (
	"fmt"
	"strings"
	"testing"

	"sluice/templates"
)

// A word is a person's move, * is one that only the engine makes, and . is none. It is written apart from the table, so that a slip in either shows.
const everyMove = `
             backlog  todo     in-progress  qa  ready-merge  build  review  done    failed  cancelled
backlog      .        queue    .            .   .            .      .       .       .       cancel
todo         shelve   .        *            .   .            .      .       .       .       cancel
in-progress  .        *        .            *   *            *      *       *       *       cancel
qa           .        *        *            .   *            *      *       *       *       cancel
ready-merge  .        *        *            *   .            *      *       *       *       cancel
build        .        *        *            *   *            .      *       *       *       cancel
review       .        decline  *            *   *            *      .       accept  *       cancel
done         .        .        .            .   .            .      .       .       .       .
failed       shelve   retry    *            *   *            *      *       *       .       cancel
cancelled    shelve   retry    .            .   .            .      .       .       .       .`

func TestEveryCellOfTheTableOfMoves(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(everyMove), "\n")
	if got := strings.Join(strings.Fields(rows[0]), " "); got != strings.Join(Todo.Choices(), " ") || len(rows) != len(States)+1 {
		t.Fatalf("the states are %v", States)
	}
	for _, row := range rows[1:] {
		cells := strings.Fields(row)
		for i, want := range cells[1:] {
			from, to := State(cells[0]), States[i]
			t.Run(fmt.Sprint(from, " to ", to), func(t *testing.T) {
				action, refusal := from.ActionTo(to)
				got := string(action)
				if refusal != nil {
					got = map[bool]string{true: "*", false: "."}[strings.Contains(refusal.Error(), "only the engine")]
				}
				if got != want || from != to && from.leadsTo(to) != (want != ".") {
					t.Errorf("got %s (%v), want %s", got, refusal, want)
				}
			})
		}
	}
}

func TestEveryStateOfANodeIsOneOfAClaimedGoal(t *testing.T) {
	for _, state := range templates.GoalState("").Choices() {
		if !State(state).IsClaimed() {
			t.Error(state)
		}
	}
}

func TestWhichLimitHoldsARoundBack(t *testing.T) {
	round := func(project, machine, provider string, slot Slot) Round {
		return Round{Project: project, Machine: machine, Providers: strings.Fields(provider), Slot: slot, HasReview: true}
	}
	open := []Round{round("a", "m1", "x", Held), round("b", "m1", "x y", Held), round("a", "m2", "", GivenUp), round("b", "m2", "", Wanted)}
	fresh, returning := round("a", "m2", "x", ""), round("a", "m2", "x", Wanted)
	for _, c := range []struct {
		round        Round
		installation map[string]int
		project      templates.Limits
		want         string
	}{
		{round: fresh},
		{round: fresh, installation: map[string]int{"global": 4}},
		{round: fresh, installation: map[string]int{"global": 3}, want: "the installation's limit of 3 goals is reached"},
		{round: returning, installation: map[string]int{"global": 3}},
		{round: returning, installation: map[string]int{"global": 2}, want: "the installation's limit of 2 goals is reached"},
		{round: fresh, installation: map[string]int{"machine": 2, "machine:m1": 1}},
		{round: fresh, installation: map[string]int{"machine": 1}, want: "the installation's limit of 1 goal on m2 is reached"},
		{round: fresh, installation: map[string]int{"machine": 1, "machine:m2": 2, "provider:y": 1}},
		{round: fresh, installation: map[string]int{"provider:x": 2}, want: "the installation's limit of 2 goals with agents of x is reached"},
		{round: fresh, installation: map[string]int{"review": 4}, want: "the installation's limit of 4 goals in review, or on the way there, is reached"},
		{round: fresh, project: templates.Limits{Goals: 2, Review: 3, Providers: map[string]int{"x": 2}}},
		{round: fresh, project: templates.Limits{Goals: 1}, want: "the project's limit of 1 goal is reached"},
		{round: fresh, project: templates.Limits{Providers: map[string]int{"x": 1}}, want: "the project's limit of 1 goal with agents of x is reached"},
		{round: fresh, project: templates.Limits{Review: 2}, want: "the project's limit of 2 goals in review, or on the way there, is reached"},
		{round: returning, project: templates.Limits{Review: 2}},
		{round: Round{Project: "a", Machine: "m2"}, project: templates.Limits{Review: 2}},
	} {
		var got string
		if why := (Occupancy{Settings{Limits: c.installation}, open}).Obstacle(&c.round, c.project); why != nil {
			got = why.Text
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
