// Package demo holds the repository that sluice demo serves.
package demo

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net"
	"os"

	"sluice/engine/git"
	"sluice/server/api"
)

// Project is the name that the repository is served under.
const Project = "bakery"

// SitesVariable names the folder that the demo deploys to.
const SitesVariable = "BAKERY_SITES"

// Stories are the runs that start with one click.
var Stories = []api.Story{
	{
		Project:     Project,
		Workflow:    "release",
		Title:       "A clean path",
		Description: "Checks run side by side, and the shop is packaged once and deployed to staging. Promote it under Environments.",
	},
	{
		Project:     Project,
		Workflow:    "bad-release",
		Title:       "A release that rolls back",
		Description: "A release with a wrong price fails its smoke test in staging. The one before it is put back, and the record says so.",
	},
	{
		Project:     Project,
		Workflow:    "update-prices",
		Title:       "A fault that heals",
		Description: "The supplier's feed fails twice. Retries get past it, and a loop tidies the data until its check passes.",
	},
	{
		Project:     Project,
		Workflow:    "migrate",
		Title:       "An exception for a person",
		Description: "A step writes a migration that drops a column. A policy rule holds the run and shows you the diff.",
	},
	{
		Project:     Project,
		Workflow:    "hotfix",
		Title:       "A failure that stops safely",
		Description: "A bad patch breaks a test, and a retry does not help. Nothing ships, and the patch is taken back.",
	},
	{
		Project:  Project,
		Workflow: "fix-bug",
		Title:    "An agent under control",
		Description: "A scripted stand-in for an agent plans a fix, gets it wrong, fails the check and gets it right. You " +
			"approve the merge. No model is called, and the cents are made up.",
	},
}

//go:embed all:repository
var files embed.FS

// Create makes the repository, unless it is there from an earlier start.
func Create(ctx context.Context, dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := writeRepository(ctx, dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func writeRepository(ctx context.Context, dir string) error {
	contents, err := fs.Sub(files, "repository")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, contents); err != nil {
		return err
	}
	return git.Init(ctx, dir, "Open the bakery")
}

// IsFree reports whether an address can be listened on.
func IsFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}
