package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/expr"
	"sluice/policies/hazards"
	"sluice/templates"
)

// Depends is the forecast for a step whose verdict turns on what only a run knows.
const Depends Effect = "depends"

// Forecast is what policy will say before a step, as far as the workflow alone tells.
type Forecast struct {
	Effect Effect `json:"effect"`
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// AnsweredBy is the approval right before the step, which can answer its ask.
	AnsweredBy string `json:"answered_by,omitempty"`
	// After lists the rules that could judge the step once it has run.
	After []string `json:"after,omitempty"`
	// Guards lists every rule that could ask or deny, before or after.
	Guards []string `json:"-"`
}

// RunContext is what a forecast is told of a run.
type RunContext struct {
	// Mode is the mode of the nodes that name none. No node's mode is looser than Floor.
	Mode, Floor templates.Mode
	AfterAgent  bool
	// At is the time, or zero for any.
	At time.Time
}

func (in RunContext) modeOf(n *templates.Node) templates.Mode {
	return cmp.Or(n.Mode, in.Mode).Stricter(in.Floor)
}

// Within returns the setting of the workflow that a node calls.
func (in RunContext) Within(call *templates.Node) RunContext {
	mode := in.modeOf(call)
	return RunContext{
		Mode:       mode.Stricter(call.Called.Mode),
		Floor:      mode,
		AfterAgent: in.AfterAgent || call.AfterAgent || call.RunsPlan(),
		At:         in.At,
	}
}

// Forecast judges a node of a workflow, on a machine that has a sandbox.
func (s *Set) Forecast(w *templates.Workflow, n *templates.Node, in RunContext) Forecast {
	f := s.newForecaster(w, n, in)
	own := f.match(s.rules, Before)
	guardrails := f.match(builtin().Guardrails, Before)
	modes := f.match(builtin().Modes, Before).sure

	forecast := f.forecastBefore(own, guardrails, modes)
	forecast = s.withApprovers(forecast, n)
	if forecast.Effect == Ask && n.Kind != templates.KindApproval {
		for _, approval := range n.ApprovalsRightBefore() {
			forecast.AnsweredBy = approval.ID
		}
	}
	if n.Kind.StartsProcess() {
		after := f.match(s.all(), After)
		forecast.After = namesOfGuards(after.sure, after.unsure)
	}
	// The mode only decides if no rule of the project matches.
	if len(own.sure) > 0 {
		modes = nil
	}
	before := namesOfGuards(guardrails.sure, guardrails.unsure, own.sure, own.unsure, modes)
	if len(s.environmentsThatAsk(n)) > 0 {
		before = append(before, EnvironmentApprovers)
	}
	forecast.Guards = slices.Concat(before, forecast.After)
	return forecast
}

// EnvironmentApprovers is the rule that asks an environment's approvers before each deployment.
const EnvironmentApprovers = "environment/approvers"

// withApprovers adds what the approvers of a node's environment mean for a step that the rules would allow.
func (s *Set) withApprovers(forecast Forecast, n *templates.Node) Forecast {
	asking := s.environmentsThatAsk(n)
	if forecast.Effect != Allow || len(asking) == 0 {
		return forecast
	}
	reason := "A deployment to " + strings.Join(asking, " or ") + " takes one of its approvers."
	if len(asking) < len(s.project.PossibleEnvironments(n)) {
		return Forecast{Effect: Depends, Rule: EnvironmentApprovers, Reason: reason}
	}
	return Forecast{Effect: Ask, Rule: EnvironmentApprovers, Reason: reason}
}

func (s *Set) environmentsThatAsk(n *templates.Node) []string {
	asksNobody := func(name string) bool { return !s.project.Environments[name].HasApprovers() }
	return slices.DeleteFunc(s.project.PossibleEnvironments(n), asksNobody)
}

// namesOfGuards names the rules that ask or deny.
func namesOfGuards(lists ...[]*Rule) (names []string) {
	for _, rule := range slices.Concat(lists...) {
		if rule.Then != Allow {
			names = append(names, rule.Name)
		}
	}
	return names
}

// forecaster holds what is known about a step before there is a run.
type forecaster struct {
	workflow *templates.Workflow
	facts    *Facts
	env      map[string]any
	// unknown names the fields of the step that a run may yet change.
	unknown []string
}

func (s *Set) newForecaster(w *templates.Workflow, n *templates.Node, in RunContext) *forecaster {
	afterAgent := in.AfterAgent || n.AfterAgent
	facts := &Facts{
		Mode: in.modeOf(n),
		Run:  map[string]any{"workflow": w.Name, "mode": string(in.Mode), "draft": false, "pull_request": 0},
		Step: StepOf(n, s.project, afterAgent, true),
		Time: in.At,
	}
	facts.Step.AfterAgent = afterAgent
	unknown := facts.describeCommand(w, n)
	unknown = append(unknown, facts.describeEquipment(s.project, w, n)...)
	unknown = append(unknown, unknownOfScopes(n)...)
	return &forecaster{workflow: w, facts: facts, env: s.env(facts), unknown: unknown}
}

