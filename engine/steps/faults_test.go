package steps

import (
	"os"
	"strings"
	"testing"

	"sluice/engine/agents"
	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/proc"
	"sluice/templates"
)

func TestAProofOfWhatIsNoCheckFailsTheMerge(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	version, err := pin.Load(templates.Files{file: "nodes: {lint: {run: x}}"}, "w", false)
	if err != nil {
		t.Fatal(err)
	}
	l := &landing{attempt: &attempt{Site: Site{Version: version, Origin: &flow.Origin{}}, Launch: flow.Launch{Delivery: &flow.Delivery{}}}}
	for _, node := range []string{"lint", "gone"} {
		if _, err := (&round{landing: l}).check(t.Context(), flow.PastStep{Proof: flow.Proof{Name: node, File: file, Node: node}}); err == nil {
			t.Errorf("%s was taken for a check", node)
		}
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { panic("broken") }

func TestAPanicOverWhatAStepPrintsIsAnError(t *testing.T) {
	p := &Process{Args: []string{"echo"}, Env: os.Environ(), Stdout: brokenWriter{}, Mark: proc.MarkOf(t.Name(), 1)}
	if _, err := p.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %v", err)
	}
}

func TestAnAmountThatCannotBeIsUnknown(t *testing.T) {
	m := meter{role: &templates.Role{}, project: &templates.Project{}}
	if spend := m.price(agents.Usage{USD: new(1e308), Tokens: &agents.Tokens{Input: 1 << 62}}); spend != (flow.Spend{Calls: 1, Unpriced: 1, Uncounted: 1}) {
		t.Errorf("got %+v", spend)
	}
}
