package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
	"sluice/engine/goals/backlog"
)

// GoalTx is the goals within one transaction. After an error it does nothing more, and the transaction fails with that error.
type GoalTx struct {
	tx *gorm.DB
	encoder
	entries []auditlog.Entry
	// changed is a project in which something was saved.
	changed string
}

var _ backlog.Tx = (*GoalTx)(nil)

// ReadGoals gives use one consistent view.
func (s *Store) ReadGoals(ctx context.Context, use func(*GoalTx) error) error {
	return s.read(ctx, func(tx *gorm.DB) error {
		goals := &GoalTx{tx: tx}
		err := use(goals)
		return cmp.Or(goals.err, err)
	})
}

// ChangeGoals stores all that use does, or nothing. No other change to goals runs meanwhile, in any process. use may be called twice.
func (s *Store) ChangeGoals(ctx context.Context, use func(*GoalTx) error) error {
	return s.write(ctx, func(tx *gorm.DB) error { return changeGoals(tx, use) })
}

// changeGoals must come last in its transaction: whoever has the turn then waits for no other lock.
func changeGoals(tx *gorm.DB, use func(*GoalTx) error) error {
	goals := &GoalTx{tx: tx}
	goals.exec("UPDATE fleet SET turn = turn + 1")
	if goals.err != nil {
		return goals.err
	}
	if err := use(goals); goals.err != nil || err != nil {
		return cmp.Or(goals.err, err)
	}
	if goals.entries == nil && goals.changed != "" {
		return writeJournal(tx, changeNotice(goals.changed))
	}
	return writeJournal(tx, goals.entries...)
}

func followGoal(tx *gorm.DB, progress *backlog.Progress) error {
	if progress == nil {
		return nil
	}
	return changeGoals(tx, func(goals *GoalTx) error {
		progress.Follow(goals)
		return nil
	})
}

func claimGoal(tx *gorm.DB, claim *backlog.Claim) error {
	if claim == nil {
		return nil
	}
	return changeGoals(tx, func(goals *GoalTx) error { return claim.Make(goals) })
}

func (b *GoalTx) exec(statement string, values ...any) {
	if b.err == nil {
		b.err = b.tx.Exec(statement, values...).Error
	}
}

func (b *GoalTx) scan(into any, query string, values ...any) {
	if b.err == nil {
		b.err = b.tx.Raw(query, values...).Scan(into).Error
	}
}

func (b *GoalTx) decode(text string, into any) {
	if b.err == nil {
		b.err = json.Unmarshal([]byte(text), into)
	}
}

// goalRow holds the columns that one statement can change for many goals. They count, not their copies in the card.
type goalRow struct {
	ID, NotBefore int64
	Place         int
	Refusal, Card string
	// These stand in for a card that is damaged.
	Project, State, Feature, Workflow string
	Priority                          int
	MovedAt                           int64
}

const goalColumns = "id, place, not_before, refusal, card, project, state, feature, workflow, priority, moved_at"

// damagedTitle marks a goal whose card cannot be read. It is listed, and can be edited or cancelled, but is not claimed.
const damagedTitle = "(its record is damaged)"

type card struct {
	*backlog.Goal
	Books *backlog.Books `json:"books"`
}

// While a goal is being split, its time never comes.
const never = 1 << 62

func (b *GoalTx) goals(where string, values ...any) []backlog.Goal {
	var rows []goalRow
	b.scan(&rows, "SELECT "+goalColumns+" FROM goals g WHERE "+where, values...)
	all := make([]backlog.Goal, len(rows))
	for i, row := range rows {
		g := &all[i]
		if json.Unmarshal([]byte(row.Card), &card{g, &g.Books}) != nil {
			*g = backlog.Goal{
				Title: damagedTitle, Project: row.Project, State: backlog.State(row.State),
				Feature: row.Feature, Workflow: row.Workflow, Priority: row.Priority, MovedAt: time.UnixMilli(row.MovedAt),
			}
		}
		g.ID = backlog.ID(row.ID)
		g.Order = row.Place
		g.Refusal = row.Refusal
		if row.NotBefore > 0 && row.NotBefore < never {
			g.NotBefore = time.UnixMilli(row.NotBefore)
		}
	}
	return all
}

func first[T any](all []T) (value T, found bool) {
	if len(all) == 0 {
		return value, false
	}
	return all[0], true
}

// Goal implements backlog.Tx.
func (b *GoalTx) Goal(id backlog.ID) (backlog.Goal, bool) { return first(b.goals("id = ?", id)) }

// GoalWithKey returns the goal that was added with a key.
func (b *GoalTx) GoalWithKey(project, key string) (backlog.Goal, bool) {
	return first(b.goals("project = ? AND add_key = ?", project, key))
}

// Save implements backlog.Tx.
func (b *GoalTx) Save(g *backlog.Goal) {
	if g.ID == 0 {
		b.scan(&g.ID, `INSERT INTO goals
			(project, add_key, state, priority, feature, place, workflow, search, moved_at, not_before, refusal, card)
			VALUES (?, NULLIF(?, ''), '', 0, '', 0, '', '', 0, 0, '', '') RETURNING id`, g.Project, g.Key)
	}
	notBefore := millis(g.NotBefore)
	g.Revision++
	b.changed = g.Project
	if g.Splitting != "" {
		notBefore = never
	}
	text := b.json(card{Goal: g, Books: &g.Books})
	search := strings.ToLower(strings.Join([]string{g.ID.String(), g.Title, g.Feature, g.CreatedBy}, "\n"))
	const update = "UPDATE goals SET state = ?, priority = ?, feature = ?, place = ?, workflow = ?, search = ?, moved_at = ?," +
		" not_before = ?, refusal = ?, card = ? WHERE id = ?"
	b.exec(update, string(g.State), g.Priority, g.Feature, g.Order, g.Workflow, search, millis(g.MovedAt), notBefore, g.Refusal, text, g.ID)
}

