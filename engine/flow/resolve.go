package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// maxResolvedBytes bounds the actions of one visit, all items together.
const maxResolvedBytes = 32 << 20

// env returns the values for some expressions, with only the nodes that they read. What comes of them may be stored, so no secret is in them.
func (m *StateMachine) env(programs ...*expr.Program) map[string]any {
	nodes := map[string]any{}
	var budget, change map[string]any
	for _, program := range programs {
		for _, read := range program.Reads {
			switch name := read.Path[0]; {
			case name == "nodes" && nodes[read.Path[1]] == nil:
				nodes[read.Path[1]] = m.nodeValues(m.Workflow.Nodes[read.Path[1]])
			case name == "budget" && budget == nil:
				budget = m.budgetValues(m.world.Ledger)
			case name == "change" && change == nil:
				change = changeValues(m.masked(m.world.Change))
			}
		}
	}
	return map[string]any{
		"inputs": map[string]any(m.State.Origin.Inputs), "run": m.State.Origin.Values(), "nodes": nodes, "budget": budget,
		"change": change,
	}
}

func changeValues(change policies.Change) map[string]any {
	if change.Files == nil {
		change.Files = []string{}
	}
	return map[string]any{"files": change.Files, "lines": change.Lines}
}

// holds decides a condition on the files' real names, or a secret that is also a folder's name would hide that from it.
func (m *StateMachine) holds(condition *templates.Condition, env map[string]any) (bool, error) {
	env = maps.Clone(env)
	env["change"] = changeValues(m.world.Change)
	holds, err := condition.Holds(env)
	if err != nil {
		err = errors.New(m.mask(err.Error()))
	}
	return holds, err
}

func (m *StateMachine) mask(text string) string {
	if m.world.Mask == nil {
		return text
	}
	return m.world.Mask(text)
}

// masked returns a change with no secret in the names of its files.
func (m *StateMachine) masked(change policies.Change) policies.Change {
	for _, names := range []*[]string{&change.Files, &change.Deleted, &change.Protected, &change.DeletedTests, &change.WeakenedTests, &change.Manifests} {
		*names = slices.Clone(*names)
		for i, name := range *names {
			(*names)[i] = m.mask(name)
		}
	}
	return change
}

// Values returns what expressions read as run.
func (o *Origin) Values() map[string]any {
	pull := cmp.Or(o.PullRequest, &PullRequest{})
	return map[string]any{
		"id": o.ID, "workflow": o.Workflow, "mode": string(o.Mode), "actor": o.Actor, "meta": o.Meta,
		"commit": o.Commit, "branch": o.Branch, "tracked_branch": o.TrackedBranch, "draft": o.Draft, "pull_request": pull.Number, "fork": pull.IsFork,
	}
}

func (m *StateMachine) nodeValues(n *templates.Node) map[string]any {
	s := m.node(n)
	// A nil map is nil to ??, and yet its fields can be read.
	values := map[string]any{"status": string(s.Status()), "visits": s.Finished, "outputs": map[string]any(nil)}
	if n.ForEach != nil {
		values["outputs"] = nil
	}
	if s.Last != nil {
		values["comment"] = s.Last.Comment
	}
	if s.Finished > 0 {
		bindResult(values, s.Last, OutputsOf(n, s.Last))
		values["log"] = s.Last.Log
		delete(values, "attempt")
	}
	return values
}

// OutputsOf returns the outputs of a visit: an object, or for a for_each a list of them.
func OutputsOf(n *templates.Node, result *Result) any {
	if n.ForEach == nil {
		if result.Outputs == nil {
			return map[string]any{}
		}
		return map[string]any(result.Outputs)
	}
	items := make([]any, len(result.Items))
	for i, item := range result.Items {
		items[i] = map[string]any(item)
	}
	return items
}

func bindResult(env map[string]any, result *Result, outputs any) {
	env["outcome"] = string(result.Outcome)
	env["outputs"] = outputs
	env["attempt"] = result.Attempts
	env["exit_code"] = nil
	if result.ExitCode != nil {
		env["exit_code"] = *result.ExitCode
	}
}

func bindItem(env map[string]any, action Action) {
	if action.Item != nil {
		env["item"], _ = expr.ParseJSON(action.Item)
	}
}

