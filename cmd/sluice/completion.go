package main

import (
	"github.com/spf13/cobra"

	"sluice/engine/projects"
	"sluice/engine/store"
)

// A completion that fails offers nothing; there is nowhere to show an error.

func completeFlag(cmd *cobra.Command, flag string, choices []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeWorkflows(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if project, err := projects.Find(cmd.Context(), "."); err == nil {
		names, _ = project.WorkflowNames()
	}
	return names, cobra.ShellCompDirectiveDefault
}

func (a *app) completeRuns(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if projects, err := a.openList(cmd.Context(), false); err == nil && len(args) == 0 {
		runs, _ := a.backend.Runs(cmd.Context(), store.Filter{Projects: projects, Limit: runsOnScreen})
		for _, run := range runs {
			ids = append(ids, cobra.CompletionWithDesc(run.ID, run.Workflow+", "+string(run.Status)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completeRunThenNode(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeRuns(cmd, args, typed)
	}
	if id, err := a.openRun(cmd.Context(), args[0], following{}); err == nil {
		if run, err := a.backend.Run(cmd.Context(), id); err == nil {
			return run.Order, cobra.ShellCompDirectiveNoFileComp
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeRequests(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if projects, err := a.openList(cmd.Context(), false); err == nil && len(args) == 0 {
		requests, _ := a.backend.Requests(cmd.Context(), store.RequestFilter{Projects: projects})
		for _, request := range requests {
			ids = append(ids, cobra.CompletionWithDesc(request.ID, request.Workflow+", "+request.Node))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
