package screen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/store"
	"sluice/engine/triggers"
	"sluice/templates/cron"
)

// tickTime spells a tick's time in its schedule's zone.
func tickTime(backfill triggers.Backfill, tick triggers.Tick) string {
	zone, _ := cron.Zone(backfill.Timezone) // An older zone database may lack the name, and UTC will then do.
	return tick.Time.In(cmp.Or(zone, time.UTC)).Format(time.RFC3339)
}

// tickState says in a word or two how a tick stands.
func tickState(tick triggers.Tick) string {
	switch {
	case tick.Status != "":
		return strings.ReplaceAll(string(tick.Status), "_", " ")
	case tick.Outcome == store.Due:
		return "queued"
	default:
		return string(tick.Outcome)
	}
}

// BackfillPlan lists the ticks of a range, and says which a backfill would run.
func (s *Screen) BackfillPlan(all []triggers.Backfill) {
	rows := [][]string{s.heading("SCHEDULE", "TICK", "SO FAR", "BACKFILL")}
	toRun := 0
	for _, backfill := range all {
		for _, tick := range backfill.Ticks {
			plan := ""
			if tick.NeedsRun() {
				plan = "would run"
				toRun++
			}
			rows = append(rows, []string{backfill.Schedule, tickTime(backfill, tick), strings.TrimSpace(tickState(tick) + " " + tick.Run), plan})
		}
	}
	if len(rows) > 1 {
		s.table("", rows)
	}
	s.Printf("The range has %s, and a backfill would run %d. Nothing has run.\n", Count(len(rows)-1, "tick"), toRun)
}

// BackfillQueued says how many ticks a backfill has queued.
func (s *Screen) BackfillQueued(all []triggers.Backfill) {
	queued, total := 0, 0
	for _, backfill := range all {
		queued += backfill.Queued
		total += len(backfill.Ticks)
	}
	s.Printf("Queued %d of %s of %s.", queued, Count(total, "tick"), safe(all[0].Workflow))
	if queued < total {
		s.Printf(" The others have had their run, or were queued already.")
	}
	s.Printf("\n")
}

// BackfillProgress prints each tick once its run has ended or waits, or once it is clear that it gets none.
type BackfillProgress struct {
	screen *Screen
	// shown holds the state in which each tick was last printed, by schedule and time.
	shown map[string]string
}

// BackfillProgress says what has been queued, and returns what prints the rest.
func (s *Screen) BackfillProgress(all []triggers.Backfill) *BackfillProgress {
	s.BackfillQueued(all)
	progress := &BackfillProgress{screen: s, shown: map[string]string{}}
	progress.Update(all)
	return progress
}

// Update prints what is new.
func (p *BackfillProgress) Update(all []triggers.Backfill) {
	for _, backfill := range all {
		for _, tick := range backfill.Ticks {
			name := backfill.Schedule + tick.Time.String()
			isAtRest := tick.NeedsRun() || tick.Status.IsFinal() || tick.Status.WaitsForPerson()
			if isAtRest && p.shown[name] != tickState(tick) {
				p.shown[name] = tickState(tick)
				p.screen.Printf("%s  %s  %s\n", tickTime(backfill, tick), tickState(tick), oneLine(cmp.Or(tick.Run, tick.Reason), 300))
			}
		}
	}
}

// BackfillSummary counts the ticks by how they stand.
func (s *Screen) BackfillSummary(all []triggers.Backfill) {
	counts := map[string]int{}
	var held []Suggestion
	for _, backfill := range all {
		for _, tick := range backfill.Ticks {
			counts[tickState(tick)]++
		}
		if backfill.HeldBy != "" {
			held = append(held, Suggestion{Command: "sluice status " + backfill.HeldBy, Purpose: "the run that the queued ticks wait for"})
		}
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	s.Printf("%s.\n", cmp.Or(strings.Join(parts, ", "), "The schedule has no tick in that range"))
	if held != nil {
		s.Next(held...)
	}
}
