package shells

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/steps/setup"
	"sluice/engine/workspace"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// idPrefix starts the id of a shell. A run's id has only hexadecimal digits.
const idPrefix = "shell-"

// workingCopy is the workspace of a shell, with its folder in Sluice's state.
type workingCopy struct {
	home      home.Dir
	origin    *flow.Origin
	workspace *workspace.Workspace
	// lock is held for as long as the shell's process lives.
	lock *os.File
}

// projectFile names the project of a shell, so that another process can remove what the shell leaves behind.
func projectFile(dir home.Dir, id string) string { return filepath.Join(dir.Run(id), "project") }

func (svc *Service) newCopy(step *pastStep) (*workingCopy, error) {
	dir := svc.Host.Home
	origin := step.state.Origin
	origin.ID = idPrefix + strings.ToLower(rand.Text()[:12])
	origin.Parent = nil
	origin.Workspace.Owner = origin.ID
	if origin.Workspace.Kind == templates.InPlace {
		origin.Workspace.Kind = templates.Worktree
	}
	if err := os.MkdirAll(dir.Run(origin.ID), home.Private); err != nil {
		return nil, err
	}
	lock, err := driver.TryLock(dir, origin.ID)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(projectFile(dir, origin.ID), []byte(origin.Project), 0o600); err != nil {
		return nil, errors.Join(err, driver.Unlock(lock))
	}
	return &workingCopy{home: dir, origin: &origin, workspace: workspace.New(dir, &origin, nil), lock: lock}, nil
}

// fill gives the copy the files that the step started on. It copies the run's ignored files if those are still there, and else runs setup.
func (svc *Service) fill(ctx context.Context, c *workingCopy, step *pastStep, env steps.Env) error {
	state := step.state
	origin := &state.Origin
	start := workspace.Start{
		Commit: step.before.Commit,
		Clone:  pool.Clone{Branch: origin.Branch, Head: origin.Commit, Tracked: origin.TrackedBranch},
		Scope:  pool.ScopeOfRun(c.origin.ID),
		IsFork: origin.PullRequest != nil && origin.PullRequest.IsFork,
	}
	if c.workspace.Kind == templates.Worktree {
		if _, err := svc.Projects.RepositoryWith(ctx, origin.Project, origin.ID, start.Commit, origin.Commit); err != nil {
			return err
		}
	}
	if _, err := c.workspace.Create(ctx, start); err != nil {
		return fmt.Errorf("copying the step's files: %w", err)
	}
	for _, file := range step.launch.Action.Consumes {
		if err := svc.Host.Files.ProvideArtifacts(ctx, file.Run, file.Step, file.Artifact); err != nil {
			return err
		}
	}
	// What a later step made of an agent's code must not run outside the sandbox.
	isSafe := step.launch.Sandboxed || !state.Run.AgentRan
	if source := workspace.Dir(c.home, origin); source != "" && isSafe && origin.Workspace.Kind != templates.InPlace {
		isCopied, err := c.workspace.CopyIgnored(ctx, source, state.Run.Snapshot.Tree)
		if isCopied || err != nil {
			return err
		}
	}
	if c.workspace.Kind != templates.Worktree {
		return nil
	}
	return setup.Prepare(ctx, env, nil, step.launch.Sandboxed && !step.launch.HasOpenNetwork)
}

func (c *workingCopy) remove(ctx context.Context) error {
	defer c.lock.Close()
	if err := c.workspace.Forget(ctx); err != nil {
		return fmt.Errorf("removing the shell's files: %w", err)
	}
	return sandbox.RemoveAll(c.home.Run(c.origin.ID))
}

// removeAbandoned removes the copies of shells that were killed. What cannot be removed is left for the next shell to try.
func (svc *Service) removeAbandoned(ctx context.Context) {
	dir := svc.Host.Home
	folders, _ := os.ReadDir(dir.Run("")) // The run that the shell is for may be another machine's.
	for _, folder := range folders {
		id := folder.Name()
		if !strings.HasPrefix(id, idPrefix) {
			continue
		}
		// A shell writes this file only once it has its lock.
		project, err := os.ReadFile(projectFile(dir, id))
		if err != nil {
			continue
		}
		lock, err := driver.TryLock(dir, id)
		if err != nil {
			continue
		}
		origin := &flow.Origin{ID: id, Project: string(project), Workspace: flow.Workspace{Kind: templates.Worktree, Owner: id}}
		abandoned := &workingCopy{home: dir, origin: origin, workspace: workspace.New(dir, origin, nil), lock: lock}
		_ = abandoned.remove(ctx)
	}
}
