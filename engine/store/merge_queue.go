package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
	"sluice/engine/git"
)

// QueueState is how far an entry of a merge queue has come.
type QueueState string

// The states of an entry.
const (
	Waiting  QueueState = "waiting"
	Checking QueueState = "checking"
	Landing  QueueState = "landing"
	Landed   QueueState = "landed"
	// Away keeps the place of a step that was stopped, in case it is resumed.
	Away QueueState = "away"
)

// QueueGrace is how long an entry holds up those behind it after its last sign of life.
const QueueGrace = 10 * time.Second

// QueuedChange is all that another run needs to land a change in a batch.
type QueuedChange struct {
	BaseTree, Tree, Message string
	Author                  git.Author
	// Checks is a digest of what its checks do, or "" if it must go alone. Inputs holds a digest of each input that they get.
	Checks string
	Inputs map[string]string
	// Evidence is what its receipt says of its run.
	Evidence json.RawMessage `json:",omitempty"`
}

// QueueEntry is a merge step's place in the queue of a branch.
type QueueEntry struct {
	ID                           int64
	Project, Branch, RunID, Node string
	Visit                        int
	Fence                        int64
	Change                       QueuedChange `gorm:"serializer:json"`
	State                        QueueState
	Leader                       int64
	FailedTree                   string
	JoinedAt, SeenAt             int64
	// These are its run's. IsLost says that the driver whose step joined is gone.
	Workflow string
	Status   flow.RunStatus
	IsLost   bool
}

// IsRecent reports whether the entry has given a sign of life lately.
func (e QueueEntry) IsRecent() bool { return time.Since(time.UnixMilli(e.SeenAt)) < QueueGrace }

const (
	endedStatuses = "('succeeded', 'failed', 'rejected', 'cancelled')"
	queueRows     = `SELECT q.*, own.workflow, own.status, root.fence <> q.fence AS is_lost
		FROM merge_queue q JOIN runs own ON own.id = q.run_id JOIN runs root ON root.id = own.root_id
		WHERE own.status NOT IN ` + endedStatuses + ` AND q.project = ? AND (q.branch = ? OR ? = '') ORDER BY q.branch, q.id`
)

func readQueue(db *gorm.DB, project, branch string) (entries []QueueEntry, err error) {
	err = db.Raw(queueRows, project, branch, branch).Scan(&entries).Error
	return entries, err
}

// MergeQueue returns the entries of a branch in their order, or with "" those of all a project's branches.
func (s *Store) MergeQueue(ctx context.Context, project, branch string) (entries []QueueEntry, err error) {
	err = s.with(ctx, func(db *gorm.DB) (err error) {
		entries, err = readQueue(db, project, branch)
		return err
	})
	return entries, err
}

// changeQueue takes turns with every other change of a queue, so that what change reads stays true.
func (s *Store) changeQueue(ctx context.Context, entry QueueEntry, change func(*gorm.DB) error) error {
	return s.write(ctx, func(tx *gorm.DB) (err error) {
		if s.IsShared() {
			if err := tx.Exec("SELECT pg_advisory_xact_lock(hashtext(?))", "queue "+entry.Project+" "+entry.Branch).Error; err != nil {
				return err
			}
		}
		if err := change(tx); err != nil {
			return err
		}
		return writeJournal(tx, changeNotice(entry.Project))
	})
}

