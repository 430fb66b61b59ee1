package simulate

import (
	"errors"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

func TestAnInterruptedStepThatWasConfirmedIsRecordedOnce(t *testing.T) {
	version, err := pin.Load(templates.Files{".sluice/workflows/w.yaml": `
workspace: none
nodes:
  deploy: {run: ./deploy}
  probe: {needs: deploy, run: ./probe, transitions: [{on: failure, to: deploy, max: 1}]}`}, "w", false)
	if err != nil {
		t.Fatal(err)
	}
	c := read(yamldoc.Parse("", []byte("cases: [{steps: {deploy: [interrupted, failure], probe: failure}, decisions: {deploy: approve}}]"))).Cases[0]
	p, err := c.begin(version)
	if err != nil {
		t.Fatal(err)
	}
	playErr := p.play()
	text, passes, err := Record(History{Version: version, Events: func(string) ([]flow.Event, error) { return p.root().log, nil }}, "test")
	if err = errors.Join(playErr, err); err != nil || !passes {
		t.Errorf("the recorded case does not pass: %v\n%s", err, text)
	}
}
