package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sluice/engine/secrets"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

func (a *app) secretsCommand() *cobra.Command {
	inProject := func(do func(cmd *cobra.Command, project string, args []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			project, err := a.openProject(cmd.Context())
			if err != nil {
				return err
			}
			if upstream := a.target.upstreamProject(cmd.Context()); upstream != "" {
				a.errs.Printf("This is about the runs of this checkout. "+
					"For those of the server, which follows its remote, add --project %s\n", upstream)
			}
			return do(cmd, project, args)
		}
	}
	set := &cobra.Command{
		Use:     "set NAME",
		Short:   "Store a secret, read from standard input",
		Example: "  sluice secrets set DEPLOY_TOKEN < token.txt",
		Args: func(cmd *cobra.Command, args []string) error {
			// Neither message may repeat what could be the value.
			if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
				return usageError(cmd, "the value is read from standard input, which keeps it out of your shell's history")
			}
			return arguments("NAME")(cmd, args)
		},
		RunE: inProject(func(cmd *cobra.Command, project string, args []string) error {
			value, err := a.readSecret(args[0])
			if err != nil {
				return err
			}
			if err := a.backend.Secrets.Set(cmd.Context(), owner(), project, args[0], value); err != nil {
				return err
			}
			return a.show(map[string]string{"name": args[0]}, func() {
				a.out.Printf("Stored %s. A node gets it with secrets: [%[1]s]\n", args[0])
			})
		}),
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the project's secrets, without their values",
		Args:  arguments(),
		RunE: inProject(func(cmd *cobra.Command, project string, _ []string) error {
			all, err := a.backend.Secrets.List(cmd.Context(), project)
			if err != nil {
				return err
			}
			return a.show(all, func() { a.out.Secrets(all) })
		}),
	}
	remove := &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"delete", "rm"},
		Short:   "Forget a stored secret",
		Args:    arguments("NAME"),
		RunE: inProject(func(cmd *cobra.Command, project string, args []string) error {
			if err := a.backend.Secrets.Remove(cmd.Context(), owner(), project, args[0]); err != nil {
				return err
			}
			return a.show(map[string]string{"name": args[0]}, func() { a.out.Printf("Removed %s.\n", args[0]) })
		}),
	}
	return parentCommand("secrets", "Keep the project's secrets", set, list, remove)
}

func (a *app) readSecret(name string) (string, error) {
	if err := templates.CheckSecretName(name); err != nil {
		return "", err
	}
	return a.readHidden(os.Stdin, "The value of "+name+": ")
}

// readHidden reads a secret value, which a terminal does not echo.
// It refuses what JSON would quietly change on its way to a server. The engine trims the value.
func (a *app) readHidden(file *os.File, prompt string) (value string, err error) {
	var data []byte
	if input := int(file.Fd()); term.IsTerminal(input) {
		a.errs.Printf("%s", prompt)
		data, err = term.ReadPassword(input)
		a.errs.Printf("\n")
	} else {
		data, err = io.ReadAll(io.LimitReader(file, 2*secrets.MaxBytes+4))
	}
	if err != nil {
		return "", fmt.Errorf("reading the value: %w", err)
	}
	text, err := yamldoc.ToText(data)
	if err != nil {
		return "", err
	}
	// A value that is too long has been cut, perhaps within a character. The engine says so.
	if len(text) <= secrets.MaxBytes && !utf8.ValidString(text) {
		return "", errors.New("the value is not UTF-8 text; store it as base64")
	}
	return text, nil
}
