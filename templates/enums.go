package templates

import "slices"

// Mode says how much runs without asking.
type Mode string

// The modes.
const (
	Supervised Mode = "supervised"
	Hybrid     Mode = "hybrid"
	Autonomous Mode = "autonomous"
)

// Choices lists the modes, strictest first.
func (Mode) Choices() []string { return []string{"supervised", "hybrid", "autonomous"} }

// Stricter returns the stricter of two modes, either of which may be unset.
func (m Mode) Stricter(other Mode) Mode {
	if m == "" || other != "" && slices.Index(m.Choices(), string(other)) < slices.Index(m.Choices(), string(m)) {
		return other
	}
	return m
}

// Workspace is where a run's steps work.
type Workspace string

// The kinds of workspace.
const (
	Worktree    Workspace = "worktree"
	InPlace     Workspace = "inplace"
	NoWorkspace Workspace = "none"
)

// Choices implements yamldoc.Enum.
func (Workspace) Choices() []string { return []string{"worktree", "inplace", "none"} }

// Risk is how much harm a step can do.
type Risk string

// The levels of risk.
const (
	RiskLow    Risk = "low"
	RiskMedium Risk = "medium"
	RiskHigh   Risk = "high"
)

// Choices implements yamldoc.Enum.
func (Risk) Choices() []string { return []string{"low", "medium", "high"} }

// Outcome is how a visit to a node ended.
type Outcome string

// The outcomes. Exhausted is none, but a transition can match it.
const (
	Success   Outcome = "success"
	Failure   Outcome = "failure"
	Timeout   Outcome = "timeout"
	Rejected  Outcome = "rejected"
	Exhausted Outcome = "exhausted"
)

// Outcomes lists the ways in which a visit ends.
var Outcomes = []Outcome{Success, Failure, Timeout, Rejected}

// Choices implements yamldoc.Enum.
func (Outcome) Choices() []string {
	return []string{"success", "failure", "timeout", "rejected", "exhausted"}
}

// Failed reports a failure or a timeout.
func (o Outcome) Failed() bool { return o == Failure || o == Timeout }

// Ending is the status that an end node gives its run.
type Ending string

// Choices implements yamldoc.Enum.
func (Ending) Choices() []string { return []string{"succeeded", "failed", "rejected"} }

// InputType is the type of an input.
type InputType string

// Choices implements yamldoc.Enum.
func (InputType) Choices() []string { return []string{"string", "number", "boolean", "list"} }
