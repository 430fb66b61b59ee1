package gallery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/templates"
	"sluice/templates/catalog"
	"sluice/templates/yamldoc"
)

// Installed is what installing an entry did, and what is left to do.
type Installed struct {
	Workflow  string   `json:"workflow"`
	File      string   `json:"file"`
	Files     []string `json:"files"`
	Languages []string `json:"languages"`
	// LacksChecks is set if it should have the repository's checks, and none is known.
	LacksChecks bool `json:"lacks_checks"`
	// NamesRuntime is set if it wrote a project file that does.
	NamesRuntime bool             `json:"names_runtime"`
	Needs        []catalog.Need   `json:"needs"`
	Settings     string           `json:"settings,omitempty"`
	Next         []catalog.Advice `json:"next"`
}

// Install writes an entry into the checkout: all its files or none, and never over one.
func Install(ctx context.Context, p *projects.Project, state home.Dir, id string) (*Installed, error) {
	if !p.IsRepository() {
		return nil, errs.Refusef("this is not a git repository; run git init first")
	}
	entry, err := FindTemplate(ctx, p, state, id)
	if err != nil {
		return nil, err
	}
	files, err := entry.Lacking(p.Source)
	if err != nil {
		return nil, errs.Refusal(err.Error())
	}
	done := &Installed{Workflow: entry.Name, File: filepath.Join(p.Root, entry.File()), Languages: append([]string{}, entry.Languages...), Next: append([]catalog.Advice{}, entry.Next...)}
	after, settings := templates.Overlay{Source: p.Source, Files: files}, path.Join(templates.ProjectDir, "project.yaml")
	listing, err := entry.List(p.Source)
	if there, _ := catalog.Occupant(p.Source, settings); err == nil && there == "" && listing.Lacks(catalog.NeedsRuntime) {
		files[settings], done.NamesRuntime = []byte(catalog.Roles), true
		listing, err = entry.List(after)
	}
	if err != nil {
		return nil, err
	}
	if problems := mistakesAddedBy(p, after); len(problems) > 0 {
		return nil, fmt.Errorf("nothing was written, since %s would leave the project with mistakes:\n%s", entry.ID(), problems.Error())
	}
	done.LacksChecks = entry.LacksChecks
	done.Files = slices.Sorted(maps.Keys(files))
	done.Needs = listing.Needs
	done.Settings = listing.Settings
	return done, createAll(p.Root, files)
}

func mistakesAddedBy(p *projects.Project, after templates.Source) yamldoc.Diagnostics {
	mistakes := func(source templates.Source) yamldoc.Diagnostics {
		other := *p
		other.Source = source
		result, err := other.ValidateFiles(nil)
		if err != nil {
			return yamldoc.Diagnostics{{File: templates.ProjectDir, Line: 1, Column: 1, Message: err.Error()}}
		}
		return result.Diagnostics
	}
	// With no workflow yet, validating would not look at the project file and the policies.
	known := mistakes(templates.Overlay{Source: p.Source, Files: map[string][]byte{templates.WorkflowsDir + "/_.yaml": []byte("nodes: {a: {wait: 1s}}")}})
	return slices.DeleteFunc(mistakes(after), func(problem yamldoc.Diagnostic) bool {
		return slices.ContainsFunc(known, func(old yamldoc.Diagnostic) bool { return old.File == problem.File && old.Message == problem.Message })
	})
}

// createAll takes back what it has made if a file cannot be, and follows no link out of dir.
func createAll(dir string, files map[string][]byte) (err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var made []string
	var makeFolder func(string)
	makeFolder = func(folder string) {
		if folder == "." {
			return
		}
		// If it cannot be made, neither can the file in it.
		if makeFolder(path.Dir(folder)); root.Mkdir(folder, fs.ModePerm) == nil {
			made = append(made, folder)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		makeFolder(path.Dir(name))
		var out *os.File
		if out, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			made = append(made, name)
			_, err = out.Write(files[name])
			err = errors.Join(err, out.Close())
		}
		if err != nil {
			for _, name := range slices.Backward(made) {
				err = errors.Join(err, root.Remove(name))
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}
