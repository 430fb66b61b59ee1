package projects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr/suggest"
	"sluice/lazy"
	"sluice/templates"
)

// Registry lists the projects that servers serve, sorted by name.
type Registry []projectref.Project

// Registry returns the registered projects.
func (svc *Service) Registry(ctx context.Context) (Registry, error) { return svc.Store.Projects(ctx) }

// NameOf returns the name of the project at a path, or "".
func (r Registry) NameOf(path string) string {
	if i := slices.IndexFunc(r, func(p projectref.Project) bool { return p.Path == path }); i >= 0 {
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
	return slices.DeleteFunc(slices.Clone(r), func(p projectref.Project) bool { return !caller.Grants.Allow(access.Viewer, p.Name) })
}

// Find returns the project with a name.
func (r Registry) Find(name string) (projectref.Project, error) {
	var names []string
	for _, project := range r {
		if project.Name == name {
			return project, nil
		}
		names = append(names, project.Name)
	}
	hint := cmp.Or(suggest.Hint(name, names), "sluice projects list lists them")
	return projectref.Project{}, errs.NotFoundf("there is no project %.80q; %s", name, hint)
}

// Scope returns the paths of the projects that a caller's list covers: the named project, or all that they may read.
// Nil means every path, also that of a project which is not registered.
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

// Served is a registered project with the tip of its tracked branch, or the reason why that cannot be read.
type Served struct {
	projectref.Project
	// Folder is where a local project is now. Its Path stays as it first was.
	Folder  string `json:"folder,omitempty"`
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

// freeName makes a name for the project at a path or URL from its last part, with a number if that name is taken.
func (r Registry) freeName(path string) string {
	base := strings.TrimSuffix(path[strings.LastIndexAny(path, "/:")+1:], ".git")
	base = strings.Trim(notInAName().ReplaceAllString(base, "-"), "._-")
	base = fmt.Sprintf("%.60s", cmp.Or(base, "project"))
	name := base
	for i := 2; slices.ContainsFunc(r, func(p projectref.Project) bool { return p.Name == name }); i++ {
		name = fmt.Sprint(base, "-", i)
	}
	return name
}

// TrackedBranch returns the branch that the checkout's project file names, or else the repository's default or current branch.
func (p *Project) TrackedBranch(ctx context.Context) (string, error) {
	var named string
	if loader, err := templates.NewLoader(p.Source); err == nil {
		named = loader.Project.Branch
	}
	defaultBranch, err := p.Repo.DefaultBranch(ctx)
	if err != nil {
		return "", err
	}
	head, err := p.Repo.Head(ctx, templates.ProjectDir)
	if err != nil {
		return "", err
	}
	branch := cmp.Or(named, defaultBranch, head.Branch)
	if branch == "" {
		return "", errs.Refusef("%s has no branch to track; name one", p.Root)
	}
	return branch, nil
}

// ByName returns the registered project with a name.
func (svc *Service) ByName(ctx context.Context, name string) (projectref.Project, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return projectref.Project{}, err
	}
	return registry.Find(name)
}

// AuditEntry returns an entry for the audit log about a project's registration.
func (svc *Service) AuditEntry(kind string, by access.Caller, project projectref.Project) auditlog.Entry {
	entry := auditlog.NewEntry(svc.Now.Stamp(), kind, by.Person, project.Name, project.Branch)
	entry.Project = project.Path
	return entry
}

// List returns the projects that a caller may read.
func (svc *Service) List(ctx context.Context, caller access.Caller) ([]Served, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return nil, err
	}
	all := []Served{}
	for _, project := range registry.SeenBy(caller) {
		all = append(all, svc.describe(ctx, project))
	}
	return all, nil
}

// describe returns no error, since one project that cannot be read must not hide the others. It sets Problem.
func (svc *Service) describe(ctx context.Context, project projectref.Project) Served {
	served := Served{Project: project}
	observed, err := svc.Store.ObservedRefs(ctx, project.Path)
	if err != nil {
		served.Problem = err.Error()
		return served
	}
	if home.IsRemote(project.Path) {
		served.Remote = svc.describeRemote(ctx, project.Path, observed)
	} else {
		served.Folder = svc.Home.Folder(project.Path)
	}
	p, err := svc.AtTip(ctx, project)
	if err != nil {
		served.Problem = err.Error()
		return served
	}
	served.Branch = p.Tip.Branch
	served.Commit = p.Tip.Commit
	served.InForce = p.Tip.Commit
	if observed.LastValidCommit != p.Tip.Commit {
		served.Broken = p.Tip.brokenWorkflows()
		served.Faulty = p.Tip.FaultyFiles()
	}
	if served.Broken != nil {
		served.InForce = observed.LastValidCommit
	}
	return served
}

func (svc *Service) describeRemote(ctx context.Context, project string, observed store.ObservedRefs) *Remote {
	values, _ := svc.Secrets.Values(ctx, project) // If the database has just gone away, reading the tip says so.
	remote := &Remote{
		Problem:       observed.Problem,
		HasCredential: values[workspace.RemoteCredential] != "",
		HasHook:       values[PushHookSecret] != "",
	}
	if observed.FetchedAt > 0 {
		remote.FetchedAt = time.UnixMilli(observed.FetchedAt).UTC()
	}
	return remote
}

// AsServed returns the project that a checkout is in, as a server has it or would have it. Nothing is read from the checkout's files.
func (svc *Service) AsServed(ctx context.Context, p *Project) (projectref.Project, error) {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return projectref.Project{}, err
	}
	if name := cmp.Or(registry.NameOf(p.Key()), registry.CloneOf(ctx, p)); name != "" {
		return registry.Find(name)
	}
	if p.RepoErr != nil {
		return projectref.Project{}, errs.Refusef("%s cannot be served: %v", p.Root, p.RepoErr)
	}
	committed := *p
	committed.Source = templates.Files{}
	branch, err := committed.TrackedBranch(ctx)
	return projectref.Project{Name: registry.freeName(p.Root), Path: p.Key(), Branch: branch}, err
}

// Label returns the name of the project at a path, or the path if the project is not registered.
func (r Registry) Label(path string) string {
	if name := r.NameOf(path); name != "" {
		return name
	}
	return path
}
