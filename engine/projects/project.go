package projects

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/git"
	"sluice/engine/pin"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Project is a folder with a .sluice folder in it, or a folder that could have one.
type Project struct {
	Root string
	// URL is set if the folder is only a mirror of a remote's repository.
	URL string
	// Dir is where the user is. The paths that they give, and are shown, lead from there.
	Dir  string
	Repo git.Repo
	// RepoErr says why the project has no repository, if it has none.
	RepoErr error
	// Source reads the project's files.
	Source templates.Source
	// Tip is set when the files come from a commit, as a server's do, and not from the disk.
	Tip *Tip

	// key is "" until the service has identified the project.
	key string
}

// Find returns the project that dir is in: the nearest folder with .sluice, else the repository, else dir itself.
func Find(ctx context.Context, dir string) (*Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	p := &Project{Root: dir, Dir: dir}
	p.Repo, p.RepoErr = git.Find(ctx, dir)
	if p.RepoErr == nil {
		p.Root = p.Repo.WorkTree
		_ = p.Repo.SettleMove(ctx) // If it fails, the next move of a branch tries again and says why.
	}
	for at := dir; ; at = filepath.Dir(at) {
		if info, err := os.Stat(filepath.Join(at, templates.ProjectDir)); err == nil && info.IsDir() {
			p.Root = at
			break
		}
		if at == p.Repo.WorkTree || at == filepath.Dir(at) {
			break
		}
	}
	p.Source = templates.Dir(p.Root)
	return p, nil
}

// Key is what the project's runs and secrets are stored under. For a project from Find, call Service.Identify first.
func (p *Project) Key() string { return cmp.Or(p.key, p.Root) }

// Exists reports whether the folder is a repository or has workflows.
func (p *Project) Exists() bool {
	_, err := os.Stat(filepath.Join(p.Root, templates.ProjectDir))
	return err == nil || p.IsRepository()
}

// IsRepository reports whether the project is in a git work tree.
func (p *Project) IsRepository() bool { return p.RepoErr == nil }

// Prefix returns the project's folder within its repository.
func (p *Project) Prefix() string {
	if prefix, err := filepath.Rel(p.Repo.WorkTree, p.Root); err == nil && prefix != "." {
		return prefix
	}
	return ""
}

// Locate reports whether a workflow is given by its path, and not by its name.
// It returns the name, or else the path, from the project's folder where that is possible.
func (p *Project) Locate(workflow string) (string, bool) {
	if p.Tip != nil || !templates.IsYAML(workflow) && !strings.Contains(workflow, "/") {
		return workflow, false
	}
	file := workflow
	if !filepath.IsAbs(file) {
		file = filepath.Join(p.Dir, file)
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		file = filepath.Join(dir, filepath.Base(file))
	}
	if _, err := os.Stat(file); err != nil && !strings.Contains(workflow, "/") {
		return templates.NameOf(workflow), false // ci.yaml, said of a file that is not here, means ci.
	}
	if inside, err := filepath.Rel(p.Root, file); err == nil && filepath.IsLocal(inside) {
		return inside, true
	}
	return file, true
}

// ForUser rewrites the paths in diagnostics so that they lead from where the user is.
func (p *Project) ForUser(problems yamldoc.Diagnostics) yamldoc.Diagnostics {
	for i, problem := range problems {
		problems[i].File = p.pathForUser(problem.File)
	}
	return problems
}

func (p *Project) pathForUser(file string) string {
	relative, err := filepath.Rel(p.Dir, filepath.Join(p.Root, file))
	if err != nil || filepath.IsAbs(file) {
		return file
	}
	return relative
}

// Pin returns the version of a workflow that a run would have. It has a commit only if the project is served.
func (p *Project) Pin(ctx context.Context, workflow string, draft map[string][]byte) (Effective, error) {
	if p.Tip == nil || draft != nil {
		version, err := p.Load(workflow, draft)
		return Effective{Version: version}, err
	}
	effective, err := p.Effective(ctx, workflow)
	if effective.IsIncompatible {
		return Effective{}, effective.Problems
	}
	return effective, err
}

// Load reads a workflow as it is written, with a draft's files in the place of the project's.
func (p *Project) Load(workflow string, draft map[string][]byte) (*pin.Version, error) {
	name, isFile := p.Locate(workflow)
	version, err := pin.Load(templates.Overlay{Source: p.Source, Files: draft}, name, isFile)
	if problems, ok := errors.AsType[yamldoc.Diagnostics](err); ok {
		return nil, p.ForUser(problems)
	}
	return version, err
}

// FileOf returns the absolute path of a workflow that is given by name or by path.
func (p *Project) FileOf(workflow string) (string, error) {
	file, isPath := p.Locate(workflow)
	if !isPath {
		loader, err := templates.NewLoader(p.Source)
		if err != nil {
			return "", err
		}
		if file, err = loader.Path(file); err != nil {
			return "", err
		}
	}
	if filepath.IsAbs(file) {
		return file, nil
	}
	return filepath.Join(p.Root, file), nil
}

// WorkflowNames lists the project's workflows.
func (p *Project) WorkflowNames() ([]string, error) {
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return nil, err
	}
	return loader.Names(), nil
}

// LacksLFS reports whether the project keeps files in Git LFS, and this machine cannot get them.
func (p *Project) LacksLFS(ctx context.Context) bool {
	if p.Tip != nil {
		return p.Repo.LacksLFS(ctx, p.Tip.Commit)
	}
	return p.IsRepository() && p.Repo.LacksLFS(ctx, "HEAD")
}

// Limits returns those in the project file, as far as it can be read.
func (p *Project) Limits() templates.Limits {
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return templates.Limits{}
	}
	return loader.Project.Limits
}
