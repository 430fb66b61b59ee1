package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"sluice/engine/flow"
	"sluice/engine/runner"
	"sluice/server/api"
)

// metrics is what the server counts for Prometheus. No label names a project or a workflow, so there are few series.
type metrics struct {
	registry                *prometheus.Registry
	started                 prometheus.Counter
	finished, steps, calls  *prometheus.CounterVec
	runSeconds, callSeconds *prometheus.HistogramVec
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, value func() int) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() (current float64) {
			// Prometheus calls this in a goroutine of its own.
			_ = s.safely(func() error {
				current = float64(value())
				return nil
			})
			return current
		})
	}
	gauge("sluice_runs_driven", "Runs that this server is driving.", func() int {
		driven, _ := s.Engine.Runner.Load()
		return driven
	})
	gauge("sluice_runs_parked", "Runs for which this server only keeps a timer.", func() int {
		_, parked := s.Engine.Runner.Load()
		return parked
	})
	gauge("sluice_sockets", "Open websockets.", s.hub.countViewers)
	registry.MustRegister(queueCollector{server: s})
	return &metrics{
		registry: registry,
		started:  counter("sluice_runs_started_total", "Runs that this server started.").WithLabelValues(),
		finished: counter("sluice_runs_finished_total", "Runs that ended while this server drove them.", "status"),
		steps:    counter("sluice_steps_total", "Attempts that ended.", "outcome"),
		calls:    counter("sluice_http_requests_total", "HTTP requests.", "operation", "code"),
		runSeconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "sluice_run_duration_seconds",
			Help:    "The time from a run's start to its end.",
			Buckets: prometheus.ExponentialBuckets(0.25, 4, 10),
		}, []string{"status"}),
		callSeconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sluice_http_request_duration_seconds",
			Help: "The time to answer.",
		}, []string{"operation"}),
	}
}

func (m *metrics) count(state *flow.State, e flow.Event) {
	switch p := e.Data.(type) {
	case flow.RunStarted:
		m.started.Inc()
	case flow.RunFinished:
		m.finished.WithLabelValues(string(p.Status)).Inc()
		m.runSeconds.WithLabelValues(string(p.Status)).Observe(e.Time.Sub(state.Run.StartedAt).Seconds())
	case flow.StepEnded:
		m.steps.WithLabelValues(cmp.Or(string(p.Result.Outcome), "stopped")).Inc()
	}
}

// observe answers errors and panics, and then logs and counts the request. It leaves out the query, which may hold a link's secret.
func (s *Server) observe(c *fiber.Ctx) error {
	begun := time.Now()
	if err := s.safely(c.Next); err != nil {
		if err := s.answerError(c, err); err != nil {
			return err
		}
	}
	operationID := "other"
	var person string
	if guarded, ok := c.Locals(callKey{}).(*call); ok {
		operationID = guarded.op.ID
		person = guarded.credential.Person
	}
	status := c.Response().StatusCode()
	took := time.Since(begun)
	level := slog.LevelInfo
	if c.Method() == fiber.MethodGet && status < fiber.StatusBadRequest {
		level = slog.LevelDebug
	}
	s.metrics.calls.WithLabelValues(operationID, strconv.Itoa(status)).Inc()
	s.metrics.callSeconds.WithLabelValues(operationID).Observe(took.Seconds())
	s.log.Log(s.closing, level, "request",
		"method", c.Method(),
		"path", loggedPath(c),
		"status", status,
		"ms", took.Milliseconds(),
		"person", person,
		"client", s.proxies.client(c).String(),
	)
	return nil
}

func (h handlers) GetMetrics(context.Context, api.GetMetricsRequestObject) (api.GetMetricsResponseObject, error) {
	families, err := h.metrics.registry.Gather()
	if err != nil {
		return nil, fmt.Errorf("gathering metrics: %w", err)
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, fmt.Errorf("writing metrics: %w", err)
		}
	}
	return api.GetMetrics200TextResponse(text.String()), nil
}

func (h handlers) GetHealth(ctx context.Context, _ api.GetHealthRequestObject) (api.GetHealthResponseObject, error) {
	if h.Engine.Runner.IsDraining() {
		return nil, runner.ErrDraining
	}
	return api.GetHealth200JSONResponse{Status: "ok"}, h.Engine.Machines.Ping(ctx)
}
