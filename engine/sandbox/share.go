package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ShareLayer starts a new layer with what another has kept, and reports whether it did. Nothing may be using either.
//
// The two share their files by hard links. That is safe, since an overlay never writes to a layer below its own.
// Without namespaces there is no overlay, and so nothing is shared.
func ShareLayer(from, to string) bool {
	source := Layer{Dir: from}.kept()
	if !exists(source) || CheckNamespaces() != nil {
		return false
	}
	// If this is cut off, the next step finds a folder that is not of the layer, and removes it.
	draft := filepath.Join(to, "draft")
	if os.MkdirAll(to, 0o700) != nil || linkAll(source, draft) != nil {
		return false
	}
	return os.Rename(draft, Layer{Dir: to}.kept()) == nil
}

func linkAll(from, to string) error {
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + source[len(from):]
		if !entry.IsDir() {
			return unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, target, 0)
		}
		if err := os.Mkdir(target, 0o755); err != nil || !isOpaque(source) {
			return err
		}
		return unix.Lsetxattr(target, opaqueAttribute, []byte("y"), 0)
	})
}
