package goals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/background"
	"sluice/engine/cluster"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/limits"
	"sluice/engine/machines"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/store"
	"sluice/engine/usertext"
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
	service *Service
	// limits holds each project's as last seen at its tip, so that one which is full costs no look at its goals or its repository.
	limits map[string]templates.Limits
	// locked holds the projects that this machine was locked out of at the last look.
	locked map[string]bool
	// turn is the count of changes to goals at the last look, and lookedAt when that was.
	turn     int64
	lookedAt time.Time
	loops    *background.Group
}

const dispatchLoopName = "claiming goals"

// StartLoops has a server or worker claim the goals of the registered projects, and start their runs.
func (svc *Service) StartLoops(loops *background.Group) {
	if svc.Machines.Self.Slots == 0 {
		return
	}
	d := &dispatcher{service: svc, limits: map[string]templates.Limits{}, loops: loops}
	round := func(ctx context.Context) (time.Duration, error) {
		if err := d.dispatch(ctx); err != nil {
			return time.Second, err
		}
		return limits.PollEvery, nil
	}
	loops.Start(background.Loop{Name: dispatchLoopName, Wake: svc.Limits.Changed, Round: round})
}

// dispatch fills the free slots, if anything has changed or a refusal may have run out.
func (d *dispatcher) dispatch(ctx context.Context) error {
	hasMoved, err := d.retryMovedProjects(ctx)
	if err != nil {
		return err
	}
	turn, err := d.service.Store.GoalTurn(ctx)
	if err != nil {
		return err
	}
	now := d.service.Now()
	if !hasMoved && turn == d.turn && now.Sub(d.lookedAt) <= refusalLasts {
		return nil
	}
	if err := d.fillSlots(ctx); err != nil {
		return err
	}
	d.turn = turn
	d.lookedAt = now
	return nil
}

// retryMovedProjects gives another try to the goals of the projects whose tracked branch has moved. It reports whether any has.
func (d *dispatcher) retryMovedProjects(ctx context.Context) (hasMoved bool, err error) {
	for key := range d.service.moved.Range {
		hasMoved = true
		project := key.(string)
		d.service.moved.Delete(project)
		delete(d.limits, project)
		if err := d.forgetRefusals(ctx, project); err != nil {
			return true, err
		}
	}
	return hasMoved, nil
}

// forgetRefusals reads first, since a write would make every other machine look at the goals again.
func (d *dispatcher) forgetRefusals(ctx context.Context, project string) error {
	var hasRefusals bool
	err := d.service.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		hasRefusals = tx.HasRefusals(project)
		return nil
	})
	if err != nil || !hasRefusals {
		return err
	}
	return d.service.Store.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		tx.ForgetRefusals(project)
		return nil
	})
}

// claimable returns the projects whose goals this machine can claim, and reports each that it has newly had to leave out.
func (d *dispatcher) claimable(ctx context.Context) (projects.Registry, error) {
	registry, err := d.service.Projects.Registry(ctx)
	// A goal's run starts on the machine that claims it.
	locked, lockedErr := d.service.Secrets.LockedProjects(ctx)
	if err = errors.Join(err, lockedErr); err != nil {
		return nil, err
	}
	for _, p := range registry {
		if locked[p.Path] && !d.locked[p.Path] {
			d.loops.Report(dispatchLoopName, fmt.Errorf("this machine claims no goal of %s, since it can open none of the project's secrets; copy the secrets.key that sealed them to its state directory", p.Name))
		}
	}
	d.locked = locked
	return slices.DeleteFunc(slices.Clone(registry), func(p store.Project) bool { return locked[p.Path] }), nil
}

