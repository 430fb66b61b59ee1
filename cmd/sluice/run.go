package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sluice/engine/launch"
	"sluice/templates"
)

func (a *app) runCommand() *cobra.Command {
	var start launch.Request
	var params []string
	var how followOptions
	var isDry bool
	cmd := &cobra.Command{
		Use:               "run WORKFLOW",
		Short:             "Run a workflow, by name or path",
		Example:           "  sluice run ci\n  sluice run release --param version=1.4.0 --mode supervised",
		Args:              arguments("WORKFLOW"),
		ValidArgsFunction: completeWorkflows,
		Annotations:       readsCheckout,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "mode", "ref", "key"); err != nil {
				return err
			}
			inputs, err := parseParams(cmd, params)
			if err != nil {
				return err
			}
			start.Workflow = args[0]
			start.Actor = actor()
			start.Inputs = inputs
			if isDry && (how.detach || how.wait || start.Key != "") {
				return usageError(cmd, "--dry-run starts nothing, so --detach, --wait and --key do not go with it")
			}
			if isDry {
				dry, err := a.target.dryRun(ctx, start)
				if err != nil {
					return err
				}
				return a.show(dry, func() { a.out.DryRun(dry) })
			}
			return a.startRun(ctx, start, how)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&params, "param", "p", nil, "an input, as `NAME=VALUE`; a list is a,b or JSON")
	flags.StringVar((*string)(&start.Mode), "mode", "", "supervised, hybrid or autonomous, in place of the workflow's `mode`")
	flags.StringVar(&start.Ref, "ref", "", "start the worktree at this branch, tag or `commit`, not from the checkout as it stands")
	flags.BoolVar(&start.NoReuse, "no-reuse", false, "run every step with sources, even if an earlier run has its result")
	flags.StringVar(&start.Meta, "meta", "", "a `note` to keep with the run")
	flags.StringVar(&start.Key, "key", "", "start once: a second start with this `key` follows the first run")
	flags.BoolVar(&isDry, "dry-run", false, "print what would run and where it would ask, and run nothing")
	how.addFlags(cmd)
	completeFlag(cmd, "mode", templates.Mode("").Choices())
	return cmd
}

// startRun checks what it can before anything is stored, and then starts a run and follows it.
func (a *app) startRun(ctx context.Context, request launch.Request, how followOptions) error {
	start, err := a.target.prepareRun(ctx, request)
	if err != nil {
		return err
	}
	if err := a.open(ctx, how); err != nil {
		return err
	}
	f := a.newFollower(how)
	run, isNew, err := start()
	if err != nil {
		return err
	}
	if isNew {
		return f.followFromStart(ctx, run.ID)
	}
	a.progress().Printf("The key %q belongs to run %s.\n", request.Key, run.ID)
	if err := f.watchFromNow(ctx, run.ID); err != nil {
		return err
	}
	return f.follow(ctx)
}

func parseParams(cmd *cobra.Command, params []string) (map[string]any, error) {
	inputs := map[string]any{}
	for _, param := range params {
		name, value, ok := strings.Cut(param, "=")
		if _, twice := inputs[name]; twice {
			return nil, usageError(cmd, fmt.Sprintf("--param %s is given twice; write a list as %[1]s=a,b", name))
		}
		if !ok {
			return nil, usageError(cmd, fmt.Sprintf("--param %.80q is not NAME=VALUE", param))
		}
		inputs[name] = value
	}
	return inputs, nil
}
