package templates

import (
	"cmp"
	"strconv"
	"time"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Budget is the most that may be spent. What is left out has no limit.
type Budget struct {
	yamldoc.Origin
	USD    float64  `json:"usd,omitempty" jsonschema:"Dollars."`
	Tokens int      `json:"tokens,omitempty" jsonschema:"Tokens, read and written."`
	Time   Duration `json:"time,omitempty" jsonschema:"The working time of all steps, added up."`
}

// Quota is an allowance with one provider.
type Quota struct {
	yamldoc.Origin
	USD    float64 `json:"usd,omitempty" jsonschema:"Dollars."`
	Tokens int     `json:"tokens,omitempty" jsonschema:"Tokens, read and written."`
	Calls  int     `json:"calls,omitempty" jsonschema:"Prompts given to an agent."`
	Per    Period  `json:"per,omitempty" jsonschema:"When it starts afresh, in UTC. Default: day."`
}

// Period is a stretch of the calendar.
type Period string

// Day is the period of the project's budget.
const Day Period = "day"

// Choices implements yamldoc.Enum.
func (Period) Choices() []string { return []string{"hour", "day", "week", "month"} }

// Around returns the period that a moment is in. A week starts on Monday.
func (p Period) Around(t time.Time) (start, end time.Time) {
	t = t.UTC()
	if p == "month" {
		start = time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
		return start, start.AddDate(0, 1, 0)
	}
	length := map[Period]time.Duration{"hour": time.Hour, Day: day, "week": 7 * day}[cmp.Or(p, Day)]
	return t.Truncate(length), t.Truncate(length).Add(length)
}

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	yamldoc.Origin
	Input      float64 `json:"input" jsonschema:"Dollars for a million tokens read."`
	Output     float64 `json:"output" jsonschema:"Dollars for a million tokens written."`
	CacheRead  float64 `json:"cache_read,omitempty" jsonschema:"Dollars for a million tokens read from the cache. Default: as input."`
	CacheWrite float64 `json:"cache_write,omitempty" jsonschema:"Dollars for a million tokens written to the cache. Default: as input."`
}

var spendingFields = map[string]*expr.Type{
	"usd":          expr.Number,
	"tokens":       expr.Number,
	"seconds":      expr.Number,
	"usd_left":     expr.Number,
	"tokens_left":  expr.Number,
	"seconds_left": expr.Number,
}

// BudgetType describes budget, in workflows and in policy rules.
func (p *Project) BudgetType() *expr.Type {
	quotas := map[string]*expr.Type{}
	for provider := range p.Quotas {
		quotas[provider] = expr.Number
	}
	spending := expr.Object("field", spendingFields)
	return spending.With(map[string]*expr.Type{"today": spending, "quota": expr.Object("quota", quotas)})
}

// checkAllowance refuses an empty allowance, and a limit of zero, which reads as "no limit" to some and "nothing" to others.
func checkAllowance(f *yamldoc.File, name, at *yamldoc.Node) {
	limits := 0
	for _, entry := range at.Entries() {
		if entry.Key.Text == "per" {
			continue
		}
		limits++
		length, isDuration := ParseDuration(entry.Value.Text)
		if number, err := strconv.ParseFloat(entry.Value.Text, 64); isDuration && length == 0 || err == nil && number <= 0 {
			f.Report(entry.Value, entry.Key.Text+" must be more than zero", "leave it out for no limit")
		}
	}
	if at != nil && at.CanBeMap() && limits == 0 {
		f.Report(name, name.Text+" sets no limit", "write, for one, {usd: 5}")
	}
}

func checkBudget(f *yamldoc.File, parent *yamldoc.Node) {
	checkAllowance(f, parent.Key("budget"), parent.Get("budget"))
}

func (p *Project) checkSpending(f *yamldoc.File) {
	checkBudget(f, p.Source)
	for _, entry := range p.Source.Get("quotas").Entries() {
		checkAllowance(f, entry.Key, entry.Value)
	}
	for _, entry := range p.Source.Get("prices").Entries() {
		price := p.Prices[entry.Key.Text]
		isNegative := min(price.Input, price.Output, price.CacheRead, price.CacheWrite) < 0
		if entry.Value.CanBeMap() && (!price.Has("input") || !price.Has("output") || isNegative) {
			const hint = "write dollars for a million tokens, as {input: 3, output: 15}"
			f.Report(entry.Key, "a price needs input and output, and no part of it is below zero", hint)
		}
		if !price.Has("cache_read") {
			price.CacheRead = price.Input
		}
		if !price.Has("cache_write") {
			price.CacheWrite = price.Input
		}
	}
}
