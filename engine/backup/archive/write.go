// Package archive reads and writes the file of a backup. It is a zip file, which has a checksum for the bytes of each entry
// and ends with their list. Its comment is a checksum of that list.
package archive

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

type listSum struct{ hash.Hash }

func (l listSum) add(h *zip.FileHeader) { fmt.Fprintf(l, "%q %d\n", h.Name, h.Mode()) }

func (l listSum) String() string { return fmt.Sprintf("sluice backup %x", l.Sum(nil)) }

// Writer adds entries, one after another.
type Writer struct {
	zip  *zip.Writer
	list listSum
}

// Write makes a file that only its owner can read, whole or not at all. It replaces none.
func Write(path string, fill func(*Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already", path)
	}
	draft, err := newDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer draft.discard()
	w := &Writer{zip.NewWriter(draft), listSum{sha256.New()}}
	squeezer, _ := flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	w.zip.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		squeezer.Reset(out)
		return squeezer, nil
	})
	if err := fill(w); err != nil {
		return err
	}
	if err := w.zip.SetComment(w.list.String()); err != nil {
		return err
	}
	if err := w.zip.Close(); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := draft.publish(path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Create starts an entry, which lasts until the next.
func (w *Writer) Create(name string, mode fs.FileMode) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now().UTC()}
	if header.SetMode(mode); mode.IsDir() {
		header.Name += "/"
	}
	w.list.add(header)
	return w.zip.CreateHeader(header)
}

// Copy adds a file, or a folder with the files and links that keep takes. It passes over what vanishes meanwhile.
func (w *Writer) Copy(ctx context.Context, name, source string, keep func(within string) bool) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		within, _ := filepath.Rel(source, path) // It is below it.
		switch {
		case err != nil:
		case keep == nil || within == "." || keep(within):
			err = w.copyEntry(filepath.Join(name, within), path, entry)
		case entry.IsDir():
			return fs.SkipDir
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return cmp.Or(err, context.Cause(ctx))
	})
}

func (w *Writer) copyEntry(name, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	switch mode := info.Mode(); {
	case mode.IsDir():
		_, err = w.Create(name, mode)
		return err
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		out, err := w.Create(name, mode)
		if err == nil {
			_, err = io.WriteString(out, target)
		}
		return err
	case !mode.IsRegular():
		return nil
	}
	// A step could have put a pipe or a link there since.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	out, err := w.Create(name, info.Mode())
	if err == nil {
		// A log can grow faster than it is read.
		_, err = io.Copy(out, io.LimitReader(file, info.Size()))
	}
	return err
}
