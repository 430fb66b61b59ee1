package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"sluice/expr"
	"sluice/templates"
)

// deploymentView works out what a node would deploy, and what its steps have done to the environment.
type deploymentView struct{ *runView }

// proposed returns the record of the deployment that a node is about to make, as far as the run alone tells.
func (v deploymentView) proposed(n *templates.Node) Deployment {
	s := v.node(n)
	action := s.Tasks[0].Action
	d := Deployment{Environment: action.Environment, Kind: KindRelease, Status: DeploymentWaiting, Release: v.releaseOf(n, action)}
	if s.hasDeployment(DeploymentWaiting) {
		d.ID = s.Deployment.ID
	}
	if redeploy := v.State.Origin.redeployAt(n); redeploy != nil {
		d.Kind = redeploy.Kind
		d.Source = redeploy.Source
		d.Release.Label = redeploy.Release.Label
	}
	return d
}

// foresee returns the environment and the release of a node that follows an approval. Both are "" if the node does not deploy,
// or if its environment depends on what the approver fills in.
func (v deploymentView) foresee(approval, n *templates.Node) (environment, release string) {
	if !n.IsDeployment() {
		return "", ""
	}
	render := func(text *templates.Text) string {
		if text == nil || slices.ContainsFunc(text.Programs, func(program *expr.Program) bool { return readsNode(program, approval) }) {
			return ""
		}
		rendered, _ := text.Render(v.exprs().env(text.Programs...)) // An expression that fails does so when the node starts.
		return rendered
	}
	environment = render(n.Environment)
	if environment == "" {
		return "", ""
	}
	if redeploy := v.State.Origin.redeployAt(n); redeploy != nil {
		return environment, redeploy.Release.Label
	}
	return environment, cmp.Or(releaseLabel(render(n.Release)), v.State.Origin.Tag, fmt.Sprintf("%.7s", v.commit()))
}

func readsNode(program *expr.Program, n *templates.Node) bool {
	return slices.ContainsFunc(program.Reads, func(read expr.Read) bool { return read.Path[0] == "nodes" && read.Path[1] == n.ID })
}

// releaseOf returns what a node ships. Its artifacts are those that it consumes or, if it names none, all that came before it.
func (v deploymentView) releaseOf(n *templates.Node, action Action) Release {
	release := Release{Label: cmp.Or(action.Release, v.State.Origin.Tag), Commit: v.commit(), Tree: v.tree()}
	files := action.Consumes
	if files == nil {
		files = v.artifacts().before(n).Files
	}
	byPath := func(a, b Consumed) int { return strings.Compare(a.Path, b.Path) }
	files = slices.SortedStableFunc(slices.Values(files), byPath)
	release.Artifacts = slices.CompactFunc(files, func(a, b Consumed) bool { return a.Path == b.Path })
	return release
}

// releaseLabel makes a text fit for a label: one line, of a bounded length.
func releaseLabel(text string) string {
	return fmt.Sprintf("%.100s", strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }), " "))
}

// commit returns the commit that the run started from, or the one as which it has merged its files.
func (v deploymentView) commit() string {
	for _, run := range v.withCallers() {
		for _, n := range run.Workflow.Order {
			s := run.node(n)
			if n.Kind != templates.KindMerge || s.Ended != NodeSucceeded || s.Last.Outputs["tree"] != v.tree() {
				continue
			}
			if commit, _ := s.Last.Outputs["commit"].(string); commit != "" {
				return commit
			}
		}
	}
	return v.State.Origin.Commit
}

// environmentAround returns the environment that a node deploys to, by itself or as a step of a call that does, or "".
func (v deploymentView) environmentAround(n *templates.Node) string {
	if tasks := v.node(n).Tasks; n.IsDeployment() && len(tasks) > 0 {
		return tasks[0].Action.Environment
	}
	if scope := v.State.Origin.Deployment; scope != nil {
		return scope.Environment
	}
	return ""
}

// scopeOf returns the deployment that a node which has started is a part of, or nil.
func (v deploymentView) scopeOf(n *templates.Node) *DeploymentScope {
	if s := v.node(n); s.hasDeployment(DeploymentRunning) {
		return s.Deployment.scope()
	}
	return v.State.Origin.Deployment
}

// isApprovedOn reports whether this run is a part of a deployment that the environment's approvers let through with some files.
func (v deploymentView) isApprovedOn(tree string) bool {
	if scope := v.State.Origin.Deployment; scope == nil || !scope.IsApproved {
		return false
	}
	runs := v.withCallers()
	for i, call := range v.calls() {
		if d := runs[i+1].node(call).Deployment; d != nil {
			return d.Release.Tree == tree
		}
	}
	return false
}

// isCleared reports whether a step is part of a deployment that a person has approved as a whole.
// To ask again for its risk or for the environment's secrets would stop the deployment halfway.
func (v deploymentView) isCleared(n *templates.Node) bool {
	scope := v.State.Origin.Deployment
	if scope == nil || len(scope.ClearedBy) == 0 {
		return false
	}
	return !slices.Contains(scope.ClearedBy, v.approvals().barred(n)) && !v.FollowsAgent(n)
}

