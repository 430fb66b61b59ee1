package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const longestScannedPatch = 64 << 20

// scan refuses a change that adds a pointer of Git LFS with no content, a secret, or the markers of a conflict that was handed back.
func (l *landing) scan(ctx context.Context, from, to string) error {
	if err := l.Workspace.CheckContent(ctx, to, from, l.Origin.Commit); err != nil {
		return err
	}
	if l.Masker != nil {
		if err := l.scanForSecrets(ctx, from, to); err != nil {
			return err
		}
	}
	if l.Delivery.Rebased != "" {
		return l.scanForMarkers(ctx, from, to)
	}
	return nil
}

// scanSubmodules refuses a change whose checks saw more than its tree holds.
func (l *landing) scanSubmodules(ctx context.Context) error {
	edited, err := l.repo.EditedSubmodules(ctx, l.Delivery.Tree, l.Workspace.Root())
	if err == nil && edited != nil {
		return fmt.Errorf("the checks saw edits in the submodule %.200s, which a %s cannot deliver; take them back", l.Masker.Text(strings.Join(edited, ", ")), strings.ReplaceAll(string(l.Node.Kind), "_", " "))
	}
	return err
}

// scanForSecrets reads whole files, binary ones too. What a file held on the branch already is not the change's doing.
func (l *landing) scanForSecrets(ctx context.Context, from, to string) error {
	changes, err := l.repo.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	var blobs []string
	for _, change := range changes {
		if change.IsAdded && l.Masker.ForData().Find(change.Path) != nil {
			return fmt.Errorf("the change would commit a secret, in the name of %s", change.Path)
		}
		if change.After != "" {
			blobs = append(blobs, change.Before, change.After)
		}
	}
	found := map[string]int{}
	blobs = slices.DeleteFunc(blobs, func(id string) bool { return id == "" })
	err = l.repo.StreamFiles(ctx, blobs, func(id string, content io.Reader) error {
		masked := l.Masker.ForData().Writer(io.Discard)
		_, err := io.Copy(masked, content)
		err = errors.Join(err, masked.Flush())
		found[id] = masked.Found
		return err
	})
	for _, change := range changes {
		if found[change.After] > found[change.Before] {
			return fmt.Errorf("the change would commit a secret, in %s", change.Path)
		}
	}
	return err
}

func (l *landing) scanForMarkers(ctx context.Context, from, to string) error {
	_, patch, truncated, err := l.repo.Patch(ctx, from, to, longestScannedPatch)
	if truncated {
		return fmt.Errorf("the change is larger than the limit of %d MB, up to which it can be searched for the markers of a conflict", longestScannedPatch>>20)
	}
	file := ""
	for line := range strings.Lines(patch) {
		if name, isHeader := strings.CutPrefix(line, "+++ b/"); isHeader {
			file = strings.TrimSpace(name)
		} else if strings.HasPrefix(line, "+<<<<<<< ") {
			return fmt.Errorf("%s still has the markers of a conflict", file)
		}
	}
	return err
}
