// Package cron reads schedules, and works out when they fire by the rules of Debian's cron.
//
// [Parse] has robfig/cron turn the five fields into sets of values. [Schedule.Next] then goes through the matching times
// on the wall clock, and turns each into instants itself, since a change of the clock can skip or repeat a time.
package cron

import (
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // So that a schedule means the same on a machine with no zone files.

	robfig "github.com/robfig/cron/v3"
)

// Schedule is a parsed expression in a time zone.
type Schedule struct {
	zone *time.Location
	// every is set for @every, and the rest otherwise. Each set has a bit for each value.
	every                                  time.Duration
	minutes, hours, days, months, weekdays uint64
	// followsRealTime is set when the minute or hour starts with *. Other jobs run once in a day whose clock changes.
	followsRealTime bool
	// eitherDay is set when neither day field starts with *, and then one of them is enough.
	eitherDay bool
}

var (
	shorthands = map[string]string{
		"@yearly":   "0 0 1 1 *",
		"@annually": "0 0 1 1 *",
		"@monthly":  "0 0 1 * *",
		"@weekly":   "0 0 * * 0",
		"@daily":    "0 0 * * *",
		"@midnight": "0 0 * * *",
		"@hourly":   "0 * * * *",
	}
	parser  = robfig.NewParser(robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow)
	toSeven = regexp.MustCompile(`^(?:(\w+)-)?(?:7|sun)(?:/(\d+))?$`)
	// The library marks a star with the top bit.
	values = ^uint64(0) >> 1
)

// Zone returns a time zone by its IANA name, or UTC for "".
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("there is no time zone %.80q; write its IANA name, such as Europe/Paris or UTC", name)
	}
	return zone, nil
}

// Parse reads an expression. An error says what is wrong and, after a semicolon, what to do.
func Parse(expression string, zone *time.Location) (*Schedule, error) {
	text := strings.ToLower(strings.Join(strings.Fields(expression), " "))
	if length, found := strings.CutPrefix(text, "@every "); found {
		every, err := time.ParseDuration(length)
		if err != nil || every < time.Second || every%time.Second != 0 {
			return nil, errors.New("@every takes hours, minutes and whole seconds, at least one; write, for one, @every 90s or @every 24h")
		}
		return &Schedule{zone: zone, every: every}, nil
	}
	if long, found := shorthands[text]; found {
		text = long
	}
	fields := strings.Fields(text)
	switch {
	case strings.Contains(text, "tz="):
		return nil, errors.New("a time zone has no place in the expression; give it as timezone")
	case len(fields) != 5 || len(text) > 1000:
		return nil, fmt.Errorf("%.80q is not a schedule; "+
			"write five fields (minute, hour, day, month, weekday), @daily, or @every 90s", expression)
	}
	parsed, err := parser.Parse(strings.Join(fields[:4], " ") + " " + sundayAsZero(fields[4]))
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": strconv.")
		return nil, fmt.Errorf("%.80q is not a schedule: %s; the fields are minute, hour, day, month and weekday", expression, cause)
	}
	spec := parsed.(*robfig.SpecSchedule)
	isStar := func(field int) bool { return strings.ContainsAny(fields[field][:1], "*?") }
	s := &Schedule{
		zone:            zone,
		minutes:         spec.Minute & values,
		hours:           spec.Hour & values,
		days:            spec.Dom & values,
		months:          spec.Month & values,
		weekdays:        spec.Dow & values,
		followsRealTime: isStar(0) || isStar(1),
		eitherDay:       !isStar(2) && !isStar(4),
	}
	if s.minutes == 0 || s.hours == 0 || s.Next(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("%.80q never fires; check the day against the month", expression)
	}
	return s, nil
}

// sundayAsZero rewrites the weekdays that end in 7 or in sun, which the library refuses.
func sundayAsZero(field string) string {
	parts := strings.Split(field, ",")
	for i, part := range parts {
		match := toSeven.FindStringSubmatch(part)
		if match == nil || match[1] == "" {
			if part == "7" {
				parts[i] = "0"
			}
			continue
		}
		first, err := strconv.Atoi(match[1])
		if err != nil {
			first = strings.Index("sun mon tue wed thu fri sat ", match[1]+" ") / 4
		}
		step, _ := strconv.Atoi(match[2])
		parts[i] = match[1] + "-6" + strings.TrimSuffix("/"+match[2], "/")
		if first == 7 || first == 0 && strings.Contains(part, "-sun") {
			parts[i] = "0"
		} else if (7-first)%max(step, 1) == 0 {
			parts[i] += ",0"
		}
	}
	return strings.Join(parts, ",")
}

