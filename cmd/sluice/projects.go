package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sluice/engine/projects"
)

func (a *app) projectsCommand() *cobra.Command {
	track := a.projectCommand("track NAME BRANCH", "Read a project's workflows from another branch", arguments("NAME", "BRANCH"),
		func(ctx context.Context, args []string) (projects.Served, error) {
			return a.backend.Projects.TrackBranch(ctx, owner(), args[0], args[1])
		})
	fetch := a.projectCommand("fetch NAME", "Fetch a remote project now", arguments("NAME"),
		func(ctx context.Context, args []string) (projects.Served, error) {
			return a.backend.Projects.FetchByName(ctx, args[0])
		})
	credential := a.projectCommand("credential NAME", "Replace a remote project's token or key, read from standard input",
		arguments("NAME"),
		func(ctx context.Context, args []string) (projects.Served, error) {
			value, err := a.readCredential("-")
			if err != nil {
				return projects.Served{}, err
			}
			return a.backend.Projects.SetCredential(ctx, owner(), args[0], value)
		})
	hostAccess := a.projectCommand("host-access NAME on|off", "Let a project's steps run outside the sandbox, or stop that",
		arguments("NAME", "on|off"),
		func(ctx context.Context, args []string) (projects.Served, error) {
			if args[1] != "on" && args[1] != "off" {
				return projects.Served{}, fmt.Errorf("host access is on or off, not %.80q", args[1])
			}
			return a.backend.Projects.SetHostAccess(ctx, owner(), args[0], args[1] == "on")
		})
	return parentCommand("projects", "Choose the repositories that a server serves",
		a.projectsListCommand(), a.projectsAddCommand(), track, hostAccess, fetch, credential,
		a.projectsMoveCommand(), a.projectsHookCommand(), a.projectsRemoveCommand())
}

func (a *app) projectsAddCommand() *cobra.Command {
	var wanted projects.AddRequest
	var credentialFile string
	add := a.projectCommand("add [PATH_OR_URL]", "Register a remote, or the repository that a path is in", arguments("[PATH_OR_URL]"),
		func(ctx context.Context, args []string) (project projects.Served, err error) {
			wanted.Path, err = a.target.repositoryLocation(optionalArgument(args, 0, "."))
			if err != nil {
				return project, err
			}
			if credentialFile != "" {
				if wanted.Credential, err = a.readCredential(credentialFile); err != nil {
					return project, err
				}
			}
			return a.backend.Projects.Add(ctx, owner(), wanted)
		})
	add.Example = "  sluice projects add git@example.com:team/shop.git --credential deploy_key"
	add.Flags().StringVar(&credentialFile, "credential", "",
		"a `file` with the remote's token or private SSH key, or - for standard input")
	add.Flags().StringVar(&wanted.Name, "name", "", "the project's name (default: the folder's)")
	add.Flags().StringVar(&wanted.Branch, "branch", "", "the tracked branch (default: the project file's, else the repository's own)")
	add.Flags().BoolVar(&wanted.HostAccess, "host-access", false,
		"let its steps run outside the sandbox, with all that the server's user has")
	return add
}

func (a *app) projectsMoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "move NAME_OR_OLD_PATH PATH",
		Short:   "Say that a project is now in another folder, which gets its runs and secrets",
		Example: "  sluice projects move shop /srv/shop\n  sluice projects move ~/old/shop .",
		Args:    arguments("NAME_OR_OLD_PATH", "PATH"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			moved, err := a.moveProject(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			return a.show(moved, func() { a.out.Moved(moved) })
		},
	}
}

func (a *app) moveProject(ctx context.Context, nameOrPath, typed string) (projects.Moved, error) {
	path, err := a.target.repositoryLocation(typed)
	if err != nil {
		return projects.Moved{}, err
	}
	// No name has a slash, or starts with a dot.
	if strings.Contains(nameOrPath, "/") || strings.HasPrefix(nameOrPath, ".") {
		nameOrPath, err = a.target.repositoryLocation(nameOrPath)
		if err != nil {
			return projects.Moved{}, err
		}
	}
	return a.backend.Projects.Move(ctx, owner(), nameOrPath, path)
}

// readCredential reads the named file, or for the name - standard input.
func (a *app) readCredential(name string) (value string, err error) {
	file := os.Stdin
	if name != "-" {
		// The name is not repeated, since it may be the token itself.
		if file, err = os.Open(name); err != nil {
			return "", fmt.Errorf("--credential takes a file, or - for standard input: %w", errors.Unwrap(err))
		}
		defer file.Close()
	}
	value, err = a.readHidden(file, "The token: ")
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(value) == "" {
		return "", errors.New("the credential is empty")
	}
	return value, nil
}

func (a *app) projectsHookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook NAME",
		Short: "Make the secret of a remote project's push webhook, in place of any earlier one",
		Args:  arguments("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			secret, err := a.backend.Triggers.NewPushHook(cmd.Context(), owner(), args[0])
			if err != nil {
				return err
			}
			address := strings.TrimSuffix(a.target.webURL(), "/") + "/api/v1/projects/" + args[0] + "/push"
			return a.show(map[string]string{"url": address, "secret": secret}, func() { a.out.PushHook(address, secret) })
		},
	}
}

// projectChange changes a project as the arguments say, and returns the project.
type projectChange func(ctx context.Context, args []string) (projects.Served, error)

// projectCommand returns a command that changes a project, and shows it.
func (a *app) projectCommand(use, short string, args cobra.PositionalArgs, change projectChange) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		if err := a.open(cmd.Context(), followOptions{}); err != nil {
			return err
		}
		project, err := change(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.show(project, func() { a.out.Projects([]projects.Served{project}) })
	}}
}

func (a *app) projectsListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the registered projects",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			served, err := a.backend.Projects.List(cmd.Context(), owner())
			if err != nil {
				return err
			}
			return a.show(served, func() { a.out.Projects(served) })
		},
	}
}

func (a *app) projectsRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Cancel a project's open runs and goals, and stop serving it; its repository and history stay",
		Args:  arguments("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			open, err := a.backend.Removal.OpenWork(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if err := a.backend.Removal.RemoveProject(cmd.Context(), owner(), args[0]); err != nil {
				return err
			}
			return a.show(map[string]any{"removed": args[0], "stopped": open}, func() { a.out.Removed(args[0], open) })
		},
	}
}
