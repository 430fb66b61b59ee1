package authoring

import (
	"errors"
	"io/fs"

	"sluice/engine/errs"
	"sluice/engine/projects"
	"sluice/templates"
)

// Import converts another tool's workflow, in a file that is given by its path from where the user is.
func Import(p *projects.Project, file string) (*templates.Imported, error) {
	data, err := templates.Dir(p.Dir).Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.Refusef("there is no file %s", file)
	}
	if err != nil {
		return nil, err
	}
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return nil, err
	}
	return loader.Import(file, data)
}
