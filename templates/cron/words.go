package cron

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Words says when the schedule fires, as a person would.
func (s *Schedule) Words() string {
	if s.every > 0 {
		for _, unit := range []struct {
			length time.Duration
			name   string
		}{{time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
			if s.every%unit.length == 0 {
				return "Every " + strings.TrimPrefix(counted(int(s.every/unit.length), unit.name), "1 ")
			}
		}
	}
	times, isFixed := s.timeWords()
	days := s.dayWords()
	if days == "" && isFixed {
		days = " every day"
	}
	if days == "" && len(members(s.hours)) == 24 && s.zone == time.UTC {
		return times
	}
	return fmt.Sprintf("%s%s (%s)", times, days, s.zone)
}

func counted(count int, unit string) string {
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprint(count, " ", unit)
}

// stepOf returns the distance between values that divide a whole evenly from zero, or 0.
func stepOf(values []int, whole int) int {
	step := whole / len(values)
	for i, value := range values {
		if value != i*step || whole%len(values) != 0 {
			return 0
		}
	}
	return step
}

// listed puts values into words. Three or more in a row become a range.
func listed(values []int, word func(int) string) string {
	var parts []string
	for i := 0; i < len(values); i++ {
		end := i
		for end+1 < len(values) && values[end+1] == values[end]+1 {
			end++
		}
		if end-i >= 2 {
			parts = append(parts, word(values[i])+" to "+word(values[end]))
			i = end
		} else {
			parts = append(parts, word(values[i]))
		}
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

func (s *Schedule) timeWords() (words string, isFixed bool) {
	minutes, hours := members(s.minutes), members(s.hours)
	if len(minutes)*len(hours) <= 4 {
		var times []int
		for _, hour := range hours {
			for _, minute := range minutes {
				times = append(times, hour*100+minute)
			}
		}
		return "At " + listed(times, func(at int) string { return fmt.Sprintf("%02d:%02d", at/100, at%100) }), true
	}
	within := " in hours " + listed(hours, strconv.Itoa)
	if len(hours) == 1 {
		within = " in hour " + strconv.Itoa(hours[0])
	}
	step := stepOf(minutes, 60)
	if step > 0 && step < 60 && len(hours) == 24 {
		return "Every " + strings.TrimPrefix(counted(step, "minute"), "1 "), false
	}
	if step > 0 && step < 60 {
		return "Every " + strings.TrimPrefix(counted(step, "minute"), "1 ") + within, false
	}
	past := listed(minutes, func(minute int) string { return fmt.Sprintf(":%02d", minute) })
	if step := stepOf(hours, 24); step > 0 && step < 24 {
		return "Every " + strings.TrimPrefix(counted(step, "hour"), "1 ") + " at " + past, false
	}
	return "At " + past + within, false
}

func (s *Schedule) dayWords() (words string) {
	days := members(s.days)
	weekdays := members(s.weekdays&^1 | s.weekdays&1<<7)
	months := members(s.months)
	onDays := "day " + listed(days, strconv.Itoa) + " of the month"
	onWeekdays := listed(weekdays, func(weekday int) string { return time.Weekday(weekday % 7).String() })
	switch allDays, allWeekdays := len(days) == 31, len(weekdays) == 7; {
	case allDays && allWeekdays, s.eitherDay && (allDays || allWeekdays):
	case allDays:
		words = " on " + onWeekdays
	case allWeekdays:
		words = " on " + onDays
	case s.eitherDay:
		words = " on " + onDays + ", and on " + onWeekdays
	default:
		words = " on " + onDays + ", if that is " + strings.Replace(onWeekdays, " and ", " or ", 1)
	}
	if len(months) < 12 {
		words += " in " + listed(months, func(month int) string { return time.Month(month).String() })
	}
	return words
}
