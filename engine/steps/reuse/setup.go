package reuse

import (
	"sluice/engine/steps"
	"sluice/engine/workspace/sources"
	"sluice/templates"
)

// This file works out which of setup's files a step gets, and what stands for them in its key.

// caches describes the declared caches as they are for a tree.
type caches struct {
	paths   []string
	version string
}

func (s *step) caches() (all caches) {
	entry := s.Version.Entry
	declared := []*templates.Cache{entry.Project.Cache, entry.Workflow.Cache}
	for w := s.Node.Owner; w != nil && w != entry.Workflow; w = w.Outer {
		declared = append(declared, w.Cache)
	}
	for _, cache := range declared {
		if cache == nil {
			continue
		}
		// A cache that cannot be used has been reported with the workspace.
		if paths, version, err := s.Workspace.Sources().CacheVersion(cache, s.listing); err == nil {
			all.paths = append(all.paths, paths...)
			all.version += version
		}
	}
	return all
}

// setupFiles returns what the step gets of setup's work. That counts by its content, and not by the manifests that setup read:
// setup may generate from any file, and an earlier step may have written among its files.
func (s *step) setupFiles() (setup sources.SetupFiles, err error) {
	if s.Version.Entry.Project.Setup == nil {
		return setup, nil
	}
	side := s.Workspace.Sources()
	made, _ := steps.Remember(s.Reusing.Setup, "names", func() ([]string, error) { return side.MadeBySetup(), nil })
	setup = sources.SetupFiles{Workspace: s.Workspace.Root(), Names: s.files.Beside(made)}
	var parts []string
	for _, name := range setup.Names {
		digest, err := steps.Remember(s.Reusing.Setup, "content of "+name, func() (string, error) { return side.DigestOfMade(name) })
		if err != nil {
			return setup, err
		}
		parts = append(parts, digest)
	}
	setup.Digest = digestOf(parts)
	return setup, nil
}
