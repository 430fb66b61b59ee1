// Package machines knows this machine, and the others that share its database.
//
// A machine is a server or a worker with its state directory. It has labels, which people give it, and capabilities,
// such as the key to a project's secrets. A run requires some of each, and only a machine that has them all may drive it.
// On SQLite there is only one machine.
package machines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"sluice/engine/blobstore"
	"sluice/engine/clock"
	"sluice/engine/cluster"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// AnyNumber is the slots of a machine that drives any number of runs.
const AnyNumber = -1

// The roles of a machine. A worker only drives runs.
const (
	ServerRole = "server"
	WorkerRole = "worker"
)

// Service describes this machine to the others, and the others to this one.
type Service struct {
	Store *store.Store
	Home  home.Dir
	Now   clock.Clock
	// Self describes this machine, but for its capabilities, which change.
	Self   store.MachineInfo
	Member *cluster.Member
	// Bucket is nil unless shared files are kept in one.
	Bucket   *blobstore.Bucket
	Projects *projects.Service
	Secrets  *secrets.Service
	// CountRuns counts the runs that this process answers for. On SQLite, the database does not.
	CountRuns func() int

	// others holds the other machines, as Announce last saw them.
	others atomic.Pointer[[]store.Machine]
}

// Announce tells the other machines that this one takes work, and learns who they are.
func (svc *Service) Announce(ctx context.Context) error {
	if !svc.Store.IsShared() {
		return nil
	}
	capabilities, err := svc.Capabilities(ctx)
	if err != nil {
		return err
	}
	isFirst := svc.others.Load() == nil
	if isFirst && svc.Bucket != nil {
		if err := svc.Bucket.Check(ctx); err != nil {
			return err
		}
	}
	self := svc.Self
	self.Capabilities = capabilities
	if err := svc.Member.Announce(ctx, self); err != nil {
		return err
	}
	all, err := svc.Store.Machines(ctx, false)
	if err != nil {
		return fmt.Errorf("listing the machines: %w", err)
	}
	others := slices.DeleteFunc(all, func(machine store.Machine) bool { return machine.ID == svc.Store.Machine })
	svc.others.Store(&others)
	svc.Member.HasPeers.Store(len(others) > 0)
	return nil
}

// CanDrive reports whether a machine takes work, and meets some requirements.
func CanDrive(machine store.Machine, requirements store.Requirements) bool {
	return takesWork(machine) && cluster.Lacking(requirements, machine.Labels, machine.Capabilities) == nil
}

func takesWork(machine store.Machine) bool { return machine.IsServing && machine.Slots != 0 }

// OthersCanDrive reports whether another machine met some requirements a moment ago.
func (svc *Service) OthersCanDrive(requirements store.Requirements) bool {
	others := svc.others.Load()
	if others == nil {
		return false
	}
	return slices.ContainsFunc(*others, func(machine store.Machine) bool { return CanDrive(machine, requirements) })
}

// AnyTakesWork reports whether some machine takes work, or may do so for all that this process knows.
func (svc *Service) AnyTakesWork(ctx context.Context) bool {
	if !svc.Store.IsShared() {
		return !svc.Member.IsServer || svc.Self.Slots != 0
	}
	all, err := svc.Store.Machines(ctx, false)
	return err != nil || slices.ContainsFunc(all, takesWork)
}

// ServerURL returns the address of a server on this database, or "" if none has ever started.
// isUp is false if that server is not running now.
func (svc *Service) ServerURL(ctx context.Context) (url string, isUp bool, err error) {
	if svc.Self.URL != "" {
		return svc.Self.URL, true, nil
	}
	if svc.Home.IsServed() {
		return svc.Home.Advertised(), true, nil
	}
	machines, err := svc.Store.Machines(ctx, false)
	if err != nil {
		return "", false, fmt.Errorf("looking for a server: %w", err)
	}
	var latest store.Machine
	for _, machine := range machines {
		if machine.URL != "" && machine.IsServing {
			return machine.URL, true, nil
		}
		if machine.URL != "" && machine.StartedAt.After(latest.StartedAt) {
			latest = machine
		}
	}
	return cmp.Or(latest.URL, svc.Home.Advertised()), false, nil
}

// Ping reports whether the database answers.
func (svc *Service) Ping(ctx context.Context) error { return svc.Store.Ping(ctx) }

// QueueStats returns what waits and what has been spent, across all machines and projects.
func (svc *Service) QueueStats(ctx context.Context) (store.QueueStats, error) {
	return svc.Store.QueueStats(ctx)
}
