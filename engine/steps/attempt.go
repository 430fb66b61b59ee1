package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"sluice/engine/blobstore"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/templates"
)

// Site is where the steps of one run work.
type Site struct {
	Origin  *flow.Origin
	Version *pin.Version
	Home    home.Dir
	// Workspace is only asked where it is, but by setup and a merge, which have it to themselves.
	Workspace *workspace.Workspace
	// Environ is Sluice's own environment, and Inherited the part of it that steps get.
	Environ, Inherited []string
	// Secrets holds the project's values, and Masker knows them and the runtimes' keys.
	Secrets    map[string]string
	Masker     *secrets.Masker
	ClosedPort int
	// Opened is what OpenedBy returns for the version.
	Opened []string
	// Store holds the merge queue, in which the fence of Lease tells this driver's steps from those of a lost one.
	Store *store.Store
	Lease store.Lease
	Files *blobstore.Files
	// Permit is that of a Process that must not take effect twice, in a run that another machine could take over.
	Permit func(context.Context) (time.Time, error)
	// Stored, if it is set, is closed once the step's start has been committed. See DoesNothingButStart.
	Stored <-chan struct{}
	// Tidying counts the removals that go on after their step has ended.
	Tidying *sync.WaitGroup
	// WaitsForRoom is set where a full disk holds a log up, and does not stop the run.
	WaitsForRoom bool
}

// attempt is one try of a step, with its log.
type attempt struct {
	Site
	flow.Launch
	files home.Step
	log   *secrets.Writer
	stop  context.CancelCauseFunc
	clock *stopwatch
	// awaitRoom is that of its logs.
	awaitRoom func() bool
	// keepIn, if it is set, takes the artifacts in place of the attempt's own folder.
	keepIn string
}

func (a *attempt) artifactsFolder() string { return cmp.Or(a.keepIn, a.files.Artifacts()) }

func (a *attempt) newLog(path string) *logFile {
	return &logFile{path: path, stop: a.stop, awaitRoom: a.awaitRoom}
}

// stopwatch ends an attempt once it has worked for its limit.
type stopwatch struct {
	alarm *time.Timer
	begun time.Time
	limit time.Duration
}

// aside does something whose time is not the attempt's, such as waiting in line.
func (w *stopwatch) aside(wait func()) {
	since := time.Now()
	if w.alarm.Stop() {
		defer func() { w.alarm.Reset(w.limit - time.Since(w.begun)) }()
	}
	wait()
	w.begun = w.begun.Add(time.Since(since))
}

// cutoff is a limit that an attempt ran into, with the result that it has for that.
type cutoff flow.Result

func (c *cutoff) Error() string { return c.Reason }

func failure(reason string, args ...any) flow.Result {
	return flow.Result{Outcome: templates.Failure, Reason: fmt.Sprintf(reason, args...)}
}

// Run makes one attempt of a node. An error means that nobody knows its result.
func (s Site) Run(ctx context.Context, launch flow.Launch) (flow.Result, error) {
	switch n := launch.Node; {
	case n.UsesFallback():
		return s.attempt(ctx, launch, (*attempt).fallBack)
	case n.Kind == templates.KindAgent:
		return s.attempt(ctx, launch, trackLeftovers(bound((*attempt).consult)))
	case n.Kind == templates.KindMerge:
		return s.attempt(ctx, launch, (*attempt).merge)
	case n.Kind == templates.KindPullRequest:
		return s.attempt(ctx, launch, (*attempt).propose)
	default:
		return s.attempt(ctx, launch, trackLeftovers(bound(startClean((*attempt).command))))
	}
}

// Setup restores the caches of a new worktree, which is at a commit, and then runs the project's setup if it has one.
func (s Site) Setup(ctx context.Context, caches []*templates.Cache, commit string, sandboxed bool) error {
	result, err := s.attempt(ctx, s.setupLaunch(flow.PrepareStep, sandboxed), func(a *attempt, ctx context.Context) (flow.Result, error) {
		if a.restoreCaches(ctx, caches, commit); a.Node.Run == nil {
			return flow.Result{Outcome: templates.Success}, nil
		}
		return a.command(ctx)
	})
	if err == nil && result.Outcome != templates.Success {
		err = errors.New("setup failed: " + result.Reason)
	}
	return err
}

