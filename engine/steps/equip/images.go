package equip

import (
	"context"
	"errors"
	"fmt"
	"os"

	"sluice/engine/containers"
	"sluice/engine/home"
	"sluice/engine/steps"
	"sluice/templates"
)

// image returns the image with a name, or nil for no name. A name means the same image in all the steps that one driver runs.
func image(ctx context.Context, x *steps.Execution, name string) (found *containers.Image, err error) {
	if name == "" {
		return nil, nil
	}
	err = fetch(ctx, x, func(ctx context.Context) error {
		found, err = x.Images.Get(ctx, name, func() (*containers.Image, error) { return findImage(ctx, x, name) })
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the image %s cannot be had: %w", name, err)
	}
	return found, nil
}

func findImage(ctx context.Context, x *steps.Execution, name string) (*containers.Image, error) {
	engine, err := containers.Find(x.Environ)
	if err != nil {
		return nil, err
	}
	// The engine's images may have been built here, or pulled with the sign-ins of the user or of another project.
	mayUseMachines := !isRestricted(x)
	if mayUseMachines {
		if local, err := engine.Local(ctx, name); err == nil {
			return local, nil
		}
	}
	x.Logf("Pulling %s.", name)
	credentials := x.Secrets[templates.RegistrySecret]
	if x.Origin.Withholds(x.Version.Entry.Project, templates.RegistrySecret) || !mayHaveSecret(x) {
		credentials = ""
	}
	if mayUseMachines && credentials == "" {
		return engine.Pull(ctx, name)
	}
	// After a crash, the scratch folder is removed with the sign-ins in it.
	dir := x.Files.Scratch()
	if err := os.Mkdir(dir, home.Private); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	pulled, err := engine.PullWith(ctx, name, credentials, dir)
	if errors.Is(err, containers.ErrCredentials) {
		return nil, fmt.Errorf("the secret %s: %w", templates.RegistrySecret, err)
	}
	if err != nil && credentials == "" {
		return nil, fmt.Errorf("%w (this run has no sign-in; a private image needs the secret %s)", err, templates.RegistrySecret)
	}
	return pulled, err
}

// mayHaveSecret reports whether the run's code may use the project's sign-ins. That code could copy a private image's files.
func mayHaveSecret(x *steps.Execution) bool {
	origin := x.Origin
	terms := x.Version.Entry.Project.Secrets[templates.RegistrySecret]
	return !origin.Draft && (!origin.Untrusted || origin.PullRequest != nil || terms.Covers(origin.Branch))
}
