package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	modernc "modernc.org/sqlite"

	"sluice/migrations"
)

const (
	// A server that stops answering must stop the run, not hang it.
	serverTimeout          = 30 * time.Second
	idleTransactionTimeout = 10 * time.Second
)

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("not found")
	ErrFenced   = errors.New("another process has taken over the run")
	ErrTaken    = errors.New("the name or key is taken")
)

// Store is a database of runs.
type Store struct {
	db *gorm.DB
	// path and file are set for SQLite.
	path    string
	file    fs.FileInfo
	writers writers
	// OpenPort is the TCP port of a database that takes no password, and so would let in any process that reaches it.
	OpenPort int
	// Machine is the id of this process's state directory, on PostgreSQL. It is set before any run is touched.
	Machine string
	// HasNewRegister is set if the database had no register of runs until this process opened it.
	HasNewRegister bool
	// Started is told of new runs, called ones too, once they are stored. It is set before any run is touched.
	Started func([]Registered)

	// On PostgreSQL, heartbeat is a connection that only renews the machine's lease, so that no load can hold that up.
	address   string
	heartbeat *gorm.DB
	sender    func() (*river.Client[*sql.Tx], error)
}

// IsShared reports whether other machines can use the database too.
func (s *Store) IsShared() bool { return s.path == "" }

func connect(dialector gorm.Dialector, connections int) (*gorm.DB, error) {
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true, DisableAutomaticPing: true})
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	pool, err := db.DB()
	if err != nil {
		return nil, fmt.Errorf("getting the connection pool: %w", err)
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return db, nil
}

// OpenSQLite opens a database file, making it if need be.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	return openSQLite(ctx, path, Format())
}

func openSQLite(ctx context.Context, path string, format int) (*Store, error) {
	// Two processes that set up one fresh file collide, and SQLite's own waiting does not cover that.
	guard := flock.New(path + ".lock")
	if err := guard.Lock(); err != nil {
		return nil, fmt.Errorf("locking the database %s: %w", path, err)
	}
	defer guard.Close()
	const settings = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=journal_mode(WAL)"
	name := url.URL{Scheme: "file", Path: path, RawQuery: settings}
	connector, err := modernc.NewConnector(name.String())
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	db, err := connect(sqlite.New(sqlite.Config{Conn: sql.OpenDB(preparing{Connector: connector})}), 4)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	s := &Store{db: db, path: path, writers: writers{turn: make(chan struct{}, 1)}}
	if err := s.migrate(ctx, format, goose.DialectSQLite3, "sqlite"); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.Close())
	}
	s.file, err = os.Stat(path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.Close())
	}
	return s, nil
}

// OpenPostgres connects to a server, and makes the tables if need be.
func OpenPostgres(ctx context.Context, address string) (*Store, error) {
	return openPostgres(ctx, address, Format())
}

func openPostgres(ctx context.Context, address string, format int) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, fmt.Errorf("connecting to PostgreSQL: %w", err)
	}
	var isChecked atomic.Bool
	setUpSession := stdlib.OptionAfterConnect(func(ctx context.Context, connection *pgx.Conn) error {
		if !isChecked.Load() {
			if err := checkOwnSession(ctx, connection); err != nil {
				return errors.Join(err, connection.Close(ctx))
			}
			isChecked.Store(true)
		}
		// A machine that freezes within a transaction must not keep the rows that others need to take over its runs.
		setTimeout := fmt.Sprint("SET idle_in_transaction_session_timeout = ", idleTransactionTimeout.Milliseconds())
		if _, err := connection.Exec(ctx, setTimeout); err != nil {
			return fmt.Errorf("limiting idle transactions: %w", err)
		}
		return nil
	})
	s := &Store{address: address}
	if config.Password == "" {
		s.OpenPort = int(config.Port)
	}
	if err := s.setUpPostgres(ctx, stdlib.OpenDB(*config, setUpSession), stdlib.OpenDB(*config), format); err != nil {
		return nil, errors.Join(fmt.Errorf("connecting to PostgreSQL: %w", err), s.Close())
	}
	return s, nil
}

