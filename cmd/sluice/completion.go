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
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if len(args) > 0 {
		return nil, directive
	}
	scope, err := a.openList(cmd.Context(), false)
	if err != nil {
		return nil, directive
	}
	found, _ := a.backend.Runs.List(cmd.Context(), store.Filter{Projects: scope, Limit: runsOnScreen})
	for _, run := range found {
		ids = append(ids, cobra.CompletionWithDesc(run.ID, run.Workflow+", "+string(run.Status)))
	}
	return ids, directive
}

func (a *app) completeRunThenNode(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeRuns(cmd, args, typed)
	}
	id, err := a.openRun(cmd.Context(), args[0], followOptions{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	run, err := a.backend.Runs.Get(cmd.Context(), id)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return run.Order, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeRequests(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	scope, err := a.openList(cmd.Context(), false)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	requests, _ := a.backend.Runs.Requests(cmd.Context(), store.RequestFilter{Projects: scope})
	for _, request := range requests {
		ids = append(ids, cobra.CompletionWithDesc(request.ID, request.Workflow+", "+request.Node))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
