package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

func psql(address, statement string) string {
	// psql takes a schema only among the options.
	address = strings.Replace(address, "search_path=", "options=-csearch_path%3D", 1)
	out, err := exec.Command("psql", address, "--tuples-only", "--no-align", "--command", statement).Output()
	must(err)
	return strings.TrimSpace(string(out))
}

// newSchema makes an empty schema. It returns the URL that leads to it, and a function that drops it.
func newSchema(address, name string) (database string, drop func()) {
	schema := fmt.Sprintf("bench_%s_%d", name, os.Getpid())
	psql(address, "CREATE SCHEMA "+schema)
	own, err := url.Parse(address)
	must(err)
	query := own.Query()
	query.Set("search_path", schema)
	own.RawQuery = query.Encode()
	return own.String(), func() { psql(address, "DROP SCHEMA "+schema+" CASCADE") }
}

// measurePostgres counts transactions by PostgreSQL's own numbering, so nothing else may write to it meanwhile.
func (b bench) measurePostgres() {
	address := os.Getenv("SLUICE_TEST_POSTGRES")
	if address == "" || psql(address, "SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'") != "t" {
		fmt.Println("| On PostgreSQL | not measured: SLUICE_TEST_POSTGRES names none with full sync | | | | |")
		return
	}
	database, drop := newSchema(address, "runs")
	defer drop()
	b.database = database

	b.measureServedOnPostgres(address)
	// Its runs are left unfinished, so no server must be up.
	b.measureStore()
}

func (b bench) measureServedOnPostgres(address string) {
	s := b.serve("postgres")
	defer s.stop()
	s.await(s.start("chain3"))
	b.compare("200 three-step runs through the API, on PostgreSQL", "a bare loop", "4×", b.rounds, s.manyRuns, floor(3*runCount, clients))
	writesOf := func(work func()) float64 {
		count := func() float64 {
			next, err := strconv.ParseFloat(psql(address, "SELECT pg_snapshot_xmax(pg_current_snapshot())"), 64)
			must(err)
			return next
		}
		before := count()
		work()
		return count() - before
	}
	fmt.Printf("| Transactions that write, for each step of a long chain | %.2f | | | | |\n",
		writesOf(func() { s.await(s.start("chain1000")) })/1000)
	fmt.Printf("| Transactions that write, for each three-step run | %.1f | | | | |\n", writesOf(func() { s.manyRuns() })/runCount)
}
