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
		return Reader{}, err
	}
	r := Reader{opened}
	if err == nil {
		if err = r.check(ctx); err != nil {
			_ = r.Close() // It was only read.
		}
	}
	if err != nil {
		return Reader{}, fmt.Errorf("%s is not a whole backup: %w", file, err)
	}
	return r, nil
}

func (r Reader) check(ctx context.Context) error {
	list := listSum{sha256.New()}
	for _, entry := range r.File {
		if list.add(&entry.FileHeader); !fs.ValidPath(strings.TrimSuffix(strings.ToValidUTF8(entry.Name, "?"), "/")) {
			return fmt.Errorf("the path %.200q leads outside it", entry.Name)
		}
		if err := cmp.Or(copyOut(io.Discard, entry), context.Cause(ctx)); err != nil {
			return fmt.Errorf("%.200q: %w", entry.Name, err)
		}
	}
	if list.String() != r.Comment {
		return errors.New("its list of files does not match its checksum")
	}
	return nil
}

func copyOut(out io.Writer, entry *zip.File) error {
	in, err := entry.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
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
		if err := cmp.Or(context.Cause(ctx), extract(into, name, entry)); err != nil {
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
		// Only what a step made can be a link: a key or a run's folder that was one would lead later writes elsewhere.
		var target strings.Builder
		if strings.Count(name, "/") < 2 || entry.UncompressedSize64 > 4096 {
			return fmt.Errorf("%.200q cannot be a link", name)
		}
		if err := copyOut(&target, entry); err != nil {
			return err
		}
		return into.Symlink(target.String(), name)
	}
	file, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	return cmp.Or(copyOut(file, entry), file.Sync(), file.Close())
}
