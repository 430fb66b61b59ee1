package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

const asking = `
nodes:
  build: {run: "echo compiling; echo 'new line' > app; until test -e $HOME/go; do sleep 0.01; done"}
  gate: {needs: build, approval: "Ship it?\e[2K"}
  ship: {needs: gate, run: [echo, "${{ nodes.gate.comment }}"]}`

// terminal is sluice on a pseudo-terminal.
type terminal struct {
	*testing.T
	*exec.Cmd
	keyboard io.Writer
	output   chan string
	seen     string
	read     int
}

func runOnTerminal(t *testing.T, variables ...string) *terminal {
	t.Parallel()
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", `git init -q repo; cd repo; mkdir -p .sluice/workflows; printf %s "$1" > .sluice/workflows/w.yaml; exec sluice run w`, "sh", asking)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), raceOptions(), "HOME=" + dir, "TERM=xterm"}, variables...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	term := watchTerminal(t, cmd, file)
	term.expect(`build.*compiling`) // The live line shows the step's last output while it runs.
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	term.expect(`(?s)Ship it\?\\x1b\[2K.*Your decision`)
	return term
}

// watchTerminal collects what a command prints on its pseudo-terminal.
func watchTerminal(t *testing.T, cmd *exec.Cmd, file *os.File) *terminal {
	t.Cleanup(func() { _ = file.Close() })
	term := &terminal{T: t, Cmd: cmd, keyboard: file, output: make(chan string, 1000)}
	go func() {
		defer close(term.output)
		for buffer := make([]byte, 4096); ; {
			n, err := file.Read(buffer)
			if term.output <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	return term
}

func (t *terminal) expect(pattern string) {
	t.Helper()
	for deadline := time.After(time.Minute); !regexp.MustCompile(pattern).MatchString(t.seen[t.read:]); {
		select {
		case text, more := <-t.output:
			if t.seen += text; !more {
				t.Fatalf("the output ended without %s:\n%s", pattern, t.seen)
			}
		case <-deadline:
			t.Fatalf("%s never appeared:\n%s", pattern, t.seen)
		}
	}
	t.read = len(t.seen)
}

func (t *terminal) answer(keys, pattern string) {
	t.Helper()
	_, _ = io.WriteString(t.keyboard, keys)
	t.expect(pattern)
}

var styling = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func TestATerminalIsAskedInPlace(t *testing.T) {
	term := runOnTerminal(t)
	term.answer("d\n", `(?s)\+new line.*Your decision`)
	term.answer("maybe\n", `Your decision`)
	term.answer("a looks good\n", `(?s)approved by \S+: looks good.*ship.*succeeded in`)
	if err := term.Wait(); err != nil || !styling.MatchString(term.seen) {
		t.Fatalf("%v, or no colour in:\n%s", err, term.seen)
	}
}

func TestATerminalMayLeaveTheDecisionForLater(t *testing.T) {
	for name, keys := range map[string]string{"later": "l\n", "Ctrl-C": "\x03", "Ctrl-D": "\x04"} {
		t.Run(name, func(t *testing.T) {
			term := runOnTerminal(t, "NO_COLOR=1")
			term.answer(keys, `sluice approvals reject req-`)
			if _ = term.Wait(); term.ProcessState.ExitCode() != exitWaiting || styling.MatchString(term.seen) || strings.Contains(term.seen, "ship succeeded") {
				t.Fatalf("%s:\n%s", term.ProcessState, term.seen)
			}
		})
	}
}
