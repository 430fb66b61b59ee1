// Package blobstore carries a run's logs, artifacts and snapshots to the machines that did not make them,
// through the database or a bucket. A nil *Files stands for one machine, and does nothing.
package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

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
	if err != nil || !info.Mode().IsRegular() {
		return from, cmp.Or(err, fs.ErrInvalid)
	}
	chunk := store.Chunk{RunID: run, Name: name, Mode: uint32(info.Mode().Perm())}
	if isWhole && f.Bucket != nil {
		// The fence is in the name, so that a driver which has lost the run overwrites nothing.
		chunk.Size, chunk.Object = info.Size(), fmt.Sprint(run, "/", lease.Fence, "/", chunk.Name)
		if err := f.Bucket.put(ctx, chunk.Object, file, chunk.Size); err != nil {
			return from, fmt.Errorf("%w: %w", errNotPut, err)
		}
		return chunk.Size, f.Store.PutChunk(ctx, lease, chunk)
	}
	// A setup that runs again starts its log afresh.
	if from > info.Size() {
		from = 0
	}
	// The last chunk of a whole file may be empty, and only say that it is the last.
	for chunk.Mode |= unfinished; from < info.Size() || isWhole && chunk.Mode&unfinished != 0; from += chunk.Size {
		chunk.Start, chunk.Size = from, min(chunkBytes, info.Size()-from)
		if chunk.Data = make([]byte, chunk.Size); isWhole && from+chunk.Size == info.Size() {
			chunk.Mode &^= unfinished
		}
		if _, err := file.ReadAt(chunk.Data, from); err != nil {
			return from, err
		}
		if err := f.Store.PutChunk(ctx, lease, chunk); err != nil {
			return from, err
		}
	}
	return from, nil
}

// SendArtifacts stores what an attempt has kept.
func (f *Files) SendArtifacts(ctx context.Context, lease store.Lease, run string, step int, kept []flow.Artifact) error {
	for i := 0; f != nil && i < len(kept); i++ {
		if _, err := f.send(ctx, lease, run, filepath.Join(f.Home.Step(run, step).Artifacts(), kept[i].Path), 0, true); err != nil {
			return fmt.Errorf("artifact %s cannot be stored for the other machines: %w", kept[i].Path, err)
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
	return &File{f, context.WithoutCancel(ctx), last}, err
}

// Size returns its length.
func (f *File) Size() int64 { return f.last.Start + f.last.Size }

// IsWhole reports whether its end has been sent.
func (f *File) IsWhole() bool { return f.last.Mode&unfinished == 0 }

// Section reads a part of it.
func (f *File) Section(offset, length int64) io.ReadCloser {
	out, in := io.Pipe()
	go func() { in.CloseWithError(f.copyTo(in, offset, offset+length)) }()
	return out
}

func (f *File) copyTo(out io.Writer, at, end int64) error {
	for at < end {
		chunks, err := f.files.Store.ChunksAt(f.ctx, f.last.RunID, f.last.Name, at, min(end-at, chunkBytes))
		if err != nil || len(chunks) == 0 || chunks[0].Start+chunks[0].Size <= at {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		for _, chunk := range chunks {
			from, to := at-chunk.Start, min(chunk.Size, end-chunk.Start)
			if chunk.Object != "" {
				err = f.files.Bucket.copy(f.ctx, out, chunk.Object, from, to)
			} else {
				_, err = out.Write(chunk.Data[from:to])
			}
			if at = chunk.Start + to; err != nil {
				return err
			}
		}
	}
	return nil
}

// ProvideArtifacts puts those that another machine kept where this one would have. One that is gone everywhere stays missing.
func (f *Files) ProvideArtifacts(ctx context.Context, run string, step int, kept ...flow.Artifact) error {
	for i := 0; f != nil && i < len(kept); i++ {
		path := filepath.Join(f.Home.Step(run, step).Artifacts(), kept[i].Path)
		if _, err := os.Lstat(path); err == nil || !filepath.IsLocal(kept[i].Path) {
			continue
		}
		if err := f.provide(ctx, run, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("fetching artifact %s: %w", kept[i].Path, err)
		}
	}
	return nil
}

func (f *Files) provide(ctx context.Context, run, path string) error {
	file, err := f.Open(ctx, run, path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), home.Private)
	}
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(f.Home.Run(run), "fetching-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name())
	if err := errors.Join(file.copyTo(draft, 0, file.Size()), draft.Chmod(fs.FileMode(file.last.Mode).Perm()), draft.Close()); err != nil {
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
	for _, file := range files {
		if IsSnapshot(file.Name) && !snapshots {
			continue
		}
		if found = true; dryRun {
			break
		}
		if file.Object != "" {
			err = f.Bucket.remove(ctx, file.Object)
		}
		if err == nil {
			err = f.Store.RemoveChunks(ctx, run, file.Name)
		}
		if err != nil {
			break
		}
	}
	return found, err
}
