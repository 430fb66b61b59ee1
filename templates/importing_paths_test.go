package templates_test

import (
	"fmt"
	"testing"

	"sluice/templates"
)

// importedPush returns the trigger that a GitHub workflow with one pattern under paths or paths-ignore becomes.
func importedPush(t *testing.T, key, pattern string) *templates.PushTrigger {
	t.Helper()
	imported, err := importText(t, fmt.Sprintf("on: {push: {%s: [%q]}}\njobs: {a: {runs-on: ubuntu-latest, steps: [{run: make}]}}", key, pattern))
	if err != nil {
		t.Fatal(err)
	}
	loader, _ := templates.NewLoader(templates.Files{"out.yaml": imported.Text})
	workflow, err := loader.Load("out.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return workflow.On.Push
}

// The answers are those of GitHub's filter pattern cheat sheet: a pattern matches a file's whole path, and * stops at a slash.
func TestImportedPathsMatchWhatGitHubsDo(t *testing.T) {
	for pattern, files := range map[string]map[string]bool{
		"docs/*":       {"docs/README.md": true, "docs/deep/conf.py": false},
		"*":            {"README.md": true, "src/main.go": false},
		"*.js":         {"app.js": true, "next.js/main.go": false, "src/app.js": false},
		"**.js":        {"app.js": true, "src/js/app.js": true, "src/next.js/main.go": false},
		"docs":         {"docs": true, "docs/README.md": false},
		"docs/**":      {"docs/README.md": true, "docs/deep/conf.py": true, "src/docs/a": false},
		"docs/**/*.md": {"docs/README.md": true, "docs/a/b/c.md": true, "docs/a.md/conf.py": false},
		"docs**":       {"docs.md": true, "docs-old/a/b": true},
	} {
		for file, matches := range files {
			only := importedPush(t, "paths", pattern)
			if only.CoversFiles([]string{file}) != matches {
				t.Errorf("paths: %s became %v, which is wrong about %s", pattern, only.Paths, file)
			}
			ignoring := importedPush(t, "paths-ignore", pattern)
			if ignoring.CoversFiles([]string{file}) == matches {
				t.Errorf("paths-ignore: %s became %v, which is wrong about %s", pattern, ignoring.Paths, file)
			}
		}
	}
}
