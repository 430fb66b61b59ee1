package flow

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/templates"
)

// ArtifactSet is what one attempt kept.
type ArtifactSet struct {
	Files []Consumed `json:"files"`
	// Globs are the node's artifacts. An earlier file that matches them is replaced by this set, or is gone if the set lacks it.
	Globs  []string  `json:"globs,omitempty"`
	KeptAt time.Time `json:"kept_at,omitzero"`
	// IsShippedByName is set if a step that ships names the node in its consumes.
	IsShippedByName bool `json:"shipped_by_name,omitempty"`
}

// Binding is the artifacts of the nodes before a step. A step that ships is bound to them without being told to be.
// So is each step on the way there, so that what is tested and what ships are the same bytes.
type Binding struct {
	// Files holds the latest version of each, in the order of their paths.
	Files []Consumed
	// Globs say where they lie.
	Globs []string
	// Unguarded says where a step may change them without saying so: the step that ships asks for them as they were kept.
	Unguarded []string
	// Ignored says where other steps, which may run at the same time, keep artifacts.
	Ignored []string
	// IsFirst is set on the first attempt of a visit. Later ones may meet files that it left.
	IsFirst bool
}

// artifactSetsAt lists what a node kept in its latest visit, and what the workflows that it called kept in the same workspace.
func (m *StateMachine) artifactSetsAt(n *templates.Node) (sets []ArtifactSet) {
	s := m.node(n)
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
		set := ArtifactSet{Globs: n.Artifacts, KeptAt: task.Result.KeptAt, IsShippedByName: n.IsShippedByName}
		for _, artifact := range task.Result.Artifacts {
			set.Files = append(set.Files, Consumed{artifact, n.ID, cmp.Or(task.From, m.State.Origin.ID), task.Step})
		}
		sets = append(sets, set)
	}
	if n.ForEach != nil {
		slices.SortStableFunc(sets, func(a, b ArtifactSet) int { return a.KeptAt.Compare(b.KeptAt) })
	}
	return sets
}

// under names the set's nodes as the caller knows them.
func (set ArtifactSet) under(call string) ArtifactSet {
	set.Files = slices.Clone(set.Files)
	for i := range set.Files {
		set.Files[i].Node = call + "/" + set.Files[i].Node
	}
	return set
}

// artifactSets lists what some of this workflow's nodes kept, the earliest first.
func (m *StateMachine) artifactSets(include func(*templates.Node) bool) []ArtifactSet {
	type keeper struct {
		node *templates.Node
		sets []ArtifactSet
		at   time.Time
	}
	var keepers []keeper
	for _, n := range m.inRunningOrder(m.keepers) {
		if !include(n) {
			continue
		}
		sets := m.artifactSetsAt(n)
		if len(sets) == 0 {
			continue
		}
		// The clock orders only the nodes that ran side by side, since the clocks of two machines may disagree.
		at := sets[len(sets)-1].KeptAt
		for _, earlier := range keepers {
			if earlier.at.After(at) && m.Workflow.Precedes(earlier.node, n) {
				at = earlier.at
			}
		}
		keepers = append(keepers, keeper{n, sets, at})
	}
	slices.SortStableFunc(keepers, func(a, b keeper) int { return a.at.Compare(b.at) })
	var all []ArtifactSet
	for _, k := range keepers {
		all = append(all, k.sets...)
	}
	return all
}

// position is a node of a run.
type position struct {
	run  *StateMachine
	node *templates.Node
}

// withCalls returns a node, and the calls around it that work in the same workspace, the innermost first.
func (m *StateMachine) withCalls(n *templates.Node) []position {
	positions := []position{{m, n}}
	inner := m
	for _, caller := range m.world.Callers {
		if inner.ownsWorkspace() {
			break
		}
		positions = append(positions, position{caller, inner.callIn(caller)})
		inner = caller
	}
	return positions
}

// artifactsBefore returns the artifacts of the nodes that lead to a node, in this workflow and in its callers.
func (m *StateMachine) artifactsBefore(n *templates.Node) Binding {
	var sets []ArtifactSet
	for _, at := range slices.Backward(m.withCalls(n)) {
		sets = append(sets, at.run.artifactSets(func(other *templates.Node) bool { return at.run.Workflow.Precedes(other, at.node) })...)
	}
	return latestOf(sets)
}

