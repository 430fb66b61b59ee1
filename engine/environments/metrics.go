package environments

import (
	"cmp"
	"context"
	"time"

	"sluice/engine/errs"
	"sluice/engine/store"
)

// The periods of Metrics, in days.
const (
	DefaultDays = 30
	MostDays    = 366
)

const day = 24 * time.Hour

// Metrics is how often and how well an environment was deployed to, in a period that ends today.
type Metrics struct {
	Total Figures `json:"total"`
	// Days holds each day in UTC, oldest first.
	Days []Day `json:"days"`
}

// Day is the figures of one.
type Day struct {
	Date string `json:"date"`
	Figures
}

// Figures describes some deployments. A mean or a rate is nil if there is nothing to work it out from.
type Figures struct {
	// Deployments counts those that succeeded, but for rollbacks. PerDay is that for each day.
	Deployments int64   `json:"deployments"`
	PerDay      float64 `json:"per_day"`
	// Failures counts those that failed, and the releases that were rolled back later.
	Failures int64 `json:"failures"`
	// FailureRate is the share of failures in all that ended, from 0 to 1.
	FailureRate *float64 `json:"failure_rate"`
	// LeadSeconds is the mean time from a release's commit to its deployment.
	LeadSeconds *float64 `json:"lead_seconds"`
	// RestoreSeconds is the mean time from a bad deployment until a good release was in place again.
	RestoreSeconds *float64 `json:"restore_seconds"`
}

// Metrics returns an environment's figures for the latest days. 0 stands for DefaultDays.
func (svc *Service) Metrics(ctx context.Context, project, name string, days int) (Metrics, error) {
	if days < 0 || days > MostDays {
		return Metrics{}, errs.Invalidf("the period must be from 1 to %d days", MostDays)
	}
	days = cmp.Or(days, DefaultDays)
	s, err := svc.siteWith(ctx, project, name)
	if err != nil {
		return Metrics{}, err
	}
	first := svc.Now().UTC().Truncate(day).AddDate(0, 0, 1-days)
	stored, err := svc.Store.DeploymentDays(ctx, s.key(name), first)
	if err != nil {
		return Metrics{}, err
	}
	byDay := map[int64]store.DeploymentDay{}
	for _, totals := range stored {
		byDay[totals.Day] = totals
	}
	metrics := Metrics{Total: figuresOf(days, stored...)}
	for i := range days {
		date := first.AddDate(0, 0, i)
		metrics.Days = append(metrics.Days, Day{Date: date.Format(time.DateOnly), Figures: figuresOf(1, byDay[date.UnixMilli()])})
	}
	return metrics, nil
}

func figuresOf(days int, all ...store.DeploymentDay) Figures {
	const millisPerSecond = 1000
	var sum store.DeploymentDay
	for _, totals := range all {
		sum.Succeeded += totals.Succeeded
		sum.Failed += totals.Failed
		sum.Undone += totals.Undone
		sum.Leads += totals.Leads
		sum.LeadMillis += totals.LeadMillis
		sum.Restores += totals.Restores
		sum.RestoreMillis += totals.RestoreMillis
	}
	failures := sum.Failed + sum.Undone
	return Figures{
		Deployments: sum.Succeeded,
		PerDay:      float64(sum.Succeeded) / float64(days),
		Failures:    failures,
		// A release that is rolled back may have been deployed before the period.
		FailureRate:    ratio(failures, max(failures, sum.Succeeded+sum.Failed)),
		LeadSeconds:    ratio(sum.LeadMillis, sum.Leads*millisPerSecond),
		RestoreSeconds: ratio(sum.RestoreMillis, sum.Restores*millisPerSecond),
	}
}

func ratio(part, whole int64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}