// unknownOfScopes lists the fields of a step that it, or a group around it, leaves to a run.
func unknownOfScopes(n *templates.Node) (unknown []string) {
	for ; n != nil && n.Owner != nil; n = n.Owner.Group {
		if n.Dir != nil {
			unknown = append(unknown, "dir")
		}
		if n.Sources != nil {
			unknown = append(unknown, "sources")
		}
		if n.IsDeployment() && n.FixedEnvironment() == "" {
			unknown = append(unknown, "environment")
		}
		if n.Matrix != nil {
			unknown = append(unknown, "matrix")
		}
	}
	return unknown
}

// isKnown reports whether a value that a rule reads is certain before there is a run.
func (f *forecaster) isKnown(read expr.Read) bool {
	switch read.Path[0] {
	case "time", "windows":
		return !f.facts.Time.IsZero()
	case "step":
		return !dependsOnTheStep(read.Path) && !slices.Contains(f.unknown, read.Path[1])
	}
	switch strings.Join(read.Path, ".") {
	case "mode", "run.workflow", "run.mode", "run.draft":
		return true
	case "run.pull_request":
		return f.workflow.On.PullRequest == nil
	default:
		return false
	}
}

// matchingRules holds the rules that are sure to match a step, and the rules that may match it.
type matchingRules struct{ sure, unsure []*Rule }

func (f *forecaster) match(rules []*Rule, stage Stage) (found matchingRules) {
	for _, rule := range rules {
		if can, must := rule.outlook(stage, f.env, f.isKnown); must {
			found.sure = append(found.sure, rule)
		} else if can {
			found.unsure = append(found.unsure, rule)
		}
	}
	return found
}

// forecastBefore gives the verdict of the rules that are sure to match, or Depends if another rule could change its effect.
func (f *forecaster) forecastBefore(own, guardrails matchingRules, modes []*Rule) Forecast {
	decide := func(own, guardrails []*Rule) (verdict Verdict) {
		if len(own) == 0 {
			own = modes
		}
		for _, rule := range slices.Concat(guardrails, own) {
			verdict = verdict.Join(rule.verdict(f.facts))
		}
		return verdict
	}
	verdict := decide(own.sure, guardrails.sure)
	forecast := Forecast{Effect: verdict.Effect, Rule: verdict.Rule(), Reason: verdict.Matches[0].Reason}
	for _, rule := range slices.Concat(guardrails.unsure, own.unsure) {
		var other Verdict
		if slices.Contains(guardrails.unsure, rule) {
			other = decide(own.sure, append(slices.Clip(guardrails.sure), rule))
		} else {
			other = decide(append(slices.Clip(own.sure), rule), guardrails.sure)
		}
		if other.Effect != verdict.Effect {
			reason := fmt.Sprintf("It is %s if this holds, and otherwise %s: %s", other.Effect, verdict.Effect, rule.When.String())
			forecast = Forecast{Effect: Depends, Rule: rule.Name, Reason: reason}
		}
	}
	return forecast
}

// describeCommand fills in what is written of a node's command, and returns the fields of the step that a run may yet change.
func (f *Facts) describeCommand(w *templates.Workflow, n *templates.Node) (unknown []string) {
	command := n.Command()
	if command == nil {
		return nil
	}
	written := hazards.Command{Shell: n.Shell, Script: command.Script, Env: map[string]string{}, Disposable: w.Workspace != templates.InPlace}
	for _, arg := range command.Args {
		written.Args = append(written.Args, arg.Source.Text)
	}
	scopes := []map[string]*templates.Text{n.Env}
	for around := w; around != nil; around = around.Outer {
		scopes = append(scopes, around.Env)
	}
	for _, variables := range slices.Backward(scopes) {
		for name, value := range variables {
			written.Env[name] = value.Source.Text
		}
	}
	f.Step.Command = command.Script
	f.Step.Hazard = hazards.Find(written)
	if written.Args != nil {
		unknown = append(unknown, "command")
	}
	// It is the program and its verb that make a command dangerous.
	lead := strings.Join(written.Args[:min(len(written.Args), 2)], " ")
	if f.Step.Hazard == "" && strings.Contains(lead, expr.Open) && !slices.Contains([]string{"echo", "printf", "test"}, written.Args[0]) {
		unknown = append(unknown, "hazard")
	}
	return unknown
}

// outlook reports whether a rule can match, and whether it must, when only some values are known.
func (r *Rule) outlook(stage Stage, env map[string]any, isKnown func(expr.Read) bool) (can, must bool) {
	if r.Stage != stage || r.parts == nil {
		return false, false
	}
	must = true
	for _, part := range r.parts() {
		if slices.ContainsFunc(part.Reads, func(read expr.Read) bool { return !isKnown(read) }) {
			must = false
		} else if holds, err := part.Holds(env); err != nil {
			must = false
		} else if !holds {
			return false, false
		}
	}
	return true, must
}

// NamesTag reports whether the condition of a rule reads a step's tags, and has one of them written in it.
func (s *Set) NamesTag(rule, tag string) bool {
	return slices.ContainsFunc(s.rules, func(r *Rule) bool {
		when := strings.ReplaceAll(r.When.String(), "'", `"`)
		return r.Name == rule && strings.Contains(when, "step.tags") && strings.Contains(when, `"`+tag+`"`)
	})
}
