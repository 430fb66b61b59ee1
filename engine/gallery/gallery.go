// Package gallery lists the workflows that a project has or could install, installs them, and fetches catalogs.
// The built-in workflows and the format of a catalog are in templates/catalog.
package gallery

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/engine/toolchains"
	"sluice/engine/usertext"
	"sluice/expr/suggest"
	"sluice/templates"
	"sluice/templates/catalog"
)

// Service lists the gallery of a served project.
type Service struct {
	Home     home.Dir
	Projects *projects.Service
}

// Gallery is the workflows that a project has, or could install.
type Gallery struct {
	Workflows []catalog.Listing `json:"workflows"`
	// Problems says why a catalog is left out.
	Problems []string `json:"problems"`
}

// OfServed is that of a served project.
func (svc *Service) OfServed(ctx context.Context, project projectref.Project, task string) (Gallery, error) {
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return Gallery{}, err
	}
	gallery, err := List(ctx, p, svc.Home, task)
	if !errs.IsRefusal(err) {
		err = projects.AsMistake(err)
	}
	return gallery, err
}

// List lists the project's own workflows, the built-in ones and those of its catalogs.
// With a task, it lists only those that fit the task, the best first.
func List(ctx context.Context, p *projects.Project, state home.Dir, task string) (Gallery, error) {
	gallery := Gallery{Workflows: []catalog.Listing{}, Problems: []string{}}
	if err := usertext.Check("the task", task, usertext.MaxNoteBytes); err != nil {
		return gallery, err
	}
	repository, err := fitting(ctx, p)
	if err != nil {
		return gallery, err
	}
	synced, problems := syncedEntries(ctx, p, state)
	for _, problem := range problems {
		gallery.Problems = append(gallery.Problems, problem.Error())
	}
	if err := gallery.addOwn(p); err != nil {
		return gallery, err
	}
	for _, entry := range append(catalog.AllFitted(repository), synced...) {
		listing, err := entry.List(p.Source)
		if err != nil {
			return gallery, fmt.Errorf("reading %s: %w", entry.ID(), err)
		}
		installed := slices.IndexFunc(gallery.Workflows, func(other catalog.Listing) bool {
			return other.Catalog == catalog.Own && other.Name == listing.Name && other.Description == listing.Description
		})
		// In a search, an installed copy stands in the entry's place, and is found by the entry's keywords too.
		if installed >= 0 && task != "" {
			gallery.Workflows[installed].Keywords = listing.Keywords
		} else {
			gallery.Workflows = append(gallery.Workflows, listing)
		}
	}
	if task != "" {
		gallery.Workflows, err = rank(ctx, gallery.Workflows, task)
	}
	return gallery, err
}

func (g *Gallery) addOwn(p *projects.Project) error {
	files, err := p.Source.List(templates.WorkflowsDir)
	if err != nil {
		return err
	}
	for _, file := range files {
		listing, err := catalog.ListOwn(p.Source, file)
		if err != nil {
			g.Problems = append(g.Problems, err.Error())
			continue
		}
		g.Workflows = append(g.Workflows, listing)
	}
	return nil
}

// commonWords are left out of a search. In a collection this small, BM25 would take a word such as "the" for rare.
const commonWords = " a about all an and any are as at be by can do for from has have how i in into is it its me my of on or our please" +
	" s so some than that the their them then there these this to us want was we what when whether which with you "

func rank(ctx context.Context, listings []catalog.Listing, task string) ([]catalog.Listing, error) {
	words := strings.FieldsFunc(strings.ToLower(task), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	slices.Sort(words)
	words = slices.DeleteFunc(slices.Compact(words), func(word string) bool { return strings.Contains(commonWords, " "+word+" ") })
	documents := make([]store.Document, len(listings))
	for i, l := range listings {
		documents[i] = store.Document{Title: l.Name, Summary: l.Description + "\n" + l.Keywords, Body: l.Steps}
	}
	order, err := store.Rank(ctx, documents, words)
	ranked := make([]catalog.Listing, len(order))
	for i, index := range order {
		ranked[i] = listings[index]
	}
	return ranked, err
}

// fitting returns what the built-in workflows are fitted to.
func fitting(ctx context.Context, p *projects.Project) (catalog.Repository, error) {
	_, miseErr := toolchains.FindMise(os.Environ())
	repository := catalog.Repository{Source: p.Source, HasMise: miseErr == nil}
	if p.Tip == nil {
		if p.IsRepository() {
			repository.Branch, _ = p.TrackedBranch(ctx) // With a detached HEAD and no main, the user has one to name anyway.
		}
		for _, glob := range []string{"*", "test*/*"} {
			names, _ := fs.Glob(os.DirFS(p.Root), glob) // The globs are valid.
			repository.Names = append(repository.Names, names...)
		}
		return repository, nil
	}
	blobs, err := p.Repo.Blobs(ctx, p.Tip.Commit+":"+p.Prefix())
	for name := range blobs {
		if strings.Count(name, "/") < 2 {
			repository.Names = append(repository.Names, name)
		}
	}
	slices.Sort(repository.Names)
	repository.Branch = p.Tip.Branch
	return repository, err
}

// FindTemplate returns the entry with an id, NAME or CATALOG/NAME. A bare name is a built-in entry's, or else that of only one catalog.
func FindTemplate(ctx context.Context, p *projects.Project, state home.Dir, id string) (*catalog.Entry, error) {
	repository, err := fitting(ctx, p)
	if err != nil {
		return nil, err
	}
	if entry := catalog.Fitted(repository, strings.TrimPrefix(id, catalog.BuiltIn+"/")); entry != nil {
		return entry, nil
	}
	synced, problems := syncedEntries(ctx, p, state)
	known := catalog.Names()
	var found []*catalog.Entry
	for _, entry := range synced {
		known = append(known, entry.ID())
		if entry.ID() == id || entry.Name == id {
			found = append(found, entry)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, errs.Refusef("several catalogs have %s; write %s or %s", id, found[0].ID(), found[1].ID())
	}
	hint := cmp.Or(suggest.Hint(id, known), "sluice catalog list shows them")
	if len(problems) > 0 {
		hint = problems[0].Error()
	}
	return nil, errs.Refusef("there is no template %.80q; %s", id, hint)
}

// Shown is an entry with its files.
type Shown struct {
	catalog.Listing
	Texts templates.Files `json:"texts"`
}

// ShowTemplate returns an entry as it would be installed.
func ShowTemplate(ctx context.Context, p *projects.Project, state home.Dir, id string) (Shown, error) {
	entry, err := FindTemplate(ctx, p, state, id)
	if err != nil {
		return Shown{}, err
	}
	listing, err := entry.List(p.Source)
	return Shown{listing, entry.Files}, err
}
