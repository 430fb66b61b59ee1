package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"

	"sluice/engine/auth/access"
	"sluice/engine/driver"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects/projectref"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/simulate"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/templates"
)

// Submit starts a run at the tip of a served project, in a caller's name. It reports whether the run is new.
// If the request's key has been used, it returns the earlier run.
func (svc *Service) Submit(
	ctx context.Context, by access.Caller, project projectref.Project, request Request,
) (runs.Overview, bool, error) {
	plan, err := svc.prepareServed(ctx, by, project, request)
	if err != nil {
		return runs.Overview{}, false, err
	}
	run, isNew, err := svc.Start(ctx, plan)
	run.ProjectName = project.Name
	return run, isNew, err
}

// DryRun says what Submit would run and where it would ask. It runs nothing.
func (svc *Service) DryRun(ctx context.Context, by access.Caller, project projectref.Project, request Request) (*simulate.DryRun, error) {
	plan, err := svc.prepareServed(ctx, by, project, request)
	if err != nil {
		return nil, err
	}
	if err := svc.checkHostAccess(ctx, plan); err != nil {
		return nil, err
	}
	return plan.DryRun(svc.Now())
}

func (svc *Service) prepareServed(
	ctx context.Context, by access.Caller, project projectref.Project, request Request,
) (*PreparedRun, error) {
	if err := svc.Projects.Follow(ctx, project.Path); err != nil {
		return nil, err
	}
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return nil, err
	}
	// Over MCP too, the actor is the person behind the agent, or self_approval would not bar them.
	request.Actor = by.Person
	if request.Inline != "" {
		return prepareInline(ctx, p, request.Inline, request)
	}
	plan, err := Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	return plan, plan.checkDraft(by.Grants.Allow(access.Admin, project.Name))
}

// Start stores a run and sets it going. If its key has been used, it returns the earlier run instead.
func (svc *Service) Start(ctx context.Context, plan *PreparedRun) (_ runs.Overview, isNew bool, _ error) {
	created, err := svc.Create(ctx, plan)
	if err != nil {
		return runs.Overview{}, false, err
	}
	return created.Run, created.IsNew(), svc.Drive(created)
}

// Created is a run that is stored, and that may not be going yet.
type Created struct {
	Run runs.Overview
	// driver is nil if the run is an earlier one with the same key.
	driver *driver.Driver
}

// IsNew reports whether the run was stored just now.
func (c Created) IsNew() bool { return c.driver != nil }

// Drive sets a run going, if it is new.
func (svc *Service) Drive(created Created) error {
	if !created.IsNew() {
		return nil
	}
	return svc.Runner.Drive(created.driver)
}

// Create is the first half of Start, for a caller who stores several runs before any of them begins. The caller must call Drive.
func (svc *Service) Create(ctx context.Context, plan *PreparedRun) (Created, error) {
	// A run is prepared without the database, which alone knows the key of a folder that has moved. A rewind has its first run's.
	if plan.rewound == nil {
		if err := svc.Projects.Identify(ctx, plan.project); err != nil {
			return Created{}, err
		}
		plan.Origin.Project = plan.project.Key()
	}
	earlier, err := svc.runWithKey(ctx, &plan.Origin)
	if err != nil || earlier.ID != "" {
		return Created{Run: earlier}, err
	}
	if svc.Runner.IsDraining() {
		return Created{}, runner.ErrDraining
	}
	if err := svc.preflight(ctx, plan); err != nil {
		return Created{}, err
	}
	if err := svc.noteIgnoredEdit(ctx, plan); err != nil {
		return Created{}, err
	}
	folder := svc.Home.Run(plan.Origin.ID)
	if err := os.MkdirAll(folder, home.Private); err != nil {
		return Created{}, err
	}
	d, err := svc.store(ctx, plan)
	if err == nil {
		svc.Projects.Remember(plan.Version)
		return Created{Run: runs.OverviewOf(d.State()), driver: d}, nil
	}
	_ = os.RemoveAll(folder) // The error that stopped the start says more.
	if !errors.Is(err, store.ErrTaken) {
		return Created{}, fmt.Errorf("starting the run: %w", err)
	}
	// Another start with the same key was quicker.
	earlier, err = svc.runWithKey(ctx, &plan.Origin)
	return Created{Run: earlier}, err
}

