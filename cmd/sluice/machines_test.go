package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
	"sluice/server/api"
	"sluice/server/porttest"
)

const acrossMachines = `
nodes:
  build:
    runs_on: builder
    run: echo "built on $HERE" | tee source.txt; mkdir dist; seq 400000 > dist/app; chmod +x dist/app; seq 400000
    artifacts: dist
  test: {needs: build, runs_on: tester, check: 'grep "built on one" source.txt && test -x dist/app && echo "tested on $HERE"'}
  accept: {needs: test, approval: "Ship it?"}
  merge: {needs: accept, merge: main}
  deploy: {needs: merge, runs_on: builder, consumes: build, run: 'echo "$HERE $(wc -l < dist/app)" > $OUT/deployed'}`

// followsItsLabels has a run go from one worker to another and back, with no server up for part of the way.
func followsItsLabels(r *rig) {
	first := r.server("first")
	id := r.start(first, "ship", nil)
	r.expect(r.view(first, id).Summary, "Waiting for a worker that has the label builder")
	r.expect(r.on(first, "workers"), "1 run, for a worker that has the label builder", ". There is none")
	first.kill()
	r.worker("one", "--labels", "builder")
	r.worker("two", "--labels", "tester")
	r.await("it asks", func() bool { return strings.Contains(r.run("admin", "sluice", "status", id), "waiting_approval") })

	second := r.server("second")
	run := r.until(second, id, flow.WaitingApproval)
	r.expect(r.on(second, "logs", id), "built on one", " 400000\n", "tested on two")
	r.expect(r.on(second, "approvals", "show", id), "+built on one")
	request, _ := http.NewRequestWithContext(r.Context(), http.MethodGet, fmt.Sprintf("%s/api/v1/runs/%s/steps/%d/artifact?path=dist/app", second.URL, id, run.Nodes["build"].Artifacts[0].Step), nil)
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != r.run("admin", "seq", "400000") {
		r.Fatalf("the artifact is %.200q", body)
	}
	r.decide(second, run.Requests[0], flow.Approve)
	r.until(second, id, flow.Succeeded)
	r.expect(r.read("deployed"), "one 400000")
	r.expect(r.run("admin", "git", "-C", "remote.git", "show", "main:source.txt"), "built on one")
	r.expect(r.on(second, "events", id), "it starts on one", "it moves from one to two", "it moves from two to one")
	r.expect(r.on(second, "audit", "verify", id), "✓")
	if refs := r.run("admin", "git", "-C", "remote.git", "for-each-ref", "refs/sluice"); refs != "" {
		r.Fatalf("snapshots have reached the remote: %s", refs)
	}
}

func TestARunFollowsItsLabelsFromWorkerToWorker(t *testing.T) {
	t.Parallel()
	followsItsLabels(newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/ship.yaml": acrossMachines}))
}

// The rig's steps inherit two variables that would tell the workers apart.
const reusedElsewhere = `
env: {HERE: anywhere, SLUICE_MACHINE: any}
runs_on: builder
nodes:
  build:
    sources: src
    run: mkdir dist; cp src/a dist/app; echo built | tee -a $OUT/builds
    artifacts: dist
  use: {needs: build, run: cat dist/app}`

func TestWorkersShareTheResultsOfSteps(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{"src/a": "the app", ".sluice/workflows/ci.yaml": reusedElsewhere})
	s := r.server("server")
	one := r.worker("one", "--labels", "builder")
	first := r.until(s, r.start(s, "ci", nil), flow.Succeeded)
	one.kill()
	r.worker("two", "--labels", "builder")
	second := r.until(s, r.start(s, "ci", nil), flow.Succeeded)
	if build := second.Nodes["build"]; build.ReusedFrom != first.ID || r.read("builds") != "built\n" {
		t.Fatalf("the second worker built again, because %s", build.WhyRan)
	}
	r.expect(r.on(s, "logs", second.ID), "build | built", "use | the app")
}

