package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// userFiles works out which of the user's files a step gets, and furnishes its own home with them.
type userFiles struct {
	*Sandbox
	home      string
	variables map[string]string
	// private is what nothing opens unless the workflow names it.
	private []string
	// links and files are what the step's home holds, by path from it. env is added to its environment.
	links, files map[string]string
	env          []string
	// hidesRepository is set when git cannot work in the step.
	hidesRepository bool
}

func variablesOf(env []string) map[string]string {
	variables := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}

func newUserFiles(b *Sandbox, env []string) *userFiles {
	u := &userFiles{Sandbox: b, variables: variablesOf(env), links: map[string]string{}, files: map[string]string{}}
	u.home = resolved(u.variables["HOME"])
	u.private = []string{b.policy.State, u.home, resolved(b.policy.Checkout)}
	return u
}

// xdgFolders holds the variable that can move each of these folders out of the home folder.
var xdgFolders = map[string]string{".cache/": "XDG_CACHE_HOME", ".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME"}

// inHome returns where the user has what tools look for at a path from the home folder.
func (u *userFiles) inHome(name string) string {
	for prefix, variable := range xdgFolders {
		if rest, found := strings.CutPrefix(name, prefix); found && filepath.IsAbs(u.variables[variable]) {
			return filepath.Join(u.variables[variable], rest)
		}
	}
	return filepath.Join(cmp.Or(u.home, "/nonexistent"), name)
}

// open grants a path that tools need, and reports whether it exists. via lists the links by which it was found.
func (u *userFiles) open(path string, write bool, via ...string) bool {
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		return false
	}
	path, links := follow(path)
	if path != "" && !Contains(u.policy.State, path) && (!write || !Contains(u.policy.GitDir, path)) {
		u.grants = append(u.grants, grant{path, write, u.private, slices.Concat(via, links)})
	}
	return true
}

func (u *userFiles) link(name string, write bool) {
	if path := u.inHome(name); u.open(path, write) {
		u.links[name] = path
	}
}

// installed lists the system's paths that exist here, without links, and each just once.
var installed = sync.OnceValue(func() (paths []string) {
	all := slices.Clone(systemPaths)
	for _, pattern := range systemSettings {
		matches, _ := filepath.Glob("/etc/" + pattern) // The patterns are valid.
		all = append(all, matches...)
	}
	for _, name := range all {
		path, err := filepath.EvalSymlinks(name)
		if err == nil && !slices.ContainsFunc(paths, func(dir string) bool { return Contains(dir, path) }) {
			paths = append(paths, path)
		}
	}
	return paths
})

func (u *userFiles) openSystem() {
	for _, path := range installed() {
		u.grants = append(u.grants, grant{path: path, except: u.private})
	}
	for _, path := range devices {
		u.grants = append(u.grants, grant{path: resolved(path), write: true, except: u.private})
	}
}

func (u *userFiles) openTools() {
	for _, name := range toolchains {
		u.link(name, false)
	}
	for _, name := range toolCaches {
		u.link(name, true)
	}
	for _, name := range toolSettings {
		if text, err := os.ReadFile(u.inHome(name)); err == nil {
			u.files[name] = keyLine.ReplaceAllString(string(text), "")
		}
	}
	for _, variable := range slices.Concat(toolchainVariables, cacheVariables) {
		for _, path := range filepath.SplitList(u.variables[variable]) {
			u.open(path, slices.Contains(cacheVariables, variable))
		}
	}
	for _, dir := range filepath.SplitList(u.variables["PATH"]) {
		u.openPrograms(dir)
	}
	for _, program := range u.policy.Programs {
		if !filepath.IsAbs(program) {
			continue
		}
		// A package manager's program is a link into its package, whose dependencies lie beside it.
		target, via := follow(program)
		if before, _, found := strings.Cut(target, "/node_modules/"); found {
			u.open(before+"/node_modules", false, via...)
		} else if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() {
			u.open(target, false, via...)
			u.openInstallation(filepath.Dir(target), via)
		}
	}
	u.links[".npm/_cacache"] = u.cache(u.inHome(".npm/_cacache"), "npm")
	u.env = append(u.env, "PIP_CACHE_DIR="+u.cache(cmp.Or(u.variables["PIP_CACHE_DIR"], u.inHome(".cache/pip")), "pip"))
	u.openGo()
	u.openRust()
}

func (u *userFiles) openPrograms(dir string) {
	if !slices.ContainsFunc(systemPaths, func(system string) bool { return Contains(system, dir) }) && u.open(dir, false) {
		u.openInstallation(follow(dir))
	}
}

// openInstallation opens what is beside a bin folder if that is a toolchain. Other tools keep their keys there.
func (u *userFiles) openInstallation(bin string, via []string) {
	prefix := filepath.Dir(bin)
	_, err := os.Stat(filepath.Join(prefix, "lib"))
	isToolchain := err == nil && filepath.Base(bin) == "bin"
	if isToolchain && prefix != u.inHome(".local") && !Contains(prefix, u.home) {
		u.open(prefix, false, via...)
	} else if filepath.Base(prefix) == "node_modules" {
		u.open(prefix, false, via...)
	}
}

// cache opens one of the user's caches, or else one of Sluice's own, and returns its path.
func (u *userFiles) cache(path, name string) string {
	if u.open(path, true) {
		return path
	}
	own := filepath.Join(u.policy.Caches, name)
	_ = os.MkdirAll(own, 0o700) // Without it, the tool says what it cannot write.
	u.grants = append(u.grants, grant{path: resolved(own), write: true})
	return own
}

