package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Registry is the projects that servers serve, by name.
type Registry []store.Project

// Registry returns the registered projects.
func (e *Engine) Registry(ctx context.Context) (Registry, error) { return e.store.Projects(ctx) }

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
	return store.Project{}, notFound("there is no project %.80q; %s", name, cmp.Or(suggest.Hint(name, names), "sluice projects list lists them"))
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

// NewProject is a request to register a project.
type NewProject struct {
	// Path is a folder, or the URL of a remote. Credential is that remote's key or token.
	Path       string `json:"path"`
	Credential string `json:"credential,omitempty"`
	Name       string `json:"name,omitempty"`
	Branch     string `json:"branch,omitempty"`
}

// ServedProject is a registered project with the tip of its tracked branch, or the reason why that cannot be read.
type ServedProject struct {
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
	validProject = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	notInAName   = regexp.MustCompile(`[^A-Za-z0-9._-]+`)
)

// AddProject registers a remote, or the project that a path is in.
func (e *Engine) AddProject(ctx context.Context, by access.Caller, wanted NewProject) (served ServedProject, err error) {
	path, ownBranch, err := e.locateNew(ctx, &wanted)
	if err != nil {
		return served, err
	}
	registry, err := e.Registry(ctx)
	if err != nil {
		return served, err
	}
	project := store.Project{Name: cmp.Or(wanted.Name, registry.freeName(path)), Path: path, Branch: wanted.Branch}
	if name := registry.nameOfSame(path); name != "" {
		return served, refuse("%s is registered already, as %s", path, name)
	}
	if !validProject.MatchString(project.Name) {
		return served, invalid("%.80q is not a valid name for a project; use up to 64 letters, digits, dots, _ and -", project.Name)
	}
	if project.Branch == "" {
		project.Branch, err = ownBranch(ctx)
	} else {
		err = e.checkBranch(ctx, project)
	}
	if err == nil && wanted.Credential != "" {
		err = e.seal(ctx, by, path, workspace.RemoteCredential, wanted.Credential)
	}
	if err == nil {
		err = e.store.AddProject(ctx, project, e.projectEntry("project_added", by, project))
	}
	if errors.Is(err, store.ErrTaken) {
		return served, refuse("there is a project named %s already; choose another name", project.Name)
	}
	if err != nil {
		return served, err
	}
	err = e.sight(ctx, project)
	return e.serve(ctx, project), err
}

