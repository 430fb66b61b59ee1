package screen

import "sluice/engine/authoring"

// Checklist prints an exported workflow.
// Only a terminal has its control characters spelled out, since a file must hold the very commands.
func (s *Screen) Checklist(checklist authoring.Checklist) {
	if s.terminal {
		checklist.Markdown = safe(checklist.Markdown)
	}
	s.Printf("%s", checklist.Markdown)
}
