package screen

import (
	"strconv"

	"sluice/engine/runs"
)

// Queue lists the changes that wait to be merged.
func (s *Screen) Queue(queue []runs.QueuedMerge) {
	if len(queue) == 0 {
		s.Printf("No change waits to be merged.\n")
		return
	}
	rows := [][]string{s.heading("BRANCH", "PLACE", "RUN", "STATE", "SINCE", "CHANGE")}
	for _, m := range queue {
		state := string(m.State)
		if m.CheckedBy != "" && m.CheckedBy != m.Run {
			state += " with " + m.CheckedBy
		}
		rows = append(rows, []string{safe(m.Branch), strconv.Itoa(m.Position), m.Run, state, clock(m.JoinedAt), oneLine(m.Title, 80)})
	}
	s.table("", rows)
}
