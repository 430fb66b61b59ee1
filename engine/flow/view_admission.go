package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/policies"
	"sluice/templates"
)

// This file applies an environment's terms to a node that is about to deploy there.

// The rules of an environment. policies.EnvironmentApprovers is one more.
const (
	EnvironmentUnknown     = "environment/unknown"
	EnvironmentUncommitted = "environment/uncommitted"
	EnvironmentBranch      = "environment/branch"
	EnvironmentTag         = "environment/tag"
	EnvironmentAfter       = "environment/after"
	EnvironmentRebuilt     = "environment/rebuilt"
	EnvironmentOlder       = "environment/older"
	EnvironmentWithdrawn   = "environment/withdrawn"
	EnvironmentElsewhere   = "environment/elsewhere"
	EnvironmentHeld        = "environment/held"
	EnvironmentSecret      = "environment/secret"
)

// EnvironmentQuery asks about one release in one environment.
type EnvironmentQuery struct {
	Environment string
	Node        string
	// IsReview is set if the node only waits on, and is not about to start.
	IsReview bool
	// Deployment is "" until the node has begun to wait.
	Deployment string
	Release    Release
	// WorkflowCommit is the commit that the run's workflow was read from.
	WorkflowCommit string
	// Unstored holds the events of the current fact. A deployment that has only just ended is known from these alone.
	Unstored []Event
}

// EnvironmentFacts answers an EnvironmentQuery.
type EnvironmentFacts struct {
	Settings      *templates.Project
	TrackedBranch string
	// Branches holds the branches that have the release's commit, and WorkflowBranches those that have the workflow's.
	Branches, WorkflowBranches []string
	// Tags holds the tags of the release's commit.
	Tags        []string
	CommitTree  string
	CommittedAt time.Time

	// HasPassed is set if the release has succeeded in the environment that comes before this one.
	// If it has not, Nearest is the latest release of the same commit that did.
	HasPassed bool
	Nearest   *Release
	// Withdrawal is the rollback that has since taken the release out of that environment.
	Withdrawal *DeploymentRef
	// Elsewhere is the latest deployment in the repository's record, if another installation or project has made it.
	Elsewhere *DeploymentRef
	// Current is the deployment that is in place, and IsOlder says that the release is older than that one's.
	Current *DeploymentRef
	IsOlder bool
	// Latest is the deployment that started last, whatever became of it.
	Latest string
	// Hold is the rollback since which the environment is held.
	Hold *DeploymentRef
	// Newer is a deployment of a later commit, which supersedes this one.
	Newer *DeploymentRef
}

// HasJustPassed reports whether some events show a release to have succeeded in an environment.
// If not, nearest is the last release of the same commit that did.
func HasJustPassed(events []Event, environment string, release Release) (hasPassed bool, nearest *Release) {
	for _, event := range events {
		d, isChange := event.Data.(DeploymentChanged)
		if !isChange || d.Environment != environment || d.Release.Commit != release.Commit || d.Status != DeploymentSucceeded {
			continue
		}
		if slices.Contains(d.Digests(), release.Digest()) {
			return true, nil
		}
		nearest = &d.Release
	}
	return false, nearest
}

// admission is what an environment says to a node that has yet to start its deployment.
type admission struct {
	EnvironmentFacts
	verdict policies.Verdict
	// problem says why there are no facts. It fails the node, so that the run can be resumed.
	problem string
	// deployment is the node's record, brought up to date.
	deployment Deployment
	// warnings names what a person must approve at this very node. An approval before the node has not shown it.
	warnings []string
}

func (a *admission) add(effect policies.Effect, rule, reason string) {
	a.verdict = a.verdict.Join(verdictOf(effect, rule, reason))
}

func verdictOf(effect policies.Effect, rule, reason string) policies.Verdict {
	return policies.Verdict{Effect: effect, Matches: []policies.Match{{Rule: rule, Reason: reason}}}
}

// admissionView asks about an environment, and judges the answer.
type admissionView struct{ *runView }

// of returns nil for a node that has no environment, or whose deployment has started.
func (v admissionView) of(n *templates.Node, unstored []Event, isReview bool) *admission {
	s := v.node(n)
	if !n.IsDeployment() || s.hasDeployment(DeploymentRunning) {
		return nil
	}
	a := &admission{deployment: v.deployments().proposed(n)}
	d := &a.deployment
	facts, err := v.world.Environment(EnvironmentQuery{
		Node:           n.ID,
		IsReview:       isReview,
		Environment:    d.Environment,
		Deployment:     d.ID,
		Release:        d.Release,
		WorkflowCommit: v.State.Origin.Version.Commit,
		Unstored:       unstored,
	})
	if err != nil {
		a.problem = v.exprs().mask("the environment cannot be read: " + err.Error())
		return a
	}
	a.EnvironmentFacts = facts
	terms := facts.Settings.Environments[d.Environment]
	if terms == nil {
		const reason = "The project file on %s has no environment %.80q. Commit it there first."
		a.add(policies.Deny, EnvironmentUnknown, fmt.Sprintf(reason, facts.TrackedBranch, d.Environment))
		return a
	}
	a.completeDeployment(terms)
	if rule, reason := v.whyNotAdmitted(n, a, terms); rule != "" {
		a.add(policies.Deny, rule, reason)
		return a
	}
	v.addQuestions(a, terms)
	return a
}

