package gallery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/expr/suggest"
	"sluice/templates/catalog"
)

// Sync asks to fetch a project's catalogs.
type Sync struct {
	// Source is the name of one, or the URL of one to add. Default: all.
	Source string
	// Name and Ref are those of a new one. Ref also changes what an update follows.
	Name, Ref string
	// Update moves pins to where their refs now are.
	Update bool
}

// Synced is a catalog as it is to be pinned.
type Synced struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit"`
	// Was is the commit that it was pinned to before, if any.
	Was     string   `json:"was,omitempty"`
	Entries []string `json:"entries"`
}

// SyncCatalogs fetches and checks catalogs, and returns the file in which the caller is to pin them.
func SyncCatalogs(ctx context.Context, p *projects.Project, state home.Dir, wanted Sync) (all []Synced, file string, err error) {
	pins, err := catalog.ReadPins(p.Source)
	if err != nil {
		return nil, "", err
	}
	names, err := choosePins(p, pins, wanted)
	if err = cmp.Or(err, state.Create()); err != nil {
		return nil, "", err
	}
	for _, name := range names {
		synced, err := syncCatalog(ctx, p, state, name, pins.Catalogs[name], wanted.Update)
		if err != nil {
			return nil, "", errs.Refusef("catalog %s is refused, and no pin has changed: %v", name, err)
		}
		all = append(all, synced)
	}
	return all, filepath.Join(p.Root, pins.File), nil
}

// choosePins returns the catalogs that are meant, and adds a new one to pins.
func choosePins(p *projects.Project, pins *catalog.Pins, wanted Sync) ([]string, error) {
	name, url := wanted.Source, ""
	switch _, missing := os.Stat(filepath.Join(p.Dir, name)); {
	case !p.Exists():
		return nil, errs.Refusef("this folder is in no project; go to the repository that the catalog is for")
	case name == "" && wanted.Name+wanted.Ref != "":
		return nil, errs.Refusef("a name or a ref is that of one catalog; give its URL")
	case name == "" && len(pins.Catalogs) == 0:
		return nil, errs.Refusef("the project has no catalog; sluice catalog sync URL adds one")
	case name == "":
		return pins.Names(), nil
	case pins.Catalogs[name] != nil && wanted.Name == "":
	case missing != nil && !strings.ContainsAny(name, "/:"):
		return nil, errs.Refusef("there is no catalog %.80q; %s", name, cmp.Or(suggest.Hint(name, pins.Names()), "give the URL of one to add"))
	default:
		if url = name; isRelativePath(url) {
			url, _ = filepath.Rel(p.Root, filepath.Join(p.Dir, url)) // Both are absolute.
		}
		name = cmp.Or(wanted.Name, strings.TrimSuffix(path.Base(strings.ReplaceAll(locateCatalog(p, url), ":", "/")), ".git"))
		if i := slices.IndexFunc(pins.Names(), func(known string) bool { return pins.Catalogs[known].URL == url }); i >= 0 && wanted.Name == "" {
			name = pins.Names()[i]
		}
	}
	pin := pins.Catalogs[name]
	switch {
	case pin == nil && pins.Catalogs == nil:
		pins.Catalogs = map[string]*catalog.Pin{}
		fallthrough
	case pin == nil:
		pin = &catalog.Pin{URL: url}
		pins.Catalogs[name] = pin
	case url != "" && url != pin.URL:
		return nil, errs.Refusef("the catalog %s comes from %s; give this one another with --name", name, pin.URL)
	case wanted.Ref != "" && wanted.Ref != pin.Ref && pin.Commit != "" && !wanted.Update:
		return nil, errs.Refusef("the catalog %s is pinned; add --update to move it to %s", name, wanted.Ref)
	}
	pin.Ref = cmp.Or(wanted.Ref, pin.Ref)
	return []string{name}, pin.Check(name)
}

func isRelativePath(url string) bool { return !filepath.IsAbs(url) && !strings.Contains(url, ":") }

