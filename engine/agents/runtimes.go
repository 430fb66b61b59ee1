package agents

import (
	"fmt"
	"strings"
)

// Names lists the runtimes.
var Names = []string{"agy", "claude", "codex", "gemini", "opencode", "acp", "command", "http"}

var cliAdapters = map[string]cliAdapter{"agy": agy, "claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}

// New returns the runtime that the settings describe.
func New(settings Settings) (Runtime, error) {
	if dialect, ok := cliAdapters[settings.Runtime]; ok {
		return cli{settings, dialect}, nil
	}
	if len(settings.Command) == 0 && (settings.Runtime == "acp" || settings.Runtime == "command") {
		return nil, fmt.Errorf("the %s runtime needs a command", settings.Runtime)
	}
	switch settings.Runtime {
	case "acp":
		return acpAgent{settings}, nil
	case "command":
		return command{settings}, nil
	case "http":
		return newEndpoint(settings)
	}
	return nil, fmt.Errorf("there is no runtime %q: choose one of %s", settings.Runtime, strings.Join(Names, ", "))
}
