package screen

import (
	"cmp"
	"fmt"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/runs"
	"sluice/expr"
)

// detail returns what an event says beside its type, rule and reason.
func detail(e flow.Event) (parts []string) {
	say := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	saw := func(values expr.Values) { say(len(values) > 0, "saw %s", expr.Text(values)) }
	switch p := e.Data.(type) {
	case flow.RunStarted:
		say(true, "%s, version %s, %s mode", p.Workflow, short(p.Version.Digest), p.Mode)
		say(len(p.Inputs) > 0, "inputs %s", expr.Text(p.Inputs))
	case flow.StatusChanged:
		say(true, "%s", p.Status)
	case flow.RunEnding:
		say(true, "%s", p.Status)
	case flow.RunFinished:
		say(true, "%s", p.Status)
	case flow.TreeChanged:
		say(true, "tree %s", short(p.Tree))
	case flow.NodeStarted:
		say(true, "visit %d", p.Visit)
		saw(p.Saw)
	case flow.NodeFinished:
		say(true, "%s", p.Outcome)
	case flow.NodeSettled:
		say(true, "%s", p.Status)
		say(len(p.Route.To) > 0, "on to %s", strings.Join(p.Route.To, ", "))
		saw(p.Saw)
	case flow.LoopTaken:
		say(true, "%d of %d", p.Round, p.Max)
		saw(p.Saw)
	case flow.WaitStarted:
		say(true, "until %s", clock(p.Until))
	case flow.DeploymentChanged:
		say(true, "%s", runs.DeploymentInWords(&p.Deployment))
	case flow.LockChanged:
		say(true, "%s %s", p.Lock, cmp.Or(string(p.State), "released"))
	case flow.QueueChanged:
		say(!p.Waiting, "left the queue")
	case flow.StepStarted:
		say(p.Label != "", "item %s", p.Label)
		say(true, "attempt %d", p.Attempt)
		say(p.Child != "", "run %s", p.Child)
	case flow.StepEnded:
		say(p.Result.Outcome != "", "%s", p.Result.Outcome)
		say(len(p.Result.Outputs) > 0, "outputs %s", expr.Text(p.Result.Outputs))
	case flow.StepQueued:
		say(!p.At.IsZero(), "at %s", clock(p.At))
	case flow.ChildChanged:
		say(true, "run %s is %s", p.Child.ID, p.Child.Status)
	case flow.PolicyDecided:
		say(true, "%s %s", p.Effect, p.Stage)
		if p.Answer != nil {
			say(true, "answered by %s in %s", strings.Join(p.Answer.By, ", "), p.Answer.Request)
		}
	case flow.Charged:
		say(p.Calls > 0 && p.Unpriced == 0, "%s", flow.Dollars(p.USD))
		say(p.Unpriced > 0, "cost unknown")
		say(p.Tokens > 0, "%d tokens", p.Tokens)
		say(p.Millis > 0, "%s", p.Time())
	case flow.BudgetRaised:
		say(true, "%s", p.Budget)
	case flow.Endorsement:
		say(true, "tree %s", short(p.Tree))
	case flow.Rebased:
		say(true, "onto %s", short(p.Commit))
	case flow.NodeCarried:
		say(true, "%s", p.State.Status())
	case flow.RestoreStarted:
		say(true, "to tree %s", short(p.Tree))
	case flow.RequestOpened:
		say(true, "%s, %s, digest %s", p.Request.ID, p.Request.Kind, short(p.Request.Digest))
	case flow.RequestAnswered:
		say(true, "%s %s%s", p.Choice, p.Request, phrase.With(p.Outputs))
	case flow.CallbackReceived:
		say(p.Outputs != nil, "%s", strings.TrimSpace(phrase.With(p.Outputs)))
	case flow.RequestClosed:
		say(true, "%s %s", p.Request, p.State)
	}
	return parts
}
