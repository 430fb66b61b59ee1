// Package enginetest gives the tests of a service a real engine and a real repository, with no server around them.
package enginetest

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/launch"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/runs"
)

// Name is what the project is registered as.
const Name = "shop"

// Admin may do everything.
var Admin = access.Owner("ann")

// Installation is an engine that serves one project. Its loops do not run until the test calls StartLoops.
type Installation struct {
	*engine.Engine
	Project projectref.Project

	t testing.TB
	// skipped is how far the engine's clock is ahead of the real one.
	skipped atomic.Int64
	log     lockedBuffer
}

// New commits some files, given by their paths under .sluice, to a new repository, and registers it.
// adjust may change the engine's configuration.
func New(t testing.TB, files map[string]string, adjust ...func(*engine.Config)) *Installation {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	in := &Installation{t: t, Project: projectref.Project{Name: Name, Path: filepath.Join(dir, Name), Branch: "main", HostAccess: true}}
	Check(t, os.Mkdir(in.Project.Path, 0o700))
	in.Git("init", "--quiet", "--initial-branch=main")
	in.Commit("Begin", files)

	config := engine.Config{
		Home:    home.Dir(filepath.Join(dir, "home")),
		Environ: os.Environ(),
		Log:     slog.New(slog.NewTextHandler(&in.log, nil)),
		Now:     func() time.Time { return time.Now().Add(time.Duration(in.skipped.Load())) },
	}
	config.Serving = true
	for _, change := range adjust {
		change(&config)
	}
	in.Engine, err = engine.Open(t.Context(), config)
	Check(t, err)
	t.Cleanup(func() { Check(t, in.Close()) })
	_, err = in.Projects.Add(t.Context(), Admin, projects.AddRequest{Name: Name, Path: in.Project.Path, HostAccess: true})
	Check(t, err)
	return in
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Skip moves the engine's clock forward.
func (in *Installation) Skip(duration time.Duration) { in.skipped.Add(int64(duration)) }

// Logged returns what the engine has logged so far.
func (in *Installation) Logged() string { return in.log.String() }

// Git runs git in the project's repository, and returns its output.
func (in *Installation) Git(arguments ...string) string {
	in.t.Helper()
	settings := []string{"-c", "user.name=t", "-c", "user.email=t@t", "-c", "commit.gpgsign=false"}
	cmd := exec.Command("git", append(settings, arguments...)...)
	cmd.Dir = in.Project.Path
	var output strings.Builder
	cmd.Stdout = &output
	cmd.Stderr = &output
	// Started in any other way, git could inherit the mark of a step that starts at that moment, and be ended with it.
	Check(in.t, proc.Start(cmd, proc.NoMark))
	if err := cmd.Wait(); err != nil {
		in.t.Fatalf("git %v: %v: %s", arguments, err, &output)
	}
	return strings.TrimSpace(output.String())
}

// Commit commits some files, given by their paths under .sluice, and returns the commit.
func (in *Installation) Commit(message string, files map[string]string) string {
	in.t.Helper()
	for name, text := range files {
		file := filepath.Join(in.Project.Path, ".sluice", name)
		Check(in.t, os.MkdirAll(filepath.Dir(file), 0o700))
		Check(in.t, os.WriteFile(file, []byte(text), 0o600))
	}
	in.Git("add", "--all")
	in.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return in.Git("rev-parse", "HEAD")
}

// Start starts a workflow as Admin, and returns the run's id.
func (in *Installation) Start(workflow string, inputs map[string]any) string {
	in.t.Helper()
	run, _, err := in.Launch.Submit(in.t.Context(), Admin, in.Project, launch.Request{Workflow: workflow, Inputs: inputs})
	Check(in.t, err)
	return run.ID
}

// AwaitRun waits until a run has a status, and returns the run.
func (in *Installation) AwaitRun(id string, status flow.RunStatus) (run *runs.Run) {
	in.t.Helper()
	in.Await(string(status), func() any {
		var err error
		run, err = in.Runs.Get(in.t.Context(), id)
		Check(in.t, err)
		return run.Status
	})
	return run
}

// Await waits until look returns something that prints as want. The loops signal nothing to a test, so it polls.
func (in *Installation) Await(want string, look func() any) {
	in.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		got := fmt.Sprint(look())
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			in.t.Fatalf("got %q, and never %q. The log:\n%s", got, want, in.Logged())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// lockedBuffer lets a test read the log while the engine writes to it.
type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data) //nolint:wrapcheck // A buffer returns no error.
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
