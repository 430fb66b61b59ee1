package services

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"sluice/engine/flow"
	"sluice/engine/launcher"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/steps/runtimes"
	"sluice/templates"
)

// A service is ended with SIGQUIT. On SIGTERM, Redis would save its data into the workspace, and on SIGKILL,
// PostgreSQL would leave its shared memory behind.
const (
	stopSignal = syscall.SIGQUIT
	stopGrace  = time.Second
)

// The pause between two looks at a service that is starting grows from the first of these to the second.
const (
	shortestPause = 5 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// serve runs the service until ctx ends or the service fails.
func (i *instance) serve(ctx context.Context, x *steps.Execution) error {
	log := &serviceLog{to: x.Log}
	fmt.Fprintf(log, "Starting %s.\n", i.service.Name)
	var problem error
	result, err := x.WithinResources(ctx, templates.Resources{}, func(ctx context.Context) (flow.Result, error) {
		problem = i.serveWithinLimits(ctx, x, log)
		return steps.Stopped, nil
	})
	if result.Outcome == templates.Failure {
		return errors.New("has ended: " + result.Reason)
	}
	return cmp.Or(err, problem)
}

func (i *instance) serveWithinLimits(ctx context.Context, x *steps.Execution, log *serviceLog) error {
	port, err := reservePort()
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer port.release()
	place, err := i.openPlace(ctx, x, port.number, log)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer place.close()
	i.endpoint = steps.Endpoint{
		Name: i.service.Name,
		Port: port.number,
		Dial: func() (net.Conn, error) { return place.Dial(cmp.Or(i.service.Port, port.number)) },
	}
	if place.hasOwnNetwork {
		i.door, err = openDoor(i.endpoint, log)
		if err != nil {
			return fmt.Errorf("could not start: %w", err)
		}
		defer i.door.close()
	}
	return i.run(ctx, place.Launcher, log)
}

// place is where a service runs.
type place struct {
	*runtimes.Launcher
	hasOwnNetwork bool
	close         func()
}

func (i *instance) openPlace(ctx context.Context, x *steps.Execution, port int, log io.Writer) (*place, error) {
	options := launcher.Options{Signal: stopSignal, Grace: stopGrace}
	config := i.config
	for _, earlier := range i.earlier {
		earlier.door.admit(i.id.Mark())
		config.Services = append(config.Services, earlier.endpoint)
	}
	config.Variables = i.variables(x, port, config.Services)
	// A sandbox and a container have a temporary folder of their own already.
	if !config.MustIsolate && config.Image == nil {
		var err error
		options.TempDir, err = os.MkdirTemp("", "sluice-service-")
		if err != nil {
			return nil, err
		}
		config.Variables = append([]string{"TMPDIR=" + options.TempDir}, config.Variables...)
	}
	if i.service.HasNoFiles {
		fmt.Fprint(log, "It starts in an empty folder, since all its steps have sources. To give it files, declare it on a step.\n")
		config.Dir = cmp.Or(options.TempDir, "/tmp")
		config.Variables = append(config.Variables, "PWD="+config.Dir)
	}
	removeTempDir := func() { _ = sandbox.RemoveAll(options.TempDir) } // The launcher has removed it, unless that never ran.
	session, err := x.OpenSession(config)
	if err != nil {
		removeTempDir()
		return nil, err
	}
	started, err := runtimes.StartLauncher(ctx, session, options, log)
	if err != nil {
		session.Close()
		removeTempDir()
		return nil, err
	}
	closePlace := func() {
		if err := started.Stop(); err != nil {
			x.Logf("The service could not be ended: %v.", err)
		}
		session.Close()
		removeTempDir()
	}
	return &place{Launcher: started, hasOwnNetwork: session.Info().HasOwnNetwork, close: closePlace}, nil
}

func (i *instance) variables(x *steps.Execution, port int, earlier []steps.Endpoint) []string {
	variables := steps.ServiceVariables(earlier)
	if i.service.Pulled == nil {
		variables = append(variables, x.BaseVariables()...)
	}
	variables = append(variables, "PORT="+strconv.Itoa(cmp.Or(i.service.Port, port)))
	for name, value := range i.service.Env {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// run starts the service's command, says when it is ready, and returns once it has been ended.
func (i *instance) run(ctx context.Context, place *runtimes.Launcher, log *serviceLog) error {
	spec := steps.Spec{Name: i.service.Name, Script: i.service.Run.Script, Args: i.service.Run.Args, Stdout: log}
	if i.service.Run.IsZero() {
		spec.Args = i.service.Pulled.Command
		if len(spec.Args) == 0 {
			return errors.New("has an image with no command; give it run")
		}
	}
	// The log is closed before the command is signalled, since what it prints then would only mislead.
	running, stopCommand := context.WithCancel(context.WithoutCancel(ctx))
	life, end := context.WithCancelCause(ctx)
	defer end(nil)
	var command sync.WaitGroup
	command.Go(func() {
		end(steps.CatchPanic(func() error { return describeEnd(place.Run(running, spec)) }))
	})
	notReady := i.awaitAnswer(life, place, log)
	if notReady == nil {
		close(i.ready)
		<-life.Done()
	}
	log.close()
	stopCommand()
	command.Wait()
	if ctx.Err() != nil {
		return nil // It was told to end.
	}
	return cmp.Or(notReady, context.Cause(life))
}

// describeEnd says why a service's command has ended.
func describeEnd(result flow.Result, err error) error {
	if err != nil {
		return fmt.Errorf("has ended: %w", err)
	}
	if result.Outcome == templates.Success {
		return errors.New("has ended with exit code 0; its command must stay in the foreground")
	}
	return errors.New("has ended: " + result.Reason)
}

// awaitAnswer waits until the service's port answers, and its ready command succeeds.
func (i *instance) awaitAnswer(ctx context.Context, place *runtimes.Launcher, log io.Writer) error {
	limited, stop := context.WithTimeout(ctx, i.service.Timeout)
	defer stop()
	var last probeResult
	for pause := shortestPause; limited.Err() == nil; pause = min(pause*3/2, longestPause) {
		last = i.probe(limited, place)
		if last.problem == "" {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-limited.Done():
		}
	}
	// Stopping a ready command that hangs ends the service too, so the time limit is looked at first.
	if !errors.Is(limited.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	fmt.Fprint(log, last.output)
	return fmt.Errorf("was not ready within %s: %s", templates.Duration(i.service.Timeout), last.problem)
}

// probeResult says why a service is not ready, and what its ready command printed. problem is "" if it is ready.
type probeResult struct{ problem, output string }

func (i *instance) probe(ctx context.Context, place *runtimes.Launcher) probeResult {
	connection, err := i.endpoint.Dial()
	if err != nil {
		return probeResult{problem: "nothing listens on its port"}
	}
	_ = connection.Close() // Nothing was sent.
	ready := i.service.Ready
	if ready.IsZero() {
		return probeResult{}
	}
	var output probeOutput
	result, err := place.Run(ctx, steps.Spec{Name: "ready", Script: ready.Script, Args: ready.Args, Stdout: &output})
	switch {
	case err != nil:
		return probeResult{problem: err.Error()}
	case result.Outcome == templates.Success:
		return probeResult{}
	case result.Outcome == "":
		return probeResult{problem: "its ready command did not succeed", output: output.String()}
	default:
		return probeResult{problem: "its ready command did not succeed: " + result.Reason, output: output.String()}
	}
}

// probeOutput keeps the start of what a ready command prints.
type probeOutput struct{ bytes.Buffer }

func (o *probeOutput) Write(data []byte) (int, error) {
	const longest = 64 << 10
	if o.Len() < longest {
		o.Buffer.Write(data)
	}
	return len(data), nil
}

// serviceLog lets several goroutines write to a service's log.
type serviceLog struct {
	lock     sync.Mutex
	to       io.Writer
	isClosed bool
}

func (l *serviceLog) Write(data []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if !l.isClosed {
		_, _ = l.to.Write(data) // A log that fails stops the service.
	}
	return len(data), nil
}

// close drops all that is written from now on.
func (l *serviceLog) close() {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.isClosed = true
}
