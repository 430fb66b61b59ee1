// Package workspace makes the places where runs work, and snapshots them.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/templates"
)

// GitStep is the step number that marks the git processes of a workspace.
const GitStep = -1

// Workspace is where one run, and the workflows that share its files, work. It is not safe for concurrent use.
type Workspace struct {
	flow.Workspace
	// Spared lists the paths, from Dir, that SetAside leaves where they are.
	Spared []string
	// Dir is where steps start.
	Dir string
	// Download, if it is set, gets the content of the files that a tree or commit keeps in Git LFS.
	Download   func(ctx context.Context, revision string) error
	home       home.Dir
	project    string
	byproducts []string

	repo, checkout git.Repo
	last           flow.Snapshot
	// isIndexCurrent is set once last is known to be what the index holds.
	isIndexCurrent bool
	generated      generatedFiles
	written        written
	// checkedOut is when the files were written, until the index has been written later.
	checkedOut time.Time
}

// Dir returns where the steps of a run start.
func Dir(dir home.Dir, origin *flow.Origin) string {
	switch w := origin.Workspace; w.Kind {
	case templates.InPlace:
		return origin.Project
	case templates.Worktree:
		return filepath.Join(dir.Workspace(w.Owner), w.Prefix)
	case templates.NoWorkspace:
	}
	return dir.Workspace(origin.Workspace.Owner)
}

// RemoteCredential is the secret that a remote project is fetched with. No workflow can name it.
const RemoteCredential = "SLUICE_REMOTE_CREDENTIAL"

// Mirror returns the copy of a remote project, or nil for a local one.
func Mirror(dir home.Dir, project string, secrets map[string]string) *git.Mirror {
	if !home.IsRemote(project) {
		return nil
	}
	return &git.Mirror{Dir: dir.Folder(project), URL: project, Credential: secrets[RemoteCredential]}
}

// New describes the workspace of a run. New files that match byproducts stay out of its tree.
func New(dir home.Dir, origin *flow.Origin, byproducts []string) *Workspace {
	return &Workspace{
		Workspace:  origin.Workspace,
		Dir:        Dir(dir, origin),
		home:       dir,
		project:    dir.Folder(origin.Project),
		byproducts: byproducts,
	}
}

// Ref returns the ref that keeps the snapshots of a workspace.
func Ref(owner string) string { return "refs/sluice/runs/" + owner }

// locate returns the user's checkout, and aims the private index at the workspace.
func (w *Workspace) locate(ctx context.Context) (git.Repo, error) {
	checkout, err := git.Find(ctx, w.project)
	if err != nil {
		return checkout, fmt.Errorf("%s: %w", w.project, err)
	}
	checkout.Mark = proc.MarkOf(w.Owner, GitStep)
	repo := checkout
	repo.Index = w.home.Index(w.Owner)
	if w.Kind == templates.Worktree {
		repo.WorkTree = w.home.Workspace(w.Owner)
	}
	// Only the run's driver comes here, so any lock is a dead process's.
	unlocker := checkout
	unlocker.Index = repo.Index
	if err := unlocker.Unlock(ctx, Ref(w.Owner)); err != nil {
		return checkout, err
	}
	w.repo = repo
	w.checkout = checkout
	w.checkout.Mark = proc.NoMark
	return checkout, nil
}

// Checkout returns the user's own. A git that is started in it is never killed, which could leave it half changed.
func (w *Workspace) Checkout() git.Repo { return w.checkout }

// CheckSandbox says why steps in this workspace cannot be confined, or returns nil.
func (w *Workspace) CheckSandbox() error {
	if state, _ := filepath.EvalSymlinks(string(w.home)); w.Kind == templates.InPlace && sandbox.Contains(w.Root(), state) {
		return errors.New("Sluice's state is within the checkout") //nolint:staticcheck // It starts with a name.
	}
	return sandbox.Check(w.Kind == templates.InPlace)
}

// Root returns the top of the workspace, which Dir is in.
func (w *Workspace) Root() string { return cmp.Or(w.repo.WorkTree, w.Dir) }

// Kept returns the commit of the workspace's last snapshot, which was taken as it was reclaimed. Without one, it returns known.
func (w *Workspace) Kept(ctx context.Context, known string) string {
	checkout, err := w.locate(ctx)
	if err != nil {
		return known
	}
	commit, _, _ := checkout.Resolve(ctx, Ref(w.Owner)) // Someone may have dropped the ref.
	return cmp.Or(commit, known)
}

// Create makes the workspace afresh, and returns its tree. A worktree starts at a commit, and setup runs last in it.
func (w *Workspace) Create(ctx context.Context, commit string, copies []string, setup func() error) (string, error) {
	if w.Kind == templates.NoWorkspace {
		if err := os.MkdirAll(w.Dir, home.Private); err != nil {
			return "", err
		}
		return "", os.RemoveAll(w.home.Reclaimed(w.Owner))
	}
	checkout, err := w.locate(ctx)
	if err != nil {
		return "", err
	}
	w.last = flow.Snapshot{}
	w.isIndexCurrent = false
	w.generated = generatedFiles{file: w.home.GeneratedFiles(w.Owner)}
	w.last.Commit = commit
	if w.Kind == templates.InPlace {
		w.last, err = Capture(ctx, checkout, w.repo.Index, w.Prefix, w.byproducts)
	} else {
		w.last.Tree, err = checkout.TreeOf(ctx, commit)
	}
	if err != nil {
		return "", err
	}
	if err := checkout.SetRef(ctx, Ref(w.Owner), w.last.Commit); err != nil {
		return "", err
	}
	base := w.last.Tree
	if w.Kind == templates.Worktree {
		err = w.checkOut(ctx, checkout, copies, setup)
	}
	return base, err
}

func (w *Workspace) checkOut(ctx context.Context, checkout git.Repo, copies []string, setup func() error) error {
	if err := sandbox.RemoveAll(w.repo.WorkTree); err != nil {
		return err
	}
	if err := w.forgetLeftovers(); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(w.generated.file), os.RemoveAll(w.home.Reclaimed(w.Owner))); err != nil {
		return err
	}
	if err := w.provideContent(ctx, w.last.Commit); err != nil {
		return err
	}
	guard := flock.New(w.home.WorktreeLock())
	if err := guard.Lock(); err != nil {
		return fmt.Errorf("locking the list of worktrees: %w", err)
	}
	// If git knows the name from the state directory that a backup was made of, it would pick another.
	stale := os.RemoveAll(filepath.Join(checkout.CommonDir, "worktrees", w.Owner))
	index, err := checkout.AddWorktree(ctx, w.repo.WorkTree, w.last.Commit)
	if err := errors.Join(stale, err, guard.Close()); err != nil {
		return err
	}
	w.checkedOut = time.Now()
	w.written = written{}
	if err := w.repo.SeedIndex(index); err != nil {
		return err
	}
	if err := w.copyMissing(copies); err != nil {
		return err
	}
	if setup == nil {
		return nil
	}
	// What setup creates is no more the run's work than what a check creates.
	w.Enter(Checking)
	err = setup()
	w.Leave(Checking)
	if err == nil {
		_, err = w.Snapshot(ctx)
	}
	return err
}
