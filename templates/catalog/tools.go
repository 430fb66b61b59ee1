package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sluice/lazy"
	"sluice/templates"
)

var (
	goToolchain = lazy.Regexp(`(?m)^toolchain\s+go(\d[\d.]*)\s*(//.*)?$`)
	// The go line is the oldest version that the module takes, so its latest patch will do.
	goLine = lazy.Regexp(`(?m)^go\s+(\d+\.\d+)`)
	// nodeRange matches a range that the latest release of one version satisfies, such as >=20, ^22.1.0 or 20.x.
	nodeRange = lazy.Regexp(`^(?:(?:>=|\^)\s*v?(\d+)[\d.x]*|~?v?(\d+(?:\.\d+){0,2})(?:\.[x*])*)$`)
)

// toolAliases holds asdf's names for tools that mise calls otherwise.
var toolAliases = map[string]string{"golang": "go", "nodejs": "node"}

// statedTools returns the versions of the toolchains that the repository names. Of two files, the more specific one wins.
func (r Repository) statedTools() map[string]string {
	tools := map[string]string{}
	add := func(name, version string) {
		name = cmp.Or(toolAliases[name], name)
		if templates.IsToolName(name) && templates.CheckToolVersion(version) == nil {
			tools[name] = version
		}
	}
	add("go", goVersion(r.text("go.mod")))
	add("node", nodeVersion(r.text("package.json")))
	add("rust", rustVersion(r.text("rust-toolchain")))
	add("rust", rustVersion(r.text("rust-toolchain.toml")))
	add("node", strings.TrimPrefix(firstWord(r.text(".nvmrc")), "v"))
	for _, name := range []string{"go", "node", "python", "ruby"} {
		add(name, strings.TrimPrefix(firstWord(r.text("."+name+"-version")), "v"))
	}
	for line := range strings.Lines(r.text(".tool-versions")) {
		if words := strings.Fields(line); len(words) >= 2 {
			add(words[0], words[1])
		}
	}
	for _, file := range []string{".mise.toml", "mise.toml"} {
		for name, version := range miseVersions(r.text(file)) {
			add(name, version)
		}
	}
	return tools
}

// firstWord returns the first word of a file that is not in a comment.
func firstWord(text string) string {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			return words[0]
		}
	}
	return ""
}

func goVersion(goMod string) string {
	if match := goToolchain().FindStringSubmatch(goMod); match != nil {
		return match[1]
	}
	if match := goLine().FindStringSubmatch(goMod); match != nil {
		return match[1]
	}
	return ""
}

func nodeVersion(packageJSON string) string {
	var manifest struct{ Engines, Volta struct{ Node string } }
	_ = json.Unmarshal([]byte(packageJSON), &manifest) // A file that does not parse states nothing.
	match := nodeRange().FindStringSubmatch(cmp.Or(manifest.Volta.Node, manifest.Engines.Node))
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

// rustVersion reads a rust-toolchain file, which is TOML or only a channel's name.
func rustVersion(text string) string {
	var file struct{ Toolchain struct{ Channel string } }
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		return firstWord(text)
	}
	return file.Toolchain.Channel
}

// miseVersions reads only the versions of a mise.toml. Each is text, a table with a version, or a list of those.
func miseVersions(text string) map[string]string {
	var file struct{ Tools map[string]any }
	_ = toml.Unmarshal([]byte(text), &file) // A file that does not parse states nothing.
	versions := map[string]string{}
	for name, value := range file.Tools {
		if list, isList := value.([]any); isList && len(list) > 0 {
			value = list[0]
		}
		if table, isTable := value.(map[string]any); isTable {
			value = table["version"]
		}
		versions[name], _ = value.(string)
	}
	return versions
}

// languageTools are those that mise installs with no plugin. Another tool in .tool-versions may need one, and would fail every step.
var languageTools = strings.Fields("go node python rust ruby java bun deno zig uv pnpm")

// Tools writes a workflow's tools key, after an empty line. It writes nothing if the repository states no version.
// On a machine without mise it writes a comment, so that the workflow runs there with the machine's own tools.
func (f fit) Tools() string {
	stated := f.repository.statedTools()
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(stated)) {
		if slices.Contains(languageTools, name) {
			entries = append(entries, fmt.Sprintf("%s: %q", name, stated[name]))
		}
	}
	if entries == nil {
		return ""
	}
	key := "tools: {" + strings.Join(entries, ", ") + "}"
	if !f.repository.HasMise {
		return "\n\n# To pin the versions that this repository states, install mise and remove the # from the next line.\n# " + key
	}
	return "\n\n# The versions that this repository states. Sluice installs them with mise.\n" + key
}
