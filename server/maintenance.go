package server

import (
	"cmp"
	"context"

	"sluice/engine/retention"
	"sluice/server/api"
	"sluice/templates"
)

func (h handlers) GetDoctor(ctx context.Context, _ api.GetDoctorRequestObject) (api.GetDoctorResponseObject, error) {
	project, err := h.Engine.Projects.AtTip(ctx, callOf(ctx).project)
	if err != nil {
		return nil, err
	}
	health, err := h.Engine.Doctor.Check(ctx, project)
	if err != nil {
		return nil, err
	}
	return api.GetDoctor200JSONResponse(*health), nil
}

func (h handlers) Collect(ctx context.Context, r api.CollectRequestObject) (api.CollectResponseObject, error) {
	age, ok := templates.ParseDuration(cmp.Or(r.Body.OlderThan, "0"))
	if !ok {
		return nil, badRequest("older_than must be a duration, such as 12h or 2d")
	}
	sweep := retention.Sweep{Projects: []string{callOf(ctx).project.Path}, OlderThan: age, DryRun: r.Body.DryRun}
	if r.Body.Only != nil {
		sweep.Only = map[retention.Removable]bool{}
	}
	for _, listed := range r.Body.Only {
		sweep.Only[listed] = true
	}
	reclaimed, err := h.Engine.Retention.Collect(ctx, sweep)
	return api.Collect200JSONResponse(reclaimed), err
}
