package runs

import (
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/templates"
)

// EdgeState says whether a run went along an edge, and how often for a loop.
type EdgeState struct {
	Taken bool `json:"taken"`
	Round int  `json:"round,omitempty"`
}

// Graph returns the graph that a run pinned.
func (svc *Service) Graph(ctx context.Context, id string) (*templates.Graph, error) {
	_, definition, err := svc.Projects.Pinned(ctx, id)
	if err != nil {
		return nil, err
	}
	return definition.Workflow.Graph(), nil
}

func edgeStates(w *templates.Workflow, state *flow.State) map[string]EdgeState {
	states := map[string]EdgeState{}
	for edge := range w.Edges() {
		from, to := state.Node(edge.From), state.Node(edge.To)
		_, ranEarlier := to.EarlierStatus()
		switch round := from.Rounds[edge.Via-1]; {
		case round > 0:
			states[edge.ID] = EdgeState{true, round}
		case ranEarlier:
			states[edge.ID] = EdgeState{Taken: slices.Contains(from.EarlierTransitions, edge.Via) || edge.Via == 0 && from.Finished > 0}
		case to.Ended == flow.NodeNotReached:
			states[edge.ID] = EdgeState{}
		case from.Phase != flow.Settled:
		case edge.Via > 0:
			states[edge.ID] = EdgeState{Taken: from.Route.Via == edge.Via}
		default:
			need := templates.Edge{From: w.Nodes[edge.From], To: w.Nodes[edge.To], Needed: true}
			states[edge.ID] = EdgeState{Taken: from.Route.Open || !need.MustOpen() && from.Ended != flow.NodeNotReached}
		}
	}
	return states
}
