package templates

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Limits and defaults of plans.
const (
	MaxPlanSteps       = 30
	maxPlanRepeats     = 10
	defaultPlans       = 3
	defaultCorrections = 2
	mostPlans          = 20
)

// Intent is what a plan node's request is for.
type Intent string

// The intents.
const (
	Inspect Intent = "inspect"
	Act     Intent = "act"
)

// Choices implements yamldoc.Enum.
func (Intent) Choices() []string { return []string{"inspect", "act"} }

// A plan node is a call of this workflow, so its agent and its plans are judged, bounded and recovered like any other.
// The engine adds plan, refused and unresolved to the agent's answer, and returns ran from each plan.
const planning = `
inputs: {request: {}}
nodes:
  compose:
    agent: "%s"
    prompt: ${{ inputs.request }}
    outputs: {asks_for_action: boolean, steps: list, answer: string}
    transitions:
      - {when: 'outputs.plan != ""', to: steps}
      - {when: 'outputs.unresolved != ""', to: unresolved}
  steps:
    workflow: the plan
    with: {plan: "${{ nodes.compose.outputs.plan }}"}
    timeout: 3650d
    transitions:
      - {on: [success, failure], to: compose, max: %d}
  unresolved: {end: failed, message: "${{ nodes.compose.outputs.unresolved }}"}
outputs: {answer: "${{ nodes.compose.outputs.answer }}"}
`

// The nodes of that workflow, and the values that the engine gives them.
const (
	ComposeNode = "compose"
	StepsNode   = "steps"
	PlanValue   = "plan"
	RanValue    = "ran"
)

// Planner is the terms on which an agent plans.
type Planner struct {
	// Offered holds the capabilities that a plan may use, by name, and Lacking those that the node names and the project does not have.
	Offered            []*Capability
	Lacking            []string
	Intent             Intent
	Plans, Corrections int

	project *Project
	// catalog stands in for a plan before there is one: it has a node for each capability that one could use.
	catalog *Workflow
}

// SourceFile returns the file that a workflow comes from. Those of a group or a plan node are named after it.
func SourceFile(file string) string {
	for !IsYAML(file) && strings.Contains(file, "#") {
		file = file[:strings.LastIndexByte(file, '#')]
	}
	return file
}

func (c *checker) checkPlan(n *Node) {
	project := c.loader.Project
	file := c.Path() + "#" + n.ID
	c.checkRole(n, "plan", n.Plan)
	c.checkRange(n.Source, "max_plans", n.MaxPlans, 1, mostPlans)
	c.checkRange(n.Source, "corrections", n.Corrections, 0, maxPlanRepeats)
	planner := &Planner{
		Intent:      n.Intent,
		Plans:       min(max(cmp.Or(n.MaxPlans, defaultPlans), 1), mostPlans),
		Corrections: n.Corrections,
		project:     project,
	}
	if !n.Has("corrections") {
		planner.Corrections = defaultCorrections
	}
	c.offer(n, planner)
	planner.catalog = &Workflow{
		Name:   c.Name,
		File:   &yamldoc.File{Path: file + "#", Root: cmp.Or(project.Source.Get("capabilities"), &yamldoc.Node{})},
		Inputs: map[string]*Input{PlanValue: {}},
	}
	for _, capability := range planner.Offered {
		step := &Node{
			Origin:     capability.Origin,
			ID:         capability.Name,
			Capability: capability.Name,
			Links:      Links{Index: len(planner.catalog.Order)},
		}
		step.adopt(capability)
		planner.catalog.Order = append(planner.catalog.Order, step)
	}
	role := n.Plan
	if !IsValidName(role) {
		role = string(Steward) // It has been reported.
	}
	// It has the workflow's own name, so that rules which go by that hold in it too.
	called := &Workflow{Name: c.Name, File: yamldoc.Parse(file, fmt.Appendf(nil, planning, role, planner.Plans))}
	(&checker{Workflow: called, loader: c.loader, planner: planner}).check()
	n.Kind = KindWorkflow
	n.Workflow = "the planning"
	n.Called = called
	n.Planner = planner
	n.Role = nil
}

func (c *checker) offer(n *Node, planner *Planner) {
	project := planner.project
	names := n.Capabilities
	if !n.Has("capabilities") {
		names = project.CapabilityNames()
	} else if len(names) == 0 {
		c.report(n.Source.Key("capabilities"), "name some, or remove the key to offer all", "capabilities is empty")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch capability := project.Capabilities[name]; {
		case capability == nil:
			planner.Lacking = append(planner.Lacking, name)
		case capability.Observes || n.Intent != Inspect:
			planner.Offered = append(planner.Offered, capability)
		case n.Has("capabilities"):
			const hint = "remove it, or intent"
			c.report(n.Source.Key("capabilities"), hint, "with intent: inspect, a plan cannot use %s, which does not only observe", name)
		}
	}
}

