package home

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// IsRemote reports whether a project goes by the URL of a remote, and not by a path.
func IsRemote(project string) bool { return !filepath.IsAbs(project) }

// Folder returns where a project is on this machine. A remote one is in Sluice's own copy.
// A local project goes by the path that it first had, so never take its key for its folder.
func (d Dir) Folder(project string) string {
	if IsRemote(project) {
		return d.join("mirrors", hashOf(project))
	}
	if moved, err := os.Readlink(d.join("moved", hashOf(project))); err == nil {
		return moved
	}
	return project
}

func hashOf(project string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(project))) }

// Moves holds the folder of each local project that is not at the path that it goes by.
// The database has the truth. The state directory has a copy, as links, so that Folder needs no query.
type Moves map[string]string

func (m Moves) links() map[string]string {
	links := map[string]string{}
	for project, folder := range m {
		links[hashOf(project)] = folder
	}
	return links
}

// MovesLock is held from reading the moves in the database until SetMoves has returned.
func (d Dir) MovesLock() string { return d.join("moved.lock") }

// HasMoves reports whether Folder goes by exactly these moves.
func (d Dir) HasMoves(moves Moves) bool { return maps.Equal(d.storedLinks(), moves.links()) }

// SetMoves has Folder go by these moves, and by no others.
func (d Dir) SetMoves(moves Moves) error {
	if err := os.MkdirAll(d.join("moved"), Private); err != nil {
		return err
	}
	wanted := moves.links()
	for name := range d.storedLinks() {
		if wanted[name] != "" {
			continue
		}
		if err := os.Remove(d.join("moved", name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for name, folder := range wanted {
		// The link is replaced in one step, so that no reader finds the project at its first path meanwhile.
		draft := d.join("moved", rand.Text())
		if err := os.Symlink(folder, draft); err != nil {
			return err
		}
		if err := os.Rename(draft, d.join("moved", name)); err != nil {
			return err
		}
	}
	return nil
}

func (d Dir) storedLinks() map[string]string {
	links := map[string]string{}
	entries, _ := os.ReadDir(d.join("moved")) // The folder is missing until a project moves.
	for _, entry := range entries {
		links[entry.Name()], _ = os.Readlink(d.join("moved", entry.Name()))
	}
	return links
}
