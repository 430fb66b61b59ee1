// Package limits holds the limits and pauses that span many runs.
//
// A limit says how many goals may be worked on at once, in a project, on a machine or with a provider. A pause stops the
// runs that nobody started by hand. Drivers ask this package before they start a step, and the dispatcher before it claims a goal.
package limits

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"sluice/engine/background"
	"sluice/engine/clock"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// PollEvery is how soon this process sees a pause, or a change to goals, that another process made.
	PollEvery = 250 * time.Millisecond
	// projectLimitsLast is how long a round that waits for a slot goes by one reading of its project file.
	projectLimitsLast = time.Second
)

// Service says what the limits and pauses allow. It implements driver.Limiter.
type Service struct {
	Store    *store.Store
	Now      clock.Clock
	Projects *projects.Service
	// Machine is the name under which this machine claims goals.
	Machine string
	// Changed is sent after each change to goals, limits or pauses in this process. It wakes the dispatcher.
	Changed background.Signal

	// projectLimits holds a cachedLimits for each project, by path.
	projectLimits sync.Map

	mutex        sync.Mutex
	pauses       backlog.Pauses
	pausesReadAt time.Time
}

type cachedLimits struct {
	limits templates.Limits
	readAt time.Time
}

// Moved is called after a commit that changed a goal.
func (svc *Service) Moved() { svc.Changed.Send() }

// BranchMoved forgets a project's limits, since its project file may have changed.
func (svc *Service) BranchMoved(project string) { svc.projectLimits.Delete(project) }

// ChangeGoals makes a change in one transaction, and has the dispatcher look at what follows from it.
func (svc *Service) ChangeGoals(ctx context.Context, change func(*store.GoalTx) error) error {
	if err := svc.Store.ChangeGoals(ctx, change); err != nil {
		return err
	}
	svc.Changed.Send()
	return nil
}

// currentPauses reads the pauses at most once in PollEvery. With an error, it returns those that it last read.
func (svc *Service) currentPauses(ctx context.Context) (backlog.Pauses, error) {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	now := time.Now()
	if now.Sub(svc.pausesReadAt) <= PollEvery {
		return svc.pauses, nil
	}
	err := svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		svc.pauses = tx.Settings().Pauses
		return nil
	})
	if err != nil {
		return svc.pauses, err
	}
	svc.pausesReadAt = now
	return svc.pauses, nil
}

func (svc *Service) forgetPauses() {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	svc.pausesReadAt = time.Time{}
}

// heedsPauses is false for a run that a person started. That run is theirs to pause, and may be what puts things right.
func heedsPauses(origin *flow.Origin) bool {
	return strings.HasPrefix(origin.Key, store.TriggerKeyPrefix)
}

// Withheld says which of a run's steps a pause keeps from starting.
func (svc *Service) Withheld(ctx context.Context, origin *flow.Origin) (flow.Withheld, error) {
	if !heedsPauses(origin) {
		return flow.NoSteps, nil
	}
	pauses, err := svc.currentPauses(ctx)
	return pauses.Withheld(origin.Project), err
}

// TakeSlot gives the run of a goal a slot. It writes only once a read has shown that there is room.
func (svc *Service) TakeSlot(ctx context.Context, origin *flow.Origin) error {
	limits := svc.OfProject(ctx, origin.Project)
	var isHeld bool
	err := svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		stored, _ := tx.Round(origin.ID)
		isHeld = stored.Slot == backlog.Held && stored.Machine == svc.Machine
		_, err := backlog.SlotFor(tx, origin.ID, svc.Machine, limits)
		return err
	})
	if err != nil || isHeld {
		return err
	}
	return svc.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		round, err := backlog.SlotFor(tx, origin.ID, svc.Machine, limits)
		if err != nil {
			return err
		}
		tx.SaveRound(&round)
		return nil
	})
}

// OfProject returns the limits in a project's file. While the project cannot be read, the last ones hold.
func (svc *Service) OfProject(ctx context.Context, path string) templates.Limits {
	known, _ := svc.projectLimits.Load(path)
	cached, _ := known.(cachedLimits)
	if time.Since(cached.readAt) < projectLimitsLast {
		return cached.limits
	}
	if project, err := svc.Projects.AtTipByPath(ctx, path); err == nil {
		cached.limits = project.Limits()
	}
	cached.readAt = time.Now()
	svc.projectLimits.Store(path, cached)
	return cached.limits
}

// WhyWithheld says which pause or limit keeps a run's next step from starting. It returns nil if none does, or another step runs.
func (svc *Service) WhyWithheld(ctx context.Context, run *flow.StateMachine) *backlog.Why {
	origin := &run.State.Origin
	if !heedsPauses(origin) {
		return nil
	}
	isStalled, isAtAgent := run.IsStalled()
	if !isStalled {
		return nil
	}
	pauses, _ := svc.currentPauses(ctx) // Without the database, the run's own summary has to do.
	if pause := pauses.Over(origin.Project, isAtAgent); pause != nil {
		return pause.Why()
	}
	if !strings.HasPrefix(origin.Key, backlog.Keys) {
		return nil
	}
	limits := svc.OfProject(ctx, origin.Project)
	err := svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		_, err := backlog.SlotFor(tx, origin.ID, "", limits)
		return err
	})
	why, _ := errors.AsType[*backlog.Why](err)
	return why
}
