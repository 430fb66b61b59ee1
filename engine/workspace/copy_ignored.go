package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/git"
	"sluice/engine/workspace/files"
	"sluice/templates"
)

// CopyIgnored copies into a new workspace what another one has beside its tree, and reports whether that one is still there.
// dir is the other's project folder, and tree its latest tree.
func (w *Workspace) CopyIgnored(ctx context.Context, dir, tree string) (isCopied bool, err error) {
	if isEmpty(dir) {
		return false, nil
	}
	root := dir
	var listed []git.Listed
	if w.Kind != templates.NoWorkspace {
		root = strings.TrimSuffix(dir, strings.TrimSuffix(filepath.Join("/", w.Prefix), "/"))
		listed, err = w.own.ListTree(ctx, tree)
		if err != nil {
			return false, err
		}
	}
	strays, err := files.NewLayout(listed).Strays(root, 0)
	if err != nil {
		return false, err
	}
	strays = slices.DeleteFunc(strays, func(name string) bool { return name == files.GitDir || files.Exists(filepath.Join(w.Root(), name)) })
	stamps, err := files.Scan(root, strays)
	if err != nil {
		return false, err
	}
	return true, files.CopyAll(root, w.Root(), stamps)
}
