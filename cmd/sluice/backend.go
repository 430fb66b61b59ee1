package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/remote"
	"sluice/engine"
	"sluice/engine/audit"
	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/authoring"
	"sluice/engine/diffs"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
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

// backend is the engine's operations, here or on a server. Commands cannot tell which, so their output is the same.
type backend interface {
	FindRun(ctx context.Context, prefix string) (string, error)
	RootOf(ctx context.Context, id string) (string, error)
	Run(ctx context.Context, id string) (*runs.Run, error)
	Runs(ctx context.Context, filter store.Filter) ([]runs.Overview, error)
	Cancel(ctx context.Context, id, actor, reason string) error
	Pause(ctx context.Context, root, actor string) error
	Resume(ctx context.Context, root, actor, from string) error

	Watch(ctx context.Context, id string, types ...string) (*runs.Watcher, error)
	Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error
	FailedLogs(ctx context.Context, id string) ([]runs.Log, error)
	OpenLog(ctx context.Context, log runs.Log, offset, length int64) (*runs.Content, error)
	Artifacts(ctx context.Context, id string) ([]runs.Artifact, error)
	Snapshots(ctx context.Context, id string) ([]runs.Snapshot, error)
	Report(ctx context.Context, id string) (*runs.Report, error)
	RecordCase(ctx context.Context, id string) (*authoring.RecordedCase, error)
	Rewind(ctx context.Context, id string, wanted launch.RewindRequest, newer func(string) (*projects.Project, error)) (runs.Overview, error)

	Receipts(ctx context.Context, id string) ([]runs.SignedReceipt, error)
	SigningKey(ctx context.Context) (audit.SigningKey, error)
	AuditChain(ctx context.Context, id string) (*audit.Report, error)
	AuditChains(ctx context.Context, projects []string) (*audit.Report, error)

	Secrets(ctx context.Context, project string) ([]secrets.Secret, error)
	SetSecret(ctx context.Context, by access.Caller, project, name, value string) error
	RemoveSecret(ctx context.Context, by access.Caller, project, name string) error
	Schedules(ctx context.Context, project string) ([]triggers.Schedule, error)
	PauseSchedule(ctx context.Context, by access.Caller, project, workflow, id string, paused bool) error
	RunSchedule(ctx context.Context, by access.Caller, project, workflow, id, key string) (runs.Overview, error)
	Channels(ctx context.Context, project string) (notify.Channels, error)
	TestChannel(ctx context.Context, by access.Caller, project, name string) error
	Queue(ctx context.Context, project string) ([]runs.QueuedMerge, error)
	Collect(ctx context.Context, sweep retention.Sweep) ([]retention.Reclaimed, error)

	Requests(ctx context.Context, filter store.RequestFilter) ([]store.OpenRequest, error)
	FindRequest(ctx context.Context, prefix string) (store.OpenRequest, error)
	RequestDiff(ctx context.Context, request store.OpenRequest, limit int) (diffs.Diff, error)
	Decide(ctx context.Context, request store.OpenRequest, decision flow.Decision) (flow.RequestState, error)

	AddGoal(ctx context.Context, by access.Caller, project string, wanted goals.AddRequest) (page *goals.Page, isNew bool, err error)
	Goals(ctx context.Context, by access.Caller, query goals.Query) (goals.List, error)
	Goal(ctx context.Context, by access.Caller, name string) (*goals.Page, error)
	ChangeGoal(ctx context.Context, by access.Caller, name string, edit goals.Edit) (*goals.Page, error)
	MoveGoal(ctx context.Context, by access.Caller, name string, move goals.Move) (*goals.Page, error)
	SplitGoal(ctx context.Context, by access.Caller, name, guidance string) (*goals.Page, error)
	ChangeGoals(ctx context.Context, by access.Caller, bulk goals.BulkChange) ([]goals.Result, error)
	CancelGoals(ctx context.Context, by access.Caller, bulk goals.BulkCancel) ([]goals.Result, error)
	Workers(ctx context.Context) (machines.Workers, error)
	Fleet(ctx context.Context, projects []string) (limits.Status, error)
	SetLimit(ctx context.Context, by access.Caller, name string, most int) error
	PauseWork(ctx context.Context, by access.Caller, scope backlog.Scope, project string, paused bool) error

	Projects(ctx context.Context, by access.Caller) ([]projects.Served, error)
	AddProject(ctx context.Context, by access.Caller, wanted projects.AddRequest) (projects.Served, error)
	TrackBranch(ctx context.Context, by access.Caller, name, branch string) (projects.Served, error)
	FetchProject(ctx context.Context, name string) (projects.Served, error)
	SetCredential(ctx context.Context, by access.Caller, name, credential string) (projects.Served, error)
	NewPushHook(ctx context.Context, by access.Caller, name string) (string, error)
	Triggers(ctx context.Context, project string) ([]triggers.Trigger, error)
	OpenWork(ctx context.Context, name string) (removal.OpenWork, error)
	RemoveProject(ctx context.Context, by access.Caller, name string) error
	Tokens(ctx context.Context, by access.Caller) ([]access.Credential, error)
	CreateToken(ctx context.Context, by access.Caller, wanted auth.TokenRequest) (access.Credential, error)
	RevokeToken(ctx context.Context, by access.Caller, name string) (access.Credential, error)
}

// onlyLocal marks a command that never acts on a server.
var onlyLocal = map[string]string{"local": "true"}

