package engine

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
	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// Project is a folder with a .sluice folder in it, or one that could have.
type Project struct {
	Root string
	// url is set if the folder is only a copy of a remote's repository.
	url string
	// dir is where the user is, which paths are relative to.
	dir string
	// repoErr says why the project has no repository.
	repo    git.Repo
	repoErr error
	source  templates.Source
	// tip is set when the files come from the tracked branch, as a server's do.
	tip *tip
}

// FindProject returns the project that dir is in: the nearest folder with .sluice, else the repository, else dir.
func FindProject(ctx context.Context, dir string) (*Project, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	p := &Project{Root: dir, dir: dir}
	if p.repo, p.repoErr = git.Find(ctx, dir); p.repoErr == nil {
		p.Root = p.repo.WorkTree
		_ = p.repo.SettleMove(ctx) // If it fails, the next move of a branch tries again and says why.
	}
	for at := dir; ; at = filepath.Dir(at) {
		if info, err := os.Stat(filepath.Join(at, templates.ProjectDir)); err == nil && info.IsDir() {
			p.Root = at
			break
		}
		if at == p.repo.WorkTree || at == filepath.Dir(at) {
			break
		}
	}
	p.source = templates.Dir(p.Root)
	return p, nil
}

// key is what the project's runs and secrets are stored under.
func (p *Project) key() string { return cmp.Or(p.url, p.Root) }

// Exists reports whether the folder is a repository or has workflows.
func (p *Project) Exists() bool {
	_, err := os.Stat(filepath.Join(p.Root, templates.ProjectDir))
	return err == nil || p.IsRepository()
}

// IsRepository reports whether the project is in a git work tree.
func (p *Project) IsRepository() bool { return p.repoErr == nil }

// prefix returns the project's folder within its repository.
func (p *Project) prefix() string {
	if prefix, err := filepath.Rel(p.repo.WorkTree, p.Root); err == nil && prefix != "." {
		return prefix
	}
	return ""
}

// locate tells a workflow's name from a path, and makes a path relative to the project where it can be.
func (p *Project) locate(workflow string) (string, bool) {
	if p.tip != nil || !templates.IsYAML(workflow) && !strings.Contains(workflow, "/") {
		return workflow, false
	}
	file := workflow
	if !filepath.IsAbs(file) {
		file = filepath.Join(p.dir, file)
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

// forUser rewrites the paths in diagnostics so that they lead from where the user is.
func (p *Project) forUser(problems yamldoc.Diagnostics) yamldoc.Diagnostics {
	for i, problem := range problems {
		if file, err := filepath.Rel(p.dir, filepath.Join(p.Root, problem.File)); err == nil && !filepath.IsAbs(problem.File) {
			problems[i].File = file
		}
	}
	return problems
}

// pin returns the version of a workflow that a run would have. Only a served project's comes with its commit.
func (p *Project) pin(ctx context.Context, workflow string, draft map[string][]byte) (inForce, error) {
	if p.tip != nil && draft == nil {
		current, err := p.inForce(ctx, workflow)
		if current.isUnfit {
			return inForce{}, current.problems
		}
		return current, err
	}
	version, err := p.load(workflow, draft)
	return inForce{Version: version}, err
}

// load reads a workflow as it is written, with a draft's files in the place of the project's.
func (p *Project) load(workflow string, draft map[string][]byte) (*pin.Version, error) {
	name, isFile := p.locate(workflow)
	version, err := pin.Load(templates.Overlay{Source: p.source, Files: draft}, name, isFile)
	if problems, ok := errors.AsType[yamldoc.Diagnostics](err); ok {
		return nil, p.forUser(problems)
	}
	return version, err
}

// FileOf returns the absolute path of a workflow that is given by name or by path.
func (p *Project) FileOf(workflow string) (string, error) {
	file, isFile := p.locate(workflow)
	if !isFile {
		loader, err := templates.NewLoader(p.source)
		if err == nil {
			file, err = loader.Path(file)
		}
		if err != nil {
			return "", err
		}
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(p.Root, file)
	}
	return file, nil
}

// WorkflowNames lists the project's workflows.
func (p *Project) WorkflowNames() ([]string, error) {
	loader, err := templates.NewLoader(p.source)
	if err != nil {
		return nil, err
	}
	return loader.Names(), nil
}

// Summary describes a valid workflow.
type Summary struct {
	Name         string   `json:"name"`
	File         string   `json:"file"`
	Nodes        int      `json:"nodes"`
	CriticalPath []string `json:"critical_path"`
	Concurrency  int      `json:"concurrency"`
	// Proved names the invariants that guard a node of it. With OnlyCalled, they hold only when another workflow calls it.
	Proved     []string `json:"proved"`
	OnlyCalled bool     `json:"only_called,omitempty"`
}

// Validation is the result of checking workflows, with the project file and the policies.
type Validation struct {
	Valid       bool                `json:"valid"`
	Workflows   []Summary           `json:"workflows"`
	Rules       int                 `json:"rules"`
	Diagnostics yamldoc.Diagnostics `json:"diagnostics"`
	// Notices tell what means something else than it did, in agent-spine files.
	Notices []convert.Notice `json:"notices,omitempty"`
	// IdleInvariants names those that guard no node of any workflow. Only a check of all the workflows has them.
	IdleInvariants []string `json:"idle_invariants,omitempty"`
}

// Validate checks the given workflows, or all. It stores and runs nothing.
func (p *Project) Validate(workflows []string) (*Validation, error) {
	result, err := p.validate(workflows)
	if _, isRefusal := errors.AsType[Refusal](err); p.tip != nil && !isRefusal {
		err = asMistake(err)
	}
	return result, err
}

func (p *Project) validate(workflows []string) (*Validation, error) {
	loader, rules, err := pin.Open(p.source)
	if err != nil {
		return nil, err
	}
	all := len(workflows) == 0
	if all {
		if workflows = loader.Names(); len(workflows) == 0 {
			return nil, refuse("there are no workflows in %s; sluice init writes a first one", cmp.Or(p.url, filepath.Join(p.Root, templates.WorkflowsDir)))
		}
	}
	result := &Validation{Workflows: []Summary{}, Rules: rules.Len()}
	var loaded []*templates.Workflow
	for _, workflow := range workflows {
		file, isFile := p.locate(workflow)
		if all {
			file, isFile = workflow, false
		}
		if !isFile {
			if file, err = loader.Path(file); err != nil {
				return nil, err
			}
		}
		w, err := loader.Load(file)
		if err != nil {
			return nil, err
		}
		loaded, result.Notices = append(loaded, w), append(result.Notices, p.noticesOf(w)...)
		proof := rules.Prove(w, loader)
		// Whoever names a workflow asks whether it can run.
		if !all && proof.IfStarted != nil {
			w.Breaches = proof.IfStarted
		}
		if w.IsSound() && w.Breaches == nil {
			result.Workflows = append(result.Workflows, Summary{w.Name, file, len(w.Order), templates.IDs(w.CriticalPath()), w.Concurrency, append([]string{}, proof.Held...), proof.IfStarted != nil})
		}
	}
	result.Diagnostics = append(yamldoc.Diagnostics{}, p.forUser(loader.Problems())...)
	if result.Valid = len(result.Diagnostics) == 0; result.Valid && all {
		result.IdleInvariants = rules.Idle(loaded)
	}
	return result, nil
}