// locateNew returns what a new project is stored under, and how to learn the branch that it tracks by default.
func (e *Engine) locateNew(ctx context.Context, wanted *NewProject) (path string, ownBranch func(context.Context) (string, error), err error) {
	if IsURL(wanted.Path) {
		mirror, err := e.connect(ctx, strings.TrimRight(wanted.Path, "/"), wanted.Credential)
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
		return "", nil, invalid("only a remote takes a credential; give its URL in place of the path")
	}
	if !filepath.IsAbs(wanted.Path) || checkText("the path", wanted.Path, 4096) != nil {
		return "", nil, invalid("%.200q is not an absolute path or a URL", wanted.Path)
	}
	if isMissingFolder(wanted.Path) {
		return "", nil, invalid("the server's machine has no folder %s", wanted.Path)
	}
	p, err := FindProject(ctx, wanted.Path)
	if err == nil {
		err = p.repoErr
	}
	if errors.Is(err, git.ErrNoWorkTree) {
		return "", nil, invalid("%s has no checkout; to follow a bare repository, give its URL: file://%[1]s", wanted.Path)
	}
	if err != nil {
		return "", nil, invalid("%s cannot be served: %v", wanted.Path, err)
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

// sight takes the first look at a project, so that all which comes after its registration counts as pushed, and its schedules count from now.
func (e *Engine) sight(ctx context.Context, project store.Project) error {
	p, err := e.openRepository(ctx, project.Path, nil)
	seen := store.ObservedRefs{Project: project.Path, Tracked: project.Branch}
	if err == nil {
		seen.Branches, err = p.repo.Branches(ctx)
	}
	if err == nil && p.url != "" {
		err = e.store.NoteFetch(ctx, project.Path, e.host.Now(), "")
	}
	// One that has no commit yet says so wherever it is shown.
	if p, unreadable := e.Tip(ctx, project); err == nil && unreadable == nil {
		var watched *watchedProject
		if watched, err = e.takeIn(ctx, project, p); err == nil && watched.isSound {
			seen.Sound = p.tip.commit
		}
		seen.Tracked = p.tip.branch
	}
	if err == nil {
		err = e.store.SaveObservedRefs(ctx, seen, nil, nil)
	}
	if errors.Is(err, store.ErrTaken) {
		return nil
	}
	return err
}

func (r Registry) freeName(path string) string {
	base := fmt.Sprintf("%.60s", cmp.Or(strings.Trim(notInAName.ReplaceAllString(strings.TrimSuffix(path[strings.LastIndexAny(path, "/:")+1:], ".git"), "-"), "._-"), "project"))
	name := base
	for i := 2; slices.ContainsFunc(r, func(p store.Project) bool { return p.Name == name }); i++ {
		name = fmt.Sprint(base, "-", i)
	}
	return name
}

// TrackedBranch returns the branch that the checkout's project file names, or else the repository's own.
func (p *Project) TrackedBranch(ctx context.Context) (string, error) {
	var named string
	if loader, err := templates.NewLoader(p.source); err == nil {
		named = loader.Project.Branch
	}
	own, err := p.repo.DefaultBranch(ctx)
	head, headErr := p.repo.Head(ctx, templates.ProjectDir)
	if branch := cmp.Or(named, own, head.Branch); branch != "" || errors.Join(err, headErr) != nil {
		return branch, errors.Join(err, headErr)
	}
	return "", refuse("%s has no branch to track; name one", p.Root)
}

func (e *Engine) checkBranch(ctx context.Context, project store.Project) error {
	if err := checkText("the branch", project.Branch, MaxKeyBytes); err != nil {
		return err
	}
	// The branch is not tracked yet, so a wrong name is no reason to call the project unreadable.
	p, err := e.openRepository(ctx, project.Path, nil)
	if err == nil {
		if _, missing := p.repo.Tip(ctx, project.Branch); missing != nil {
			return refuse("%v", missing)
		}
	}
	p, err = e.Tip(ctx, project)
	if err == nil && p.tip.branch != project.Branch {
		return refuse("the project file on %s says that %s is the tracked branch; change it there", project.Branch, p.tip.branch)
	}
	return err
}

// TrackBranch has a project follow another branch.
func (e *Engine) TrackBranch(ctx context.Context, by access.Caller, name, branch string) (ServedProject, error) {
	project, err := e.registered(ctx, name)
	if err != nil {
		return ServedProject{}, err
	}
	project.Branch = branch
	if err = e.checkBranch(ctx, project); err == nil {
		err = e.store.ChangeProject(ctx, project, e.projectEntry("project_changed", by, project))
	}
	return e.serve(ctx, project), err
}

func (e *Engine) registered(ctx context.Context, name string) (store.Project, error) {
	registry, err := e.Registry(ctx)
	if err != nil {
		return store.Project{}, err
	}
	return registry.Find(name)
}

func (e *Engine) projectEntry(kind string, by access.Caller, project store.Project) store.Entry {
	entry := e.entry(kind, by.Person, project.Name, project.Branch)
	entry.Project = project.Path
	return entry
}

// Projects returns the projects that a caller may read.
func (e *Engine) Projects(ctx context.Context, caller access.Caller) ([]ServedProject, error) {
	registry, err := e.Registry(ctx)
	projects := []ServedProject{}
	for _, project := range registry.SeenBy(caller) {
		projects = append(projects, e.serve(ctx, project))
	}
	return projects, err
}

func (e *Engine) serve(ctx context.Context, project store.Project) ServedProject {
	served := ServedProject{Project: project}
	seen, err := e.store.ObservedRefs(ctx, project.Path)
	if home.IsRemote(project.Path) {
		values, _ := e.secretValues(ctx, project.Path) // Without the database, the sighting says so.
		served.Remote = &Remote{Problem: seen.Problem, HasCredential: values[workspace.RemoteCredential] != "", HasHook: values[pushHookSecret] != ""}
		if seen.FetchedAt > 0 {
			served.Remote.FetchedAt = time.UnixMilli(seen.FetchedAt).UTC()
		}
	}
	p, tipErr := e.Tip(ctx, project)
	if err = cmp.Or(tipErr, err); err != nil {
		served.Problem = err.Error()
		return served
	}
	if served.Branch, served.Commit, served.InForce = p.tip.branch, p.tip.commit, p.tip.commit; seen.Sound != p.tip.commit {
		served.Broken, served.Faulty = p.tip.brokenWorkflows(), p.tip.faultyFiles()
	}
	if served.Broken != nil {
		served.InForce = seen.Sound
	}
	return served
}

// AsServed returns the project that a checkout is in, as a server has it or would have it. Nothing is read from the checkout's files.
func (e *Engine) AsServed(ctx context.Context, p *Project) (store.Project, error) {
	registry, err := e.Registry(ctx)
	if err != nil {
		return store.Project{}, err
	}
	if name := cmp.Or(registry.NameOf(p.Root), registry.CloneOf(ctx, p)); name != "" {
		return registry.Find(name)
	}
	if p.repoErr != nil {
		return store.Project{}, refuse("%s cannot be served: %v", p.Root, p.repoErr)
	}
	committed := *p
	committed.source = templates.Files{}
	branch, err := committed.TrackedBranch(ctx)
	return store.Project{Name: registry.freeName(p.Root), Path: p.Root, Branch: branch}, err
}
