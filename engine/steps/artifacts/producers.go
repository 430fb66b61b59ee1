package artifacts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/templates"
)

// Producer is a step that kept artifacts.
type Producer struct {
	// File is the node's workflow, and Path names the node by the calls that lead to it, as a launch's BuildName does.
	File, Path string
	Node       *templates.Node
	Item       int
	// Ships is set if the step ships, or a call around it does.
	Ships bool
}

// Producers holds, by path, the step that made each artifact which is brought into a new workspace.
// A step that runs again removes what it made before, and in a new workspace only this tells it which files those are.
type Producers map[string]Producer

// Note is called before a step's artifacts are brought back to a folder. The latest step comes first, so the earliest remains.
// A file that is there already is the tree's or setup's, and belongs to no step.
func (p Producers) Note(producer Producer, artifacts []flow.Artifact, dir string) {
	for _, artifact := range artifacts {
		_, isNoted := p[artifact.Path]
		_, err := os.Lstat(filepath.Join(dir, artifact.Path))
		if isNoted || errors.Is(err, fs.ErrNotExist) {
			p[artifact.Path] = producer
		}
	}
}

// Save writes the lists that the steps would have left, had they run in the workspace of this owner.
func (p Producers) Save(dir home.Dir, owner string) error {
	lists := map[string][]string{}
	for name, producer := range p {
		if producer.Ships || producer.Node == nil {
			continue
		}
		list := additionsList(dir, owner, producer.File, producer.Node.ID, producer.Item)
		if templates.MatchesAny(producer.Node.Artifacts, name) {
			list = dir.Created(owner, producer.Path)
		}
		lists[list] = append(lists[list], name)
	}
	for list, names := range lists {
		if err := writeList(list, names); err != nil {
			return err
		}
	}
	return nil
}
