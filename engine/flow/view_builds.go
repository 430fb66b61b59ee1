package flow

import (
	"cmp"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// PastStep is a check or a build, with all that it takes for a merge to run it again.
// A build is a run step that does not ship, and that left artifacts or ignored files, or ran ahead of a check without editing a file.
type PastStep struct {
	CheckResult
	IsBuild bool `json:"build,omitempty"`
	// IsEdit is set on a build that is part of making the change: it changed tracked files, and is not idempotent.
	IsEdit bool `json:"edit,omitempty"`
	// LeftNothing is set on a build that left no file. It may have built an image, or found a cache up to date.
	LeftNothing bool `json:"left_nothing,omitempty"`
	// HasArtifacts is set if the build kept some. IsOutdated is set if it ran with other inputs, or another command, before a rewind.
	HasArtifacts bool `json:"has_artifacts,omitempty"`
	IsOutdated   bool `json:"outdated,omitempty"`
	// RanFirstOn is the tree of its first visit, if it has had several in this workspace.
	RanFirstOn string `json:"ran_first_on,omitempty"`
	// Outputs holds those of each item of a build, if a later step that may be repeated was given them.
	Outputs []expr.Values `json:"outputs,omitempty"`
	// KeptBy holds the attempts that kept a build's artifacts. A step in another run knows the build by them.
	KeptBy []AttemptRef `json:"kept_by,omitempty"`
}

// AttemptRef names an attempt among all runs.
type AttemptRef struct {
	Run  string `json:"run"`
	Step int    `json:"step"`
}

// HasKept reports whether an artifact is one that this build kept.
func (p PastStep) HasKept(file Consumed) bool {
	return slices.Contains(p.KeptBy, AttemptRef{Run: file.Run, Step: file.Step})
}

// isStale reports whether what a build left was made from other files than those of a tree.
// What an edit leaves on the side, such as its interpreter's cache, is not taken for a build of those files.
func (p PastStep) isStale(tree string) bool {
	if !p.IsBuild || p.IsEdit && !p.HasArtifacts {
		return false
	}
	return p.IsOutdated || p.Tree != "" && p.Tree != tree
}

// buildView works out which steps were builds, and which of them a merge must repeat.
type buildView struct{ *runView }

// buildAt describes a node's latest visit, if that was a build.
func (v buildView) buildAt(n *templates.Node) (build PastStep, isBuild bool) {
	s := v.node(n)
	if !n.Kind.Builds() || n.Ships() || s.Ended != NodeSucceeded {
		return build, false
	}
	build.IsBuild = true
	leftSomething := func(task *Task) bool { return task.Result.LeftFiles || len(task.Result.Artifacts) > 0 }
	build.LeftNothing = !slices.ContainsFunc(s.Tasks, leftSomething)
	build.CheckResult = v.evidence().howToRepeat(n)
	lastStep := 0
	for _, task := range s.Tasks {
		result := task.Result
		isBuild = isBuild || result.isOfABuild()
		build.HasArtifacts = build.HasArtifacts || len(result.Artifacts) > 0
		build.IsEdit = build.IsEdit || result.Edited && !n.IsIdempotent()
		build.IsOutdated = build.IsOutdated || result.IsStale
		build.Outputs = append(build.Outputs, result.Outputs)
		if len(result.Artifacts) > 0 {
			build.KeptBy = append(build.KeptBy, AttemptRef{Run: cmp.Or(task.From, v.State.Origin.ID), Step: task.Step})
		}
		if task.Step > lastStep {
			lastStep = task.Step
			build.Tree = result.Tree
		}
	}
	if !isBuild {
		return build, false
	}
	if !v.feedsARepeatedStep(n) {
		build.Outputs = nil
	}
	// A dangerous command was approved for the run's own files only, whatever the node says of itself.
	isDangerous := slices.ContainsFunc(build.Actions, func(action Action) bool { return v.policy().facts(n, action).Step.Hazard != "" })
	build.HasEffects = !n.IsIdempotent() || isDangerous
	return build, true
}

// feedsARepeatedStep reports whether a node's outputs went into the action of a check, a call or another build.
func (v buildView) feedsARepeatedStep(n *templates.Node) bool {
	return slices.ContainsFunc(n.OutputReaders, func(reader *templates.Node) bool {
		isCheckOrCall := reader.Kind.Verifies() || reader.Kind.Calls()
		return (isCheckOrCall || v.nodes.builders[reader]) && !reader.Ships() && v.node(reader).Phase == Settled
	})
}

// pastSteps lists the checks and builds of the run, and of the workflows that it called, each after those that lead to it.
func (v buildView) pastSteps() (steps []PastStep) {
	nodes := setOf(v.nodes.mayCheck)
	for n := range v.nodes.builders {
		nodes[n] = true
	}
	for _, n := range v.inRunningOrder(nodes) {
		own := v.evidence().stepsAt(n)
		if build, isBuild := v.buildAt(n); isBuild {
			own = append(own, build)
		}
		for _, step := range own {
			step.RanFirstOn = cmp.Or(v.node(n).FirstTree, step.RanFirstOn)
			steps = append(steps, step)
		}
	}
	return steps
}

// stepsToRepeat lists what a merge runs on combined files: the builds, and the checks that passed on the run's own tree.
func (v buildView) stepsToRepeat() (steps []PastStep) {
	for _, caller := range slices.Backward(v.world.Callers) {
		steps = append(steps, caller.builds().pastSteps()...)
	}
	steps = append(steps, v.pastSteps()...)
	hasCaches := len(v.Project.CachesFor(v.rootRun().Workflow)) > 0
	var repeats []PastStep
	for _, step := range steps {
		switch {
		case !step.IsBuild && step.On(v.tree()) != Passed:
			continue
		case step.LeftNothing && !v.holdsTheChange(step.Tree):
			// It did not build the change, and may only have claimed a ticket.
			// With a cache, though, it may have found nothing to install, and the merge may have to empty that cache.
			if !hasCaches {
				continue
			}
			step.Tree = ""
		}
		repeats = append(repeats, step)
	}
	return repeats
}

// holdsTheChange reports whether no step has edited the files since they were those of a tree. A person may have.
func (v buildView) holdsTheChange(tree string) bool {
	wasEditedByHand := func(run *runView) bool { return slices.Contains(run.run().BeforeHandEdits, tree) }
	return tree == v.tree() || slices.ContainsFunc(v.withCallers(), wasEditedByHand)
}

// stepsFromACopy returns what counts here of a called run that had a workspace of its own:
// its checks of this run's very tree, and the builds that those needed or that a node of this run may consume.
func stepsFromACopy(steps []PastStep, tree string, mayBeConsumed bool) []PastStep {
	steps = slices.DeleteFunc(steps, func(step PastStep) bool { return !step.IsBuild && step.Tree != tree })
	if !mayBeConsumed && !slices.ContainsFunc(steps, func(step PastStep) bool { return !step.IsBuild }) {
		return nil
	}
	return steps
}

// tracksLeftovers reports whether a step must say if it left files outside the tree.
// That matters to a merge, which builds again, and to a step that ships what was built.
func (v buildView) tracksLeftovers(n *templates.Node) bool {
	if !n.Kind.StartsProcess() || v.State.Origin.Workspace.Kind != templates.Worktree {
		return false
	}
	return v.willDeliver() || leadsToShipping(v.callStack(n))
}

// willDeliver reports whether the run, or the one that called it, has a merge or a pull request for its worktree.
func (v buildView) willDeliver() bool {
	return v.rootRun().Workflow.Target != "" && v.State.Origin.Workspace.Kind == templates.Worktree
}

// completeBuildResult records whether a run step was a build, and which files it built from.
func (v buildView) completeBuildResult(n *templates.Node, task *Task, result *Result) {
	// A build that finds its earlier output up to date writes nothing, and the checks use that output all the same.
	if s := v.node(n); s.HasLeftFiles && !result.LeftFiles {
		result.LeftFiles = true
		result.LeftOnlyCaches = !s.HasLeftOutput
	}
	hasEdited := v.run().TreeSeq > task.Step
	if !result.isOfABuild() {
		result.MayHaveBuilt = !hasEdited && v.willDeliver() && v.leadsToCheck(n)
		if result.MayHaveBuilt {
			result.Tree = v.tree()
		}
		return
	}
	result.Edited = hasEdited
	if !result.LeftOnlyCaches || len(result.Artifacts) > 0 {
		result.Tree = v.tree()
	}
}

// leadsToCheck reports whether a check follows a node, in its own workflow or in one that called it.
func (v buildView) leadsToCheck(n *templates.Node) bool {
	isCheck := func(step *templates.Node) bool { return step.Kind.Verifies() }
	for _, at := range v.callStack(n) {
		for _, later := range templates.Following(at.node) {
			if later != at.node && later.IsOrCalls(isCheck) {
				return true
			}
		}
	}
	return false
}

func (r *Result) isOfABuild() bool {
	return r != nil && (r.LeftFiles || r.MayHaveBuilt || len(r.Artifacts) > 0)
}

// predatesHandEdit reports whether a person has changed the files since an attempt of this run began.
func (v buildView) predatesHandEdit(task *Task) bool {
	return task.From == "" && task.Step < v.run().HandEditSeq && task.Result.Tree != v.tree()
}

// hasBuiltFromSource reports whether an attempt left files that were made from the source. Caches do not count,
// nor does what an edit or a step that ships leaves on the side.
func hasBuiltFromSource(n *templates.Node, task *Task) bool {
	if task.Child != nil {
		isFromSource := func(step PastStep) bool { return step.IsBuild && step.Tree != "" && !step.IsEdit && !step.LeftNothing }
		return len(task.Child.Artifacts) > 0 || !isShippingCall(n) && slices.ContainsFunc(task.Child.Steps, isFromSource)
	}
	result := task.Result
	if !n.Kind.Builds() || !result.isOfABuild() {
		return false
	}
	if len(n.Artifacts) > 0 && len(result.Artifacts) > 0 {
		return true
	}
	isEdit := result.Edited && !n.IsIdempotent()
	return result.LeftFiles && !result.LeftOnlyCaches && !isEdit && !n.Ships()
}

// followsOldBuild reports whether a node comes after a build that the workflow would not give any more:
// a person has edited the files since, or a rewind has changed the inputs or the command.
func (v buildView) followsOldBuild(n *templates.Node) bool {
	for _, at := range v.callStack(n) {
		for builder := range at.run.nodes.builders {
			isOld := func(task *Task) bool {
				isBuild := task.Result != nil && hasBuiltFromSource(builder, task)
				return isBuild && (task.Result.IsStale || at.run.builds().predatesHandEdit(task))
			}
			if slices.ContainsFunc(at.run.node(builder).Tasks, isOld) && at.run.Workflow.Precedes(builder, at.node) {
				return true
			}
		}
	}
	return false
}

// completeCheckResult adds to a check's result which tree it saw, and whether the result really stands for that tree.
func (v buildView) completeCheckResult(n *templates.Node, task *Task, result *Result) {
	result.Tree = v.tree()
	result.OnOldBuild = result.OnOldBuild || v.followsOldBuild(n)
	filesChangedMeanwhile := v.run().TreeSeq > task.Step
	// A run that delivers keeps a finding about an old build, since its merge builds and checks again.
	result.IsStale = filesChangedMeanwhile || v.world.Fault != "" || result.OnOldBuild && !v.willDeliver()
}
