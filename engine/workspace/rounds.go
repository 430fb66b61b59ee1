package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"time"

	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
)

// The steps after an agent run its code. So an agent could have one version of a test write to node_modules, and take that version
// back in its next attempt. To prevent that, the backup from before the first agent is restored after every later agent too.
//
// Some files cannot be undone: a person's, those of a step with effects, and those of a step that will not run again.
// They are added to the backup. If a step wrote them, they are called old leftovers: files from code that an agent has replaced since.
// A check among old leftovers counts only once a merge has repeated it from clean.

// These files lie beside the backup.
const (
	// notesFile holds the backupNotes.
	notesFile = "notes.json"
	// keptFile lists the files that the backup is to take in before the next agent.
	keptFile = "kept"
	// effectsMark exists if a step with effects wrote some of those.
	effectsMark = "effects"
	// oldLeftoversMark exists once the backup has taken in what an agent's earlier code wrote.
	oldLeftoversMark = "old-leftovers"
	// idleMark has the time at which the run last stopped working.
	idleMark = "idle"
)

// Round describes the moment at which an agent starts.
type Round struct {
	// LeadsToReceipt is set if the checks that follow may be named in a receipt. Otherwise only the agent's own doing is undone.
	LeadsToReceipt bool
	// LastStanding is when the last step ended that has succeeded, and that no loop has taken back.
	LastStanding time.Time
}

// backupNotes says how a workspace stood when its backup was made.
type backupNotes struct {
	LastStanding time.Time
	// Generated holds the files that setup and checks had made, and that are not ignored.
	Generated files.Stamps
	// Manifests is the content of manifestsFile.
	Manifests []byte
}

func readNotes(slot *pool.Slot) (notes backupNotes, exist bool) {
	data, _ := os.ReadFile(besideBackup(slot, notesFile)) // Before the first agent there are none.
	exist = json.Unmarshal(data, &notes) == nil
	return notes, exist
}

func writeNotes(slot *pool.Slot, notes backupNotes) error {
	data, _ := json.Marshal(notes) // It is plain data.
	draft := besideBackup(slot, notesFile+".new")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, besideBackup(slot, notesFile))
}

func (w *Workspace) setMark(name string) error {
	return os.WriteFile(besideBackup(w.slot, name), nil, 0o600)
}

func (w *Workspace) hasMark(name string) bool {
	return w.slot != nil && files.Exists(besideBackup(w.slot, name))
}

// HasOldLeftovers reports whether files outside the tree may come from code that an agent has replaced since.
func (w *Workspace) HasOldLeftovers() bool { return w.hasMark(oldLeftoversMark) }

// backUp brings the backup to the state that the workspace is to have again after an agent.
func (w *Workspace) backUp(now files.Stamps, round Round) error {
	w.guard.byChecks = nil
	generated, err := w.stampGenerated()
	if err != nil {
		return err
	}
	notes, hadAgent := readNotes(w.slot)
	if !hadAgent || !round.LeadsToReceipt {
		return w.backUpAll(now, generated, round)
	}
	saved, err := backupOf(w.slot).Saved()
	if err == nil && !round.LastStanding.After(notes.LastStanding) {
		return w.backUpKept(now, generated, notes)
	}
	// Even a git that only reads may write its index.
	const index = files.GitDir + "/index"
	if saved != nil {
		saved[index] = now[index]
	}
	if !maps.Equal(saved, now) || !maps.Equal(generated, notes.Generated) {
		if err := w.setMark(oldLeftoversMark); err != nil {
			return err
		}
	}
	return w.backUpAll(now, generated, round)
}

func (w *Workspace) backUpAll(now, generated files.Stamps, round Round) error {
	if err := backupOf(w.slot).Save(now); err != nil {
		return err
	}
	manifests, _ := os.ReadFile(w.slot.Data(manifestsFile)) // A project without setup has none.
	if err := writeNotes(w.slot, backupNotes{LastStanding: round.LastStanding, Generated: generated, Manifests: manifests}); err != nil {
		return err
	}
	return os.RemoveAll(besideBackup(w.slot, keptFile))
}

