package doctor

import (
	"context"
	"maps"
	"slices"

	"sluice/engine/containers"
	"sluice/engine/toolchains"
	"sluice/templates"
)

// CheckEquipment says which programs this machine lacks for a workflow's tools and images. It starts none of them.
// A version that an expression gives may well be installed, so it is left to the step to say that it is not.
func (svc *Service) CheckEquipment(project string, needs templates.Needs) (problems []string) {
	if missing := svc.missingTool(project, needs); missing != "" {
		if _, err := toolchains.FindMise(svc.Environ); err != nil {
			problems = append(problems, missing+" is not installed yet, and "+err.Error())
		}
	}
	if needs.HasImages {
		if _, err := containers.Find(svc.Environ); err != nil {
			problems = append(problems, "a step or a service has an image, and "+err.Error())
		}
	}
	return problems
}

// missingTool names a tool that would have to be installed, or returns "".
func (svc *Service) missingTool(project string, needs templates.Needs) string {
	store := toolchains.Store(svc.Home.Toolchains(project))
	for _, name := range slices.Sorted(maps.Keys(needs.Tools)) {
		for _, version := range needs.Tools[name] {
			if _, isInstalled := store.Find(toolchains.Request{Name: name, Version: version}); !isInstalled {
				return name + " " + version
			}
		}
	}
	return ""
}

// equipmentProblems says what keeps the tools and the images of a project's workflows from working on this machine.
func (svc *Service) equipmentProblems(ctx context.Context, loader *templates.Loader) (problems []string) {
	var hasTools, hasImages bool
	for _, name := range loader.Names() {
		// Mistakes in workflows are for validate to report.
		file, _ := loader.Path(name)
		w, _ := loader.Load(file)
		if w == nil {
			continue
		}
		needs := loader.Project.NeedsOf(w)
		hasTools = hasTools || needs.HasTools
		hasImages = hasImages || needs.HasImages
	}
	if _, err := toolchains.FindMise(svc.Environ); err != nil && hasTools {
		problems = append(problems, "the project has tools, and "+err.Error())
	}
	if !hasImages {
		return problems
	}
	if err := svc.checkEngine(ctx); err != nil {
		problems = append(problems, "the project has images, and they cannot run: "+err.Error())
	}
	return problems
}

func (svc *Service) checkEngine(ctx context.Context) error {
	engine, err := containers.Find(svc.Environ)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return engine.Check(ctx)
}
