package runs

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/templates"
)

// Usage is what was spent on models. USD and Tokens are null if any part of them is unknown, and then the known part is a lower bound.
type Usage struct {
	USD         *float64 `json:"usd"`
	Tokens      *int     `json:"tokens"`
	KnownUSD    float64  `json:"known_usd"`
	KnownTokens int      `json:"known_tokens"`
	// Calls counts the prompts given to agents, and Requests what those asked of their models, where they say.
	Calls    int `json:"calls"`
	Requests int `json:"requests,omitempty"`
	// Cost and Count word the dollars and the tokens.
	Cost  string `json:"cost"`
	Count string `json:"count"`
}

// UsageOf words what has been spent.
func UsageOf(spent flow.Spend) Usage {
	usage := Usage{
		KnownUSD:    spent.USD,
		KnownTokens: spent.Tokens,
		Calls:       spent.Calls,
		Requests:    spent.Requests,
		Cost:        wordAmount(flow.Dollars(spent.USD), spent.USD == 0, spent.Unpriced > 0),
		Count:       wordAmount(humanize.Comma(int64(spent.Tokens)), spent.Tokens == 0, spent.Uncounted > 0),
	}
	if spent.Unpriced == 0 {
		usage.USD = &spent.USD
	}
	if spent.Uncounted == 0 {
		usage.Tokens = &spent.Tokens
	}
	return usage
}

// wordAmount qualifies the known part of an amount, if another part is unknown.
func wordAmount(known string, isZero, isPartlyUnknown bool) string {
	switch {
	case !isPartlyUnknown:
		return known
	case isZero:
		return "unknown"
	default:
		return "at least " + known
	}
}

// usageIfAny is nil where no agent was called.
func usageIfAny(spent flow.Spend) *Usage {
	if spent.Calls == 0 {
		return nil
	}
	return new(UsageOf(spent))
}

// BudgetStatus is a budget, and how it stands.
type BudgetStatus struct {
	Name string `json:"name"`
	// Limits has the dollars, tokens and time that it limits, with what a person has added.
	Limits []Limit `json:"limits"`
	// Text says all that in words.
	Text string `json:"text"`
}

// Limit is one part of a budget. Over is by how much it was passed.
type Limit struct {
	Unit  string  `json:"unit"`
	Limit float64 `json:"limit"`
	Spent float64 `json:"spent"`
	Over  float64 `json:"over"`
}

// StatusOfBudget says how a budget stands, in each unit that it limits.
func StatusOfBudget(balance flow.BudgetBalance) BudgetStatus {
	budget := balance.Budget
	measures := []measure{{
		unit: "usd", word: flow.Dollars,
		limit: budget.USD, raised: balance.Raised.USD, spent: balance.Spent.USD,
		isPartlyUnknown: balance.Spent.Unpriced > 0,
	}, {
		unit: "tokens", word: func(count float64) string { return humanize.Comma(int64(count)) }, suffix: " tokens",
		limit: float64(budget.Tokens), raised: float64(balance.Raised.Tokens), spent: float64(balance.Spent.Tokens),
		isPartlyUnknown: balance.Spent.Uncounted > 0,
	}, {
		unit: "seconds", word: func(seconds float64) string { return phrase.Elapsed(time.Duration(seconds * float64(time.Second))) },
		limit: time.Duration(budget.Time).Seconds(), raised: balance.Raised.Time().Seconds(), spent: balance.Spent.Time().Seconds(),
	}}
	status := BudgetStatus{Name: balance.Name}
	var texts []string
	for _, m := range measures {
		if m.limit != 0 {
			limit, text := m.describe()
			status.Limits = append(status.Limits, limit)
			texts = append(texts, text)
		}
	}
	status.Text = strings.Join(texts, ", ")
	return status
}

// measure is a budget in one unit.
type measure struct {
	unit string
	// word writes an amount, and suffix follows the limit.
	word   func(float64) string
	suffix string
	// raised is what a person has added to the limit.
	limit, raised, spent float64
	isPartlyUnknown      bool
}

func (m measure) describe() (Limit, string) {
	limit := Limit{Unit: m.unit, Limit: m.limit + m.raised, Spent: m.spent}
	// Plus rounds away the noise of floating point.
	limit.Over = flow.Spend{USD: max(0, limit.Spent-limit.Limit)}.Plus(flow.Spend{}).USD
	spent := m.word(m.spent)
	if m.isPartlyUnknown && m.spent == 0 {
		spent = "an unknown part"
	} else if m.isPartlyUnknown {
		spent = "at least " + spent
	}
	text := spent + " of " + m.word(limit.Limit) + m.suffix
	if limit.Over > 0 {
		text += fmt.Sprintf(" (%s over)", m.word(limit.Over))
	}
	return limit, text
}

// budgets lists those of a run and of its nodes.
func budgets(machine *flow.StateMachine) (all []BudgetStatus) {
	for _, purse := range machine.BudgetBalances(nil) {
		all = append(all, StatusOfBudget(purse))
	}
	for _, n := range machine.Workflow.Order {
		if n.Budget != nil {
			all = append(all, StatusOfBudget(machine.BudgetBalances(n)[0]))
		}
	}
	return all
}

// AgentInfo says who answers for an agent node.
type AgentInfo struct {
	Role        string            `json:"role"`
	Description string            `json:"description,omitempty"`
	Runtime     templates.Runtime `json:"runtime,omitempty"`
	Model       string            `json:"model,omitempty"`
	Writes      bool              `json:"writes"`
	// Fallback says that no agent does, and the node's fallback stands in.
	Fallback bool `json:"fallback,omitempty"`
}

func agentInfo(n *templates.Node, model string) *AgentInfo {
	if n.Role == nil {
		return nil
	}
	return &AgentInfo{
		Role:        n.Agent,
		Description: n.Role.Description,
		Runtime:     n.Role.Runtime,
		Model:       cmp.Or(model, n.Role.Model),
		Writes:      n.IsWritingAgent(),
		Fallback:    n.UsesFallback(),
	}
}
