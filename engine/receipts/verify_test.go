package receipts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/engine/git"
)

// history is a real repository whose branch main has one commit, base, with no receipt.
type history struct {
	*testing.T
	repo git.Repo
	base string
}

func newHistory(t *testing.T) history {
	t.Parallel()
	dir := filepath.Dir(writeFile(t, "README", "hello"))
	if err := git.Init(t.Context(), dir, "First"); err != nil {
		t.Fatal(err)
	}
	repo := must(git.Find(t.Context(), dir))
	return history{T: t, repo: repo, base: must(repo.Tip(t.Context(), "main"))}
}

// change makes a commit that adds a file.
func (h history) change(parent, file string) string {
	return must(h.repo.CommitFile(h.Context(), parent, file, []byte(file), "Add "+file))
}

func (h history) treeOf(commit string) string { return must(h.repo.TreeOf(h.Context(), commit)) }

// withFilesOf makes a commit that has the tree of another.
func (h history) withFilesOf(commit string, parents ...string) string {
	return must(h.repo.CommitAs(h.Context(), git.AuthorOf("Forge"), h.treeOf(commit), "Merge\n", parents...))
}

func (h history) sign(key *Key, commit string, evidence Evidence) (string, Envelope) {
	signed, envelope, err := key.SignCommit(h.Context(), h.repo, commit, evidence)
	return must(signed, err), envelope
}

// rewrite stores a commit with some of its text replaced.
func (h history) rewrite(commit, from, to string) string {
	object := string(must(h.repo.ReadObject(h.Context(), commit, Largest)))
	return must(h.repo.WriteObject(h.Context(), "commit", []byte(strings.Replace(object, from, to, 1))))
}

func (h history) file(envelope Envelope) {
	store := Store{Repo: h.repo, Tip: h.repo.TipIfAny, Move: h.repo.MoveOrCreateBranch}
	if err := store.File(h.Context(), envelope); err != nil {
		h.Fatal(err)
	}
}

func (h history) verifier() *Verifier { return &Verifier{Trust: trust, Repo: &h.repo} }

func TestACommitVerifiesOnlyAsItWasSigned(t *testing.T) {
	h := newHistory(t)
	unsigned := h.change(h.base, "feature")
	signed, _ := h.sign(ourKey, unsigned, Evidence{Kind: Merge})
	foreign, _ := h.sign(otherKey, unsigned, Evidence{Kind: Merge})
	for _, c := range []struct {
		name, commit string
		status       Status
		reason       string
	}{
		{"as signed", signed, Verified, ""},
		{"unsigned", unsigned, Missing, "no receipt"},
		{"another key", foreign, Untrusted, "not trusted"},
		{"another key under our id", h.rewrite(foreign, otherKey.ID(), ourKey.ID()), Forged, "does not hold"},
		{"other files", h.rewrite(signed, h.treeOf(signed), h.treeOf(h.base)), Altered, "in its files from"},
		{"another parent", h.rewrite(signed, "parent "+h.base, "parent "+unsigned), Altered, "in its parents from"},
		{"another author", h.rewrite(signed, "author Sluice", "author Eve"), Altered, "in its author from"},
		{"another committer", h.rewrite(signed, "committer Sluice", "committer Eve"), Altered, "committer or date"},
		{"another message", h.rewrite(signed, "Add feature", "Fix typo"), Altered, "in its message from"},
		{"a header after the receipt", h.rewrite(signed, "\n\n", "\nnote x\n\n"), Altered, "headers were added"},
		{"unsigned bytes in the envelope", h.rewrite(signed, header+"{", header+`{"x":1,`), Altered, "written anew"},
	} {
		finding := must(h.verifier().Commits(t.Context(), c.commit))[0]
		if finding.Status != c.status || !strings.Contains(finding.Reason, c.reason) || (finding.Receipt != nil) != c.status.Holds() {
			t.Errorf("%s: got %+v", c.name, finding)
		}
	}
}

