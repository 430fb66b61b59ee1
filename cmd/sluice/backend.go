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
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/store"
)

// backend is the engine's operations, here or on a server. Commands cannot tell which, so their output is the same.
type backend interface {
	FindRun(ctx context.Context, prefix string) (string, error)
	RootOf(ctx context.Context, id string) (string, error)
	Run(ctx context.Context, id string) (*engine.Run, error)
	Runs(ctx context.Context, filter store.Filter) ([]engine.RunSummary, error)
	Cancel(ctx context.Context, id, actor, reason string) error
	Pause(ctx context.Context, root, actor string) error
	Resume(ctx context.Context, root, actor, from string) error

	Watch(ctx context.Context, id string, types ...string) (*engine.Watcher, error)
	Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error
	FailedLogs(ctx context.Context, id string) ([]engine.Log, error)
	OpenLog(ctx context.Context, log engine.Log, offset, length int64) (*engine.Content, error)
	Artifacts(ctx context.Context, id string) ([]engine.Artifact, error)
	Snapshots(ctx context.Context, id string) ([]engine.Snapshot, error)
	Report(ctx context.Context, id string) (*engine.Report, error)
	RecordCase(ctx context.Context, id string) (*engine.RecordedCase, error)
	Rewind(ctx context.Context, id string, wanted engine.Rewind, newer func(string) (*engine.Project, error)) (engine.RunSummary, error)

	Receipts(ctx context.Context, id string) ([]engine.SignedReceipt, error)
	SigningKey(ctx context.Context) (engine.SigningKey, error)
	AuditChain(ctx context.Context, id string) (*engine.ChainAudit, error)
	AuditChains(ctx context.Context, projects []string) (*engine.ChainAudit, error)

	Secrets(ctx context.Context, project string) ([]engine.Secret, error)
	SetSecret(ctx context.Context, by access.Caller, project, name, value string) error
	RemoveSecret(ctx context.Context, by access.Caller, project, name string) error
	Schedules(ctx context.Context, project string) ([]engine.Schedule, error)
	PauseSchedule(ctx context.Context, by access.Caller, project, workflow, id string, paused bool) error
	RunSchedule(ctx context.Context, by access.Caller, project, workflow, id, key string) (engine.RunSummary, error)
	Channels(ctx context.Context, project string) (engine.Channels, error)
	TestChannel(ctx context.Context, by access.Caller, project, name string) error
	Queue(ctx context.Context, project string) ([]engine.QueuedMerge, error)
	Collect(ctx context.Context, sweep engine.Sweep) ([]engine.Reclaimed, error)

	Requests(ctx context.Context, filter store.RequestFilter) ([]store.OpenRequest, error)
	FindRequest(ctx context.Context, prefix string) (store.OpenRequest, error)
	RequestDiff(ctx context.Context, request store.OpenRequest, limit int) (engine.Diff, error)
	Decide(ctx context.Context, request store.OpenRequest, decision flow.Decision) (flow.RequestState, error)

	AddGoal(ctx context.Context, by access.Caller, project string, wanted engine.NewGoal) (page *engine.GoalPage, isNew bool, err error)
	Goals(ctx context.Context, by access.Caller, query engine.GoalQuery) (engine.GoalList, error)
	Goal(ctx context.Context, by access.Caller, name string) (*engine.GoalPage, error)
	ChangeGoal(ctx context.Context, by access.Caller, name string, edit engine.GoalEdit) (*engine.GoalPage, error)
	MoveGoal(ctx context.Context, by access.Caller, name string, move engine.GoalMove) (*engine.GoalPage, error)
	SplitGoal(ctx context.Context, by access.Caller, name, guidance string) (*engine.GoalPage, error)
	ChangeGoals(ctx context.Context, by access.Caller, bulk engine.BulkChange) ([]engine.GoalResult, error)
	CancelGoals(ctx context.Context, by access.Caller, bulk engine.BulkCancel) ([]engine.GoalResult, error)
	Workers(ctx context.Context) (engine.Workers, error)
	Fleet(ctx context.Context, projects []string) (engine.Fleet, error)
	SetLimit(ctx context.Context, by access.Caller, name string, most int) error
	PauseWork(ctx context.Context, by access.Caller, scope backlog.Scope, project string, paused bool) error

	Projects(ctx context.Context, by access.Caller) ([]engine.ServedProject, error)
	AddProject(ctx context.Context, by access.Caller, wanted engine.NewProject) (engine.ServedProject, error)
	TrackBranch(ctx context.Context, by access.Caller, name, branch string) (engine.ServedProject, error)
	FetchProject(ctx context.Context, name string) (engine.ServedProject, error)
	SetCredential(ctx context.Context, by access.Caller, name, credential string) (engine.ServedProject, error)
	NewPushHook(ctx context.Context, by access.Caller, name string) (string, error)
	Triggers(ctx context.Context, project string) ([]engine.Trigger, error)
	OpenWork(ctx context.Context, name string) (engine.OpenWork, error)
	RemoveProject(ctx context.Context, by access.Caller, name string) error
	Tokens(ctx context.Context, by access.Caller) ([]access.Credential, error)
	CreateToken(ctx context.Context, by access.Caller, wanted engine.NewToken) (access.Credential, error)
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
	a.backend = a.engine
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
func (a *app) openList(ctx context.Context, all bool) (projects []string, err error) {
	switch {
	case all && a.project != "":
		return nil, errors.New("--all and --project exclude each other")
	case a.project != "":
		project, err := a.openProject(ctx, following{})
		return []string{project}, err
	case !all && a.server == nil:
		project, err := engine.FindProject(ctx, ".")
		if err != nil {
			return nil, err
		}
		if project.Exists() {
			projects = []string{project.Root}
		}
	}
	return projects, a.open(ctx, following{})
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
		registry, err := a.engine.Registry(ctx)
		project, missing := registry.Find(a.project)
		return project.Path, cmp.Or(err, missing)
	}
	project, err := engine.FindProject(ctx, ".")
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
	registry, err := a.engine.Registry(ctx)
	if project = cmp.Or(registry.NameOf(project), a.remoteTwin(ctx)); project == "" && err == nil {
		err = engine.Refusal("no server has this project; sluice serve registers it")
	}
	return project, err
}

// remoteTwin returns the remote project that the checkout is a clone of, if the command names no other.
func (a *app) remoteTwin(ctx context.Context) string {
	if a.server != nil || a.project != "" {
		return ""
	}
	registry, err := a.engine.Registry(ctx)
	here, findErr := engine.FindProject(ctx, ".")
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
