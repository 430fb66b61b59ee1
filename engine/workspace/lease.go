package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/clone"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// PoolOf returns the slots of a project.
func PoolOf(dir home.Dir, project string) pool.Pool {
	return pool.Pool{Dir: dir.Pool(project), Project: home.ShortName(project)}
}

func (w *Workspace) pool() pool.Pool { return PoolOf(w.home, w.project) }

// slotName returns the name of the slot that the run last had, or "".
func (w *Workspace) slotName() string {
	if w.Kind != templates.Worktree {
		return ""
	}
	name, _ := os.ReadFile(w.home.Slot(w.Owner)) // A run that has had no slot here has no such file.
	return string(name)
}

// ownSlot returns the slot that has the run's files, unlocked, or nil.
func (w *Workspace) ownSlot() *pool.Slot {
	name := w.slotName()
	if name == "" {
		return nil
	}
	if slot := w.pool().Slot(name); slot.Holder.Run == w.Owner {
		return slot
	}
	return nil
}

// Hold locks the run's slot, so that no other run takes it, and reports whether the run still has one.
func (w *Workspace) Hold() bool {
	// Another process has the lock only for as long as it takes to compact the slot, or to give it another holder.
	for w.slot == nil {
		slot := w.ownSlot()
		if slot == nil {
			return false
		}
		switch {
		case !slot.TryLock():
			time.Sleep(10 * time.Millisecond)
		case slot.Holder.Run == w.Owner:
			w.slot = slot
		default:
			slot.Unlock()
		}
	}
	return true
}

// lease gives the run a slot whose former holder has nothing left to lose. That is the run's last slot, if it can be had.
func (w *Workspace) lease(ctx context.Context, scope pool.Scope) error {
	if err := w.home.CreatePools(); err != nil {
		return err
	}
	// The lock of a slot that has been deleted guards nothing.
	w.Unlock()
	if w.Hold() && w.slot.Use == pool.Kept && w.hasReclaimedMark() {
		if err := w.evict(ctx, w.slot); err != nil {
			return err
		}
	}
	for w.slot == nil {
		slot, err := w.pool().Lease(scope, w.slotName())
		if err != nil {
			return err
		}
		if slot.Use == pool.Free || w.evict(ctx, slot) == nil {
			w.slot = slot
			break
		}
		// Its files cannot be saved, so they stay. Retention tries again, and says why it fails.
		slot.Use = pool.Leased
		err = slot.Save()
		slot.Unlock()
		if err != nil {
			return err
		}
	}
	if err := files.MakeFolder(filepath.Split(w.slot.Dir)); err != nil {
		return err
	}
	return os.MkdirAll(w.slot.Data(""), fs.ModePerm)
}

// Unlock frees the lock of the slot, and changes nothing else.
func (w *Workspace) Unlock() {
	if w.slot != nil {
		w.slot.Unlock()
		w.slot = nil
		w.forgetSnapshot()
	}
}

// IsLost reports whether the files of a worktree have gone while none of its steps was at work.
func (w *Workspace) IsLost() bool {
	if w.Kind != templates.Worktree || w.generated.worked != [2]bool{} {
		return false
	}
	return !w.Hold() || w.hasReclaimedMark() || isEmpty(w.slot.Dir)
}

