package engine

import (
	"cmp"
	"os"
	"runtime"
	"slices"

	"sluice/engine/blobstore"
	"sluice/engine/capacity"
	"sluice/engine/cluster"
	"sluice/engine/driver"
	"sluice/engine/errs"
	"sluice/engine/machines"
	"sluice/engine/proc"
	"sluice/engine/store"
	"sluice/templates"
)

// makeHost makes what the drivers of this process share, and gives the process its place among the machines.
func (e *Engine) makeHost() error {
	config := e.config
	labels := slices.Concat(config.Labels, []string{runtime.GOOS, runtime.GOARCH})
	for _, label := range labels {
		if !templates.IsValidName(label) {
			return errs.Invalidf("%.80q is not a valid label; use letters, digits, _ and -", label)
		}
	}
	hostname, _ := os.Hostname() // A machine without a name still has its limits.
	e.host = &driver.Host{
		Store:        e.store,
		Home:         config.Home,
		Environ:      config.Environ,
		Now:          config.Now,
		WaitsForRoom: config.Serving,
		Name:         cmp.Or(config.Machine, hostname, "unnamed"),
		Committed:    e.committed,
		Member: &cluster.Member{
			Store:     e.store,
			Lease:     cmp.Or(config.Lease, cluster.DefaultLease),
			Labels:    store.RequirementsOf(labels...).Names(),
			Report:    e.logError,
			IsServer:  config.Serving,
			TakesWork: config.Serving && config.slots() != 0,
		},
	}
	e.host.Queue = capacity.NewQueue(config.capacity(e.host.Name))
	if e.store.IsShared() {
		return e.joinCluster()
	}
	if config.Storage.URL != "" || config.Slots != nil || config.Lease != 0 {
		return errs.Invalid("slots, a lease and a bucket are for machines that share PostgreSQL; set SLUICE_DATABASE_URL")
	}
	return nil
}

// joinCluster gives this machine its id on PostgreSQL, and a way to share files with the other machines.
func (e *Engine) joinCluster() (err error) {
	e.host.Files = &blobstore.Files{Store: e.store, Home: e.config.Home, Report: e.logError}
	if storage := e.config.Storage; storage.URL != "" {
		e.host.Files.Bucket, err = blobstore.OpenBucket(storage.URL, storage.KeyID, storage.Secret)
		if err != nil {
			return err
		}
	}
	e.store.Machine, err = e.config.Home.Identity()
	return err
}

func (c Config) capacity(machine string) capacity.Limits {
	return capacity.Limits{
		Machine:   machine,
		Steps:     cmp.Or(c.MaxSteps, capacity.DefaultSteps()),
		Stretches: c.MaxSteps == 0,
		CPU:       float64(runtime.GOMAXPROCS(0)),
		Memory:    proc.MachineMemory(),
	}
}

func (c Config) slots() int {
	if c.Slots == nil {
		return machines.AnyNumber
	}
	return *c.Slots
}

// committed tells the environments, the log, the surface and the traces of what a driver has stored.
func (e *Engine) committed(root string, updates []store.RunUpdate) {
	e.Environments.Committed(root, updates)
	if e.config.Log != nil {
		logUpdates(e.config.Log, updates)
	}
	if e.config.Committed != nil {
		e.config.Committed(root, updates)
	}
	if e.traces != nil {
		e.traces.Committed(updates)
	}
}
