// Package traces sends runs to an OpenTelemetry collector. Spans are made from a run's log when it ends,
// so a trace is whole however often the run was restarted or moved.
package traces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/store"
)

const (
	// A collector that is away must not hold up runs, so beyond this many their traces are dropped.
	mostWaiting  = 10_000
	closeTimeout = 5 * time.Second
)

// IsWanted reports whether the environment names a collector.
func IsWanted() bool {
	return os.Getenv("OTEL_SDK_DISABLED") != "true" && exporterSetting("ENDPOINT") != ""
}

// exporterSetting reads the variable for traces, or else the one for all signals.
func exporterSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// Sender sends the runs that this process ends.
type Sender struct {
	store    *store.Store
	provider *sdk.TracerProvider
	ended    chan ending
	done     chan struct{}
	stop     context.CancelFunc
}

// An ending is the event that ended a run. One that failed can be resumed, and end again. The zero value ends the queue.
type ending struct {
	run string
	seq int
}

// Open reads the standard OTEL_ variables, and starts sending. report is told what could not be sent.
func Open(ctx context.Context, records *store.Store, version string, report func(error)) (*Sender, error) {
	if exporterSetting("PROTOCOL") == "grpc" {
		return nil, errors.New("traces are sent over HTTP, not gRPC; " +
			"set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and name the collector's HTTP port")
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("setting up the sending of traces: %w", err)
	}
	service := resource.WithAttributes(attribute.String("service.name", "sluice"), attribute.String("service.version", version))
	about, err := resource.New(ctx, service, resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(exporter, sdk.WithBlocking()),
		sdk.WithResource(about),
		sdk.WithIDGenerator(givenIDs{}),
		sdk.WithSampler(sdk.AlwaysSample()),
	)
	s := &Sender{store: records, provider: provider, ended: make(chan ending, mostWaiting), done: make(chan struct{})}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go s.sendQueued(ctx, report)
	return s, nil
}

func (s *Sender) sendQueued(ctx context.Context, report func(error)) {
	defer close(s.done)
	for end := range s.ended {
		if end == (ending{}) {
			return
		}
		err := background.Safely(func() error { return s.send(ctx, end) })
		if err != nil && ctx.Err() == nil {
			report(fmt.Errorf("the trace of run %s: %w", end.run, err))
		}
	}
}

// Committed queues the runs that have ended. It never blocks.
func (s *Sender) Committed(changes []store.RunUpdate) {
	for _, change := range changes {
		for _, e := range change.Events {
			if _, isEnd := e.Data.(flow.RunFinished); isEnd {
				select {
				case s.ended <- ending{e.Run, e.Seq}:
				default:
					otel.Handle(fmt.Errorf("the trace of run %s is dropped, since the collector does not keep up", e.Run))
				}
			}
		}
	}
}

// Close sends what is queued, for a few seconds.
func (s *Sender) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	select {
	case s.ended <- ending{}:
	case <-ctx.Done():
	}
	select {
	case <-s.done:
	case <-ctx.Done():
	}
	s.stop()
	if err := s.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
