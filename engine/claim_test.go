package engine_test

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/receipts"
	"sluice/engine/runs"
)

// This file holds Sluice to its claim. Each seed makes a random workflow, and plays people who approve, resume and rewind it,
// meddle with its workspace and move its branch. Then every receipt is held against a fresh clone, with no help from the engine.
//
// The project is a tiny program. A file in src/defs defines a function, and one in src/uses calls it. A build copies the source
// without cleaning up first, as most do. The check fails if the build calls a function that it does not define.

var claimSeeds = flag.String("claim-seeds", "1-60", "the seeds that TestWhatShipsPassesInAFreshClone plays, as FIRST-LAST")

// claimStep is one node of a random workflow.
type claimStep struct {
	id string
	// role is change, build, check, approval, merge, deploy, or "" for any other step.
	role, script string
	// keys holds more YAML for the node. isCalled puts the node in a workflow of its own, which is called.
	keys     string
	isCalled bool
}

func checkOfBuild(folder string) string {
	return fmt.Sprintf(`test -d %[1]s/defs; for use in %[1]s/uses/*; do test -f %[1]s/defs/"$(cat $use)"; done`, folder)
}

type claimWorld struct {
	*testing.T
	*rand.Rand
	dir, repo string
	engine    *engine.Engine
	steps     []claimStep
	// product is the folder that is checked and deployed.
	// firstProduct is that of the first build.
	product, firstProduct string
	// setup is the project's, if it has one.
	setup string
	claimTwists
	runs  []string
	story []string
	// names counts the names that have been made up.
	names int
}

func (w *claimWorld) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *claimWorld) add(step claimStep) {
	step.id = fmt.Sprint(step.id, len(w.steps))
	step.isCalled = step.isCalled && w.oneIn(4)
	w.steps = append(w.steps, step)
}

func (w *claimWorld) has(role string) bool {
	return slices.ContainsFunc(w.steps, func(step claimStep) bool { return step.role == role })
}

// invent chooses the workflow's steps, which form a chain.
func (w *claimWorld) invent() {
	merges := !w.oneIn(3)
	deploys := !merges || w.oneIn(2)
	change := claimStep{id: "change", role: "change", script: "ls src/defs | head -n 1 > src/uses/new"}
	if w.oneIn(5) {
		change.script += "; touch tool.cache"
	}
	if merges || w.oneIn(2) {
		w.add(change)
	}
	w.addBuilds(deploys)
	// A change that the builds have not seen. A deploy would ship the earlier build, as the workflow says.
	if !deploys && w.oneIn(3) {
		w.add(claimStep{id: "late", role: "change", script: []string{"echo missing > src/uses/late", "touch src/defs/late"}[w.IntN(2)]})
	}
	if w.oneIn(3) {
		w.add(claimStep{id: "flaky", script: `test ! -e "$LEDGER.down"`})
	}
	w.add(claimStep{id: "test", role: "check", script: checkOfBuild(w.product), isCalled: true})
	if w.oneIn(2) {
		w.add(claimStep{id: "lint", role: "check", script: `test ! -e "$LEDGER.down"; ` + checkOfBuild("src")})
	}
	if !w.oneIn(5) {
		w.add(claimStep{id: "accept", role: "approval", isCalled: true})
	}
	if merges {
		w.add(claimStep{id: "land", role: "merge"})
	}
	if deploys {
		w.addDeploy()
	}
}

func (w *claimWorld) addBuilds(deploys bool) {
	from := "src"
	for left := 1 + w.IntN(2); left > 0; left-- {
		// Folders named out are ignored. What is deployed must be an artifact, or nothing says what it is.
		isArtifact := deploys && left == 1 || w.oneIn(2)
		w.product = fmt.Sprint("out", left)
		if isArtifact && w.oneIn(2) {
			w.product = fmt.Sprint("dist", left)
		}
		build := claimStep{id: "build", role: "build", script: fmt.Sprintf("mkdir -p %s; cp -R %s/. %[1]s", w.product, from), isCalled: true}
		build.keys = fmt.Sprint("idempotent: ", !w.oneIn(3))
		if isArtifact {
			build.keys += ", artifacts: " + w.product
		}
		w.add(build)
		w.firstProduct = cmp.Or(w.firstProduct, w.product)
		from = w.product
	}
}

