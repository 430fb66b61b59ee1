package projects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
	"sluice/expr/suggest"
	"sluice/lazy"
	"sluice/templates"
)

// Registry is the projects that servers serve, by name.
type Registry []store.Project

// Registry returns the registered projects.
func (svc *Service) Registry(ctx context.Context) (Registry, error) { return svc.Store.Projects(ctx) }

// NameOf returns the name of the project at a path, or "".
func (r Registry) NameOf(path string) string {
	if i := slices.IndexFunc(r, func(p store.Project) bool { return p.Path == path }); i >= 0 {
		return r[i].Name
	}
	return ""
}

// Paths returns where the projects are.
func (r Registry) Paths() []string {
	paths := make([]string, len(r))
	for i, p := range r {
		paths[i] = p.Path
	}
	return paths
}

// SeenBy returns the projects that a caller may read.
func (r Registry) SeenBy(caller access.Caller) Registry {
	return slices.DeleteFunc(slices.Clone(r), func(p store.Project) bool { return !caller.Grants.Allow(access.Viewer, p.Name) })
}

// Find returns the project with a name.
func (r Registry) Find(name string) (store.Project, error) {
	var names []string
	for _, p := range r {
		if names = append(names, p.Name); p.Name == name {
			return p, nil
		}
	}
	return store.Project{}, errs.NotFoundf("there is no project %.80q; %s", name, cmp.Or(suggest.Hint(name, names), "sluice projects list lists them"))
}

// Scope returns the paths of the projects whose runs a caller's list holds: the named one, or all that they may read. Nil is every path.
func (r Registry) Scope(caller access.Caller, name string) ([]string, error) {
	if name != "" {
		p, err := r.SeenBy(caller).Find(name)
		return []string{p.Path}, err
	}
	if caller.Grants.Allow(access.Viewer, "") {
		return nil, nil
	}
	return r.SeenBy(caller).Paths(), nil
}

// AddRequest is a request to register a project.
type AddRequest struct {
	// Path is a folder, or the URL of a remote. Credential is that remote's key or token.
	Path       string `json:"path"`
	Credential string `json:"credential,omitempty"`
	Name       string `json:"name,omitempty"`
	Branch     string `json:"branch,omitempty"`
}

// Served is a registered project with the tip of its tracked branch, or the reason why that cannot be read.
type Served struct {
	store.Project
	Commit  string `json:"commit,omitempty"`
	Problem string `json:"problem,omitempty"`
	// InForce is the last commit that had no mistakes, and Broken lists the workflows that have some at Commit.
	InForce string   `json:"in_force,omitempty"`
	Broken  []string `json:"broken,omitempty"`
	// Faulty lists the files that those mistakes are in.
	Faulty []string `json:"faulty,omitempty"`
	Remote *Remote  `json:"remote,omitempty"`
}

// Remote says how a remote project is followed.
type Remote struct {
	FetchedAt     time.Time `json:"fetched_at,omitzero"`
	Problem       string    `json:"problem,omitempty"`
	HasCredential bool      `json:"has_credential"`
	HasHook       bool      `json:"has_hook"`
}

var (
	validProject = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	notInAName   = lazy.Regexp(`[^A-Za-z0-9._-]+`)
)

// Add registers a remote, or the project that a path is in.
func (svc *Service) Add(ctx context.Context, by access.Caller, wanted AddRequest) (served Served, err error) {
	path, ownBranch, err := svc.locateNew(ctx, &wanted)
	if err != nil {
		return served, err
	}
	registry, err := svc.Registry(ctx)
	if err != nil {
		return served, err
	}
	project := store.Project{Name: cmp.Or(wanted.Name, registry.freeName(path)), Path: path, Branch: wanted.Branch}
	if name := registry.nameOfSame(path); name != "" {
		return served, errs.Refusef("%s is registered already, as %s", path, name)
	}
	if !validProject().MatchString(project.Name) {
		return served, errs.Invalidf("%.80q is not a valid name for a project; use up to 64 letters, digits, dots, _ and -", project.Name)
	}
	if project.Branch == "" {
		project.Branch, err = ownBranch(ctx)
	} else {
		err = svc.checkBranch(ctx, project)
	}
	if err == nil && wanted.Credential != "" {
		err = svc.Secrets.SetUnchecked(ctx, by, path, workspace.RemoteCredential, wanted.Credential)
	}
	if err == nil {
		err = svc.Store.AddProject(ctx, project, svc.AuditEntry("project_added", by, project))
	}
	if errors.Is(err, store.ErrTaken) {
		return served, errs.Refusef("there is a project named %s already; choose another name", project.Name)
	}
	if err != nil {
		return served, err
	}
	err = svc.recordFirstLook(ctx, project)
	return svc.describe(ctx, project), err
}

