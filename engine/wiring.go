package engine

import (
	"cmp"
	"context"

	"sluice/engine/admission"
	"sluice/engine/audit"
	"sluice/engine/auth"
	"sluice/engine/authoring"
	"sluice/engine/background"
	"sluice/engine/backup"
	"sluice/engine/callbacks"
	"sluice/engine/checkouts"
	"sluice/engine/control"
	"sluice/engine/diffs"
	"sluice/engine/doctor"
	"sluice/engine/environments"
	"sluice/engine/gallery"
	"sluice/engine/goals"
	"sluice/engine/idempotency"
	"sluice/engine/launch"
	"sluice/engine/limits"
	"sluice/engine/machines"
	"sluice/engine/notify"
	"sluice/engine/projects"
	"sluice/engine/removal"
	"sluice/engine/retention"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/shells"
	"sluice/engine/store"
	"sluice/engine/triggers"
	"sluice/templates"
)

// wire makes the services, each after those that it needs.
func (e *Engine) wire(witness audit.Witness) {
	e.wireFoundation()
	e.wireRunner()
	e.wireOperations(witness)
	e.wireAutomation()
	e.wireUpkeep()

	// These are all the calls that lead from a lower layer to a higher one.
	e.store.Started = e.Audit.WitnessStarted
	e.host.Member.Lapsed = e.Runner.HaltPortable
	e.Machines.CountRuns = func() int {
		active, parked := e.Runner.Load()
		return active + parked
	}
	e.Projects.OnBranchMoved(e.Limits.BranchMoved)
	e.Projects.OnBranchMoved(e.Goals.BranchMoved)
	e.Projects.OnBranchMoved(e.Notify.BranchMoved)
}

// wireFoundation makes the services that know nothing of runs under way.
func (e *Engine) wireFoundation() {
	config := e.config
	e.Secrets = &secrets.Service{Store: e.store, Home: config.Home, Now: config.Now, Environ: config.Environ}
	e.Projects = &projects.Service{Store: e.store, Home: config.Home, Now: config.Now, Files: e.host.Files, Secrets: e.Secrets}
	e.Secrets.Declared = func(ctx context.Context, project string) map[string]*templates.Secret {
		return e.Projects.DeclaredSecrets(ctx, project, config.Serving)
	}
	if config.Serving {
		e.Secrets.ServedPaths = e.Projects.Paths
	}
	e.Auth = &auth.Service{Store: e.store, Now: config.Now, Projects: e.Projects}
	e.Idempotency = &idempotency.Service{Store: e.store, Now: config.Now, Tasks: e.tasks}
}

// wireRunner makes the services that decide where and when runs are driven.
func (e *Engine) wireRunner() {
	config := e.config
	e.Machines = &machines.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Member: e.host.Member,
		Projects: e.Projects, Secrets: e.Secrets,
		Self: store.MachineInfo{
			Name:      e.host.Name,
			Role:      cmp.Or(config.Role, machines.ServerRole),
			Version:   config.Version,
			URL:       config.URL,
			Labels:    e.host.Member.Labels,
			Slots:     config.slots(),
			StartedAt: config.Now.Stamp(),
		},
	}
	if e.host.Files != nil {
		e.Machines.Bucket = e.host.Files.Bucket
	}
	e.Limits = &limits.Service{
		Store: e.store, Now: config.Now, Machine: e.host.Name, Changed: background.NewSignal(),
		Projects: e.Projects,
	}
	e.host.Secrets = e.Secrets.Values
	e.host.HasHostAccess = e.Projects.HasHostAccess
	e.host.Limiter = e.Limits
	e.host.Callbacks = &callbacks.Service{Store: e.store, Home: config.Home, Machines: e.Machines}
	e.admission = &admission.Service{Store: e.store, Projects: e.Projects}
	e.host.Admission = e.admission
	options := config.Options
	if options.Failed == nil {
		options.Failed = func(stopped *runner.Stopped) {
			e.log().With("run", stopped.Run).Error("run stopped", errorAttributes(stopped.Cause)...)
		}
	}
	e.Runner = runner.New(options, e.host, e.tasks, e.Projects, e.Machines)
}

// wireOperations makes the services with which people read, start and steer runs, and work on a project's files.
func (e *Engine) wireOperations(witness audit.Witness) {
	config := e.config
	e.Runs = &runs.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Files: e.host.Files,
		Projects: e.Projects, Machines: e.Machines, Limits: e.Limits, Runner: e.Runner,
	}
	e.Diffs = &diffs.Service{Store: e.store, Secrets: e.Secrets, Projects: e.Projects, Runs: e.Runs}
	e.Checkouts = &checkouts.Service{Store: e.store, Secrets: e.Secrets, Projects: e.Projects}
	e.Shells = &shells.Service{Host: e.host, Projects: e.Projects, Runs: e.Runs}
	e.Control = &control.Service{
		Store: e.store, Secrets: e.Secrets, Projects: e.Projects, Runner: e.Runner, Runs: e.Runs, Callbacks: e.host.Callbacks,
	}
	e.Audit = &audit.Service{Store: e.store, Home: config.Home, Now: config.Now, Witness: witness, Projects: e.Projects}
	e.Doctor = &doctor.Service{Store: e.store, Home: config.Home, Now: config.Now, Environ: config.Environ, Secrets: e.Secrets}
	e.Launch = &launch.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Files: e.host.Files,
		Secrets: e.Secrets, Projects: e.Projects, Machines: e.Machines, Runner: e.Runner, Runs: e.Runs, Doctor: e.Doctor,
	}
	e.Environments = &environments.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Report: e.logError,
		Secrets: e.Secrets, Projects: e.Projects, Admission: e.admission, Runner: e.Runner, Launch: e.Launch,
	}
	e.Gallery = &gallery.Service{Home: config.Home, Projects: e.Projects}
	e.Authoring = &authoring.Service{
		Store: e.store, Home: config.Home, Now: config.Now,
		Secrets: e.Secrets, Projects: e.Projects, Runner: e.Runner, Runs: e.Runs, Diffs: e.Diffs,
	}
}

// wireAutomation makes the services that act with no person there.
func (e *Engine) wireAutomation() {
	config := e.config
	e.Triggers = &triggers.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Poll: cmp.Or(config.Poll, triggers.DefaultPoll),
		Secrets: e.Secrets, Projects: e.Projects, Runner: e.Runner, Launch: e.Launch,
	}
	e.Goals = &goals.Service{
		Store: e.store, Now: config.Now,
		Secrets: e.Secrets, Projects: e.Projects, Machines: e.Machines, Limits: e.Limits,
		Runner: e.Runner, Runs: e.Runs, Control: e.Control, Launch: e.Launch,
	}
	e.Notify = &notify.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Tasks: e.tasks,
		Secrets: e.Secrets, Projects: e.Projects, Runs: e.Runs, Diffs: e.Diffs, Control: e.Control,
	}
}

// wireUpkeep makes the services that remove and copy what is stored.
func (e *Engine) wireUpkeep() {
	config := e.config
	e.Removal = &removal.Service{
		Store: e.store, Now: config.Now,
		Projects: e.Projects, Limits: e.Limits, Control: e.Control,
	}
	e.Retention = &retention.Service{
		Store: e.store, Home: config.Home, Now: config.Now, Files: e.host.Files, Keep: config.Keep,
		Projects: e.Projects, Audit: e.Audit,
	}
	e.Backup = &backup.Service{
		Store: e.store, Home: config.Home, Now: config.Now, HasBucket: config.Storage.URL != "",
		Projects: e.Projects, Limits: e.Limits, Audit: e.Audit,
	}
}