// joinPlanning gives the nodes of a plan node's workflow what their text cannot say.
func (c *checker) joinPlanning(n *Node) {
	n.Planner = c.planner
	if n.Composes() {
		// Whatever the role, an agent that plans changes nothing.
		n.Role = c.loader.Project.Role(n.Agent)
		n.Role.BasedOn = Steward
	} else if n.Kind.Calls() {
		n.Called = c.planner.catalog
	}
}

// Composes reports whether the node is the agent of a plan node.
func (n *Node) Composes() bool { return n.Planner != nil && n.Kind == KindAgent }

// RunsPlan reports whether the node is the call of the plan that such an agent made.
func (n *Node) RunsPlan() bool { return n.Planner != nil && n.Called == n.Planner.catalog }

var stepKeys = []string{"id", "capability", "description", "with", "needs", "if", "retry", "transitions"}

// Spell writes an agent's steps as the text of a workflow, with a line for each. A step that has no needs follows the one
// before it, unless an earlier step's transition leads to it.
func (p *Planner) Spell(steps []any) (text string, problems []string) {
	if len(steps) > MaxPlanSteps {
		return "", []string{fmt.Sprintf("the plan has %d steps, more than the limit of %d", len(steps), MaxPlanSteps)}
	}
	text = "nodes:\n"
	var previous string
	var chosen []string
	for i, item := range steps {
		step, _ := item.(map[string]any)
		id, _ := step["id"].(string)
		if !IsValidName(id) {
			problems = append(problems, fmt.Sprintf("step %d is not an object with an id of letters, digits and _", i+1))
			continue
		}
		step = maps.Clone(step)
		for _, key := range slices.Sorted(maps.Keys(step)) {
			if !slices.Contains(stepKeys, key) {
				allowed := strings.Join(stepKeys, ", ")
				problems = append(problems, fmt.Sprintf("step %s: a step cannot have %.80q, but only %s", id, key, allowed))
				delete(step, key)
			} else if step[key] == nil {
				delete(step, key)
			}
		}
		if name, _ := step["capability"].(string); !slices.ContainsFunc(p.Offered, func(c *Capability) bool { return c.Name == name }) {
			hint := cmp.Or(suggest.Hint(name, IDs(p.catalog.Order)), "use those that are listed")
			problems = append(problems, fmt.Sprintf("step %s: there is no capability %.80q; %s", id, name, hint))
			step["capability"] = "none"
		}
		delete(step, "id")
		if step["needs"] == nil && previous != "" && !slices.Contains(chosen, id) {
			step["needs"] = previous
		}
		chosen = append(chosen, targetsOfStep(step)...)
		text += fmt.Sprintf("  %q: %s\n", id, expr.Text(step))
		previous = id
	}
	if len(text) > MaxInputBytes {
		return "", []string{fmt.Sprintf("the plan is larger than the limit of %d KB", MaxInputBytes>>10)}
	}
	return text, problems
}

// targetsOfStep passes over what is malformed, which Compile reports.
func targetsOfStep(step map[string]any) (ids []string) {
	transitions, _ := step["transitions"].([]any)
	for _, item := range transitions {
		transition, _ := item.(map[string]any)
		targets, _ := transition["to"].([]any)
		for _, target := range append(slices.Clip(targets), transition["to"]) {
			if id, isName := target.(string); isName {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Compile checks the text of a plan as the workflow that it is. It may be called at any time, and from any goroutine.
func (p *Planner) Compile(text string) (*Workflow, error) {
	file := yamldoc.Parse(fmt.Sprintf("%s%.8x", p.catalog.File.Path, sha256.Sum256([]byte(text))), []byte(text))
	plan := &Workflow{Name: p.catalog.Name, File: file, IsPlan: true}
	c := &checker{Workflow: plan, loader: &Loader{Project: p.project, locks: lockOrder{}}}
	if file.Root != nil {
		c.check()
	}
	for _, n := range plan.Order {
		// The agent is told what each step printed.
		n.LogIsRead = true
		if n.Retry != nil {
			c.checkRange(n.Retry.Source, "max", n.Retry.Max, 0, maxPlanRepeats)
		}
		for _, t := range n.Transitions {
			c.checkRange(t.Source, "max", t.Max, 1, maxPlanRepeats)
			if t.Matches(Rejected) {
				c.report(t.Source.Get("on"), "remove the transition", "a rejection ends a plan")
			}
		}
	}
	var problems []error
	for _, problem := range file.Problems.Sorted() {
		where := "the plan"
		if i := slices.IndexFunc(plan.Order, func(n *Node) bool { return n.key.Line == problem.Line }); i >= 0 {
			where = "step " + plan.Order[i].ID
		}
		problems = append(problems, fmt.Errorf("%s: %s; %s", where, problem.Message, problem.Hint))
	}
	return plan, errors.Join(problems...)
}
