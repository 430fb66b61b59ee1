package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
)

const largeFilesWorkflow = `
inputs: {name: {}}
nodes:
  write: {runs_on: builder, run: 'seq 300000 | sed "s/^/$INPUT_NAME/" > $INPUT_NAME.bin'}
  test: {needs: write, runs_on: tester, check: 'sh test.sh'}
  accept: {needs: test, approval: "Ship it?"}
  merge: {needs: accept, merge: main}`

// Nothing has set up the filter of Git LFS on these machines.
func TestLargeFilesReachOtherWorkersABackupAndTheRemote(t *testing.T) {
	t.Parallel()
	need(t, "git-lfs", true, "")
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/workflows/ship.yaml": largeFilesWorkflow,
		".gitattributes":              "*.bin filter=lfs diff=lfs merge=lfs -text\n",
		"test.sh":                     `for file in *.bin; do test "$(wc -l < $file)" = 300000 || exit 1; done`,
	})
	server := r.server("first")
	one, two := r.worker("one", "--labels", "builder"), r.worker("two", "--labels", "tester")
	ids := []string{r.start(server, "ship", map[string]any{"name": "a"}), r.start(server, "ship", map[string]any{"name": "b"})}
	for _, id := range ids {
		r.until(server, id, flow.WaitingApproval)
	}

	// The server ran no step, so the content that its backup holds came from the workers.
	r.run("first", "sluice", "backup", "all.zip")
	for _, m := range []*machine{server, one, two} {
		m.kill()
	}
	r.database = ""
	r.run("restored", "sluice", "restore", "all.zip")
	for _, id := range ids {
		r.run("restored", "sh", "-c", "sluice resume $0; sluice approvals approve $0", id)
	}

	r.run("admin", "git", "lfs", "install", "--skip-repo")
	r.run("admin", "git", "clone", "-q", "file://"+filepath.Join(r.dir, "remote.git"), "fresh")
	for _, name := range []string{"a", "b"} {
		content, err := os.ReadFile(filepath.Join(r.dir, "fresh", name+".bin"))
		r.check(err)
		if !strings.HasSuffix(string(content), name+"300000\n") {
			t.Errorf("a fresh clone has %.100q in %s.bin", content, name)
		}
		r.expect(r.run("admin", "git", "-C", "remote.git", "show", "main:"+name+".bin"), "oid sha256:")
	}
}

// Each change is made on a worker of its own, so the one that leads the batch has to get the other's content.
func TestABatchUploadsTheLargeFilesOfAllItsChanges(t *testing.T) {
	t.Parallel()
	need(t, "git-lfs", true, "")
	files := map[string]string{
		".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
		"test.sh":        `while test -e moved -a ! -e "$OUT/door"; do sleep 0.05; done; ! grep git-lfs *.bin`,
	}
	names := []string{"a", "b", "c"}
	for _, name := range names {
		files[".sluice/workflows/"+name+".yaml"] = strings.ReplaceAll(`nodes:
  write: {runs_on: NAME, run: echo content of NAME > NAME.bin}
  test: {needs: write, check: sh test.sh}
  accept: {needs: test, approval: "Ship it?"}
  merge: {needs: accept, merge: main}`, "NAME", name)
	}
	r := newRig(t, storetest.Postgres(t), files)
	server := r.server("first")
	var waiting []*runs.Run
	for _, name := range names {
		r.worker(name, "--labels", name)
		waiting = append(waiting, r.until(server, r.start(server, name, nil), flow.WaitingApproval))
	}

	// The first change is checked again on the moved branch, and holds the other two up until both are in the queue.
	r.run("admin", "sh", "-ec", "cd source; touch moved; git add moved; git commit -qm moved; git push -q ../remote.git main")
	for i, run := range waiting {
		r.decide(server, run.Requests[0], flow.Approve)
		r.await("it is in the queue", func() bool {
			queue := r.on(server, "queue", "--json")
			return strings.Contains(queue, waiting[i].ID) && strings.Contains(queue, "checking")
		})
	}
	r.check(os.WriteFile(r.out("door"), nil, 0o600))
	for _, run := range waiting {
		r.until(server, run.ID, flow.Succeeded)
	}

	r.run("admin", "git", "lfs", "install", "--skip-repo")
	r.run("admin", "git", "clone", "-q", "file://"+filepath.Join(r.dir, "remote.git"), "fresh")
	r.expect(r.run("admin", "git", "-C", "fresh", "log", "-1"), "Merge a batch of 2 changes")
	r.expect(r.run("admin", "sh", "-c", "cat fresh/*.bin"), "content of a\ncontent of b\ncontent of c\n")
}