// JoinQueue puts an entry at the end of its queue, or back in the place that its visit had, and returns its id.
func (s *Store) JoinQueue(ctx context.Context, e QueueEntry) (id int64, err error) {
	var enc encoder
	change, now := enc.json(e.Change), time.Now().UnixMilli()
	const (
		tidy = "DELETE FROM merge_queue WHERE project = ? AND branch = ? AND (run_id = ? AND node = ?" +
			" AND visit <> ? OR (SELECT status FROM runs WHERE id = run_id) IN " + endedStatuses + ")"
		// One that comes back after a restart gives those in front of it the time to do so too.
		excuse = "UPDATE merge_queue SET seen_at = ? WHERE project = ? AND branch = ? AND id < (SELECT id FROM merge_queue WHERE" +
			" run_id = ? AND node = ?)"
		join = `INSERT INTO merge_queue
			(project, branch, run_id, node, visit, fence, change, state, leader, failed_tree, joined_at, seen_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, 'waiting', 0, '', ?, ?)
			ON CONFLICT (run_id, node) DO UPDATE SET fence = excluded.fence, change = excluded.change, seen_at = excluded.seen_at,
				state = CASE WHEN merge_queue.state = 'landing' THEN 'landing' ELSE 'waiting' END RETURNING id`
	)
	err = s.changeQueue(ctx, e, func(tx *gorm.DB) error {
		if enc.err != nil {
			return enc.err
		}
		if err := tx.Exec(tidy, e.Project, e.Branch, e.RunID, e.Node, e.Visit).Error; err != nil {
			return err
		}
		if err := tx.Exec(excuse, now, e.Project, e.Branch, e.RunID, e.Node).Error; err != nil {
			return err
		}
		return tx.Raw(join, e.Project, e.Branch, e.RunID, e.Node, e.Visit, e.Fence, change, now, now).Scan(&id).Error
	})
	return id, err
}

// StayInQueue is an entry's sign of life.
func (s *Store) StayInQueue(ctx context.Context, e QueueEntry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE merge_queue SET seen_at = ? WHERE id = ? AND state <> 'away'", time.Now().UnixMilli(), e.ID).Error
	})
}

func release(tx *gorm.DB, leader QueueEntry) error {
	const update = "UPDATE merge_queue SET state = 'waiting', leader = 0 WHERE leader = ? AND state IN ('checking', 'landing')"
	return tx.Exec(update, leader.ID).Error
}

// LeadBatch gives an entry and the others of its batch a state, and lets go of any that it led before.
// Only those whose steps still wait can be led: if one does not, nothing changes, and the error is ErrNotFound.
func (s *Store) LeadBatch(ctx context.Context, leader QueueEntry, others []QueueEntry, state QueueState) error {
	return s.changeQueue(ctx, leader, func(tx *gorm.DB) error {
		queue, err := readQueue(tx, leader.Project, leader.Branch)
		if err != nil {
			return err
		}
		ids := []int64{leader.ID}
		for _, other := range others {
			isThere := func(e QueueEntry) bool {
				return e.ID == other.ID && e.Change.Tree == other.Change.Tree && e.State != Away && !e.IsLost
			}
			ids = append(ids, other.ID)
			if state != Landed && !slices.ContainsFunc(queue, isThere) {
				return ErrNotFound
			}
		}
		if err := release(tx, leader); err != nil {
			return err
		}
		return tx.Exec("UPDATE merge_queue SET state = ?, leader = ? WHERE id IN ?", string(state), leader.ID, ids).Error
	})
}

// MarkFailed records that the batch which ended with an entry failed on a tree, for whoever leads next.
func (s *Store) MarkFailed(ctx context.Context, last QueueEntry, tree string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE merge_queue SET failed_tree = ? WHERE id = ?", tree, last.ID).Error
	})
}

// StepAside keeps the place of a step that is stopped.
// If its change is being landed, or has been, it is too late, and the error is ErrTaken.
func (s *Store) StepAside(ctx context.Context, e QueueEntry) error {
	return s.changeQueue(ctx, e, func(tx *gorm.DB) error {
		const aside = "UPDATE merge_queue SET state = 'away', seen_at = 0, leader = 0 WHERE id = ? AND state NOT IN ('landing', 'landed')"
		return changed(tx.Exec(aside, e.ID), ErrTaken)
	})
}

// LeaveQueue lets go of the entries that one leads, and removes it unless its place is kept.
func (s *Store) LeaveQueue(ctx context.Context, e QueueEntry, keepsPlace bool) error {
	return s.changeQueue(ctx, e, func(tx *gorm.DB) error {
		leave := "DELETE FROM merge_queue WHERE id = ?"
		if keepsPlace {
			leave = "UPDATE merge_queue SET state = 'away', seen_at = 0, leader = 0 WHERE id = ?"
		}
		if err := release(tx, e); err != nil {
			return err
		}
		return tx.Exec(leave, e.ID).Error
	})
}
