package main

import (
	"context"
	"errors"
	"fmt"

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
			audit, err := a.auditChains(cmd.Context(), args, all)
			if err != nil {
				return err
			}
			return faultUnless(audit.Verified, a.show(audit, func() { a.out.ChainAudit(audit) }))
		},
	}
	verify.Flags().BoolVar(&all, "all", false, "check the runs of every project")
	return parentCommand("audit", "Check the record of runs", verify)
}

func (a *app) auditChains(ctx context.Context, run []string, all bool) (*audit.Report, error) {
	if len(run) > 0 {
		id, err := a.openRun(ctx, run[0], following{})
		if _, isUnknown := errors.AsType[errs.NotFound](err); isUnknown {
			return nil, errs.NotFound(fmt.Sprintf("there is no run %.80q; sluice audit verify, with no run, names those that were deleted", run[0]))
		}
		if err != nil {
			return nil, err
		}
		return a.backend.AuditChain(ctx, id)
	}
	projects, err := a.openList(ctx, all)
	if err != nil {
		return nil, err
	}
	return a.backend.AuditChains(ctx, projects)
}
