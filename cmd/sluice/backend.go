package main

import (
	"context"

	"sluice/engine/audit"
	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/authoring"
	"sluice/engine/diffs"
	"sluice/engine/environments"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/engine/launch"
	"sluice/engine/limits"
	"sluice/engine/machines"
	"sluice/engine/notify"
	"sluice/engine/projects"
	"sluice/engine/removal"
	"sluice/engine/retention"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/triggers"
)

// backend is the engine's services as far as commands use them, on this machine or on a server.
// Commands cannot tell which, so their output is the same.
//
// The services of engine.Engine satisfy these interfaces as they are, and so do those of remote.Client.
// Where a method takes a project's path, the remote one takes its name. The target gives the right one.
type backend struct {
	Runs      runsService
	Diffs     diffsService
	Checkouts checkoutsService
	Control   controlService
	Launch    launchService
	Authoring authoringService
	Audit     auditService
	Secrets   secretsService
	Projects  projectsService
	Removal   removalService
	Auth      authService
	Triggers  triggersService
	Notify    notifyService
	Goals     goalsService
	Limits    limitsService
	Machines  machinesService
	Retention retentionService

	Environments environmentsService
}

type runsService interface {
	Find(ctx context.Context, prefix string) (string, error)
	RootOf(ctx context.Context, id string) (string, error)
	Get(ctx context.Context, id string) (*runs.Run, error)
	List(ctx context.Context, filter store.Filter) ([]runs.Overview, error)
	Watch(ctx context.Context, id string, types ...string) (*runs.Watcher, error)
	Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error
	FailedLogs(ctx context.Context, id string) ([]runs.Log, error)
	OpenLog(ctx context.Context, log runs.Log, offset, length int64) (*runs.Content, error)
	Artifacts(ctx context.Context, id string) ([]runs.Artifact, error)
	TestResults(ctx context.Context, id string, filter runs.TestFilter) ([]flow.TestResult, error)
	FlakyTests(ctx context.Context, project string) ([]runs.FlakyTest, error)
	Snapshots(ctx context.Context, id string) ([]runs.Snapshot, error)
	Report(ctx context.Context, id string) (*runs.Report, error)
	Receipts(ctx context.Context, id string) ([]runs.SignedReceipt, error)
	MergeQueue(ctx context.Context, project string) ([]runs.QueuedMerge, error)
	Requests(ctx context.Context, filter store.RequestFilter) ([]flow.OpenRequest, error)
	FindRequest(ctx context.Context, prefix string) (flow.OpenRequest, error)
}

type diffsService interface {
	OfRequest(ctx context.Context, request flow.OpenRequest, limit int) (diffs.Diff, error)
}

type checkoutsService interface {
	CopyTo(ctx context.Context, id string, to git.Repo, have []string) (string, error)
}

type controlService interface {
	Cancel(ctx context.Context, id, actor, reason string) error
	Pause(ctx context.Context, root, actor string) error
	Resume(ctx context.Context, root, actor, from string) error
	Decide(ctx context.Context, request flow.OpenRequest, decision flow.Decision) (flow.RequestState, error)
}

type launchService interface {
	Rewind(
		ctx context.Context, id string, wanted launch.RewindRequest, newer func(string) (*projects.Project, error),
	) (runs.Overview, error)
}

type authoringService interface {
	RecordCase(ctx context.Context, id string) (*authoring.RecordedCase, error)
}

type auditService interface {
	SigningKey(ctx context.Context) (audit.SigningKey, error)
	CheckRun(ctx context.Context, id string) (*audit.Report, error)
	CheckAll(ctx context.Context, paths []string) (*audit.Report, error)
}

type secretsService interface {
	List(ctx context.Context, project string) ([]secrets.Secret, error)
	Set(ctx context.Context, by access.Caller, project, name, value string) error
	Remove(ctx context.Context, by access.Caller, project, name string) error
}

