// Package authoring holds the operations on a project's files that run nothing: it lists workflows, imports them, explains and
// backtests policies, and plays tests. Repository gives the editor a served project's files and drafts, and a way to commit.
package authoring

import (
	"sluice/engine/clock"
	"sluice/engine/diffs"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Service has the operations that need the database. The others are functions of a project.
type Service struct {
	Store    *store.Store
	Home     home.Dir
	Now      clock.Clock
	Secrets  *secrets.Service
	Projects *projects.Service
	Runner   *runner.Service
	Runs     *runs.Service
	Diffs    *diffs.Service
}
