package remote

import (
	"context"
	"path/filepath"
	"slices"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/projects"
	"sluice/server/api"
)

// Projects stands in for projects.Service.
type Projects service

// Validate checks the files at the tip of a project's tracked branch.
func (s Projects) Validate(ctx context.Context, project string, workflows []string) (*projects.Validation, error) {
	return read[*projects.Validation](s.api.ValidateProject(ctx, project, &api.ValidateProjectParams{Workflow: workflows}))
}

// List returns the projects that the token may read.
func (s Projects) List(ctx context.Context, _ access.Caller) ([]projects.Served, error) {
	return read[[]projects.Served](s.api.ListProjects(ctx))
}

// Add registers a project.
func (s Projects) Add(ctx context.Context, _ access.Caller, wanted projects.AddRequest) (projects.Served, error) {
	return read[projects.Served](s.api.AddProject(ctx, wanted))
}

// TrackBranch changes a project's tracked branch.
func (s Projects) TrackBranch(ctx context.Context, _ access.Caller, name, branch string) (projects.Served, error) {
	return read[projects.Served](s.api.ChangeProject(ctx, name, api.ProjectChange{Branch: branch}))
}

// SetHostAccess grants or withdraws a project's host access.
func (s Projects) SetHostAccess(ctx context.Context, _ access.Caller, name string, isGranted bool) (projects.Served, error) {
	return read[projects.Served](s.api.SetHostAccess(ctx, name, api.HostAccess{HostAccess: isGranted}))
}

// Move gives a project another folder. The API knows projects by name, so a path is looked up first.
func (s Projects) Move(ctx context.Context, by access.Caller, nameOrPath, path string) (projects.Moved, error) {
	name := nameOrPath
	if filepath.IsAbs(nameOrPath) {
		served, err := s.List(ctx, by)
		if err != nil {
			return projects.Moved{}, err
		}
		i := slices.IndexFunc(served, func(p projects.Served) bool { return p.Folder == filepath.Clean(nameOrPath) })
		if i < 0 {
			return projects.Moved{}, errs.NotFoundf("the server has no project in %.200s; sluice projects list lists them", nameOrPath)
		}
		name = served[i].Name
	}
	return read[projects.Moved](s.api.MoveProject(ctx, name, api.ProjectFolder{Folder: path}))
}

// FetchByName fetches a remote project now.
func (s Projects) FetchByName(ctx context.Context, name string) (projects.Served, error) {
	return read[projects.Served](s.api.FetchProject(ctx, name))
}

// SetCredential replaces a remote project's token or key.
func (s Projects) SetCredential(ctx context.Context, _ access.Caller, name, credential string) (projects.Served, error) {
	return read[projects.Served](s.api.SetCredential(ctx, name, api.SecretValue{Value: credential}))
}

// Names returns the names of the projects that the token may read.
func (s Projects) Names(ctx context.Context) ([]string, error) {
	served, err := s.List(ctx, access.Caller{})
	if err != nil {
		return nil, err
	}
	names := make([]string, len(served))
	for i, project := range served {
		names[i] = project.Name
	}
	return names, nil
}
