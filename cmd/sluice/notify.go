package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) notifyCommand() *cobra.Command {
	status := &cobra.Command{
		Use:   "status",
		Short: "List the project's channels, each with its backlog and its last error",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.openRegistered(cmd.Context(), followOptions{})
			if err != nil {
				return err
			}
			channels, err := a.backend.Notify.Channels(cmd.Context(), project)
			if err != nil {
				return err
			}
			return a.show(channels, func() { a.out.Channels(channels) })
		},
	}
	return parentCommand("notify", "Check on chat channels, e-mail and webhooks", status, a.notifyTestCommand())
}

func (a *app) notifyTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test [CHANNEL]",
		Short: "Send a test message to a channel, or to all",
		Args:  arguments("[CHANNEL]"),
		RunE: func(cmd *cobra.Command, names []string) error {
			project, err := a.openRegistered(cmd.Context(), followOptions{})
			if err != nil {
				return err
			}
			if len(names) == 0 {
				names, err = a.channelNames(cmd.Context(), project)
				if err != nil {
					return err
				}
			}
			var problems []error
			for _, name := range names {
				if err := a.backend.Notify.TestChannel(cmd.Context(), owner(), project, name); err != nil {
					problems = append(problems, err)
				} else {
					a.progress().Printf("Sent a test message to %s.\n", name)
				}
			}
			if problems != nil {
				return errors.Join(problems...)
			}
			return a.show(map[string][]string{"sent": names}, func() {})
		},
	}
}

// channelNames returns the names of all of a project's channels. It is an error if there are none.
func (a *app) channelNames(ctx context.Context, project string) (names []string, err error) {
	all, err := a.backend.Notify.Channels(ctx, project)
	if err != nil {
		return nil, err
	}
	if all.Problem != "" {
		return nil, errors.New(all.Problem)
	}
	if len(all.Channels) == 0 {
		return nil, errors.New("the tracked branch has no channels; add notify to .sluice/project.yaml, and commit it")
	}
	for _, channel := range all.Channels {
		names = append(names, channel.Name)
	}
	return names, nil
}
