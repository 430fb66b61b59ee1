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
	// Uncertain is for an environment whose latest record holds, and says that its release is not known.
	Uncertain Status = "uncertain"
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
	ByRecord    Match = "record"
)

// Finding is the verdict on one commit, artifact or receipt. It has a Receipt only if the status is Verified.
type Finding struct {
	Commit      string `json:"commit,omitempty"`
	Subject     string `json:"subject,omitempty"`
	File        string `json:"file,omitempty"`
	Environment string `json:"environment,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
	Status      Status `json:"status"`
	Match       Match  `json:"match,omitempty"`
	Reason      string `json:"reason,omitempty"`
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

// eachCandidate passes on the given envelopes, or else those in a folder of the branch. They are unchecked.
func (v *Verifier) eachCandidate(ctx context.Context, folder string, visit func(Envelope)) error {
	for _, envelope := range v.Given {
		visit(envelope)
	}
	if v.Given != nil {
		return nil
	}
	if v.filed == nil {
		filed, err := v.Repo.BlobsOn(ctx, Branch)
		if err != nil {
			return err
		}
		v.filed = filed
	}
	blobs := v.filed[folder]
	if strings.HasPrefix(folder, environmentsFolder) {
		for name, within := range v.filed {
			if strings.HasPrefix(name, folder+"/") {
				blobs = append(blobs, within...)
			}
		}
	}
	return eachFiled(ctx, *v.Repo, blobs, visit)
}

// Commits checks a commit, or every commit of a range A..B, newest first.
func (v *Verifier) Commits(ctx context.Context, revisions string) (findings []Finding, err error) {
	ids, since, err := v.list(ctx, revisions)
	if err != nil {
		return nil, err
	}
	walk := historyWalk{mainline: ids[0], coveredBy: map[string]string{}, unvisited: map[string]bool{}}
	err = v.Repo.ReadObjects(ctx, ids, Largest, func(id string, object []byte) error {
		c := parseCommit(object)
		finding, err := v.check(ctx, c)
		if err != nil {
			return err
		}
		if object == nil {
			finding.Reason = fmt.Sprintf("it is larger than the limit of %d MB", Largest>>20)
		}
		finding = walk.visit(id, c.Parents, finding)
		finding.Commit = id
		finding.Subject = c.subject
		findings = append(findings, finding)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if since == "" {
		return findings, nil
	}
	// Git ends a range without a word where a shallow clone's history ends.
	for _, parent := range slices.Sorted(maps.Keys(walk.unvisited)) {
		if parent != since && !v.Repo.Contains(ctx, since, parent) {
			return nil, fmt.Errorf("this clone lacks part of %s, from %.12s back; run git fetch --unshallow", revisions, parent)
		}
	}
	return findings, nil
}

// historyWalk works out which commits are covered by a verified merge. It is given each commit before its parents.
type historyWalk struct {
	// mainline is the next commit of the first-parent history, which nothing covers.
	mainline string
	// coveredBy holds, by commit, the verified merge that brought the commit in.
	coveredBy map[string]string
	// unvisited holds the parents that the walk has not come to.
	unvisited map[string]bool
}

// visit notes a commit, and returns its finding: Covered in the place of Missing, if a verified merge brought the commit in.
func (w *historyWalk) visit(id string, parents []string, finding Finding) Finding {
	merge := w.coveredBy[id]
	if id == w.mainline {
		w.mainline = cmp.Or(parents...) // The first parent, or "" for a root.
		merge = ""
	}
	delete(w.unvisited, id)
	for i, parent := range parents {
		w.unvisited[parent] = true
		switch {
		case merge != "":
			w.coveredBy[parent] = merge
		case i > 0 && finding.Match == ByCommit:
			w.coveredBy[parent] = id
		}
	}
	if finding.Status == Missing && merge != "" {
		return Finding{Status: Covered, Reason: fmt.Sprintf("it came in with %.12s, whose receipt is for the result", merge)}
	}
	return finding
}

// resolve refuses a name with two meanings.
// A tag comes with a clone and wins over a branch, so it could stand a verified commit in for another.
func (v *Verifier) resolve(ctx context.Context, revision string) (string, error) {
	commit, _, err := v.Repo.Resolve(ctx, revision)
	if err != nil {
		return "", err
	}
	if commit != revision && v.Repo.IsAmbiguous(ctx, revision) {
		return "", fmt.Errorf("%q names more than one thing in this repository; "+
			"write it in full, as refs/heads/NAME, refs/tags/NAME or the whole commit id", revision)
	}
	return commit, nil
}

// list returns the commits that a revision or a range names. For a range, it also returns the commit that the range starts after.
func (v *Verifier) list(ctx context.Context, revisions string) (ids []string, since string, err error) {
	older, newer, isRange := strings.Cut(revisions, "..")
	if !isRange {
		commit, err := v.resolve(ctx, revisions)
		if err == nil {
			return []string{commit}, "", nil
		}
		if _, statErr := os.Stat(revisions); statErr == nil {
			return nil, "", fmt.Errorf("%w; name a file with --artifact", err)
		}
		return nil, "", err
	}
	if strings.HasPrefix(newer, ".") {
		return nil, "", fmt.Errorf("%q has three dots; write a range as A..B", revisions)
	}
	since, err = v.resolve(ctx, cmp.Or(older, "HEAD"))
	if err != nil {
		return nil, "", err
	}
	tip, err := v.resolve(ctx, cmp.Or(newer, "HEAD"))
	if err != nil {
		return nil, "", err
	}
	ids, err = v.Repo.Between(ctx, since, tip)
	if err != nil {
		return nil, "", err
	}
	if len(ids) == 0 {
		return nil, "", fmt.Errorf("%s holds no commit; a range is written OLDER..NEWER", revisions)
	}
	return ids, since, nil
}

// check gives the verdict on one commit.
// The tree may stand for the commit only if the commit carries no receipt, or a pull request's. So nothing excuses an amended merge.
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

// byTree looks for the receipt of a pull request that a forge has merged, squashed or rebased into a commit.
func (v *Verifier) byTree(ctx context.Context, c commit) (Finding, error) {
	finding := Finding{Status: Missing, Reason: "it has no receipt"}
	if c.tree == "" {
		return finding, nil
	}
	consider := func(envelope Envelope) {
		if finding.Receipt != nil || !claimsPullRequest(envelope, c.tree) {
			return
		}
		receipt, fault := v.Trust.Open(ctx, envelope)
		switch {
		case receipt == nil:
			finding = fault
		case v.proposes(ctx, receipt, c):
			finding = Finding{Status: Verified, Match: ByTree, Receipt: receipt}
		default:
			finding.Reason = "it has the files of a pull request, but not on the commit that they were proposed for"
		}
	}
	// The merge commit of a forge has the pull request's commit as its second parent.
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

// claimsPullRequest reports whether an envelope, unchecked, is about a pull request with some tree.
func claimsPullRequest(envelope Envelope, tree string) bool {
	claim, err := Read(envelope)
	return err == nil && claim.Statement.Predicate.Kind == PullRequest && claim.Statement.Predicate.Tree == tree
}

// proposes reports whether a commit makes the change of a pull request: the same files, from the same files.
// By its tree alone, an old receipt would vouch for a commit that undoes all that came since.
func (v *Verifier) proposes(ctx context.Context, receipt *Receipt, c commit) bool {
	evidence := receipt.Statement.Predicate
	if evidence.Kind != PullRequest || evidence.Commit == nil {
		return false
	}
	if _, hasTree := receipt.Statement.has("gitTree", c.tree); !hasTree || len(c.Parents) == 0 {
		return false
	}
	bases := append([]string{evidence.Base}, evidence.Commit.Parents...)
	if slices.Contains(bases, c.Parents[0]) {
		return true
	}
	before, err := v.Repo.TreeOf(ctx, c.Parents[0])
	return err == nil && slices.Contains(evidence.BaseTrees, before)
}
