package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/engine/backup/archive"
	"sluice/engine/flow"
	"sluice/engine/git"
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
	s := &saving{service: svc, projects: map[string]snapshots{}, notes: []string{}, manifest: manifest{Layout: backupLayout, Version: version, MadeAt: svc.Now.Stamp()}}
	if svc.HasBucket {
		s.notes = append(s.notes, "what is in the bucket is not in the backup")
	}
	err := archive.Write(file, func(out *archive.Writer) error {
		s.out = out
		return s.save(ctx)
	})
	return Summary{file, s.manifest.MadeAt, int64(len(s.runs)), s.notes}, err
}

func (s *saving) save(ctx context.Context) (err error) {
	s.manifest.Database, err = s.service.Store.Dump(ctx, func(table string) (io.Writer, error) { return s.out.Create(tableName(table), 0o600) }, s.note)
	for _, key := range []string{s.service.Home.SecretsKey(), s.service.Home.SigningKey()} {
		// A key can be a link to where it is mounted.
		if source, problem := filepath.EvalSymlinks(key); err == nil && !errors.Is(problem, fs.ErrNotExist) {
			err = cmp.Or(problem, s.out.Copy(ctx, s.nameOf(key), source, nil))
		} else if key == s.service.Home.SecretsKey() && s.manifest.Database.Rows["secrets"] > 0 {
			s.notes = append(s.notes, "this machine has no secrets.key, so the backup cannot unseal its secrets")
		}
	}
	for i := 0; i < len(s.runs) && err == nil; i++ {
		err = s.saveFiles(ctx, s.runs[i])
	}
	for _, project := range slices.Sorted(maps.Keys(s.projects)) {
		if err == nil {
			err = s.saveSnapshots(ctx, project)
		}
	}
	if err != nil {
		return err
	}
	out, err := s.out.Create(manifestName, 0o600)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(s.manifest)
}

func (s *saving) nameOf(path string) string { return filesFolder + inHome(s.service.Home, path) }

func inHome(dir home.Dir, path string) string {
	name, _ := filepath.Rel(string(dir), path) // It is below it.
	return name
}

func (s *saving) note(id string, state *flow.State) {
	if state == nil {
		s.runs, s.notes = append(s.runs, savedRun{id: id}), append(s.notes, "the record of run "+id+" is damaged, and was copied as it is")
		return
	}
	origin, progress := &state.Origin, &state.Run
	saved := savedRun{id: id, seq: progress.Seq, isFinal: progress.Status.IsFinal()}
	if origin.Workspace.Owner == id {
		saved.owns = origin.Workspace.Kind
	}
	if s.runs = append(s.runs, saved); origin.Workspace.Kind == templates.NoWorkspace && !home.IsRemote(origin.Project) {
		return
	}
	needed, isKnown := s.projects[origin.Project]
	if !isKnown {
		needed = snapshots{map[string]string{}, map[string]bool{}, map[string]string{}}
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

// saveFiles leaves out worktrees, which are made again from their snapshots. A plain folder has none, and is copied while its run needs it.
func (s *saving) saveFiles(ctx context.Context, run savedRun) (err error) {
	dir, mark := s.service.Home, ""
	switch {
	case run.owns == "" || run.owns == templates.InPlace:
	case run.isFinal:
		mark = dir.Reclaimed(run.id)
	default:
		mark = dir.Restored(run.id)
	}
	if !run.isFinal && run.owns == templates.NoWorkspace {
		if err = s.out.Copy(ctx, s.nameOf(dir.Workspace(run.id)), dir.Workspace(run.id), nil); errors.Is(err, fs.ErrPermission) {
			s.notes, err = append(s.notes, fmt.Sprintf("the folder of run %s is not whole: %v", run.id, err)), nil
		}
	}
	// A run is only driven where its folder is, also if another machine has had it so far.
	_, folderErr := s.out.Create(s.nameOf(dir.Run(run.id)), fs.ModeDir|home.Private)
	if err = cmp.Or(err, folderErr); err == nil && mark != "" {
		_, err = s.out.Create(s.nameOf(mark), 0o600)
	}
	if err != nil {
		return err
	}
	return s.out.Copy(ctx, s.nameOf(dir.Run(run.id)), dir.Run(run.id), func(within string) bool {
		top, _, _ := strings.Cut(within, "/")
		number, kind, _ := strings.Cut(top, ".")
		// An attempt that started after the database was read must not lend its files to the one that takes its number.
		if step, err := strconv.Atoi(number); err == nil {
			return kind != "scratch" && (step <= run.seq || run.seq == 0)
		}
		path := filepath.Join(dir.Run(run.id), top)
		return kind != "lock" && path != dir.Reclaimed(run.id) && path != dir.Restored(run.id) && (path != dir.Index(run.id) || run.owns == templates.InPlace)
	})
}

func (s *saving) saveSnapshots(ctx context.Context, project string) error {
	needed := s.projects[project]
	for run, commit := range needed.afar {
		if _, err := s.service.Projects.RepositoryWith(ctx, project, run, commit); err != nil {
			s.notes = append(s.notes, fmt.Sprintf("the snapshots of run %s are not on this machine: %v", run, err))
		}
	}
	folder := s.service.Home.Folder(project)
	repo, err := git.Find(ctx, folder)
	if _, missing := os.Stat(filepath.Join(folder, ".git")); err != nil || missing != nil && home.IsRemote(project) {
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
	return s.saveContent(ctx, project, repo, revisions)
}