// isEmpty is true of a folder that is missing, too.
func isEmpty(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// Use readies a worktree for a step. isExposed says that the run holds code which nobody has approved.
// It reports whether the run's cache paths have been removed, so that setup must run again.
func (w *Workspace) Use(ctx context.Context, isSandboxed, isExposed bool) (needsSetup bool, err error) {
	if w.Kind != templates.Worktree {
		return false, nil
	}
	if err := w.attach(ctx); err != nil {
		return false, err
	}
	slot := w.slot
	if slot.IsCompact {
		if err := w.expand(ctx); err != nil {
			return false, err
		}
	}
	if err := w.keepHandEdits(ctx); err != nil {
		return false, err
	}
	// A hook or a setting in .git is in no diff, and would run with all that this step can reach.
	if slot.IsTainted && !isSandboxed {
		if err := w.writeClone(ctx); err != nil {
			return false, err
		}
	}
	needsSetup = slot.HasLostCaches
	isTainted := slot.IsTainted || isSandboxed && isExposed
	if slot.Use == pool.Leased && slot.IsTainted == isTainted && !needsSetup {
		return false, nil
	}
	slot.Use = pool.Leased
	slot.IsTainted = isTainted
	slot.HasLostCaches = false
	return needsSetup, slot.Save()
}

// Release unlocks the slot of a run that is not at work, and then brings the pool back within its limits.
// use says what the run still needs the slot for. Nothing here can fail the run: at worst, a later run starts cold.
func (w *Workspace) Release(ctx context.Context, use pool.Use) {
	slot := w.slot
	if slot == nil {
		return
	}
	if slot.Use == pool.Leased && use == pool.Free {
		_ = sandbox.RemoveAll(slot.Data(backupDir))
	}
	w.noteIdle()
	w.noteOwnCommit()
	if slot.Use == pool.Leased || use == pool.Leased {
		slot.Use = use
		slot.UsedAt = time.Now()
		_ = slot.Save()
	}
	w.Unlock()
	if w.own.GitDir != "" {
		w.trim(ctx, slot.Scope)
	}
}

// trim gives up what a group of slots holds beyond its limits.
func (w *Workspace) trim(ctx context.Context, scope pool.Scope) {
	surplus := w.pool().Surplus(scope)
	whileIdle(surplus.Held, func(slot *pool.Slot) error {
		if holder := w.holderOf(slot); holder != nil && slot.Use == pool.Leased {
			return holder.compact(ctx)
		}
		return w.evict(ctx, slot)
	})
	whileIdle(surplus.Cached, dropCaches)
	whileIdle(surplus.Free, func(slot *pool.Slot) error { return w.remove(ctx, slot) })
}

// whileIdle does something to each slot that nobody has used since it was listed. A slot for which that fails stays as it is.
func whileIdle(slots []*pool.Slot, do func(*pool.Slot) error) {
	for _, slot := range slots {
		listed := slot.State
		if !slot.TryLock() {
			continue
		}
		if slot.UsedAt.Equal(listed.UsedAt) && slot.Use == listed.Use && slot.IsCompact == listed.IsCompact {
			_ = do(slot)
		}
		slot.Unlock()
	}
}

// holderOf returns the workspace of the run whose files are in a locked slot. It returns nil if there is no such run.
func (w *Workspace) holderOf(slot *pool.Slot) *Workspace {
	holder := slot.Holder
	if holder.Run == "" || !files.Exists(w.home.Run(holder.Run)) {
		return nil
	}
	described := flow.Workspace{Kind: templates.Worktree, Owner: holder.Run, Prefix: holder.Prefix}
	return &Workspace{Workspace: described, home: w.home, project: w.project, byproducts: holder.Byproducts, slot: slot}
}

// noteOwnCommit remembers that a step has committed in the workspace, for as long as a push of that commit may take to be seen.
func (w *Workspace) noteOwnCommit() {
	if head := clone.Head(w.slot.Dir); head != "" && head != w.slot.Clone.Head {
		_ = os.WriteFile(filepath.Join(w.pool().Dir, head+commitSuffix), []byte(w.Owner), 0o600)
	}
}

const commitSuffix = ".commit"

// RunsAt lists the runs of a project in whose workspace the git of a step stands, or last stood, at a commit.
func RunsAt(dir home.Dir, project, commit string) (runs []string) {
	slots := PoolOf(dir, project)
	for _, slot := range slots.InUse() {
		if slot.Holder.Run != "" && clone.Head(slot.Dir) == commit {
			runs = append(runs, slot.Holder.Run)
		}
	}
	if run, err := os.ReadFile(filepath.Join(slots.Dir, commit+commitSuffix)); err == nil {
		runs = append(runs, string(run))
	}
	return runs
}
