package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/server"
)

// RelayTools gives a local MCP server the tools of the remote server.
// Each call connects anew, so a restart of the server goes unnoticed.
func (c *Client) RelayTools(ctx context.Context, local *mcp.Server, version string) error {
	r := relay{web: c.web, url: c.url, client: mcp.NewClient(&mcp.Implementation{Name: "sluice", Version: version}, nil)}
	session, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("listing the server's tools: %w", err)
		}
		local.AddTool(tool, withKey(tool, r.callTool))
	}
	return nil
}

// relay passes an agent's calls on to a server.
type relay struct {
	web    *http.Client
	url    string
	client *mcp.Client
}

func (r relay) connect(ctx context.Context) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{
		Endpoint:             strings.TrimSuffix(r.url, "/") + server.MCPPath,
		HTTPClient:           r.web,
		DisableStandaloneSSE: true,
	}
	session, err := r.client.Connect(ctx, transport, nil)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be reached, or does not take the token: %w", r.url, err)
	}
	return session, nil
}

// callTool reports every error as the tool's result, which is where an agent reads it.
func (r relay) callTool(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	session, err := r.connect(ctx)
	if err != nil {
		return errorResult(err), nil
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: request.Params.Name, Arguments: request.Params.Arguments})
	if err != nil {
		return errorResult(err), nil
	}
	return &mcp.CallToolResult{Content: result.Content, StructuredContent: result.StructuredContent, IsError: result.IsError}, nil
}

func errorResult(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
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
