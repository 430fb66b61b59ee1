package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mcp",
		Short:   "Offer workflows to an agent, over MCP on standard input and output",
		Example: "  claude mcp add sluice -- sluice mcp",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := a.serveMCP(cmd.Context())
			if errors.Is(err, errMCPFlags) {
				return usageError(cmd, err.Error())
			}
			return err
		},
	}
}

var errMCPFlags = errors.New("mcp takes no --json, and on a server its token says which projects it sees")

// serveMCP serves until the agent closes its end.
func (a *app) serveMCP(ctx context.Context) error {
	if a.asJSON {
		return errMCPFlags
	}
	server, err := a.target.mcpServer(ctx)
	if err != nil {
		return err
	}
	err = server.Run(ctx, &mcp.StdioTransport{})
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("serving MCP: %w", err)
	}
	return nil
}
