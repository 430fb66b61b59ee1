// Package home names the files in Sluice's state directory.
package home

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Private is the mode of every folder in the state directory.
const Private = 0o700

// Dir is the state directory.
type Dir string

// Default returns $SLUICE_HOME, or sluice under the XDG state directory.
func Default() (Dir, error) {
	dir := os.Getenv("SLUICE_HOME")
	if state := os.Getenv("XDG_STATE_HOME"); dir == "" && filepath.IsAbs(state) {
		dir = filepath.Join(state, "sluice")
	}
	user, _ := os.UserHomeDir()
	if dir == "" && user == "" {
		return "", errors.New("set SLUICE_HOME or HOME, so that Sluice knows where to keep its state")
	}
	dir, err := filepath.Abs(cmp.Or(dir, filepath.Join(user, ".local", "state", "sluice")))
	return Dir(dir), err
}

// Create makes the directory, and closes it to other users: it holds inputs, logs and copies of the code.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), Private); err != nil {
		return err
	}
	// A state directory inside a checkout must not end up in its snapshots.
	if entries, err := os.ReadDir(string(d)); err == nil && len(entries) == 0 {
		if err := os.WriteFile(d.join(".gitignore"), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	info, err := os.Stat(string(d))
	// A sticky directory, such as /tmp itself, is everyone's and not ours to close.
	if err != nil || info.Mode().Perm() == Private || info.Mode()&os.ModeSticky != 0 {
		return err
	}
	return os.Chmod(string(d), Private)
}

func (d Dir) join(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Database is the SQLite file.
func (d Dir) Database() string { return d.join("sluice.db") }

// Repository is Sluice's own repository for a local project.
func (d Dir) Repository(project string) string {
	return d.join("repositories", fmt.Sprintf("%.8x", sha256.Sum256([]byte(project))))
}

// SecretsKey is the key that secrets are sealed with.
func (d Dir) SecretsKey() string { return d.join("secrets.key") }

// SigningKey is the key that receipts are signed with.
func (d Dir) SigningKey() string { return d.join("signing.key") }

// TrustedKeys holds the public keys that an audit trusts beside SigningKey.
func (d Dir) TrustedKeys() string { return d.join("trusted") }

// Witness lists the runs that this machine has seen in its SQLite file, or in PostgreSQL.
func (d Dir) Witness(isPostgres bool) string {
	if isPostgres {
		return d.join("witness-postgres.jsonl")
	}
	return d.join("witness-sqlite.jsonl")
}

// ArtifactsLock is held while artifacts are put into a workspace.
func (d Dir) ArtifactsLock(owner string) string { return d.join("runs", owner, "artifacts.lock") }

// Address holds the URL of the server that last started here.
func (d Dir) Address() string { return d.join("address") }

// Caches stands in, for sandboxed steps, for the tool caches that the user lacks.
func (d Dir) Caches() string { return d.join("caches") }

// Toolchains holds the toolchains that were installed for a project.
func (d Dir) Toolchains(project string) string {
	return d.join("toolchains", fmt.Sprintf("%s-%.8x", ShortName(project), sha256.Sum256([]byte(project))))
}

// MergeLock is held by the one merge that is landing on a branch.
func (d Dir) MergeLock(project, branch string) string {
	return d.join(fmt.Sprintf("merge-%.8x.lock", sha256.Sum256([]byte(project+"\x00"+branch))))
}

// Catalog is Sluice's own copy of the repository of a catalog.
func (d Dir) Catalog(url string) string {
	return d.join("catalogs", fmt.Sprintf("%.12x", sha256.Sum256([]byte(url))))
}

// Workspaces holds the folder of each run that needs no repository.
func (d Dir) Workspaces() string { return d.join("workspaces") }

// SweepStamp says when retention was last applied, and how many workspaces that left.
func (d Dir) SweepStamp() string { return d.join("swept") }

// Unsent holds a note for each step whose log the other machines do not have whole.
func (d Dir) Unsent() string { return d.join("unsent") }

// StepFiles lists the files of all a run's attempts.
func (d Dir) StepFiles(run string) (files []string) {
	entries, _ := os.ReadDir(d.Run(run)) // A run of another machine has none here.
	for _, entry := range entries {
		if number, _, _ := strings.Cut(entry.Name(), "."); strings.Trim(number, "0123456789") == "" {
			files = append(files, d.join("runs", run, entry.Name()))
		}
	}
	return files
}

// Reclaimed exists while a run's workspace has been removed.
func (d Dir) Reclaimed(run string) string { return d.join("runs", run, "reclaimed") }

// Restored exists from a restore until the worktree of an unfinished run has been made again.
func (d Dir) Restored(run string) string { return d.join("runs", run, "restored") }

// Upgraded exists once the snapshots and worktrees of an earlier release have been moved. It lists the projects that are still to come.
func (d Dir) Upgraded() string { return d.join("upgraded") }

// Restoring exists while a backup is restored here.
func (d Dir) Restoring() string { return d.join("restoring") }

// Bundle holds a project's snapshots from a backup, until they are in Sluice's repository for it.
func (d Dir) Bundle(project string) string {
	return d.join("snapshots", fmt.Sprintf("%.8x.bundle", sha256.Sum256([]byte(project))))
}

// BundleContent holds the content of the files that the snapshots of Bundle keep in Git LFS.
func (d Dir) BundleContent(project string) string { return d.Bundle(project) + ".lfs" }

// Workspace is the empty folder of a run that needs no repository.
func (d Dir) Workspace(run string) string { return d.join("workspaces", run) }

// Run holds a run's files.
func (d Dir) Run(run string) string { return d.join("runs", run) }

// DriverLock is held by the driver of a root run for as long as it lives.
func (d Dir) DriverLock(run string) string { return d.join("runs", run, "driver.lock") }

// DriverFault holds the error that a root run's driver stopped with, until the next has recorded it.
func (d Dir) DriverFault(run string) string { return d.join("runs", run, "driver.fault") }

// DriverLog takes the errors of a driver that runs in the background.
func (d Dir) DriverLog(run string) string { return d.join("runs", run, "driver.log") }

// Services holds a record of each service that the driver of a root run has running.
func (d Dir) Services(root string) string { return d.join("runs", root, "services") }

// Index is the private git index of a workspace.
func (d Dir) Index(run string) string { return d.join("runs", run, "index") }

// GeneratedFiles lists the files of a workspace that only a check created.
func (d Dir) GeneratedFiles(run string) string { return d.join("runs", run, "litter.json") }

// SetupFiles lists what setup has made in a run's workspace, which its steps with sources get.
func (d Dir) SetupFiles(run string) string { return filepath.Join(d.Run(run), "setup-files.json") }

// Baseline lists the files outside a worktree's tree that a merge leaves where they are.
func (d Dir) Baseline(run string) string { return d.join("runs", run, "baseline") }

// Created lists the artifacts that a build created when it last ran in a workspace.
func (d Dir) Created(run, build string) string {
	return d.join("runs", run, fmt.Sprintf("build-%x.created", sha256.Sum256([]byte(build))))
}

// Additions holds a list for each step that added files among the artifacts of other nodes in a workspace.
func (d Dir) Additions(run string) string { return d.join("runs", run, "additions") }

// Slot names the slot of the pool that a run last leased.
func (d Dir) Slot(run string) string { return d.join("runs", run, "slot") }

// ToolLayer holds what the sandboxed steps of a run with no worktree write to the user's tool caches.
func (d Dir) ToolLayer(run string) string { return d.join("runs", run, "tools") }

// Mark holds where a worktree stood in git before a step that may be undone.
func (d Dir) Mark(run, step string) string { return d.join("runs", run, step+".mark") }

// Step names the files of one attempt.
func (d Dir) Step(run string, step int) Step { return Step(d.join("runs", run, strconv.Itoa(step))) }

// Step is the common start of the names of one attempt's files.
type Step string

// Log exists once the step has printed something.
func (s Step) Log() string { return string(s) + ".log" }

// ServiceLog holds what a service that the step started has printed.
func (s Step) ServiceLog(name string) string { return s.Service(name).Log() }

// Service names the files of a service that the step started.
func (s Step) Service(name string) Step { return s + Step(".service-"+name) }

// Container is a folder that exists for as long as one of the step's containers may. Its extension is the container's name.
func (s Step) Container(id string) string { return string(s) + ".sluice-" + id }

// Containers lists those folders.
func (s Step) Containers() (dirs []string) {
	entries, _ := os.ReadDir(filepath.Dir(string(s))) // A run of another machine has no folder here.
	for _, entry := range entries {
		if dir := filepath.Join(filepath.Dir(string(s)), entry.Name()); strings.HasPrefix(dir, s.Container("")) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Output is $SLUICE_OUTPUT.
func (s Step) Output() string { return string(s) + ".output" }

// Script holds a script that is not passed as an argument.
func (s Step) Script() string { return string(s) + ".script" }

// Artifacts is the folder of the files that were kept.
func (s Step) Artifacts() string { return string(s) + ".artifacts" }

// Rebuilt holds the artifacts of the builds that a merge repeats, until it has checked them.
func (s Step) Rebuilt() string { return string(s) + ".rebuilt" }

// Transcript holds what an agent said and did, as one JSON object a line.
func (s Step) Transcript() string { return string(s) + ".transcript" }

// Spend holds what an agent has spent so far, until its result is stored.
func (s Step) Spend() string { return string(s) + ".spend" }

// Fetching holds the folder in which the command of one of the step's secrets runs.
func (s Step) Fetching() string { return string(s) + ".fetching" }

// Scratch is the folder that a sandboxed step has to itself while it runs.
func (s Step) Scratch() string { return string(s) + ".scratch" }

// Identity returns the name of this state directory among those that share a database, and makes one if need be.
func (d Dir) Identity() (string, error) {
	id, err := os.ReadFile(d.join("machine"))
	if errors.Is(err, fs.ErrNotExist) {
		if err = WriteOnce(d.join("machine"), []byte(strings.ToLower(rand.Text()[:12]))); err == nil {
			id, err = os.ReadFile(d.join("machine"))
		}
	}
	return strings.TrimSpace(string(id)), err
}

// Advertise records a server's URL, for the links that other processes on this state give.
func (d Dir) Advertise(url string) error { return os.WriteFile(d.Address(), []byte(url), 0o600) }

// Advertised returns the URL of the server that last started on this state, or "".
func (d Dir) Advertised() string {
	url, _ := os.ReadFile(d.Address()) // Before the first server there is none.
	return string(url)
}
