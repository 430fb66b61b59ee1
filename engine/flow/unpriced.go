package flow

import (
	"fmt"

	"sluice/templates"
)

// Unpriced is the rule of a request to go on although a limit in dollars cannot be kept. It is also that request's Budget,
// and so a person's consent is kept like a raise: it reaches callers, and the runs that a rewind links to this one.
const Unpriced = "budget/unpriced"

// dollarLimitOn names a limit in dollars that binds an agent, or returns "".
func (m *StateMachine) dollarLimitOn(n *templates.Node, purses []BudgetBalance) string {
	for _, purse := range purses {
		if purse.Budget != nil && purse.Budget.USD > 0 {
			return purse.Name
		}
	}
	if quota := m.Project.Quotas[n.Role.Provider]; quota != nil && quota.USD > 0 {
		return "the quota with " + n.Role.Provider
	}
	return ""
}

// spentInAll returns what the outermost run has spent, with all that it has called.
func (m *StateMachine) spentInAll() Spend {
	if callers := m.world.Callers; len(callers) > 0 {
		return callers[len(callers)-1].run().Spent.Plus(m.unrelayed)
	}
	return m.run().Spent
}

// checkPriced reports whether a step's cost has to be known. If some cost could not be, the node has asked, and may not start.
func (m *StateMachine) checkPriced(n *templates.Node, purses []BudgetBalance) (needsPrice, mayStart bool) {
	if !n.IsAgent() || n.UsesFallback() {
		return false, true
	}
	limit := m.dollarLimitOn(n, purses)
	hasConsent := m.raised(Unpriced).Unmetered > 0
	if limit == "" || hasConsent {
		return false, true
	}
	if m.spentInAll().Unmetered == 0 {
		return true, true
	}
	const reason = "The limit in dollars of %s cannot be kept, because an agent's cost is unknown. For later runs, " +
		"add its model under prices in the project file, or limit tokens instead."
	m.ask(n, Request{Kind: AskExhausted, Rule: Unpriced, Budget: Unpriced, Reason: fmt.Sprintf(reason, limit)})
	return true, false
}

// allowUnpriced records that the run may go on, counting only the costs that are known.
func (m *StateMachine) allowUnpriced(actor string) {
	consent := BudgetRaised{Unpriced, m.spentInAll()}
	m.record(nil, Event{Data: consent, Actor: actor})
	m.relay(Charge{Raised: &consent, Actor: actor})
}
