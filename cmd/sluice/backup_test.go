package main

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"

	"sluice/engine/flow"
	"sluice/engine/store/storetest"
)

func tell(t *testing.T, story string, variables ...string) {
	params := stories("", variables)
	params.Files = []string{filepath.Join("testdata", story+".txtar")}
	testscript.Run(t, params)
}

func countRows(ts *testscript.TestScript, _ bool, args []string) {
	backup, err := zip.OpenReader(args[0])
	ts.Check(err)
	defer backup.Close()
	text, err := fs.ReadFile(backup, "manifest.json")
	ts.Check(err)
	var manifest struct{ Database struct{ Rows map[string]int } }
	ts.Check(json.Unmarshal(text, &manifest))
	var counts []string
	for _, table := range slices.Sorted(maps.Keys(manifest.Database.Rows)) {
		if rows := manifest.Database.Rows[table]; rows > 0 {
			counts = append(counts, fmt.Sprint(table, "=", rows))
		}
	}
	fmt.Fprint(ts.Stdout(), strings.Join(counts, " "))
}

func TestABackupMovesBetweenDatabases(t *testing.T) {
	t.Run("to postgres", func(t *testing.T) { t.Parallel(); tell(t, "backup", "TARGET="+storetest.Postgres(t)) })
	t.Run("with deployments", func(t *testing.T) { t.Parallel(); tell(t, "environment-rollbacks", "TARGET="+storetest.Postgres(t)) })
	t.Run("to sqlite", func(t *testing.T) { t.Parallel(); tell(t, "backup", "SLUICE_DATABASE_URL="+storetest.Postgres(t)) })
}

// No fixture is ever made again: a change that one cannot be opened after needs a migration. testdata/stored/make.sh adds another.
func TestStoredStateOfEarlierVersionsOpens(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/stored/*.zip")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		file, _ := filepath.Abs(fixture)
		storetest.Each(t, func(t *testing.T, database string) {
			t.Parallel()
			tell(t, "stored/opens", "FIXTURE="+file, "SLUICE_DATABASE_URL="+database)
		})
	}
}

func TestRunsOfFormat13GoOnUnderTodaysRules(t *testing.T) {
	file, _ := filepath.Abs("testdata/stored/format-13.zip")
	tell(t, "stored/release", "FIXTURE="+file)
}

func TestTheWorktreesAndSnapshotsOfFormat13MoveOutOfTheUsersRepository(t *testing.T) {
	// The fixture's runs name their project by this path, so two runs of the test take turns.
	const top = "/tmp/sluice-local-fixture"
	lock := flock.New(top + ".lock")
	if err := errors.Join(lock.Lock(), os.RemoveAll(top), os.Mkdir(top, 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(os.RemoveAll(top), lock.Close()) })
	file, _ := filepath.Abs("testdata/stored/local-13.tar.gz")
	tell(t, "stored/local", "FIXTURE="+file, "TOP="+top)
}

func TestARestoredRunGoesToANewWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/ship.yaml": `nodes:
  edit: {run: echo changed | tee file}
  gate: {needs: edit, approval: Ship?}
  ship: {needs: gate, run: echo $(cat file) on $HERE > $OUT/shipped}`})
	s, w := r.server("server"), r.worker("worker")
	waiting := r.until(s, r.start(s, "ship", nil), flow.WaitingApproval)
	r.run("server", "sluice", "backup", "backup.zip")
	s.kill()
	w.kill()

	r.database = storetest.Postgres(t)
	r.run("restored", "sluice", "restore", "backup.zip")
	s = r.server("restored")
	r.worker("fresh")
	r.expect(r.on(s, "logs", waiting.ID, "edit"), "changed")
	r.decide(s, waiting.Requests[0], flow.Approve)
	r.until(s, waiting.ID, flow.Paused)
	r.on(s, "resume", waiting.ID)
	r.until(s, waiting.ID, flow.Succeeded)
	r.expect(r.read("shipped"), "changed on fresh")
}
