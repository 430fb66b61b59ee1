package store

import (
	"context"
	"database/sql/driver"
	"errors"
)

// Each connection keeps this many statements, and none that is longer than this.
const keptStatements, longestKept = 128, 2 << 10

// preparing gives SQLite connections that parse a statement once, as pgx does for PostgreSQL.
// GORM's own cache does not help within a transaction, where it prepares anew each time.
type preparing struct{ driver.Connector }

//nolint:wrapcheck // database/sql inspects a driver's errors, so they pass unchanged.
func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &cachingConn{sqliteConn: opened.(sqliteConn), idle: map[string]*keptStatement{}}, nil
}

// sqliteConn leaves out Exec and Query, so that database/sql prepares, runs and closes each statement.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// cachingConn holds the statements that are not in use.
type cachingConn struct {
	sqliteConn
	idle map[string]*keptStatement
}

type keptStatement struct {
	sqliteStatement
	text       string
	connection *cachingConn
}

//nolint:wrapcheck // database/sql inspects a driver's errors, so they pass unchanged.
func (k *cachingConn) PrepareContext(ctx context.Context, text string) (driver.Stmt, error) {
	if kept := k.idle[text]; kept != nil {
		delete(k.idle, text)
		return kept, nil
	}
	prepared, err := k.sqliteConn.PrepareContext(ctx, text)
	if err != nil || len(text) > longestKept {
		return prepared, err
	}
	return &keptStatement{sqliteStatement: prepared.(sqliteStatement), text: text, connection: k}, nil
}

//nolint:wrapcheck // database/sql inspects a driver's errors, so they pass unchanged.
func (s *keptStatement) Close() error {
	k := s.connection
	if k.idle[s.text] != nil {
		return s.sqliteStatement.Close()
	}
	var err error
	if len(k.idle) == keptStatements {
		err = k.forget()
	}
	k.idle[s.text] = s
	return err
}

func (k *cachingConn) forget() (err error) {
	for _, kept := range k.idle {
		err = errors.Join(err, kept.sqliteStatement.Close())
	}
	clear(k.idle)
	return err
}

func (k *cachingConn) Close() error { return errors.Join(k.forget(), k.sqliteConn.Close()) }
