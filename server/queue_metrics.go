package server

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	queueDepth  = newDesc("sluice_queue_depth", "How many wait.", "queue")
	queueWait   = newDesc("sluice_queue_wait_seconds", "How long the first has waited.", "queue")
	spendUSD    = newDesc("sluice_spend_usd_total", "What agents have cost, where it is known.", "provider")
	spendTokens = newDesc("sluice_spend_tokens_total", "The tokens that agents have used, where they say.", "provider")
)

func newDesc(name, help, label string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{label}, nil)
}

// queueCollector reads the metrics of queues and spending from the database at each scrape, so that they cover every machine.
type queueCollector struct{ server *Server }

func (queueCollector) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{queueDepth, queueWait, spendUSD, spendTokens} {
		out <- description
	}
}

// Collect only logs an error, since the other metrics matter most while the database is away.
func (c queueCollector) Collect(out chan<- prometheus.Metric) {
	if err := c.server.safely(func() error { return c.collect(out) }); err != nil {
		c.server.log.Warn("reading metrics", "error", err.Error())
	}
}

func (c queueCollector) collect(out chan<- prometheus.Metric) error {
	stats, err := c.server.Engine.Machines.QueueStats(c.server.closing)
	if err != nil {
		return err
	}
	for _, q := range stats.Queues {
		var waited time.Duration
		if q.Depth > 0 {
			waited = max(0, time.Since(time.UnixMilli(q.Since)))
		}
		out <- prometheus.MustNewConstMetric(queueDepth, prometheus.GaugeValue, float64(q.Depth), q.Queue)
		out <- prometheus.MustNewConstMetric(queueWait, prometheus.GaugeValue, waited.Seconds(), q.Queue)
	}
	for _, spent := range stats.Spent {
		out <- prometheus.MustNewConstMetric(spendUSD, prometheus.CounterValue, spent.USD, spent.Provider)
		out <- prometheus.MustNewConstMetric(spendTokens, prometheus.CounterValue, spent.Tokens, spent.Provider)
	}
	return nil
}
