package editor

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"sluice/editor/splice"
	"sluice/templates/yamldoc"
)

// Identity names a value of a draft for as long as that value lives, through renames and through changes of its place in a list.
// Every map, list and list item has one, at any depth. A scalar under a key has none: its key is its name. An Identity is never changed.
type Identity struct {
	ID string `json:"id"`
	// Parts holds the identities inside the value, by key or by index from 0.
	Parts map[string]*Identity `json:"parts,omitempty"`
}

// at returns the identity of the value at a path, or nil.
func (id *Identity) at(path ...string) *Identity {
	for _, step := range path {
		if id == nil {
			return nil
		}
		id = id.Parts[step]
	}
	return id
}

// paths returns where each value now is, by its ID.
func (id *Identity) paths() map[string]splice.Path {
	paths := map[string]splice.Path{}
	var collect func(id *Identity, path splice.Path)
	collect = func(id *Identity, path splice.Path) {
		paths[id.ID] = path
		for step, part := range id.Parts {
			collect(part, append(slices.Clip(path), step))
		}
	}
	if id != nil {
		collect(id, splice.Path{})
	}
	return paths
}

// moves is what an operation knows about where values went. It overrules what comparing the values would suggest.
// It maps the path of a value after the operation to that value's identity.
type moves map[string]*Identity

func (m moves) put(path splice.Path, id *Identity) { m[pathKey(path)] = id }

func pathKey(path splice.Path) string { return strings.Join(path, "\x00") }

// follow returns the identities of a document after a change, given those before it. A value that is new gets a new one.
func (id *Identity) follow(before, after *splice.Value, known moves) *Identity {
	f := follower{known: known, prefix: rand.Text()[:8], oldPaths: id.paths(), oldRoot: before, claimed: map[string]bool{}}
	for _, moved := range known {
		if moved != nil {
			f.claimed[moved.ID] = true
		}
	}
	return f.value(id, before, after, nil)
}

type follower struct {
	known    moves
	claimed  map[string]bool
	oldPaths map[string]splice.Path
	oldRoot  *splice.Value
	prefix   string
	made     int
}

func (f *follower) value(old *Identity, before, after *splice.Value, path splice.Path) *Identity {
	if moved := f.known[pathKey(path)]; moved != nil {
		old = moved
		before = nil
		if oldPath, existed := f.oldPaths[moved.ID]; existed {
			before = splice.At(f.oldRoot, oldPath...)
		}
	} else if old == nil || f.claimed[old.ID] {
		f.made++
		old = &Identity{ID: f.prefix + strconv.Itoa(f.made)}
	}
	if before == nil {
		before = splice.Map()
	}
	id := &Identity{ID: old.ID, Parts: map[string]*Identity{}}
	f.items(id, old, before, after, path)
	f.fields(id, old, before, after, path)
	return id
}

func (f *follower) items(id, old *Identity, before, after *splice.Value, path splice.Path) {
	if len(after.Items) == 0 {
		return
	}
	pairs := splice.PairItems(before.Items, after.Items)
	for j, item := range after.Items {
		step := strconv.Itoa(j)
		itemPath := append(slices.Clip(path), step)
		if i, isPaired := pairs[j]; isPaired {
			id.Parts[step] = f.value(old.at(strconv.Itoa(i)), before.Items[i], item, itemPath)
		} else {
			id.Parts[step] = f.value(nil, nil, item, itemPath)
		}
	}
}

func (f *follower) fields(id, old *Identity, before, after *splice.Value, path splice.Path) {
	if len(after.Fields) == 0 {
		return
	}
	renamed := splice.RenamedKeys(before, after)
	earlier := map[string]yamldoc.Field{}
	for _, field := range before.Fields {
		earlier[field.Key.Text] = field
		if key, isRenamed := renamed[field.Key.Text]; isRenamed {
			earlier[key] = field
		}
	}
	for _, field := range after.Fields {
		key := field.Key.Text
		if field.Value.Kind == yamldoc.Scalar {
			continue
		}
		fieldPath := append(slices.Clip(path), key)
		if was, existed := earlier[key]; existed {
			id.Parts[key] = f.value(old.at(was.Key.Text), was.Value, field.Value, fieldPath)
		} else {
			id.Parts[key] = f.value(nil, nil, field.Value, fieldPath)
		}
	}
}
