package receipts

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"sluice/engine/git"
)

// Branch holds the receipts that no commit of a target is sure to carry: a forge may squash a pull request, and a deploy makes no commit.
const Branch = "sluice/receipts"

const (
	pullsFolder   = "pull-requests"
	deploysFolder = "deploys"
	filingTries   = 5
)

// Store is where the branch is: in a repository, or on its remote.
type Store struct {
	Repo git.Repo
	// Tip returns "" while there is no such branch, and Move takes that to make it.
	Tip  func(ctx context.Context, branch string) (string, error)
	Move func(ctx context.Context, branch, from, to string) error
}

// File adds a receipt to the branch. Each has a name of its own, so that two copies of the branch always merge.
func (s Store) File(ctx context.Context, envelope Envelope) error {
	receipt, err := Read(envelope)
	if err != nil {
		return err
	}
	evidence, folder := receipt.Statement.Predicate, deploysFolder
	if evidence.Kind == PullRequest {
		folder = path.Join(pullsFolder, evidence.Tree)
	}
	name := fmt.Sprintf("%s/%s-%d.json", folder, evidence.Run.ID, evidence.Run.Step)
	message := fmt.Sprintf("Add the receipt of %s in run %s\n\n[skip ci]", evidence.Run.Node, evidence.Run.ID)
	var refusal error
	for try, refusedAt := 0, ""; try < filingTries; try++ {
		tip, err := s.Tip(ctx, Branch)
		if err != nil {
			return err
		}
		if refusal != nil && tip == refusedAt {
			break // Only another writer is worth trying again for.
		}
		commit, err := s.Repo.CommitFile(ctx, tip, name, fmt.Appendf(nil, "%s\n", envelope), message)
		if err != nil {
			return err
		}
		if refusedAt, refusal = tip, s.Move(ctx, Branch, tip, commit); refusal == nil {
			break
		}
	}
	return refusal
}

// eachFiled passes on the envelopes in some files of the branch, unchecked.
func eachFiled(ctx context.Context, repo git.Repo, blobs []string, visit func(Envelope)) error {
	return repo.ReadObjects(ctx, blobs, Largest, func(_ string, content []byte) error {
		visit(content)
		return nil
	})
}

// Anchor is the head of an event log, and the time of the receipt that names it.
type Anchor struct {
	Log
	Time time.Time
}

// Anchors returns, by run, the heads of event logs that trusted receipts in a repository name.
// The message of each commit that carries one holds the text mark.
func (t Trust) Anchors(ctx context.Context, repo git.Repo, mark string) (map[string][]Anchor, error) {
	anchors := map[string][]Anchor{}
	note := func(envelope Envelope) {
		if receipt, _ := t.Open(ctx, envelope); receipt != nil {
			for _, log := range receipt.Statement.Predicate.Logs {
				anchors[log.Run] = append(anchors[log.Run], Anchor{log, receipt.Statement.Predicate.Time})
			}
		}
	}
	commits, err := repo.Mentioning(ctx, mark)
	if err == nil {
		err = repo.ReadObjects(ctx, commits, Largest, func(_ string, object []byte) error {
			note(parseCommit(object).envelope)
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	filed, err := repo.BlobsOn(ctx, Branch)
	if err != nil {
		return nil, err
	}
	return anchors, eachFiled(ctx, repo, slices.Concat(slices.Collect(maps.Values(filed))...), note)
}
