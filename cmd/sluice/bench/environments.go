package main

import (
	"bytes"
	"database/sql" //nolint:depguard // The store has no way to copy rows, and the product needs none.
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"sluice/engine/environments"
	"sluice/engine/home"
	"sluice/engine/receipts"
)

const (
	year             = 365 * 24 * time.Hour
	environmentsFile = "environments: {testing: {}, canary: {after: testing}, staging: {after: canary}, production: {after: staging}}"
	releaseWorkflow  = `
mode: autonomous
nodes:
  build: {run: git rev-parse HEAD > app, artifacts: app}
  testing: {needs: build, consumes: build, environment: testing, run: "true"}
  canary: {needs: testing, consumes: build, environment: canary, run: "true"}
  staging: {needs: canary, consumes: build, environment: staging, run: "true"}
  production: {needs: staging, consumes: build, environment: production, run: "true"}`
)

var environmentNames = []string{"testing", "canary", "staging", "production"}

func (b bench) measureEnvironments() {
	b.compareDeployments("", "", "")

	address := os.Getenv("SLUICE_TEST_POSTGRES")
	if address == "" {
		fmt.Println("| Environments on PostgreSQL | not measured: SLUICE_TEST_POSTGRES names none | | | | |")
		return
	}
	few, dropFew := newSchema(address, "few")
	defer dropFew()
	many, dropMany := newSchema(address, "many")
	defer dropMany()
	b.compareDeployments(", on PostgreSQL", few, many)
}

// compareDeployments takes the URLs of two PostgreSQL databases, or "" for SQLite.
func (b bench) compareDeployments(suffix, fewDatabase, manyDatabase string) {
	few, releaseOnFew := b.serveDeployments(fewDatabase, 1000)
	defer few.stop()
	many, releaseOnMany := b.serveDeployments(manyDatabase, 100_000)
	defer many.stop()
	const against = "1,000 deployments"
	b.compare("The Environments page's data, with 100,000 deployments"+suffix, against, "1×", 4*b.rounds+1,
		many.environmentsPage, few.environmentsPage)
	b.compare("A release through four environments, with 100,000"+suffix, against, "", b.rounds, releaseOnMany, releaseOnFew)
}

// serveDeployments starts a server that has had count deployments in a year. Those of the first and the last release are real.
func (b bench) serveDeployments(database string, count int) (server *served, release func() sample) {
	name := fmt.Sprint("deployed", count)
	if database != "" {
		name += "-postgres"
	}
	b = b.in(name)
	b.database = database
	b.write(".sluice/project.yaml", environmentsFile)
	b.write(".sluice/workflows/release.yaml", releaseWorkflow)
	b.write(".gitignore", "app")
	release = b.shell(fmt.Sprintf("git add -A && git commit -qm release --allow-empty && %q run release", b.sluice))
	release()
	copies := count/len(environmentNames) - 2
	b.copyDeployments(copies)
	b.addRecords(copies)
	release()
	return b.serve("home"), release
}

// addRecords fills the receipts' branch as the copies would have: two files for each. Nothing that is timed reads their content.
func (b bench) addRecords(copies int) {
	const start = "blob\nmark :1\ndata 0\ncommit refs/heads/%[1]s\ncommitter b <b@b> 0 +0000\ndata 0\nfrom refs/heads/%[1]s^0\n"
	stream := bytes.NewBufferString(fmt.Sprintf(start, receipts.Branch))
	files := 2 * copies
	for _, name := range environmentNames {
		for i := range files {
			at := time.Now().UTC().Add(-time.Hour - year/time.Duration(files)*time.Duration(i))
			fmt.Fprintf(stream, "M 100644 :1 environments/%s/%s.json\n", name, at.Format("2006-01-02/150405.000"))
		}
	}
	cmd := b.process("home", "git", "fast-import", "--quiet")
	cmd.Stdin = stream
	must(cmd.Run())
}

// These statements work on both databases.
const (
	// Its arguments are how many copies to make of each deployment, and the milliseconds between two copies.
	// One copy in twenty has failed. As after a year of retention, the copies' runs are gone.
	// Production's copies are stored first, so a query that walks back through the whole table is slow to reach them.
	copyDeployments = `WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < %[1]d),
		copies AS (SELECT n, (%[1]d - n) * %[2]d AS age, CASE n %% 20 WHEN 0 THEN 'rolled_back' ELSE 'succeeded' END AS result FROM numbers)
		INSERT INTO deployments (id, project, environment, root, run, node, workflow, started_by, status, reason, label, commit_id,
			digest, digest_after, requested_at, started_at, ended_at, record, receipt)
		SELECT id || '-' || n, project, environment, 'gone' || n, 'gone' || n, node, workflow, started_by, result, reason, label, commit_id || n,
			digest || n, digest || n, requested_at - age, started_at - age, ended_at - age,
			replace(replace(record, id, id || '-' || n), 'succeeded', result), receipt
		FROM copies, deployments ORDER BY environment <> 'production', n, position`
	forgetDays = "DELETE FROM deployment_days"
	countDays  = `INSERT INTO deployment_days (project, environment, day, succeeded, failed, undone,
			leads, lead_millis, restores, restore_millis)
		SELECT project, environment, day, sum(good), sum(1 - good), 0, sum(good), sum(good) * 3600000, sum(1 - good), sum(1 - good) * 60000
		FROM (SELECT project, environment, ended_at - ended_at % 86400000 AS day, CASE status WHEN 'succeeded' THEN 1 ELSE 0 END AS good
			FROM deployments) AS results
		GROUP BY project, environment, day`
)

// copyDeployments spreads copies of each stored deployment over the past year. To run them all would take hours.
func (b bench) copyDeployments(copies int) {
	statements := []string{fmt.Sprintf(copyDeployments, copies, year.Milliseconds()/int64(copies)), forgetDays, countDays}
	// The store has registered both drivers.
	driver := "sqlite"
	source := home.Dir(filepath.Join(b.dir, "home")).Database()
	if b.database != "" {
		driver = "pgx"
		source = b.database
		// Over a year, autovacuum would have done so.
		statements = append(statements, "VACUUM ANALYZE deployments, deployment_days")
	}
	db, err := sql.Open(driver, source)
	must(err)
	defer db.Close()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		must(err)
	}
}

// environmentsPage is the mean time of all that the page reads, one request after another: the overview with each period's charts,
// and two pages of production's history.
func (s *served) environmentsPage() sample {
	const repeats = 5
	all := "/projects/" + s.project + "/environments"
	paths := []string{"/projects", "/requests?limit=200&project=" + s.project, all}
	for _, name := range environmentNames {
		paths = append(paths, all+"/"+name+"/diff")
	}
	for _, days := range []int{7, 30, 90} {
		paths = append(paths, fmt.Sprintf("%s/production/metrics?days=%d", all, days))
	}
	begun := time.Now()
	for range repeats {
		for _, path := range paths {
			s.call(http.MethodGet, path, "", nil)
		}
		var page environments.HistoryPage
		s.call(http.MethodGet, all+"/production/deployments", "", &page)
		s.call(http.MethodGet, all+"/production/deployments?cursor="+page.Next, "", &page)
		if len(page.Deployments) != environments.DefaultPage {
			must(fmt.Errorf("the second page of the history has %d deployments", len(page.Deployments)))
		}
	}
	return sample{took: time.Since(begun) / repeats, peakMB: s.memoryMB()}
}
