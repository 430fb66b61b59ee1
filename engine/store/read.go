package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
	"sluice/templates"
)

// Head is the little that is known about a run without loading it.
type Head struct {
	ID, Project string
	Status      flow.RunStatus
	// Lease has only Root set, unless the run is its own root.
	Lease Lease
}

// Head returns the head of a run.
func (s *Store) Head(ctx context.Context, id string) (head Head, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		head, err = readHead(db, id)
		return err
	})
	return head, err
}

func readHead(db *gorm.DB, id string) (Head, error) { return selectHead(db, id, "") }

// lockHead keeps others from changing the run until the transaction ends. On SQLite, every write does.
func lockHead(tx *gorm.DB, id string) (Head, error) {
	if tx.Name() == "postgres" {
		return selectHead(tx, id, " FOR UPDATE")
	}
	return readHead(tx, id)
}

func selectHead(db *gorm.DB, id, locking string) (Head, error) {
	const columns = "id, project, status, root_id, fence, driven, idle, expires_at, machine, wants, is_open, ready_at"
	fields := func(r *run) []any {
		return []any{
			&r.ID, &r.Project, &r.Status, &r.RootID, &r.Fence, &r.Driven, &r.Idle, &r.ExpiresAt,
			&r.Machine, &r.Requirements, &r.IsOpen, &r.ReadyAt,
		}
	}
	row, err := selectOne(db, fields, "SELECT "+columns+" FROM runs WHERE id = ?"+locking, id)
	if err != nil {
		return Head{}, err
	}
	return Head{ID: row.ID, Project: row.Project, Status: flow.RunStatus(row.Status), Lease: row.lease()}, nil
}

// Load returns the whole state of a run.
func (s *Store) Load(ctx context.Context, id string) (*flow.State, error) {
	state, _, err := s.LoadWithUnapplied(ctx, id)
	return state, err
}

// LoadWithUnapplied is for a driver, whose commits must go on from those events.
func (s *Store) LoadWithUnapplied(ctx context.Context, id string) (state *flow.State, unapplied UnappliedEvents, err error) {
	err = s.read(ctx, func(tx *gorm.DB) error {
		state, unapplied, err = load(tx, id)
		return err
	})
	return state, unapplied, err
}

// LoadWithRequests also returns the run's open requests, and for a root those of the runs that it called, all as of one instant.
func (s *Store) LoadWithRequests(ctx context.Context, id string) (state *flow.State, open []flow.OpenRequest, err error) {
	open = []flow.OpenRequest{}
	err = s.read(ctx, func(tx *gorm.DB) error {
		state, _, err = load(tx, id)
		if err != nil || state.Run.Status.IsFinal() {
			return err
		}
		open, err = openRequests(tx, RequestFilter{Run: id})
		return err
	})
	return state, open, err
}

func load(tx *gorm.DB, id string) (state *flow.State, unapplied UnappliedEvents, err error) {
	var first event
	row, err := selectOne(tx, func(r *run) []any { return []any{&r.ID, &r.State, &r.Unapplied, &first.Data} },
		"SELECT id, state, arrears, data FROM runs JOIN events ON run_id = id AND seq = 1 WHERE id = ?", id)
	if err != nil {
		return nil, nil, err
	}
	const query = "SELECT node, item, state FROM nodes WHERE run_id = ? ORDER BY node, item"
	nodes, err := selectAll(tx, func(n *node) []any { return []any{&n.Node, &n.Item, &n.State} }, query, id)
	if err != nil {
		return nil, nil, err
	}
	latest, err := readUnapplied(tx, row)
	if err != nil {
		return nil, nil, err
	}
	state, err = decodeState(row, first, nodes)
	if err != nil {
		return nil, nil, fmt.Errorf("the record of run %s is damaged: %w", id, err)
	}
	unapplied, err = catchUp(state, row.Unapplied, latest)
	if err != nil {
		return nil, nil, fmt.Errorf("the record of run %s is damaged: %w", id, err)
	}
	return state, unapplied, nil
}

// Origin returns what a run was started with.
func (s *Store) Origin(ctx context.Context, id string) (origin *flow.Origin, err error) {
	var first event
	err = s.with(ctx, func(db *gorm.DB) error { return db.Take(&first, "run_id = ? AND seq = 1", id).Error })
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(first.Data), &origin); err != nil {
		return nil, fmt.Errorf("decoding the origin of run %s: %w", id, err)
	}
	return origin, nil
}

