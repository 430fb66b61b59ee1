package templates

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Cache says what a new worktree gets from an earlier run on the tracked branch.
type Cache struct {
	yamldoc.Origin
	Key   string `json:"key" jsonschema:"Its name. Change it to start afresh."`
	Files Names  `json:"files,omitempty" jsonschema:"Globs of files whose content is part of the key, such as package-lock.json."`
	Paths Names  `json:"paths" jsonschema:"The folders or files to keep, such as node_modules. They are no part of the run's change."`
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Cache) AdviseKey(key string) (string, bool) {
	if key == "restore-keys" || key == "restore_keys" {
		return "remove it: only the very same key is restored", false
	}
	return "", false
}

func (c *Cache) check(f *yamldoc.File, at *yamldoc.Node) {
	if c == nil || !c.Source.CanBeMap() {
		return
	}
	const example = "write cache: {key: npm, files: package-lock.json, paths: node_modules}"
	key := c.Source.Get("key")
	if strings.Contains(c.Key, expr.Open) {
		f.ReportNear(key, expr.Open, "${{ }} does not work in the key of a cache", "to hash files into it, list them under files")
	} else if strings.TrimSpace(c.Key) == "" && (key == nil || key.Kind <= yamldoc.Scalar) {
		f.Report(at, "a cache needs a key", example)
	}
	if len(c.Paths) == 0 {
		f.Report(at, "a cache needs paths", example)
	}
	checkGlobs(f, c.Source.Get("files"))
	var earlier []string
	for _, given := range c.Source.Get("paths").Each() {
		name := path.Clean(given.Text)
		isOwn := func(part string) bool { return strings.EqualFold(part, ".git") || part == ProjectDir }
		overlaps := func(other string) bool {
			return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
		}
		switch {
		case given.Kind != yamldoc.Scalar:
		case IsOutside(name) || !filepath.IsLocal(name):
			const hint = "name a folder in it; the caches of build tools in the home folder are kept anyway"
			f.Report(given, fmt.Sprintf("%q is outside the workspace", given.Text), hint)
		case strings.ContainsAny(name, `*?[]{}\`):
			f.Report(given, "a cache takes plain paths, without globs or ${{ }}", "name each folder")
		case name == "." || slices.ContainsFunc(strings.Split(name, "/"), isOwn):
			f.Report(given, fmt.Sprintf("%q cannot be cached", given.Text), "name a folder that steps make, such as node_modules")
		case slices.ContainsFunc(earlier, overlaps):
			f.Report(given, fmt.Sprintf("%q overlaps an earlier path", given.Text), "keep only the outer one")
		}
		earlier = append(earlier, name)
	}
	c.Paths = earlier
}

func (c *checker) checkCache() {
	at := c.Source.Key("cache")
	c.Cache.check(c.File, at)
	if c.Cache != nil && (c.Workspace == InPlace || c.Workspace == NoWorkspace) {
		c.report(at, "remove workspace, or cache", "only a worktree has a cache, and this workflow has workspace: %s", c.Workspace)
	}
}

// CachesFor returns the caches of a workflow's worktree: the project's, its own, and those of the workflows that it calls there.
func (p *Project) CachesFor(w *Workflow) []*Cache {
	caches := []*Cache{p.Cache}
	sharing := []*Workflow{w}
	for i := 0; i < len(sharing); i++ {
		caches = append(caches, sharing[i].Cache)
		for _, n := range sharing[i].Order {
			if n.Called != nil && !n.WorksOnACopy() && n.CalledWorkspace(Worktree) == Worktree && !slices.Contains(sharing, n.Called) {
				sharing = append(sharing, n.Called)
			}
		}
	}
	var distinct []*Cache
	for _, c := range caches {
		isSame := func(other *Cache) bool {
			return c.Key == other.Key && slices.Equal(c.Files, other.Files) && slices.Equal(c.Paths, other.Paths)
		}
		if c != nil && !slices.ContainsFunc(distinct, isSame) {
			distinct = append(distinct, c)
		}
	}
	return distinct
}
