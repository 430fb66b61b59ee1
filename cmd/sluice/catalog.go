package main

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"sluice/editor"
	"sluice/editor/splice"
	"sluice/engine/gallery"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/templates/catalog"
)

func projectAndHome(ctx context.Context) (*projects.Project, home.Dir, error) {
	project, err := projects.Find(ctx, ".")
	if err != nil {
		return nil, "", err
	}
	state, err := home.Default()
	return project, state, err
}

func (a *app) catalogCommand() *cobra.Command {
	return parentCommand("catalog", "Find ready-made workflows, and add catalogs of them",
		a.catalogListCommand(), a.catalogShowCommand(), a.catalogSearchCommand(), a.catalogSyncCommand())
}

func (a *app) catalogListCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "list",
		Short:       "List the project's workflows, and those that init can install",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE:        func(cmd *cobra.Command, _ []string) error { return a.listCatalog(cmd.Context(), "", 0) },
	}
}

func (a *app) catalogSearchCommand() *cobra.Command {
	var limit int
	search := &cobra.Command{
		Use:         "search TASK",
		Short:       "Rank them for a task",
		Example:     `  sluice catalog search "fix this failing test"`,
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			task := strings.TrimSpace(strings.Join(args, " "))
			if task == "" {
				return usageError(cmd, "TASK is missing")
			}
			if limit < 1 {
				return usageError(cmd, "--limit must be at least 1")
			}
			return a.listCatalog(cmd.Context(), task, limit)
		},
	}
	search.Flags().IntVar(&limit, "limit", 5, "show at most this `many`")
	return search
}

func (a *app) catalogShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "show NAME",
		Short:       "Print one as it would be installed here, with what it needs",
		Args:        arguments("NAME"),
		ValidArgs:   catalog.Names(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, state, err := projectAndHome(cmd.Context())
			if err != nil {
				return err
			}
			shown, err := gallery.ShowTemplate(cmd.Context(), project, state, args[0])
			if err != nil {
				return err
			}
			return a.show(shown, func() { a.out.Template(shown) })
		},
	}
}

func (a *app) listCatalog(ctx context.Context, task string, limit int) error {
	project, state, err := projectAndHome(ctx)
	if err != nil {
		return err
	}
	found, err := gallery.List(ctx, project, state, task)
	if err != nil {
		return err
	}
	for _, problem := range found.Problems {
		a.errs.Error(errors.New(problem))
	}
	if limit > 0 {
		found.Workflows = found.Workflows[:min(limit, len(found.Workflows))]
	}
	return a.show(found.Workflows, func() { a.out.Listings(found.Workflows) })
}

func (a *app) catalogSyncCommand() *cobra.Command {
	var wanted gallery.Sync
	cmd := &cobra.Command{
		Use:   "sync [URL | CATALOG]",
		Short: "Add a catalog from a git repository, or fetch the commits that " + catalog.PinsFile + " pins",
		Example: "  sluice catalog sync https://git.example.com/team/flows.git --ref v2\n" +
			"  sluice catalog sync\n  sluice catalog sync flows --update",
		Args:        arguments("[URL | CATALOG]"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "name", "ref"); err != nil {
				return err
			}
			project, state, err := projectAndHome(cmd.Context())
			if err != nil {
				return err
			}
			wanted.Source = optionalArgument(args, 0, "")
			synced, file, err := gallery.SyncCatalogs(cmd.Context(), project, state, wanted)
			if err != nil {
				return err
			}
			if err := writePins(file, synced); err != nil {
				return err
			}
			return a.show(synced, func() { a.out.Synced(synced) })
		},
	}
	cmd.Flags().StringVar(&wanted.Name, "name", "", "what to call a new catalog (default: its repository's name)")
	cmd.Flags().StringVar(&wanted.Ref, "ref", "", "the branch, tag or commit to pin (default: the repository's own branch)")
	cmd.Flags().BoolVar(&wanted.Update, "update", false, "move pins to where their refs now are")
	return cmd
}

// writePins records the catalogs' commits in a file. It leaves the rest of the file as it is written.
func writePins(file string, all []gallery.Synced) error {
	err := createYAML(file, "# sluice catalog sync fetches these commits, and with --update moves them.\n")
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	_, err = editor.EditFile(file, func(doc *splice.Document) (_ *splice.Document, err error) {
		for _, synced := range all {
			doc, err = setPin(doc, synced)
			if err != nil {
				return nil, err
			}
		}
		return doc, nil
	})
	return err
}

func setPin(doc *splice.Document, synced gallery.Synced) (_ *splice.Document, err error) {
	fields := []struct{ key, value string }{
		{key: "url", value: synced.URL},
		{key: "ref", value: synced.Ref},
		{key: "commit", value: synced.Commit},
	}
	for _, field := range fields {
		path := splice.Path{"catalogs", synced.Name, field.key}
		old := splice.At(doc.Root, path...)
		isUnchanged := old != nil && old.Text == field.value
		if field.value == "" || isUnchanged {
			continue
		}
		doc, err = editor.Set(doc, path, splice.Text(field.value))
		if err != nil {
			return nil, err
		}
	}
	return doc, nil
}
