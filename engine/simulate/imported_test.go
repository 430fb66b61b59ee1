package simulate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sluice/templates"
)

// playImported imports a file and plays it with some steps' results. The error is that of the import.
func playImported(t *testing.T, source, setting string, steps ...string) (*RunSummary, error) {
	t.Helper()
	loader, _ := templates.NewLoader(templates.Files{})
	imported, err := loader.Import("source.yaml", []byte(source))
	if err != nil {
		return nil, err
	}
	const tests = ".sluice/tests/w.yaml"
	report, err := Test(templates.Files{
		".sluice/workflows/w.yaml": imported.Text,
		tests:                      "cases: [{name: c, " + setting + ", steps: {" + strings.Join(steps, ", ") + "}, expect: {status: succeeded}}]",
	}, []string{tests}, false)
	if err != nil {
		t.Fatalf("%v\n%s", err, imported.Text)
	}
	return &report.Cases[0].RunSummary, nil
}

// The model is agent-spine's rule: every edge that holds is taken, a join waits for all of its own, and any other node for one.
func TestAnImportedGraphTakesThePathOfItsSource(t *testing.T) {
	conditions := map[string]func(int) bool{
		"": func(int) bool { return true }, "state.n > 1": func(n int) bool { return n > 1 }, "state.n <= 1": func(n int) bool { return n <= 1 },
		"state.n == 2": func(n int) bool { return n == 2 }, "state.n != 0": func(n int) bool { return n != 0 },
	}
	texts, played := []string{"", "", "", "state.n > 1", "state.n <= 1", "state.n == 2", "state.n != 0"}, 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		count, failing := 3+random.IntN(5), random.IntN(12)
		isJoin, answers, isAsked := make([]bool, count), make([]int, count), make([]bool, count)
		runs, isBlocked := make([]bool, count), make([]bool, count)
		nodes, edges := "", ""
		for to := range count {
			isJoin[to], answers[to] = to > 1 && random.IntN(4) == 0, random.IntN(4)
			nodes += fmt.Sprintf("  - {name: n%d, kind: %s}\n", to, map[bool]string{true: "join", false: "router"}[isJoin[to]])
			sources, taken := random.Perm(to)[:min(to, 1+random.IntN(2))], 0
			for _, from := range sources {
				condition := texts[random.IntN(len(texts))]
				if edges += fmt.Sprintf("  - {from: n%d, to: n%d", from, to); isJoin[from] {
					condition = ""
				} else if condition != "" {
					edges, isAsked[from] = edges+", condition: "+condition, true
				}
				edges += "}\n"
				if runs[from] && conditions[condition](answers[from]) {
					taken++
				}
				isBlocked[to] = isBlocked[to] || isBlocked[from] || from == failing && runs[from] && !isJoin[from]
			}
			runs[to] = !isBlocked[to] && (to == 0 || taken == len(sources) || taken > 0 && !isJoin[to])
		}
		var steps []string
		for i := range count {
			if i == failing && !isJoin[i] {
				steps = append(steps, fmt.Sprintf("n%d: failure", i))
			} else if isAsked[i] {
				steps = append(steps, fmt.Sprintf("n%d: {outputs: {n: %d}}", i, answers[i]))
			}
		}
		source := "start_node: n0\nnodes:\n" + nodes + "edges:\n" + edges
		course, err := playImported(t, source, "mode: autonomous", slices.DeleteFunc(steps, func(step string) bool { return !runs[step[1]-'0'] })...)
		if err != nil {
			if !strings.Contains(err.Error(), "both sides of the branch") {
				t.Fatalf("seed %d: %v\n%s", seed, err, source)
			}
			continue
		}
		played++
		for i := range count {
			if ran := slices.Contains(course.Path, fmt.Sprint("n", i)); ran != runs[i] {
				t.Fatalf("seed %d: n%d ran: %t, with %v and the path %v\n%s", seed, i, ran, steps, course.Path, source)
			}
		}
	}
	if played < 500 {
		t.Errorf("only %d graphs were played", played)
	}
}

// The model is GitHub's: success() is implied, and looks at every job before a job, or every step before a step.
func TestImportedJobsTakeThePathOfTheirSource(t *testing.T) {
	conditions := []struct {
		text  string
		holds func(succeeded, failed bool) bool
	}{
		{"success()", func(succeeded, _ bool) bool { return succeeded }},
		{"github.run_id != ''", func(succeeded, _ bool) bool { return succeeded }},
		{"github.ref == 'refs/heads/none'", func(_, _ bool) bool { return false }},
		{"always()", func(_, _ bool) bool { return true }},
		{"failure()", func(_, failed bool) bool { return failed }},
		{"success() || failure()", func(succeeded, failed bool) bool { return succeeded || failed }},
	}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func() int { return max(0, random.IntN(len(conditions)+3)-3) }
		count, source, anyFailed := 1+random.IntN(5), "jobs:\n", false
		// These take in the jobs before it.
		succeeded, failed := make([]bool, count), make([]bool, count)
		var steps, want []string
		for job := range count {
			var needs []string
			succeeded[job] = true
			for _, needed := range random.Perm(job)[:min(job, random.IntN(3))] {
				needs, succeeded[job], failed[job] = append(needs, fmt.Sprint("j", needed)), succeeded[job] && succeeded[needed], failed[job] || failed[needed]
			}
			condition, hasFailed := conditions[pick()], false
			runs := condition.holds(succeeded[job], failed[job])
			source += fmt.Sprintf("  j%d:\n    needs: [%s]\n    if: %s\n    steps:\n", job, strings.Join(needs, ", "), condition.text)
			for step := range 1 + random.IntN(4) {
				condition, fails, goesOn := conditions[pick()], random.IntN(5) == 0, random.IntN(5) == 0
				source += fmt.Sprintf("      - {id: s%d, run: work, if: %q, continue-on-error: %t}\n", step, condition.text, goesOn)
				if id := fmt.Sprintf("j%d_s%d", job, step); runs && condition.holds(!hasFailed, hasFailed) {
					if want = append(want, id); fails {
						steps, hasFailed = append(steps, id+": failure"), hasFailed || !goesOn
					}
				}
			}
			succeeded[job], failed[job], anyFailed = succeeded[job] && runs && !hasFailed, failed[job] || hasFailed, anyFailed || hasFailed
		}
		course, err := playImported(t, source, "mode: autonomous", steps...)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, source)
		}
		got := slices.DeleteFunc(course.Path, func(id string) bool { return course.Attempts[id] == 0 })
		if !slices.Equal(got, want) || (course.Status == "failed") != anyFailed {
			t.Fatalf("seed %d: %s with %v, want %v; these fail: %v\n%s", seed, course.Status, got, want, steps, source)
		}
	}
}

func TestNoImportedJobStartsAfterACancel(t *testing.T) {
	const source = `
jobs:
  a:
    steps:
      - {id: work, run: work}
      - {id: report, if: "!cancelled()", run: report}
      - {id: tidy, if: always(), run: tidy}
  b: {needs: a, if: always(), steps: [{run: deploy}, {if: always(), run: tidy}]}`
	course, err := playImported(t, source, "cancel_after: 1m", "a_work: {takes: 10m}")
	if err != nil || course.Status != "cancelled" || !maps.Equal(course.Attempts, map[string]int{"a_work": 1, "a_tidy": 1}) {
		t.Errorf("got %+v, %v", course, err)
	}
}
