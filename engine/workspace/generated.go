package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Activity says how the files count that a step creates.
type Activity int

const (
	// Checking leaves them out of the tree, unless a step that edits was at work too.
	Checking Activity = iota
	// Editing makes them part of the run's change.
	Editing
)

// generatedFiles tracks the files that only a check created. They stay out of the tree, so that
// a coverage file or a cache does not void the evidence of the check that made it.
type generatedFiles struct {
	file string
	// files holds the size and time of each, by which a later write to it is noticed.
	files map[string]string
	// isUnsaved is set while files has entries that file lacks.
	isUnsaved bool
	// active counts the steps of each sort that are running, and worked says which sorts have since the last snapshot.
	active [2]int
	worked [2]bool
}

// Enter says that a step starts working in the workspace.
func (w *Workspace) Enter(activity Activity) {
	w.isUntouched = false
	w.generated.active[activity]++
	w.generated.worked[activity] = true
}

// Leave says that it has ended.
func (w *Workspace) Leave(activity Activity) { w.generated.active[activity]-- }

func (l *generatedFiles) load(file string) error {
	l.file = file
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &l.files); err != nil {
		return fmt.Errorf("reading the list of generated files: %w", err)
	}
	return nil
}

// stampOf returns the size and time of a file, or "" if it is gone.
func stampOf(root, name string) string {
	info, err := os.Lstat(filepath.Join(root, name))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (l *generatedFiles) add(name, stamp string) {
	if l.files == nil {
		l.files = map[string]string{}
	}
	l.files[name] = stamp
	l.isUnsaved = true
}

// settle says that a snapshot has taken in all that was done so far.
func (l *generatedFiles) settle() { l.worked = [2]bool{l.active[Checking] > 0, l.active[Editing] > 0} }

// sift returns the new files that belong in the tree. When anything but a check may have written one, it does.
func (l *generatedFiles) sift(root string, untracked []string) (added []string, err error) {
	onlyChecks := l.worked[Checking] && !l.worked[Editing]
	files := map[string]string{}
	for _, name := range untracked {
		if !onlyChecks && l.files[name] == "" {
			added = append(added, name)
			continue
		}
		stamp := stampOf(root, name)
		if stamp == "" {
			continue
		}
		if onlyChecks || stamp == l.files[name] {
			files[name] = stamp
		} else {
			added = append(added, name)
		}
	}
	if maps.Equal(files, l.files) && !l.isUnsaved {
		return added, nil
	}
	l.files = files
	l.isUnsaved = false
	data, _ := json.Marshal(files) // It is plain data.
	if err := os.WriteFile(l.file+".new", data, 0o600); err != nil {
		return nil, err
	}
	return added, os.Rename(l.file+".new", l.file)
}
