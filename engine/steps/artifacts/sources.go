package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/steps"
)

// This file brings the files of a step with sources to the workspace: from the step's folder, or from an earlier run.

// KeepReports keeps a check's reports beside its artifacts, so that a run which reuses the result has them too.
func KeepReports(a *steps.Attempt) ([]flow.Artifact, error) {
	if a.Node.Report == nil {
		return nil, nil
	}
	root, err := a.OpenProjectDir()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := matchExisting(root, a.Node.Report)
	if err != nil {
		return nil, fmt.Errorf("report: %w", err)
	}
	return keepFiles(root, names, a.Node.Report, a.ArtifactsDir(), a.Masker.ForData())
}

// IsExecutable reports whether an artifact was kept as a program. One that cannot be had fails its step by itself.
func IsExecutable(ctx context.Context, a *steps.Attempt, file flow.Consumed) bool {
	folder, err := attempt{a}.folderOf(ctx, file)
	if err != nil {
		return false
	}
	info, err := os.Stat(filepath.Join(folder, file.Path))
	return err == nil && info.Mode()&0o100 != 0
}

// KeptNow returns the time for a result with some artifacts, which is zero for none.
func KeptNow(kept []flow.Artifact) time.Time {
	if len(kept) == 0 {
		return time.Time{}
	}
	return time.Now().UTC()
}

// TakeOver makes the files that an earlier attempt kept this attempt's, and puts them in the workspace.
// They are linked, so they take no room, and stay when the earlier run is removed.
func TakeOver(ctx context.Context, a *steps.Attempt, run string, step int, kept []flow.Artifact) error {
	if len(kept) == 0 {
		return nil
	}
	if err := a.Blobs.ProvideArtifacts(ctx, run, step, kept...); err != nil {
		return err
	}
	from := a.Home.Step(run, step).Artifacts()
	err := linkAll(from, a.ArtifactsDir(), kept)
	if err == nil {
		err = PutInWorkspace(a, kept, "")
	}
	if err != nil {
		// The step runs instead, and must not write through a link into the earlier run's files.
		return errors.Join(err, os.RemoveAll(a.ArtifactsDir()))
	}
	return nil
}

func linkAll(from, to string, kept []flow.Artifact) error {
	for _, file := range kept {
		err := compareKept(from, file)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its artifact %s %w", file.Path, errRemoved)
		}
		if err != nil {
			return fmt.Errorf("its artifact %s cannot be used: %w", file.Path, err)
		}
		target := filepath.Join(to, file.Path)
		if err := os.MkdirAll(filepath.Dir(target), home.Private); err != nil {
			return err
		}
		// A report may be among the artifacts too.
		if err := os.Link(filepath.Join(from, file.Path), target); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// PutInWorkspace writes the files that an attempt has kept to its workspace.
// A file that holds a secret was kept only masked, and is taken from madeIn, the folder in which the step ran.
func PutInWorkspace(a *steps.Attempt, kept []flow.Artifact, madeIn string) error {
	if len(kept) == 0 {
		return nil
	}
	return attempt{a}.inTurn(func(root *os.Root) error { return putAll(a, root, kept, madeIn) })
}

func putAll(a *steps.Attempt, root *os.Root, kept []flow.Artifact, madeIn string) error {
	for _, file := range kept {
		from := a.ArtifactsDir()
		if file.Masked != "" {
			from = madeIn
		}
		if Compare(root, file) == nil {
			continue
		}
		if err := putBack(root, from, file); err != nil {
			return fmt.Errorf("its artifact %s cannot be put in the workspace: %w", file.Path, err)
		}
	}
	return nil
}
