package main

import (
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"sluice/engine/projects"
	"sluice/server/tools"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mcp",
		Short:   "Offer workflows to an agent, over MCP on standard input and output",
		Example: "  claude mcp add sluice -- sluice mcp",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.json || a.server != nil && a.project != "" {
				return usageError(cmd, "mcp takes no --json, and on a server its token says which projects it sees")
			}
			server, err := a.mcpServer(cmd.Context())
			if err == nil {
				err = server.Run(cmd.Context(), &mcp.StdioTransport{})
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		},
	}
}

func (a *app) mcpServer(ctx context.Context) (*mcp.Server, error) {
	if a.server != nil {
		relay := tools.NewServer(version())
		return relay, a.server.RelayTools(ctx, relay, version())
	}
	// Runs outlive the agent that started them.
	if err := a.open(ctx, following{detach: true}); err != nil {
		return nil, err
	}
	projects, err := a.projectsForAgent(ctx)
	session := &tools.Session{
		Engine: a.engine, Caller: owner(), Projects: projects, Explain: func(err error) error { return err }, Site: a.site,
	}
	return session.Server(version()), err
}

// projectsForAgent returns the named project, or the one that the command is in. Some editors start it in none, and get all.
func (a *app) projectsForAgent(ctx context.Context) (projects.Registry, error) {
	registry, err := a.engine.Projects.Registry(ctx)
	here, findErr := projects.Find(ctx, ".")
	switch err = errors.Join(err, findErr); {
	case err != nil:
		return nil, err
	case a.project != "":
		project, err := registry.Find(a.project)
		return projects.Registry{project}, err
	case here.Exists():
		project, err := a.engine.Projects.AsServed(ctx, here)
		return projects.Registry{project}, err
	case len(registry) == 0:
		return nil, errors.New("this folder is in no project, and none is registered; sluice projects add PATH registers one")
	default:
		return registry, nil
	}
}