func TestFilesTravelThroughABucket(t *testing.T) {
	t.Parallel()
	weed, r := need(t, "weed", false, ""), newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/ship.yaml": acrossMachines})
	keys := filepath.Join(r.dir, "keys.json")
	r.check(os.WriteFile(keys, []byte(`{"identities": [{"name": "t", "credentials": [{"accessKey": "id", "secretKey": "secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}`), 0o600))
	args := []string{"server", "-dir", t.TempDir(), "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.volumeSizeLimitMB", "64", "-master.telemetry=false", "-master.raftHashicorp", "-s3", "-s3.config", keys, "-s3.port.iceberg", "0"}
	ports := map[string]string{}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port", "s3.port.grpc"} {
		ports[flag] = strconv.Itoa(porttest.Free(t))
		args = append(args, "-"+flag, ports[flag])
	}
	storage := exec.Command(weed, args...)
	storage.Dir = r.dir
	r.check(storage.Start())
	t.Cleanup(func() { _ = storage.Process.Kill(); _ = storage.Wait() })
	filer := "http://127.0.0.1:" + ports["filer.port"] + "/buckets/files/"
	r.await("the storage takes a file", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, filer+"first", strings.NewReader("x"))
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode < http.StatusMultipleChoices
	})
	r.await("it speaks S3", func() bool {
		response, err := http.Get("http://127.0.0.1:" + ports["s3.port"])
		return err == nil && response.Body.Close() == nil
	})
	r.variables = []string{"SLUICE_STORAGE_URL=http://127.0.0.1:" + ports["s3.port"] + "/files/sluice?region=here", "SLUICE_STORAGE_KEY_ID=id", "SLUICE_STORAGE_SECRET=secret"}
	followsItsLabels(r)

	// Without the bucket, the database does not have the log.
	id, bucket := r.runIDs()[0], r.variables
	r.variables = nil
	out, _ := r.command("admin", "sluice", "logs", id).CombinedOutput()
	r.expect(string(out), "the file is in a bucket")

	records, err := store.OpenPostgres(t.Context(), r.database)
	r.check(err)
	defer records.Close()
	files, err := records.FirstChunks(t.Context(), id)
	r.check(err)
	kept := func() (count int) {
		for _, file := range files {
			response, err := http.Head(filer + "sluice/" + file.Object)
			if r.check(err); response.Body.Close() == nil && response.StatusCode == http.StatusOK {
				count++
			}
		}
		return count
	}
	before := kept()
	r.variables = bucket
	if r.expect(r.run("admin", "sluice", "gc", "--all", "--keep-runs", "1ms"), "all of 1 run"); before != len(files) || before == 0 || kept() > 0 {
		t.Fatalf("of %d objects, the bucket had %d before retention and has %d", len(files), before, kept())
	}
}

const slowSteps = `
inputs: {kind: {}}
nodes:
  write: {run: echo kept > file}
  safe:
    needs: write
    if: inputs.kind == "safe"
    idempotent: true
    run: echo "$HERE $(cat file)" >> $OUT/safe; echo "at work on $HERE"; until test -e $OUT/go; do sleep 0.05; done
  once:
    needs: write
    if: inputs.kind == "once"
    run: echo $$ > $OUT/pid; echo $HERE >> $OUT/once; until test -e $OUT/go; do sleep 0.05; done
  nap: {needs: write, if: inputs.kind == "nap", wait: 4s}
  last: {needs: [safe, once, nap], run: echo "$INPUT_KIND $HERE" >> $OUT/last}`

func TestTheRunsOfADeadWorkerAreTakenOver(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/slow.yaml": slowSteps})
	s, one := r.server("server"), r.worker("one")
	safe, once := r.start(s, "slow", map[string]any{"kind": "safe"}), r.start(s, "slow", map[string]any{"kind": "once"})
	r.await("a log is seen while its step runs", func() bool { return strings.Contains(r.on(s, "logs", safe), "at work on one") && r.read("once") != "" })
	nap := r.start(s, "slow", map[string]any{"kind": "nap"})
	r.await("a run waits", func() bool { return r.view(s, nap).Nodes["nap"].Visits > 0 })
	one.kill()
	r.check(os.RemoveAll(filepath.Join(r.dir, "one")))
	r.worker("two")
	r.await("the step that is safe runs again", func() bool { return r.read("safe") == "one kept\ntwo kept\n" })
	asking := r.until(s, once, flow.NeedsHuman)
	r.expect(asking.Requests[0].Reason, "may or may not have taken effect", "the machine one was lost")
	r.expect(r.on(s, "workers"), "lost")
	if status := r.on(s, "status", once); !regexp.MustCompile(`Machine +two`).MatchString(status) || strings.Contains(status, "Workspace") {
		t.Fatalf("the server says of a worker's run:\n%s", status)
	}
	r.check(os.WriteFile(r.out("go"), nil, 0o600))
	r.decide(s, asking.Requests[0], flow.Approve)
	for _, id := range []string{safe, once, nap} {
		r.until(s, id, flow.Succeeded)
	}
	if r.expect(r.read("last"), "safe two", "once two", "nap "); r.read("once") != "one\n" {
		t.Fatalf("the step that is not safe ran on %q", r.read("once"))
	}
}