// locateNew returns what a new project is stored under, and how to learn the branch that it tracks by default.
func (svc *Service) locateNew(ctx context.Context, wanted *AddRequest) (path string, ownBranch func(context.Context) (string, error), err error) {
	if IsURL(wanted.Path) {
		mirror, err := svc.connect(ctx, strings.TrimRight(wanted.Path, "/"), wanted.Credential)
		if err != nil {
			return "", nil, err
		}
		wanted.Credential = mirror.Credential
		return mirror.URL, func(ctx context.Context) (string, error) {
			branch, err := mirror.DefaultBranch(ctx)
			return cmp.Or(branch, "main"), err
		}, nil
	}
	if wanted.Credential != "" {
		return "", nil, errs.Invalidf("only a remote takes a credential; give its URL in place of the path")
	}
	if !filepath.IsAbs(wanted.Path) || usertext.Check("the path", wanted.Path, 4096) != nil {
		return "", nil, errs.Invalidf("%.200q is not an absolute path or a URL", wanted.Path)
	}
	if isMissingFolder(wanted.Path) {
		return "", nil, errs.Invalidf("the server's machine has no folder %s", wanted.Path)
	}
	p, err := Find(ctx, wanted.Path)
	if err == nil {
		err = p.RepoErr
	}
	if errors.Is(err, git.ErrNoWorkTree) {
		return "", nil, errs.Invalidf("%s has no checkout; to follow a bare repository, give its URL: file://%[1]s", wanted.Path)
	}
	if err != nil {
		return "", nil, errs.Invalidf("%s cannot be served: %v", wanted.Path, err)
	}
	return p.Root, p.TrackedBranch, nil
}

// isMissingFolder reports whether a path leads to nothing, or to a file.
func isMissingFolder(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	}
	return !info.IsDir()
}

// recordFirstLook takes the first look at a project, so that all which comes after its registration counts as pushed, and its schedules count from now.
func (svc *Service) recordFirstLook(ctx context.Context, project store.Project) error {
	p, err := svc.openRepository(ctx, project.Path, nil)
	seen := store.ObservedRefs{Project: project.Path, Tracked: project.Branch}
	if err == nil {
		seen.Branches, err = p.Repo.Branches(ctx)
	}
	if err == nil && p.URL != "" {
		err = svc.Store.NoteFetch(ctx, project.Path, svc.Now(), "")
	}
	// One that has no commit yet says so wherever it is shown.
	if p, unreadable := svc.AtTip(ctx, project); err == nil && unreadable == nil {
		var inForce InForce
		if inForce, err = svc.RecordTip(ctx, project, p); err == nil && inForce.IsValid {
			seen.Sound = p.Tip.Commit
		}
		seen.Tracked = p.Tip.Branch
	}
	if err == nil {
		err = svc.Store.SaveObservedRefs(ctx, seen, nil, nil)
	}
	if errors.Is(err, store.ErrTaken) {
		return nil
	}
	return err
}

func (r Registry) freeName(path string) string {
	base := fmt.Sprintf("%.60s", cmp.Or(strings.Trim(notInAName().ReplaceAllString(strings.TrimSuffix(path[strings.LastIndexAny(path, "/:")+1:], ".git"), "-"), "._-"), "project"))
	name := base
	for i := 2; slices.ContainsFunc(r, func(p store.Project) bool { return p.Name == name }); i++ {
		name = fmt.Sprint(base, "-", i)
	}
	return name
}

// TrackedBranch returns the branch that the checkout's project file names, or else the repository's own.
func (p *Project) TrackedBranch(ctx context.Context) (string, error) {
	var named string
	if loader, err := templates.NewLoader(p.Source); err == nil {
		named = loader.Project.Branch
	}
	own, err := p.Repo.DefaultBranch(ctx)
	head, headErr := p.Repo.Head(ctx, templates.ProjectDir)
	if branch := cmp.Or(named, own, head.Branch); branch != "" || errors.Join(err, headErr) != nil {
		return branch, errors.Join(err, headErr)
	}
	return "", errs.Refusef("%s has no branch to track; name one", p.Root)
}