// moveBuilds varies a workflow that only merges. Its setup builds too, or its build leaves nothing in the workspace.
func (w *claimWorld) moveBuilds(variant int) {
	if w.has("deploy") {
		return
	}
	switch variant {
	case 1:
		w.setup = fmt.Sprintf("mkdir %s; cp -R src/. %[1]s", w.product)
	case 2:
		// A step that runs before the last edit and leaves nothing is no build of the change.
		if slices.ContainsFunc(w.steps, func(step claimStep) bool { return strings.HasPrefix(step.id, "late") }) {
			return
		}
		image := `"$LEDGER.image"`
		build := claimStep{id: "image", role: "build", script: fmt.Sprintf("rm -rf %s; cp -R %s %[1]s", image, w.product)}
		at := slices.IndexFunc(w.steps, func(step claimStep) bool { return step.role == "check" })
		w.steps[at].script = checkOfBuild(image)
		w.steps = slices.Insert(w.steps, at, build)
	}
}

func (w *claimWorld) addDeploy() {
	if w.oneIn(3) {
		w.add(claimStep{id: "notes", script: "echo more >> notes"})
	}
	ship := `mkdir -p "$LEDGER.shipped"; cp -R ` + w.product + ` "$LEDGER.shipped/$SLUICE_RUN"; echo new > "$LEDGER.live"`
	w.add(claimStep{id: "deploy", role: "deploy", script: ship, keys: "tags: deploy", isCalled: true})
	w.add(claimStep{id: "smoke", script: `test ! -e "$LEDGER.sick"`, keys: "transitions: [{on: failure, to: rollback}]"})
}

// files returns the project.
func (w *claimWorld) files() map[string]string {
	files := map[string]string{
		".sluice/project.yaml": "inherit_env: LEDGER\nmode: autonomous", ".gitignore": "out*\n*.cache",
		"src/defs/a": "", "src/defs/b": "", "src/uses/old": "b\n",
	}
	text := "nodes:\n"
	for i, step := range w.steps {
		node := map[string]string{"approval": "approval: Go?", "merge": "merge: main", "check": fmt.Sprintf("check: %q", step.script)}[step.role]
		if step.role == "change" && i == 0 && w.hasAgent {
			node = "agent: builder, prompt: Work."
		}
		if node == "" {
			node = fmt.Sprintf("run: %q", step.script)
		}
		if step.keys != "" {
			node += ", " + step.keys
		}
		if before := w.steps[max(0, i-1)]; step.role == "check" && !step.isCalled && !before.isCalled && strings.Contains(before.keys, "artifacts") && w.oneIn(2) {
			node += ", consumes: " + before.id
		}
		if step.isCalled {
			files[".sluice/workflows/"+step.id+".yaml"] = fmt.Sprintf("nodes: {%s: {%s}}", step.id, node)
			node = "workflow: " + step.id
		}
		if i > 0 {
			node += ", needs: " + w.steps[i-1].id
		}
		text += fmt.Sprintf("  %s: {%s}\n", step.id, node)
	}
	if w.setup != "" {
		files[".sluice/project.yaml"] += fmt.Sprintf("\nsetup: %q", w.setup)
	}
	if w.has("deploy") {
		text += `  rollback: {run: 'echo old > "$LEDGER.live"'}` + "\n"
	}
	files[".sluice/workflows/main.yaml"] = text
	w.addTwistFiles(files)
	w.story = append(w.story, w.setup, text)
	return files
}

func (w *claimWorld) fail(format string, args ...any) {
	w.Helper()
	w.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
}

func (w *claimWorld) shell(dir, script string) (string, error) {
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LEDGER=" + filepath.Join(w.dir, "replay"), "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@t", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@t",
	}
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	// Started in any other way, it could inherit the mark of another seed's step.
	check(proc.Start(cmd, proc.NoMark))
	err := cmd.Wait()
	return out.String(), err
}

// do runs a script of the story.
func (w *claimWorld) do(dir, script string) {
	w.story = append(w.story, script)
	if out, err := w.shell(dir, script); err != nil {
		w.fail("%v: %s", err, out)
	}
}

// moveBranch commits a colleague's change, which passes the checks by itself.
func (w *claimWorld) moveBranch() {
	w.names++
	script := fmt.Sprintf("touch src/defs/z%d", w.names)
	if w.oneIn(2) {
		script = fmt.Sprintf(`old=$(ls src/defs | head -n 1); mv src/defs/$old src/defs/a%[1]d; sed -i "s/^$old\$/a%[1]d/" src/uses/*`, w.names)
	}
	w.do(w.repo, script+"; git add -A; git commit -qm colleague")
}

// meddle changes the source, or an artifact that is to be deployed, in the workspace of a run that stands still.
func (w *claimWorld) meddle(run *runs.Run) {
	scripts := []string{"echo missing > src/uses/hand", "touch src/defs/hand", "rm -f src/defs/a"}
	if w.has("deploy") {
		scripts = append(scripts, fmt.Sprintf("test ! -d %s/uses || echo missing > %[1]s/uses/old", w.product))
	}
	// A workspace that was compacted or evicted has no files to change.
	if script := scripts[w.IntN(len(scripts))]; run.Workspace != "" {
		w.do(run.Workspace, script)
	}
}

