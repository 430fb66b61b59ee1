package archive

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// Reader is an archive that has been found whole.
type Reader struct{ *zip.ReadCloser }

// Open reads all of an archive, and refuses one that is cut short, is damaged or names a path outside itself.
func Open(ctx context.Context, file string) (Reader, error) {
	opened, err := zip.OpenReader(file)
	if _, isOfFile := errors.AsType[*fs.PathError](err); isOfFile {
		return Reader{}, err //nolint:wrapcheck // It names the file and the operation already.
	}
	if err != nil {
		return Reader{}, fmt.Errorf("%s is not a whole backup: %w", file, err)
	}
	r := Reader{ReadCloser: opened}
	if err := r.check(ctx); err != nil {
		_ = r.Close() // It was only read.
		return Reader{}, fmt.Errorf("%s is not a whole backup: %w", file, err)
	}
	return r, nil
}

func (r Reader) check(ctx context.Context) error {
	list := listSum{Hash: sha256.New()}
	for _, entry := range r.File {
		list.add(&entry.FileHeader)
		if !staysInside(entry.Name) {
			return fmt.Errorf("the path %.200q leads outside it", entry.Name)
		}
		// Reading an entry to its end checks its checksum.
		err := copyOut(io.Discard, entry)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return fmt.Errorf("%.200q: %w", entry.Name, err)
		}
	}
	if list.String() != r.Comment {
		return errors.New("its list of files does not match its checksum")
	}
	return nil
}

// staysInside reports whether the name of an entry is a relative path with no "..". A step's file may have a name that is not UTF-8.
func staysInside(name string) bool {
	return fs.ValidPath(strings.TrimSuffix(strings.ToValidUTF8(name, "?"), "/"))
}

func copyOut(out io.Writer, entry *zip.File) error {
	in, err := entry.Open()
	if err != nil {
		return fmt.Errorf("opening the entry: %w", err)
	}
	defer in.Close()
	if _, err := io.Copy(out, in); err != nil {
		return fmt.Errorf("copying the entry: %w", err)
	}
	return nil
}

// Extract writes the entries under a prefix to a folder, if allow takes their names. No link leads a write out of it.
func (r Reader) Extract(ctx context.Context, prefix string, into *os.Root, allow func(name string) bool) error {
	for _, entry := range r.File {
		name, isBelow := strings.CutPrefix(path.Clean(entry.Name), prefix)
		if !isBelow {
			continue
		}
		if !allow(name) {
			return fmt.Errorf("%.200q has no place in a backup", entry.Name)
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := extract(into, name, entry); err != nil {
			return err
		}
	}
	return nil
}

func extract(into *os.Root, name string, entry *zip.File) error {
	mode := entry.Mode()
	if err := into.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if mode.IsDir() {
		return into.MkdirAll(name, mode.Perm()|0o700)
	}
	if mode&fs.ModeSymlink != 0 {
		return extractLink(into, name, entry)
	}
	file, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	defer file.Close() // After a failure; otherwise it is closed below.
	if err := copyOut(file, entry); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}

// extractLink takes a link only at the depth of a step's files.
// A link in the place of a key or a run's folder would lead writes elsewhere.
func extractLink(into *os.Root, name string, entry *zip.File) error {
	const longestTarget = 4096
	if strings.Count(name, "/") < 2 || entry.UncompressedSize64 > longestTarget {
		return fmt.Errorf("%.200q cannot be a link", name)
	}
	var target strings.Builder
	if err := copyOut(&target, entry); err != nil {
		return err
	}
	return into.Symlink(target.String(), name)
}
