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

// Branch holds the receipts that no commit of a target is sure to carry.
// A forge may squash a pull request, and a deploy makes no commit.
const Branch = "sluice/receipts"

const (
	pullsFolder        = "pull-requests"
	deploysFolder      = "deploys"
	environmentsFolder = "environments"
	filingTries        = 5
)

// Store is where the branch is: in a repository, or on its remote.
type Store struct {
	Repo git.Repo
	// Tip returns "" while there is no such branch.
	Tip func(ctx context.Context, branch string) (string, error)
	// Move moves the branch if it still stands at from. It makes the branch if from is "".
	Move func(ctx context.Context, branch, from, to string) error
}

// File adds a receipt to the branch. Each has a name of its own, so that two copies of the branch always merge.
func (s Store) File(ctx context.Context, envelope Envelope) error {
	receipt, err := Read(envelope)
	if err != nil {
		return err
	}
	evidence := receipt.Statement.Predicate
	name := fileOf(evidence)
	message := fmt.Sprintf("Add the receipt of %s in run %s\n\n[skip ci]", evidence.Run.Node, evidence.Run.ID)
	var refusal error
	var refusedAt string
	for range filingTries {
		tip, err := s.Tip(ctx, Branch)
		if err != nil {
			return err
		}
		if refusal != nil && tip == refusedAt {
			break // The branch has not moved, so no other writer caused the refusal.
		}
		commit, err := s.Repo.CommitFile(ctx, tip, name, fmt.Appendf(nil, "%s\n", envelope), message)
		if err != nil {
			return err
		}
		refusal = s.Move(ctx, Branch, tip, commit)
		if refusal == nil {
			return nil
		}
		refusedAt = tip
	}
	return refusal
}

// fileOf returns where a receipt lies on the branch. The records of an environment sort by time, in a folder for each day.
func fileOf(evidence Evidence) string {
	name := fmt.Sprintf("%s-%d.json", evidence.Run.ID, evidence.Run.Step)
	switch {
	case evidence.Kind == PullRequest:
		return path.Join(pullsFolder, evidence.Tree, name)
	case evidence.Environment != nil:
		folder := folderOf(evidence.Environment.Project, evidence.Environment.Name)
		return path.Join(folder, evidence.Time.UTC().Format("2006-01-02/150405.000-")+name)
	default:
		return path.Join(deploysFolder, name)
	}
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
// Of the commits, it reads only those whose message holds the text mark.
func (t Trust) Anchors(ctx context.Context, repo git.Repo, mark string) (map[string][]Anchor, error) {
	anchors := map[string][]Anchor{}
	note := func(envelope Envelope) {
		if receipt, _ := t.Open(ctx, envelope); receipt != nil {
			for _, log := range receipt.Statement.Predicate.Logs {
				anchors[log.Run] = append(anchors[log.Run], Anchor{Log: log, Time: receipt.Statement.Predicate.Time})
			}
		}
	}
	commits, err := repo.Mentioning(ctx, mark)
	if err != nil {
		return nil, err
	}
	err = repo.ReadObjects(ctx, commits, Largest, func(_ string, object []byte) error {
		note(parseCommit(object).envelope)
		return nil
	})
	if err != nil {
		return nil, err
	}
	filed, err := repo.BlobsOn(ctx, Branch)
	if err != nil {
		return nil, err
	}
	blobs := slices.Concat(slices.Collect(maps.Values(filed))...)
	err = eachFiled(ctx, repo, blobs, note)
	return anchors, err
}
