package driver

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
)

// Limiter answers for the limits and pauses that hold over many runs.
type Limiter interface {
	// Withheld says which of a run's steps a pause keeps from starting.
	Withheld(ctx context.Context, origin *flow.Origin) (flow.Withheld, error)
	// TakeSlot gives the run of a goal a slot. Its error is a *backlog.Why while none is free.
	TakeSlot(ctx context.Context, origin *flow.Origin) error
	// Moved is called after a commit that changed a goal. It must not block.
	Moved()
}

// round is what a driver keeps for the run of a goal.
type round struct {
	observer backlog.Observer
	stored   backlog.RunProgress
	hasSlot  bool
}

func (d *Driver) servesAGoal() bool { return strings.HasPrefix(d.root.State.Origin.Key, backlog.Keys) }

// withheld says which steps may not start now.
func (d *Driver) withheld(ctx context.Context) flow.Withheld {
	if d.servesAGoal() && !d.round.hasSlot {
		return flow.AllSteps
	}
	paused, err := d.host.Limiter.Withheld(ctx, &d.root.State.Origin)
	if err != nil {
		return flow.AllSteps // It is asked again at the next poll.
	}
	return paused
}

func (d *Driver) isWithheld() bool {
	for _, r := range d.runs {
		if r.IsWithheld() {
			return true
		}
	}
	return false
}

// retryWithheld lets the withheld steps start if a slot has come free, or a pause has ended.
func (d *Driver) retryWithheld(ctx context.Context) {
	// A slot is asked for only once the round is stored as it stands.
	if !d.isWithheld() || len(d.changed) > 0 {
		return
	}
	if d.servesAGoal() && !d.round.hasSlot {
		err := d.host.Limiter.TakeSlot(ctx, &d.root.State.Origin)
		d.round.hasSlot = err == nil
		if errors.Is(err, backlog.ErrSuperseded) {
			d.feed(ctx, d.root, flow.Cancel{Actor: flow.EngineActor, Reason: "cancelled, as " + err.Error(), Force: flow.StopEverything})
		}
	}
	now := d.withheld(ctx)
	for _, r := range d.live() {
		if r.IsWithheld() && now < r.withheld {
			d.feed(ctx, r, flow.Tick{})
		}
	}
}

// goalProgress returns what the next commit must tell the run's goal, or nil.
func (d *Driver) goalProgress() *backlog.Progress {
	if !d.servesAGoal() {
		return nil
	}
	var machines []*flow.StateMachine
	for _, r := range d.live() {
		machines = append(machines, r.StateMachine)
	}
	run := &d.root.State.Run
	p := &backlog.Progress{
		RunProgress: d.round.observer.RunProgress(machines),
		Run:         d.Root(),
		At:          d.host.Now().UTC().Truncate(time.Millisecond),
		Reason:      run.Reason,
		Outputs:     run.Outputs,
	}
	for _, r := range d.changed {
		p.Actor = cmp.Or(p.Actor, backlog.Mover(r.events))
		p.Declined = cmp.Or(p.Declined, backlog.Declined(r.Workflow, r.events))
	}
	if p.RunProgress == d.round.stored && p.Declined == nil {
		return nil
	}
	return p
}

// goalCommitted follows a commit.
func (d *Driver) goalCommitted(p *backlog.Progress) {
	if p == nil {
		return
	}
	d.round.stored = p.RunProgress
	if p.AtRest || p.Status.IsFinal() {
		d.round.hasSlot = false
	}
	d.host.Limiter.Moved()
}
