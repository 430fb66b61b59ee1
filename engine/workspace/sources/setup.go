package sources

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/workspace/files"
)

// SetupFiles is what setup made in a workspace, as far as one step gets it.
type SetupFiles struct {
	// Workspace is the top of the workspace, and Names the topmost entries in it that setup made.
	Workspace string
	Names     []string
	// Digest stands for their content.
	Digest string
}

// Beside returns those of some entries that lie in a folder of the selection.
// So a step gets the node_modules at the top and that of its own package, and not those of other packages.
func (s Selection) Beside(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	layout := files.NewLayout(s.Files)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return path.Dir(name) != "." && !layout.Has(path.Dir(name)) })
}

// scanMade leaves out the folders in which tools keep what only saves them time. Those change with every use.
func scanMade(workspace string, names []string) (files.Stamps, error) {
	stamps, err := files.Scan(workspace, names)
	maps.DeleteFunc(stamps, func(name string, _ files.Stamp) bool {
		name += "/"
		return strings.Contains(name, "/__pycache__/") || strings.Contains(name, "node_modules/.cache/") ||
			strings.Contains(name, "node_modules/.vite/")
	})
	return stamps, err
}

// copyTo makes the entries under root what they are in the workspace. It spares the copies that nothing has changed since a time.
// It returns the time of the last change to a copy, and whether it wrote a file.
func (s SetupFiles) copyTo(root string, since int64) (copiedAt int64, hasCopied bool, err error) {
	wanted, err := scanMade(s.Workspace, s.Names)
	if err != nil {
		return 0, false, err
	}
	present, err := files.Scan(root, s.Names)
	if err != nil {
		return 0, false, err
	}
	for _, name := range present.Names() {
		if original, isWanted := wanted[name]; isWanted && isCurrent(present[name], original, since) {
			delete(wanted, name)
		} else if err := files.Remove(root, name); err != nil {
			return 0, false, err
		}
	}
	if len(wanted) == 0 {
		return since, false, nil
	}
	if err := files.CopyAll(s.Workspace, root, wanted); err != nil {
		return 0, false, err
	}
	copiedAt = since
	for name, original := range wanted {
		if err := relocate(root, name, original, s.Workspace); err != nil {
			return 0, false, err
		}
		copied, _ := files.StampOf(filepath.Join(root, name)) // A pipe or a socket is not copied.
		copiedAt = max(copiedAt, copied.Changed)
		hasCopied = hasCopied || original.Mode.IsRegular()
	}
	return copiedAt, hasCopied, nil
}

// isCurrent is false for every link, since the copy of one does not have the time of its original.
func isCurrent(copied, original files.Stamp, since int64) bool {
	if original.Mode.IsDir() {
		return copied.Mode.IsDir()
	}
	return copied.Mode.IsRegular() && original.Mode.IsRegular() && copied.Modified == original.Modified && copied.Changed <= since
}

// A file that names the workspace by its path is a script or a setting, and no larger than this.
const largestRelocated = 1 << 20

// relocate turns a copy that leads into the workspace to the same place in the folder. An editable install of Python, a go.work or a link
// would otherwise let the step use files that are none of its sources.
func relocate(root, name string, original files.Stamp, workspace string) error {
	file := filepath.Join(root, name)
	if original.Mode&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(file) // The original may have gone before it was copied.
		rest, leadsThere := strings.CutPrefix(target+"/", workspace+"/")
		if !leadsThere {
			return nil
		}
		if err := os.Remove(file); err != nil {
			return err
		}
		return os.Symlink(filepath.Join(root, rest), file)
	}
	if !isRelocated(original) {
		return nil
	}
	text, _ := readRegular(file)
	if !bytes.Contains(text, []byte(workspace)) || bytes.IndexByte(text, 0) >= 0 {
		return nil
	}
	if err := os.Remove(file); err != nil {
		return err
	}
	if err := os.WriteFile(file, bytes.ReplaceAll(text, []byte(workspace), []byte(root)), original.Mode.Perm()); err != nil {
		return err
	}
	return os.Chtimes(file, time.Time{}, time.Unix(0, original.Modified))
}

// readRegular follows no link that a running step may have put in the file's place.
func readRegular(name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largestRelocated))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return text, nil
}

// isRelocated picks the files that may be scripts or settings.
func isRelocated(stamp files.Stamp) bool {
	return stamp.Mode.IsRegular() && stamp.Size <= largestRelocated
}