// openGo names Go's caches outright: a path that differed in each step would make every build start afresh.
func (u *userFiles) openGo() {
	const name = ".config/go/env"
	file := cmp.Or(u.variables["GOENV"], u.inHome(name))
	text, _ := os.ReadFile(file) // Most users have none.
	if !u.openIfKeyless(file) {
		u.files[name] = keyLine.ReplaceAllString(string(text), "")
		file = filepath.Join(u.Home, name)
	}
	// In a new home, go would leave a process behind to count its use, unless it takes itself for that one's child.
	u.env = append(u.env, "GOENV="+file, "GO_TELEMETRY_CHILD=2")
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		u.variables[name] = cmp.Or(u.variables[name], value)
	}
	gopath, _, _ := strings.Cut(cmp.Or(u.variables["GOPATH"], u.inHome("go")), ":")
	if !u.open(filepath.Join(gopath, "pkg"), true) {
		gopath = u.cache("", "go")
	}
	u.env = append(u.env, "GOPATH="+gopath, "GOCACHE="+u.cache(cmp.Or(u.variables["GOCACHE"], u.inHome(".cache/go-build")), "go-build"))
	if modules := u.variables["GOMODCACHE"]; modules != "" {
		u.env = append(u.env, "GOMODCACHE="+u.cache(modules, "go-modules"))
	}
}

func (u *userFiles) openRust() {
	if rustup := cmp.Or(u.variables["RUSTUP_HOME"], u.inHome(".rustup")); u.open(rustup, false) {
		u.env = append(u.env, "RUSTUP_HOME="+rustup)
	}
	cargo := cmp.Or(u.variables["CARGO_HOME"], u.inHome(".cargo"))
	if _, err := os.Stat(cargo); err != nil {
		u.env = append(u.env, "CARGO_HOME="+u.cache("", "cargo"))
		return
	}
	u.open(filepath.Join(cargo, "bin"), false)
	for _, name := range cargoCaches {
		if path := filepath.Join(cargo, name); !u.open(path, true) && name[0] != '.' && os.Mkdir(path, os.ModePerm) == nil {
			u.open(path, true)
		}
	}
	u.openIfKeyless(filepath.Join(cargo, "config.toml"))
	u.openIfKeyless(filepath.Join(cargo, "config"))
	u.env = append(u.env, "CARGO_HOME="+cargo)
}

func (u *userFiles) openIfKeyless(path string) bool {
	text, err := os.ReadFile(path)
	return err != nil || !keyLine.Match(text) && u.open(path, false)
}

// openRepository lets git read, unless the repository's settings hold a key.
func (u *userFiles) openRepository() {
	dir := u.policy.GitDir
	if dir == "" {
		return
	}
	// Codex follows a worktree to its checkout, and does not start if it cannot read this. A link could lead to anything.
	if codex := filepath.Join(filepath.Dir(dir), ".codex/config.toml"); resolved(codex) == codex {
		u.openIfKeyless(codex)
	}
	settings := filepath.Join(dir, "config")
	if u.openIfKeyless(settings) {
		u.grants = append(u.grants, grant{path: dir})
		return
	}
	u.grants = append(u.grants, grant{path: dir, except: []string{settings}})
	u.hidesRepository = true
}

// expand turns a path from / or ~ into an absolute one.
func (u *userFiles) expand(name string) string {
	if rest, found := strings.CutPrefix(name, "~"); found {
		return filepath.Join(u.inHome(""), rest)
	}
	return filepath.Clean(name)
}

// openNamed opens what the workflow names outside the workspace.
func (u *userFiles) openNamed() error {
	for i, name := range slices.Concat(u.policy.Write, u.policy.Read) {
		if !isOutside(name) {
			continue
		}
		path := u.expand(name)
		write := i < len(u.policy.Write)
		around := []string{u.policy.State}
		target, via := follow(path)
		path = cmp.Or(target, path)
		if write {
			around = append(around, u.policy.GitDir)
		}
		if slices.ContainsFunc(around, func(closed string) bool { return Contains(closed, path) }) {
			return fmt.Errorf("sandbox: %s is in Sluice's state or the repository, which no sandbox opens", name)
		}
		if _, err := os.Stat(path); err != nil {
			continue
		}
		u.grants = append(u.grants, grant{path, write, around, via})
		if !Contains(u.home, path) && !Contains(path, u.home) {
			continue
		}
		within, _ := filepath.Rel(u.home, path)
		if Contains(path, u.home) {
			entries, _ := os.ReadDir(u.home)
			for _, entry := range entries {
				u.links[entry.Name()] = filepath.Join(u.home, entry.Name())
			}
		} else {
			u.links[within] = path
		}
	}
	return nil
}

// populateHome fills the step's home. Nothing is put below a link, which would be in the user's own.
func (u *userFiles) populateHome() error {
	made := map[string]bool{".": true}
	names := slices.AppendSeq(slices.Collect(maps.Keys(u.links)), maps.Keys(u.files))
	slices.Sort(names)
	for _, name := range names {
		isCovered := made[name]
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			isCovered = isCovered || u.links[dir] != ""
		}
		if isCovered {
			continue
		}
		path := filepath.Join(u.Home, name)
		if dir := filepath.Dir(name); !made[dir] {
			made[dir] = true
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
		}
		made[name] = true
		var err error
		if u.links[name] != "" {
			err = os.Symlink(u.links[name], path)
		} else {
			err = os.WriteFile(path, []byte(u.files[name]), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
