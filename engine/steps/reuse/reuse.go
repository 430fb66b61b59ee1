// Package reuse runs the steps that declare sources, or takes over the result of an earlier run.
//
// Such a step runs in a folder that holds only its sources (folder.go). So its result follows from a known list of inputs,
// whose digest is its key (inputs.go). If a run that was at least as trusted has a result under that key, the step does not run
// (results.go). Otherwise it says which input differs from its last success (why.go).
//
// The steps of a group with sources share one folder. Before one of them runs, the earlier ones that were reused run after all,
// since it needs what they leave there.
package reuse

import (
	"context"
	"fmt"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/workspace/sources"
)

// step is an attempt of a step with sources.
type step struct {
	*steps.Attempt
	listing *sources.Listing
	files   sources.Selection
	setup   sources.SetupFiles
	inputs  inputs
}

// OnSources is the wrapper that runs a step with sources in its folder, unless it can take over an earlier result.
// The wrappers around it see the step's artifacts appear in the workspace, as if the step had run there.
func OnSources(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if a.Reuse == nil {
			return next.Run(ctx, a)
		}
		s, err := newStep(ctx, a)
		if ctx.Err() != nil {
			return steps.Stopped, nil //nolint:nilerr // A step that was stopped has no outcome.
		}
		if err != nil {
			return a.NotStarted(err), nil
		}
		why := s.whyNotTried()
		if why == "" {
			var result flow.Result
			if result, why, err = s.takeOver(ctx); err != nil || why == "" {
				return result, err
			}
		}
		result, err := s.run(ctx, next)
		result.WhyRan = steps.Storable(a.Masker.Text(why))
		return result, err
	})
}

func newStep(ctx context.Context, a *steps.Attempt) (*step, error) {
	listing, err := a.Workspace.Sources().Listing(ctx, a.Tree)
	if err != nil {
		return nil, fmt.Errorf("listing its sources: %w", err)
	}
	s := &step{Attempt: a, listing: listing, files: listing.Select(a.Action.Sources)}
	// A misspelt path would otherwise go unnoticed for as long as the step passes without those files.
	if len(s.files.Unmatched) > 0 {
		return nil, fmt.Errorf("sources: the run's files have no %s; a file that git ignores cannot be a source", s.files.Unmatched[0])
	}
	if len(s.files.Files) == 0 {
		return nil, fmt.Errorf("sources: no file matches %.200s", a.Action.Sources)
	}
	if s.setup, err = s.setupFiles(); err != nil {
		return nil, fmt.Errorf("reading what setup made: %w", err)
	}
	s.inputs, err = s.gatherInputs(ctx)
	return s, err
}

// whyNotTried says why the step does not even look for a result, or returns "".
func (s *step) whyNotTried() string {
	switch {
	case s.Reuse.Never != "":
		return s.Reuse.Never + ", so it is never reused"
	case s.Origin.NoReuse:
		return "the run was started without reuse"
	default:
		return ""
	}
}
