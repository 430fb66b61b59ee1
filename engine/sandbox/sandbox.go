// Package sandbox confines a step to its workspace, a scratch folder, the system's programs and the tool caches.
//
// [New] turns a [Policy] into a list of the paths that the step may read or write. [Sandbox.Confine] then changes a command,
// so that it starts in new namespaces, in a file system that holds only those paths (mounts.go). Inside, Landlock enforces the
// same list. Where namespaces cannot be used, Landlock is all there is. Only Linux has a sandbox.
//
// Package enter does the part that runs in the new process. What a step writes to the tool caches goes to a [Layer].
package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/proc"
)

// Policy says what one step may reach. Every path is absolute, but those that say otherwise.
type Policy struct {
	// Workspace is the top of the work tree, and Dir the project's folder. The step starts there, or in Start if that is set.
	Workspace, Dir, Start string
	// Read and Write are as the workflow has them: paths from Dir narrow, and those from / or ~ widen. Nil leaves the workspace whole.
	Read, Write []string
	// Opened is what any step of the run may write outside the workspace, and so may have planted a link in.
	Opened []string
	// Programs are started by name or path, and may be installed anywhere.
	Programs []string
	// Provided lists what Sluice gives the step to read, wherever that lies: installed toolchains, and Sluice's own binary.
	Provided []string
	// Scratch is made, and is the step's own.
	Scratch string
	// State is Sluice's own folder, and Pools the folder of all workspaces. No path opens either.
	State, Pools string
	// Layer takes what the step writes to the tool caches.
	Layer Layer
	// Caches is the path at which the step finds the tool caches that the user lacks.
	Caches string
	// Checkout is the user's own, and GitDir the repository, which is only ever read.
	Checkout, GitDir string
	// ReadOnly keeps the whole workspace from being written, whatever Write says.
	ReadOnly bool
	Network  Network
	// IsUnconfined prepares only a home and an environment, for processes that will have all that the user has.
	IsUnconfined bool
	// ClosedPort is a TCP port that the step may not connect to, or 0.
	ClosedPort int
}

// Network says which network a step is in.
type Network int

// The networks.
const (
	// HostNetwork is the machine's own.
	HostNetwork Network = iota
	// OwnNetwork has only a loopback, on which Sluice can listen. Without namespaces, the step is in the host's network instead.
	OwnNetwork
	// NoNetwork is the same. But without namespaces, the step can open no network socket at all.
	NoNetwork
)

// Sandbox is a sandbox that is ready for processes.
type Sandbox struct {
	// Home is the HOME that they get, and Env their environment.
	Home string
	Env  []string

	policy Policy
	grants []grant
	// readOnlyMounts lists what is mounted read-only, since it lies within a folder that may be written.
	readOnlyMounts []string
	// temporaryFolders start with only what is granted in them, and what the step adds is lost.
	temporaryFolders []string
	hasNamespaces    bool
	// ownLayer is the step's folder in the layer, and mounted counts the processes that have had it.
	ownLayer string
	mounted  int
	// runLayer is the run's folder in the layer as the step began, or "".
	runLayer string
	// standIns is the folder of the caches that the user lacks, or "" if the step needs none.
	standIns string
}

// HasNamespaces reports whether the step's processes have namespaces, and so all end together.
func (b *Sandbox) HasNamespaces() bool { return b.hasNamespaces }

// HasOwnNetwork reports whether the step's processes get a network namespace.
func (b *Sandbox) HasOwnNetwork() bool { return b.hasNamespaces && b.policy.Network != HostNetwork }

// grant opens a path and all below it, but for the paths in except.
type grant struct {
	path   string
	write  bool
	except []string
	// via lists the links that led to the path.
	via []string
	// isCache marks one of the user's tool caches, which gets an overlay.
	isCache bool
}

// opens reports whether the grant covers a path.
func (g grant) opens(path string) bool {
	isClosed := func(closed string) bool { return Contains(g.path, closed) && Contains(closed, path) }
	return Contains(g.path, path) && !slices.ContainsFunc(g.except, isClosed)
}