// withoutEnvironmentSecrets leaves out the secrets that belong to environments.
func (v deploymentView) withoutEnvironmentSecrets(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		secret := v.Project.Secrets[name]
		return secret != nil && secret.Environments != nil
	})
}

// approvedBy lists the people who approved a node, the latest approvals before it, and those within it.
func (v deploymentView) approvedBy(n *templates.Node) (people []string) {
	s := v.node(n)
	if s.Grant != nil {
		people = union(people, s.Grant.By)
	}
	records := v.approvals().latestBefore(n, v.world.Callers)
	for _, task := range s.Tasks {
		if task.Child != nil {
			records = append(records, task.Child.Approvals...)
		}
	}
	for _, record := range records {
		people = union(people, record.By)
	}
	return people
}

// pathTo returns where this run and its callers stand, the outermost first.
func (v deploymentView) pathTo(n *templates.Node) []Moment {
	path := []Moment{v.momentAt(n)}
	runs := v.withCallers()
	for i, call := range v.calls() {
		caller := runs[i+1]
		moment := caller.deployments().momentAt(call)
		moment.Item = caller.node(call).Tasks[runs[i].State.Origin.Parent.Item].Action.itemName()
		path = append(path, moment)
	}
	slices.Reverse(path)
	return path
}

func (v deploymentView) momentAt(n *templates.Node) Moment {
	return Moment{Run: v.State.Origin.ID, Seq: v.run().Seq, Node: n.ID, Snapshot: v.run().Snapshot.Commit}
}

// impactAt returns what a node's steps have done to the environment.
func (v deploymentView) impactAt(n *templates.Node) Impact {
	s := v.node(n)
	if n.Called == nil {
		if s.ActedAt > 0 && s.Attempts() > 0 && (n.IsDeployment() || n.MayChangeEnvironment()) {
			return impactChanged
		}
		return noImpact
	}
	impact := noImpact
	for _, task := range s.Tasks {
		switch {
		case task.Child == nil && task.Attempts == 0:
		case task.Child != nil && task.Child.Impact == impactRestored:
			impact = impactRestored
		// What an earlier attempt did is no longer known.
		case task.Child == nil || task.Child.Impact == impactChanged || task.Attempts > 1:
			return impactChanged
		case task.Child.Impact == impactSkipped:
			impact = cmp.Or(impact, impactSkipped)
		}
	}
	return impact
}

// impact returns what a run that is a part of a deployment has done to the environment.
func (v deploymentView) impact() Impact {
	if v.State.Origin.Deployment == nil {
		return noImpact
	}
	impact := noImpact
	for _, n := range v.Workflow.Order {
		switch v.impactAt(n) {
		case impactChanged:
			if v.hasRestored() {
				return impactRestored
			}
			return impactChanged
		case impactRestored:
			impact = impactRestored
		case impactSkipped:
			impact = cmp.Or(impact, impactSkipped)
		case noImpact:
		}
	}
	if impact == noImpact && v.hasPassedOverAChange() {
		return impactSkipped
	}
	return impact
}

// hasPassedOverAChange reports whether a step that may change the environment did not run, though it lies on no failure path.
func (v deploymentView) hasPassedOverAChange() bool {
	isOnSuccessPath := v.Workflow.SuccessPath()
	return slices.ContainsFunc(v.Workflow.Order, func(n *templates.Node) bool {
		return isOnSuccessPath[n] && n.MayChangeEnvironment() && v.node(n).Attempts() == 0
	})
}

// hasRestored reports whether something failed after the environment was changed, and each such failure led to steps that undid that.
func (v deploymentView) hasRestored() (hasRestored bool) {
	for _, n := range v.Workflow.Order {
		s := v.node(n)
		if !v.failsTheRun(n) && s.Ended != NodeRejected && s.Ended != NodeCancelled {
			continue
		}
		comesAfterChange := v.impactAt(n).hasActed() || len(v.rollbacks().lastBefore(n, (*templates.Node).MayChangeEnvironment, nil)) > 0
		if !comesAfterChange || n.Always {
			continue
		}
		hasUndone := func(step *templates.Node) bool {
			return !step.Always && v.node(step).Ended == NodeSucceeded && v.impactAt(step).hasActed()
		}
		if !slices.ContainsFunc(v.rollbacks().failurePath(n), hasUndone) {
			return false
		}
		hasRestored = true
	}
	return hasRestored
}

// hadOnlyOwnWriters reports whether no step that may change files ran beside a node.
func (v deploymentView) hadOnlyOwnWriters(n *templates.Node) bool {
	since := v.node(n).StartedAt
	for _, at := range v.callStack(n) {
		for _, other := range at.run.Workflow.Order {
			s := at.run.node(other)
			ranBeside := s.Acting && (s.Phase != Settled || s.EndedAt.After(since))
			if other != at.node && ranBeside && other.Kind.HasAttempts() && !other.Kind.Verifies() {
				return false
			}
		}
	}
	return true
}
