// Package audit checks that the record of runs is whole, and that what shipped has a receipt.
//
// Each run's events form a hash chain, and a signed receipt names a link of that chain (chain.go). A run that is gone from the
// database is noticed through the register, the witness file and the receipts (missing.go), unless a signed record says that
// retention removed it (records.go). Verify checks commits and artifacts against their receipts, and needs no database.
package audit

import (
	"sluice/engine/clock"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/store"
)

// Service audits the runs in the database, and keeps the evidence for that.
type Service struct {
	Store    *store.Store
	Home     home.Dir
	Now      clock.Clock
	Witness  Witness
	Projects *projects.Service
}