// setWeather decides whether the steps that depend on the outside world fail.
func (w *claimWorld) setWeather() {
	for _, trouble := range []string{"down", "sick"} {
		file := filepath.Join(w.dir, "ledger."+trouble)
		check(os.RemoveAll(file))
		if w.oneIn(3) {
			check(os.WriteFile(file, nil, 0o600))
		}
	}
}

// act makes one person's move on a run that stands still, and returns the run to follow from then on.
func (w *claimWorld) act(run *runs.Run) string {
	ctx := w.Context()
	var move string
	var err error
	switch {
	case len(run.Requests) > 0 && !w.oneIn(8):
		request := run.Requests[0]
		move = "approve " + request.Node + " under " + request.Rule
		_, err = w.engine.Control.Decide(ctx, request, flow.Decision{Choice: flow.Approve, Actor: "ann"})
	case run.Status == flow.Failed && !w.oneIn(4):
		from := []string{"", "", run.ResumeFrom, w.steps[w.IntN(len(w.steps))].id}[w.IntN(4)]
		move = "resume " + from
		err = w.engine.Control.Resume(ctx, run.ID, "ann", from)
	default:
		id, snapshots := run.ID, must(w.engine.Runs.Snapshots(ctx, run.ID))
		// A run that was rewound has none of its own until a step has run.
		if len(snapshots) == 0 {
			id, snapshots = w.runs[0], must(w.engine.Runs.Snapshots(ctx, w.runs[0]))
		}
		snapshot := snapshots[w.IntN(len(snapshots))]
		move = "rewind to " + snapshot.When + " " + snapshot.Node
		var next runs.Overview
		next, err = w.engine.Launch.Rewind(ctx, id, launch.RewindRequest{Snapshot: snapshot.ID, Actor: "ann"}, func(path string) (*projects.Project, error) {
			return projects.Find(ctx, path)
		})
		if err == nil {
			w.runs = append(w.runs, next.ID)
		}
	}
	w.story = append(w.story, fmt.Sprintf("%s → %s (%v)", run.Summary, move, err))
	return w.runs[len(w.runs)-1]
}

func (w *claimWorld) play() {
	ctx := w.Context()
	plan := must(launch.Prepare(ctx, must(projects.Find(ctx, w.repo)), launch.Request{Workflow: "main", Actor: "ann"}))
	w.poisonCache()
	w.setWeather()
	started, _, err := w.engine.Launch.Start(ctx, plan)
	check(err)
	w.runs = []string{started.ID}
	for id, moves := started.ID, 0; ; moves++ {
		w.engine.Settle()
		run := must(w.engine.Runs.Get(ctx, id))
		w.checkDeploys()
		if run.Status == flow.Succeeded || moves == 10 {
			w.story = append(w.story, run.Summary)
			live, _ := os.ReadFile(filepath.Join(w.dir, "ledger.live"))
			if run.Status == flow.Succeeded && w.has("deploy") && string(live) != "new\n" {
				w.fail("the release succeeded, and the old version is live")
			}
			return
		}
		if w.has("merge") && w.oneIn(2) {
			w.moveBranch()
		}
		if w.oneIn(4) {
			w.meddle(run)
		}
		w.takeWorkspace(run)
		w.setWeather()
		id = w.act(run)
	}
}

// receipts returns those of every run, of one kind.
func (w *claimWorld) receipts(kind receipts.Kind) (all []runs.SignedReceipt) {
	for _, id := range w.runs {
		all = append(all, must(w.engine.Runs.Receipts(w.Context(), id))...)
	}
	return slices.DeleteFunc(all, func(receipt runs.SignedReceipt) bool { return receipt.Kind != kind })
}

// freshClone returns a folder with nothing but the files of a commit or a tree.
func (w *claimWorld) freshClone(repository, object string) string {
	clone := must(os.MkdirTemp(w.dir, "clone"))
	script := fmt.Sprintf("git clone -q --no-checkout %s .; git read-tree -u --reset %s", repository, object)
	if out, err := w.shell(clone, script); err != nil {
		w.fail("cloning %s: %v: %s", object, err, out)
	}
	return clone
}

// replay runs setup and the builds in a clone, and the checks that a receipt vouches for.
func (w *claimWorld) replay(clone string, isVouchedFor func(claimStep) bool) {
	if out, err := w.shell(clone, w.setup); err != nil {
		w.fail("setup fails in a fresh clone: %v: %s", err, out)
	}
	for _, step := range w.steps {
		if step.role != "build" && (step.role != "check" || !isVouchedFor(step)) {
			continue
		}
		if out, err := w.shell(clone, step.script); err != nil {
			w.fail("%s fails in a fresh clone: %v: %s", step.id, err, out)
		}
	}
}

