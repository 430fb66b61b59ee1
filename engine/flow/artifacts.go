package flow

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/templates"
)

// Consumed is an artifact that a step gets, with the attempt that kept it.
type Consumed struct {
	Artifact
	Node string `json:"node"`
	Run  string `json:"run"`
	Step int    `json:"step"`
}

// keptBy lists the artifacts of a node's latest visit, which must have succeeded.
func (m *StateMachine) keptBy(producer *templates.Node) (kept []Consumed, err error) {
	s := m.node(producer)
	if s.Ended != NodeSucceeded {
		return nil, fmt.Errorf("consumes: %s has not succeeded, so its artifacts are not used", producer.ID)
	}
	// The items of a for_each share a workspace, so several can keep the same file.
	seen := map[Artifact]bool{}
	for _, task := range s.Tasks {
		for _, artifact := range cmp.Or(task.Result, &Result{}).Artifacts {
			if !seen[artifact] {
				seen[artifact], kept = true, append(kept, Consumed{artifact, producer.ID, cmp.Or(task.From, m.State.Origin.ID), task.Step})
			}
		}
	}
	return kept, nil
}

// consumed lists the files that a node's step is to get.
func (m *StateMachine) consumed(n *templates.Node) (all []Consumed, err error) {
	if len(n.Producers) == 0 {
		return nil, nil
	}
	byPath := map[string]Consumed{}
	for _, producer := range n.Producers {
		kept, err := m.keptBy(producer)
		if err != nil {
			return nil, err
		}
		for _, artifact := range kept {
			if other, isTaken := byPath[artifact.Path]; isTaken && other.SHA256 != artifact.SHA256 {
				return nil, fmt.Errorf("consumes: %s was kept twice with different contents, by %s and by %s", artifact.Path, other.Node, artifact.Node)
			}
			byPath[artifact.Path] = artifact
		}
		all = append(all, kept...)
	}
	return all, nil
}

// producersFor lists the nodes of this workflow whose artifacts a node gets: those that it consumes, and if it ships, all before it.
func (m *StateMachine) producersFor(n *templates.Node) []*templates.Node {
	if len(m.keepers) == 0 || !n.IsOrCalls((*templates.Node).ShipsArtifacts) {
		return n.Producers
	}
	return slices.DeleteFunc(m.keepers.sorted(), func(other *templates.Node) bool { return !m.Workflow.Precedes(other, n) })
}

// artifactsShown lists the artifacts that a node's own request is about.
func (m *StateMachine) artifactsShown(n *templates.Node) []Consumed {
	var consumed []Consumed
	if tasks := m.node(n).Tasks; len(tasks) > 0 {
		consumed = tasks[0].Action.Consumes
	}
	if !n.IsOrCalls((*templates.Node).ShipsArtifacts) {
		return consumed
	}
	return withOthers(consumed, m.artifactsBefore(n).Files)
}

// artifactsShownBy lists the artifacts that have been made so far for the nodes after an approval.
func (m *StateMachine) artifactsShownBy(approval *templates.Node) []Consumed {
	named, bound := nodeSet{}, nodeSet{}
	if len(m.keepers) > 0 {
		for _, later := range templates.Following(approval) {
			for _, producer := range later.Producers {
				named[producer] = true
			}
			if later.IsOrCalls((*templates.Node).ShipsArtifacts) {
				maps.Copy(bound, setOf(m.producersFor(later)))
			}
		}
	}
	var consumed []Consumed
	for _, producer := range named.sorted() {
		if !m.Workflow.Precedes(approval, producer) {
			kept, _ := m.keptBy(producer) // What is made later is asked about then.
			consumed = append(consumed, kept...)
		}
	}
	if !leadsToShipping(m.withCalls(approval)) {
		return consumed
	}
	beside := m.artifactSets(func(n *templates.Node) bool { return bound[n] && !m.Workflow.Precedes(approval, n) })
	return withOthers(withOthers(consumed, latestOf(beside).Files), m.artifactsBefore(approval).Files)
}

// withOthers adds the files whose paths a list lacks.
func withOthers(files, others []Consumed) []Consumed {
	known := pathsOf(files)
	files = slices.Clip(files)
	for _, other := range others {
		if !known[other.Path] {
			files = append(files, other)
		}
	}
	return files
}

// digestsByProducer sums up artifacts by the node that kept them, or that called the workflow which did.
func digestsByProducer(artifacts []Consumed) (digests map[string]string) {
	for _, artifact := range artifacts {
		if digests == nil {
			digests = map[string]string{}
		}
		producer, _, _ := strings.Cut(artifact.Node, "/")
		digests[producer] = fmt.Sprintf("%x", sha256.Sum256(canonical([]any{digests[producer], artifact.Artifact})))
	}
	return digests
}
