package git

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// CopyObjects writes a pack into another folder of objects. The pack holds all that the wanted objects lead to, but for what the
// known ones lead to. A known tree is written "COMMIT^{tree}".
func (r Repo) CopyObjects(ctx context.Context, into string, wanted, known []string) error {
	revisions := slices.Clone(wanted)
	for _, id := range known {
		revisions = append(revisions, "^"+id)
	}
	isPartial := r.IsPartial()
	// Git writes a pack among its own objects and then renames it, which would fail between two disks.
	r.borrowed = r.objectsDir()
	r.objects = into
	pack := []string{"pack-objects", "--quiet", "--non-empty", "--delta-base-offset", filepath.Join(into, "pack", "pack")}
	if !isPartial {
		return r.stream(ctx, lineSeparated(revisions), nil, append(pack, "--revs")...)
	}
	var objects, name bytes.Buffer
	if err := r.stream(ctx, lineSeparated(revisions), &objects, "rev-list", "--objects", "--missing=allow-any", "--stdin"); err != nil {
		return err
	}
	if err := r.stream(ctx, &objects, &name, pack...); err != nil || name.Len() == 0 {
		return err
	}
	// This file tells git that the objects which the pack names and lacks can be fetched.
	return os.WriteFile(filepath.Join(into, "pack", "pack-"+strings.TrimSpace(name.String())+promisorSuffix), nil, 0o600)
}

const promisorSuffix = ".promisor"

// IsPartial reports whether the repository is a partial clone, which lacks some objects until they are needed.
func (r Repo) IsPartial() bool {
	entries, _ := os.ReadDir(filepath.Join(r.objectsDir(), "pack")) // A repository with no packs is whole.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), promisorSuffix) })
}

// recentCommits is how much of a partial clone's history a workspace can read without the network.
const recentCommits = 100

// Complete fetches what the copy of a partial clone lacks of a commit and of its recent history.
// The remote may be out of reach, and that is no error: git reports a missing object when it needs that.
func (c Copy) Complete(ctx context.Context, commit string) {
	if !c.IsPartial() {
		return
	}
	out, _ := c.run(ctx, "config", "--get-regexp", `^remote\..*\.promisor$`, "^true$")
	setting, _, _ := strings.Cut(out, " ")
	remote := strings.TrimSuffix(strings.TrimPrefix(setting, "remote."), promisorSuffix)
	// In a clone without trees, the first round brings the trees and the second their files.
	for range 2 {
		missing := c.missingObjects(ctx, commit)
		if len(missing) == 0 || remote == "" {
			return
		}
		err := c.stream(ctx, lineSeparated(missing), nil, "-c", "fetch.negotiationAlgorithm=noop",
			"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc",
			"--filter=blob:none", "--stdin", "--", remote)
		if err != nil {
			return
		}
		_ = os.WriteFile(c.completionFile(), []byte(rand.Text()), 0o600) // Without it, workspaces fetch these objects themselves.
	}
}

func (c Copy) missingObjects(ctx context.Context, commit string) (missing []string) {
	out, _ := c.run(ctx, "rev-list", "--objects", "--missing=print", "--quiet", fmt.Sprint("--max-count=", recentCommits), commit)
	for line := range strings.Lines(out) {
		if id, isMissing := strings.CutPrefix(line, "?"); isMissing {
			missing = append(missing, strings.TrimSpace(id))
		}
	}
	return missing
}

func (c Copy) completionFile() string { return filepath.Join(c.CommonDir, "sluice-completed") }

// Generation changes whenever a commit that the copy has comes to lead to more objects, as in a shallow or a partial clone.
func (c Copy) Generation() string { return c.ShallowCommits() + readText(c.completionFile()) }

// ShallowCommits lists, one on each line, the commits whose parents a shallow clone lacks.
func (r Repo) ShallowCommits() string { return readText(filepath.Join(r.CommonDir, "shallow")) }

// sourceShallowFile holds the user's shallow commits as of the last Sync.
func (c Copy) sourceShallowFile() string { return filepath.Join(c.CommonDir, "sluice-source-shallow") }

// takeShallowCommits has the copy's history end where the user's does, and also where it ended in commits that they no longer have.
func (c Copy) takeShallowCommits(ctx context.Context) error {
	theirs := c.Source.ShallowCommits()
	ends := strings.Fields(theirs)
	for _, commit := range strings.Fields(c.ShallowCommits()) {
		if !c.Source.Has(ctx, commit) {
			ends = append(ends, commit)
		}
	}
	if err := writeLines(filepath.Join(c.CommonDir, "shallow"), ends); err != nil {
		return err
	}
	return os.WriteFile(c.sourceShallowFile(), []byte(theirs), 0o600)
}

// writeLines replaces a file at once. With no lines, it removes the file.
func writeLines(path string, lines []string) error {
	if len(lines) == 0 {
		return os.RemoveAll(path)
	}
	if err := os.WriteFile(path+".new", []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// giveContent copies the content in Git LFS that some revisions name to another repository.
func (r Repo) giveContent(ctx context.Context, to Repo, revisions []string) error {
	ours, err := r.LFSStore(ctx)
	if err != nil || !ours.exists() {
		return err
	}
	files, err := r.pointersIn(ctx, revisions)
	if err != nil {
		return err
	}
	theirs, err := to.LFSStore(ctx)
	if err != nil {
		return err
	}
	return theirs.takeFrom(ours, files)
}

// TakeContent copies the content of some files from the user's store of Git LFS, as far as that has it.
func (c Copy) TakeContent(ctx context.Context, files []LargeFile) error {
	if c.Source == nil {
		return nil
	}
	theirs, err := c.Source.LFSStore(ctx)
	if err != nil {
		return err
	}
	ours, err := c.LFSStore(ctx)
	if err != nil {
		return err
	}
	return ours.takeFrom(theirs, files)
}

func (s LFSStore) takeFrom(other LFSStore, files []LargeFile) error {
	for _, file := range files {
		if s.Has(file.ID) || !other.Has(file.ID) {
			continue
		}
		content, err := os.Open(other.Path(file.ID))
		if err != nil {
			return err
		}
		err = s.Add(file.ID, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Give copies a commit to another repository, with its content in Git LFS. That repository has the known commits already.
func (r Repo) Give(ctx context.Context, to Repo, commit string, known ...string) error {
	revisions := []string{commit}
	for _, id := range known {
		revisions = append(revisions, "^"+id)
	}
	if err := r.giveContent(ctx, to, revisions); err != nil {
		return err
	}
	// The other repository's own git stores the objects, so that they get the owner and the mode that it is set up for.
	out, in := io.Pipe()
	defer out.Close()
	go func() {
		in.CloseWithError(r.stream(ctx, lineSeparated(revisions), in, "pack-objects", "--quiet", "--revs", "--stdout"))
	}()
	return to.stream(ctx, out, nil, "unpack-objects", "-q")
}

// TakeContentIn adds the files under a folder, each named for its id, to the repository's store of Git LFS. The folder may be missing.
func (r Repo) TakeContentIn(ctx context.Context, dir string) error {
	store, err := r.LFSStore(ctx)
	if err != nil {
		return err
	}
	var files []LargeFile
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, LargeFile{ID: entry.Name()})
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return store.takeFrom(LFSStore(dir), files)
}
