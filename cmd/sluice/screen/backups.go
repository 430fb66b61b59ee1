package screen

import (
	"time"

	"sluice/engine/backup"
)

// BackedUp says what went into a backup.
func (s *Screen) BackedUp(backup backup.Summary) {
	s.Printf("Wrote %s to %s. It holds this state directory's keys; keep it private.\n", Count(int(backup.Runs), "run"), safe(backup.File))
	s.backupNotes(backup)
}

// Restored says what came out of one.
func (s *Screen) Restored(backup backup.Summary) {
	s.Printf("Restored %s, as of %s.\n", Count(int(backup.Runs), "run"), backup.MadeAt.Format(time.RFC3339))
	s.backupNotes(backup)
}

func (s *Screen) backupNotes(backup backup.Summary) {
	for _, note := range backup.Notes {
		s.Printf("Note: %s\n", safe(note))
	}
}
