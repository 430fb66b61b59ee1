package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"
	"gorm.io/gorm"
)

const (
	// A job only has its run taken up, so one that has been under way for this long was fetched by a machine that is gone.
	lostJobAge = 10 * time.Second
	// Jobs that are done say nothing that the runs do not.
	jobRetention = time.Minute
)

var noLog = slog.New(slog.DiscardHandler)

// Job means "drive this run". The database is the truth: a job that comes twice or late does nothing.
type Job struct {
	Root string `json:"root"`
	// IsNew is set for a run that has yet to begin, which waits for a free slot. One that has begun may hold what others wait for.
	IsNew bool `json:"is_new,omitempty"`
}

// Kind implements river.JobArgs.
func (Job) Kind() string { return "drive" }

// migrateRiver updates the job queue's tables. It only runs before a migration of Sluice's own,
// so an upgrade of River that changes its tables needs a new migration in Sluice too.
func migrateRiver(ctx context.Context, pool *sql.DB) error {
	guard, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("beginning the migration of the job queue: %w", err)
	}
	defer func() { _ = guard.Rollback() }() // It only held the lock.
	const lock = "SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('river ' || current_schema()))"
	if _, err := guard.ExecContext(ctx, lock); err != nil {
		return fmt.Errorf("locking the job queue for its migration: %w", err)
	}
	migrator, err := rivermigrate.New(riverdatabasesql.New(pool), &rivermigrate.Config{Logger: noLog})
	if err != nil {
		return fmt.Errorf("preparing the migration of the job queue: %w", err)
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrating the job queue: %w", err)
	}
	return nil
}

func queueOf(address string, isNew bool) string {
	return fmt.Sprintf("%.12x-%t", sha256.Sum256([]byte(address)), isNew)
}

// deliver marks a run as ready, and inserts its job: for the machine that holds it, or for any that meets its requirements.
func (s *Store) deliver(tx *gorm.DB, root string) error {
	var row struct {
		Machine, Wants string
		IsOpen         bool
		ReadyAt        int64
	}
	const ready = "UPDATE runs SET ready_at = CASE WHEN ready_at > 0 THEN ready_at ELSE " + databaseNow + " END WHERE id = ?" +
		" RETURNING machine, wants, is_open, ready_at"
	if err := tx.Raw(ready, root).Scan(&row).Error; err != nil {
		return err
	}
	job := Job{Root: root, IsNew: row.Machine == ""}
	address := row.Wants
	if !row.IsOpen {
		address = row.Machine
	}
	sender, err := s.sender()
	if err != nil {
		return err
	}
	options := &river.InsertOpts{Queue: queueOf(address, job.IsNew), MaxAttempts: 1}
	inserted, err := sender.InsertTx(tx.Statement.Context, tx.Statement.ConnPool.(*sql.Tx), job, options)
	if err != nil {
		return fmt.Errorf("queueing a job for run %s: %w", root, err)
	}
	if job.IsNew {
		return tx.Exec(takeTurn, map[string]any{"job": inserted.Job.ID, "root": root}).Error
	}
	// A job that takes another's place keeps its turn.
	const note = "WITH turn AS (UPDATE river_job SET scheduled_at = LEAST(scheduled_at, to_timestamp(?::float8 / 1000)) WHERE" +
		" id = ?) UPDATE runs SET job = ? WHERE id = ?"
	return tx.Exec(note, row.ReadyAt, inserted.Job.ID, inserted.Job.ID, root).Error
}

// takeTurn gives a new run its job, and that job its place. Jobs are taken in the order of scheduled_at.
// A project's next job goes just behind its last one, and its only job just behind the front. So projects take turns,
// however many runs one of them has queued. A job that takes another's place keeps its turn.
const takeTurn = `WITH
	own AS (SELECT project, job FROM runs WHERE id = @root),
	waiting AS (
		SELECT r.project, j.scheduled_at FROM runs r JOIN river_job j ON j.id = r.job
		WHERE r.ready_at > 0 AND r.machine = '' AND r.id <> @root
	),
	turn AS (
		UPDATE river_job SET scheduled_at = LEAST(scheduled_at, COALESCE(
			(SELECT j.scheduled_at FROM river_job j, own WHERE j.id = own.job),
			(SELECT max(w.scheduled_at) + interval '1 microsecond' FROM waiting w, own WHERE w.project = own.project),
			(SELECT min(w.scheduled_at) + interval '1 microsecond' FROM waiting w)
		)) WHERE id = @job
	)
	UPDATE runs SET job = @job WHERE id = @root`