func TestASlowWorkerIsLeftAloneAndAFrozenOneWritesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/slow.yaml": slowSteps})
	s, one := r.server("server"), r.worker("one", "--slots", "1")
	id := r.start(s, "slow", map[string]any{"kind": "once"})
	r.await("the step runs", func() bool { return r.read("once") != "" })
	begun, queued := time.Now(), r.start(s, "slow", map[string]any{"kind": "none"})
	r.expect(r.view(s, queued).Summary, "Waiting for a worker to have a free slot")
	cancelled := r.start(s, "slow", map[string]any{"kind": "none"})
	r.check(s.Control.Cancel(t.Context(), cancelled, "", ""))
	r.until(s, cancelled, flow.Cancelled)
	r.worker("two")
	r.until(s, queued, flow.Succeeded)
	// Time itself is under test: the step outlasts a lease, with no event and no output.
	r.await("more than a lease has passed", func() bool { return time.Since(begun) > rigLease*3/2 })
	if run := r.view(s, id); run.Status != flow.Running || run.Machine != "one" {
		t.Fatalf("it is %s on %s", run.Status, run.Machine)
	}

	one.signal(syscall.SIGSTOP)
	asking := r.until(s, id, flow.NeedsHuman)
	one.signal(syscall.SIGCONT)
	pid, _ := strconv.Atoi(strings.TrimSpace(r.read("pid")))
	r.await("its step is gone", func() bool { return syscall.Kill(pid, 0) != nil })
	r.await("it takes work again", func() bool { return !strings.Contains(r.on(s, "workers"), "lost") })
	if now := r.view(s, id); now.Seq != asking.Seq || now.Machine != "two" {
		t.Fatalf("the run went from event %d to %d, and is on %s", asking.Seq, now.Seq, now.Machine)
	}
	r.decide(s, asking.Requests[0], flow.Reject)
	r.await("it fails", func() bool { return r.view(s, id).Status == flow.Failed })
	if r.read("last") != "none two\n" {
		t.Fatalf("these went on: %q", r.read("last"))
	}
}

func TestALockAndTheMergeQueueHoldAcrossWorkers(t *testing.T) {
	t.Parallel()
	const change = `
inputs: {name: {}}
runs_on: %s
nodes:
  alone: {lock: one-at-a-time, run: 'mkdir $OUT/inside && echo $HERE > "$INPUT_NAME" && sleep 0.05 && rmdir $OUT/inside'}
  test: {needs: alone, check: 'test "$(ls | wc -l)" = 1 || until test -e $OUT/go; do sleep 0.05; done; until test -e $OUT/merge; do sleep 0.05; done'}
  merge: {needs: test, merge: main}`
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/left.yaml": fmt.Sprintf(change, "left"), ".sluice/workflows/right.yaml": fmt.Sprintf(change, "right")})
	s := r.server("server")
	r.worker("one", "--labels", "left", "--slots", "3")
	r.worker("two", "--labels", "right", "--slots", "3")
	var ids []string
	for i := range 6 {
		ids = append(ids, r.start(s, []string{"left", "right"}[i%2], map[string]any{"name": fmt.Sprint("file", i)}))
	}
	for _, id := range ids {
		r.await("it is being checked", func() bool { return r.view(s, id).Nodes["test"].Visits > 0 })
	}
	r.check(os.WriteFile(r.out("merge"), nil, 0o600))
	r.await("five wait behind the first", func() bool {
		queue, err := s.Runs.MergeQueue(t.Context(), "shop")
		return err == nil && len(queue) == 5 && r.run("admin", "git", "-C", "remote.git", "rev-list", "--count", "main") == "2\n"
	})
	r.check(os.WriteFile(r.out("go"), nil, 0o600))
	for _, id := range ids {
		r.until(s, id, flow.Succeeded)
	}
	r.expect(r.run("admin", "git", "-C", "remote.git", "ls-tree", "--name-only", "main"), "file0\nfile1\nfile2\nfile3\nfile4\nfile5")
	r.expect(r.run("admin", "git", "-C", "remote.git", "log", "--first-parent", "--format=%s", "main"), "Merge a batch of")
}

