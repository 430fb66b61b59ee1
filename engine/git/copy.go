package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// Copy is Sluice's own repository for a project. It holds the snapshots of runs, and all the history that they stand on.
// It borrows nothing, so it stays whole whatever becomes of the user's repository.
type Copy struct {
	Repo
	// Source is the user's checkout. It is nil if the project is a remote, whose [Mirror] is the copy, or if the checkout is gone.
	Source *Repo
}

// OpenCopy opens the copy in dir of the repository that a folder is in, even if that repository is gone.
func OpenCopy(ctx context.Context, dir, folder string) (Copy, error) {
	source, err := Find(ctx, folder)
	if err == nil {
		return CopyOf(ctx, dir, source)
	}
	if _, missing := os.Stat(dir); missing != nil {
		return Copy{}, err
	}
	return copyIn(dir), nil
}

// CopyOf opens the copy in dir of a repository. It makes the copy if there is none.
func CopyOf(ctx context.Context, dir string, source Repo) (Copy, error) {
	c := copyIn(dir)
	c.Source = &source
	// The user's settings can name a proxy, a merge driver, or the remote that a partial clone gets its objects from.
	c.settings = slices.Insert(c.settings, 0, "include.path="+filepath.Join(source.CommonDir, "config"))
	if _, err := os.Stat(dir); err == nil {
		return c, nil
	}
	format, err := source.ObjectFormat(ctx)
	if err != nil {
		return c, err
	}
	return c, CreateCopy(ctx, dir, format)
}

func copyIn(dir string) Copy {
	c := Copy{Repo: Repo{GitDir: dir, CommonDir: dir, WorkTree: dir}}
	c.settings = c.ownSettings()
	return c
}

func (c Copy) ownSettings() []string {
	return []string{"lfs.storage=" + filepath.Join(c.CommonDir, "lfs"), "core.logAllRefUpdates=false"}
}

// ObjectFormat returns the name of the hash that the repository's objects go by.
func (r Repo) ObjectFormat(ctx context.Context) (string, error) {
	return r.run(ctx, "rev-parse", "--show-object-format")
}

// CreateCopy makes an empty copy, unless there is one. It does so under another name first, so that dir is never half made.
func CreateCopy(ctx context.Context, dir, objectFormat string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if _, err := (Repo{WorkTree: draft}).run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+objectFormat); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// ForFiles returns the repository with which to read and write the files of a work tree.
// Its objects are the copy's, and all else is the user's, so that content filters find their settings and their keys.
func (c Copy) ForFiles(workTree, index string) Repo {
	r := c.Repo
	if c.Source != nil {
		r = *c.Source
		r.Mark = c.Mark
		r.objects = c.objectsDir()
		r.settings = c.ownSettings()
	}
	r.WorkTree = workTree
	r.Index = index
	return r
}

// WithoutFilters returns a repository that applies none of the named content filters.
func (r Repo) WithoutFilters(names []string) Repo {
	r.settings = slices.Clone(r.settings)
	for _, name := range names {
		for _, setting := range []string{"clean=", "smudge=", "process=", "required=false"} {
			r.settings = append(r.settings, "filter."+name+"."+setting)
		}
	}
	return r
}

func (r Repo) objectsDir() string { return cmp.Or(r.objects, filepath.Join(r.CommonDir, "objects")) }

// Refs holds what each ref stands for, by its full name.
type Refs map[string]Ref

// Ref is the object that a ref leads to. Target is set if it does so through another ref.
type Ref struct{ ID, Target string }