// Redeliver gives a run that is still ready another job.
func (s *Store) Redeliver(ctx context.Context, root string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if head, err := lockHead(tx, root); err != nil || !head.Lease.State.HasJob() {
			return err
		}
		return s.deliver(tx, root)
	})
}

// Undelivered returns the runs that are ready, and whose job is gone or stuck.
func (s *Store) Undelivered(ctx context.Context) (roots []string, err error) {
	const undelivered = `SELECT id FROM runs WHERE ready_at > 0 AND NOT EXISTS (SELECT 1 FROM river_job j WHERE j.id = job
		AND (j.state = 'available' OR j.state = 'running' AND j.attempted_at > now() - make_interval(secs => ?)))`
	err = s.with(ctx, func(db *gorm.DB) error { return db.Raw(undelivered, lostJobAge.Seconds()).Scan(&roots).Error })
	return roots, err
}

// Inbox receives the jobs of this machine.
type Inbox struct {
	client   *river.Client[*sql.Tx]
	listener *pgxpool.Pool
	opened   map[Requirements]bool
}

// Receive calls take with each job for this machine. After Inbox.OpenFor, it also passes on the jobs of runs with those requirements.
func (s *Store) Receive(ctx context.Context, take func(context.Context, Job)) (*Inbox, error) {
	settings, err := pgxpool.ParseConfig(s.address)
	if err != nil {
		return nil, fmt.Errorf("reading the database's address: %w", err)
	}
	settings.MaxConns = 2
	inbox := &Inbox{opened: map[Requirements]bool{}}
	if inbox.listener, err = pgxpool.NewWithConfig(ctx, settings); err != nil {
		return nil, fmt.Errorf("connecting to listen for jobs: %w", err)
	}
	workers := river.NewWorkers()
	// River recovers from a panic in take. The run is then still ready, and gets another job.
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[Job]) error { take(ctx, job.Args); return nil }))
	pool, _ := s.db.DB() // It has been opened.
	inbox.client, err = river.NewClient(riverdatabasesql.NewWithPgxListener(pool, inbox.listener), &river.Config{
		Workers: workers, Logger: noLog, FetchCooldown: time.Millisecond, ReindexerIndexNames: []string{},
		Queues:                      map[string]river.QueueConfig{queueOf(s.Machine, false): {MaxWorkers: jobsAtOnce}},
		CompletedJobRetentionPeriod: jobRetention, DiscardedJobRetentionPeriod: jobRetention,
	})
	if err != nil {
		inbox.listener.Close()
		return nil, fmt.Errorf("setting up the job queue: %w", err)
	}
	if err := inbox.client.Start(ctx); err != nil {
		inbox.listener.Close()
		return nil, fmt.Errorf("starting to receive jobs: %w", err)
	}
	return inbox, nil
}

const jobsAtOnce = 4

// OpenFor has the inbox take the jobs of runs with some requirements. It is not safe for concurrent use.
// A machine holds one job for a new run at a time, while it waits for a slot.
func (i *Inbox) OpenFor(required Requirements) error {
	if i.opened[required] {
		return nil
	}
	for isNew, most := range map[bool]int{true: 1, false: jobsAtOnce} {
		err := i.client.Queues().Add(queueOf(string(required), isNew), river.QueueConfig{MaxWorkers: most})
		if err != nil && !errors.Is(err, &river.QueueAlreadyAddedError{}) {
			return fmt.Errorf("subscribing to a job queue: %w", err)
		}
	}
	i.opened[required] = true
	return nil
}

// Close stops the receiving.
func (i *Inbox) Close(ctx context.Context) {
	if i.client.StopAndCancel(ctx) == nil {
		i.listener.Close()
	}
}
