package machines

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

// List returns the servers and workers, and the runs that wait for one.
func (svc *Service) List(ctx context.Context) (Workers, error) {
	all := Workers{Shared: svc.Store.IsShared(), Items: []Worker{}, Waiting: []Waiting{}}
	machines, err := svc.Store.Machines(ctx, true)
	if err != nil {
		return all, err
	}
	if !all.Shared && svc.Member.IsServer {
		machines = []store.Machine{{ID: "local", MachineInfo: svc.Self, IsServing: true, Driven: svc.CountRuns()}}
	}
	for _, machine := range machines {
		hasLeft := !machine.IsServing && !machine.IsLost && machine.Driven == 0
		if !hasLeft {
			all.Items = append(all.Items, svc.describe(machine))
		}
	}
	slices.SortStableFunc(all.Items, func(a, b Worker) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name)) })

	backlogs, err := svc.Store.Backlogs(ctx)
	if err != nil {
		return all, err
	}
	for _, backlog := range backlogs {
		waiting := Waiting{
			Runs:  backlog.Runs,
			Since: time.UnixMilli(backlog.Since).UTC(),
			Needs: DescribeRequirements(backlog.Requirements.Names()),
		}
		for _, machine := range machines {
			if CanDrive(machine, backlog.Requirements) {
				waiting.Workers++
			}
		}
		all.Waiting = append(all.Waiting, waiting)
	}
	return all, nil
}

func (svc *Service) describe(machine store.Machine) Worker {
	state := "leaving"
	if machine.IsServing {
		state = "up"
	} else if machine.IsLost {
		state = "lost"
	}
	return Worker{
		ID:        machine.ID,
		Name:      machine.Name,
		Role:      machine.Role,
		Version:   machine.Version,
		Labels:    machine.Labels,
		State:     state,
		Runs:      machine.Driven,
		Slots:     machine.Slots,
		StartedAt: machine.StartedAt,
		SeenAt:    svc.Now.Stamp().Add(-machine.Silence),
		Key:       cluster.KeyOf(machine),
	}
}

// WaitsForWorker starts the summary of a run that no machine has taken.
const WaitsForWorker = "Waiting for a worker"

// WhyWaiting says what machine a root run waits for. It returns "" if the run waits for none.
func (svc *Service) WhyWaiting(ctx context.Context, root string) string {
	if !svc.Store.IsShared() {
		return ""
	}
	head, err := svc.Store.Head(ctx, root)
	if err != nil || !head.Lease.State.IsOpen() {
		return ""
	}
	required := head.Lease.Required()
	machines, _ := svc.Store.Machines(ctx, false) // The summary is still true without them.
	// lacking is what the machine that comes closest does not have.
	lacking := required.Names()
	for _, machine := range machines {
		if CanDrive(machine, required) {
			return WaitsForWorker + " to have a free slot."
		}
		own := cluster.Lacking(required, machine.Labels, machine.Capabilities)
		if takesWork(machine) && len(own) < len(lacking) {
			lacking = own
		}
	}
	if len(lacking) == 0 {
		return WaitsForWorker + ". There is none."
	}
	// One machine must have every label, so all of them are named, and not only those that are lacking.
	named := slices.DeleteFunc(required.Names(), func(name string) bool {
		return cluster.IsCapability(name) && !slices.Contains(lacking, name)
	})
	return WaitsForWorker + " that has " + DescribeRequirements(named) + "."
}
