package steps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/home"
)

// Most builds do not clean up after themselves. Run a second time, they leave the output of a source file that has since been
// deleted, and a check passes with it where a fresh clone would fail. This file keeps such output from shipping.

// startClean removes the artifacts that a build created in its visit before, and notes those that it creates now.
func startClean(step work) work {
	return func(a *attempt, ctx context.Context) (flow.Result, error) {
		if a.BuildName == "" {
			return step(a, ctx)
		}
		record := a.Home.Created(a.Origin.Workspace.Owner, a.BuildName)
		root, err := a.openFolder()
		if err != nil {
			return failure("%v", err), nil
		}
		defer root.Close()
		if err := removeListed(root, record); err != nil {
			return failure("the artifacts of the last visit cannot be removed: %v", err), nil
		}
		if err := a.removeLaterAdditions(); err != nil {
			return failure("what later steps added among the artifacts cannot be removed: %v", err), nil
		}
		before, _ := matchExisting(root, a.Node.Artifacts) // Keeping the artifacts reports what is wrong with them.
		result, err := step(a, ctx)
		if err != nil {
			return result, err
		}
		after, _ := matchExisting(root, a.Node.Artifacts)
		created := slices.DeleteFunc(after, func(name string) bool {
			_, wasThere := slices.BinarySearch(before, name)
			return wasThere
		})
		return result, writeList(record, created)
	}
}

func removeListed(root *os.Root, list string) error {
	names, err := readList(list)
	if err != nil {
		return err
	}
	return removeFiles(root, names)
}

func writeList(list string, names []string) error {
	if err := os.MkdirAll(filepath.Dir(list), home.Private); err != nil {
		return err
	}
	return os.WriteFile(list, []byte(strings.Join(names, "\x00")), 0o600)
}

// readList returns the paths in a file that parts them with NUL. A file that is missing lists none.
func readList(list string) ([]string, error) {
	text, err := os.ReadFile(list)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(text) == 0 {
		return nil, nil
	}
	return strings.Split(string(text), "\x00"), nil
}

func removeFiles(root *os.Root, names []string) error {
	for _, name := range names {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// staleStep names a step whose leftovers may be those of other files than the run's own, or returns "".
// The merge then builds and checks from clean, even if its branch stands still.
func (l *landing) staleStep(ctx context.Context) string {
	if l.Delivery.StaleBuild != "" {
		return l.Delivery.StaleBuild
	}
	isClear := map[string]bool{"": true, l.Delivery.Tree: true}
	for _, step := range l.Delivery.Repeats {
		if isClear[step.RanFirstOn] || step.IsEdit || !step.IsBuild && step.HasEffects {
			continue
		}
		// A tree that this machine never had is from before the workspace was made here, and has left nothing in it.
		if diff, err := l.Workspace.Diff(ctx, step.RanFirstOn, l.Delivery.Tree); err == nil && len(diff.Deleted) > 0 {
			return step.Name
		}
		isClear[step.RanFirstOn] = true
	}
	return ""
}
