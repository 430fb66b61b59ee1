package policies

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/templates"
	"sluice/templates/cron"
	"sluice/templates/yamldoc"
)

// Window is a stretch of time on the clocks of one place, which rules read as windows.NAME.
//
//nolint:lll // A struct tag cannot be wrapped.
type Window struct {
	yamldoc.Origin
	From     string `json:"from" jsonschema:"When it opens: 22:00 (daily), Fri 16:00 (weekly), 12-20 (yearly) or 2027-03-01 (once). A date can have a time."`
	To       string `json:"to" jsonschema:"When it closes, written as from is. A day with no time is part of the window."`
	Timezone string `json:"timezone,omitempty" jsonschema:"An IANA name, such as Europe/Paris. Default: UTC."`

	zone        *time.Location
	recurrence  *recurrence
	opens, ends int
}

// recurrence is one way to write the ends of a window.
type recurrence struct {
	name string
	// layout is how the day is written. day gives each day a number, and later days get larger numbers.
	layout string
	day    func(time.Time) int
}

const minutesInADay = 24 * 60

var (
	daily       = &recurrence{"a time of day", "", func(time.Time) int { return 0 }}
	weekly      = &recurrence{"a day of the week", "", func(t time.Time) int { return int(t.Weekday()) }}
	yearly      = &recurrence{"a day of the year", "01-02", func(t time.Time) int { return int(t.Month())*32 + t.Day() }}
	once        = &recurrence{"a date", time.DateOnly, func(t time.Time) int { return t.Year()*416 + int(t.Month())*32 + t.Day() }}
	weekdayList = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
)

// parseMoment returns the minute that a text names within its period, and whether it names a whole day.
func parseMoment(text string) (how *recurrence, minute int, isWholeDay bool) {
	words := strings.Fields(text)
	isWholeDay = true
	if len(words) > 0 {
		if clock, err := time.Parse("15:04", words[len(words)-1]); err == nil {
			words = words[:len(words)-1]
			minute = clock.Hour()*60 + clock.Minute()
			isWholeDay = false
		}
	}
	if len(words) == 0 && !isWholeDay {
		return daily, minute, false
	}
	if len(words) != 1 {
		return nil, 0, false
	}
	word := strings.ToLower(words[0])
	if day := slices.IndexFunc(weekdayList, func(name string) bool { return word == name || word == name[:3] }); day >= 0 {
		return weekly, day*minutesInADay + minute, isWholeDay
	}
	for _, how := range []*recurrence{yearly, once} {
		if date, err := time.Parse(how.layout, word); err == nil {
			return how, how.day(date)*minutesInADay + minute, isWholeDay
		}
	}
	return nil, 0, false
}

func (w *Window) check(f *yamldoc.File, name *yamldoc.Node) {
	if !templates.IsValidName(name.Text) || strings.Contains(name.Text, "-") {
		const hint = "use letters, digits and _, so that a rule can read windows.NAME"
		f.Report(name, fmt.Sprintf("%q is not a valid name for a window", name.Text), hint)
	}
	var err error
	if w.zone, err = cron.Zone(w.Timezone); err != nil {
		f.ReportError(w.Source.Get("timezone"), err)
	}
	const forms = "write 22:00, Fri 16:00, 12-20 or 2027-03-01 09:00"
	from, opens, _ := parseMoment(w.From)
	to, ends, isWholeDay := parseMoment(w.To)
	if isWholeDay {
		ends += minutesInADay
	}
	switch {
	case !w.Source.CanBeMap():
	case !w.Has("from") || !w.Has("to"):
		f.Report(name, "a window needs from and to", forms)
	case from == nil:
		f.Report(w.Source.Get("from"), fmt.Sprintf("%q is not a time", w.From), forms)
	case to == nil:
		f.Report(w.Source.Get("to"), fmt.Sprintf("%q is not a time", w.To), forms)
	case from != to:
		f.Report(w.Source.Get("to"), fmt.Sprintf("the window is from %s to %s", from.name, to.name), "write both in the same way")
	case from == once && ends <= opens || ends == opens && !isWholeDay:
		f.Report(w.Source.Get("to"), "the window does not end after it opens", "correct from or to")
	default:
		w.recurrence = from
		w.opens = opens
		w.ends = ends
	}
}

// isOpen goes by the wall clock, so a window keeps its hours when the clocks change.
func (w *Window) isOpen(at time.Time) bool {
	if w.recurrence == nil || w.zone == nil {
		return false
	}
	at = at.In(w.zone)
	minute := w.recurrence.day(at)*minutesInADay + at.Hour()*60 + at.Minute()
	if w.opens < w.ends {
		return w.opens <= minute && minute < w.ends
	}
	return minute >= w.opens || minute < w.ends
}
