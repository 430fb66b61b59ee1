package flow

import "sluice/templates"

// access is how a step uses the workspace. An after-rule judges what one step changed, and may undo it.
// That is only possible if nothing else wrote meanwhile, so the kinds of access exclude each other like locks.
type access int

const (
	noAccess access = iota
	// A reader is not expected to change files.
	reader
	// A writer may change files, and no rule will judge that.
	writer
	// A judgedReader is not expected to change files, and a rule will judge it if it does.
	judgedReader
	// A step with exclusive access has the workspace to itself.
	exclusive
	accessKinds
)

// neededAccess returns the access that a node's attempts need. isJudged says that an after-rule may apply to them.
func (v *runView) neededAccess(n *templates.Node, isJudged bool) access {
	switch {
	case v.workspaceKind() == templates.NoWorkspace || !n.Kind.HasAttempts():
		return noAccess
	case n.Kind.Calls() && n.WorksOnACopy():
		return reader
	case n.Kind.Calls() && v.mayCallExclusiveStep(n), n.Kind.Builds() && isJudged, n.Kind.Delivers(), n.IsWritingAgent():
		return exclusive
	case !n.Kind.Verifies() && n.Kind != templates.KindAgent:
		return writer
	case isJudged:
		return judgedReader
	default:
		return reader
	}
}

// mayCallExclusiveStep reports whether a called workflow may have a step that is judged, or that delivers.
func (v *runView) mayCallExclusiveStep(call *templates.Node) bool {
	mayBeJudged := v.Policies.HasAfterRules() || v.Workflow.HasAgent || v.State.Origin.AfterAgent
	return mayBeJudged || call.Called.Target != ""
}

// heldAccess returns the access that a node has at this moment. A judged step keeps its access between attempts.
func (v *runView) heldAccess(n *templates.Node) access {
	s := v.node(n)
	switch {
	case s.Phase == Restoring, s.Changed && (s.Phase == Inspecting || s.Phase == Reviewing):
		return exclusive
	case s.Phase == Active && (s.tally.running > 0 || s.Judged && s.Acting):
		return v.neededAccess(n, s.Judged)
	default:
		return noAccess
	}
}

// canGetAccess reports whether a node has the access that it needs, or could take it beside the steps that are at work.
func (m *StateMachine) canGetAccess(n *templates.Node) bool {
	if m.heldAccess(n) != noAccess {
		return true
	}
	isJudged := m.node(n).Judged || m.policy().isJudgedLate(n)
	switch m.neededAccess(n, isJudged) {
	case reader:
		return m.access[exclusive] == 0
	case writer:
		return m.access[judgedReader]+m.access[exclusive] == 0
	case judgedReader:
		// Checks that run together must start from one tree, or undoing one would bring back another's change.
		for other := range m.judgedReaders {
			if m.node(other).Before != m.tree() {
				return false
			}
		}
		return m.access[writer]+m.access[exclusive] == 0
	case exclusive:
		return m.access[reader]+m.access[writer]+m.access[judgedReader]+m.access[exclusive] == 0
	case noAccess, accessKinds:
	}
	return true
}