func TestAVerifiedMergeCoversOnlyTheBranchThatItBroughtIn(t *testing.T) {
	h := newHistory(t)
	direct := h.change(h.base, "direct")
	side := h.change(h.change(h.base, "one"), "two")
	unsigned := h.withFilesOf(side, direct, side)
	signed, _ := h.sign(ourKey, unsigned, Evidence{Kind: Merge})
	for tip, want := range map[string][]Status{
		signed:   {Covered, Covered, Missing, Verified},
		unsigned: {Missing, Missing, Missing, Missing},
	} {
		var got []Status
		for _, finding := range must(h.verifier().Commits(t.Context(), h.base+".."+tip)) {
			got = append(got, finding.Status)
			if finding.Commit == direct && finding.Status != Missing {
				t.Errorf("a commit straight to the branch is %s", finding.Status)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAPullRequestVouchesForItsFilesOnlyOnItsBase(t *testing.T) {
	h := newHistory(t)
	change := h.change(h.base, "feature")
	proposal, envelope := h.sign(ourKey, change, Evidence{Kind: PullRequest, Base: h.base, Tree: h.treeOf(change)})
	squash := h.withFilesOf(proposal, h.base)
	expect := func(name, commit string, want Status) {
		t.Helper()
		if finding := must(h.verifier().Commits(t.Context(), commit))[0]; finding.Status != want {
			t.Errorf("%s: got %+v", name, finding)
		}
	}
	expect("a merge commit", h.withFilesOf(proposal, h.base, proposal), Verified)
	expect("a squash, with no receipt filed", squash, Missing)
	h.file(envelope)
	expect("a squash", squash, Verified)
	expect("a commit that undoes later work", h.withFilesOf(proposal, h.change(squash, "later")), Missing)
}

func TestRevisionsThatCouldMisleadAreRefused(t *testing.T) {
	h := newHistory(t)
	if err := h.repo.SetRef(t.Context(), "refs/tags/main", h.change(h.base, "other")); err != nil {
		t.Fatal(err)
	}
	for revisions, want := range map[string]string{
		"main":          "more than one thing",
		"HEAD...HEAD":   "three dots",
		"HEAD..HEAD":    "holds no commit",
		"nowhere..HEAD": "is not a branch",
		"--all":         "is not a branch",
	} {
		if _, err := h.verifier().Commits(t.Context(), revisions); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", revisions, err)
		}
	}
}

func TestAnArtifactIsFoundByItsContent(t *testing.T) {
	h := newHistory(t)
	deploy := func(key *Key, run string, at int64, content string) {
		subject := FileSubject("dist/app", must(Digest(strings.NewReader(content))))
		h.file(must(key.Seal(t.Context(), []Subject{subject}, Evidence{Kind: Deploy, Run: Run{ID: run}, Time: time.Unix(at, 0)})))
	}
	deploy(ourKey, "a-old", 1, "v1")
	deploy(ourKey, "b-latest", 3, "v1")
	deploy(ourKey, "c-older", 2, "v1")
	deploy(otherKey, "d-foreign", 4, "v1")
	deploy(otherKey, "e-foreign", 5, "v2")
	for _, c := range []struct {
		file, content string
		status        Status
	}{
		{"app", "v1", Verified},
		{"renamed", "v1", Verified},
		{"app", "v2", Untrusted},
		{"app", "v3", Altered},
		{"other", "v3", Missing},
	} {
		finding := must(h.verifier().Artifacts(t.Context(), []string{writeFile(t, c.file, c.content)}))[0]
		if finding.Status != c.status || finding.Receipt != nil && finding.Statement.Predicate.Run.ID != "b-latest" {
			t.Errorf("%s with %s: got %+v", c.file, c.content, finding)
		}
	}
	if _, err := h.verifier().Artifacts(t.Context(), []string{os.DevNull}); err == nil {
		t.Error("a device passes for an artifact")
	}
}

func TestARefusedReceiptIsNotFiledAgainUnlessTheBranchMoved(t *testing.T) {
	h := newHistory(t)
	refusal := errors.New("protected")
	tries := 0
	store := Store{Repo: h.repo, Tip: h.repo.TipIfAny, Move: func(context.Context, string, string, string) error {
		tries++
		return refusal
	}}
	if err := store.File(t.Context(), sealed(t, ourKey)); !errors.Is(err, refusal) || tries != 1 {
		t.Errorf("got %v after %d tries", err, tries)
	}
}
