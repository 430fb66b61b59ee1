package engine_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var planted = flag.Bool("planted", false, "plant faults in the engine, and see the simulation catch each")

type edit struct{ file, right, wrong string }

var plantedFaults = map[string][]edit{
	"an interrupted step is repeated unasked": {{"flow/recovery.go", "return n.IsIdempotent() && !", "return true || !"}},
	"a driver that lost its run still writes": {{"store/commit.go", "count == 0 {\n\t\treturn ErrFenced", "count < 0 {\n\t\treturn ErrFenced"}},
	// Either guard is enough by itself.
	"an approval outlives its files": {
		{"flow/request.go", "return aboutTheTree && s.Request.Tree != m.tree()", "return aboutTheTree && false"},
		{"flow/view_approvals.go", "shown, origin.Inputs, v.tree()}", "shown, origin.Inputs}"},
	},
	"an approval never expires":          {{"flow/request.go", "Add(time.Duration(*n.Timeout))", "Add(time.Duration(*n.Timeout) * 1000)"}},
	"one retry too many":                 {{"flow/attempt.go", "task.Retries >= n.Retry.Max", "task.Retries > n.Retry.Max"}},
	"a comment is not masked":            {{"control/control.go", "decision.Comment = masker.Text(decision.Comment)", "_ = masker"}},
	"the state changes without an event": {{"flow/timers.go", "m.closeRequest(n, RequestExpired, reason)", "m.closeRequest(n, RequestExpired, reason)\nm.node(n).Visits++"}},
}

// plantedInShipping are for the test that holds what ships against a fresh clone.
var plantedInShipping = map[string][]edit{
	"a merge checks against the old build": {
		{"steps/delivery/recheck.go", "if err := r.Workspace.SetAside(steady); err != nil {", "if err := error(nil); err != nil {"},
	},
	"a resume passes over a rollback": {{"flow/view_rollbacks.go", "if runsAgain[failed] && !redoes", "if false && !redoes"}},
	"an edited artifact ships":        {{"steps/artifacts/provide.go", "for _, artifact := range a.BoundFiles() {", "for _, artifact := range a.BoundFiles()[:0] {"}},
}

// plant returns the source of a file with the fault in it.
func (e edit) plant(t *testing.T) string {
	t.Helper()
	source := string(must(os.ReadFile(e.file)))
	if count := strings.Count(source, e.right); count != 1 {
		t.Fatalf("%s must hold this once, and holds it %d times: %s", e.file, count, e.right)
	}
	return strings.Replace(source, e.right, e.wrong, 1)
}

// Catching the faults is too slow for every run of the tests. This test notices at once when a line that they quote has changed.
func TestEveryPlantedFaultMatchesItsSource(t *testing.T) {
	for _, faults := range []map[string][]edit{plantedFaults, plantedInShipping} {
		for name, edits := range faults {
			t.Run(name, func(t *testing.T) {
				for _, e := range edits {
					e.plant(t)
				}
			})
		}
	}
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	if !*planted {
		t.Skip("it compiles the engine once for each fault; make planted runs it")
	}
	for name, edits := range plantedFaults {
		t.Run(name, func(t *testing.T) {
			expectCaught(t, edits, `(?s)seed\d+.*?(the promise "[^"]+" is broken)`, "-run", "^TestSimulation$", ".", "-seeds=1-400")
		})
	}
	for name, edits := range plantedInShipping {
		t.Run(name, func(t *testing.T) {
			expectCaught(t, edits, `(?s)FAIL: \S+/seed/\d+.*?claim_test.go:\d+: ([^\n]{0,100})`, "-run", "^TestWhatShips", ".")
		})
	}
}

// expectCaught runs a test with a fault, and looks for its complaint. The fault is compiled in through an overlay, so the engine has no switch for it.
func expectCaught(t *testing.T, edits []edit, complaint string, arguments ...string) {
	dir, replaced := t.TempDir(), map[string]string{}
	for _, e := range edits {
		faulty := filepath.Join(dir, filepath.Base(e.file))
		check(os.WriteFile(faulty, []byte(e.plant(t)), 0o600))
		replaced[must(filepath.Abs(e.file))] = faulty
	}
	overlay := filepath.Join(dir, "overlay.json")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replaced})), 0o600))
	output, _ := exec.Command("go", append([]string{"test", "-overlay", overlay, "-vet=off", "-failfast"}, arguments...)...).CombinedOutput()
	caught := regexp.MustCompile(complaint).FindSubmatch(output)
	if caught == nil {
		t.Fatalf("it was not caught:\n%s", output)
	}
	t.Logf("%s", caught[1])
}
