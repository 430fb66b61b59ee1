package runs

import (
	"context"

	"sluice/engine/flow"
	"sluice/engine/store"
)

// LatestResult returns how a workflow's newest run on the tracked branch ended, or "" if none of its recent runs says.
// A run that is under way or was cancelled says nothing about the branch.
func (svc *Service) LatestResult(ctx context.Context, project, workflow string) (flow.RunStatus, error) {
	const mostRead = 2000
	filter := store.Filter{Projects: []string{project}, Workflow: workflow, Limit: 10}
	for read := 0; read < mostRead; read += filter.Limit {
		page, err := svc.Store.Runs(ctx, filter)
		if err != nil || len(page) == 0 {
			return "", err
		}
		for _, state := range page {
			if status := state.Run.Status; status.IsFinal() && status != flow.Cancelled && speaksForTrackedBranch(&state.Origin) {
				return status, nil
			}
		}
		last := page[len(page)-1]
		filter.After = store.Position{Millis: last.Run.StartedAt.UnixMilli(), ID: last.Origin.ID}
		filter.Limit = min(4*filter.Limit, 500)
	}
	return "", nil
}

// speaksForTrackedBranch is false for a run of other code or of uncommitted work, and for a rewind, which goes back to older files.
func speaksForTrackedBranch(origin *flow.Origin) bool {
	isOnBranch := origin.Branch != "" && origin.Branch == origin.TrackedBranch
	// A tag's run is untrusted unless its commit is on the tracked branch.
	isTag := origin.Tag != ""
	isRepeat := origin.From != nil || origin.Redeploy != nil
	return origin.Served && (isOnBranch || isTag) && !origin.Untrusted && !origin.Draft && !isRepeat
}
