package flow

import (
	"fmt"
	"time"

	"sluice/templates"
)

// A runtime that does not say when its quota returns is tried after a minute, and then less often, for about a week.
const (
	firstQuotaWait   = time.Minute
	longestQuotaWait = time.Hour
	longestReset     = 32 * 24 * time.Hour
	mostQuotaWaits   = 175
)

// hold delays a task whose preconditions or quota say so, and reports whether it did.
// What has been spent only grows until a period ends, so that is when it looks again.
func (m *StateMachine) hold(n *templates.Node, item int) bool {
	if n.IsAgent() {
		provider := n.Role.Provider
		if quota := m.Project.Quotas[provider]; quota != nil && PercentUsed(quota, m.world.Ledger.Providers[provider]) >= 100 {
			_, end := quota.Per.Around(m.world.Now)
			m.queue(n, StepQueued{TaskRef: TaskRef{item}, At: end, Held: true}, "the project's quota with "+provider+" is used up")
			return true
		}
	}
	for _, condition := range n.Preconditions {
		env := m.env(condition.Program)
		holds, err := m.holds(condition, env)
		if holds && err == nil {
			continue
		}
		reason := fmt.Sprintf("its precondition %s does not hold", condition)
		if env["budget"] = m.budgetValues(Ledger{}); err == nil {
			holds, err = m.holds(condition, env)
		}
		switch {
		case err != nil:
			m.cut(n, Abort{Outcome: AbortFailure, Reason: "preconditions: " + err.Error()}, EngineActor)
		case !holds:
			m.cut(n, Abort{Outcome: AbortFailure, Reason: reason + ", and no new day or period would change that"}, EngineActor)
		default:
			m.queue(n, StepQueued{TaskRef: TaskRef{item}, At: m.nextPeriod(), Held: true}, reason)
		}
		return true
	}
	return false
}

func (m *StateMachine) nextPeriod() time.Time {
	_, next := templates.Day.Around(m.world.Now)
	for _, quota := range m.Project.Quotas {
		if _, end := quota.Per.Around(m.world.Now); end.Before(next) {
			next = end
		}
	}
	return next
}

// waitOut queues an agent again, at no cost in attempts, if it was only stopped by a quota or by the budget. It reports whether it did.
func (m *StateMachine) waitOut(n *templates.Node, item int, result Result) bool {
	s, queued := m.node(n), StepQueued{TaskRef: TaskRef{item}, Refund: true}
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
	m.queue(n, queued, result.Reason)
	return true
}
