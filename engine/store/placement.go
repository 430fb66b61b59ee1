package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
)

// ErrElsewhere says that a run is another machine's.
var ErrElsewhere = errors.New("its files are not in this state directory")

// Requirements is what a machine must have to drive a run: names, sorted and joined by spaces.
type Requirements string

// RequirementsOf joins names.
func RequirementsOf(names ...string) Requirements {
	return Requirements(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " "))
}

// Names splits them again.
func (w Requirements) Names() []string { return strings.Fields(string(w)) }

// Placement is where a root run is, and where it may go.
type Placement struct {
	// Machine holds the run, or did last. It is "" on SQLite.
	Machine string
	// IsPortable is set on a run that any machine with what it wants can take over. With IsOpen, one may do so now.
	IsPortable, IsOpen bool
	Requirements       Requirements
	// IsReady says that it needs a driver, and that a job says so.
	IsReady bool
}

// IsAt reports whether a machine holds the run.
func (p Placement) IsAt(machine string) bool {
	return !p.IsOpen && (p.Machine == machine || p.Machine == "")
}

// place stores a new placement. One that is ready gets its job in the same transaction.
func (s *Store) place(tx *gorm.DB, root string, to Placement) error {
	var wants *Requirements
	if to.IsPortable {
		wants = &to.Requirements
	}
	err := tx.Exec("UPDATE runs SET machine = ?, wants = ?, is_open = ? WHERE id = ?", to.Machine, wants, to.IsOpen, root).Error
	if err != nil || !to.IsReady {
		return err
	}
	return s.deliver(tx, root)
}

// RequeueRun sees to it that some machine comes for a run that roams: the one that holds it or, if that is lost, any.
// It takes the run from a lost machine, whose fence no longer holds from then on. It returns the placement.
func (s *Store) RequeueRun(ctx context.Context, root string) (placement Placement, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		head, err := lockHead(tx, root)
		if placement = head.Lease.Placement; err != nil || !placement.IsPortable {
			return err
		}
		// The lock keeps the machine from renewing its lease before it can see that it has lost the run.
		// A run that nothing drives is only worth leaving to a machine that takes work.
		var isAlive []bool
		if err := tx.Raw("SELECT CASE WHEN ? THEN expires_at ELSE serves_until END > "+databaseNow+" FROM machines WHERE id = ? FOR UPDATE", head.Lease.Driven, placement.Machine).Scan(&isAlive).Error; err != nil {
			return err
		}
		switch isLost := !placement.IsOpen && !slices.Contains(isAlive, true); {
		case isLost:
			placement.IsOpen, placement.IsReady = true, true
			return cmp.Or(tx.Exec("UPDATE runs SET fence = fence + 1 WHERE id = ?", root).Error, s.place(tx, root, placement))
		case placement.IsReady || head.Lease.Driven && !placement.IsOpen:
			return nil
		default:
			placement.IsReady = true
			return s.deliver(tx, root)
		}
	})
	return placement, err
}

// RunsOfLostMachines returns runs that need a driver now or within a moment, and whose machine is lost.
func (s *Store) RunsOfLostMachines(ctx context.Context, by time.Time) (roots []string, err error) {
	const lost = " AND wants IS NOT NULL AND NOT is_open AND NOT EXISTS (SELECT 1 FROM machines m WHERE m.id = machine AND CASE WHEN driven THEN m.expires_at ELSE m.serves_until END > " + databaseNow + ")"
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT id FROM runs WHERE driven"+lost+" UNION SELECT id FROM runs WHERE ready_at > 0"+lost+
			" UNION SELECT id FROM runs WHERE expires_at > 0 AND expires_at <= ?"+lost, by.UnixMilli()).Scan(&roots).Error
	})
	return roots, err
}

// SuspendRun leaves a run that is ready without a driver, until a person asks for one.
func (s *Store) SuspendRun(ctx context.Context, root string) error {
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Exec("UPDATE runs SET ready_at = 0 WHERE id = ?", root).Error })
}

// Backlog is the runs that wait for a machine with the same things.
type Backlog struct {
	Requirements Requirements
	Runs         int
	// Since is when the first began to wait, in milliseconds.
	Since int64
}

// Backlogs returns all that there are.
func (s *Store) Backlogs(ctx context.Context) (backlogs []Backlog, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT wants AS requirements, COUNT(*) AS runs, MIN(ready_at) AS since FROM runs WHERE ready_at > 0 GROUP BY wants ORDER BY wants").Scan(&backlogs).Error
	})
	return backlogs, err
}