// store writes a run's first events, after the snapshot that it starts from.
func (svc *Service) store(ctx context.Context, plan *PreparedRun) (*driver.Driver, error) {
	origin := plan.Origin
	if plan.Uses(templates.Worktree) {
		base, err := svc.keepBase(ctx, plan)
		if err != nil {
			return nil, err
		}
		origin.Workspace.Base = base
		origin.Uncommitted = origin.Uncommitted || plan.capture && base != origin.Commit
	}
	run := runner.NewRun{Version: plan.Version, StateMachine: plan.rewound, Output: plan.carried, Claim: plan.Claim}
	if run.StateMachine == nil {
		run.StateMachine, run.Output = flow.Begin(plan.Version.Entry, origin, svc.Now())
	}
	placement, err := svc.placement(ctx, plan)
	if err != nil {
		return nil, err
	}
	run.Placement = placement
	if err := svc.keepPush(ctx, plan, placement); err != nil {
		return nil, err
	}
	// A pull request's merge result, or another run's snapshot, is on no branch that a worker could fetch.
	base := origin.Workspace.Base
	if placement.IsPortable() && base != "" && base != plan.project.Tip.Commit {
		mirror := workspace.Mirror(svc.Home, origin.Project, nil)
		if err := svc.Files.SendSnapshot(ctx, store.Lease{}, origin.ID, mirror, base, ""); err != nil {
			return nil, err
		}
	}
	return svc.Runner.Create(ctx, run)
}

// keepBase returns the commit that a run's worktrees start at, once Sluice's own repository keeps it.
// From then on, the run needs the user's repository only to merge.
func (svc *Service) keepBase(ctx context.Context, plan *PreparedRun) (string, error) {
	origin := &plan.Origin
	base := origin.Workspace.Base
	// A mirror never loses a commit, and the run may be for another machine.
	if home.IsRemote(origin.Project) || base == "" && !plan.capture {
		return base, nil
	}
	own, err := git.CopyOf(ctx, svc.Home.Repository(origin.Project), plan.project.Repo)
	if err != nil {
		return "", err
	}
	if !plan.capture {
		return base, workspace.Keep(ctx, own, origin.ID, base)
	}
	index := svc.Home.Index(origin.ID)
	captured, err := workspace.Capture(ctx, own, index, origin.Workspace.Prefix, plan.Version.Entry.Project.Copy)
	if err != nil {
		return "", err
	}
	return captured.Commit, own.SetRef(ctx, workspace.Ref(origin.ID), captured.Commit)
}

// runWithKey returns the run that has a new run's key, or a run with no id. It refuses a key that was used for another request.
func (svc *Service) runWithKey(ctx context.Context, origin *flow.Origin) (runs.Overview, error) {
	if origin.Key == "" {
		return runs.Overview{}, nil
	}
	id, err := svc.Store.RunWithKey(ctx, origin)
	if err != nil || id == "" {
		return runs.Overview{}, err
	}
	earlier, err := svc.Store.Load(ctx, id)
	if err != nil {
		return runs.Overview{}, err
	}
	if difference := differenceOf(&earlier.Origin, origin); difference != "" {
		return runs.Overview{}, errs.Refusef("the key %q belongs to run %s, which %s; choose another key", origin.Key, id, difference)
	}
	return runs.OverviewOf(earlier), nil
}

// differenceOf says how an earlier run differs from what is asked for now, or returns "".
func differenceOf(earlier, wanted *flow.Origin) string {
	switch {
	case !reflect.DeepEqual(earlier.From, wanted.From):
		return "did not start from the same snapshot"
	case expr.Text(earlier.Inputs) != expr.Text(wanted.Inputs):
		return "has other inputs"
	case earlier.Draft != wanted.Draft || wanted.Draft && earlier.Version.Digest != wanted.Version.Digest:
		return "is of another workflow"
	case earlier.Ref != wanted.Ref:
		return "started from another ref"
	case wanted.NoReuse && !earlier.NoReuse:
		return "was started with reuse"
	case wanted.Floor != "" && earlier.Mode != wanted.Floor:
		return fmt.Sprintf("is in %s mode", earlier.Mode)
	default:
		return ""
	}
}
