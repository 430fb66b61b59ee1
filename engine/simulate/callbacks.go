package simulate

import (
	"cmp"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// nextCallback returns when the first of the callbacks that the runs wait for comes, and what delivers it.
// A callback that would come too late is left out, so that its wait times out.
func (p *player) nextCallback() (at time.Time, deliver func()) {
	for _, r := range p.live() {
		for _, n := range r.Workflow.Order {
			s := r.State.Node(n.ID)
			if !n.AwaitsCallback() || s.Phase != flow.Active || !s.Acting {
				continue
			}
			id := s.Callback.CallbackID
			given := p.scheduleCallback(r, n, id)
			comesInTime := given.ending() == Ending(templates.Success) && given.endsAt.Before(s.Until)
			if comesInTime && (deliver == nil || given.endsAt.Before(at)) {
				at = given.endsAt
				deliver = func() { p.callBack(r, n, id, given.Result) }
			}
		}
	}
	return at, deliver
}

func (p *player) scheduleCallback(r *run, n *templates.Node, id flow.CallbackID) scheduled {
	if _, isKnown := p.callbacks[id]; !isKnown {
		result, _ := p.nextResult(r, n, flow.Action{})
		comesAt := p.now
		if result.Takes != nil {
			comesAt = comesAt.Add(time.Duration(*result.Takes))
		}
		p.callbacks[id] = scheduled{result, comesAt}
	}
	return p.callbacks[id]
}

// callBack posts a result's outputs. If they are refused, nothing else comes.
func (p *player) callBack(r *run, n *templates.Node, id flow.CallbackID, result *Result) {
	p.callbacks[id] = scheduled{Result: &Result{Outcome: Ending(templates.Timeout)}}
	if result.Restart {
		p.restart()
	}
	outputs, err := n.ParseCallback([]byte(expr.Text(withBlanks(n, result.given(n)))))
	if err == nil {
		err = p.feed(r, flow.CalledBack{CallbackID: id, Outputs: outputs})
	}
	p.refusedIf(err)
}

// addCallback records how a wait for a callback ended. It keeps in waiting when each wait that is under way began.
func (r *recording) addCallback(n *templates.Node, name string, e flow.Event, waiting map[string]time.Time) {
	if !n.AwaitsCallback() {
		return
	}
	result, hasEnded := e.Data.(flow.NodeFinished)
	if !hasEnded {
		waiting[name] = e.Time
		return
	}
	// A callback that came early had no wait.
	waited := e.Time.Sub(cmp.Or(waiting[name], e.Time))
	delete(waiting, name)
	if result.Outcome != templates.Success && result.Outcome != templates.Timeout {
		return
	}
	recorded := fields{{"outcome", result.Outcome}}
	recorded.add("outputs", result.Outputs, result.Outputs != nil)
	recorded.add("takes", templates.Duration(waited), result.Outcome == templates.Success)
	r.steps.add(name, recorded)
}
