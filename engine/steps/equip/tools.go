package equip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/engine/steps"
	"sluice/engine/steps/runtimes"
	"sluice/engine/toolchains"
	"sluice/templates"
)

// Tools returns the toolchains with the given versions, by name. It installs those that the project does not have on this machine.
func Tools(ctx context.Context, x *steps.Execution, wanted map[string]string) (steps.Toolset, error) {
	if len(wanted) == 0 {
		return steps.Toolset{}, nil
	}
	store := toolchains.Store(x.Home.Toolchains(x.Origin.Project))
	set := steps.Toolset{Versions: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		request := toolchains.Request{Name: name, Version: wanted[name]}
		toolchain, isInstalled := store.Find(request)
		if !isInstalled {
			var err error
			toolchain, err = install(ctx, x, store, request)
			if err != nil {
				return steps.Toolset{}, fmt.Errorf("%s %s could not be installed: %w", name, request.Version, err)
			}
		}
		set.Versions[name] = toolchain.Version
		set.Dirs = append(set.Dirs, toolchain.Dir)
		set.Path = append(set.Path, toolchain.Path...)
		set.Variables = append(set.Variables, toolchain.Variables...)
	}
	return set, nil
}

func install(
	ctx context.Context, x *steps.Execution, store toolchains.Store, request toolchains.Request,
) (toolchain toolchains.Toolchain, err error) {
	program, err := toolchains.FindMise(x.Environ)
	if err != nil {
		return toolchain, err
	}
	installer := toolchains.Mise{Program: program, Environ: x.Environ, MayUseToken: !isRestricted(x), Run: runnerFor(x)}
	x.Logf("Installing %s %s.", request.Name, request.Version)
	err = fetch(ctx, x, func(ctx context.Context) error {
		toolchain, err = store.Install(ctx, installer, request)
		return err
	})
	return toolchain, err
}

// runnerFor runs the installer as a process of the step, so that it is stopped with the step.
// What it prints goes to the step's log only if it fails. Otherwise that is advice for a person who uses mise directly.
func runnerFor(x *steps.Execution) toolchains.Runner {
	return func(ctx context.Context, command toolchains.Command) error {
		session, err := runtimes.OpenInstaller(x, command)
		if err != nil {
			return err
		}
		defer session.Close()
		var printed bytes.Buffer
		result, err := steps.RunProcess(ctx, session, steps.Spec{Args: command.Args, Stdout: command.Stdout, Stderr: &printed})
		if err != nil {
			return err
		}
		if result.Outcome != templates.Success {
			fmt.Fprint(x.Log, printed.String())
			return errors.New(result.Reason)
		}
		return nil
	}
}