// checkApproval wants the last approval of a receipt to be for the run's own files.
func (w *claimWorld) checkApproval(receipt runs.SignedReceipt) {
	approvals := receipt.Evidence.Approvals
	if w.has("approval") && !slices.ContainsFunc(approvals, func(a receipts.Approval) bool { return a.Tree == receipt.Evidence.Tree }) {
		w.fail("nobody approved the files that %s shipped", receipt.Node)
	}
}

func (w *claimWorld) checkMerges() (count int) {
	for _, receipt := range w.receipts(receipts.Merge) {
		w.checkApproval(receipt)
		w.replay(w.freshClone(w.repo, receipt.Commit), func(claimStep) bool { return true })
		count++
	}
	return count
}

func digestsOf(folder string) map[string]string {
	digests := map[string]string{}
	check(fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			digests[name] = fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(filepath.Join(folder, name)))))
		}
		return err
	}))
	return digests
}

// checkDeploys holds what has shipped since the last look against its receipt, and against a fresh clone. It then takes it away.
func (w *claimWorld) checkDeploys() {
	for _, receipt := range slices.Backward(w.receipts(receipts.Deploy)) {
		folder := filepath.Join(w.dir, "ledger.shipped", receipt.Run)
		if _, err := os.Stat(folder); err != nil {
			continue
		}
		w.checkApproval(receipt)
		shipped, signed := digestsOf(folder), map[string]string{}
		for _, subject := range receipt.Subject {
			if name, isProduct := strings.CutPrefix(subject.Name, w.product+"/"); isProduct {
				signed[name] = subject.Digest["sha256"]
			}
		}
		if !maps.Equal(shipped, signed) {
			w.fail("the receipt names %v, but %v shipped", signed, shipped)
		}
		w.checkDeployedBuild(receipt.Evidence, shipped)
		check(os.RemoveAll(folder))
	}
}

// checkDeployedBuild replays each check that a receipt says passed, in a fresh clone of the tree that it names.
// The check of the build must then have seen the very bytes that shipped.
func (w *claimWorld) checkDeployedBuild(evidence *receipts.Evidence, shipped map[string]string) {
	for _, passed := range evidence.Checks {
		if passed.Result != string(flow.Passed) {
			continue
		}
		name := filepath.Base(passed.Name)
		clone := w.freshClone(w.engine.Home.Repository(w.repo), passed.Tree)
		w.replay(clone, func(step claimStep) bool { return step.id == name })
		if !strings.HasPrefix(name, "test") {
			continue
		}
		if built := digestsOf(filepath.Join(clone, w.product)); !maps.Equal(built, shipped) {
			w.fail("%v shipped, but a fresh clone builds %v", shipped, built)
		}
		claimTally.add("deploys", 1)
	}
}

// claimTally counts what the seeds came to, so that a change to the dice cannot leave the test with nothing to check.
var claimTally tally

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, count int) {
	t.Lock()
	defer t.Unlock()
	t.counts[what] += count
}

func TestWhatShipsPassesInAFreshClone(t *testing.T) {
	var first, last int
	if _, err := fmt.Sscanf(*claimSeeds, "%d-%d", &first, &last); err != nil {
		t.Fatal(err)
	}
	// These seeds play what few others do: a rewind to a release that was rolled back before a resume, a build from an old one,
	// and a rename under a setup that builds.
	seeds := []int{97, 342, 407, 483}
	for seed := first; seed <= last; seed++ {
		seeds = append(seeds, seed)
	}
	claimTally.counts = map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for _, seed := range seeds {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				w := &claimWorld{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
				w.invent()
				w.moveBuilds(seed % 3)
				w.twist(seed)
				w.dir = newRepository(t, w.files())
				w.repo = filepath.Join(w.dir, "repo")
				w.do(w.repo, "git checkout -qb main; git add -A; git commit -qm first")
				w.engine = open(w.dir, engine.Config{})
				defer w.engine.Close()
				w.play()
				claimTally.add("merges", w.checkMerges())
			})
		}
	})
	counts, least := claimTally.counts, (last-first+1)/6
	if t.Log(counts); counts["merges"] < least || counts["deploys"] < least {
		t.Errorf("too little shipped to prove anything: %v", counts)
	}
	for _, twist := range []string{"agents that cheat", "caches that are poisoned", "workspaces taken"} {
		if counts[twist] < least/5 {
			t.Errorf("there were too few %s: %v", twist, counts)
		}
	}
}
