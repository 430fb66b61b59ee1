package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/delivery"
	"sluice/engine/steps/registry"
	"sluice/engine/store"
	"sluice/templates"
)

type stepKey struct {
	run  string
	step int
}

// outcome is the end of work that ran beside the driver.
type outcome struct {
	run  *run
	step int
	node *templates.Node
	fact flow.Fact
	err  error
	// hasEffects is set if the step is counted in Driver.withEffects.
	hasEffects bool
	// reusable is filled in by a step with sources whose result later runs may take over.
	reusable *store.ReusableResult
}

// executor keeps track of that work.
type executor struct {
	running  map[stepKey]context.CancelFunc
	finished chan outcome
	// stopping holds the steps that the commands at hand stop.
	stopping map[stepKey]bool
	// life ends, and every step with it, if the driver is halted.
	life context.Context
	halt context.CancelCauseFunc
}

func newExecutor() executor {
	life, halt := context.WithCancelCause(context.Background())
	return executor{
		running:  map[stepKey]context.CancelFunc{},
		finished: make(chan outcome, 64),
		stopping: map[stepKey]bool{},
		life:     life,
		halt:     halt,
	}
}

// Halt stops the steps at once, even while the driver waits for the database. It records no more results.
func (e *executor) Halt(cause error) { e.halt(cause) }

func (d *Driver) stepEnv(ctx context.Context, r *run, fresh bool) steps.Env {
	d.fail(d.loadSecrets(ctx, fresh))
	env := steps.Env{
		Registry:      registry.Default,
		Origin:        &r.State.Origin,
		Version:       d.version,
		Home:          d.host.Home,
		Workspace:     r.workspace.Workspace,
		Environ:       d.host.Environ,
		Inherited:     d.inherited,
		Secrets:       d.secrets,
		Fetched:       d.fetched,
		Masker:        d.masker,
		ClosedPort:    d.host.Store.OpenPort,
		WritablePaths: d.writablePaths,
		Images:        &d.images,
		Services:      d.servicesOf(r),
		Store:         d.host.Store,
		Lease:         d.lease,
		Blobs:         d.host.Files,
		Permit:        d.permit(),
		Queue:         d.host.Queue,
		Reusing:       d.reusingFor(r),
		Tidying:       &d.host.Tidying,
		WaitsForRoom:  d.host.WaitsForRoom,

		LacksHostAccess: d.hostAccessCheck(ctx),
	}
	if r.Project.Setup != nil {
		env.SetupTools, env.SetupProblem = r.SetupTools()
	}
	return env
}

// noteStops keeps a step that one commit both starts and stops from racing its stop.
func (d *Driver) noteStops() {
	clear(d.stopping)
	for _, next := range d.commands {
		if c, isStop := next.command.(flow.Stop); isStop {
			d.stopping[stepKey{run: next.run.id(), step: c.Step}] = true
		}
	}
}

// launchAhead lets plain commands get ready while the disk syncs. Their processes start once stored is closed.
func (d *Driver) launchAhead(ctx context.Context) (stored chan struct{}) {
	stored = make(chan struct{})
	for len(d.commands) > 0 && d.host.Files == nil {
		next := d.commands[0]
		c, isLaunch := next.command.(flow.Launch)
		if !isLaunch || c.MayBeUndone || !registry.MayLaunchBeforeCommit(c) {
			break
		}
		d.commands = d.commands[1:]
		d.launch(ctx, next.run, c, stored)
	}
	return stored
}

func (d *Driver) launch(ctx context.Context, r *run, c flow.Launch, stored <-chan struct{}) {
	env := d.stepEnv(ctx, r, c.Node.Secrets != nil || c.Node.Kind.UsesCredentials())
	env.Committed = stored
	env.Enclosing = d.envsOfRefills(ctx, r, c.Refills)
	d.noteServiceUse(r, c)
	if d.failure != nil {
		return
	}
	unfit := d.readyFiles(ctx, r, c)
	if unfit == nil {
		env.Addresses, unfit = d.issueAddresses(ctx, c)
	}
	r.workspace.enter(c.Node)
	if c.HasEffects {
		d.withEffects.Add(1)
	}
	done := outcome{run: r, step: c.Step, node: c.Node, hasEffects: c.HasEffects}
	if c.Reuse != nil {
		done.reusable = &store.ReusableResult{}
		env.Reusing.Keep = func(result store.ReusableResult) { *done.reusable = result }
	}
	d.spawn(ctx, done, func(ctx context.Context) (flow.Fact, error) {
		exited := flow.Exited{Node: c.Node.ID, Item: c.Item, Step: c.Step}
		var err error
		if unfit == nil {
			exited.Result, err = env.Run(ctx, c)
		} else {
			exited.Result = flow.Result{Outcome: templates.Failure, Reason: env.Masker.Text(unfit.Error())}
		}
		return exited, err
	})
}

