package server

import (
	"context"
	"encoding/json"
	"io"
	"strconv"

	"sluice/engine/store"
	"sluice/server/api"
)

func (h handlers) ListAudit(ctx context.Context, r api.ListAuditRequestObject) (api.ListAuditResponseObject, error) {
	p := r.Params
	projects, err := callOf(ctx).scope(p.Project)
	if err != nil {
		return nil, err
	}
	before, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil && p.Cursor != "" {
		return nil, badRequest("%.80q is not a cursor from this list", p.Cursor)
	}
	entries, err := h.Engine.Audit.Entries(ctx, store.AuditFilter{Projects: projects, Type: p.Type, Actor: p.Actor, Before: before, Limit: oneMore(p.Limit)})
	entries, next := page(entries, p.Limit, func(last store.Entry) string { return strconv.FormatInt(last.ID, 10) })
	return api.ListAudit200JSONResponse{Items: entries, Next: next}, err
}

func (h handlers) ExportAudit(ctx context.Context, r api.ExportAuditRequestObject) (api.ExportAuditResponseObject, error) {
	projects, err := callOf(ctx).scope(r.Params.Project)
	if err != nil {
		return nil, err
	}
	filter := store.AuditFilter{Projects: projects, Type: r.Params.Type, Actor: r.Params.Actor, Limit: 1000}
	entries, err := h.Engine.Audit.Entries(ctx, filter)
	if err != nil {
		return nil, err
	}
	// An error breaks the download off, so that a part is never taken for the whole.
	reader, writer := io.Pipe()
	go func() {
		var err error
		for lines := json.NewEncoder(writer); len(entries) > 0 && err == nil; {
			filter.Before, err = entries[0].ID, lines.Encode(entries[0])
			if entries = entries[1:]; len(entries) == 0 && err == nil {
				entries, err = h.Engine.Audit.Entries(h.closing, filter)
			}
		}
		writer.CloseWithError(err)
	}()
	return download{"sluice-audit.jsonl", reader, -1}, nil
}
