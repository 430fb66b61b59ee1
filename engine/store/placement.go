package store

import (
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

// place stores a new placement. If that needs a job, the run gets it in the same transaction.
func (s *Store) place(tx *gorm.DB, root string, to Placement) error {
	const update = "UPDATE runs SET machine = ?, wants = ?, is_open = ? WHERE id = ?"
	if err := tx.Exec(update, to.Machine, to.Requirements, to.State.IsOpen(), root).Error; err != nil {
		return err
	}
	if !to.State.HasJob() {
		return nil
	}
	return s.deliver(tx, root)
}

// RequeueRun sees to it that a machine comes for a portable run: the machine that holds it or, if that is lost, any.
// It takes the run from a lost machine, whose fence no longer holds from then on. It returns the placement.
func (s *Store) RequeueRun(ctx context.Context, root string) (placement Placement, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		head, err := lockHead(tx, root)
		if err != nil {
			return err
		}
		placement = head.Lease.Placement
		if !placement.IsPortable() {
			return nil
		}
		isAlive, err := lockMachine(tx, placement)
		if err != nil {
			return err
		}
		if !isAlive && !placement.State.IsOpen() {
			placement.State = placement.State.afterMachineLoss()
			if err := advanceFence(tx, root); err != nil {
				return err
			}
			return s.place(tx, root, placement)
		}
		if placement.State.HasJob() || placement.State == LeaseDriven {
			return nil
		}
		placement.State = placement.State.withJob()
		return s.deliver(tx, root)
	})
	return placement, err
}

// lockMachine reports whether a run's machine is alive. For a run with no driver, the machine must also take work.
// The lock keeps the machine from renewing its lease before it can see that it has lost the run.
func lockMachine(tx *gorm.DB, placement Placement) (isAlive bool, err error) {
	const query = "SELECT CASE WHEN ? THEN expires_at ELSE serves_until END > " + databaseNow + " FROM machines WHERE id = ? FOR UPDATE"
	var answers []bool
	err = tx.Raw(query, placement.State.HasDriver(), placement.Machine).Scan(&answers).Error
	return slices.Contains(answers, true), err
}

// advanceFence makes every write of the run's last driver fail from now on.
func advanceFence(tx *gorm.DB, root string) error {
	return tx.Exec("UPDATE runs SET fence = fence + 1 WHERE id = ?", root).Error
}

// RunsOfLostMachines returns runs that need a driver now or within a moment, and whose machine is lost.
func (s *Store) RunsOfLostMachines(ctx context.Context, by time.Time) (roots []string, err error) {
	const lost = " AND wants IS NOT NULL AND NOT is_open AND NOT EXISTS (SELECT 1 FROM machines m WHERE m.id = machine" +
		" AND CASE WHEN driven THEN m.expires_at ELSE m.serves_until END > " + databaseNow + ")"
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
		const query = "SELECT wants AS requirements, COUNT(*) AS runs, MIN(ready_at) AS since FROM runs" +
			" WHERE ready_at > 0 GROUP BY wants ORDER BY wants"
		return db.Raw(query).Scan(&backlogs).Error
	})
	return backlogs, err
}
