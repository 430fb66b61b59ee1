package git

import (
	"context"
	"fmt"
	"strings"

	"sluice/lazy"
)

var wholeCommitID = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// ResolveName is Resolve for a name that comes from a person or a trigger.
// It refuses a name that stands for two things, where git would silently take one of them.
func (r Repo) ResolveName(ctx context.Context, name string) (commit, branch string, err error) {
	if wholeCommitID().MatchString(name) {
		// Anyone who can push can name a branch after a commit. The suffix keeps Resolve from taking that branch.
		commit, _, err := r.Resolve(ctx, name+"^{object}")
		if err != nil {
			return "", "", fmt.Errorf("%q is not a commit of this repository", name)
		}
		return commit, "", nil
	}
	if r.IsAmbiguous(ctx, name) || r.isAmbiguousInMirror(ctx, name) {
		plain := name
		if i := strings.IndexAny(name, "~^"); i >= 0 {
			plain = name[:i]
		}
		return "", "", fmt.Errorf("%q is ambiguous, since more than one branch, tag or commit has that name; "+
			"write refs/heads/%[2]s for the branch, refs/tags/%[2]s for the tag, or a commit's whole id", name, plain)
	}
	return r.Resolve(ctx, name)
}

var shortCommitID = lazy.Regexp(`^[0-9a-f]{4,}$`)

// isAmbiguousInMirror reports whether a branch of a mirror shares its name with a tag or a commit.
// Git cannot tell, because a mirror keeps its branches where git does not look for them.
func (r Repo) isAmbiguousInMirror(ctx context.Context, name string) bool {
	if !r.isMirror {
		return false
	}
	if _, err := r.Tip(ctx, name); err != nil {
		return false
	}
	_, tagErr := r.run(ctx, "show-ref", "--verify", "--quiet", "refs/tags/"+strings.TrimPrefix(name, "refs/tags/"))
	if tagErr == nil {
		return true
	}
	return shortCommitID().MatchString(name) && r.Has(ctx, name)
}
