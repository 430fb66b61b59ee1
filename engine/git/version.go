package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// oldestMergingVersion is the first git that merges without a work tree, by merge-tree --write-tree.
var oldestMergingVersion = []int{2, 38}

// CheckVersion says why the installed git cannot merge, or returns nil.
func CheckVersion(ctx context.Context) error {
	printed, err := Repo{}.run(ctx, "version")
	if err != nil {
		return err
	}
	return checkVersion(printed)
}

// mergeTree merges without a work tree.
// A run may have started on a machine with a newer git, so after a failure the version is checked here too.
func (r Repo) mergeTree(ctx context.Context, args ...string) (string, error) {
	out, err := r.run(ctx, append([]string{"merge-tree", "--write-tree"}, args...)...)
	// A conflict is an error too, but it comes with output.
	if err == nil || out != "" {
		return out, err
	}
	if tooOld := CheckVersion(ctx); tooOld != nil {
		return "", tooOld
	}
	return "", err
}

func checkVersion(printed string) error {
	version := strings.TrimPrefix(printed, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("git gives its version as %.100q, which Sluice cannot read", printed)
	}
	if slices.Compare([]int{major, minor}, oldestMergingVersion) < 0 {
		return fmt.Errorf("git %s is too old: merges and pull requests need git %d.%d or later; on Ubuntu 22.04, ppa:git-core/ppa has it",
			version, oldestMergingVersion[0], oldestMergingVersion[1])
	}
	return nil
}
