package main

import (
	"context"

	"sluice/engine"
	"sluice/engine/audit"
	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/authoring"
	"sluice/engine/diffs"
	"sluice/engine/flow"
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

// localBackend is the backend of this machine.
type localBackend struct{ engine *engine.Engine }

func (b localBackend) FindRun(ctx context.Context, prefix string) (string, error) {
	return b.engine.Runs.Find(ctx, prefix)
}

func (b localBackend) RootOf(ctx context.Context, id string) (string, error) {
	return b.engine.Runs.RootOf(ctx, id)
}

func (b localBackend) Run(ctx context.Context, id string) (*runs.Run, error) {
	return b.engine.Runs.Get(ctx, id)
}

func (b localBackend) Runs(ctx context.Context, filter store.Filter) ([]runs.Overview, error) {
	return b.engine.Runs.List(ctx, filter)
}

func (b localBackend) Cancel(ctx context.Context, id, actor, reason string) error {
	return b.engine.Control.Cancel(ctx, id, actor, reason)
}

func (b localBackend) Pause(ctx context.Context, root, actor string) error {
	return b.engine.Control.Pause(ctx, root, actor)
}

func (b localBackend) Resume(ctx context.Context, root, actor, from string) error {
	return b.engine.Control.Resume(ctx, root, actor, from)
}

func (b localBackend) Watch(ctx context.Context, id string, types ...string) (*runs.Watcher, error) {
	return b.engine.Runs.Watch(ctx, id, types...)
}

func (b localBackend) Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error {
	return b.engine.Runs.Events(ctx, id, filter, visit)
}

func (b localBackend) FailedLogs(ctx context.Context, id string) ([]runs.Log, error) {
	return b.engine.Runs.FailedLogs(ctx, id)
}

func (b localBackend) OpenLog(ctx context.Context, log runs.Log, offset, length int64) (*runs.Content, error) {
	return b.engine.Runs.OpenLog(ctx, log, offset, length)
}

func (b localBackend) Artifacts(ctx context.Context, id string) ([]runs.Artifact, error) {
	return b.engine.Runs.Artifacts(ctx, id)
}

func (b localBackend) Snapshots(ctx context.Context, id string) ([]runs.Snapshot, error) {
	return b.engine.Runs.Snapshots(ctx, id)
}

func (b localBackend) Report(ctx context.Context, id string) (*runs.Report, error) {
	return b.engine.Runs.Report(ctx, id)
}

func (b localBackend) RecordCase(ctx context.Context, id string) (*authoring.RecordedCase, error) {
	return b.engine.Authoring.RecordCase(ctx, id)
}

func (b localBackend) Rewind(ctx context.Context, id string, wanted launch.RewindRequest, newer func(string) (*projects.Project, error)) (runs.Overview, error) {
	return b.engine.Launch.Rewind(ctx, id, wanted, newer)
}

func (b localBackend) Receipts(ctx context.Context, id string) ([]runs.SignedReceipt, error) {
	return b.engine.Runs.Receipts(ctx, id)
}

func (b localBackend) SigningKey(ctx context.Context) (audit.SigningKey, error) {
	return b.engine.Audit.SigningKey(ctx)
}

func (b localBackend) AuditChain(ctx context.Context, id string) (*audit.Report, error) {
	return b.engine.Audit.CheckRun(ctx, id)
}

func (b localBackend) AuditChains(ctx context.Context, projects []string) (*audit.Report, error) {
	return b.engine.Audit.CheckAll(ctx, projects)
}

func (b localBackend) Secrets(ctx context.Context, project string) ([]secrets.Secret, error) {
	return b.engine.Secrets.List(ctx, project)
}

func (b localBackend) SetSecret(ctx context.Context, by access.Caller, project, name, value string) error {
	return b.engine.Secrets.Set(ctx, by, project, name, value)
}

func (b localBackend) RemoveSecret(ctx context.Context, by access.Caller, project, name string) error {
	return b.engine.Secrets.Remove(ctx, by, project, name)
}

func (b localBackend) Schedules(ctx context.Context, project string) ([]triggers.Schedule, error) {
	return b.engine.Triggers.Schedules(ctx, project)
}

func (b localBackend) PauseSchedule(ctx context.Context, by access.Caller, project, workflow, id string, paused bool) error {
	return b.engine.Triggers.PauseSchedule(ctx, by, project, workflow, id, paused)
}

func (b localBackend) RunSchedule(ctx context.Context, by access.Caller, project, workflow, id, key string) (runs.Overview, error) {
	return b.engine.Triggers.RunSchedule(ctx, by, project, workflow, id, key)
}

func (b localBackend) Channels(ctx context.Context, project string) (notify.Channels, error) {
	return b.engine.Notify.Channels(ctx, project)
}

func (b localBackend) TestChannel(ctx context.Context, by access.Caller, project, name string) error {
	return b.engine.Notify.TestChannel(ctx, by, project, name)
}

func (b localBackend) Queue(ctx context.Context, project string) ([]runs.QueuedMerge, error) {
	return b.engine.Runs.MergeQueue(ctx, project)
}

func (b localBackend) Collect(ctx context.Context, sweep retention.Sweep) ([]retention.Reclaimed, error) {
	return b.engine.Retention.Collect(ctx, sweep)
}

func (b localBackend) Requests(ctx context.Context, filter store.RequestFilter) ([]store.OpenRequest, error) {
	return b.engine.Runs.Requests(ctx, filter)
}

func (b localBackend) FindRequest(ctx context.Context, prefix string) (store.OpenRequest, error) {
	return b.engine.Runs.FindRequest(ctx, prefix)
}

func (b localBackend) RequestDiff(ctx context.Context, request store.OpenRequest, limit int) (diffs.Diff, error) {
	return b.engine.Diffs.OfRequest(ctx, request, limit)
}

func (b localBackend) Decide(ctx context.Context, request store.OpenRequest, decision flow.Decision) (flow.RequestState, error) {
	return b.engine.Control.Decide(ctx, request, decision)
}

func (b localBackend) AddGoal(ctx context.Context, by access.Caller, project string, wanted goals.AddRequest) (page *goals.Page, isNew bool, err error) {
	return b.engine.Goals.Add(ctx, by, project, wanted)
}

func (b localBackend) Goals(ctx context.Context, by access.Caller, query goals.Query) (goals.List, error) {
	return b.engine.Goals.List(ctx, by, query)
}

func (b localBackend) Goal(ctx context.Context, by access.Caller, name string) (*goals.Page, error) {
	return b.engine.Goals.Get(ctx, by, name)
}

func (b localBackend) ChangeGoal(ctx context.Context, by access.Caller, name string, edit goals.Edit) (*goals.Page, error) {
	return b.engine.Goals.Change(ctx, by, name, edit)
}

func (b localBackend) MoveGoal(ctx context.Context, by access.Caller, name string, move goals.Move) (*goals.Page, error) {
	return b.engine.Goals.Move(ctx, by, name, move)
}

func (b localBackend) SplitGoal(ctx context.Context, by access.Caller, name, guidance string) (*goals.Page, error) {
	return b.engine.Goals.Split(ctx, by, name, guidance)
}

func (b localBackend) ChangeGoals(ctx context.Context, by access.Caller, bulk goals.BulkChange) ([]goals.Result, error) {
	return b.engine.Goals.ChangeMany(ctx, by, bulk)
}

func (b localBackend) CancelGoals(ctx context.Context, by access.Caller, bulk goals.BulkCancel) ([]goals.Result, error) {
	return b.engine.Goals.CancelMany(ctx, by, bulk)
}

func (b localBackend) Workers(ctx context.Context) (machines.Workers, error) {
	return b.engine.Machines.List(ctx)
}

func (b localBackend) Fleet(ctx context.Context, projects []string) (limits.Status, error) {
	return b.engine.Limits.Status(ctx, projects)
}

func (b localBackend) SetLimit(ctx context.Context, by access.Caller, name string, most int) error {
	return b.engine.Limits.SetLimit(ctx, by, name, most)
}

func (b localBackend) PauseWork(ctx context.Context, by access.Caller, scope backlog.Scope, project string, paused bool) error {
	return b.engine.Limits.PauseWork(ctx, by, scope, project, paused)
}

func (b localBackend) Projects(ctx context.Context, by access.Caller) ([]projects.Served, error) {
	return b.engine.Projects.List(ctx, by)
}

func (b localBackend) AddProject(ctx context.Context, by access.Caller, wanted projects.AddRequest) (projects.Served, error) {
	return b.engine.Projects.Add(ctx, by, wanted)
}

func (b localBackend) TrackBranch(ctx context.Context, by access.Caller, name, branch string) (projects.Served, error) {
	return b.engine.Projects.TrackBranch(ctx, by, name, branch)
}

func (b localBackend) FetchProject(ctx context.Context, name string) (projects.Served, error) {
	return b.engine.Projects.FetchByName(ctx, name)
}

func (b localBackend) SetCredential(ctx context.Context, by access.Caller, name, credential string) (projects.Served, error) {
	return b.engine.Projects.SetCredential(ctx, by, name, credential)
}

func (b localBackend) NewPushHook(ctx context.Context, by access.Caller, name string) (string, error) {
	return b.engine.Triggers.NewPushHook(ctx, by, name)
}

func (b localBackend) Triggers(ctx context.Context, project string) ([]triggers.Trigger, error) {
	return b.engine.Triggers.List(ctx, project)
}

func (b localBackend) OpenWork(ctx context.Context, name string) (removal.OpenWork, error) {
	return b.engine.Removal.OpenWork(ctx, name)
}

func (b localBackend) RemoveProject(ctx context.Context, by access.Caller, name string) error {
	return b.engine.Removal.RemoveProject(ctx, by, name)
}

func (b localBackend) Tokens(ctx context.Context, by access.Caller) ([]access.Credential, error) {
	return b.engine.Auth.Tokens(ctx, by)
}

func (b localBackend) CreateToken(ctx context.Context, by access.Caller, wanted auth.TokenRequest) (access.Credential, error) {
	return b.engine.Auth.CreateToken(ctx, by, wanted)
}

func (b localBackend) RevokeToken(ctx context.Context, by access.Caller, name string) (access.Credential, error) {
	return b.engine.Auth.RevokeToken(ctx, by, name)
}
