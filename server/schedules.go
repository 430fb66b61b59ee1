package server

import (
	"context"
	"time"

	"sluice/engine/triggers"
	"sluice/server/api"
)

func (handlers) PreviewSchedule(_ context.Context, r api.PreviewScheduleRequestObject) (api.PreviewScheduleResponseObject, error) {
	timetable, err := triggers.Preview(r.Params.Cron, r.Params.Timezone, time.Now(), triggers.TimesShown)
	return api.PreviewSchedule200JSONResponse(timetable), err
}

func (h handlers) ListSchedules(ctx context.Context, _ api.ListSchedulesRequestObject) (api.ListSchedulesResponseObject, error) {
	schedules, err := h.Engine.Triggers.Schedules(ctx, callOf(ctx).project.Name)
	return api.ListSchedules200JSONResponse(schedules), err
}

func (h handlers) PauseSchedule(ctx context.Context, r api.PauseScheduleRequestObject) (api.PauseScheduleResponseObject, error) {
	c := callOf(ctx)
	return api.PauseSchedule204Response{}, h.Engine.Triggers.PauseSchedule(ctx, c.caller(), c.project.Name, r.Workflow, r.Schedule, true)
}

func (h handlers) ResumeSchedule(ctx context.Context, r api.ResumeScheduleRequestObject) (api.ResumeScheduleResponseObject, error) {
	c := callOf(ctx)
	return api.ResumeSchedule204Response{}, h.Engine.Triggers.PauseSchedule(ctx, c.caller(), c.project.Name, r.Workflow, r.Schedule, false)
}

func (h handlers) RunSchedule(ctx context.Context, r api.RunScheduleRequestObject) (api.RunScheduleResponseObject, error) {
	c := callOf(ctx)
	run, err := h.Engine.Triggers.RunSchedule(ctx, c.caller(), c.project.Name, r.Workflow, r.Schedule, c.Get(KeyHeader))
	return api.RunSchedule201JSONResponse(run), err
}

func (h handlers) GetBackfill(ctx context.Context, r api.GetBackfillRequestObject) (api.GetBackfillResponseObject, error) {
	within := triggers.Range{From: r.Params.From, To: r.Params.To}
	backfill, err := h.Engine.Triggers.TicksIn(ctx, callOf(ctx).project.Name, r.Workflow, r.Schedule, within)
	return api.GetBackfill200JSONResponse(backfill), err
}

func (h handlers) BackfillSchedule(ctx context.Context, r api.BackfillScheduleRequestObject) (api.BackfillScheduleResponseObject, error) {
	c := callOf(ctx)
	backfill, err := h.Engine.Triggers.Backfill(ctx, c.caller(), c.project.Name, r.Workflow, r.Schedule, *r.Body)
	return api.BackfillSchedule200JSONResponse(backfill), err
}
