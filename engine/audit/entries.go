package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sluice/engine/audit/auditlog"
	"sluice/engine/errs"
	"sluice/engine/receipts"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr/suggest"
)

// Entries returns entries of the audit log, newest first.
func (svc *Service) Entries(ctx context.Context, filter store.AuditFilter) ([]auditlog.Entry, error) {
	if err := usertext.Check("the actor", filter.Actor, usertext.MaxKeyBytes); err != nil {
		return nil, err
	}
	if filter.Type != "" && !slices.Contains(auditlog.Types, filter.Type) {
		hint := cmp.Or(suggest.Hint(filter.Type, auditlog.Types), "choose from: "+strings.Join(auditlog.Types, ", "))
		return nil, errs.Invalidf("there is no type of entry %.80q; %s", filter.Type, hint)
	}
	return svc.Store.Audit(ctx, filter)
}

// trust returns the keys that were given or, with none, the installation's own.
func (v Verification) trust() (trust receipts.Trust, err error) {
	if v.Keys == nil && v.Home != "" {
		return ownTrust(v.Home)
	}
	for _, file := range v.Keys {
		keys, err := receipts.ReadPublicKeys(file)
		if err != nil {
			return nil, err
		}
		trust = append(trust, keys...)
	}
	return trust, nil
}

// ChangeMark returns a value that changes whenever a list of runs, requests or audit entries may have changed.
func (svc *Service) ChangeMark(ctx context.Context) (store.JournalMark, error) {
	return svc.Store.JournalMark(ctx)
}
