// Package blobstore carries a run's logs, artifacts and snapshots to the machines that did not make them,
// through the database or a bucket. A nil *Files stands for one machine, and does nothing.
package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
)

const (
	chunkBytes = 1 << 20
	// unfinished is in the mode of each chunk but the last of a whole file.
	unfinished = uint32(fs.ModeAppend)
)

var errNotPut = errors.New("the bucket did not take it")

// Files is the shared copy of what is under runs/ in a state directory. A file has the same name in both.
type Files struct {
	Store *store.Store
	Home  home.Dir
	// Bucket, if it is set, takes each file once it is whole.
	Bucket *Bucket
	// Report, if it is set, is told of a panic while a log is followed.
	Report func(name string, err error)
}

func (f *Files) report(name string, err error) {
	if f.Report != nil {
		f.Report(name, err)
	}
}

func (f *Files) nameOf(run, path string) string {
	return strings.TrimPrefix(path, f.Home.Run(run)+string(filepath.Separator))
}

// send stores a file from an offset to its end, and returns where that is. Only a whole one goes to the bucket.
func (f *Files) send(ctx context.Context, lease store.Lease, run, path string, from int64, isWhole bool) (int64, error) {
	return f.sendAs(ctx, lease, run, f.nameOf(run, path), path, from, isWhole)
}

// sendAs is send for a file that may lie outside the run's folder.
func (f *Files) sendAs(ctx context.Context, lease store.Lease, run, name, path string, from int64, isWhole bool) (int64, error) {
	// A step could have left a pipe or a link there.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return from, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return from, err
	}
	if !info.Mode().IsRegular() {
		return from, fs.ErrInvalid
	}
	size := info.Size()
	chunk := store.Chunk{RunID: run, Name: name, Mode: uint32(info.Mode().Perm())}
	if isWhole && f.Bucket != nil {
		// The fence is in the name, so that a driver which has lost the run overwrites nothing.
		chunk.Object = fmt.Sprint(run, "/", lease.Fence, "/", chunk.Name)
		chunk.Size = size
		if err := f.Bucket.put(ctx, chunk.Object, file, size); err != nil {
			return from, fmt.Errorf("%w: %w", errNotPut, err)
		}
		return size, f.Store.PutChunk(ctx, lease, chunk)
	}
	// A setup that runs again starts its log afresh.
	if from > size {
		from = 0
	}
	// The last chunk of a whole file may be empty, and only say that it is the last.
	chunk.Mode |= unfinished
	owesLastChunk := isWhole
	for from < size || owesLastChunk {
		chunk.Start = from
		chunk.Size = min(chunkBytes, size-from)
		chunk.Data = make([]byte, chunk.Size)
		if isWhole && from+chunk.Size == size {
			chunk.Mode &^= unfinished
			owesLastChunk = false
		}
		if _, err := file.ReadAt(chunk.Data, from); err != nil {
			return from, err
		}
		if err := f.Store.PutChunk(ctx, lease, chunk); err != nil {
			return from, err
		}
		from += chunk.Size
	}
	return from, nil
}

// SendArtifacts stores what an attempt has kept.
func (f *Files) SendArtifacts(ctx context.Context, lease store.Lease, run string, step int, kept []flow.Artifact) error {
	if f == nil {
		return nil
	}
	for _, artifact := range kept {
		if _, err := f.send(ctx, lease, run, filepath.Join(f.Home.Step(run, step).Artifacts(), artifact.Path), 0, true); err != nil {
			return fmt.Errorf("artifact %s cannot be stored for the other machines: %w", artifact.Path, err)
		}
	}
	return nil
}

// File is a shared file as it was when it was opened.
type File struct {
	files *Files
	ctx   context.Context
	last  store.Chunk
}

// Open opens the shared copy of a path in the state directory. Without one, the error is fs.ErrNotExist.
func (f *Files) Open(ctx context.Context, run, path string) (*File, error) {
	if f == nil {
		return nil, fs.ErrNotExist
	}
	last, err := f.Store.LastChunk(ctx, run, f.nameOf(run, path))
	if errors.Is(err, store.ErrNotFound) {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	return &File{files: f, ctx: context.WithoutCancel(ctx), last: last}, nil
}

// Size returns its length.
func (f *File) Size() int64 { return f.last.Start + f.last.Size }

// IsWhole reports whether its end has been sent.
func (f *File) IsWhole() bool { return f.last.Mode&unfinished == 0 }

// Section reads a part of the file. The caller must close the reader.
func (f *File) Section(offset, length int64) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		err := background.Safely(func() error { return f.copyTo(writer, offset, offset+length) })
		writer.CloseWithError(err)
	}()
	return reader
}

func (f *File) copyTo(out io.Writer, at, end int64) error {
	for at < end {
		chunks, err := f.files.Store.ChunksAt(f.ctx, f.last.RunID, f.last.Name, at, min(end-at, chunkBytes))
		if err != nil {
			return err
		}
		if len(chunks) == 0 || chunks[0].Start+chunks[0].Size <= at {
			return io.ErrUnexpectedEOF
		}
		for _, chunk := range chunks {
			to := min(chunk.Size, end-chunk.Start)
			if err := f.copyChunk(out, chunk, at-chunk.Start, to); err != nil {
				return err
			}
			at = chunk.Start + to
		}
	}
	return nil
}

func (f *File) copyChunk(out io.Writer, chunk store.Chunk, from, to int64) error {
	if chunk.Object != "" {
		return f.files.Bucket.copy(f.ctx, out, chunk.Object, from, to)
	}
	if _, err := out.Write(chunk.Data[from:to]); err != nil {
		return fmt.Errorf("copying %s: %w", chunk.Name, err)
	}
	return nil
}

// ProvideArtifacts puts those that another machine kept where this one would have. One that is gone everywhere stays missing.
func (f *Files) ProvideArtifacts(ctx context.Context, run string, step int, kept ...flow.Artifact) error {
	if f == nil {
		return nil
	}
	for _, artifact := range kept {
		path := filepath.Join(f.Home.Step(run, step).Artifacts(), artifact.Path)
		if _, err := os.Lstat(path); err == nil || !filepath.IsLocal(artifact.Path) {
			continue
		}
		if err := f.provide(ctx, run, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("fetching artifact %s: %w", artifact.Path, err)
		}
	}
	return nil
}

func (f *Files) provide(ctx context.Context, run, path string) error {
	file, err := f.Open(ctx, run, path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), home.Private); err != nil {
		return err
	}
	draft, err := os.CreateTemp(f.Home.Run(run), "fetching-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name())
	defer draft.Close()
	if err := file.copyTo(draft, 0, file.Size()); err != nil {
		return err
	}
	if err := draft.Chmod(fs.FileMode(file.last.Mode).Perm()); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// Remove removes a run's logs and artifacts, and with snapshots those too. It reports whether there was anything.
func (f *Files) Remove(ctx context.Context, run string, snapshots, dryRun bool) (found bool, err error) {
	if f == nil {
		return false, nil
	}
	files, err := f.Store.FirstChunks(ctx, run)
	if err != nil {
		return false, err
	}
	for _, file := range files {
		if IsSnapshot(file.Name) && !snapshots {
			continue
		}
		if dryRun {
			return true, nil
		}
		found = true
		if file.Object != "" {
			if err := f.Bucket.remove(ctx, file.Object); err != nil {
				return true, err
			}
		}
		if err := f.Store.RemoveChunks(ctx, run, file.Name); err != nil {
			return true, err
		}
	}
	return found, nil
}
