// Package delivery executes the nodes that take a run's change to a branch: [Merge] and [PullRequest].
//
// A merge joins the branch's queue and waits for its turn (queue.go). It combines its change with the tip (merge.go).
// If that gives a tree which no check has seen, it repeats setup, the builds and the checks (recheck.go), together with the
// changes behind it where it can (batch.go). Then it signs a commit and moves the branch.
//
// A pull request pushes the change to a branch of its own, and opens or updates the request on the forge.
// Both first scan the change for what must never be delivered (scan.go).
//
// Here a context named stoppable ends when the step is stopped. Git gets one that does not: if git were killed,
// it could leave the user's checkout half changed.
package delivery

import (
	"sluice/engine/git"
	"sluice/engine/steps"
)

// deliverer is what a merge and a pull request share.
type deliverer struct {
	*steps.Attempt
	// repo is Sluice's own, in which all commits are made.
	repo git.Copy
	// branch is the node's target.
	branch string
}

func newDeliverer(a *steps.Attempt) deliverer {
	return deliverer{Attempt: a, repo: a.Workspace.Repository(), branch: a.Node.Target()}
}
