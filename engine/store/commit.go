package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/templates"
)

// RunUpdate is some new events of one run, and its state after them.
type RunUpdate struct {
	State  *flow.State
	Events []flow.Event
	// Head, if it is set, remembers the end of the run's hash chain, which spares each commit a query.
	Head *auditlog.Link

	// unapplied counts the unapplied events after this update. If there are any, no node is written.
	// If there are none, the nodes of the overdue events are written too.
	unapplied int
	overdue   UnappliedEvents
}

// Batch is all that one transaction writes.
type Batch struct {
	Lease Lease
	// KeepsLease is set if the lease's State and ExpiresAt are stored already.
	KeepsLease bool
	Updates    []RunUpdate
	// Answers holds the refusal of each signal that was handled, or "".
	Answers map[int64]string
	// Goal is set when the changes bear on the goal that the run serves.
	Goal *backlog.Progress
	// Reusable holds the results of the steps that end in this batch, which later runs may take over.
	Reusable []ReusableResult
	// NextPlacement is set when the driver lets go of a run that needs another.
	NextPlacement *Placement
}

// Create stores a new root run with its pinned files. With a claim, it does so only if that is granted.
func (s *Store) Create(ctx context.Context, files templates.Files, lease Lease, change RunUpdate, claim *backlog.Claim) error {
	var enc encoder
	pinned := version{Digest: change.State.Origin.Version.Digest, Files: enc.json(files)}
	err := s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&pinned).Error; err != nil {
			return err
		}
		if err := writeChange(tx, lease, change); err != nil {
			return err
		}
		if lease.State.HasJob() {
			return s.deliver(tx, lease.Root)
		}
		return claimGoal(tx, claim)
	})
	if err != nil {
		return err
	}
	s.announce(change)
	return nil
}

// TakeLease makes the caller the driver of a root run, and returns the lease as it was left, with the new fence.
func (s *Store) TakeLease(ctx context.Context, root string) (lease Lease, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		if err := advanceFence(tx, root); err != nil {
			return err
		}
		head, err := readHead(tx, root)
		if err != nil {
			return err
		}
		lease = head.Lease
		if !lease.MayBeTakenBy(s.Machine) {
			return fmt.Errorf("run %s cannot be driven from here: %w", root, ErrElsewhere)
		}
		return tx.Exec("UPDATE runs SET driven = TRUE, machine = ?, is_open = FALSE, ready_at = 0 WHERE id = ?", s.Machine, root).Error
	})
	return lease, err
}

// Commit writes a batch whole, or not at all.
func (s *Store) Commit(ctx context.Context, batch Batch) error {
	err := s.commit(ctx, batch, false)
	if errors.Is(err, errUnsure) {
		err = s.commit(ctx, batch, true)
	}
	if err != nil {
		return err
	}
	s.announce(batch.Updates...)
	return nil
}

// isStored reports whether a batch has been. The lock waits for a commit of it that is still under way.
func isStored(tx *gorm.DB, batch Batch) (bool, error) {
	head, err := lockHead(tx, batch.Lease.Root)
	if err != nil || head.Lease.Fence != batch.Lease.Fence || len(batch.Updates) == 0 {
		return false, err
	}
	var count int64
	first := batch.Updates[0].Events[0]
	err = tx.Raw("SELECT COUNT(*) FROM events WHERE run_id = ? AND seq = ?", first.Run, first.Seq).Scan(&count).Error
	return count > 0, err
}

func (s *Store) commit(ctx context.Context, batch Batch, mayBeStored bool) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		lease := batch.Lease
		if mayBeStored {
			if stored, err := isStored(tx, batch); stored || err != nil {
				return err
			}
		}
		if err := writeLease(tx, batch); err != nil {
			return err
		}
		for _, change := range batch.Updates {
			if err := writeChange(tx, lease, change); err != nil {
				return err
			}
		}
		if err := addResults(tx, batch.Reusable); err != nil {
			return err
		}
		for id, refusal := range batch.Answers {
			if err := tx.Exec("UPDATE signals SET answer = ? WHERE id = ?", refusal, id).Error; err != nil {
				return err
			}
		}
		if batch.NextPlacement != nil {
			return s.place(tx, lease.Root, *batch.NextPlacement)
		}
		return followGoal(tx, batch.Goal)
	})
}

// writeLease checks the fence, and with the same statement writes the root's own row.
func writeLease(tx *gorm.DB, batch Batch) error {
	var enc encoder
	lease := batch.Lease
	// Setting a column rewrites its indexes, even to the same value.
	set, values := "idle = ?", []any{lease.Idle}
	if !batch.KeepsLease {
		set += ", driven = ?, expires_at = ?"
		values = append(values, lease.State.HasDriver(), millis(lease.ExpiresAt))
	}
	for _, change := range batch.Updates {
		if state := change.State; state.Origin.ID == lease.Root {
			set += ", state = ?, arrears = ?"
			values = append(values, enc.json(state.Run), change.unapplied)
			if slices.ContainsFunc(change.Events, changesStatus) {
				set += ", status = ?"
				values = append(values, string(state.Run.Status))
			}
		}
	}
	if enc.err != nil {
		return enc.err
	}
	count, err := execute(tx, "UPDATE runs SET "+set+" WHERE id = ? AND fence = ?", append(values, lease.Root, lease.Fence))
	if err == nil && count == 0 {
		return ErrFenced
	}
	return err
}

