package flow

import (
	"cmp"
	"maps"
)

// LineageSpend is what the other runs that share a run's budgets have spent: the first, and all that were rewound from it or from those.
type LineageSpend struct {
	Spent  Spend            `json:"spent,omitzero"`
	Nodes  map[string]Spend `json:"nodes,omitempty"`
	Raised map[string]Spend `json:"raised,omitempty"`
}

// IsZero tells JSON that empty maps are as good as none.
func (k LineageSpend) IsZero() bool { return k.Spent == Spend{} && len(k.Raised) == 0 }

// LineageSpendOf adds up what some runs spent themselves.
func LineageSpendOf(runs ...*State) LineageSpend {
	lineage := LineageSpend{Nodes: map[string]Spend{}, Raised: map[string]Spend{}}
	for _, s := range runs {
		lineage.Spent = lineage.Spent.Plus(s.Run.Spent.minus(s.Run.Lineage.Spent))
		for id, n := range s.Nodes {
			if own := n.Spent.minus(n.Inherited); own != (Spend{}) {
				lineage.Nodes[id] = lineage.Nodes[id].Plus(own)
			}
		}
		for key, spent := range s.Run.Raised {
			lineage.Raised[key] = laterOf(lineage.Raised[key], spent)
		}
	}
	return lineage
}

// FirstRun returns the run that a chain of rewinds began with, which may be this one.
func (s *State) FirstRun() string { return cmp.Or(s.Run.First, s.Origin.ID) }

// chargeLineage charges the run with what the runs linked to it by rewinds have spent since the last charge.
func (m *StateMachine) chargeLineage() {
	current := m.world.Lineage
	known := m.run().Lineage
	if current == nil || current.Spent == known.Spent && maps.Equal(current.Raised, known.Raised) {
		return
	}
	charged := Charged{Spend: current.Spent.minus(known.Spent), Relayed: true, Lineage: current}
	m.emit(nil, charged, "a run that a rewind links it to spent this")
}
