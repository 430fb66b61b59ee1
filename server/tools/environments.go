package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/engine/auth/access"
	"sluice/engine/environments"
)

// addEnvironmentTools adds only tools that read. It takes a person to promote, to roll back or to lift a hold.
func (s *Session) addEnvironmentTools(server *mcp.Server) {
	add(s, server, s.listEnvironments, &mcp.Tool{
		Name:        "list_environments",
		Annotations: readOnly(),
		Description: "Say which release each environment has, since when, and who approved it. " +
			"current is the last release that succeeded there; with the status uncertain, a failed deployment may have changed it since. " +
			"Only a person can promote, roll back or lift a hold.",
	})
	add(s, server, s.listDeployments, &mcp.Tool{
		Name:        "list_deployments",
		Annotations: readOnly(),
		Description: "List an environment's deployments, newest first, each with its release, digests, approvers and result. " +
			"check_status and get_logs take a deployment's run.",
	})
	add(s, server, s.compareEnvironments, &mcp.Tool{
		Name:        "compare_environments",
		Annotations: readOnly(),
		Description: "List the commits that lie between two environments. Each side has the commits that the other lacks.",
	})
}

type environmentList struct {
	Environments []environments.Environment `json:"environments"`
}

func (s *Session) listEnvironments(ctx context.Context, in projectChoice) (environmentList, error) {
	project, err := s.project(in.Project, access.Viewer)
	if err != nil {
		return environmentList{}, err
	}
	all, err := s.Engine.Environments.List(ctx, project.Path)
	return environmentList{Environments: all}, err
}

type environmentChoice struct {
	projectChoice
	Environment string `json:"environment" jsonschema:"The environment's name, from list_environments."`
}

type historyChoice struct {
	environmentChoice
	Limit  int    `json:"limit,omitempty" jsonschema:"How many to list, up to 200. Default: 20."`
	Cursor string `json:"cursor,omitempty" jsonschema:"The value of next in the page before."`
}

func (s *Session) listDeployments(ctx context.Context, in historyChoice) (environments.HistoryPage, error) {
	project, err := s.project(in.Project, access.Viewer)
	if err != nil {
		return environments.HistoryPage{}, err
	}
	return s.Engine.Environments.History(ctx, project.Path, in.Environment, in.Cursor, in.Limit)
}

type comparisonChoice struct {
	environmentChoice
	Other string `json:"other,omitempty" jsonschema:"Another environment. Default: the one in its after, or else the tracked branch."`
}

func (s *Session) compareEnvironments(ctx context.Context, in comparisonChoice) (environments.Diff, error) {
	project, err := s.project(in.Project, access.Viewer)
	if err != nil {
		return environments.Diff{}, err
	}
	return s.Engine.Environments.Diff(ctx, project.Path, in.Environment, in.Other)
}
