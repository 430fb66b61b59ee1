package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sluice/expr/suggest"
)

func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nusage: %s", problem, cmd.UseLine())
}

// refuseEmpty keeps an unset shell variable from quietly turning into a flag's default.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		flag := cmd.Flag(name)
		value := flag.Value.String()
		if flag.Changed && (value == "" || value == "[]") {
			return usageError(cmd, "--"+name+" is empty")
		}
	}
	return nil
}

// arguments checks the count of a command's arguments against their names. Names in brackets are optional.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return usageError(cmd, fmt.Sprintf("unexpected argument %q", args[len(names)]))
		}
		if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
			return usageError(cmd, names[len(args)]+" is missing")
		}
		return nil
	}
}

// parentCommand groups subcommands. On its own it is a usage error, where cobra would print help and succeed.
func parentCommand(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name + " COMMAND", Short: short, Args: cobra.ArbitraryArgs}
	parent.AddCommand(subcommands...)
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, subcommand := range subcommands {
			names = append(names, subcommand.Name())
		}
		if len(args) == 0 {
			return usageError(cmd, "a command is missing; choose from: "+strings.Join(names, ", "))
		}
		return usageError(cmd, fmt.Sprintf("unknown command %q; %s", args[0], suggest.Hint(args[0], names)))
	}
	return parent
}

// optionalArgument returns an argument by its index, or a default if it was left out.
func optionalArgument(args []string, index int, fallback string) string {
	if index < len(args) {
		return args[index]
	}
	return fallback
}
