// Package git runs the git program. Every call names its repository and work tree and turns hooks off,
// because a step can rewrite the .git file of its worktree.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/proc"
)

// Repo is a repository and one of its work trees.
type Repo struct {
	GitDir, WorkTree string
	// CommonDir holds the objects and refs, which linked worktrees share.
	CommonDir string
	// Index replaces the work tree's own index, if it is set.
	Index    string
	Mark     proc.Mark
	isMirror bool
	// variables are added to git's environment.
	variables []string
	// maybeSparse lets a checkout keep to the folders that its owner chose. A run needs them all.
	maybeSparse bool
}

// ErrNoRepository says that a folder is in no work tree.
var ErrNoRepository = errors.New("not in a git repository")

// ErrNoWorkTree says that a folder is a bare repository, or inside a .git folder.
var ErrNoWorkTree = errors.New("the repository has no work tree here")

// Find returns the repository that dir is in.
func Find(ctx context.Context, dir string) (Repo, error) {
	out, err := Repo{}.run(ctx, "-C", dir, "rev-parse", "--path-format=absolute", "--absolute-git-dir", "--git-common-dir", "--show-toplevel")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return Repo{}, ErrNoRepository
	}
	if err != nil && strings.Contains(err.Error(), "must be run in a work tree") {
		return Repo{}, ErrNoWorkTree
	}
	paths := append(strings.SplitN(out, "\n", 3), "", "")
	_, unmarked := os.Stat(filepath.Join(paths[1], mirrorMark))
	return Repo{GitDir: paths[0], CommonDir: paths[1], WorkTree: paths[2], isMirror: err == nil && unmarked == nil}, err
}

// Init makes a folder a repository, with its files as the first commit on main.
func Init(ctx context.Context, dir, message string) (err error) {
	for _, args := range [][]string{{"init", "--quiet", "--initial-branch=main"}, {"add", "--all", "--force"}, {"commit", "--quiet", "--no-gpg-sign", "-m", message}} {
		if err == nil {
			_, err = Repo{WorkTree: dir}.run(ctx, args...)
		}
	}
	return err
}

var settings = []string{
	"--no-optional-locks", "--literal-pathspecs",
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.ignoreStat=false",
	"-c", "core.safecrlf=false", "-c", "core.fsync=committed,reference", "-c", "core.quotePath=false", "-c", "gc.auto=0",
}

var neverSparse = []string{"-c", "core.sparseCheckout=false", "-c", "index.sparse=false"}

// Git sets these for its hooks, from which Sluice may be run.
var locationVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE"}

// Git runs filters that a step can set up, so it gets little more than a step does.
var environment = sync.OnceValue(func() []string {
	return slices.DeleteFunc(proc.Inherit(os.Environ(), []string{"GIT_*", "SSH_AUTH_SOCK", "SUDO_UID"}), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locationVariables, name)
	})
})

// A pipe or a filter that a step left behind can make git wait for ever.
const longestCall = 10 * time.Minute

func (r Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	if r.GitDir != "" {
		args = slices.Concat([]string{"--git-dir", r.GitDir, "--work-tree", r.WorkTree}, args)
	}
	if !r.maybeSparse {
		args = slices.Concat(neverSparse, args)
	}
	if r.isMirror {
		args = slices.Concat(lfsFilter, args)
	}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	cmd.Dir = r.WorkTree
	cmd.WaitDelay = time.Second
	cmd.Env = append(slices.Clip(environment()), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Sluice", "GIT_AUTHOR_EMAIL=sluice@localhost", "GIT_COMMITTER_NAME=Sluice", "GIT_COMMITTER_EMAIL=sluice@localhost")
	if cmd.Env = append(cmd.Env, r.variables...); r.Index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.Index)
	}
	return cmd
}

func (r Repo) stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, longestCall, fmt.Errorf("it did not finish within %s", longestCall))
	defer cancel()
	var complaint bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin = in
	cmd.Stdout = out
	cmd.Stderr = &complaint
	err := proc.Start(cmd, r.Mark)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil && complaint.Len() > 0 {
		return fmt.Errorf("git: %.2000s", strings.TrimSpace(complaint.String()))
	}
	if err != nil {
		return fmt.Errorf("git %s: %w", args[0], cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (r Repo) run(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := r.stream(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// cappedBuffer refuses what goes past its limit, which ends the program that writes to it.
type cappedBuffer struct {
	data   []byte
	limit  int
	isFull bool
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	room := min(len(data), b.limit-len(b.data))
	if b.data = append(b.data, data[:room]...); room < len(data) {
		b.isFull = true
		return room, io.ErrShortWrite
	}
	return room, nil
}

// read returns up to limit bytes of what git prints.
func (r Repo) read(ctx context.Context, in io.Reader, limit int, args ...string) (data []byte, truncated bool, err error) {
	out := &cappedBuffer{limit: limit}
	if err = r.stream(ctx, in, out, args...); out.isFull {
		err = nil
	}
	return out.data, out.isFull, err
}

func nulSeparated(names []string) io.Reader {
	return strings.NewReader(strings.Join(names, "\x00") + "\x00")
}

func splitAtNul(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// Path returns where git keeps one of its own files.
func (r Repo) Path(ctx context.Context, name string) (string, error) {
	r.Index = ""
	path, err := r.run(ctx, "rev-parse", "--git-path", name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.WorkTree, path)
	}
	return path, err
}
