package remote

import (
	"context"

	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/simulate"
	"sluice/server/api"
)

// Launch stands in for launch.Service.
type Launch service

// Start starts a run of a project's workflow, or returns the earlier run with the same key.
func (s Launch) Start(ctx context.Context, project string, start launch.Request) (run runs.Overview, isNew bool, err error) {
	body := api.NewRun{Inputs: start.Inputs, Mode: start.Mode, Ref: start.Ref, Meta: start.Meta, Key: start.Key, NoReuse: start.NoReuse}
	response, err := s.api.StartRun(ctx, project, start.Workflow, nil, body, keyInBody(start.Key))
	run, err = read[runs.Overview](response, err)
	if err != nil {
		return runs.Overview{}, false, err
	}
	return run, isCreated(response, start.Key), nil
}

// Rewind starts a linked run from a snapshot. The newer workflow is the tracked branch's.
func (s Launch) Rewind(
	ctx context.Context, id string, wanted launch.RewindRequest, _ func(string) (*projects.Project, error),
) (runs.Overview, error) {
	if err := (launch.Request{Inputs: wanted.Inputs, Key: wanted.Key}).CheckTexts(); err != nil {
		return runs.Overview{}, err
	}
	return read[runs.Overview](s.api.RewindRun(ctx, id, wanted, keyInBody(wanted.Key)))
}

// DryRun says what a run would do, at the tip of the tracked branch.
func (s Launch) DryRun(ctx context.Context, project string, start launch.Request) (*simulate.DryRun, error) {
	body := api.NewRun{Inputs: start.Inputs, Mode: start.Mode, Ref: start.Ref, Meta: start.Meta}
	return read[*simulate.DryRun](s.api.DryRun(ctx, project, start.Workflow, body))
}
