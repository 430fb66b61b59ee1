package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/creack/pty"

	"sluice/engine/sandbox"
)

func TestAShellHasATerminalOfItsOwn(t *testing.T) {
	if err := sandbox.CheckNamespaces(); err != nil {
		t.Skipf("SKIPPED: %v", err)
	}
	t.Parallel()
	const script = `git init -q repo; cd repo; mkdir -p .sluice/workflows
		echo 'nodes: {boxed: {sandbox: true, check: "true"}}' > .sluice/workflows/w.yaml
		sluice run w > ../log; exec sluice shell "$(sed -n '1s/^Run \([0-9a-f]*\).*/\1/p' ../log)"`
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), raceOptions(), "HOME=" + dir, "TERM=dumb"}
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 99})
	if err != nil {
		t.Fatal(err)
	}
	term := watchTerminal(t, cmd, file)
	term.expect(`sluice boxed [#$] `)
	term.answer("stty size\n", `24 99`)
	// Ctrl-C ends the command in the foreground, and not the shell.
	term.answer("sh -c 'echo $((6*7)); exec sleep 600'\n", `42`)
	term.answer("\x03", `sluice boxed [#$] `)
	term.answer("exit 5\n", `exit`)
	if _ = term.Wait(); term.ProcessState.ExitCode() != 5 {
		t.Fatalf("%s:\n%s", term.ProcessState, term.seen)
	}
}
