package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/clone"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
	"sluice/lazy"
)

// slotRepo returns the files of the slot with the slot's own index. That index knows the files as they were checked out,
// and no snapshot updates it. So git takes every file that a step has touched for changed, and writes it again.
func (w *Workspace) slotRepo() git.Repo {
	repo := w.repo
	repo.Index = w.slot.Data("index")
	return repo
}

// checkOut brings the slot from its former holder's files to the run's. It returns what became of each cache.
func (w *Workspace) checkOut(ctx context.Context, start Start, s source) (notes []string, err error) {
	slot := w.slot
	w.aim()
	if err := w.parkCaches(); err != nil {
		return nil, err
	}
	layout := files.NewLayout(s.tree)
	strays, hasChanged, err := w.inspect(ctx, layout)
	if err != nil {
		return nil, err
	}
	if err := w.takeOver(ctx, start, s, hasChanged || len(strays) > 0); err != nil {
		return nil, err
	}
	for _, name := range strays {
		if err := files.Remove(slot.Dir, name); err != nil {
			return nil, err
		}
	}
	notes, wasCopied, err := w.provideCaches(start, s.tree)
	if err != nil {
		return nil, err
	}
	// A build tool would take a copied cache for newer than the files that it was not built from.
	conversions := w.conversionsOf(s)
	if wasCopied || conversions != slot.Conversions || slot.IsCompact {
		slot.Tree = ""
	}
	if err := w.writeFiles(ctx, s, hasChanged); err != nil {
		return nil, err
	}
	slot.Conversions = conversions
	slot.IsCompact = false
	s.Index = w.slotRepo().Index
	if err := w.clone().Write(ctx, s.Content); err != nil {
		return nil, err
	}
	if err := slot.Save(); err != nil {
		return nil, err
	}
	if err := w.repo.SeedIndex(s.Index); err != nil {
		return nil, err
	}
	w.last = s.first
	w.isIndexCurrent = true
	w.written = written{}
	return notes, nil
}

func (w *Workspace) clone() clone.Clone { return clone.Clone{Slot: w.slot, Own: w.own} }

// inspect lists what the slot holds beyond a layout, and reports whether a file has changed since it was checked out.
func (w *Workspace) inspect(ctx context.Context, layout files.Layout) (strays []string, hasChanged bool, err error) {
	// The slot's data has the mode that a new folder gets on this machine.
	model, err := os.Stat(w.slot.Data(""))
	if err != nil {
		return nil, false, err
	}
	var comparing sync.WaitGroup
	hasChanged = true
	if w.slot.Tree != "" {
		comparing.Go(func() {
			changed, err := w.slotRepo().Changed(ctx)
			hasChanged = err != nil || len(changed) > 0 || !files.Exists(w.slotRepo().Index)
			if err != nil {
				w.slot.Tree = "" // The index is damaged, so every file is written anew.
			}
		})
	}
	strays, err = layout.Strays(w.slot.Dir, model.Mode())
	comparing.Wait()
	return strays, hasChanged, err
}

// takeOver makes the run the slot's holder. If the files differ from their checkout, a person may have edited them.
func (w *Workspace) takeOver(ctx context.Context, start Start, s source, differs bool) error {
	slot := w.slot
	if former := w.holderOf(slot); former != nil && former.Owner != w.Owner {
		if differs && !former.hasReclaimedMark() {
			_, _ = former.Snapshot(ctx) // That run has succeeded, and has a snapshot of all that it did itself.
		}
		if err := former.markReclaimed(); err != nil {
			return err
		}
	}
	leftovers := []string{slot.Data(backupDir), slot.Data(manifestsFile)}
	if slot.Scope != start.Scope {
		leftovers = append(leftovers, slot.Data(cachesDir), slot.Data(toolsDir))
	}
	for _, path := range append(leftovers, w.asidePaths()...) {
		if err := sandbox.RemoveAll(path); err != nil {
			return err
		}
	}
	slot.Holder = pool.Holder{Run: w.Owner, Prefix: w.Prefix, Byproducts: w.byproducts, Ships: start.Ships, IsFork: start.IsFork}
	slot.HasFilters = !start.IsFork && len(clone.Filters(s.Settings)) > 0 && slices.ContainsFunc(s.tree, isAttributesFile)
	if start.IsFork {
		slot.Holder.SkippedFilters = clone.Filters(s.Settings)
	}
	slot.Use = pool.Leased
	slot.UsedAt = time.Now()
	slot.Scope = start.Scope
	slot.Clone = start.Clone
	slot.Clone.Staged = s.first.Tree
	slot.Clone.HasPythonPackage = clone.HasPythonPackage(s.tree)
	// A step that pushes the branch after a merge must push that merge, so the branch stays where the project has it.
	if start.MayHaveMerged && s.Refs[w.own.BranchRef(start.Clone.Branch)].ID != start.Clone.Head {
		slot.Clone.Branch = ""
	}
	slot.IsTainted = false
	slot.HasLostCaches = false
	w.aim()
	if err := os.WriteFile(w.home.Slot(w.Owner), []byte(slot.Name), 0o600); err != nil {
		return err
	}
	return slot.Save()
}

