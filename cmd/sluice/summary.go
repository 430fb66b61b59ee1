package main

import (
	"context"

	"sluice/cmd/sluice/screen"
	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/runs"
)

// runReporter prints how a run stands, with the logs and diffs that go with that.
type runReporter struct {
	*output
	runs  runsService
	diffs diffsService
}

// newReporter needs the backend to be open.
func (a *app) newReporter() runReporter {
	return runReporter{output: a.output, runs: a.backend.Runs, diffs: a.backend.Diffs}
}

// onlyStat is the limit with which a diff has its summary and next to none of its lines.
const onlyStat = 1

// summarize prints what a run waits for or why it failed, and what to type next.
func (r runReporter) summarize(ctx context.Context, out *screen.Screen, run *runs.Run) {
	var shownLogs []runs.Log
	if run.Status == flow.Failed {
		failed, err := r.runs.FailedLogs(ctx, run.ID)
		if err != nil {
			r.errs.Error(err)
		}
		shownLogs = out.Tails(failed, r.logOpener(ctx))
	}
	// A run that a failed check has sent to a person, or to a merge that denies it, has failed tests too.
	if run.Status != flow.Succeeded {
		out.FailedTests(run)
	}
	for _, request := range run.Requests {
		out.Printf("\n")
		out.Request(request, r.diffOf(ctx, request, onlyStat))
	}
	out.Printf("\n")
	out.Verdict(run)
	out.Next(screen.NextSteps(run, shownLogs)...)
}

// diffOf returns a request's changes, with up to limit bytes of their lines. If they cannot be read, the summary says why.
func (r runReporter) diffOf(ctx context.Context, request flow.OpenRequest, limit int) diffs.Diff {
	diff, err := r.diffs.OfRequest(ctx, request, limit)
	if err != nil {
		return diffs.Diff{TreeDiff: diffs.TreeDiff{Stat: err.Error()}}
	}
	return diff
}

func (r runReporter) logOpener(ctx context.Context) screen.LogOpener {
	return func(log runs.Log, offset int64) (*runs.Content, error) {
		return r.runs.OpenLog(ctx, log, offset, 0)
	}
}
