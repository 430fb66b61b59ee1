package artifacts

import (
	"context"
	"path"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/steps"
)

// toolCaches are the folders that Python and its tools fill on the side, and fill again when they are gone or out of date.
var toolCaches = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}

// isToolCache reports whether a file is one that no later step needs, so that leaving it makes no build of a step.
func isToolCache(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(folder string) bool { return slices.Contains(toolCaches, folder) })
}

// TrackLeftovers notes whether a step left files outside the tree, which makes it a build that a merge repeats.
// A merge never repeats a step that ships, so that step's files stay in the workspace during a merge.
func TrackLeftovers(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if !a.TracksLeftovers {
			return next.Run(ctx, a)
		}
		steady := context.WithoutCancel(ctx)
		before, err := a.Workspace.StampLeftovers(steady)
		if err != nil {
			return steps.Failure("the workspace cannot be read: %v", err), nil
		}
		result, err := next.Run(ctx, a)
		if err != nil {
			return result, err
		}
		// The step has taken effect, so its result stands. If the files cannot be listed, it is taken to have left some.
		after, unreadable := a.Workspace.StampLeftovers(steady)
		touched := slices.DeleteFunc(before.Differences(after), isToolCache)
		result.LeftFiles = unreadable != nil || len(touched) > 0
		result.LeftOnlyCaches = unreadable == nil && len(touched) > 0 && a.Workspace.AreSpared(touched)
		if a.HasEffects {
			if err := a.Workspace.KeepThroughAgents(touched); err != nil {
				return result, err
			}
		}
		if a.Ships {
			return result, a.Workspace.AddToBaseline(touched)
		}
		return result, nil
	})
}

// KeepThroughMerge has a step's artifacts stay in the workspace during a merge. It is for a kind that a merge never repeats.
func KeepThroughMerge(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		result, err := next.Run(ctx, a)
		if err != nil || !a.TracksLeftovers || len(result.Artifacts) == 0 {
			return result, err
		}
		var names []string
		for _, artifact := range result.Artifacts {
			names = append(names, path.Join(a.Workspace.Prefix, artifact.Path))
		}
		return result, a.Workspace.AddToBaseline(names)
	})
}

// NoteOldLeftovers has a check say if it ran among files that an earlier version of an agent's code wrote.
func NoteOldLeftovers(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		result, err := next.Run(ctx, a)
		result.OnOldBuild = a.TracksLeftovers && a.Workspace.HasOldLeftovers()
		return result, err
	})
}
