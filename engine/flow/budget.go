package flow

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"sluice/templates"
)

// Allowance is what is left to spend. Zero is no limit.
type Allowance struct {
	USD    float64
	Tokens int
	Time   time.Duration
	// NeedsPrice has an agent stop, or not start, if its cost cannot be known.
	NeedsPrice bool
}

// BudgetBalance is one budget, and what has been spent against it.
type BudgetBalance struct {
	// Key names it in requests and events, and Name to people.
	Key, Name string
	Budget    *templates.Budget
	// Spent is all of it, and Raised the part from before a person last raised the budget.
	Spent, Raised Spend
}

// unlimited is what expressions read as left of no limit. Infinity could not be stored.
const unlimited = 1e12

func left(limit, spent float64) float64 {
	if limit == 0 {
		return unlimited
	}
	return max(0, toMillionths(limit-spent))
}

// Left returns the dollars, tokens and seconds that are left.
func (p BudgetBalance) Left() (usd, tokens, seconds float64) {
	budget := cmp.Or(p.Budget, &templates.Budget{})
	return left(budget.USD, p.Spent.USD-p.Raised.USD), left(float64(budget.Tokens), float64(p.Spent.Tokens-p.Raised.Tokens)),
		left(time.Duration(budget.Time).Seconds(), (p.Spent.Time() - p.Raised.Time()).Seconds())
}

// BudgetBalances returns the budgets that bind a node, innermost first; with nil, those that bind the run. The project's is not among them.
func (m *StateMachine) BudgetBalances(n *templates.Node) (purses []BudgetBalance) {
	// The keys hold no run's id, but for a called one's, so that they outlive a rewind.
	runs := append([]*StateMachine{m}, m.world.Callers...)
	for depth, run := range runs {
		add := func(key, name string, budget *templates.Budget, spent Spend) {
			if depth > 0 {
				spent = spent.Plus(m.unrelayed)
			}
			if run.State.Origin.Parent != nil {
				key = run.State.Origin.ID + "/" + key
			}
			if budget != nil {
				purses = append(purses, BudgetBalance{key, name, budget, spent, m.raised(key)})
			}
		}
		if depth > 0 {
			n = run.Workflow.Nodes[runs[depth-1].State.Origin.Parent.Node]
		}
		if n != nil {
			add("node:"+n.ID, "node "+n.ID, n.Budget, run.spentAt(n.ID))
		}
		add("run", "this run of "+run.State.Origin.Workflow, run.Workflow.Budget, run.run().Spent)
	}
	return purses
}

func (m *StateMachine) raised(key string) (latest Spend) {
	for _, run := range append([]*StateMachine{m}, m.world.Callers...) {
		latest = laterOf(latest, laterOf(run.run().Raised[key], run.run().Lineage.Raised[key]))
	}
	return latest
}

func (m *StateMachine) dayPurse(ledger Ledger) BudgetBalance {
	key := "day:" + m.world.Now.Format(time.DateOnly)
	return BudgetBalance{key, "the project for today", m.Project.Budget, ledger.Today, m.raised(key)}
}

func (m *StateMachine) budgetValues(ledger Ledger) map[string]any {
	values := func(spent Spend, purses ...BudgetBalance) map[string]any {
		usd, tokens, seconds := BudgetBalance{}.Left()
		for _, purse := range purses {
			u, t, s := purse.Left()
			usd = min(usd, u)
			tokens = min(tokens, t)
			seconds = min(seconds, s)
		}
		return map[string]any{"usd": spent.USD, "tokens": spent.Tokens, "seconds": spent.Time().Seconds(), "usd_left": usd, "tokens_left": int(tokens), "seconds_left": seconds}
	}
	budget, quotas := values(m.run().Spent, m.BudgetBalances(nil)...), map[string]any{}
	for provider, quota := range m.Project.Quotas {
		quotas[provider] = PercentUsed(quota, ledger.Providers[provider])
	}
	budget["today"], budget["quota"] = values(ledger.Today, m.dayPurse(ledger)), quotas
	return budget
}

