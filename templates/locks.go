package templates

import (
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

// checkLockOrder refuses a call under a lock that could wait for itself, or for a call that waits for it.
func (c *checker) checkLockOrder(n *Node) {
	order := c.loader.locks
	at := n.Source.Get("lock")
	if order[n.Lock] == nil {
		order[n.Lock] = map[string]bool{}
	}
	for _, called := range n.Called.WithCalled() {
		for _, inner := range called.Order {
			switch {
			case inner.Lock == "" || order[n.Lock][inner.Lock]:
			case inner.Lock == n.Lock:
				const hint = "take the lock in one of the two places"
				c.report(at, hint, "workflow %q would wait for ever for lock %q, which this node holds", called.Name, n.Lock)
			case order.leads(inner.Lock, n.Lock, map[string]bool{}):
				const hint = "take the locks in the same order everywhere"
				const message = "workflow %q takes lock %q under %q, and another call takes them the other way round; " +
					"both could wait for ever"
				c.report(at, hint, message, called.Name, inner.Lock, n.Lock)
			default:
				order[n.Lock][inner.Lock] = true
			}
		}
	}
}

// lock compiles a lock that is an expression. A node holds one lock for all its items, so the name cannot depend on the item.
func (s exprSite) lock(n *Node) {
	if n.ComputedLock == nil {
		return
	}
	if n.FansOut() && !n.isLockReadableIn(s.scope) && n.isLockReadableIn(withAnyLeg(s.scope)) {
		const hint = "to lock each one by itself, put the step in a group with the matrix or for_each, and the lock on the step"
		s.report(n.ComputedLock.Source, hint, "node %q holds one lock for all its items or legs", n.ID)
		return
	}
	s.text(n.ComputedLock)
}

func (n *Node) isLockReadableIn(scope *expr.Type) bool {
	_, problems := expr.ParseTemplate(n.Lock, scope)
	return len(problems) == 0
}

func withAnyLeg(scope *expr.Type) *expr.Type {
	return scope.With(map[string]*expr.Type{"item": expr.Any, "matrix": {Kind: expr.KindObject}})
}

func (c *checker) checkLock(n *Node) {
	at := n.Source.Get("lock")
	if strings.Contains(n.Lock, expr.Open) {
		n.ComputedLock = &Text{Source: at}
	} else if at != nil && at.Kind == yamldoc.Scalar && strings.TrimSpace(n.Lock) == "" {
		c.report(at, "write a name", "lock cannot be empty")
	}
}
