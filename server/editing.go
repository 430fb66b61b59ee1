package server

import (
	"context"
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

// editing is the socket of one tab on a draft.
type editing struct {
	*connection
	open           func() (*editor.Room, func(), error)
	person, client string
}

func (h handlers) EditDraft(ctx context.Context, r api.EditDraftRequestObject) (api.EditDraftResponseObject, error) {
	c := callOf(ctx)
	if r.Params.Client == "" || len(r.Params.Client) > maxClientBytes {
		return nil, badRequest("client must be a name of up to %d bytes", maxClientBytes)
	}
	// It is opened here too, so that a file that cannot be edited is an error with a cause, not a closed socket.
	if _, err := inRoom(ctx, h, r.Params.File, func(*editor.Room) (any, error) { return nil, nil }); err != nil {
		return nil, err
	}
	conn, err := h.connection(c, access.Editor, c.project.Path)
	return &editing{conn, func() (*editor.Room, func(), error) { return h.room(ctx, r.Params.File) }, c.credential.Person, r.Params.Client}, err
}

func (e *editing) VisitEditDraftResponse(c *fiber.Ctx) error { return e.upgrade(c, e.edit) }

func (e *editing) edit(ctx context.Context) error {
	room, leave, err := e.open()
	if err != nil {
		return err
	}
	defer leave()
	tab := room.Join(e.person, e.client)
	defer tab.Leave()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(e.safely(func() error { return e.obey(ctx, tab) })) }()
	beat := time.NewTicker(beatEvery)
	defer beat.Stop()
	for checked := time.Now(); err == nil; {
		message, isOpen := editor.Message{}, true
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-beat.C:
			_ = tab.Refresh(ctx) // A commit says what is wrong with the branch.
		case message, isOpen = <-tab.Messages:
		}
		if !isOpen {
			return errTooSlow
		}
		if time.Since(checked) > checkEvery {
			checked, err = time.Now(), e.checkAccess(ctx)
		}
		if err == nil {
			err = e.write(func() error { return e.socket.WriteJSON(message) })
		}
	}
	return err
}

func (e *editing) obey(ctx context.Context, tab *editor.Tab) error {
	for e.socket.SetReadLimit(maxCommandBytes); ; {
		var command editor.Command
		_, data, err := e.socket.ReadMessage()
		if err == nil {
			err = decodeStrictly(data, &command)
		}
		if err == nil && command.Operation != nil {
			err = e.checkAccess(ctx)
		}
		if err != nil {
			return err
		}
		if command.Presence != nil && len(data) > maxPresenceBytes {
			command.Presence = nil
		}
		if err := tab.Do(ctx, command); err != nil {
			e.log.Error("editing a draft", "error", err.Error())
		}
	}
}