// readyFiles does what must come before a step in its workspace. Its error fails the step.
func (d *Driver) readyFiles(ctx context.Context, r *run, c flow.Launch) error {
	if err := d.useWorkspace(ctx, r, c); err != nil {
		return fmt.Errorf("preparing the workspace: %w", err)
	}
	if c.MayBeUndone {
		if err := r.workspace.Mark(r.id() + "-" + c.Node.ID); err != nil {
			return fmt.Errorf("noting where git stands: %w", err)
		}
	}
	// A step with sources gets its files from git.
	if !c.Node.Kind.Verifies() || c.Reuse != nil {
		return nil
	}
	if err := r.workspace.MatchCheckout(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the files cannot be checked out as git stores them: %w", err)
	}
	return nil
}

// pollPullRequest runs under the number of the step that delivered the pull request, which has ended.
func (d *Driver) pollPullRequest(ctx context.Context, r *run, c flow.PollPullRequest) {
	env := d.stepEnv(ctx, r, true)
	if d.running[stepKey{run: r.id(), step: c.Step}] == nil {
		d.spawn(ctx, outcome{run: r, step: c.Step}, func(ctx context.Context) (flow.Fact, error) {
			return delivery.LookAtPullRequest(ctx, env, c), nil
		})
	}
}

func (d *Driver) execute(ctx context.Context, next queuedCommand) {
	r := next.run
	switch c := next.command.(type) {
	case flow.Prepare:
		d.prepare(ctx, r)
	case flow.Launch:
		d.launch(ctx, r, c, nil)
	case flow.PollPullRequest:
		d.pollPullRequest(ctx, r, c)
	case flow.Stop:
		if stop, ok := d.running[stepKey{run: r.id(), step: c.Step}]; ok {
			stop()
		}
	case flow.Inspect:
		inspected := flow.Inspected{Node: c.Node}
		if world := d.world(ctx, r, inspected); world.Fault == "" {
			inspected.Change, r.workspace.fault = r.measure(context.WithoutCancel(ctx), c.Since, world.Snapshot.Tree)
		}
		d.feed(ctx, r, inspected)
	case flow.Restore:
		r.workspace.fault = r.workspace.Restore(context.WithoutCancel(ctx), c.Tree, r.id()+"-"+c.Node)
		r.workspace.seen = r.workspace.fault != nil
		r.workspace.hasWorked = true
		d.feed(ctx, r, flow.Restored{Node: c.Node})
	default:
		panic(fmt.Sprintf("driver: unknown command %T", c))
	}
}

// spawn runs work in a goroutine, and sends its outcome to the driver.
func (d *Driver) spawn(ctx context.Context, done outcome, work func(context.Context) (flow.Fact, error)) {
	// Only the driver stops a step, so that a stopped step always has a recorded reason.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	key := stepKey{run: done.run.id(), step: done.step}
	d.running[key] = stop
	if done.node != nil && d.stopping[key] {
		stop()
	}
	detach := context.AfterFunc(d.life, stop)
	go func() {
		defer stop()
		defer detach()
		// A server drives many runs, and a panic in one step must stop no other.
		panicked := background.Safely(func() error {
			done.fact, done.err = work(ctx)
			return nil
		})
		if panicked != nil {
			id := steps.StepID{Run: key.run, Number: key.step}
			reapErr := background.Safely(func() error { return registry.Default.Reap(context.WithoutCancel(ctx), d.host.machine(), id) })
			done.err = errors.Join(panicked, reapErr)
		}
		d.finished <- done
	}()
}

// gather takes every outcome that is ready, so that they share one snapshot and one commit. It waits a moment for
// half of the steps: quick ones then take turns in two groups, one at work while the other is committed.
func (e *executor) gather(first outcome) []outcome {
	ready, half := []outcome{first}, (len(e.running)+1)/2
	var late <-chan time.Time
	if half > 1 {
		late = time.After(time.Millisecond)
	}
	for len(ready) < half || len(e.finished) > 0 {
		select {
		case done := <-e.finished:
			ready = append(ready, done)
		case <-late:
			half = 0
		}
	}
	return ready
}

func (d *Driver) collect(ctx context.Context, first outcome) error {
	ready := d.gather(first)
	for _, done := range ready {
		delete(d.running, stepKey{run: done.run.id(), step: done.step})
		d.noteReuse(done)
		if done.node != nil {
			done.run.workspace.leave(done.node)
			done.run.workspace.noteEnd(done.node, done.fact)
		}
	}
	d.forgetSnapshots()
	for _, done := range ready {
		if err := cmp.Or(context.Cause(d.life), done.err); err != nil {
			return err
		}
		d.feed(ctx, done.run, done.fact)
		if done.hasEffects {
			d.unstoredEnds++
		}
	}
	return nil
}

func (e *executor) stopAll() {
	for _, stop := range e.running {
		stop()
	}
	for range e.running {
		<-e.finished
	}
	clear(e.running)
}
