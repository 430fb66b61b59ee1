package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/background"
	"sluice/engine/blobstore"
	"sluice/engine/callbacks"
	"sluice/engine/capacity"
	"sluice/engine/cluster"
	"sluice/engine/containers"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/proc"
	"sluice/engine/steps"
	"sluice/engine/steps/services"
	"sluice/engine/store"
	"sluice/policies"
)

// Host is what the drivers of one process share.
type Host struct {
	Store   *store.Store
	Home    home.Dir
	Environ []string
	Now     func() time.Time
	// RelaysSignals is set if the process looks for signals itself, and wakes their drivers. A thousand drivers then cost one query.
	RelaysSignals atomic.Bool
	// WaitsForRoom is set in a server or worker, whose runs sit out a full disk. A command says so and stops.
	WaitsForRoom bool
	// Tidying is to be waited for before the process ends.
	Tidying sync.WaitGroup
	// Secrets returns the values of a project's secrets.
	Secrets func(ctx context.Context, project string) (map[string]string, error)
	// HasHostAccess reports whether a project's steps may run outside the sandbox.
	HasHostAccess func(ctx context.Context, project string) (bool, error)
	Limiter       Limiter
	Callbacks     *callbacks.Service
	Admission     Admission
	// Queue shares the machine between the steps of all the drivers.
	Queue *capacity.Queue
	// Name and Member are this machine's. Files is nil on SQLite.
	Name   string
	Member *cluster.Member
	Files  *blobstore.Files
	// Committed is called after each commit, before its commands are carried out.
	Committed func(root string, changes []store.RunUpdate)
}

// Driver holds the lease of one root run. It is not safe for concurrent use, but for Wake, Drain, MustFinish, Halt and IsPortable.
type Driver struct {
	host    *Host
	lock    *os.File
	lease   store.Lease
	version *pin.Version
	// inherited is the environment that steps start from, and writablePaths what their sandboxes may write.
	inherited, writablePaths []string
	stepSecrets
	runTree
	executor
	tickets
	reusing
	portability
	// images and services are what the run's steps share for as long as this driver drives it.
	images   containers.Cache
	services services.Pool
	// isPortable is a copy from the lease that other goroutines may read.
	isPortable bool
	round      round
	// pushed is what the push that started the run changed, once something has asked.
	pushed *policies.Change
	// resumes is set if the driver was called for an interrupted run, which then goes on.
	resumes bool

	// unattended is set while the driver only reconciles the record, or drains.
	unattended bool
	draining   atomic.Bool
	// withEffects counts the steps that are not idempotent, from their start until their result is stored.
	// unstoredEnds counts those of them that have ended.
	withEffects  atomic.Int64
	unstoredEnds int64
	commands     []queuedCommand
	answers      map[int64]string
	wake         chan struct{}
	lastPoll     time.Time
	lastReview   time.Time
}

type queuedCommand struct {
	run     *run
	command flow.Command
}

func newDriver(host *Host, lock *os.File, lease store.Lease, version *pin.Version) *Driver {
	return &Driver{
		host:          host,
		lock:          lock,
		lease:         lease,
		version:       version,
		inherited:     proc.Inherit(host.Environ, version.Entry.Project.InheritEnv),
		writablePaths: steps.WritablePaths(version),
		runTree:       newRunTree(),
		executor:      newExecutor(),
		tickets:       newTickets(),
		portability:   portability{sent: map[string]string{}},
		isPortable:    lease.IsPortable(),
		answers:       map[int64]string{},
		wake:          make(chan struct{}, 1),
	}
}

// Create stores a new run with its first events, and the claim on its goal if it has one, and returns its driver.
// If its placement is open, any machine may take it, and the driver IsQueued.
func Create(
	ctx context.Context, host *Host, version *pin.Version, machine *flow.StateMachine, out flow.Output,
	at store.Placement, claim *backlog.Claim,
) (_ *Driver, err error) {
	origin := &machine.State.Origin
	d := newDriver(host, nil, store.Lease{Root: origin.ID, Fence: 1, Placement: at}, version)
	if !at.State.IsOpen() {
		if d.lock, err = TryLock(host.Home, origin.ID); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			_ = Unlock(d.lock) // A queued run has none.
		}
	}()
	if at.IsPortable() {
		term, err := host.Member.Term(ctx)
		if err != nil {
			return nil, err
		}
		d.term = term.Number
	}
	change := store.RunUpdate{State: machine.State, Events: out.Events}
	if err := host.Store.Create(ctx, version.Files, d.lease, change, claim); err != nil {
		return nil, err
	}
	d.ensureWorkspace(ctx, d.adopt(machine))
	d.round.hasSlot = claim != nil && !claim.Round.IsSplit()
	host.Committed(origin.ID, []store.RunUpdate{change})
	return d, nil
}

// Claimed is a stored run whose lock and lease this process has.
type Claimed struct {
	store.Lease
	host       *Host
	lock       *os.File
	term       cluster.Term
	handedOver bool
}

