package catalog

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"sluice/templates"
)

func TestInitWritesTheVersionsThatARepositoryStates(t *testing.T) {
	for want, files := range map[string]templates.Files{
		`{go: "1.20"}`:                      {"go.mod": "module m\n\ngo 1.20.3\n"},
		`{go: "1.25.4"}`:                    {"go.mod": "module m\n\ngo 1.24\n\ntoolchain go1.25.4\n"},
		`{node: "20"}`:                      {"package.json": `{"engines": {"node": ">=20.11"}}`},
		`{node: "18.19"}`:                   {"package.json": `{"engines": {"node": "18.19.x"}}`},
		`{node: "22.3.0"}`:                  {"package.json": `{"engines": {"node": ">=20"}}`, ".nvmrc": "v22.3.0\n"},
		`{node: "21", python: "3.12"}`:      {".node-version": "21\n", ".python-version": "# for CI\n3.12\n3.11\n"},
		`{rust: "1.80.1"}`:                  {"rust-toolchain": "1.80.1\n"},
		`{rust: "1.81"}`:                    {"rust-toolchain.toml": "[toolchain]\nchannel = \"1.81\"\n"},
		`{go: "1.23.1", node: "20.1.0"}`:    {".tool-versions": "golang 1.23.1\nnodejs 20.1.0 18.0.0\npostgres 16\npython system\n"},
		`{go: "1.22", node: "22", uv: "1"}`: {"go.mod": "go 1.21\n", "mise.toml": "[tools]\ngo = \"1.22\"\nnode = [\"22\", \"20\"]\nuv = {version = \"1\"}\n\"npm:left-pad\" = \"1\"\n"},
		"":                                  {"package.json": `{"engines": {"node": "18 || 20"}}`, ".nvmrc": "lts/iron\n", "mise.toml": "[tools", ".python-version": "3\"}\n"},
	} {
		for prefix, hasMise := range map[string]bool{"\ntools: ": true, "\n# tools: ": false} {
			repository := Repository{Source: files, Names: slices.Collect(maps.Keys(files)), HasMise: hasMise}
			entry := Fitted(repository, "ci")
			lacking, err := entry.Lacking(files)
			if err != nil {
				t.Fatal(err)
			}
			text := string(lacking[entry.File()])
			if want == "" && strings.Contains(text, "tools:") || want != "" && !strings.Contains(text, prefix+want+"\n") {
				t.Errorf("want %q%s in:\n%s", prefix, want, text)
			}
		}
	}
}
