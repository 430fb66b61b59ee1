package remote

import (
	"context"

	"sluice/engine/retention"
	"sluice/server/api"
)

// Retention stands in for retention.Service.
type Retention service

// Collect removes what a sweep selects. With no project named, it covers all that the token may read.
func (s Retention) Collect(ctx context.Context, sweep retention.Sweep) ([]retention.Reclaimed, error) {
	if sweep.Projects == nil {
		names, err := Projects(s).Names(ctx)
		if err != nil {
			return nil, err
		}
		sweep.Projects = names
	}
	body := api.Sweep{OlderThan: sweep.OlderThan.String(), DryRun: sweep.DryRun}
	all := []retention.Reclaimed{}
	for _, project := range sweep.Projects {
		some, err := read[[]retention.Reclaimed](s.api.Collect(ctx, project, body))
		if err != nil {
			return all, err
		}
		all = append(all, some...)
	}
	return all, nil
}
