package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// conversions are the attributes with which a file and its blob can differ.
var conversions = []string{"ident", "filter", "text", "eol", "crlf", "working-tree-encoding"}

// Tracked lists the files in the index, sorted.
func (r Repo) Tracked(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "ls-files", "-z")
	return splitAtNul(out), err
}

// WriteAsCheckedOut rewrites each of the named files to which a fresh checkout of the index would give other bytes.
func (r Repo) WriteAsCheckedOut(ctx context.Context, names []string) error {
	names, err := r.converted(ctx, names)
	if len(names) == 0 || err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(r.Index), "checkout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := r.stream(ctx, nulSeparated(names), nil, "checkout-index", "--prefix="+scratch+"/", "-z", "--stdin"); err != nil {
		return err
	}
	// What has been edited since the index was written is somebody's work.
	edited, _, _, err := r.Scan(ctx)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		if slices.Contains(edited, name) {
			return true
		}
		return bytes.Equal(sumOf(filepath.Join(scratch, name)), sumOf(filepath.Join(r.WorkTree, name)))
	})
	if len(names) == 0 {
		return nil
	}
	// Git leaves a file alone that it takes for unchanged, so the files are removed first.
	var removeErr error
	for _, name := range names {
		removeErr = errors.Join(removeErr, os.Remove(filepath.Join(r.WorkTree, name)))
	}
	// Even if a removal failed, the files that are gone must be written again.
	writeErr := r.stream(ctx, nulSeparated(names), nil, "checkout-index", "--index", "-z", "--stdin")
	return errors.Join(removeErr, writeErr)
}

// withAttribute picks the files that have one of some attributes.
func (r Repo) withAttribute(ctx context.Context, names []string, attributes ...string) (picked []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	var out strings.Builder
	err = r.stream(ctx, nulSeparated(names), &out, append([]string{"check-attr", "-z", "--stdin"}, attributes...)...)
	if err != nil {
		return nil, err
	}
	// Each answer is a path, an attribute and its value.
	for fields := strings.Split(out.String(), "\x00"); len(fields) > 2; fields = fields[3:] {
		if value := fields[2]; value != "unspecified" && value != "unset" {
			picked = append(picked, fields[0])
		}
	}
	return slices.Compact(picked), nil
}

// converted picks the regular files in the index that have a conversion.
func (r Repo) converted(ctx context.Context, names []string) ([]string, error) {
	picked, err := r.withAttribute(ctx, names, conversions...)
	if len(picked) == 0 || err != nil {
		return nil, err
	}
	tracked, err := r.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(picked, func(name string) bool {
		_, isTracked := slices.BinarySearch(tracked, name)
		at, info := r.occupant(name)
		isRegular := at == name && info != nil && info.Mode().IsRegular()
		return !isTracked || !isRegular
	}), nil
}

// sumOf returns the SHA-256 of a file, or nil if it cannot be read.
func sumOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

// DecodeStored finds those of some files that hold a blob as it is stored, and writes what their content filter makes of that.
// A git that lacks the filter leaves such files when it checks out or reverts. They would otherwise be encoded twice.
// store is the repository that has the blobs.
func (r Repo) DecodeStored(ctx context.Context, store Repo, names []string) error {
	names, err := r.withAttribute(ctx, names, "filter")
	if err != nil {
		return err
	}
	for _, name := range names {
		at, info := r.occupant(name)
		if at != name || info == nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		blob, err := r.run(ctx, "hash-object", "--no-filters", "--", name)
		if err != nil {
			return err
		}
		if _, err := store.run(ctx, "cat-file", "-e", blob); err != nil {
			continue
		}
		if err := r.decode(ctx, name, blob, info.Mode()); err != nil {
			return err
		}
	}
	return nil
}

// decode leaves the file alone unless its filter turns the decoded content back into the same blob.
func (r Repo) decode(ctx context.Context, name, blob string, mode fs.FileMode) error {
	decoded, err := os.CreateTemp(filepath.Dir(r.Index), "decoded-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(decoded.Name())
	defer decoded.Close()
	// What the filter cannot decode is plain content.
	if r.stream(ctx, nil, decoded, "cat-file", "--filters", "--path="+name, blob) != nil {
		return nil
	}
	again, err := r.run(ctx, "hash-object", "--path="+name, "--", decoded.Name())
	if err != nil || again != blob {
		return err
	}
	entry := "100644"
	if mode&0o100 != 0 {
		entry = "100755"
	}
	return r.runAll(ctx,
		[]string{"update-index", "--add", "--replace", "--cacheinfo", entry, blob, name},
		[]string{"checkout-index", "--force", "--index", "--", name},
	)
}
