package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"sluice/engine/blobstore"
	"sluice/engine/cluster"
	"sluice/engine/store"
	"sluice/templates"
)

// AnyNumber is the Slots of a machine with no limit.
const AnyNumber = -1

// WorkerRole is the Role of a machine that only drives runs.
const WorkerRole = "worker"

// join gives the engine its place among the machines. On SQLite it is the only one.
func (e *Engine) join() (err error) {
	config := &e.config
	labels := slices.Concat(config.Labels, []string{runtime.GOOS, runtime.GOARCH})
	if i := slices.IndexFunc(labels, func(label string) bool { return !templates.IsValidName(label) }); i >= 0 {
		return invalid("%.80q is not a valid label; use letters, digits, _ and -", labels[i])
	}
	e.host.Name = e.fleet.machine
	e.host.Member = &cluster.Member{
		Store: e.store, Lease: cmp.Or(config.Lease, cluster.DefaultLease), Labels: store.RequirementsOf(labels...).Names(),
		IsServer: config.Serving, TakesWork: config.Serving && e.slots() != 0, Lapsed: e.haltRoaming,
	}
	switch {
	case e.store.IsShared():
	case config.Storage.URL != "" || config.Slots != nil || config.Lease != 0:
		return invalid("slots, a lease and a bucket are for machines that share PostgreSQL; set SLUICE_DATABASE_URL")
	default:
		return nil
	}
	e.host.Files = &blobstore.Files{Store: e.store, Home: config.Home}
	if storage := config.Storage; storage.URL != "" {
		if e.host.Files.Bucket, err = blobstore.OpenBucket(storage.URL, storage.KeyID, storage.Secret); err != nil {
			return err
		}
	}
	e.store.Machine, err = config.Home.Identity()
	return err
}

func (e *Engine) slots() int { return *cmp.Or(e.config.Slots, new(AnyNumber)) }

func (e *Engine) about() store.MachineInfo {
	return store.MachineInfo{Name: e.host.Name, Role: cmp.Or(e.config.Role, "server"), Version: e.config.Version, Labels: e.host.Member.Labels, Slots: e.slots(), StartedAt: e.openedAt}
}

// haltRoaming stops the steps of every run that another machine may take over.
func (e *Engine) haltRoaming() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, d := range e.drivers {
		if d.IsPortable() {
			d.Halt(cluster.ErrLapsed)
		}
	}
}

// placement says where a new run goes. Only those that a server starts can move.
func (e *Engine) placement(ctx context.Context, plan *Plan) (store.Placement, error) {
	here, project := store.Placement{Machine: e.store.Machine}, plan.origin.Project
	if !e.roams(plan) {
		return here, nil
	}
	secrets, err := e.allSecrets(ctx, project)
	wants := append([]string{repositoryHeld(project)}, plan.version.Entry.Workflow.FirstLabels()...)
	for _, secret := range secrets {
		if secret.Source == "environment" {
			wants = append(wants, secretHolding+secret.Name)
		} else if secret.Problem == "" {
			wants = append(wants, e.keyHeld())
		}
	}
	lacksKey := opensNone(secrets)
	if lacksKey {
		wants = append(wants, unsealing(project))
	}
	if e.config.Storage.URL != "" {
		wants = append(wants, bucketHolding)
	}
	here.IsPortable, here.Requirements = true, store.RequirementsOf(wants...)
	// A goal's claim is on this machine's limit.
	if plan.claim != nil || e.host.Member.TakesWork && !lacksKey && e.hasLabels(here.Requirements) && e.hasFreeSlot() && !e.othersHave(here.Requirements) {
		return here, err
	}
	return store.Placement{IsPortable: true, IsOpen: true, IsReady: true, Requirements: here.Requirements}, err
}

func (e *Engine) roams(plan *Plan) bool {
	return e.store.IsShared() && plan.project.tip != nil && e.config.Serving
}

func (e *Engine) hasLabels(wants store.Requirements) bool {
	return !slices.ContainsFunc(cluster.Lacking(wants, e.host.Member.Labels), func(name string) bool { return !cluster.IsCapability(name) })
}

// lackingLabels refuses a run that cannot move, and has a step for another kind of machine.
func (e *Engine) lackingLabels(plan *Plan) (problems []string) {
	if e.roams(plan) {
		return nil
	}
	for n := range plan.version.Nodes() {
		if lacking := cluster.Lacking(store.RequirementsOf(n.RunsOn...), e.host.Member.Labels); lacking != nil {
			return []string{fmt.Sprintf("%s runs on %s, which this machine is not; add that to SLUICE_LABELS, or start it on a server that has such workers", n.ID, strings.Join(lacking, ", "))}
		}
	}
	return nil
}
