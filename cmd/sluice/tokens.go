package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"sluice/engine/auth"
	"sluice/server"
)

func (a *app) tokensCommand() *cobra.Command {
	return parentCommand("tokens", "Give people and programs access to a server",
		a.tokensCreateCommand(), a.tokensListCommand(), a.tokensRevokeCommand(), a.tokensLinkCommand())
}

func (a *app) tokensCreateCommand() *cobra.Command {
	var wanted auth.TokenRequest
	cmd := &cobra.Command{
		Use:     "create --role ROLE",
		Short:   "Make a token, and print it once",
		Example: "  export SLUICE_TOKEN=$(sluice tokens create --role operator --name laptop)",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "role", "name", "person", "project", "expires"); err != nil {
				return err
			}
			if wanted.Role == "" {
				return usageError(cmd, "--role is missing; choose from: "+strings.Join(wanted.Role.Choices(), ", "))
			}
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			token, err := a.backend.Auth.CreateToken(cmd.Context(), owner(), wanted)
			if err != nil {
				return err
			}
			return a.show(token, func() {
				a.errs.NewToken(token)
				a.out.Printf("%s\n", token.Secret)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&wanted.Role), "role", "", "viewer, operator, editor or admin")
	flags.StringVar(&wanted.Name, "name", "", "what the token is for, such as laptop")
	flags.StringVar(&wanted.Person, "person", "", "whom it acts as; all of one person's tokens count as that person (default: you)")
	flags.StringSliceVar(&wanted.Projects, "project", nil, "give the role in this `project` only (default: every project)")
	flags.StringVar(&wanted.Expires, "expires", auth.DefaultTokenLife, "how long it lasts, as 12h or 30d")
	flags.BoolVar(&wanted.OnlyMCP, "mcp", false, "make it an agent's token, which works for MCP alone and so decides no request")
	completeFlag(cmd, "role", wanted.Role.Choices())
	return cmd
}

func (a *app) tokensListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the tokens that are in force",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			tokens, err := a.backend.Auth.Tokens(cmd.Context(), owner())
			if err != nil {
				return err
			}
			return a.show(tokens, func() { a.out.Tokens(tokens) })
		},
	}
}

func (a *app) tokensRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME_OR_ID",
		Short: "End a token, and the browser sessions that were made from it",
		Args:  arguments("NAME_OR_ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			token, err := a.backend.Auth.RevokeToken(cmd.Context(), owner(), args[0])
			if err != nil {
				return err
			}
			return a.show(token, func() { a.out.Printf("Revoked %s.\n", token.Name) })
		},
	}
}

func (a *app) tokensLinkCommand() *cobra.Command {
	var base string
	cmd := &cobra.Command{
		Use:         "link",
		Short:       "Print a one-time link that signs a browser in as you, as an admin",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := a.local.openEngine(cmd.Context(), followOptions{})
			if err != nil {
				return err
			}
			secret, err := e.Auth.NewLink(cmd.Context(), owner())
			if err != nil {
				return err
			}
			link := server.LinkURL(strings.TrimSuffix(cmp.Or(base, a.local.webURL()), "/"), secret)
			return a.show(map[string]string{"link": link}, func() { a.out.Printf("%s\n", link) })
		},
	}
	cmd.Flags().StringVar(&base, "url", "", "the server's `address` (default: that of the server that last started here)")
	return cmd
}
