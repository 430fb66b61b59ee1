// Package archive reads and writes the file of a backup.
//
// The file is a zip file, which has a checksum for the bytes of each entry and ends with the list of entries.
// Its comment is a checksum of that list. [Write] gives the file its name only when it is whole.
// [Open] checks all of the file before anything is extracted.
package archive

import (
	"archive/zip"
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
	"strings"
	"syscall"
	"time"
)

// listSum is the checksum of the entries' names and modes.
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
	if err := writeZip(draft, fill); err != nil {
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
	defer dir.Close()
	return dir.Sync()
}

func writeZip(out io.Writer, fill func(*Writer) error) error {
	w := &Writer{zip: zip.NewWriter(out), list: listSum{Hash: sha256.New()}}
	// One compressor serves every entry, since it is costly to make.
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	w.zip.RegisterCompressor(zip.Deflate, func(entry io.Writer) (io.WriteCloser, error) {
		compressor.Reset(entry)
		return compressor, nil
	})
	if err := fill(w); err != nil {
		return err
	}
	if err := w.zip.SetComment(w.list.String()); err != nil {
		return fmt.Errorf("writing the backup's checksum: %w", err)
	}
	if err := w.zip.Close(); err != nil {
		return fmt.Errorf("finishing the backup: %w", err)
	}
	return nil
}

// Create starts an entry, which lasts until the next.
func (w *Writer) Create(name string, mode fs.FileMode) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now().UTC()}
	header.SetMode(mode)
	if mode.IsDir() {
		header.Name += "/"
	}
	w.list.add(header)
	out, err := w.zip.CreateHeader(header)
	if err != nil {
		return nil, fmt.Errorf("adding %s to the backup: %w", name, err)
	}
	return out, nil
}

// Copy adds a file, or a folder with the files and links that keep takes. It passes over what vanishes meanwhile.
func (w *Writer) Copy(ctx context.Context, name, source string, keep func(within string) bool) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		within, _ := filepath.Rel(source, path) // The path is below source.
		if err != nil {
			return unlessVanished(ctx, err)
		}
		isKept := keep == nil || within == "." || keep(within)
		if isKept {
			return unlessVanished(ctx, w.copyEntry(filepath.Join(name, within), path, entry))
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return context.Cause(ctx)
	})
}

// unlessVanished returns an error that is not about a missing file, or else the cause of the context's end, if it has ended.
func unlessVanished(ctx context.Context, err error) error {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return context.Cause(ctx)
}

// copyEntry adds a folder, a link or a file. It passes over anything else, such as a pipe.
func (w *Writer) copyEntry(name, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	mode := info.Mode()
	switch {
	case mode.IsDir():
		_, err := w.Create(name, mode)
		return err
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return w.add(name, mode, strings.NewReader(target))
	case mode.IsRegular():
		// A step could have put a pipe or a link there since.
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		// A log can grow faster than it is read.
		return w.add(name, mode, io.LimitReader(file, info.Size()))
	default:
		return nil
	}
}

func (w *Writer) add(name string, mode fs.FileMode, content io.Reader) error {
	out, err := w.Create(name, mode)
	if err != nil {
		return err
	}
	if _, err := io.Copy(out, content); err != nil {
		return fmt.Errorf("adding %s to the backup: %w", name, err)
	}
	return nil
}
