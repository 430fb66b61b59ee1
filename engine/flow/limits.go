package flow

import (
	"fmt"
	"math"
	"slices"
	"time"

	"sluice/templates"
)

// This file keeps an attempt from starting while a budget, a quota or a precondition forbids it.

// applyLimits returns what a task may spend. If the task may not start, applyLimits has delayed it, failed it, or asked a person.
func (m *StateMachine) applyLimits(n *templates.Node, item int) (allowance Allowance, affordable bool) {
	if (m.Metered || n.Preconditions != nil) && m.delayTask(n, item) {
		return Allowance{}, false
	}
	// A called workflow holds its own steps to the budget. A clean-up step runs even when the budget is used up.
	isCleanUp := n.Always && !n.IsAgent()
	if !m.Metered || n.Kind.Calls() || isCleanUp {
		return Allowance{}, true
	}
	usd, tokens, seconds := BudgetBalance{}.Left()
	balances := append(m.budgets().balances(n), m.budgets().dayBalance(m.world.Ledger))
	for _, balance := range balances {
		usdLeft, tokensLeft, secondsLeft := balance.Left()
		if secondsLeft == 0 || n.IsAgent() && (usdLeft == 0 || tokensLeft == 0) {
			reason := fmt.Sprintf("The budget of %s is used up: %s.", balance.Name, balance.UsedUp())
			m.ask(n, Request{Kind: AskExhausted, Rule: "budget", Budget: balance.Key, Reason: reason})
			return Allowance{}, false
		}
		usd = min(usd, usdLeft)
		tokens = min(tokens, tokensLeft)
		seconds = min(seconds, secondsLeft)
	}
	needsPrice, mayStart := m.checkPriced(n, balances)
	zeroIfUnlimited := func(amount float64) float64 { return math.Mod(amount, unlimited) }
	allowance = Allowance{
		USD:        zeroIfUnlimited(usd),
		Tokens:     int(zeroIfUnlimited(tokens)),
		Time:       time.Duration(zeroIfUnlimited(seconds) * float64(time.Second)),
		NeedsPrice: needsPrice,
	}
	return allowance, mayStart
}

func (m *StateMachine) raiseBudget(n *templates.Node, key, actor string) {
	balances := append(m.budgets().balances(n), m.budgets().dayBalance(m.world.Ledger))
	// A day that has ended meanwhile needs no raise.
	if i := slices.IndexFunc(balances, func(p BudgetBalance) bool { return p.Key == key }); i >= 0 {
		raised := BudgetRaised{key, balances[i].Spent}
		// A step that was cut off starts again, and would never end on the same allowance.
		if limit := time.Duration(balances[i].Budget.Time); limit > 0 {
			raised.Spent.Millis += max(0, 2*m.budgets().cutOffAfter(n)-limit).Milliseconds()
		}
		m.record(nil, Event{Data: raised, Actor: actor})
		m.relay(Charge{Raised: &raised, Actor: actor})
	}
}

// A runtime that does not say when its quota returns is tried after a minute, and then less often, for about a week.
const (
	firstQuotaWait   = time.Minute
	longestQuotaWait = time.Hour
	longestReset     = 32 * 24 * time.Hour
	mostQuotaWaits   = 175
)

// delayTask holds back a task whose provider's quota is used up or whose preconditions do not hold, and reports whether it did.
// Spending only grows until a period ends, so the task is looked at again when the next period begins.
func (m *StateMachine) delayTask(n *templates.Node, item int) bool {
	holdUntil := func(at time.Time, reason string) {
		m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}, At: at, Held: true}, reason)
	}
	if n.IsAgent() {
		provider := n.Role.Provider
		if quota := m.Project.Quotas[provider]; quota != nil && PercentUsed(quota, m.world.Ledger.Providers[provider]) >= 100 {
			_, end := quota.Per.Around(m.world.Now)
			holdUntil(end, "the project's quota with "+provider+" is used up")
			return true
		}
	}
	for _, condition := range n.Preconditions {
		env := m.exprs().env(condition.Program)
		holds, err := m.exprs().holds(condition, env)
		if holds && err == nil {
			continue
		}
		if err == nil {
			// Waiting only helps if the condition would hold with nothing spent in the period.
			env["budget"] = m.budgets().values(Ledger{})
			holds, err = m.exprs().holds(condition, env)
		}
		reason := fmt.Sprintf("its precondition %s does not hold", condition)
		switch {
		case err != nil:
			m.abort(n, Abort{Outcome: AbortFailure, Reason: "preconditions: " + err.Error()}, EngineActor)
		case !holds:
			m.abort(n, Abort{Outcome: AbortFailure, Reason: reason + ", and no new day or period would change that"}, EngineActor)
		default:
			holdUntil(m.budgets().nextPeriod(), reason)
		}
		return true
	}
	return false
}

// requeueAfterLimit queues an agent again if only a quota or the budget stopped it, and reports whether it did.
// The stopped attempt is not counted.
func (m *StateMachine) requeueAfterLimit(n *templates.Node, item int, result Result) bool {
	s, queued := m.node(n), StepQueued{TaskRef: TaskRef{Item: item}, Refund: true}
	waits := s.Tasks[item].Waits
	if s.Abort != nil || waits >= mostQuotaWaits || result.FailureClass != FailureQuota && result.FailureClass != FailureBudget {
		return false
	}
	if result.FailureClass == FailureQuota {
		delay := min(result.RetryAfter, longestReset)
		if delay <= 0 {
			delay = min(firstQuotaWait<<min(waits, 10), longestQuotaWait)
		}
		queued.At, queued.Held = m.world.Now.Add(delay), true
	}
	m.queueAttempt(n, queued, result.Reason)
	return true
}

// Unpriced is the rule of a request to go on although a limit in dollars cannot be kept. It is also that request's Budget,
// and so a person's consent is kept like a raise: it reaches callers, and the runs that a rewind links to this one.
const Unpriced = "budget/unpriced"

// checkPriced reports whether a step's cost has to be known. If some cost could not be, the node has asked, and may not start.
func (m *StateMachine) checkPriced(n *templates.Node, balances []BudgetBalance) (needsPrice, mayStart bool) {
	if !n.IsAgent() || n.UsesFallback() {
		return false, true
	}
	limit := m.budgets().dollarLimitOn(n, balances)
	hasConsent := m.budgets().raised(Unpriced).Unmetered > 0
	if limit == "" || hasConsent {
		return false, true
	}
	if m.budgets().spentInAll().Unmetered == 0 {
		return true, true
	}
	const reason = "The limit in dollars of %s cannot be kept, because an agent's cost is unknown. For later runs, " +
		"add its model under prices in the project file, have a script write $SLUICE_USAGE, or remove the limit in dollars."
	m.ask(n, Request{Kind: AskExhausted, Rule: Unpriced, Budget: Unpriced, Reason: fmt.Sprintf(reason, limit)})
	return true, false
}

// allowUnpriced records that the run may go on, counting only the costs that are known.
func (m *StateMachine) allowUnpriced(actor string) {
	record := BudgetRaised{Unpriced, m.budgets().spentInAll()}
	m.record(nil, Event{Data: record, Actor: actor})
	m.relay(Charge{Raised: &record, Actor: actor})
}

// BudgetBalances returns the budgets that bind a node, the innermost first. With nil, it returns those that bind the run.
// The project's budget is not among them.
func (m *StateMachine) BudgetBalances(n *templates.Node) []BudgetBalance {
	return m.budgets().balances(n)
}