// PercentUsed returns how much of a quota is used, by its tightest limit.
func PercentUsed(quota *templates.Quota, spent Spend) (percent float64) {
	for _, pair := range [][2]float64{{spent.USD, quota.USD}, {float64(spent.Tokens), float64(quota.Tokens)}, {float64(spent.Calls), float64(quota.Calls)}} {
		if pair[1] > 0 {
			percent = max(percent, toMillionths(100*pair[0]/pair[1]))
		}
	}
	return percent
}

// afford returns what a task may spend. If it may not start, it has been held or has failed, or its node has asked.
func (m *StateMachine) afford(n *templates.Node, item int) (allowance Allowance, affordable bool) {
	if (m.Metered || n.Preconditions != nil) && m.hold(n, item) {
		return allowance, false
	}
	// A called workflow's own steps are held to the budget. What tidies up is never kept from it.
	if !m.Metered || n.Kind.Calls() || n.Always && !n.IsAgent() {
		return allowance, true
	}
	usd, tokens, seconds := BudgetBalance{}.Left()
	purses := append(m.BudgetBalances(n), m.dayPurse(m.world.Ledger))
	for _, purse := range purses {
		u, t, s := purse.Left()
		if usd, tokens, seconds = min(usd, u), min(tokens, t), min(seconds, s); s == 0 || n.IsAgent() && (u == 0 || t == 0) {
			m.ask(n, Request{Kind: AskExhausted, Rule: "budget", Budget: purse.Key, Reason: fmt.Sprintf("The budget of %s is used up: %s.", purse.Name, purse.UsedUp())})
			return allowance, false
		}
	}
	needsPrice, mayStart := m.checkPriced(n, purses)
	limited := func(amount float64) float64 { return math.Mod(amount, unlimited) }
	return Allowance{limited(usd), int(limited(tokens)), time.Duration(limited(seconds) * float64(time.Second)), needsPrice}, mayStart
}

// UsedUp says which limit of a budget is reached, and by how much it is passed; or "".
func (p BudgetBalance) UsedUp() string {
	word := func(spent, limit float64, unit func(float64) string) string {
		if text := unit(spent) + " spent of " + unit(limit); unit(spent) == unit(limit) {
			return text
		}
		return fmt.Sprintf("%s spent of %s, which is %s over", unit(spent), unit(limit), unit(toMillionths(spent-limit)))
	}
	switch usd, tokens, seconds := p.Left(); {
	case usd == 0:
		return word(p.Spent.USD, p.Raised.USD+p.Budget.USD, Dollars)
	case tokens == 0:
		return word(float64(p.Spent.Tokens), float64(p.Raised.Tokens+p.Budget.Tokens), func(count float64) string { return fmt.Sprintf("%.0f tokens", count) })
	case seconds == 0:
		return word(float64(p.Spent.Time()), float64(p.Raised.Time())+float64(p.Budget.Time), func(length float64) string {
			return templates.Duration(time.Duration(length).Round(time.Millisecond)).String()
		})
	default:
		return ""
	}
}

func (m *StateMachine) raise(n *templates.Node, key, actor string) {
	purses := append(m.BudgetBalances(n), m.dayPurse(m.world.Ledger))
	// A day that has ended meanwhile needs no raise.
	if i := slices.IndexFunc(purses, func(p BudgetBalance) bool { return p.Key == key }); i >= 0 {
		raised := BudgetRaised{key, purses[i].Spent}
		// A step that was cut off starts again, and would never end on the same allowance.
		if limit := time.Duration(purses[i].Budget.Time); limit > 0 {
			raised.Spent.Millis += max(0, 2*m.cutOffAfter(n)-limit).Milliseconds()
		}
		m.record(nil, Event{Data: raised, Actor: actor})
		m.relay(Charge{Raised: &raised, Actor: actor})
	}
}

// cutOffAfter returns how long the longest of a node's attempts that the budget ended had run.
func (m *StateMachine) cutOffAfter(n *templates.Node) (longest time.Duration) {
	for _, task := range m.node(n).Tasks {
		if last := task.Result; last != nil && last.FailureClass == FailureBudget && last.Outcome == templates.Timeout {
			longest = max(longest, last.Spend.Time())
		}
	}
	return longest
}
