package flow

import (
	"maps"
	"slices"

	"sluice/templates"
)

// runView is all that can be read of a run: its workflow, its state, and the world as the latest fact found it.
// It cannot emit an event. The types in view_*.go each answer one group of questions from it.
type runView struct {
	Definition
	State *State
	world World
	nodes nodeGroups
	// unrelayed is what the run has spent during the current fact. Its callers have not been told of that yet.
	unrelayed Spend
}

// nodeGroups lists the few nodes that later steps look back at. It spares a large workflow a pass over all its nodes.
type nodeGroups struct {
	// mayCheck holds the checks, and the calls, whose workflows may have checks.
	mayCheck []*templates.Node
	// mayKeepArtifacts holds the nodes that declare artifacts, and the calls, whose workflows may.
	mayKeepArtifacts []*templates.Node
	// producers, builders and approved hold the nodes that have ever kept an artifact, built something, or been approved.
	producers, builders, approved nodeSet
	// ranks holds each node's place in the running order, by Index. It is filled at its first use.
	ranks []int
}

func newNodeGroups(w *templates.Workflow) nodeGroups {
	groups := nodeGroups{producers: nodeSet{}, builders: nodeSet{}, approved: nodeSet{}}
	for _, n := range w.Order {
		if n.Kind.Verifies() || n.Kind.Calls() {
			groups.mayCheck = append(groups.mayCheck, n)
		}
		if len(n.Artifacts) > 0 || n.Kind.Calls() {
			groups.mayKeepArtifacts = append(groups.mayKeepArtifacts, n)
		}
	}
	return groups
}

// addSettled enters a node that has just settled in the groups that it belongs to.
func (g *nodeGroups) addSettled(n *templates.Node, s *Node) {
	if isApproval(n) || s.Grant != nil && s.Grant.Renewed != nil {
		g.approved[n] = true
	}
	for _, task := range s.Tasks {
		if task.Child != nil && len(task.Child.Approvals) > 0 {
			g.approved[n] = true
		}
		if task.hasArtifacts() {
			g.producers[n] = true
		}
		if task.Result.isOfABuild() || hasBuiltFromSource(n, task) {
			g.builders[n] = true
		}
	}
}

func (v *runView) approvals() approvalView     { return approvalView{v} }
func (v *runView) artifacts() artifactView     { return artifactView{v} }
func (v *runView) budgets() budgetView         { return budgetView{v} }
func (v *runView) builds() buildView           { return buildView{v} }
func (v *runView) evidence() evidenceView      { return evidenceView{v} }
func (v *runView) exprs() exprView             { return exprView{runView: v} }
func (v *runView) launches() launchView        { return launchView{v} }
func (v *runView) policy() policyView          { return policyView{v} }
func (v *runView) refills() refillView         { return refillView{v} }
func (v *runView) resumes() resumeView         { return resumeView{v} }
func (v *runView) reuse() reuseView            { return reuseView{v} }
func (v *runView) rollbacks() rollbackView     { return rollbackView{v} }
func (v *runView) admissions() admissionView   { return admissionView{v} }
func (v *runView) deployments() deploymentView { return deploymentView{v} }

func (v *runView) run() *Run                    { return &v.State.Run }
func (v *runView) node(n *templates.Node) *Node { return v.State.Node(n.ID) }

// tree returns the workspace's current tree.
func (v *runView) tree() string { return v.State.Run.Snapshot.Tree }

func (v *runView) workspaceKind() templates.Workspace { return v.State.Origin.Workspace.Kind }

// ownsWorkspace is false for a called workflow that works in its caller's workspace.
func (v *runView) ownsWorkspace() bool { return v.State.Origin.Workspace.Owner == v.State.Origin.ID }

// FollowsAgent reports whether a node may meet an agent's work. With nil, it reports whether the workspace may hold any now.
func (v *runView) FollowsAgent(n *templates.Node) bool {
	return n != nil && n.AfterAgent || v.run().AgentRan || v.State.Origin.AfterAgent
}

// isExposed reports whether a node may meet code that nobody has vouched for.
func (v *runView) isExposed(n *templates.Node) bool {
	return v.FollowsAgent(n) || v.State.Origin.Untrusted
}

// failsTheRun reports whether a node has failed, and is not excused by being optional.
func (v *runView) failsTheRun(n *templates.Node) bool {
	s := v.node(n)
	return s.Ended == NodeFailed && (!n.Optional || s.Broken)
}

// withCallers returns this run and the runs that called it, the innermost first.
func (v *runView) withCallers() []*runView {
	runs := make([]*runView, 1, 1+len(v.world.Callers))
	runs[0] = v
	for _, caller := range v.world.Callers {
		runs = append(runs, &caller.runView)
	}
	return runs
}

// rootRun returns the outermost of the runs that called this one, or this run if none did.
func (v *runView) rootRun() *runView {
	if len(v.world.Callers) == 0 {
		return v
	}
	return &v.world.Callers[len(v.world.Callers)-1].runView
}

// callIn returns the node that started this run, given the run that called it.
func (v *runView) callIn(caller *runView) *templates.Node {
	return caller.Workflow.Nodes[v.State.Origin.Parent.Node]
}

// calls returns the nodes that have called this run and its callers, the innermost first.
func (v *runView) calls() (nodes []*templates.Node) {
	inner := v
	for _, outer := range v.withCallers()[1:] {
		nodes = append(nodes, inner.callIn(outer))
		inner = outer
	}
	return nodes
}

// frame is one level of a call stack: a node of a run.
type frame struct {
	run  *runView
	node *templates.Node
}

// callStack returns a node and the calls around it, the innermost first. It goes only as far as they share one workspace.
func (v *runView) callStack(n *templates.Node) []frame {
	stack := []frame{{run: v, node: n}}
	inner := v
	for _, caller := range v.world.Callers {
		if inner.ownsWorkspace() {
			break
		}
		outer := &caller.runView
		stack = append(stack, frame{run: outer, node: inner.callIn(outer)})
		inner = outer
	}
	return stack
}

// inRunningOrder lists some nodes, each after those that lead to it.
func (v *runView) inRunningOrder(nodes nodeSet) []*templates.Node {
	if len(nodes) > 1 && v.nodes.ranks == nil {
		v.nodes.ranks = make([]int, len(v.Workflow.Order))
		for rank, n := range v.Workflow.InRunningOrder() {
			v.nodes.ranks[n.Index] = rank
		}
	}
	ranks := v.nodes.ranks
	return slices.SortedFunc(maps.Keys(nodes), func(a, b *templates.Node) int { return ranks[a.Index] - ranks[b.Index] })
}
