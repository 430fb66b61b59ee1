// Package engine opens Sluice's state, and wires together the services that every surface calls.
//
// Each service is a package of its own, and a field of Engine: a surface calls e.Runs.Get or e.Goals.Add.
// A service owns its state, and is given only the services that it needs. This package holds no rules.
// docs/architecture.md says what each service is for, and how a run passes through them.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sluice/engine/admission"
	"sluice/engine/audit"
	"sluice/engine/auth"
	"sluice/engine/authoring"
	"sluice/engine/background"
	"sluice/engine/backup"
	"sluice/engine/checkouts"
	"sluice/engine/control"
	"sluice/engine/diffs"
	"sluice/engine/doctor"
	"sluice/engine/driver"
	"sluice/engine/environments"
	"sluice/engine/errs"
	"sluice/engine/gallery"
	"sluice/engine/goals"
	"sluice/engine/home"
	"sluice/engine/idempotency"
	"sluice/engine/launch"
	"sluice/engine/limits"
	"sluice/engine/machines"
	"sluice/engine/notify"
	"sluice/engine/projects"
	"sluice/engine/removal"
	"sluice/engine/retention"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/shells"
	"sluice/engine/store"
	"sluice/engine/traces"
	"sluice/engine/triggers"
	"sluice/engine/upgrade"
)

// Engine is the services of one process. Each is safe for concurrent use, and depends only on services above it here.
type Engine struct {
	// Home is the state directory.
	Home home.Dir

	Secrets      *secrets.Service
	Projects     *projects.Service
	Auth         *auth.Service
	Idempotency  *idempotency.Service
	Machines     *machines.Service
	Limits       *limits.Service
	Runner       *runner.Service
	Runs         *runs.Service
	Diffs        *diffs.Service
	Checkouts    *checkouts.Service
	Shells       *shells.Service
	Control      *control.Service
	Audit        *audit.Service
	Doctor       *doctor.Service
	Launch       *launch.Service
	Environments *environments.Service
	Gallery      *gallery.Service
	Authoring    *authoring.Service
	Triggers     *triggers.Service
	Goals        *goals.Service
	Notify       *notify.Service
	Removal      *removal.Service
	Retention    *retention.Service
	Backup       *backup.Service

	config    Config
	store     *store.Store
	host      *driver.Host
	admission *admission.Service
	// tasks runs the drivers, and other work that outlives its request. loops is nil until StartLoops.
	tasks, loops *background.Group
	// traces is nil unless traces are sent.
	traces *traces.Sender
}

// Open opens the state directory and the database.
func Open(ctx context.Context, config Config) (*Engine, error) {
	if err := config.Home.Create(); err != nil {
		return nil, fmt.Errorf("making the state directory: %w", err)
	}
	if _, err := os.Stat(config.Home.Restoring()); err == nil {
		return nil, errs.Refusef("a restore into %s has not finished; if it was killed, empty that folder and restore again", config.Home)
	}
	return open(ctx, config)
}

// open is Open for a state directory that exists, also while a backup is restored into it.
func open(ctx context.Context, config Config) (*Engine, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	// This is asked before the database is opened. While this process migrates it, another may make the file,
	// and would leave the baseline to this one.
	witness := audit.WitnessOf(config.Home, config.DatabaseURL != "")
	hadWitness := witness.Exists()
	records, err := openStore(ctx, config)
	if err != nil {
		return nil, err
	}
	e := &Engine{Home: config.Home, config: config, store: records}
	e.tasks = background.NewGroup(context.WithoutCancel(ctx), e.logError)
	if err := e.begin(ctx, witness, hadWitness); err != nil {
		return nil, errors.Join(err, records.Close())
	}
	return e, nil
}

func openStore(ctx context.Context, config Config) (*store.Store, error) {
	if config.DatabaseURL != "" {
		return store.OpenPostgres(ctx, config.DatabaseURL)
	}
	return store.OpenSQLite(ctx, config.Home.Database())
}

func (e *Engine) begin(ctx context.Context, witness audit.Witness, hadWitness bool) error {
	if err := e.makeHost(); err != nil {
		return err
	}
	e.wire(witness)
	if err := e.Projects.LoadMoves(ctx); err != nil {
		return err
	}
	if !hadWitness {
		if err := e.Audit.BeginWitness(ctx); err != nil {
			return err
		}
	}
	earlierFiles := upgrade.Upgrade{Home: e.Home, Store: e.store, Projects: e.Projects, Report: e.logError}
	if err := earlierFiles.Do(ctx); err != nil {
		return fmt.Errorf("upgrading the state directory: %w", err)
	}
	if e.config.Log == nil || !traces.IsWanted() {
		return nil
	}
	report := func(err error) { e.config.Log.Warn("sending traces", "error", err.Error()) }
	sender, err := traces.Open(ctx, e.store, e.config.Version, report)
	e.traces = sender
	return err
}

// Close stops the loops, and ends the steps of the runs that this process still drives. Those runs are left interrupted.
func (e *Engine) Close() error {
	cause := errors.New("its process was told to end")
	if e.loops != nil {
		e.loops.Stop(cause)
	}
	e.tasks.Stop(cause)
	e.Runner.Close()
	e.Environments.Close()
	if e.traces != nil {
		e.traces.Close()
	}
	e.host.Member.Close(e.tasks.Context())
	return e.store.Close()
}

// Restore puts a backup into an empty state directory and database, of either kind. If it fails, they are empty still.
func Restore(ctx context.Context, config Config, file string) (backup.Summary, error) {
	target := backup.Target{Home: config.Home, DatabaseURL: config.DatabaseURL}
	return backup.Restore(ctx, file, target, func() (*backup.Service, func() error, error) {
		e, err := open(ctx, config)
		if err != nil {
			return nil, nil, err
		}
		return e.Backup, e.Close, nil
	})
}
