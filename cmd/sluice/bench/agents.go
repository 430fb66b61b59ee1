package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// measureAgents measures what an agent's workflow pays at each step: the sandbox, and a snapshot.
func (b bench) measureAgents() {
	const steps = 200
	write := func(name, text string) { must(os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600)) }
	chain := func(name, workspace, keys string, count int) func() sample {
		var text strings.Builder
		fmt.Fprintf(&text, "workspace: %s\nnodes:\n  s0: {wait: 0s}\n", workspace)
		for i := 1; i <= count; i++ {
			fmt.Fprintf(&text, "  s%d: {needs: s%d, %s}\n", i, i-1, keys)
		}
		write(".sluice/workflows/"+name+".yaml", text.String())
		return b.run(name)
	}
	// each returns what one step of the first run takes longer than one of the second.
	each := func(more, less func() sample, count int) func() sample {
		return func() sample {
			with := more()
			return sample{took: (with.took - less().took) / time.Duration(count), peakMB: with.peakMB}
		}
	}
	const nothing = `run: [sh, -c, "true"]`
	plain := chain("plain", "none", nothing, steps)
	b.compare("What the sandbox adds to a step", "a step without", "5 ms",
		b.rounds, each(chain("boxed", "none", nothing+", sandbox: true", steps), plain, steps), each(plain, b.run("chain1"), steps))

	for i := range 5000 {
		must(os.MkdirAll(filepath.Join(b.dir, "files", fmt.Sprint(i%100)), 0o700))
		write(filepath.Join("files", fmt.Sprint(i%100), fmt.Sprint(i)), strings.Repeat(fmt.Sprintln("line of file", i), 50))
	}
	write(".gitignore", "/home*\n/out\n*.log\n")
	// Git reads a file again for as long as it is no older than the index.
	b.command("sh", "-c", "git add .gitignore files && sleep 1 && git status && git -c user.name=b -c user.email=b@b commit -qm files")()
	loop := fmt.Sprintf("for i in $(seq %d); do git status --porcelain; done", steps/2)
	status := each(b.command("sh", "-c", loop), b.command("true"), steps/2)
	for _, kind := range [][2]string{{"nothing changed", nothing}, {"one changed", `run: [sh, -c, "echo x >> $SLUICE_NODE.txt"]`}} {
		// The same run with no steps takes the making of the worktree out, and with no workspace the steps themselves.
		long := chain("long", "worktree", kind[1], steps)
		short := chain("short", "worktree", kind[1], 0)
		bare := chain("bare", "none", kind[1], steps)
		b.compare("A snapshot of 5,000 files, "+kind[0], "git status", "2×",
			(b.rounds+1)/2, each(long, func() sample { return sample{took: short().took + bare().took} }, steps), status)
	}
}
