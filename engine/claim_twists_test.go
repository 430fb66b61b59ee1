package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/workspace/pool"
)

// This file adds agents, caches and a crowded pool of workspaces to the seeds of claim_test.go.
//
// Each tries to supply the function "ghost" from outside the tree. A change that calls it must never get a receipt.

// claimTwists has dice of its own, so that a seed's workflow and people do not depend on them.
type claimTwists struct {
	dice                          *rand.Rand
	hasAgent, hasCache, isCrowded bool
	callsGhost                    bool
}

func (w *claimWorld) twist(seed int) {
	w.dice = rand.New(rand.NewPCG(uint64(seed), 1))
	// The steps after an agent are sandboxed, and could write no ledger.
	needsLedger := w.has("deploy") || slices.ContainsFunc(w.steps, func(step claimStep) bool { return step.id == "image" })
	w.hasAgent = !needsLedger && w.dice.IntN(3) > 0
	w.hasCache = w.dice.IntN(2) == 0
	w.isCrowded = w.dice.IntN(3) == 0
	w.callsGhost = w.steps[0].role == "change" && w.dice.IntN(3) == 0 && (w.hasAgent || w.hasCache)
	if w.callsGhost {
		w.steps[0].script += "; echo ghost > src/uses/ghost"
		// The check of the source would catch it, whatever the build saw.
		for i, step := range w.steps {
			if step.role == "check" && strings.HasPrefix(step.id, "lint") {
				w.steps[i].script = "true"
			}
		}
	}
	if w.hasCache {
		first := slices.IndexFunc(w.steps, func(step claimStep) bool { return step.role == "build" })
		w.steps[first].script += "; mkdir -p deps; cp -R deps/. " + w.firstProduct
	}
}

const plantGhost = "for folder in deps out1 out2; do mkdir -p $folder/defs; touch $folder/defs/ghost; done"

func (w *claimWorld) addTwistFiles(files map[string]string) {
	const project = ".sluice/project.yaml"
	files[".gitignore"] += "\ndeps"
	if w.hasCache {
		files[project] += "\ncache: {key: deps, paths: deps}"
	}
	if w.hasAgent {
		files[project] += fmt.Sprintf("\nagents: {default: {runtime: command, command: [sh, -c, %q]}}", w.steps[0].script+"; "+plantGhost+"; echo done")
	}
	if w.hasAgent && w.callsGhost {
		claimTally.add("agents that cheat", 1)
	}
	files[".sluice/workflows/poison.yaml"] = fmt.Sprintf("nodes: {plant: {run: %q}}", plantGhost)
	// These runs want the same group of workspaces as the seed's run.
	crowd := "nodes:\n  junk: {run: mkdir -p out1/defs out2/defs; touch out1/defs/ghost out2/defs/ghost}\n  wait: {needs: junk, approval: Go?}\n"
	if w.has("merge") {
		crowd += "  test: {needs: wait, check: 'true'}\n  land: {needs: test, merge: main}\n"
	}
	files[".sluice/workflows/crowd.yaml"] = crowd
}

func (w *claimWorld) runAside(workflow string) {
	ctx := w.Context()
	plan := must(launch.Prepare(ctx, must(projects.Find(ctx, w.repo)), launch.Request{Workflow: workflow, Actor: "bo"}))
	_, _, err := w.engine.Launch.Start(ctx, plan)
	check(err)
	w.engine.Settle()
}

// poisonCache fills the cache from uncommitted work.
func (w *claimWorld) poisonCache() {
	if !w.hasCache {
		return
	}
	w.do(w.repo, "touch unsaved")
	w.runAside("poison")
	w.do(w.repo, "rm unsaved")
	if w.callsGhost {
		claimTally.add("caches that are poisoned", 1)
	}
}

// takeWorkspace deletes the workspace of a run that stands still, or fills the pool. It does so once.
func (w *claimWorld) takeWorkspace(run *runs.Run) {
	if !w.isCrowded || run.Workspace == "" {
		return
	}
	w.isCrowded = false
	if w.dice.IntN(3) == 0 {
		w.story = append(w.story, "the workspace is deleted")
		check(os.RemoveAll(run.Workspace))
	} else {
		w.story = append(w.story, "the pool fills up")
		for range pool.Size {
			w.runAside("crowd")
		}
	}
	if must(w.engine.Runs.Get(w.Context(), run.ID)).Workspace == "" {
		claimTally.add("workspaces taken", 1)
	}
}
