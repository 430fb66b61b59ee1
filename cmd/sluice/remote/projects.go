package remote

import (
	"context"

	"sluice/engine/auth/access"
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
