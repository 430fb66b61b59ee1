package flow

import (
	"slices"

	"sluice/templates"
)

// Withheld names the steps that may not start for a reason outside the run: a pause of its project, or a limit on goals.
type Withheld int

// The sets of steps that can be withheld.
const (
	NoSteps Withheld = iota
	AgentSteps
	AllSteps
)

// withholdStep reports whether a node's attempt may not start. If so, it notes that for IsWithheld.
// A run that is ending may still clean up, so that a cancel waits for nothing but an agent.
func (m *StateMachine) withholdStep(n *templates.Node) bool {
	if m.world.Withheld == NoSteps || n.Kind.Calls() {
		return false
	}
	isWithheld := n.IsAgent() || m.world.Withheld == AllSteps && m.run().Ending == nil
	if isWithheld {
		m.isWithheld = true
	}
	return isWithheld
}

// withholdSetup reports whether the workspace may not be made yet, and notes that for IsWithheld.
func (m *StateMachine) withholdSetup() bool {
	m.isWithheld = m.world.Withheld == AllSteps
	return m.isWithheld
}

// IsWithheld reports whether World.Withheld kept a step from starting at the latest fact.
func (m *StateMachine) IsWithheld() bool { return m.isWithheld }

// IsStalled reports whether work is due while none runs, which only something outside the run can cause.
// atAgent says that the work is an agent's.
func (m *StateMachine) IsStalled() (stalled, atAgent bool) {
	run := m.run()
	if m.isHalted() || run.Status.IsFinal() || run.Preparing || m.tasks.running > 0 {
		return false, false
	}
	if !run.Prepared {
		return true, false
	}
	i := slices.IndexFunc(m.Workflow.Order, m.wantsSlot)
	if i < 0 {
		return false, false
	}
	return true, m.Workflow.Order[i].IsAgent()
}
