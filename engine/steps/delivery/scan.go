package delivery

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/workspace"
)

const longestScannedPatch = 64 << 20

// scan refuses a change that adds a pointer of Git LFS with no content, a secret, or the markers of a conflict that was handed back.
func (d deliverer) scan(ctx context.Context, from, to string) error {
	if err := d.Workspace.CheckContent(ctx, to, from, d.Origin.Commit); err != nil {
		return err
	}
	if err := workspace.CheckForSecrets(ctx, d.repo.Repo, d.Masker, from, to); err != nil {
		return err
	}
	if d.Delivery.Rebased != "" {
		return d.scanForMarkers(ctx, from, to)
	}
	return nil
}

// scanSubmodules refuses a change whose checks saw more than its tree holds.
func (d deliverer) scanSubmodules(ctx context.Context) error {
	edited, err := d.repo.EditedSubmodules(ctx, d.Delivery.Tree, d.Workspace.Root())
	if err != nil || edited == nil {
		return err
	}
	names := d.Masker.Text(strings.Join(edited, ", "))
	kind := strings.ReplaceAll(string(d.Node.Kind), "_", " ")
	return fmt.Errorf("the checks saw edits in the submodule %.200s, which a %s cannot deliver; take them back", names, kind)
}

func (d deliverer) scanForMarkers(ctx context.Context, from, to string) error {
	_, patch, truncated, err := d.repo.Patch(ctx, from, to, longestScannedPatch)
	if truncated {
		return fmt.Errorf("the change is larger than the limit of %d MB, "+
			"up to which it can be searched for the markers of a conflict", longestScannedPatch>>20)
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
