package traces

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// Ids follow from names, so that a called run can name its caller's span before anyone has sent that.
func spanID(names ...any) trace.SpanID {
	sum := sha256.Sum256(fmt.Appendln(nil, names...))
	return trace.SpanID(sum[:8])
}

type idsKey struct{}

// givenIDs has the SDK use the ids in the context.
type givenIDs struct{}

func (givenIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	ids := ctx.Value(idsKey{}).(trace.SpanContextConfig)
	return ids.TraceID, ids.SpanID
}

func (g givenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := g.NewIDs(ctx)
	return id
}

// A span holds no input, output, command or reason, since those are users' text.
type span struct {
	id, parent trace.SpanID
	name       string
	start      time.Time
	attributes []attribute.KeyValue
}

// A walk turns one run's events into spans.
type walk struct {
	tracer  trace.Tracer
	trace   trace.TraceID
	run     span
	open    map[any]span
	called  map[string]bool
	pending []func()
}

func (s *Sender) send(ctx context.Context, end ending) error {
	w := &walk{tracer: s.provider.Tracer("sluice"), open: map[any]span{}, called: map[string]bool{}}
	for after := 0; after < end.seq; {
		events, err := s.store.Events(ctx, end.run, store.EventFilter{After: after, Limit: min(end.seq-after, 1000)})
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			w.take(ctx, e)
			if _, isEnd := e.Data.(flow.RunFinished); isEnd && e.Seq < end.seq {
				// That much was sent when it ended. What follows is a span of its own.
				w.pending = nil
				w.run.id = spanID(e.Run, "resumed", e.Seq)
				w.run.start = time.Time{}
			}
			after = e.Seq
		}
	}
	for _, emit := range w.pending {
		emit()
	}
	return nil
}

func (w *walk) take(ctx context.Context, e flow.Event) {
	if w.run.start.IsZero() {
		w.run.start = e.Time
	}
	begin := func(key any, id trace.SpanID, name string, attributes ...attribute.KeyValue) {
		attributes = append(attributes, attribute.String("sluice.run", e.Run), attribute.String("sluice.node", e.Node))
		w.open[key] = span{id: id, parent: w.run.id, name: name, start: e.Time, attributes: attributes}
	}
	finish := func(key any, outcome string, isError bool, attributes ...attribute.KeyValue) {
		if begun, ok := w.open[key]; ok {
			delete(w.open, key)
			w.finish(ctx, begun, e.Time, isError, append(attributes, attribute.String("sluice.outcome", outcome)))
		}
	}
	switch data := e.Data.(type) {
	case flow.RunStarted:
		sum := sha256.Sum256([]byte(data.Root()))
		w.trace = trace.TraceID(sum[:16])
		w.run.id = spanID(e.Run)
		w.run.name = "run " + data.Workflow
		w.run.attributes = []attribute.KeyValue{
			attribute.String("sluice.run", e.Run),
			attribute.String("sluice.workflow", data.Workflow),
			attribute.String("sluice.version", data.Version.Digest),
		}
		if data.Parent != nil {
			w.run.parent = spanID(e.Run, "call")
		}
	case flow.StepStarted:
		id := spanID(e.Run, e.Seq)
		if data.Child != "" && !w.called[data.Child] {
			id = spanID(data.Child, "call")
			w.called[data.Child] = true
		}
		begin(e.Seq, id, "step "+e.Node, attribute.Int("sluice.visit", data.Visit), attribute.Int("sluice.attempt", data.Attempt))
	case flow.StepEnded:
		spent := data.Result.Spend
		finish(data.Step, string(cmp.Or(data.Result.Outcome, templates.Outcome("stopped"))), data.Result.Outcome.Failed(),
			attribute.Float64("sluice.usd", spent.USD), attribute.Int64("sluice.tokens", int64(spent.Tokens)))
	case flow.StepInterrupted:
		finish(data.Step, "interrupted", true)
	case flow.RequestOpened:
		begin(data.Request.ID, spanID(data.Request.ID), "request "+e.Node, attribute.String("sluice.rule", data.Request.Rule))
	case flow.RequestClosed:
		finish(data.Request, string(data.State), false)
	case flow.RunFinished:
		status := attribute.String("sluice.status", string(data.Status))
		w.finish(ctx, w.run, e.Time, data.Status == flow.Failed, []attribute.KeyValue{status})
	}
}

func (w *walk) finish(ctx context.Context, s span, end time.Time, isError bool, attributes []attribute.KeyValue) {
	w.pending = append(w.pending, func() {
		ctx := context.WithValue(ctx, idsKey{}, trace.SpanContextConfig{TraceID: w.trace, SpanID: s.id})
		if s.parent.IsValid() {
			parent := trace.SpanContextConfig{TraceID: w.trace, SpanID: s.parent, TraceFlags: trace.FlagsSampled}
			ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(parent))
		}
		all := trace.WithAttributes(slices.Concat(s.attributes, attributes)...)
		_, made := w.tracer.Start(ctx, s.name, trace.WithTimestamp(s.start), all)
		if isError {
			made.SetStatus(codes.Error, "")
		}
		made.End(trace.WithTimestamp(end))
	})
}
