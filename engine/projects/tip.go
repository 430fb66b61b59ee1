package projects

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

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/store"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Tip is the commit that a served project's files are read from. It is a templates.Source.
type Tip struct {
	repo           git.Repo
	prefix         string
	Branch, Commit string
	// onward is the branch that the project file at this commit names, if that is another.
	onward string
	// isUnsure is set if that file cannot be read far enough to say.
	isUnsure bool
	// A commit never changes, so what is read from it is kept.
	files, folders, versions sync.Map
	// service knows the last good version of each workflow, if this is the tracked branch.
	service *Service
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

func (t *Tip) Read(name string) ([]byte, error) {
	return remember(&t.files, name, func() ([]byte, error) {
		return t.repo.ReadFile(context.Background(), t.Commit, path.Join(t.prefix, name), yamldoc.MaxBytes+1)
	})
}

func (t *Tip) List(dir string) ([]string, error) {
	return remember(&t.folders, dir, func() (paths []string, err error) {
		names, err := t.repo.ListFiles(context.Background(), t.Commit, path.Join(t.prefix, dir))
		for _, name := range names {
			if templates.IsListed(name) {
				paths = append(paths, path.Join(dir, name))
			}
		}
		slices.Sort(paths)
		return paths, err
	})
}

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
	return result.version, cmp.Or(result.mistakes, AsMistake(err))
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

// AsMistake reports a file that cannot be read from the commit as a mistake in the project's files.
func AsMistake(err error) error {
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

// AtTip returns a registered project as it is at the tip of its tracked branch. The project file there may name another branch.
func (svc *Service) AtTip(ctx context.Context, project store.Project) (*Project, error) {
	p, err := svc.AtLocalTip(ctx, project)
	if err != nil || p.URL == "" {
		return p, err
	}
	// A server must not run under rules that another knows to have changed.
	seen, err := svc.Store.ObservedRefs(ctx, project.Path)
	if newest := seen.Branches[seen.Tracked]; err != nil || newest == "" || newest == p.Tip.Commit || p.Repo.Has(ctx, newest) {
		return p, err
	}
	briefly, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := svc.Fetch(briefly, project); err != nil {
		return nil, Unreadable{errs.Refusef("project %s has newer commits than this server could fetch: %v", project.Name, err)}
	}
	return svc.AtLocalTip(ctx, project)
}

// Unreadable is the refusal of a project whose tracked branch cannot be read. It may pass.
type Unreadable struct{ error }

// Unwrap returns the refusal.
func (u Unreadable) Unwrap() error { return u.error }

// AtLocalTip is Tip as this machine has it.
func (svc *Service) AtLocalTip(ctx context.Context, project store.Project) (*Project, error) {
	p, err := svc.tipOf(ctx, project.Path, project.Branch)
	if err == nil {
		p, err = svc.goOnward(ctx, p)
	}
	if err != nil {
		return nil, Unreadable{errs.Refusef("project %s cannot be read: %v", project.Name, err)}
	}
	return p, nil
}

// goOnward does not let a mistake in the project file put another branch's rules in force.
func (svc *Service) goOnward(ctx context.Context, p *Project) (*Project, error) {
	branch := p.Tip.onward
	if p.Tip.isUnsure {
		seen, err := svc.Store.ObservedRefs(ctx, p.Key())
		if branch = seen.Tracked; err != nil {
			return nil, err
		}
	}
	if branch == "" || branch == p.Tip.Branch {
		return p, nil
	}
	return svc.tipOf(ctx, p.Key(), branch)
}

func (svc *Service) tipOf(ctx context.Context, root, branch string) (*Project, error) {
	asked := time.Now()
	key := [2]string{root, branch}
	known, _ := svc.tips.LoadOrStore(key, &branchWatch{})
	watch := known.(*branchWatch)
	watch.mutex.Lock()
	defer watch.mutex.Unlock()
	// A look that began after the question answers it, so callers at the same moment share one git process.
	if watch.lookedAt.After(asked) {
		return watch.project, nil
	}
	now := time.Now()
	p, err := svc.lookAt(ctx, root, branch, watch.project)
	if err != nil {
		svc.tips.Delete(key)
		return nil, err
	}
	watch.project, watch.lookedAt = p, now
	return p, nil
}

func (svc *Service) lookAt(ctx context.Context, root, branch string, last *Project) (*Project, error) {
	if last != nil && last.Repo.IsStillAt(branch, last.Tip.Commit) {
		return last, nil
	}
	p, err := svc.openRepository(ctx, root, last)
	if err != nil {
		return nil, err
	}
	commit, err := p.Repo.Tip(ctx, branch)
	if err != nil && isMissingFolder(p.Root) {
		return nil, fmt.Errorf("its folder %s is gone", p.Root)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; sluice projects track chooses another", err)
	}
	if last != nil && last.Tip.Commit == commit {
		return last, nil
	}
	p.Tip = &Tip{repo: p.Repo, prefix: p.Prefix(), Branch: branch, Commit: commit, service: svc}
	p.Source = p.Tip
	loader, err := templates.NewLoader(p.Source)
	if err == nil && loader.Project.Branch != branch {
		p.Tip.onward, p.Tip.isUnsure = loader.Project.Branch, loader.Project.Branch == "" && len(loader.Problems()) > 0
	}
	return p, err
}

func (svc *Service) openRepository(ctx context.Context, key string, last *Project) (p *Project, err error) {
	if last != nil {
		return &Project{Root: last.Root, URL: last.URL, Dir: last.Dir, Repo: last.Repo}, nil
	}
	p = &Project{Root: svc.Home.Folder(key)}
	if _, missing := os.Stat(p.Root); missing != nil && home.IsRemote(key) {
		return nil, errors.New("this machine has no copy yet; a server fetches one as it starts")
	}
	if isMissingFolder(p.Root) {
		return nil, fmt.Errorf("its folder %s is gone", p.Root)
	}
	if p.Repo, err = git.Find(ctx, p.Root); home.IsRemote(key) {
		p.Root, p.URL = p.Repo.WorkTree, key
	}
	if err == nil {
		_ = p.Repo.SettleMove(ctx) // If it fails, the next move of a branch tries again and says why.
	}
	p.Dir = p.Root
	return p, err
}

// AtTipByPath returns the project at a path as a server has it, or would have it.
func (svc *Service) AtTipByPath(ctx context.Context, path string) (*Project, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(registry.Paths(), path); i >= 0 {
		return svc.AtTip(ctx, registry[i])
	}
	found, err := Find(ctx, path)
	if err != nil {
		return nil, errs.Refusef("%s cannot be read: %v", path, err)
	}
	project, err := svc.AsServed(ctx, found)
	if err != nil {
		return nil, err
	}
	return svc.AtTip(ctx, project)
}

func (svc *Service) AtTipByName(ctx context.Context, name string) (store.Project, *Project, error) {
	project, err := svc.ByName(ctx, name)
	if err != nil {
		return project, nil, err
	}
	p, err := svc.AtTip(ctx, project)
	return project, p, err
}

// At returns the project as it is at another commit of its repository.
func (p *Project) At(commit string) *Project {
	at := *p
	at.Tip = &Tip{repo: p.Repo, prefix: p.Prefix(), Commit: commit}
	at.Source = at.Tip
	return &at
}