type projectsService interface {
	List(ctx context.Context, by access.Caller) ([]projects.Served, error)
	Add(ctx context.Context, by access.Caller, wanted projects.AddRequest) (projects.Served, error)
	Move(ctx context.Context, by access.Caller, nameOrPath, path string) (projects.Moved, error)
	SetHostAccess(ctx context.Context, by access.Caller, name string, isGranted bool) (projects.Served, error)
	TrackBranch(ctx context.Context, by access.Caller, name, branch string) (projects.Served, error)
	FetchByName(ctx context.Context, name string) (projects.Served, error)
	SetCredential(ctx context.Context, by access.Caller, name, credential string) (projects.Served, error)
}

type removalService interface {
	OpenWork(ctx context.Context, name string) (removal.OpenWork, error)
	RemoveProject(ctx context.Context, by access.Caller, name string) error
}

type authService interface {
	Tokens(ctx context.Context, by access.Caller) ([]access.Credential, error)
	CreateToken(ctx context.Context, by access.Caller, wanted auth.TokenRequest) (access.Credential, error)
	RevokeToken(ctx context.Context, by access.Caller, name string) (access.Credential, error)
}

type triggersService interface {
	Schedules(ctx context.Context, project string) ([]triggers.Schedule, error)
	PauseSchedule(ctx context.Context, by access.Caller, project, workflow, id string, paused bool) error
	RunSchedule(ctx context.Context, by access.Caller, project, workflow, id, key string) (runs.Overview, error)
	TicksIn(ctx context.Context, project, workflow, id string, within triggers.Range) (triggers.Backfill, error)
	Backfill(ctx context.Context, by access.Caller, project, workflow, id string, within triggers.Range) (triggers.Backfill, error)
	NewPushHook(ctx context.Context, by access.Caller, name string) (string, error)
	List(ctx context.Context, project string) ([]triggers.Trigger, error)
}

type notifyService interface {
	Channels(ctx context.Context, project string) (notify.Channels, error)
	TestChannel(ctx context.Context, by access.Caller, project, name string) error
}

type goalsService interface {
	Add(ctx context.Context, by access.Caller, project string, wanted goals.AddRequest) (page *goals.Page, isNew bool, err error)
	List(ctx context.Context, by access.Caller, query goals.Query) (goals.List, error)
	Get(ctx context.Context, by access.Caller, name string) (*goals.Page, error)
	Change(ctx context.Context, by access.Caller, name string, edit goals.Edit) (*goals.Page, error)
	Move(ctx context.Context, by access.Caller, name string, move goals.Move) (*goals.Page, error)
	Split(ctx context.Context, by access.Caller, name, guidance string) (*goals.Page, error)
	ChangeMany(ctx context.Context, by access.Caller, bulk goals.BulkChange) ([]goals.Result, error)
	CancelMany(ctx context.Context, by access.Caller, bulk goals.BulkCancel) ([]goals.Result, error)
}

type limitsService interface {
	Status(ctx context.Context, paths []string) (limits.Status, error)
	SetLimit(ctx context.Context, by access.Caller, name string, most int) error
	PauseWork(ctx context.Context, by access.Caller, scope backlog.Scope, project string, paused bool) error
}

type machinesService interface {
	List(ctx context.Context) (machines.Workers, error)
}

type retentionService interface {
	Collect(ctx context.Context, sweep retention.Sweep) ([]retention.Reclaimed, error)
}

type environmentsService interface {
	List(ctx context.Context, project string) ([]environments.Environment, error)
	History(ctx context.Context, project, name, before string, limit int) (environments.HistoryPage, error)
	Diff(ctx context.Context, project, name, other string) (environments.Diff, error)
	Promote(ctx context.Context, by access.Caller, project, name string, wanted environments.Promotion) (runs.Overview, error)
	Rollback(ctx context.Context, by access.Caller, project, name, to string) (runs.Overview, error)
	LiftHold(ctx context.Context, by access.Caller, project, name, expect string) (environments.Environment, error)
}
