package git

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestANameThatStandsForTwoThingsIsRefused(t *testing.T) {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		out, err := Repo{WorkTree: dir}.run(ctx, args...)
		check(err)
		return out
	}
	git("init", "--quiet", "--initial-branch=main")
	git("commit", "--quiet", "--allow-empty", "-m", "old")
	old := git("rev-parse", "HEAD")
	git("tag", "release")
	git("tag", "v1")
	git("commit", "--quiet", "--allow-empty", "-m", "new")
	newer := git("rev-parse", "HEAD")
	for _, branch := range []string{"release", old[:10], old} {
		git("branch", branch)
	}
	mirror := Mirror{Dir: filepath.Join(t.TempDir(), "mirror"), URL: dir}
	check(mirror.Fetch(ctx))

	for _, folder := range []string{dir, mirror.Dir} {
		repo, err := Find(ctx, folder)
		check(err)
		for _, name := range []string{"release", old[:10]} {
			if _, _, err := repo.ResolveName(ctx, name); err == nil || !strings.Contains(err.Error(), "is ambiguous") {
				t.Errorf("%s in %s: got %v", name, folder, err)
			}
		}
		// A whole id is the commit, whatever a branch is called.
		for name, want := range map[string]string{"main": newer, "v1": old, "refs/heads/release": newer, "refs/tags/release": old, old: old} {
			if commit, _, err := repo.ResolveName(ctx, name); commit != want || err != nil {
				t.Errorf("%s in %s: got %s, %v; want %s", name, folder, commit, err, want)
			}
		}
	}
}
