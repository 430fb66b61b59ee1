package catalog

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Repository is what the built-in workflows are fitted to.
type Repository struct {
	templates.Source
	// Names holds the paths of its files, at least those at the top and one folder down.
	Names []string
	// Branch is where changes are delivered.
	Branch string
	// HasMise is set if this machine can install tools.
	HasMise bool
}

func (r Repository) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(r.Names, name) })
}

func (r Repository) matching(glob string) []string {
	return slices.DeleteFunc(slices.Clone(r.Names), func(name string) bool {
		matches, _ := path.Match(glob, name) // The globs are constants.
		return !matches
	})
}

// text returns those of the files that can be read, joined.
func (r Repository) text(names ...string) (all string) {
	for _, name := range names {
		if r.has(name) {
			data, _ := r.Read(name)
			text, _ := yamldoc.ToText(data)
			all += text + "\n"
		}
	}
	return all
}

type language struct {
	name, title string
	// markers are files of which one shows that the repository uses the language.
	markers []string
	steps   func(Repository) []step
	// cache says what the steps leave in the workspace that makes the next run quicker.
	cache func(Repository) cache
}

var languages = []language{
	{"go", "Go", []string{"go.mod"}, goSteps, noCache},
	{"node", "Node", []string{"package.json"}, nodeSteps, nodeCache},
	{"python", "Python", []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini"}, pythonSteps, pythonCache},
	{"rust", "Rust", []string{"Cargo.toml"}, rustSteps, rustCache},
	{"make", "Make", makefiles, makeSteps, noCache},
}

var makefiles = []string{"GNUmakefile", "Makefile", "makefile"}

// updates returns the commands that raise the dependencies, within the ranges that the manifests allow.
func updates(r Repository) (commands []string) {
	node := "npm update --save"
	switch tool, _ := nodeTool(r); {
	case tool == "yarn" && r.has(".yarnrc.yml"):
		node = "yarn up --recursive '*' '@*/*'"
	case tool == "yarn":
		node = "yarn upgrade"
	case tool != "npm":
		node = tool + " update"
	case !r.has("package-lock.json"):
		node += " --no-package-lock"
	}
	for _, known := range [][2]string{
		{"go.mod", "go get -u -t ./...\ngo mod tidy"},
		{"package.json", node},
		{"uv.lock", "uv lock --upgrade"},
		{"poetry.lock", "poetry update --lock"},
		{"Cargo.lock", "cargo update"},
	} {
		if r.has(known[0]) {
			commands = append(commands, known[1])
		}
	}
	return commands
}

const gofmtCheck = `unformatted=$(gofmt -l . | { grep -v '^vendor/' || true; })
[ -z "$unformatted" ] || { echo "Run gofmt on:"; echo "$unformatted"; exit 1; }`

func goSteps(Repository) []step {
	return []step{
		{"format", "", "check", gofmtCheck},
		{"vet", "", "check", "go vet ./..."},
		{"build", "", "check", "go build ./..."},
		{"test", "", "check", "go test ./..."},
	}
}

func rustSteps(Repository) []step {
	return []step{
		{"format", "", "check", "cargo fmt --all --check"},
		{"build", "", "check", "cargo build --workspace --all-targets"},
		{"test", "build", "check", "cargo test --workspace"},
	}
}

// npm ci always starts by removing node_modules. The other package managers keep what is installed already.
const npmInstallOnce = `wanted=$(git hash-object package.json package-lock.json)
if [ "$wanted" != "$(cat node_modules/.installed 2>/dev/null)" ]; then
  npm ci
  echo "$wanted" > node_modules/.installed
fi`

func hasNodeWorkspaces(r Repository) bool {
	return r.has("pnpm-workspace.yaml") || strings.Contains(r.text("package.json"), `"workspaces"`)
}

// nodeTool returns the package manager, and how it installs what is locked.
func nodeTool(r Repository) (tool, install string) {
	switch {
	case r.has("pnpm-lock.yaml"):
		return "pnpm", "pnpm install --frozen-lockfile"
	case r.has("yarn.lock"):
		return "yarn", "yarn install --frozen-lockfile"
	case r.has("bun.lock", "bun.lockb"):
		return "bun", "bun install --frozen-lockfile"
	case r.has("package-lock.json") && !hasNodeWorkspaces(r):
		return "npm", npmInstallOnce
	case r.has("package-lock.json"):
		return "npm", "npm ci"
	default:
		return "npm", "npm install --no-package-lock"
	}
}

func nodeSteps(r Repository) (steps []step) {
	var manifest struct {
		Scripts, Dependencies, DevDependencies map[string]string
	}
	_ = json.Unmarshal([]byte(r.text("package.json")), &manifest) // A broken one gets the plainest workflow, and npm says why.
	tool, install := nodeTool(r)
	needs := ""
	hasDependencies := len(manifest.Dependencies)+len(manifest.DevDependencies) > 0
	if hasDependencies || hasNodeWorkspaces(r) {
		steps = append(steps, step{"install", "", "run", install})
		needs = "install"
	}
	for _, name := range []string{"lint", "typecheck", "build", "test"} {
		if script := manifest.Scripts[name]; script != "" && !strings.Contains(script, "no test specified") {
			steps = append(steps, step{name, needs, "check", tool + " run " + name})
			if name == "build" {
				needs = name
			}
		}
	}
	if len(steps) == 0 || steps[len(steps)-1].ID == "install" {
		steps = append(steps, step{"test", needs, "check", "node --test"})
	}
	return steps
}

func pythonSteps(r Repository) (steps []step) {
	settings := r.text("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt")
	python, needs := "python3", ""
	switch {
	case r.has("uv.lock"):
		steps = []step{{"install", "", "run", "uv sync --locked"}}
		python = "uv run python"
		needs = "install"
	case r.has("poetry.lock"):
		steps = []step{{"install", "", "run", "poetry install"}}
		python = "poetry run python"
		needs = "install"
	}
	if strings.Contains(settings, "ruff") || r.has("ruff.toml", ".ruff.toml") {
		steps = append(steps, step{"lint", needs, "check", python + " -m ruff check ."})
	}
	tests, beside := r.matching("test*/test*.py"), r.matching("test*.py")
	test := " -m pytest"
	usesPytest := strings.Contains(settings, "pytest") || r.has("pytest.ini", "conftest.py")
	if !usesPytest && strings.Contains(r.text(append(tests, beside...)...), "unittest") {
		test = " -m unittest discover"
		if len(tests) > 0 {
			test += " -s " + tests[0][:strings.IndexByte(tests[0], '/')]
		}
	}
	return append(steps, step{"test", needs, "check", python + test})
}

func makeSteps(r Repository) (steps []step) {
	rules := r.text(makefiles...)
	defines := func(target string) bool {
		return regexp.MustCompile(`(?m)^([\w.-]+ +)*` + target + `( +[\w.-]+)* *:([^=]|$)`).MatchString(rules)
	}
	needs := ""
	if defines("lint") {
		steps = append(steps, step{"lint", "", "check", "make lint"})
	}
	for _, target := range []string{"build", "all"} {
		if defines(target) && needs == "" {
			steps, needs = append(steps, step{"build", "", "check", "make " + target}), "build"
		}
	}
	for _, target := range []string{"test", "check"} {
		if defines(target) {
			return append(steps, step{"test", needs, "check", "make " + target})
		}
	}
	if steps == nil {
		steps = []step{{"build", "", "check", "make"}}
	}
	return steps
}