// Claim takes the lock and the lease of a root run that is this machine's, or that any may take.
func Claim(ctx context.Context, host *Host, root string) (*Claimed, error) {
	head, err := host.Store.Head(ctx, root)
	switch {
	case err != nil:
		return nil, err
	case !head.Lease.MayBeTakenBy(host.Store.Machine):
		return nil, fmt.Errorf("run %s cannot be driven from here: %w (%s)", root, ErrElsewhere, host.Home)
	case head.Lease.IsPortable():
		if err := os.MkdirAll(host.Home.Run(root), home.Private); err != nil {
			return nil, err
		}
	}
	lock, err := TryLock(host.Home, root)
	if err != nil {
		return nil, err
	}
	return claim(ctx, host, head.Lease, lock, false)
}

// Inherit takes the lease of a run whose lock another process has handed over.
func Inherit(ctx context.Context, host *Host, root string, lock *os.File) (*Claimed, error) {
	head, err := host.Store.Head(ctx, root)
	if err != nil {
		return nil, errors.Join(err, Unlock(lock))
	}
	return claim(ctx, host, head.Lease, lock, true)
}

func claim(ctx context.Context, host *Host, known store.Lease, lock *os.File, handedOver bool) (_ *Claimed, err error) {
	c := &Claimed{host: host, lock: lock, handedOver: handedOver}
	if known.IsPortable() {
		if c.term, err = host.Member.Term(ctx); err != nil {
			return nil, errors.Join(err, Unlock(lock))
		}
	}
	c.Lease, err = host.Store.TakeLease(ctx, known.Root)
	if err != nil {
		return nil, errors.Join(err, Unlock(lock))
	}
	return c, nil
}

// Open returns the run's driver.
// If the last driver was lost, and did not hand the lock over, its processes are ended and its steps marked as interrupted.
func (c *Claimed) Open(ctx context.Context) (d *Driver, err error) {
	err = background.Safely(func() (err error) {
		d, err = c.open(ctx)
		return err
	})
	if err != nil {
		_ = Unlock(c.lock) // The error that stopped the run says more.
		return nil, err
	}
	return d, nil
}

func (c *Claimed) open(ctx context.Context) (d *Driver, err error) {
	host, lease := c.host, c.Lease
	state, unapplied, err := host.Store.LoadWithUnapplied(ctx, c.Root)
	if err != nil {
		return nil, err
	}
	files, err := host.Store.Files(ctx, state.Origin.Version.Digest)
	if err != nil {
		return nil, err
	}
	version, err := pin.Restore(files, &state.Origin)
	if err != nil {
		return nil, err
	}
	wasLost := lease.State.HasDriver() && !c.handedOver
	lease.State = store.LeaseDriven
	lease.Machine = host.Store.Machine
	d = newDriver(host, c.lock, lease, version)
	d.unapplied = unapplied
	// A driver that fails to open must not keep a slot locked. Any other takes the locks again when it looks at its files.
	defer d.unlockAll()
	// The command line drives what is on its own machine, and takes no work from others.
	d.term = c.term.Number
	member := host.Member
	takesNoWork := lease.IsPortable() && !member.TakesWork && (c.State.IsOpen() || member.IsServer)
	isUnfit := state.Run.Placed.Machine != host.Store.Machine && member.LacksCapability(lease.Required())
	d.signalsOnly = takesNoWork || isUnfit
	if _, err := d.load(ctx, state); err != nil {
		return nil, err
	}
	// The cause is read in any case, so that it is not blamed for a later loss.
	cause := d.causeOfLoss()
	if wasLost {
		err = d.recover(ctx, cause)
	} else if !c.handedOver && lease.IsOverdue(host.Now()) {
		err = d.reconcile(ctx, func(*run) flow.Fact { return flow.Tick{} })
	}
	return d, err
}

// ResumeInterrupted has Drive end an interruption, and no pause.
func (d *Driver) ResumeInterrupted() { d.resumes = true }

// Root returns the id of the root run.
func (d *Driver) Root() string { return d.lease.Root }

// State returns the state of the root run, which may be read only while Drive is not running.
func (d *Driver) State() *flow.State { return d.root.State }

// Wake has the driver look for signals now.
func (d *Driver) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Release ends the lease in good next. The run then holds no process.
func (d *Driver) Release(ctx context.Context) error {
	d.unlockAll()
	var err error
	if d.lease.State.HasDriver() {
		d.lease.State = store.LeaseReleased
		d.lease.Idle = d.wantedElsewhere() == nil
		err = background.Safely(func() error {
			return d.host.Store.Commit(ctx, store.Batch{Lease: d.lease, NextPlacement: d.nextPlacement()})
		})
	}
	return errors.Join(err, Unlock(d.lock))
}

// Abandon frees the lock and keeps the lease, so that the next command finds the run interrupted.
func (d *Driver) Abandon() error {
	d.unlockAll()
	return Unlock(d.lock)
}

// HandOver passes the lock to another process, which start must launch with the file open.
func (d *Driver) HandOver(start func(root string, lock *os.File) error) error {
	d.unlockAll()
	err := start(d.Root(), d.lock)
	// This process gives up its copy even if the other did not start.
	return errors.Join(err, d.lock.Close())
}
