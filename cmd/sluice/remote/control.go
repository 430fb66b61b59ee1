package remote

import (
	"context"

	"sluice/engine/flow"
	"sluice/server/api"
)

// Control stands in for control.Service.
type Control service

// Cancel ends a run.
func (s Control) Cancel(ctx context.Context, id, _, reason string) error {
	return noContent(s.api.CancelRun(ctx, id, api.Cancellation{Reason: reason}))
}

// Pause lets a run's steps finish, and starts no more.
func (s Control) Pause(ctx context.Context, root, _ string) error {
	return noContent(s.api.PauseRun(ctx, root))
}

// Resume continues a run.
func (s Control) Resume(ctx context.Context, root, _, from string) error {
	return noContent(s.api.ResumeRun(ctx, root, &api.ResumeRunParams{From: from}))
}

// Decide answers a request.
func (s Control) Decide(ctx context.Context, request flow.OpenRequest, decision flow.Decision) (flow.RequestState, error) {
	body := api.Decision{Choice: decision.Choice, Comment: decision.Comment, Outputs: decision.Outputs}
	decided, err := read[api.Decided](s.api.Decide(ctx, request.ID, body))
	return decided.State, err
}
