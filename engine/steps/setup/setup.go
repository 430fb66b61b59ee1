// Package setup runs the project's setup command, which makes a new worktree ready for steps.
//
// Setup is not a node. It has a log, a time limit and a runtime as an attempt does, but no inputs, secrets or outputs.
package setup

import (
	"context"
	"errors"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/equip"
	"sluice/templates"
)

// TimeLimit is how long setup may take.
const TimeLimit = templates.DefaultTimeout

// Prepare logs some notes about a new worktree. It then runs the project's setup, if there is one.
func Prepare(ctx context.Context, env steps.Env, notes []string, mustIsolate bool) error {
	work := func(ctx context.Context, x *steps.Execution) (flow.Result, error) {
		for _, note := range notes {
			x.Logf("%s", note)
		}
		return Run(ctx, x, mustIsolate)
	}
	result, err := env.Execute(ctx, flow.PrepareStep, steps.Timeout(TimeLimit), work)
	if err != nil {
		return err
	}
	if result.Outcome != templates.Success {
		return errors.New("setup failed: " + result.Reason)
	}
	return nil
}

// Run runs the project's setup, if there is one, as a part of a step that is under way.
func Run(ctx context.Context, x *steps.Execution, mustIsolate bool) (result flow.Result, err error) {
	if x.Version.Entry.Project.Setup == nil {
		return flow.Result{Outcome: templates.Success}, nil
	}
	if !x.Version.HasSources() || x.Workspace.Kind != templates.Worktree {
		return run(ctx, x, mustIsolate)
	}
	defer x.Reusing.ForgetFacts()
	problem := x.Workspace.Sources().NoteSetup(context.WithoutCancel(ctx), func() { result, err = run(ctx, x, mustIsolate) })
	if problem != nil && err == nil {
		return steps.Failure("%v", problem), nil
	}
	return result, err
}

func run(ctx context.Context, x *steps.Execution, mustIsolate bool) (flow.Result, error) {
	command := x.Version.Entry.Project.Setup
	if x.SetupProblem != nil {
		return steps.Failure("%v", x.SetupProblem), nil
	}
	tools, err := equip.Tools(ctx, x, x.SetupTools)
	if ctx.Err() != nil {
		return steps.Stopped, nil
	}
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	session, err := x.OpenSession(steps.SessionConfig{MustIsolate: mustIsolate, Tools: tools, Variables: x.BaseVariables()})
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	defer session.Close()
	spec := steps.Spec{Name: "setup", Script: command.Script, Stdout: x.Log}
	for _, arg := range command.Args {
		spec.Args = append(spec.Args, arg.Source.Text)
	}
	return x.WithinResources(ctx, templates.Resources{}, func(ctx context.Context) (flow.Result, error) {
		return steps.RunProcess(ctx, session, spec)
	})
}
