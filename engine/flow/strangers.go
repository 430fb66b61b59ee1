package flow

import (
	"slices"

	"sluice/policies"
	"sluice/templates"
)

// PullRequest is the one whose merge result a run tests.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Author string `json:"author"`
	// Head is the last commit of Branch, which is to be merged into Base. A fork's Branch is whatever its owner calls it.
	Head   string `json:"head"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
	IsFork bool   `json:"fork,omitempty"`
}

// IsForkGate reports whether the run only asks whether a fork's code may run, and then calls the workflow that runs it. Its own files are only shown.
func (o *Origin) IsForkGate() bool {
	return o.PullRequest != nil && o.PullRequest.IsFork && o.Parent == nil
}

// Withholds reports whether the run is of a pull request that may not have a secret. Its merge result holds the code of both branches.
func (o *Origin) Withholds(project *templates.Project, secret string) bool {
	pull := o.PullRequest
	lacks := func(branch string) bool { return branch != o.TrackedBranch && !project.Secrets[secret].Covers(branch) }
	return pull != nil && (pull.IsFork || lacks(pull.Branch) || lacks(pull.Base))
}

// withholdSecrets denies the step and not the run, so that a workflow for pushes too can skip it by its if.
func (m *StateMachine) withholdSecrets(n *templates.Node, decided *PolicyDecided) {
	origin, match := &m.State.Origin, policies.Match{Rule: pullRequestSecret}
	if i := slices.IndexFunc(n.Secrets, func(name string) bool { return origin.Withholds(m.Project, name) }); i >= 0 {
		match.Reason = "This pull request's code may not have the secret " + n.Secrets[i] + "."
	} else if origin.PullRequest != nil && origin.PullRequest.IsFork && n.IsAgent() && n.Role.ExposesKey() {
		match.Reason = "A fork's code could read the key of the agent's runtime."
	} else {
		return
	}
	decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Deny, Matches: []policies.Match{match}})
}
