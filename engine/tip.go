package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/store"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// tip is the commit that a served project's files are read from. It is a templates.Source.
type tip struct {
	repo                   git.Repo
	prefix, branch, commit string
	// onward is the branch that the project file at this commit names, if that is another.
	onward string
	// isUnsure is set if that file cannot be read far enough to say.
	isUnsure bool
	// A commit never changes, so what is read from it is kept.
	files, folders, versions sync.Map
	// engine knows the last good version of each workflow, if this is the tracked branch.
	engine *Engine
}

// remember keeps results but not errors, which may pass.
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

func (t *tip) Read(name string) ([]byte, error) {
	return remember(&t.files, name, func() ([]byte, error) {
		return t.repo.ReadFile(context.Background(), t.commit, path.Join(t.prefix, name), yamldoc.MaxBytes+1)
	})
}

func (t *tip) List(dir string) ([]string, error) {
	return remember(&t.folders, dir, func() (paths []string, err error) {
		names, err := t.repo.ListFiles(context.Background(), t.commit, path.Join(t.prefix, dir))
		for _, name := range names {
			if templates.IsListed(name) {
				paths = append(paths, path.Join(dir, name))
			}
		}
		slices.Sort(paths)
		return paths, err
	})
}

func (t *tip) version(name string) (*pin.Version, error) {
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
	return result.version, cmp.Or(result.mistakes, asMistake(err))
}

// faultyFiles lists the files that the mistakes of the workflows are in.
func (t *tip) faultyFiles() (files []string) {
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

func (t *tip) brokenWorkflows() (names []string) {
	files, _ := t.List(templates.WorkflowsDir) // A folder that cannot be listed is a mistake wherever a workflow is read.
	for _, file := range files {
		if _, err := t.version(templates.NameOf(file)); err != nil {
			names = append(names, templates.NameOf(file))
		}
	}
	return slices.Compact(names)
}

// asMistake reports a file that cannot be read from the commit as a mistake in the project's files.
func asMistake(err error) error {
	_, isMissing := errors.AsType[templates.NoWorkflow](err)
	if _, isMistake := errors.AsType[yamldoc.Diagnostics](err); err == nil || isMissing || isMistake {
		return err
	}
	return yamldoc.Diagnostics{{File: templates.ProjectDir, Line: 1, Column: 1, Message: err.Error()}}
}

// branchWatch remembers the last look at a branch.
type branchWatch struct {
	mutex    sync.Mutex
	lookedAt time.Time
	project  *Project
}

// Tip returns a registered project as it is at the tip of its tracked branch. The project file there may name another branch.
func (e *Engine) Tip(ctx context.Context, project store.Project) (*Project, error) {
	p, err := e.lastSeen(ctx, project)
	if err != nil || p.url == "" {
		return p, err
	}
	// A server must not run under rules that another knows to have changed.
	seen, err := e.store.ObservedRefs(ctx, project.Path)
	if newest := seen.Branches[seen.Tracked]; err != nil || newest == "" || newest == p.tip.commit || p.repo.Has(ctx, newest) {
		return p, err
	}
	briefly, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := e.fetch(briefly, project); err != nil {
		return nil, Unreadable{refuse("project %s has newer commits than this server could fetch: %v", project.Name, err)}
	}
	return e.lastSeen(ctx, project)
}

// Unreadable is the refusal of a project whose tracked branch cannot be read. It may pass.
type Unreadable struct{ error }

// Unwrap returns the refusal.
func (u Unreadable) Unwrap() error { return u.error }

// lastSeen is Tip as this machine has it.
func (e *Engine) lastSeen(ctx context.Context, project store.Project) (*Project, error) {
	p, err := e.tipOf(ctx, project.Path, project.Branch)
	if err == nil {
		p, err = e.goOnward(ctx, p)
	}
	if err != nil {
		return nil, Unreadable{refuse("project %s cannot be read: %v", project.Name, err)}
	}
	return p, nil
}

// goOnward does not let a mistake in the project file put another branch's rules in force.
func (e *Engine) goOnward(ctx context.Context, p *Project) (*Project, error) {
	branch := p.tip.onward
	if p.tip.isUnsure {
		seen, err := e.store.ObservedRefs(ctx, p.key())
		if branch = seen.Tracked; err != nil {
			return nil, err
		}
	}
	if branch == "" || branch == p.tip.branch {
		return p, nil
	}
	return e.tipOf(ctx, p.key(), branch)
}

func (e *Engine) tipOf(ctx context.Context, root, branch string) (*Project, error) {
	asked := time.Now()
	key := [2]string{root, branch}
	known, _ := e.tips.LoadOrStore(key, &branchWatch{})
	watch := known.(*branchWatch)
	watch.mutex.Lock()
	defer watch.mutex.Unlock()
	// A look that began after the question answers it, so callers at the same moment share one git process.
	if watch.lookedAt.After(asked) {
		return watch.project, nil
	}
	now := time.Now()
	p, err := e.lookAt(ctx, root, branch, watch.project)
	if err != nil {
		e.tips.Delete(key)
		return nil, err
	}
	watch.project, watch.lookedAt = p, now
	return p, nil
}

func (e *Engine) lookAt(ctx context.Context, root, branch string, last *Project) (*Project, error) {
	if last != nil && last.repo.IsStillAt(branch, last.tip.commit) {
		return last, nil
	}
	p, err := e.openRepository(ctx, root, last)
	if err != nil {
		return nil, err
	}
	commit, err := p.repo.Tip(ctx, branch)
	if err != nil && isMissingFolder(p.Root) {
		return nil, fmt.Errorf("its folder %s is gone", p.Root)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; sluice projects track chooses another", err)
	}
	if last != nil && last.tip.commit == commit {
		return last, nil
	}
	p.tip = &tip{repo: p.repo, prefix: p.prefix(), branch: branch, commit: commit, engine: e}
	p.source = p.tip
	loader, err := templates.NewLoader(p.source)
	if err == nil && loader.Project.Branch != branch {
		p.tip.onward, p.tip.isUnsure = loader.Project.Branch, loader.Project.Branch == "" && len(loader.Problems()) > 0
	}
	return p, err
}

func (e *Engine) openRepository(ctx context.Context, key string, last *Project) (p *Project, err error) {
	if last != nil {
		return &Project{Root: last.Root, url: last.url, dir: last.dir, repo: last.repo}, nil
	}
	p = &Project{Root: e.config.Home.Folder(key)}
	if _, missing := os.Stat(p.Root); missing != nil && home.IsRemote(key) {
		return nil, errors.New("this machine has no copy yet; a server fetches one as it starts")
	}
	if isMissingFolder(p.Root) {
		return nil, fmt.Errorf("its folder %s is gone", p.Root)
	}
	if p.repo, err = git.Find(ctx, p.Root); home.IsRemote(key) {
		p.Root, p.url = p.repo.WorkTree, key
	}
	if err == nil {
		_ = p.repo.SettleMove(ctx) // If it fails, the next move of a branch tries again and says why.
	}
	p.dir = p.Root
	return p, err
}
