package server

import (
	"context"
	"fmt"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/editor"
	"sluice/engine/auth/access"
	"sluice/server/api"
	"sluice/templates/yamldoc"
)

const (
	// A command can hold a file twice over, as JSON.
	maxCommandBytes  = 3 * yamldoc.MaxBytes
	maxPresenceBytes = 256 << 10
	maxClientBytes   = 64
)

// editingSocket is the socket of one browser tab on a draft.
type editingSocket struct {
	*connection
	openRoom       func() (room *editor.Room, leave func(), err error)
	person, client string
}

func (h handlers) EditDraft(ctx context.Context, r api.EditDraftRequestObject) (api.EditDraftResponseObject, error) {
	c := callOf(ctx)
	if r.Params.Client == "" || len(r.Params.Client) > maxClientBytes {
		return nil, badRequest("client must be a name of up to %d bytes", maxClientBytes)
	}
	openRoom := func() (*editor.Room, func(), error) { return h.openRoom(ctx, r.Params.File) }
	// The room is opened here too, so that a file that cannot be edited is an error with a cause, not a closed socket.
	_, leave, err := openRoom()
	if err != nil {
		return nil, err
	}
	leave()
	conn, err := h.newConnection(c, access.Editor, c.project.Path)
	return &editingSocket{connection: conn, openRoom: openRoom, person: c.credential.Person, client: r.Params.Client}, err
}

func (e *editingSocket) VisitEditDraftResponse(c *fiber.Ctx) error { return e.upgrade(c, e.edit) }

// edit joins the draft's room, and passes commands and messages until either side stops.
func (e *editingSocket) edit(ctx context.Context) error {
	room, leave, err := e.openRoom()
	if err != nil {
		return err
	}
	defer leave()
	tab := room.Join(e.person, e.client)
	defer tab.Leave()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		stop(e.server.safely(func() error { return e.receiveCommands(ctx, tab) }))
	}()
	return e.sendMessages(ctx, tab)
}

func (e *editingSocket) sendMessages(ctx context.Context, tab *editor.Tab) error {
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for {
		// An empty message is the heartbeat.
		var message editor.Message
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-heartbeat.C:
			_ = tab.Refresh(ctx) // A commit says what is wrong with the branch.
		case received, isOpen := <-tab.Messages:
			if !isOpen {
				return errTooSlow
			}
			message = received
		}
		if err := e.checkAccessIfDue(ctx); err != nil {
			return err
		}
		if err := e.writeJSON(message); err != nil {
			return err
		}
	}
}

func (e *editingSocket) receiveCommands(ctx context.Context, tab *editor.Tab) error {
	e.socket.SetReadLimit(maxCommandBytes)
	for {
		command, err := e.readCommand()
		if err != nil {
			return err
		}
		if command.Operation != nil {
			if err := e.checkAccess(ctx); err != nil {
				return err
			}
		}
		if err := tab.Do(ctx, command); err != nil {
			e.server.log.Error("editing a draft", "error", err.Error())
		}
	}
}

func (e *editingSocket) readCommand() (editor.Command, error) {
	_, data, err := e.socket.ReadMessage()
	if err != nil {
		return editor.Command{}, fmt.Errorf("reading from the socket: %w", err)
	}
	var command editor.Command
	if err := decodeStrictly(data, &command); err != nil {
		return editor.Command{}, err
	}
	if len(data) > maxPresenceBytes {
		command.Presence = nil
	}
	return command, nil
}
