package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"sluice/engine/audit"
	"sluice/engine/errs"
)

func (a *app) auditCommand() *cobra.Command {
	var all bool
	verify := &cobra.Command{
		Use:               "verify [RUN]",
		Short:             "Check that no run was deleted, and that no event was altered, removed, inserted or moved",
		Args:              arguments("[RUN]"),
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			if all && len(args) > 0 {
				return usageError(cmd, "--all and RUN exclude each other")
			}
			report, err := a.auditChains(cmd.Context(), args, all)
			if err != nil {
				return err
			}
			return a.showCheck(report, report.Verified, func() { a.out.ChainAudit(report) })
		},
	}
	verify.Flags().BoolVar(&all, "all", false, "check the runs of every project")
	return parentCommand("audit", "Check the record of runs", verify)
}

func (a *app) auditChains(ctx context.Context, run []string, all bool) (*audit.Report, error) {
	if len(run) > 0 {
		id, err := a.openRun(ctx, run[0], followOptions{})
		if _, isUnknown := errors.AsType[errs.NotFound](err); isUnknown {
			return nil, errs.NotFoundf("there is no run %.80q; sluice audit verify, with no run, names those that were deleted", run[0])
		}
		if err != nil {
			return nil, err
		}
		return a.backend.Audit.CheckRun(ctx, id)
	}
	scope, err := a.openList(ctx, all)
	if err != nil {
		return nil, err
	}
	return a.backend.Audit.CheckAll(ctx, scope)
}
