package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/demo"
	"sluice/engine"
	"sluice/engine/home"
)

func (a *app) demoCommand() *cobra.Command {
	var dir string
	how := serveOptions{
		workOptions: workOptions{drain: 2 * time.Second, endsSteps: true, logLevel: "warn"},
		alwaysLink:  true,
	}
	cmd := &cobra.Command{
		Use:         "demo",
		Short:       "Try Sluice in the browser, on a scratch repository",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if dir == "" {
				if dir, err = os.MkdirTemp("", "sluice-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(dir)
			}
			if dir, err = filepath.Abs(dir); err != nil {
				return err
			}
			repository := filepath.Join(dir, "repository")
			if err := demo.Create(cmd.Context(), repository); err != nil {
				return err
			}
			if !cmd.Flag("listen").Changed && !demo.IsFree(how.Listen) {
				how.Listen = "127.0.0.1:0"
			}
			environ := append(os.Environ(), demo.SitesVariable+"="+filepath.Join(dir, "sites"))
			how.Engine = engine.Config{Home: home.Dir(filepath.Join(dir, "state")), Environ: environ}
			how.Stories = demo.Stories
			how.project = demo.Project
			return a.serve(cmd.Context(), how, repository)
		},
	}
	cmd.Flags().StringVar(&how.Listen, "listen", defaultAddress, "the `address` to listen on; a free port if the default is taken")
	cmd.Flags().StringVar(&dir, "dir", "", "keep the repository and its runs in this `folder`, not in one that is removed at the end")
	return cmd
}
