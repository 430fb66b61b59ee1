package flow

import "sluice/templates"

// Placed says that a run's workspace is on a machine from here on. A machine is a host here, and not the state machine.
type Placed struct {
	// Machine is the id of a state directory, and Name what people call it.
	Machine string `json:"machine"`
	Name    string `json:"name"`
}

func (p Placed) apply(s *State, _ *Node, _ *Event) { s.Run.Placed = p }

func (m *StateMachine) recordPlacement(p Placed) {
	reason := "it starts on " + p.Name
	if earlier := m.run().Placed; earlier.Machine != "" {
		reason = "it moves from " + earlier.Name + " to " + p.Name
	}
	m.emit(nil, p, reason)
}

// waitForOtherMachine reports whether this host lacks some of a step's labels. If so, it notes them for WantedLabels.
func (m *StateMachine) waitForOtherMachine(labels templates.Names) bool {
	if m.world.Fits == nil || m.world.Fits(labels) {
		return false
	}
	if m.wantedLabels == nil {
		m.wantedLabels = append([]string{}, labels...)
	}
	return true
}

// WantedLabels returns the labels of the first step that World.Fits kept from starting at the latest fact.
// It returns nil if there was no such step.
func (m *StateMachine) WantedLabels() []string { return m.wantedLabels }