func latestOf(sets []ArtifactSet) (latest Binding) {
	byPath := map[string]Consumed{}
	for _, set := range sets {
		maps.DeleteFunc(byPath, func(path string, _ Consumed) bool { return templates.MatchesAny(set.Globs, path) })
		for _, file := range set.Files {
			byPath[file.Path] = file
		}
		latest.Globs = union(latest.Globs, set.Globs)
		if set.IsShippedByName {
			latest.Unguarded = union(latest.Unguarded, set.Globs)
		}
	}
	latest.Files = slices.SortedFunc(maps.Values(byPath), func(a, b Consumed) int { return strings.Compare(a.Path, b.Path) })
	return latest
}

func union(known, more []string) []string {
	for _, text := range more {
		if !slices.Contains(known, text) {
			known = append(known, text)
		}
	}
	return known
}

// digestWithin sums up the files that match some globs. It is "" if there are no globs.
func (b Binding) digestWithin(globs []string) string {
	if len(globs) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, file := range b.Files {
		if templates.MatchesAny(globs, file.Path) {
			hash.Write(canonical(file.Artifact))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// binding returns what a node's next attempt is bound to beyond what it consumes, or nil.
func (m *StateMachine) binding(n *templates.Node, action Action) *Binding {
	if !n.Kind.StartsProcess() || len(m.keepers)+len(m.world.Callers) == 0 {
		return nil
	}
	positions := m.withCalls(n)
	ships := m.isPartOfShipping(n)
	if !ships && !leadsToShipping(positions) {
		return nil
	}
	binding := m.artifactsBefore(n)
	if len(binding.Files) == 0 {
		return nil
	}
	binding.IsFirst = !m.node(n).Acting
	for _, at := range positions {
		if !ships {
			binding.Ignored = union(binding.Ignored, at.run.artifactGlobsBeside(at.node))
		}
	}
	// The items of a for_each must not undo each other's work.
	if n.ForEach != nil {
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
func (m *StateMachine) buildName(n *templates.Node) (name string) {
	if !n.Kind.Builds() || len(n.Artifacts) == 0 || n.ForEach != nil || n.Ships() || m.State.Origin.Workspace.Kind == templates.InPlace {
		return ""
	}
	positions := m.withCalls(n)
	if !leadsToShipping(positions) {
		return ""
	}
	for _, at := range positions {
		name = "/" + at.node.ID + name
	}
	return name
}

// isPartOfShipping reports whether a step ships, or a call around it does.
// A call that merges is left out: its steps build and check the change, and the merge is what ships.
func (m *StateMachine) isPartOfShipping(n *templates.Node) bool {
	if n.ShipsArtifacts() {
		return true
	}
	return len(m.world.Callers) > 0 && slices.ContainsFunc(m.withCalls(n)[1:], func(at position) bool { return isShippingCall(at.node) })
}

func isShippingCall(n *templates.Node) bool {
	return n.Called != nil && n.Ships() && n.Called.Target == ""
}

func leadsToShipping(positions []position) bool {
	return slices.ContainsFunc(positions, func(at position) bool { return at.node.LeadsToShipping })
}

func pathsOf(files []Consumed) map[string]bool {
	paths := make(map[string]bool, len(files))
	for _, file := range files {
		paths[file.Path] = true
	}
	return paths
}

// artifactGlobsBeside lists the artifacts of the nodes that come neither before nor after a node.
func (m *StateMachine) artifactGlobsBeside(n *templates.Node) (globs []string) {
	for _, other := range m.declaring {
		if other == n || m.Workflow.Precedes(other, n) || m.Workflow.Precedes(n, other) {
			continue
		}
		globs = union(globs, other.Artifacts)
		if other.Called == nil {
			continue
		}
		for _, called := range other.Called.WithCalled() {
			for _, inner := range called.Order {
				globs = union(globs, inner.Artifacts)
			}
		}
	}
	return globs
}