func (w *Workspace) backUpKept(now, generated files.Stamps, notes backupNotes) error {
	names, err := readList(besideBackup(w.slot, keptFile))
	if err != nil {
		return err
	}
	isKept := map[string]bool{}
	for _, name := range names {
		isKept[name] = true
	}
	hasOldLeftovers := w.hasMark(effectsMark)
	w.guard.byChecks = files.Stamps{}
	for name, stamp := range generated {
		before, wasThere := notes.Generated[name]
		switch {
		case isKept[name]:
			notes.Generated[name] = stamp
		case !wasThere:
			w.guard.byChecks[name] = stamp
		case stamp != before:
			hasOldLeftovers = true
		}
	}
	if hasOldLeftovers {
		if err := w.setMark(oldLeftoversMark); err != nil {
			return err
		}
	}
	if err := backupOf(w.slot).Update(now, func(name string) bool { return isKept[name] }); err != nil {
		return err
	}
	if err := writeNotes(w.slot, notes); err != nil {
		return err
	}
	return os.RemoveAll(besideBackup(w.slot, keptFile))
}

// stampGenerated reads the list of generated files from the disk, since the driver may be changing the one in memory.
func (w *Workspace) stampGenerated() (files.Stamps, error) {
	var generated generatedFiles
	if err := generated.load(w.generated.file); err != nil {
		return nil, err
	}
	var names []string
	for name := range generated.files {
		names = append(names, name)
	}
	return files.Scan(w.slot.Dir, names)
}

// endRound follows the restoring of the backup. artifacts lists the agent's, by their paths from Dir.
func (w *Workspace) endRound(artifacts []string) error {
	for name, stamp := range w.guard.byChecks {
		// A file that the agent has changed is part of its diff.
		if now, _ := files.StampOf(filepath.Join(w.slot.Dir, name)); now != stamp {
			continue
		}
		if err := files.Remove(w.slot.Dir, name); err != nil {
			return err
		}
	}
	// What setup has installed since the backup is gone, so it may have to run again.
	if notes, _ := readNotes(w.slot); notes.Manifests != nil {
		if err := os.WriteFile(w.slot.Data(manifestsFile), notes.Manifests, 0o600); err != nil {
			return err
		}
	}
	var names []string
	for _, name := range artifacts {
		names = append(names, path.Join(w.Prefix, name))
	}
	return appendToList(besideBackup(w.slot, keptFile), names)
}

// KeepThroughAgents keeps later agents from undoing what a step with effects wrote, which may be the only record of those effects.
// The paths lead from the top of the worktree. It may be called while steps run.
func (w *Workspace) KeepThroughAgents(names []string) error {
	var kept []string
	for _, name := range names {
		if !w.AreSpared([]string{name}) {
			kept = append(kept, name)
		}
	}
	if len(kept) == 0 || !w.hasMark(notesFile) {
		return nil
	}
	if err := w.setMark(effectsMark); err != nil {
		return err
	}
	return appendToList(besideBackup(w.slot, keptFile), kept)
}

// noteIdle records that whatever changes in the workspace from now on is a person's doing.
func (w *Workspace) noteIdle() {
	if w.hasMark(notesFile) && !w.hasMark(idleMark) {
		_ = w.setMark(idleMark) // On a full disk, nobody can add a file either.
	}
}

// keepHandEdits keeps later agents from undoing what a person has written to ignored files since noteIdle.
func (w *Workspace) keepHandEdits(ctx context.Context) error {
	if !w.hasMark(idleMark) {
		return nil
	}
	idle, err := files.StampOf(besideBackup(w.slot, idleMark))
	if err != nil {
		return err
	}
	stamps, _, err := w.stampIgnored(ctx)
	if err != nil {
		return err
	}
	var edited []string
	for name, stamp := range stamps {
		if stamp.Changed > idle.Modified && !sandbox.Contains(files.GitDir, name) {
			edited = append(edited, name)
		}
	}
	if err := appendToList(besideBackup(w.slot, keptFile), edited); err != nil {
		return err
	}
	return os.Remove(besideBackup(w.slot, idleMark))
}

// dropCachesFromBackup goes with the removal of a slot's cache paths. From then on, setup fills them after each agent.
func dropCachesFromBackup(slot *pool.Slot) error {
	notes, exist := readNotes(slot)
	if !exist {
		return nil
	}
	notes.Manifests = []byte(`{"the cache": "removed"}`)
	if err := writeNotes(slot, notes); err != nil {
		return err
	}
	err := backupOf(slot).Update(nil, func(name string) bool { return isInCache(slot, name) })
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

func isInCache(slot *pool.Slot, name string) bool {
	for _, cache := range slot.Caches {
		for _, folder := range cache.Paths {
			if sandbox.Contains(folder, name) {
				return true
			}
		}
	}
	return false
}
