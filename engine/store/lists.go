package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Position is a place in a list that is ordered by time.
type Position struct {
	Millis int64
	ID     string
}

// Filter selects runs. A zero field selects all.
type Filter struct {
	// Projects holds paths. Nil selects all, and an empty list none.
	Projects []string
	Workflow string
	Status   flow.RunStatus
	Search   string
	// Called also selects the runs of called workflows.
	Called bool
	After  Position
	Limit  int
}

func searchText(origin *flow.Origin) string {
	return strings.ToLower(fmt.Sprintf("%s\n%s\n%s\n%.200s", origin.ID, origin.Workflow, origin.Actor, origin.Meta))
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// Runs returns the runs that match, newest first, without their nodes.
func (s *Store) Runs(ctx context.Context, filter Filter) (runs []*flow.State, err error) {
	err = s.read(ctx, func(tx *gorm.DB) error {
		projects := filter.Projects
		if projects == nil {
			if err := tx.Raw(distinctProjects).Scan(&projects).Error; err != nil {
				return err
			}
		}
		// A query for each project follows an index and stops at the limit, where one for all would sort every run.
		var found []run
		for _, project := range projects {
			var some []run
			if err := filter.apply(tx.Where("project = ?", project)).Find(&some).Error; err != nil {
				return err
			}
			found = append(found, some...)
		}
		slices.SortFunc(found, func(a, b run) int { return cmp.Or(cmp.Compare(b.StartedAt, a.StartedAt), cmp.Compare(b.ID, a.ID)) })
		if filter.Limit > 0 {
			found = found[:min(len(found), filter.Limit)]
		}
		runs, err = withOrigins(tx, found)
		return err
	})
	return runs, err
}

// It hops along an index, where SELECT DISTINCT would read all of it.
const distinctProjects = `WITH RECURSIVE known(project) AS (
	SELECT MIN(project) FROM runs
	UNION ALL SELECT (SELECT MIN(project) FROM runs WHERE project > known.project) FROM known WHERE project IS NOT NULL
) SELECT project FROM known WHERE project IS NOT NULL`

func (f Filter) apply(db *gorm.DB) *gorm.DB {
	db = db.Select("id", "started_at", "state").Where(&run{Workflow: f.Workflow, Status: string(f.Status)})
	if f.Search != "" {
		db = db.Where(`search LIKE ? ESCAPE '\'`, "%"+likeEscapes.Replace(strings.ToLower(f.Search))+"%")
	}
	if !f.Called {
		db = db.Where("id = root_id")
	}
	if f.After.ID != "" {
		db = db.Where("(started_at, id) < (?, ?)", f.After.Millis, f.After.ID)
	}
	if f.Limit > 0 {
		db = db.Limit(f.Limit)
	}
	return db.Order("started_at DESC, id DESC")
}

// withOrigins leaves out a run whose record is damaged, which must not hide the others.
func withOrigins(tx *gorm.DB, rows []run) (runs []*flow.State, err error) {
	for some := range slices.Chunk(rows, 64) {
		ids := make([]string, len(some))
		for i, row := range some {
			ids[i] = row.ID
		}
		var firsts []event
		if err := tx.Select("run_id", "data").Find(&firsts, "run_id IN ? AND seq = 1", ids).Error; err != nil {
			return nil, err
		}
		for _, row := range some {
			if i := slices.IndexFunc(firsts, func(e event) bool { return e.RunID == row.ID }); i >= 0 {
				if state, err := decodeState(row, firsts[i], nil); err == nil {
					runs = append(runs, state)
				}
			}
		}
	}
	return runs, nil
}

// RunWithKey returns the run that was started with a key, or "".
func (s *Store) RunWithKey(ctx context.Context, origin *flow.Origin) (id string, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		const query = "SELECT id FROM runs WHERE project = ? AND workflow = ? AND start_key = ?"
		return db.Raw(query, origin.Project, origin.Workflow, origin.Key).Scan(&id).Error
	})
	return id, err
}

