package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/remote"
	"sluice/cmd/sluice/screen"
	"sluice/engine"
	"sluice/expr/suggest"
)

// app is what the commands share.
type app struct {
	out, errs          *screen.Screen
	json, printedJSON  bool
	serverURL, project string
	// backend is one of the two that follow, once it is open.
	backend backend
	engine  *engine.Engine
	server  *remote.Client
}

// progress is where anything but the result goes.
func (a *app) progress() *screen.Screen {
	if a.json {
		return a.errs
	}
	return a.out
}

func (a *app) printJSON(value any) error {
	a.printedJSON = true
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// show prints a result as JSON, or else with text.
func (a *app) show(value any, text func()) error {
	if a.json {
		return a.printJSON(value)
	}
	text()
	return nil
}

// actor is the operating system's user.
func actor() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "uid:" + strconv.Itoa(os.Getuid())
}

func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nusage: %s", problem, cmd.UseLine())
}

// refuseEmpty keeps an unset shell variable from quietly turning into a flag's default.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := cmd.Flag(name); flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "[]") {
			return usageError(cmd, "--"+name+" is empty")
		}
	}
	return nil
}

// arguments checks the count of a command's arguments against their names. Those in brackets are optional.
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

// create writes a YAML file, unless it is there under either ending.
func create(file, text string) error {
	if _, err := os.Lstat(strings.TrimSuffix(file, ".yaml") + ".yml"); err == nil {
		return fs.ErrExist
	}
	if err := os.MkdirAll(filepath.Dir(file), fs.ModePerm); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	return errors.Join(err, out.Close())
}
