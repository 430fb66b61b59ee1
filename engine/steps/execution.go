package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/templates"
)

// Execution is a step under way, with its log and its time limit. It is an attempt of a node, or the run's setup.
type Execution struct {
	Env
	StepID StepID
	// Files names the step's files in Sluice's state.
	Files home.Step
	// Log masks what is written to it. It is not safe for concurrent use.
	Log *secrets.Writer
	// Sandbox is where the sandbox says what it did to the step's processes.
	Sandbox *SandboxRecord

	stop  context.CancelCauseFunc
	clock *stopwatch
	// awaitRoom is given to each log file of the step.
	awaitRoom func() bool
}

// LimitError is a limit that a step has run into, with the result that the step gets for it.
type LimitError struct {
	Outcome      templates.Outcome
	FailureClass flow.FailureClass
	Reason       string
}

// Error implements error.
func (e *LimitError) Error() string { return e.Reason }

// ReachedLimit reports whether a step was stopped by one of its limits, and not by the driver.
func ReachedLimit(ctx context.Context) bool {
	_, isLimit := errors.AsType[*LimitError](context.Cause(ctx))
	return isLimit
}

// TimeLimit is how long a step may work, and what becomes of it after that.
type TimeLimit struct {
	Duration time.Duration
	Exceeded *LimitError
}

// Timeout returns the limit that ends a step with a timeout.
func Timeout(duration time.Duration) TimeLimit {
	return TimeLimit{Duration: duration, Exceeded: &LimitError{Outcome: templates.Timeout, Reason: flow.TimeoutReason(duration)}}
}

// Execute gives some work a step's log and a time limit, and masks its result. A panic in the work becomes an error.
func (e Env) Execute(
	ctx context.Context, step int, limit TimeLimit, work func(context.Context, *Execution) (flow.Result, error),
) (flow.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finishFollowing := e.Blobs.Follow(ctx, e.Lease, e.Origin.ID, step)
	defer finishFollowing()

	x := &Execution{Env: e, StepID: StepID{Run: e.Origin.ID, Number: step}, Files: e.Home.Step(e.Origin.ID, step), stop: stop}
	x.Sandbox = &SandboxRecord{}
	if x.WaitsForRoom {
		x.awaitRoom = func() bool { return home.AwaitRoom(ctx) }
	}
	logFile := x.NewLogFile(x.Files.Log())
	x.Log = x.Masker.Writer(logFile)
	if x.Echo != nil {
		x.Log = x.Masker.Writer(io.MultiWriter(logFile, x.Echo))
	}
	x.clock = startStopwatch(limit.Duration, func() { stop(limit.Exceeded) })
	defer x.clock.alarm.Stop()

	var result flow.Result
	err := CatchPanic(func() (err error) {
		result, err = work(ctx, x)
		return err
	})
	var reapErr error
	if errors.Is(err, errPanic) {
		reapErr = x.Registry.Reap(context.WithoutCancel(ctx), Machine{Home: x.Home, Environ: x.Environ}, x.StepID)
	}
	// Even after an error, the artifacts that were kept are sent and the log is closed.
	sendErr := x.sendArtifacts(ctx, &result)
	note := x.reportSandbox(&result)
	logErr := x.finishLog(ctx, logFile, &result)
	explainFailure(&result, note)
	result.Reason = x.Masker.Text(result.Reason)
	result.Model = x.Masker.Text(result.Model)
	return result, errors.Join(err, reapErr, sendErr, logErr)
}

// sendArtifacts shares the step's artifacts with other machines. It returns only the errors that must stop the driver.
func (x *Execution) sendArtifacts(ctx context.Context, result *flow.Result) error {
	err := x.Blobs.SendArtifacts(context.WithoutCancel(ctx), x.Lease, x.StepID.Run, x.StepID.Number, result.Artifacts)
	if store.IsOutage(err) || errors.Is(err, store.ErrFenced) {
		return err
	}
	Fail(result, err)
	return nil
}

// finishLog closes the log and puts its end in the result. A step that a limit stopped gets the limit's outcome.
func (x *Execution) finishLog(ctx context.Context, file *LogFile, result *flow.Result) error {
	_ = x.Log.Flush() // The file keeps its own errors.
	tail, err := file.Finish()
	result.Log = tail
	wasStopped := result.Outcome == ""
	// Nothing relies on the whole log of a step that was stopped.
	if wasStopped && file.HasGivenUp() {
		err = nil
	}
	if limit, isLimit := errors.AsType[*LimitError](context.Cause(ctx)); isLimit && wasStopped {
		result.Outcome = limit.Outcome
		result.Reason = limit.Reason
		result.FailureClass = limit.FailureClass
		return err
	}
	if errors.Is(err, errFlood) {
		result.Outcome = templates.Failure
		result.Reason = errFlood.Error()
		return nil
	}
	return err
}

// NewLogFile returns a further log of the step, such as an agent's transcript. The caller masks what it writes, and finishes it.
func (x *Execution) NewLogFile(path string) *LogFile {
	return &LogFile{path: path, stop: x.stop, awaitRoom: x.awaitRoom}
}

// Logf adds a line to the step's log.
func (x *Execution) Logf(format string, args ...any) { fmt.Fprintf(x.Log, format+"\n", args...) }

// StopAt stops the step, because it has reached a limit.
func (x *Execution) StopAt(limit *LimitError) { x.stop(limit) }

// OffTheClock does something whose time does not count towards the step's limit, such as waiting in a queue.
func (x *Execution) OffTheClock(wait func()) {
	clock := x.clock
	since := time.Now()
	// The wait may go off the clock again, and that time must count only once.
	started := clock.started
	wasRunning := clock.alarm.Stop()
	wait()
	clock.started = started.Add(time.Since(since))
	if wasRunning {
		clock.alarm.Reset(clock.limit - time.Since(clock.started))
	}
}

// stopwatch ends a step once it has worked for its limit.
type stopwatch struct {
	alarm *time.Timer
	// started moves forward by the time that is spent off the clock.
	started time.Time
	limit   time.Duration
}

func startStopwatch(limit time.Duration, expire func()) *stopwatch {
	return &stopwatch{alarm: time.AfterFunc(limit, expire), started: time.Now(), limit: limit}
}

var errPanic = errors.New("internal error")

// CatchPanic calls a function, and returns its panic as an error.
// Every goroutine of a step must use it: a server drives many runs, and a fault in one step must not end the process.
func CatchPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
	}()
	return work()
}
