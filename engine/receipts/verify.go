package receipts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"sluice/engine/git"
)

// Status is what a verification found.
type Status string

// The statuses. Covered is for a commit without a receipt, from a branch that a verified merge brought in.
const (
	Verified  Status = "verified"
	Covered   Status = "covered"
	Missing   Status = "missing"
	Altered   Status = "altered"
	Forged    Status = "forged"
	Untrusted Status = "untrusted"
)

// Holds reports whether the status is no fault.
func (s Status) Holds() bool { return s == Verified || s == Covered }

// Match says what ties a receipt to what was verified.
type Match string

// The matches.
const (
	ByCommit    Match = "commit"
	ByTree      Match = "tree"
	ByContent   Match = "sha256"
	BySignature Match = "signature"
)

// Finding is the verdict on one commit, artifact or receipt. It has a receipt only if that holds.
type Finding struct {
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	File    string `json:"file,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Status  Status `json:"status"`
	Match   Match  `json:"match,omitempty"`
	Reason  string `json:"reason,omitempty"`
	*Receipt
}

// Verifier checks receipts. It only reads.
type Verifier struct {
	Trust Trust
	// Repo may be nil where only artifacts and given receipts are checked.
	Repo *git.Repo
	// Given, if there are any, stand in for the receipts on Branch.
	Given []Envelope
	// filed lists the branch, once that is needed.
	filed map[string][]string
}

func (v *Verifier) eachCandidate(ctx context.Context, folder string, visit func(Envelope)) (err error) {
	for _, envelope := range v.Given {
		visit(envelope)
	}
	if v.Given != nil {
		return nil
	}
	if v.filed == nil {
		if v.filed, err = v.Repo.BlobsOn(ctx, Branch); err != nil {
			return err
		}
	}
	return eachFiled(ctx, *v.Repo, v.filed[folder], visit)
}

// Commits checks a commit, or every one of a range A..B, newest first.
func (v *Verifier) Commits(ctx context.Context, revisions string) (findings []Finding, err error) {
	ids, since, err := v.list(ctx, revisions)
	if err != nil {
		return nil, err
	}
	// beyond holds the parents that have not been come to.
	beyond := map[string]bool{}
	// line is the next commit of the first-parent history, which nothing covers.
	line, coveredBy := ids[0], map[string]string{}
	err = v.Repo.ReadObjects(ctx, ids, Largest, func(id string, object []byte) error {
		c := parseCommit(object)
		finding, err := v.check(ctx, c)
		if object == nil {
			finding.Reason = fmt.Sprintf("it is larger than the limit of %d MB", Largest>>20)
		}
		cover := coveredBy[id]
		if id == line {
			line, cover = cmp.Or(c.Parents...), ""
		}
		if finding.Status == Missing && cover != "" {
			finding = Finding{Status: Covered, Reason: fmt.Sprintf("it came in with %.12s, whose receipt is for the result", cover)}
		}
		delete(beyond, id)
		for i, parent := range c.Parents {
			if beyond[parent] = true; cover != "" || i > 0 && finding.Match == ByCommit {
				coveredBy[parent] = cmp.Or(cover, id)
			}
		}
		finding.Commit, finding.Subject = id, c.subject
		findings = append(findings, finding)
		return err
	})
	// Git ends a range without a word where a shallow clone's history ends.
	for _, parent := range slices.Sorted(maps.Keys(beyond)) {
		if err == nil && since != "" && parent != since && !v.Repo.Contains(ctx, since, parent) {
			return nil, fmt.Errorf("this clone lacks part of %s, from %.12s back; run git fetch --unshallow", revisions, parent)
		}
	}
	return findings, err
}

// resolve refuses a name with two meanings. A tag comes with a clone and wins over a branch, so it could stand a verified commit in for another.
func (v *Verifier) resolve(ctx context.Context, revision string) (string, error) {
	commit, _, err := v.Repo.Resolve(ctx, revision)
	if err == nil && commit != revision && v.Repo.IsAmbiguous(ctx, revision) {
		err = fmt.Errorf("%q names more than one thing in this repository; write it in full, as refs/heads/NAME, refs/tags/NAME or the whole commit id", revision)
	}
	return commit, err
}

// list also returns the commit that a range starts after.
func (v *Verifier) list(ctx context.Context, revisions string) (ids []string, since string, err error) {
	since, tip, isRange := strings.Cut(revisions, "..")
	if !isRange {
		commit, err := v.resolve(ctx, revisions)
		if _, missing := os.Stat(revisions); err != nil && missing == nil {
			err = fmt.Errorf("%w; name a file with --artifact", err)
		}
		return []string{commit}, "", err
	}
	if strings.HasPrefix(tip, ".") {
		return nil, "", fmt.Errorf("%q has three dots; write a range as A..B", revisions)
	}
	since, sinceErr := v.resolve(ctx, cmp.Or(since, "HEAD"))
	tip, err = v.resolve(ctx, cmp.Or(tip, "HEAD"))
	if err = cmp.Or(sinceErr, err); err != nil {
		return nil, "", err
	}
	ids, err = v.Repo.Between(ctx, since, tip)
	if len(ids) == 0 && err == nil {
		err = fmt.Errorf("%s holds no commit; a range is written OLDER..NEWER", revisions)
	}
	return ids, since, err
}

// check lets a tree stand for a commit only if that carries no receipt, or a pull request's. So nothing excuses an amended merge.
func (v *Verifier) check(ctx context.Context, c commit) (Finding, error) {
	if c.hasOtherReceipt {
		return Finding{Status: Altered, Reason: "headers were added to it after its receipt, as by signing it"}, nil
	}
	if c.envelope == nil {
		return v.byTree(ctx, c)
	}
	receipt, fault := v.Trust.Open(ctx, c.envelope)
	if receipt == nil {
		return fault, nil
	}
	if !isAsSealed(c.envelope) {
		return Finding{Status: Altered, Reason: "its receipt was written anew"}, nil
	}
	differences := c.differences(&receipt.Statement)
	if differences == "" {
		return Finding{Status: Verified, Match: ByCommit, Receipt: receipt}, nil
	}
	if v.proposes(ctx, receipt, c) {
		return Finding{Status: Verified, Match: ByTree, Receipt: receipt}, nil
	}
	return Finding{Status: Altered, Reason: differences}, nil
}

func (v *Verifier) byTree(ctx context.Context, c commit) (Finding, error) {
	finding := Finding{Status: Missing, Reason: "it has no receipt"}
	if c.tree == "" {
		return finding, nil
	}
	consider := func(envelope Envelope) {
		if claim, err := Read(envelope); err != nil || finding.Receipt != nil || claim.Statement.Predicate.Kind != PullRequest || claim.Statement.Predicate.Tree != c.tree {
			return
		}
		if receipt, fault := v.Trust.Open(ctx, envelope); receipt == nil {
			finding = fault
		} else if v.proposes(ctx, receipt, c) {
			finding = Finding{Status: Verified, Match: ByTree, Receipt: receipt}
		} else {
			finding.Reason = "it has the files of a pull request, but not on the commit that they were proposed for"
		}
	}
	// The merge commit of a forge has the pull request's own for a parent.
	if len(c.Parents) > 1 {
		carried, _ := Carried(ctx, *v.Repo, c.Parents[1]) // A shallow clone may lack it.
		for _, envelope := range carried {
			consider(envelope)
		}
	}
	if finding.Receipt != nil {
		return finding, nil
	}
	err := v.eachCandidate(ctx, path.Join(pullsFolder, c.tree), consider)
	return finding, err
}

// proposes reports whether a commit makes the change of a pull request: the same files, from the same files.
// By its tree alone, an old receipt would vouch for a commit that undoes all that came since.
func (v *Verifier) proposes(ctx context.Context, receipt *Receipt, c commit) bool {
	evidence := receipt.Statement.Predicate
	if _, hasTree := receipt.Statement.has("gitTree", c.tree); !hasTree || evidence.Kind != PullRequest || evidence.Commit == nil || len(c.Parents) == 0 {
		return false
	}
	bases := append([]string{evidence.Base}, evidence.Commit.Parents...)
	if slices.Contains(bases, c.Parents[0]) {
		return true
	}
	before, err := v.Repo.TreeOf(ctx, c.Parents[0])
	return err == nil && slices.Contains(evidence.BaseTrees, before)
}
