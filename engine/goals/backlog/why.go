package backlog

import (
	"fmt"
	"strings"
)

// Cause is a kind of reason for which a goal is not being worked on.
type Cause string

// The causes.
const (
	ByBacklog    Cause = "backlog"
	ByDependency Cause = "dependency"
	ByFeature    Cause = "feature"
	ByLimit      Cause = "limit"
	ByPause      Cause = "pause"
	ByRefusal    Cause = "refusal"
	BySplit      Cause = "split"
	ByPerson     Cause = "person"
	// ByServer says that nothing is in its way, and that it takes a server to claim it.
	ByServer Cause = "server"
)

// Why says why a goal is not being worked on.
type Why struct {
	Cause Cause  `json:"cause"`
	Text  string `json:"text"`
	// Goals are those that it waits for, and Limit is the name of the one that is reached.
	Goals []ID   `json:"goals,omitempty"`
	Limit string `json:"limit,omitempty"`
}

// Error makes it the error of a claim.
func (w *Why) Error() string { return w.Text }

// Blocker is a goal that another waits for.
type Blocker struct {
	ID    ID
	State State
}

// Blockers are the dependencies that are not done, and the nearest earlier goal of the feature that is not in review, done or cancelled.
type Blockers struct {
	Dependencies []Blocker
	Earlier      *Blocker
}

// Why explains what blocks the goal, or returns nil if nothing does.
func (b Blockers) Why() *Why {
	const mostNamed = 3
	switch {
	case b.Dependencies != nil:
		why, names := &Why{Cause: ByDependency}, []string{}
		for i, needed := range b.Dependencies {
			why.Goals = append(why.Goals, needed.ID)
			if i < mostNamed {
				names = append(names, fmt.Sprintf("%s (%s)", needed.ID, needed.State))
			} else if i == mostNamed {
				names = append(names, fmt.Sprintf("and %d more", len(b.Dependencies)-mostNamed))
			}
		}
		why.Text = "it depends on " + strings.Join(names, ", ")
		return why
	case b.Earlier != nil:
		text := fmt.Sprintf("%s (%s) comes before it in its feature", b.Earlier.ID, b.Earlier.State)
		return &Why{Cause: ByFeature, Goals: []ID{b.Earlier.ID}, Text: text}
	default:
		return nil
	}
}
