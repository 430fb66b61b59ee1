package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/engine"
	"sluice/engine/authoring"
	"sluice/engine/doctor"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/retention"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/simulate"
	"sluice/engine/triggers"
	"sluice/server/tools"
)

// localTarget is this machine: the checkout that the command is in, and an engine in this process.
type localTarget struct {
	flags  *globalFlags
	output *output
	// engine is nil until it has been opened.
	engine *engine.Engine
	// checkout is nil until it has been looked for.
	checkout *projects.Project
}

// findCheckout returns the project that the command is in. It looks only once, since that takes a git process.
func (t *localTarget) findCheckout(ctx context.Context) (_ *projects.Project, err error) {
	if t.checkout == nil {
		t.checkout, err = projects.Find(ctx, ".")
	}
	return t.checkout, err
}

// identifyCheckout is findCheckout for a caller that needs the project's key. The engine must be open.
func (t *localTarget) identifyCheckout(ctx context.Context) (*projects.Project, error) {
	checkout, err := t.findCheckout(ctx)
	if err != nil || !checkout.Exists() {
		return checkout, err
	}
	return checkout, t.engine.Projects.Identify(ctx, checkout)
}

// engineConfig reads the engine's settings from the environment.
func engineConfig() (engine.Config, error) {
	state, err := home.Default()
	if err != nil {
		return engine.Config{}, err
	}
	config := engine.Config{
		Home:        state,
		DatabaseURL: os.Getenv("SLUICE_DATABASE_URL"),
		Environ:     os.Environ(),
		Machine:     os.Getenv("SLUICE_MACHINE"),
		Labels:      strings.FieldsFunc(os.Getenv("SLUICE_LABELS"), func(r rune) bool { return r == ',' || r == ' ' }),
	}
	if text := os.Getenv("SLUICE_MAX_STEPS"); text != "" {
		config.MaxSteps, err = strconv.Atoi(text)
		if err != nil || config.MaxSteps < 1 {
			return engine.Config{}, fmt.Errorf("SLUICE_MAX_STEPS must be a whole number of at least 1, not %.40q", text)
		}
	}
	config.Storage.URL = os.Getenv("SLUICE_STORAGE_URL")
	config.Storage.KeyID = os.Getenv("SLUICE_STORAGE_KEY_ID")
	config.Storage.Secret = os.Getenv("SLUICE_STORAGE_SECRET")
	return config, nil
}

// openEngine opens the engine, which execute closes. The commands that are only local call it directly.
func (t *localTarget) openEngine(ctx context.Context, how followOptions) (*engine.Engine, error) {
	config, err := engineConfig()
	if err != nil {
		return nil, err
	}
	config.Stay = how.wait
	config.Detach = how.detach
	if !how.isBackground {
		config.Background = func(root string, lock *os.File) error { return startInBackground(config.Home, root, lock) }
	}
	return t.openEngineWith(ctx, config)
}

func (t *localTarget) openEngineWith(ctx context.Context, config engine.Config) (*engine.Engine, error) {
	e, err := engine.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	t.engine = e
	return e, nil
}

// Close closes the engine, if it has been opened.
func (t *localTarget) Close() error {
	if t.engine == nil {
		return nil
	}
	return t.engine.Close()
}

func (t *localTarget) open(ctx context.Context, how followOptions) (backend, error) {
	e, err := t.openEngine(ctx, how)
	if err != nil {
		return backend{}, err
	}
	// Any command in a folder that has moved tells Sluice where the project is. A folder that cannot be read tells it nothing.
	_, _ = t.identifyCheckout(ctx)
	return backend{
		Runs:      e.Runs,
		Diffs:     e.Diffs,
		Checkouts: e.Checkouts,
		Control:   e.Control,
		Launch:    e.Launch,
		Authoring: e.Authoring,
		Audit:     e.Audit,
		Secrets:   e.Secrets,
		Projects:  e.Projects,
		Removal:   e.Removal,
		Auth:      e.Auth,
		Triggers:  e.Triggers,
		Notify:    e.Notify,
		Goals:     e.Goals,
		Limits:    e.Limits,
		Machines:  e.Machines,
		Retention: e.Retention,

		Environments: e.Environments,
	}, nil
}

func (t *localTarget) defaultScope(ctx context.Context) ([]string, error) {
	checkout, err := t.identifyCheckout(ctx)
	if err != nil {
		return nil, err
	}
	if !checkout.Exists() {
		return nil, nil
	}
	return []string{checkout.Key()}, nil
}

func (t *localTarget) project(ctx context.Context) (string, error) {
	if t.flags.project != "" {
		registry, err := t.engine.Projects.Registry(ctx)
		if err != nil {
			return "", err
		}
		named, err := registry.Find(t.flags.project)
		return named.Path, err
	}
	checkout, err := t.identifyCheckout(ctx)
	if err != nil {
		return "", err
	}
	if !checkout.Exists() {
		return "", errors.New("this folder is in no project; go to the repository that it is for, or name it with --project")
	}
	return checkout.Key(), nil
}

func (t *localTarget) projectName(ctx context.Context) (string, error) {
	root, err := t.project(ctx)
	if err != nil {
		return "", err
	}
	registry, err := t.engine.Projects.Registry(ctx)
	if err != nil {
		return "", err
	}
	if name := registry.NameOf(root); name != "" {
		return name, nil
	}
	if name := t.upstreamProject(ctx); name != "" {
		return name, nil
	}
	return "", errs.Refusal("no server has this project; sluice serve registers it")
}

