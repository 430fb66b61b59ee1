package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

func (a *app) approvalsCommand() *cobra.Command {
	return parentCommand("approvals", "List and answer the requests that runs wait on",
		a.approvalsListCommand(),
		a.approvalsShowCommand(),
		a.decisionCommand(flow.Approve, "Let the run go on; for an interrupted step, say that it took effect"),
		a.decisionCommand(flow.Reject, "Refuse the request"),
		a.decisionCommand(flow.Retry, "Run the steps under review again, or allow one more round"),
	)
}

func (a *app) approvalsListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the open requests of this project",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			scope, err := a.openList(ctx, all)
			if err != nil {
				return err
			}
			requests, err := a.backend.Runs.Requests(ctx, store.RequestFilter{Projects: scope})
			if err != nil {
				return err
			}
			return a.show(requests, func() { a.out.Requests(requests) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list those of every project")
	return cmd
}

// requestWithDiff is what approvals show prints as JSON.
type requestWithDiff struct {
	flow.OpenRequest
	Diff       string            `json:"diff"`
	Divergence *diffs.Divergence `json:"divergence,omitempty"`
}

func (a *app) approvalsShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show REQUEST_OR_RUN",
		Short:             "Show a request with its action, checks and whole diff",
		Args:              arguments("REQUEST_OR_RUN"),
		ValidArgsFunction: a.completeRequests,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			request, err := a.openRequest(ctx, args[0], followOptions{})
			if err != nil {
				return err
			}
			diff := a.newReporter().diffOf(ctx, request, diffs.MaxPatchBytes)
			shown := requestWithDiff{
				OpenRequest: request,
				Diff:        screen.PatchText(diff.TreeDiff, request.Run),
				Divergence:  diff.Divergence,
			}
			return a.show(shown, func() {
				a.out.Request(request, diffs.Diff{Divergence: diff.Divergence})
				a.out.RequestDiff(request, diff)
			})
		},
	}
}

func (a *app) openRequest(ctx context.Context, prefix string, how followOptions) (flow.OpenRequest, error) {
	if err := a.open(ctx, how); err != nil {
		return flow.OpenRequest{}, err
	}
	return a.backend.Runs.FindRequest(ctx, prefix)
}

func (a *app) decisionCommand(choice flow.Choice, short string) *cobra.Command {
	var comment, reason string
	var params []string
	var how followOptions
	cmd := &cobra.Command{
		Use:               string(choice) + " REQUEST_OR_RUN",
		Short:             short,
		Args:              arguments("REQUEST_OR_RUN"),
		ValidArgsFunction: a.completeRequests,
		RunE: func(cmd *cobra.Command, args []string) error {
			if comment != "" && reason != "" {
				return usageError(cmd, "--comment and --reason are the same; give one")
			}
			outputs, err := parseParams(cmd, params)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			request, err := a.openRequest(ctx, args[0], how)
			if err != nil {
				return err
			}
			if choice == flow.Approve && request.Fields != nil && len(params) == 0 {
				return usageError(cmd, request.Node+" has fields to fill in; add "+strings.Join(screen.ParamFlags(request.Fields), " "))
			}
			f := a.newFollower(how)
			if err := f.watchFromNow(ctx, request.Root); err != nil {
				return err
			}
			decision := flow.Decision{Choice: choice, Actor: actor(), Comment: cmp.Or(comment, reason), Outputs: outputs}
			if _, err := a.backend.Control.Decide(ctx, request, decision); err != nil {
				return err
			}
			return f.follow(ctx)
		},
	}
	cmd.Flags().StringVar(&comment, "comment", "", "a `text` to record with the decision")
	cmd.Flags().StringVar(&reason, "reason", "", "the same as --comment `text`")
	if choice == flow.Approve {
		cmd.Flags().StringArrayVarP(&params, "param", "p", nil, "a field of the approval, as `NAME=VALUE`; a list is a,b or JSON")
	}
	how.addFlags(cmd)
	return cmd
}
