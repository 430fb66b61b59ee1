package simulate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// changedByDefault is what an agent that writes is taken to change.
const changedByDefault = "change.txt"

func (r *Result) ending() Ending {
	if r.Outcome == "" && r.ExitCode != nil && *r.ExitCode != 0 {
		return Ending(templates.Failure)
	}
	return cmp.Or(r.Outcome, Ending(templates.Success))
}

// length returns how long an attempt runs, and whether that is until its limit.
func (r *Result) length(a *attempt) (length time.Duration, timesOut bool) {
	limit := a.Node.AttemptTimeout()
	if a.Allowance.Time > 0 {
		limit = min(limit, a.Allowance.Time)
	}
	timesOut = r.Outcome == Ending(templates.Timeout)
	if r.Takes != nil {
		return min(time.Duration(*r.Takes), limit), timesOut || time.Duration(*r.Takes) > limit
	}
	if timesOut {
		return limit, true
	}
	return 0, false
}

func (r *Result) edit(n *templates.Node) edit {
	e := edit{files: slices.Concat(r.Changes, r.Deletes), deleted: r.Deletes, weakened: r.Weakens}
	for _, file := range r.Weakens {
		if !slices.Contains(e.files, file) {
			e.files = append(e.files, file)
		}
	}
	if n.IsWritingAgent() && !r.Has("changes") && !r.Has("deletes") && !r.Has("weakens") {
		e.files = []string{changedByDefault}
	}
	e.lines = *cmp.Or(r.Lines, new(len(e.files)))
	return e
}

// of returns the result as the node's executor would, having checked the outputs in the same way.
func (r *Result) of(a *attempt) flow.Result {
	n := a.Node
	result := flow.Result{Outcome: templates.Outcome(r.ending()), Log: r.Log, Fallback: n.UsesFallback()}
	length, timesOut := r.length(a)
	if n.IsAgent() {
		result.Spend = flow.Spend{USD: r.USD, Tokens: r.Tokens, Calls: 1}
	}
	if a.Metered || n.IsAgent() {
		result.Spend.Millis = length.Milliseconds()
	}
	switch {
	case timesOut && length == a.Allowance.Time:
		result.Outcome = templates.Timeout
		result.FailureClass = flow.FailureBudget
		result.Reason = "it was stopped, as the budget is used up"
		return result
	case timesOut:
		result.Outcome, result.Reason = templates.Timeout, flow.TimeoutReason(n.AttemptTimeout())
		return result
	case result.Outcome == templates.Failure:
		result.ExitCode = cmp.Or(r.ExitCode, new(1))
		result.Reason = fmt.Sprint("exit code ", *result.ExitCode)
	default:
		result.ExitCode = cmp.Or(r.ExitCode, new(0))
	}
	if n.Kind.Delivers() {
		result.ExitCode, result.Reason = nil, strings.Replace(result.Reason, "exit code 1", "nothing was delivered", 1)
	}
	var unfit error
	if result.Outputs, unfit = r.outputs(a, result.Outcome == templates.Success); unfit != nil && result.Outcome == templates.Success {
		result.Outcome, result.Reason = templates.Failure, unfit.Error()
	}
	if result.Outcome == templates.Success {
		result.Artifacts = standInArtifacts(a)
	}
	return result
}

// standInArtifacts returns one file for each of a step's artifacts, so that the nodes which consume them can start.
// Their content follows from the files that the step started on.
func standInArtifacts(a *attempt) (artifacts []flow.Artifact) {
	for _, glob := range a.Node.Artifacts {
		artifacts = append(artifacts, flow.Artifact{Path: glob, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(a.Tree+glob)))})
	}
	return artifacts
}

func (r *Result) outputs(a *attempt, succeeds bool) (expr.Values, error) {
	n, values := a.Node, r.given(a.Node)
	switch {
	case !succeeds && r.Answer == nil && len(values) == 0:
		return nil, nil
	case n.UsesFallback() && r.Answer == nil && !r.Has("outputs"):
		return n.FallbackAnswer()
	case succeeds:
		values = withBlanks(n, values)
	}
	text := *cmp.Or(r.Answer, new(expr.Text(values)))
	switch {
	case n.Kind.Delivers(), n.Form() == templates.KindCapability && n.Offered == nil && r.Answer == nil:
		return values, nil
	case n.Kind != templates.KindAgent:
		return n.ParseOutputs([]byte(text))
	case n.Composes():
		outputs, problems := new(*a.AgentContext.Planning).Preflight(n, text)
		if problems != nil {
			return nil, errors.New("no plan passed preflight: " + strings.Join(problems, ". "))
		}
		return outputs, nil
	case len(n.Outputs) == 0 && r.Answer == nil:
		return values, nil
	default:
		return n.ParseAnswer(text)
	}
}

// given returns the outputs that the case names. One that is declared as a string keeps its text.
func (r *Result) given(n *templates.Node) expr.Values {
	values := expr.Values{}
	for name, value := range r.Outputs {
		values[name] = value.Source.Value()
		isString := n.Outputs[name] != nil && n.Outputs[name].Kind == expr.KindString
		if isString && value.Source.Kind == yamldoc.Scalar {
			values[name] = value.Source.Text
		}
	}
	return values
}

// withBlanks adds the outputs that the case leaves out.
func withBlanks(n *templates.Node, given expr.Values) expr.Values {
	values := expr.Values{}
	for name, declared := range n.OutputsType().Fields {
		// The engine adds outputs of its own to a plan, and those get no blank.
		if n.Composes() && n.Outputs[name] == nil {
			continue
		}
		values[name] = blankOf(declared.Kind)
		if len(declared.Choices) > 0 {
			values[name] = declared.Choices[0]
		}
	}
	if n.Kind == templates.KindPullRequest {
		values["number"], values["merged"] = 1, n.WaitForMerge != nil
	}
	maps.Copy(values, given)
	return values
}

// report returns the result as that of a call which did not run.
func (r *Result) report(c flow.StartChild) flow.ChildReport {
	report := flow.ChildReport{Node: c.Node.ID, Item: c.Item, Child: c.Child, Status: flow.Failed, Reason: "the case says so", Log: r.Log}
	if r.ending() == Ending(templates.Success) {
		report.Status = flow.Succeeded
		report.Reason = ""
		report.Outputs = withBlanks(c.Node, r.given(c.Node))
	}
	return report
}

// filledIn returns the values that a decision gives. An approval also fills in the fields that the case leaves out.
func (d *Decision) filledIn(request *flow.Request) expr.Values {
	values := expr.Values{}
	if d.Choice == Choice(flow.Approve) {
		for _, field := range request.Fields {
			values[field.Name] = placeholder(field)
		}
		maps.Copy(values, request.Outputs)
	}
	for name, value := range d.Outputs {
		values[name] = value.Source.Value()
		if value.Source.Kind == yamldoc.Scalar {
			values[name] = value.Source.Text
		}
	}
	return values
}

// placeholder returns a value for a field. An approver cannot leave a text empty, so a text is the field's name in capitals.
func placeholder(field templates.Field) any {
	switch {
	case field.Choices != nil:
		return field.Choices[0]
	case field.Type == expr.KindString:
		return strings.ToUpper(field.Name)
	default:
		return blankOf(field.Type)
	}
}

func blankOf(kind expr.Kind) any {
	return map[expr.Kind]any{
		expr.KindString:  "",
		expr.KindNumber:  0,
		expr.KindBoolean: false,
		expr.KindList:    []any{},
		expr.KindObject:  map[string]any{},
	}[kind]
}