// resolve fills in a node's expressions: one action, or one for each item.
func (m *StateMachine) resolve(n *templates.Node) ([]Action, error) {
	if err := m.checkFileNames(n); err != nil {
		return nil, err
	}
	if n.ForEach == nil {
		action, err := m.resolveAction(n, nil)
		return []Action{action}, err
	}
	list, err := n.ForEach.Resolve(m.env(n.ForEach.Programs()...))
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
	actions, size := make([]Action, len(items)), 0
	for i, item := range items {
		if actions[i], err = m.resolveAction(n, canonical(item)); err != nil {
			return nil, fmt.Errorf("item %s: %w", actions[i].Label(), err)
		}
		if size += len(canonical(actions[i])); size > maxResolvedBytes {
			return nil, fmt.Errorf("for_each: the items' commands are together larger than the limit of %d MB", maxResolvedBytes>>20)
		}
	}
	return actions, nil
}

func (m *StateMachine) resolveAction(n *templates.Node, item json.RawMessage) (action Action, err error) {
	action.Item = item
	if action.Consumes, err = m.consumed(n); err != nil {
		return action, err
	}
	envFor := func(programs []*expr.Program) map[string]any {
		if len(programs) == 0 {
			return nil
		}
		env := m.env(programs...)
		bindItem(env, action)
		return env
	}
	render := func(where string, text *templates.Text) string {
		rendered, renderErr := text.Render(envFor(text.Programs))
		if renderErr != nil && err == nil {
			err = fmt.Errorf("%s: %w", where, renderErr)
		}
		return rendered
	}
	if message := cmp.Or(n.Approval, n.Message); message != nil {
		action.Message = render("the message", message)
	}
	if n.Kind.Delivers() && strings.TrimSpace(action.Message) == "" {
		action.Message = m.commitMessage()
	}
	if n.Prompt != nil {
		action.Prompt = render("the prompt", n.Prompt)
	}
	if n.Offered == nil {
		for _, arg := range n.Arguments() {
			action.Args = append(action.Args, render("an argument", arg))
		}
	}
	if n.Kind.StartsProcess() && len(m.Workflow.Env)+len(n.Env) > 0 {
		variables := map[string]*templates.Text{}
		maps.Copy(variables, m.Workflow.Env)
		maps.Copy(variables, n.Env)
		action.Env = map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			action.Env[name] = render("env "+name, variables[name])
		}
	}
	if err != nil || n.Called == nil && n.Offered == nil {
		return action, err
	}
	given := map[string]any{}
	if n.Plan != "" {
		given["request"] = action.Prompt
	}
	for _, name := range slices.Sorted(maps.Keys(n.With)) {
		if given[name], err = n.With[name].Resolve(envFor(n.With[name].Programs())); err != nil {
			return action, fmt.Errorf("with %s: %w", name, err)
		}
	}
	if n.Offered != nil {
		return withArguments(action, n.Offered, given)
	}
	action.With, err = n.Called.BindInputs(given)
	return action, err
}

// withArguments gives an action a capability's inputs, as variables and in its list of arguments.
func withArguments(action Action, capability *templates.Capability, given map[string]any) (_ Action, err error) {
	if action.With, err = capability.Bind(given); err != nil {
		return action, err
	}
	if action.Env == nil {
		action.Env = map[string]string{}
	}
	maps.Copy(action.Env, Action{}.Variables(action.With))
	for _, arg := range capability.Run.Args {
		text, err := arg.Render(map[string]any{"inputs": map[string]any(action.With)})
		if action.Args = append(action.Args, text); err != nil {
			return action, fmt.Errorf("an argument: %w", err)
		}
	}
	return action, nil
}

// canonical returns the one JSON spelling of plain data.
func canonical(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("flow: %T is not plain data: %v", value, err))
	}
	return data
}

// ItemText returns the item of a for_each as a script gets it.
func (a Action) ItemText() string {
	item, _ := expr.ParseJSON(a.Item)
	return expr.Text(item)
}

// Label returns a short name for the item of a for_each, or "" without one.
func (a Action) Label() string {
	if a.Item == nil {
		return ""
	}
	return fmt.Sprintf("%.60s", cmp.Or(a.ItemText(), `""`))
}

// itemName is a label that no other item has, since pull requests and caches go by it.
func (a Action) itemName() string {
	if label, whole := a.Label(), a.ItemText(); len(label) < len(whole) {
		return fmt.Sprintf("%s…%.4x", label, sha256.Sum256([]byte(whole)))
	}
	return a.Label()
}

// Variables returns what the workflow adds to a step's environment.
func (a Action) Variables(inputs expr.Values) map[string]string {
	variables := make(map[string]string, len(inputs)+len(a.Env)+1)
	for name, value := range inputs {
		variables[templates.InputVariable(name)] = expr.Text(value)
	}
	if a.Item != nil {
		variables["SLUICE_ITEM"] = a.ItemText()
	}
	maps.Copy(variables, a.Env)
	return variables
}
