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

func UsageOf(spent flow.Spend) Usage {
	word := func(known string, isZero bool, unknown int) string {
		switch {
		case unknown == 0:
			return known
		case isZero:
			return "unknown"
		default:
			return "at least " + known
		}
	}
	usage := Usage{
		KnownUSD: spent.USD, KnownTokens: spent.Tokens, Calls: spent.Calls, Requests: spent.Requests,
		Cost: word(flow.Dollars(spent.USD), spent.USD == 0, spent.Unpriced), Count: word(humanize.Comma(int64(spent.Tokens)), spent.Tokens == 0, spent.Uncounted),
	}
	if spent.Unpriced == 0 {
		usage.USD = &spent.USD
	}
	if spent.Uncounted == 0 {
		usage.Tokens = &spent.Tokens
	}
	return usage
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

func StatusOfBudget(purse flow.BudgetBalance) BudgetStatus {
	status, budget := BudgetStatus{Name: purse.Name}, purse.Budget
	var parts []string
	add := func(unit string, limit, raised, spent float64, unknown int, word func(float64) string) {
		if limit == 0 {
			return
		}
		limit += raised
		over := flow.Spend{USD: max(0, spent-limit)}.Plus(flow.Spend{}).USD
		text := word(spent) + " of " + word(limit)
		if unknown > 0 && spent == 0 {
			text = "an unknown part of " + word(limit)
		} else if unknown > 0 {
			text = "at least " + text
		}
		if unit == "tokens" {
			text += " tokens"
		}
		if over > 0 {
			text += fmt.Sprintf(" (%s over)", word(over))
		}
		status.Limits, parts = append(status.Limits, Limit{unit, limit, spent, over}), append(parts, text)
	}
	add("usd", budget.USD, purse.Raised.USD, purse.Spent.USD, purse.Spent.Unpriced, flow.Dollars)
	add("tokens", float64(budget.Tokens), float64(purse.Raised.Tokens), float64(purse.Spent.Tokens), purse.Spent.Uncounted, func(count float64) string { return humanize.Comma(int64(count)) })
	add("seconds", time.Duration(budget.Time).Seconds(), purse.Raised.Time().Seconds(), purse.Spent.Time().Seconds(), 0, func(seconds float64) string {
		return phrase.Elapsed(time.Duration(seconds * float64(time.Second)))
	})
	status.Text = strings.Join(parts, ", ")
	return status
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
	return &AgentInfo{n.Agent, n.Role.Description, n.Role.Runtime, cmp.Or(model, n.Role.Model), n.IsWritingAgent(), n.UsesFallback()}
}
