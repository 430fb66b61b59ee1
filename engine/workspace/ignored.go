package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"sync"

	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
)

// An agent's work is its diff. All else that it does to the workspace is undone, from a backup that is made before it starts.
const backupDir = "backup"

// ignoredGuard counts the agents that are at work. They share one backup, since a second would hold what the first agent has done.
type ignoredGuard struct {
	sync.Mutex
	agents int
	// atStart is how the files stood when the first of those agents started. byChecks lists the generated files that are to go when it ends.
	atStart, byChecks files.Stamps
	// isManifest picks the files that setup depends on, and afterSetup lists what it has left for the next snapshot to leave out.
	isManifest func(name string) bool
	afterSetup []untrackedFile
}

func backupOf(slot *pool.Slot) files.Backup {
	return files.Backup{Root: slot.Dir, Dir: filepath.Join(slot.Data(backupDir), "saved")}
}

// besideBackup returns the path of a file that comes and goes with a slot's backup.
func besideBackup(slot *pool.Slot, name string) string {
	return filepath.Join(slot.Data(backupDir), name)
}

// guardMark exists while an agent is at work, so that its doing is undone after a crash too.
func (w *Workspace) guardMark() string { return besideBackup(w.slot, "in-use") }

// GuardIgnored backs up the files outside the tree before an agent starts. It may be called while steps run.
func (w *Workspace) GuardIgnored(ctx context.Context, round Round) error {
	w.guard.Lock()
	defer w.guard.Unlock()
	if w.guard.agents == 0 {
		stamps, _, err := w.stampIgnored(ctx)
		if err != nil {
			return err
		}
		if err := w.backUp(stamps, round); err != nil {
			return err
		}
		w.guard.atStart = stamps
		if err := os.WriteFile(w.guardMark(), nil, 0o600); err != nil {
			return err
		}
	}
	w.guard.agents++
	return nil
}

// RestoreIgnored follows GuardIgnored, once the agent has ended. It may be called while steps run.
// It spares the agent's artifacts, and lists the other files that the agent had made, changed or removed. All paths lead from Dir.
func (w *Workspace) RestoreIgnored(ctx context.Context, artifacts []string) (dropped []string, err error) {
	w.guard.Lock()
	defer w.guard.Unlock()
	w.guard.agents = max(0, w.guard.agents-1)
	if w.slot == nil || !files.Exists(w.guardMark()) {
		return nil, nil
	}
	stamps, tree, err := w.stampIgnored(ctx)
	if err != nil {
		return nil, err
	}
	spared := files.NewLayout(nil)
	for _, name := range artifacts {
		spared.AddFile(path.Join(w.Prefix, name))
	}
	undone, err := backupOf(w.slot).Restore(stamps, func(name string) bool { return tree.Has(name) || spared.HasFile(name) })
	if err != nil {
		return nil, err
	}
	if err := w.clone().RepairHistory(ctx); err != nil {
		return nil, err
	}
	if err := w.endRound(artifacts); err != nil {
		return nil, err
	}
	for _, name := range undone {
		if stamps[name] != w.guard.atStart[name] && !sandbox.Contains(files.GitDir, name) {
			dropped = append(dropped, relative(w.Prefix, name))
		}
	}
	if w.guard.agents > 0 {
		return dropped, nil
	}
	return dropped, os.Remove(w.guardMark())
}

// UndoLostAgent is RestoreIgnored for an agent whose driver has died.
func (w *Workspace) UndoLostAgent(ctx context.Context) error {
	if !w.Hold() || !files.Exists(w.guardMark()) {
		return nil
	}
	if err := w.attach(ctx); err != nil {
		return err
	}
	_, err := w.RestoreIgnored(ctx, nil)
	return err
}

// stampIgnored stamps all that the next snapshot would leave out, and returns the layout of what it would take.
func (w *Workspace) stampIgnored(ctx context.Context) (files.Stamps, files.Layout, error) {
	tracked, untracked, err := w.repo.ListIndex(ctx)
	if err != nil {
		return nil, files.Layout{}, err
	}
	tree := files.NewLayout(tracked)
	for _, name := range without(untracked, w.Prefix, w.byproducts) {
		tree.AddFile(name)
	}
	strays, err := tree.Strays(w.slot.Dir, 0)
	if err != nil {
		return nil, tree, err
	}
	stamps, err := files.Scan(w.slot.Dir, append(strays, files.GitDir))
	for _, name := range w.clone().HistoryFiles() {
		delete(stamps, name)
	}
	return stamps, tree, err
}
