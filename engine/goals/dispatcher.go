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
	"sluice/engine/projects/projectref"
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

// dispatcher claims goals for a machine. The claim's own transaction has the last word: all that is read before it only saves work.
type dispatcher struct {
	service *Service
	loops   *background.Group
	// limits holds each project's limits as last seen at its tip. A project that is full then costs no look at its goals or repository.
	limits map[string]templates.Limits
	// locked holds the projects whose secrets this machine could not unseal at the last look.
	locked map[string]bool
	// turn is the count of changes to goals at the last look, and lookedAt when that was.
	turn     int64
	lookedAt time.Time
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

// claimable returns the projects whose goals this machine can claim. It reports each project that it has newly had to leave out.
func (d *dispatcher) claimable(ctx context.Context) (claimable projects.Registry, err error) {
	registry, err := d.service.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	// A goal's run starts on the machine that claims it.
	locked, err := d.service.Secrets.LockedProjects(ctx)
	if err != nil {
		return nil, err
	}
	for _, project := range registry {
		if !locked[project.Path] {
			claimable = append(claimable, project)
		} else if !d.locked[project.Path] {
			const problem = "this machine claims no goal of %s, since it can open none of the project's secrets; " +
				"copy the secrets.key that sealed them to its state directory"
			d.loops.Report(dispatchLoopName, fmt.Errorf(problem, project.Name))
		}
	}
	d.locked = locked
	return claimable, nil
}

// fillSlots starts goals in turn until none can start.
// A goal that a limit or a pause holds back blocks the goals with its project and workflow, and lets the others pass.
func (d *dispatcher) fillSlots(ctx context.Context) error {
	registry, err := d.claimable(ctx)
	if err != nil {
		return err
	}
	var blocked []store.Line
	for ctx.Err() == nil && !d.service.Runner.IsDraining() {
		var next *candidate
		err := d.service.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
			next = d.nextCandidate(tx, registry, blocked)
			return nil
		})
		if err != nil || next == nil {
			return err
		}
		err = d.startRound(ctx, registry[slices.Index(registry.Paths(), next.Project)], *next)
		switch {
		case err == nil || errors.Is(err, backlog.ErrChanged):
		case errors.As(err, new(*backlog.Why)):
			blocked = append(blocked, next.line())
		case errors.Is(err, runner.ErrDraining) || ctx.Err() != nil:
			return err
		default:
			if err := d.noteRefusal(ctx, *next, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// candidate is a goal whose turn it is.
type candidate struct {
	backlog.Goal
	brief backlog.Brief
	// occupancy is how the limits stood when the goal was read.
	occupancy backlog.Occupancy
	// isFetched is set once the goal's project has been fetched for it.
	isFetched bool
}

func (c *candidate) line() store.Line { return store.Line{Project: c.Project, Workflow: c.Workflow} }

// nextCandidate returns nil if no goal can be claimed here.
func (d *dispatcher) nextCandidate(tx *store.GoalTx, registry projects.Registry, blocked []store.Line) *candidate {
	occupancy := tx.Occupancy()
	if occupancy.IsFull(d.service.Limits.Machine) {
		return nil
	}
	paths := slices.DeleteFunc(registry.Paths(), func(path string) bool { return !d.mayHaveRoom(occupancy, path) })
	if len(paths) == 0 {
		return nil
	}
	g, isFound := tx.NextGoal(paths, blocked, d.service.Now())
	if !isFound {
		return nil
	}
	return &candidate{Goal: g, brief: tx.Brief(g.ID), occupancy: occupancy}
}

// mayHaveRoom is false for a project that is paused, is known to be full, or has its folder on another machine.
func (d *dispatcher) mayHaveRoom(occupancy backlog.Occupancy, path string) bool {
	folder := d.service.Projects.Home.Folder(path)
	isElsewhere := d.service.Store.IsShared() && !home.IsRemote(path) && cluster.RepositoryCapability(path, folder) == ""
	if isElsewhere || occupancy.Pauses.Over(path, false) != nil {
		return false
	}
	projectLimits, isKnown := d.limits[path]
	return !isKnown || occupancy.Obstacle(&backlog.Round{Project: path, Machine: d.service.Limits.Machine}, projectLimits) == nil
}

// lineRefusal is a reason that holds for every goal with the same project and workflow.
type lineRefusal struct{ error }

func (r lineRefusal) Unwrap() error { return r.error }

// startRound reads the branch after the goal, so that the run starts from a tip which has all that the goal waited for.
func (d *dispatcher) startRound(ctx context.Context, project projectref.Project, c candidate) error {
	svc := d.service
	// A worker cannot count on a server to follow the remote.
	if svc.Machines.Self.Role == machines.WorkerRole && home.IsRemote(project.Path) && !c.isFetched {
		c.isFetched = svc.Projects.Fetch(ctx, project) == nil
	}
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return lineRefusal{err}
	}
	round, projectLimits, err := svc.nextRound(ctx, p, &c.Goal)
	if err != nil {
		return lineRefusal{err}
	}
	d.limits[c.Project] = projectLimits
	if why := c.occupancy.Obstacle(&round, projectLimits); why != nil {
		return why
	}
	if round.Number > templates.MaxRounds {
		return errs.Refusef("it has had %d rounds, the most that a goal gets; add a new one", templates.MaxRounds)
	}
	// What the goal builds on may have been merged by another machine, or on the forge.
	buildsOnOthers := c.DependsOn != nil || c.Feature != "" || c.Round > 0
	if buildsOnOthers && p.URL != "" && !c.isFetched {
		if err := d.fetchBriefly(ctx, project); err != nil {
			return lineRefusal{err}
		}
		c.isFetched = true
		return d.startRound(ctx, project, c)
	}
	return svc.claim(ctx, p, c, backlog.Claim{Round: round, Revision: c.Revision, Limits: projectLimits})
}

func (d *dispatcher) fetchBriefly(ctx context.Context, project projectref.Project) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchPatience, errs.Refusef("%s cannot be fetched: it does not answer", project.Path))
	defer cancel()
	return d.service.Projects.Fetch(ctx, project)
}

