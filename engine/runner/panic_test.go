package runner_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"sluice/engine"
	"sluice/engine/enginetest"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// The first panic comes in the driver's own loop. The second comes while the run is reconciled, in another goroutine.
func TestAPanicInOneRunEndsNeitherTheProcessNorTheRun(t *testing.T) {
	var panicsLeft atomic.Int32
	panicsLeft.Store(2)
	buggy := func(_ string, updates []store.RunUpdate) {
		for _, event := range updates[0].Events {
			isTrigger := event.Type == "step_started" || event.Type == "step_interrupted"
			if isTrigger && panicsLeft.Add(-1) >= 0 {
				panic("a bug")
			}
		}
	}
	files := map[string]string{"workflows/ci.yaml": "workspace: none\nnodes: {test: {check: 'true'}}"}
	in := enginetest.New(t, files, func(config *engine.Config) { config.Committed = buggy })

	run := in.Start("ci", nil)
	in.Await("run "+run+" stopped: internal error: a bug", func() any { return in.Runner.Local(run).Failure })
	if log := in.Logged(); !strings.Contains(log, "panic_test.go") {
		t.Errorf("the log lacks the stack: %s", log)
	}
	if _, err := in.Runs.Get(t.Context(), run); err == nil || !strings.HasSuffix(err.Error(), "internal error: a bug") {
		t.Fatalf("reconciling: %v", err)
	}

	in.AwaitRun(in.Start("ci", nil), flow.Succeeded)
	enginetest.Check(t, in.Control.Resume(t.Context(), run, "ann", ""))
	in.AwaitRun(run, flow.Succeeded)
}
