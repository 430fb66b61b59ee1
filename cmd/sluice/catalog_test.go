package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"sluice/engine/gallery"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/simulate"
	"sluice/templates"
	"sluice/templates/catalog"
)

func playTestsOf(t *testing.T, entry *catalog.Entry) *simulate.Report {
	t.Helper()
	tests, _ := entry.Files.List(templates.TestsDir)
	report, err := simulate.Test(entry.Files, tests, true)
	if err != nil {
		t.Fatalf("%s: %v", entry.Name, err)
	}
	return report
}

// Each is tried as it is installed, and with what it tells the user to add.
func TestEveryEntryPassesItsTestsWithFullCoverage(t *testing.T) {
	for name, files := range map[string]templates.Files{
		"nothing known": {}, "go": {"go.mod": ""}, "rust": {"Cargo.toml": "", "Cargo.lock": ""}, "make": {"Makefile": "app:"},
		"no tests":        {"package.json": `{"scripts": {"lint": "x"}}`, "yarn.lock": "", ".yarnrc.yml": ""},
		"node and python": {"package.json": `{"scripts": {"build": "x", "test": "y"}, "dependencies": {"z": "1"}}`, "pyproject.toml": "[tool.ruff]", "uv.lock": ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, entry := range catalog.AllFitted(catalog.Repository{Source: files, Names: slices.Sorted(maps.Keys(files)), Branch: "trunk"}) {
				listing, err := entry.List(templates.Files{})
				if err != nil {
					t.Fatal(err)
				}
				for _, settings := range []string{"", listing.Settings} {
					entry.Files[".sluice/project.yaml"] = settings
					if _, err := pin.Load(entry.Files, entry.Name, false); err != nil {
						t.Fatalf("%v\n%s", err, entry.Files[entry.File()])
					}
					report := playTestsOf(t, entry)
					for _, c := range report.Cases {
						if !c.Passed {
							t.Errorf("%s: %s: %v", entry.Name, c.Name, c.Failures)
						}
					}
					for _, c := range report.Coverage {
						if missed := slices.Concat(c.Nodes.Uncovered, c.Transitions.Uncovered); len(missed) > 0 {
							t.Errorf("no case of %s covers %v", c.Workflow, missed)
						}
					}
				}
				if after, err := entry.List(entry.Files); err != nil || after.Settings != "" {
					t.Errorf("%s still lacks %s %v", entry.Name, after.Settings, err)
				}
			}
		})
	}
}

func TestTheManualReportsTheOnboardingScenarios(t *testing.T) {
	report := playTestsOf(t, catalog.Fitted(catalog.Repository{}, "onboarding"))
	table := "| Scenario | Path | Attempts to open the account | Requests | Result |\n| --- | --- | --- | --- | --- |\n"
	for _, c := range report.Cases {
		result := string(c.Status)
		if c.Status == "" {
			result = "does not start"
		} else if c.Refusals != nil {
			result += ", and the resume is refused"
		}
		table += fmt.Sprintf("| %s | %s | %d | %d | %s |\n", c.Name, strings.Join(c.Path, " → "), c.Attempts["open_account"], len(c.Requests), result)
	}
	if page, err := os.ReadFile("../../docs/catalog.md"); err != nil || len(report.Cases) != 10 || !strings.Contains(string(page), table+"\n") {
		t.Errorf("docs/catalog.md should have ten scenarios, as: %v\n%s", err, table)
	}
}

// The phrases are model-labelled, by the model that wrote the keywords.
func TestSearchRanksTheFittingWorkflowFirst(t *testing.T) {
	project, err := projects.Find(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	phrases := map[string][]string{
		"bugfix":            {"fix this failing test", "the app crashes on an empty list", "reproduce and repair a regression", "debugging a nil pointer panic"},
		"ci":                {"run the linter and the tests", "is the build green?", "set up continuous integration"},
		"feature":           {"implement dark mode", "add an endpoint for invoices", "refactor the parser"},
		"goal":              {"work through my backlog overnight", "have a fleet of agents take goals"},
		"stacked-pr":        {"split this big change into small PRs", "stack of pull requests", "break the migration into reviewable parts"},
		"dependency-update": {"bump our npm packages", "upgrading outdated libraries", "refresh Cargo.lock"},
		"release-notes":     {"write the changelog", "what changed since v1.2?", "draft release notes"},
		"release":           {"ship 2.0 to production", "deploy with a rollback", "cut a release"},
		"config-repo":       {"update the image digest for Argo CD", "gitops with flux"},
		"mcp-health-check":  {"are my MCP servers responding", "ping the model context protocol tools"},
		"ops-triage":        {"the site is down", "investigate this alert", "production outage, look at the logs"},
		"onboarding":        {"sign up a new customer", "process a vendor's intake form"},
	}
	for want, tasks := range phrases {
		for _, task := range tasks {
			if found, err := gallery.List(t.Context(), project, home.Dir(t.TempDir()), task); err != nil || len(found.Workflows) == 0 {
				t.Errorf("%q finds nothing: %v", task, err)
			} else if got := found.Workflows[0].ID; got != want {
				t.Errorf("%q finds %s, not %s", task, got, want)
			}
		}
	}
}
