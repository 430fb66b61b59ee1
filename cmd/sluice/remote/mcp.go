package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/server"
)

// RelayTools gives a local MCP server the tools of this one. Each call connects anew, so a restart of the server goes unnoticed.
func (c *Client) RelayTools(ctx context.Context, relay *mcp.Server, version string) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "sluice", Version: version}, nil)
	within := func(ctx context.Context, do func(*mcp.ClientSession) error) error {
		transport := &mcp.StreamableClientTransport{Endpoint: strings.TrimSuffix(c.url, "/") + server.MCPPath, HTTPClient: c.web, DisableStandaloneSSE: true}
		session, err := client.Connect(ctx, transport, nil)
		if err != nil {
			return fmt.Errorf("%s cannot be reached, or does not take the token: %w", c.url, err)
		}
		defer session.Close()
		return do(session)
	}
	call := func(ctx context.Context, r *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
		err = within(ctx, func(session *mcp.ClientSession) (err error) {
			result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: r.Params.Name, Arguments: r.Params.Arguments})
			return err
		})
		if err != nil {
			result = &mcp.CallToolResult{}
			result.SetError(err)
		}
		return &mcp.CallToolResult{Content: result.Content, StructuredContent: result.StructuredContent, IsError: result.IsError}, nil
	}
	return within(ctx, func(session *mcp.ClientSession) error {
		for tool, err := range session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			relay.AddTool(tool, withKey(tool, call))
		}
		return nil
	})
}

// withKey gives a call a key if its tool takes one and the agent gave none. The call is sent again if its answer is lost.
func withKey(tool *mcp.Tool, call mcp.ToolHandler) mcp.ToolHandler {
	schema, _ := tool.InputSchema.(map[string]any)
	if properties, _ := schema["properties"].(map[string]any); properties["key"] == nil {
		return call
	}
	return func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var arguments map[string]json.RawMessage
		// The server says what is wrong with arguments that are no object.
		if json.Unmarshal(r.Params.Arguments, &arguments) != nil || arguments == nil {
			return call(ctx, r)
		}
		if given := string(arguments["key"]); given == "" || given == `""` {
			arguments["key"], _ = json.Marshal(freshKey()) // Both are plain data.
			r.Params.Arguments, _ = json.Marshal(arguments)
		}
		return call(ctx, r)
	}
}
