package templates

import (
	"cmp"
	"slices"
	"strings"

	"sluice/lazy"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

var notInABranch = lazy.Regexp(`^$|^[-/.]|^(HEAD|@)$|^refs/|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|[/.]$|\.lock(/|$)`)

// IsBranchName reports whether git takes text for the plain name of a branch.
func IsBranchName(text string) bool { return !notInABranch().MatchString(text) }

var wholeCommit = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// IsWholeCommit reports whether text is the id of a commit, and no shortening of one.
func IsWholeCommit(text string) bool { return wholeCommit().MatchString(text) }

// Target returns the branch that a node delivers to, or "".
func (n *Node) Target() string { return cmp.Or(n.Merge, n.PullRequest) }

// DeliveryVerb says in words what a node that delivers does.
func (n *Node) DeliveryVerb() string { return n.Kind.spec().verb }

func (c *checker) checkTarget(n *Node) {
	if n.WaitForMerge != nil && *n.WaitForMerge == 0 {
		c.report(n.Source.Get("wait_for_merge"), "choose a long one, such as 7d, or remove the key", "wait_for_merge cannot be zero")
	}
	if at := n.Source.Get(string(n.Kind)); strings.Contains(at.Text, expr.Open) {
		c.report(at, "write the branch's name", "${{ }} does not work in the branch of a %s", n.Kind)
	} else if at.Kind == yamldoc.Scalar && !IsBranchName(n.Target()) {
		c.report(at, "write its plain name, such as main", "%q is not a valid name for a branch", n.Target())
	}
}

// checkDelivery looks at what a delivery needs of the whole workflow.
func (c *checker) checkDelivery() {
	var locks []string
	for _, w := range c.WithCalled() {
		for _, n := range w.Order {
			if n.Kind.Verifies() && n.Lock != "" && !slices.Contains(locks, n.Lock) {
				locks = append(locks, n.Lock)
			}
		}
	}
	for _, n := range c.Order {
		if n.Called != nil && n.Called.Target != "" && c.Target == "" {
			c.Target = n.Called.Target
		}
		if !n.Kind.Delivers() {
			continue
		}
		if c.Target == "" {
			c.Target = n.Target()
		}
		if c.Workspace == InPlace || c.Workspace == NoWorkspace {
			const hint = "remove workspace, so that the run works in a worktree"
			c.report(n.Source.Key(string(n.Kind)), hint, "a run with workspace: %s cannot %s", c.Workspace, n.DeliveryVerb())
		}
		if !n.Kind.Rechecks() {
			continue
		}
		// A merge may run the checks again, so it holds their lock.
		switch {
		case len(locks) > 1 || len(locks) == 1 && n.Lock != "" && n.Lock != locks[0]:
			const hint = "give the checks, and the merge, one lock"
			const message = "a merge may run the checks again, and cannot hold all the locks of %s"
			c.report(n.Source.Key("merge"), hint, message, strings.Join(locks, ", "))
		case len(locks) == 1 && n.Lock == "" && strings.Contains(locks[0], expr.Open):
			const message = "a merge may run the checks again, and must hold their lock, which is an expression"
			c.report(n.Source.Key("merge"), "give the merge that lock too: "+locks[0], message)
		case len(locks) == 1:
			n.Lock = locks[0]
		case n.Lock == "":
			n.Lock = c.lockOfBuildsBefore(n)
		}
	}
}

// lockOfBuildsBefore returns the one lock of the steps that a merge is likely to repeat, or "" if they have none or several.
// Only a run tells which steps leave ignored files, and a lock that a merge holds without need would keep it out of batches.
func (c *checker) lockOfBuildsBefore(merge *Node) string {
	var locks []string
	for _, w := range c.WithCalled() {
		for _, n := range w.Order {
			isBuild := n.Kind.Builds() && !n.Ships() && (n.IsIdempotent() || len(n.Artifacts) > 0)
			if isBuild && n.Lock != "" && n.ComputedLock == nil && (w != c.Workflow || c.Precedes(n, merge)) {
				locks = append(locks, n.Lock)
			}
		}
	}
	if locks = slices.Compact(locks); len(locks) != 1 {
		return ""
	}
	return locks[0]
}
