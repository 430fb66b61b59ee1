package flow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sluice/templates"
)

// artifactView works out which artifacts a step gets, and which ones a request shows.
type artifactView struct{ *runView }

// producersFor lists the nodes of this workflow whose artifacts a node gets: those that it consumes, and if it ships, all before it.
func (v artifactView) producersFor(n *templates.Node) []*templates.Node {
	if len(v.nodes.producers) == 0 || !shipsArtifacts(n) {
		return n.Producers
	}
	return slices.DeleteFunc(v.nodes.producers.sorted(), func(other *templates.Node) bool { return !v.Workflow.Precedes(other, n) })
}

// shownFor lists the artifacts that a node's own request is about.
func (v artifactView) shownFor(n *templates.Node) []Consumed {
	var consumed []Consumed
	if tasks := v.node(n).Tasks; len(tasks) > 0 {
		consumed = tasks[0].Action.Consumes
	}
	if !shipsArtifacts(n) {
		return consumed
	}
	return withOthers(consumed, v.before(n).Files)
}

// shownByApproval lists the artifacts that have been made so far for the nodes after an approval.
func (v artifactView) shownByApproval(approval *templates.Node) []Consumed {
	named, bound := nodeSet{}, nodeSet{}
	if len(v.nodes.producers) > 0 {
		for _, later := range templates.Following(approval) {
			for _, producer := range later.Producers {
				named[producer] = true
			}
			if shipsArtifacts(later) {
				maps.Copy(bound, setOf(v.producersFor(later)))
			}
		}
	}
	var consumed []Consumed
	for _, producer := range named.sorted() {
		if !v.Workflow.Precedes(approval, producer) {
			kept, _ := v.keptBy(templates.Producer{Node: producer}) // What is made later is asked about then.
			consumed = append(consumed, kept...)
		}
	}
	if !leadsToShipping(v.callStack(approval)) {
		return consumed
	}
	beside := v.sets(func(n *templates.Node) bool { return bound[n] && !v.Workflow.Precedes(approval, n) })
	return withOthers(withOthers(consumed, latestOf(beside).Files), v.before(approval).Files)
}

// setsAt lists what a node kept in its latest visit, and what the workflows that it called kept in the same workspace.
func (v artifactView) setsAt(n *templates.Node) (sets []ArtifactSet) {
	s := v.node(n)
	if s.Phase != Settled || s.Ended == NodeSkipped || s.Ended == NodeNotReached {
		return nil
	}
	for _, task := range s.Tasks {
		if task.Child != nil {
			for _, set := range task.Child.Artifacts {
				sets = append(sets, set.under(n.ID))
			}
		}
		if task.Result == nil || len(task.Result.Artifacts) == 0 {
			continue
		}
		set := ArtifactSet{Globs: n.Artifacts, KeptAt: task.Result.KeptAt, IsShippedByName: n.IsShippedByName, OnlyAdds: n.HasSources()}
		for _, artifact := range task.Result.Artifacts {
			set.Files = append(set.Files, Consumed{artifact, n.ID, cmp.Or(task.From, v.State.Origin.ID), task.Step})
		}
		sets = append(sets, set)
	}
	if n.FansOut() {
		slices.SortStableFunc(sets, func(a, b ArtifactSet) int { return a.KeptAt.Compare(b.KeptAt) })
	}
	return sets
}

// sets lists what some of this workflow's nodes kept, the earliest first.
func (v artifactView) sets(include func(*templates.Node) bool) []ArtifactSet {
	type producer struct {
		node *templates.Node
		sets []ArtifactSet
		at   time.Time
	}
	var producers []producer
	for _, n := range v.inRunningOrder(v.nodes.producers) {
		if !include(n) {
			continue
		}
		sets := v.setsAt(n)
		if len(sets) == 0 {
			continue
		}
		// The clock orders only the nodes that ran side by side, since the clocks of two machines may disagree.
		at := sets[len(sets)-1].KeptAt
		for _, earlier := range producers {
			if earlier.at.After(at) && v.Workflow.Precedes(earlier.node, n) {
				at = earlier.at
			}
		}
		producers = append(producers, producer{n, sets, at})
	}
	slices.SortStableFunc(producers, func(a, b producer) int { return a.at.Compare(b.at) })
	var all []ArtifactSet
	for _, k := range producers {
		all = append(all, k.sets...)
	}
	return all
}

