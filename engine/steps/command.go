package steps

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/expr"
	"sluice/templates"
)

// DoesNothingButStart reports whether an attempt has no effect before its process starts, and so can begin before it is stored.
func DoesNothingButStart(launch flow.Launch) bool {
	n := launch.Node
	touchesFiles := n.Consumes != nil || launch.Binding != nil || launch.BuildName != "" || launch.TracksLeftovers
	return n.Kind == templates.KindRun && !touchesFiles && launch.Evidence == nil && !launch.Sandboxed
}

// awaitStored reports whether the process may start.
func (a *attempt) awaitStored(ctx context.Context) (isStored bool) {
	a.clock.aside(func() {
		select {
		case <-a.Stored:
			isStored = true
		case <-ctx.Done():
		}
	})
	return isStored
}

// command runs a script or a list of arguments.
func (a *attempt) command(ctx context.Context) (flow.Result, error) {
	n, outputFile := a.Node, a.files.Output()
	p, err := a.process()
	if err != nil {
		return failure("%v", err), nil
	}
	p.Script = n.Command().Script
	p.Shell = n.Shell
	p.Args = a.Action.Args
	if a.Stored != nil {
		p.Await = a.awaitStored
	}
	if a.Sandboxed {
		scratch := a.files.Scratch()
		defer a.discard(scratch)
		if p.Box, err = a.box(p); err != nil {
			return failure("%v", err), nil
		}
		p.Env = p.Box.Env
		p.ScriptFile = filepath.Join(scratch, "script")
		outputFile = filepath.Join(scratch, "output")
	}
	if n.Kind != "" {
		p.Env = append(p.Env, "SLUICE_OUTPUT="+outputFile)
	}
	earlierReports := stampReports(p.Dir, n.Report)
	result, err := p.Run(ctx)
	written, problem := takeOutputs(outputFile)
	if err != nil || result.Outcome == "" && !isTimeout(ctx) {
		return result, err
	}
	if problem == nil && (written != nil || n.Outputs != nil) {
		result.Outputs, problem = a.parseOutputs(string(written), func(text string) (expr.Values, error) { return n.ParseOutputs([]byte(text)) })
	}
	fail(&result, problem)
	err = a.gather(&result, earlierReports)
	return result, err
}

// discard removes a scratch folder without making the next step wait. It is moved first, since a merge makes several under one name.
func (a *attempt) discard(scratch string) {
	if moved := scratch + rand.Text()[:8]; os.Rename(scratch, moved) == nil {
		a.Tidying.Go(func() { _ = sandbox.RemoveAll(moved) }) // What is left goes with the run's logs.
	}
}

func isTimeout(ctx context.Context) bool {
	_, reached := errors.AsType[*cutoff](context.Cause(ctx))
	return reached
}

// takeOutputs reads the file and removes it, since it is not masked.
func takeOutputs(path string) ([]byte, error) {
	// A step could leave a pipe there, which must not make the run wait, or a link to what it may not read.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	defer os.RemoveAll(path)
	defer file.Close()
	if info, statErr := file.Stat(); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil, errors.New("$SLUICE_OUTPUT is not a regular file")
	}
	return io.ReadAll(io.LimitReader(file, templates.MaxOutputBytes+1))
}
