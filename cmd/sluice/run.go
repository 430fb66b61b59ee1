package main

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/simulate"
	"sluice/templates"
)

func (a *app) runCommand() *cobra.Command {
	var start launch.Request
	var params []string
	var how following
	var isDry bool
	cmd := &cobra.Command{
		Use:               "run WORKFLOW",
		Short:             "Run a workflow, by name or path",
		Example:           "  sluice run ci\n  sluice run release --param version=1.4.0 --mode supervised",
		Args:              arguments("WORKFLOW"),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			inputs, err := parseParams(cmd, params)
			if err = cmp.Or(refuseEmpty(cmd, "mode", "ref", "key"), err); err != nil {
				return err
			}
			start.Workflow = args[0]
			start.Actor = actor()
			start.Inputs = inputs
			if isDry && (how.detach || how.wait || start.Key != "") {
				return usageError(cmd, "--dry-run starts nothing, so --detach, --wait and --key do not go with it")
			}
			if isDry {
				dry, err := a.dryRun(ctx, start)
				if err != nil {
					return err
				}
				return a.show(dry, func() { a.out.DryRun(dry) })
			}
			begin, err := a.plan(ctx, start)
			if err != nil {
				return err
			}
			if err := a.open(ctx, how); err != nil {
				return err
			}
			f := a.newFollower(how)
			run, isNew, err := begin()
			if err != nil {
				return err
			}
			if !isNew {
				a.progress().Printf("The key %q belongs to run %s.\n", start.Key, run.ID)
			}
			if err := f.watch(ctx, run.ID, !isNew); err != nil {
				return err
			}
			return f.follow(ctx)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&params, "param", "p", nil, "an input, as `NAME=VALUE`; a list is a,b or JSON")
	flags.StringVar((*string)(&start.Mode), "mode", "", "supervised, hybrid or autonomous, in place of the workflow's `mode`")
	flags.StringVar(&start.Ref, "ref", "", "start the worktree at this branch, tag or `commit`, not from the checkout as it stands")
	flags.StringVar(&start.Meta, "meta", "", "a `note` to keep with the run")
	flags.StringVar(&start.Key, "key", "", "start once: a second start with this `key` follows the first run")
	flags.BoolVar(&isDry, "dry-run", false, "print what would run and where it would ask, and run nothing")
	how.addFlags(cmd)
	completeFlag(cmd, "mode", templates.Mode("").Choices())
	return cmd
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

// plan checks what it can before anything is stored, and returns how to start the run once the backend is open.
func (a *app) plan(ctx context.Context, start launch.Request) (begin func() (runs.Overview, bool, error), err error) {
	if a.server != nil {
		project, err := a.servedProject(ctx)
		start.Workflow = servedName(start.Workflow)
		return func() (runs.Overview, bool, error) { return a.server.Start(ctx, project, start) }, cmp.Or(err, start.CheckTexts())
	}
	plan, err := a.planHere(ctx, start)
	return func() (runs.Overview, bool, error) { return a.engine.Launch.Start(ctx, plan) }, err
}

func (a *app) planHere(ctx context.Context, start launch.Request) (*launch.PreparedRun, error) {
	project, err := projects.Find(ctx, ".")
	if err != nil {
		return nil, err
	}
	plan, err := launch.Prepare(ctx, project, start)
	if err == nil {
		a.printNotices(plan.Notices())
	}
	return plan, err
}

// servedName turns the path of one of a project's workflows into its name. A server knows no other files.
func servedName(workflow string) string {
	if dir := path.Dir(workflow); templates.IsYAML(workflow) && (dir == "." || dir == templates.WorkflowsDir) {
		return templates.NameOf(workflow)
	}
	return workflow
}

func servedNames(workflows []string) (names []string) {
	for _, workflow := range workflows {
		names = append(names, servedName(workflow))
	}
	return names
}

func (a *app) dryRun(ctx context.Context, start launch.Request) (*simulate.DryRun, error) {
	if a.server != nil {
		project, err := a.servedProject(ctx)
		if err = cmp.Or(err, start.CheckTexts()); err != nil {
			return nil, err
		}
		start.Workflow = servedName(start.Workflow)
		return a.server.DryRun(ctx, project, start)
	}
	plan, err := a.planHere(ctx, start)
	if err != nil {
		return nil, err
	}
	return plan.DryRun(time.Now())
}
