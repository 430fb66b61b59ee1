package templates

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/templates/yamldoc"
)

// Where a project keeps its files.
const (
	ProjectDir   = ".sluice"
	WorkflowsDir = ProjectDir + "/workflows"
	PoliciesDir  = ProjectDir + "/policies"
	TestsDir     = ProjectDir + "/tests"
)

// Source is where a project's files are read from. Paths are relative to the project.
type Source interface {
	// Read returns a file, cut off just past the size limit.
	Read(name string) ([]byte, error)
	// List returns the paths of the YAML files in a folder, sorted; none if it is missing.
	List(dir string) ([]string, error)
}

// IsYAML reports whether a file name has one of the two endings.
func IsYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// IsListed reports whether List returns a file. Editors and file managers leave hidden ones, such as .#ci.yaml and ._ci.yaml.
func IsListed(name string) bool { return IsYAML(name) && !strings.HasPrefix(name, ".") }

// NameOf returns the name of the workflow in a file.
func NameOf(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// Dir is a project on disk.
type Dir string

// Read implements Source. An absolute name is read as it is.
func (d Dir) Read(name string) ([]byte, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(string(d), name)
	}
	// Opening a pipe would wait for ever.
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamldoc.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, nil
}

// List implements Source.
func (d Dir) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(string(d), dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if IsListed(entry.Name()) && !entry.IsDir() {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names, err
}

// Overlay is a project with some files replaced, added, or with nil removed.
type Overlay struct {
	Source
	Files map[string][]byte
}

// Read implements Source.
func (o Overlay) Read(name string) ([]byte, error) {
	data, replaced := o.Files[name]
	if !replaced {
		return o.Source.Read(name)
	}
	if data != nil {
		return data, nil
	}
	return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// List implements Source.
func (o Overlay) List(dir string) ([]string, error) {
	names, err := o.Source.List(dir)
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, replaced := o.Files[name]; return replaced })
	for name, data := range o.Files {
		if data != nil && path.Dir(name) == dir && IsYAML(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// Files is a project in memory: text by path.
type Files map[string]string

// Read implements Source.
func (files Files) Read(name string) ([]byte, error) {
	text, ok := files[name]
	if !ok {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	// Reading adds a final newline, which must not take a file at the size limit past it.
	if len(text) == yamldoc.MaxBytes+1 {
		text = strings.TrimSuffix(text, "\n")
	}
	return []byte(text), nil
}

// List implements Source.
func (files Files) List(dir string) ([]string, error) {
	var names []string
	for name := range files {
		if path.Dir(name) == dir && IsYAML(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
