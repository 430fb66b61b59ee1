package templates

import "sluice/expr/suggest"

// checkStacks makes sure that each pull request in a stack stands on an earlier one for the same branch.
func (c *checker) checkStacks() {
	for _, n := range c.Order {
		if n.Kind != KindPullRequest || !n.Has("on_top_of") {
			continue
		}
		switch at, lower := n.Source.Get("on_top_of"), c.Nodes[n.OnTopOf]; {
		case lower == nil:
			c.report(at, suggest.Hint(n.OnTopOf, IDs(c.Order)), "there is no node %q", n.OnTopOf)
		case lower.PullRequest != n.PullRequest:
			c.report(at, "name a node with pull_request: "+n.PullRequest, "%q opens no pull request for %s", lower.ID, n.PullRequest)
		case lower == n || !c.inCycle[n] && !c.Precedes(lower, n):
			c.report(at, "name a node that this one needs, however indirectly", "%q does not come before %q", lower.ID, n.ID)
		}
	}
}
