package templates_test

import (
	"strings"
	"testing"

	"sluice/templates"
)

func TestMistakesInEnvironments(t *testing.T) {
	for settings, want := range map[string]string{
		"environments: {staging:, live: {after: staging, approvers: ann, branches: 'release/*', tags: v*}}": "",

		"environments: {'a b': {}}":                                  "not a valid name for an environment",
		"environments: {a: {url: 'javascript:alert(1)'}}":            "not a web address",
		"environments: {a: {after: b}}":                              `no environment "b"`,
		"environments: {a: {after: b}, b: {after: a}}":               "would come after itself",
		"environments: {a: {approvers: []}}":                         "approvers is empty",
		"environments: {a: {approvers: }}":                           "approvers",
		"environments: {a: {tags: ['v[']}}":                          "not a valid glob",
		"environments: {a: {}}\nsecrets: {KEY: {environments: [b]}}": `no environment "b"`,
		"environments: {a: {}}\nsecrets: {KEY: {environments: []}}":  "environments is empty",
	} {
		loader, err := templates.NewLoader(templates.Files{".sluice/project.yaml": settings})
		if err != nil {
			t.Fatal(err)
		}
		if got := loader.Problems().Error(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: want %q in %q", settings, want, got)
		}
		if want == "" && loader.Project.Environments["staging"] == nil {
			t.Error("an environment without terms is not declared")
		}
	}
}
