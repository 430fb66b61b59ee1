package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sluice/engine/authoring"
	"sluice/engine/projects"
)

func (a *app) policyCommand() *cobra.Command {
	return parentCommand("policy", "See what the rules say, and what they would have said", a.explainCommand(), a.backtestCommand())
}

func (a *app) explainCommand() *cobra.Command {
	var moment string
	cmd := &cobra.Command{
		Use:               "explain [WORKFLOW...]",
		Short:             "Show which rule decides for each node and mode",
		ValidArgsFunction: completeWorkflows,
		Annotations:       readsCheckout,
		RunE: func(cmd *cobra.Command, args []string) error {
			at, err := time.Parse(time.RFC3339, moment)
			if moment == "now" {
				at = time.Now()
			} else if err != nil && cmd.Flag("at").Changed {
				return usageError(cmd, fmt.Sprintf("--at %.80q is not now, or a time such as 2027-03-01T09:00:00+01:00", moment))
			}
			explanations, err := a.target.explainPolicy(cmd.Context(), args, at)
			if err != nil {
				return err
			}
			return a.show(explanations, func() { a.out.Explanations(explanations) })
		},
	}
	cmd.Flags().StringVar(&moment, "at", "", "decide the rules about windows for this `time`: now, or RFC 3339")
	return cmd
}

func (a *app) backtestCommand() *cobra.Command {
	var runCount int
	cmd := &cobra.Command{
		Use:               "backtest [WORKFLOW]",
		Short:             "Judge past runs again, under the rules in this checkout",
		Args:              arguments("[WORKFLOW]"),
		ValidArgsFunction: completeWorkflows,
		Annotations:       readsCheckout,
		RunE: func(cmd *cobra.Command, args []string) error {
			if runCount < 1 {
				return usageError(cmd, "--runs must be at least 1")
			}
			result, err := a.backtest(cmd.Context(), workflowName(optionalArgument(args, 0, "")), runCount)
			if err != nil {
				return err
			}
			return a.show(result, func() { a.out.Backtest(result) })
		},
	}
	cmd.Flags().IntVar(&runCount, "runs", authoring.DefaultBacktestRuns, "how many of the latest runs")
	return cmd
}

func (a *app) backtest(ctx context.Context, workflow string, runCount int) (*authoring.Backtest, error) {
	here, err := projects.Find(ctx, ".")
	if err != nil {
		return nil, err
	}
	if !here.Exists() {
		return nil, errors.New("this folder is in no project; go to the checkout that has the rules to try")
	}
	trial, err := authoring.LocalTrial(here)
	if err != nil {
		return nil, err
	}
	trial.Workflow = workflow
	trial.Runs = runCount
	project, err := a.openProject(ctx)
	if err != nil {
		return nil, err
	}
	return a.target.backtest(ctx, project, here, trial)
}