// PositionOf returns where a request stands in the list of open requests.
func PositionOf(request flow.OpenRequest) Position {
	return Position{Millis: request.OpenedAt.UnixMilli(), ID: request.Node + request.ID}
}

// RequestFilter selects open requests. A zero field selects all.
type RequestFilter struct {
	// Projects holds paths. Nil selects all, and an empty list none.
	Projects []string
	// Run selects a run's own requests, and for a root run those of the runs that it called.
	Run, ID string
	After   Position
	Limit   int
}

func (f RequestFilter) apply(db *gorm.DB) *gorm.DB {
	// CROSS JOIN keeps SQLite from starting at the runs, of which there are far more.
	db = db.Table("requests q").Joins("CROSS JOIN runs r").Where("q.state = 'open' AND r.id = q.run_id")
	if f.Projects != nil {
		db = db.Where("r.project IN ?", f.Projects)
	}
	if f.Run != "" {
		db = db.Where("r.root_id = ? OR r.id = ?", f.Run, f.Run)
	}
	if f.ID != "" {
		db = db.Where("q.id = ?", f.ID)
	}
	return db
}

// OpenRequests returns the open requests that match, oldest first.
func (s *Store) OpenRequests(ctx context.Context, filter RequestFilter) (requests []flow.OpenRequest, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		requests, err = openRequests(db, filter)
		return err
	})
	return requests, err
}

func openRequests(db *gorm.DB, filter RequestFilter) ([]flow.OpenRequest, error) {
	var rows []struct{ State, Origin, Root string }
	db = filter.apply(db).Select("n.state, e.data AS origin, outermost.data AS root").
		Joins("JOIN nodes n ON n.run_id = q.run_id AND n.node = q.node AND n.item = ?", nodeItself).
		Joins("JOIN events e ON e.run_id = q.run_id AND e.seq = 1").
		Joins("JOIN events outermost ON outermost.run_id = r.root_id AND outermost.seq = 1")
	if filter.After.ID != "" {
		db = db.Where("(q.opened_at, q.node || q.id) > (?, ?)", filter.After.Millis, filter.After.ID)
	}
	if filter.Limit > 0 {
		db = db.Limit(filter.Limit)
	}
	err := db.Order("q.opened_at, q.node || q.id").Scan(&rows).Error
	requests := []flow.OpenRequest{}
	for _, row := range rows {
		var state flow.Node
		var origin, root flow.Origin
		// A damaged record must not hide the others.
		if !decodes(row.State, &state) || !decodes(row.Origin, &origin) || !decodes(row.Root, &root) {
			continue
		}
		if state.Request != nil {
			requests = append(requests, flow.RequestOf(&origin, &root, state.Request))
		}
	}
	return requests, err
}

// CountOpenRequests counts what OpenRequests would return on all its pages.
func (s *Store) CountOpenRequests(ctx context.Context, filter RequestFilter) (count int64, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return filter.apply(db).Count(&count).Error })
	return count, err
}

// ProjectsWithRuns returns the paths of the projects that have any.
func (s *Store) ProjectsWithRuns(ctx context.Context) (projects []string, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Raw(distinctProjects).Scan(&projects).Error })
	return projects, err
}

// Finished returns those of some runs that have ended, in some projects or with nil in all, without their nodes.
func (s *Store) Finished(ctx context.Context, ids, projects []string) (runs []*flow.State, err error) {
	err = s.read(ctx, func(tx *gorm.DB) error {
		var found []run
		for some := range slices.Chunk(ids, 64) {
			var rows []run
			if err := tx.Select("id", "project", "status", "state").Find(&rows, "id IN ?", some).Error; err != nil {
				return err
			}
			found = append(found, rows...)
		}
		runs, err = withOrigins(tx, slices.DeleteFunc(found, func(row run) bool {
			return !flow.RunStatus(row.Status).IsFinal() || projects != nil && !slices.Contains(projects, row.Project)
		}))
		return err
	})
	return runs, err
}
