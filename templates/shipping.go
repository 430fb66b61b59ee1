package templates

import "slices"

// DeployTag marks the steps that get a receipt of their own.
const DeployTag = "deploy"

// IsDeploy reports whether the node's step gets a receipt for what it ships.
func (n *Node) IsDeploy() bool { return n.Kind.StartsProcess() && slices.Contains(n.Tags, DeployTag) }

// Ships reports whether the node sends work out of the run: it is a merge or a pull request, is tagged deploy, or has a high risk.
func (n *Node) Ships() bool {
	if n.Kind.Delivers() {
		return true
	}
	return n.Kind.HasAttempts() && (n.Risk == RiskHigh || slices.Contains(n.Tags, DeployTag))
}

// ShipsArtifacts reports whether the node could send artifacts out of the run. A merge or a pull request sends only the tree.
func (n *Node) ShipsArtifacts() bool { return n.Ships() && !n.Kind.Delivers() }

// IsOrCalls reports whether the node matches, or any node of a workflow that it calls, however deep.
func (n *Node) IsOrCalls(matches func(*Node) bool) bool {
	if matches(n) {
		return true
	}
	if n.Called == nil {
		return false
	}
	return slices.ContainsFunc(n.Called.WithCalled(), func(w *Workflow) bool { return slices.ContainsFunc(w.Order, matches) })
}

// markShipping finds the nodes on the way to a step that ships artifacts, and the artifacts that such a step names.
func (c *checker) markShipping() {
	ships := map[*Node]bool{}
	for _, n := range slices.Backward(c.sorted) {
		ships[n] = n.IsOrCalls((*Node).ShipsArtifacts)
		n.LeadsToShipping = slices.ContainsFunc(n.After, func(edge Edge) bool { return ships[edge.To] || edge.To.LeadsToShipping })
		if ships[n] {
			for _, producer := range n.Consumed {
				producer.Node.IsShippedByName = true
			}
		}
	}
}
