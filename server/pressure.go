package server

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	queueDepth  = prometheus.NewDesc("sluice_queue_depth", "How many wait.", []string{"queue"}, nil)
	queueWait   = prometheus.NewDesc("sluice_queue_wait_seconds", "How long the first has waited.", []string{"queue"}, nil)
	spendUSD    = prometheus.NewDesc("sluice_spend_usd_total", "What agents have cost, where it is known.", []string{"provider"}, nil)
	spendTokens = prometheus.NewDesc("sluice_spend_tokens_total", "The tokens that agents have used, where they say.", []string{"provider"}, nil)
)

// pressure reads its metrics from the database at each scrape, so that they take in the work of every machine.
type pressure struct{ *Server }

func (pressure) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{queueDepth, queueWait, spendUSD, spendTokens} {
		out <- description
	}
}

func (p pressure) Collect(out chan<- prometheus.Metric) {
	now, err := p.Engine.Machines.QueueStats(p.closing)
	if err != nil {
		// The other metrics matter most while the database is away.
		p.log.Warn("reading metrics", "error", err.Error())
		return
	}
	for _, q := range now.Queues {
		var waited time.Duration
		if q.Depth > 0 {
			waited = max(0, time.Since(time.UnixMilli(q.Since)))
		}
		out <- prometheus.MustNewConstMetric(queueDepth, prometheus.GaugeValue, float64(q.Depth), q.Queue)
		out <- prometheus.MustNewConstMetric(queueWait, prometheus.GaugeValue, waited.Seconds(), q.Queue)
	}
	for _, spent := range now.Spent {
		out <- prometheus.MustNewConstMetric(spendUSD, prometheus.CounterValue, spent.USD, spent.Provider)
		out <- prometheus.MustNewConstMetric(spendTokens, prometheus.CounterValue, spent.Tokens, spent.Provider)
	}
}
