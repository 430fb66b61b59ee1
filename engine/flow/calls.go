package flow

import (
	"cmp"
	"strings"

	"sluice/expr"
	"sluice/templates"
)

// Callee returns what the run of a called workflow begins with.
func (m *StateMachine) Callee(c StartChild) (definition Definition, origin Origin, err error) {
	definition, origin = m.Definition, m.State.Origin
	if definition.Workflow = c.Node.Called; c.Node.RunsPlan() {
		if definition.Workflow, err = c.Node.Planner.Compile(expr.Text(c.Inputs[templates.PlanValue])); err != nil {
			return definition, origin, err
		}
	}
	called := definition.Workflow
	origin.Parent = &Parent{Root: origin.Root(), Run: origin.ID, Node: c.Node.ID, Item: c.Item}
	origin.ID = c.Child
	origin.Workflow = called.Name
	origin.File = called.File.Path
	origin.Inputs = c.Inputs
	origin.Key = ""
	origin.AfterAgent, origin.From = c.AfterAgent, nil
	if action := m.node(c.Node).Tasks[c.Item].Action; action.Item != nil {
		origin.Item = strings.TrimPrefix(origin.Item+"/"+action.itemName(), "/")
	}
	// Nothing in a called workflow runs under a looser mode than the node that calls it.
	origin.Mode, origin.Floor = c.Mode.Stricter(called.Mode), c.Mode
	origin.Workspace, origin.BarsStarter = m.workspaceOf(c), origin.BarsStarter || c.Node.BarsStarter()
	return definition, origin, nil
}

// workspaceOf shares the caller's workspace, unless the call fans out, the workflow names another kind, or the caller's was not set up.
func (m *StateMachine) workspaceOf(c StartChild) Workspace {
	own, fansOut := m.State.Origin.Workspace, c.Node.ForEach != nil
	kind := c.Node.CalledWorkspace(own.Kind)
	if kind == own.Kind && !fansOut && !m.State.Origin.IsForkGate() {
		return own
	}
	return Workspace{Kind: kind, Owner: c.Child, Prefix: own.Prefix, Base: cmp.Or(m.run().Snapshot.Commit, own.Base)}
}
