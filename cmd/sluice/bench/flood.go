package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/runs"
)

const (
	floodLine   = "The quick brown fox jumps over the lazy dog, 0123456789."
	floodSecret = "ghp_R7kQ2mXv9LcT4wZp8NbY3sHd6FgJ1aUe5KoI"
	// Every thousandth line has a secret, so that some fall across the end of a read.
	flood      = `yes "$(yes '` + floodLine + `' | head -n 999; echo token=` + floodSecret + `)" | head -c 200000000`
	floodMasks = 200_000_000 / (999*len(floodLine+"\n") + len("token="+floodSecret+"\n"))
	// floodHome has the secrets, so that no other row pays for them.
	floodHome = "home-with-secrets"
)

func (b bench) measureFlood() {
	for name, value := range map[string]string{
		"TOKEN": floodSecret, "PASSWORD": "the horse & the 7 staples", "KEY_ID": "BENCH4XW7Q2LM9ZT5RVC",
		"API_KEY": "9f2c7e41b8d6a3055c1e9b7d4a28f6e3", "DATABASE": "postgres://shop:t0ps3cret@db.example.com/shop",
	} {
		set := b.process(floodHome, b.sluice, "secrets", "set", name)
		set.Stdin = strings.NewReader(value)
		must(set.Run())
	}
	must(os.WriteFile(filepath.Join(b.dir, "flood.sh"), []byte(flood), 0o600))
	masked := func() sample {
		defer b.checkMasked()
		return b.commandIn(floodHome, b.sluice, "run", "flood")()
	}
	redirect := b.command("sh", "-c", "sh flood.sh > flood$$.log")
	b.contest("A step that prints 200 MB, with 5 secrets masked", "a redirect", "4×, 100 MB", masked, redirect,
		b.goTask(b.command("task", b.task("flood")...)), rival{why: "keeps no output"})
}

// checkMasked ends the benchmark unless the last run's log has a mask wherever the secret was printed.
func (b bench) checkMasked() {
	listed, err := b.process(floodHome, b.sluice, "runs", "--json").Output()
	must(err)
	var latest []runs.Overview
	must(json.Unmarshal(listed, &latest))
	logs := b.process(floodHome, b.sluice, "logs", latest[0].ID, "s0")
	out, err := logs.StdoutPipe()
	must(err)
	must(logs.Start())
	masks := 0
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if bytes.Equal(lines.Bytes(), []byte("token=***")) {
			masks++
		}
	}
	must(logs.Wait())
	if masks != floodMasks {
		log.Fatalf("the log of run %s has %d masks, and the secret was printed %d times", latest[0].ID, masks, floodMasks)
	}
}
