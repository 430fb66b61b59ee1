package flow

import (
	"slices"

	"sluice/templates"
)

// Withheld names the steps that may not start, for a reason outside the run: a pause of its project, or a limit on goals.
type Withheld int

// The degrees of it.
const (
	NoSteps Withheld = iota
	AgentSteps
	AllSteps
)

// withholds lets a run that is ending clean up, so that a cancel waits for nothing but an agent.
func (m *StateMachine) withholds(n *templates.Node) bool {
	switch {
	case m.world.Withheld == NoSteps || n.Kind.Calls():
		return false
	case n.IsAgent() || m.world.Withheld == AllSteps && m.run().Ending == nil:
		m.isWithheld = true
		return true
	default:
		return false
	}
}

func (m *StateMachine) withholdsSetup() bool {
	m.isWithheld = m.world.Withheld == AllSteps
	return m.isWithheld
}

// IsWithheld reports whether a step would have started at the last fact, but for World.Withheld.
func (m *StateMachine) IsWithheld() bool { return m.isWithheld }

// IsStalled reports whether work is due while none runs, and whether that is an agent's. Only something outside the run keeps it so.
func (m *StateMachine) IsStalled() (stalled, atAgent bool) {
	run := m.run()
	if m.halted() || run.Status.IsFinal() || run.Preparing || m.tasks.running > 0 {
		return false, false
	}
	if !run.Prepared {
		return true, false
	}
	i := slices.IndexFunc(m.Workflow.Order, m.wantsSlot)
	return i >= 0, i >= 0 && m.Workflow.Order[i].IsAgent()
}
