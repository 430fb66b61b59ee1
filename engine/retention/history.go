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
	now := svc.Now()
	if !sweep.DryRun {
		if err := svc.trimRecords(ctx, sweep, now); err != nil {
			return nil, err
		}
	}
	if sweep.Keep.Runs == 0 {
		return nil, nil
	}
	paths, err := svc.orAllProjects(ctx, sweep.Projects)
	if err != nil {
		return nil, err
	}
	for _, project := range paths {
		expired, err := svc.expireRuns(ctx, project, now.Add(-sweep.Keep.Runs), sweep.DryRun)
		removed = append(removed, expired...)
		if err != nil {
			return removed, err
		}
	}
	if sweep.DryRun {
		return removed, nil
	}
	return removed, svc.Store.RemoveUnusedVersions(ctx)
}

// trimRecords removes the old audit entries, spending and goals. Goals go before runs, since a goal cannot be shown without its runs.
func (svc *Service) trimRecords(ctx context.Context, sweep Sweep, now time.Time) error {
	if age := sweep.Keep.Audit; age > 0 {
		if err := svc.Store.TrimJournal(ctx, sweep.Projects, now.Add(-age), true); err != nil {
			return err
		}
		if err := svc.Store.RemoveSpending(ctx, sweep.Projects, now.Add(-max(age, spendingNeeded))); err != nil {
			return err
		}
	}
	if sweep.Keep.Runs == 0 {
		return nil
	}
	before := now.Add(-sweep.Keep.Runs)
	if err := svc.Store.RemoveGoals(ctx, sweep.Projects, before); err != nil {
		return err
	}
	return svc.Store.TrimJournal(ctx, sweep.Projects, before, false)
}

// expireRuns removes a project's runs that ended before a time. A run that cannot be removed is listed with its problem.
func (svc *Service) expireRuns(ctx context.Context, project string, before time.Time, dryRun bool) (removed []Reclaimed, err error) {
	expired, err := svc.expiredRuns(ctx, project, before)
	if err != nil || dryRun {
		return expired, err
	}
	for _, run := range expired {
		if ctx.Err() != nil {
			return removed, context.Cause(ctx)
		}
		isRemoved, problem := svc.removeRun(ctx, run.Run, before)
		if problem != nil {
			run.Problem = problem.Error()
		}
		if isRemoved || problem != nil {
			removed = append(removed, run)
		}
	}
	return removed, nil
}

// expiredRuns lists a project's expired runs, newest first.
// Runs that rewinds link share files and budgets, and so all of them stay while one of them does.
func (svc *Service) expiredRuns(ctx context.Context, project string, before time.Time) (expired []Reclaimed, err error) {
	pulls, err := svc.Store.ObservedPulls(ctx, project)
	if err != nil {
		return nil, err
	}
	isOfRelease, err := svc.runsOfReleases(ctx, project)
	if err != nil {
		return nil, err
	}
	// A lineage goes by the id of its first run.
	lineageOf := map[string]string{}
	isLineageKept := map[string]bool{}
	err = svc.eachRun(ctx, store.Filter{Projects: []string{project}}, func(state *flow.State) (err error) {
		origin := &state.Origin
		var family []*flow.State
		isNeeded := isOfRelease[origin.ID] || speaksForAPull(origin, pulls)
		if state.Run.Status.IsFinal() && state.Run.UpdatedAt.Before(before) && !isNeeded {
			if family, err = svc.Store.ExpiredRun(ctx, origin.ID, before); err != nil {
				return err
			}
		}
		if family == nil {
			isLineageKept[state.FirstRun()] = true
			return nil
		}
		lineageOf[origin.ID] = state.FirstRun()
		expired = append(expired, Reclaimed{Run: origin.ID, Workflow: origin.Workflow, What: "run"})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(expired, func(run Reclaimed) bool { return isLineageKept[lineageOf[run.Run]] }), nil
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

// removeRun removes a root run with those that it called. The records go last, so that a removal that is broken off is taken up again.
func (svc *Service) removeRun(ctx context.Context, root string, before time.Time) (isRemoved bool, err error) {
	lock, err := driver.TryLock(svc.Home, root)
	switch {
	case err == nil:
		defer lock.Close()
	case errors.Is(err, driver.ErrDriven):
		return false, nil
	case !errors.Is(err, store.ErrElsewhere):
		return false, err
	}
	family, err := svc.Store.ExpiredRun(ctx, root, before)
	if err != nil || family == nil {
		return false, err
	}
	records, err := svc.Audit.SignRemovals(family, before)
	if err != nil {
		return false, err
	}
	for _, state := range family {
		if err := svc.removeFilesOf(ctx, &state.Origin); err != nil {
			return false, err
		}
	}
	if err := sandbox.RemoveAll(svc.Home.Run(root)); err != nil {
		return false, fmt.Errorf("its files: %w", err)
	}
	return svc.Store.RemoveRun(ctx, root, before, records)
}

// removeFilesOf leaves the folder of a root run, which has the lock in it.
func (svc *Service) removeFilesOf(ctx context.Context, origin *flow.Origin) error {
	if _, err := svc.Files.Remove(ctx, origin.ID, true, false); err != nil {
		return err
	}
	if origin.Workspace.Owner == origin.ID {
		if err := workspace.New(svc.Home, origin, nil).Forget(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	if origin.ID == origin.Root() {
		return nil
	}
	return sandbox.RemoveAll(svc.Home.Run(origin.ID))
}
