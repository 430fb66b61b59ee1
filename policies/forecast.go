package policies

import (
	"cmp"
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
	// Mode is that of the nodes that name none, and no node's is looser than Floor.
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
	return RunContext{in.modeOf(call).Stricter(call.Called.Mode), in.modeOf(call), in.AfterAgent || call.AfterAgent || call.RunsPlan(), in.At}
}

// Forecast judges a node of a workflow, on a machine that has a sandbox.
func (s *Set) Forecast(w *templates.Workflow, n *templates.Node, in RunContext) Forecast {
	afterAgent := in.AfterAgent || n.AfterAgent
	facts := &Facts{
		Mode: in.modeOf(n), Run: map[string]any{"workflow": w.Name, "mode": string(in.Mode), "draft": false, "pull_request": 0},
		Step: StepOf(n, s.project, afterAgent, true), Time: in.At,
	}
	facts.Step.AfterAgent = afterAgent
	unknown := facts.describeCommand(w, n)
	env := s.env(facts)
	isKnown := func(read expr.Read) bool {
		path := strings.Join(read.Path, ".")
		if read.Path[0] == "time" || read.Path[0] == "windows" {
			return !in.At.IsZero()
		}
		return path == "mode" || path == "run.workflow" || path == "run.mode" || path == "run.draft" || path == "run.pull_request" && w.On.PullRequest == nil ||
			read.Path[0] == "step" && !dependsOnTheStep(read.Path) && !slices.Contains(unknown, read.Path[1])
	}
	// sure holds the rules that will match, and unsure those that may.
	sort := func(rules []*Rule, stage Stage) (sure, unsure []*Rule) {
		for _, rule := range rules {
			if can, must := rule.outlook(stage, env, isKnown); must {
				sure = append(sure, rule)
			} else if can {
				unsure = append(unsure, rule)
			}
		}
		return sure, unsure
	}
	own, ownUnsure := sort(s.rules, Before)
	guardrails, guardrailsUnsure := sort(builtin().Guardrails, Before)
	modes, _ := sort(builtin().Modes, Before)
	decide := func(own, guardrails []*Rule) (verdict Verdict) {
		if len(own) == 0 {
			own = modes
		}
		for _, rule := range slices.Concat(guardrails, own) {
			verdict = verdict.Join(rule.verdict(facts))
		}
		return verdict
	}
	verdict := decide(own, guardrails)
	forecast := Forecast{Effect: verdict.Effect, Rule: verdict.Rule(), Reason: verdict.Matches[0].Reason}
	for _, rule := range slices.Concat(guardrailsUnsure, ownUnsure) {
		other := decide(append(slices.Clip(own), rule), guardrails)
		if slices.Contains(guardrailsUnsure, rule) {
			other = decide(own, append(slices.Clip(guardrails), rule))
		}
		if other.Effect != verdict.Effect {
			forecast = Forecast{Effect: Depends, Rule: rule.Name, Reason: "It is " + string(other.Effect) + " if this holds, and otherwise " + string(verdict.Effect) + ": " + rule.When.String()}
		}
	}
	if forecast.Effect == Ask && n.Kind != templates.KindApproval {
		for _, approval := range n.ApprovalsRightBefore() {
			forecast.AnsweredBy = approval.ID
		}
	}
	sure, unsure := sort(s.all(), After)
	for _, rule := range slices.Concat(sure, unsure) {
		if n.Kind.StartsProcess() && rule.Then != Allow {
			forecast.After = append(forecast.After, rule.Name)
		}
	}
	if len(own) > 0 {
		modes = nil
	}
	for _, rule := range slices.Concat(guardrails, guardrailsUnsure, own, ownUnsure, modes) {
		if rule.Then != Allow {
			forecast.Guards = append(forecast.Guards, rule.Name)
		}
	}
	forecast.Guards = append(forecast.Guards, forecast.After...)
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
	for _, variables := range []map[string]*templates.Text{w.Env, n.Env} {
		for name, value := range variables {
			written.Env[name] = value.Source.Text
		}
	}
	f.Step.Command, f.Step.Hazard = command.Script, hazards.Find(written)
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