// Zone returns the time zone that the schedule is in.
func (s *Schedule) Zone() *time.Location { return s.zone }

// Interval returns the time between two instants of an @every schedule, and 0 for any other.
func (s *Schedule) Interval() time.Duration { return s.every }

func has(set uint64, value int) bool { return set>>value&1 == 1 }

func members(set uint64) (all []int) {
	for ; set != 0; set &= set - 1 {
		all = append(all, bits.TrailingZeros64(set))
	}
	return all
}

func (s *Schedule) isOn(day time.Time) bool {
	byDate, byWeekday := has(s.days, day.Day()), has(s.weekdays, int(day.Weekday()))
	return has(s.months, int(day.Month())) && (byDate && byWeekday || s.eitherDay && (byDate || byWeekday))
}

const (
	day = 24 * time.Hour
	// 29 February falls on each weekday within this time.
	horizon = 41 * 366
)

// Next returns the first instant after another, in the schedule's zone, or zero if there is none.
func (s *Schedule) Next(after time.Time) (next time.Time) {
	if s.every > 0 {
		return after.Truncate(time.Second).Add(s.every).In(s.zone)
	}
	// Wall-clock times are held as if they were UTC. Near a change of the clock, a later wall-clock time can be an earlier instant.
	// So the search starts early, and goes on past its first find, by the size of the change.
	offsets := []time.Duration{s.offset(after.Add(-day)), s.offset(after), s.offset(after.Add(day))}
	slack := max(offsets[0], offsets[1], offsets[2]) - min(offsets[0], offsets[1], offsets[2])
	from := after.UTC().Add(offsets[1] - slack)
	for date, days := from.Truncate(day), 0; days < horizon; date, days = date.Add(day), days+1 {
		for wall := range s.timesOn(date, from) {
			if !next.IsZero() && wall.After(next.UTC().Add(s.offset(next)+slack)) {
				return next
			}
			for _, instant := range s.instantsOf(wall) {
				if instant.After(after) && (next.IsZero() || instant.Before(next)) {
					next = instant.In(s.zone)
				}
			}
		}
		if !next.IsZero() && date.After(next.UTC().Add(day)) {
			break
		}
	}
	return next
}

// timesOn yields, in order, the wall-clock times of a date that match the schedule and are not before from.
func (s *Schedule) timesOn(date, from time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		if !s.isOn(date) {
			return
		}
		minutes := members(s.minutes)
		for _, h := range members(s.hours) {
			hour := date.Add(time.Duration(h) * time.Hour)
			if !hour.Add(time.Hour).After(from) {
				continue
			}
			for _, minute := range minutes {
				wall := hour.Add(time.Duration(minute) * time.Minute)
				if !wall.Before(from) && !yield(wall) {
					return
				}
			}
		}
	}
}

func (s *Schedule) offset(at time.Time) time.Duration {
	_, seconds := at.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// instantsOf returns when the job runs for a time on the wall, which a change of the clock can skip or repeat.
func (s *Schedule) instantsOf(wall time.Time) (instants []time.Time) {
	before, after := s.offset(wall.Add(-day)), s.offset(wall.Add(day))
	for i, offset := range []time.Duration{before, after} {
		if s.offset(wall.Add(-offset)) == offset && (i == 0 || after != before) {
			instants = append(instants, wall.Add(-offset))
		}
	}
	if s.followsRealTime {
		return instants
	}
	if instants == nil {
		change, _ := wall.Add(-before).In(s.zone).ZoneBounds()
		return []time.Time{change}
	}
	return instants[:1]
}

// Upcoming returns the next few instants.
func (s *Schedule) Upcoming(after time.Time, count int) []time.Time {
	instants := []time.Time{}
	for next := s.Next(after); len(instants) < count && !next.IsZero(); next = s.Next(next) {
		instants = append(instants, next)
	}
	return instants
}

// Between counts the instants after one moment, up to and including another. It returns the first, and up to keep of the last.
func (s *Schedule) Between(after, until time.Time, keep int) (count int, first time.Time, last []time.Time) {
	first = s.Next(after)
	if s.every > 0 && until.After(first) {
		count = max(0, int(until.Sub(first)/s.every)-keep)
	}
	for next := first.Add(time.Duration(count) * s.every); !next.IsZero() && !next.After(until); next = s.Next(next) {
		count++
		last = append(last, next)
		if len(last) > keep {
			last = last[1:]
		}
	}
	return count, first, last
}
