package reuse

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/git"
)

// explainMiss compares the step's inputs with those of its last result that this run may use.
func (s *step) explainMiss(ctx context.Context) (string, error) {
	last, err := s.Store.LatestResult(ctx, s.Origin.Project, s.Reuse.Name, s.Reusing.Readable)
	if err != nil {
		return "", err
	}
	var before inputs
	var earlier stored
	if last == nil || json.Unmarshal([]byte(last.Inputs), &before) != nil || json.Unmarshal([]byte(last.Result), &earlier) != nil {
		return "it has no earlier result that this run may use", nil //nolint:nilerr // A result that cannot be read is as good as none.
	}
	var changes []string
	for _, part := range differingKeys(before.Parts, s.inputs.Parts) {
		switch part {
		case filesPart:
			changes = append(s.changedFiles(ctx, before.Tree), changes...)
		case pathPart:
			changes = append(changes, s.changedPrograms(before, time.UnixMilli(last.RecordedAt)))
		default:
			changes = append(changes, part)
		}
	}
	return fmt.Sprintf("%s changed since run %s", listOf(changes), earlier.Run), nil
}

func differingKeys(a, b map[string]string) (keys []string) {
	both := map[string]string{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if a[key] != b[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// changedFiles names the sources that differ from those of an earlier tree, which only another machine may have.
func (s *step) changedFiles(ctx context.Context, earlier string) (names []string) {
	changed, _ := s.Workspace.Repository().ChangedFiles(ctx, earlier, s.Tree, "")
	for _, name := range changed {
		if s.files.Has(name) || s.wouldSelect(name) {
			names = append(names, s.listing.FromProject(name))
		}
	}
	if names == nil {
		return []string{filesPart}
	}
	return names
}

// wouldSelect reports whether a file that has been removed was one of the sources.
func (s *step) wouldSelect(name string) bool {
	return len(s.listing.With([]git.Listed{{Path: name}}).Select(s.Action.Sources).Files) > 0
}

func (s *step) changedPrograms(before inputs, since time.Time) string {
	var changes []string
	for _, folder := range differingKeys(before.PathFolders, s.inputs.PathFolders) {
		newer := newerPrograms(folder, since)
		if len(newer) == 0 || s.inputs.PathFolders[folder] == "" {
			changes = append(changes, folder)
		}
		for _, name := range newer {
			changes = append(changes, folder+"/"+name)
		}
	}
	if changes == nil {
		return pathPart
	}
	return fmt.Sprintf("%s (%s)", pathPart, listOf(changes))
}

// listOf joins the first few of some names, as in "a, b, c and 4 more".
func listOf(names []string) string {
	const mostNamed = 3
	if len(names) > mostNamed+1 {
		names = append(slices.Clone(names[:mostNamed]), fmt.Sprintf("%d more", len(names)-mostNamed))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
