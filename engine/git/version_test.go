package git

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhichVersionsCanMerge(t *testing.T) {
	for printed, canMerge := range map[string]bool{
		"git version 2.34.1": false, "git version 2.37.1 (Apple Git-137.1)": false, "git version 2.4.11": false, "something else": false,
		"git version 2.38.0": true, "git version 2.39.5 (Apple Git-154)": true, "git version 2.100.0.rc1": true, "git version 3.0.0": true,
	} {
		if err := checkVersion(printed); (err == nil) != canMerge {
			t.Errorf("%s: got %v", printed, err)
		}
	}
}

// A run is checked on the machine that starts it, and a worker with an older git may take it.
func TestEveryMergeNamesAGitThatIsTooOld(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	if _, err := (Repo{WorkTree: dir}).run(ctx, "init", "--quiet"); err != nil {
		t.Fatal(err)
	}
	repo, err := Find(ctx, dir)
	if err != nil {
		t.Fatal(err)
	}
	current, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	script := `#!/bin/sh
case " $* " in
*" version ") echo git version 2.34.1 ;;
*" merge-tree "*) echo "usage: git merge-tree <base-tree> <branch1> <branch2>" >&2; exit 129 ;;
*) exec '` + current + `' "$@" ;;
esac
`
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	_, commitErr := repo.MergeCommit(ctx, "ours", "theirs", AuthorOf("Sluice"), "Merge")
	_, _, resultErr := repo.MergeResult(ctx, "ours", "theirs", "Merge")
	for _, err := range []error{commitErr, resultErr} {
		if !strings.Contains(fmt.Sprint(err), "git 2.34.1 is too old") {
			t.Errorf("got %v", err)
		}
	}
}
