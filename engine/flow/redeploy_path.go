package flow

import (
	"slices"

	"sluice/templates"
)

// PathFinder finds the node of a run that deploys to an environment, also inside the run's groups and calls.
type PathFinder struct {
	Environment string
	// Load returns the state of a called run.
	Load func(id string) (*State, error)
}

// Find returns the path to the node, or nil. Of several nodes it takes the last. origin holds the inputs that expressions are to read.
func (f PathFinder) Find(definition Definition, origin Origin, state *State) ([]Moment, error) {
	run := &New(definition, &State{Origin: origin, Run: state.Run, Nodes: state.Nodes}).runView
	for _, n := range slices.Backward(run.Workflow.Sorted()) {
		here := Moment{Run: state.Origin.ID, Seq: state.Run.Seq, Node: n.ID, Snapshot: state.Run.Snapshot.Commit}
		if n.IsDeployment() && f.deploysThere(run, n) {
			// Since a deployment started, it and later steps may have changed the files.
			if d := run.node(n).Deployment; d != nil && d.Path != nil {
				here.Snapshot = d.Path[len(d.Path)-1].Snapshot
			}
			return []Moment{here}, nil
		}
		if n.IsDeployment() || !n.IsOrCalls((*templates.Node).IsDeployment) {
			continue
		}
		for _, action := range actionsOfCall(run, n) {
			inner, err := f.findWithin(run, n, action)
			if err != nil {
				return nil, err
			}
			if inner != nil {
				here.Item = action.itemName()
				return append([]Moment{here}, inner...), nil
			}
		}
	}
	return nil, nil
}

func (f PathFinder) deploysThere(run *runView, n *templates.Node) bool {
	name, err := n.Environment.Render(run.exprs().env(n.Environment.Programs...))
	return err == nil && name == f.Environment
}

// actionsOfCall returns a call's actions. If those need a value that is yet to come, only a fixed environment can be found inside.
func actionsOfCall(run *runView, call *templates.Node) []Action {
	actions, err := run.exprs().resolve(call)
	if err != nil && !call.FansOut() {
		return []Action{{}}
	}
	return actions
}

func (f PathFinder) findWithin(run *runView, call *templates.Node, action Action) (_ []Moment, err error) {
	state := &State{}
	for _, task := range run.node(call).Tasks {
		if task.Child == nil || task.Action.itemName() != action.itemName() {
			continue
		}
		state, err = f.Load(task.Child.ID)
		if err != nil {
			return nil, err
		}
	}
	definition := run.Definition
	definition.Workflow = call.Called
	return f.Find(definition, run.State.Origin.withValuesOf(call, action), state)
}
