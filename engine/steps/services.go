package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/sandbox/egress"
	"sluice/templates"
)

// Services starts the services of steps, and keeps those that steps share. See package services.
type Services interface {
	// Start returns once all of an attempt's services are ready. The caller calls release when the attempt has ended.
	Start(ctx context.Context, a *Attempt) (endpoints []Endpoint, release func(), err error)
	// Refill runs the refills of an attempt that no other step has run meanwhile. Its result is a success if the attempt may go on.
	Refill(ctx context.Context, a *Attempt) (flow.Result, error)
	// Apart returns services that share nothing with these, for steps that must start afresh. The caller calls stop.
	Apart() (apart Services, stop func())
}

// Endpoint says how a step reaches a service that is ready.
type Endpoint struct {
	Name string
	// Port is on the loopback of whichever network the step is in.
	Port int
	// Dial connects to the service from Sluice.
	Dial egress.Dialer
}

// ServiceVariables returns the variables that tell a process where its services are.
func ServiceVariables(endpoints []Endpoint) (variables []string) {
	for _, endpoint := range endpoints {
		prefix := templates.ServiceVariable(endpoint.Name)
		variables = append(variables, prefix+"_HOST=127.0.0.1", fmt.Sprint(prefix, "_PORT=", endpoint.Port))
	}
	return variables
}

// Serve runs a service, which has a log as a step has but no time limit. A panic in the work becomes an error.
func (e Env) Serve(ctx context.Context, id StepID, work func(context.Context, *Execution) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finishFollowing := e.Blobs.FollowService(ctx, e.Lease, id.Run, id.Number, id.Service)
	defer finishFollowing()

	x := &Execution{Env: e, StepID: id, Files: id.Files(e.Home), Sandbox: &SandboxRecord{}, stop: stop}
	logFile := x.NewLogFile(x.Files.Log())
	x.Log = x.Masker.Writer(logFile)
	workErr := CatchPanic(func() error { return work(ctx, x) })
	if blocked := x.Sandbox.Blocked(); len(blocked) > 0 {
		x.Logf("The sandbox blocked %s. To allow that, give the project file %s", strings.Join(blocked, ", "), templates.NetworkLine(blocked))
	}
	_ = x.Log.Flush() // The file keeps its own errors.
	_, logErr := logFile.Finish()
	return errors.Join(logErr, workErr)
}
