package engine

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/simulate"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr/suggest"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Test plays the given test files, by name or path, or all. It stores and runs nothing.
func (p *Project) Test(wanted []string) (*simulate.Report, error) {
	all, err := p.source.List(templates.TestsDir)
	if err != nil {
		return nil, err
	}
	if len(all)+len(wanted) == 0 {
		return nil, refuse("there are no tests in %s; sluice test --from-run RUN writes one from a run", filepath.Join(p.Root, templates.TestsDir))
	}
	var files, names []string
	for _, file := range all {
		names = append(names, templates.NameOf(file))
	}
	for _, name := range wanted {
		file, isFile := p.locate(name)
		i := slices.Index(names, file)
		if !isFile && i < 0 {
			return nil, refuse("there is no test file %q in %s%s", file, templates.TestsDir, suggest.Clause(file, names))
		}
		if !isFile {
			file = all[i]
		}
		files = append(files, file)
	}
	if len(wanted) == 0 {
		files = all
	}
	report, err := simulate.Test(p.source, files, len(wanted) == 0)
	if problems, ok := errors.AsType[yamldoc.Diagnostics](err); ok {
		err = p.forUser(problems)
	}
	return report, err
}

// DryRun plays the run with every step succeeding and every request approved.
func (plan *Plan) DryRun(now time.Time) (*simulate.DryRun, error) {
	dry, err := simulate.Dry(plan.version.Entry, plan.origin, now)
	if err != nil {
		return nil, Refusal(err.Error())
	}
	dry.Obstacle = strings.Join(plan.lackingCapabilities(), "\n")
	return dry, nil
}

// RecordedCase is a test file that plays a run again.
type RecordedCase struct {
	// File is where it belongs in the project.
	File string `json:"file"`
	Text string `json:"text"`
	// Passes is set if it does so on the version that the run had.
	Passes bool `json:"passes"`
}

// RecordCase turns a run that has ended, or waits for a person, into a test.
func (e *Engine) RecordCase(ctx context.Context, id string) (*RecordedCase, error) {
	if _, err := e.straighten(ctx, id); err != nil {
		return nil, err
	}
	state, err := e.store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	origin, status := &state.Origin, state.Run.Status
	switch {
	case origin.Parent != nil:
		return nil, refuse("run %s was called by another; make the case from run %s", id, origin.Root())
	case origin.From != nil:
		return nil, refuse("run %s was rewound from a snapshot, and a case starts from the beginning", id)
	case path.Dir(origin.File) != templates.WorkflowsDir:
		return nil, refuse("run %s is of %s, and a case tests a workflow in %s", id, origin.File, templates.WorkflowsDir)
	case !status.IsFinal() && status != flow.WaitingApproval && status != flow.NeedsHuman:
		return nil, refuse("run %s is %s; make the case once it has ended, or waits for a decision", id, status)
	}
	version, err := e.version(ctx, origin)
	if err != nil {
		return nil, err
	}
	masker, err := e.masker(ctx, origin.Project)
	if err != nil {
		return nil, err
	}
	history := simulate.History{Version: version}
	history.Events = func(run string) (events []flow.Event, err error) {
		err = e.eventsUpTo(ctx, run, 0, store.EventFilter{}, func(event flow.Event) { events = append(events, event) })
		return events, err
	}
	history.Diff = func(from, to string) (policies.Change, error) {
		change, err := e.changeBetween(ctx, origin, from, to)
		if err != nil {
			return change, refuse("what the run's steps changed can no longer be read: %v", err)
		}
		for _, names := range [][]string{change.Files, change.Deleted, change.WeakenedTests} {
			for i, name := range names {
				names[i] = masker.Text(name)
			}
		}
		return change, nil
	}
	recorded := &RecordedCase{File: path.Join(templates.TestsDir, origin.Workflow+"-"+id+".yaml")}
	recorded.Text, recorded.Passes, err = simulate.Record(history, id)
	return recorded, err
}

// changeBetween compares two trees of a run.
func (e *Engine) changeBetween(ctx context.Context, origin *flow.Origin, from, to string) (policies.Change, error) {
	repo, err := e.repositoryWith(ctx, origin.Project, origin.ID, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	diff, err := repo.Diff(ctx, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	weakened, err := workspace.WeakenedTests(ctx, repo, from, to, diff)
	return policies.Change{Files: diff.Files, Deleted: diff.Deleted, WeakenedTests: weakened, Lines: diff.Lines}, err
}
