package workspace

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sluice/engine/workspace/files"
)

// manifestsFile, among a slot's data, holds a digest of each dependency manifest as it was when setup last ran.
const manifestsFile = "manifests.json"

// ChangedSinceSetup lists the manifests that have been made, changed or removed since setup last ran, by their paths from Dir.
// The first call in a workspace only notes how they stand. It may be called while steps run.
func (w *Workspace) ChangedSinceSetup(ctx context.Context, isManifest func(name string) bool) (changed []string, err error) {
	w.guard.Lock()
	defer w.guard.Unlock()
	w.guard.isManifest = isManifest
	now, err := w.digestManifests(ctx)
	if err != nil {
		return nil, err
	}
	var before map[string]string
	if data, _ := os.ReadFile(w.slot.Data(manifestsFile)); json.Unmarshal(data, &before) != nil {
		return nil, w.noteManifests(now)
	}
	return slices.Sorted(slices.Values(Stamps(before).Differences(now))), nil
}

func (w *Workspace) digestManifests(ctx context.Context) (Stamps, error) {
	tracked, names, err := w.repo.ListIndex(ctx)
	if err != nil {
		return nil, err
	}
	names = without(names, w.Prefix, w.byproducts)
	for _, entry := range tracked {
		names = append(names, entry.Path)
	}
	digests := Stamps{}
	for _, name := range names {
		if fromDir := relative(w.Prefix, name); w.guard.isManifest(fromDir) {
			digests[fromDir] = "sha256:" + hex.EncodeToString(files.Sum(filepath.Join(w.slot.Dir, name)))
		}
	}
	return digests, nil
}

func (w *Workspace) noteManifests(digests Stamps) error {
	data, _ := json.Marshal(digests) // It is plain data.
	return os.WriteFile(w.slot.Data(manifestsFile), data, 0o600)
}

// SetUpAgain follows ChangedSinceSetup. It empties some cache paths, from Dir, and calls setup, which reports whether it succeeded.
// The files that setup makes stay out of the tree, though an agent's step is under way.
func (w *Workspace) SetUpAgain(ctx context.Context, stale []string, setup func() bool) error {
	tracked, before, err := w.repo.ListIndex(ctx)
	if err != nil {
		return err
	}
	tree := files.NewLayout(tracked)
	for _, name := range stale {
		if name = path.Join(w.Prefix, name); tree.Has(name) {
			continue
		}
		if err := files.Remove(w.slot.Dir, name); err != nil {
			return err
		}
	}
	hasSucceeded := setup()
	_, after, err := w.repo.ListIndex(ctx)
	if err != nil {
		return err
	}
	w.guard.Lock()
	defer w.guard.Unlock()
	slices.Sort(before)
	for _, name := range after {
		_, wasThere := slices.BinarySearch(before, name)
		w.guard.afterSetup = append(w.guard.afterSetup, untrackedFile{name: name, stamp: stampOf(w.slot.Dir, name), isNew: !wasThere})
	}
	if !hasSucceeded {
		return nil
	}
	now, err := w.digestManifests(ctx)
	if err != nil {
		return err
	}
	return w.noteManifests(now)
}

// untrackedFile is a file outside the index, as setup left it.
type untrackedFile struct {
	name, stamp string
	isNew       bool
}

// takeSetupFiles counts the files that SetUpAgain has made, or made again, as generated.
func (w *Workspace) takeSetupFiles() {
	w.guard.Lock()
	defer w.guard.Unlock()
	for _, file := range w.guard.afterSetup {
		if file.isNew || w.generated.files[file.name] != "" {
			w.generated.add(file.name, file.stamp)
		}
	}
	w.guard.afterSetup = nil
}
