package flow

import (
	"fmt"
	"math"
	"slices"
	"time"

	"sluice/templates"
)

// This file keeps an attempt from starting while a budget, a quota or a precondition forbids it.

// applyLimits returns what a task may spend. If it may not start, it has been held or has failed, or its node has asked.
func (m *StateMachine) applyLimits(n *templates.Node, item int) (allowance Allowance, affordable bool) {
	if (m.Metered || n.Preconditions != nil) && m.delayTask(n, item) {
		return allowance, false
	}
	// A called workflow's own steps are held to the budget. What tidies up is never kept from it.
	if !m.Metered || n.Kind.Calls() || n.Always && !n.IsAgent() {
		return allowance, true
	}
	usd, tokens, seconds := BudgetBalance{}.Left()
	balances := append(m.budgets().balances(n), m.budgets().dayBalance(m.world.Ledger))
	for _, balance := range balances {
		u, t, s := balance.Left()
		if usd, tokens, seconds = min(usd, u), min(tokens, t), min(seconds, s); s == 0 || n.IsAgent() && (u == 0 || t == 0) {
			m.ask(n, Request{Kind: AskExhausted, Rule: "budget", Budget: balance.Key, Reason: fmt.Sprintf("The budget of %s is used up: %s.", balance.Name, balance.UsedUp())})
			return allowance, false
		}
	}
	needsPrice, mayStart := m.checkPriced(n, balances)
	limited := func(amount float64) float64 { return math.Mod(amount, unlimited) }
	return Allowance{limited(usd), int(limited(tokens)), time.Duration(limited(seconds) * float64(time.Second)), needsPrice}, mayStart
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

// delayTask delays a task whose preconditions or quota say so, and reports whether it did.
// What has been spent only grows until a period ends, so that is when it looks again.
func (m *StateMachine) delayTask(n *templates.Node, item int) bool {
	if n.IsAgent() {
		provider := n.Role.Provider
		if quota := m.Project.Quotas[provider]; quota != nil && PercentUsed(quota, m.world.Ledger.Providers[provider]) >= 100 {
			_, end := quota.Per.Around(m.world.Now)
			m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}, At: end, Held: true}, "the project's quota with "+provider+" is used up")
			return true
		}
	}
	for _, condition := range n.Preconditions {
		env := m.exprs().env(condition.Program)
		holds, err := m.exprs().holds(condition, env)
		if holds && err == nil {
			continue
		}
		reason := fmt.Sprintf("its precondition %s does not hold", condition)
		if env["budget"] = m.budgets().values(Ledger{}); err == nil {
			holds, err = m.exprs().holds(condition, env)
		}
		switch {
		case err != nil:
			m.abort(n, Abort{Outcome: AbortFailure, Reason: "preconditions: " + err.Error()}, EngineActor)
		case !holds:
			m.abort(n, Abort{Outcome: AbortFailure, Reason: reason + ", and no new day or period would change that"}, EngineActor)
		default:
			m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}, At: m.budgets().nextPeriod(), Held: true}, reason)
		}
		return true
	}
	return false
}

// requeueAfterLimit queues an agent again, at no cost in attempts, if it was only stopped by a quota or by the budget. It reports whether it did.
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
		"add its model under prices in the project file, or limit tokens instead."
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
