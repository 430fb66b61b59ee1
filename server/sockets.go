package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"
	"github.com/gorilla/websocket"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
)

const (
	beatEvery  = 10 * time.Second
	checkEvery = time.Second
	// A viewer that takes longer over one message, or falls further behind, is dropped. It can catch up from the store.
	writeTimeout    = 30 * time.Second
	mostBehind      = 2000
	closeAccessGone = 4401
)

var (
	errAccessGone = errors.New("access has ended")
	errTooSlow    = errors.New("too far behind")
)

// The origin has been checked, as for every request.
var upgrader = websocket.Upgrader{ReadBufferSize: 256, WriteBufferSize: 1024, CheckOrigin: func(*http.Request) bool { return true }}

// connection is a websocket, with the access that it must keep.
type connection struct {
	*Server
	socket *websocket.Conn
	kind   access.Kind
	secret string
	role   access.Role
	// project is a path, or "" if any project will do.
	project string
}

func (h handlers) connection(c *call, role access.Role, project string) (*connection, error) {
	if !c.Request().Header.ConnectionUpgrade() {
		return nil, badRequest("this address takes a websocket")
	}
	return &connection{Server: h.Server, kind: c.credential.Kind, secret: c.secret, role: role, project: project}, nil
}

// upgrade opens the socket, and closes it when use returns or the server does.
func (conn *connection) upgrade(c *fiber.Ctx, use func(context.Context) error) error {
	return adaptor.HTTPHandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		if conn.socket, err = upgrader.Upgrade(w, r, nil); err != nil {
			return // The upgrader has answered.
		}
		defer conn.socket.Close()
		code := websocket.CloseTryAgainLater
		if errors.Is(conn.safely(func() error { return use(conn.closing) }), errAccessGone) {
			code = closeAccessGone
		}
		_ = conn.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(time.Second))
	})(c)
}

// safely keeps a fault in one request or socket from ending the server and its runs.
func (s *Server) safely(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			s.log.Error("internal error", "error", err.Error(), "stack", string(debug.Stack()))
		}
	}()
	return do()
}

func (conn *connection) write(send func() error) error {
	if err := conn.socket.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return send()
}

// checkAccess keeps a socket from outliving the token, session or role that opened it.
func (conn *connection) checkAccess(ctx context.Context) error {
	credential, err := conn.Engine.Auth.Authenticate(ctx, conn.kind, conn.secret)
	if errors.Is(err, auth.ErrBadCredential) {
		return errAccessGone
	}
	if err != nil || conn.project == "" {
		return err
	}
	registry, err := conn.Engine.Projects.Registry(ctx)
	if err == nil && !credential.Grants.Allow(conn.role, registry.NameOf(conn.project)) {
		return errAccessGone
	}
	return err
}
