package steps

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/secrets"
)

// MaxMatches bounds the files that one step's artifacts or reports may name.
const MaxMatches = 10_000

// matchFiles returns the files in a workspace that globs name, or that are in the folders they name.
// A plain path must exist; a glob may match nothing. No link leads out of the workspace.
func matchFiles(root *os.Root, globs []string) (names []string, err error) {
	found, files := map[string]bool{}, root.FS()
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := root.Stat(name); err == nil && info.Mode().IsRegular() && name != ".git" {
			found[name] = true
		}
		if len(found) > MaxMatches {
			return fmt.Errorf("more than %d files match", MaxMatches)
		}
		return nil
	}
	for _, glob := range globs {
		matches, problem := doublestar.Glob(files, path.Clean(glob), doublestar.WithNoFollow())
		if !strings.ContainsAny(glob, `*?[{\`) {
			if _, problem = root.Stat(path.Clean(glob)); errors.Is(problem, fs.ErrNotExist) {
				problem = fmt.Errorf("%s was not created", glob)
			}
		}
		for _, match := range matches {
			if _, escapes := root.Stat(match); problem == nil && escapes == nil {
				problem = fs.WalkDir(files, match, add)
			}
		}
		if err == nil {
			err = problem
		}
	}
	return slices.Sorted(maps.Keys(found)), err
}

func keepArtifacts(dir string, globs []string, into string, masker *secrets.Masker) (kept []flow.Artifact, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, problem := matchFiles(root, globs)
	for _, name := range names[:min(len(names), MaxMatches)] {
		artifact, err := keep(root, name, filepath.Join(into, name), masker)
		if err != nil {
			return kept, fmt.Errorf("keeping artifact %s: %w", name, err)
		}
		kept = append(kept, artifact)
	}
	if problem != nil {
		return kept, fmt.Errorf("artifacts: %w", problem)
	}
	return kept, nil
}

func keep(root *os.Root, name, to string, masker *secrets.Masker) (flow.Artifact, error) {
	if masker.Text(name) != name {
		return flow.Artifact{}, errors.New("its name holds a secret")
	}
	in, err := root.Open(name)
	if err != nil {
		return flow.Artifact{}, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), home.Private)); err != nil {
		return flow.Artifact{}, err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return flow.Artifact{}, err
	}
	hash, content := sha256.New(), &measure{}
	masked := masker.Writer(out)
	_, err = io.Copy(io.MultiWriter(masked, hash, content), in)
	if err = errors.Join(err, masked.Flush(), out.Sync(), out.Close()); masked.Found > 0 && content.isBinary {
		err = errors.Join(fmt.Errorf("it holds %s, and masking that would break the file", secrets.Describe(masked.Names)), os.Remove(to))
	}
	return flow.Artifact{Path: name, Size: content.size, SHA256: hex.EncodeToString(hash.Sum(nil)), Masked: secrets.Describe(masked.Names)}, err
}

type measure struct {
	size     int64
	isBinary bool
}

func (m *measure) Write(data []byte) (int, error) {
	m.size, m.isBinary = m.size+int64(len(data)), m.isBinary || bytes.IndexByte(data, 0) >= 0
	return len(data), nil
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
			if compare(root, artifact) != nil {
				gone = append(gone, artifact.Path)
			}
			continue
		}
		if err := bringBack(filepath.Join(from.Artifacts(), artifact.Path), root, artifact.Path); errors.Is(err, fs.ErrNotExist) {
			gone = append(gone, artifact.Path)
		} else if err != nil {
			return nil, fmt.Errorf("bringing back artifact %s: %w", artifact.Path, err)
		}
	}
	return gone, nil
}

// bringBack leaves a file that is part of the tree as the snapshot has it.
func bringBack(from string, root *os.Root, name string) error {
	if _, err := root.Lstat(name); err == nil {
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err = errors.Join(err, root.MkdirAll(path.Dir(name), fs.ModePerm)); err != nil {
		return err
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