// locateCatalog lets a path lead from the project's folder.
func locateCatalog(p *projects.Project, url string) string {
	if isRelativePath(url) {
		return filepath.Join(p.Root, url)
	}
	return url
}

func syncCatalog(ctx context.Context, p *projects.Project, state home.Dir, name string, pin *catalog.Pin, update bool) (Synced, error) {
	synced, url := Synced{Name: name, URL: pin.URL, Ref: pin.Ref, Commit: pin.Commit, Was: pin.Commit}, locateCatalog(p, pin.URL)
	mirror, moves := git.Mirror{Dir: state.Catalog(url), URL: url}, update || pin.Commit == ""
	entries, err := readCatalog(ctx, mirror.Dir, name, pin.Commit)
	if moves || errors.Is(err, errNotFetched) {
		if err = mirror.Fetch(ctx); err == nil && moves {
			synced.Commit, err = resolveIn(ctx, mirror, pin.Ref)
		}
		if err == nil {
			entries, err = readCatalog(ctx, mirror.Dir, name, synced.Commit)
		}
		if errors.Is(err, errNotFetched) {
			err = fmt.Errorf("%s no longer has the commit %s; --update pins another", pin.URL, pin.Commit)
		}
	}
	for _, entry := range entries {
		synced.Entries = append(synced.Entries, entry.ID())
	}
	return synced, err
}

func resolveIn(ctx context.Context, mirror git.Mirror, ref string) (commit string, err error) {
	if ref == "" {
		if ref, err = mirror.DefaultBranch(ctx); err != nil || ref == "" {
			return "", cmp.Or(err, errors.New("it has no default branch; name one with --ref"))
		}
		ref = "refs/heads/" + ref
	}
	repo, err := git.Find(ctx, mirror.Dir)
	if err == nil {
		commit, _, err = repo.ResolveName(ctx, ref)
	}
	return commit, err
}

var errNotFetched = errors.New("it has not been fetched on this machine; run sluice catalog sync")

// readCatalog reads objects, and checks nothing out, so no hook, filter or link of the repository comes into play.
func readCatalog(ctx context.Context, dir, name, commit string) ([]*catalog.Entry, error) {
	if _, missing := os.Stat(dir); missing != nil || commit == "" {
		return nil, errNotFetched
	}
	repo, err := git.Find(ctx, dir)
	if err != nil || !repo.Has(ctx, commit) {
		return nil, cmp.Or(err, errNotFetched)
	}
	listed, err := repo.ListAll(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree, blobs := make([]catalog.TreeFile, len(listed)), map[string]string{}
	for i, file := range listed {
		tree[i], blobs[file.Path] = catalog.TreeFile{Path: file.Path, Size: file.Size, IsRegular: file.IsRegular}, file.Blob
	}
	paths, err := catalog.Admit(tree)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(paths))
	files := map[string][]byte{}
	next := 0
	for i, file := range paths {
		ids[i] = blobs[file]
	}
	if err := repo.StreamObjects(ctx, ids, func(_ string, content *io.LimitedReader) (err error) {
		files[paths[next]], err = io.ReadAll(content)
		next++
		return err
	}); err != nil {
		return nil, err
	}
	return catalog.Read(name, files)
}

// syncedEntries returns those of the pinned commits that this machine has. It fetches nothing.
func syncedEntries(ctx context.Context, p *projects.Project, state home.Dir) (all []*catalog.Entry, problems []error) {
	pins, err := catalog.ReadPins(p.Source)
	if err != nil {
		return nil, []error{err}
	}
	for _, name := range pins.Names() {
		pin := pins.Catalogs[name]
		entries, err := readCatalog(ctx, state.Catalog(locateCatalog(p, pin.URL)), name, pin.Commit)
		if all = append(all, entries...); err != nil {
			problems = append(problems, fmt.Errorf("catalog %s is left out: %w", name, err))
		}
	}
	return all, problems
}
