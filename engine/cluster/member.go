// Package cluster keeps a machine's lease among those that share a database, and says which runs it is fit for.
package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/background"
	"sluice/engine/proc"
	"sluice/engine/store"
)

// DefaultLease is how long a machine may be silent before others take over its runs.
const DefaultLease = 30 * time.Second

// ShortestLease has a last third in which a step that ignores SIGTERM gets its grace, and is then killed.
const ShortestLease = 3*proc.Grace + time.Second

const beatsPerLease = 10

// ErrLapsed says that this machine could not renew its lease, so that its runs may be another's by now.
var ErrLapsed = errors.New("this machine has lost touch with the database, and others may take over its runs")

// Member is this process, as a part of its machine.
type Member struct {
	Store *store.Store
	Lease time.Duration
	// Labels are what runs_on can ask for.
	Labels []string
	// IsServer is set in a server or worker, and TakesWork if that has slots.
	IsServer, TakesWork bool
	// Lapsed is called when the lease has run out and cannot be renewed.
	Lapsed func()
	// HasPeers is set if another server or worker has been seen.
	HasPeers atomic.Bool

	holdings     atomic.Pointer[[]string]
	about        atomic.Pointer[store.MachineInfo]
	standing     atomic.Pointer[Term]
	hasWithdrawn atomic.Bool
	beating      sync.Mutex
	joining      sync.Once
	stop         context.CancelFunc
	stopped      sync.WaitGroup
}

// Term is a time in which nobody can take a run from this machine.
type Term struct {
	// Number grows with each renewal that comes too late to rule out a takeover.
	Number int
	// Until is when others may take over, unless the lease is renewed. Steps are stopped from safeUntil on.
	Until, safeUntil time.Time
}

// holds asks both clocks: the one runs on while the machine sleeps, and the other cannot be set back.
func (s *Term) holds() bool {
	now := time.Now()
	return s != nil && now.Before(s.safeUntil) && now.Round(0).Before(s.safeUntil.Round(0))
}

// Term returns the present one. If the lease has run out, it is renewed first.
func (m *Member) Term(ctx context.Context) (Term, error) {
	if s := m.standing.Load(); s.holds() {
		return *s, nil
	}
	m.joining.Do(func() {
		var life context.Context
		life, m.stop = context.WithCancel(context.WithoutCancel(ctx))
		m.stopped.Go(func() { m.keepBeating(life) })
	})
	if err := m.beat(ctx, false); err != nil {
		return Term{}, errors.Join(ErrLapsed, err)
	}
	return *m.standing.Load(), nil
}

func (m *Member) beat(ctx context.Context, evenIfItHolds bool) error {
	m.beating.Lock()
	defer m.beating.Unlock()
	last, begun := m.standing.Load(), time.Now()
	if last.holds() && !evenIfItHolds {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(m.Lease/beatsPerLease, time.Second))
	defer cancel()
	about := m.about.Load()
	if m.hasWithdrawn.Load() {
		about = nil
	}
	if err := m.Store.Beat(ctx, m.Lease, about); err != nil {
		return err
	}
	// The rest of the lease is the time in which steps are stopped before anyone else may start them.
	next := &Term{Until: begun.Add(m.Lease), safeUntil: begun.Add(m.Lease * 2 / 3)}
	if last != nil {
		next.Number = last.Number
	}
	if !last.holds() {
		next.Number++
	}
	m.standing.Store(next)
	return nil
}

func (m *Member) keepBeating(life context.Context) {
	// Renewals that hang can outlast the term, so its end has a timer of its own.
	end := time.AfterFunc(m.Lease, func() {
		if !m.standing.Load().holds() {
			m.Lapsed()
		}
	})
	end.Stop()
	defer end.Stop()
	for {
		select {
		case <-life.Done():
			return
		case <-time.After(m.Lease / beatsPerLease):
		}
		// A connection that was cut is only found out by using it, so one failure says little.
		renew := func() error { return m.beat(life, true) }
		err := background.Safely(renew)
		if err != nil {
			err = background.Safely(renew)
		}
		switch term := m.standing.Load(); {
		case err == nil:
			end.Stop()
		case term.holds():
			end.Reset(time.Until(term.safeUntil))
		default:
			m.Lapsed()
		}
	}
}

// Announce has the machine take work, as described, from now on.
func (m *Member) Announce(ctx context.Context, about store.MachineInfo) error {
	about.Labels, about.Lease = m.Labels, m.Lease
	m.holdings.Store(&about.Capabilities)
	last := m.about.Swap(&about)
	if _, err := m.Term(ctx); err != nil || last != nil && slices.Equal(last.Capabilities, about.Capabilities) {
		return err
	}
	return m.beat(ctx, true)
}

// Withdraw has the machine take no more work. It keeps its lease.
func (m *Member) Withdraw(ctx context.Context) {
	m.beating.Lock()
	defer m.beating.Unlock()
	if m.hasWithdrawn.Store(true); m.about.Swap(nil) != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = m.Store.Leave(ctx) // If this is lost, the offer runs out with the lease.
	}
}

// Close ends the beating.
func (m *Member) Close(ctx context.Context) {
	m.Withdraw(ctx)
	if m.joining.Do(func() {}); m.stop != nil {
		m.stop()
		m.stopped.Wait()
	}
}

// Has reports whether the machine has what it last announced that a run wants.
func (m *Member) Has(wants store.Requirements) bool {
	holdings := m.holdings.Load()
	return holdings != nil && Lacking(wants, m.Labels, *holdings) == nil
}

// LacksCapability reports whether a run wants something other than a label that the machine did not announce, such as a key.
func (m *Member) LacksCapability(wants store.Requirements) bool {
	holdings := m.holdings.Load()
	return holdings != nil && slices.ContainsFunc(Lacking(wants, *holdings), IsCapability)
}

// Lacking returns those of a run's wants that are in none of some lists.
func Lacking(wants store.Requirements, lists ...[]string) (lacking []string) {
	for _, name := range wants.Names() {
		if !slices.ContainsFunc(lists, func(list []string) bool { return slices.Contains(list, name) }) {
			lacking = append(lacking, name)
		}
	}
	return lacking
}

// IsCapability tells what a machine has from a label, which has no colon.
func IsCapability(name string) bool { return strings.Contains(name, ":") }

// WithLabels replaces the labels among a run's wants.
func WithLabels(wants store.Requirements, labels []string) store.Requirements {
	return store.RequirementsOf(append(slices.DeleteFunc(wants.Names(), func(name string) bool { return !IsCapability(name) }), labels...)...)
}
