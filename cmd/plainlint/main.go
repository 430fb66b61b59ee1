// Plainlint reports compressed Go that golangci-lint has no rule for. It takes the folders to search, and make lint runs it.
// See "Plain Go" in docs/development.md.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	var problems []string
	for _, folder := range os.Args[1:] {
		found, err := checkFolder(folder)
		if err != nil {
			fmt.Fprintln(os.Stderr, "plainlint:", err)
			os.Exit(2)
		}
		problems = append(problems, found...)
	}
	if len(problems) > 0 {
		fmt.Println(strings.Join(problems, "\n"))
		os.Exit(1)
	}
}

// checkFolder checks the source under a folder. It leaves out tests and generated files.
func checkFolder(folder string) (problems []string, err error) {
	err = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "node_modules" || entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		found, err := checkFile(name, nil)
		problems = append(problems, found...)
		return err
	})
	return problems, err
}

// checkFile reads the named file, unless it is given the source.
func checkFile(name string, source any) (problems []string, err error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, fmt.Errorf("parsing the source: %w", err)
	}
	if ast.IsGenerated(file) {
		return nil, nil
	}
	for node := range ast.Preorder(file) {
		if problem := problemOf(node); problem != "" {
			problems = append(problems, fmt.Sprintf("%s: %s", positions.Position(node.Pos()), problem))
		}
	}
	return problems, nil
}