func (s Site) setupLaunch(step int, sandboxed bool) flow.Launch {
	setup := s.Version.Entry.Project.Setup
	launch := flow.Launch{Node: &templates.Node{ID: "setup", Run: setup}, Step: step, Sandboxed: sandboxed}
	for i := 0; setup != nil && i < len(setup.Args); i++ {
		launch.Action.Args = append(launch.Action.Args, setup.Args[i].Source.Text)
	}
	return launch
}

// attempt gives some work its log and its time limit, and masks its reason.
func (s Site) attempt(ctx context.Context, launch flow.Launch, work func(*attempt, context.Context) (flow.Result, error)) (flow.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	files := s.Home.Step(s.Origin.ID, launch.Step)
	defer s.Files.Follow(ctx, s.Lease, s.Origin.ID, launch.Step)()
	a := &attempt{Site: s, Launch: launch, files: files, stop: stop}
	if s.WaitsForRoom {
		a.awaitRoom = func() bool { return home.AwaitRoom(ctx) }
	}
	file := a.newLog(files.Log())
	a.log = s.Masker.Writer(file)
	limit, tooLong := a.timeLimit()
	a.clock = &stopwatch{time.AfterFunc(limit, func() { stop(tooLong) }), time.Now(), limit}
	defer a.clock.alarm.Stop()
	result, err := work(a, ctx)
	if unsent := s.Files.SendArtifacts(context.WithoutCancel(ctx), s.Lease, s.Origin.ID, launch.Step, result.Artifacts); store.IsOutage(unsent) || errors.Is(unsent, store.ErrFenced) {
		err = errors.Join(err, unsent)
	} else {
		fail(&result, unsent)
	}
	_ = a.log.Flush() // The file keeps its own errors.
	tail, logErr := file.finish()
	// Nothing relies on the log of a step that was stopped being whole.
	if file.hasGivenUp && result.Outcome == "" {
		logErr = nil
	}
	if limit, ok := errors.AsType[*cutoff](context.Cause(ctx)); ok && result.Outcome == "" {
		result.Outcome = limit.Outcome
		result.Reason = limit.Reason
		result.FailureClass = limit.FailureClass
	} else if errors.Is(logErr, errFlood) {
		result.Outcome = templates.Failure
		result.Reason = errFlood.Error()
		logErr = nil
	}
	result.Log, result.Reason = tail, s.Masker.Text(result.Reason)
	if result.Model = s.Masker.Text(result.Model); launch.Metered || launch.Node.IsAgent() {
		result.Spend.Millis = time.Since(a.clock.begun).Milliseconds() + 1 // Rounded up, so that a step which used all that was left leaves none.
	}
	return result, errors.Join(err, logErr)
}

func (a *attempt) timeLimit() (time.Duration, *cutoff) {
	limit := a.Node.AttemptTimeout()
	reached := &cutoff{Outcome: templates.Timeout, Reason: flow.TimeoutReason(limit)}
	if left := a.Allowance.Time; left > 0 && left < limit {
		// What may safely run again does so if a person raises the budget.
		if limit, reached.Reason = left, "it used up the time that the budget had left"; a.Node.IsIdempotent() && (a.Delivery == nil || a.Delivery.IsIdempotent()) {
			reached.FailureClass = flow.FailureBudget
		}
	}
	return limit, reached
}

func (a *attempt) say(format string, args ...any) { fmt.Fprintf(a.log, format+"\n", args...) }

