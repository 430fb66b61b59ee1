package projects

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"sluice/engine/git"
	"sluice/engine/pin"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Tip is the commit that a served project's files are read from. It is a templates.Source.
type Tip struct {
	// Branch is "" for a commit that was asked for by its id.
	Branch, Commit string

	repo git.Repo
	// prefix is the project's folder within the repository.
	prefix string
	// namedBranch is the branch that the project file at this commit says to track, if that is another branch.
	namedBranch string
	// isBranchUnknown is set if the project file has mistakes, and may name a branch that could not be read.
	isBranchUnknown bool
	// A commit never changes, so what is read from it is kept.
	files, folders, versions sync.Map
	// service knows the last valid version of each workflow. It is set only for the tracked branch.
	service *Service
}

// remember caches what find returns under a key. It does not cache an error, which may pass.
func remember[T any](known *sync.Map, key string, find func() (T, error)) (T, error) {
	if value, ok := known.Load(key); ok {
		return value.(T), nil
	}
	value, err := find()
	if err == nil {
		known.Store(key, value)
	}
	return value, err
}

// Read implements templates.Source.
func (t *Tip) Read(name string) ([]byte, error) {
	return remember(&t.files, name, func() ([]byte, error) {
		return t.repo.ReadFile(context.Background(), t.Commit, path.Join(t.prefix, name), yamldoc.MaxBytes+1)
	})
}

// List implements templates.Source.
func (t *Tip) List(dir string) ([]string, error) {
	return remember(&t.folders, dir, func() (paths []string, err error) {
		names, err := t.repo.ListFiles(context.Background(), t.Commit, path.Join(t.prefix, dir))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if templates.IsListed(name) {
				paths = append(paths, path.Join(dir, name))
			}
		}
		slices.Sort(paths)
		return paths, nil
	})
}

// version returns a workflow as it is at this commit. Its mistakes are cached too, since they do not pass.
func (t *Tip) version(name string) (*pin.Version, error) {
	type loaded struct {
		version  *pin.Version
		mistakes error
	}
	result, err := remember(&t.versions, name, func() (loaded, error) {
		version, err := pin.Load(t, name, false)
		if errors.As(err, new(yamldoc.Diagnostics)) {
			return loaded{mistakes: err}, nil
		}
		return loaded{version: version}, err
	})
	if err != nil {
		return nil, AsMistake(err)
	}
	return result.version, result.mistakes
}

// FaultyFiles lists the files that the mistakes of the workflows are in.
func (t *Tip) FaultyFiles() (files []string) {
	for _, name := range t.brokenWorkflows() {
		_, err := t.version(name)
		problems, _ := errors.AsType[yamldoc.Diagnostics](err)
		for _, problem := range problems {
			files = append(files, problem.File)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (t *Tip) brokenWorkflows() (names []string) {
	files, _ := t.List(templates.WorkflowsDir) // A folder that cannot be listed is a mistake wherever a workflow is read.
	for _, file := range files {
		if _, err := t.version(templates.NameOf(file)); err != nil {
			names = append(names, templates.NameOf(file))
		}
	}
	return slices.Compact(names)
}

// AsMistake turns the error of a file that cannot be read from a commit into a mistake in the project's files.
func AsMistake(err error) error {
	if err == nil || errors.As(err, new(templates.NoWorkflow)) || errors.As(err, new(yamldoc.Diagnostics)) {
		return err
	}
	return yamldoc.Diagnostics{{File: templates.ProjectDir, Line: 1, Column: 1, Message: err.Error()}}
}

// At returns the project as it is at another commit of its repository.
func (p *Project) At(commit string) *Project {
	at := *p
	at.Tip = &Tip{Commit: commit, repo: p.Repo, prefix: p.Prefix()}
	at.Source = at.Tip
	return &at
}
