package templates

import (
	"slices"
	"strings"

	"sluice/templates/yamldoc"
)

// This file checks the nodes that have an environment.

// EnvironmentLock returns the name of the lock that a deployment holds.
func EnvironmentLock(environment string) string { return "environment/" + environment }

// IsDeployment reports whether the node deploys to an environment.
func (n *Node) IsDeployment() bool { return n.Environment != nil }

// MayChangeEnvironment reports whether a step of a deployment is taken to change what is deployed.
// A check does not, and nor does a step with a low risk, such as one that only sends a message.
func (n *Node) MayChangeEnvironment() bool {
	return n.IsOrCalls(func(step *Node) bool {
		return step.Kind.HasExecutor() && !step.Kind.Verifies() && step.EffectiveRisk() != RiskLow
	})
}

// FixedEnvironment returns the environment that the node names. It is "" if the node has none, or computes it.
func (n *Node) FixedEnvironment() string {
	if !isPlain(n.Environment) {
		return ""
	}
	return n.Environment.Source.Text
}

// PossibleEnvironments lists the environments that a node may deploy to. An expression may give any of the project's.
func (p *Project) PossibleEnvironments(n *Node) []string {
	switch {
	case !n.IsDeployment():
		return nil
	case isPlain(n.Environment):
		return []string{n.FixedEnvironment()}
	default:
		return p.EnvironmentNames()
	}
}

// DeployingTo returns a copy of a node that names one environment, in place of its own or its expression.
func (n *Node) DeployingTo(environment string) *Node {
	fixed := *n
	fixed.Environment = &Text{Source: &yamldoc.Node{Kind: yamldoc.Scalar, Text: environment}}
	return &fixed
}

// checkDeployment comes after the check of the node's kind, which finds the workflow that it calls.
func (c *checker) checkDeployment(n *Node) {
	if !n.IsDeployment() {
		if n.Release != nil {
			c.report(n.Source.Key("release"), "add environment, or remove it", "release does nothing on a node that has no environment")
		}
		return
	}
	// As with a capability, a workflow can be checked in a project that has yet to declare any. Its run is then refused.
	if isPlain(n.Environment) && len(c.loader.Project.Environments) > 0 {
		c.loader.Project.checkEnvironmentName(c.File, n.Environment.Source)
	}
	if !slices.Contains(n.Tags, DeployTag) {
		n.Tags = append(slices.Clip(n.Tags), DeployTag)
	}
	if n.Lock != "" {
		const hint = "remove it; if other steps need that lock too, make this a group and put the lock on the steps inside"
		c.report(n.Source.Key("lock"), hint, "node %q holds its environment alone already, and cannot take a lock as well", n.ID)
	}
	if n.Called == nil {
		return
	}
	c.checkLockOrder(n)
	for _, called := range n.Called.WithCalled() {
		if i := slices.IndexFunc(called.Order, (*Node).IsDeployment); i >= 0 {
			const hint = "name the environment in one of the two places; all that is inside a deployment is part of it"
			c.report(n.Source.Key("environment"), hint, "node %q deploys, and so does %q inside it", n.ID, called.Order[i].ID)
			return
		}
	}
}

// checkStepsOfDeployments refuses the steps inside a group or a call that would make its record untrue.
func (c *checker) checkStepsOfDeployments() {
	for _, n := range c.sorted {
		if !n.IsDeployment() || n.Called == nil {
			continue
		}
		at := n.Source.Key("environment")
		for _, called := range n.Called.WithCalled() {
			if builder := builderIn(called); builder != nil {
				const hint = "build before this node; if the step makes no part of the release, such as a plan, give it risk: low"
				const message = "node %q deploys files that %q builds inside it, so a promotion or a rollback would build them again"
				c.report(at, hint, message, n.ID, builder.ID)
			}
			if optional, next := optionalWayBackIn(called); optional != nil {
				const hint = "if it restores the release before, remove optional; if it deploys nothing, give it risk: low; " +
					"if it is another way to deploy, choose it with an output and when"
				const message = "in node %q, %q runs after the optional %q has failed, so it is not known which release that leaves"
				c.report(at, hint, message, n.ID, next.ID, optional.ID)
			}
		}
	}
}

// builderIn returns a node of a workflow whose artifacts are consumed there by a step that may deploy them, or nil.
func builderIn(w *Workflow) *Node {
	isOnSuccessPath := w.SuccessPath()
	for _, n := range w.Order {
		i := slices.IndexFunc(n.Producers, func(producer *Node) bool { return producer.Owner == w && producer.MayChangeEnvironment() })
		if i >= 0 && isOnSuccessPath[n] && n.MayChangeEnvironment() {
			return n.Producers[i]
		}
	}
	return nil
}

