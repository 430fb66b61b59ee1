package artifacts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/secrets"
	"sluice/engine/steps"
)

func keepArtifacts(dir string, globs []string, into string, masker *secrets.Masker) ([]flow.Artifact, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, problem := matchArtifacts(root, globs)
	kept, err := keepFiles(root, names[:min(len(names), MaxMatches)], globs, into, masker)
	if err == nil && problem != nil {
		err = fmt.Errorf("artifacts: %w", problem)
	}
	return kept, err
}

// keepFiles copies some of the files that globs match out of a workspace.
func keepFiles(root *os.Root, names, globs []string, into string, masker *secrets.Masker) (kept []flow.Artifact, err error) {
	for _, name := range names {
		artifact, err := keep(root, name, globs, filepath.Join(into, name), masker)
		if err != nil {
			return kept, fmt.Errorf("keeping artifact %s: %w", name, err)
		}
		kept = append(kept, artifact)
	}
	return kept, nil
}

// linkTarget returns where a link leads that is to be kept as a link, or "" for a file that is to be copied.
// A regular file is copied. So is a link that leads out of the artifacts, if the workflow names that link by its path.
func linkTarget(root *os.Root, name string, globs []string) (string, error) {
	if !isLink(root, name) {
		return "", nil
	}
	target, err := root.Readlink(name)
	if err != nil || leadsAmong(root, name, target, globs) {
		return target, err
	}
	if isNamedOutright(name, globs) {
		return "", nil
	}
	return "", fmt.Errorf("%s is a link to %s, which is not among them; keep that too, or make the link a copy", name, target)
}

func keep(root *os.Root, name string, globs []string, to string, masker *secrets.Masker) (flow.Artifact, error) {
	link, err := linkTarget(root, name, globs)
	if err != nil {
		return flow.Artifact{}, err
	}
	if masker.Text(name) != name || masker.Text(link) != link {
		return flow.Artifact{}, errors.New("its name holds a secret")
	}
	in, mode, err := openContent(root, name, link)
	if err != nil {
		return flow.Artifact{}, err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), home.Private); err != nil {
		return flow.Artifact{}, err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return flow.Artifact{}, err
	}
	hash := sha256.New()
	content := &contentStats{}
	masked := masker.Writer(out)
	_, copyErr := io.Copy(io.MultiWriter(masked, hash, content), in)
	// The masker is flushed even after an error, so that a copy which it has broken is always found and removed.
	flushErr := masked.Flush()
	syncErr := out.Sync()
	err = errors.Join(copyErr, flushErr, syncErr, out.Close())
	found := secrets.Describe(masked.Names)
	if masked.Found > 0 && content.isBinary {
		err = errors.Join(fmt.Errorf("it holds %s, and masking that would break the file", found), os.Remove(to))
	}
	return flow.Artifact{Path: name, Size: content.size, SHA256: hex.EncodeToString(hash.Sum(nil)), Link: link, Masked: found}, err
}

// BringBack copies the files that an attempt kept into a workspace, and lists those of which no true copy is left.
func BringBack(from home.Step, artifacts []flow.Artifact, dir string) (gone []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, artifact := range artifacts {
		// A masked copy is not the file that the step made.
		if artifact.Masked != "" {
			if Compare(root, artifact) != nil {
				gone = append(gone, artifact.Path)
			}
			continue
		}
		if err := bringBack(from.Artifacts(), root, artifact); errors.Is(err, fs.ErrNotExist) {
			gone = append(gone, artifact.Path)
		} else if err != nil {
			return nil, fmt.Errorf("bringing back artifact %s: %w", artifact.Path, err)
		}
	}
	return gone, nil
}

// bringBack leaves a file that is part of the tree as the snapshot has it.
func bringBack(folder string, root *os.Root, artifact flow.Artifact) error {
	name := artifact.Path
	if _, err := root.Lstat(name); err == nil {
		return nil
	}
	in, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), fs.ModePerm); err != nil {
		return err
	}
	if artifact.Link != "" {
		return root.Symlink(artifact.Link, name)
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Collect reads a step's reports and keeps its artifacts. A step that has failed still leaves what it can.
// earlierReports comes from StampReports. A problem with the files fails the step.
// Only a fault of the disk or the database is an error.
func Collect(ctx context.Context, a *steps.Attempt, result *flow.Result, earlierReports map[string]time.Time) error {
	n := a.Node
	dir := a.Workspace.Dir
	if n.Report == nil && n.Artifacts == nil {
		return nil
	}
	top, _ := filepath.EvalSymlinks(a.Workspace.Root())
	if actual, _ := filepath.EvalSymlinks(dir); !sandbox.Contains(top, actual) {
		steps.Fail(result, errors.New("the project's folder is no longer in the workspace"))
		return nil
	}
	if n.Report != nil {
		if err := collectTests(ctx, a, dir, result, earlierReports); err != nil {
			return err
		}
	}
	if n.Artifacts != nil {
		var problem error
		result.KeptAt = time.Now().UTC()
		result.Artifacts, problem = keepArtifacts(dir, n.Artifacts, a.ArtifactsDir(), a.Masker.ForData())
		if home.IsFull(problem) {
			return problem
		}
		steps.Fail(result, problem)
	}
	return nil
}

// openContent returns the content and the mode of what is kept. The content of a link is its target, as in git.
func openContent(root *os.Root, name, link string) (io.ReadCloser, fs.FileMode, error) {
	if link != "" {
		return io.NopCloser(strings.NewReader(link)), 0o644, nil
	}
	file, info, err := openRegular(root, name)
	if err != nil {
		return nil, 0, err
	}
	return file, info.Mode().Perm(), nil
}

// contentStats is a writer that counts bytes, and notices a NUL.
type contentStats struct {
	size     int64
	isBinary bool
}

func (c *contentStats) Write(data []byte) (int, error) {
	c.size += int64(len(data))
	c.isBinary = c.isBinary || bytes.IndexByte(data, 0) >= 0
	return len(data), nil
}
