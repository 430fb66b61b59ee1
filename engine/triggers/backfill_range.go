package triggers

import (
	"strings"
	"time"

	"sluice/engine/errs"
	"sluice/templates/cron"
)

// clockSkew is how far the end of a range may lie ahead of this machine's clock, and still mean now.
const clockSkew = time.Minute

// instants lists a schedule's instants within the range. anchor is one of them, from which an interval is counted both ways.
func (r Range) instants(times *cron.Schedule, anchor, now time.Time) (instants []time.Time, err error) {
	from, to, err := r.resolve(times.Zone(), now)
	if err != nil {
		return nil, err
	}
	first := times.Next(from.Add(-time.Nanosecond))
	if interval := times.Interval(); interval > 0 {
		// Whole seconds are counted, since a Duration holds no more than three centuries.
		seconds := int64(interval / time.Second)
		offset := ((anchor.Unix()-from.Unix())%seconds + seconds) % seconds
		if first = time.Unix(from.Unix()+offset, 0); first.Before(from) {
			first = first.Add(interval)
		}
	}
	for at := first; !at.IsZero() && !at.After(to); at = times.Next(at) {
		if len(instants) == MaxBackfillTicks {
			const refusal = "the range has more than the limit of %d ticks; end it at %s, and backfill the rest afterwards"
			return nil, errs.Invalidf(refusal, MaxBackfillTicks, instants[len(instants)-1].Format(time.RFC3339))
		}
		instants = append(instants, at)
	}
	return instants, nil
}

// resolve reads the ends of the range. A date at the end stands for all of that day, or for as much of it as has passed.
func (r Range) resolve(zone *time.Location, now time.Time) (from, to time.Time, err error) {
	from, _, err = parseTime("from", r.From, zone)
	if err != nil {
		return from, to, err
	}
	to, isDate, err := parseTime("to", r.To, zone)
	switch {
	case err != nil:
		return from, to, err
	case to.After(now.Add(clockSkew)):
		return from, to, errs.Invalidf("to lies in the future, and the schedule starts those ticks itself")
	case isDate:
		to = to.AddDate(0, 0, 1).Add(-time.Second)
	}
	if to.Before(from) {
		return from, to, errs.Invalidf("from lies after to")
	}
	if to.After(now) {
		to = now
	}
	return from, to, nil
}

// parseTime reads a time or a date. Without an offset, it is in the given zone.
func parseTime(name, text string, zone *time.Location) (at time.Time, isDate bool, err error) {
	const earliestYear = 1970
	spelled := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, spelled, zone); err == nil && at.Year() >= earliestYear {
			return at, layout == time.DateOnly, nil
		}
	}
	return at, false, errs.Invalidf("%s must be a time such as 2027-01-04, 2027-01-04T09:00 or 2027-01-04T09:00:00Z, not %.80q", name, text)
}
