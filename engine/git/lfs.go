package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sluice/lazy"
)

// With Git LFS, a tree holds only a short pointer to a file's content. The content is in a store beside git's objects,
// and no fetch, push, pack or bundle carries it. Whatever moves commits therefore has to move the content too.

// lfsFilter is what `git lfs install` sets up. A mirror has no owner who would run that.
var lfsFilter = []string{"-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true"}

// longestPointer is the size below which the specification keeps a pointer.
const longestPointer = 1024

var (
	pointerFormat = lazy.Regexp(`\Aversion https://git-lfs\.github\.com/spec/v1\r?\n` +
		`(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*\z`)
	contentID = lazy.Regexp(`\A[0-9a-f]{64}\z`)
)

// LargeFile is a file that Git LFS keeps.
type LargeFile struct {
	// ID is the SHA-256 of the content.
	ID   string
	Size int64
	// Path is one of the names that the file has.
	Path string
}

func parsePointer(blob []byte) (file LargeFile, isPointer bool) {
	match := pointerFormat().FindSubmatch(blob)
	if match == nil {
		return file, false
	}
	size, err := strconv.ParseInt(string(match[2]), 10, 64)
	return LargeFile{ID: string(match[1]), Size: size}, err == nil && size > 0
}

// usesLFS reports whether a tree or commit gives any path to Git LFS.
func (r Repo) usesLFS(ctx context.Context, revision string) (bool, error) {
	err := r.withoutAttributes().stream(ctx, nil, nil,
		"--no-literal-pathspecs", "grep", "--quiet", "-E", "^[^#].*filter=lfs", revision, "--", ":(top,glob)**/.gitattributes")
	if foundNothing(err) {
		return false, nil
	}
	return err == nil, err
}

// LacksLFS reports whether a commit needs Git LFS, and this machine does not have it.
func (r Repo) LacksLFS(ctx context.Context, revision string) bool {
	if _, err := exec.LookPath("git-lfs"); err == nil {
		return false
	}
	uses, _ := r.usesLFS(ctx, revision) // A repository with no commit uses nothing yet.
	return uses
}

