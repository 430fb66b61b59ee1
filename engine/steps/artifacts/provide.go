package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/templates"
)

// Why an artifact cannot be put back.
var (
	errRemoved = errors.New("has been removed from the state directory")
	errMasked  = errors.New("only a masked copy was kept, and the file is no longer as it was made")
)

// provide makes each artifact's path in the workspace hold the bytes that were kept.
func (a attempt) provide(ctx context.Context) error {
	for _, producer := range a.Node.Consumed {
		if !slices.ContainsFunc(a.Action.Consumes, func(artifact flow.Consumed) bool { return artifact.IsFrom(producer.Name()) }) {
			return fmt.Errorf("consumes: %s kept no file", producer.Name())
		}
	}
	if len(a.Action.Consumes)+len(a.BoundFiles()) == 0 {
		return nil
	}
	return a.inTurn(func(root *os.Root) error { return a.provideAll(ctx, root) })
}

// inTurn gives some work the project's folder.
// The items of a for_each, and steps side by side, must not write a file that another is checking.
func (a attempt) inTurn(work func(*os.Root) error) error {
	turn := flock.New(a.Home.ArtifactsLock(a.Origin.Workspace.Owner))
	defer turn.Close()
	if err := turn.Lock(); err != nil {
		return fmt.Errorf("locking the artifacts: %w", err)
	}
	root, err := a.OpenProjectDir()
	if err != nil {
		return err
	}
	defer root.Close()
	return work(root)
}

func (a attempt) provideAll(ctx context.Context, root *os.Root) error {
	for _, artifact := range a.Action.Consumes {
		if err := a.provideOne(ctx, root, artifact); err != nil {
			return fmt.Errorf("the artifact %s of %s %w", artifact.Path, artifact.Node, err)
		}
	}
	for _, artifact := range a.BoundFiles() {
		if Compare(root, artifact.Artifact) == nil {
			continue
		}
		// A step that is only on the way may not need the file at all. The step that ships is stopped for it.
		err := a.provideOne(ctx, root, artifact)
		isLost := errors.Is(err, errRemoved) || errors.Is(err, errMasked)
		if err != nil && (a.Ships || !isLost) {
			return fmt.Errorf("the artifact %s of %s %w", artifact.Path, artifact.Node, err)
		}
	}
	return nil
}

// folderOf returns where an artifact is kept. An artifact with no run was rebuilt by the merge that this step is a part of.
func (a attempt) folderOf(ctx context.Context, artifact flow.Consumed) (string, error) {
	if artifact.Run == "" {
		return filepath.Join(a.Files.Rebuilt(), strconv.Itoa(artifact.Step)), nil
	}
	if err := a.Blobs.ProvideArtifacts(ctx, artifact.Run, artifact.Step, artifact.Artifact); err != nil {
		return "", err
	}
	return a.Home.Step(artifact.Run, artifact.Step).Artifacts(), nil
}

func (a attempt) provideOne(ctx context.Context, root *os.Root, artifact flow.Consumed) error {
	if artifact.Masked != "" && Compare(root, artifact.Artifact) == nil {
		return nil
	}
	folder, err := a.folderOf(ctx, artifact)
	if err != nil {
		return fmt.Errorf("cannot be had: %w", err)
	}
	if err := CheckKept(folder, artifact.Artifact); err != nil {
		return err
	}
	if Compare(root, artifact.Artifact) == nil {
		return nil
	}
	_, statErr := root.Lstat(artifact.Path)
	wasChanged := statErr == nil
	if wasChanged && a.Origin.Workspace.Kind == templates.InPlace {
		return errors.New("has changed in the checkout, where nothing is ever restored")
	}
	if err := putBack(root, folder, artifact.Artifact); err != nil {
		return fmt.Errorf("cannot be put back: %w", err)
	}
	// A step with sources, or in another workspace, never had the file. Its log would list every artifact.
	isFirstDelivery := !wasChanged && (a.Action.Sources != nil || artifact.CrossesACall())
	if !isFirstDelivery {
		a.Logf("Put %s back as %s kept it.", artifact.Path, artifact.Node)
	}
	return nil
}

// CheckKept returns nil if an artifact can be put back from the folder in which it was kept. Its error completes "the artifact".
func CheckKept(folder string, artifact flow.Artifact) error {
	if artifact.Masked != "" {
		return fmt.Errorf("held %s, so %w", artifact.Masked, errMasked)
	}
	switch err := compareKept(folder, artifact); {
	case errors.Is(err, fs.ErrNotExist):
		return errRemoved
	case errors.Is(err, errDiffers):
		return errors.New("was altered after it was kept: it does not match its SHA-256")
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	default:
		return nil
	}
}

func putBack(root *os.Root, folder string, artifact flow.Artifact) error {
	if err := root.RemoveAll(artifact.Path); err != nil {
		return err
	}
	if err := bringBack(folder, root, artifact); err != nil {
		return err
	}
	return Compare(root, artifact)
}

var errDiffers = errors.New("it is not as it was kept")

// compareKept returns nil if the folder of an attempt's artifacts holds an artifact's very bytes.
func compareKept(folder string, artifact flow.Artifact) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return compareFile(root, artifact)
}

// Compare returns nil if a workspace holds what a step wrote there when it kept an artifact.
func Compare(root *os.Root, artifact flow.Artifact) error {
	if artifact.Link == "" {
		return compareFile(root, artifact)
	}
	target, err := root.Readlink(artifact.Path)
	if err == nil && target != artifact.Link {
		return errDiffers
	}
	return err
}

// openRegular does not wait for a pipe that a step could have left at the path.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errors.Join(errDiffers, file.Close())
	}
	return file, info, nil
}

func compareFile(root *os.Root, artifact flow.Artifact) error {
	file, info, err := openRegular(root, artifact.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() != artifact.Size {
		return errDiffers
	}
	digest, err := receipts.Digest(io.LimitReader(file, artifact.Size+1))
	if err == nil && digest != artifact.SHA256 {
		return errDiffers
	}
	return err
}

// Provide gives a step the artifacts that it consumes or is bound to. The step does not start without them.
func Provide(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		err := attempt{a}.provide(ctx)
		if home.IsFull(err) {
			return flow.Result{}, err
		}
		if err != nil {
			return a.NotStarted(err), nil
		}
		if err := (attempt{a}).checkForStrays(); err != nil {
			return a.NotStarted(err), nil
		}
		return next.Run(ctx, a)
	})
}