// process describes what every process of the attempt has in common.
func (a *attempt) process() (*Process, error) {
	n := a.Node
	origin := a.Origin
	dir := a.Workspace.Dir
	env := append(slices.Clone(a.Inherited), "PWD="+dir, "SLUICE_RUN="+origin.ID)
	inputs := origin.Inputs
	if n.Kind == templates.KindAgent || n.Kind == "" {
		inputs = nil
	}
	for name, value := range a.Action.Variables(inputs) {
		env = append(env, name+"="+value)
	}
	for _, name := range n.Secrets {
		if a.Secrets[name] == "" {
			return nil, fmt.Errorf("the secret %s has no value; sluice secrets set %[1]s stores one", name)
		}
		env = append(env, name+"="+a.Secrets[name])
	}
	key := fmt.Sprintf("%s-%s-%d", origin.ID, n.ID, a.Visit)
	if n.ForEach != nil {
		key += fmt.Sprintf(".%d", a.Item)
	}
	if n.Kind != "" {
		env = append(env, "SLUICE_NODE="+n.ID, "SLUICE_ATTEMPT="+strconv.Itoa(a.Attempt), "SLUICE_IDEMPOTENCY_KEY="+key)
	}
	if a.Comment != "" {
		env = append(env, "SLUICE_COMMENT="+a.Comment)
	}
	p := &Process{Name: n.ID, Dir: dir, Env: env, Stdout: a.log, Mark: proc.MarkOf(origin.ID, a.Step), ScriptFile: a.files.Script()}
	if n.Kind != "" && !n.IsIdempotent() {
		p.Permit = a.Permit
	}
	return p, nil
}

// box makes the attempt's scratch folder, which the caller removes, and the sandbox for a process that comes from process.
func (a *attempt) box(p *Process, programs ...string) (*sandbox.Sandbox, error) {
	checkout := a.Workspace.Checkout()
	terms := sandbox.Policy{
		Workspace: a.Workspace.Root(), Dir: a.Workspace.Dir, Programs: programs, Scratch: a.files.Scratch(), State: string(a.Home), Caches: a.Home.Caches(),
		Checkout: cmp.Or(checkout.WorkTree, a.Home.Folder(a.Origin.Project)), GitDir: checkout.CommonDir, ClosedPort: a.ClosedPort, Opened: a.Opened,
	}
	if own := a.Node.Sandbox; own != nil {
		terms.Read = own.Read
		terms.Write = own.Write
		terms.Offline = own.Network != nil && !*own.Network
	}
	terms.ReadOnly = a.Node.IsAgent() && !a.Node.Role.Writes()
	return sandbox.New(terms, a.Inherited, p.Env[len(a.Inherited):]...)
}

// OpenedBy lists what the sandboxes of a version's nodes may write outside the workspace.
func OpenedBy(version *pin.Version) (paths []string) {
	for n := range version.Nodes() {
		for i := 0; n.Sandbox != nil && i < len(n.Sandbox.Write); i++ {
			if path := n.Sandbox.Write[i]; templates.IsOutside(path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// gather reads a step's reports and keeps its artifacts. The first thing wrong is the reason, and a step that failed anyway still leaves what it can.
func (a *attempt) gather(result *flow.Result, earlierReports map[string]time.Time) error {
	n, dir := a.Node, a.Workspace.Dir
	if n.Report == nil && n.Artifacts == nil {
		return nil
	}
	top, _ := filepath.EvalSymlinks(a.Workspace.Root())
	if actual, _ := filepath.EvalSymlinks(dir); !sandbox.Contains(top, actual) {
		fail(result, errors.New("the project's folder is no longer in the workspace"))
		return nil
	}
	var problem error
	if n.Report != nil {
		result.Tests, problem = readReports(dir, n.Report, earlierReports)
		fail(result, problem)
	}
	if n.Artifacts != nil {
		result.KeptAt = time.Now().UTC()
		result.Artifacts, problem = keepArtifacts(dir, n.Artifacts, a.artifactsFolder(), a.Masker.ForData())
		if home.IsFull(problem) {
			return problem
		}
		fail(result, problem)
	}
	return nil
}

func fail(result *flow.Result, problem error) {
	if problem != nil && result.Outcome == templates.Success {
		result.Outcome, result.Reason = templates.Failure, problem.Error()
	}
}

// Tidy removes what an attempt that lost its driver left behind, which can hold keys.
func Tidy(files home.Step) error {
	return errors.Join(sandbox.RemoveAll(files.Scratch()), sandbox.RemoveAll(files.Rebuilt()), os.RemoveAll(files.Output()))
}
