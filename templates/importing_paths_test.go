package templates_test

import (
	"fmt"
	"testing"

	"sluice/templates"
)

// importedPush returns the trigger that a GitHub workflow with one pattern under paths or paths-ignore becomes.
func importedPush(t *testing.T, key, pattern string) *templates.PushTrigger {
	t.Helper()
	return importedFilter(t, fmt.Sprintf("%s: [%q]", key, pattern))
}

func importedFilter(t *testing.T, filter string) *templates.PushTrigger {
	t.Helper()
	imported, err := importText(t, fmt.Sprintf("on: {push: {%s}}\njobs: {a: {runs-on: ubuntu-latest, steps: [{run: make}]}}", filter))
	if err != nil {
		t.Fatal(err)
	}
	loader, _ := templates.NewLoader(templates.Files{"out.yaml": imported.Text})
	workflow, err := loader.Load("out.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if workflow.On.Push == nil {
		t.Fatalf("the trigger with %s was left out", filter)
	}
	return workflow.On.Push
}

// The answers are those of GitHub's filter pattern cheat sheet: a pattern matches a file's whole path, and * stops at a slash.
func TestImportedPathsMatchWhatGitHubsDo(t *testing.T) {
	for pattern, files := range map[string]map[string]bool{
		"docs/*":           {"docs/README.md": true, "docs/deep/conf.py": false},
		"*":                {"README.md": true, "src/main.go": false},
		"*.js":             {"app.js": true, "next.js/main.go": false, "src/app.js": false},
		"**.js":            {"app.js": true, "src/js/app.js": true, "src/next.js/main.go": false},
		"docs":             {"docs": true, "docs/README.md": false},
		"docs/**":          {"docs/README.md": true, "docs/deep/conf.py": true, "src/docs/a": false},
		"docs/**/*.md":     {"docs/README.md": true, "docs/a/b/c.md": true, "docs/a.md/conf.py": false},
		"*.jsx?":           {"page.js": true, "page.jsx": true, "page.jsy": false},
		"**":               {"README.md": true, "all/the/files.md": true},
		"**/docs/**":       {"docs/hello.md": true, "space/docs/plan/space.doc": true, "scripts/docs": false},
		"src/*/**":         {"src/a/b.go": true, "src/main.go": false},
		"**/README.md":     {"README.md": true, "js/README.md": true},
		"**/*src/**":       {"a/src/app.js": true, "my-src/code/js/app.js": true},
		"**/migrate-*.sql": {"migrate-10909.sql": true, "db/sept/migrate-v1.sql": true},
		"docs**":           {"docs.md": true, "docs-old/a/b": true},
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

func TestImportedPathsKeepTheirOrder(t *testing.T) {
	for filter, starts := range map[string]map[string]bool{
		`paths: ["*.md", "!README.md"]`:              {"hello.md": true, "README.md": false, "docs/hello.md": false},
		`paths: ["*.md", "!README.md", "README*"]`:   {"hello.md": true, "README.md": true, "README.doc": true},
		`paths: ["!a.go", "src/**"]`:                 {"src/b.go": true, "b.go": false},
		`paths-ignore: ["docs/**", "!docs/conf.py"]`: {"docs/a.md": false, "docs/conf.py": true, "main.go": true},
		`paths-ignore: ["!a.go", "docs/**"]`:         {"docs/a.md": false, "main.go": true},
	} {
		push := importedFilter(t, filter)
		for file, want := range starts {
			if push.CoversFiles([]string{file}) != want {
				t.Errorf("%s became %v, which is wrong about %s", filter, push.Paths, file)
			}
		}
	}
}
