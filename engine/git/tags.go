package git

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"
)

const tagRefs = "refs/tags/"

// Tags returns the sorted names of the tags, but for those that are not valid UTF-8. The list is never nil.
func (r Repo) Tags(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "for-each-ref", "--format=%(refname)", tagRefs)
	if err != nil {
		return nil, err
	}
	tags := []string{}
	for line := range strings.Lines(out) {
		if utf8.ValidString(line) {
			tags = append(tags, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), tagRefs))
		}
	}
	slices.Sort(tags)
	return tags, nil
}

// TaggedCommit returns the commit that a tag leads to, through any annotated tags.
// It returns "" for a tag that is gone, and for the tag of a tree or a file.
func (r Repo) TaggedCommit(ctx context.Context, tag string) (string, error) {
	request := tagRefs + tag + "^{commit}\n"
	out, _, err := r.read(ctx, strings.NewReader(request), longestHeader+len(request), "cat-file", "--batch-check")
	if err != nil {
		return "", err
	}
	// The answer is "ID commit SIZE", or "NAME missing".
	fields := strings.Fields(string(out))
	if len(fields) != 3 || fields[1] != "commit" {
		return "", nil
	}
	return fields[0], nil
}

// EmptyTree returns the id of the tree that has no files. It depends on the repository's hash function.
func (r Repo) EmptyTree(ctx context.Context) (string, error) {
	return r.WriteObject(ctx, "tree", nil)
}
