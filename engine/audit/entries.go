package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr/suggest"
)

// Entries returns entries of the audit log, newest first.
func (svc *Service) Entries(ctx context.Context, filter store.AuditFilter) ([]store.Entry, error) {
	if err := usertext.Check("the actor", filter.Actor, usertext.MaxKeyBytes); err != nil {
		return nil, err
	}
	if filter.Type != "" && !slices.Contains(store.AuditTypes, filter.Type) {
		return nil, errs.Invalidf("there is no type of entry %.80q; %s", filter.Type, cmp.Or(suggest.Hint(filter.Type, store.AuditTypes), "choose from: "+strings.Join(store.AuditTypes, ", ")))
	}
	return svc.Store.Audit(ctx, filter)
}

// ChangeMark differs whenever a list of runs, requests or audit entries may.
func (svc *Service) ChangeMark(ctx context.Context) (store.JournalMark, error) {
	return svc.Store.JournalMark(ctx)
}
