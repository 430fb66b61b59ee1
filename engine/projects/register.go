package projects

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/projects/projectref"
	"sluice/engine/sandbox"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
)

// AddRequest is a request to register a project.
type AddRequest struct {
	// Path is a folder, or the URL of a remote. Credential is that remote's key or token.
	Path       string `json:"path"`
	Credential string `json:"credential,omitempty"`
	Name       string `json:"name,omitempty"`
	Branch     string `json:"branch,omitempty"`
	HostAccess bool   `json:"host_access,omitempty"`
}

// Add registers a remote, or the project that a path is in.
func (svc *Service) Add(ctx context.Context, by access.Caller, wanted AddRequest) (Served, error) {
	if problem := sandbox.Check(false); problem != nil && !wanted.HostAccess {
		const refusal = "this machine has no sandbox (%v), so it cannot isolate a project; if you trust this one, add it with --host-access"
		return Served{}, errs.Refusef(refusal, problem)
	}
	found, err := svc.locateNew(ctx, wanted)
	if err != nil {
		return Served{}, err
	}
	project, err := svc.registrationOf(ctx, found, wanted)
	if err != nil {
		return Served{}, err
	}
	if found.credential != "" {
		if err := svc.Secrets.SetUnchecked(ctx, by, project.Path, workspace.RemoteCredential, found.credential); err != nil {
			return Served{}, err
		}
	}
	entries := []auditlog.Entry{svc.AuditEntry("project_added", by, project)}
	if wanted.HostAccess {
		project.HostAccess = true
		entries = append(entries, svc.hostAccessEntry(by, project))
	}
	err = svc.Store.AddProject(ctx, project, entries...)
	svc.hostAccess.forget()
	if errors.Is(err, store.ErrTaken) {
		return Served{}, errs.Refusef("there is a project named %s already; choose another name", project.Name)
	}
	if err != nil {
		return Served{}, err
	}
	if err := svc.recordFirstLook(ctx, project); err != nil {
		return Served{}, err
	}
	return svc.describe(ctx, project), nil
}

// location is where a new project is.
type location struct {
	// key is what the project is stored under. path is its folder, or its remote's URL.
	key, path string
	// credential is a remote's key or token, as git or ssh takes it.
	credential string
	// defaultBranch finds the branch to track if none is named.
	defaultBranch func(context.Context) (string, error)
}

func (svc *Service) locateNew(ctx context.Context, wanted AddRequest) (location, error) {
	if !IsURL(wanted.Path) {
		return svc.locateFolder(ctx, wanted)
	}
	mirror, err := svc.connect(ctx, strings.TrimRight(wanted.Path, "/"), wanted.Credential)
	if err != nil {
		return location{}, err
	}
	defaultBranch := func(ctx context.Context) (string, error) {
		branch, err := mirror.DefaultBranch(ctx)
		return cmp.Or(branch, "main"), err
	}
	return location{key: mirror.URL, path: mirror.URL, credential: mirror.Credential, defaultBranch: defaultBranch}, nil
}

func (svc *Service) locateFolder(ctx context.Context, wanted AddRequest) (location, error) {
	if wanted.Credential != "" {
		return location{}, errs.Invalid("only a remote takes a credential; give its URL in place of the path")
	}
	if !filepath.IsAbs(wanted.Path) {
		return location{}, errs.Invalidf("%.200q is not an absolute path or a URL", wanted.Path)
	}
	p, err := findAbsolute(ctx, wanted.Path)
	switch {
	case err != nil:
		return location{}, err
	case errors.Is(p.RepoErr, git.ErrNoWorkTree):
		return location{}, errs.Invalidf("%s has no checkout; to follow a bare repository, give its URL: file://%[1]s", wanted.Path)
	case p.RepoErr != nil:
		return location{}, errs.Invalidf("%s cannot be served: %v", wanted.Path, p.RepoErr)
	}
	if err := svc.Identify(ctx, p); err != nil {
		return location{}, err
	}
	return location{key: p.Key(), path: p.Root, defaultBranch: p.TrackedBranch}, nil
}

