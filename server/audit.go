package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"sluice/engine/audit/auditlog"
	"sluice/engine/store"
	"sluice/server/api"
)

func (h handlers) ListAudit(ctx context.Context, r api.ListAuditRequestObject) (api.ListAuditResponseObject, error) {
	p := r.Params
	paths, err := callOf(ctx).scope(p.Project)
	if err != nil {
		return nil, err
	}
	before, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil && p.Cursor != "" {
		return nil, badRequest("%.80q is not a cursor from this list", p.Cursor)
	}
	filter := store.AuditFilter{Projects: paths, Type: p.Type, Actor: p.Actor, Before: before, Limit: oneMore(p.Limit)}
	entries, err := h.Engine.Audit.Entries(ctx, filter)
	if err != nil {
		return nil, err
	}
	entries, next := page(entries, p.Limit, func(last auditlog.Entry) string { return strconv.FormatInt(last.ID, 10) })
	return api.ListAudit200JSONResponse{Items: entries, Next: next}, nil
}

func (h handlers) ExportAudit(ctx context.Context, r api.ExportAuditRequestObject) (api.ExportAuditResponseObject, error) {
	paths, err := callOf(ctx).scope(r.Params.Project)
	if err != nil {
		return nil, err
	}
	filter := store.AuditFilter{Projects: paths, Type: r.Params.Type, Actor: r.Params.Actor, Limit: 1000}
	entries, err := h.Engine.Audit.Entries(ctx, filter)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		// An error breaks the download off, so that a part is never taken for the whole.
		writer.CloseWithError(h.safely(func() error { return h.writeAudit(writer, entries, filter) }))
	}()
	return download{name: "sluice-audit.jsonl", content: reader, length: unknownLength}, nil
}

// writeAudit writes a first page of entries, and then all the earlier pages, as one JSON value a line.
func (h handlers) writeAudit(out io.Writer, entries []auditlog.Entry, filter store.AuditFilter) error {
	lines := json.NewEncoder(out)
	for len(entries) > 0 {
		for _, entry := range entries {
			if err := lines.Encode(entry); err != nil {
				return fmt.Errorf("writing the audit log: %w", err)
			}
			filter.Before = entry.ID
		}
		var err error
		entries, err = h.Engine.Audit.Entries(h.closing, filter)
		if err != nil {
			return err
		}
	}
	return nil
}
