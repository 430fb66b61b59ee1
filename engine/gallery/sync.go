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

// SyncCatalogs fetches and checks catalogs. It also returns the file in which the caller is to pin them.
func SyncCatalogs(ctx context.Context, p *projects.Project, state home.Dir, wanted Sync) (all []Synced, file string, err error) {
	pins, err := catalog.ReadPins(p.Source)
	if err != nil {
		return nil, "", err
	}
	names, err := choosePins(p, pins, wanted)
	if err != nil {
		return nil, "", err
	}
	if err := state.Create(); err != nil {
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

// choosePins returns the names of the catalogs that are meant. It adds a new catalog to pins.
func choosePins(p *projects.Project, pins *catalog.Pins, wanted Sync) ([]string, error) {
	switch {
	case !p.Exists():
		return nil, errs.Refusal("this folder is in no project; go to the repository that the catalog is for")
	case wanted.Source == "" && wanted.Name+wanted.Ref != "":
		return nil, errs.Refusal("a name or a ref is that of one catalog; give its URL")
	case wanted.Source == "" && len(pins.Catalogs) == 0:
		return nil, errs.Refusal("the project has no catalog; sluice catalog sync URL adds one")
	case wanted.Source == "":
		return pins.Names(), nil
	}
	name, url, err := identifyCatalog(p, pins, wanted)
	if err != nil {
		return nil, err
	}
	if pins.Catalogs == nil {
		pins.Catalogs = map[string]*catalog.Pin{}
	}
	pin := pins.Catalogs[name]
	switch {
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

// identifyCatalog reads a request's source as the name of a pinned catalog, with no URL, or else as a URL or a path.
func identifyCatalog(p *projects.Project, pins *catalog.Pins, wanted Sync) (name, url string, err error) {
	source := wanted.Source
	if pins.Catalogs[source] != nil && wanted.Name == "" {
		return source, "", nil
	}
	if _, err := os.Stat(filepath.Join(p.Dir, source)); err != nil && !strings.ContainsAny(source, "/:") {
		hint := cmp.Or(suggest.Hint(source, pins.Names()), "give the URL of one to add")
		return "", "", errs.Refusef("there is no catalog %.80q; %s", source, hint)
	}
	url = source
	if isRelativePath(url) {
		url, _ = filepath.Rel(p.Root, filepath.Join(p.Dir, url)) // Both are absolute.
	}
	if wanted.Name != "" {
		return wanted.Name, url, nil
	}
	for _, known := range pins.Names() {
		if pins.Catalogs[known].URL == url {
			return known, url, nil
		}
	}
	lastPart := path.Base(strings.ReplaceAll(locateCatalog(p, url), ":", "/"))
	return strings.TrimSuffix(lastPart, ".git"), url, nil
}

func isRelativePath(url string) bool { return !filepath.IsAbs(url) && !strings.Contains(url, ":") }

// locateCatalog lets a path lead from the project's folder.
func locateCatalog(p *projects.Project, url string) string {
	if isRelativePath(url) {
		return filepath.Join(p.Root, url)
	}
	return url
}

// syncCatalog reads a catalog at its pinned commit or, with update or no pin yet, at its ref. It fetches only if it has to.
func syncCatalog(ctx context.Context, p *projects.Project, state home.Dir, name string, pin *catalog.Pin, update bool) (Synced, error) {
	synced := Synced{Name: name, URL: pin.URL, Ref: pin.Ref, Commit: pin.Commit, Was: pin.Commit}
	url := locateCatalog(p, pin.URL)
	mirror := git.Mirror{Dir: state.Catalog(url), URL: url}
	movesPin := update || pin.Commit == ""
	entries, err := readCatalog(ctx, mirror.Dir, name, pin.Commit)
	if movesPin || errors.Is(err, errNotFetched) {
		if err := mirror.Fetch(ctx); err != nil {
			return synced, err
		}
		if movesPin {
			if synced.Commit, err = resolveIn(ctx, mirror, pin.Ref); err != nil {
				return synced, err
			}
		}
		entries, err = readCatalog(ctx, mirror.Dir, name, synced.Commit)
	}
	if errors.Is(err, errNotFetched) {
		return synced, fmt.Errorf("%s no longer has the commit %s; --update pins another", pin.URL, pin.Commit)
	}
	for _, entry := range entries {
		synced.Entries = append(synced.Entries, entry.ID())
	}
	return synced, err
}

// resolveIn returns the commit of a ref or, with "", of the default branch.
func resolveIn(ctx context.Context, mirror git.Mirror, ref string) (string, error) {
	if ref == "" {
		branch, err := mirror.DefaultBranch(ctx)
		if err != nil {
			return "", err
		}
		if branch == "" {
			return "", errors.New("it has no default branch; name one with --ref")
		}
		ref = "refs/heads/" + branch
	}
	repo, err := git.Find(ctx, mirror.Dir)
	if err != nil {
		return "", err
	}
	commit, _, err := repo.ResolveName(ctx, ref)
	return commit, err
}

var errNotFetched = errors.New("it has not been fetched on this machine; run sluice catalog sync")

// readCatalog reads objects, and checks nothing out, so no hook, filter or link of the repository comes into play.
func readCatalog(ctx context.Context, dir, name, commit string) ([]*catalog.Entry, error) {
	if _, err := os.Stat(dir); err != nil || commit == "" {
		return nil, errNotFetched
	}
	repo, err := git.Find(ctx, dir)
	if err != nil {
		return nil, err
	}
	if !repo.Has(ctx, commit) {
		return nil, errNotFetched
	}
	listed, err := repo.ListAll(ctx, commit)
	if err != nil {
		return nil, err
	}
	tree := make([]catalog.TreeFile, len(listed))
	blobOf := map[string]string{}
	for i, file := range listed {
		tree[i] = catalog.TreeFile{Path: file.Path, Size: file.Size, IsRegular: file.IsRegular}
		blobOf[file.Path] = file.Blob
	}
	paths, err := catalog.Admit(tree)
	if err != nil {
		return nil, err
	}
	blobs := make([]string, len(paths))
	for i, file := range paths {
		blobs[i] = blobOf[file]
	}
	files := map[string][]byte{}
	// The objects come in the order in which they are asked for.
	err = repo.StreamObjects(ctx, blobs, func(_ string, content *io.LimitedReader) error {
		file := paths[len(files)]
		data, err := io.ReadAll(content)
		if err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		files[file] = data
		return nil
	})
	if err != nil {
		return nil, err
	}
	return catalog.Read(name, files)
}

// syncedEntries returns the entries of the pinned commits that this machine has. It fetches nothing.
func syncedEntries(ctx context.Context, p *projects.Project, state home.Dir) (all []*catalog.Entry, problems []error) {
	pins, err := catalog.ReadPins(p.Source)
	if err != nil {
		return nil, []error{err}
	}
	for _, name := range pins.Names() {
		pin := pins.Catalogs[name]
		entries, err := readCatalog(ctx, state.Catalog(locateCatalog(p, pin.URL)), name, pin.Commit)
		if err != nil {
			problems = append(problems, fmt.Errorf("catalog %s is left out: %w", name, err))
			continue
		}
		all = append(all, entries...)
	}
	return all, problems
}
