package projects

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Effective is the version of a served workflow that runs.
type Effective struct {
	*pin.Version
	// Commit is where its file was last without mistakes, and problems are those at the tip.
	Commit   string
	Problems yamldoc.Diagnostics
	// IsIncompatible is set if it does not fit the newer project file or policies. It then keeps its triggers, and cannot run.
	IsIncompatible bool
}

// Effective returns a workflow as it is at the tip or, if that has mistakes, its last good version.
func (p *Project) Effective(ctx context.Context, name string) (Effective, error) {
	version, err := p.Tip.version(name)
	problems, isBroken := errors.AsType[yamldoc.Diagnostics](err)
	if !isBroken || p.Tip.service == nil {
		return Effective{version, p.Tip.Commit, problems, false}, err
	}
	standings, readErr := p.Tip.service.Store.LastValidVersions(ctx, p.Key(), name)
	if readErr != nil || len(standings) == 0 {
		return Effective{Problems: problems}, cmp.Or(readErr, err)
	}
	last := standings[0]
	version, err = p.Tip.service.Version(ctx, &flow.Origin{ID: name, File: last.File, Version: flow.Version{Digest: last.Version}})
	if err != nil {
		return Effective{Problems: problems}, err
	}
	version, unfit := p.Tip.underNewerRules(version)
	return Effective{version, last.CommitID, problems, unfit != nil}, nil
}

// underNewerRules gives an old version the project file and the policies of the tip, each if it is sound.
// If it does not fit them, it comes back as it was, with the reason why it must not run.
func (t *Tip) underNewerRules(old *pin.Version) (version *pin.Version, unfit error) {
	isPolicy := func(name string) bool { return path.Dir(name) == templates.PoliciesDir }
	isSettings := func(name string) bool {
		return path.Dir(name) == templates.ProjectDir && templates.NameOf(name) == "project"
	}
	files := map[string][]byte{}
	for name, text := range old.Files {
		files[name] = []byte(text)
	}
	loader, _, err := pin.Open(t)
	for dir, isRule := range map[string]func(string) bool{templates.PoliciesDir: isPolicy, templates.ProjectDir: isSettings} {
		if err == nil && !slices.ContainsFunc(loader.Problems(), func(problem yamldoc.Diagnostic) bool { return isRule(problem.File) }) {
			maps.DeleteFunc(files, func(name string, _ []byte) bool { return isRule(name) })
			continue
		}
		newer, _ := t.List(dir) // What cannot be listed makes the version unfit below.
		for _, name := range newer {
			if _, wasThere := files[name]; isRule(name) && !wasThere {
				files[name] = nil
			}
		}
	}
	if version, unfit = pin.Load(templates.Overlay{Source: t, Files: files}, old.Entry.Workflow.File.Path, true); unfit != nil {
		return old, unfit
	}
	return version, nil
}

// saveLastValidVersions stores what is in force at a project's tip, and returns it by name, with whether the tip is without mistakes.
func (svc *Service) saveLastValidVersions(ctx context.Context, p *Project) (all map[string]Effective, isSound bool, err error) {
	files, err := p.Tip.List(templates.WorkflowsDir)
	earlier, readErr := svc.Store.LastValidVersions(ctx, p.Key(), "")
	if err = errors.Join(err, readErr); err != nil {
		return nil, false, err
	}
	stored := map[string]bool{}
	all, isSound = map[string]Effective{}, true
	for _, standing := range earlier {
		stored[standing.Version] = true
	}
	var standings []store.LastValidVersion
	for _, file := range files {
		name := templates.NameOf(file)
		current, err := p.Effective(ctx, name)
		if _, isBroken := errors.AsType[yamldoc.Diagnostics](err); err != nil && !isBroken {
			return nil, false, err
		}
		if isSound = isSound && current.Problems == nil; current.Version == nil {
			continue
		}
		standing := store.LastValidVersion{Workflow: name, File: current.Entry.Workflow.File.Path, Version: current.Digest, CommitID: current.Commit}
		if !stored[current.Digest] {
			standing.Files = current.Files
		}
		all[name], standings = current, append(standings, standing)
	}
	return all, isSound, svc.Store.SetLastValidVersions(ctx, p.Key(), standings)
}

// InForce is the workflows that run for a project at one commit of its tracked branch.
type InForce struct {
	Commit    string
	Workflows map[string]Effective
	// IsValid says that no workflow has mistakes at Commit.
	IsValid bool
}

// RecordTip stores which workflows and schedules are in force at a project's tip.
func (svc *Service) RecordTip(ctx context.Context, project store.Project, p *Project) (InForce, error) {
	workflows, isValid, err := svc.saveLastValidVersions(ctx, p)
	if err != nil {
		return InForce{}, err
	}
	inForce := InForce{Commit: p.Tip.Commit, Workflows: workflows, IsValid: isValid}
	latest, err := svc.AtLocalTip(ctx, project)
	if err != nil {
		return InForce{}, err
	}
	// The branch has moved meanwhile, and another server may have stored the newer schedules already.
	if latest.Tip.Commit != p.Tip.Commit {
		return inForce, nil
	}
	lines := map[store.ScheduleKey]string{}
	for name, workflow := range workflows {
		for _, schedule := range workflow.Entry.Workflow.On.Schedule {
			lines[store.ScheduleKey{Project: project.Path, Workflow: name, ID: schedule.ID}] = schedule.Line
		}
	}
	return inForce, svc.Store.SetSchedules(ctx, project.Path, lines, svc.Now())
}

// ErrNeverRead says that no server has stored a valid version of a workflow yet.
var ErrNeverRead = errors.New("no server has read the workflow yet")

// LastValidWorkflow returns a workflow as a server last stored it, for while its project cannot be read.
func (svc *Service) LastValidWorkflow(ctx context.Context, project, workflow string) (*templates.Workflow, error) {
	stored, err := svc.Store.LastValidVersions(ctx, project, usertext.Storable(workflow))
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, ErrNeverRead
	}
	version, err := svc.Version(ctx, &flow.Origin{ID: workflow, File: stored[0].File, Version: flow.Version{Digest: stored[0].Version}})
	if err != nil {
		return nil, err
	}
	return version.Entry.Workflow, nil
}
