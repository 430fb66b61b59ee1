package steps

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/templates"
)

func TestAnAttemptOnAFullDisk(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	launch := flow.Launch{Node: &templates.Node{ID: "talk", Kind: templates.KindRun}, Step: 1}
	launch.Allowance.Time = 50 * time.Millisecond
	talk := func(_ context.Context, a *Attempt) (flow.Result, error) {
		a.Logf("hello")
		return flow.Result{}, nil
	}
	registry := &Registry{Executors: map[templates.Kind]Executor{templates.KindRun: ExecutorFunc(talk)}}
	env := Env{Registry: registry, Origin: &flow.Origin{ID: "run"}, Home: home.Dir(t.TempDir())}
	if err := errors.Join(os.MkdirAll(env.Home.Run("run"), home.Private), os.Symlink("/dev/full", env.Home.Step("run", 1).Log())); err != nil {
		t.Fatal(err)
	}
	t.Run("its log stops a command's run", func(t *testing.T) {
		if _, err := env.Run(t.Context(), launch); !home.IsFull(err) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("its log waits in a server, until the step times out", func(t *testing.T) {
		env.WaitsForRoom = true
		if result, err := env.Run(t.Context(), launch); err != nil || result.Outcome != templates.Timeout {
			t.Errorf("got %q and %v", result.Outcome, err)
		}
	})
}
