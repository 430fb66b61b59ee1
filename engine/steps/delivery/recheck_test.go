package delivery

import (
	"testing"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/steps"
	"sluice/templates"
)

func TestAProofOfWhatIsNoCheckFailsTheMerge(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	version, err := pin.Load(templates.Files{file: "nodes: {lint: {run: x}}"}, "w", false)
	if err != nil {
		t.Fatal(err)
	}
	a := &steps.Attempt{Execution: &steps.Execution{Env: steps.Env{Version: version, Origin: &flow.Origin{}}}, Launch: flow.Launch{Delivery: &flow.Delivery{}}}
	r := &recheck{merger: &merger{deliverer: deliverer{Attempt: a}}}
	for _, node := range []string{"lint", "gone"} {
		if _, err := r.check(t.Context(), flow.PastStep{CheckResult: flow.CheckResult{Name: node, File: file, Node: node}}); err == nil {
			t.Errorf("%s was taken for a check", node)
		}
	}
}