// pointersIn lists the pointers among the objects that `git rev-list` finds for some revisions.
func (r Repo) pointersIn(ctx context.Context, revisions []string, flags ...string) ([]LargeFile, error) {
	var listing strings.Builder
	args := []string{"rev-list", "--objects", "--filter=object:type=blob", fmt.Sprint("--filter=blob:limit=", longestPointer), "--stdin"}
	if err := r.stream(ctx, lineSeparated(revisions), &listing, append(args, flags...)...); err != nil {
		return nil, err
	}
	var blobs []string
	paths := map[string]string{}
	for line := range strings.Lines(listing.String()) {
		// The commits and trees that were asked about are listed too, with no path.
		if blob, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); path != "" {
			blobs = append(blobs, blob)
			paths[blob] = path
		}
	}
	var files []LargeFile
	err := r.ReadObjects(ctx, blobs, longestPointer, func(blob string, content []byte) error {
		if file, isPointer := parsePointer(content); isPointer {
			file.Path = paths[blob]
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

// LFSStore is the folder in which Git LFS keeps a repository's content.
type LFSStore string

// LFSStore returns the repository's store, which may not exist yet.
func (r Repo) LFSStore(ctx context.Context) (LFSStore, error) {
	dir, err := r.run(ctx, "config", "--default=lfs", "--get", "lfs.storage")
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(cmp.Or(r.CommonDir, r.GitDir), dir)
	}
	return LFSStore(filepath.Join(dir, "objects")), nil
}

// Path returns where the content with an id is kept.
func (s LFSStore) Path(id string) string { return filepath.Join(string(s), id[:2], id[2:4], id) }

// Has reports whether the store holds the content with an id.
func (s LFSStore) Has(id string) bool {
	if !contentID().MatchString(id) {
		return false
	}
	_, err := os.Stat(s.Path(id))
	return err == nil
}

func (s LFSStore) exists() bool {
	_, err := os.Stat(string(s))
	return err == nil
}

// Add stores content if it matches its id. It appears whole or not at all.
func (s LFSStore) Add(id string, content io.Reader) error {
	if !contentID().MatchString(id) {
		return fmt.Errorf("%.100q is not the id of a file in Git LFS", id)
	}
	// Git LFS clears old files out of its own folder for drafts.
	drafts := filepath.Join(filepath.Dir(string(s)), "tmp")
	for _, dir := range []string{drafts, filepath.Dir(s.Path(id))} {
		if err := os.MkdirAll(dir, fs.ModePerm); err != nil {
			return err
		}
	}
	draft, err := os.CreateTemp(drafts, "sluice-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name())
	defer draft.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(draft, hash), content); err != nil {
		return fmt.Errorf("storing %s for Git LFS: %w", id, err)
	}
	if hex.EncodeToString(hash.Sum(nil)) != id {
		return fmt.Errorf("the content of %s for Git LFS is damaged", id)
	}
	if err := draft.Chmod(0o644); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	return os.Rename(draft.Name(), s.Path(id))
}

// UnpublishedContent returns the store, and the ids of its content that only some commits or trees name.
// It leaves out what a remote's branch names too, and what a revision that starts with ^ names.
func (r Repo) UnpublishedContent(ctx context.Context, revisions ...string) (LFSStore, []string, error) {
	store, err := r.LFSStore(ctx)
	if err != nil || !store.exists() {
		return store, nil, err
	}
	files, err := r.pointersIn(ctx, revisions, "--ignore-missing", "--not", "--remotes", "--glob="+mirroredBranches+"*")
	if err != nil {
		return store, nil, err
	}
	var ids []string
	for _, file := range files {
		if store.Has(file.ID) {
			ids = append(ids, file.ID)
		}
	}
	slices.Sort(ids)
	return store, slices.Compact(ids), nil
}

// MissingContent lists the files of a tree whose content the store lacks. It leaves out the files that some other trees have too.
func (r Repo) MissingContent(ctx context.Context, tree string, others ...string) ([]LargeFile, error) {
	if uses, err := r.usesLFS(ctx, tree); err != nil || !uses {
		return nil, err
	}
	store, err := r.LFSStore(ctx)
	if err != nil {
		return nil, err
	}
	revisions := []string{tree + "^{tree}"}
	for _, other := range others {
		revisions = append(revisions, "^"+other+"^{tree}")
	}
	files, err := r.pointersIn(ctx, revisions)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(file LargeFile) bool { return store.Has(file.ID) }), nil
}

// StoreContent puts the content of a file of the work tree into the store, as adding the file would.
func (r Repo) StoreContent(ctx context.Context, path string) error {
	_, err := r.run(ctx, "hash-object", "--", path)
	return err
}

// StreamFiles is StreamObjects for blobs, with the content of a file in Git LFS in the place of its pointer if the store has it.
func (r Repo) StreamFiles(ctx context.Context, blobs []string, read func(blob string, content io.Reader) error) error {
	store, err := r.LFSStore(ctx)
	if err != nil {
		return err
	}
	return r.StreamObjects(ctx, blobs, func(blob string, content *io.LimitedReader) error {
		if content.N >= longestPointer {
			return read(blob, content)
		}
		text, err := io.ReadAll(content)
		if err != nil {
			return fmt.Errorf("reading object %s: %w", blob, err)
		}
		file, isPointer := parsePointer(text)
		if !isPointer || !store.Has(file.ID) {
			return read(blob, strings.NewReader(string(text)))
		}
		stored, err := os.Open(store.Path(file.ID))
		if err != nil {
			return err
		}
		defer stored.Close()
		return read(blob, stored)
	})
}

// keepPointersWhole puts back the pointers of onto where a merge wrote markers into them. Nothing could check such a file out.
func (r Repo) keepPointersWhole(ctx context.Context, onto, merged string, conflicts []Conflict) (tree string, err error) {
	pointers := map[string][]byte{}
	for i, conflict := range conflicts {
		if conflict.Lacking != Neither || conflict.Kept != Neither {
			continue
		}
		// A path that cannot be read as a file of onto is no pointer.
		text, _ := r.ReadFile(ctx, onto, conflict.Path, longestPointer)
		if _, isPointer := parsePointer(text); isPointer {
			pointers[conflict.Path] = text
			conflicts[i].Kept = Onto
		}
	}
	if len(pointers) == 0 {
		return merged, nil
	}
	return r.treeWith(ctx, merged, pointers)
}
