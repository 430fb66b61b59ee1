package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates"
)

// Observation is what became of one step of a plan.
type Observation struct {
	// Plan counts a node's plans from 1, and Run is the run of that one.
	Plan       int         `json:"plan"`
	Run        string      `json:"run"`
	Step       string      `json:"step"`
	Capability string      `json:"capability"`
	With       expr.Values `json:"with,omitempty"`
	Status     NodeStatus  `json:"status"`
	Outputs    expr.Values `json:"outputs,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	Log        string      `json:"log,omitempty"`
	// Times is set if a loop has run the step more than once. All else is of the last time.
	Times int `json:"times,omitempty"`
	// Acts is set unless the capability only observes. Fault says that one which does has found something wrong.
	Acts  bool `json:"acts,omitempty"`
	Fault bool `json:"fault,omitempty"`
}

// Every observation goes into each later prompt.
const longestObserved = 4 << 10

// Observe says what has become of the steps of a plan's run, in the order that they last ran.
func Observe(plan *templates.Workflow, state *State) (all []Observation) {
	for _, n := range inOrderRun(plan, state) {
		s := state.Node(n.ID)
		seen := Observation{Run: state.Origin.ID, Step: n.ID, Capability: n.Capability, Status: s.Status(), Acts: !n.Offered.Observes}
		if len(s.Tasks) > 0 {
			seen.With = s.Tasks[0].Action.With
		}
		if s.Finished > 0 {
			last := s.Last
			seen.Outputs = last.Outputs
			seen.Reason = last.Reason
			seen.Log = strings.ToValidUTF8(last.Log[max(0, len(last.Log)-longestObserved):], "")
			seen.Fault = n.Offered.Observes && (last.Outcome.Failed() || last.Outcome == templates.Success && showsFault(n.Offered, seen))
			// What an earlier round of a loop did stays done, even if the last one passed the step by.
			if seen.Status == NodeSkipped || seen.Status == NodeNotReached {
				seen.Status = statusOf(last.Outcome)
			}
		}
		if s.Finished > 1 {
			seen.Times = s.Finished
		}
		seen.With, seen.Outputs = abridged(seen.With), abridged(seen.Outputs)
		all = append(all, seen)
	}
	return all
}

// inOrderRun leaves a step that has not run behind those that are listed before it.
func inOrderRun(plan *templates.Workflow, state *State) []*templates.Node {
	at, latest := map[*templates.Node]int{}, 0
	for _, n := range plan.Order {
		at[n] = cmp.Or(state.Node(n.ID).ActedAt, latest)
		latest = max(latest, at[n])
	}
	return slices.SortedStableFunc(slices.Values(plan.Order), func(a, b *templates.Node) int { return at[a] - at[b] })
}

// showsFault takes a condition that cannot be evaluated for a fault.
func showsFault(capability *templates.Capability, seen Observation) bool {
	if capability.Fault == nil {
		return false
	}
	holds, err := capability.Fault.Holds(map[string]any{"inputs": map[string]any(seen.With), "outputs": map[string]any(seen.Outputs)})
	return holds || err != nil
}

// abridged returns a copy of values in which long values are cut off.
func abridged(values expr.Values) expr.Values {
	short := expr.Values{}
	for name, value := range values {
		short[name] = value
		if text := expr.Text(value); len(text) > longestObserved {
			short[name] = strings.ToValidUTF8(text[:longestObserved], "") + "… (cut off)"
		}
	}
	return short
}

// observed returns what the earlier plans of a node that runs plans came to.
func observed(s *Node) (all []Observation) {
	if s.Last != nil {
		_ = json.Unmarshal(canonical(s.Last.Outputs[templates.RanValue]), &all) // They were written from this type.
	}
	return all
}

// withObservations adds those of a plan that has ended to the earlier ones, as the outputs of the node that ran it.
func withObservations(s *Node, latest []Observation) expr.Values {
	for i := range latest {
		latest[i].Plan = s.Visits
	}
	all, _ := expr.ParseJSON(canonical(append(observed(s), latest...)))
	return expr.Values{templates.RanValue: all}
}

// Planning is where an agent that plans stands.
type Planning struct {
	Observed []Observation
	// Left is how many more plans may run.
	Left int
	// MustAct is set once the workflow, or the agent itself, has said that the request asks for action.
	MustAct bool
}

// planningOf returns what a planning agent is told about its earlier plans.
func planningOf(state *State, n *templates.Node) *Planning {
	steps := state.Node(templates.StepsNode)
	own := state.Node(n.ID)
	agentSaidToAct := own.Last != nil && own.Last.Outputs["asks_for_action"] == true
	return &Planning{
		Observed: observed(steps),
		Left:     n.Planner.Plans - steps.Rounds[0],
		MustAct:  n.Planner.Intent == templates.Act || n.Planner.Intent == "" && agentSaidToAct,
	}
}

// Faults names the steps that found something wrong, unless a later step has cleared the fault.
func (p *Planning) Faults() (steps []string) {
	var faults []Observation
	for _, seen := range p.Observed {
		if seen.Status == NodeSucceeded {
			faults = slices.DeleteFunc(faults, seen.clears)
		}
		if seen.Fault {
			faults = append(faults, seen)
		}
	}
	for _, fault := range faults {
		steps = append(steps, fault.Step)
	}
	return slices.Compact(steps)
}

// clears reports whether a successful step acted on what an earlier step found wrong, or repeated that step.
func (o Observation) clears(fault Observation) bool {
	if o.Acts && argumentsAgree(fault.With, o.With) {
		return true
	}
	return fault.Capability == o.Capability && expr.Text(fault.With) == expr.Text(o.With)
}

// HasActedSinceAFault reports whether any action has succeeded after the last finding of a fault.
func (p *Planning) HasActedSinceAFault() bool {
	for _, seen := range slices.Backward(p.Observed) {
		if seen.Fault || seen.Acts && seen.Status == NodeSucceeded {
			return !seen.Fault
		}
	}
	return false
}

// argumentsAgree reports whether inputs of the same names have the same values.
func argumentsAgree(a, b expr.Values) bool {
	for name, value := range a {
		if other, isShared := b[name]; isShared && expr.Text(other) != expr.Text(value) {
			return false
		}
	}
	return true
}

// Unresolved says why the work has failed if it ends now, whatever the agent answers, or returns "".
func (p *Planning) Unresolved() string {
	for _, seen := range slices.Backward(p.Observed) {
		if seen.Acts && seen.Status == NodeFailed {
			return fmt.Sprintf("the last action, %s, failed: %s", seen.Step, seen.Reason)
		}
		if seen.Acts && seen.Status == NodeSucceeded {
			break
		}
	}
	if faults := p.Faults(); p.MustAct && faults != nil {
		return "action was asked for, and the fault that " + strings.Join(faults, ", ") + " found is still there"
	}
	return ""
}

// checkPrerequisites refuses the actions of a capability unless each capability that it requires has succeeded.
// Inputs of the same names must have had the same values.
func checkPrerequisites(w *templates.Workflow, state *State, n *templates.Node, actions []Action) error {
	if n.Offered == nil {
		return nil
	}
	for _, action := range actions {
		agrees := func(task *Task) bool { return task.hasSucceeded() && argumentsAgree(task.Action.With, action.With) }
		for _, required := range n.Offered.Requires {
			isMet := slices.ContainsFunc(w.Order, func(other *templates.Node) bool {
				s := state.Node(other.ID)
				return other.Capability == required && s.Ended == NodeSucceeded && slices.ContainsFunc(s.Tasks, agrees)
			})
			if !isMet {
				return fmt.Errorf("%s requires %s, which has not succeeded with the same arguments", n.Capability, required)
			}
		}
	}
	return nil
}

// Preflight returns the outputs that the answer of a node that composes plans stands for, or all that is wrong with it.
func (p *Planning) Preflight(composer *templates.Node, answer string) (values expr.Values, problems []string) {
	planner := composer.Planner
	values, err := composer.ParseAnswer(answer)
	if err != nil {
		return nil, []string{err.Error()}
	}
	// What an agent has once said of the request, it cannot take back.
	p.MustAct = p.MustAct || planner.Intent == "" && values["asks_for_action"] == true
	steps, _ := values["steps"].([]any)
	text, acts := "", false
	if len(steps) > 0 && p.Left <= 0 {
		return nil, []string{"no more plans may run; leave steps empty, and give your answer"}
	}
	if len(steps) > 0 {
		if text, problems = planner.Spell(steps); text == "" {
			return nil, problems
		}
		plan, err := planner.Compile(text)
		if err != nil {
			problems = append(problems, strings.Split(err.Error(), "\n")...)
		}
		acts = slices.ContainsFunc(plan.Order, func(n *templates.Node) bool { return n.Offered != nil && !n.Offered.Observes })
	}
	canAct := p.Left > 0 && slices.ContainsFunc(planner.Offered, func(offered *templates.Capability) bool { return !offered.Observes })
	if faults := p.Faults(); p.MustAct && faults != nil && canAct && !acts && problems == nil {
		found := "the request asks for action and " + strings.Join(faults, ", ") + " found a fault, but "
		if !p.HasActedSinceAFault() {
			problems = append(problems, found+"this plan does nothing about it; add a step that acts")
		} else if text == "" {
			problems = append(problems, found+"the actions since had other arguments; look again, or act on it")
		}
	}
	delete(values, "steps")
	values[templates.PlanValue] = text
	values["asks_for_action"] = p.MustAct
	values["unresolved"] = ""
	if text == "" {
		values["unresolved"] = p.Unresolved()
	}
	return values, problems
}
