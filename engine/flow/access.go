package flow

import "sluice/templates"

// access is how a step uses the workspace. An after-rule judges, and may undo, what one step
// changed. That is only possible if nothing else wrote meanwhile, so such a step works alone.
type access int

const (
	noAccess access = iota
	reader
	writer
	judgedReader
	alone
	accessKinds
)

func (m *StateMachine) accessOf(n *templates.Node, judged bool) access {
	switch {
	case m.State.Origin.Workspace.Kind == templates.NoWorkspace || !n.Kind.HasAttempts():
		return noAccess
	case n.Kind.Calls() && n.ForEach != nil:
		return reader
	case n.Kind.Calls() && (m.Policies.HasAfterRules() || m.Workflow.HasAgent || m.State.Origin.AfterAgent || n.Called.Target != ""),
		n.Kind.Builds() && judged, n.Kind.Delivers(), n.IsWritingAgent():
		return alone
	case !n.Kind.Verifies() && n.Kind != templates.KindAgent:
		return writer
	case judged:
		return judgedReader
	default:
		return reader
	}
}

// holding returns the access that a node has at this moment.
func (m *StateMachine) holding(n *templates.Node) access {
	switch s := m.node(n); {
	case s.Phase == Restoring || s.Changed && (s.Phase == Inspecting || s.Phase == Reviewing):
		return alone
	case s.Phase == Active && (s.tally.running > 0 || s.Judged && s.Acting):
		return m.accessOf(n, s.Judged)
	default:
		return noAccess
	}
}

func (m *StateMachine) mayEnter(n *templates.Node) bool {
	if m.holding(n) != noAccess {
		return true
	}
	switch m.accessOf(n, m.node(n).Judged || m.isJudgedLate(n)) {
	case noAccess:
		return true
	case alone:
		return m.access[reader]+m.access[writer]+m.access[judgedReader]+m.access[alone] == 0
	case writer:
		return m.access[judgedReader]+m.access[alone] == 0
	case judgedReader:
		// Checks that run together must start from one tree, or undoing one would bring back another's change.
		for other := range m.judgedReaders {
			if m.node(other).Before != m.tree() {
				return false
			}
		}
		return m.access[writer]+m.access[alone] == 0
	default:
		return m.access[alone] == 0
	}
}
