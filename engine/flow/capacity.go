package flow

import "sluice/templates"

// This file keeps steps from starting while the machine has no capacity for them. The driver keeps their places in its queue.
// A step that waits here has not started. So its time does not run, and a crash or a pause leaves nothing to ask about.

// QueueChanged says that a node waits for capacity on the machine, or no longer does. The event's reason says what it lacks.
// An event with no node is about the making of the workspace.
type QueueChanged struct {
	Waiting bool `json:"waiting"`
}

func (QueueChanged) apply(s *State, n *Node, e *Event) {
	if n == nil {
		s.Run.Queued = e.Reason
	} else {
		n.Queued = e.Reason
	}
}

// waitForCapacity reports whether a node's attempt must wait for capacity. If not, the driver has set some aside for the attempt.
func (m *StateMachine) waitForCapacity(n *templates.Node) bool {
	// A call or a merge may wait for other steps, and so must not take their room. The steps that it runs wait for their own.
	if m.world.Admit == nil || !n.Kind.StartsProcess() {
		return false
	}
	why := m.world.Admit(n)
	if why != "" {
		m.unadmitted[n] = why
	}
	return why != ""
}

// waitToPrepare reports whether the making of the workspace must wait for capacity.
func (m *StateMachine) waitToPrepare() bool {
	if m.world.Admit == nil || !m.ownsWorkspace() || m.workspaceKind() == templates.NoWorkspace {
		return false
	}
	m.unadmittedSetup = m.world.Admit(nil)
	return m.unadmittedSetup != ""
}

// recordQueue records who has begun or ceased to wait for capacity at this fact.
func (m *StateMachine) recordQueue() {
	if m.run().Queued != m.unadmittedSetup {
		m.emit(nil, QueueChanged{Waiting: m.unadmittedSetup != ""}, m.unadmittedSetup)
	}
	for n := range m.unadmitted {
		m.queued.put(n, true)
	}
	if len(m.queued) == 0 {
		return
	}
	for _, n := range m.queued.sorted() {
		if why := m.unadmitted[n]; why != m.node(n).Queued {
			m.emit(n, QueueChanged{Waiting: why != ""}, why)
		}
	}
}

// WaitsForCapacity reports whether World.Admit kept a node from starting at the latest fact. A nil node stands for the workspace.
func (m *StateMachine) WaitsForCapacity(n *templates.Node) bool {
	if n == nil {
		return m.unadmittedSetup != ""
	}
	return m.unadmitted[n] != ""
}

// forgetIdleClearances has policy judge the nodes again that have no attempt under way.
// A node that only waits for capacity keeps its clearance, or a person would be asked again for each of its items.
func (m *StateMachine) forgetIdleClearances() {
	for n := range m.cleared {
		if m.node(n).tally.running == 0 && !m.WaitsForCapacity(n) {
			delete(m.cleared, n)
		}
	}
}
