package steps

import (
	"cmp"
	"slices"
	"strings"

	"sluice/engine/containers"
	"sluice/engine/flow"
	"sluice/engine/proc"
)

// Resolved is a step's equipment once its tools are installed and its images are pulled. Package equip fills it in.
type Resolved struct {
	Tools Toolset
	// Image is nil for a step that runs in no container.
	Image    *containers.Image
	Services []ResolvedService
}

// Toolset is the installed toolchains of a step or a service.
type Toolset struct {
	// Versions holds the exact version of each, by name.
	Versions map[string]string
	// Dirs lists the folders that hold their files, and Path those that go first on PATH.
	Dirs, Path []string
	// Variables holds what else their programs need, as NAME=value.
	Variables []string
}

// ResolvedService is a service with its tools or its image.
type ResolvedService struct {
	flow.Service
	Toolset Toolset
	// Pulled is nil for a service that is a process.
	Pulled *containers.Image
}

// Used returns the exact versions and digests, as a step's result has them.
func (r Resolved) Used() flow.Used {
	used := flow.Used{Tools: r.Tools.Versions}
	if r.Image != nil {
		used.Image = r.Image.String()
	}
	for _, service := range r.Services {
		if service.Pulled == nil {
			continue
		}
		if used.ServiceImages == nil {
			used.ServiceImages = map[string]string{}
		}
		used.ServiceImages[service.Name] = service.Pulled.String()
	}
	return used
}

// Apply returns an environment with the toolchains in it. They come last, so that no other variable can lead to another version.
func (t Toolset) Apply(env []string) []string {
	if len(t.Versions) == 0 {
		return env
	}
	rest := cmp.Or(proc.Variables(env)["PATH"], proc.DefaultPath)
	path := "PATH=" + strings.Join(t.Path, ":") + ":" + rest
	return slices.Concat(env, t.Variables, []string{path})
}
