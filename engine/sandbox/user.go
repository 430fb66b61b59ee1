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

	"sluice/engine/proc"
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

func newUserFiles(b *Sandbox, env []string) *userFiles {
	u := &userFiles{Sandbox: b, variables: proc.Variables(env), links: map[string]string{}, files: map[string]string{}}
	u.home = resolved(u.variables["HOME"])
	u.private = append([]string{b.policy.State, b.policy.Pools, u.home, resolved(b.policy.Checkout)}, systemSockets...)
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

// open lets the step read a path that tools need, and reports whether it exists. via lists the links by which it was found.
func (u *userFiles) open(path string, via ...string) bool {
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		return false
	}
	path, links := follow(path)
	if path != "" && !u.isSluices(path) {
		u.grants = append(u.grants, grant{path: path, except: u.private, via: slices.Concat(via, links)})
	}
	return true
}

// installed grants the system's paths that exist here, each just once.
var installed = sync.OnceValue(func() (grants []grant) {
	all := slices.Clone(systemPaths)
	settings, _ := os.ReadDir("/etc") // What Sluice cannot list stays closed.
	for _, entry := range settings {
		for _, pattern := range systemSettings {
			first, rest, _ := strings.Cut(pattern, "/")
			if matches, _ := filepath.Match(first, entry.Name()); matches {
				all = append(all, filepath.Join("/etc", entry.Name(), rest))
			}
		}
	}
	for _, name := range all {
		path, via := follow(name)
		if outer := slices.IndexFunc(grants, func(g grant) bool { return Contains(g.path, path) }); outer >= 0 {
			grants[outer].via = append(grants[outer].via, via...)
		} else if path != "" {
			grants = append(grants, grant{path: path, via: via})
		}
	}
	return grants
})

func (u *userFiles) openSystem() {
	for _, g := range installed() {
		g.except = u.private
		u.grants = append(u.grants, g)
	}
	writable := devices
	if !u.hasNamespaces {
		writable = slices.Concat(devices, sharedDevices)
	}
	for _, path := range writable {
		u.grants = append(u.grants, grant{path: resolved(path), write: true, except: u.private})
	}
}

// withoutKeys returns a tool's settings as the step gets them.
func (u *userFiles) withoutKeys(text []byte) string {
	// The user's own proxy cannot be reached from another network, and a tool prefers its settings to the variables.
	if u.HasOwnNetwork() {
		text = proxyLine().ReplaceAll(text, nil)
	}
	return string(keyLine().ReplaceAll(text, nil))
}

func (u *userFiles) openTools() {
	for _, name := range toolchains {
		if path := u.inHome(name); u.open(path) {
			u.links[name] = path
		}
	}
	for _, name := range toolSettings {
		if text, err := os.ReadFile(u.inHome(name)); err == nil {
			u.files[name] = u.withoutKeys(text)
		}
	}
	// Java looks in the user's real home, whatever HOME says.
	u.openIfKeyless(u.inHome(".m2/settings.xml"))
	for _, variable := range toolchainVariables {
		for _, path := range filepath.SplitList(u.variables[variable]) {
			u.open(path)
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
			u.open(before+"/node_modules", via...)
		} else if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() {
			u.open(target, via...)
			u.openInstallation(filepath.Dir(target), via)
		}
	}
	u.openCaches()
}

func (u *userFiles) openPrograms(dir string) {
	if !slices.ContainsFunc(systemPaths, func(system string) bool { return Contains(system, dir) }) && u.open(dir) {
		u.openInstallation(follow(dir))
	}
}

// openInstallation opens what is beside a bin folder if that is a toolchain. Other tools keep their keys there.
func (u *userFiles) openInstallation(bin string, via []string) {
	prefix := filepath.Dir(bin)
	_, err := os.Stat(filepath.Join(prefix, "lib"))
	isToolchain := err == nil && filepath.Base(bin) == "bin"
	if isToolchain && prefix != u.inHome(".local") && !Contains(prefix, u.home) {
		u.open(prefix, via...)
	} else if filepath.Base(prefix) == "node_modules" {
		u.open(prefix, via...)
	}
}

func (u *userFiles) openIfKeyless(path string) bool {
	text, err := os.ReadFile(path)
	return err != nil || !keyLine().Match(text) && u.open(path)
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
		around := []string{u.policy.State, u.policy.Pools}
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
		u.grants = append(u.grants, grant{path: path, write: write, except: around, via: via})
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
