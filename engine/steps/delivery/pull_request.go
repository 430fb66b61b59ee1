package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/steps"
	"sluice/expr"
	"sluice/templates"
)

// A forge's clock may be this far behind ours.
const clockSlack = 24 * time.Hour

// proposer is one attempt of a pull_request node. It keeps nothing: the forge says how far an earlier one came.
type proposer struct {
	deliverer
	forge    forge.Forge
	upstream git.Upstream
	// base is the branch that the pull request is for: the target, or in a stack that of the one below.
	base string
}

func obstacle(format string, args ...any) error { return git.Obstacle(fmt.Sprintf(format, args...)) }

func (p *proposer) deliver(ctx context.Context) (flow.Result, error) {
	settings := p.Version.Entry.Project.Forge
	host, err := forge.New(settings, p.Secrets)
	if err != nil {
		return flow.Result{}, git.Obstacle(err.Error())
	}
	p.forge = host
	p.upstream = git.Upstream{Repo: p.repo.Repo, URL: settings.CloneURL(), Token: p.Secrets[settings.Token]}
	own := p.Proposal.Branch
	pull, err := p.forge.Find(ctx, own, p.Proposal.Since.Add(-clockSlack))
	if err != nil {
		return flow.Result{}, obstacle("the forge does not list its pull requests: %v", err)
	}
	if pull != nil && pull.State == forge.Closed {
		return flow.Result{}, obstacle("pull request #%d was closed; reopen it to go on", pull.Number)
	}
	parent, err := p.parent(ctx)
	if err != nil {
		return flow.Result{}, err
	}
	if err := p.scanSubmodules(ctx); err != nil {
		return flow.Result{}, err
	}
	commit, err := p.push(ctx, parent, pull)
	switch {
	case err != nil:
		return flow.Result{}, err
	case commit == "":
		p.Logf("There is nothing to deliver: %s has all of it.", p.base)
		return proposed(&forge.PullRequest{}, "", "", "there was nothing to deliver"), nil
	case pull == nil:
		opened, err := p.forge.Create(ctx, own, p.base, p.text())
		if err != nil {
			return flow.Result{}, obstacle("the forge did not open the pull request: %v", err)
		}
		p.Logf("Opened %s", opened.URL)
		return proposed(&opened, own, commit, "opened "+opened.URL), nil
	case pull.State == forge.Merged:
		p.Logf("%s has been merged.", pull.URL)
		return proposed(pull, own, commit, fmt.Sprintf("pull request #%d was merged", pull.Number)), nil
	}
	if err := p.forge.Update(ctx, pull.Number, p.text()); err != nil {
		return flow.Result{}, obstacle("the forge did not update pull request #%d: %v", pull.Number, err)
	}
	p.Logf("Updated %s", pull.URL)
	return proposed(pull, own, commit, "updated "+pull.URL), nil
}

func proposed(pull *forge.PullRequest, branch, commit, reason string) flow.Result {
	outputs := expr.Values{
		"number":       pull.Number,
		"url":          steps.Storable(pull.URL),
		"branch":       branch,
		"commit":       commit,
		"merged":       pull.State == forge.Merged,
		"merge_commit": "",
	}
	if pull.State == forge.Merged {
		outputs["merge_commit"] = steps.Storable(pull.MergeCommit)
	}
	return flow.Result{Outcome: templates.Success, Reason: reason, Outputs: outputs}
}

// parent returns the commit of the target that the change stands on. Nothing else of the run's history is published.
func (p *proposer) parent(ctx context.Context) (string, error) {
	if below := p.Proposal.Below; below.Commit != "" {
		// If its branch is gone it has been merged or given up, and this one is for the target.
		tip, err := p.upstream.Branch(ctx, below.Branch)
		if err != nil {
			return "", obstacle("%s cannot be fetched from the forge: %v", below.Branch, err)
		}
		if tip != "" && !p.repo.Contains(ctx, tip, below.Commit) {
			const rewritten = "%s on the forge has been rewritten, and lacks %.12s, which this change stands on"
			return "", obstacle(rewritten, below.Branch, below.Commit)
		}
		if tip != "" {
			p.base = below.Branch
			return below.Commit, nil
		}
	}
	tip, err := p.upstream.Branch(ctx, p.branch)
	if err != nil {
		return "", obstacle("%s cannot be fetched from the forge: %v", p.branch, err)
	}
	if tip == "" {
		return "", obstacle("the forge has no branch %s", p.branch)
	}
	// People were shown the change from there, and the pull request must hold no more.
	if shown := cmp.Or(p.Delivery.Rebased, p.Origin.Fork, p.Origin.Commit); !p.repo.Contains(ctx, tip, shown) {
		return "", obstacle("%s on the forge lacks %.12s, which the run started from; push it there", p.branch, shown)
	}
	return p.repo.Fork(ctx, tip, cmp.Or(p.Delivery.Rebased, p.Origin.Commit)), ctx.Err()
}

