package agents

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// testSite is a site whose user and processes have nothing of the machine's environment.
type testSite struct {
	Env
	t        *testing.T
	userHome string
	path     string
	events   []Event
	spent    []Usage
}

func newSite(t *testing.T) *testSite {
	s := &testSite{t: t, userHome: t.TempDir(), path: "/usr/bin:/bin"}
	s.Env = Env{Environ: []string{"HOME=" + s.userHome}, Dir: t.TempDir(), Home: t.TempDir(), Scratch: t.TempDir(), Exec: s.execute}
	return s
}

func (s *testSite) execute(ctx context.Context, p Process) (int, error) {
	program := p.Args[0]
	for _, folder := range filepath.SplitList(s.path) {
		if found, err := exec.LookPath(filepath.Join(folder, p.Args[0])); err == nil {
			program = found
			break
		}
	}
	if !filepath.IsAbs(program) {
		return 0, exec.ErrNotFound
	}
	process := exec.CommandContext(ctx, program, p.Args[1:]...)
	process.Dir, process.Stdin, process.Stdout, process.Stderr = s.Dir, p.Stdin, p.Stdout, p.Stderr
	process.Env = append([]string{"PATH=" + s.path, "HOME=" + s.Home, "TMPDIR=" + s.Scratch}, p.Env...)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.WaitDelay = time.Second
	err := process.Run()
	if process.Process != nil {
		_ = process.Cancel()
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func (s *testSite) runtime(settings Settings) Runtime {
	s.t.Helper()
	runtime, err := New(settings)
	if err != nil {
		s.t.Fatal(err)
	}
	return runtime
}

func (s *testSite) run(settings Settings, call Call) Result {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 90*time.Second)
	defer cancel()
	return s.runUntil(ctx, settings, call)
}

func (s *testSite) runUntil(ctx context.Context, settings Settings, call Call) Result {
	s.t.Helper()
	call.Emit = func(event Event) {
		s.t.Logf("%s %s %.300q", event.Kind, event.Tool, event.Text)
		s.events = append(s.events, event)
	}
	call.Spent = func(usage Usage) { s.spent = append(s.spent, usage) }
	return s.runtime(settings).Run(ctx, s.Env, call)
}

// story lists the events other than notices, one to a line.
func (s *testSite) story() string {
	var lines []string
	for _, event := range s.events {
		switch {
		case event.Kind == ToolResult && event.Failed:
			lines = append(lines, event.Tool+" failed")
		case event.Kind == ToolResult:
			lines = append(lines, event.Tool+" done")
		case event.Kind == ToolCall:
			lines = append(lines, event.Tool+": "+event.Text)
		case event.Kind == Message:
			lines = append(lines, event.Text)
		}
	}
	return strings.Join(lines, "\n")
}

func (s *testSite) saw(kind EventKind, text string) bool {
	return slices.ContainsFunc(s.events, func(event Event) bool { return event.Kind == kind && strings.Contains(event.Text, text) })
}

func writeFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// readFiles returns the regular files under a folder, without Git's.
func readFiles(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(name, ".git/") {
			return err
		}
		content, err := os.ReadFile(filepath.Join(folder, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func wantAnswer(t *testing.T, result Result, answer string) {
	t.Helper()
	if result.FailureClass != "" || result.Answer != answer {
		t.Fatalf("got the answer %.200q and trouble %q (%s), want the answer %q", result.Answer, result.FailureClass, result.Reason, answer)
	}
}

func wantTrouble(t *testing.T, result Result, trouble FailureClass, reason string) {
	t.Helper()
	if result.FailureClass != trouble || !strings.Contains(result.Reason, reason) || result.Answer != "" {
		t.Fatalf("got the answer %.200q and trouble %q (%s), want %q with %q", result.Answer, result.FailureClass, result.Reason, trouble, reason)
	}
}

func wantTokens(t *testing.T, usage Usage, tokens Tokens) {
	t.Helper()
	if usage.Tokens == nil || *usage.Tokens != tokens {
		t.Errorf("got the tokens %+v, want %+v", usage.Tokens, tokens)
	}
}