// completeDeployment fills in what only the facts tell.
func (a *admission) completeDeployment(terms *templates.Environment) {
	d := &a.deployment
	d.URL = terms.URL
	d.Branch = templates.FirstMatch(terms.AdmittedBranches(a.TrackedBranch), a.Branches)
	d.Previous = a.Current
	d.Approvers = a.Settings.People(terms.Approvers)
	d.Release.CommittedAt = a.CommittedAt
	tag := cmp.Or(templates.FirstMatch(terms.Tags, a.Tags), cmp.Or(a.Tags...))
	d.Release.Label = cmp.Or(d.Release.Label, tag, fmt.Sprintf("%.7s", d.Release.Commit))
	if a.Hold != nil && d.Kind == KindRelease {
		d.Hold = a.Hold.ID
	}
}

// whyNotAdmitted returns the rule that denies a deployment, with its reason, or "".
func (v admissionView) whyNotAdmitted(n *templates.Node, a *admission, terms *templates.Environment) (rule, reason string) {
	d := &a.deployment
	if why := v.whyUncommitted(a.CommitTree); why != "" {
		return EnvironmentUncommitted, "Uncommitted work cannot deploy, and " + why + "."
	}
	branches := terms.AdmittedBranches(a.TrackedBranch)
	listed := strings.Join(branches, " or ")
	if d.Branch == "" {
		return EnvironmentBranch, fmt.Sprintf("%s admits only commits of %s, and %.7s is not one.", d.Environment, listed, d.Release.Commit)
	}
	if templates.FirstMatch(append([]string{a.TrackedBranch}, branches...), a.WorkflowBranches) == "" {
		const reason = "%s admits only commits of %s, and the workflow was read from %.7s, which is not one."
		return EnvironmentBranch, fmt.Sprintf(reason, d.Environment, listed, v.State.Origin.Version.Commit)
	}
	if len(terms.Tags) > 0 && templates.FirstMatch(terms.Tags, a.Tags) == "" {
		const reason = "%s admits only commits with a tag that matches %s, and %.7s has none."
		return EnvironmentTag, fmt.Sprintf(reason, d.Environment, strings.Join(terms.Tags, " or "), d.Release.Commit)
	}
	if why := v.State.Origin.redeployAt(n).whyNotTheSame(d); why != "" {
		return EnvironmentRebuilt, why
	}
	// A release that is rolled back to has been in this very environment.
	if terms.After != "" && !a.HasPassed && d.Kind != KindRollback {
		const reason = "%s admits only what has succeeded in %s, and %s."
		return EnvironmentAfter, fmt.Sprintf(reason, d.Environment, terms.After, differenceOf(d.Release, a.Nearest))
	}
	return "", ""
}

// whyUncommitted says how the run may have work in it that no commit has, or returns "".
func (v admissionView) whyUncommitted(commitTree string) string {
	origin := &v.State.Origin
	switch {
	case origin.Draft || origin.PullRequest != nil:
		return "this run tries a draft or tests a pull request"
	case origin.Version.Dirty:
		return "the workflow, the project file or a policy differs from its commit. Commit that, and start again"
	case origin.Uncommitted:
		return "the checkout had changes or new files when the run started. Commit them, or start with --ref HEAD"
	case v.tree() == "" || v.tree() == commitTree:
		return ""
	case v.FollowsAgent(nil):
		return "an agent's change has not been merged"
	case v.workspaceKind() == templates.InPlace:
		return "the checkout has changes or new files"
	}
	// Only the run that owns a workspace can tell a person's edit from that of a step in another run.
	for _, run := range v.withCallers() {
		if run.ownsWorkspace() && run.run().HandEditSeq > 0 {
			return "the run's files were edited by hand. Commit the edit, and start again"
		}
	}
	return ""
}

