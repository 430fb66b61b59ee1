// Package pool decides which of a project's stable paths a run works in.
//
// Compilers key their caches by path and by file time, so a run is quick only where an earlier run has worked.
// Each path is a [Slot], with a state file and a lock beside it. This package keeps those, and never looks into a workspace.
package pool

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Scope says whose code has run in a slot. A run gets the caches of its own scope, and may copy those of Tracked.
type Scope string

// Tracked is the scope of the tracked branch's committed code. It has slots of its own, which no other scope takes.
const Tracked Scope = "tracked"

const onceOnly = "run "

// ScopeOfRun returns a scope that no later run has.
func ScopeOfRun(run string) Scope { return Scope(onceOnly + run) }

func (s Scope) isOfUse() bool { return s != "" && !strings.HasPrefix(string(s), onceOnly) }

// group returns the start of the names of the slots that a scope can have.
func (s Scope) group() string {
	if s == Tracked {
		return "tracked-"
	}
	return "other-"
}

const (
	// Size is how many checkouts a group keeps for runs that wait or have failed.
	Size = 4
	// mostCached is how many more of its waiting runs keep their cache paths.
	mostCached = 10
)

// Pool is the slots of one project.
type Pool struct {
	// Dir holds the slots. Project is the start of each workspace's name.
	Dir, Project string
}

// Slot returns the slot with a name, which is new if there is none. It is not locked.
func (p Pool) Slot(name string) *Slot {
	slot := &Slot{Name: name, pool: p}
	slot.read()
	return slot
}

func (p Pool) names(suffixes ...string) (names []string) {
	entries, _ := os.ReadDir(p.Dir) // Before the first run there is no pool.
	for _, entry := range entries {
		if suffix := filepath.Ext(entry.Name()); slices.Contains(suffixes, suffix) {
			names = append(names, strings.TrimSuffix(entry.Name(), suffix))
		}
	}
	return names
}

// list returns some slots, the least recently used first.
func (p Pool) list(prefix string, suffixes ...string) (slots []*Slot) {
	for _, name := range p.names(suffixes...) {
		if strings.HasPrefix(name, prefix) {
			slots = append(slots, p.Slot(name))
		}
	}
	slices.SortFunc(slots, func(a, b *Slot) int { return a.UsedAt.Compare(b.UsedAt) })
	return slots
}

// All returns every slot.
func (p Pool) All() []*Slot { return p.list("", stateSuffix, reservedSuffix) }

// InUse returns the slots that hold more than a waiting run's own files.
func (p Pool) InUse() []*Slot { return p.list("", stateSuffix) }

// Lease locks the best slot for a scope. That is the slot with the preferred name, if it can be had.
// The slot still has its former holder, and is not Leased.
func (p Pool) Lease(scope Scope, preferred string) (*Slot, error) {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return nil, err
	}
	candidates := p.candidates(scope)
	if strings.HasPrefix(preferred, scope.group()) {
		candidates = slices.Insert(candidates, 0, p.Slot(preferred))
	}
	for _, slot := range candidates {
		if slot.tryLease() {
			return slot, nil
		}
	}
	return p.leaseNew(scope)
}

func (s *Slot) tryLease() bool {
	if !s.TryLock() {
		return false
	}
	if s.Use == Leased {
		s.Unlock()
	}
	return s.Use != Leased
}

// candidates lists the slots that are better for a scope than a new one, the best first.
func (p Pool) candidates(scope Scope) []*Slot {
	slots := p.list(scope.group(), stateSuffix)
	var warm, spare, others, kept []*Slot
	checkouts := 0
	for _, slot := range slots {
		if !slot.IsCompact {
			checkouts++
		}
		switch {
		case slot.Use == Kept:
			kept = append(kept, slot)
		case slot.Use == Leased:
		case slot.Scope == scope:
			warm = append(warm, slot)
		case !slot.Scope.isOfUse():
			spare = append(spare, slot)
		default:
			others = append(others, slot)
		}
	}
	// The slot that was used last has the fewest files to change.
	slices.Reverse(warm)
	if checkouts < Size {
		return slices.Concat(warm, spare)
	}
	return slices.Concat(warm, spare, others, kept)
}

// leaseNew takes the lowest number that is free, since the user's tool caches may still know that path.
func (p Pool) leaseNew(scope Scope) (*Slot, error) {
	isTaken := map[string]bool{}
	for _, name := range p.names(stateSuffix, reservedSuffix) {
		isTaken[name] = true
	}
	// A try fails only if another run has just taken that slot, so this many cannot all fail for that reason.
	const mostTries = 10_000
	for number := 1; number <= len(isTaken)+mostTries; number++ {
		name := scope.group() + strconv.Itoa(number)
		if slot := (&Slot{Name: name, pool: p}); !isTaken[name] && slot.tryLease() {
			return slot, nil
		}
	}
	return nil, fmt.Errorf("no workspace in %s can be locked", p.Dir)
}

// Surplus is what a group of slots holds beyond its limits, the least recently used first.
type Surplus struct {
	// Held lists checkouts of runs that wait or have failed, Cached compact slots with caches, and Free slots that no run needs.
	Held, Cached, Free []*Slot
}

// Surplus looks at the slots that a scope can have. Some of those that it lists may be in use, and cannot be locked.
func (p Pool) Surplus(scope Scope) Surplus {
	var held, cached, free []*Slot
	for _, slot := range p.list(scope.group(), stateSuffix) {
		switch {
		case slot.Use == Free:
			free = append(free, slot)
		case slot.Use == Leased && slot.IsCompact:
			cached = append(cached, slot)
		default:
			held = append(held, slot)
		}
	}
	if len(held) > Size {
		held = slices.DeleteFunc(held, (*Slot).isBusy)
	}
	// A machine that runs many at once needs as many warm slots.
	mostFree := max(Size, 2*runtime.NumCPU())
	return Surplus{Held: allButLast(held, Size), Cached: allButLast(cached, mostCached), Free: allButLast(free, mostFree)}
}

func (s *Slot) isBusy() bool {
	if !s.TryLock() {
		return true
	}
	s.Unlock()
	return false
}

func allButLast(slots []*Slot, count int) []*Slot { return slots[:max(0, len(slots)-count)] }

// Adopt locks a slot for a workspace that lies outside the pool. No lease ever gets a slot whose name is in no group.
func (p Pool) Adopt(name, dir string) (*Slot, error) {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return nil, err
	}
	slot := &Slot{Name: name, pool: p}
	if !slot.TryLock() {
		return nil, fmt.Errorf("the workspace %s is in use", dir)
	}
	slot.Dir = dir
	return slot, nil
}
