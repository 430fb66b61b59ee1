package runtimes

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/steps"
	"sluice/templates"
)

type broken struct{}

func (broken) Write([]byte) (int, error) { panic("broken") }

func (broken) Read([]byte) (int, error) { panic("broken") }

func TestAPanicOverAProcesssStreamsIsAnError(t *testing.T) {
	for name, spec := range map[string]steps.Spec{
		"output":               {Args: []string{"echo"}, Stdout: broken{}},
		"more than pipes hold": {Args: []string{"head", "-c", "4000000", "/dev/zero"}, Stdout: broken{}},
		"input":                {Args: []string{"cat"}, Stdin: broken{}, Stdout: io.Discard},
	} {
		s := &session{mark: proc.MarkOf(t.TempDir(), 1)}
		if _, err := steps.RunProcess(t.Context(), s, spec); err == nil || !strings.Contains(err.Error(), "internal error: broken") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAPanicInAnExecutorEndsTheStepsProcesses(t *testing.T) {
	var handle steps.Handle
	startAndPanic := func(ctx context.Context, a *steps.Attempt) (_ flow.Result, err error) {
		s := &session{mark: proc.MarkOf(a.StepID.Run, a.StepID.Number)}
		handle, err = s.Start(context.WithoutCancel(ctx), steps.Spec{Args: []string{"sleep", "20"}})
		if err != nil {
			t.Fatal(err)
		}
		panic("broken")
	}
	registry := &steps.Registry{
		Executors: map[templates.Kind]steps.Executor{templates.KindRun: steps.ExecutorFunc(startAndPanic)},
		Runtimes:  []steps.Runtime{Host{}},
	}
	env := steps.Env{Registry: registry, Origin: &flow.Origin{ID: rand.Text()}, Home: home.Dir(t.TempDir())}
	_, err := env.Run(t.Context(), flow.Launch{Node: &templates.Node{Kind: templates.KindRun}, Step: 1})
	if err == nil || !strings.Contains(err.Error(), "internal error: broken") {
		t.Errorf("got %v", err)
	}
	if result, _ := handle.Wait(); !strings.HasPrefix(result.Reason, "ended by a signal") {
		t.Errorf("the process was not reaped: %+v", result)
	}
}
