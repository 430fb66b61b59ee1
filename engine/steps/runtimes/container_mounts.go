package runtimes

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/containers"
	"sluice/templates"
)

// mountWorkspace mounts what the step's sandbox would have shown of the workspace: by default, all of it.
func (s *containerSession) mountWorkspace() error {
	workspace := s.x.Workspace
	if s.config.MustIsolate && workspace.Kind == templates.InPlace {
		return errors.New("a sandboxed step cannot run in a container with workspace: inplace, where it could write your .git")
	}
	if path := s.config.Node.OutsidePath(); path != "" {
		return fmt.Errorf("a container gets only the workspace, so its sandbox cannot open %s", path)
	}
	rules := cmp.Or(s.config.Node.Sandbox, &templates.Sandbox{})
	narrowsWrite := rules.Write != nil
	if len(rules.Read) == 0 {
		s.spec.Mounts = append(s.spec.Mounts, containers.Mount{Source: workspace.Root(), Target: workspace.Root(), IsReadOnly: narrowsWrite})
	}
	for _, name := range rules.Write {
		if err := s.mountPart(name, false); err != nil {
			return err
		}
	}
	for _, name := range rules.Read {
		if templates.MatchesAny(rules.Write, filepath.Clean(name)) {
			continue
		}
		if err := s.mountPart(name, narrowsWrite); err != nil {
			return err
		}
	}
	return nil
}

// mountPart mounts a path from the step's folder. It notes which file that is, for verifyMounts.
func (s *containerSession) mountPart(name string, isReadOnly bool) error {
	workspace := s.x.Workspace
	path := filepath.Join(workspace.Dir, name)
	fromRoot, err := filepath.Rel(workspace.Root(), path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(workspace.Root())
	if err != nil {
		return err
	}
	defer root.Close()
	s.expected[path], err = root.Stat(fromRoot)
	if err != nil {
		return fmt.Errorf("sandbox: %s must exist in the workspace before the step starts, and must not lead out of it", name)
	}
	// An engine refuses two mounts at one path.
	s.spec.Mounts = slices.DeleteFunc(s.spec.Mounts, func(mount containers.Mount) bool { return mount.Target == path })
	s.spec.Mounts = append(s.spec.Mounts, containers.Mount{Source: path, Target: path, IsReadOnly: isReadOnly})
	return nil
}

// verifyMounts makes sure, before the step starts, that the engine has mounted the files that were meant.
// An engine follows links, and a step beside this one could have put a link in the place of a folder meanwhile.
func (s *containerSession) verifyMounts(container *containers.Container) error {
	for path, expected := range s.expected {
		found, err := container.Stat(path)
		if err != nil {
			return fmt.Errorf("in the container, %w", err)
		}
		if !os.SameFile(found, expected) {
			return fmt.Errorf("sandbox: %s was replaced while the container started", path)
		}
	}
	return nil
}
