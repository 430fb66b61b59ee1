package flow

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/templates"
)

// Consumed is an artifact that a step gets, with the attempt that kept it.
type Consumed struct {
	Artifact
	Node string `json:"node"`
	Run  string `json:"run"`
	Step int    `json:"step"`
}

// IsFrom reports whether the file was kept by the producer that consumes knows by a name, or by a node within it.
func (c Consumed) IsFrom(producer string) bool {
	node := c.Node
	for strings.HasPrefix(node, "../") {
		node = node[len("../"):]
	}
	return node == producer || strings.HasPrefix(node, producer+"/")
}

// CrossesACall reports whether the file was kept in another run than the one that consumes it.
func (c Consumed) CrossesACall() bool { return strings.Contains(c.Node, "/") }

// ArtifactSet is what one attempt kept.
type ArtifactSet struct {
	Files []Consumed `json:"files"`
	// Globs are the node's artifacts. An earlier file that matches them is replaced by this set, or is gone if the set lacks it.
	Globs  []string  `json:"globs,omitempty"`
	KeptAt time.Time `json:"kept_at,omitzero"`
	// OnlyAdds is set for a step with sources. It never saw the earlier files, so it cannot have removed one.
	OnlyAdds bool `json:"only_adds,omitempty"`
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

// under names the set's nodes as the caller knows them.
func (set ArtifactSet) under(call string) ArtifactSet {
	set.Files = slices.Clone(set.Files)
	for i := range set.Files {
		set.Files[i].Node = call + "/" + set.Files[i].Node
	}
	return set
}

func latestOf(sets []ArtifactSet) (latest Binding) {
	byPath := map[string]Consumed{}
	for _, set := range sets {
		if !set.OnlyAdds {
			maps.DeleteFunc(byPath, func(path string, _ Consumed) bool { return templates.MatchesAny(set.Globs, path) })
		}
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

func pathsOf(files []Consumed) map[string]bool {
	paths := make(map[string]bool, len(files))
	for _, file := range files {
		paths[file.Path] = true
	}
	return paths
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
