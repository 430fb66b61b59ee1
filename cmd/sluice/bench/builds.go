package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// project is somebody else's, as a package registry publishes it.
type project struct {
	name string
	// tools lists the programs that it needs.
	tools []string
	// download is a script that leaves the project's files in the current folder.
	download string
	// setup and cache are what a user would write in the project file, and check is what CI runs.
	setup, cache, check string
	// edit is a script that changes one file, differently for each $N.
	edit string
}

var projects = []project{
	{
		name:  "Go (expr)",
		tools: []string{"go"},
		download: `go mod download github.com/expr-lang/expr@v1.18.1
			cp -R "$(go env GOMODCACHE)/github.com/expr-lang/expr@v1.18.1/." . && chmod -R u+w .`,
		check: "go vet ./ast ./checker ./conf ./file ./parser/... && go test ./ast ./checker ./conf ./file ./parser/...",
		edit:  `echo "func TestEdit$N(t *testing.T) {}" >> parser/lexer/lexer_test.go`,
	},
	{
		name:  "Node.js (find-my-way)",
		tools: []string{"npm"},
		download: `tar -xzf "$(npm pack --silent find-my-way@9.3.0)" --strip-components 1 && rm ./*.tgz
			npm install --ignore-scripts --no-audit --no-fund`,
		setup: "test -d node_modules || npm ci --prefer-offline --ignore-scripts --no-audit --no-fund",
		cache: "{key: npm, files: [package-lock.json], paths: [node_modules]}",
		check: "node_modules/.bin/standard index.js lib && node --test test/find.test.js test/find-route.test.js test/methods.test.js",
		edit:  `echo "module.exports.edit$N = true" >> lib/node.js`,
	},
	{
		name:  "Rust (json)",
		tools: []string{"cargo", "apt-get"},
		download: `apt-get download librust-json-dev && dpkg-deb --extract ./*.deb package
			cp -R package/usr/share/cargo/registry/json-*/. . && rm -r package ./*.deb && cargo generate-lockfile --offline`,
		cache: "{key: cargo, paths: [target]}",
		check: "cargo test --offline --test parse --test value",
		edit:  `echo "#[test] fn edit$N() {}" >> tests/parse.rs`,
	},
}

// measureBuilds measures a repeat run of real projects' checks, with one file changed.
func (b bench) measureBuilds() {
	for _, p := range projects {
		if i := slices.IndexFunc(p.tools, isMissing); i >= 0 {
			fmt.Printf("| %s | not measured: %s is not on PATH | | | | |\n", p.name, p.tools[i])
			continue
		}
		b.in(p.tools[0]).measureBuild(p)
	}
}

func isMissing(program string) bool {
	_, err := exec.LookPath(program)
	return err != nil
}

// in returns a bench that works in a repository of its own, with a state directory beside that.
func (b bench) in(name string) bench {
	b.dir = filepath.Join(b.dir, "builds", name)
	b.repository = filepath.Join(b.dir, name)
	must(os.MkdirAll(b.repository, 0o700))
	b.shell("git init -qb main && git config user.name b && git config user.email b@b")()
	return b
}

func (b bench) shell(script string) func() sample { return b.command("sh", "-ec", script) }

func (b bench) write(name, text string) {
	path := filepath.Join(b.repository, name)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(text), 0o600))
}

func (b bench) measureBuild(p project) {
	b.shell(p.download)()
	b.writeWorkflows(p)
	b.shell("git add -A && git commit -qm first")()

	edits := 0
	// afterEdit commits a change before each measurement. The first call warms the caches, and does not count.
	afterEdit := func(measure func() sample) func() sample {
		edited := func() sample {
			edits++
			b.shell(fmt.Sprintf("N=%d; %s; git commit -qam edit", edits, p.edit))()
			return measure()
		}
		edited()
		return edited
	}
	checkout := afterEdit(b.shell(p.check))
	plain := afterEdit(b.run("plain"))
	b.compare(p.name+", one file changed", "the checkout", "1.3×", b.rounds, plain, checkout)
	if !isMissing("act") {
		b.compare(p.name+", one file changed", "act", "0.2×", b.rounds, plain, afterEdit(b.act()))
	}
	b.compare(p.name+", in the sandbox", "the checkout", "2×", b.rounds, afterEdit(b.run("sandboxed")), checkout)

	// A server treats another branch as it does a pull request: sandboxed, with caches of its own.
	b.shell("git switch -qc feature")()
	s := b.serve("home")
	defer s.stop()
	onServer := b.command("env", "SLUICE_TOKEN="+s.token, b.sluice,
		"run", "plain", "--ref", "feature", "--server", s.URL, "--project", s.project)
	b.compare(p.name+", another branch on a server", "the checkout", "2×", b.rounds, afterEdit(onServer), checkout)
}

func (b bench) writeWorkflows(p project) {
	b.write(".gitignore", "/node_modules\n/target\n")
	settings := "mode: autonomous\n"
	script := p.check
	if p.setup != "" {
		settings += fmt.Sprintf("setup: %q\n", p.setup)
		script = p.setup + "; " + p.check
	}
	if p.cache != "" {
		settings += "cache: " + p.cache + "\n"
	}
	b.write(".sluice/project.yaml", settings)
	b.write(".sluice/workflows/plain.yaml", fmt.Sprintf("nodes: {test: {check: %q}}\n", p.check))
	b.write(".sluice/workflows/sandboxed.yaml", fmt.Sprintf("nodes: {test: {check: %q, sandbox: true}}\n", p.check))
	const actions = "on: push\njobs: {test: {runs-on: host, steps: [{uses: actions/checkout@v4}, {run: %q}]}}\n"
	b.write(".github/workflows/bench.yml", fmt.Sprintf(actions, script))
}

// act runs the checks on the host, with no container. It copies the files itself in place of actions/checkout, and calls no server.
func (b bench) act() func() sample {
	return b.command("env", "ACT_DISABLE_VERSION_CHECK=1", "act", "push", "--workflows", ".github/workflows/bench.yml",
		"--platform", "host=-self-hosted", "--no-cache-server", "--action-offline-mode", "--action-cache-path", filepath.Join(b.dir, "act"))
}

func (b bench) measureLargeRepository() {
	for i := range 50_000 {
		b.write(fmt.Sprintf("package%d/folder%d/file%d", i%100, i/100%10, i), fmt.Sprintln("the text of file", i))
	}
	b.write(".sluice/workflows/one.yaml", `nodes: {one: {run: [sh, -c, "true"]}}`)
	// Git reads a file again for as long as it is no older than the index.
	const settle = "sleep 1 && git status"
	b.shell("git add -A && git -c gc.auto=0 commit -qm first && git gc -q && " + settle)()
	for range 2 {
		b.run("one")()
		b.shell(settle)()
	}
	b.compare("A one-step run on 50,000 files", "git status", "5×", b.rounds, b.run("one"), b.command("git", "status", "--porcelain"))
}