func TestARunSaysWhichWorkerItWaitsForAndIsSeenLiveOnEveryServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/w.yaml": `
nodes:
  a: {runs_on: left, run: "true"}
  b: {needs: a, runs_on: right, run: 'echo "at work on $HERE"; until test -e $OUT/go; do sleep 0.05; done'}`})
	first, second := r.server("first"), r.server("second")
	shows := func(file, text string) {
		r.await(file+" shows "+text, func() bool { return strings.Contains(r.read(file), text) })
	}
	follow := func(s *machine, file string, args ...string) *exec.Cmd {
		out, err := os.Create(r.out(file))
		r.check(err)
		defer out.Close()
		cmd := r.command("nowhere", append([]string{"env", "SLUICE_TOKEN=" + r.token, "sluice", "--server", s.URL}, args...)...)
		cmd.Stdout, cmd.Stderr = out, out
		r.check(cmd.Start())
		t.Cleanup((&machine{Cmd: cmd}).kill)
		return cmd
	}
	starter := follow(first, "run", "run", "w")
	shows("run", "Waiting for a worker that has the label left.")
	id := r.runIDs()[0]
	viewer := follow(second, "logs", "logs", id, "--follow")
	socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(second.URL, "http")+"/api/v1/runs/"+id+"/socket", http.Header{"Authorization": {"Bearer " + r.token}})
	r.check(err)
	defer response.Body.Close()
	defer socket.Close()
	r.check(socket.SetReadDeadline(time.Now().Add(2 * time.Minute)))

	r.worker("one", "--labels", "left")
	shows("run", "Waiting for a worker that has the label right.")
	r.worker("two", "--labels", "right")
	shows("logs", "at work on two")
	for isSeen := false; !isSeen; {
		var message api.RunMessage
		r.check(socket.ReadJSON(&message))
		isSeen = slices.ContainsFunc(message.Events, func(e flow.Event) bool { return e.Type == "step_started" && e.Node == "b" })
	}
	r.check(os.WriteFile(r.out("go"), nil, 0o600))
	r.check(errors.Join(starter.Wait(), viewer.Wait()))
}

func TestARunNamesEveryLabelThatOneWorkerMustHave(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/both.yaml": "nodes: {a: {runs_on: [cpu, gpu], run: 'true'}}"})
	s := r.server("server")
	r.worker("half", "--labels", "gpu")
	r.expect(r.view(s, r.start(s, "both", nil)).Summary, "Waiting for a worker that has the labels cpu, gpu.")
}

func TestARunWithSecretsWaitsForAWorkerThatHasTheirKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/project.yaml": "secrets: {WORD: {routine: true}}", ".sluice/workflows/say.yaml": "nodes: {say: {secrets: WORD, run: 'echo $HERE has $WORD'}}",
	})
	s := r.server("server")
	r.run("nowhere", "sh", "-c", "printf swordfish | SLUICE_TOKEN="+r.token+" sluice secrets set WORD --server "+s.URL)
	r.worker("stranger")
	id := r.start(s, "say", nil)
	r.expect(r.view(s, id).Summary, "Waiting for a worker that has the key to the project's secrets")
	r.run("admin", "sh", "-c", "mkdir friend && cp server/secrets.key friend")
	r.worker("friend")
	r.until(s, id, flow.Succeeded)
	r.expect(r.on(s, "logs", id), "friend has ***")
}

func TestAMachineWithoutTheKeyLeavesRunsAndGoalsToOneThatHasIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/project.yaml": "secrets: {WORD: {routine: true}}", ".sluice/workflows/named.yaml": "nodes: {say: {secrets: WORD, run: 'true'}}",
		".sluice/workflows/say.yaml": "nodes: {say: {run: 'echo $HERE finds swordfish'}}",
	})
	first := r.server("first")
	set := func(s *machine) string {
		out, _ := r.command("nowhere", "sh", "-c", "printf swordfish | SLUICE_TOKEN="+r.token+" sluice secrets set WORD --server "+s.URL).CombinedOutput()
		return string(out)
	}
	set(first)
	r.await("the key is announced", func() bool { return strings.Contains(r.on(first, "workers", "--json"), `"key"`) })
	keyless, err := r.launch("keyless", "serve", "--listen", "127.0.0.1:0")
	r.check(err)
	_, err = keyless.Projects.FetchByName(r.Context(), "shop")
	r.check(err)
	r.worker("stranger")
	r.expect(set(keyless), "copy secrets.key here from that of first")
	_, _, err = keyless.Launch.Start(r.Context(), "shop", launch.Request{Workflow: "named"})
	r.expect(fmt.Sprint(err), "copy that secrets.key here")

	r.on(keyless, "goals", "add", "Say it", "--workflow", "say")
	id := r.start(keyless, "say", nil)
	// The server passes these on, and must not keep the run for it.
	r.on(keyless, "pause", id)
	r.on(keyless, "resume", id, "--detach")
	r.await("it waits for the key", func() bool {
		return r.view(keyless, id).Status.IsFinal() || strings.Contains(r.on(keyless, "status", id), "Waiting for a worker that has the key to the project's secrets")
	})
	r.run("admin", "sh", "-c", "mkdir friend && cp first/secrets.key friend")
	r.worker("friend")
	r.until(keyless, id, flow.Succeeded)
	r.await("the goal is done", func() bool { return strings.Contains(r.on(first, "goals", "show", "g1", "--json"), `"state": "done"`) })
	for _, run := range r.runIDs() {
		r.expect(r.on(first, "logs", run), "friend finds ***")
	}
}

func TestALogThatCannotBeSentSaysSoAndIsSentLater(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/workflows/say.yaml": "nodes: {say: {run: 'echo first; until test -e $OUT/$SLUICE_RUN; do sleep 0.05; done; echo second; test ! -e $OUT/hang || sleep 60'}}",
	})
	s, w := r.server("server"), r.worker("one")
	alter := func(how string) { r.check(storetest.Tamper(r.database, "", "ALTER TABLE chunks "+how, false)) }
	cutShort := func() string {
		id := r.start(s, "say", nil)
		r.await("the start of the log is there", func() bool { return r.on(s, "logs", id, "say") == "first\n" })
		alter("ADD CONSTRAINT closed CHECK (FALSE) NOT VALID")
		r.check(os.WriteFile(r.out(id), nil, 0o600))
		return id
	}
	isWhole := func(id string) func() bool {
		return func() bool {
			notes, _ := os.ReadDir(filepath.Join(r.dir, "one", "unsent"))
			return r.on(s, "logs", id, "say") == "first\nsecond\n" && len(notes) == 0
		}
	}
	id := cutShort()
	r.until(s, id, flow.Succeeded)
	r.expect(r.on(s, "logs", id, "say"), "first\n\nsluice: this log is incomplete")
	alter("DROP CONSTRAINT closed")
	r.await("the worker sends the rest", isWhole(id))

	r.check(os.WriteFile(r.out("hang"), nil, 0o600))
	id = cutShort()
	r.await("the worker has the rest", func() bool { return strings.Contains(r.run("one", "sluice", "logs", id, "say"), "second") })
	w.kill()
	alter("DROP CONSTRAINT closed")
	r.worker("one")
	r.await("it sends the rest after a restart", isWhole(id))
}

func TestALeaseWithNoRoomForAStepToEndIsRefused(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir()}
	for _, command := range []string{"serve", "worker"} {
		out, _ := r.command("one", "sluice", command, "--lease", "9s").CombinedOutput()
		r.expect(string(out), "--lease less than 10s")
	}
}
