package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/triggers"
	"sluice/server/api"
)

const (
	schedules = 1000
	// The first ticks come this long after the project is registered, by when the server has read it.
	firstTick = 15
)

func (b bench) measureSchedules() {
	idle := b.scheduled("idle", func(i int) string { return fmt.Sprintf("%d %d 29 2 *", i%60, i%24) })
	time.Sleep(5 * time.Second)
	const window = 30 * time.Second
	before := idle.cpuSeconds()
	time.Sleep(window)
	fmt.Printf("| The idle server, with 1,000 schedules | %.2f%% of a core | | | 1%% | %d MB |\n",
		100*(idle.cpuSeconds()-before)/window.Seconds(), idle.memoryMB())
	idle.stop()

	for _, atOnce := range []int{100, schedules} {
		s := b.scheduled(fmt.Sprint("by", atOnce), func(i int) string { return fmt.Sprintf("@every %ds", firstTick+i/atOnce) })
		started, ended := s.lateness()
		fmt.Printf("| From a tick to its run, with %d of 1,000 due at once | at worst %s, and %s to its end | | | 1 s | %d MB |\n",
			atOnce, seconds(started), seconds(ended), s.memoryMB())
		s.stop()
	}
}

// scheduled serves a repository of its own, in which each workflow has one schedule and one step.
func (b bench) scheduled(name string, cron func(i int) string) *served {
	b.dir = filepath.Join(b.dir, name)
	b.repository = b.dir
	workflows := filepath.Join(b.dir, ".sluice", "workflows")
	must(os.MkdirAll(workflows, 0o700))
	for i := range schedules {
		text := fmt.Sprintf("workspace: none\non: {schedule: [{cron: %q}]}\nnodes: {s: {run: [sh, -c, \"true\"]}}\n", cron(i))
		must(os.WriteFile(filepath.Join(workflows, fmt.Sprintf("w%d.yaml", i)), []byte(text), 0o600))
	}
	b.command("sh", "-c", "git init -qb main && git add .sluice && git -c user.name=b -c user.email=b@b commit -qm bench")()
	return b.serve("home")
}

var cpuMetric = regexp.MustCompile(`(?m)^process_cpu_seconds_total (.*)$`)

func (s *served) cpuSeconds() float64 {
	used, err := strconv.ParseFloat(string(cpuMetric.FindSubmatch(s.fetch(http.MethodGet, "/metrics", ""))[1]), 64)
	must(err)
	return used
}

// lateness returns the most seconds from a schedule's first tick to its run's first event, and to its last.
func (s *served) lateness() (started, ended float64) {
	time.Sleep(time.Duration(2*firstTick-3) * time.Second)
	var all []triggers.Schedule
	s.call(http.MethodGet, "/projects/"+s.project+"/schedules", "", &all)
	byID := map[string]runs.Overview{}
	for page := (api.RunPage{Next: "first"}); page.Next != ""; {
		query := strings.TrimSuffix("/runs?limit=500&cursor="+page.Next, "&cursor=first")
		page = api.RunPage{}
		s.call(http.MethodGet, query, "", &page)
		for _, run := range page.Items {
			byID[run.ID] = run
		}
	}
	for _, schedule := range all {
		if len(schedule.Past) == 0 || schedule.Past[len(schedule.Past)-1].Status != flow.Succeeded {
			must(fmt.Errorf("%s has not finished a run: %v", schedule.Workflow, schedule.Past))
		}
		first := schedule.Past[len(schedule.Past)-1]
		started = max(started, byID[first.Run].StartedAt.Sub(first.Time).Seconds())
		ended = max(ended, byID[first.Run].EndedAt.Sub(first.Time).Seconds())
	}
	return started, ended
}
