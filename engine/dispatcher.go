package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// A goal that could not start is tried again after this long, or when its project's tracked branch moves.
	refusalLasts = 15 * time.Second
	// A remote that is away holds up the goals of other projects for no longer than this.
	fetchPatience = 10 * time.Second
)

// dispatcher claims goals for a server. The claim's own transaction has the last word; all that it reads before only saves work.
type dispatcher struct {
	*Engine
	// limits holds each project's as last seen at its tip, so that one which is full costs no look at its goals or its repository.
	limits map[string]templates.Limits
	// locked holds the projects that this machine was locked out of at the last look.
	locked map[string]bool
	report func(error)
}

// Dispatch claims the goals of the registered projects and starts their runs, until ctx ends.
// What happens in this process wakes it at once.
func (e *Engine) Dispatch(ctx context.Context, report func(error)) {
	if e.slots() == 0 {
		return
	}
	d := &dispatcher{Engine: e, limits: map[string]templates.Limits{}, report: report}
	var seen int64
	var lookedAt time.Time
	for wait := time.Duration(0); pause(ctx, wait, e.fleet.news) == nil; {
		moved, err := d.takeInMoves(ctx)
		turn, turnErr := e.store.GoalTurn(ctx)
		now := e.host.Now()
		if err = errors.Join(err, turnErr); err == nil && (moved || turn != seen || now.Sub(lookedAt) > refusalLasts) {
			if err = d.fillSlots(ctx); err == nil {
				seen, lookedAt = turn, now
			}
		}
		if wait = elsewhereEvery; err != nil && ctx.Err() == nil && !errors.Is(err, ErrDraining) {
			wait = time.Second
			report(err)
		}
	}
}

// takeInMoves gives the goals of the projects whose tracked branch has moved another try, and reports whether any has.
func (d *dispatcher) takeInMoves(ctx context.Context) (moved bool, err error) {
	for key := range d.fleet.moved.Range {
		d.fleet.moved.Delete(key)
		d.fleet.limits.Delete(key)
		delete(d.limits, key.(string))
		var hasAny bool
		moved, err = true, d.store.ReadGoals(ctx, func(book *store.GoalTx) error {
			hasAny = book.HasRefusals(key.(string))
			return nil
		})
		if hasAny {
			err = d.store.ChangeGoals(ctx, func(book *store.GoalTx) error {
				book.ForgetRefusals(key.(string))
				return nil
			})
		}
		if err != nil {
			break
		}
	}
	return moved, err
}

// claimable returns the projects whose goals this machine can claim, and reports each that it has newly had to leave out.
func (d *dispatcher) claimable(ctx context.Context) (Registry, error) {
	registry, err := d.Registry(ctx)
	// A goal's run starts on the machine that claims it.
	locked, lockedErr := d.lockedOut(ctx)
	if err = errors.Join(err, lockedErr); err != nil {
		return nil, err
	}
	for _, p := range registry {
		if locked[p.Path] && !d.locked[p.Path] {
			d.report(fmt.Errorf("this machine claims no goal of %s, since it can open none of the project's secrets; copy the secrets.key that sealed them to its state directory", p.Name))
		}
	}
	d.locked = locked
	return slices.DeleteFunc(slices.Clone(registry), func(p store.Project) bool { return locked[p.Path] }), nil
}

// fillSlots starts goals in turn until none can. A goal that a limit or a pause holds back lets those of other lines pass.
func (d *dispatcher) fillSlots(ctx context.Context) error {
	registry, err := d.claimable(ctx)
	for blocked := []store.Line{}; err == nil && ctx.Err() == nil && !d.IsDraining(); {
		var next candidate
		var found bool
		err = d.store.ReadGoals(ctx, func(book *store.GoalTx) error {
			next, found = d.nextCandidate(book, registry, blocked)
			return nil
		})
		if !found || err != nil {
			break
		}
		switch err = d.startRound(ctx, registry[slices.Index(registry.Paths(), next.Project)], next); {
		case errors.As(err, new(*backlog.Why)):
			blocked, err = append(blocked, next.line()), nil
		case errors.Is(err, backlog.ErrChanged):
			err = nil
		case err != nil && !errors.Is(err, ErrDraining) && ctx.Err() == nil:
			err = d.noteRefusal(ctx, next, err)
		}
	}
	return err
}

// candidate is a goal whose turn it is, with how the limits stood.
type candidate struct {
	backlog.Goal
	brief     backlog.Brief
	fleet     backlog.Occupancy
	isFetched bool
}

func (c *candidate) line() store.Line { return store.Line{Project: c.Project, Workflow: c.Workflow} }

