package sources

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
)

// Folder is a stable path for one step, or for the steps of one group. Only whoever holds its lock may change it.
type Folder struct {
	// Root stands for the top of the repository.
	Root  string
	lock  *flock.Flock
	state state
}

// state is what is stored about a folder, where no step can reach it.
type state struct {
	// Files is a digest of the files that the index lists, and Conversions one of all else that decided their bytes.
	Files       string `json:"files"`
	Conversions string `json:"conversions"`
	// Caches says which caches the folder has, and for whose code. It is empty while a step may be writing them.
	Caches string `json:"caches,omitempty"`
	// Setup is the digest of what was copied from setup, and CopiedAt the time of the last change to those copies.
	Setup    string `json:"setup,omitempty"`
	CopiedAt int64  `json:"copied_at,omitempty"`
}

const (
	dataSuffix = ".data"
	lockSuffix = ".lock"
)

func (f *Folder) data(name string) string { return filepath.Join(f.Root+dataSuffix, name) }

// Index returns the path of the git index that lists the folder's sources.
func (f *Folder) Index() string { return f.data("index") }

// Content says what a folder is to hold.
type Content struct {
	Sources []git.Listed
	// Conversions changes with the git settings that decide the bytes of a file.
	Conversions string
	Setup       SetupFiles
	// CachePaths stay from the folder's last step if that had the same Caches. An empty Caches matches none.
	CachePaths []string
	Caches     string
}

// Fill brings the folder to some content, and removes all else. repo must have the folder as its work tree.
func (f *Folder) Fill(ctx context.Context, repo git.Repo, content Content) error {
	former := f.state
	// If this is cut off, nobody knows what the folder holds.
	f.state = state{}
	if err := f.save(); err != nil {
		return err
	}
	if err := f.removeStrays(former, content); err != nil {
		return err
	}
	copiedAt, hasCopied, err := content.Setup.copyTo(f.Root, former.CopiedAt)
	if err != nil {
		return fmt.Errorf("copying what setup made: %w", err)
	}
	now := state{Files: Digest(content.Sources), Conversions: conversionsOf(content), Setup: content.Setup.Digest, CopiedAt: copiedAt}
	// A build tool would take a copied file for newer than the sources that it was not built from.
	if hasCopied || former.Conversions != now.Conversions {
		if err := os.RemoveAll(f.Index()); err != nil {
			return err
		}
	}
	if err := f.writeSources(ctx, repo, content.Sources, former.Files == now.Files); err != nil {
		return err
	}
	f.state = now
	return f.save()
}

func conversionsOf(content Content) string {
	isOther := func(file git.Listed) bool { return !strings.HasSuffix(file.Path, attributesFile) }
	return content.Conversions + Digest(slices.DeleteFunc(slices.Clone(content.Sources), isOther))
}

func (f *Folder) removeStrays(former state, content Content) error {
	if err := files.MakeFolder(filepath.Dir(f.Root), filepath.Base(f.Root)); err != nil {
		return err
	}
	// The folder's data has the mode that a new folder gets on this machine.
	model, err := os.Stat(f.data(""))
	if err != nil {
		return err
	}
	layout := files.NewLayout(content.Sources)
	if content.Caches != "" && content.Caches == former.Caches {
		for _, name := range content.CachePaths {
			layout.AddOpaque(name)
		}
	}
	if content.Setup.Digest == former.Setup {
		for _, name := range content.Setup.Names {
			layout.AddOpaque(name)
		}
	}
	strays, err := layout.Strays(f.Root, model.Mode())
	if err != nil {
		return err
	}
	for _, name := range append(strays, files.GitDir) {
		if err := files.Remove(f.Root, name); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) writeSources(ctx context.Context, repo git.Repo, sources []git.Listed, areListed bool) error {
	if err := os.RemoveAll(f.Index() + lockSuffix); err != nil {
		return err
	}
	if areListed && files.Exists(f.Index()) {
		if changed, err := repo.Changed(ctx); err == nil && len(changed) == 0 {
			return nil
		}
	}
	tree, err := repo.TreeOfFiles(ctx, f.data("new-index"), sources)
	if err != nil {
		return err
	}
	return repo.Restore(ctx, tree)
}

// Changed lists the sources that a step has changed or removed.
func (f *Folder) Changed(ctx context.Context, repo git.Repo) ([]string, error) {
	touched, err := repo.Changed(ctx)
	if err != nil || len(touched) == 0 {
		return nil, err
	}
	// A file that was written again with the same bytes has not changed.
	if err := repo.Refresh(ctx); err != nil {
		return nil, err
	}
	return repo.Changed(ctx)
}

// KeepCaches lets the next step with the same caches have the folder's. It is for a folder whose steps have ended in order.
func (f *Folder) KeepCaches(caches string) error {
	f.state.Caches = caches
	return f.save()
}

func (f *Folder) save() error {
	data, _ := json.Marshal(f.state) // It is plain data.
	return os.WriteFile(f.data("state.json"), data, 0o600)
}

// Lease locks a folder in dir whose path follows from a name. Runs side by side get numbered ones.
func Lease(dir, name string) (*Folder, error) {
	if err := os.MkdirAll(dir, fs.ModePerm); err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		f, err := tryLock(filepath.Join(dir, fmt.Sprintf("%s-%d", name, number)))
		if err != nil {
			return nil, err
		}
		if f == nil {
			continue
		}
		if err := os.MkdirAll(f.data(""), fs.ModePerm); err != nil {
			f.Release()
			return nil, err
		}
		data, _ := os.ReadFile(f.data("state.json")) // A folder with no state, or a damaged one, counts as new.
		_ = json.Unmarshal(data, &f.state)
		return f, nil
	}
}

// tryLock returns nil for a folder that is in use. The system frees the lock if this process dies.
func tryLock(root string) (*Folder, error) {
	lock := flock.New(root + lockSuffix)
	isLocked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the step's folder: %w", err)
	}
	if !isLocked {
		return nil, nil
	}
	return &Folder{Root: root, lock: lock}, nil
}

// Release frees the folder for the next step.
func (f *Folder) Release() {
	_ = f.lock.Close() // Closing the file frees the lock, whatever it reports.
}

// RemoveUnused removes the folders in dir that are not in use, and that isExpired picks by when they last were.
func RemoveUnused(dir string, isExpired func(fs.FileInfo) bool) error {
	entries, _ := os.ReadDir(dir) // Most projects have no such folders.
	for _, entry := range entries {
		name, isData := strings.CutSuffix(entry.Name(), dataSuffix)
		if !isData {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, entry.Name(), "state.json")); err == nil && !isExpired(info) {
			continue
		}
		if err := removeIfIdle(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// removeIfIdle leaves the lock's file, which another process may have opened already.
func removeIfIdle(root string) error {
	f, err := tryLock(root)
	if err != nil || f == nil {
		return err
	}
	defer f.Release()
	if err := f.save(); err != nil {
		return err
	}
	if err := sandbox.RemoveAll(f.Root); err != nil {
		return err
	}
	return sandbox.RemoveAll(f.data(""))
}
