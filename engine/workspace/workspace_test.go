package workspace_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/workspace"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

const runID = "run1"

// fixture is a workspace of a real repository, which has the files .gitignore and main.go. *.log are byproducts.
type fixture struct {
	*workspace.Workspace
	t      *testing.T
	home   home.Dir
	origin *flow.Origin
	repo   git.Repo
	// head is the repository's commit, and baseTree is the tree that the workspace started with.
	head, baseTree string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newFixture describes a workspace, and does not create it.
func newFixture(t *testing.T, kind templates.Workspace) *fixture {
	t.Parallel()
	project := must(filepath.EvalSymlinks(t.TempDir()))
	f := &fixture{t: t, home: home.Dir(t.TempDir())}
	f.origin = &flow.Origin{Project: project, Workspace: flow.Workspace{Kind: kind, Owner: runID}}
	f.check(f.home.Create())
	f.check(os.MkdirAll(f.home.Run(runID), home.Private))
	f.writeIn(project, ".gitignore", "build/\ncache/\n.env\n")
	f.writeIn(project, "main.go", "first")
	f.check(git.Init(t.Context(), project, "First"))
	f.repo = must(git.Find(t.Context(), project))
	f.head = must(f.repo.Tip(t.Context(), "main"))
	f.reopen()
	return f
}

func newWorktree(t *testing.T) *fixture {
	f := newFixture(t, templates.Worktree)
	f.baseTree = must(f.Create(t.Context(), f.start())).Tree
	f.snapshot() // As before a run's first step.
	return f
}

// reopen forgets all that is in memory, as after a crash.
func (f *fixture) reopen() {
	if f.Workspace != nil {
		f.Unlock()
	}
	f.Workspace = workspace.New(f.home, f.origin, []string{"*.log"})
	f.Dir = workspace.Dir(f.home, f.origin)
}

func (f *fixture) start() workspace.Start {
	return workspace.Start{Commit: f.head, Clone: pool.Clone{Branch: "main", Head: f.head}, Scope: pool.Tracked}
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) writeIn(dir, name, content string) {
	f.t.Helper()
	f.check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	f.check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

type files map[string]string

// step writes files as a step of some kind does, and returns the snapshot after it.
func (f *fixture) step(kind workspace.Activity, written files) flow.Snapshot {
	f.t.Helper()
	f.Enter(kind)
	for name, content := range written {
		f.writeIn(f.Dir, name, content)
	}
	f.Leave(kind)
	return f.snapshot()
}

func (f *fixture) snapshot() flow.Snapshot { return must(f.Snapshot(f.t.Context())) }

// expectFiles checks the content of some files of the workspace. "" stands for a file that is missing.
func (f *fixture) expectFiles(want files) {
	f.t.Helper()
	for name, content := range want {
		if got, _ := os.ReadFile(filepath.Join(f.Dir, name)); string(got) != content {
			f.t.Errorf("%s holds %q, want %q", name, got, content)
		}
	}
}

func (f *fixture) expectTree(tree, want string) {
	f.t.Helper()
	names := slices.Sorted(maps.Keys(must(f.Repository().Blobs(f.t.Context(), tree))))
	if got := strings.Join(names, " "); got != want {
		f.t.Errorf("the tree has %s, want %s", got, want)
	}
}

func TestAWorktreeStartsAtItsCommitWithCopiesAndSetup(t *testing.T) {
	f := newFixture(t, templates.Worktree)
	f.writeIn(f.origin.Project, "main.go", "unsaved")
	f.writeIn(f.origin.Project, ".env", "copied")
	start := f.start()
	start.Copies = []string{".env"}
	start.Setup = func([]string) error {
		f.writeIn(f.Dir, "installed", "yes")
		return nil
	}
	tree := must(f.Create(t.Context(), start)).Tree
	f.expectFiles(files{"main.go": "first", ".env": "copied", "installed": "yes"})
	if got := f.snapshot(); got.Tree != tree || got.Commit != f.head {
		t.Errorf("setup changed the snapshot to %+v", got)
	}
}

func TestARunInPlaceStartsWithUncommittedWorkAndLeavesTheIndexAlone(t *testing.T) {
	f := newFixture(t, templates.InPlace)
	f.writeIn(f.Dir, "draft.go", "new")
	f.writeIn(f.Dir, "old.log", "noise")
	f.expectTree(must(f.Create(t.Context(), workspace.Start{})).Tree, ".gitignore draft.go main.go")
	if tracked := must(f.repo.Tracked(t.Context())); len(tracked) != 2 {
		t.Errorf("the user's index has %v", tracked)
	}
	f.check(f.Reclaim(t.Context(), true))
	f.expectFiles(files{"main.go": "first", "draft.go": "new"})
}

func TestASnapshotHoldsTheWorkAndNoByproducts(t *testing.T) {
	f := newWorktree(t)
	f.check(os.Remove(filepath.Join(f.Dir, "main.go")))
	snapshot := f.step(workspace.Editing, files{"src/new.go": "new", "out.log": "noise", "build/app": "ignored"})
	f.expectTree(snapshot.Tree, ".gitignore src/new.go")
	if diff := must(f.Diff(t.Context(), f.baseTree, snapshot.Tree)); len(diff.Files) != 2 || !slices.Equal(diff.Deleted, []string{"main.go"}) {
		t.Errorf("the diff is %+v", diff)
	}
	f.reopen()
	if again := f.snapshot(); again != snapshot {
		t.Errorf("with nothing changed, the snapshot went from %+v to %+v", snapshot, again)
	}
}

func TestWhatACheckCreatesStaysOutUntilAnotherStepWritesIt(t *testing.T) {
	f := newWorktree(t)
	f.expectTree(f.step(workspace.Checking, files{"coverage": "80"}).Tree, ".gitignore main.go")
	f.reopen()
	f.expectTree(f.step(workspace.Editing, files{"new.go": "new"}).Tree, ".gitignore main.go new.go")
	f.expectTree(f.step(workspace.Editing, files{"coverage": "rewritten"}).Tree, ".gitignore coverage main.go new.go")
}

func TestRestoreUndoesAStepAndSwitchRedoesIt(t *testing.T) {
	f := newWorktree(t)
	f.check(f.Mark("1"))
	// The step hides a file, which comes to light only once .gitignore is restored.
	after := f.step(workspace.Editing, files{"main.go": "spoilt", "new.go": "new", ".gitignore": "hidden\n", "hidden": "secret"})
	f.check(f.Restore(t.Context(), f.baseTree, "1"))
	f.expectFiles(files{"main.go": "first", "new.go": "", "hidden": ""})
	if !f.Repository().Contains(t.Context(), workspace.Ref(runID), after.Commit) {
		t.Error("what was undone is in no snapshot")
	}
	f.check(f.Switch(t.Context(), after.Tree))
	f.expectFiles(files{"main.go": "spoilt", "new.go": "new"})
}

func TestWhatIsSetAsideComesBackInThePlaceOfAMergesBuild(t *testing.T) {
	f := newWorktree(t)
	f.step(workspace.Checking, files{"coverage": "own"})
	own := f.step(workspace.Editing, files{"build/app": "own", "build/kept": "own", "cache/a": "own", "out.log": "own"})
	f.check(f.AddToBaseline([]string{"build/kept"}))
	f.Spared = []string{"cache"}

	f.check(f.SetAside(t.Context()))
	f.expectFiles(files{"main.go": "first", "build/kept": "own", "cache/a": "own", "build/app": "", "out.log": "", "coverage": ""})
	f.check(f.SetCacheAside([]string{"cache"}))
	f.expectFiles(files{"cache/a": ""})

	f.step(workspace.Editing, files{"build/first-try": "merge"})
	f.check(f.SetAside(t.Context()))
	f.expectFiles(files{"build/first-try": ""})

	f.step(workspace.Editing, files{"main.go": "combined", "build/app": "merge", "build/extra": "merge", "cache/b": "merge"})
	f.reopen()
	f.Spared = []string{"cache"}
	f.check(f.BringBack(t.Context(), own.Tree))
	f.expectFiles(files{"main.go": "first", "build/app": "own", "build/kept": "own", "cache/a": "own", "out.log": "own", "coverage": "own"})
	f.expectFiles(files{"build/extra": "", "cache/b": ""})
	f.expectTree(f.snapshot().Tree, ".gitignore main.go")
}

func TestACacheBeyondALinkIsLeftWhereItIs(t *testing.T) {
	f := newWorktree(t)
	outside := t.TempDir()
	f.writeIn(outside, "cache/a", "outside")
	f.check(os.Symlink(outside, filepath.Join(f.Dir, "link")))
	tree := f.snapshot().Tree
	f.check(f.SetAside(t.Context()))
	f.check(f.SetCacheAside([]string{"link/cache"}))
	f.expectFiles(files{"link/cache/a": "outside"})
	f.check(f.BringBack(t.Context(), tree))
	f.expectFiles(files{"link/cache/a": "outside"})
}

func TestReclaimKeepsTheLastFilesUntilTheRunIsForgotten(t *testing.T) {
	f := newWorktree(t)
	dir := f.Dir
	f.writeIn(dir, "late.go", "late")
	f.reopen()
	for range 2 {
		f.check(f.Reclaim(t.Context(), true))
		f.reopen()
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || !f.IsReclaimed() {
		t.Errorf("the worktree is still there: %v", err)
	}
	f.expectTree(f.Kept(t.Context(), ""), ".gitignore late.go main.go")
	f.check(f.Forget(t.Context()))
	if kept := f.Kept(t.Context(), ""); kept != "" {
		t.Errorf("the ref still keeps %s", kept)
	}
}
