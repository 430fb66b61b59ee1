package server

import (
	"context"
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

// Labels hold no name of a project or workflow, so that there are few of them.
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
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("sluice_runs_driven", "Runs that this server is driving.", func() int { driven, _ := s.Engine.Runner.Load(); return driven })
	gauge("sluice_runs_parked", "Runs for which this server only keeps a timer.", func() int { _, parked := s.Engine.Runner.Load(); return parked })
	gauge("sluice_sockets", "Open websockets.", func() int { return s.hub.viewers() })
	registry.MustRegister(pressure{s})
	return &metrics{
		registry: registry,
		started:  counter("sluice_runs_started_total", "Runs that this server started.").WithLabelValues(),
		finished: counter("sluice_runs_finished_total", "Runs that ended while this server drove them.", "status"),
		steps:    counter("sluice_steps_total", "Attempts that ended.", "outcome"),
		calls:    counter("sluice_http_requests_total", "HTTP requests.", "operation", "code"),
		runSeconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sluice_run_duration_seconds", Help: "The time from a run's start to its end.", Buckets: prometheus.ExponentialBuckets(0.25, 4, 10),
		}, []string{"status"}),
		callSeconds: add.NewHistogramVec(prometheus.HistogramOpts{Name: "sluice_http_request_duration_seconds", Help: "The time to answer."}, []string{"operation"}),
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
		if p.Result.Outcome == "" {
			m.steps.WithLabelValues("stopped").Inc()
		} else {
			m.steps.WithLabelValues(string(p.Result.Outcome)).Inc()
		}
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
	operation, person := "other", ""
	if guarded, ok := c.Locals(callKey{}).(*call); ok {
		operation, person = guarded.op.ID, guarded.credential.Person
	}
	status := c.Response().StatusCode()
	took := time.Since(begun)
	level := slog.LevelInfo
	if c.Method() == fiber.MethodGet && status < fiber.StatusBadRequest {
		level = slog.LevelDebug
	}
	s.metrics.calls.WithLabelValues(operation, strconv.Itoa(status)).Inc()
	s.metrics.callSeconds.WithLabelValues(operation).Observe(took.Seconds())
	s.log.Log(s.closing, level, "request", "method", c.Method(), "path", c.Path(), "status", status, "ms", took.Milliseconds(), "person", person, "client", s.proxies.client(c).String())
	return nil
}

func (h handlers) GetMetrics(context.Context, api.GetMetricsRequestObject) (api.GetMetricsResponseObject, error) {
	families, err := h.metrics.registry.Gather()
	var text strings.Builder
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(&text, families[i])
	}
	return api.GetMetrics200TextResponse(text.String()), err
}

func (h handlers) GetHealth(ctx context.Context, _ api.GetHealthRequestObject) (api.GetHealthResponseObject, error) {
	if h.Engine.Runner.IsDraining() {
		return nil, runner.ErrDraining
	}
	return api.GetHealth200JSONResponse{Status: "ok"}, h.Engine.Machines.Ping(ctx)
}
