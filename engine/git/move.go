package git

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/lazy"

	"github.com/gofrs/flock"

	"sluice/engine/proc"
)

// ErrMoved says that a branch is no longer where it was.
var ErrMoved = errors.New("the branch has moved meanwhile")

// Obstacle is what keeps a branch from moving until a person clears it away.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

var heldLock = lazy.Regexp(`Unable to create '(.*\.lock)': File exists`)

func lockInTheWay(path string) error {
	return Obstacle(path + " is in the way; wait for the git that holds it, or remove it if none is running")
}

// obstacle turns a failure of git into an Obstacle. A lock has one remedy, whatever git was doing.
func obstacle(cause error, format string, args ...any) error {
	if lock := heldLock().FindStringSubmatch(cause.Error()); lock != nil {
		return lockInTheWay(lock[1])
	}
	return Obstacle(fmt.Sprintf(format, args...) + " (" + cause.Error() + ")")
}

// A move changes a checkout's files, the branch and the checkout's index, in that order, and no system call does all three.
// So it keeps a journal, and writing the branch is the one step that decides.
// After a crash, a move that had not written the branch is undone, and a move that had is finished.

// stage is how far a move has come.
type stage string

const (
	checking     stage = "checking"
	writingFiles stage = "writing files"
	movingBranch stage = "moving the branch"
)

// move is one move of a branch. Its exported fields are the journal.
type move struct {
	Branch    string `json:"branch"`
	From      string `json:"from"`
	To        string `json:"to"`
	Stage     stage  `json:"stage"`
	repo      Repo
	checkouts []checkout
}

func (r Repo) journalPath() string { return filepath.Join(r.CommonDir, "sluice-move.json") }

// moveLock is held by the one process that moves a branch of the repository. The system frees it if that process dies.
func (r Repo) moveLock() *flock.Flock {
	return flock.New(filepath.Join(r.CommonDir, "sluice-move.flock"))
}

// newMove marks the move's git processes, so that none is still writing when a lost move is settled.
func (r Repo) newMove() *move {
	r.Mark = proc.MarkOf(r.journalPath(), 0)
	return &move{repo: r}
}

// MoveBranch moves a branch if it still stands at from. A checkout of it moves along and keeps its
// staged and unsaved work; if it cannot, nothing moves.
func (r Repo) MoveBranch(ctx context.Context, branch, from, to string) error {
	lock := r.moveLock()
	defer lock.Close()
	if err := awaitLock(ctx, lock); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.settleLostMove(ctx); err != nil {
		return obstacle(err, "an earlier update of the checkout was cut off, and cannot be put right")
	}
	tip, err := r.Tip(ctx, branch)
	if err != nil {
		return err
	}
	if tip != from {
		return ErrMoved
	}
	if err := r.checkNotRebasing(ctx, branch); err != nil {
		return err
	}
	m := r.newMove()
	m.Branch = branch
	m.From = from
	m.To = to
	if err := m.findCheckouts(ctx); err != nil {
		return err
	}
	if err := m.enter(checking); err != nil {
		return err
	}
	if err := m.advance(ctx); err != nil {
		// A move that failed half way must not leave its files and locks behind.
		settleErr := m.settle(ctx)
		return errors.Join(err, settleErr)
	}
	return m.finish(ctx)
}

// enter writes the journal, whole or not at all, before a stage begins.
func (m *move) enter(next stage) error {
	m.Stage = next
	path := m.repo.journalPath()
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewEncoder(file).Encode(m); err != nil {
		return fmt.Errorf("writing the journal of the move: %w", err)
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// advance writes the files of every checkout, and then the branch.
func (m *move) advance(ctx context.Context) error {
	for _, checkout := range m.checkouts {
		if err := checkout.lock(); err != nil {
			return err
		}
		if cause := checkout.checkSwitch(ctx, m.From, m.To); cause != nil {
			const disturbed = "the checkout of %s in %s has work that this would disturb; commit it, stash it or move it away"
			return obstacle(cause, disturbed, m.Branch, checkout.WorkTree)
		}
	}
	if err := m.enter(writingFiles); err != nil {
		return err
	}
	for _, checkout := range m.checkouts {
		if cause := checkout.switchFiles(ctx, m.From, m.To); cause != nil {
			return obstacle(cause, "the files of the checkout in %s could not be written", checkout.WorkTree)
		}
	}
	if err := m.enter(movingBranch); err != nil {
		return err
	}
	cause := m.repo.stream(ctx, nil, nil, "update-ref", "-m", "sluice", "refs/heads/"+m.Branch, m.To, m.From)
	if cause == nil {
		return nil
	}
	if tip, _ := m.repo.Tip(ctx, m.Branch); tip != m.From {
		return ErrMoved
	}
	return obstacle(cause, "%s cannot be written", m.Branch)
}

// finish gives each checkout its new index, once the branch has moved.
func (m *move) finish(ctx context.Context) error {
	for _, checkout := range m.checkouts {
		if err := checkout.adoptDraft(ctx, m.From, m.To); err != nil {
			return err
		}
		if err := checkout.unlock(); err != nil {
			return err
		}
	}
	return os.Remove(m.repo.journalPath())
}

// checkNotRebasing refuses while a rebase, which has detached its checkout, will yet set the branch.
func (r Repo) checkNotRebasing(ctx context.Context, branch string) error {
	worktrees, err := r.Path(ctx, "worktrees")
	if err != nil {
		return err
	}
	common := os.DirFS(filepath.Dir(worktrees))
	own, _ := fs.Glob(common, "rebase-*/head-name") // The patterns are valid.
	linked, _ := fs.Glob(common, "worktrees/*/rebase-*/head-name")
	for _, file := range append(own, linked...) {
		if name, _ := fs.ReadFile(common, file); strings.TrimSpace(string(name)) == "refs/heads/"+branch {
			return Obstacle("someone is rebasing " + branch + "; wait for them")
		}
	}
	return nil
}

// findCheckouts looks up the work trees that have the branch checked out.
func (m *move) findCheckouts(ctx context.Context) error {
	out, err := m.repo.run(ctx, "worktree", "list", "--porcelain")
	if err != nil {
		return err
	}
	for record := range strings.SplitSeq(out, "\n\n") {
		lines := strings.Split(record, "\n")
		if !slices.Contains(lines, "branch refs/heads/"+m.Branch) {
			continue
		}
		// A worktree whose folder is gone, or now leads to another repository, has nothing to keep up to date.
		found, err := Find(ctx, strings.TrimPrefix(lines[0], "worktree "))
		if err == nil && found.CommonDir == m.repo.CommonDir {
			found.Mark = m.repo.Mark
			found.maybeSparse = true
			m.checkouts = append(m.checkouts, checkout{Repo: found})
		}
	}
	return nil
}
