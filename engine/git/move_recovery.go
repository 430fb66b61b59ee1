package git

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/proc"
)

// SettleMove finishes or undoes a move of a branch that a crash cut off. If there is none, it costs one look at a file.
func (r Repo) SettleMove(ctx context.Context) error {
	if _, err := os.Stat(r.journalPath()); err != nil {
		return nil // Without a journal, no move is under way.
	}
	lock := r.moveLock()
	defer lock.Close()
	isOurs, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("locking the journal of the move: %w", err)
	}
	if !isOurs {
		return nil // Whoever holds the lock is alive, and settles the move.
	}
	return r.settleLostMove(context.WithoutCancel(ctx))
}

// settleLostMove is SettleMove for a caller who holds the lock.
func (r Repo) settleLostMove(ctx context.Context) error {
	journal, err := os.ReadFile(r.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	m := r.newMove()
	if err := json.Unmarshal(journal, m); err != nil {
		return fmt.Errorf("reading the journal of the move: %w", err)
	}
	if err := proc.End(m.repo.Mark); err != nil {
		return err
	}
	if err := m.findCheckouts(ctx); err != nil {
		return err
	}
	return m.settle(ctx)
}

// settle ends a move that failed or was cut off. The branch decides: its checkouts end up wholly where it is.
func (m *move) settle(ctx context.Context) error {
	if m.Stage == movingBranch {
		m.removeStaleRefLocks()
	}
	tip, err := m.repo.TipIfAny(ctx, m.Branch)
	if err != nil {
		return err
	}
	if m.Stage == movingBranch && tip != m.From && m.repo.Contains(ctx, tip, m.To) {
		return m.finish(ctx)
	}
	for _, checkout := range m.checkouts {
		if m.Stage != checking {
			if err := checkout.undoFiles(ctx, m.From, m.To); err != nil {
				return err
			}
		}
		if err := checkout.unlock(); err != nil {
			return err
		}
	}
	return os.Remove(m.repo.journalPath())
}

// removeStaleRefLocks removes what a git left that was killed while it wrote the branch.
// A lock that is older than that stage, or that names another commit, is someone else's.
// A live git holds its lock only for a moment.
func (m *move) removeStaleRefLocks() {
	const moment = time.Second
	journal, err := os.Stat(m.repo.journalPath())
	if err != nil {
		return
	}
	branchLock := filepath.Join(m.repo.CommonDir, "refs/heads", m.Branch+".lock")
	headLock := filepath.Join(m.repo.GitDir, "HEAD.lock")
	for _, path := range []string{branchLock, headLock} {
		lock, err := os.Stat(path)
		if err != nil || lock.ModTime().Before(journal.ModTime()) {
			continue
		}
		time.Sleep(min(moment, moment-time.Since(lock.ModTime())))
		now, err := os.Stat(path)
		if err != nil || !now.ModTime().Equal(lock.ModTime()) {
			continue
		}
		if text, err := os.ReadFile(path); err == nil && strings.HasPrefix(m.To+"\n", string(text)) {
			_ = os.Remove(path) // If it stays, the next move names it.
		}
	}
}

// undoFiles takes back what a move wrote into a checkout, whose own index is still as it was. What a person has edited since is kept.
func (c checkout) undoFiles(ctx context.Context, from, to string) error {
	changes, err := c.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	// A move writes no path that has staged work.
	staged, err := c.run(ctx, "diff-index", "--cached", "--name-only", "--no-renames", "-z", from)
	if err != nil {
		return err
	}
	isStaged := setOf(splitAtNul(staged))
	changes = slices.DeleteFunc(changes, func(change FileChange) bool { return isStaged[change.Path] })

	differsFromOld, err := c.differing(ctx, "")
	if err != nil {
		return err
	}
	differsFromNew, err := c.differing(ctx, to)
	if err != nil {
		return err
	}
	for _, change := range changes {
		isUntouched := !change.IsAdded && !differsFromOld[change.Path]
		if change.IsDeleted || isUntouched {
			continue
		}
		if !differsFromNew[change.Path] || c.isHalfWritten(ctx, to, change.Path) {
			c.removeWritten(change.Path)
		}
	}
	var missing []string
	for _, change := range changes {
		if _, info := c.occupant(change.Path); info == nil && differsFromOld[change.Path] {
			missing = append(missing, change.Path)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return c.stream(ctx, nulSeparated(missing), nil, "checkout-index", "-z", "--stdin")
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// differing returns the files that are not as a commit has them, or with "" as the checkout's index has them.
func (c checkout) differing(ctx context.Context, commit string) (map[string]bool, error) {
	draft, err := c.draft()
	if err != nil {
		return nil, err
	}
	if commit != "" {
		if _, err := draft.run(ctx, "read-tree", "--reset", "--no-recurse-submodules", commit); err != nil {
			return nil, err
		}
	}
	if err := draft.Refresh(ctx); err != nil {
		return nil, err
	}
	names, err := draft.run(ctx, "diff-files", "-z", "--name-only", "--no-renames", "--ignore-submodules")
	return setOf(splitAtNul(names)), err
}

// isHalfWritten reports whether a path holds the start of what a commit has there, or nothing yet.
func (c checkout) isHalfWritten(ctx context.Context, commit, name string) bool {
	at, info := c.occupant(name)
	if info == nil {
		return true
	}
	if at != name || !info.Mode().IsRegular() {
		return false
	}
	written, err := os.ReadFile(filepath.Join(c.WorkTree, name))
	if err != nil {
		return false
	}
	if len(written) == 0 {
		return true
	}
	start, _, err := c.read(ctx, nil, len(written), "cat-file", "--filters", commit+":"+name)
	return err == nil && bytes.Equal(start, written)
}

// removeWritten removes a file, and the folders that this leaves empty. It follows no link.
func (c checkout) removeWritten(name string) {
	at, info := c.occupant(name)
	if info != nil && at != name {
		return
	}
	if info == nil {
		at = filepath.Dir(at)
	}
	// A folder that still holds something cannot be removed, which ends the loop.
	for at != "." && os.Remove(filepath.Join(c.WorkTree, at)) == nil {
		at = filepath.Dir(at)
	}
}
