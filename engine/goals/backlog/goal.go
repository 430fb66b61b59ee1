// Package backlog holds the rules of goals: which moves there are, when a goal may be claimed, and how it follows its run.
//
// A [Goal] changes state only through [Goal.Take], which checks the table of moves (moves.go). Each run for a goal is a [Round].
// A [Claim] starts a round if the goal's dependencies and the limits allow it, and [Progress] moves the goal as the run goes on.
// The package knows no database and starts nothing: it reads and writes through a [Tx].
package backlog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// ID numbers a goal within the installation. It is written g12.
type ID int64

func (id ID) String() string { return "g" + strconv.FormatInt(int64(id), 10) }

// ParseID reads g12, or 12.
func ParseID(text string) (ID, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "g"), 10, 63)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%.80q is not the id of a goal, such as g12", text)
	}
	return ID(number), nil
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Join words a list of goals.
func Join(ids []ID, between string) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.String()
	}
	return strings.Join(names, between)
}

// State is a column of the board.
type State string

// The states.
const (
	Backlog    State = "backlog"
	Todo       State = "todo"
	InProgress State = "in-progress"
	InQA       State = "qa"
	ReadyMerge State = "ready-merge"
	Build      State = "build"
	Review     State = "review"
	Done       State = "done"
	Failed     State = "failed"
	Cancelled  State = "cancelled"
)

// States lists them in the order of the board.
var States = []State{Backlog, Todo, InProgress, InQA, ReadyMerge, Build, Review, Done, Failed, Cancelled}

// Choices lists the states.
func (State) Choices() []string {
	names := make([]string, len(States))
	for i, state := range States {
		names[i] = string(state)
	}
	return names
}

// IsClaimed reports whether a goal in this state has a round that has not ended.
func (s State) IsClaimed() bool {
	return s == InProgress || s == InQA || s == ReadyMerge || s == Build || s == Review
}

// HasEnded reports whether nothing more happens to a goal in this state without a person.
func (s State) HasEnded() bool { return s == Done || s == Failed || s == Cancelled }

func (s State) isAfter(other State) bool {
	return slices.Index(States, s) > slices.Index(States, other)
}

// QA says when a goal's change is judged.
type QA string

// The choices of QA.
const (
	BeforeMerge QA = "before-merge"
	AfterMerge  QA = "after-merge"
)

// Choices lists them.
func (QA) Choices() []string { return []string{string(BeforeMerge), string(AfterMerge)} }

// Goal is what a list shows of a goal.
type Goal struct {
	ID ID `json:"id"`
	// Project is a path.
	Project string `json:"project"`
	Title   string `json:"title"`
	State   State  `json:"state"`
	// Priority is higher for a goal that is claimed sooner.
	Priority  int            `json:"priority"`
	DependsOn []ID           `json:"depends_on,omitempty"`
	Feature   string         `json:"feature,omitempty"`
	Order     int            `json:"order,omitempty"`
	Workflow  string         `json:"workflow"`
	Mode      templates.Mode `json:"mode,omitempty"`
	QA        QA             `json:"qa,omitempty"`
	Key       string         `json:"key,omitempty"`
	CreatedBy string         `json:"created_by"`
	CreatedAt time.Time      `json:"created_at"`
	MovedAt   time.Time      `json:"moved_at"`

	// Round numbers the latest round, and Run is its run.
	Round     int            `json:"round"`
	Run       string         `json:"run,omitempty"`
	RunStatus flow.RunStatus `json:"run_status,omitempty"`
	// Reason says how it came to its state, where that is not plain.
	Reason string `json:"reason,omitempty"`
	// Splitting is the run in which a Steward splits it, until that ends.
	Splitting string `json:"splitting,omitempty"`
	SplitFrom ID     `json:"split_from,omitempty"`
	SplitInto []ID   `json:"split_into,omitempty"`

	Books `json:"-"`
}

// Books is what only the engine reads of a goal.
type Books struct {
	// Revision grows with each change, so that a claim can tell that what it planned still holds.
	Revision int `json:"revision"`
	// Streak counts the rounds since a person last gave the goal a fresh start.
	Streak int `json:"streak,omitempty"`
	// Refusal is why its run could not start, and NotBefore when that is tried again.
	Refusal   string    `json:"-"`
	NotBefore time.Time `json:"-"`
}

// Brief holds the long texts of a goal.
type Brief struct {
	Description string      `json:"description,omitempty"`
	Acceptance  []string    `json:"acceptance,omitempty"`
	Params      expr.Values `json:"params,omitempty"`
	// Comment is what a person said about the last round.
	Comment string `json:"comment,omitempty"`
}

// Tx is the goals of an installation, within one transaction. It keeps the first error of the database, and the transaction then fails.
type Tx interface {
	Goal(ID) (Goal, bool)
	// Save gives a new goal its id.
	Save(*Goal)
	SaveDependencies(*Goal)
	Brief(ID) Brief
	SaveBrief(*Goal, Brief)
	// Blockers returns what keeps some goals from their turn.
	Blockers(...ID) map[ID]Blockers
	Dependants(ID) []ID
	// Unfinished returns a project's goals that are not done, with only their ids, dependencies, features and orders.
	Unfinished(project string) []Goal
	LastOrder(project, feature string) int
	// MakeRoom raises the order of the goals that follow one in its feature.
	MakeRoom(after *Goal, by int)

	Round(run string) (Round, bool)
	SaveRound(*Round)
	Occupancy() Occupancy
	Record(Act)
}

// Act is a line for the audit log.
type Act struct {
	Type, Actor     string
	At              time.Time
	Goal            *Goal
	Result, Comment string
}
