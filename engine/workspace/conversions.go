package workspace

import (
	"context"
	"maps"
	"path"
	"slices"

	"sluice/templates"
)

// written holds the files that steps wrote since the worktree was last as a checkout has it. Nil means that any may have been.
type written map[string]bool

func (w *written) add(lists ...[]string) {
	for _, name := range slices.Concat(lists...) {
		if *w == nil || path.Base(name) == ".gitattributes" {
			*w = nil
			return
		}
		(*w)[name] = true
	}
}

// MatchCheckout makes the files what a checkout of their tree would hold, so that a check tests what ships.
// Git's attributes can have it store something other than what a step wrote. It does nothing while a step is at work.
func (w *Workspace) MatchCheckout(ctx context.Context) (err error) {
	if w.Kind != templates.Worktree || w.generated.active != [2]int{} {
		return nil
	}
	names := slices.Sorted(maps.Keys(w.written))
	if w.written == nil {
		names, err = w.repo.Tracked(ctx)
		if err != nil {
			return err
		}
	}
	if err := w.repo.WriteAsCheckedOut(ctx, names); err != nil {
		return err
	}
	w.written = written{}
	return nil
}
