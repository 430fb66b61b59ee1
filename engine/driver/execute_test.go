package driver

import (
	"context"
	"errors"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/templates"
)

func TestAPanicInAStepStopsOnlyItsRun(t *testing.T) {
	e, r := &Driver{executor: newExecutor(), host: &Host{}}, &run{StateMachine: machineOf(t.Name())}
	e.spawn(t.Context(), outcome{run: r, step: 1}, func(context.Context) (flow.Fact, error) { panic("broken") })
	if done := <-e.finished; done.err == nil || !strings.Contains(done.err.Error(), "internal error: broken") {
		t.Errorf("got %v", done.err)
	}
}

func TestAStepThatOneCommitStartsAndStopsBeginsStopped(t *testing.T) {
	d, r := &Driver{executor: newExecutor()}, &run{StateMachine: machineOf(t.Name())}
	d.commands = []queuedCommand{{r, flow.Stop{Step: 2}}}
	d.noteStops()
	for step, want := range map[int]error{1: nil, 2: context.Canceled} {
		d.spawn(t.Context(), outcome{run: r, step: step, node: &templates.Node{}}, func(ctx context.Context) (flow.Fact, error) {
			return nil, ctx.Err()
		})
		if done := <-d.finished; !errors.Is(done.err, want) {
			t.Errorf("step %d began with %v; want %v", step, done.err, want)
		}
	}
}

func machineOf(id string) *flow.StateMachine {
	m := &flow.StateMachine{}
	m.State = &flow.State{Origin: flow.Origin{ID: id}}
	return m
}
