package screen

import (
	"cmp"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/engine/machines"
)

// Workers prints the machines, and what waits for them.
func (s *Screen) Workers(workers machines.Workers) {
	rows := [][]string{s.heading("NAME", "ROLE", "STATE", "RUNS", "KEY", "VERSION", "LABELS")}
	for _, w := range workers.Items {
		load := fmt.Sprint(w.Runs)
		if w.Slots == 0 {
			load = "takes none"
		} else if w.Slots != machines.AnyNumber {
			load += fmt.Sprint(" of ", w.Slots)
		}
		state := s.paint(map[string]lipgloss.Style{"up": green, "leaving": yellow, "lost": red}[w.State], w.State)
		rows = append(rows, []string{
			oneLine(w.Name, 60),
			safe(w.Role),
			state,
			load,
			cmp.Or(safe(w.Key), "none"),
			oneLine(w.Version, 40),
			safe(strings.Join(w.Labels, ", ")),
		})
	}
	if len(workers.Items) > 0 {
		s.table("", rows)
	} else if workers.Shared {
		s.Printf("No server or worker is up.\n")
	}
	if !workers.Shared {
		s.Printf("On SQLite there is one machine. Workers share a PostgreSQL, in SLUICE_DATABASE_URL.\n")
	}
	for _, waiting := range workers.Waiting {
		line := fmt.Sprintf("Waiting since %s: %s", clock(waiting.Since), Count(waiting.Runs, "run"))
		if waiting.Needs != "" {
			line += ", for a worker that has " + safe(waiting.Needs)
		}
		if waiting.Workers == 0 {
			line += ". " + s.paint(red, "There is none")
		}
		s.Printf("%s.\n", line)
	}
}