// fillSlots starts goals in turn until none can. A goal that a limit or a pause holds back lets those of other lines pass.
func (d *dispatcher) fillSlots(ctx context.Context) error {
	registry, err := d.claimable(ctx)
	for blocked := []store.Line{}; err == nil && ctx.Err() == nil && !d.service.Runner.IsDraining(); {
		var next candidate
		var found bool
		err = d.service.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
			next, found = d.nextCandidate(tx, registry, blocked)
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
		case err != nil && !errors.Is(err, runner.ErrDraining) && ctx.Err() == nil:
			err = d.service.noteRefusal(ctx, next, err)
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

func (d *dispatcher) nextCandidate(tx *store.GoalTx, registry projects.Registry, blocked []store.Line) (next candidate, found bool) {
	if next.fleet = tx.Occupancy(); next.fleet.IsFull(d.service.Limits.Machine) {
		return next, false
	}
	projects := slices.DeleteFunc(registry.Paths(), func(path string) bool {
		if d.service.Store.IsShared() && !home.IsRemote(path) && cluster.RepositoryCapability(path) == "" {
			return true
		}
		limits, isKnown := d.limits[path]
		return next.fleet.Pauses.Over(path, false) != nil || isKnown && next.fleet.Obstacle(&backlog.Round{Project: path, Machine: d.service.Limits.Machine}, limits) != nil
	})
	if len(projects) == 0 {
		return next, false
	}
	if next.Goal, found = tx.NextGoal(projects, blocked, d.service.Now()); found {
		next.brief = tx.Brief(next.ID)
	}
	return next, found
}

// lineRefusal is a reason that holds for every goal with the same workflow.
type lineRefusal struct{ error }

func (r lineRefusal) Unwrap() error { return r.error }

// startRound reads the branch after the goal, so that the run starts from a tip which has all that the goal waited for.
func (d *dispatcher) startRound(ctx context.Context, project store.Project, c candidate) error {
	p, err := d.service.Projects.AtTip(ctx, project)
	if d.service.Machines.Self.Role == machines.WorkerRole && home.IsRemote(project.Path) && !c.isFetched {
		// No server need be following the remote.
		c.isFetched = d.service.Projects.Fetch(ctx, project) == nil
		p, err = d.service.Projects.AtTip(ctx, project)
	}
	if err != nil {
		return lineRefusal{err}
	}
	round, limits, err := d.service.nextRound(ctx, p, &c.Goal)
	if err != nil {
		return lineRefusal{err}
	}
	d.limits[c.Project] = limits
	if why := c.fleet.Obstacle(&round, limits); why != nil {
		return why
	}
	if round.Number > templates.MaxRounds {
		return errs.Refusef("it has had %d rounds, the most that a goal gets; add a new one", templates.MaxRounds)
	}
	// What it builds on may have been merged by another machine, or on the forge.
	if buildsOnOthers := c.DependsOn != nil || c.Feature != "" || c.Round > 0; buildsOnOthers && p.URL != "" && !c.isFetched {
		fetching, cancel := context.WithTimeoutCause(ctx, fetchPatience, errs.Refusef("%s cannot be fetched: it does not answer", project.Path))
		defer cancel()
		if err := d.service.Projects.Fetch(fetching, project); err != nil {
			return lineRefusal{err}
		}
		c.isFetched = true
		return d.startRound(ctx, project, c)
	}
	plan, err := prepareRound(ctx, p, &c.Goal, c.brief, round.Key())
	if err != nil {
		return err
	}
	qa, _ := plan.Origin.Inputs["qa"].(string)
	round.Run, round.QA, plan.Origin.Meta = plan.Origin.ID, backlog.QA(qa), fmt.Sprintf("Goal %s, round %d: %s", c.ID, round.Number, c.Title)
	plan.Claim = &backlog.Claim{Round: round, Revision: c.Revision, Limits: limits}
	switch _, isNew, err := d.service.Launch.Start(ctx, plan); {
	case err == nil && !isNew:
		return backlog.ErrChanged
	case errs.IsRefusal(err) && d.service.Launch.RefusesAnyInputs(ctx, *plan):
		return lineRefusal{err}
	default:
		return err
	}
}

// nextRound returns the round that a goal would have, and the project's limits that are in force with its workflow.
func (svc *Service) nextRound(ctx context.Context, p *projects.Project, g *backlog.Goal) (backlog.Round, templates.Limits, error) {
	round := backlog.Round{Goal: g.ID, Project: g.Project, Number: g.Round + 1, Machine: svc.Limits.Machine, ClaimedAt: svc.Now.Stamp()}
	current, err := p.Effective(ctx, g.Workflow)
	if err != nil {
		return round, templates.Limits{}, err
	}
	round.Demand(current.Entry.Workflow)
	return round, current.Entry.Project.Limits, nil
}

// noteRefusal sets a goal aside for a while, so that it holds up no other. It returns a cause that is no refusal, for the log.
func (svc *Service) noteRefusal(ctx context.Context, c candidate, cause error) error {
	id, text := c.ID, usertext.Storable(fmt.Sprintf("%.1000s", cause))
	if errors.As(cause, new(lineRefusal)) {
		id = 0
	}
	if errs.IsRefusal(cause) || errors.As(cause, new(errs.Forbidden)) {
		cause = nil
	} else {
		text, cause = "the server could not start it; its log has the cause", fmt.Errorf("goal %s: %w", c.ID, cause)
	}
	return errors.Join(cause, svc.Store.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		if now, _ := tx.Goal(c.ID); now.Revision == c.Revision {
			tx.RefuseGoals(c.line(), id, text, svc.Now().Add(refusalLasts))
		}
		return nil
	}))
}