func (svc *Service) checkBranch(ctx context.Context, project store.Project) error {
	if err := usertext.Check("the branch", project.Branch, usertext.MaxKeyBytes); err != nil {
		return err
	}
	// The branch is not tracked yet, so a wrong name is no reason to call the project unreadable.
	p, err := svc.openRepository(ctx, project.Path, nil)
	if err == nil {
		if _, missing := p.Repo.Tip(ctx, project.Branch); missing != nil {
			return errs.Refusef("%v", missing)
		}
	}
	p, err = svc.AtTip(ctx, project)
	if err == nil && p.Tip.Branch != project.Branch {
		return errs.Refusef("the project file on %s says that %s is the tracked branch; change it there", project.Branch, p.Tip.Branch)
	}
	return err
}

// TrackBranch has a project follow another branch.
func (svc *Service) TrackBranch(ctx context.Context, by access.Caller, name, branch string) (Served, error) {
	project, err := svc.ByName(ctx, name)
	if err != nil {
		return Served{}, err
	}
	project.Branch = branch
	if err = svc.checkBranch(ctx, project); err == nil {
		err = svc.Store.ChangeProject(ctx, project, svc.AuditEntry("project_changed", by, project))
	}
	return svc.describe(ctx, project), err
}

func (svc *Service) ByName(ctx context.Context, name string) (store.Project, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return store.Project{}, err
	}
	return registry.Find(name)
}

func (svc *Service) AuditEntry(kind string, by access.Caller, project store.Project) store.Entry {
	entry := store.NewEntry(svc.Now.Stamp(), kind, by.Person, project.Name, project.Branch)
	entry.Project = project.Path
	return entry
}

// List returns the projects that a caller may read.
func (svc *Service) List(ctx context.Context, caller access.Caller) ([]Served, error) {
	registry, err := svc.Registry(ctx)
	projects := []Served{}
	for _, project := range registry.SeenBy(caller) {
		projects = append(projects, svc.describe(ctx, project))
	}
	return projects, err
}

func (svc *Service) describe(ctx context.Context, project store.Project) Served {
	served := Served{Project: project}
	seen, err := svc.Store.ObservedRefs(ctx, project.Path)
	if home.IsRemote(project.Path) {
		values, _ := svc.Secrets.Values(ctx, project.Path) // Without the database, the sighting says so.
		served.Remote = &Remote{Problem: seen.Problem, HasCredential: values[workspace.RemoteCredential] != "", HasHook: values[PushHookSecret] != ""}
		if seen.FetchedAt > 0 {
			served.Remote.FetchedAt = time.UnixMilli(seen.FetchedAt).UTC()
		}
	}
	p, tipErr := svc.AtTip(ctx, project)
	if err = cmp.Or(tipErr, err); err != nil {
		served.Problem = err.Error()
		return served
	}
	if served.Branch, served.Commit, served.InForce = p.Tip.Branch, p.Tip.Commit, p.Tip.Commit; seen.Sound != p.Tip.Commit {
		served.Broken, served.Faulty = p.Tip.brokenWorkflows(), p.Tip.FaultyFiles()
	}
	if served.Broken != nil {
		served.InForce = seen.Sound
	}
	return served
}

// AsServed returns the project that a checkout is in, as a server has it or would have it. Nothing is read from the checkout's files.
func (svc *Service) AsServed(ctx context.Context, p *Project) (store.Project, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return store.Project{}, err
	}
	if name := cmp.Or(registry.NameOf(p.Root), registry.CloneOf(ctx, p)); name != "" {
		return registry.Find(name)
	}
	if p.RepoErr != nil {
		return store.Project{}, errs.Refusef("%s cannot be served: %v", p.Root, p.RepoErr)
	}
	committed := *p
	committed.Source = templates.Files{}
	branch, err := committed.TrackedBranch(ctx)
	return store.Project{Name: registry.freeName(p.Root), Path: p.Root, Branch: branch}, err
}

func (r Registry) Label(path string) string {
	if name := r.NameOf(path); name != "" {
		return name
	}
	return path
}
