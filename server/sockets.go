package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"
	"github.com/gorilla/websocket"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
)

const (
	heartbeatEvery   = 10 * time.Second
	checkAccessEvery = time.Second
	// A client that takes longer than writeTimeout over one message is dropped. It can catch up from the store.
	writeTimeout = 30 * time.Second
	// closeAccessGone is the close code that tells a client not to connect again.
	closeAccessGone = 4401
)

var (
	errAccessGone = errors.New("access has ended")
	errTooSlow    = errors.New("too far behind")
)

var upgrader = websocket.Upgrader{
	ReadBufferSize:  256,
	WriteBufferSize: 1024,
	// The origin has been checked, as for every request.
	CheckOrigin: func(*http.Request) bool { return true },
}

// connection is a websocket, with the access that it must keep.
type connection struct {
	server *Server
	socket *websocket.Conn
	kind   access.Kind
	secret string
	role   access.Role
	// project is a path, or "" if any project will do.
	project   string
	checkedAt time.Time
}

func (s *Server) newConnection(c *call, role access.Role, project string) (*connection, error) {
	if !c.Request().Header.ConnectionUpgrade() {
		return nil, badRequest("this address takes a websocket")
	}
	return &connection{server: s, kind: c.credential.Kind, secret: c.secret, role: role, project: project, checkedAt: time.Now()}, nil
}

// upgrade opens the socket and calls use. The context of use ends when the server closes.
func (conn *connection) upgrade(c *fiber.Ctx, use func(context.Context) error) error {
	return conn.server.serveHTTP(c, func(w http.ResponseWriter, r *http.Request) {
		socket, err := upgrader.Upgrade(w, r, nil)
		if err != nil {
			return // The upgrader has answered.
		}
		defer socket.Close()
		conn.socket = socket

		err = conn.server.safely(func() error { return use(conn.server.closing) })
		code := websocket.CloseTryAgainLater
		if errors.Is(err, errAccessGone) {
			code = closeAccessGone
		}
		// The client may have left already.
		_ = socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(time.Second))
	})
}

// serveHTTP answers a request with a handler of net/http, which the adaptor runs in a goroutine of its own.
func (s *Server) serveHTTP(c *fiber.Ctx, handle http.HandlerFunc) error {
	return adaptor.HTTPHandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := s.safely(func() error {
			handle(w, r)
			return nil
		})
		if err != nil {
			http.Error(w, internalError, http.StatusInternalServerError)
		}
	})(c)
}

func (conn *connection) writeJSON(message any) error {
	return conn.write(func() error { return conn.socket.WriteJSON(message) })
}

func (conn *connection) writePrepared(message *websocket.PreparedMessage) error {
	return conn.write(func() error { return conn.socket.WritePreparedMessage(message) })
}

func (conn *connection) write(send func() error) error {
	if err := conn.socket.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return fmt.Errorf("setting the socket's deadline: %w", err)
	}
	if err := send(); err != nil {
		return fmt.Errorf("writing to the socket: %w", err)
	}
	return nil
}

// checkAccessIfDue calls checkAccess at most once in checkAccessEvery. Only the goroutine that writes may call it.
func (conn *connection) checkAccessIfDue(ctx context.Context) error {
	if time.Since(conn.checkedAt) <= checkAccessEvery {
		return nil
	}
	conn.checkedAt = time.Now()
	return conn.checkAccess(ctx)
}

// checkAccess keeps a socket from outliving the token, session or role that opened it.
func (conn *connection) checkAccess(ctx context.Context) error {
	credential, err := conn.server.Engine.Auth.Authenticate(ctx, conn.kind, conn.secret)
	if errors.Is(err, auth.ErrBadCredential) {
		return errAccessGone
	}
	if err != nil {
		return err
	}
	if conn.project == "" {
		return nil
	}
	registry, err := conn.server.Engine.Projects.Registry(ctx)
	if err != nil {
		return err
	}
	if !credential.Grants.Allow(conn.role, registry.NameOf(conn.project)) {
		return errAccessGone
	}
	return nil
}
