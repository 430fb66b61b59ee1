package catalog

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"sluice/templates"
	"sluice/templates/yamldoc"
)

// The limits of a catalog from another repository.
const (
	MaxFileBytes  = 1 << 20
	MaxTotalBytes = 16 << 20
	MaxFiles      = 2000
)

// TreeFile is a file of such a repository, before it is read.
type TreeFile struct {
	Path      string
	Size      int
	IsRegular bool
}

// Admit returns the paths of the files in the entries' folders, or an error if one may not enter a project.
func Admit(tree []TreeFile) (paths []string, err error) {
	isEntry, total := map[string]bool{}, 0
	for _, file := range tree {
		if folder, rest, _ := strings.Cut(file.Path, "/"); rest == CardFile {
			isEntry[folder] = true
		}
	}
	for _, file := range tree {
		folder, rest, _ := strings.Cut(file.Path, "/")
		if !isEntry[folder] {
			continue
		}
		paths, total = append(paths, file.Path), total+file.Size
		switch {
		case !templates.IsValidName(folder):
			return nil, fmt.Errorf("%.200q is not a valid name for an entry; use letters, digits, - and _", folder)
		case !isPlainPath(rest):
			return nil, fmt.Errorf("%.200q is not a plain path within %s", file.Path, templates.ProjectDir)
		case !file.IsRegular:
			return nil, fmt.Errorf("%s is a link or a submodule, and an entry holds only files", file.Path)
		case isSetting(rest):
			return nil, fmt.Errorf("%s would be a setting of the project, which no entry brings", file.Path)
		case file.Size > MaxFileBytes:
			return nil, fmt.Errorf("%s is larger than the limit of %d MB", file.Path, MaxFileBytes>>20)
		case total > MaxTotalBytes || len(paths) > MaxFiles:
			return nil, fmt.Errorf("it is larger than the limit of %d MB in %d files", MaxTotalBytes>>20, MaxFiles)
		}
	}
	if paths == nil {
		return nil, fmt.Errorf("it has no entry; each is a folder NAME with %s and workflows/NAME.yaml", CardFile)
	}
	return paths, nil
}

// isPlainPath also refuses hidden names, since git obeys .git and .gitattributes.
func isPlainPath(file string) bool {
	isOdd := func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(`\:`+string(unicode.ReplacementChar), r)
	}
	return fs.ValidPath(file) && len(file) <= 200 && !strings.Contains("/"+file, "/.") && !strings.ContainsFunc(file, isOdd)
}

// isSetting ignores case, as some file systems do.
func isSetting(file string) bool {
	first, _, _ := strings.Cut(strings.ToLower(file), "/")
	return slices.Contains([]string{"project", "catalogs"}, templates.NameOf(first)) && templates.IsYAML(first)
}

// Read returns the entries in the admitted files of a catalog. Their texts are data, and are only parsed.
func Read(catalog string, files map[string][]byte) (all []*Entry, err error) {
	folders := map[string]templates.Files{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		folder, rest, _ := strings.Cut(file, "/")
		if problem := yamldoc.CheckText(path.Clean(file), files[file]); problem != nil {
			return nil, problem
		}
		if folders[folder] == nil {
			folders[folder] = templates.Files{}
		}
		if folders[folder][rest], err = yamldoc.ToText(files[file]); err != nil {
			return nil, err
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entry, err := newEntry(catalog, folder, folders[folder])
		if err != nil {
			return nil, err
		}
		all = append(all, entry)
	}
	return all, nil
}
