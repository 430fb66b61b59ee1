// Package cache keeps folders of a workspace, such as its dependencies, as archives for later runs.
//
// A [Store] is a folder with one project's archives, each a tar file that is named by its id.
// A folder that holds a secret is not archived, and an archive that fails to unpack is removed (archive.go).
package cache

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/secrets"
)

// Limits on one archive, and on all of a project's.
const (
	MaxBytes        = 2 << 30
	MaxFiles        = 500_000
	MaxArchives     = 20
	MaxProjectBytes = 10 << 30
)

const (
	suffix     = ".tar"
	unfinished = ".new"
	bufferSize = 1 << 20
)

// Store is the folder with one project's archives.
type Store string

func (s Store) file(id string) string { return filepath.Join(string(s), id+suffix) }

// Has reports whether there is an archive with an id.
func (s Store) Has(id string) bool {
	_, err := os.Stat(s.file(id))
	return err == nil
}

// Restore unpacks an archive into a workspace that has none of its paths, and reports whether there was one. After an error, none is there.
func (s Store) Restore(id string, workspace *os.Root, paths []string) (found bool, err error) {
	for _, name := range paths {
		if err := checkFolders(workspace, name); err != nil {
			return false, err
		}
		if _, err := workspace.Lstat(name); err == nil {
			return false, errors.New(name + " is in the workspace already")
		}
	}
	file, err := os.Open(s.file(id))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	if err = unpack(tar.NewReader(bufio.NewReaderSize(file, bufferSize)), workspace, paths); err == nil {
		_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // It may have been removed meanwhile.
		return true, nil
	}
	// The next run that may write the cache replaces it.
	_ = os.Remove(file.Name())
	for _, name := range paths {
		err = errors.Join(err, workspace.RemoveAll(name))
	}
	return false, err
}

// Producer is the run that wrote an archive.
type Producer struct{ Run, Workflow string }

// Private is what no archive may hold, since any run can read it.
type Private struct {
	Masker *secrets.Masker
	Globs  []string
}

// Save archives paths of a workspace, and removes the archives that were used longest ago to make room.
func (s Store) Save(id string, workspace *os.Root, paths []string, private Private, producer Producer) (bytes int64, err error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return 0, err
	}
	file, err := os.CreateTemp(string(s), "*"+unfinished)
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(file.Name())
	defer file.Close()
	buffer := bufio.NewWriterSize(file, bufferSize)
	p := &packer{Writer: tar.NewWriter(buffer), root: workspace, Private: private}
	records := map[string]string{"SLUICE.run": producer.Run, "SLUICE.workflow": producer.Workflow}
	if err := p.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: records}); err != nil {
		return 0, fmt.Errorf("writing the archive: %w", err)
	}
	for _, name := range paths {
		if err := p.packAll(name); err != nil {
			return 0, err
		}
	}
	if p.files == 0 {
		return 0, errors.New("the run made none of its paths")
	}
	if err := p.Close(); err != nil {
		return 0, fmt.Errorf("writing the archive: %w", err)
	}
	if err := buffer.Flush(); err != nil {
		return 0, fmt.Errorf("writing the archive: %w", err)
	}
	if err := file.Sync(); err != nil {
		return 0, err
	}
	if err := os.Rename(file.Name(), s.file(id)); err != nil {
		return 0, err
	}
	return p.bytes, s.trim()
}

// Archive is one file of a Store.
type Archive struct {
	Path   string
	Bytes  int64
	UsedAt time.Time
}

// Archives lists the store's archives, the most recently used first. What a killed process left half written is among them after an hour.
func (s Store) Archives() (all []Archive) {
	entries, _ := os.ReadDir(string(s)) // Before the first archive there is no folder.
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && (strings.HasSuffix(entry.Name(), suffix) || time.Since(info.ModTime()) > time.Hour) {
			all = append(all, Archive{filepath.Join(string(s), entry.Name()), info.Size(), info.ModTime()})
		}
	}
	slices.SortFunc(all, func(a, b Archive) int { return b.UsedAt.Compare(a.UsedAt) })
	return all
}

// Producer is zero for an archive that is damaged.
func (a Archive) Producer() Producer {
	file, err := os.Open(a.Path)
	if err != nil {
		return Producer{}
	}
	defer file.Close()
	header, err := tar.NewReader(file).Next()
	if err != nil {
		return Producer{}
	}
	return Producer{header.PAXRecords["SLUICE.run"], header.PAXRecords["SLUICE.workflow"]}
}

func (s Store) trim() (err error) {
	var bytes int64
	for i, archive := range s.Archives() {
		if bytes += archive.Bytes; i >= MaxArchives || bytes > MaxProjectBytes {
			err = errors.Join(err, os.RemoveAll(archive.Path))
		}
	}
	return err
}
