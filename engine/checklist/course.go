package checklist

import (
	"fmt"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

func (w *writer) writeStep(n *templates.Node) {
	w.line("- [ ] **%s**", w.label(n))
	if n.Description != "" {
		w.item("Purpose: %s", code(n.Description))
	}
	w.writeEntry(n)
	forecast := w.version.Entry.Policies.Forecast(w.current.Workflow, n, w.current.setting)
	w.writeStopBefore(n, forecast)
	if forecast.Effect != policies.Deny {
		w.writeAction(n)
		w.writeLimits(n)
		for _, name := range forecast.After {
			w.writeStopAfter(w.version.Entry.Policies.Summarize(name))
		}
	}
	w.writeWaysOn(n)
}

func (w *writer) writeEntry(n *templates.Node) {
	needed := n.NeededNodes()
	choosing := n.Choosers()
	var terms []string
	if needed != nil && n.Always {
		terms = append(terms, "whatever became of "+w.labels(needed, " and ")+", even after an end")
	} else if needed != nil {
		terms = append(terms, "only if "+w.labels(needed, " and ")+" let you on")
	}
	if choosing != nil {
		terms = append(terms, "only if "+w.labels(choosing, " or ")+" sent you here")
	}
	if terms == nil {
		terms = []string{"in any case"}
	}
	w.item("**Start** %s.", strings.Join(terms, ", and "))
	if n.If == nil {
		return
	}
	onward := ""
	if t := n.TransitionOf(n.SkipRoute()); t != nil {
		onward = " A skip sends you to " + w.labels(t.Targets, " and ") + "."
	}
	w.item("Skip it unless %s.%s", code(n.If.Source.Text), onward)
}

func (w *writer) writeStopBefore(n *templates.Node, forecast policies.Forecast) {
	for _, invariant := range w.version.Entry.Policies.Guarding(w.current.Workflow, n) {
		gates := expr.Text(invariant.Source.Get("require").Value())
		w.item("Never take this step unless its gates (%s) were passed on the files as they are now (%s).", code(gates), code(invariant.Name))
	}
	switch rule := w.version.Entry.Policies.Summarize(forecast.Rule); {
	case forecast.Effect == policies.Deny:
		w.item("**STOP. Do not take this step:** it is rejected. %s", reasonOf(rule))
		return
	case forecast.Effect == policies.Ask && forecast.AnsweredBy != "":
		approval := w.label(w.current.Nodes[forecast.AnsweredBy])
		w.item("**STOP** and ask %s first, unless they approved this very action at %s. %s", whom(rule.Approvers), approval, reasonOf(rule))
	case forecast.Effect == policies.Ask:
		w.item("**STOP** and ask %s first. %s", whom(rule.Approvers), reasonOf(rule))
	}
	for _, name := range forecast.Guards[:len(forecast.Guards)-len(forecast.After)] {
		switch rule := w.version.Entry.Policies.Summarize(name); {
		case name == forecast.Rule && forecast.Effect == policies.Ask:
		case rule.Then == policies.Deny:
			w.item("**STOP. Do not take this step**, which is then rejected, %s", conditionOf(rule))
		default:
			w.item("**STOP** and ask %s first %s", whom(rule.Approvers), conditionOf(rule))
		}
	}
}

func (w *writer) writeStopAfter(rule policies.RuleSummary) {
	what := "ask " + whom(rule.Approvers)
	if rule.Then == policies.Deny {
		what = "undo the step, which is then rejected,"
	}
	w.item("Afterwards, **STOP** and %s %s", what, conditionOf(rule))
}

// conditionOf says when a rule applies. A built-in rule that asks has its condition in words as its reason, so that is used.
func conditionOf(rule policies.RuleSummary) string {
	if rule.IsBuiltIn && rule.Then == policies.Ask {
		return "if this is so: " + reasonOf(rule)
	}
	return "if " + code(rule.When) + ". " + reasonOf(rule)
}

func reasonOf(rule policies.RuleSummary) string {
	if !rule.IsBuiltIn && rule.Reason != "" {
		rule.Reason = code(rule.Reason)
	}
	return strings.TrimSpace(rule.Reason + " (" + code(rule.Name) + ")")
}

func whom(approvers []string) string {
	if len(approvers) == 0 {
		return "a person"
	}
	return codes(approvers, " or ")
}

func (w *writer) writeLimits(n *templates.Node) {
	if n.Timeout != nil {
		w.item("Give up after %s: that is a timeout.", n.Timeout)
	} else if n.Kind.StartsProcess() {
		w.item("Give up after %s: that is a timeout.", templates.Duration(n.AttemptTimeout()))
	}
	if retry := n.Retry; retry != nil {
		terms := ""
		if retry.When != nil {
			terms = " while " + code(retry.When.Source.Text)
		}
		if retry.Delay > 0 {
			terms += ", after " + retry.Delay.String()
		}
		if retry.Backoff > 1 {
			terms += fmt.Sprintf(" and then %g times as long each time", retry.Backoff)
		}
		w.item("After a failure or timeout, try again at most %s%s.", times(retry.Max), terms)
	}
	if n.Optional {
		w.item("It is optional: a failure or timeout lets you on too.")
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprint(n, " times")
}

var outcomesInOrder = []templates.Outcome{templates.Success, templates.Failure, templates.Timeout, templates.Rejected, templates.Exhausted}

func (w *writer) writeWaysOn(n *templates.Node) {
	isHandled := slices.ContainsFunc(n.Transitions, func(t *templates.Transition) bool { return slices.Contains(t.On, templates.Exhausted) })
	for _, t := range n.Transitions {
		var outcomes []string
		for _, outcome := range outcomesInOrder {
			if t.Matches(outcome) {
				outcomes = append(outcomes, strings.Replace(string(outcome), string(templates.Exhausted), "a loop that is used up", 1))
			}
		}
		condition := strings.Join(outcomes, " or ")
		if t.When != nil {
			condition += ", if " + code(t.When.Source.Text)
		}
		const goBack = "**Then**, on %s: go back to %s with what went wrong, at most %s. "
		switch targets := w.labels(t.Targets, " and "); {
		case !t.IsLoop():
			w.item("**Then**, on %s: go to %s.", condition, targets)
		case isHandled:
			w.item(goBack+"After that the loop is used up.", condition, targets, times(t.Max))
		default:
			w.item(goBack+"After that, **STOP** and ask a person.", condition, targets, times(t.Max))
		}
	}
}
