package authoring

import (
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/policies"
	"sluice/templates"
)

type backtest struct {
	Backtest
	service  *Service
	settings *templates.Project
	rules    *policies.Set
}

// replayedRun is one run on its way through a backtest.
type replayedRun struct {
	*backtest
	origin  *flow.Origin
	machine *flow.StateMachine
	callers []*flow.StateMachine
	// isDecided holds each verdict that has been counted, and is true once that needs no further look.
	// A step that asks is judged again once it is approved, and so is each attempt. A visit counts once, by its first shift.
	isDecided map[verdictKey]bool
	// lastFacts holds, by node, the facts of its latest verdict.
	lastFacts map[string]*policies.Facts
	// isReplayed holds the runs that this run has called.
	isReplayed map[string]bool
}

type verdictKey struct {
	node  string
	stage policies.Stage
	visit int
}

// replay walks through a run's events, and into each run that it calls.
func (b *backtest) replay(ctx context.Context, id string, callers []*flow.StateMachine) error {
	origin, definition, err := b.service.Projects.Pinned(ctx, id)
	if err != nil {
		return err
	}
	definition.Project = b.settings
	definition.Policies = b.rules
	r := &replayedRun{
		backtest:   b,
		origin:     origin,
		machine:    flow.New(definition, &flow.State{}),
		callers:    callers,
		isDecided:  map[verdictKey]bool{},
		lastFacts:  map[string]*policies.Facts{},
		isReplayed: map[string]bool{},
	}
	feed := runs.Feed{Events: b.service.Store.Events}
	return feed.Each(ctx, id, store.EventFilter{}, func(event flow.Event) error { return r.apply(ctx, event) })
}

func (r *replayedRun) apply(ctx context.Context, event flow.Event) error {
	switch data := event.Data.(type) {
	case flow.PolicyDecided:
		if data.Facts != nil {
			r.lastFacts[event.Node] = data.Facts
			r.compare(event, data.Stage, data)
		}
	case flow.NodeFinished:
		r.compareUnrecorded(ctx, event)
	}
	r.machine.State.Apply(&event)
	started, isStart := event.Data.(flow.StepStarted)
	if !isStart || started.Child == "" || r.isReplayed[started.Child] {
		return nil
	}
	r.isReplayed[started.Child] = true
	return r.replay(ctx, started.Child, append([]*flow.StateMachine{r.machine}, r.callers...))
}

// compareUnrecorded judges a step after it has run, if the run recorded no such verdict. It had no rule that could match then.
func (r *replayedRun) compareUnrecorded(ctx context.Context, event flow.Event) {
	state := r.machine.State.Node(event.Node)
	before := r.lastFacts[event.Node]
	hasRunProcess := state.Acting && before != nil && r.machine.Workflow.Nodes[event.Node].Kind.StartsProcess()
	if !r.rules.HasAfterRules() || !hasRunProcess || state.Judged {
		return
	}
	was := flow.PolicyDecided{Verdict: policies.NoObjection()}
	// If the snapshots are gone, the verdict has no facts, and counts as unknown.
	if change, err := r.changeBetween(ctx, r.origin, state.Before, r.machine.State.Run.Snapshot.Tree); err == nil {
		facts := *before
		facts.Time = event.Time
		facts.Change = change
		was.Facts = &facts
	}
	r.compare(event, policies.After, was)
}

// compare judges a recorded verdict's facts under the trial's rules, and notes a shift.
func (r *replayedRun) compare(event flow.Event, stage policies.Stage, was flow.PolicyDecided) {
	key := verdictKey{node: event.Node, stage: stage, visit: r.machine.State.Node(event.Node).Visits}
	isDecided, isCounted := r.isDecided[key]
	if was.Facts == nil || was.Facts.Budget == nil && r.rules.ReadsMeters() {
		r.isDecided[key] = true
		if !isCounted {
			r.Unknown++
		}
		return
	}
	if !isCounted {
		r.Judged++
	}
	if isDecided {
		return
	}
	now := was.Added()
	for _, facts := range r.machine.RebuildFacts(r.callers, r.machine.Workflow.Nodes[event.Node], stage, was.Facts) {
		now = now.Join(r.rules.Judge(stage, facts))
	}
	hasShifted := now.Effect != "" && now.Effect != was.Effect
	r.isDecided[key] = hasShifted
	if hasShifted {
		r.note(was.Effect, now.Effect, ShiftedStep{
			Run: r.origin.ID, Workflow: r.origin.Workflow, Node: event.Node, Stage: stage, Time: event.Time,
			WasRule: was.Rule(), Rule: now.Rule(), Reason: now.Reason(),
		})
	}
}

// changeBetween compares two trees of a run.
func (b *backtest) changeBetween(ctx context.Context, origin *flow.Origin, from, to string) (policies.Change, error) {
	if from == to || from == "" || to == "" {
		return policies.Change{}, nil
	}
	return b.service.Diffs.ChangeBetween(ctx, origin, from, to)
}

func (b *backtest) note(was, now policies.Effect, step ShiftedStep) {
	i := slices.IndexFunc(b.Shifts, func(s Shift) bool { return s.Was == was && s.Now == now })
	if i < 0 {
		i = len(b.Shifts)
		b.Shifts = append(b.Shifts, Shift{Was: was, Now: now})
	}
	shift := &b.Shifts[i]
	shift.Count++
	if len(shift.Steps) < mostStepsListed {
		shift.Steps = append(shift.Steps, step)
	}
}
