package launch

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/usertext"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// The note is part of the run's first event, which lists of runs read.
const mostEditedFiles, mostEditMistakes = 20, 10

// noteIgnoredEdit records that the run's commit has edited the workflow. A server runs the tracked branch's version all the same,
// and the author of the edit would otherwise take the run for a test of it.
func (svc *Service) noteIgnoredEdit(ctx context.Context, plan *PreparedRun) error {
	p := plan.project
	origin := &plan.Origin
	if p.Tip == nil || plan.rewound != nil || origin.Draft || origin.Commit == "" || origin.Commit == p.Tip.Commit {
		return nil
	}
	files, err := plan.editedFiles(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	masker, err := svc.Secrets.Masker(ctx, origin.Project)
	if err != nil {
		return fmt.Errorf("loading the project's secrets: %w", err)
	}
	clean := func(text string) string { return usertext.Storable(masker.Text(text)) }
	edit := &flow.IgnoredEdit{}
	for _, file := range files[:min(len(files), mostEditedFiles)] {
		edit.Files = append(edit.Files, clean(file))
	}
	// The files are masked as they are read, since a mistake may quote only a part of a secret.
	_, loadErr := pin.Load(maskedSource{Source: p.At(origin.Commit).Source, mask: masker.Text}, origin.Workflow, false)
	mistakes, _ := errors.AsType[yamldoc.Diagnostics](projects.AsMistake(loadErr)) // A workflow that was deleted has none.
	for _, mistake := range mistakes[:min(len(mistakes), mostEditMistakes)] {
		mistake.File = clean(mistake.File)
		mistake.Message = clean(mistake.Message)
		mistake.Hint = clean(mistake.Hint)
		mistake.Source = clean(mistake.Source)
		edit.Mistakes = append(edit.Mistakes, mistake)
	}
	origin.IgnoredEdit = edit
	return nil
}

// editedFiles lists the workflow's files that the run's commit has changed since it left the tracked branch.
// A branch that is merely behind has edited nothing.
func (plan *PreparedRun) editedFiles(ctx context.Context) ([]string, error) {
	p := plan.project
	commit := plan.Origin.Commit
	fork := p.Repo.Fork(ctx, p.Tip.Commit, commit)
	if fork == commit {
		return nil, nil
	}
	changed, err := p.Repo.ChangedFiles(ctx, fork, commit, p.Prefix())
	if err != nil {
		return nil, err
	}
	edited := p.At(commit).Source
	return slices.DeleteFunc(changed, func(file string) bool {
		inForce, isPinned := plan.Version.Files[file]
		if !isPinned {
			isNewPolicy := path.Dir(file) == templates.PoliciesDir
			isNewProjectFile := path.Dir(file) == templates.ProjectDir && templates.NameOf(file) == "project"
			return !isNewPolicy && !isNewProjectFile
		}
		// The tracked branch may have made the same edit meanwhile.
		text, err := edited.Read(file)
		return err == nil && string(text) == inForce
	}), nil
}

// maskedSource reads a project's files with their secrets masked.
type maskedSource struct {
	templates.Source
	mask func(string) string
}

// Read implements templates.Source.
func (s maskedSource) Read(name string) ([]byte, error) {
	text, err := s.Source.Read(name)
	if err != nil {
		return nil, err
	}
	return []byte(s.mask(string(text))), nil
}
