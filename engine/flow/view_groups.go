package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// This file resolves what fans a node out, and what a group takes over from the workflow around it.

// Group is what a group's run has from the workflow that it is written in.
type Group struct {
	// Run is the run of that workflow. The group's steps know it as their own.
	Run string `json:"run"`
	// Action is that of the group's node. Its variables, folder and sources are the defaults of the group's steps.
	Action
}

// WorkflowRun returns the run that expressions and scripts know as theirs. For a group, that is the run of its workflow.
func (o *Origin) WorkflowRun() string {
	if o.Group != nil {
		return o.Group.Run
	}
	return o.ID
}

// inherited returns the action of the group that this run is of. It is empty for any other run.
func (v *runView) inherited() Action {
	if group := v.State.Origin.Group; group != nil {
		return group.Action
	}
	return Action{}
}

// fanOut returns one action for each item or leg of a node. Nothing else in them is resolved yet.
func (v exprView) fanOut(n *templates.Node) (actions []Action, err error) {
	if n.Matrix != nil {
		return v.legs(n)
	}
	list, err := n.ForEach.Resolve(v.env(n.ForEach.Programs()...))
	if err != nil {
		return nil, fmt.Errorf("for_each: %w", err)
	}
	items, isList := list.([]any)
	if !isList {
		return nil, fmt.Errorf("for_each: %.80s is not a list", expr.Text(list))
	}
	if len(items) > templates.MaxItems {
		return nil, fmt.Errorf("for_each: %d items are more than the limit of %d", len(items), templates.MaxItems)
	}
	actions = make([]Action, len(items))
	for i, item := range items {
		actions[i].Item = canonical(item)
	}
	return actions, nil
}

func (v exprView) legs(n *templates.Node) ([]Action, error) {
	value, err := n.Matrix.Resolve(v.env(n.Matrix.Programs()...))
	if err != nil {
		return nil, fmt.Errorf("matrix: %w", err)
	}
	legs, err := n.Legs(value)
	if err != nil {
		return nil, fmt.Errorf("matrix: %w", err)
	}
	actions := make([]Action, len(legs))
	for i, leg := range legs {
		actions[i] = Action{Item: canonical(leg.Values), Leg: leg.Name}
	}
	return actions, nil
}

// bindItem lets expressions read an action's item, or its leg together with those of the groups around it.
func bindItem(env map[string]any, action Action) {
	if action.Item == nil {
		return
	}
	if action.Leg == "" {
		env["item"], _ = expr.ParseJSON(action.Item)
		return
	}
	env["matrix"] = action.matrixWithin(env)
}

// matrixWithin returns the variables of an action's leg, on top of those that some outer values hold as matrix.
func (a Action) matrixWithin(outer map[string]any) map[string]any {
	around, _ := outer["matrix"].(map[string]any)
	if a.Leg == "" {
		return around
	}
	variables := map[string]any{}
	maps.Copy(variables, around)
	maps.Copy(variables, a.legValues())
	return variables
}

// legValues returns the variables of an action's leg, or nil.
func (a Action) legValues() (values expr.Values) {
	if a.Leg != "" {
		_ = json.Unmarshal(a.Item, &values) // It was written from such values.
	}
	return values
}

// outerValues returns all that a group's expressions can read of the workflow around it, as it is when the group starts.
func (v exprView) outerValues(group *templates.Node, action Action) expr.Values {
	values := map[string]any{}
	maps.Copy(values, v.inherited().Outer)
	bindItem(values, action)
	nodes := map[string]any{}
	for _, id := range group.OuterReads {
		nodes[id] = v.valuesOfNode(id)
	}
	values["nodes"] = nodes
	// A group reads the same values before and after they have been stored.
	var stored expr.Values
	_ = json.Unmarshal(canonical(values), &stored)
	return stored
}

// valuesOfNode returns what expressions read of a node of this workflow, or of one around this group.
func (v exprView) valuesOfNode(id string) map[string]any {
	if n := v.Workflow.Nodes[id]; n != nil {
		return v.nodeValues(n)
	}
	outer := v.Workflow.Outer
	for outer.Nodes[id] == nil {
		outer = outer.Outer
	}
	values := maps.Clone(v.inherited().Outer["nodes"].(map[string]any)[id].(map[string]any))
	// JSON has turned the nil map of a node that has no outputs yet into a plain nil, whose fields cannot be read.
	if values["outputs"] == nil && !outer.Nodes[id].FansOut() {
		values["outputs"] = map[string]any(nil)
	}
	return values
}

// variables resolves a step's or a group's variables. The nearest one wins.
func (v exprView) variables(n *templates.Node, action Action, render keyRenderer) map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, v.inherited().Env)
	if n.IsGroup() && action.Item != nil && action.Leg == "" {
		variables["SLUICE_ITEM"] = action.ItemText()
	}
	if n.ForEach != nil && !n.IsGroup() {
		delete(variables, "SLUICE_ITEM") // The step's own item hides its group's.
	}
	for name, value := range action.legValues() {
		variables[templates.MatrixVariable(name)] = expr.Text(value)
	}
	declared := map[string]*templates.Text{}
	maps.Copy(declared, v.Workflow.Env)
	maps.Copy(declared, n.Env)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		variables[name] = render("env "+name, declared[name])
	}
	if len(variables) == 0 {
		return nil
	}
	return variables
}

// keyRenderer fills in the expressions of a text. where names the key for an error, which the function keeps for its owner.
type keyRenderer func(where string, text *templates.Text) string

// withFolders gives the action of a step or a group its working directory and its sources.
func (v exprView) withFolders(n *templates.Node, action Action, render keyRenderer) (_ Action, err error) {
	inherited := v.inherited()
	action.Dir = inherited.Dir
	if n.Dir != nil {
		if action.Dir, err = templates.CleanDir(cmp.Or(render("dir", n.Dir), ".")); err != nil {
			return action, fmt.Errorf("dir: %w", err)
		}
	}
	action.Sources = inherited.Sources
	for _, text := range n.Sources {
		globs, err := v.sourcesOf(text, action, render)
		if err != nil {
			return action, fmt.Errorf("sources: %w", err)
		}
		action.Sources = append(action.Sources, globs...)
	}
	if n.Sources != nil && action.Sources == nil {
		return action, errNoSources
	}
	return action, nil
}

var errNoSources = errors.New("sources: the list is empty")

// sourcesOf resolves one entry of sources. An entry that is a single expression may give a list, such as a package's dependencies.
func (v exprView) sourcesOf(text *templates.Text, action Action, render keyRenderer) (globs []string, err error) {
	var value any
	if text.Whole() == nil {
		value = render("sources", text)
	} else {
		env := v.env(text.Programs...)
		bindItem(env, action)
		if value, err = text.Value(env); err != nil {
			return nil, err
		}
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		glob, err := templates.CleanSource(expr.Text(item))
		if err != nil {
			return nil, err
		}
		globs = append(globs, glob)
	}
	return globs, nil
}