func decodeState(row run, first event, nodes []node) (*flow.State, error) {
	state := &flow.State{Nodes: map[string]*flow.Node{}}
	if err := json.Unmarshal([]byte(first.Data), &state.Origin); err != nil {
		return nil, fmt.Errorf("decoding its origin: %w", err)
	}
	if err := json.Unmarshal([]byte(row.State), &state.Run); err != nil {
		return nil, fmt.Errorf("decoding its state: %w", err)
	}
	tasks := map[string][]*flow.Task{}
	for _, row := range nodes {
		var target any
		if row.Item == nodeItself {
			state.Nodes[row.Node] = &flow.Node{}
			target = state.Nodes[row.Node]
		} else {
			task := &flow.Task{}
			tasks[row.Node] = append(tasks[row.Node], task)
			target = task
		}
		if err := json.Unmarshal([]byte(row.State), target); err != nil {
			return nil, fmt.Errorf("decoding node %s: %w", row.Node, err)
		}
	}
	for id, n := range state.Nodes {
		n.Restore(tasks[id])
	}
	return state, nil
}

// Files returns the files of a pinned version.
func (s *Store) Files(ctx context.Context, digest string) (files templates.Files, err error) {
	var row version
	err = s.with(ctx, func(db *gorm.DB) error { return db.Take(&row, "digest = ?", digest).Error })
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(row.Files), &files); err != nil {
		return nil, fmt.Errorf("decoding the files of version %.12s: %w", digest, err)
	}
	return files, nil
}

// EventsPerPage is the most events that one call of Events returns.
const EventsPerPage = 2000

// EventFilter selects events. A zero field selects all.
type EventFilter struct {
	After        int
	Types, Nodes []string
	// Limit makes the page smaller.
	Limit int
}

// Events returns the next page of a run's events.
func (s *Store) Events(ctx context.Context, id string, filter EventFilter) ([]flow.Event, error) {
	var rows []event
	err := s.with(ctx, func(db *gorm.DB) (err error) {
		rows, err = readEvents(db, id, filter)
		return err
	})
	if err != nil {
		return nil, err
	}
	events := make([]flow.Event, len(rows))
	for i, row := range rows {
		if events[i], err = row.decode(); err != nil {
			return events, err
		}
	}
	return events, nil
}

func readEvents(db *gorm.DB, id string, filter EventFilter) ([]event, error) {
	where, values := "run_id = ? AND seq > ?", []any{id, filter.After}
	among := func(column string, texts []string) {
		if len(texts) > 0 {
			where += " AND " + column + " IN " + placeholders(len(texts))
		}
		for _, text := range texts {
			values = append(values, text)
		}
	}
	among("type", filter.Types)
	among("node", filter.Nodes)
	query := fmt.Sprintf("SELECT %s FROM events WHERE %s ORDER BY seq LIMIT %d", eventColumns, where, cmp.Or(filter.Limit, EventsPerPage))
	return selectAll(db, (*event).fields, query, values...)
}

// LastEvent returns the number of a run's latest event.
func (s *Store) LastEvent(ctx context.Context, id string) (seq int, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT COALESCE(MAX(seq), 0) FROM events WHERE run_id = ?", id).Scan(&seq).Error
	})
	return seq, err
}

// RunsToReconcile returns the root runs of this machine that may need to be reconciled: those that
// some process answers for, and those with an approval past its time.
func (s *Store) RunsToReconcile(ctx context.Context, now time.Time) (ids []string, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		const here = " AND machine IN ('', ?) AND NOT is_open"
		const query = "SELECT id FROM runs WHERE driven" + here + " UNION SELECT id FROM runs WHERE expires_at > 0 AND expires_at <= ?" + here
		return db.Raw(query, s.Machine, now.UnixMilli(), s.Machine).Scan(&ids).Error
	})
	return ids, err
}

const mostMatches = 2

// RunsStartingWith returns up to two of the runs whose id has the prefix, in some projects or with nil in all.
func (s *Store) RunsStartingWith(ctx context.Context, prefix string, projects []string) ([]string, error) {
	return s.startingWith(ctx, "runs t", "t.project", prefix, projects)
}

// RequestsStartingWith does so for requests.
func (s *Store) RequestsStartingWith(ctx context.Context, prefix string, projects []string) ([]string, error) {
	return s.startingWith(ctx, "requests t", "(SELECT project FROM runs WHERE id = t.run_id)", prefix, projects)
}

func (s *Store) startingWith(ctx context.Context, table, project, prefix string, projects []string) (ids []string, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		// The empty text keeps the database from going by project, which would read all its runs.
		if projects != nil {
			db = db.Where(project+" || '' IN ?", projects)
		}
		return db.Table(table).Where("id >= ? AND id < ?", prefix, prefix+"~").Order("id").Limit(mostMatches).Pluck("id", &ids).Error
	})
	return ids, err
}

// RequestState returns the run of a request, and what became of it.
func (s *Store) RequestState(ctx context.Context, id string) (string, flow.RequestState, error) {
	var row request
	err := s.with(ctx, func(db *gorm.DB) error { return db.Take(&row, "id = ?", id).Error })
	return row.RunID, flow.RequestState(row.State), err
}
