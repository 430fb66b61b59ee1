package artifacts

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
	"sluice/engine/steps"
)

// Most builds do not clean up after themselves. Run a second time, they leave the output of a source file that has since been
// deleted, and a check passes with it where a fresh clone would fail. This file keeps such output from shipping.

// StartClean removes the artifacts that a build created in its visit before, and notes those that it creates now.
func StartClean(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if a.BuildName == "" {
			return next.Run(ctx, a)
		}
		record := a.Home.Created(a.Origin.Workspace.Owner, a.BuildName)
		root, err := a.OpenProjectDir()
		if err != nil {
			return steps.Failure("%v", err), nil
		}
		defer root.Close()
		if err := removeListed(root, record); err != nil {
			return steps.Failure("the artifacts of the last visit cannot be removed: %v", err), nil
		}
		if err := (attempt{a}).removeLaterAdditions(); err != nil {
			return steps.Failure("what later steps added among the artifacts cannot be removed: %v", err), nil
		}
		before, _ := matchExisting(root, a.Node.Artifacts) // Keeping the artifacts reports what is wrong with them.
		result, err := next.Run(ctx, a)
		if err != nil {
			return result, err
		}
		after, _ := matchExisting(root, a.Node.Artifacts)
		created := slices.DeleteFunc(after, func(name string) bool {
			_, wasThere := slices.BinarySearch(before, name)
			return wasThere
		})
		return result, writeList(record, created)
	})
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
