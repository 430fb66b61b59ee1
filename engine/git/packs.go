package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Repo returns the copy, for work that needs no remote.
func (m Mirror) Repo() Repo { return Repo{WorkTree: m.Dir, GitDir: filepath.Join(m.Dir, ".git")} }

// WritePack writes a file with the objects of a commit.
// It leaves out the objects of the remote's branches, and those of an earlier commit if one is given.
func (m Mirror) WritePack(ctx context.Context, path, commit, earlier string) error {
	known, err := m.Repo().run(ctx, "for-each-ref", "--format=^%(objectname)", mirroredBranches)
	if err != nil {
		return err
	}
	revisions := strings.Fields(known)
	if earlier != "" {
		revisions = append(revisions, "^"+earlier)
	}
	revisions = append(revisions, commit)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = m.Repo().stream(ctx, lineSeparated(revisions), file, "pack-objects", "--quiet", "--revs", "--stdout")
	return errors.Join(err, file.Close())
}

// ReadPack adds the objects of a file that WritePack wrote.
func (m Mirror) ReadPack(ctx context.Context, pack io.Reader) error {
	return m.Repo().stream(ctx, pack, io.Discard, "unpack-objects", "-q")
}

// HasWhole reports whether the copy has some trees or commits, with all that they lead to.
func (m Mirror) HasWhole(ctx context.Context, objects ...string) bool {
	objects = slices.DeleteFunc(slices.Clone(objects), func(name string) bool { return name == "" })
	if len(objects) == 0 {
		return true
	}
	args := slices.Concat([]string{"rev-list", "--quiet", "--objects"}, objects, []string{"--not", "--glob=" + mirroredBranches + "*"})
	_, err := m.Repo().run(ctx, args...)
	return err == nil
}
