package runs

import (
	"fmt"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// Why is one thing that let a node run, held it back, or chose the way on.
type Why struct {
	Kind string `json:"kind"`
	Tone string `json:"tone"`
	Text string `json:"text"`
	Rule string `json:"rule,omitempty"`
	// Saw holds the values that Expression read.
	Expression string      `json:"expression,omitempty"`
	Saw        expr.Values `json:"saw,omitempty"`
	Time       time.Time   `json:"time,omitzero"`
}

const (
	toneGo   = "go"
	toneWait = "wait"
	toneStop = "stop"
)

func why(kind, tone, format string, args ...any) Why {
	return Why{Kind: kind, Tone: tone, Text: phrase.Sentence(fmt.Sprintf(format, args...))}
}

func (w Why) having(expression string, saw expr.Values) Why {
	w.Expression, w.Saw = expression, saw
	return w
}

// explain says what one of the node's own events means for why it ran.
func (h *nodeHistory) explain(e flow.Event) []Why {
	switch data := e.Data.(type) {
	case flow.NodeStarted:
		return append(h.whyItsTurn(), h.whyCondition(data)...)
	case flow.NodeCarried:
		return []Why{why("start", toneGo, "It is carried over from run %s, and does not run again", h.origin.From.Run)}
	case flow.NodeSettled:
		return h.whySettled(e, data)
	case flow.PolicyDecided:
		return h.whyJudged(data)
	case flow.LoopTaken:
		t := h.node.Transitions[data.Transition]
		const text = "It looped back to %s %s, round %d of %d"
		looped := why("transition", toneWait, text, phrase.List(data.To), onWhat(t), data.Round, max(data.Round, data.Max))
		return []Why{looped.having(t.When.String(), data.Saw)}
	case flow.NodeReset:
		if h.current.Number > 0 && h.current.EndedAt.IsZero() && !data.Later {
			return []Why{why("reset", toneStop, "The visit was given up%s", phrase.Because(e.Reason))}
		}
		return nil
	default:
		return explainWaiting(e)
	}
}

func (h *nodeHistory) whyCondition(started flow.NodeStarted) []Why {
	switch {
	case h.node.If == nil:
		return nil
	case len(started.Actions) > 0:
		return []Why{why("condition", toneGo, "Its condition was true").having(h.node.If.String(), started.Saw)}
	default:
		return []Why{why("condition", toneWait, "Its condition was evaluated").having(h.node.If.String(), started.Saw)}
	}
}

// explainWaiting words the events of requests, locks, retries and interruptions. Those say all by themselves.
func explainWaiting(e flow.Event) []Why {
	because := phrase.Because(e.Reason)
	switch data := e.Data.(type) {
	case flow.RequestOpened:
		return []Why{why("request", toneWait, "It asked %s%s", data.Request.WaitsFor(), because)}
	case flow.RequestAnswered:
		tone := map[flow.Choice]string{flow.Approve: toneGo, flow.Retry: toneWait, flow.Reject: toneStop}[data.Choice]
		how := phrase.With(data.Outputs) + phrase.Because(data.Comment)
		return []Why{why("request", tone, "It was %s by %s%s", data.Choice.InWords(), e.Actor, how)}
	case flow.RequestClosed:
		if e.Actor == flow.EngineActor {
			return []Why{why("request", toneStop, "The request is %s%s", data.State, because)}
		}
	case flow.CallbackReceived:
		return []Why{why("condition", toneGo, "Its callback came%s", phrase.With(data.Outputs))}
	case flow.DeploymentChanged:
		if data.Status != flow.DeploymentWaiting {
			tone := toneStop
			if data.Status == flow.DeploymentRunning || data.Status == flow.DeploymentSucceeded {
				tone = toneGo
			}
			return []Why{why("deployment", tone, "It %s%s", DeploymentInWords(&data.Deployment), because)}
		}
	case flow.LockChanged:
		if data.State == flow.LockWanted {
			return []Why{why("lock", toneWait, "It got in line for lock %s", data.Lock)}
		}
		if data.State == flow.LockHeld {
			return []Why{why("lock", toneGo, "It took lock %s", data.Lock)}
		}
	case flow.QueueChanged:
		if data.Waiting {
			return []Why{why("condition", toneWait, "It was queued%s", because)}
		}
	case flow.StepQueued:
		if data.Held {
			return []Why{why("condition", toneWait, "It was held until %s UTC%s", data.At.Format("2 Jan 15:04"), because)}
		}
		if data.Retry > 0 {
			return []Why{why("transition", toneWait, "The attempt failed, and it took %s", e.Reason)}
		}
	case flow.StepInterrupted:
		return []Why{why("reset", toneStop, "It was interrupted%s", because)}
	case flow.RestoreEnded:
		return []Why{why("reset", toneStop, "Its changes were undone")}
	}
	return nil
}

func onWhat(t *templates.Transition) string {
	outcomes := make([]string, len(t.On))
	for i, outcome := range t.On {
		outcomes[i] = string(outcome)
	}
	if len(outcomes) == 0 {
		return "on success"
	}
	return "on " + strings.Join(outcomes, " or ")
}

// whyItsTurn says how the run came to the node.
func (h *nodeHistory) whyItsTurn() (whys []Why) {
	if h.restart != nil {
		return []Why{why("start", toneGo, "It was started again%s", phrase.Because(h.restart.Reason))}
	}
	var needs []string
	for _, need := range h.node.NeededNodes() {
		settled, _ := h.settled[need.ID].Data.(flow.NodeSettled)
		needs = append(needs, need.ID+" "+settled.Status.InWords())
	}
	switch {
	case len(h.node.Before) == 0:
		whys = append(whys, why("start", toneGo, "Nothing comes before it, so it starts with the run"))
	case h.node.Always && needs != nil:
		whys = append(whys, why("start", toneGo, "It always runs once its needs are settled: %s", phrase.List(needs)))
	case needs != nil:
		whys = append(whys, why("start", toneGo, "Its needs opened the way: %s", phrase.List(needs)))
	}
	return append(whys, h.whyChosen(true)...)
}

// whyChosen describes the transitions that lead to the node: those that were taken, or else those that were not.
func (h *nodeHistory) whyChosen(wantsTaken bool) (whys []Why) {
	for _, edge := range h.node.Before {
		settled, isSettled := h.settled[edge.From.ID].Data.(flow.NodeSettled)
		for via, t := range edge.Transitions() {
			wasTaken := settled.Route.Via == via
			if !isSettled || wasTaken != wantsTaken {
				continue
			}
			described := why("transition", toneGo, "%s chose it %s", edge.From.ID, onWhat(t))
			if !wasTaken {
				described = whyNotTaken(edge.From.ID, t, settled)
			}
			whys = append(whys, described.having(t.When.String(), seenBy(t, settled.Saw)))
		}
	}
	return whys
}

func whyNotTaken(from string, t *templates.Transition, settled flow.NodeSettled) Why {
	condition := ""
	if t.When != nil {
		condition = " when a condition holds"
	}
	instead := ""
	if len(settled.Route.To) > 0 {
		instead = " and chose " + phrase.List(settled.Route.To)
	}
	return why("transition", toneStop, "%s leads here %s%s; it %s%s", from, onWhat(t), condition, settled.Status.InWords(), instead)
}

// seenBy picks, from all that a node's transitions read, the values that one of them reads.
func seenBy(t *templates.Transition, saw expr.Values) expr.Values {
	seen := expr.Values{}
	for i := 0; t.When != nil && i < len(t.When.Reads); i++ {
		path := strings.Join(t.When.Reads[i].Path, ".")
		if value, ok := saw[path]; ok {
			seen[path] = value
		}
	}
	return seen
}

func (h *nodeHistory) whySettled(e flow.Event, settled flow.NodeSettled) []Why {
	because := phrase.Because(e.Reason)
	status := settled.Status.InWords()
	switch {
	case settled.Status == flow.NodeNotReached:
		return append([]Why{why("start", toneStop, "It was not reached%s", because)}, h.whyChosen(false)...)
	case settled.Status == flow.NodeSkipped && e.Reason == flow.NoItems:
		return []Why{why("condition", toneStop, "It counts as skipped%s", because)}
	case settled.Status == flow.NodeSkipped:
		skipped := why("condition", toneStop, "It was skipped, as its condition was false")
		return append(h.whyItsTurn(), skipped.having(h.node.If.String(), settled.Saw))
	case settled.Status == flow.NodeCancelled || settled.Broken:
		return []Why{why("transition", toneStop, "It %s%s", status, because).having("", settled.Saw)}
	case settled.Route.Via > 0:
		t := h.node.Transitions[settled.Route.Via-1]
		wentOn := why("transition", toneGo, "It %s, and went on to %s %s", status, phrase.List(settled.Route.To), onWhat(t))
		return []Why{wentOn.having(t.When.String(), seenBy(t, settled.Saw))}
	case !settled.Route.Open && h.node.Kind != templates.KindEnd:
		return []Why{why("transition", toneStop, "It %s, and opened no way on%s", status, because).having("", settled.Saw)}
	case len(h.node.Transitions) > 0:
		const text = "It %s, and none of its transitions matched, so the way is open"
		return []Why{why("transition", toneGo, text, status).having("", settled.Saw)}
	default:
		return nil
	}
}

func (h *nodeHistory) whyJudged(decided flow.PolicyDecided) (whys []Why) {
	var tone, verb string
	switch decided.Effect {
	case policies.Allow:
		tone, verb = toneGo, "allowed it"
	case policies.Ask:
		tone, verb = toneWait, "asked for a person"
	case policies.Deny:
		tone, verb = toneStop, "denied it"
	case policies.Depends: // Only a forecast has it.
	}
	if decided.Stage == policies.After {
		verb += " after it ran"
	}
	// An event leaves out the facts that are the same for the whole run.
	if decided.Facts != nil {
		decided.Facts.Inputs = h.origin.Inputs
		decided.Facts.Run = h.origin.Values()
	}
	for _, match := range decided.Matches {
		judged := why("policy", tone, "Policy %s%s", verb, phrase.Because(match.Reason))
		judged.Rule = match.Rule
		if decided.Facts != nil {
			judged = judged.having(h.Policies.Explain(match.Rule, decided.Facts))
		}
		whys = append(whys, judged)
	}
	if decided.Answer == nil {
		return whys
	}
	answered := why("request", toneGo, "The approval by %s answered %s", phrase.List(decided.Answer.By), decided.Rule())
	return []Why{answered.having(whys[0].Expression, whys[0].Saw)}
}

func (h *nodeHistory) whyPending() Why {
	var awaited []string
	for _, edge := range h.node.Before {
		if _, isSettled := h.settled[edge.From.ID]; !isSettled {
			awaited = append(awaited, edge.From.ID)
		}
	}
	if awaited == nil {
		return why("start", toneWait, "Nothing before it holds it back; it starts when the run has a free slot and is not paused")
	}
	return why("start", toneWait, "It waits for %s", phrase.List(awaited))
}