// connect picks the server, if there is one, before any command runs.
func (a *app) connect(cmd *cobra.Command, _ []string) (err error) {
	given := cmd.Flag("server").Changed
	switch {
	case given && cmd.Annotations["local"] != "":
		return usageError(cmd, cmd.CommandPath()+" works on this machine, and takes no --server")
	case given && a.serverURL == "":
		return usageError(cmd, "--server is empty")
	case given:
		a.out.Server, a.errs.Server = a.serverURL, a.serverURL
	case cmd.Annotations["local"] == "" && cmd.Name() != "help" && cmd.Parent() != nil && cmd.Parent().Name() != "completion":
		a.serverURL = os.Getenv("SLUICE_SERVER")
	}
	if a.serverURL != "" {
		a.server, err = remote.New(a.serverURL, os.Getenv("SLUICE_TOKEN"))
	} else if a.project != "" && (cmd.Annotations["local"] != "" || slices.Contains([]string{"sluice run", "sluice validate", "sluice doctor", "sluice policy explain", "sluice policy backtest"}, cmd.CommandPath())) {
		err = usageError(cmd, "--project names a project on a server; without --server, this command reads the checkout that you are in")
	}
	return err
}

func engineConfig() (config engine.Config, err error) {
	config = engine.Config{DatabaseURL: os.Getenv("SLUICE_DATABASE_URL"), Environ: os.Environ(), Machine: os.Getenv("SLUICE_MACHINE")}
	config.Labels = strings.FieldsFunc(os.Getenv("SLUICE_LABELS"), func(r rune) bool { return r == ',' || r == ' ' })
	config.Storage.URL = os.Getenv("SLUICE_STORAGE_URL")
	config.Storage.KeyID = os.Getenv("SLUICE_STORAGE_KEY_ID")
	config.Storage.Secret = os.Getenv("SLUICE_STORAGE_SECRET")
	config.Home, err = home.Default()
	return config, err
}

// open opens the backend, which execute closes.
func (a *app) open(ctx context.Context, how following) error {
	if a.server != nil {
		a.backend = a.server
		return nil
	}
	config, err := engineConfig()
	if err != nil {
		return err
	}
	if config.Stay, config.Detach = how.wait, how.detach; !how.isBackground {
		config.Background = func(root string, lock *os.File) error { return startInBackground(config.Home, root, lock) }
	}
	a.engine, err = engine.Open(ctx, config)
	a.backend = localBackend{a.engine}
	return err
}

// openRun opens the backend and finds a run by the start of its id.
func (a *app) openRun(ctx context.Context, prefix string, how following) (string, error) {
	if err := a.open(ctx, how); err != nil {
		return "", err
	}
	return a.backend.FindRun(ctx, prefix)
}

// onRun is a command that acts on one run, which it finds by the start of its id.
func (a *app) onRun(name, short string, do func(ctx context.Context, id string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " RUN", Short: short, Args: arguments("RUN"), ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := a.openRun(cmd.Context(), args[0], following{})
			if err != nil {
				return err
			}
			return do(cmd.Context(), id)
		},
	}
}

// openList opens the backend, and returns the project that a list is limited to: the current or the named one, if any.
func (a *app) openList(ctx context.Context, all bool) (paths []string, err error) {
	switch {
	case all && a.project != "":
		return nil, errors.New("--all and --project exclude each other")
	case a.project != "":
		project, err := a.openProject(ctx, following{})
		return []string{project}, err
	case !all && a.server == nil:
		project, err := projects.Find(ctx, ".")
		if err != nil {
			return nil, err
		}
		if project.Exists() {
			paths = []string{project.Root}
		}
	}
	return paths, a.open(ctx, following{})
}

// openProject opens the backend, and returns the one project that a command is about: its path here, or its name on a server.
func (a *app) openProject(ctx context.Context, how following) (string, error) {
	if err := a.open(ctx, how); err != nil {
		return "", err
	}
	if a.server != nil {
		return a.servedProject(ctx)
	}
	if a.project != "" {
		registry, err := a.engine.Projects.Registry(ctx)
		project, missing := registry.Find(a.project)
		return project.Path, cmp.Or(err, missing)
	}
	project, err := projects.Find(ctx, ".")
	if err != nil {
		return "", err
	}
	if !project.Exists() {
		return "", errors.New("this folder is in no project; go to the repository that it is for, or name it with --project")
	}
	return project.Root, nil
}

// openServed is openProject for what only a server does, and returns the project's name here too.
func (a *app) openServed(ctx context.Context, how following) (string, error) {
	project, err := a.openProject(ctx, how)
	if err != nil || a.server != nil {
		return project, err
	}
	registry, err := a.engine.Projects.Registry(ctx)
	if project = cmp.Or(registry.NameOf(project), a.remoteTwin(ctx)); project == "" && err == nil {
		err = errs.Refusal("no server has this project; sluice serve registers it")
	}
	return project, err
}

// remoteTwin returns the remote project that the checkout is a clone of, if the command names no other.
func (a *app) remoteTwin(ctx context.Context) string {
	if a.server != nil || a.project != "" {
		return ""
	}
	registry, err := a.engine.Projects.Registry(ctx)
	here, findErr := projects.Find(ctx, ".")
	if err != nil || findErr != nil {
		return ""
	}
	return registry.CloneOf(ctx, here)
}

// servedProject returns the name of the project on the server that a command is about.
func (a *app) servedProject(ctx context.Context) (string, error) {
	if a.project != "" {
		return a.project, nil
	}
	return a.server.OnlyProject(ctx)
}

// lostServer is the error of a command that could not go on following a run.
type lostServer struct {
	run   string
	cause error
}

func (e lostServer) Error() string {
	return fmt.Sprintf("run %s cannot be followed, and may still go on: %v", e.run, e.cause)
}
