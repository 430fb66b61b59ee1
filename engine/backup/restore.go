package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/backup/archive"
	"sluice/engine/blobstore"
	"sluice/engine/cluster"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/engine/workspace/files"
)

// Target is the empty state directory and database that a backup is restored into. With no URL, the database is SQLite.
type Target struct {
	Home        home.Dir
	DatabaseURL string
}

// Opener opens the restored installation, which migrates its database. The caller calls closeAll when it is done with it.
type Opener func() (service *Service, closeAll func() error, err error)

// restoring is one restore under way.
type restoring struct {
	target   Target
	in       archive.Reader
	root     *os.Root
	manifest manifest
	notes    []string
}

// Restore puts a backup into an empty state directory and database, of either kind. If it fails, they are empty still.
func Restore(ctx context.Context, file string, target Target, open Opener) (Summary, error) {
	in, err := archive.Open(ctx, file)
	if err != nil {
		return Summary{}, err
	}
	defer in.Close()
	r := &restoring{target: target, in: in, notes: []string{}}
	if err := r.readManifest(); err != nil {
		return Summary{}, err
	}
	if err := claimEmpty(target.Home); err != nil {
		return Summary{}, err
	}
	if err := r.restore(ctx); err != nil {
		cleanupErr := empty(target.Home)
		return Summary{}, errors.Join(err, cleanupErr)
	}
	// Until the work is paused, the marker of the restore keeps every server out.
	if err := r.pauseWork(ctx, open); err != nil {
		return Summary{}, fmt.Errorf("%w; empty %s and the database, and restore again", err, target.Home)
	}
	summary := Summary{File: file, MadeAt: r.manifest.MadeAt, Runs: r.manifest.Database.Rows["runs"], Notes: r.notes}
	return summary, os.Remove(target.Home.Restoring())
}

// pauseWork pauses what could repeat itself, and records the baseline for audits.
func (r *restoring) pauseWork(ctx context.Context, open Opener) (err error) {
	svc, closeAll, err := open()
	if err != nil {
		return err
	}
	defer func() {
		closeErr := closeAll()
		err = errors.Join(err, closeErr)
	}()
	paused, err := svc.holdRestored(ctx)
	if err != nil {
		return err
	}
	deleted, err := svc.Audit.ResetBaseline(ctx, r.manifest.MadeAt)
	if err != nil {
		return err
	}
	r.notes = slices.Concat(r.notes, paused, deleted)
	return nil
}

func (r *restoring) readManifest() error {
	text, err := fs.ReadFile(r.in, manifestName)
	m := &r.manifest
	if err != nil || json.Unmarshal(text, m) != nil || m.Layout < 1 || m.Database.Format < 1 {
		return errs.Invalidf("the file is not a backup of Sluice")
	}
	if m.Layout > backupLayout || m.Database.Format > store.Format() {
		return errs.Refusef("the backup was made by a newer Sluice (%.80s); upgrade Sluice", m.Version)
	}
	return nil
}

func isOwn(entry fs.DirEntry) bool {
	return entry.Name() == ".gitignore" || entry.Name() == "lost+found"
}

// claimEmpty keeps every other command, a second restore included, out of the state directory.
func claimEmpty(dir home.Dir) error {
	entries, err := os.ReadDir(string(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if entries = slices.DeleteFunc(entries, isOwn); len(entries) > 0 {
		return errs.Refusef("%s is not empty; move it aside, or set SLUICE_HOME to a new folder", dir)
	}
	if err := dir.Create(); err != nil {
		return err
	}
	return os.Mkdir(dir.Restoring(), home.Private)
}

func empty(dir home.Dir) error {
	entries, err := os.ReadDir(string(dir))
	for _, entry := range slices.DeleteFunc(entries, isOwn) {
		err = errors.Join(err, sandbox.RemoveAll(filepath.Join(string(dir), entry.Name())))
	}
	return err
}

func (r *restoring) restore(ctx context.Context) (err error) {
	dir := r.target.Home
	if r.root, err = os.OpenRoot(string(dir)); err != nil {
		return err
	}
	defer r.root.Close()
	// A backup may come from anyone, so it can write only to these.
	places := []string{dir.SecretsKey(), dir.SigningKey(), dir.Run(""), dir.Workspaces(), filepath.Dir(dir.Bundle(""))}
	isAllowed := func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return slices.Contains(places, filepath.Join(string(dir), top))
	}
	if err := r.in.Extract(ctx, filesFolder, r.root, isAllowed); err != nil {
		return err
	}
	database := store.Restore{
		Contents:           r.manifest.Database,
		URL:                r.target.DatabaseURL,
		Path:               dir.Database(),
		UpdateRequirements: cluster.WithRepository,
		Spill:              r.spill,
		Open:               func(table string) (io.ReadCloser, error) { return r.in.Open(tableName(table)) },
		Ready:              func() error { return r.restoreSnapshots(ctx) },
	}
	// The machine gets a new id, since the machine that was backed up may live on.
	if database.URL != "" {
		if database.Machine, err = dir.Identity(); err != nil {
			return err
		}
	}
	return database.Do(ctx)
}

// spill writes a chunk of a file that machines shared to the disk, for SQLite. Snapshots are in the bundles already.
func (r *restoring) spill(chunk store.Chunk) error {
	switch {
	case chunk.Object != "":
		return errs.Refusal("the backup has files in a bucket, which SQLite cannot use; " +
			"restore it into PostgreSQL, with the same SLUICE_STORAGE_URL")
	case !filepath.IsLocal(chunk.RunID) || !filepath.IsLocal(chunk.Name):
		return errs.Invalidf("the path %.200q leads outside the state directory", chunk.RunID+"/"+chunk.Name)
	case blobstore.IsSnapshot(chunk.Name):
		return nil
	}
	name := inHome(r.target.Home, filepath.Join(r.target.Home.Run(chunk.RunID), chunk.Name))
	if err := r.root.MkdirAll(filepath.Dir(name), home.Private); err != nil {
		return err
	}
	_ = r.root.Chmod(name, 0o600) // An artifact that is there already may be read-only.
	file, err := r.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = writeChunk(file, chunk)
	return errors.Join(err, file.Close())
}

func writeChunk(file *os.File, chunk store.Chunk) error {
	if _, err := file.WriteAt(chunk.Data, chunk.Start); err != nil {
		return err
	}
	if err := file.Chmod(fs.FileMode(chunk.Mode).Perm()); err != nil {
		return err
	}
	return file.Sync()
}

func (r *restoring) restoreSnapshots(ctx context.Context) error {
	for _, project := range r.manifest.Projects {
		if err := workspace.TakeBundle(ctx, r.target.Home, project); err != nil {
			return fmt.Errorf("the snapshots of %s: %w", project, err)
		}
		if !home.IsRemote(project) && !files.IsFolder(r.target.Home.Folder(project)) {
			const note = "there is no repository at %s; put it there, or say where it is with sluice projects move"
			r.notes = append(r.notes, fmt.Sprintf(note, project))
		}
	}
	return nil
}
