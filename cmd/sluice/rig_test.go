package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/cmd/sluice/remote"
	"sluice/engine/auth/access"
	"sluice/engine/cluster"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
)

// rig is servers and workers with a state directory each, on one PostgreSQL and one remote repository.
type rig struct {
	*testing.T
	dir, database, token string
	// variables are for every process. Steps can write to $OUT.
	variables []string
}

// rigLease is short, and yet outlasts what a loaded machine does to a process.
const rigLease = cluster.ShortestLease

func newRig(t *testing.T, database string, files map[string]string) *rig {
	r := &rig{T: t, dir: t.TempDir(), database: database}
	r.check(os.Mkdir(r.out(""), 0o700))
	files[".sluice/project.yaml"] += "\ninherit_env: [OUT, SLUICE_MACHINE, HERE]\nmode: autonomous\n"
	for name, text := range files {
		path := filepath.Join(r.dir, "source", name)
		r.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	r.run("admin", "sh", "-ec", "cd source; git init -qb main; git add -A; git commit -qm first; git clone -q --bare . ../remote.git")
	r.token = strings.TrimSpace(r.run("admin", "sluice", "tokens", "create", "--role", "admin"))
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) out(name string) string { return filepath.Join(r.dir, "out", name) }

func (r *rig) read(name string) string {
	data, _ := os.ReadFile(r.out(name))
	return string(data)
}

func (r *rig) command(machine string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = r.dir
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), raceOptions(), "HOME=" + r.dir, "OUT=" + r.out(""), "HERE=" + machine, "SLUICE_MACHINE=" + machine, "SLUICE_HOME=" + filepath.Join(r.dir, machine),
		"SLUICE_DATABASE_URL=" + r.database, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@t", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@t",
	}, r.variables...)
	return cmd
}

func (r *rig) run(machine string, args ...string) string {
	r.Helper()
	out, err := r.command(machine, args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		r.Fatalf("%v: %v\n%s%s", args, err, out, failed.Stderr)
	}
	r.check(err)
	return string(out)
}

// machine is a running server or worker.
type machine struct {
	*exec.Cmd
	*remote.Client
	URL string
}

// launch returns once the process has said that it is up.
func (r *rig) launch(name string, args ...string) (*machine, error) {
	m := &machine{Cmd: r.command(name, append([]string{"sluice", "--json", "--lease", rigLease.String(), "--log-level", "warn"}, args...)...)}
	out, err := m.StdoutPipe()
	if m.Stderr = r.Output(); err == nil {
		err = m.Start()
	}
	if err != nil {
		return nil, err
	}
	r.Cleanup(m.kill)
	var said struct{ URL, Error string }
	if err = json.NewDecoder(out).Decode(&said); said.Error != "" {
		err = errors.New(said.Error)
	}
	if err != nil {
		m.kill()
		return nil, fmt.Errorf("%s did not start: %w", name, err)
	}
	if m.URL = said.URL; m.URL != "" {
		m.Client, err = remote.New(m.URL, r.token)
	}
	return m, err
}

func (r *rig) worker(name string, flags ...string) *machine {
	r.Helper()
	m, err := r.launch(name, append([]string{"worker"}, flags...)...)
	r.check(err)
	return m
}

// server drives no run itself. The first registers the remote as the project shop.
func (r *rig) server(name string) *machine {
	r.Helper()
	m, err := r.launch(name, "serve", "--listen", "127.0.0.1:0", "--slots", "0")
	r.check(err)
	served, err := m.Projects.List(r.Context(), access.Caller{})
	if r.check(err); len(served) == 0 {
		_, err = m.Projects.Add(r.Context(), access.Caller{}, projects.AddRequest{HostAccess: true, Name: "shop", Path: "file://" + filepath.Join(r.dir, "remote.git")})
	} else {
		_, err = m.Projects.FetchByName(r.Context(), "shop")
	}
	r.check(err)
	return m
}

func (m *machine) signal(signal syscall.Signal) { _ = m.Process.Signal(signal) }

func (m *machine) kill() {
	if m.ProcessState == nil {
		m.signal(syscall.SIGKILL)
		_ = m.Wait()
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("it never came about that %s\n%s%s", what, r.run("admin", "sluice", "runs", "--all"), r.run("admin", "sluice", "workers"))
		}
	}
}

func (r *rig) start(s *machine, workflow string, inputs map[string]any) string {
	r.Helper()
	run, _, err := s.Launch.Start(r.Context(), "shop", launch.Request{Workflow: workflow, Inputs: inputs})
	r.check(err)
	return run.ID
}

func (r *rig) runIDs() (ids []string) {
	r.Helper()
	var runs []runs.Overview
	r.check(json.Unmarshal([]byte(r.run("admin", "sluice", "runs", "--all", "--json")), &runs))
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func (r *rig) view(s *machine, id string) *runs.Run {
	r.Helper()
	run, err := s.Runs.Get(r.Context(), id)
	r.check(err)
	return run
}

func (r *rig) until(s *machine, id string, status flow.RunStatus) (run *runs.Run) {
	r.Helper()
	r.await(fmt.Sprint("run ", id, " is ", status), func() bool {
		if run = r.view(s, id); run.Status != status && run.Status.IsFinal() {
			r.Fatalf("run %s: %s", id, run.Summary)
		}
		return run.Status == status
	})
	return run
}

func (r *rig) decide(s *machine, request flow.OpenRequest, choice flow.Choice) {
	r.Helper()
	_, err := s.Control.Decide(r.Context(), request, flow.Decision{Choice: choice})
	r.check(err)
}

// on runs a command against a server.
func (r *rig) on(s *machine, args ...string) string {
	r.Helper()
	return r.run("nowhere", append([]string{"env", "SLUICE_TOKEN=" + r.token, "sluice", "--server", s.URL}, args...)...)
}

func (r *rig) expect(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("%q is not in:\n%.3000s", part, text)
		}
	}
}

// need returns the path of a program. Without it, the test is skipped, or in CI fails if it is one that CI always has.
func need(t *testing.T, program string, isInCI bool, elsewhere string) string {
	t.Helper()
	found, _ := filepath.Glob(elsewhere)
	if path, err := exec.LookPath(program); err == nil {
		return path
	} else if len(found) > 0 {
		return found[len(found)-1]
	} else if isInCI && os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	t.Skipf("SKIPPED: there is no %s", program)
	return ""
}

func runQuietly(ctx context.Context, args ...string) error {
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", &out, &out, time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%v: %w\n%s", args, err, &out)
	}
	return nil
}
