package authoring

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/simulate"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Test plays the given test files, by name or path, or all. It stores and runs nothing.
func Test(p *projects.Project, wanted []string) (*simulate.Report, error) {
	all, err := p.Source.List(templates.TestsDir)
	if err != nil {
		return nil, err
	}
	if len(all)+len(wanted) == 0 {
		const message = "there are no tests in %s; sluice test --from-run RUN writes one from a run"
		return nil, errs.Refusef(message, filepath.Join(p.Root, templates.TestsDir))
	}
	var files, names []string
	for _, file := range all {
		names = append(names, templates.NameOf(file))
	}
	for _, name := range wanted {
		file, isFile := p.Locate(name)
		i := slices.Index(names, file)
		if !isFile && i < 0 {
			return nil, errs.Refusef("there is no test file %q in %s%s", file, templates.TestsDir, suggest.Clause(file, names))
		}
		if !isFile {
			file = all[i]
		}
		files = append(files, file)
	}
	if len(wanted) == 0 {
		files = all
	}
	report, err := simulate.Test(p.Source, files, len(wanted) == 0)
	if problems, ok := errors.AsType[yamldoc.Diagnostics](err); ok {
		err = p.ForUser(problems)
	}
	return report, err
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
func (svc *Service) RecordCase(ctx context.Context, id string) (*RecordedCase, error) {
	if _, err := svc.Runner.Reconcile(ctx, id); err != nil {
		return nil, err
	}
	state, err := svc.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	origin, status := &state.Origin, state.Run.Status
	switch {
	case origin.Parent != nil:
		return nil, errs.Refusef("run %s was called by another; make the case from run %s", id, origin.Root())
	case origin.From != nil:
		return nil, errs.Refusef("run %s was rewound from a snapshot, and a case starts from the beginning", id)
	case path.Dir(origin.File) != templates.WorkflowsDir:
		return nil, errs.Refusef("run %s is of %s, and a case tests a workflow in %s", id, origin.File, templates.WorkflowsDir)
	case !status.IsFinal() && status != flow.WaitingApproval && status != flow.NeedsHuman:
		return nil, errs.Refusef("run %s is %s; make the case once it has ended, or waits for a decision", id, status)
	}
	version, err := svc.Projects.Version(ctx, origin)
	if err != nil {
		return nil, err
	}
	masker, err := svc.Secrets.MaskerOfRun(ctx, origin.Project, origin.ID)
	if err != nil {
		return nil, err
	}
	history := simulate.History{Version: version}
	pushed, err := svc.Diffs.PushedChange(ctx, origin)
	if err != nil {
		return nil, errs.Refusef("what the run's push changed can no longer be read: %v", err)
	}
	for _, name := range pushed.Files {
		history.Pushed = append(history.Pushed, masker.Text(name))
	}
	history.Events = func(run string) (events []flow.Event, err error) {
		err = svc.Runs.EventsUpTo(ctx, run, 0, store.EventFilter{}, func(event flow.Event) { events = append(events, event) })
		return events, err
	}
	history.Diff = func(from, to string) (policies.Change, error) {
		change, err := svc.Diffs.ChangeBetween(ctx, origin, from, to)
		if err != nil {
			return change, errs.Refusef("what the run's steps changed can no longer be read: %v", err)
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
