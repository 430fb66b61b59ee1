package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/setup"
	"sluice/engine/workspace"
	"sluice/templates"
)

// KeepOnlyDiff undoes all that an agent does to a worktree beside its diff and its declared artifacts.
// If the agent has changed a dependency manifest, the project's setup then runs again.
func KeepOnlyDiff(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		cannotWrite := a.Sandboxed && !a.Node.Role.Writes()
		if a.Workspace.Kind != templates.Worktree || cannotWrite {
			return next.Run(ctx, a)
		}
		steady := context.WithoutCancel(ctx)
		if _, err := changedManifests(steady, a); err != nil {
			return steps.Failure("the dependency manifests cannot be read: %v", err), nil
		}
		var guardErr error
		round := workspace.Round{LeadsToReceipt: a.TracksLeftovers, LastStanding: a.AgentContext.LastStanding}
		a.OffTheClock(func() { guardErr = a.Workspace.GuardIgnored(steady, round) })
		if guardErr != nil {
			return steps.Failure("the ignored files cannot be backed up: %v", guardErr), nil //nolint:nilerr // To fail is a result.
		}
		result, err := next.Run(ctx, a)
		var artifacts []string
		for _, artifact := range result.Artifacts {
			artifacts = append(artifacts, artifact.Path)
		}
		dropped, restoreErr := a.Workspace.RestoreIgnored(steady, artifacts)
		// No later step may run on these files, so the run is interrupted. Its next driver tries again.
		if restoreErr != nil {
			return result, errors.Join(err, fmt.Errorf("putting the ignored files back as they were before the agent: %w", restoreErr))
		}
		if result.Dropped = summarize(a, dropped); result.Dropped != nil {
			a.Logf("Only the diff counts, so what the agent did to these ignored files is undone: %s.", strings.Join(result.Dropped, ", "))
		}
		if err != nil || result.Outcome != templates.Success {
			return result, err
		}
		return result, setUpAgain(ctx, a, &result)
	})
}

// summarize shortens a sorted list of files. A build leaves thousands, so many in one folder at the top become one entry.
func summarize(a *steps.Attempt, names []string) (entries []string) {
	const mostInAFolder, mostEntries = 10, 50
	topOf := func(name string) string {
		top, _, _ := strings.Cut(name, "/")
		return top
	}
	counts := map[string]int{}
	for _, name := range names {
		counts[topOf(name)]++
	}
	for _, name := range names {
		if count := counts[topOf(name)]; count > mostInAFolder {
			name = fmt.Sprintf("%s/ (%d files)", topOf(name), count)
		}
		entries = append(entries, steps.Storable(a.Masker.Text(name)))
	}
	entries = slices.Compact(entries)
	if more := len(entries) - mostEntries; more > 0 {
		return append(entries[:mostEntries], fmt.Sprintf("and %d more", more))
	}
	return entries
}

// manifests are the files in which the common languages list their dependencies.
var manifests = strings.Fields(`
	package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb deno.json deno.lock
	go.mod go.sum go.work Cargo.toml Cargo.lock requirements*.txt pyproject.toml setup.py setup.cfg uv.lock poetry.lock Pipfile Pipfile.lock
	Gemfile Gemfile.lock composer.json composer.lock pom.xml build.gradle build.gradle.kts mix.exs mix.lock pubspec.yaml pubspec.lock
	*.csproj packages.lock.json Package.swift Package.resolved`)

func cachesOf(a *steps.Attempt) []*templates.Cache {
	entry := a.Version.Entry
	return entry.Project.CachesFor(entry.Workflow)
}

// changedManifests lists the manifests, and the files of caches, that differ from those which setup last ran with.
func changedManifests(ctx context.Context, a *steps.Attempt) ([]string, error) {
	if a.Version.Entry.Project.Setup == nil {
		return nil, nil
	}
	var cacheFiles []string
	for _, cache := range cachesOf(a) {
		cacheFiles = append(cacheFiles, cache.Files...)
	}
	return a.Workspace.ChangedSinceSetup(ctx, func(name string) bool {
		return templates.MatchesAny(manifests, path.Base(name)) || templates.MatchesAny(cacheFiles, name)
	})
}

// setUpAgain installs what the agent's manifests ask for, since what the agent itself installed is gone. A failure becomes the result's.
func setUpAgain(ctx context.Context, a *steps.Attempt, result *flow.Result) error {
	steady := context.WithoutCancel(ctx)
	changed, err := changedManifests(steady, a)
	if err != nil || len(changed) == 0 {
		steps.Fail(result, err)
		return nil
	}
	a.Logf("▸ setup, since %.300s changed", strings.Join(changed, ", "))
	var stale []string
	for _, cache := range cachesOf(a) {
		if slices.ContainsFunc(changed, func(name string) bool { return templates.MatchesAny(cache.Files, name) }) {
			stale = append(stale, cache.Paths...)
		}
	}
	var ran flow.Result
	var runErr error
	problem := a.Workspace.SetUpAgain(steady, stale, func() bool {
		ran, runErr = setup.Run(ctx, a.Execution, a.Sandboxed)
		return runErr == nil && ran.Outcome == templates.Success
	})
	switch {
	case problem != nil:
		steps.Fail(result, problem)
	case ran.Outcome == "":
		result.Outcome = ran.Outcome
		result.Reason = ran.Reason
	case ran.Outcome != templates.Success:
		steps.Fail(result, fmt.Errorf("setup fails with the agent's change to %.200s: %s", strings.Join(changed, ", "), ran.Reason))
	}
	return runErr
}
