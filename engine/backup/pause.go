package backup

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/engine/triggers"
)

// holdRestored keeps a restored installation from doing again what it did after its backup was taken.
// It returns what it has paused, in words.
func (svc *Service) holdRestored(ctx context.Context) (notes []string, err error) {
	// A pull request is still tested, since it waits for its status.
	if err := svc.Store.SkipTriggersUpTo(ctx, svc.Now.Stamp(), triggers.PullRequestActor); err != nil {
		return nil, err
	}
	roots, err := svc.pauseRestoredRuns(ctx)
	if err != nil {
		return nil, err
	}
	if roots != nil {
		const note = "these runs are paused, since their next steps may have run after the backup; " +
			"look, and then sluice resume or cancel each: "
		notes = append(notes, note+strings.Join(roots, " "))
	}
	projects, err := svc.Store.ProjectsWithGoalsToDo(ctx)
	if err != nil {
		return nil, err
	}
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	for _, project := range projects {
		if err := svc.Limits.PauseWork(ctx, access.Owner(flow.RestoreActor), backlog.OneProject, project, true); err != nil {
			return nil, err
		}
		const note = "project %s is paused, since its goals in todo may have been done after the backup; " +
			"look, and then sluice goals resume --project %[1]s"
		notes = append(notes, fmt.Sprintf(note, registry.Label(project)))
	}
	return notes, nil
}

// pauseRestoredRuns returns the root runs among those that it paused.
// It writes to the store itself. A driver would make each workspace and run its setup, and would end the processes of the original's steps.
func (svc *Service) pauseRestoredRuns(ctx context.Context) (roots []string, err error) {
	ids, err := svc.Store.UnfinishedRuns(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		state, arrears, err := svc.Store.LoadWithUnapplied(ctx, id)
		var definition flow.Definition
		if err == nil {
			definition, err = svc.Projects.Definition(ctx, &state.Origin)
		}
		if store.IsOutage(err) || ctx.Err() != nil {
			return nil, fmt.Errorf("pausing run %s: %w", id, err)
		}
		// Nothing can drive a run whose record is damaged.
		if err != nil {
			continue
		}
		root, err := svc.Store.Head(ctx, state.Origin.Root())
		if err != nil {
			return nil, err
		}
		change := store.RunUpdate{State: state, Events: flow.New(definition, state).PauseRestored(svc.Now.Stamp()).Events}
		if id == root.ID {
			arrears.Admit(&change)
			roots = append(roots, id)
		}
		if err := svc.Store.Commit(ctx, store.Batch{Lease: root.Lease, KeepsLease: true, Updates: []store.RunUpdate{change}}); err != nil {
			return nil, fmt.Errorf("pausing run %s: %w", id, err)
		}
	}
	return roots, nil
}