func (t *localTarget) upstreamProject(ctx context.Context) string {
	if t.flags.project != "" {
		return ""
	}
	registry, err := t.engine.Projects.Registry(ctx)
	if err != nil {
		return ""
	}
	checkout, err := t.identifyCheckout(ctx)
	if err != nil {
		return ""
	}
	return registry.CloneOf(ctx, checkout)
}

func (t *localTarget) validate(ctx context.Context, workflows []string) (*projects.Validation, error) {
	checkout, err := t.findCheckout(ctx)
	if err != nil {
		return nil, err
	}
	return checkout.Validate(workflows)
}

func (t *localTarget) explainPolicy(ctx context.Context, workflows []string, at time.Time) ([]authoring.Explanation, error) {
	checkout, err := t.findCheckout(ctx)
	if err != nil {
		return nil, err
	}
	return authoring.Explain(checkout, workflows, at)
}

func (t *localTarget) dryRun(ctx context.Context, request launch.Request) (*simulate.DryRun, error) {
	prepared, err := t.prepareFromCheckout(ctx, request)
	if err != nil {
		return nil, err
	}
	return prepared.DryRun(time.Now())
}

func (t *localTarget) prepareRun(ctx context.Context, request launch.Request) (startFunc, error) {
	prepared, err := t.prepareFromCheckout(ctx, request)
	if err != nil {
		return nil, err
	}
	return func() (runs.Overview, bool, error) { return t.engine.Launch.Start(ctx, prepared) }, nil
}

func (t *localTarget) prepareFromCheckout(ctx context.Context, request launch.Request) (*launch.PreparedRun, error) {
	checkout, err := t.findCheckout(ctx)
	if err != nil {
		return nil, err
	}
	prepared, err := launch.Prepare(ctx, checkout, request)
	if err != nil {
		return nil, err
	}
	t.output.printNotices(prepared.Notices())
	return prepared, nil
}

func (t *localTarget) checkHealth(ctx context.Context) (*doctor.Health, error) {
	checkout, err := t.identifyCheckout(ctx)
	if err != nil {
		return nil, err
	}
	return t.engine.Doctor.Check(ctx, checkout)
}

func (t *localTarget) backtest(
	ctx context.Context, _ string, checkout *projects.Project, trial authoring.Trial,
) (*authoring.Backtest, error) {
	if err := t.engine.Projects.Identify(ctx, checkout); err != nil {
		return nil, err
	}
	return t.engine.Authoring.Backtest(ctx, checkout, trial)
}

func (t *localTarget) person(context.Context) string { return actor() }

// followError says that the run has stopped, since this process is about to end its steps.
func (t *localTarget) followError(run string, cause error) error {
	if _, isStopped := errors.AsType[*runner.Stopped](cause); isStopped {
		return cause
	}
	return &runner.Stopped{Run: run, Cause: cause}
}

// cancelError lets following go on. The run has just ended or stopped by itself, and following it says so.
func (t *localTarget) cancelError(error) error { return nil }

// runEnded applies retention if that is due, since there may be no server to do it.
func (t *localTarget) runEnded() {
	if t.engine.Retention.ClaimTurn() {
		retainInBackground()
	}
}

// webURL returns the address of the server that last ran on this state, or else the default address.
func (t *localTarget) webURL() string {
	return cmp.Or(t.engine.Home.Advertised(), "http://"+defaultAddress)
}

func (t *localTarget) repositoryLocation(typed string) (string, error) {
	if projects.IsURL(typed) {
		return typed, nil
	}
	return filepath.Abs(typed)
}

func (t *localTarget) checkSweep(retention.Sweep) error { return nil }

func (t *localTarget) showsProjects([]runs.Overview) bool { return true }

func (t *localTarget) mcpServer(ctx context.Context) (*mcp.Server, error) {
	// Runs outlive the agent that started them.
	e, err := t.openEngine(ctx, followOptions{detach: true})
	if err != nil {
		return nil, err
	}
	visible, err := t.projectsForAgent(ctx)
	if err != nil {
		return nil, err
	}
	session := &tools.Session{
		Engine:   e,
		Caller:   owner(),
		Projects: visible,
		Explain:  func(err error) error { return err },
		Site:     t.webURL,
	}
	return session.Server(version()), nil
}

// projectsForAgent returns the named project, or the project that the command is in.
// Some editors start the command in no project. Their agents get every project.
func (t *localTarget) projectsForAgent(ctx context.Context) (projects.Registry, error) {
	registry, err := t.engine.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	checkout, err := t.identifyCheckout(ctx)
	if err != nil {
		return nil, err
	}
	switch {
	case t.flags.project != "":
		project, err := registry.Find(t.flags.project)
		return projects.Registry{project}, err
	case checkout.Exists():
		project, err := t.engine.Projects.AsServed(ctx, checkout)
		return projects.Registry{project}, err
	case len(registry) == 0:
		return nil, errors.New("this folder is in no project, and none is registered; sluice projects add PATH registers one")
	default:
		return registry, nil
	}
}

func (t *localTarget) advanceBackfill(ctx context.Context, schedule triggers.Schedule) error {
	if _, isServed, err := t.engine.Machines.ServerURL(ctx); err != nil || isServed {
		return err
	}
	return t.engine.Triggers.StartBackfilled(ctx, schedule.Project, schedule.Workflow, schedule.ID)
}
