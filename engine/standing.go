package engine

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
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// inForce is the version of a served workflow that runs.
type inForce struct {
	*pin.Version
	// commit is where its file was last without mistakes, and problems are those at the tip.
	commit   string
	problems yamldoc.Diagnostics
	// isUnfit is set if it does not fit the newer project file or policies. It then keeps its triggers, and cannot run.
	isUnfit bool
}

// inForce returns a workflow as it is at the tip or, if that has mistakes, its last good version.
func (p *Project) inForce(ctx context.Context, name string) (inForce, error) {
	version, err := p.tip.version(name)
	problems, isBroken := errors.AsType[yamldoc.Diagnostics](err)
	if !isBroken || p.tip.engine == nil {
		return inForce{version, p.tip.commit, problems, false}, err
	}
	standings, readErr := p.tip.engine.store.LastValidVersions(ctx, p.key(), name)
	if readErr != nil || len(standings) == 0 {
		return inForce{problems: problems}, cmp.Or(readErr, err)
	}
	last := standings[0]
	version, err = p.tip.engine.version(ctx, &flow.Origin{ID: name, File: last.File, Version: flow.Version{Digest: last.Version}})
	if err != nil {
		return inForce{problems: problems}, err
	}
	version, unfit := p.tip.underNewerRules(version)
	return inForce{version, last.CommitID, problems, unfit != nil}, nil
}

// underNewerRules gives an old version the project file and the policies of the tip, each if it is sound.
// If it does not fit them, it comes back as it was, with the reason why it must not run.
func (t *tip) underNewerRules(old *pin.Version) (version *pin.Version, unfit error) {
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

// keepStandings stores what is in force at a project's tip, and returns it by name, with whether the tip is without mistakes.
func (e *Engine) keepStandings(ctx context.Context, p *Project) (all map[string]inForce, isSound bool, err error) {
	files, err := p.tip.List(templates.WorkflowsDir)
	earlier, readErr := e.store.LastValidVersions(ctx, p.key(), "")
	if err = errors.Join(err, readErr); err != nil {
		return nil, false, err
	}
	stored := map[string]bool{}
	all, isSound = map[string]inForce{}, true
	for _, standing := range earlier {
		stored[standing.Version] = true
	}
	var standings []store.LastValidVersion
	for _, file := range files {
		name := templates.NameOf(file)
		current, err := p.inForce(ctx, name)
		if _, isBroken := errors.AsType[yamldoc.Diagnostics](err); err != nil && !isBroken {
			return nil, false, err
		}
		if isSound = isSound && current.problems == nil; current.Version == nil {
			continue
		}
		standing := store.LastValidVersion{Workflow: name, File: current.Entry.Workflow.File.Path, Version: current.Digest, CommitID: current.commit}
		if !stored[current.Digest] {
			standing.Files = current.Files
		}
		all[name], standings = current, append(standings, standing)
	}
	return all, isSound, e.store.SetLastValidVersions(ctx, p.key(), standings)
}
