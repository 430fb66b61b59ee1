package templates

import (
	"fmt"
	"strconv"

	"sluice/templates/yamldoc"
)

// GoalState is what a goal shows while a node is active.
type GoalState string

// Choices lists the states that a node can give, in the order of a round. The others follow from how the run stands.
func (GoalState) Choices() []string {
	return []string{"in-progress", "qa", "ready-merge", "build", "review"}
}

// The most that a limit on goals can be.
const (
	MaxGoalLimit = 1000
	MaxRounds    = 100
)

// Limits says how many of a project's goals may be under way. Zero stands for the default.
//
//nolint:lll // A struct tag cannot be wrapped.
type Limits struct {
	yamldoc.Origin
	Goals     int            `json:"goals,omitempty" jsonschema:"How many goals are worked on at once. Default: 4."`
	Providers map[string]int `json:"providers,omitempty" jsonschema:"How many of those may have agents of a provider, by its name."`
	Review    int            `json:"review,omitempty" jsonschema:"How many goals may wait for review, with those on their way there. Default: 10."`
	Rounds    int            `json:"rounds,omitempty" jsonschema:"How many rounds in a row a goal gets before a declined review fails it. Default: 5."`
}

func (p *Project) checkLimits(f *yamldoc.File) {
	check := func(at *yamldoc.Node, name string, most int) {
		if at == nil {
			return
		}
		if value, err := strconv.Atoi(at.Text); err == nil && (value < 1 || value > most) {
			hint := fmt.Sprintf("choose a number from 1 to %d; sluice goals pause stops all work", most)
			f.Report(at, fmt.Sprintf("the limit on %s cannot be %d", name, value), hint)
		}
	}
	limits := p.Source.Get("limits")
	check(limits.Get("goals"), "goals", MaxGoalLimit)
	check(limits.Get("review"), "review", MaxGoalLimit)
	check(limits.Get("rounds"), "rounds", MaxRounds)
	for _, entry := range limits.Get("providers").Entries() {
		check(entry.Value, entry.Key.Text, MaxGoalLimit)
	}
}