// New prepares the scratch folder for a step. What it may reach follows from the environment that it inherits.
// The variables that are added to that come from its workflow, and open nothing.
func New(policy Policy, inherited []string, added ...string) (*Sandbox, error) {
	b := &Sandbox{policy: policy, Home: filepath.Join(policy.Scratch, "home")}
	temporary := filepath.Join(policy.Scratch, "tmp")
	for _, dir := range []string{policy.Scratch, b.Home, temporary} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
	}
	b.policy.State = resolved(policy.State)
	b.policy.Pools = resolved(policy.Pools)
	b.policy.GitDir = resolved(policy.GitDir)
	if !policy.IsUnconfined {
		if err := b.openLayer(); err != nil {
			return nil, err
		}
		b.hasNamespaces = CheckNamespaces() == nil
	}
	b.grants = append(b.grants, grant{path: resolved(policy.Scratch), write: true})
	if b.hasNamespaces {
		// At /tmp, Landlock does not see the scratch folder above it.
		b.grants = append(b.grants, grant{path: resolved(temporary), write: true})
		temporary = "/tmp"
	}
	for _, provided := range policy.Provided {
		path, via := follow(provided)
		b.grants = append(b.grants, grant{path: path, via: via})
	}
	user := newUserFiles(b, inherited)
	user.openSystem()
	user.openTools()
	user.openRepository()
	if err := b.openWorkspace(); err != nil {
		return nil, err
	}
	if err := user.openNamed(); err != nil {
		return nil, err
	}
	if err := user.populateHome(); err != nil {
		return nil, err
	}
	if err := b.giveLFSStore(); err != nil {
		return nil, err
	}
	user.dropUntrustedLinks()
	isXDG := func(variable string) bool { return strings.HasPrefix(variable, "XDG_") }
	b.Env = slices.DeleteFunc(slices.Concat(inherited, user.env, added), isXDG)
	if user.hidesRepository {
		goFlags := cmp.Or(proc.Variables(added)["GOFLAGS"], user.variables["GOFLAGS"])
		b.Env = append(b.Env, "GOFLAGS="+strings.TrimSpace(goFlags+" -buildvcs=false"))
	}
	b.Env = append(b.Env, "HOME="+b.Home, "TMPDIR="+temporary)
	return b, nil
}

func (b *Sandbox) openLayer() error {
	layer := &b.policy.Layer
	if err := os.MkdirAll(layer.Dir, 0o700); err != nil {
		return err
	}
	layer.Dir = resolved(layer.Dir)
	var err error
	b.ownLayer, b.runLayer, err = layer.open()
	return err
}

// isSluices reports whether a path is in Sluice's state, or among its workspaces.
func (b *Sandbox) isSluices(path string) bool {
	return Contains(b.policy.State, path) || Contains(b.policy.Pools, path)
}

// Contains reports whether a path is a folder, or is below it.
func Contains(dir, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return dir != "" && found && (rest == "" || rest[0] == '/')
}

func isOutside(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(path, "~") }

func (b *Sandbox) openWorkspace() error {
	t := b.policy
	root := resolved(t.Workspace)
	dir := resolved(t.Dir)
	inside := func(paths []string) []string { return slices.DeleteFunc(slices.Clone(paths), isOutside) }
	read := inside(t.Read)
	write := inside(t.Write)
	narrowsWrite := len(write) > 0 || t.Write != nil && len(t.Write) == 0 || t.ReadOnly
	if len(read) == 0 {
		b.grants = append(b.grants, grant{path: root, write: !narrowsWrite})
	}
	for i, path := range slices.Concat(write, read) {
		writes := i < len(write) && !t.ReadOnly || !narrowsWrite
		target, err := filepath.EvalSymlinks(filepath.Join(dir, path))
		if err != nil {
			return fmt.Errorf("sandbox: the workspace has no %s; a path must exist before the step starts", path)
		}
		if !Contains(root, target) {
			return fmt.Errorf("sandbox: %s is a link that leads out of the workspace", path)
		}
		b.grants = append(b.grants, grant{path: target, write: writes})
	}
	// In the user's own checkout, the repository is within what the step may write.
	if root == resolved(t.Checkout) && t.GitDir != "" {
		b.readOnlyMounts = slices.Compact([]string{filepath.Join(root, ".git"), t.GitDir})
	}
	return nil
}

// RemoveAll removes a scratch folder or a workspace, also where a tool has made its folders read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // What cannot be changed is reported by the removal.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
