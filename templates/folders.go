package templates

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// This file checks the keys that say which files a step works on: dir and sources.

// Texts is one text or a list of them. Each may hold ${{ }} expressions.
type Texts = yamldoc.OneOrMore[*Text]

// CleanDir returns the plain form of a dir, which is "" for the project's folder.
func CleanDir(dir string) (string, error) {
	if !filepath.IsLocal(dir) || strings.HasPrefix(dir, "~") {
		return "", fmt.Errorf("%.200q is no folder within the project", dir)
	}
	if dir = path.Clean(dir); dir == "." {
		return "", nil
	}
	return dir, nil
}

// CleanSource returns the plain form of a glob under sources. One that starts with ! leaves files out.
func CleanSource(source string) (string, error) {
	glob, isExclusion := strings.CutPrefix(source, "!")
	if !filepath.IsLocal(glob) {
		return "", fmt.Errorf("%.200q is no path within the project", source)
	}
	if !doublestar.ValidatePattern(glob) {
		return "", fmt.Errorf("%.200q is not a valid glob", source)
	}
	if isExclusion {
		return "!" + path.Clean(glob), nil
	}
	return path.Clean(glob), nil
}

// HasSources reports whether the node's step runs on declared sources: its own, or those of its group.
func (n *Node) HasSources() bool {
	return n.Sources != nil || n.Owner != nil && n.Owner.Group != nil && n.Owner.Group.Sources != nil
}

// HasOnlySources reports whether every step of the workflow, and of its groups, runs on declared sources.
func (w *Workflow) HasOnlySources() bool { return !w.hasStepOnAllFiles }

// IsPlainPath reports whether a glob can match only one file or folder.
func IsPlainPath(glob string) bool { return !strings.ContainsAny(glob, `*?[{\`) }

func (c *checker) checkFolders(n *Node) {
	const hint = "write a path from the project's folder, without .."
	if isPlain(n.Dir) {
		if _, err := CleanDir(n.Dir.Source.Text); err != nil {
			c.report(n.Dir.Source, hint, "dir: %v", err)
		}
	}
	for _, source := range n.Sources {
		if !isPlain(source) {
			continue
		}
		if _, err := CleanSource(source.Source.Text); err != nil {
			c.report(source.Source, hint, "sources: %v", err)
		}
	}
	if n.Sources != nil {
		c.checkSources(n)
	}
	if c.Group != nil && c.Group.Sources != nil {
		c.checkNodeOnGroupSources(n)
	}
	hasAllFiles := n.Kind.StartsProcess() && !n.HasSources() || n.Planner != nil || n.IsGroup() && !n.Called.HasOnlySources()
	c.hasStepOnAllFiles = c.hasStepOnAllFiles || hasAllFiles
	// All that such a step leaves behind is taken from its folder when it ends, so nothing is left half done.
	if n.HasSources() && n.Idempotent == nil && n.Secrets == nil && !n.Ships() {
		n.Idempotent = new(true)
	}
}

func isPlain(text *Text) bool {
	return text != nil && text.Source.Kind <= yamldoc.Scalar && !strings.Contains(text.Source.Text, expr.Open)
}

func (c *checker) checkSources(n *Node) {
	at := n.Source.Key("sources")
	isInclusion := func(source *Text) bool { return !strings.HasPrefix(source.Source.Text, "!") }
	if !slices.ContainsFunc(n.Sources, isInclusion) {
		c.report(at, "list the folders and files that the step needs, or remove the key", "sources names no file")
	}
	if c.Workspace == NoWorkspace || n.Called != nil && n.Called.Workspace == NoWorkspace {
		c.report(at, "remove workspace, or sources", "a run with workspace: none has no files that could be sources")
	}
}

var errNotOnSources = errors.New("a group with sources runs commands in one folder, which holds only those files")

// checkNodeOnGroupSources refuses the nodes that need the whole workspace, or a folder of their own.
func (c *checker) checkNodeOnGroupSources(n *Node) {
	if n.Sources != nil {
		c.report(n.Source.Key("sources"), "add these to the group's, or give each step its own", "%v", errNotOnSources)
	} else if n.Kind.HasAttempts() && n.Command() == nil {
		c.report(n.key, "move this node out of the group", "%v, so it cannot have %s node", errNotOnSources, withArticle(n.Form()))
	}
}
