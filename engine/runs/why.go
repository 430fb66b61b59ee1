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
func (b *nodeHistory) explain(e flow.Event) []Why {
	switch p := e.Data.(type) {
	case flow.NodeStarted:
		whys := b.whyItsTurn()
		if b.node.If != nil && len(p.Actions) > 0 {
			whys = append(whys, why("condition", toneGo, "Its condition was true").having(b.node.If.String(), p.Saw))
		} else if b.node.If != nil {
			whys = append(whys, why("condition", toneWait, "Its condition was evaluated").having(b.node.If.String(), p.Saw))
		}
		return whys
	case flow.NodeCarried:
		return []Why{why("start", toneGo, "It is carried over from run %s, and does not run again", b.origin.From.Run)}
	case flow.NodeSettled:
		return b.whySettled(e, p)
	case flow.PolicyDecided:
		return b.whyJudged(p)
	case flow.RequestOpened:
		return []Why{why("request", toneWait, "It asked %s%s", p.Request.WaitsFor(), phrase.Because(e.Reason))}
	case flow.RequestAnswered:
		tone := map[flow.Choice]string{flow.Approve: toneGo, flow.Retry: toneWait, flow.Reject: toneStop}[p.Choice]
		return []Why{why("request", tone, "It was %s by %s%s", p.Choice.InWords(), e.Actor, phrase.Because(p.Comment))}
	case flow.RequestClosed:
		if e.Actor == flow.EngineActor {
			return []Why{why("request", toneStop, "The request is %s%s", p.State, phrase.Because(e.Reason))}
		}
	case flow.LockChanged:
		switch p.State {
		case flow.LockWanted:
			return []Why{why("lock", toneWait, "It got in line for lock %s", p.Lock)}
		case flow.LockHeld:
			return []Why{why("lock", toneGo, "It took lock %s", p.Lock)}
		}
	case flow.StepQueued:
		if p.Held {
			return []Why{why("condition", toneWait, "It was held until %s UTC%s", p.At.Format("2 Jan 15:04"), phrase.Because(e.Reason))}
		}
		if p.Retry > 0 {
			return []Why{why("transition", toneWait, "The attempt failed, and it took %s", e.Reason)}
		}
	case flow.StepInterrupted:
		return []Why{why("reset", toneStop, "It was interrupted%s", phrase.Because(e.Reason))}
	case flow.RestoreEnded:
		return []Why{why("reset", toneStop, "Its changes were undone")}
	case flow.LoopTaken:
		t := b.node.Transitions[p.Transition]
		return []Why{why("transition", toneWait, "It looped back to %s %s, round %d of %d", phrase.List(p.To), onWhat(t), p.Round, max(p.Round, p.Max)).having(t.When.String(), p.Saw)}
	case flow.NodeReset:
		if b.current.Number > 0 && b.current.EndedAt.IsZero() && !p.Later {
			return []Why{why("reset", toneStop, "The visit was given up%s", phrase.Because(e.Reason))}
		}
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
func (b *nodeHistory) whyItsTurn() (whys []Why) {
	if b.restart != nil {
		return []Why{why("start", toneGo, "It was started again%s", phrase.Because(b.restart.Reason))}
	}
	var needs []string
	for _, edge := range b.node.Before {
		settled, _ := b.settled[edge.From.ID].Data.(flow.NodeSettled)
		if edge.Needed {
			needs = append(needs, edge.From.ID+" "+settled.Status.InWords())
		}
	}
	switch {
	case len(b.node.Before) == 0:
		whys = append(whys, why("start", toneGo, "Nothing comes before it, so it starts with the run"))
	case b.node.Always && needs != nil:
		whys = append(whys, why("start", toneGo, "It always runs once its needs are settled: %s", phrase.List(needs)))
	case needs != nil:
		whys = append(whys, why("start", toneGo, "Its needs opened the way: %s", phrase.List(needs)))
	}
	return append(whys, b.whyChosen(true)...)
}

// whyChosen says which transitions that lead to the node were taken, or else why each was not.
func (b *nodeHistory) whyChosen(taken bool) (whys []Why) {
	for _, edge := range b.node.Before {
		settled, isSettled := b.settled[edge.From.ID].Data.(flow.NodeSettled)
		for i, t := range edge.From.Transitions {
			switch leadsHere := !t.IsLoop() && t.LeadsTo(b.node); {
			case !leadsHere || !isSettled || taken != (settled.Route.Via == i+1):
			case taken:
				whys = append(whys, why("transition", toneGo, "%s chose it %s", edge.From.ID, onWhat(t)).having(t.When.String(), seenBy(t, settled.Saw)))
			default:
				instead := ""
				if len(settled.Route.To) > 0 {
					instead = " and chose " + phrase.List(settled.Route.To)
				}
				condition := ""
				if t.When != nil {
					condition = " when a condition holds"
				}
				text := why("transition", toneStop, "%s leads here %s%s; it %s%s", edge.From.ID, onWhat(t), condition, settled.Status.InWords(), instead)
				whys = append(whys, text.having(t.When.String(), seenBy(t, settled.Saw)))
			}
		}
	}
	return whys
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

func (b *nodeHistory) whySettled(e flow.Event, p flow.NodeSettled) []Why {
	switch {
	case p.Status == flow.NodeNotReached:
		return append([]Why{why("start", toneStop, "It was not reached%s", phrase.Because(e.Reason))}, b.whyChosen(false)...)
	case p.Status == flow.NodeSkipped && e.Reason == flow.NoItems:
		return []Why{why("condition", toneStop, "It counts as skipped%s", phrase.Because(e.Reason))}
	case p.Status == flow.NodeSkipped:
		return append(b.whyItsTurn(), why("condition", toneStop, "It was skipped, as its condition was false").having(b.node.If.String(), p.Saw))
	case p.Status == flow.NodeCancelled || p.Broken:
		return []Why{why("transition", toneStop, "It %s%s", p.Status.InWords(), phrase.Because(e.Reason)).having("", p.Saw)}
	case p.Route.Via > 0:
		t := b.node.Transitions[p.Route.Via-1]
		return []Why{why("transition", toneGo, "It %s, and went on to %s %s", p.Status.InWords(), phrase.List(p.Route.To), onWhat(t)).having(t.When.String(), seenBy(t, p.Saw))}
	case !p.Route.Open && b.node.Kind != templates.KindEnd:
		return []Why{why("transition", toneStop, "It %s, and opened no way on%s", p.Status.InWords(), phrase.Because(e.Reason)).having("", p.Saw)}
	case len(b.node.Transitions) > 0:
		return []Why{why("transition", toneGo, "It %s, and none of its transitions matched, so the way is open", p.Status.InWords()).having("", p.Saw)}
	default:
		return nil
	}
}

func (b *nodeHistory) whyJudged(p flow.PolicyDecided) (whys []Why) {
	tone := map[policies.Effect]string{policies.Allow: toneGo, policies.Ask: toneWait, policies.Deny: toneStop}[p.Effect]
	verb := map[policies.Effect]string{policies.Allow: "allowed it", policies.Ask: "asked for a person", policies.Deny: "denied it"}[p.Effect]
	if p.Stage == policies.After {
		verb += " after it ran"
	}
	for _, match := range p.Matches {
		judged := why("policy", tone, "Policy %s%s", verb, phrase.Because(match.Reason))
		if judged.Rule = match.Rule; p.Facts != nil {
			p.Facts.Inputs, p.Facts.Run = b.origin.Inputs, b.origin.Values()
			judged = judged.having(b.Policies.Explain(match.Rule, p.Facts))
		}
		whys = append(whys, judged)
	}
	if p.Answer != nil {
		return []Why{why("request", toneGo, "The approval by %s answered %s", phrase.List(p.Answer.By), p.Rule()).having(whys[0].Expression, whys[0].Saw)}
	}
	return whys
}

func (b *nodeHistory) whyPending() Why {
	var awaited []string
	for _, edge := range b.node.Before {
		if _, isSettled := b.settled[edge.From.ID]; !isSettled {
			awaited = append(awaited, edge.From.ID)
		}
	}
	if awaited == nil {
		return why("start", toneWait, "Nothing before it holds it back; it starts when the run has a free slot and is not paused")
	}
	return why("start", toneWait, "It waits for %s", phrase.List(awaited))
}
