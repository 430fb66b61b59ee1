package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
)

// No two services may have one port. Builders that work side by side pick the same, so their changes pass alone and fail together.
const portsCheck = `! cat /dev/null ports/* 2>/dev/null | sort | uniq -d | grep . && ! grep -E '^(<<<<<<<|=======|>>>>>>>)' list.txt`

const fleetBuilder = `
cat >/dev/null
mkdir -p done ports
for needed in $NEEDS; do [ -e "done/$needed" ] || { echo "$needed has not been merged"; exit 1; }; done
touch "done/$GOAL"
case $KIND in
port) rm -f "ports/$GOAL"; port=$(($(cat /dev/null ports/* 2>/dev/null | sort -n | tail -1) + 1)); echo $port >"ports/$GOAL" ;;
list) { grep -vE "^(<<<<<<<|=======|>>>>>>>|\|\|\|\|\|\|\||$GOAL\$)" list.txt; echo "$GOAL"; } | awk '!seen[$0]++' >list.new; mv list.new list.txt ;;
esac
echo built`

// The ledger is written by the first and the last step of each goal, and so does not rest on Sluice's own count.
const fleetWorkflow = `
mode: autonomous
inputs: {goal_id: {}, title: {}, kind: {}, needs: {}}
env: {GOAL: "${{ inputs.goal_id }}", KIND: "${{ inputs.kind }}", NEEDS: "${{ inputs.needs }}"}
nodes:
  enter: {run: 'echo "+$GOAL" >>"$LEDGER"', idempotent: true}
  build: {needs: enter, agent: builder, prompt: Build it.}
  test: {needs: build, check: sh check.sh, goal_state: qa, transitions: [{on: failure, to: build, max: 3}]}
  merge: {needs: test, merge: main, goal_state: ready-merge, transitions: [{on: failure, to: build, max: 20}]}
  leave: {needs: merge, run: 'echo "-$GOAL" >>"$LEDGER"', idempotent: true, sandbox: {write: [%q]}}`

type fleetTest struct {
	*testing.T
	repo, outside, ledger string
}

func (f fleetTest) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = f.repo, f.Output()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), raceOptions(), "HOME=" + f.outside, "SLUICE_HOME=" + filepath.Join(f.outside, "state"), "LEDGER=" + f.ledger,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@t", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@t",
	}
	return cmd
}

func (f fleetTest) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fleetTest) run(args ...string) string {
	f.Helper()
	out, err := f.command(args...).Output()
	if err != nil {
		f.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (f fleetTest) write(name, text string) {
	f.check(os.MkdirAll(filepath.Dir(name), 0o700))
	f.check(os.WriteFile(name, []byte(text), 0o600))
}

// readLedger returns how many goals have left, and the most that were in at once.
func (f fleetTest) readLedger() (left, most int) {
	data, err := os.ReadFile(f.ledger)
	f.check(err)
	inside, gone := map[string]bool{}, map[string]bool{}
	for _, line := range strings.Fields(string(data)) {
		if inside[line[1:]] = true; line[0] == '-' {
			delete(inside, line[1:])
			gone[line[1:]] = true
		}
		most = max(most, len(inside))
	}
	return len(gone), most
}

func (f fleetTest) await(what string, holds func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("it never came about that %s:\n%s", what, f.run("sluice", "goals", "list"))
		}
	}
}

// serveUntil runs a server until something holds, and then kills it.
func (f fleetTest) serveUntil(what string, holds func() bool) {
	server := f.command("sluice", "serve", "--listen", "127.0.0.1:0", "--log-level", "warn")
	f.check(server.Start())
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	f.await(what, holds)
}

func TestFiftyGoalsLandOnceWithinTheLimitThoughTheServerIsKilledTwice(t *testing.T) {
	t.Parallel()
	const count, limit = 50, 4
	f := fleetTest{t, t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "ledger")}
	f.write(f.ledger, "")
	for name, text := range map[string]string{
		"check.sh": portsCheck, "list.txt": "goals\n", ".sluice/builder.sh": fleetBuilder, ".sluice/workflows/goal.yaml": fmt.Sprintf(fleetWorkflow, filepath.Dir(f.ledger)),
		".sluice/project.yaml": fmt.Sprintf("inherit_env: [LEDGER]\nlimits: {goals: %d}\nagents: {default: {runtime: command, command: [sh, .sluice/builder.sh]}}", limit),
	} {
		f.write(filepath.Join(f.repo, name), text)
	}
	f.run("sh", "-ec", "git init -qb main; git add -A; git commit -qm first")
	for i := 1; i <= count; i++ {
		kind, needs := []string{"port", "port", "plain", "list", "list", "plain"}[(i-1)%6], ""
		args := []string{"sluice", "goals", "add", fmt.Sprint("Goal ", i), "--workflow", "goal", "--param", "kind=" + kind}
		if i > 5 && i%3 == 0 {
			needs = fmt.Sprintf("g%d g%d", i-5, i-3)
			args = append(args, "--depends-on", strings.ReplaceAll(needs, " ", ","), "--priority", "1")
		}
		f.run(append(args, "--param", "needs="+needs)...)
	}

	haveLeft := func(least int) func() bool {
		return func() bool {
			left, _ := f.readLedger()
			return left >= least
		}
	}
	f.serveUntil("13 goals are through", haveLeft(13))
	f.serveUntil("31 goals are through", haveLeft(31))
	var done []goals.Goal
	f.serveUntil("all are done", func() bool {
		if haveLeft(count)() {
			f.check(json.Unmarshal([]byte(f.run("sluice", "goals", "list", "--state", string(backlog.Done), "--json")), &done))
		}
		return len(done) == count
	})

	if _, most := f.readLedger(); most != limit {
		t.Errorf("%d goals were worked on at once, with a limit of %d", most, limit)
	}
	subjects, events := "\n"+f.run("git", "log", "--format=%s", "main"), ""
	for _, g := range done {
		if merges := strings.Count(subjects, "\n"+g.Title+"\n"); merges != 1 || g.Round != 1 {
			t.Errorf("%s was merged %d times, in %d rounds", g.ID, merges, g.Round)
		}
		events += f.run("sluice", "events", g.Run, "--json")
	}
	for _, sign := range []string{"step_interrupted", "conflict", "test fails on the change together with main"} {
		if !strings.Contains(events, sign) {
			t.Errorf("no run met with: %s", sign)
		}
	}
	f.run("sh", "-ec", `for commit in $(git rev-list --first-parent main); do
		mkdir "$HOME/$commit"; git archive "$commit" | tar -x -C "$HOME/$commit"; (cd "$HOME/$commit"; sh check.sh)
	done; test "$(git ls-tree main done/ | wc -l)" -eq 50; test "$(git show main:list.txt | wc -l)" -eq 17`)
}
