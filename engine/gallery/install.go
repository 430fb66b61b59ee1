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

// Install writes an entry into the checkout: all its files or none, and never over a file that is there.
func Install(ctx context.Context, p *projects.Project, state home.Dir, id string) (*Installed, error) {
	if !p.IsRepository() {
		return nil, errs.Refusal("this is not a git repository; run git init first")
	}
	entry, err := FindTemplate(ctx, p, state, id)
	if err != nil {
		return nil, err
	}
	files, err := entry.Lacking(p.Source)
	if err != nil {
		return nil, errs.Refusal(err.Error())
	}
	listing, err := entry.List(p.Source)
	if err != nil {
		return nil, err
	}
	after := templates.Overlay{Source: p.Source, Files: files}
	// A workflow with agents cannot run until a project file names their runtime.
	projectFile := path.Join(templates.ProjectDir, "project.yaml")
	occupant, _ := catalog.Occupant(p.Source, projectFile)
	namesRuntime := occupant == "" && listing.Lacks(catalog.NeedsRuntime)
	if namesRuntime {
		files[projectFile] = []byte(catalog.Roles)
		if listing, err = entry.List(after); err != nil {
			return nil, err
		}
	}
	if problems := mistakesAddedBy(p, after); len(problems) > 0 {
		return nil, fmt.Errorf("nothing was written, since %s would leave the project with mistakes:\n%s", entry.ID(), problems.Error())
	}
	if err := createAll(p.Root, files); err != nil {
		return nil, err
	}
	return &Installed{
		Workflow:     entry.Name,
		File:         filepath.Join(p.Root, entry.File()),
		Files:        slices.Sorted(maps.Keys(files)),
		Languages:    append([]string{}, entry.Languages...),
		LacksChecks:  entry.LacksChecks,
		NamesRuntime: namesRuntime,
		Needs:        listing.Needs,
		Settings:     listing.Settings,
		Next:         append([]catalog.Advice{}, entry.Next...),
	}, nil
}

// mistakesAddedBy returns the mistakes that a project would have with other files, and does not have now.
func mistakesAddedBy(p *projects.Project, after templates.Source) yamldoc.Diagnostics {
	mistakesIn := func(source templates.Source) yamldoc.Diagnostics {
		other := *p
		other.Source = source
		result, err := other.ValidateFiles(nil)
		if err != nil {
			return yamldoc.Diagnostics{{File: templates.ProjectDir, Line: 1, Column: 1, Message: err.Error()}}
		}
		return result.Diagnostics
	}
	// With no workflow at all, validating would not look at the project file and the policies.
	anyWorkflow := map[string][]byte{templates.WorkflowsDir + "/_.yaml": []byte("nodes: {a: {wait: 1s}}")}
	known := mistakesIn(templates.Overlay{Source: p.Source, Files: anyWorkflow})
	return slices.DeleteFunc(mistakesIn(after), func(problem yamldoc.Diagnostic) bool {
		isSame := func(old yamldoc.Diagnostic) bool { return old.File == problem.File && old.Message == problem.Message }
		return slices.ContainsFunc(known, isSame)
	})
}

// createAll creates files under dir, and follows no link out of it. If a file cannot be made, it removes what it has made.
func createAll(dir string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	c := &creation{root: root}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := c.createFile(name, files[name]); err != nil {
			for _, made := range slices.Backward(c.made) {
				err = errors.Join(err, root.Remove(made))
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}

// creation remembers the files and folders that it makes.
type creation struct {
	root *os.Root
	made []string
}

// createFolder returns no error. A folder that is there is none, and if it cannot be made, neither can the file in it.
func (c *creation) createFolder(folder string) {
	if folder == "." {
		return
	}
	c.createFolder(path.Dir(folder))
	if c.root.Mkdir(folder, fs.ModePerm) == nil {
		c.made = append(c.made, folder)
	}
}

func (c *creation) createFile(name string, data []byte) error {
	c.createFolder(path.Dir(name))
	file, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	c.made = append(c.made, name)
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
