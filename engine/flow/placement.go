package flow

import "sluice/templates"

// Placed says that a run's workspace is on a machine from here on.
type Placed struct {
	// Machine is the id of a state directory, and Name what people call it.
	Machine string `json:"machine"`
	Name    string `json:"name"`
}

func (p Placed) apply(s *State, _ *Node, _ *Event) { s.Run.Placed = p }

func (m *StateMachine) observePlace(p Placed) {
	reason := "it starts on " + p.Name
	if earlier := m.run().Placed; earlier.Machine != "" {
		reason = "it moves from " + earlier.Name + " to " + p.Name
	}
	m.emit(nil, p, reason)
}

// needsAnother reports whether a step with some labels must wait for another machine, and notes that.
func (m *StateMachine) needsAnother(labels templates.Names) bool {
	if m.world.Fits == nil || m.world.Fits(labels) {
		return false
	}
	if m.wanted == nil {
		m.wanted = append([]string{}, labels...)
	}
	return true
}

// WantedLabels returns those of the first step that would have started at the last fact, but for World.Fits. Without one it returns nil.
func (m *StateMachine) WantedLabels() []string { return m.wanted }
