// Package cluster keeps a machine's lease among those that share a database, and says which runs it is fit for.
//
// A Member renews the lease ten times in its length. While the Term holds, no other machine can take this one's runs.
// If renewals fail for two thirds of the lease, Lapsed stops the steps, before another machine may start them again.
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
	// Report, if it is set, is told of a panic while the lease is renewed.
	Report func(name string, err error)
	// HasPeers is set if another server or worker has been seen.
	HasPeers atomic.Bool

	capabilities atomic.Pointer[[]string]
	about        atomic.Pointer[store.MachineInfo]
	term         atomic.Pointer[Term]
	hasWithdrawn atomic.Bool
	beating      sync.Mutex
	joining      sync.Once
	heartbeat    *background.Group
}

// Term is a time in which nobody can take a run from this machine.
type Term struct {
	// Number grows with each renewal that comes too late to rule out a takeover.
	Number int
	// Until is when others may take over, unless the lease is renewed. Steps are stopped from safeUntil on.
	Until, safeUntil time.Time
}

// holds asks both clocks: the wall clock runs on while the machine sleeps, and the monotonic clock cannot be set back.
func (s *Term) holds() bool {
	now := time.Now()
	return s != nil && now.Before(s.safeUntil) && now.Round(0).Before(s.safeUntil.Round(0))
}

// Term returns the present term. If the lease has run out, it is renewed first.
func (m *Member) Term(ctx context.Context) (Term, error) {
	if s := m.term.Load(); s.holds() {
		return *s, nil
	}
	m.joining.Do(func() { m.startHeartbeat(ctx) })
	if err := m.beat(ctx, false); err != nil {
		return Term{}, errors.Join(ErrLapsed, err)
	}
	return *m.term.Load(), nil
}

func (m *Member) beat(ctx context.Context, evenIfItHolds bool) error {
	m.beating.Lock()
	defer m.beating.Unlock()
	last := m.term.Load()
	begun := time.Now()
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
	m.term.Store(next)
	return nil
}

// Announce has the machine take work, as described, from now on.
func (m *Member) Announce(ctx context.Context, about store.MachineInfo) error {
	about.Labels = m.Labels
	about.Lease = m.Lease
	m.capabilities.Store(&about.Capabilities)
	last := m.about.Swap(&about)
	if _, err := m.Term(ctx); err != nil {
		return err
	}
	if last != nil && slices.Equal(last.Capabilities, about.Capabilities) {
		return nil
	}
	return m.beat(ctx, true)
}

// Withdraw has the machine take no more work. It keeps its lease.
func (m *Member) Withdraw(ctx context.Context) {
	m.beating.Lock()
	defer m.beating.Unlock()
	m.hasWithdrawn.Store(true)
	if m.about.Swap(nil) != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = m.Store.Leave(ctx) // If this is lost, the offer runs out with the lease.
	}
}

// Close stops renewing the lease.
func (m *Member) Close(ctx context.Context) {
	m.Withdraw(ctx)
	// This waits for a heartbeat that is starting, and keeps a later one from starting.
	m.joining.Do(func() {})
	if m.heartbeat != nil {
		m.heartbeat.Stop(nil)
	}
}

// Has reports whether the machine meets some requirements, by what it last announced.
func (m *Member) Has(required store.Requirements) bool {
	capabilities := m.capabilities.Load()
	return capabilities != nil && Lacking(required, m.Labels, *capabilities) == nil
}

// LacksCapability reports whether a run requires something other than a label that the machine did not announce, such as a key.
func (m *Member) LacksCapability(required store.Requirements) bool {
	capabilities := m.capabilities.Load()
	return capabilities != nil && slices.ContainsFunc(Lacking(required, *capabilities), IsCapability)
}

// Lacking returns those of a run's requirements that are in none of some lists.
func Lacking(required store.Requirements, lists ...[]string) (lacking []string) {
	for _, name := range required.Names() {
		if !slices.ContainsFunc(lists, func(list []string) bool { return slices.Contains(list, name) }) {
			lacking = append(lacking, name)
		}
	}
	return lacking
}

// IsCapability tells what a machine has from a label, which has no colon.
func IsCapability(name string) bool { return strings.Contains(name, ":") }

// WithLabels replaces the labels among a run's requirements.
func WithLabels(required store.Requirements, labels []string) store.Requirements {
	capabilities := slices.DeleteFunc(required.Names(), func(name string) bool { return !IsCapability(name) })
	return store.RequirementsOf(append(capabilities, labels...)...)
}
