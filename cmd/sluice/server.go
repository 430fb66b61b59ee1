package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/cmd/sluice/remote"
	"sluice/engine/authoring"
	"sluice/engine/doctor"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/retention"
	"sluice/engine/runs"
	"sluice/engine/simulate"
	"sluice/engine/triggers"
	"sluice/server/tools"
	"sluice/templates"
)

// serverTarget is a server, which reads a project's files from its tracked branch and drives the runs itself.
type serverTarget struct {
	client  *remote.Client
	address string
	flags   *globalFlags
}

// lostServer is the error of a command that could not go on following a run.
type lostServer struct {
	run   string
	cause error
}

func (e lostServer) Error() string {
	return fmt.Sprintf("run %s cannot be followed, and may still go on: %v", e.run, e.cause)
}

func (t *serverTarget) open(context.Context, followOptions) (backend, error) {
	return backend{
		Runs:      t.client.Runs,
		Diffs:     t.client.Diffs,
		Checkouts: t.client.Checkouts,
		Control:   t.client.Control,
		Launch:    t.client.Launch,
		Authoring: t.client.Authoring,
		Audit:     t.client.Audit,
		Secrets:   t.client.Secrets,
		Projects:  t.client.Projects,
		Removal:   t.client.Removal,
		Auth:      t.client.Auth,
		Triggers:  t.client.Triggers,
		Notify:    t.client.Notify,
		Goals:     t.client.Goals,
		Limits:    t.client.Limits,
		Machines:  t.client.Machines,
		Retention: t.client.Retention,

		Environments: t.client.Environments,
	}, nil
}

func (t *serverTarget) defaultScope(context.Context) ([]string, error) { return nil, nil }

func (t *serverTarget) project(ctx context.Context) (string, error) { return t.projectName(ctx) }

// projectName returns the name in --project, or else the name of the server's only project.
func (t *serverTarget) projectName(ctx context.Context) (string, error) {
	if t.flags.project != "" {
		return t.flags.project, nil
	}
	names, err := t.client.Projects.Names(ctx)
	if err != nil {
		return "", err
	}
	if len(names) == 0 {
		return "", fmt.Errorf("%s has no project that the token may read; sluice projects add registers one", t.address)
	}
	if len(names) > 1 {
		return "", fmt.Errorf("%s has several projects; name one with --project: %s", t.address, strings.Join(names, ", "))
	}
	return names[0], nil
}

func (t *serverTarget) upstreamProject(context.Context) string { return "" }

func (t *serverTarget) validate(ctx context.Context, workflows []string) (*projects.Validation, error) {
	project, err := t.projectName(ctx)
	if err != nil {
		return nil, err
	}
	return t.client.Projects.Validate(ctx, project, workflowNames(workflows))
}

func (t *serverTarget) explainPolicy(ctx context.Context, workflows []string, at time.Time) ([]authoring.Explanation, error) {
	project, err := t.projectName(ctx)
	if err != nil {
		return nil, err
	}
	return t.client.Authoring.Explain(ctx, project, workflowNames(workflows), at)
}

func (t *serverTarget) dryRun(ctx context.Context, request launch.Request) (*simulate.DryRun, error) {
	project, err := t.projectName(ctx)
	if err != nil {
		return nil, err
	}
	if err := request.CheckTexts(); err != nil {
		return nil, err
	}
	request.Workflow = workflowName(request.Workflow)
	return t.client.Launch.DryRun(ctx, project, request)
}

func (t *serverTarget) prepareRun(ctx context.Context, request launch.Request) (startFunc, error) {
	project, err := t.projectName(ctx)
	if err != nil {
		return nil, err
	}
	if err := request.CheckTexts(); err != nil {
		return nil, err
	}
	request.Workflow = workflowName(request.Workflow)
	return func() (runs.Overview, bool, error) { return t.client.Launch.Start(ctx, project, request) }, nil
}

func (t *serverTarget) checkHealth(ctx context.Context) (*doctor.Health, error) {
	project, err := t.projectName(ctx)
	if err != nil {
		return nil, err
	}
	return t.client.Doctor.Check(ctx, project)
}

func (t *serverTarget) backtest(
	ctx context.Context, project string, _ *projects.Project, trial authoring.Trial,
) (*authoring.Backtest, error) {
	return t.client.Authoring.Backtest(ctx, project, trial)
}

func (t *serverTarget) person(ctx context.Context) string {
	person, _ := t.client.Auth.Person(ctx) // If the server is away, following the run says so.
	return person
}

func (t *serverTarget) followError(run string, cause error) error {
	return lostServer{run: run, cause: cause}
}

func (t *serverTarget) cancelError(cause error) error { return cause }

func (t *serverTarget) runEnded() {}

func (t *serverTarget) advanceBackfill(context.Context, triggers.Schedule) error { return nil }

func (t *serverTarget) webURL() string { return t.address }

// repositoryLocation changes nothing, since a path is one on the server's machine.
func (t *serverTarget) repositoryLocation(typed string) (string, error) { return typed, nil }

func (t *serverTarget) checkSweep(sweep retention.Sweep) error {
	if sweep.Keep != (retention.Keep{}) {
		return errors.New("--keep-runs and --keep-audit work on the server's own machine; or give them to sluice serve")
	}
	return nil
}

// showsProjects leaves the column out where all the runs are of one project, as on most servers.
func (t *serverTarget) showsProjects(list []runs.Overview) bool {
	return slices.ContainsFunc(list, func(run runs.Overview) bool { return run.Project != list[0].Project })
}

func (t *serverTarget) mcpServer(ctx context.Context) (*mcp.Server, error) {
	if t.flags.project != "" {
		return nil, errMCPFlags
	}
	relay := tools.NewServer(version())
	if err := t.client.RelayTools(ctx, relay, version()); err != nil {
		return nil, err
	}
	return relay, nil
}

// workflowName turns the path of one of a project's workflows into its name. A server knows no other files.
func workflowName(workflow string) string {
	if dir := path.Dir(workflow); templates.IsYAML(workflow) && (dir == "." || dir == templates.WorkflowsDir) {
		return templates.NameOf(workflow)
	}
	return workflow
}

func workflowNames(workflows []string) (names []string) {
	for _, workflow := range workflows {
		names = append(names, workflowName(workflow))
	}
	return names
}
