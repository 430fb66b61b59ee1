package projects

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Effective is the version of a served workflow that runs. It is the tip's or, if that has mistakes, the last valid version.
type Effective struct {
	*pin.Version
	// Commit is the latest at which the workflow's file had no mistakes.
	Commit string
	// Problems are the mistakes at the tip.
	Problems yamldoc.Diagnostics
	// IsIncompatible is set if a last valid version does not fit the newer project file or policies.
	// It then keeps its triggers, but cannot run.
	IsIncompatible bool
}

// Effective returns the version of a workflow that runs. Its Version is nil if there is none.
func (p *Project) Effective(ctx context.Context, name string) (Effective, error) {
	version, err := p.Tip.version(name)
	problems, isBroken := errors.AsType[yamldoc.Diagnostics](err)
	if !isBroken || p.Tip.service == nil {
		return Effective{Version: version, Commit: p.Tip.Commit, Problems: problems}, err
	}
	last, commit, err := p.Tip.service.lastValid(ctx, p.Key(), name)
	if errors.Is(err, ErrNeverRead) {
		return Effective{Problems: problems}, problems
	}
	if err != nil {
		return Effective{Problems: problems}, err
	}
	effective := Effective{Commit: commit, Problems: problems}
	effective.Version, err = p.Tip.withNewerRules(last)
	if err != nil {
		effective.Version = last
		effective.IsIncompatible = true
	}
	return effective, nil
}

// lastValid returns the last valid version of a workflow that a server has stored, and its commit.
func (svc *Service) lastValid(ctx context.Context, project, workflow string) (_ *pin.Version, commit string, _ error) {
	stored, err := svc.Store.LastValidVersions(ctx, project, usertext.Storable(workflow))
	if err != nil {
		return nil, "", err
	}
	if len(stored) == 0 {
		return nil, "", ErrNeverRead
	}
	last := stored[0]
	version, err := svc.Version(ctx, &flow.Origin{ID: workflow, File: last.File, Version: flow.Version{Digest: last.Version}})
	return version, last.CommitID, err
}

// withNewerRules loads an old version with the tip's project file and the tip's policies.
// Where either of those has mistakes, the old version's own stand in.
func (t *Tip) withNewerRules(old *pin.Version) (*pin.Version, error) {
	isInGroup := map[string]func(name string) bool{
		templates.PoliciesDir: func(name string) bool { return path.Dir(name) == templates.PoliciesDir },
		templates.ProjectDir: func(name string) bool {
			return path.Dir(name) == templates.ProjectDir && templates.NameOf(name) == "project"
		},
	}
	// These lie over the tip's files. Nil hides a file of the tip.
	overlay := map[string][]byte{}
	for name, text := range old.Files {
		overlay[name] = []byte(text)
	}
	loader, _, openErr := pin.Open(t)
	for dir, isRule := range isInGroup {
		isMistakeInRule := func(problem yamldoc.Diagnostic) bool { return isRule(problem.File) }
		if openErr == nil && !slices.ContainsFunc(loader.Problems(), isMistakeInRule) {
			maps.DeleteFunc(overlay, func(name string, _ []byte) bool { return isRule(name) })
			continue
		}
		newer, _ := t.List(dir) // A folder that cannot be listed fails the loading below.
		for _, name := range newer {
			if _, wasThere := overlay[name]; isRule(name) && !wasThere {
				overlay[name] = nil
			}
		}
	}
	return pin.Load(templates.Overlay{Source: t, Files: overlay}, old.Entry.Workflow.File.Path, true)
}

// saveLastValidVersions stores what is in force at a project's tip, and returns it by name. It reports whether the tip has no mistakes.
func (svc *Service) saveLastValidVersions(ctx context.Context, p *Project) (all map[string]Effective, isValid bool, err error) {
	files, err := p.Tip.List(templates.WorkflowsDir)
	if err != nil {
		return nil, false, err
	}
	earlier, err := svc.Store.LastValidVersions(ctx, p.Key(), "")
	if err != nil {
		return nil, false, err
	}
	isStored := map[string]bool{}
	for _, row := range earlier {
		isStored[row.Version] = true
	}
	all = map[string]Effective{}
	isValid = true
	var rows []store.LastValidVersion
	for _, file := range files {
		name := templates.NameOf(file)
		effective, err := p.Effective(ctx, name)
		if err != nil && !errors.As(err, new(yamldoc.Diagnostics)) {
			return nil, false, err
		}
		isValid = isValid && effective.Problems == nil
		if effective.Version == nil {
			continue
		}
		row := store.LastValidVersion{
			Workflow: name,
			File:     effective.Entry.Workflow.File.Path,
			Version:  effective.Digest,
			CommitID: effective.Commit,
		}
		if !isStored[effective.Digest] {
			row.Files = effective.Files
		}
		all[name] = effective
		rows = append(rows, row)
	}
	return all, isValid, svc.Store.SetLastValidVersions(ctx, p.Key(), rows)
}

// InForce is the workflows that run for a project at one commit of its tracked branch.
type InForce struct {
	Commit    string
	Workflows map[string]Effective
	// IsValid says that no workflow has mistakes at Commit.
	IsValid bool
}

// RecordTip stores which workflows and schedules are in force at a project's tip.
func (svc *Service) RecordTip(ctx context.Context, project projectref.Project, p *Project) (InForce, error) {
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
	svc.recordBadges(project.Path, p, inForce)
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
	version, _, err := svc.lastValid(ctx, project, workflow)
	if err != nil {
		return nil, err
	}
	return version.Entry.Workflow, nil
}
