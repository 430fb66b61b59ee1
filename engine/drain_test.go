package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runner"
)

// The deploy ends only once another engine, with the same grace, has given up on its check.
func TestAGracefulStopWaitsOnlyForStepsThatAreNotIdempotent(t *testing.T) {
	ctx := t.Context()
	dir := newRepository(t, map[string]string{
		".sluice/project.yaml":          "inherit_env: LEDGER",
		".sluice/workflows/deploy.yaml": "nodes: {deploy: {run: 'until test -e $LEDGER; do sleep 0.01; done'}}",
		".sluice/workflows/test.yaml":   "nodes: {test: {check: sleep 600}}",
	})
	start := func(e *engine.Engine, workflow string) string {
		run, _, err := e.Launch.Start(ctx, must(launch.Prepare(ctx, must(projects.Find(ctx, filepath.Join(dir, "repo"))), launch.Request{Workflow: workflow})))
		check(err)
		watching, stop := context.WithCancel(ctx)
		defer stop()
		leave := func(flow.Event) error {
			stop()
			return nil
		}
		_, err = must(e.Runs.Watch(ctx, run.ID, "step_started")).Follow(watching, leave, func(bool) bool { return false })
		if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		return run.ID
	}
	config := engine.Config{Options: runner.Options{DrainGrace: time.Nanosecond}}
	deploying, checking := open(dir, config), open(dir, config)
	defer deploying.Close()
	defer checking.Close()
	deploy := start(deploying, "deploy")
	start(deploying, "test")
	start(checking, "test")

	drained := make(chan error)
	go func() { drained <- deploying.Runner.Drain(ctx) }()
	if checking.Runner.Drain(ctx) == nil {
		t.Fatal("a check that is still running was not given up on")
	}
	check(os.WriteFile(filepath.Join(dir, "ledger"), nil, 0o600))
	if <-drained == nil {
		t.Fatal("the check beside the deploy was not given up on")
	}
	if run := must(deploying.Runs.Get(ctx, deploy)); run.Status != flow.Succeeded {
		t.Fatalf("the stop did not wait for the deploy: %s", run.Summary)
	}
}
