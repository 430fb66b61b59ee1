package screen

import (
	"strings"

	"sluice/engine/flow"
	"sluice/engine/shells"
)

// ShellOpened says what a shell has, before it starts.
func (s *Screen) ShellOpened(opened shells.Opened) {
	s.Printf("This is a copy of the files that %s started on. It is removed when the shell ends.\n", safe(opened.Name))
	if tools := flow.ToolList(opened.Used.Tools); tools != nil {
		s.Printf("Tools: %s\n", safe(strings.Join(tools, ", ")))
	}
	if opened.Used.Image != "" {
		s.Printf("Image: %s\n", safe(opened.Used.Image))
	}
	if opened.IsSandboxed {
		s.Printf("The shell is in the step's sandbox.\n")
	}
	if len(opened.Secrets) > 0 {
		s.Printf("The step had secrets, which the shell does not get: %s.\n", safe(strings.Join(opened.Secrets, ", ")))
	}
	if opened.Command != "" {
		s.Printf("The step ran:\n%s\n", indent(safe(strings.TrimRight(opened.Command, "\n")), "  "))
	}
}
