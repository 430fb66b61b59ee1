package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"

	"gorm.io/gorm"

	"sluice/engine/background"
)

// writers lets the writes of one process share SQLite's commits: those that arrive during one go into the next.
type writers struct {
	turn    chan struct{}
	mutex   sync.Mutex
	waiting []*pendingWrite
	// connection makes every write, since SQLite empties a connection's cache whenever another has written.
	connection *sql.Conn
}

type pendingWrite struct {
	use  func(*gorm.DB) error
	err  error
	done chan struct{}
}

// write runs use in a transaction, and returns once that is durable. use may be called twice.
func (s *Store) write(ctx context.Context, use func(*gorm.DB) error) error {
	if s.IsShared() {
		return s.writeShared(ctx, use)
	}
	w := &s.writers
	own := &pendingWrite{use: use, err: errUnwritten, done: make(chan struct{})}
	w.mutex.Lock()
	w.waiting = append(w.waiting, own)
	w.mutex.Unlock()
	select {
	case <-own.done:
	case w.turn <- struct{}{}:
		s.writeWaiting(ctx)
	}
	return own.err
}

// errUnwritten is the result of a write until its commit has one.
var errUnwritten = errors.New("internal error in a shared commit")

// run makes the write's changes. It may be on another caller's goroutine, which its panic must not end.
func (p *pendingWrite) run(tx *gorm.DB) error {
	return background.Safely(func() error { return p.use(tx) })
}

// writeWaiting commits all the writes that wait. The caller has the turn, and this gives it up.
func (s *Store) writeWaiting(ctx context.Context) {
	w := &s.writers
	w.mutex.Lock()
	group := w.waiting
	w.waiting = nil
	w.mutex.Unlock()
	defer func() {
		for _, write := range group {
			close(write.done)
		}
		<-w.turn
	}()
	if len(group) == 0 {
		return
	}
	isRefused := false
	err := s.writeFile(ctx, func(tx *gorm.DB) error {
		for _, write := range group {
			if err := write.run(tx); err != nil {
				isRefused = true
				return err
			}
		}
		return nil
	})
	for _, write := range group {
		write.err = err
		// One write's refusal must not fail the others, so each is tried again alone.
		if isRefused && len(group) > 1 {
			write.err = s.writeFile(ctx, write.run)
		}
	}
}

// writeFile runs a transaction on SQLite. The caller has the turn.
func (s *Store) writeFile(ctx context.Context, use func(*gorm.DB) error) error {
	// SQLite would go on writing to a deleted file, and the history would vanish with the process.
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.file) {
		return fmt.Errorf("the database %s was removed or replaced", s.path)
	}
	w := &s.writers
	return s.once(ctx, func(tx *gorm.DB) error {
		if w.connection == nil {
			pool, _ := s.db.DB() // It has been opened.
			connection, err := pool.Conn(tx.Statement.Context)
			if err != nil {
				return fmt.Errorf("opening the connection for writes: %w", err)
			}
			w.connection = connection
		}
		// A sql.Tx would cost each commit a goroutine, and the parsing of these three statements.
		tx.Statement.ConnPool = w.connection
		if _, err := execute(tx, "BEGIN IMMEDIATE", nil); err != nil {
			return err
		}
		isCommitted := false
		defer func() {
			if !isCommitted {
				_, _ = execute(tx, "ROLLBACK", nil) // After some errors SQLite has done so itself.
			}
		}()
		if err := use(tx); err != nil {
			return err
		}
		_, err := execute(tx, "COMMIT", nil)
		isCommitted = err == nil
		return err
	})
}

// close waits for the write that is under way.
func (w *writers) close() error {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	connection := w.connection
	if connection == nil {
		return nil
	}
	w.connection = nil
	if err := connection.Close(); err != nil {
		return fmt.Errorf("closing the connection for writes: %w", err)
	}
	return nil
}

func (s *Store) writeShared(ctx context.Context, use func(*gorm.DB) error) error {
	return s.with(ctx, func(db *gorm.DB) error {
		isCommitting := false
		err := db.Transaction(func(tx *gorm.DB) error {
			err := use(tx)
			isCommitting = err == nil
			return err
		})
		if isCommitting && IsOutage(err) {
			return fmt.Errorf("%w: %w", errUnsure, err)
		}
		return err //nolint:wrapcheck // The error is mostly that of use, which must reach the caller as it is.
	})
}

// repeatable is write for what has one effect however often it is done.
func (s *Store) repeatable(ctx context.Context, use func(*gorm.DB) error) error {
	err := s.write(ctx, use)
	if errors.Is(err, errUnsure) {
		return s.write(ctx, use)
	}
	return err
}
