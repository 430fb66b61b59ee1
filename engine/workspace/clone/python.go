package clone

import (
	_ "embed"
	"path"
	"path/filepath"
	"slices"

	"sluice/engine/git"
	"sluice/engine/workspace/files"
)

//go:embed sitecustomize.py
var siteCustomize string

// pythonDir, in the .git folder, holds the module that keeps Python from importing the user's checkout.
const pythonDir = "sluice-python"

// HasPythonPackage reports whether a tree holds something that Python can install as editable.
func HasPythonPackage(tree []git.Listed) bool {
	return slices.ContainsFunc(tree, func(entry git.Listed) bool {
		name := path.Base(entry.Path)
		return name == "pyproject.toml" || name == "setup.py" || name == "setup.cfg"
	})
}

// addPythonFiles adds that module to the clone's small files, if the project needs it.
func (c Clone) addPythonFiles(texts map[string]string) {
	if c.Slot.Clone.HasPythonPackage && c.Own.Source != nil {
		texts[pythonDir+"/sitecustomize.py"] = siteCustomize
		texts[pythonDir+"/checkout"] = c.Own.Source.WorkTree
	}
}

// PythonPath returns the folder that must come first on a step's PYTHONPATH, or "".
func (c Clone) PythonPath() string {
	if !c.Slot.Clone.HasPythonPackage || c.Own.Source == nil {
		return ""
	}
	return filepath.Join(c.Slot.Dir, files.GitDir, pythonDir)
}
