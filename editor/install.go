package editor

import (
	"context"
	"maps"
	"path"
	"slices"

	"sluice/templates"
)

// install makes a new workflow's draft that of a catalog's entry. The entry's other files are committed with it.
func (r *Room) install(ctx context.Context, id string) (content, error) {
	workflow, files, err := r.repository.Template(ctx, id)
	switch {
	case err != nil:
		return r.draft.content, Refusal(err.Error())
	case workflow != r.file:
		return r.draft.content, refuse("%.80s is installed as %s, which its tests are named after", id, workflow)
	case r.draft.isChanged():
		return r.draft.content, refuse("%s has a draft already; discard that first", r.file)
	}
	installed := content{Text: string(files[workflow]), Positions: Positions{}, Brings: map[string]string{}}
	for file, data := range files {
		if file != workflow {
			installed.Brings[file] = string(data)
		}
	}
	return installed, nil
}

// addBrought adds the files that come with the draft, but never over one that the branch has gained since.
func (r *Room) addBrought(files map[string][]byte) error {
	for _, file := range slices.Sorted(maps.Keys(r.draft.Brings)) {
		there, err := read(r.files, file)
		if err != nil {
			return err
		}
		if there != nil && string(there) != r.draft.Brings[file] {
			return refuse("the draft brings %s, which %s now has with another text; discard the draft", file, r.branch)
		}
		files[file] = append([]byte{}, r.draft.Brings[file]...)
	}
	return nil
}

// brought names those of a commit's files that come with the draft.
func (d *draft) brought(files map[string][]byte) (s summary) {
	for _, file := range slices.Sorted(maps.Keys(d.Brings)) {
		if files[file] != nil {
			s.say(path.Dir(file) == templates.PoliciesDir, "brings %s", file)
		}
	}
	return s
}

// bringsRules reports whether, of a commit's files, the draft brings anything but workflows and tests.
func (d *draft) bringsRules(files map[string][]byte) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.Brings)), func(file string) bool {
		return files[file] != nil && (!templates.IsYAML(file) || path.Dir(file) != templates.WorkflowsDir && path.Dir(file) != templates.TestsDir)
	})
}

// withBrought returns the branch's files as they will be with those that a draft brings, which it is checked against.
func (r *Room) withBrought(brings map[string]string) templates.Source {
	files := map[string][]byte{}
	for file, text := range brings {
		files[file] = append([]byte{}, text...)
	}
	return templates.Overlay{Source: r.files, Files: files}
}
