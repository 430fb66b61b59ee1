package flow

import (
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

// IsForkGate reports whether the run only asks whether a fork's code may run, and then calls the workflow that runs the code.
// Such a run shows its files, and runs none of them.
func (o *Origin) IsForkGate() bool {
	return o.PullRequest != nil && o.PullRequest.IsFork && o.Parent == nil
}

// Withholds reports whether the run is of a pull request that may not have a secret. Its merge result holds the code of both branches.
func (o *Origin) Withholds(project *templates.Project, secret string) bool {
	pull := o.PullRequest
	lacks := func(branch string) bool { return branch != o.TrackedBranch && !project.Secrets[secret].Covers(branch) }
	return pull != nil && (pull.IsFork || lacks(pull.Branch) || lacks(pull.Base))
}
