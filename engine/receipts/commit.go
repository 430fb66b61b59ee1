package receipts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/git"
)

// header carries a receipt within the commit that it is about. So the two land in one step, and every clone has both.
const header = "sluice-receipt "

// Binding names a commit as it is without its receipt. SHA256 covers every byte, and the rest tells what differs.
type Binding struct {
	SHA256  string   `json:"sha256"`
	Parents []string `json:"parents"`
	Author  string   `json:"author"`
	Message string   `json:"message_sha256"`
}

// commit is a commit object, taken apart.
type commit struct {
	Binding
	tree, subject string
	// headers and message make up the object, but for its receipt.
	headers, message []byte
	// envelope is the receipt, which counts only as the last header.
	envelope Envelope
	// hasOtherReceipt says that an earlier header holds a receipt.
	hasOtherReceipt bool
}

func parseCommit(object []byte) commit {
	var c commit
	c.headers, c.message, _ = bytes.Cut(object, []byte("\n\n"))
	if last := bytes.LastIndexByte(c.headers, '\n'); last >= 0 && bytes.HasPrefix(c.headers[last+1:], []byte(header)) {
		c.envelope = c.headers[last+1+len(header):]
		c.headers = c.headers[:last]
	}
	for line := range strings.SplitSeq(string(c.headers), "\n") {
		key, value, _ := strings.Cut(line, " ")
		switch {
		case key == "tree" && c.tree == "":
			c.tree = value
		case key == "parent" && c.Author == "":
			c.Parents = append(c.Parents, value)
		case key == "author" && c.Author == "":
			c.Author = value
		case key+" " == header:
			c.hasOtherReceipt = true
		}
	}
	c.subject, _, _ = strings.Cut(string(c.message), "\n")
	withoutReceipt := slices.Concat(c.headers, []byte("\n\n"), c.message)
	c.SHA256 = fmt.Sprintf("%x", sha256.Sum256(withoutReceipt))
	c.Message = fmt.Sprintf("%x", sha256.Sum256(c.message))
	return c
}

// differences says how a commit is not the one that a statement is about, or returns "".
func (c commit) differences(statement *Statement) string {
	signed := statement.Predicate.Commit
	if signed == nil {
		return "it carries the receipt of a deploy"
	}
	var parts []string
	if _, hasTree := statement.has("gitTree", c.tree); !hasTree {
		parts = append(parts, "files")
	}
	if !slices.Equal(signed.Parents, c.Parents) {
		parts = append(parts, "parents")
	}
	if signed.Author != c.Author {
		parts = append(parts, "author")
	}
	if signed.Message != c.Message {
		parts = append(parts, "message")
	}
	if len(parts) == 0 && signed.SHA256 != c.SHA256 {
		parts = append(parts, "committer or date")
	}
	if len(parts) == 0 {
		return ""
	}
	return "it differs in its " + strings.Join(parts, ", ") + " from the commit that its receipt was signed for"
}

// SignCommit returns a commit that is the same as another, but for a receipt which binds all of it.
func (k *Key) SignCommit(ctx context.Context, repo git.Repo, unsigned string, evidence Evidence) (string, Envelope, error) {
	object, err := repo.ReadObject(ctx, unsigned, Largest/4)
	if err != nil {
		return "", nil, err
	}
	c := parseCommit(object)
	evidence.Commit = &c.Binding
	envelope, err := k.Seal(ctx, []Subject{TreeSubject(c.tree)}, evidence)
	if err != nil {
		return "", nil, err
	}
	signed, err := repo.WriteObject(ctx, "commit", slices.Concat(c.headers, []byte("\n"+header), envelope, []byte("\n\n"), c.message))
	return signed, envelope, err
}

// Carried returns the envelopes that some commits carry, unchecked.
func Carried(ctx context.Context, repo git.Repo, commits ...string) (envelopes []Envelope, err error) {
	err = repo.ReadObjects(ctx, commits, Largest, func(_ string, object []byte) error {
		if envelope := parseCommit(object).envelope; isAsSealed(envelope) {
			envelopes = append(envelopes, envelope)
		}
		return nil
	})
	return envelopes, err
}