// push returns the commit that has the run's tree on its branch, or "" if there is no change. The branch only ever moves forward.
func (p *proposer) push(ctx context.Context, parent string, pull *forge.PullRequest) (string, error) {
	own := p.Proposal.Branch
	tree := p.Delivery.Tree
	isMerged := pull != nil && pull.State == forge.Merged
	ref := "refs/heads/" + own
	if isMerged {
		ref = p.forge.HeadRef(pull.Number) // Its branch may be gone.
	}
	tip, err := p.upstream.Fetch(ctx, ref)
	if err != nil {
		return "", obstacle("%s cannot be fetched from the forge: %v", own, err)
	}
	last, lastTree, err := p.lastPushed(ctx, parent, tip)
	switch {
	case err != nil || lastTree == tree:
		return last, err
	case isMerged:
		return "", obstacle("pull request #%d was merged before this change was in it", pull.Number)
	case last != tip:
		return "", obstacle("%s has commits that are not this run's, and they are never overwritten; move them to another branch", own)
	}
	base, err := p.repo.TreeOf(ctx, parent)
	if err != nil || tip == "" && base == tree {
		return "", err
	}
	if err := p.scan(ctx, base, tree); err != nil {
		return "", err
	}
	parents := []string{cmp.Or(tip, parent)}
	if tip != "" && !p.repo.Contains(ctx, tip, parent) {
		parents = append(parents, parent)
	}
	commit, err := p.commitProposal(ctx, parent, tree, parents)
	if err != nil {
		return "", err
	}
	if err := p.upstream.MoveBranch(ctx, own, tip, commit); err != nil {
		return "", obstacle("the forge did not take %s: %v", own, err)
	}
	p.Logf("Pushed %.12s to %s.", commit, own)
	return commit, nil
}

// lastPushed finds the run's latest commit on its branch.
// One that somebody amended still has the trailers, but not the tree that they name.
func (p *proposer) lastPushed(ctx context.Context, parent, tip string) (commit, tree string, err error) {
	if tip == "" {
		return "", "", nil
	}
	commit, tree, err = p.repo.WithTrailer(ctx, parent, tip, RunTrailer, p.Origin.Root(), treeTrailer)
	if commit == "" || err != nil {
		return "", "", err
	}
	if actual, err := p.repo.TreeOf(ctx, commit); err != nil || actual != tree {
		return "", "", err
	}
	return commit, tree, nil
}

// PullRequest is the executor of pull_request nodes.
type PullRequest struct{}

// Run pushes the run's tree to the run's own branch, and opens or updates the pull request from there.
func (PullRequest) Run(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
	p := &proposer{deliverer: newDeliverer(a), base: a.Node.PullRequest}
	result, err := p.deliver(ctx)
	if err != nil && ctx.Err() != nil {
		return steps.Stopped, nil //nolint:nilerr // To be stopped is a result.
	}
	if err != nil {
		result = steps.Failure("%.1000s", steps.Storable(err.Error()))
		a.Logf("%s", result.Reason)
	}
	if errors.As(err, new(git.Obstacle)) {
		result.FailureClass = flow.FailureBlocked
	}
	if commit, _ := result.Outputs["commit"].(string); commit != "" {
		result.Receipt = p.receiptIn(ctx, commit)
		if err := p.Workspace.ShowCommit(ctx, commit); err != nil {
			a.Logf("The git of later steps will not see this commit: %v.", err)
		}
	}
	return result, nil
}

// LookAtPullRequest asks the forge about a pull request that a node waits for.
func LookAtPullRequest(ctx context.Context, env steps.Env, look flow.PollPullRequest) flow.PullRequestPolled {
	looked := flow.PullRequestPolled{Node: look.Node, Step: look.Step}
	pull, err := getPullRequest(ctx, env, look.Number)
	if err != nil {
		looked.Problem = fmt.Sprintf("%.500s", env.Masker.Text(steps.Storable(err.Error())))
		return looked
	}
	looked.IsMerged = pull.State == forge.Merged
	looked.IsClosed = pull.State == forge.Closed
	looked.MergeCommit = steps.Storable(pull.MergeCommit)
	return looked
}

func getPullRequest(ctx context.Context, env steps.Env, number int) (forge.PullRequest, error) {
	host, err := forge.New(env.Version.Entry.Project.Forge, env.Secrets)
	if err != nil {
		return forge.PullRequest{}, err
	}
	return host.Get(ctx, number)
}
