package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/runner"
	"sluice/templates/yamldoc"
)

// The exit codes.
const (
	exitSucceeded = 0
	exitFailed    = 1
	exitRefused   = 2
	exitWaiting   = 3
)

// exit ends a command that has said all there is to say.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit ", int(e)) }

func main() {
	relaxCollector()
	os.Exit(execute(os.Args[1:]))
}

func execute(args []string) int {
	a := newApp()
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(context.Background())
	err = errors.Join(err, a.local.Close())
	return a.reportError(err, args)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Run the workflows of a git repository, with policies and approvals",
		Long: "Sluice runs the workflows in .sluice/workflows. Start with: sluice demo, or sluice init\n\n" +
			"Exit codes: 0 succeeded; 1 failed, rejected or cancelled; 2 bad usage, an invalid\n" +
			"file or a refused operation; 3 waiting for a person.",
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: a.chooseTarget,
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.asJSON, "json", false, "print one JSON value; progress goes to standard error")
	flags.StringVar(&a.flags.server, "server", "",
		"act on the server at this `URL`, with the token in SLUICE_TOKEN (default: SLUICE_SERVER)")
	flags.StringVar(&a.flags.project, "project", "", "the `name` of a registered project, where there are several")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })

	addGroup(root, "Write workflows:",
		a.initCommand(), a.catalogCommand(), a.validateCommand(), a.testCommand(), a.policyCommand(),
		a.editCommand(), a.importCommand(), a.exportCommand(), a.schemaCommand())
	addGroup(root, "Run them:",
		a.runCommand(), a.approvalsCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.environmentsCommand())
	addGroup(root, "Look at runs:",
		a.runsCommand(), a.statusCommand(), a.reportCommand(), a.logsCommand(), a.eventsCommand(),
		a.resultsCommand(), a.artifactsCommand(), a.snapshotsCommand(), a.checkoutCommand(), a.shellCommand())
	addGroup(root, "Prove what shipped:",
		a.verifyCommand(), a.receiptsCommand(), a.keyCommand(), a.auditCommand())
	addGroup(root, "Look after a project:",
		a.doctorCommand(), a.queueCommand(), a.secretsCommand(), a.gcCommand(), a.backupCommand(), a.restoreCommand())
	addGroup(root, "Serve them:",
		a.demoCommand(), a.serveCommand(), a.workerCommand(), a.workersCommand(), a.projectsCommand(), a.goalsCommand(),
		a.scheduleCommand(), a.triggersCommand(), a.notifyCommand(), a.mcpCommand(), a.tokensCommand())
	root.AddCommand(a.versionCommand(), a.driveCommand(), a.retainCommand())
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// reportError prints an error, and returns the exit code.
func (o *output) reportError(err error, args []string) int {
	if err == nil {
		return exitSucceeded
	}
	if code, ok := errors.AsType[exit](err); ok {
		return int(code)
	}
	report := struct {
		Error       string              `json:"error"`
		Run         string              `json:"run,omitempty"`
		Diagnostics yamldoc.Diagnostics `json:"diagnostics,omitempty"`
	}{Error: err.Error()}
	code := exitRefused
	if problems, ok := errors.AsType[yamldoc.Diagnostics](err); ok {
		o.errs.Diagnostics(problems)
		report.Error = "the files have " + screen.Count(len(problems), "mistake")
		report.Diagnostics = problems
	} else {
		o.errs.Error(err)
	}
	if stopped, ok := errors.AsType[*runner.Stopped](err); ok {
		o.errs.Printf("Its steps have been ended and its history is whole. Once the cause is gone: sluice resume %s\n", stopped.Run)
		code = exitFailed
		report.Run = stopped.Run
	} else if lost, ok := errors.AsType[lostServer](err); ok {
		code = exitFailed
		report.Run = lost.run
	}
	if !o.printedJSON && (o.asJSON || asksForJSON(args)) {
		_ = o.printJSON(report) // The error has been reported on standard error already.
	}
	return code
}

// asksForJSON finds --json on a command line that could not be parsed.
func asksForJSON(args []string) bool {
	for _, arg := range args {
		switch arg {
		case "--json":
			return true
		case "--":
			return false
		}
	}
	return false
}
