// Package clone writes the .git folder of a workspace, which makes it an ordinary clone for the tools that steps run.
//
// A step can change all of that folder, so Sluice never runs git with it. It writes the folder as plain files, and anew for each run.
// Only the packs with the project's history pass from run to run, and those are checked first.
package clone

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/git"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
	"sluice/lazy"
)

// Clone is the .git folder of one slot.
type Clone struct {
	Slot *pool.Slot
	// Own is the repository that the objects and the refs come from.
	Own git.Copy
}

func (c Clone) gitDir() string { return filepath.Join(c.Slot.Dir, files.GitDir) }

// Content is what a clone is made of, beside its objects.
type Content struct {
	Refs     git.Refs
	Settings []git.Setting
	// Index is a file that holds the staged tree. HeadTree is the tree of the head.
	Index, HeadTree string
}

// Write replaces the .git folder with one that stands where the slot's state says.
func (c Clone) Write(ctx context.Context, content Content) error {
	at := c.Slot.Clone
	refs := c.refsFor(content.Refs)
	history, err := c.takeHistory()
	if err != nil {
		return err
	}
	if err := files.Remove(c.Slot.Dir, files.GitDir); err != nil {
		return err
	}
	if err := history.extend(ctx, append(refs.IDs(), at.Head)); err != nil {
		return err
	}
	if err := c.takeStaged(ctx, content.HeadTree); err != nil {
		return err
	}
	if err := history.giveBack(); err != nil {
		return err
	}
	for _, folder := range []string{"hooks", "info", "objects/info", "refs/heads", "refs/tags"} {
		if err := os.MkdirAll(filepath.Join(c.gitDir(), folder), fs.ModePerm); err != nil {
			return err
		}
	}
	for name, text := range c.textFiles(refs, content.Settings) {
		if err := writeText(filepath.Join(c.gitDir(), name), text); err != nil {
			return err
		}
	}
	if err := c.writeHostSettings(content.Settings); err != nil {
		return err
	}
	return git.Repo{Index: filepath.Join(c.gitDir(), "index")}.SeedIndex(content.Index)
}

// takeStaged packs what the staged tree has beyond the head. That pack is no part of the history, and so ends with the run.
func (c Clone) takeStaged(ctx context.Context, headTree string) error {
	at := c.Slot.Clone
	if at.Staged == headTree {
		return nil
	}
	var known []string
	if headTree != "" {
		known = []string{headTree}
	}
	return c.Own.CopyObjects(ctx, c.Slot.Data(stagingDir), []string{at.Staged}, known)
}

func writeText(path, text string) error {
	if text == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}

const branches = "refs/heads/"

// refsFor returns the project's refs as the clone has them: with the run's branch at the run's commit.
func (c Clone) refsFor(project git.Refs) git.Refs {
	at := c.Slot.Clone
	refs := git.Refs{}
	maps.Copy(refs, project)
	// The copy of a remote has no branches of its own, and a clone has the default one.
	tracked := git.Tracking("origin", at.Tracked)
	if tip := refs[tracked].ID; tip != "" && c.Own.IsMirror() {
		refs[branches+at.Tracked] = git.Ref{ID: tip}
		refs[git.Tracking("origin", "HEAD")] = git.Ref{ID: tip, Target: tracked}
	}
	if at.Branch != "" && at.Head != "" {
		refs[branches+at.Branch] = git.Ref{ID: at.Head}
	}
	return refs
}

// textFiles returns the content of the clone's small files, by name.
func (c Clone) textFiles(refs git.Refs, settings []git.Setting) map[string]string {
	at := c.Slot.Clone
	texts := map[string]string{
		"HEAD":         at.Head + "\n",
		"config":       git.FormatSettings(c.ownSettings(refs, settings)),
		"info/exclude": c.Own.Excludes() + "\n",
		"shallow":      c.Own.ShallowCommits(),
	}
	if at.Branch != "" {
		texts["HEAD"] = "ref: " + branches + at.Branch + "\n"
	}
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		switch ref := refs[name]; {
		case ref.Target != "":
			texts[name] = "ref: " + ref.Target + "\n"
		case name == branches+at.Branch:
			// Some tools read the file that HEAD names, and know no packed refs.
			texts[name] = ref.ID + "\n"
		default:
			packed.WriteString(ref.ID + " " + name + "\n")
		}
	}
	texts["packed-refs"] = packed.String()
	c.addPythonFiles(texts)
	return texts
}

// Head returns the commit that the git of a step has checked out, or "". It reads only the usual places.
func Head(workspace string) string {
	read := func(name string) string {
		const longest = 4096
		file, err := files.Open(filepath.Join(workspace, files.GitDir, name))
		if err != nil {
			return ""
		}
		defer file.Close()
		text, _ := io.ReadAll(io.LimitReader(file, longest)) // What cannot be read names no commit.
		return strings.TrimSpace(string(text))
	}
	head := read("HEAD")
	if ref, isBranch := strings.CutPrefix(head, "ref: "); isBranch && filepath.IsLocal(ref) {
		head = read(ref)
	}
	if !commitID().MatchString(head) {
		return ""
	}
	return head
}

var commitID = lazy.Regexp(`\A[0-9a-f]{40,64}\z`)