// SaveDependencies implements backlog.Tx.
func (b *GoalTx) SaveDependencies(g *backlog.Goal) {
	var rows []any
	for _, needed := range g.DependsOn {
		rows = append(rows, int64(g.ID), int64(needed))
	}
	b.exec("DELETE FROM goal_dependencies WHERE goal_id = ?", g.ID)
	if b.err == nil {
		b.err = insert(b.tx, "goal_dependencies", "goal_id, needs_id", "", rows)
	}
}

// Brief implements backlog.Tx.
func (b *GoalTx) Brief(id backlog.ID) (brief backlog.Brief) {
	text := "{}"
	b.scan(&text, "SELECT brief FROM goal_briefs WHERE goal_id = ?", id)
	b.decode(text, &brief)
	return brief
}

// SaveBrief implements backlog.Tx.
func (b *GoalTx) SaveBrief(g *backlog.Goal, brief backlog.Brief) {
	b.exec("INSERT INTO goal_briefs VALUES (?, ?) ON CONFLICT (goal_id) DO UPDATE SET brief = excluded.brief", g.ID, b.json(brief))
}

// The goals o that keep a goal g from its turn. The states are spelled as in the index goals_in_the_way.
const (
	unmetDependencies = "goal_dependencies d CROSS JOIN goals o WHERE d.goal_id = g.id AND o.id = d.needs_id AND o.state <> 'done'"
	earlierInFeature  = `goals o WHERE g.feature <> '' AND o.project = g.project AND o.feature = g.feature
		AND (o.place, o.id) < (g.place, g.id) AND o.state NOT IN ('review', 'done', 'cancelled')`
)

// Blockers implements backlog.Tx.
func (b *GoalTx) Blockers(ids ...backlog.ID) map[backlog.ID]backlog.Blockers {
	all := map[backlog.ID]backlog.Blockers{}
	for some := range slices.Chunk(ids, 64) {
		var needed, earlier []struct {
			Goal, ID backlog.ID
			State    backlog.State
		}
		b.scan(&needed, "SELECT g.id AS goal, o.id, o.state FROM goals g CROSS JOIN "+unmetDependencies+" AND g.id IN ? ORDER BY o.id", some)
		const query = "SELECT g.id AS goal, e.id, e.state FROM goals g CROSS JOIN goals e" +
			" WHERE g.id IN ? AND e.id = (SELECT o.id FROM " + earlierInFeature + " ORDER BY o.place DESC, o.id DESC LIMIT 1)"
		b.scan(&earlier, query, some)
		for _, row := range needed {
			blockers := all[row.Goal]
			blockers.Dependencies = append(blockers.Dependencies, backlog.Blocker{ID: row.ID, State: row.State})
			all[row.Goal] = blockers
		}
		for _, row := range earlier {
			all[row.Goal] = backlog.Blockers{Dependencies: all[row.Goal].Dependencies, Earlier: &backlog.Blocker{ID: row.ID, State: row.State}}
		}
	}
	return all
}

// Dependants implements backlog.Tx.
func (b *GoalTx) Dependants(id backlog.ID) (ids []backlog.ID) {
	b.scan(&ids, "SELECT goal_id FROM goal_dependencies WHERE needs_id = ? ORDER BY goal_id", id)
	return ids
}

// Unfinished implements backlog.Tx.
func (b *GoalTx) Unfinished(project string) (all []backlog.Goal) {
	var rows []struct {
		ID, NeedsID backlog.ID
		Feature     string
		Place       int
	}
	b.scan(&rows, `SELECT g.id, g.feature, g.place, COALESCE(d.needs_id, 0) AS needs_id FROM goals g
		LEFT JOIN goal_dependencies d ON d.goal_id = g.id
		WHERE g.project = ? AND g.state <> 'done' AND (g.feature <> '' OR d.needs_id IS NOT NULL) ORDER BY g.id`, project)
	for i, row := range rows {
		if i == 0 || rows[i-1].ID != row.ID {
			all = append(all, backlog.Goal{ID: row.ID, Feature: row.Feature, Order: row.Place})
		}
		if row.NeedsID != 0 {
			last := &all[len(all)-1]
			last.DependsOn = append(last.DependsOn, row.NeedsID)
		}
	}
	return all
}

// LastOrder implements backlog.Tx.
func (b *GoalTx) LastOrder(project, feature string) (order int) {
	b.scan(&order, "SELECT COALESCE(MAX(place), 0) FROM goals WHERE project = ? AND feature = ?", project, feature)
	return order
}

// MakeRoom implements backlog.Tx.
func (b *GoalTx) MakeRoom(after *backlog.Goal, by int) {
	const update = "UPDATE goals SET place = place + ? WHERE project = ? AND feature = ? AND (place, id) > (?, ?)"
	b.exec(update, by, after.Project, after.Feature, after.Order, after.ID)
}

// Record implements backlog.Tx.
func (b *GoalTx) Record(act backlog.Act) {
	g := act.Goal
	b.Note(auditlog.Entry{
		Time: act.At, Type: act.Type, Actor: act.Actor, Project: g.Project, Workflow: g.Workflow,
		Subject: g.ID.String(), Result: act.Result, Comment: act.Comment,
	})
}

// Note adds an entry to the audit log.
func (b *GoalTx) Note(entry auditlog.Entry) { b.entries = append(b.entries, entry) }
