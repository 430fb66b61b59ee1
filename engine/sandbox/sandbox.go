// Package sandbox confines a step to its workspace, a scratch folder, the system's programs and the tool caches.
//
// [New] turns a [Policy] into a list of the paths that the step may read or write. [Sandbox.Confine] then changes a command,
// so that Landlock enforces that list on its process and all that it starts (confine_linux.go). Only Linux has a sandbox.
package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Policy says what one step may reach. Every path is absolute, but those that say otherwise.
type Policy struct {
	// Workspace is the top of the work tree, and Dir where the step starts.
	Workspace, Dir string
	// Read and Write are as the workflow has them: paths from Dir narrow, and those from / or ~ widen. Nil leaves the workspace whole.
	Read, Write []string
	// Opened is what any step of the run may write outside the workspace, and so may have planted a link in.
	Opened []string
	// Programs are started by name or path, and may be installed anywhere.
	Programs []string
	// Scratch is made, and is the step's own.
	Scratch string
	// State is Sluice's own folder, which no path opens. Caches, within it, stands in for tool caches that the user lacks.
	State, Caches string
	// Checkout is the user's own, and GitDir the repository, which is only ever read.
	Checkout, GitDir string
	// ReadOnly keeps the whole workspace from being written, whatever Write says.
	ReadOnly, Offline bool
	// ClosedPort is a TCP port that the step may not connect to, or 0.
	ClosedPort int
}

// Sandbox is a sandbox that is ready for processes.
type Sandbox struct {
	// Home is the HOME that they get, and Env their environment.
	Home string
	Env  []string

	policy Policy
	grants []grant
	// readOnlyMounts lists what is mounted read-only, since it lies within a folder that may be written.
	readOnlyMounts []string
}

// grant opens a path and all below it, but for the paths in except.
type grant struct {
	path   string
	write  bool
	except []string
	// via lists the links that led to the path.
	via []string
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
	b.policy.GitDir = resolved(policy.GitDir)
	user := newUserFiles(b, inherited)
	b.grants = append(b.grants, grant{path: resolved(policy.Scratch), write: true})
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
		goFlags := cmp.Or(variablesOf(added)["GOFLAGS"], user.variables["GOFLAGS"])
		b.Env = append(b.Env, "GOFLAGS="+strings.TrimSpace(goFlags+" -buildvcs=false"))
	}
	b.Env = append(b.Env, "HOME="+b.Home, "TMPDIR="+temporary)
	return b, nil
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