// claim starts a round's run, and stores the claim with it. It returns ErrChanged if another machine was quicker.
func (svc *Service) claim(ctx context.Context, p *projects.Project, c candidate, claim backlog.Claim) error {
	plan, err := prepareRound(ctx, p, &c.Goal, c.brief, claim.Round.Key())
	if err != nil {
		return err
	}
	qa, _ := plan.Origin.Inputs["qa"].(string)
	claim.Round.QA = backlog.QA(qa)
	claim.Round.Run = plan.Origin.ID
	plan.Claim = &claim
	plan.Origin.Meta = fmt.Sprintf("Goal %s, round %d: %s", c.ID, claim.Round.Number, c.Title)
	_, isNew, err := svc.Launch.Start(ctx, plan)
	switch {
	case err == nil && !isNew:
		return backlog.ErrChanged
	case errs.IsRefusal(err) && svc.Launch.RefusesAnyInputs(ctx, *plan):
		return lineRefusal{err}
	default:
		return err
	}
}

// noteRefusal sets a goal aside for a while, so that it holds up no other. If the cause is no refusal, it returns that for the log.
func (d *dispatcher) noteRefusal(ctx context.Context, c candidate, cause error) error {
	id := c.ID
	if errors.As(cause, new(lineRefusal)) {
		id = 0 // That stands for every goal of the line.
	}
	text := usertext.Storable(fmt.Sprintf("%.1000s", cause))
	var unexpected error
	if !errs.IsRefusal(cause) && !errors.As(cause, new(errs.Forbidden)) {
		text = "the server could not start it; its log has the cause"
		unexpected = fmt.Errorf("goal %s: %w", c.ID, cause)
	}
	err := d.service.Store.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		if stored, _ := tx.Goal(c.ID); stored.Revision == c.Revision {
			tx.RefuseGoals(c.line(), id, text, d.service.Now().Add(refusalLasts))
		}
		return nil
	})
	return errors.Join(unexpected, err)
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
