package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/limits"
	"sluice/engine/store"
	"sluice/server/api"
)

const (
	goalCount = 10_000
	refills   = 40
	// It merges, so each refill reads a new commit of the tracked branch. The wait lets the server come to rest.
	goalWorkflow = `
mode: autonomous
inputs: {goal_id: {}, task: {}}
nodes:
  work: {run: 'echo done > "$INPUT_GOAL_ID"; sleep 0.2'}
  test: {needs: work, check: "true"}
  merge: {needs: test, merge: main}`
)

func (b bench) measureGoals() {
	b.dir = filepath.Join(b.dir, "goals")
	b.repository = b.dir
	must(os.MkdirAll(filepath.Join(b.dir, ".sluice", "workflows"), 0o700))
	must(os.WriteFile(filepath.Join(b.dir, ".sluice", "workflows", "goal.yaml"), []byte(goalWorkflow), 0o600))
	must(os.WriteFile(filepath.Join(b.dir, ".sluice", "project.yaml"), []byte("limits: {goals: 1}"), 0o600))
	b.command("sh", "-c", "git init -qb main && git add .sluice && git -c user.name=b -c user.email=b@b commit -qm bench")()
	s := b.serve("home")
	defer s.stop()
	s.call(http.MethodPost, "/projects/goals/pause", "", nil)
	b.addGoals()

	var loads []float64
	for range 2*b.rounds + 1 {
		begun := time.Now()
		s.call(http.MethodGet, "/board", "", &goals.Board{})
		s.call(http.MethodGet, "/fleet", "", &limits.Status{})
		loads = append(loads, time.Since(begun).Seconds())
	}
	fmt.Printf("| The board's data, with 10,000 goals | %s, and at first %s | | | 1 s | %d MB |\n",
		seconds(median(slices.Clone(loads))), seconds(loads[0]), s.memoryMB())

	const window = 20 * time.Second
	before := s.cpuSeconds()
	time.Sleep(window)
	fmt.Printf("| The idle server, with 10,000 goals | %.2f%% of a core | | | 1%% | %d MB |\n",
		100*(s.cpuSeconds()-before)/window.Seconds(), s.memoryMB())

	s.call(http.MethodPost, "/projects/goals/resume", "", nil)
	gaps := s.refillGaps()
	fmt.Printf("| From a goal's end to the next one's run, with 10,000 goals | %s, and at worst %s | | | 100 ms | %d MB |\n",
		seconds(median(gaps)), seconds(slices.Max(gaps)), s.memoryMB())
	s.call(http.MethodPost, "/projects/goals/pause", "", nil)
}

// addGoals gives the highest priority to goals that cannot start, so that each claim has to pass over them: a quarter wait
// for a dependency, and a quarter for their feature.
func (b bench) addGoals() {
	project, err := filepath.EvalSymlinks(b.dir)
	must(err)
	records, err := store.OpenSQLite(context.Background(), home.Dir(filepath.Join(b.dir, "home")).Database())
	must(err)
	defer records.Close()
	kinds := []backlog.Goal{
		{State: backlog.Backlog, Feature: "held"},
		{State: backlog.Todo, Priority: 1, DependsOn: []backlog.ID{1}},
		{State: backlog.Todo, Priority: 1, Feature: "held"},
		{State: backlog.Todo},
	}
	must(records.ChangeGoals(context.Background(), func(tx *store.GoalTx) error {
		for i := range goalCount {
			g := kinds[i%len(kinds)]
			g.Project = project
			g.Title = fmt.Sprint("Goal ", i)
			g.Workflow = "goal"
			g.CreatedBy = "ann"
			g.CreatedAt = time.Now()
			g.MovedAt = time.Now()
			g.Add(tx, backlog.Brief{Description: "Some words."}, "ann")
		}
		return nil
	}))
}

// refillGaps returns the seconds from each run's last event to the next run's first.
func (s *served) refillGaps() (gaps []float64) {
	var page api.RunPage
	for len(page.Items) <= refills {
		time.Sleep(3 * time.Second)
		s.call(http.MethodGet, "/runs?limit=500", "", &page)
	}
	for i, earlier := range page.Items[1:] {
		if earlier.Status != flow.Succeeded {
			must(fmt.Errorf("run %s is %s", earlier.ID, earlier.Status))
		}
		gaps = append(gaps, page.Items[i].StartedAt.Sub(earlier.EndedAt).Seconds())
	}
	return gaps
}
