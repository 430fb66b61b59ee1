package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/steps"
)

// instance is one life of a service.
type instance struct {
	// These fields are set before it starts.
	env     steps.Env
	id      steps.StepID
	service steps.ResolvedService
	config  steps.SessionConfig
	// scope names the run whose service it is. It is "" for a node's own.
	scope string
	// earlier lists the services that it may use.
	earlier []*instance

	stop context.CancelFunc
	// ready is closed once steps may use it. The two fields below it are set by then.
	ready    chan struct{}
	endpoint steps.Endpoint
	door     *door
	// ended is closed once it is dead. err then says why, in words that follow its name.
	ended chan struct{}
	err   error
}

var errStopped = errors.New("was stopped")

func (i *instance) isSameAs(other *instance) bool {
	isAsConfined := i.config.MustIsolate == other.config.MustIsolate
	return i.scope == other.scope && isAsConfined && reflect.DeepEqual(i.declared(), other.declared())
}

// declared leaves out how far the step that asks is from the service's scope.
func (i *instance) declared() flow.Service {
	service := i.service.Service
	service.Scope = 0
	return service
}

// start starts the service. It lives until stop is called, whatever becomes of the step that started it.
func (i *instance) start() {
	ctx, stop := context.WithCancel(context.Background())
	i.stop = stop
	i.ready = make(chan struct{})
	i.ended = make(chan struct{})
	go func() {
		defer close(i.ended)
		defer stop()
		i.err = cmp.Or(steps.CatchPanic(func() error { return i.live(ctx) }), errStopped)
	}()
}

func (i *instance) live(ctx context.Context) error {
	forget, err := record(i.env.Home, i.env.Origin.Root(), i.id)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer forget()
	return i.env.Serve(ctx, i.id, i.serve)
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (i *instance) hasFailedToStart() bool { return isClosed(i.ended) && !isClosed(i.ready) }

// problem says why the service has ended, or returns nil while it lives.
func (i *instance) problem() error {
	if !isClosed(i.ended) {
		return nil
	}
	return i.err
}

// awaitReady waits until steps may use the service. One that has ended is not started again, since its data would be missing.
func (i *instance) awaitReady(ctx context.Context) error {
	select {
	case <-i.ready:
	case <-i.ended:
	case <-ctx.Done():
		return errStopped
	}
	return i.problem()
}

// lastWords returns the end of the log of a service that has ended, with its name before each line.
func (i *instance) lastWords() string {
	const mostBytes, mostLines = 8 << 10, 20
	if !isClosed(i.ended) {
		return ""
	}
	log, err := os.Open(i.id.Files(i.env.Home).Log())
	if err != nil {
		return ""
	}
	defer log.Close()
	_, _ = log.Seek(-mostBytes, io.SeekEnd) // A shorter log is read from its start.
	tail, _ := io.ReadAll(log)              // What could be read is shown.
	lines := slices.Collect(strings.Lines(string(tail)))
	var words strings.Builder
	for _, line := range lines[max(0, len(lines)-mostLines):] {
		words.WriteString(i.service.Name + " | " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return words.String()
}
