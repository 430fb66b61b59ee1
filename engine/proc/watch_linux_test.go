package proc

import (
	"crypto/rand"
	"os/exec"
	"testing"
)

func TestAStepWithTooManyProcessesIsKilledAlone(t *testing.T) {
	start := func(script string) (*exec.Cmd, Mark, chan Breach) {
		mark := MarkOf(rand.Text(), 1)
		breaches := make(chan Breach, 100)
		watch := Limit(mark, Limits{Tasks: 10}, func(breach Breach) { breaches <- breach })
		t.Cleanup(watch.End)
		cmd := exec.Command("sh", "-c", script)
		if err := Start(cmd, mark); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = End(mark) })
		return cmd, mark, breaches
	}
	modest, modestMark, modestBreaches := start("sleep 60 & wait")
	greedy, _, greedyBreaches := start(`trap "" TERM; for i in $(seq 20); do setsid sleep 60 & done; wait`)

	if err := greedy.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the greedy step ended with %v", err)
	}
	if breach := <-greedyBreaches; breach != (Breach{Tasks: 10}) {
		t.Errorf("its breach is %+v", breach)
	}
	if err := End(modestMark); err != nil {
		t.Fatal(err)
	}
	if err := modest.Wait(); err == nil || err.Error() != "signal: terminated" || len(modestBreaches) > 0 {
		t.Errorf("the modest step ended with %v, after %d breaches", err, len(modestBreaches))
	}
}
