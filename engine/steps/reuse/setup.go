package reuse

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sluice/engine/git"
	"sluice/engine/steps"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/sources"
	"sluice/expr"
	"sluice/templates"
)

// This file works out which of setup's files a step gets, and what stands for them in its key.

// caches describes the declared caches as they are for a tree.
type caches struct {
	paths   []string
	version string
}

func (s *step) caches() caches {
	found, _ := steps.Remember(s.Reusing.Facts, "caches of "+s.Tree, func() (all caches, _ error) {
		entry := s.Version.Entry
		for _, workflow := range entry.Workflow.WithCalled() {
			for _, declared := range entry.Project.CachesFor(workflow) {
				// A cache that cannot be used has been reported with the workspace.
				paths, version, err := s.Workspace.Sources().CacheVersion(declared, s.listing)
				if err == nil && !slices.Contains(all.paths, paths[0]) {
					all.paths = append(all.paths, paths...)
					all.version += version
				}
			}
		}
		return all, nil
	})
	return found
}

// setupFiles returns what the step gets of setup's work.
// A cache counts by the manifests that it was filled from, since it differs in small ways from run to run. All else counts by its content.
func (s *step) setupFiles() (setup sources.SetupFiles, err error) {
	project := s.Version.Entry.Project
	if project.Setup == nil {
		return setup, nil
	}
	made, _ := steps.Remember(s.Reusing.Facts, "made by setup", func() ([]string, error) { return s.Workspace.Sources().MadeBySetup(), nil })
	setup = sources.SetupFiles{Workspace: s.Workspace.Root(), Names: s.files.Beside(made)}
	parts := []string{expr.Text(project.Source.Get("setup").Value())}
	for _, name := range setup.Names {
		// An agent's code may have written to a cache, and the next version of that code may not.
		if slices.Contains(s.caches().paths, name) && !s.IsAfterAgent {
			parts = append(parts, name, s.caches().version, s.manifests())
			continue
		}
		digest, err := steps.Remember(s.Reusing.Facts, "content of "+name, func() (string, error) { return digestOfEntry(setup.Workspace, name) })
		if err != nil {
			return setup, err
		}
		parts = append(parts, digest)
	}
	setup.Digest = digestOf(parts)
	return setup, nil
}

// manifests returns a digest of the files in which the repository lists its dependencies.
func (s *step) manifests() string {
	digest, _ := steps.Remember(s.Reusing.Facts, "manifests of "+s.Tree, func() (string, error) {
		var found []git.Listed
		for _, file := range s.listing.All {
			if templates.IsManifest(path.Base(file.Path)) {
				found = append(found, file)
			}
		}
		return sources.Digest(found), nil
	})
	return digest
}

// digestOfEntry sums up a file, or a folder with all that it holds.
func digestOfEntry(root, name string) (string, error) {
	stamps, err := files.Scan(root, []string{name})
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, name := range stamps.Names() {
		mode := stamps[name].Mode
		file := filepath.Join(root, name)
		fmt.Fprintf(hash, "%q %v ", name, mode)
		if mode.IsRegular() {
			hash.Write(files.Sum(file))
		} else if mode&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(file) // A step may have removed it just now.
			fmt.Fprintf(hash, "%q", target)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
