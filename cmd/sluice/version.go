package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is stamped in by make dist.
var release string

// version returns the release, or else what the Go tool stamped into the binary: a tag, or a date and a commit.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "dev"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "version",
		Short:       "Print the version",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.show(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform}, func() {
				a.out.Printf("sluice %s (%s, %s)\n", version(), runtime.Version(), platform)
			})
		},
	}
}
