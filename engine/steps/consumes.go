package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/receipts"
	"sluice/templates"
)

type work = func(*attempt, context.Context) (flow.Result, error)

// bound gives a step the artifacts that it consumes, and a deploy its receipt.
func bound(step work) work {
	return func(a *attempt, ctx context.Context) (flow.Result, error) {
		if err := a.provide(ctx); home.IsFull(err) {
			return flow.Result{}, err
		} else if err != nil {
			a.say("The step did not start: %v.", err)
			return failure("%v", err), nil
		} else if a.Grounds != nil {
			return a.deploy(ctx, step)
		}
		return step(a, ctx)
	}
}

// openFolder opens the project's folder, which a step may have replaced with a link that leads out of the workspace.
func (a *attempt) openFolder() (*os.Root, error) {
	top, err := os.OpenRoot(a.Workspace.Root())
	if err != nil || a.Origin.Workspace.Kind == templates.NoWorkspace {
		return top, err
	}
	defer top.Close()
	return top.OpenRoot(path.Clean(a.Origin.Workspace.Prefix))
}

// provide makes each artifact's path in the workspace hold the bytes that were kept.
func (a *attempt) provide(ctx context.Context) error {
	for _, producer := range a.Node.Producers {
		if !slices.ContainsFunc(a.Action.Consumes, func(artifact flow.Consumed) bool { return artifact.Node == producer.ID }) {
			return fmt.Errorf("consumes: %s kept no file", producer.ID)
		}
	}
	if a.Action.Consumes == nil {
		return nil
	}
	// The items of a for_each, and steps side by side, must not write a file that another is checking.
	turn := flock.New(a.Home.ArtifactsLock(a.Origin.Workspace.Owner))
	defer turn.Close()
	if err := turn.Lock(); err != nil {
		return err
	}
	root, err := a.openFolder()
	if err != nil {
		return err
	}
	defer root.Close()
	for _, artifact := range a.Action.Consumes {
		if err := a.Files.ProvideArtifacts(ctx, artifact.Run, artifact.Step, artifact.Artifact); err != nil {
			return err
		} else if err := a.provideOne(root, artifact); err != nil {
			return fmt.Errorf("the artifact %s of %s %w", artifact.Path, artifact.Node, err)
		}
	}
	return nil
}

func (a *attempt) provideOne(root *os.Root, artifact flow.Consumed) error {
	if artifact.Masked != "" {
		if compare(root, artifact.Artifact) == nil {
			return nil
		}
		return fmt.Errorf("held %s, so only a masked copy was kept, and the file is no longer as it was made", artifact.Masked)
	}
	kept, err := os.OpenRoot(a.Home.Step(artifact.Run, artifact.Step).Artifacts())
	if err == nil {
		defer kept.Close()
		err = compare(kept, artifact.Artifact)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("has been removed from the state directory")
	case errors.Is(err, errDiffers):
		return errors.New("was altered after it was kept: it does not match its SHA-256")
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	case compare(root, artifact.Artifact) == nil:
		return nil
	}
	if _, err := root.Lstat(artifact.Path); err == nil && a.Origin.Workspace.Kind == templates.InPlace {
		return errors.New("has changed in the checkout, where nothing is ever restored")
	}
	if err = root.Remove(artifact.Path); err == nil || errors.Is(err, fs.ErrNotExist) {
		if err = bringBack(filepath.Join(kept.Name(), artifact.Path), root, artifact.Path); err == nil {
			err = compare(root, artifact.Artifact)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot be put back: %w", err)
	}
	a.say("Put %s back as %s kept it.", artifact.Path, artifact.Node)
	return nil
}

var errDiffers = errors.New("it is not as it was kept")

// compare returns nil if a folder holds an artifact's very bytes.
func compare(root *os.Root, artifact flow.Artifact) error {
	// A step could leave a pipe there, which must not make the run wait.
	file, err := root.OpenFile(artifact.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() != artifact.Size {
		return errDiffers
	}
	digest, err := receipts.Digest(io.LimitReader(file, artifact.Size+1))
	if err == nil && digest != artifact.SHA256 {
		return errDiffers
	}
	return err
}
