package engine

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"sluice/templates"
	"sluice/templates/convert"
)

// Import converts another tool's workflow, in a file that is given by its path from where the user is.
func (p *Project) Import(file string) (*templates.Imported, error) {
	data, err := templates.Dir(p.dir).Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refuse("there is no file %s", file)
	}
	if err != nil {
		return nil, err
	}
	loader, err := templates.NewLoader(p.source)
	if err != nil {
		return nil, err
	}
	return loader.Import(file, data)
}

// Notices tells what means something else than it did, in the agent-spine files that the run would read.
func (plan *Plan) Notices() (all []convert.Notice) {
	for _, w := range plan.version.Entry.Workflow.WithCalled() {
		all = append(all, plan.project.noticesOf(w)...)
	}
	return all
}

// noticesOf returns a workflow's notices, with paths that lead from where the user is.
func (p *Project) noticesOf(w *templates.Workflow) []convert.Notice {
	notices := slices.Clone(w.Notices)
	for i, notice := range notices {
		if file, err := filepath.Rel(p.dir, filepath.Join(p.Root, notice.File)); err == nil && !filepath.IsAbs(notice.File) {
			notices[i].File = file
		}
	}
	return notices
}