// differenceOf says how a release differs from the nearest one that passed, which may be nil.
func differenceOf(release Release, passed *Release) string {
	if passed == nil {
		return fmt.Sprintf("commit %.7s has not", release.Commit)
	}
	for _, artifact := range release.Artifacts {
		i := slices.IndexFunc(passed.Artifacts, func(other Consumed) bool { return other.Path == artifact.Path })
		if i < 0 {
			return "the release there did not have " + artifact.Path + ". Give both nodes the same consumes"
		}
		if passed.Artifacts[i].SHA256 != artifact.SHA256 {
			return artifact.Path + " had other bytes there. Promote that release instead of building again"
		}
	}
	if len(passed.Artifacts) > len(release.Artifacts) {
		return "the release there had more artifacts. Give both nodes the same consumes"
	}
	return "a step has changed the run's tracked files since"
}

// addQuestions makes an admitted deployment ask. The warnings come first, so that a request is named after one of them.
func (v admissionView) addQuestions(a *admission, terms *templates.Environment) {
	d := &a.deployment
	if other := a.Elsewhere; other != nil {
		const reason = "The record in git shows that %.100s went to %s in run %.40s, which is unknown here. " +
			"If a server or another checkout deploys this project, deploy there. To approve deploys without knowing what is there."
		a.add(policies.Ask, EnvironmentElsewhere, fmt.Sprintf(reason, other.Release, d.Environment, other.Run))
		a.warnings = append(a.warnings, "elsewhere "+other.ID)
	}
	if a.Withdrawal != nil && d.Kind != KindRollback {
		const reason = "%s succeeded in %s, but that has since been rolled back to %s."
		a.add(policies.Ask, EnvironmentWithdrawn, fmt.Sprintf(reason, d.Release.Label, terms.After, a.Withdrawal.Release))
		a.warnings = append(a.warnings, "withdrawn by "+a.Withdrawal.ID)
	}
	// Whoever rolls back knows that the release is older, unless yet another has been deployed since they asked.
	isKnown := d.Kind == KindRollback && a.Current != nil && v.State.Origin.Redeploy.Replaces == a.Current.ID
	if a.IsOlder && !isKnown {
		const reason = "%s has %s, which is newer. To deploy %s would move it backwards."
		a.add(policies.Ask, EnvironmentOlder, fmt.Sprintf(reason, d.Environment, a.Current.Release, d.Release.Label))
		a.warnings = append(a.warnings, "older than "+a.Current.ID)
	}
	if d.Hold != "" {
		const reason = "%s is held since its rollback to %s. To approve lifts the hold, and deploys %s."
		a.add(policies.Ask, EnvironmentHeld, fmt.Sprintf(reason, d.Environment, a.Hold.Release, d.Release.Label))
		a.warnings = append(a.warnings, "held by "+d.Hold)
	}
	if len(d.Approvers) > 0 {
		reason := fmt.Sprintf("To deploy %s to %s takes one of its approvers.", d.Release.Label, d.Environment)
		a.add(policies.Ask, policies.EnvironmentApprovers, reason)
	}
}

// applyTo joins the environment's verdict to that of the rules. a may be nil.
func (a *admission) applyTo(decided *PolicyDecided, request *Request) {
	if a == nil || a.verdict.Effect == "" {
		return
	}
	decided.Verdict = a.verdict.Join(decided.Verdict)
	request.Warnings = a.warnings
	if a.asksApprovers() {
		decided.Approvers = append(decided.Approvers, a.deployment.Approvers)
	}
}

// asksApprovers reports whether the node cannot start without an approval of the environment's. a may be nil.
func (a *admission) asksApprovers() bool {
	return a != nil && a.verdict.Effect == policies.Ask && len(a.deployment.Approvers) > 0
}

// acknowledges reports whether the request that a grant answered showed all of some warnings.
func (g *Grant) acknowledges(warnings []string) bool {
	return !slices.ContainsFunc(warnings, func(warning string) bool { return !slices.Contains(g.Warnings, warning) })
}

// denyForeignSecrets denies a step that names a secret of an environment which the step does not deploy to.
// The tracked branch has a say, so that a workflow cannot get the secret by pinning a project file of its own.
func (v admissionView) denyForeignSecrets(n *templates.Node, decided *PolicyDecided) {
	if len(n.Secrets) == 0 || v.world.CommittedSettings == nil {
		return
	}
	committed := v.world.CommittedSettings()
	environment := v.deployments().environmentAround(n)
	names := slices.Clone(n.Secrets)
	for _, name := range n.Secrets {
		// The token with which a secret is fetched can be an environment's too.
		names = append(names, cmp.Or(committed, v.Project).StoredSecretsFor(name)...)
	}
	for _, name := range names {
		for _, settings := range []*templates.Project{committed, v.Project} {
			if settings != nil && !settings.Secrets[name].IsFor(environment) {
				allowed := strings.Join(settings.Secrets[name].Environments, " or ")
				reason := fmt.Sprintf("The secret %s is only for the steps of a deployment to %s.", name, allowed)
				decided.Verdict = decided.Join(verdictOf(policies.Deny, EnvironmentSecret, reason))
				return
			}
		}
	}
}
