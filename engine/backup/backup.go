package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/engine/backup/archive"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/templates"
)

// A backup holds a manifest, a file for each table, and files as they go into the state directory.
const (
	backupLayout = 1
	manifestName = "manifest.json"
	filesFolder  = "files/"
)

func tableName(table string) string { return "tables/" + table + ".jsonl" }

type manifest struct {
	Layout   int            `json:"layout"`
	Version  string         `json:"version"`
	MadeAt   time.Time      `json:"made_at"`
	Database store.Contents `json:"database"`
	// Projects are those that have a bundle of snapshots.
	Projects []string `json:"projects"`
}

// Summary says what a backup holds.
type Summary struct {
	File   string    `json:"file"`
	MadeAt time.Time `json:"made_at"`
	Runs   int64     `json:"runs"`
	// Notes say what was left out, and what is left to do.
	Notes []string `json:"notes"`
}

// savedRun is what decides which of a run's files go into a backup.
type savedRun struct {
	id string
	// seq is 0 if its record is damaged.
	seq int
	// owns is the kind of its workspace, if it has one of its own.
	owns    templates.Workspace
	isFinal bool
}

// snapshots is what runs need of a project's repository.
type snapshots struct {
	refs    map[string]string
	objects map[string]bool
	// afar holds the latest snapshots of runs that were on other machines.
	afar map[string]string
}

// saving is one backup under way.
type saving struct {
	service  *Service
	out      *archive.Writer
	runs     []savedRun
	projects map[string]snapshots
	manifest manifest
	notes    []string
}

// Write writes all that is stored to a new file, while runs go on. Files are read after the database, so they hold all that it names.
func (svc *Service) Write(ctx context.Context, file, version string) (Summary, error) {
	s := &saving{service: svc, projects: map[string]snapshots{}, notes: []string{}}
	s.manifest = manifest{Layout: backupLayout, Version: version, MadeAt: svc.Now.Stamp()}
	if svc.HasBucket {
		s.notes = append(s.notes, "what is in the bucket is not in the backup")
	}
	err := archive.Write(file, func(out *archive.Writer) error {
		s.out = out
		return s.save(ctx)
	})
	if err != nil {
		return Summary{}, err
	}
	return Summary{File: file, MadeAt: s.manifest.MadeAt, Runs: int64(len(s.runs)), Notes: s.notes}, nil
}

func (s *saving) save(ctx context.Context) (err error) {
	createTable := func(table string) (io.Writer, error) { return s.out.Create(tableName(table), 0o600) }
	if s.manifest.Database, err = s.service.Store.Dump(ctx, createTable, s.note); err != nil {
		return err
	}
	if err := s.saveKeys(ctx); err != nil {
		return err
	}
	for _, run := range s.runs {
		if err := s.saveFiles(ctx, run); err != nil {
			return err
		}
	}
	for _, project := range slices.Sorted(maps.Keys(s.projects)) {
		if err := s.saveSnapshots(ctx, project); err != nil {
			return err
		}
	}
	out, err := s.out.Create(manifestName, 0o600)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(out).Encode(s.manifest); err != nil {
		return fmt.Errorf("writing the manifest: %w", err)
	}
	return nil
}

