package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/store"
	"sluice/templates"
)

func (a *attempt) signingKey() (*receipts.Key, error) {
	key, err := receipts.EnsureKey(a.Home.SigningKey())
	if err != nil {
		return nil, obstacle("no receipt can be signed: %v", err)
	}
	return key, nil
}

func signedAt() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// commitSigned makes a commit, on no branch, that carries its receipt.
func (l *landing) commitSigned(ctx context.Context, evidence receipts.Evidence, author git.Author, tree, message string, parents ...string) (string, receipts.Envelope, error) {
	key, err := l.signingKey()
	if err != nil {
		return "", nil, err
	}
	unsigned, err := l.repo.CommitAs(ctx, author, tree, message, parents...)
	if err != nil {
		return "", nil, err
	}
	evidence.Time = signedAt()
	return key.SignCommit(ctx, l.repo, unsigned, evidence)
}

// receiptIn reads back what a commit carries, which another run or an earlier attempt may have signed.
func (l *landing) receiptIn(ctx context.Context, commit string) *flow.Receipt {
	// The change has landed, whatever goes wrong here.
	if carried, _ := receipts.Carried(context.WithoutCancel(ctx), l.repo, commit); len(carried) > 0 {
		return &flow.Receipt{Commit: commit, Envelope: carried[0]}
	}
	return nil
}

// evidenceForQueue lets whichever run leads a batch sign for this change.
func (l *landing) evidenceForQueue(ctx context.Context) (json.RawMessage, error) {
	evidence, err := l.evidence(ctx, receipts.Merge)
	if err != nil {
		return nil, err
	}
	return json.Marshal(evidence)
}

func (l *landing) noteRecheck(proof flow.Proof, tree string, result flow.Result) {
	if proof.Tree, proof.Tests, proof.Finding = tree, result.Tests, flow.Passed; result.Outcome != templates.Success {
		proof.Finding = flow.CheckFailed
	}
	l.rechecks = append(l.rechecks, l.checkOf(proof))
}

func (l *landing) rechecksOn(tree string) []receipts.Check {
	return slices.DeleteFunc(slices.Clone(l.rechecks), func(check receipts.Check) bool { return check.Tree != tree })
}

// commitChange makes the commit of this change, or of another in its batch.
func (l *landing) commitChange(ctx context.Context, change store.QueuedChange, tree string, batch *receipts.Batch, parents ...string) (string, error) {
	var evidence receipts.Evidence
	if err := json.Unmarshal(change.Evidence, &evidence); err != nil {
		return "", fmt.Errorf("reading the evidence of a queued change: %w", err)
	}
	checked := tree
	if evidence.Batch = batch; batch != nil {
		checked = batch.Tree
	}
	evidence.Checks = append(evidence.Checks, l.rechecksOn(checked)...)
	commit, _, err := l.commitSigned(ctx, evidence, change.Author, tree, change.Message, parents...)
	return commit, err
}

// joinBatch makes the commit that joins a batch to the branch. Who made and approved each change is in that change's receipt.
func (l *landing) joinBatch(ctx context.Context, batch *receipts.Batch, message string, parents ...string) (string, error) {
	own, err := l.evidence(ctx, receipts.Joining)
	if err != nil {
		return "", err
	}
	evidence := receipts.Evidence{Kind: own.Kind, Run: own.Run, Branch: own.Branch, Tree: batch.Tree, Batch: batch, Workflow: own.Workflow, Checks: l.rechecksOn(batch.Tree), Logs: own.Logs}
	commit, _, err := l.commitSigned(ctx, evidence, git.AuthorOf("sluice"), batch.Tree, message, parents...)
	return commit, err
}

// commitProposal files the receipt before its commit is pushed, so that no pull request can be squashed without one.
func (p *proposing) commitProposal(ctx context.Context, base, tree string, parents []string) (string, error) {
	evidence, err := p.evidence(ctx, receipts.PullRequest)
	if err != nil {
		return "", err
	}
	evidence.Base = base
	for _, commit := range slices.Compact([]string{base, parents[0]}) {
		before, err := p.repo.TreeOf(ctx, commit)
		if evidence.BaseTrees = append(evidence.BaseTrees, before); err != nil {
			return "", err
		}
	}
	commit, envelope, err := p.commitSigned(ctx, evidence, p.author(ctx), tree, forge.Defuse(p.message(p.Origin.Root())), parents...)
	if err != nil {
		return "", err
	}
	if err := p.file(ctx, shelfOn(p.upstream), envelope); err != nil {
		return "", obstacle("the forge did not take %s: %v", receipts.Branch, err)
	}
	return commit, nil
}

func shelfOn(upstream git.Upstream) receipts.Store {
	return receipts.Store{Repo: upstream.Repo, Tip: upstream.Branch, Move: upstream.MoveBranch}
}

// file takes turns with the other steps of this machine, which would otherwise keep moving the branch under each other.
func (a *attempt) file(ctx context.Context, shelf receipts.Store, envelope receipts.Envelope) error {
	turn := flock.New(a.Home.MergeLock(a.Origin.Project, receipts.Branch))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, queuePoll); err != nil {
		return err
	}
	return shelf.File(ctx, envelope)
}
