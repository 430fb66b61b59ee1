package workspace

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
)

// AwayFromCheckout returns a step's environment with its search paths turned from the user's checkout to the worktree.
// A check could otherwise run the checkout's code, and pass for files that it never saw. It may be called while steps run.
func (w *Workspace) AwayFromCheckout(environ []string) []string {
	if w.whole != nil {
		// The folder of a step with sources is no repository, and git must not take one above it for the step's.
		environ = append(slices.Clip(environ), "SLUICE_SOURCES="+w.Root(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(w.Root()))
	}
	if w.slot == nil && w.whole == nil || w.own.Source == nil {
		return environ
	}
	environ = slices.Clone(environ)
	pythonPath := ""
	for i, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasSuffix(name, "PATH") {
			continue
		}
		entries := strings.Split(value, ":")
		for j, entry := range entries {
			entries[j] = w.counterpart(entry)
		}
		environ[i] = name + "=" + strings.Join(entries, ":")
		if name == "PYTHONPATH" && value != "" {
			pythonPath = ":" + strings.Join(entries, ":")
		}
	}
	if w.slot == nil {
		return environ
	}
	if first := w.clone().PythonPath(); first != "" {
		environ = append(environ, "PYTHONPATH="+first+pythonPath)
	}
	return environ
}

// counterpart returns the worktree's own copy of a folder in the checkout, if it has one. Installed tools stay where they are.
func (w *Workspace) counterpart(folder string) string {
	checkout := w.own.Source.WorkTree
	if !filepath.IsAbs(folder) || !sandbox.Contains(checkout, folder) {
		return folder
	}
	within := strings.TrimPrefix(folder, checkout)
	// A step with sources is turned to its own folder even if that lacks the files, so that it fails without them.
	if !files.Exists(filepath.Join(cmp.Or(w.whole, w).Root(), within)) {
		return folder
	}
	return filepath.Join(w.Root(), within)
}