var convertingSetting = lazy.Regexp(`^(core\.(autocrlf|eol|symlinks|attributesfile)|filter\..+)$`)

// conversionsOf returns a digest of what, beside its blob, decides the bytes of a file. Git does not notice when that changes.
func (w *Workspace) conversionsOf(s source) string {
	causes := fmt.Appendln(nil, w.slot.Holder.SkippedFilters)
	for _, setting := range s.Settings {
		if convertingSetting().MatchString(setting.Name) {
			causes = fmt.Appendln(causes, setting.Name, setting.Value)
		}
	}
	for _, entry := range s.tree {
		if isAttributesFile(entry) {
			causes = fmt.Appendln(causes, entry.Path, entry.Blob)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(causes))
}

func isAttributesFile(entry git.Listed) bool { return strings.HasSuffix(entry.Path, ".gitattributes") }

// writeFiles makes the tracked files those of the source. It leaves alone each file that is right already.
func (w *Workspace) writeFiles(ctx context.Context, s source, hasChanged bool) error {
	slot := w.slot
	repo := w.slotRepo()
	if err := os.RemoveAll(repo.Index + ".lock"); err != nil {
		return err
	}
	if slot.Tree == s.first.Tree && !hasChanged {
		return w.ageIndex(ctx)
	}
	hasAttributes := slices.ContainsFunc(s.tree, isAttributesFile)
	if hasAttributes {
		if err := w.provideContent(ctx, s.first.Commit); err != nil {
			return err
		}
	}
	isWhole := slot.Tree == ""
	if isWhole {
		if err := os.RemoveAll(repo.Index); err != nil {
			return err
		}
	}
	// If this is cut off, nobody knows which tree the index holds.
	slot.Tree = ""
	if err := slot.Save(); err != nil {
		return err
	}
	if err := repo.Restore(ctx, s.first.Tree); err != nil {
		return err
	}
	slot.Tree = s.first.Tree
	slot.IsIndexFresh = true
	if isWhole {
		w.checkedOut = time.Now()
	}
	// The git of a sandboxed step has no content filters, and would take each filtered file that it reads for changed.
	// It reads those that are no older than the index.
	if slot.HasFilters {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + 10*time.Millisecond)))
		return w.ageIndex(ctx)
	}
	return nil
}

// ageIndex writes the slot's index again, once that makes it newer than every file. Git compares times by the second.
func (w *Workspace) ageIndex(ctx context.Context) error {
	repo := w.slotRepo()
	info, err := os.Stat(repo.Index)
	if err != nil || !w.slot.IsIndexFresh || time.Now().Unix() <= info.ModTime().Unix() {
		return err
	}
	w.slot.IsIndexFresh = false
	return repo.Refresh(ctx)
}

// writeClone makes the workspace's .git folder anew, as the slot's state describes it.
func (w *Workspace) writeClone(ctx context.Context) (err error) {
	at := w.slot.Clone
	var content clone.Content
	if content.Refs, err = w.own.ListRefs(ctx, git.PublicRefs...); err != nil {
		return err
	}
	if content.Settings, err = w.repo.Settings(ctx); err != nil {
		return err
	}
	if content.HeadTree, err = w.treeOf(ctx, at.Head); err != nil {
		return err
	}
	staged := w.repo
	staged.Index = w.slot.Data("staged-index")
	defer os.RemoveAll(staged.Index)
	if err := os.RemoveAll(staged.Index + ".lock"); err != nil {
		return err
	}
	if err := staged.SeedIndex(w.repo.Index); err != nil {
		return err
	}
	if err := staged.ReadTree(ctx, at.Staged); err != nil {
		return err
	}
	content.Index = staged.Index
	if err := w.clone().Write(ctx, content); err != nil {
		return err
	}
	w.slot.IsTainted = false
	return w.slot.Save()
}