// before returns the artifacts of the nodes that lead to a node, in this workflow and in its callers.
func (v artifactView) before(n *templates.Node) Binding {
	var sets []ArtifactSet
	for _, at := range slices.Backward(v.callStack(n)) {
		isEarlier := func(other *templates.Node) bool { return at.run.Workflow.Precedes(other, at.node) }
		sets = append(sets, at.run.artifacts().sets(isEarlier)...)
	}
	return latestOf(sets)
}

// binding returns what a node's next attempt is bound to beyond what it consumes, or nil.
func (v artifactView) binding(n *templates.Node, action Action) *Binding {
	if !n.Kind.StartsProcess() || len(v.nodes.producers)+len(v.world.Callers) == 0 {
		return nil
	}
	stack := v.callStack(n)
	ships := v.isPartOfShipping(n)
	if !ships && !leadsToShipping(stack) {
		return nil
	}
	binding := v.before(n)
	if len(binding.Files) == 0 {
		return nil
	}
	binding.IsFirst = !v.node(n).Acting
	for _, at := range stack {
		if !ships {
			binding.Ignored = union(binding.Ignored, at.run.artifacts().parallelGlobs(at.node))
		}
		// The legs of a group with sources share the workspace.
		if !ships && at.node.FansOut() {
			binding.Ignored = union(binding.Ignored, at.node.AllArtifacts())
		}
	}
	// The items of a for_each must not undo each other's work.
	if n.FansOut() {
		binding.Ignored = union(binding.Ignored, n.Artifacts)
	}
	consumed := pathsOf(action.Consumes)
	binding.Files = slices.DeleteFunc(binding.Files, func(file Consumed) bool {
		return consumed[file.Path] || templates.MatchesAny(binding.Ignored, file.Path)
	})
	return &binding
}

// buildName names a run step that keeps artifacts for a step that ships, by the calls that lead to it; or returns "".
// The items of a for_each share their folders, and a checkout is the user's, so neither is ever cleaned.
func (v artifactView) buildName(n *templates.Node) (name string) {
	if !n.Kind.Builds() || len(n.Artifacts) == 0 || n.Ships() || v.State.Origin.Workspace.Kind == templates.InPlace {
		return ""
	}
	stack := v.callStack(n)
	if !leadsToShipping(stack) {
		return ""
	}
	for _, at := range stack {
		if at.node.FansOut() {
			return ""
		}
		name = "/" + at.node.ID + name
	}
	return name
}

// isPartOfShipping reports whether a step ships, or a call around it does.
// A call that merges is left out: its steps build and check the change, and the merge is what ships.
func (v artifactView) isPartOfShipping(n *templates.Node) bool {
	if n.ShipsArtifacts() {
		return true
	}
	return len(v.world.Callers) > 0 && slices.ContainsFunc(v.callStack(n)[1:], func(at frame) bool { return isShippingCall(at.node) })
}

func leadsToShipping(stack []frame) bool {
	return slices.ContainsFunc(stack, func(at frame) bool { return at.node.LeadsToShipping })
}

// parallelGlobs lists the artifacts of the nodes that come neither before nor after a node.
func (v artifactView) parallelGlobs(n *templates.Node) (globs []string) {
	for _, other := range v.nodes.mayKeepArtifacts {
		if other == n || v.Workflow.Precedes(other, n) || v.Workflow.Precedes(n, other) {
			continue
		}
		globs = union(globs, other.AllArtifacts())
	}
	return globs
}
