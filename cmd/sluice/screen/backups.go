package screen

import (
	"time"

	"sluice/engine/backup"
)

// BackedUp says what went into a backup.
func (s *Screen) BackedUp(summary backup.Summary) {
	runs := Count(int(summary.Runs), "run")
	s.Printf("Wrote %s to %s. It holds this state directory's keys; keep it private.\n", runs, safe(summary.File))
	s.backupNotes(summary)
}

// Restored says what came out of a backup.
func (s *Screen) Restored(summary backup.Summary) {
	s.Printf("Restored %s, as of %s.\n", Count(int(summary.Runs), "run"), summary.MadeAt.Format(time.RFC3339))
	s.backupNotes(summary)
}

func (s *Screen) backupNotes(summary backup.Summary) {
	for _, note := range summary.Notes {
		s.Printf("Note: %s\n", safe(note))
	}
}
