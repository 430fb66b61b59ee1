package store

import (
	"strings"
	"time"

	"sluice/engine/goals/backlog"
)

// GoalFilter selects goals. A zero field selects all.
type GoalFilter struct {
	// Projects holds paths. Nil selects all, and an empty list none.
	Projects                  []string
	State                     backlog.State
	Feature, Workflow, Search string
	After                     GoalPosition
	Limit                     int
}

// GoalPosition is a place in a list of goals, which runs from the highest rank down, and then by id.
type GoalPosition struct {
	Rank int64
	ID   backlog.ID
}

// PositionOf ranks goals that have ended by when they did, and others by priority.
func (f GoalFilter) PositionOf(g *backlog.Goal) GoalPosition {
	if f.State.HasEnded() {
		return GoalPosition{millis(g.MovedAt), g.ID}
	}
	return GoalPosition{int64(g.Priority), g.ID}
}

// conditions is a WHERE clause under construction.
type conditions struct {
	parts  []string
	values []any
}

func (c *conditions) add(applies bool, part string, values ...any) {
	if applies {
		c.parts, c.values = append(c.parts, part), append(c.values, values...)
	}
}

func (c *conditions) String() string { return strings.Join(append(c.parts, "TRUE"), " AND ") }

func (f GoalFilter) conditions() *conditions {
	c := &conditions{}
	// The empty text keeps the database on the index that has the order.
	c.add(f.Projects != nil, "project || '' IN ?", f.Projects)
	c.add(f.State != "", "state = ?", string(f.State))
	c.add(f.Feature != "", "feature = ?", f.Feature)
	c.add(f.Workflow != "", "workflow = ?", f.Workflow)
	c.add(f.Search != "", `search LIKE ? ESCAPE '\'`, "%"+likeEscapes.Replace(strings.ToLower(f.Search))+"%")
	return c
}

// Goals returns a page of the goals that match.
func (b *GoalTx) Goals(f GoalFilter) []backlog.Goal {
	rank, c := "priority", f.conditions()
	if f.State.HasEnded() {
		rank = "moved_at"
	}
	c.add(f.After.ID != 0, "("+rank+" < ? OR "+rank+" = ? AND id > ?)", f.After.Rank, f.After.Rank, f.After.ID)
	return b.goals(c.String()+" ORDER BY "+rank+" DESC, id LIMIT ?", append(c.values, f.Limit)...)
}

// CountGoals counts the goals that match, on all pages, by state.
func (b *GoalTx) CountGoals(f GoalFilter) map[backlog.State]int {
	var rows []struct {
		State backlog.State
		Count int
	}
	c, counts := f.conditions(), map[backlog.State]int{}
	b.scan(&rows, "SELECT state, COUNT(*) AS count FROM goals WHERE "+c.String()+" GROUP BY state", c.values...)
	for _, row := range rows {
		counts[row.State] = row.Count
	}
	return counts
}

// Features lists the features of some projects, or with nil of all, that have a goal which is neither done nor cancelled.
func (b *GoalTx) Features(projects []string, limit int) []string {
	c, names := GoalFilter{Projects: projects}.conditions(), []string{}
	query := "SELECT DISTINCT feature FROM goals WHERE feature <> '' AND state NOT IN ('done', 'cancelled') AND " + c.String() + "" +
		" ORDER BY feature LIMIT ?"
	b.scan(&names, query, append(c.values, limit)...)
	return names
}

// Line names the goals of a project that have one workflow. The same limits hold for all of them.
type Line struct{ Project, Workflow string }

// NextGoal returns the goal whose turn it is in some projects, leaving out some lines.
func (b *GoalTx) NextGoal(projects []string, except []Line, now time.Time) (backlog.Goal, bool) {
	c := GoalFilter{Projects: append([]string{}, projects...), State: backlog.Todo}.conditions()
	c.add(true, "not_before <= ?", now.UnixMilli())
	for _, line := range except {
		c.add(true, "(project <> ? OR workflow <> ?)", line.Project, line.Workflow)
	}
	c.add(true, "NOT EXISTS (SELECT 1 FROM "+unmetDependencies+") AND NOT EXISTS (SELECT 1 FROM "+earlierInFeature+")")
	for {
		next, found := first(b.goals(c.String()+" ORDER BY priority DESC, id LIMIT 1", c.values...))
		if !found || next.Title != damagedTitle {
			return next, found
		}
		c.add(true, "id <> ?", next.ID)
	}
}

// RefuseGoals notes why a goal in todo cannot start, or with the id 0 why none of its line can, and when to try again.
func (b *GoalTx) RefuseGoals(line Line, id backlog.ID, refusal string, until time.Time) {
	c := GoalFilter{Projects: []string{line.Project}, Workflow: line.Workflow, State: backlog.Todo}.conditions()
	c.add(id != 0, "id = ?", id)
	c.add(true, "not_before < ?", int64(never))
	b.exec("UPDATE goals SET refusal = ?, not_before = ? WHERE "+c.String(), append([]any{refusal, until.UnixMilli()}, c.values...)...)
	b.changed = line.Project
}

// ForgetRefusals has a project's refused goals tried again at once.
func (b *GoalTx) ForgetRefusals(project string) {
	b.exec("UPDATE goals SET refusal = '', not_before = 0 WHERE project = ? AND refusal <> '' AND not_before < ?", project, int64(never))
	b.changed = project
}

// HasRefusals reports whether a project has a refused goal.
func (b *GoalTx) HasRefusals(project string) (has bool) {
	b.scan(&has, "SELECT EXISTS (SELECT 1 FROM goals WHERE project = ? AND refusal <> '' AND not_before < ?)", project, int64(never))
	return has
}
