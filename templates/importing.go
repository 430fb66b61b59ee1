package templates

import (
	"fmt"
	"maps"
	"slices"

	"sluice/templates/actions"
	"sluice/templates/convert"
	"sluice/templates/spine"
	"sluice/templates/yamldoc"
)

// Imported is another tool's workflow in Sluice's language.
type Imported struct {
	Text    string           `json:"text"`
	Notices []convert.Notice `json:"notices"`
}

// Import converts an agent-spine file or a GitHub Actions workflow, for the loader's project. What it returns is
// valid. Mistakes come back as yamldoc.Diagnostics, at the lines of the source.
func (l *Loader) Import(path string, data []byte) (*Imported, error) {
	f := yamldoc.Parse(path, data)
	var result *convert.Result
	switch {
	case len(f.Problems) > 0:
	case spine.Recognises(f.Root):
		result = l.convertSpine(f)
	case actions.Recognises(f.Root):
		result = actions.Convert(f)
	case len(f.Root.Get("nodes").Entries()) > 0:
		return nil, fmt.Errorf("%s is a Sluice workflow already", path)
	default:
		return nil, fmt.Errorf("%s is neither an agent-spine file, which has a list of nodes, "+
			"nor a GitHub Actions workflow, which has jobs", path)
	}
	if len(f.Problems) == 0 {
		// What the project gives a capability as inputs is for validate to judge, once the workflow is in it.
		project := *l.Project
		project.Capabilities = nil
		f.Root = result.Root
		alone := &Loader{
			Project:     &project,
			source:      l.source,
			locks:       lockOrder{},
			texts:       map[string]*yamldoc.File{},
			pinnedRoles: map[string]bool{},
		}
		(&checker{Workflow: &Workflow{Name: NameOf(path), File: f}, loader: alone}).check()
	}
	if len(f.Problems) > 0 {
		return nil, f.Problems.Sorted()
	}
	text := result.Text()
	if problems := yamldoc.Parse(path, []byte(text)).Problems; len(problems) > 0 {
		return nil, fmt.Errorf("the workflow that %s gives cannot be read: %s", path, problems[0].Message)
	}
	return &Imported{text, append([]convert.Notice{}, result.Notices...)}, nil
}

func (l *Loader) convertSpine(f *yamldoc.File) *convert.Result {
	return spine.Convert(f, spine.Project{
		Quotas:   slices.Collect(maps.Keys(l.Project.Quotas)),
		Channels: l.Project.Notify.ForPeople(),
	})
}

// readSpine replaces the values of an agent-spine file by those of its workflow. The text stays, so that a run pins,
// and a diagnostic shows, what its author wrote.
func (l *Loader) readSpine(f *yamldoc.File) []convert.Notice {
	if !spine.Recognises(f.Root) {
		return nil
	}
	result := l.convertSpine(f)
	f.Root = result.Root
	if len(f.Problems) > 0 {
		f.Root = nil
		return nil
	}
	// Nobody reads the result before it runs, and a misspelt key may have been a gate.
	for _, key := range result.Unknown {
		const hint = "correct or remove it; sluice import prints the workflow without it"
		f.Report(key, fmt.Sprintf("unknown key %.80q in an agent-spine file", key.Text), hint)
	}
	return result.Notices
}