func (d *dispatcher) nextCandidate(book *store.GoalTx, registry Registry, blocked []store.Line) (next candidate, found bool) {
	if next.fleet = book.Occupancy(); next.fleet.IsFull(d.fleet.machine) {
		return next, false
	}
	projects := slices.DeleteFunc(registry.Paths(), func(path string) bool {
		if d.store.IsShared() && !home.IsRemote(path) && repositoryHeld(path) == "" {
			return true
		}
		limits, isKnown := d.limits[path]
		return next.fleet.Pauses.Over(path, false) != nil || isKnown && next.fleet.Obstacle(&backlog.Round{Project: path, Machine: d.fleet.machine}, limits) != nil
	})
	if len(projects) == 0 {
		return next, false
	}
	if next.Goal, found = book.NextGoal(projects, blocked, d.host.Now()); found {
		next.brief = book.Brief(next.ID)
	}
	return next, found
}

// lineRefusal is a reason that holds for every goal with the same workflow.
type lineRefusal struct{ error }

func (r lineRefusal) Unwrap() error { return r.error }

// startRound reads the branch after the goal, so that the run starts from a tip which has all that the goal waited for.
func (d *dispatcher) startRound(ctx context.Context, project store.Project, c candidate) error {
	p, err := d.Tip(ctx, project)
	if d.config.Role == WorkerRole && home.IsRemote(project.Path) && !c.isFetched {
		// No server need be following the remote.
		c.isFetched = d.fetch(ctx, project) == nil
		p, err = d.Tip(ctx, project)
	}
	if err != nil {
		return lineRefusal{err}
	}
	round, limits, err := d.nextRound(ctx, p, &c.Goal)
	if err != nil {
		return lineRefusal{err}
	}
	d.limits[c.Project] = limits
	if why := c.fleet.Obstacle(&round, limits); why != nil {
		return why
	}
	if round.Number > templates.MaxRounds {
		return refuse("it has had %d rounds, the most that a goal gets; add a new one", templates.MaxRounds)
	}
	// What it builds on may have been merged by another machine, or on the forge.
	if buildsOnOthers := c.DependsOn != nil || c.Feature != "" || c.Round > 0; buildsOnOthers && p.url != "" && !c.isFetched {
		fetching, cancel := context.WithTimeoutCause(ctx, fetchPatience, refuse("%s cannot be fetched: it does not answer", project.Path))
		defer cancel()
		if err := d.fetch(fetching, project); err != nil {
			return lineRefusal{err}
		}
		c.isFetched = true
		return d.startRound(ctx, project, c)
	}
	plan, err := p.planGoal(ctx, &c.Goal, c.brief, round.Key())
	if err != nil {
		return err
	}
	qa, _ := plan.origin.Inputs["qa"].(string)
	round.Run, round.QA, plan.origin.Meta = plan.origin.ID, backlog.QA(qa), fmt.Sprintf("Goal %s, round %d: %s", c.ID, round.Number, c.Title)
	plan.claim = &backlog.Claim{Round: round, Revision: c.Revision, Limits: limits}
	switch _, isNew, err := d.Start(ctx, plan); {
	case err == nil && !isNew:
		return backlog.ErrChanged
	case isRefusal(err) && d.refusesAnyInputs(ctx, *plan):
		return lineRefusal{err}
	default:
		return err
	}
}

func (e *Engine) refusesAnyInputs(ctx context.Context, plan Plan) bool {
	plan.origin.Inputs, plan.origin.Meta = nil, ""
	return e.preflight(ctx, &plan) != nil
}

// nextRound returns the round that a goal would have, and the project's limits that are in force with its workflow.
func (e *Engine) nextRound(ctx context.Context, p *Project, g *backlog.Goal) (backlog.Round, templates.Limits, error) {
	round := backlog.Round{Goal: g.ID, Project: g.Project, Number: g.Round + 1, Machine: e.fleet.machine, ClaimedAt: e.now()}
	current, err := p.inForce(ctx, g.Workflow)
	if err != nil {
		return round, templates.Limits{}, err
	}
	round.Demand(current.Entry.Workflow)
	return round, current.Entry.Project.Limits, nil
}

// noteRefusal sets a goal aside for a while, so that it holds up no other. It returns a cause that is no refusal, for the log.
func (e *Engine) noteRefusal(ctx context.Context, c candidate, cause error) error {
	id, text := c.ID, storable(fmt.Sprintf("%.1000s", cause))
	if errors.As(cause, new(lineRefusal)) {
		id = 0
	}
	if isRefusal(cause) || errors.As(cause, new(Forbidden)) {
		cause = nil
	} else {
		text, cause = "the server could not start it; its log has the cause", fmt.Errorf("goal %s: %w", c.ID, cause)
	}
	return errors.Join(cause, e.store.ChangeGoals(ctx, func(book *store.GoalTx) error {
		if now, _ := book.Goal(c.ID); now.Revision == c.Revision {
			book.RefuseGoals(c.line(), id, text, e.host.Now().Add(refusalLasts))
		}
		return nil
	}))
}
