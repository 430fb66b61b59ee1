package pin

import (
	"path"

	"sluice/templates"
)

// WithCurrentTerms returns an earlier version under the policies of a newer source, and under the terms in its project file.
// The workflows, and all that says how they build and deploy, stay as they were.
func WithCurrentTerms(earlier *Version, current templates.Source) (*Version, error) {
	loader, _, err := Open(current)
	if err != nil {
		return nil, err
	}
	if problems := loader.Problems(); len(problems) > 0 {
		return nil, problems
	}
	files := templates.Files{}
	for name, text := range earlier.Files {
		if path.Dir(name) != templates.PoliciesDir {
			files[name] = text
		}
	}
	for name, text := range loader.Files() {
		switch path.Dir(name) {
		case templates.PoliciesDir:
			files[name] = text
		case templates.ProjectDir:
			files[templates.CurrentTermsFile] = text
		}
	}
	version, err := Load(files, earlier.Entry.Workflow.File.Path, true)
	if err == nil && version.IfStarted != nil {
		return nil, version.IfStarted
	}
	return version, err
}
