package flow

import (
	"bytes"
	"slices"

	"sluice/templates"
)

// callsOtherwise says why what a call did would not be done the same way now, or "". A called run is carried over whole or not at all.
func (r *rewinding) callsOtherwise(n *templates.Node) string {
	old := r.then.Workflow.Nodes[n.ID]
	switch {
	case !r.differs:
		return ""
	case old == nil || old.Called == nil || !slices.EqualFunc(old.Called.WithCalled(), n.Called.WithCalled(), isSameWorkflow):
		return "the newer version changes a workflow that " + n.ID + " calls"
	case n.IsGroup() && r.inputsDiffer:
		return n.ID + " would run with other inputs"
	case !r.passesTheSame(n):
		return n.ID + " would call " + n.Workflow + " with other inputs"
	case n.IsOrCalls(isApproval) && !onlyAsks(n):
		return "the approval in " + n.Workflow + ", which " + n.ID + " calls, was not given for this version and these inputs"
	default:
		return ""
	}
}

func isSameWorkflow(a, b *templates.Workflow) bool {
	return a.Path() == b.Path() && bytes.Equal(canonical(a.Text().Value()), canonical(b.Text().Value()))
}

func (r *rewinding) passesTheSame(n *templates.Node) bool {
	for _, value := range n.With {
		if slices.ContainsFunc(value.Programs(), readsTheMoment) {
			return false
		}
	}
	if n.FansOut() && slices.ContainsFunc(n.FanOut().Programs(), readsTheMoment) {
		return false
	}
	actions, err := r.now.exprs().resolve(n)
	return err == nil && bytes.Equal(canonical(actions), canonical(r.now.node(n).actions()))
}

// outdated returns a called run whose gates vouch for nothing.
func (c Child) outdated() *Child {
	c.Steps, c.ApprovedTree = slices.Clone(c.Steps), nil
	for i, step := range c.Steps {
		if step.Finding == Passed {
			c.Steps[i].Finding = Stale
		}
	}
	return &c
}
