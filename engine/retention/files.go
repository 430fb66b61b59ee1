package retention

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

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
	// resultAge is how long a result can be reused.
	resultAge = 30 * 24 * time.Hour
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
	// What is its workspace, its logs and artifacts, or the whole run.
	What string `json:"what"`
	// Ref keeps the files of a worktree that had a change in it.
	Ref     string `json:"ref,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Collect removes the workspaces of runs that have ended, the logs that are past their project's retention,
// and the history that is past the sweep's Keep. If the history cannot be removed, the files still are.
func (svc *Service) Collect(ctx context.Context, sweep Sweep) ([]Reclaimed, error) {
	expired, historyErr := svc.expire(ctx, sweep)
	reclaimed, filesErr := svc.collectFiles(ctx, sweep)
	return append(reclaimed, expired...), errors.Join(historyErr, filesErr)
}

func (svc *Service) collectFiles(ctx context.Context, sweep Sweep) ([]Reclaimed, error) {
	retentions, err := svc.retentions(ctx, sweep.Projects)
	if err != nil {
		return nil, err
	}
	reclaimed, err := svc.removeWorkspaces(ctx, sweep, retentions)
	if err != nil {
		return reclaimed, err
	}
	var problems []error
	for project, retention := range retentions {
		if !sweep.DryRun {
			problems = append(problems, workspace.Tidy(ctx, svc.Home, project))
			problems = append(problems, svc.removeReusable(ctx, project, retention, sweep))
		}
		if retention.Logs != nil {
			logs, err := svc.removeLogs(ctx, project, time.Duration(*retention.Logs), sweep)
			reclaimed = append(reclaimed, logs...)
			problems = append(problems, err)
		}
	}
	return reclaimed, errors.Join(problems...)
}

// removeReusable removes the results that are too old to reuse, and the folders of steps with sources as if they were workspaces.
func (svc *Service) removeReusable(ctx context.Context, project string, retention templates.Retention, sweep Sweep) error {
	if err := svc.Store.RemoveResults(ctx, project, svc.Now().Add(-resultAge)); err != nil {
		return err
	}
	unusedFor := sweep.OlderThan
	if sweep.ByRetention {
		unusedFor = max(unusedFor, worktreeAge(retention))
	}
	return workspace.RemoveFolders(svc.Home, project, unusedFor)
}

func worktreeAge(retention templates.Retention) time.Duration {
	if retention.Worktrees != nil {
		return time.Duration(*retention.Worktrees)
	}
	return defaultWorktreeAge
}

func (svc *Service) removeWorkspaces(ctx context.Context, sweep Sweep, retentions map[string]templates.Retention) ([]Reclaimed, error) {
	folders, _ := os.ReadDir(svc.Home.Workspaces()) // Before the first run there is none.
	ids := make([]string, len(folders))
	for i, folder := range folders {
		ids[i] = folder.Name()
	}
	// isFree holds the runs with files in a pool, and says whose slot the next run may take.
	isFree := map[string]bool{}
	for project := range retentions {
		maps.Copy(isFree, workspace.Holders(svc.Home, project))
	}
	ids = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(ids, maps.Keys(isFree)))))
	finished, err := svc.Store.Finished(ctx, ids, sweep.Projects)
	if err != nil {
		return nil, err
	}
	newestFirst := func(a, b *flow.State) int { return b.Run.UpdatedAt.Compare(a.Run.UpdatedAt) }
	slices.SortFunc(finished, newestFirst)
	reclaimed := []Reclaimed{}
	kept := map[string]int{}
	for _, state := range finished {
		project := state.Origin.Project
		age := svc.Now().Sub(state.Run.UpdatedAt)
		// A free slot is there for the next run, and its pool limits how many there are.
		newer := kept[project]
		if isFree[state.Origin.ID] {
			newer = 0
		}
		isRetained := sweep.ByRetention && keepsWorkspace(retentions[project], newer, age)
		if isRetained || age < sweep.OlderThan || sweep.spares(state.Origin.ID, "workspace") {
			kept[project]++
			continue
		}
		if ctx.Err() != nil {
			return reclaimed, context.Cause(ctx)
		}
		if done, couldLock := svc.reclaim(ctx, state, sweep.DryRun); couldLock {
			reclaimed = append(reclaimed, done)
		}
	}
	return reclaimed, nil
}

// keepsWorkspace reports whether a project keeps a workspace of some age, when it keeps a number of newer ones already.
func keepsWorkspace(retention templates.Retention, newer int, age time.Duration) bool {
	most := defaultKept
	if retention.Keep != nil {
		most = *retention.Keep
	}
	return newer < most && age < worktreeAge(retention)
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
		if dryRun {
			return nil
		}
		// What a run has left behind on its way to another machine is not its last state, and is not snapshotted.
		placed := state.Run.Placed.Machine
		isLatest := state.Run.Prepared && (placed == "" || placed == svc.Store.Machine)
		return workspace.New(svc.Home, origin, nil).Reclaim(context.WithoutCancel(ctx), isLatest)
	})
	if err != nil {
		done.Problem = err.Error()
	}
	return done, ok
}

// removeLogs removes the logs and artifacts of a project's runs that are older than some age. Their events and snapshots stay.
func (svc *Service) removeLogs(ctx context.Context, project string, age time.Duration, sweep Sweep) (removed []Reclaimed, err error) {
	isOfRelease, err := svc.runsOfReleases(ctx, project)
	if err != nil {
		return nil, err
	}
	limit := svc.Now().Add(-age)
	// "~" sorts after every id, so the list starts with the runs that began at the limit.
	filter := store.Filter{Projects: []string{project}, Called: true, After: store.Position{Millis: limit.UnixMilli() + 1, ID: "~"}}
	var problems []error
	err = svc.eachRun(ctx, filter, func(state *flow.State) error {
		isRecent := !state.Run.Status.IsFinal() || state.Run.UpdatedAt.After(limit)
		if isRecent || isOfRelease[state.Origin.Root()] || sweep.spares(state.Origin.ID, "logs") {
			return nil
		}
		hadLogs, err := svc.removeLogsOf(ctx, &state.Origin, sweep.DryRun)
		problems = append(problems, err)
		if hadLogs {
			removed = append(removed, Reclaimed{Run: state.Origin.ID, Workflow: state.Origin.Workflow, What: "logs"})
		}
		return nil
	})
	problems = append(problems, err)
	return removed, errors.Join(problems...)
}

// removeLogsOf removes a run's logs from shared storage, and from this machine even if that fails.
func (svc *Service) removeLogsOf(ctx context.Context, origin *flow.Origin, dryRun bool) (hadLogs bool, err error) {
	files := svc.Home.StepFiles(origin.ID)
	wasShared, sharedErr := svc.Files.Remove(ctx, origin.ID, false, dryRun)
	if len(files) == 0 {
		return wasShared, sharedErr
	}
	couldLock, localErr := svc.whileEnded(ctx, origin, func() error {
		if dryRun {
			return nil
		}
		var problems []error
		for _, file := range files {
			problems = append(problems, sandbox.RemoveAll(file))
		}
		return errors.Join(problems...)
	})
	return couldLock || wasShared, errors.Join(sharedErr, localErr)
}

// eachRun passes on the runs that match a filter, newest first, page after page.
func (svc *Service) eachRun(ctx context.Context, filter store.Filter, visit func(*flow.State) error) error {
	filter.Limit = 200
	for {
		states, err := svc.Store.Runs(ctx, filter)
		// A damaged run makes a page shorter, so only an empty page is the last.
		if err != nil || len(states) == 0 {
			return err
		}
		for _, state := range states {
			if err := visit(state); err != nil {
				return err
			}
			filter.After = store.Position{Millis: state.Run.StartedAt.UnixMilli(), ID: state.Origin.ID}
		}
	}
}

// retentions reads each project's retention from the project file of its latest run. If that run is damaged, the defaults hold.
func (svc *Service) retentions(ctx context.Context, paths []string) (map[string]templates.Retention, error) {
	paths, err := svc.orAllProjects(ctx, paths)
	if err != nil {
		return nil, err
	}
	retentions := map[string]templates.Retention{}
	for _, project := range paths {
		latest, err := svc.Store.Runs(ctx, store.Filter{Projects: []string{project}, Limit: 1})
		if err != nil {
			return nil, err
		}
		if len(latest) == 0 {
			continue
		}
		if version, err := svc.Projects.Version(ctx, &latest[0].Origin); err == nil {
			retentions[project] = version.Entry.Project.Retention
		}
	}
	return retentions, nil
}

// orAllProjects returns some paths or, for nil, those of all the projects that have runs.
func (svc *Service) orAllProjects(ctx context.Context, paths []string) ([]string, error) {
	if paths != nil {
		return paths, nil
	}
	return svc.Store.ProjectsWithRuns(ctx)
}

// ClaimTurn reports whether it is time to apply retention, and if so expects the caller to do it.
// That is once an hour, or when workspaces have piled up, so that few runs pay for it.
// A stamp file holds the smallest number of workspaces since the last time.
func (svc *Service) ClaimTurn() bool {
	const every, pile = time.Hour, 5
	stamp := svc.Home.SweepStamp()
	folders, _ := os.ReadDir(svc.Home.Workspaces())
	text, _ := os.ReadFile(stamp)
	fewest, _ := strconv.Atoi(string(text))
	info, err := os.Stat(stamp)
	hasStamp := err == nil
	isDue := hasStamp && (len(folders) >= fewest+pile || time.Since(info.ModTime()) > every)
	if isDue || !hasStamp || len(folders) < fewest {
		_ = os.WriteFile(stamp, []byte(strconv.Itoa(len(folders))), 0o600) // Without it, retention is only applied more often.
	}
	return isDue
}

// Apply applies every project's retention.
func (svc *Service) Apply(ctx context.Context) ([]Reclaimed, error) {
	defer svc.ClaimTurn() // So that it counts from what is left.
	return svc.Collect(ctx, Sweep{ByRetention: true, Keep: svc.Keep})
}
