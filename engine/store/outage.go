package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// OutageTimeout is how long a statement is tried again while PostgreSQL is away, as it is during a restart or a failover.
const OutageTimeout = 8 * time.Second

// errUnsure marks a commit that got no answer, and so may have taken effect.
var errUnsure = errors.New("the database did not say whether it has stored that")

// IsOutage reports whether an error is that of a database which cannot be reached, and not its answer.
func IsOutage(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A lost connection, a server that stops or starts or is full, or a transaction that was ended for idling.
		code := refused.Code
		return strings.HasPrefix(code, "08") || strings.HasPrefix(code, "57P") || code == "53300" || code == "25P03"
	}
	isUnreachable := errors.As(err, new(*pgconn.ConnectError)) || errors.As(err, new(*net.OpError)) || pgconn.SafeToRetry(err)
	isCutOff := errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	return isUnreachable || isCutOff || errors.Is(err, context.DeadlineExceeded)
}

// IsFull reports whether a write failed, and changed nothing, because the database's disk is full.
func IsFull(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code == "53100"
	}
	refused, ok := errors.AsType[*modernc.Error](err)
	return ok && (refused.Code() == sqlite3.SQLITE_FULL || refused.Code() == sqlite3.SQLITE_IOERR_SHMSIZE)
}

// retryThroughOutage tries again through an outage, unless the last try may have taken effect.
func retryThroughOutage(try func() error) error {
	err := try()
	wait := 10 * time.Millisecond
	end := time.Now().Add(OutageTimeout)
	for IsOutage(err) && !errors.Is(err, errUnsure) && time.Now().Before(end) {
		time.Sleep(wait)
		wait = min(2*wait, 500*time.Millisecond)
		err = try()
	}
	return err
}
