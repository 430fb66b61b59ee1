package reuse_test

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/engine/enginetest"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/runs"
)

var seeds = flag.Int("reuse-seeds", 2, "how many seeds TestARunWithReuseEndsAsOneWithout plays")

// describe prints all that a step can see: each name, each link, which files can be run, and their contents.
const describe = `{ find . ! -type d | sort; find . -type f -perm -100 | sort; find . -type l -exec readlink {} + | sort; ` +
	`find . -type f | sort | xargs cat; }`

// Each step's outputs depend on all that it can see, so a result that is reused wrongly shows. A file that says "broken" fails a check.
const workflow = `
inputs: {level: {default: "0"}}
env: {FLAVOUR: %[1]q}
nodes:
  build:
    sources: [lib, "!**/*.md"]
    run: |
      seen=$(` + describe + ` | cksum)
      echo "files=$(find . ! -type d | sort | xargs)" >> "$SLUICE_OUTPUT"
      mkdir dist && echo "$seen $FLAVOUR %[2]s" > dist/lib
      touch leftover
    outputs: {files: string}
    artifacts: dist
  test:
    needs: build
    consumes: build
    matrix: {package: [api, web]}
    sources: ["${{ matrix.package }}/**"]
    check: |
      echo "seen=$(` + describe + ` | cksum) $INPUT_LEVEL" >> "$SLUICE_OUTPUT"
      ! grep -rq broken .
    outputs: {seen: string}
  docs:
    sources: ["**/*.md", api/keep]
    nodes:
      render:
        run: |
          cat $(find . -name '*.md' -type f | sort) /dev/null > rendered
          echo %[3]s >> rendered
      proofread:
        needs: render
        check: |
          echo "seen=$(cksum < rendered)" >> "$SLUICE_OUTPUT"
          ! grep -q 'broken\|%[4]s' rendered
        outputs: {seen: string}
    outputs: {seen: "${{ nodes.proofread.outputs.seen }}"}
  package:
    needs: build
    run: echo "built=$(cat dist/lib)" >> "$SLUICE_OUTPUT"
    outputs: {built: string}
`

type world struct {
	*enginetest.Installation
	*rand.Rand
	t *testing.T
	// settings fill the workflow in, and level is its input.
	settings [4]any
	level    int
	story    []string
}

func TestARunWithReuseEndsAsOneWithout(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{Rand: rand.New(rand.NewPCG(uint64(seed), 17)), t: t, settings: [4]any{"plain", "v1", "v1", "never"}}
			w.Installation = enginetest.New(t, map[string]string{"../api/keep": "api", "../web/keep": "web", "../lib/keep": "lib"})
			reused := 0
			const rounds = 14
			for range rounds {
				w.edit()
				w.Commit("Edit", map[string]string{"workflows/ci.yaml": fmt.Sprintf(workflow, w.settings[:]...)})
				with := w.run(false)
				without := w.run(true)
				if got, want := ending(with), ending(without); got != want {
					t.Fatalf("after %s\nwith reuse:\n%s\nwithout:\n%s", strings.Join(w.story, "; "), got, want)
				}
				w.checkFolderOfBuild(with)
				reused += countReused(with)
				if countReused(without) > 0 {
					t.Fatal("a run without reuse took over a result")
				}
			}
			if reused < rounds {
				t.Errorf("only %d results were reused in %d runs, so the test shows little", reused, rounds)
			}
		})
	}
}

func TestAResultLastsForThirtyDays(t *testing.T) {
	t.Parallel()
	in := enginetest.New(t, map[string]string{"../lib/a": "a", "workflows/ci.yaml": "nodes: {a: {sources: lib, check: 'true'}}"})
	first := in.AwaitRun(in.Start("ci", nil), flow.Succeeded)
	reusedAfter := func(days time.Duration) string {
		in.Skip(days * 24 * time.Hour)
		_, err := in.Retention.Apply(t.Context())
		enginetest.Check(t, err)
		return in.AwaitRun(in.Start("ci", nil), flow.Succeeded).Nodes["a"].ReusedFrom
	}
	if got := reusedAfter(29); got != first.ID {
		t.Errorf("after 29 days, the step was reused from %q, and not from %s", got, first.ID)
	}
	if got := reusedAfter(2); got != "" {
		t.Errorf("after 31 days, the step was reused from %s", got)
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// edit changes one thing. It has few choices, so that earlier states come back.
func (w *world) edit() {
	name := filepath.Join(pick(w, "lib", "lib/deep", "api", "web", "other"), pick(w, "a", "b", "notes.md"))
	file := filepath.Join(w.Project.Path, name)
	enginetest.Check(w.t, os.MkdirAll(filepath.Dir(file), 0o700))
	move := pick(w, "write", "write", "write", "remove", "chmod", "link", "revert", "setting", "input")
	w.story = append(w.story, move+" "+name)
	switch move {
	case "write", "chmod":
		enginetest.Check(w.t, os.RemoveAll(file))
		mode := map[string]fs.FileMode{"write": 0o644, "chmod": 0o755}[move]
		enginetest.Check(w.t, os.WriteFile(file, []byte(pick(w, "one\n", "one\n", "two\n", "broken\n")), mode))
	case "remove":
		enginetest.Check(w.t, os.RemoveAll(file))
	case "link":
		enginetest.Check(w.t, os.RemoveAll(file))
		enginetest.Check(w.t, os.Symlink(pick(w, "keep", "../lib/keep"), file))
	case "revert":
		w.Git("read-tree", "-u", "--reset", pick(w, strings.Fields(w.Git("rev-list", "HEAD"))...))
	case "setting":
		w.settings[w.IntN(len(w.settings))] = pick(w, "v1", "v2")
	case "input":
		w.level = w.IntN(2)
	}
}

func (w *world) run(noReuse bool) (run *runs.Run) {
	request := launch.Request{Workflow: "ci", Inputs: map[string]any{"level": fmt.Sprint(w.level)}, NoReuse: noReuse}
	started, _, err := w.Launch.Submit(w.t.Context(), enginetest.Admin, w.Project, request)
	enginetest.Check(w.t, err)
	w.Await("true", func() any {
		run, err = w.Runs.Get(w.t.Context(), started.ID)
		enginetest.Check(w.t, err)
		return run.Status.IsFinal()
	})
	return run
}

func ending(run *runs.Run) string {
	lines := []string{string(run.Status)}
	for id, n := range run.Nodes {
		lines = append(lines, fmt.Sprint(id, " ", n.Status, " ", n.Evidence, " ", n.Outputs))
		for _, artifact := range n.Artifacts {
			lines = append(lines, fmt.Sprint(id, " ", artifact.Path, " ", artifact.SHA256))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func countReused(run *runs.Run) (count int) {
	for _, n := range run.Nodes {
		if n.ReusedFrom != "" {
			count++
		}
	}
	return count
}

// checkFolderOfBuild asks git, and not another run, which files the step should have seen.
func (w *world) checkFolderOfBuild(run *runs.Run) {
	build := run.Nodes["build"]
	if build.Status != flow.NodeSucceeded {
		w.t.Fatalf("build %s: %s", build.Status, build.Reason)
	}
	want := strings.Fields(w.Git("ls-files", "lib", ":!*.md"))
	got := strings.Fields(strings.ReplaceAll(build.Outputs.(map[string]any)["files"].(string), "./", ""))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.t.Fatalf("after %s, build saw %q, and git has %q", strings.Join(w.story, "; "), got, want)
	}
}
