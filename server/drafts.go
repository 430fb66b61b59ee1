package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"sluice/editor"
	"sluice/engine/auth/access"
	"sluice/engine/authoring"
	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/launch"
	"sluice/server/api"
)

func (h handlers) repository(ctx context.Context) authoring.Repository {
	return h.Engine.Authoring.Repository(callOf(ctx).project)
}

func (c *call) committer() editor.Committer {
	return editor.Committer{Person: c.credential.Person, IsAdmin: c.credential.Grants.Allow(access.Admin, c.project.Name)}
}

// openRoom returns the room in which people edit a file's draft, and a function with which to leave it.
func (h handlers) openRoom(ctx context.Context, file string) (*editor.Room, func(), error) {
	project := callOf(ctx).project
	return h.rooms.Open(ctx, project.Name+"\x00"+project.Path, h.repository(ctx), file)
}

// inRoom does something with a file's draft.
func inRoom[T any](ctx context.Context, h handlers, file string, do func(*editor.Room) (T, error)) (result T, err error) {
	room, leave, err := h.openRoom(ctx, file)
	if err != nil {
		return result, err
	}
	defer leave()
	return do(room)
}

func (h handlers) GetSchema(_ context.Context, r api.GetSchemaRequestObject) (api.GetSchemaResponseObject, error) {
	schema, err := r.Kind.Schema()
	if err != nil {
		return nil, errs.NotFound(err.Error())
	}
	// The schema is sent as raw JSON, which keeps the keys in the order that a form shows them in.
	data, err := json.Marshal(schema)
	if err != nil {
		return nil, fmt.Errorf("encoding the schema: %w", err)
	}
	return rawJSON(data), nil
}

func (h handlers) ListFiles(ctx context.Context, _ api.ListFilesRequestObject) (api.ListFilesResponseObject, error) {
	files, err := editor.Files(ctx, h.repository(ctx))
	return api.ListFiles200JSONResponse(files), err
}

func (h handlers) revisions(ctx context.Context, file string) ([]git.Revision, error) {
	if _, err := editor.KindOf(file); err != nil {
		return nil, err
	}
	return h.repository(ctx).Revisions(ctx, file)
}

func (h handlers) ListVersions(ctx context.Context, r api.ListVersionsRequestObject) (api.ListVersionsResponseObject, error) {
	revisions, err := h.revisions(ctx, r.Params.File)
	return api.ListVersions200JSONResponse(revisions), err
}

func (h handlers) GetVersionChange(ctx context.Context, r api.GetVersionChangeRequestObject) (api.GetVersionChangeResponseObject, error) {
	revisions, err := h.revisions(ctx, r.Params.File)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(revisions, func(revision git.Revision) bool { return revision.Commit == r.Params.Commit })
	if i < 0 {
		return nil, errs.NotFound("that commit is not in the file's history")
	}
	change, err := editor.DiffAt(ctx, h.repository(ctx), revisions[i].Commit, revisions[i].Earlier, revisions[i].File)
	return api.GetVersionChange200JSONResponse(change), err
}

func (h handlers) ListNames(ctx context.Context, r api.ListNamesRequestObject) (api.ListNamesResponseObject, error) {
	return inRoom(ctx, h, r.Params.File, func(room *editor.Room) (api.ListNames200JSONResponse, error) {
		return room.Names(r.Params.Node, r.Params.Key, r.Params.After), nil
	})
}

func (h handlers) ListVerdicts(ctx context.Context, r api.ListVerdictsRequestObject) (api.ListVerdictsResponseObject, error) {
	return inRoom(ctx, h, r.Params.File, func(room *editor.Room) (api.ListVerdicts200JSONResponse, error) {
		return room.Forecasts(r.Params.Mode)
	})
}

func (h handlers) PreviewCommit(ctx context.Context, r api.PreviewCommitRequestObject) (api.PreviewCommitResponseObject, error) {
	preview, err := inRoom(ctx, h, r.Params.File, func(room *editor.Room) (*editor.Preview, error) {
		return room.Preview(ctx, callOf(ctx).committer())
	})
	if err != nil {
		return nil, err
	}
	return api.PreviewCommit200JSONResponse(*preview), nil
}

func (h handlers) CommitDraft(ctx context.Context, r api.CommitDraftRequestObject) (api.CommitDraftResponseObject, error) {
	done, err := inRoom(ctx, h, r.Params.File, func(room *editor.Room) (editor.Committed, error) {
		return room.Commit(ctx, callOf(ctx).committer(), *r.Body)
	})
	return api.CommitDraft200JSONResponse(done), err
}

func (h handlers) PushDraft(ctx context.Context, r api.PushDraftRequestObject) (api.PushDraftResponseObject, error) {
	done, err := inRoom(ctx, h, r.Params.File, func(room *editor.Room) (editor.Committed, error) {
		return room.Push(ctx, callOf(ctx).committer())
	})
	return api.PushDraft200JSONResponse(done), err
}

func (h handlers) TryDraft(ctx context.Context, r api.TryDraftRequestObject) (api.TryDraftResponseObject, error) {
	key, err := keyOf(ctx, r.Body.Key)
	if err != nil {
		return nil, err
	}
	return inRoom(ctx, h, r.Params.File, func(room *editor.Room) (api.TryDraft201JSONResponse, error) {
		workflow, draft, err := room.Trial(int64(r.Body.Version))
		if err != nil {
			return api.TryDraft201JSONResponse{}, err
		}
		c := callOf(ctx)
		request := launch.Request{Workflow: workflow, Draft: draft, Inputs: r.Body.Inputs, Meta: r.Body.Meta, Key: key}
		run, isNew, err := h.Engine.Launch.Submit(ctx, c.caller(), c.project, request)
		run.IsRepeat = !isNew
		return api.TryDraft201JSONResponse(run), err
	})
}
