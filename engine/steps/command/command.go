// Package command executes run and check nodes: a script or a list of arguments, with its outputs, reports and artifacts.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/expr"
	"sluice/templates"
)

// Executor runs a node's command.
type Executor struct{}

// Run implements steps.Executor.
func (Executor) Run(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
	config, err := a.SessionConfig(a.Origin.Inputs)
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	session, err := a.OpenSession(config)
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	defer session.Close()

	outputFile := session.Info().OutputFile
	spec := a.NewSpec()
	spec.Script = a.Node.Command().Script
	spec.Shell = a.Node.Shell
	spec.Args = a.WithAddresses(a.Action.Args)
	spec.Env = []string{"SLUICE_OUTPUT=" + outputFile}
	earlierReports := artifacts.StampReports(a.Workspace.Dir, a.Node.Report)
	result, err := steps.RunProcess(ctx, session, spec)
	// The outputs are taken even after an error, since their file is not masked and must not stay.
	written, problem := takeOutputs(outputFile)
	if err != nil {
		return result, err
	}
	// A step that ran into a limit still leaves its reports and artifacts. A step that the driver stopped leaves none.
	if result.Outcome == "" && !steps.ReachedLimit(ctx) {
		return result, nil
	}
	steps.Fail(&result, problem)
	if problem == nil && (written != nil || a.Node.Outputs != nil) {
		parse := func(text string) (expr.Values, error) { return a.Node.ParseOutputs([]byte(text)) }
		result.Outputs, problem = a.ParseOutputs(string(written), parse)
		steps.Fail(&result, problem)
	}
	err = artifacts.Collect(ctx, a, &result, earlierReports)
	return result, err
}

// takeOutputs reads the file of outputs and removes it. It returns nil if the step wrote none.
func takeOutputs(path string) ([]byte, error) {
	// A step could leave a pipe there, which must not make the run wait, or a link to what the step may not read.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	defer os.RemoveAll(path)
	if err != nil {
		return nil, errNotRegular
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	written, err := io.ReadAll(io.LimitReader(file, templates.MaxOutputBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading $SLUICE_OUTPUT: %w", err)
	}
	return written, nil
}

var errNotRegular = errors.New("$SLUICE_OUTPUT is not a regular file")
