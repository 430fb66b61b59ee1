package remote

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/projects"
	"sluice/engine/removal"
	"sluice/server/api"
)

// Person returns whom the token stands for.
func (c *Client) Person(ctx context.Context) (string, error) {
	session, err := read[api.Session](c.api.GetSession(ctx))
	return session.Person, err
}

// OnlyProject returns the name of the server's project, if it has just one.
func (c *Client) OnlyProject(ctx context.Context) (string, error) {
	projects, err := c.Projects(ctx, access.Caller{})
	names := make([]string, len(projects))
	for i, project := range projects {
		names[i] = project.Name
	}
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", fmt.Errorf("%s has no project that the token may read; sluice projects add registers one", c.url)
	case len(names) > 1:
		return "", fmt.Errorf("%s has several projects; name one with --project: %s", c.url, strings.Join(names, ", "))
	default:
		return names[0], nil
	}
}

// Validate checks the files at the tip of a project's tracked branch.
func (c *Client) Validate(ctx context.Context, project string, workflows []string) (*projects.Validation, error) {
	return read[*projects.Validation](c.api.ValidateProject(ctx, project, &api.ValidateProjectParams{Workflow: workflows}))
}

// Projects is the engine's.
func (c *Client) Projects(ctx context.Context, _ access.Caller) ([]projects.Served, error) {
	return read[[]projects.Served](c.api.ListProjects(ctx))
}

// AddProject is the engine's.
func (c *Client) AddProject(ctx context.Context, _ access.Caller, wanted projects.AddRequest) (projects.Served, error) {
	return read[projects.Served](c.api.AddProject(ctx, wanted))
}

// TrackBranch is the engine's.
func (c *Client) TrackBranch(ctx context.Context, _ access.Caller, name, branch string) (projects.Served, error) {
	return read[projects.Served](c.api.ChangeProject(ctx, name, api.ProjectChange{Branch: branch}))
}

// FetchProject is the engine's.
func (c *Client) FetchProject(ctx context.Context, name string) (projects.Served, error) {
	return read[projects.Served](c.api.FetchProject(ctx, name))
}

// SetCredential is the engine's.
func (c *Client) SetCredential(ctx context.Context, _ access.Caller, name, credential string) (projects.Served, error) {
	return read[projects.Served](c.api.SetCredential(ctx, name, api.SecretValue{Value: credential}))
}

// NewPushHook is the engine's.
func (c *Client) NewPushHook(ctx context.Context, _ access.Caller, name string) (string, error) {
	secret, err := read[api.SecretValue](c.api.CreatePushSecret(ctx, name))
	return secret.Value, err
}

// OpenWork is the engine's.
func (c *Client) OpenWork(ctx context.Context, name string) (removal.OpenWork, error) {
	return read[removal.OpenWork](c.api.GetOpenWork(ctx, name))
}

// RemoveProject is the engine's.
func (c *Client) RemoveProject(ctx context.Context, _ access.Caller, name string) error {
	return done(c.api.RemoveProject(ctx, name))
}

// Tokens is the engine's.
func (c *Client) Tokens(ctx context.Context, _ access.Caller) ([]access.Credential, error) {
	return read[[]access.Credential](c.api.ListTokens(ctx))
}

// CreateToken is the engine's.
func (c *Client) CreateToken(ctx context.Context, _ access.Caller, wanted auth.TokenRequest) (access.Credential, error) {
	return read[access.Credential](c.api.CreateToken(ctx, wanted))
}

// RevokeToken is the engine's.
func (c *Client) RevokeToken(ctx context.Context, _ access.Caller, name string) (access.Credential, error) {
	return read[access.Credential](c.api.RevokeToken(ctx, name))
}
