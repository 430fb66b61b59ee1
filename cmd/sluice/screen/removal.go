package screen

import (
	"sluice/engine/goals/backlog"
	"sluice/engine/removal"
)

// Removed says that a project is gone, and what became of its open work.
func (s *Screen) Removed(project string, open removal.OpenWork) {
	s.Printf("Removed %s.\n", safe(project))
	var rows [][]string
	for _, run := range open.Runs {
		rows = append(rows, []string{"run " + run.ID, "cancelled", safe(run.Workflow)})
	}
	for _, goal := range open.Goals {
		fate := "cancelled"
		if goal.State == backlog.Todo {
			fate = "back in the backlog"
		}
		rows = append(rows, []string{"goal " + goal.ID.String(), fate, oneLine(goal.Title, 80)})
	}
	s.table("  ", rows)
}
