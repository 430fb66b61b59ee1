package main

import (
	"strings"

	"github.com/spf13/cobra"

	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/expr"
	"sluice/templates"
)

func addGoalFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("workflow", "", "the `name` of the workflow that each round runs")
	flags.String("description", "", "what is wanted, as `text`")
	flags.StringArray("criterion", nil, "an acceptance criterion, as `text`; give it once for each")
	flags.Int("priority", 0, "a higher `number` is claimed sooner")
	flags.StringSlice("depends-on", nil, "`goals` that must be done first")
	flags.String("feature", "", "the `name` of a feature, whose goals go one after another")
	flags.Int("order", 0, "its `place` in the feature (default: the last)")
	flags.StringArrayP("param", "p", nil, "an input of the workflow, as `NAME=VALUE`")
	flags.String("mode", "", "a stricter `mode` than the workflow's")
	flags.String("qa", "", "`when` QA runs: "+strings.Join(backlog.QA("").Choices(), " or "))
	completeFlag(cmd, "mode", templates.Mode("").Choices())
	completeFlag(cmd, "qa", backlog.QA("").Choices())
}

// given returns the value of a flag, or nil if it was left out.
func given[T any](cmd *cobra.Command, name string, get func(string) (T, error)) *T {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	value, _ := get(name) // The flag has that type.
	return &value
}

// changeOf reads the flags that were given. An empty one clears its field.
func changeOf(cmd *cobra.Command) (change backlog.Patch, err error) {
	flags := cmd.Flags()
	text := func(name string) *string { return given(cmd, name, flags.GetString) }
	list := func(name string) *[]string { return given(cmd, name, flags.GetStringArray) }
	change = backlog.Patch{
		Title:       text("title"),
		Description: text("description"),
		Acceptance:  list("criterion"),
		Feature:     text("feature"),
		Workflow:    text("workflow"),
		Priority:    given(cmd, "priority", flags.GetInt),
		Order:       given(cmd, "order", flags.GetInt),
		Mode:        (*templates.Mode)(text("mode")),
		QA:          (*backlog.QA)(text("qa")),
	}
	if params := list("param"); params != nil {
		inputs, err := parseParams(cmd, *params)
		if err != nil {
			return change, err
		}
		change.Params = new(expr.Values(inputs))
	}
	if names := given(cmd, "depends-on", flags.GetStringSlice); names != nil {
		ids := make([]backlog.ID, len(*names))
		for i, name := range *names {
			if ids[i], err = backlog.ParseID(name); err != nil {
				return change, err
			}
		}
		change.DependsOn = &ids
	}
	return change, nil
}

func (a *app) goalsAddCommand() *cobra.Command {
	var wanted goals.AddRequest
	cmd := &cobra.Command{
		Use:     "add TITLE --workflow NAME",
		Short:   "Add a goal",
		Args:    arguments("TITLE"),
		Example: `  sluice goals add "Show prices with tax" --workflow goal --criterion "The cart shows the gross total"`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := refuseEmpty(cmd, "workflow", "depends-on", "feature", "mode", "qa", "key"); err != nil {
				return err
			}
			wanted.Patch, err = changeOf(cmd)
			if err != nil {
				return err
			}
			wanted.Title = &args[0]
			if wanted.Workflow == nil {
				return usageError(cmd, "--workflow is missing; sluice init --template goal writes one for goals")
			}
			project, err := a.openProject(cmd.Context())
			if err != nil {
				return err
			}
			page, isNew, err := a.backend.Goals.Add(cmd.Context(), owner(), project, wanted)
			if err != nil {
				return err
			}
			return a.show(page, func() {
				if !isNew {
					a.out.Printf("That key has been used, so nothing was added.\n")
				}
				a.out.GoalLine(page)
			})
		},
	}
	addGoalFlags(cmd)
	cmd.Flags().BoolVar(&wanted.Backlog, "backlog", false, "keep it in the backlog until someone moves it to todo")
	cmd.Flags().StringVar(&wanted.Key, "key", "", "adding a goal again with the same `key` adds nothing")
	return cmd
}

func (a *app) goalsEditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "edit GOAL...",
		Short: "Change goals; of several, those that are claimed are left alone",
		Args:  someGoals(),
		Long: "Change goals. Of several, those that are claimed are left alone.\n" +
			"A list that is given replaces the whole, and an empty value clears its field.",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			change, err := changeOf(cmd)
			if err != nil {
				return err
			}
			if err := a.openGoals(ctx); err != nil {
				return err
			}
			if len(args) > 1 {
				return a.showResults(a.backend.Goals.ChangeMany(ctx, owner(), goals.BulkChange{Goals: args, Set: change}))
			}
			return a.showGoal(a.backend.Goals.Change(ctx, owner(), args[0], goals.Edit{Patch: change}))
		},
	}
	cmd.Flags().String("title", "", "a new `title`")
	addGoalFlags(cmd)
	return cmd
}
