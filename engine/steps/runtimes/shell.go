package runtimes

import (
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/steps"
	"sluice/templates"
)

// Linux takes at most 128 KB in one argument.
const longestInlineScript = 100 << 10

// commandLine returns the arguments that run a spec. It writes the script to a file if the shell cannot take it as an argument.
func commandLine(spec steps.Spec, scriptFile string) ([]string, error) {
	if spec.Args != nil {
		return spec.Args, nil
	}
	shell := slices.Clip(spec.Shell)
	if shell == nil {
		shell = []string{"bash"}
	}
	// A shell that is only named stops at the first error. A shell with flags runs as it is written.
	isPlainShell := len(shell) == 1 && templates.IsShell(shell[0])
	if isPlainShell {
		shell = withStrictFlags(shell[0])
	}
	endsInScriptFlag := templates.InlineScript(append(shell, "script")) == len(shell)
	switch {
	case endsInScriptFlag:
		return append(shell, spec.Script), nil
	case isPlainShell && len(spec.Script) <= longestInlineScript:
		return append(shell, "-c", "--", spec.Script, spec.Name), nil
	default:
		return append(shell, scriptFile), os.WriteFile(scriptFile, []byte(spec.Script), 0o600)
	}
}

func withStrictFlags(shell string) []string {
	if name := filepath.Base(shell); name == "bash" || name == "zsh" {
		return []string{shell, "-eo", "pipefail"}
	}
	return []string{shell, "-e"}
}
