// Package backup writes all that is stored to one file, and restores such a file into an empty installation.
// A restored installation pauses whatever it might otherwise do a second time (pause.go). The sub-package archive has the file's format.
package backup

import (
	"sluice/engine/audit"
	"sluice/engine/clock"
	"sluice/engine/home"
	"sluice/engine/limits"
	"sluice/engine/projects"
	"sluice/engine/store"
)

// Service backs an installation up, and pauses one that has been restored.
type Service struct {
	Store *store.Store
	Home  home.Dir
	Now   clock.Clock
	// HasBucket is set if shared files are kept in a bucket, which no backup holds.
	HasBucket bool
	Projects  *projects.Service
	Limits    *limits.Service
	Audit     *audit.Service
}
