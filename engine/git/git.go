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
	// objects replaces the repository's own folder of objects, if it is set. Git then also reads those in borrowed.
	objects, borrowed string
	// settings are added to the repository's own, each as "name=value".
	settings []string
	// maybeSparse lets a checkout keep to the folders that its owner chose. A run needs every folder, so it leaves this unset.
	maybeSparse bool
}

// ErrNoRepository says that a folder is in no work tree.
var ErrNoRepository = errors.New("not in a git repository")

// ErrNoWorkTree says that a folder is a bare repository, or inside a .git folder.
var ErrNoWorkTree = errors.New("the repository has no work tree here")

// Find returns the repository that dir is in.
func Find(ctx context.Context, dir string) (Repo, error) {
	out, err := Repo{}.run(ctx, "-C", dir,
		"rev-parse", "--path-format=absolute", "--absolute-git-dir", "--git-common-dir", "--show-toplevel")
	if says(err, "not a git repository") {
		return Repo{}, ErrNoRepository
	}
	if says(err, "must be run in a work tree") {
		return Repo{}, ErrNoWorkTree
	}
	if err != nil {
		return Repo{}, err
	}
	gitDir, rest, _ := strings.Cut(out, "\n")
	commonDir, workTree, _ := strings.Cut(rest, "\n")
	_, markErr := os.Stat(filepath.Join(commonDir, mirrorMark))
	return Repo{GitDir: gitDir, CommonDir: commonDir, WorkTree: workTree, isMirror: markErr == nil}, nil
}

// says reports whether an error's message holds some words. Git has no other way to tell most of its failures apart.
func says(err error, words string) bool {
	return err != nil && strings.Contains(err.Error(), words)
}

// foundNothing reports whether git grep ended without a match.
func foundNothing(err error) bool {
	exit, isExit := errors.AsType[*exec.ExitError](err)
	return isExit && exit.ExitCode() == 1
}

// Init makes a folder a repository, with its files as the first commit on main.
func Init(ctx context.Context, dir, message string) error {
	return Repo{WorkTree: dir}.runAll(ctx,
		[]string{"init", "--quiet", "--initial-branch=main"},
		[]string{"add", "--all", "--force"},
		[]string{"commit", "--quiet", "--no-gpg-sign", "-m", message},
	)
}

// commonOptions start every command line. They override whatever a step may have written into the repository's settings.
var commonOptions = []string{
	"--no-optional-locks", "--literal-pathspecs",
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.ignoreStat=false",
	"-c", "core.safecrlf=false", "-c", "core.fsync=committed,reference", "-c", "core.quotePath=false", "-c", "gc.auto=0",
	"-c", "core.trustctime=true", "-c", "core.checkStat=default",
}

var neverSparse = []string{"-c", "core.sparseCheckout=false", "-c", "index.sparse=false"}

// locationVariables would point git at another repository. Git sets them for its hooks, from which Sluice may be run.
var locationVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY",
}

// environment is what git inherits. Git runs filters that a step can set up, so it gets little more than a step does.
var environment = sync.OnceValue(func() []string {
	inherited := proc.Inherit(os.Environ(), []string{"GIT_*", "SSH_AUTH_SOCK", "SUDO_UID"})
	return slices.DeleteFunc(inherited, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locationVariables, name)
	})
})

// longestCall bounds one git process. A pipe or a filter that a step left behind can make git wait for ever.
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
	var options []string
	for _, setting := range r.settings {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(options, commonOptions, args)...)
	cmd.Dir = r.WorkTree
	cmd.WaitDelay = time.Second
	cmd.Env = append(slices.Clip(environment()), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Sluice", "GIT_AUTHOR_EMAIL=sluice@localhost",
		"GIT_COMMITTER_NAME=Sluice", "GIT_COMMITTER_EMAIL=sluice@localhost")
	cmd.Env = append(cmd.Env, r.variables...)
	if r.Index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.Index)
	}
	if r.objects != "" {
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+r.objects, "GIT_NO_REPLACE_OBJECTS=1")
	}
	if r.borrowed != "" {
		cmd.Env = append(cmd.Env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quoted(r.borrowed))
	}
	return cmd
}

// quoted writes a text as git reads it in a settings file, or in a list of paths.
func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// stream runs git with an input and an output, either of which may be nil. Its error holds what git wrote to standard error.
func (r Repo) stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, longestCall, fmt.Errorf("it did not finish within %s", longestCall))
	defer cancel()
	var stderr bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin = in
	cmd.Stdout = out
	cmd.Stderr = &stderr
	err := r.startAndWait(cmd)
	if err == nil {
		return nil
	}
	if stderr.Len() > 0 {
		return fmt.Errorf("git: %.2000s", strings.TrimSpace(stderr.String()))
	}
	return fmt.Errorf("git %s: %w", args[0], cmp.Or(context.Cause(ctx), err))
}

func (r Repo) startAndWait(cmd *exec.Cmd) error {
	if err := proc.Start(cmd, r.Mark); err != nil {
		return err
	}
	return cmd.Wait() //nolint:wrapcheck // The caller names the git command.
}

// runAll runs git once for each list of arguments, and stops at the first failure.
func (r Repo) runAll(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := r.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// run returns what git prints, without the last line break. It returns that output beside an error too.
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
	b.data = append(b.data, data[:room]...)
	if room < len(data) {
		b.isFull = true
		return room, io.ErrShortWrite
	}
	return room, nil
}

// read returns up to limit bytes of what git prints.
func (r Repo) read(ctx context.Context, in io.Reader, limit int, args ...string) (data []byte, truncated bool, err error) {
	out := &cappedBuffer{limit: limit}
	err = r.stream(ctx, in, out, args...)
	if out.isFull {
		return out.data, true, nil // Git failed only because its output was refused.
	}
	return out.data, false, err
}

func nulSeparated(names []string) io.Reader {
	return strings.NewReader(strings.Join(names, "\x00") + "\x00")
}

func lineSeparated(lines []string) io.Reader {
	return strings.NewReader(strings.Join(lines, "\n") + "\n")
}

func splitAtNul(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// Path returns where git keeps one of its own files.
func (r Repo) Path(ctx context.Context, name string) (string, error) {
	r.Index = ""
	path, err := r.run(ctx, "rev-parse", "--git-path", name)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.WorkTree, path)
	}
	return path, nil
}
