package git

import (
	"context"
	"strings"
)

// Ignored lists every ignored file of the work tree. A repository within it is listed as one folder.
func (r Repo) Ignored(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	return splitAtNul(out), err
}

// Untracked lists what the index lacks, ignored or not. A folder with no tracked file in it is listed once, without its contents.
func (r Repo) Untracked(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return nil, err
	}
	names := splitAtNul(out)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	return names, nil
}