func (s *Store) setUpPostgres(ctx context.Context, pool, heartbeat *sql.DB, format int) (err error) {
	if s.db, err = connect(postgres.New(postgres.Config{Conn: pool}), 12); err != nil {
		return err
	}
	if s.heartbeat, err = connect(postgres.New(postgres.Config{Conn: heartbeat}), 1); err != nil {
		return err
	}
	s.sender = sync.OnceValues(func() (*river.Client[*sql.Tx], error) {
		return river.NewClient(riverdatabasesql.New(pool), &river.Config{Logger: noLog, FetchCooldown: time.Millisecond})
	})
	if err := s.Ping(ctx); err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return fmt.Errorf("preparing the lock for migrations: %w", err)
	}
	return s.migrate(ctx, format, goose.DialectPostgres, "postgres", goose.WithSessionLocker(locker))
}

// Format is the number of the latest migration.
func Format() int {
	files, _ := fs.ReadDir(migrations.Files, "sqlite")              // It is embedded.
	format, _ := goose.NumericComponent(files[len(files)-1].Name()) // Every name starts with its number.
	return int(format)
}

const formatQuery = "SELECT MAX(version_id) FROM " + goose.DefaultTablename

func (s *Store) migrate(ctx context.Context, format int, dialect goose.Dialect, folder string, options ...goose.ProviderOption) error {
	// On a fresh database the table is missing, and goose says what else is wrong.
	var current int
	_ = s.db.WithContext(ctx).Raw(formatQuery).Scan(&current)
	if current > Format() {
		return fmt.Errorf("the database has format %d, and this Sluice knows formats up to %d; upgrade Sluice", current, Format())
	}
	if current >= format {
		return nil
	}
	s.HasNewRegister = current < registerFormat
	pool, err := s.db.DB()
	if err != nil {
		return fmt.Errorf("getting the connection pool: %w", err)
	}
	scripts, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, pool, scripts, options...)
	if err != nil {
		return fmt.Errorf("reading the migrations: %w", err)
	}
	if s.IsShared() {
		if err := migrateRiver(ctx, pool); err != nil {
			return err
		}
	}
	if _, err := provider.UpTo(ctx, int64(format)); err != nil {
		return fmt.Errorf("migrating to format %d: %w", format, err)
	}
	return nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.once(ctx, func(db *gorm.DB) error { return db.Exec("SELECT 1").Error })
}

// Close closes the database.
func (s *Store) Close() (err error) {
	if !s.IsShared() {
		err = s.writers.close()
	}
	for _, db := range []*gorm.DB{s.db, s.heartbeat} {
		if db != nil {
			pool, _ := db.DB() // It has been opened.
			err = errors.Join(err, pool.Close())
		}
	}
	return err
}

// with runs statements outside a transaction. While PostgreSQL is away, it calls use again.
func (s *Store) with(ctx context.Context, use func(*gorm.DB) error) error {
	if !s.IsShared() {
		return s.once(ctx, use)
	}
	return retryThroughOutage(func() error { return s.once(ctx, use) })
}

func (s *Store) once(ctx context.Context, use func(*gorm.DB) error) error {
	// A statement is never abandoned half way: the caller would not know whether it took effect.
	ctx = context.WithoutCancel(ctx)
	if s.IsShared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, serverTimeout)
		defer cancel()
	}
	err := use(s.db.WithContext(ctx))
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return ErrNotFound
	}
	return err
}

// read gives use one consistent view.
func (s *Store) read(ctx context.Context, use func(*gorm.DB) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if s.IsShared() {
		options.Isolation = sql.LevelRepeatableRead
	}
	return s.with(ctx, func(db *gorm.DB) error { return db.Transaction(use, options) })
}