// optionalWayBackIn returns an optional node of a workflow, and a step that may deploy and that only its failure leads to.
func optionalWayBackIn(w *Workflow) (optional, next *Node) {
	isOnSuccessPath := w.SuccessPath()
	mayUndo := func(n *Node) bool { return !isOnSuccessPath[n] && !n.Always && n.MayChangeEnvironment() }
	for _, n := range w.Order {
		for _, t := range n.Transitions {
			if !n.Optional || t.IsLoop() || t.Matches(Success) {
				continue
			}
			// A failure path ends where it rejoins the others.
			path := Following(slices.DeleteFunc(slices.Clone(t.Targets), func(to *Node) bool { return isOnSuccessPath[to] })...)
			if i := slices.IndexFunc(path, mayUndo); i >= 0 {
				return n, path[i]
			}
		}
	}
	return nil, nil
}

// deployment compiles a node's environment and release. A node is one deployment, whatever its items.
func (s exprSite) deployment(n *Node) {
	for _, text := range []*Text{n.Environment, n.Release} {
		if text != nil && n.FansOut() && s.readsOnlyInLeg(text) {
			const hint = "to deploy each one by itself, put the node in a group with the matrix or for_each"
			s.report(text.Source, hint, "node %q is one deployment for all its items or legs", n.ID)
			return
		}
		s.text(text)
	}
}

// checkRedeploysOnFailure refuses a rollback that is written as a second deployment.
// It would succeed with the same files, and so record the release that failed as the one in place.
func (c *checker) checkRedeploysOnFailure() {
	deployments := slices.DeleteFunc(slices.Clone(c.sorted), func(n *Node) bool { return !n.IsDeployment() })
	for _, first := range deployments {
		for _, second := range deployments {
			isSamePlace := strings.TrimSpace(first.Environment.Source.Text) == strings.TrimSpace(second.Environment.Source.Text)
			if isSamePlace && c.Precedes(first, second) && c.followsFailure(first, second) {
				const hint = "put the steps that deploy, verify and roll back in one group, and give the group the environment"
				const message = "node %q runs after a failure, and would record the release of %q as deployed"
				c.report(second.Source.Key("environment"), hint, message, second.ID, first.ID)
			}
		}
	}
}

// checkUndoingOfCalls refuses a way back that lies outside the group or call which holds the deployment.
// That deployment has ended with its own run, so its record could no longer be corrected.
func (c *checker) checkUndoingOfCalls() {
	for _, call := range c.sorted {
		if call.IsDeployment() || !call.IsOrCalls((*Node).IsDeployment) {
			continue
		}
		isOnSuccessPath := c.SuccessPath()
		mayUndo := func(n *Node) bool {
			return !isOnSuccessPath[n] && !n.Always && n.MayChangeEnvironment() && c.followsFailure(call, n)
		}
		if i := slices.IndexFunc(c.sorted, mayUndo); i >= 0 {
			const hint = "move it into the node that has the environment; if it changes nothing there, give it risk: low"
			const message = "node %q runs after a failure, and may undo the deployment in %q without that being recorded"
			c.report(c.sorted[i].key, hint, message, c.sorted[i].ID, call.ID)
		}
	}
}

// SuccessPath returns the nodes that a run can reach while nothing fails.
func (w *Workflow) SuccessPath() map[*Node]bool {
	isOnPath := map[*Node]bool{}
	for _, n := range w.Sorted() {
		leadsHere := func(t *Transition) bool { return t.Matches(Success) && slices.Contains(t.Targets, n) }
		followsSuccess := func(edge Edge) bool {
			return isOnPath[edge.From] && (edge.Needed || slices.ContainsFunc(edge.From.Transitions, leadsHere))
		}
		isOnPath[n] = len(n.Before) == 0 || slices.ContainsFunc(n.Before, followsSuccess)
	}
	return isOnPath
}

// followsFailure reports whether a failure of one node, or of a node after it, leads to another by a transition.
func (c *checker) followsFailure(first, second *Node) bool {
	for _, n := range Following(first) {
		for _, t := range n.Transitions {
			leadsThere := slices.ContainsFunc(t.Targets, func(to *Node) bool { return to == second || c.Precedes(to, second) })
			if leadsThere && !t.IsLoop() && !t.Matches(Success) {
				return true
			}
		}
	}
	return false
}

// checkSecretEnvironments refuses a step with a secret that is only for other environments.
// Which deployment a called workflow is a part of is known only in a run, where the engine checks it again.
func (c *checker) checkSecretEnvironments(n *Node) {
	deployment := n
	for !deployment.IsDeployment() && deployment.Owner.Group != nil {
		deployment = deployment.Owner.Group
	}
	environment := deployment.FixedEnvironment()
	for _, name := range n.Secrets {
		if secret := c.loader.Project.Secrets[name]; environment != "" && !secret.IsFor(environment) {
			const hint = "add the environment to the secret's in the project file, or use another secret"
			const message = "node %q deploys to %s, and the secret %s is only for %s"
			c.report(n.key, hint, message, n.ID, environment, name, strings.Join(secret.Environments, ", "))
		}
	}
}
