package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/creack/pty"
)

func TestATerminalIsAskedForEachField(t *testing.T) {
	t.Parallel()
	const workflow = "nodes: {gate: {approval: Go?, outputs: {percent: [10, 50], replicas: number}}}"
	const script = `git init -q repo; cd repo; mkdir -p .sluice/workflows; printf %s "$1" > .sluice/workflows/w.yaml; exec sluice run w`
	cmd := exec.Command("sh", "-ec", script, "sh", workflow)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), raceOptions(), "HOME=" + cmd.Dir, "TERM=xterm", "NO_COLOR=1"}
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	term := watchTerminal(t, cmd, file)
	term.expect(`Your decision`)
	term.answer("a\n", `percent \(one of 10, 50`)
	term.answer("\n", `Your decision`)
	term.answer("a\n", `percent \(`)
	term.answer("50\n", `replicas \(a number`)
	term.answer("many\n", `(?s)replicas takes a number, not "many".*replicas \(`)
	term.answer("3\n", `approved by \S+ with percent = 50, replicas = 3`)
	if err := term.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, term.seen)
	}
}
