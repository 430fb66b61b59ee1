package main

import (
	"slices"

	"github.com/spf13/cobra"

	"sluice/engine/audit"
	"sluice/engine/home"
)

func (a *app) verifyCommand() *cobra.Command {
	wanted := audit.Verification{Dir: "."}
	cmd := &cobra.Command{
		Use:   "verify [COMMIT | A..B]",
		Short: "Check commits and artifacts against their signed receipts",
		Long: "Check that commits or artifacts are exactly what a trusted Sluice shipped. It works in any clone,\n" +
			"needs no database and writes nothing. It exits 1 if one was changed, is forged, or has no receipt.",
		Example: "  sluice verify HEAD\n  sluice verify v1.2..main --key ci.pem\n  sluice verify --artifact dist/app.tar.gz\n" +
			"  sluice verify --environment production",
		Args:        arguments("[COMMIT]"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "key", "artifact", "receipts", "environment"); err != nil {
				return err
			}
			switch {
			case slices.Contains(slices.Concat(args, wanted.Keys, wanted.Artifacts), ""):
				return usageError(cmd, "an argument is empty")
			case len(args) > 0:
				wanted.Revisions = args[0]
			case wanted.Artifacts == nil && wanted.Bundle == "" && wanted.Environment == "":
				return usageError(cmd, "name a commit, a range, an --artifact or an --environment")
			}
			wanted.Home, _ = home.Default() // With no state directory, there is no key of its own to trust.
			verdict, err := audit.Verify(cmd.Context(), wanted)
			if err != nil {
				return err
			}
			return a.showCheck(verdict, verdict.Verified, func() { a.out.Verification(verdict) })
		},
	}
	cmd.Flags().StringArrayVar(&wanted.Keys, "key", nil,
		"trust the public keys in this `file`, in place of this installation's; repeatable")
	cmd.Flags().StringArrayVar(&wanted.Artifacts, "artifact", nil, "check that a deploy shipped this very `file`; repeatable")
	cmd.Flags().StringVar(&wanted.Environment, "environment", "",
		"say which release the environment with this `name` has; each --artifact must be of that release")
	cmd.Flags().StringVar(&wanted.Bundle, "receipts", "",
		"read the receipts of deploys and pull requests from this `file`, and not from git")
	return cmd
}
