package main

import (
	"context"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"sluice/cmd/sluice/remote"
	"sluice/engine/authoring"
	"sluice/engine/doctor"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/retention"
	"sluice/engine/runs"
	"sluice/engine/simulate"
	"sluice/engine/triggers"
)

// target is where commands act: this machine (local.go) or a server (server.go).
// chooseTarget decides once, before the command runs, and no command asks which it has.
//
// What both do alike is in the backend. The other methods are the few things that really differ.
type target interface {
	// open returns the backend. how says what becomes of a run that the command sets going.
	open(ctx context.Context, how followOptions) (backend, error)
	projectFinder
	projectFiles
	followHooks
	installation
}

// projectFinder says which project a command is about.
type projectFinder interface {
	// defaultScope returns the projects that a list covers if no flag says, or nil for all. It needs no backend.
	defaultScope(ctx context.Context) ([]string, error)
	// project returns the project as the backend knows it: by its path here, and by its name on a server.
	project(ctx context.Context) (string, error)
	// projectName returns the name under which the project is registered.
	projectName(ctx context.Context) (string, error)
	// upstreamProject returns the registered remote project that the checkout is a clone of, or "".
	upstreamProject(ctx context.Context) string
}

// projectFiles reads a project's files: here those of the checkout, and on a server those of the tracked branch.
type projectFiles interface {
	// These four need no backend, so that they make no state directory and open no database.
	validate(ctx context.Context, workflows []string) (*projects.Validation, error)
	explainPolicy(ctx context.Context, workflows []string, at time.Time) ([]authoring.Explanation, error)
	dryRun(ctx context.Context, request launch.Request) (*simulate.DryRun, error)
	prepareRun(ctx context.Context, request launch.Request) (startFunc, error)

	checkHealth(ctx context.Context) (*doctor.Health, error)
	// backtest judges the past runs of a project by the rules of a checkout.
	backtest(ctx context.Context, project string, checkout *projects.Project, trial authoring.Trial) (*authoring.Backtest, error)
}

// startFunc starts a run that has been checked, or returns the earlier run with the same key. The backend must be open.
type startFunc func() (run runs.Overview, isNew bool, err error)

// followHooks is what differs in following a run: here this process drives the run, and a server drives it by itself.
type followHooks interface {
	// person returns the name under which the user's decisions are recorded.
	person(ctx context.Context) string
	// followError says what it means for a run that following it has failed.
	followError(run string, cause error) error
	// cancelError returns the error with which to stop following after a cancellation has failed, or nil to go on.
	cancelError(cause error) error
	// runEnded is called when a followed run has ended.
	runEnded()
	// advanceBackfill starts the ticks of a backfill whose turn has come, unless a server is there to do so.
	advanceBackfill(ctx context.Context, schedule triggers.Schedule) error
}

// installation is the rest of what differs.
type installation interface {
	// webURL returns the address of the web app.
	webURL() string
	// repositoryLocation turns a path or URL that the user has typed into what the backend registers.
	repositoryLocation(typed string) (string, error)
	// checkSweep refuses the flags of sluice gc that the target cannot obey.
	checkSweep(sweep retention.Sweep) error
	// showsProjects reports whether a list of the runs of all projects should name each run's project.
	showsProjects(list []runs.Overview) bool
	// mcpServer returns what sluice mcp serves. It opens the backend if it needs to.
	mcpServer(ctx context.Context) (*mcp.Server, error)
}

// The annotations with which a command limits the flags --server and --project.
const (
	onlyLocalKey     = "local"
	readsCheckoutKey = "checkout"
)

var (
	// onlyLocal marks a command that never acts on a server.
	onlyLocal = map[string]string{onlyLocalKey: "true"}
	// readsCheckout marks a command that reads the checkout unless it acts on a server.
	readsCheckout = map[string]string{readsCheckoutKey: "true"}
)

// chooseTarget runs before every command.
func (a *app) chooseTarget(cmd *cobra.Command, _ []string) error {
	address, err := a.serverAddress(cmd)
	if err != nil {
		return err
	}
	if address == "" {
		takesNoProject := cmd.Annotations[onlyLocalKey] != "" || cmd.Annotations[readsCheckoutKey] != ""
		if a.flags.project != "" && takesNoProject {
			return usageError(cmd, "--project names a project on a server; "+
				"without --server, this command reads the checkout that you are in")
		}
		return nil
	}
	// The commands that the output suggests need the flag only if this command had it.
	a.out.Server = a.flags.server
	a.errs.Server = a.flags.server
	client, err := remote.New(address, os.Getenv("SLUICE_TOKEN"))
	if err != nil {
		return err
	}
	a.target = &serverTarget{client: client, address: address, flags: &a.flags}
	return nil
}

// serverAddress returns the address of the server that a command acts on, or "" for this machine.
func (a *app) serverAddress(cmd *cobra.Command) (string, error) {
	isOnlyLocal := cmd.Annotations[onlyLocalKey] != ""
	if cmd.Flag("server").Changed {
		if isOnlyLocal {
			return "", usageError(cmd, cmd.CommandPath()+" works on this machine, and takes no --server")
		}
		if a.flags.server == "" {
			return "", usageError(cmd, "--server is empty")
		}
		return a.flags.server, nil
	}
	isCobrasOwn := cmd.Name() == "help" || cmd.Parent() == nil || cmd.Parent().Name() == "completion"
	if isOnlyLocal || isCobrasOwn {
		return "", nil
	}
	return os.Getenv("SLUICE_SERVER"), nil
}
