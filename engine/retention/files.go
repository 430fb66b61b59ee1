package retention

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"sluice/engine/cache"
	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/templates"
)

const (
	defaultKept        = 10
	defaultWorktreeAge = 7 * 24 * time.Hour
	// An archive that no run has used for this long is past retention.
	cacheAge = 14 * 24 * time.Hour
)

// Sweep says which finished runs give up their workspaces.
type Sweep struct {
	// Projects limits it to some, by path.
	Projects []string
	// ByRetention spares what the projects' retention keeps, and OlderThan what ended more recently.
	ByRetention bool
	OlderThan   time.Duration
	// Keep has whole runs removed too.
	Keep   Keep
	DryRun bool
	// Only limits it to what a dry run has listed, unless it is nil.
	Only map[Removable]bool
}

// Removable is one kind of a run's files.
type Removable struct {
	Run  string `json:"run"`
	What string `json:"what"`
}

func (s Sweep) spares(run, what string) bool { return s.Only != nil && !s.Only[Removable{run, what}] }

// Reclaimed is a run whose files were removed.
type Reclaimed struct {
	Run      string `json:"run"`
	Workflow string `json:"workflow"`
	// What is its workspace, its logs and artifacts, a cache that it wrote, or the whole run.
	What string `json:"what"`
	// Ref keeps the files of a worktree that had a change in it.
	Ref     string `json:"ref,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Collect removes the workspaces of runs that have ended, the archives of caches, the logs that are past their project's retention,
// and the history that is past the sweep's Keep.
func (svc *Service) Collect(ctx context.Context, sweep Sweep) ([]Reclaimed, error) {
	expired, err := svc.expire(ctx, sweep)
	reclaimed, filesErr := svc.collectFiles(ctx, sweep)
	return append(reclaimed, expired...), errors.Join(err, filesErr)
}

func (svc *Service) collectFiles(ctx context.Context, sweep Sweep) ([]Reclaimed, error) {
	folders, _ := os.ReadDir(svc.Home.Workspaces()) // Before the first run there is none.
	ids := make([]string, len(folders))
	for i, folder := range folders {
		ids[i] = folder.Name()
	}
	finished, err := svc.Store.Finished(ctx, ids, sweep.Projects)
	slices.SortFunc(finished, func(a, b *flow.State) int { return b.Run.UpdatedAt.Compare(a.Run.UpdatedAt) })
	retentions, retentionErr := svc.retentions(ctx, sweep.Projects)
	if err = errors.Join(err, retentionErr); err != nil {
		return nil, err
	}
	reclaimed, kept := []Reclaimed{}, map[string]int{}
	for _, state := range finished {
		project, age := state.Origin.Project, svc.Now().Sub(state.Run.UpdatedAt)
		retention := retentions[project]
		isKept := kept[project] < *cmp.Or(retention.Keep, new(defaultKept)) && age < time.Duration(*cmp.Or(retention.Worktrees, new(templates.Duration(defaultWorktreeAge))))
		if sweep.ByRetention && isKept || age < sweep.OlderThan || sweep.spares(state.Origin.ID, "workspace") {
			kept[project]++
		} else if ctx.Err() != nil {
			return reclaimed, context.Cause(ctx)
		} else if done, ok := svc.reclaim(ctx, state, sweep.DryRun); ok {
			reclaimed = append(reclaimed, done)
		}
	}
	for project, retention := range retentions {
		if reclaimed = append(reclaimed, svc.removeCaches(project, sweep)...); retention.Logs != nil {
			logs, logErr := svc.removeLogs(ctx, project, time.Duration(*retention.Logs), sweep)
			reclaimed, err = append(reclaimed, logs...), errors.Join(err, logErr)
		}
	}
	return reclaimed, err
}

func (svc *Service) removeCaches(project string, sweep Sweep) (removed []Reclaimed) {
	for _, archive := range cache.Store(svc.Home.CacheStore(project)).Archives() {
		if age := svc.Now().Sub(archive.UsedAt); age < sweep.OlderThan || sweep.ByRetention && age < cacheAge {
			continue
		}
		maker := archive.Producer()
		if sweep.spares(maker.Run, "cache") {
			continue
		}
		done := Reclaimed{Run: maker.Run, Workflow: maker.Workflow, What: "cache"}
		if !sweep.DryRun {
			if err := os.RemoveAll(archive.Path); err != nil {
				done.Problem = err.Error()
			}
		}
		removed = append(removed, done)
	}
	return removed
}

// whileEnded does something while no driver can take a run up again, and reports whether it could.
func (svc *Service) whileEnded(ctx context.Context, origin *flow.Origin, do func() error) (bool, error) {
	lock, err := driver.TryLock(svc.Home, origin.Root())
	if err != nil {
		return false, nil // It is being resumed, or is another machine's.
	}
	defer lock.Close()
	if head, err := svc.Store.Head(ctx, origin.Root()); err != nil || !head.Status.IsFinal() {
		return false, err
	}
	return true, do()
}

func (svc *Service) reclaim(ctx context.Context, state *flow.State, dryRun bool) (done Reclaimed, ok bool) {
	origin := &state.Origin
	done = Reclaimed{Run: origin.ID, Workflow: origin.Workflow, What: "workspace"}
	if state.Run.Snapshot.Tree != state.Run.BaseTree {
		done.Ref = workspace.Ref(origin.ID)
	}
	ok, err := svc.whileEnded(ctx, origin, func() error {
		// What is no part of the tree is the root's to say.
		root, err := svc.Store.Origin(ctx, origin.Root())
		if err != nil {
			return err
		}
		version, err := svc.Projects.Version(ctx, root)
		if err != nil || dryRun {
			return err
		}
		// What a run has left behind on its way to another machine is not its last state, and is not snapshotted.
		if placed := state.Run.Placed.Machine; placed != "" && placed != svc.Store.Machine {
			if err := os.WriteFile(svc.Home.Reclaimed(origin.ID), nil, 0o600); err != nil {
				return err
			}
		}
		return workspace.New(svc.Home, origin, version.Byproducts).Reclaim(context.WithoutCancel(ctx), state.Run.Prepared)
	})
	if err != nil {
		done.Problem = err.Error()
	}
	return done, ok
}

// removeLogs leaves a run's events, and the ref that keeps its files.
func (svc *Service) removeLogs(ctx context.Context, project string, age time.Duration, sweep Sweep) (removed []Reclaimed, err error) {
	dryRun := sweep.DryRun
	limit := svc.Now().Add(-age)
	filter := store.Filter{Projects: []string{project}, Called: true, Limit: 200, After: store.Position{Millis: limit.UnixMilli() + 1, ID: "~"}}
	for more := true; more && err == nil; {
		var states []*flow.State
		states, err = svc.Store.Runs(ctx, filter)
		for _, state := range states {
			filter.After = store.Position{Millis: state.Run.StartedAt.UnixMilli(), ID: state.Origin.ID}
			files := svc.Home.StepFiles(state.Origin.ID)
			if !state.Run.Status.IsFinal() || state.Run.UpdatedAt.After(limit) || sweep.spares(state.Origin.ID, "logs") {
				continue
			}
			wasShared, problem := svc.Files.Remove(ctx, state.Origin.ID, false, dryRun)
			if err = errors.Join(err, problem); len(files) == 0 && !wasShared {
				continue
			}
			ok, problem := svc.whileEnded(ctx, &state.Origin, func() (err error) {
				for i := 0; i < len(files) && !dryRun; i++ {
					err = errors.Join(err, sandbox.RemoveAll(files[i]))
				}
				return err
			})
			if err = errors.Join(err, problem); ok || wasShared {
				removed = append(removed, Reclaimed{Run: state.Origin.ID, Workflow: state.Origin.Workflow, What: "logs"})
			}
		}
		more = len(states) > 0 // A damaged run makes a page shorter.
	}
	return removed, err
}

// retentions reads each project's from the project file of its latest run. If that is damaged, the defaults hold.
func (svc *Service) retentions(ctx context.Context, projects []string) (retentions map[string]templates.Retention, err error) {
	if retentions = map[string]templates.Retention{}; projects == nil {
		projects, err = svc.Store.ProjectsWithRuns(ctx)
	}
	for _, project := range projects {
		latest, readErr := svc.Store.Runs(ctx, store.Filter{Projects: []string{project}, Limit: 1})
		if err = errors.Join(err, readErr); len(latest) == 0 {
			continue
		}
		if version, err := svc.Projects.Version(ctx, &latest[0].Origin); err == nil {
			retentions[project] = version.Entry.Project.Retention
		}
	}
	return retentions, err
}

// ClaimTurn reports whether it is time to apply retention, and if so expects the caller to.
// That is once an hour, or when workspaces have piled up, so that few runs pay for it.
func (svc *Service) ClaimTurn() bool {
	const every, pile = time.Hour, 5
	stamp := svc.Home.SweepStamp()
	folders, _ := os.ReadDir(svc.Home.Workspaces())
	text, _ := os.ReadFile(stamp)
	fewest, _ := strconv.Atoi(string(text))
	info, err := os.Stat(stamp)
	isDue := len(folders) >= fewest+pile && err == nil || err == nil && time.Since(info.ModTime()) > every
	if isDue || err != nil || len(folders) < fewest {
		_ = os.WriteFile(stamp, strconv.AppendInt(nil, int64(len(folders)), 10), 0o600) // Without it, retention is only applied more often.
	}
	return isDue
}

// Apply applies every project's retention.
func (svc *Service) Apply(ctx context.Context) ([]Reclaimed, error) {
	defer svc.ClaimTurn() // So that it counts from what is left.
	return svc.Collect(ctx, Sweep{ByRetention: true, Keep: svc.Keep})
}
