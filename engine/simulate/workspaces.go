package simulate

import (
	"maps"
	"slices"
	"strconv"

	"sluice/policies"
	"sluice/templates"
)

// edit is what one attempt does to the files.
type edit struct {
	files, deleted, weakened []string
	lines                    int
}

// tree is the files after an edit. It is named by its place in a list.
type tree struct {
	edit
	before string
}

// workspaces stands in for git.
type workspaces struct {
	trees []tree
	// current holds the tree of each workspace, by the run that owns it.
	current map[string]string
	// changes holds what has been worked out, by the two trees.
	changes map[[2]string]policies.Change
}

const firstTree = "0"

func newWorkspaces() workspaces {
	return workspaces{trees: []tree{{}}, current: map[string]string{}, changes: map[[2]string]policies.Change{}}
}

func (w *workspaces) tree(r *run) string { return w.current[r.State.Origin.Workspace.Owner] }

func (w *workspaces) restore(r *run, tree string) { w.current[r.State.Origin.Workspace.Owner] = tree }

// prepare returns the tree that a run's change is measured from, or "" if it has no files.
func (w *workspaces) prepare(r *run) string {
	switch own := r.State.Origin.Workspace; {
	case own.Kind == templates.NoWorkspace:
		return ""
	case w.tree(r) != "":
	case r.caller != nil && w.tree(r.caller) != "" && own.Kind == templates.Worktree:
		w.restore(r, w.tree(r.caller))
	default:
		w.restore(r, firstTree)
	}
	return firstTree
}

func (w *workspaces) apply(r *run, e edit) {
	if before := w.tree(r); before != "" && len(e.files) > 0 {
		w.restore(r, strconv.Itoa(len(w.trees)))
		w.trees = append(w.trees, tree{e, before})
	}
}

// since returns the change from an earlier tree to a run's own.
func (w *workspaces) since(r *run, earlier string) policies.Change {
	at := w.tree(r)
	key := [2]string{earlier, at}
	if change, isKnown := w.changes[key]; isKnown || at == earlier {
		return change
	}
	isDeleted, lines := map[string]bool{}, 0
	var weakened []string
	for at != earlier && at != "" {
		index, _ := strconv.Atoi(at) // The names are its own.
		t := w.trees[index]
		for _, file := range t.files {
			if _, isLater := isDeleted[file]; !isLater {
				isDeleted[file] = slices.Contains(t.deleted, file)
			}
		}
		weakened = append(weakened, t.weakened...)
		at, lines = t.before, lines+t.lines
	}
	files := slices.Sorted(maps.Keys(isDeleted))
	deleted := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !isDeleted[file] })
	change := r.Policies.ClassifyChange(files, deleted, lines)
	slices.Sort(weakened)
	change.WeakenedTests = slices.Compact(weakened)
	w.changes[key] = change
	return change
}