func (s *saving) saveKeys(ctx context.Context) error {
	dir := s.service.Home
	for _, key := range []string{dir.SecretsKey(), dir.SigningKey()} {
		// A key can be a link to where it is mounted.
		source, err := filepath.EvalSymlinks(key)
		if errors.Is(err, fs.ErrNotExist) {
			if key == dir.SecretsKey() && s.manifest.Database.Rows["secrets"] > 0 {
				s.notes = append(s.notes, "this machine has no secrets.key, so the backup cannot unseal its secrets")
			}
			continue
		}
		if err != nil {
			return err
		}
		if err := s.out.Copy(ctx, s.nameOf(key), source, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *saving) nameOf(path string) string { return filesFolder + inHome(s.service.Home, path) }

func inHome(dir home.Dir, path string) string {
	name, _ := filepath.Rel(string(dir), path) // It is below it.
	return name
}

// note remembers which files and git objects a run needs, as the database is dumped. state is nil if its record is damaged.
func (s *saving) note(id string, state *flow.State) {
	if state == nil {
		s.runs = append(s.runs, savedRun{id: id})
		s.notes = append(s.notes, "the record of run "+id+" is damaged, and was copied as it is")
		return
	}
	origin := &state.Origin
	progress := &state.Run
	saved := savedRun{id: id, seq: progress.Seq, isFinal: progress.Status.IsFinal()}
	if origin.Workspace.Owner == id {
		saved.owns = origin.Workspace.Kind
	}
	s.runs = append(s.runs, saved)
	if origin.Workspace.Kind == templates.NoWorkspace && !home.IsRemote(origin.Project) {
		return
	}
	needed, isKnown := s.projects[origin.Project]
	if !isKnown {
		needed = snapshots{refs: map[string]string{}, objects: map[string]bool{}, afar: map[string]string{}}
		s.projects[origin.Project] = needed
	}
	if saved.owns != "" {
		needed.refs[workspace.Ref(id)] = progress.Snapshot.Commit
	}
	if placed := progress.Placed.Machine; placed != "" && placed != s.service.Store.Machine {
		needed.afar[id] = progress.Snapshot.Commit
	}
	for _, object := range []string{progress.Snapshot.Commit, progress.BaseTree, progress.Rebased, origin.Workspace.Base, origin.Commit} {
		needed.objects[object] = true
	}
}

// saveFiles leaves out worktrees, which are made again from their snapshots.
// A plain folder has no snapshots, and so is copied while its run needs it.
func (s *saving) saveFiles(ctx context.Context, run savedRun) error {
	dir := s.service.Home
	if !run.isFinal && run.owns == templates.NoWorkspace {
		err := s.out.Copy(ctx, s.nameOf(dir.Workspace(run.id)), dir.Workspace(run.id), nil)
		if errors.Is(err, fs.ErrPermission) {
			s.notes = append(s.notes, fmt.Sprintf("the folder of run %s is not whole: %v", run.id, err))
		} else if err != nil {
			return err
		}
	}
	// A run is only driven where its folder is, so it gets one even if another machine has had the run so far.
	if _, err := s.out.Create(s.nameOf(dir.Run(run.id)), fs.ModeDir|home.Private); err != nil {
		return err
	}
	if marker := run.marker(dir); marker != "" {
		if _, err := s.out.Create(s.nameOf(marker), 0o600); err != nil {
			return err
		}
	}
	return s.out.Copy(ctx, s.nameOf(dir.Run(run.id)), dir.Run(run.id), func(name string) bool { return run.needs(dir, name) })
}

// marker returns the file that tells the restored installation why the run's workspace is missing, or "".
func (run savedRun) marker(dir home.Dir) string {
	switch {
	case run.owns == "" || run.owns == templates.InPlace:
		return ""
	case run.isFinal:
		return dir.Reclaimed(run.id)
	default:
		return dir.Restored(run.id)
	}
}

// needs reports whether a file, given by its path within the run's folder, belongs in the backup.
func (run savedRun) needs(dir home.Dir, name string) bool {
	top, _, _ := strings.Cut(name, "/")
	number, kind, _ := strings.Cut(top, ".")
	// An attempt that started after the database was read must not lend its files to the attempt that takes its number.
	if step, err := strconv.Atoi(number); err == nil {
		return kind != "scratch" && (step <= run.seq || run.seq == 0)
	}
	switch filepath.Join(dir.Run(run.id), top) {
	case dir.Reclaimed(run.id), dir.Restored(run.id), dir.Slot(run.id), dir.ToolLayer(run.id):
		return false
	case dir.Index(run.id):
		return run.owns == templates.InPlace
	default:
		return kind != "lock"
	}
}

func (s *saving) saveSnapshots(ctx context.Context, project string) error {
	needed := s.projects[project]
	for run, commit := range needed.afar {
		if _, err := s.service.Projects.RepositoryWith(ctx, project, run, commit); err != nil {
			s.notes = append(s.notes, fmt.Sprintf("the snapshots of run %s are not on this machine: %v", run, err))
		}
	}
	repo, err := workspace.OpenRepository(ctx, s.service.Home, project)
	if err != nil {
		s.notes = append(s.notes, fmt.Sprintf("the snapshots of %s are left out, since its repository is not on this machine", project))
		return context.Cause(ctx)
	}
	s.manifest.Projects = append(s.manifest.Projects, project)
	out, err := s.out.Create(s.nameOf(s.service.Home.Bundle(project)), 0o600)
	if err != nil {
		return err
	}
	revisions, err := repo.WriteBundle(ctx, out, needed.refs, slices.Collect(maps.Keys(needed.objects)))
	if err != nil {
		return fmt.Errorf("the snapshots of %s: %w", project, err)
	}
	return s.saveContent(ctx, project, repo.Repo, revisions)
}
