package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/gofiber/fiber/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/server/api"
	"sluice/server/apierror"
	"sluice/server/tools"
)

// MCPPath is where agents reach the server.
const MCPPath = "/mcp"

// mcpAnswer is a call that the protocol's own handler has yet to answer.
type mcpAnswer struct {
	server  *Server
	handler http.Handler
}

func (a mcpAnswer) VisitCallMCPResponse(c *fiber.Ctx) error {
	return a.server.serveHTTP(c, func(w http.ResponseWriter, r *http.Request) {
		a.handler.ServeHTTP(w, r.WithContext(a.server.closing))
	})
}

// CallMCP keeps no session, so each call stands on its own token, and any server on the database can take it.
func (h handlers) CallMCP(ctx context.Context, _ api.CallMCPRequestObject) (api.CallMCPResponseObject, error) {
	c := callOf(ctx)
	session := &tools.Session{
		Engine:   h.Engine,
		Caller:   c.caller(),
		Projects: c.registry.SeenBy(c.caller()),
		Site:     h.URL,
		Explain:  h.explainToAgent,
	}
	options := &mcp.StreamableHTTPOptions{
		Stateless:    true,
		JSONResponse: true,
		// The host and origin have been checked, as for every request.
		DisableLocalhostProtection: true,
	}
	newServer := func(*http.Request) *mcp.Server { return session.Server(h.config.Version) }
	return mcpAnswer{server: h.Server, handler: mcp.NewStreamableHTTPHandler(newServer, options)}, nil
}

// explainToAgent keeps the cause of an internal error for the log.
func (h handlers) explainToAgent(err error) error {
	if apierror.Status(err) != fiber.StatusInternalServerError {
		return err
	}
	h.logError("tool failed", err)
	return errors.New(internalError)
}
