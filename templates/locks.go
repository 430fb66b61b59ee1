package templates

import (
	"cmp"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// lockOrder holds, for each lock, those that are taken while it is held.
type lockOrder map[string]map[string]bool

func (order lockOrder) leads(from, to string, seen map[string]bool) bool {
	seen[from] = true
	for next := range order[from] {
		if next == to || !seen[next] && order.leads(next, to, seen) {
			return true
		}
	}
	return false
}

// WrittenLock returns the lock that the node takes, with any expression as it is written, or "".
func (n *Node) WrittenLock() string {
	if n.IsDeployment() {
		return EnvironmentLock(n.Environment.Source.Text)
	}
	return n.Lock
}

// checkLockOrder refuses a call under a lock that could wait for itself, or for a call that waits for it.
func (c *checker) checkLockOrder(n *Node) {
	order := c.loader.locks
	at := cmp.Or(n.Source.Get("lock"), n.Source.Get("environment"))
	held := n.WrittenLock()
	if order[held] == nil {
		order[held] = map[string]bool{}
	}
	for _, called := range n.Called.WithCalled() {
		for _, inner := range called.Order {
			switch wanted := inner.WrittenLock(); {
			case wanted == "" || order[held][wanted] || n.IsDeployment() && inner.IsDeployment():
			case wanted == held:
				const hint = "take the lock in one of the two places"
				c.report(at, hint, "workflow %q would wait for ever for lock %q, which this node holds", called.Name, held)
			case order.leads(wanted, held, map[string]bool{}):
				const hint = "take the locks in the same order everywhere"
				const message = "workflow %q takes lock %q under %q, and another call takes them the other way round; " +
					"both could wait for ever"
				c.report(at, hint, message, called.Name, wanted, held)
			default:
				order[held][wanted] = true
			}
		}
	}
}

// lock compiles a lock that is an expression. A node holds one lock for all its items, so the name cannot depend on the item.
func (s exprSite) lock(n *Node) {
	if n.ComputedLock == nil {
		return
	}
	if n.FansOut() && s.readsOnlyInLeg(n.ComputedLock) {
		const hint = "to lock each one by itself, put the step in a group with the matrix or for_each, and the lock on the step"
		s.report(n.ComputedLock.Source, hint, "node %q holds one lock for all its items or legs", n.ID)
		return
	}
	s.text(n.ComputedLock)
}

// readsOnlyInLeg reports whether a text has mistakes here, and would have none if it could read the item or the leg.
func (s exprSite) readsOnlyInLeg(text *Text) bool {
	withLeg := s.scope.With(map[string]*expr.Type{"item": expr.Any, "matrix": {Kind: expr.KindObject}})
	_, problemsHere := expr.ParseTemplate(text.Source.Text, s.scope)
	_, problemsInLeg := expr.ParseTemplate(text.Source.Text, withLeg)
	return len(problemsHere) > 0 && len(problemsInLeg) == 0
}

func (c *checker) checkLock(n *Node) {
	at := n.Source.Get("lock")
	if strings.Contains(n.Lock, expr.Open) {
		n.ComputedLock = &Text{Source: at}
	} else if at != nil && at.Kind == yamldoc.Scalar && strings.TrimSpace(n.Lock) == "" {
		c.report(at, "write a name", "lock cannot be empty")
	}
}
