package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// elsewhereEvery is how soon a pause, or a change to goals, is seen that another process made.
	elsewhereEvery = 250 * time.Millisecond
	// limitsLast is how long a round that waits for a slot goes by one reading of its project file.
	limitsLast = time.Second
)

// fleet tells drivers what the limits and pauses allow, and the dispatcher when to look.
type fleet struct {
	engine  *Engine
	machine string
	news    chan struct{}
	// moved holds the projects whose tracked branch has moved since the dispatcher looked, and limits a readLimits for each project.
	moved, limits sync.Map

	mutex  sync.Mutex
	pauses backlog.Pauses
	readAt time.Time
}

type readLimits struct {
	templates.Limits
	at time.Time
}

func newFleet(e *Engine) *fleet {
	host, _ := os.Hostname() // A machine without a name still has a limit.
	return &fleet{engine: e, machine: cmp.Or(e.config.Machine, host, "unnamed"), news: make(chan struct{}, 1)}
}

// Moved implements driver.Fleet.
func (f *fleet) Moved() { nudge(f.news) }

func (f *fleet) tipMoved(project string) {
	f.moved.Store(project, true)
	f.Moved()
}

func (f *fleet) currentPauses(ctx context.Context) (_ backlog.Pauses, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if asked := time.Now(); asked.Sub(f.readAt) > elsewhereEvery {
		err = f.engine.store.ReadGoals(ctx, func(book *store.GoalTx) error {
			f.pauses = book.Settings().Pauses
			return nil
		})
		if err == nil {
			f.readAt = asked
		}
	}
	return f.pauses, err
}

func (f *fleet) forgetPauses() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.readAt = time.Time{}
}

// A run that a person starts is theirs to pause, and may be what puts things right.
func heedsPauses(origin *flow.Origin) bool { return strings.HasPrefix(origin.Key, triggerKeys) }

// Withheld implements driver.Fleet.
func (f *fleet) Withheld(ctx context.Context, origin *flow.Origin) (flow.Withheld, error) {
	if !heedsPauses(origin) {
		return flow.NoSteps, nil
	}
	pauses, err := f.currentPauses(ctx)
	return pauses.Withheld(origin.Project), err
}

// TakeSlot implements driver.Fleet. It writes only once a look has shown that there is room.
func (f *fleet) TakeSlot(ctx context.Context, origin *flow.Origin) error {
	limits := f.limitsOf(ctx, origin.Project)
	var isHeld bool
	err := f.engine.store.ReadGoals(ctx, func(book *store.GoalTx) error {
		stored, _ := book.Round(origin.ID)
		_, err := backlog.SlotFor(book, origin.ID, f.machine, limits)
		isHeld = stored.Slot == backlog.Held && stored.Machine == f.machine
		return err
	})
	if isHeld || err != nil {
		return err
	}
	return f.engine.changeGoals(ctx, func(book *store.GoalTx) error {
		round, err := backlog.SlotFor(book, origin.ID, f.machine, limits)
		if err == nil {
			book.SaveRound(&round)
		}
		return err
	})
}

func (f *fleet) limitsOf(ctx context.Context, project string) templates.Limits {
	last, known := f.limits.Load(project)
	if known && time.Since(last.(readLimits).at) < limitsLast {
		return last.(readLimits).Limits
	}
	read, _ := last.(readLimits)
	if p, err := f.engine.tipAt(ctx, project); err == nil {
		read.Limits = p.limits()
	}
	read.at = time.Now()
	f.limits.Store(project, read)
	return read.Limits
}

// limits returns those in the project file, as far as it can be read.
func (p *Project) limits() templates.Limits {
	loader, err := templates.NewLoader(p.source)
	if err != nil {
		return templates.Limits{}
	}
	return loader.Project.Limits
}

// tipAt returns the project at a path as a server has it, or would have it.
func (e *Engine) tipAt(ctx context.Context, path string) (*Project, error) {
	registry, err := e.Registry(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(registry.Paths(), path); i >= 0 {
		return e.Tip(ctx, registry[i])
	}
	found, err := FindProject(ctx, path)
	if err != nil {
		return nil, refuse("%s cannot be read: %v", path, err)
	}
	project, err := e.AsServed(ctx, found)
	if err != nil {
		return nil, err
	}
	return e.Tip(ctx, project)
}

// changeGoals makes a change, and has the dispatcher look at what follows from it.
func (e *Engine) changeGoals(ctx context.Context, use func(*store.GoalTx) error) error {
	err := e.store.ChangeGoals(ctx, use)
	if err == nil {
		e.fleet.Moved()
	}
	return err
}

// whyWithheld says why a run's next step does not start, if that is for a pause or a limit and no other step runs.
func (e *Engine) whyWithheld(ctx context.Context, m *flow.StateMachine) (why *backlog.Why) {
	origin := &m.State.Origin
	if !heedsPauses(origin) {
		return nil
	}
	stalled, atAgent := m.IsStalled()
	if !stalled {
		return nil
	}
	pauses, _ := e.fleet.currentPauses(ctx) // Without the database, the run's own summary does.
	if pause := pauses.Over(origin.Project, atAgent); pause != nil {
		return pause.Why()
	}
	if !strings.HasPrefix(origin.Key, backlog.Keys) {
		return nil
	}
	limits := e.fleet.limitsOf(ctx, origin.Project)
	why, _ = errors.AsType[*backlog.Why](e.store.ReadGoals(ctx, func(book *store.GoalTx) error {
		_, err := backlog.SlotFor(book, origin.ID, "", limits)
		return err
	}))
	return why
}
