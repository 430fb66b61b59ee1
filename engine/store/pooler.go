package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Prepared statements, LISTEN, the lock around migrations and the limit on idle transactions all belong to a session.
var errSharedSessions = errors.New("the address is that of a connection pooler in transaction or statement mode, " +
	"and Sluice needs a session of its own for each connection; connect to PostgreSQL directly, or set pool_mode = session in PgBouncer")

// checkOwnSession fails behind a pooler that moves a connection between sessions. It leaves nothing in the sessions that it meets.
func checkOwnSession(ctx context.Context, first *pgx.Conn) error {
	session, err := sessionOf(ctx, first)
	if err != nil {
		return err
	}
	// PostgreSQL tells a client its real process id on connecting. A pooler makes one up.
	if session == first.PgConn().PID() {
		return nil
	}
	second, err := pgx.ConnectConfig(ctx, first.Config())
	if err != nil {
		return fmt.Errorf("opening a second connection to check for a pooler: %w", err)
	}
	defer second.Close(ctx)

	// The turns are uneven, so that a pooler which hands out its sessions in rotation shows too.
	owners := map[uint32]*pgx.Conn{session: first}
	for _, connection := range []*pgx.Conn{first, second, second, first, second} {
		session, err := sessionOf(ctx, connection)
		if err != nil {
			return err
		}
		if owner, isKnown := owners[session]; isKnown && owner != connection {
			return errSharedSessions
		}
		owners[session] = connection
	}
	if len(owners) > 2 {
		return errSharedSessions
	}
	return nil
}

// sessionOf returns the id of the server process that answers a connection just now.
func sessionOf(ctx context.Context, connection *pgx.Conn) (id uint32, err error) {
	err = connection.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&id)
	if err != nil {
		return 0, fmt.Errorf("asking for the id of the session: %w", err)
	}
	return id, nil
}
