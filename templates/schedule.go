package templates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"sluice/expr"
	"sluice/templates/cron"
	"sluice/templates/yamldoc"
)

// Limits on schedules.
const (
	MaxSchedules = 1000
	MaxCatchUp   = 100
)

// Overlap is what a tick or a push does while an earlier run of its schedule or branch has not ended.
type Overlap string

// The ways to overlap.
const (
	Skip    Overlap = "skip"
	Queue   Overlap = "queue"
	Replace Overlap = "replace"
	Allow   Overlap = "allow"
)

// Choices implements yamldoc.Enum.
func (Overlap) Choices() []string { return []string{"skip", "queue", "replace", "allow"} }

// CatchUp is how many of the ticks that no server saw still run. It may be written as true or false.
type CatchUp int

// DecodeYAML implements yamldoc.Unmarshaler.
func (c *CatchUp) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	count, err := strconv.Atoi(n.Text)
	if one, isSwitch := yamldoc.ParseBool(n.Text); one {
		count = 1
	} else if !isSwitch && (err != nil || count < 0 || count > MaxCatchUp) {
		f.Report(n, fmt.Sprintf("%s must be true, false or a number up to %d", name, MaxCatchUp), "it is how many missed ticks still run")
	}
	*c = CatchUp(count)
}

// Schedule is one entry of on.schedule.
//
//nolint:lll // A struct tag cannot be wrapped.
type Schedule struct {
	yamldoc.Origin
	Cron     string            `json:"cron" jsonschema:"Five fields (minute, hour, day, month, weekday), a word such as @daily, or @every 90s."`
	Timezone string            `json:"timezone,omitempty" jsonschema:"An IANA name, such as Europe/Paris. Default: UTC."`
	Params   map[string]*Value `json:"params,omitempty" jsonschema:"The inputs of its runs."`
	Overlap  Overlap           `json:"overlap,omitempty" jsonschema:"What a tick does while an earlier run has not ended. Default: skip."`
	CatchUp  CatchUp           `json:"catch_up,omitempty" jsonschema:"How many of the ticks that were missed still run. Default: 1."`

	// ID follows from the expression, the zone and the inputs, and Line from the inputs alone: runs of one line overlap.
	ID, Line string         `json:"-"`
	Times    *cron.Schedule `json:"-"`
	Inputs   expr.Values    `json:"-"`
}

func (c *checker) checkSchedules() {
	if len(c.On.Schedule) > MaxSchedules {
		c.report(c.On.Source.Key("schedule"), "split them between workflows", "the workflow has more than %d schedules", MaxSchedules)
		return
	}
	seen := map[string]bool{}
	for _, s := range c.On.Schedule {
		if !s.Source.CanBeMap() {
			continue
		}
		mistake := func(key string, err error) {
			at := strings.LastIndex(err.Error(), "; ")
			c.report(cmp.Or(s.Source.Get(key), s.Source), err.Error()[at+2:], "%s", err.Error()[:at])
		}
		if zone, err := cron.Zone(s.Timezone); err != nil {
			mistake("timezone", err)
		} else if s.Times, err = cron.Parse(s.Cron, zone); err != nil {
			mistake("cron", err)
		}
		s.Overlap = cmp.Or(s.Overlap, Skip)
		if !s.Has("catch_up") {
			s.CatchUp = 1
		}
		c.bindParams(s)
		s.Line = fmt.Sprintf("%.4x", sha256.Sum256([]byte(expr.Text(s.Inputs))))
		s.ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, strings.Fields(s.Cron), cmp.Or(s.Timezone, "UTC"), s.Line)))
		if seen[s.ID] && s.Times != nil {
			c.report(s.Source.Get("cron"), "remove one", "the same schedule is there twice")
		}
		seen[s.ID] = true
	}
}

func (c *checker) bindParams(s *Schedule) {
	at := cmp.Or(s.Source.Key("params"), s.Source)
	if params := s.Source.Get("params"); params != nil && countExpressions(params) > 0 {
		c.report(at, "write the values as they are", "${{ }} does not work in params")
		return
	}
	s.Inputs = expr.Values{}
	for name, value := range s.Params {
		s.Inputs[name] = value.Source.Value()
	}
	c.checkParams(s.Source, s.Params)
	for _, name := range c.requiredInputs() {
		if s.Params[name] == nil {
			c.report(at, "give it a value under params, or a default", "the schedule leaves out the input %q, which is required", name)
		}
	}
}