// IDs returns the objects that the refs lead to, each once.
func (refs Refs) IDs() []string {
	var ids []string
	for _, ref := range refs {
		ids = append(ids, ref.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ListRefs returns the refs that have one of the names, or lie under one.
func (r Repo) ListRefs(ctx context.Context, names ...string) (Refs, error) {
	out, err := r.run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)"}, names...)...)
	if err != nil {
		return nil, err
	}
	refs := Refs{}
	for line := range strings.Lines(out) {
		name, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		id, target, _ := strings.Cut(rest, " ")
		refs[name] = Ref{ID: id, Target: target}
	}
	return refs, nil
}

// PublicRefs names the refs that a clone has too: branches, remotes' branches and tags.
var PublicRefs = []string{"refs/heads", "refs/remotes", "refs/tags"}

// Sync makes the copy's branches and tags those of the user's repository, and also takes in some commits of that.
func (c Copy) Sync(ctx context.Context, commits ...string) error {
	if c.Source == nil {
		return nil
	}
	// Two that synced at once could take a branch back.
	lock := flock.New(c.CommonDir + ".lock")
	defer lock.Close()
	if err := awaitLock(ctx, lock); err != nil {
		return err
	}
	var ours Refs
	var listing errgroup.Group
	listing.Go(func() (err error) {
		ours, err = c.ListRefs(ctx, PublicRefs...)
		return err
	})
	theirs, theirErr := c.Source.ListRefs(ctx, PublicRefs...)
	if err := errors.Join(listing.Wait(), theirErr); err != nil {
		return err
	}
	if err := c.takeObjects(ctx, append(theirs.IDs(), commits...), ours.IDs()); err != nil {
		return fmt.Errorf("copying the repository: %w", err)
	}
	if err := c.takeRefs(ctx, ours, theirs); err != nil {
		return err
	}
	return c.takeExcludes()
}

// takeObjects copies the history of the wanted objects from the user's repository. known is sorted, and the copy has its history.
func (c Copy) takeObjects(ctx context.Context, wanted, known []string) error {
	isDeepened := c.Source.ShallowCommits() != readText(c.sourceShallowFile())
	if isDeepened {
		known = nil
	}
	wanted = slices.DeleteFunc(wanted, func(id string) bool {
		_, isKnown := slices.BinarySearch(known, id)
		return isKnown || id == ""
	})
	if len(wanted) == 0 {
		return nil
	}
	if err := c.Source.CopyObjects(ctx, c.objectsDir(), wanted, known); err != nil {
		return err
	}
	if isDeepened {
		return c.takeShallowCommits(ctx)
	}
	return nil
}

// takeRefs changes the copy's refs from ours to theirs.
func (c Copy) takeRefs(ctx context.Context, ours, theirs Refs) error {
	if maps.Equal(ours, theirs) {
		return nil
	}
	c.removeRefLocks(PublicRefs...)
	// A branch can take the place of a folder of branches, so the deletions come first, by themselves.
	var deletions, updates []string
	var links [][]string
	for name := range ours {
		if theirs[name].ID == "" {
			deletions = append(deletions, "delete "+name)
		}
	}
	for name, ref := range theirs {
		if ref.Target != "" && ref.Target != ours[name].Target {
			links = append(links, []string{"symbolic-ref", name, ref.Target})
		} else if ref.Target == "" && ref != ours[name] {
			updates = append(updates, "update "+name+" "+ref.ID)
		}
	}
	for _, commands := range [][]string{deletions, updates} {
		if err := c.updateCopiedRefs(ctx, commands); err != nil {
			return err
		}
	}
	return c.runAll(ctx, links...)
}

// updateCopiedRefs does not wait for the disk, since the next Sync makes up for a ref that a crash loses.
func (c Copy) updateCopiedRefs(ctx context.Context, commands []string) error {
	if len(commands) == 0 {
		return nil
	}
	if err := c.stream(ctx, lineSeparated(commands), nil, "-c", "core.fsync=none", "update-ref", "--no-deref", "--stdin"); err != nil {
		return err
	}
	const manyRefs = 100
	if len(commands) < manyRefs {
		return nil
	}
	_, err := c.run(ctx, "pack-refs", "--all")
	return err
}

// Excludes returns the patterns that the repository ignores beside those of its .gitignore files.
func (r Repo) Excludes() string { return readText(filepath.Join(r.CommonDir, "info", "exclude")) }

// takeExcludes keeps a waiting run's ignored files ignored, even if the user's repository goes.
func (c Copy) takeExcludes() error {
	excludes := c.Source.Excludes()
	if excludes == c.Excludes() {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(c.CommonDir, "info"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.CommonDir, "info", "exclude"), []byte(excludes), 0o600)
}

// readText returns what a file of a repository holds. Most such files are optional, so one that is missing is empty.
func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// ErrNoSource says that the user's repository is needed, and is not where it was.
var ErrNoSource = errors.New("the project's repository is gone; if it has moved, run sluice projects move")

// MoveSourceBranch gives the user's repository a commit, with its content in Git LFS, and moves a branch there if it still stands at from.
func (c Copy) MoveSourceBranch(ctx context.Context, branch, from, to string) error {
	if c.Source == nil {
		return ErrNoSource
	}
	if err := c.Give(ctx, *c.Source, to, from); err != nil {
		return err
	}
	return c.Source.MoveBranch(ctx, branch, from, to)
}

// Tidy packs the copy if it needs that, and removes what no ref has led to for a while.
func (c Copy) Tidy(ctx context.Context) error {
	_, err := c.run(ctx, "-c", "gc.auto=6700", "-c", "gc.autoPackLimit=50", "-c", "gc.autoDetach=false",
		"gc", "--auto", "--quiet", "--prune=2.weeks.ago")
	return err
}

// Take copies some objects from the user's repository, with all that they lead to.
func (c Copy) Take(ctx context.Context, objects []string) error {
	if len(objects) == 0 {
		return nil
	}
	return c.Source.CopyObjects(ctx, c.objectsDir(), objects, nil)
}
