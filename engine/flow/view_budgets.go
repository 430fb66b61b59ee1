package flow

import (
	"cmp"
	"fmt"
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

// PercentUsed returns how much of a quota is used, by its tightest limit.
func PercentUsed(quota *templates.Quota, spent Spend) float64 {
	percent := func(used, limit float64) float64 {
		if limit <= 0 {
			return 0
		}
		return toMillionths(100 * used / limit)
	}
	usd := percent(spent.USD, quota.USD)
	tokens := percent(float64(spent.Tokens), float64(quota.Tokens))
	calls := percent(float64(spent.Calls), float64(quota.Calls))
	return max(0, usd, tokens, calls)
}

// UsedUp says which limit of a budget is reached, and by how much it is passed. It returns "" if no limit is reached.
func (p BudgetBalance) UsedUp() string {
	describe := func(spent, limit float64, unit func(float64) string) string {
		if unit(spent) == unit(limit) {
			return unit(spent) + " spent of " + unit(limit)
		}
		return fmt.Sprintf("%s spent of %s, which is %s over", unit(spent), unit(limit), unit(toMillionths(spent-limit)))
	}
	inTokens := func(count float64) string { return fmt.Sprintf("%.0f tokens", count) }
	inTime := func(length float64) string {
		return templates.Duration(time.Duration(length).Round(time.Millisecond)).String()
	}
	switch usd, tokens, seconds := p.Left(); {
	case usd == 0:
		return describe(p.Spent.USD, p.Raised.USD+p.Budget.USD, Dollars)
	case tokens == 0:
		return describe(float64(p.Spent.Tokens), float64(p.Raised.Tokens+p.Budget.Tokens), inTokens)
	case seconds == 0:
		return describe(float64(p.Spent.Time()), float64(p.Raised.Time())+float64(p.Budget.Time), inTime)
	default:
		return ""
	}
}

// budgetView works out what a run has spent, and what each of its budgets has left.
type budgetView struct{ *runView }

// balances returns the budgets that bind a node, innermost first; with nil, those that bind the run. The project's is not among them.
func (v budgetView) balances(n *templates.Node) (balances []BudgetBalance) {
	// The keys hold no run's id, but for a called one's, so that they outlive a rewind.
	runs := v.withCallers()
	for depth, run := range runs {
		add := func(key, name string, budget *templates.Budget, spent Spend) {
			if depth > 0 {
				spent = spent.Plus(v.unrelayed)
			}
			if run.State.Origin.Parent != nil {
				key = run.State.Origin.ID + "/" + key
			}
			if budget != nil {
				balances = append(balances, BudgetBalance{key, name, budget, spent, v.raised(key)})
			}
		}
		if depth > 0 {
			n = run.Workflow.Nodes[runs[depth-1].State.Origin.Parent.Node]
		}
		if n != nil {
			add("node:"+n.ID, "node "+n.ID, n.Budget, run.budgets().spentAt(n.ID))
		}
		add("run", "this run of "+run.State.Origin.Workflow, run.Workflow.Budget, run.run().Spent)
	}
	return balances
}

func (v budgetView) raised(key string) (latest Spend) {
	for _, run := range v.withCallers() {
		latest = laterOf(latest, laterOf(run.run().Raised[key], run.run().Lineage.Raised[key]))
	}
	return latest
}

func (v budgetView) dayBalance(ledger Ledger) BudgetBalance {
	key := "day:" + v.world.Now.Format(time.DateOnly)
	return BudgetBalance{key, "the project for today", v.Project.Budget, ledger.Today, v.raised(key)}
}

// values returns what expressions read as budget.
func (v budgetView) values(ledger Ledger) map[string]any {
	quotas := map[string]any{}
	for provider, quota := range v.Project.Quotas {
		quotas[provider] = PercentUsed(quota, ledger.Providers[provider])
	}
	budget := spendValues(v.run().Spent, v.balances(nil)...)
	budget["today"] = spendValues(ledger.Today, v.dayBalance(ledger))
	budget["quota"] = quotas
	return budget
}

// spendValues returns what has been spent, and the least that is left in any of the balances.
func spendValues(spent Spend, balances ...BudgetBalance) map[string]any {
	usd, tokens, seconds := BudgetBalance{}.Left()
	for _, balance := range balances {
		usdLeft, tokensLeft, secondsLeft := balance.Left()
		usd = min(usd, usdLeft)
		tokens = min(tokens, tokensLeft)
		seconds = min(seconds, secondsLeft)
	}
	return map[string]any{
		"usd":          spent.USD,
		"tokens":       spent.Tokens,
		"seconds":      spent.Time().Seconds(),
		"usd_left":     usd,
		"tokens_left":  int(tokens),
		"seconds_left": seconds,
	}
}

// cutOffAfter returns how long the longest of a node's attempts that the budget ended had run.
func (v budgetView) cutOffAfter(n *templates.Node) (longest time.Duration) {
	for _, task := range v.node(n).Tasks {
		if last := task.Result; last != nil && last.FailureClass == FailureBudget && last.Outcome == templates.Timeout {
			longest = max(longest, last.Spend.Time())
		}
	}
	return longest
}

// spentAt returns what counts against a node's budget.
func (v budgetView) spentAt(id string) Spend {
	s := v.State.Node(id)
	return s.Spent.minus(s.Inherited).Plus(v.run().Lineage.Nodes[id])
}

// dollarLimitOn names a limit in dollars that binds an agent, or returns "".
func (v budgetView) dollarLimitOn(n *templates.Node, balances []BudgetBalance) string {
	for _, balance := range balances {
		if balance.Budget != nil && balance.Budget.USD > 0 {
			return balance.Name
		}
	}
	if quota := v.Project.Quotas[n.Role.Provider]; quota != nil && quota.USD > 0 {
		return "the quota with " + n.Role.Provider
	}
	return ""
}

// spentInAll returns what the outermost run has spent, with all that it has called.
func (v budgetView) spentInAll() Spend {
	if callers := v.world.Callers; len(callers) > 0 {
		return callers[len(callers)-1].run().Spent.Plus(v.unrelayed)
	}
	return v.run().Spent
}

func (v budgetView) nextPeriod() time.Time {
	_, next := templates.Day.Around(v.world.Now)
	for _, quota := range v.Project.Quotas {
		if _, end := quota.Per.Around(v.world.Now); end.Before(next) {
			next = end
		}
	}
	return next
}
