package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sluice/engine/cluster"
	"sluice/engine/store"
)

// Worker is a machine that drives runs.
type Worker struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Role    string   `json:"role"`
	Version string   `json:"version"`
	Labels  []string `json:"labels"`
	// State is up, leaving or lost.
	State string `json:"state"`
	// Runs counts those that it answers for, also if they only wait for a time. Slots is -1 without a limit.
	Runs      int       `json:"runs"`
	Slots     int       `json:"slots"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
	// Key tells apart the keys that secrets are sealed with.
	Key string `json:"key,omitempty"`
}

// Waiting is the runs that wait for the same kind of machine.
type Waiting struct {
	Runs  int       `json:"runs"`
	Since time.Time `json:"since"`
	// Needs is what that machine has. Workers counts those that do.
	Needs   string `json:"needs"`
	Workers int    `json:"workers"`
}

// Workers is the machines on a database, and the work that waits for them.
type Workers struct {
	// Shared is false on SQLite, which has one machine.
	Shared  bool      `json:"shared"`
	Items   []Worker  `json:"items"`
	Waiting []Waiting `json:"waiting"`
}

func serves(m store.Machine, wants store.Requirements) bool {
	return m.IsServing && m.Slots != 0 && cluster.Lacking(wants, m.Labels, m.Capabilities) == nil
}

// Workers lists the servers and workers.
func (e *Engine) Workers(ctx context.Context) (Workers, error) {
	all := Workers{Shared: e.store.IsShared(), Items: []Worker{}, Waiting: []Waiting{}}
	machines, err := e.store.Machines(ctx, true)
	if !all.Shared && e.config.Serving {
		driven, parked := e.Load()
		machines = []store.Machine{{ID: "local", MachineInfo: e.about(), IsServing: true, Driven: driven + parked}}
	}
	for _, m := range machines {
		worker := Worker{m.ID, m.Name, m.Role, m.Version, m.Labels, "leaving", m.Driven, m.Slots, m.StartedAt, e.now().Add(-m.Silence), keyOf(m)}
		switch {
		case m.IsServing:
			worker.State = "up"
		case m.IsLost:
			worker.State = "lost"
		case m.Driven == 0:
			continue
		}
		all.Items = append(all.Items, worker)
	}
	slices.SortStableFunc(all.Items, func(a, b Worker) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name)) })
	backlogs, backlogErr := e.store.Backlogs(ctx)
	for _, backlog := range backlogs {
		fit := slices.DeleteFunc(slices.Clone(machines), func(m store.Machine) bool { return !serves(m, backlog.Requirements) })
		all.Waiting = append(all.Waiting, Waiting{backlog.Runs, time.UnixMilli(backlog.Since).UTC(), inWords(backlog.Requirements.Names()), len(fit)})
	}
	return all, cmp.Or(err, backlogErr)
}

// hasMachineWithSlots reports whether some machine takes work, or may do so for all that this process knows.
func (e *Engine) hasMachineWithSlots(ctx context.Context) bool {
	if !e.store.IsShared() {
		return !e.config.Serving || e.slots() != 0
	}
	machines, err := e.store.Machines(ctx, false)
	return err != nil || slices.ContainsFunc(machines, func(m store.Machine) bool { return m.IsServing && m.Slots != 0 })
}

// WaitsForWorker starts the summary of a run that no machine has taken.
const WaitsForWorker = "Waiting for a worker"

// whyUnplaced says what a run waits for if that is a machine, or returns "".
func (e *Engine) whyUnplaced(ctx context.Context, root string) string {
	if !e.store.IsShared() {
		return ""
	}
	head, err := e.store.Head(ctx, root)
	if err != nil || !head.Lease.IsOpen {
		return ""
	}
	machines, _ := e.store.Machines(ctx, false) // The run's own summary does without them.
	lacking := head.Lease.Requirements.Names()
	for _, m := range machines {
		own := cluster.Lacking(head.Lease.Requirements, m.Labels, m.Capabilities)
		if serves(m, head.Lease.Requirements) {
			return WaitsForWorker + " to have a free slot."
		}
		if m.IsServing && m.Slots != 0 && len(own) < len(lacking) {
			lacking = own
		}
	}
	if len(lacking) == 0 {
		return WaitsForWorker + ". There is none."
	}
	// One machine must have every label, also those that the nearest has.
	wanted := slices.DeleteFunc(head.Lease.Requirements.Names(), func(name string) bool { return cluster.IsCapability(name) && !slices.Contains(lacking, name) })
	return WaitsForWorker + " that has " + inWords(wanted) + "."
}