// findAbsolute is Find for a path that a request gives.
func findAbsolute(ctx context.Context, path string) (*Project, error) {
	const longestPath = 4096
	if !filepath.IsAbs(path) || usertext.Check("the path", path, longestPath) != nil {
		return nil, errs.Invalidf("%.200q is not an absolute path", path)
	}
	if isMissingFolder(path) {
		return nil, errs.Invalidf("the server's machine has no folder %s", path)
	}
	p, err := Find(ctx, path)
	if err != nil {
		return nil, errs.Invalidf("%s cannot be served: %v", path, err)
	}
	return p, nil
}

// registrationOf chooses and checks a new project's name and branch.
func (svc *Service) registrationOf(ctx context.Context, found location, wanted AddRequest) (projectref.Project, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return projectref.Project{}, err
	}
	if name := registry.nameOfSame(found.key); name != "" {
		return projectref.Project{}, errs.Refusef("%s is registered already, as %s", found.path, name)
	}
	project := projectref.Project{Name: cmp.Or(wanted.Name, registry.freeName(found.path)), Path: found.key, Branch: wanted.Branch}
	if !validProject().MatchString(project.Name) {
		return project, errs.Invalidf("%.80q is not a valid name for a project; use up to 64 letters, digits, dots, _ and -", project.Name)
	}
	if project.Branch != "" {
		return project, svc.checkBranch(ctx, project)
	}
	project.Branch, err = found.defaultBranch(ctx)
	return project, err
}

// recordFirstLook stores a new project's branches and schedules. Whatever comes later then counts as pushed, or as a tick.
func (svc *Service) recordFirstLook(ctx context.Context, project projectref.Project) error {
	repository, err := svc.openRepository(ctx, project.Path)
	if err != nil {
		return err
	}
	observed := store.ObservedRefs{Project: project.Path, Tracked: project.Branch}
	observed.Branches, err = repository.Repo.Branches(ctx)
	if err != nil {
		return err
	}
	observed.Tags, err = repository.Repo.Tags(ctx)
	if err != nil {
		return err
	}
	if repository.URL != "" {
		if err := svc.Store.NoteFetch(ctx, project.Path, svc.Now(), ""); err != nil {
			return err
		}
	}
	// A project with no commit yet cannot be read. It says so wherever it is shown.
	if p, err := svc.AtTip(ctx, project); err == nil {
		inForce, err := svc.RecordTip(ctx, project, p)
		if err != nil {
			return err
		}
		observed.Tracked = p.Tip.Branch
		if inForce.IsValid {
			observed.LastValidCommit = p.Tip.Commit
		}
	}
	err = svc.Store.SaveObservedRefs(ctx, observed, nil, nil)
	// A server has had its own first look meanwhile.
	if errors.Is(err, store.ErrTaken) {
		return nil
	}
	return err
}

// checkBranch refuses a branch that is missing, or whose project file names another.
func (svc *Service) checkBranch(ctx context.Context, project projectref.Project) error {
	if err := usertext.Check("the branch", project.Branch, usertext.MaxKeyBytes); err != nil {
		return err
	}
	// The branch is not tracked yet, so a wrong name is no reason to call the project unreadable, as AtTip would.
	if repository, err := svc.openRepository(ctx, project.Path); err == nil {
		if _, err := repository.Repo.Tip(ctx, project.Branch); err != nil {
			return errs.Refusal(err.Error())
		}
	}
	p, err := svc.AtTip(ctx, project)
	if err != nil {
		return err
	}
	if p.Tip.Branch != project.Branch {
		return errs.Refusef("the project file on %s says that %s is the tracked branch; change it there", project.Branch, p.Tip.Branch)
	}
	return nil
}

// TrackBranch has a project follow another branch.
func (svc *Service) TrackBranch(ctx context.Context, by access.Caller, name, branch string) (Served, error) {
	project, err := svc.ByName(ctx, name)
	if err != nil {
		return Served{}, err
	}
	project.Branch = branch
	if err := svc.checkBranch(ctx, project); err != nil {
		return Served{}, err
	}
	if err := svc.Store.ChangeProject(ctx, project, svc.AuditEntry("project_changed", by, project)); err != nil {
		return Served{}, err
	}
	return svc.describe(ctx, project), nil
}
