package server

import (
	"context"
	"fmt"
	"io"
	"mime"
	"path"
	"strconv"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/background"
	"sluice/engine/runs"
	"sluice/server/api"
)

const (
	longestLogWait = 5 * time.Second
	logPollEvery   = 50 * time.Millisecond
)

const unknownLength = -1

// download is a file that a browser must save and never show, since a step wrote it.
// It is streamed, where the generated responses would hold it in memory.
type download struct {
	name    string
	content io.ReadCloser
	// length is in bytes, or unknownLength.
	length int64
}

func (d download) send(c *fiber.Ctx) error {
	c.Set(fiber.HeaderContentType, fiber.MIMEOctetStream)
	c.Set(fiber.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	c.Set(fiber.HeaderContentSecurityPolicy, contentPolicy+"; sandbox")
	c.Response().SetBodyStream(d.content, int(d.length))
	return nil
}

func (d download) VisitGetLogResponse(c *fiber.Ctx) error       { return d.send(c) }
func (d download) VisitGetArtifactResponse(c *fiber.Ctx) error  { return d.send(c) }
func (d download) VisitGetRunBundleResponse(c *fiber.Ctx) error { return d.send(c) }
func (d download) VisitExportAuditResponse(c *fiber.Ctx) error  { return d.send(c) }

func (h handlers) ListLogs(ctx context.Context, r api.ListLogsRequestObject) (api.ListLogsResponseObject, error) {
	list := h.Engine.Runs.Logs
	if r.Params.Failed {
		list = h.Engine.Runs.FailedLogs
	}
	logs, err := list(ctx, callOf(ctx).run.ID)
	return append(api.ListLogs200JSONResponse{}, logs...), err
}

func (h handlers) GetLog(ctx context.Context, r api.GetLogRequestObject) (api.GetLogResponseObject, error) {
	c := callOf(ctx)
	if err := h.Engine.Runs.CheckStep(ctx, c.run.ID, r.Step); err != nil {
		return nil, err
	}
	waiting, stop := context.WithTimeout(h.closing, longestLogWait)
	defer stop()
	log := runs.Log{Run: c.run.ID, Step: r.Step, Service: r.Params.Service, Transcript: r.Params.Transcript}
	mayWait := r.Params.Wait
	for {
		content, err := h.Engine.Runs.OpenLog(ctx, log, r.Params.Offset, r.Params.Length)
		if err != nil {
			return nil, err
		}
		if content.Length > 0 || !mayWait {
			c.Set("Log-Size", strconv.FormatInt(content.Size, 10))
			name := fmt.Sprintf("%s-%d.log", c.run.ID, r.Step)
			return download{name: name, content: content, length: content.Length}, nil
		}
		_ = content.Close() // It was only read.
		mayWait = background.Sleep(waiting, logPollEvery, nil) == nil
	}
}

func (h handlers) ListArtifacts(ctx context.Context, _ api.ListArtifactsRequestObject) (api.ListArtifactsResponseObject, error) {
	artifacts, err := h.Engine.Runs.Artifacts(ctx, callOf(ctx).run.ID)
	return api.ListArtifacts200JSONResponse(artifacts), err
}

func (h handlers) GetArtifact(ctx context.Context, r api.GetArtifactRequestObject) (api.GetArtifactResponseObject, error) {
	content, err := h.Engine.Runs.OpenArtifact(ctx, callOf(ctx).run.ID, r.Step, r.Params.Path)
	if err != nil {
		return nil, err
	}
	return download{name: path.Base(r.Params.Path), content: content, length: content.Length}, nil
}

func (h handlers) GetRunBundle(ctx context.Context, r api.GetRunBundleRequestObject) (api.GetRunBundleResponseObject, error) {
	id := callOf(ctx).run.ID
	export, err := h.Engine.Checkouts.Export(ctx, id, r.Params.Have)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		writer.CloseWithError(h.safely(func() error { return export.WriteBundle(h.closing, writer) }))
	}()
	return download{name: id + ".bundle", content: reader, length: unknownLength}, nil
}
