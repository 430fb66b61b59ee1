package agent

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"sluice/engine/agents"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/steps"
	"sluice/templates"
)

func TestAnAmountThatCannotBeIsUnknown(t *testing.T) {
	m := meter{role: &templates.Role{}, project: &templates.Project{}}
	if spend := m.price(agents.Usage{USD: new(1e308), Tokens: &agents.Tokens{Input: 1 << 62}}); spend != (flow.Spend{Calls: 1, Unpriced: 1, Uncounted: 1}) {
		t.Errorf("got %+v", spend)
	}
}

func TestATranscriptOnAFullDisk(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	limit := steps.Timeout(50 * time.Millisecond)
	talk := func(_ context.Context, x *steps.Execution) (flow.Result, error) {
		transcript := newTranscript(x)
		transcript.add(agents.Event{Kind: agents.Message, Text: "hello"})
		return flow.Result{}, transcript.close()
	}
	env := steps.Env{Origin: &flow.Origin{ID: "run"}, Home: home.Dir(t.TempDir())}
	if err := errors.Join(os.MkdirAll(env.Home.Run("run"), home.Private), os.Symlink("/dev/full", env.Home.Step("run", 1).Transcript())); err != nil {
		t.Fatal(err)
	}
	t.Run("it stops a command's run", func(t *testing.T) {
		if _, err := env.Execute(t.Context(), 1, limit, talk); !home.IsFull(err) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("it waits in a server, until the step times out", func(t *testing.T) {
		env.WaitsForRoom = true
		if result, err := env.Execute(t.Context(), 1, limit, talk); err != nil || result.Outcome != templates.Timeout {
			t.Errorf("got %q and %v", result.Outcome, err)
		}
	})
}
