package delivery

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/steps/attest"
	"sluice/engine/store"
	"sluice/templates"
)

// commitSigned makes a commit, on no branch, that carries its receipt.
func (d deliverer) commitSigned(
	ctx context.Context, evidence receipts.Evidence, author git.Author, tree, message string, parents ...string,
) (string, receipts.Envelope, error) {
	key, err := attest.SigningKey(d.Home)
	if err != nil {
		return "", nil, err
	}
	unsigned, err := d.repo.CommitAs(ctx, author, tree, message, parents...)
	if err != nil {
		return "", nil, err
	}
	evidence.Time = attest.Now()
	return key.SignCommit(ctx, d.repo.Repo, unsigned, evidence)
}

// receiptIn reads back what a commit carries, which another run or an earlier attempt may have signed.
func (d deliverer) receiptIn(ctx context.Context, commit string) *flow.Receipt {
	// The change has landed, whatever goes wrong here.
	if carried, _ := receipts.Carried(context.WithoutCancel(ctx), d.repo.Repo, commit); len(carried) > 0 {
		return &flow.Receipt{Commit: commit, Envelope: carried[0]}
	}
	return nil
}

// evidenceForQueue lets whichever run leads a batch sign for this change.
func (m *merger) evidenceForQueue(ctx context.Context) (json.RawMessage, error) {
	evidence, err := attest.Gather(ctx, m.Attempt, receipts.Merge)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(evidence)
	if err != nil {
		return nil, fmt.Errorf("encoding the evidence: %w", err)
	}
	return encoded, nil
}

func (m *merger) noteRecheck(proof flow.CheckResult, tree string, result flow.Result) {
	proof.Tree = tree
	proof.Tests = result.Tests
	proof.Finding = flow.Passed
	if result.Outcome != templates.Success {
		proof.Finding = flow.CheckFailed
	}
	check := attest.CheckOf(m.Attempt, proof)
	check.Equipment = attest.EquipmentOf(m.Attempt, check.Name, result.Used)
	m.rechecks = append(m.rechecks, check)
}

func (m *merger) rechecksOn(tree string) []receipts.Check {
	return slices.DeleteFunc(slices.Clone(m.rechecks), func(check receipts.Check) bool { return check.Tree != tree })
}

// commitChange makes the commit of this change, or of another in its batch.
func (m *merger) commitChange(
	ctx context.Context, change store.QueuedChange, tree string, batch *receipts.Batch, parents ...string,
) (string, error) {
	var evidence receipts.Evidence
	if err := json.Unmarshal(change.Evidence, &evidence); err != nil {
		return "", fmt.Errorf("reading the evidence of a queued change: %w", err)
	}
	checked := tree
	evidence.Batch = batch
	if batch != nil {
		checked = batch.Tree
	}
	evidence.Checks = append(evidence.Checks, m.rechecksOn(checked)...)
	commit, _, err := m.commitSigned(ctx, evidence, change.Author, tree, change.Message, parents...)
	return commit, err
}

// joinBatch makes the commit that joins a batch to the branch. Who made and approved each change is in that change's receipt.
func (m *merger) joinBatch(ctx context.Context, batch *receipts.Batch, message string, parents ...string) (string, error) {
	own, err := attest.Gather(ctx, m.Attempt, receipts.Joining)
	if err != nil {
		return "", err
	}
	evidence := receipts.Evidence{
		Kind:     own.Kind,
		Run:      own.Run,
		Branch:   own.Branch,
		Tree:     batch.Tree,
		Batch:    batch,
		Workflow: own.Workflow,
		Checks:   m.rechecksOn(batch.Tree),
		Logs:     own.Logs,
	}
	commit, _, err := m.commitSigned(ctx, evidence, git.AuthorOf("sluice"), batch.Tree, message, parents...)
	return commit, err
}

// commitProposal files the receipt before its commit is pushed, so that no pull request can be squashed without one.
func (p *proposer) commitProposal(ctx context.Context, base, tree string, parents []string) (string, error) {
	evidence, err := attest.Gather(ctx, p.Attempt, receipts.PullRequest)
	if err != nil {
		return "", err
	}
	evidence.Base = base
	for _, commit := range slices.Compact([]string{base, parents[0]}) {
		before, err := p.repo.TreeOf(ctx, commit)
		if err != nil {
			return "", err
		}
		evidence.BaseTrees = append(evidence.BaseTrees, before)
	}
	commit, envelope, err := p.commitSigned(ctx, evidence, p.author(ctx), tree, forge.Defuse(p.message(p.Origin.Root())), parents...)
	if err != nil {
		return "", err
	}
	if err := attest.File(ctx, p.Attempt, attest.StoreOn(p.upstream), envelope); err != nil {
		return "", obstacle("the forge did not take %s: %v", receipts.Branch, err)
	}
	return commit, nil
}