func changesStatus(e flow.Event) bool {
	switch e.Data.(type) {
	case flow.StatusChanged, flow.RunResumed, flow.RunFinished:
		return true
	default:
		return false
	}
}

func writeChange(tx *gorm.DB, lease Lease, change RunUpdate) error {
	if err := writeRun(tx, lease, change); err != nil {
		return err
	}
	if err := register(tx, change); err != nil {
		return err
	}
	var enc encoder
	for _, e := range change.Events {
		if err := project(tx, &change.State.Origin, e); err != nil {
			return err
		}
	}
	if err := writeJournal(tx, entriesOf(change)...); err != nil {
		return err
	}
	nodes := changedNodes(change, &enc)
	if enc.err != nil {
		return enc.err
	}
	if err := appendEvents(tx, change); err != nil {
		return err
	}
	return insert(tx, "nodes", "run_id, node, item, state", "ON CONFLICT (run_id, node, item) DO UPDATE SET state = excluded.state", nodes)
}

func writeRun(tx *gorm.DB, lease Lease, change RunUpdate) error {
	origin, state := &change.State.Origin, &change.State.Run
	isNew, isRoot := change.Events[0].Seq == 1, origin.ID == lease.Root
	if isRoot && !isNew {
		return nil
	}
	var enc encoder
	row := run{
		ID: origin.ID, RootID: lease.Root, Project: origin.Project, Workflow: origin.Workflow, Version: origin.Version.Digest,
		StartedAt: state.StartedAt.UnixMilli(), Search: searchText(origin), Status: string(state.Status), State: enc.json(state),
	}
	switch {
	case enc.err != nil:
		return enc.err
	case !isNew:
		return tx.Exec("UPDATE runs SET status = ?, state = ? WHERE id = ?", row.Status, row.State, row.ID).Error
	case isRoot:
		row.setLease(lease)
	}
	if origin.Key == "" {
		return tx.Create(&row).Error
	}
	row.StartKey = &origin.Key
	return changed(tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row), ErrTaken)
}

// changedNodes returns the values of a row for each node and task that the events touched, and for no other.
func changedNodes(change RunUpdate, enc *encoder) (rows []any) {
	if change.unapplied > 0 {
		return nil
	}
	seen := map[node]bool{}
	add := func(id string, item int, state any) {
		if row := (node{RunID: change.State.Origin.ID, Node: id, Item: item}); !seen[row] {
			seen[row] = true
			rows = append(rows, row.RunID, id, item, enc.json(state))
		}
	}
	for _, e := range slices.Concat(change.overdue, change.Events) {
		if e.Node == "" {
			continue
		}
		state := change.State.Node(e.Node)
		add(e.Node, nodeItself, state)
		switch payload := e.Data.(type) {
		case flow.NodeStarted, flow.NodeCarried:
			for item, task := range state.Tasks {
				add(e.Node, item, task)
			}
		case interface{ Task() int }:
			if item := payload.Task(); item < len(state.Tasks) {
				add(e.Node, item, state.Tasks[item])
			}
		}
	}
	return rows
}

// project keeps the tables that are searched across runs in step with an event.
func project(tx *gorm.DB, origin *flow.Origin, e flow.Event) error {
	switch payload := e.Data.(type) {
	case flow.RequestOpened:
		row := request{ID: payload.Request.ID, RunID: e.Run, Node: e.Node, State: string(flow.RequestOpen), OpenedAt: e.Time.UnixMilli()}
		return tx.Create(&row).Error
	case flow.RequestClosed:
		return tx.Exec("UPDATE requests SET state = ? WHERE id = ?", string(payload.State), payload.Request).Error
	case flow.StepEnded:
		return forgetContent(tx, e.Run, &payload.Result)
	case flow.DeploymentChanged:
		return writeDeployment(tx, origin, e, payload.Deployment)
	case flow.Charged:
		if !payload.Relayed {
			return writeCharge(tx, origin.Project, e.Time, payload)
		}
	case flow.LockChanged:
		switch payload.State {
		case flow.LockHeld: // Fronts has marked the claim.
		case flow.LockWanted:
			return tx.Create(&Claim{Project: origin.Project, Name: payload.Lock, RootID: origin.Root(), RunID: e.Run, Node: e.Node}).Error
		case "":
			return tx.Exec("DELETE FROM claims WHERE run_id = ? AND node = ?", e.Run, e.Node).Error
		}
	}
	return nil
}
