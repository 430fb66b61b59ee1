package flow

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"sluice/templates"
)

// This file works out what consumes gives a step. The artifacts may come from a node beside the step, from within a call or
// a group, from around the step's own group, or from the consumes of the call that the step is in.

// keptBy lists the artifacts of a producer's latest visit, which must have succeeded.
func (v artifactView) keptBy(producer templates.Producer) (kept []Consumed, err error) {
	if producer.Levels > 0 {
		return v.State.Origin.Group.PassedIn[producer.Name()], nil
	}
	n := producer.Node
	if v.node(n).Ended != NodeSucceeded {
		return nil, fmt.Errorf("consumes: %s has not succeeded, so its artifacts are not used", n.ID)
	}
	// The items of a for_each share a workspace, so several can keep the same file.
	type keptFile struct {
		Artifact
		node string
	}
	seen := map[keptFile]bool{}
	for _, task := range v.node(n).Tasks {
		for _, file := range v.keptByTask(producer, task) {
			if key := (keptFile{file.Artifact, file.Node}); !seen[key] {
				seen[key] = true
				kept = append(kept, file)
			}
		}
	}
	return kept, nil
}

func (v artifactView) keptByTask(producer templates.Producer, task *Task) (kept []Consumed) {
	id := producer.Node.ID
	if task.Child == nil {
		for _, artifact := range cmp.Or(task.Result, &Result{}).Artifacts {
			kept = append(kept, Consumed{artifact, id, cmp.Or(task.From, v.State.Origin.ID), task.Step})
		}
		return kept
	}
	for _, file := range task.Child.Consumable {
		file.Node = id + "/" + file.Node
		if file.IsFrom(producer.Name()) {
			kept = append(kept, file)
		}
	}
	return kept
}

// consumable lists what the nodes of a run have kept, in whichever workspace.
func (v artifactView) consumable() (files []Consumed) {
	for _, n := range v.nodes.mayKeepArtifacts {
		kept, _ := v.keptBy(templates.Producer{Node: n}) // A node that has not succeeded gives nothing.
		files = append(files, kept...)
	}
	return files
}

// consumed lists the files that a node's step is to get, or every step of the workflow that it calls.
func (v artifactView) consumed(n *templates.Node) (all []Consumed, err error) {
	byPath := map[string]Consumed{}
	for _, producer := range n.Consumed {
		kept, err := v.keptBy(producer)
		if err != nil {
			return nil, err
		}
		if len(kept) == 0 && n.Kind.Calls() {
			return nil, fmt.Errorf("consumes: %s kept no file", producer.Name())
		}
		for _, artifact := range kept {
			if other, isTaken := byPath[artifact.Path]; isTaken && other.SHA256 != artifact.SHA256 {
				const format = "consumes: %s was kept twice with different contents, by %s and by %s"
				return nil, fmt.Errorf(format, artifact.Path, other.Node, artifact.Node)
			}
			byPath[artifact.Path] = artifact
		}
		all = append(all, kept...)
	}
	return withOthers(all, v.fromCaller(n)), nil
}

// fromCaller lists what the call around a node consumes, except for the files that an earlier node of this run has kept anew.
func (v artifactView) fromCaller(n *templates.Node) []Consumed {
	given := v.State.Origin.Consumes
	if given == nil || !n.Kind.StartsProcess() && !n.Kind.Calls() {
		return nil
	}
	files := slices.Clone(given.Files)
	for _, set := range v.sets(func(other *templates.Node) bool { return v.Workflow.Precedes(other, n) }) {
		files = slices.DeleteFunc(files, func(file Consumed) bool { return templates.MatchesAny(set.Globs, file.Path) })
	}
	return files
}

// passedIn returns the artifacts that the nodes of a group consume from around it, by the name under their consumes.
func (v artifactView) passedIn(group *templates.Node) (map[string][]Consumed, error) {
	if len(group.PassedIn) == 0 {
		return nil, nil
	}
	byName := map[string][]Consumed{}
	for _, producer := range group.PassedIn {
		producer.Levels-- // It was counted from within the group.
		kept, err := v.keptBy(producer)
		if err != nil {
			return nil, err
		}
		byName[producer.Name()] = asSeenFromWithin(kept)
	}
	return byName, nil
}

// givenToCallee returns what every step of a called run gets, or nil.
func givenToCallee(caller *Origin, call *templates.Node, action Action) *ArtifactSet {
	if len(action.Consumes) == 0 {
		return nil
	}
	given := &ArtifactSet{Files: asSeenFromWithin(action.Consumes)}
	if caller.Consumes != nil {
		given.Globs = slices.Clone(caller.Consumes.Globs)
	}
	for _, producer := range call.Consumed {
		given.Globs = union(given.Globs, producer.Globs())
	}
	return given
}

// asSeenFromWithin names the nodes of some artifacts as a called run knows them, such as ../build.
func asSeenFromWithin(files []Consumed) []Consumed {
	files = slices.Clone(files)
	for i := range files {
		files[i].Node = path.Join("..", files[i].Node)
	}
	return files
}
