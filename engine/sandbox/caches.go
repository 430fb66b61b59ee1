package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// openCaches gives the step's tools their caches, at paths that are the same in every step. Otherwise each build would start afresh.
func (u *userFiles) openCaches() {
	for _, name := range toolCaches {
		if path := u.inHome(name); exists(path) {
			u.linkCache(name, path)
		}
	}
	for _, variable := range cacheVariables {
		if path := u.variables[variable]; filepath.IsAbs(path) {
			u.env = append(u.env, variable+"="+u.cache(path, nameInLayer(path)))
		}
	}
	if npm := u.inHome(".npm/_cacache"); u.openCache(npm) {
		u.links[".npm/_cacache"] = npm
	} else {
		u.env = append(u.env, "npm_config_cache="+u.standIn("npm"))
	}
	u.env = append(u.env, "PIP_CACHE_DIR="+u.cache(cmp.Or(u.variables["PIP_CACHE_DIR"], u.inHome(".cache/pip")), "pip"))
	u.openGo()
	u.openRust()
}

// hasUsersCaches reports whether the step can see the user's caches. A confined step needs an overlay for that.
func (u *userFiles) hasUsersCaches() bool { return u.hasNamespaces || u.policy.IsUnconfined }

// openCache lets the step use one of the user's caches, and reports whether it can.
func (u *userFiles) openCache(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.IsDir() || !filepath.IsAbs(name) || !u.hasUsersCaches() {
		return false
	}
	path, via := follow(name)
	// An overlay shows all that is in its folder.
	holdsPrivate := slices.ContainsFunc(u.private, func(private string) bool { return Contains(path, private) })
	if path == "" || holdsPrivate || u.isSluices(path) || Contains(u.policy.GitDir, path) {
		return false
	}
	u.grants = append(u.grants, grant{path: path, via: via, isCache: true})
	return true
}

// cache opens one of the user's caches, or else a stand-in with the given name, and returns its path.
func (u *userFiles) cache(path, name string) string {
	if u.openCache(path) {
		return path
	}
	return u.standIn(name)
}

// linkCache puts a link to one of the user's caches, or to a stand-in, in the step's home.
func (u *userFiles) linkCache(name, path string) {
	if u.openCache(path) {
		u.links[name] = path
	} else if !u.hasNamespaces {
		u.links[name] = u.standIn(nameInLayer(path))
		// A tool cannot make the folder through the link.
		_ = os.Mkdir(u.links[name], 0o700)
	}
}

// standIn returns the path of a cache that starts empty. The tool makes the folder.
func (u *userFiles) standIn(name string) string {
	if u.standIns != "" {
		return filepath.Join(u.standIns, name)
	}
	switch {
	case u.policy.IsUnconfined:
		u.standIns = filepath.Join(u.policy.Scratch, "caches")
	case u.hasNamespaces:
		// The folder exists only in the step's own file system.
		u.standIns = filepath.Join(resolved(filepath.Dir(u.policy.Caches)), filepath.Base(u.policy.Caches))
	default:
		u.standIns = filepath.Join(u.destination(), "caches")
		u.grants = append(u.grants, grant{path: u.standIns, write: true})
	}
	if !u.hasNamespaces {
		_ = os.MkdirAll(u.standIns, 0o700) // Without it, the tool says what it cannot write.
	}
	return filepath.Join(u.standIns, name)
}

func (u *userFiles) openGo() {
	const name = ".config/go/env"
	file := cmp.Or(u.variables["GOENV"], u.inHome(name))
	text, _ := os.ReadFile(file) // Most users have none.
	if !u.openIfKeyless(file) {
		u.files[name] = u.withoutKeys(text)
		file = filepath.Join(u.Home, name)
	}
	// In a new home, go would leave a process behind to count its use, unless it takes itself for that one's child.
	u.env = append(u.env, "GOENV="+file, "GO_TELEMETRY_CHILD=2")
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		u.variables[name] = cmp.Or(u.variables[name], value)
	}
	gopath, _, _ := strings.Cut(cmp.Or(u.variables["GOPATH"], u.inHome("go")), ":")
	if !u.openCache(filepath.Join(gopath, "pkg")) {
		gopath = u.standIn("go")
	}
	u.env = append(u.env, "GOPATH="+gopath, "GOCACHE="+u.cache(cmp.Or(u.variables["GOCACHE"], u.inHome(".cache/go-build")), "go-build"))
	if modules := u.variables["GOMODCACHE"]; modules != "" {
		u.env = append(u.env, "GOMODCACHE="+u.cache(modules, "go-modules"))
	}
}

func (u *userFiles) openRust() {
	if rustup := cmp.Or(u.variables["RUSTUP_HOME"], u.inHome(".rustup")); u.open(rustup) {
		u.env = append(u.env, "RUSTUP_HOME="+rustup)
	}
	cargo := cmp.Or(u.variables["CARGO_HOME"], u.inHome(".cargo"))
	u.open(filepath.Join(cargo, "bin"))
	path, via := follow(cargo)
	if path == "" || !u.hasUsersCaches() || !filepath.IsAbs(cargo) {
		u.env = append(u.env, "CARGO_HOME="+u.standIn("cargo"))
		u.copyCargoSettings(cargo)
		return
	}
	u.env = append(u.env, "CARGO_HOME="+cargo)
	// Cargo keeps its keys beside its caches, and needs to make lock files there.
	u.temporaryFolders = append(u.temporaryFolders, path)
	for _, name := range cargoCaches {
		if cache := filepath.Join(path, name); !exists(cache) {
			u.grants = append(u.grants, grant{path: cache, via: via, isCache: true})
		} else {
			u.openCache(filepath.Join(cargo, name))
		}
	}
	u.openIfKeyless(filepath.Join(cargo, "config.toml"))
	u.openIfKeyless(filepath.Join(cargo, "config"))
}

// copyCargoSettings gives the stand-in for cargo's home the user's settings, which may name a mirror.
func (u *userFiles) copyCargoSettings(cargo string) {
	text, err := os.ReadFile(filepath.Join(cargo, "config.toml"))
	if err != nil {
		return
	}
	// An earlier step could have left a link there.
	root, err := os.OpenRoot(u.standIns)
	if err != nil {
		return
	}
	defer root.Close()
	// Without its settings, cargo says what it cannot reach.
	_ = root.Mkdir("cargo", 0o700)
	_ = root.Remove("cargo/config.toml")
	file, err := root.OpenFile("cargo/config.toml", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.WriteString(u.withoutKeys(text))
}
