package projects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects/projectref"
	"sluice/templates"
)

// fetchTimeout is how long a request waits for a fetch of commits that another server has seen.
const fetchTimeout = 10 * time.Second

// AtTip returns a registered project as it is at the tip of its tracked branch. The project file there may name another branch.
func (svc *Service) AtTip(ctx context.Context, project projectref.Project) (*Project, error) {
	p, err := svc.AtLocalTip(ctx, project)
	if err != nil || p.URL == "" {
		return p, err
	}
	observed, err := svc.Store.ObservedRefs(ctx, project.Path)
	if err != nil {
		return nil, err
	}
	newest := observed.Branches[observed.Tracked]
	if newest == "" || newest == p.Tip.Commit || p.Repo.Has(ctx, newest) {
		return p, nil
	}
	// A server must not run under rules that another server knows to have changed.
	briefly, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if err := svc.Fetch(briefly, project); err != nil {
		return nil, Unreadable{errs.Refusef("project %s has newer commits than this server could fetch: %v", project.Name, err)}
	}
	return svc.AtLocalTip(ctx, project)
}

// AtTipByName is AtTip for the registered project with a name. It returns the registration even if the project cannot be read.
func (svc *Service) AtTipByName(ctx context.Context, name string) (projectref.Project, *Project, error) {
	project, err := svc.ByName(ctx, name)
	if err != nil {
		return project, nil, err
	}
	p, err := svc.AtTip(ctx, project)
	return project, p, err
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
	folder := svc.Home.Folder(path)
	found, err := Find(ctx, folder)
	if err != nil {
		return nil, errs.Refusef("%s cannot be read: %v", folder, err)
	}
	found.key = path
	project, err := svc.AsServed(ctx, found)
	if err != nil {
		return nil, err
	}
	return svc.AtTip(ctx, project)
}

// Unreadable is the refusal of a project whose tracked branch cannot be read. It may pass.
type Unreadable struct{ error }

// Unwrap returns the refusal.
func (u Unreadable) Unwrap() error { return u.error }

// AtLocalTip is AtTip without a fetch. This machine's mirror of a remote may be behind another server's.
func (svc *Service) AtLocalTip(ctx context.Context, project projectref.Project) (*Project, error) {
	p, err := svc.readTrackedBranch(ctx, project)
	if err != nil {
		return nil, Unreadable{errs.Refusef("project %s cannot be read: %v", project.Name, err)}
	}
	return p, nil
}

// readTrackedBranch reads the registered branch, and then the branch that the project file there names, if that is another.
func (svc *Service) readTrackedBranch(ctx context.Context, project projectref.Project) (*Project, error) {
	p, err := svc.readBranch(ctx, project.Path, project.Branch)
	if err != nil {
		return nil, err
	}
	branch := p.Tip.namedBranch
	// A mistake in the project file must not put another branch's rules in force, so the last known branch stays.
	if p.Tip.isBranchUnknown {
		observed, err := svc.Store.ObservedRefs(ctx, p.Key())
		if err != nil {
			return nil, err
		}
		branch = observed.Tracked
	}
	if branch == "" || branch == p.Tip.Branch {
		return p, nil
	}
	return svc.readBranch(ctx, p.Key(), branch)
}

// branchWatch remembers the last look at a branch.
type branchWatch struct {
	mutex    sync.Mutex
	lookedAt time.Time
	project  *Project
}

func (svc *Service) readBranch(ctx context.Context, root, branch string) (*Project, error) {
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
	watch.project = p
	watch.lookedAt = now
	return p, nil
}

// lookAt returns the project at a branch's tip. If the branch has not moved, that is last, with all that it has cached.
func (svc *Service) lookAt(ctx context.Context, root, branch string, last *Project) (*Project, error) {
	// A project that has moved is opened afresh.
	if last != nil && last.URL == "" && last.Root != svc.Home.Folder(root) {
		last = nil
	}
	if last != nil && last.Repo.IsStillAt(branch, last.Tip.Commit) {
		return last, nil
	}
	repository := last
	if repository == nil {
		opened, err := svc.openRepository(ctx, root)
		if err != nil {
			return nil, err
		}
		repository = opened
	}
	commit, err := repository.Repo.Tip(ctx, branch)
	if err != nil && isMissingFolder(repository.Root) {
		return nil, folderGone(repository.Root)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; sluice projects track chooses another", err)
	}
	if last != nil && last.Tip.Commit == commit {
		return last, nil
	}
	p := repository.At(commit)
	p.Tip.Branch = branch
	p.Tip.service = svc
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return nil, err
	}
	if loader.Project.Branch != branch {
		p.Tip.namedBranch = loader.Project.Branch
		p.Tip.isBranchUnknown = loader.Project.Branch == "" && len(loader.Problems()) > 0
	}
	return p, nil
}

// openRepository returns the project with a path or a URL, with its repository and as yet no files.
func (svc *Service) openRepository(ctx context.Context, key string) (*Project, error) {
	root := svc.Home.Folder(key)
	if _, err := os.Stat(root); err != nil && home.IsRemote(key) {
		return nil, errors.New("this machine has no copy yet; a server fetches one as it starts")
	}
	if isMissingFolder(root) {
		return nil, folderGone(root)
	}
	repo, err := git.Find(ctx, root)
	if err != nil {
		return nil, err
	}
	_ = repo.SettleMove(ctx) // If it fails, the next move of a branch tries again and says why.
	if home.IsRemote(key) {
		return &Project{Root: repo.WorkTree, Dir: repo.WorkTree, URL: key, Repo: repo, key: key}, nil
	}
	if err := svc.noteFolder(ctx, key); err != nil {
		return nil, err
	}
	return &Project{Root: root, Dir: root, Repo: repo, key: key}, nil
}

func folderGone(path string) error {
	return fmt.Errorf("its folder %s is gone; if it has moved, sluice projects move says where to", path)
}

// isMissingFolder reports whether a path leads to nothing, or to a file.
func isMissingFolder(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	}
	return !info.IsDir()
}
