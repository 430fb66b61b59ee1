package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/engine/store"
	"sluice/engine/workspace"
)

// Keep says how long history is kept. Zero is for ever.
type Keep struct {
	// Runs is for finished runs, and for goals that are done or cancelled. Audit is for the audit log and the record of spending.
	Runs, Audit time.Duration
}

// A quota counts the spending of up to a month.
const spendingNeeded = 32 * 24 * time.Hour

// expire removes the history that is past a sweep's Keep.
func (svc *Service) expire(ctx context.Context, sweep Sweep) (removed []Reclaimed, err error) {
	now, projects := svc.Now(), sweep.Projects
	if age := sweep.Keep.Audit; age > 0 && !sweep.DryRun {
		err = errors.Join(svc.Store.TrimJournal(ctx, projects, now.Add(-age), true), svc.Store.RemoveSpending(ctx, projects, now.Add(-max(age, spendingNeeded))))
	}
	if sweep.Keep.Runs == 0 || err != nil {
		return nil, err
	}
	before := now.Add(-sweep.Keep.Runs)
	// Goals go first, since one cannot be shown without its runs.
	if !sweep.DryRun {
		err = errors.Join(svc.Store.RemoveGoals(ctx, projects, before), svc.Store.TrimJournal(ctx, projects, before, false))
	}
	if err == nil && projects == nil {
		projects, err = svc.Store.ProjectsWithRuns(ctx)
	}
	for i := 0; i < len(projects) && err == nil; i++ {
		var expired []Reclaimed
		expired, err = svc.expiredRuns(ctx, projects[i], before)
		for _, run := range expired {
			if ctx.Err() != nil {
				return removed, context.Cause(ctx)
			}
			if sweep.DryRun {
				removed = append(removed, run)
			} else if isRemoved, problem := svc.removeRun(ctx, run.Run, before); problem != nil || isRemoved {
				if problem != nil {
					run.Problem = problem.Error()
				}
				removed = append(removed, run)
			}
		}
	}
	if err == nil && !sweep.DryRun {
		err = svc.Store.RemoveUnusedVersions(ctx)
	}
	return removed, err
}

// expiredRuns lists a project's, newest first. Runs that rewinds link share files and budgets, and so stay while one of them does.
func (svc *Service) expiredRuns(ctx context.Context, project string, before time.Time) (expired []Reclaimed, err error) {
	pulls, err := svc.Store.ObservedPulls(ctx, project)
	if err != nil {
		return nil, err
	}
	firstOf, stays := map[string]string{}, map[string]bool{}
	for filter := (store.Filter{Projects: []string{project}, Limit: 200}); ; {
		states, err := svc.Store.Runs(ctx, filter)
		if err != nil {
			return nil, err
		}
		if len(states) == 0 {
			return slices.DeleteFunc(expired, func(run Reclaimed) bool { return stays[firstOf[run.Run]] }), nil
		}
		for _, state := range states {
			var family []*flow.State
			origin := &state.Origin
			if state.Run.Status.IsFinal() && state.Run.UpdatedAt.Before(before) && !speaksForAPull(origin, pulls) {
				if family, err = svc.Store.ExpiredRun(ctx, origin.ID, before); err != nil {
					return nil, err
				}
			}
			if filter.After = (store.Position{Millis: state.Run.StartedAt.UnixMilli(), ID: origin.ID}); family == nil {
				stays[state.FirstRun()] = true
			} else {
				expired, firstOf[origin.ID] = append(expired, Reclaimed{Run: origin.ID, Workflow: origin.Workflow, What: "run"}), state.FirstRun()
			}
		}
	}
}

// speaksForAPull reports whether a run tested the head of a pull request that is open.
func speaksForAPull(origin *flow.Origin, open store.ObservedPulls) bool {
	for _, pull := range open.Heads {
		if pull.Head == origin.Commit || origin.PullRequest != nil && pull.Head == origin.PullRequest.Head {
			return true
		}
	}
	return false
}

// removeRun removes the record last, so that what is broken off is taken up again.
func (svc *Service) removeRun(ctx context.Context, root string, before time.Time) (bool, error) {
	dir := svc.Home
	if lock, err := driver.TryLock(dir, root); err == nil {
		defer lock.Close()
	} else if errors.Is(err, driver.ErrDriven) {
		return false, nil
	} else if !errors.Is(err, store.ErrElsewhere) {
		return false, err
	}
	family, err := svc.Store.ExpiredRun(ctx, root, before)
	if err != nil || family == nil {
		return false, err
	}
	records, err := svc.Audit.SignRemovals(family, before)
	for i := 0; i < len(family) && err == nil; i++ {
		origin := &family[i].Origin
		if _, err = svc.Files.Remove(ctx, origin.ID, true, false); err == nil && origin.Workspace.Owner == origin.ID {
			err = workspace.New(dir, origin, nil).Forget(context.WithoutCancel(ctx))
		}
		// The root's folder has the lock in it.
		if err == nil && origin.ID != root {
			err = sandbox.RemoveAll(dir.Run(origin.ID))
		}
	}
	if err != nil {
		return false, err
	}
	if err := sandbox.RemoveAll(dir.Run(root)); err != nil {
		return false, fmt.Errorf("its files: %w", err)
	}
	return svc.Store.RemoveRun(ctx, root, before, records)
}
