package services

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/workspace"
)

// Pool holds the running services that the steps of one root run share. It is safe for concurrent use.
type Pool struct {
	contents
	lock    sync.Mutex
	running []*instance
}

// Scope is a run whose workflow may have services.
type Scope struct {
	Run string
	// Workspace is nil for a group with sources, whose services start in the folder that its steps have.
	Workspace *workspace.Workspace
}

// For returns the services of a run's steps. scopes lists that run, and then the runs that called it.
// isServed says that the run is a server's, where other projects run beside it.
func (p *Pool) For(scopes []Scope, isServed bool) steps.Services {
	return view{pool: p, scopes: scopes, isServed: isServed}
}

// IsRunning reports whether any shared service has been started.
func (p *Pool) IsRunning() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return len(p.running) > 0
}

// HasRunning reports whether a service of a run's workflow has been started.
func (p *Pool) HasRunning(run string) bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.ContainsFunc(p.running, func(i *instance) bool { return i.scope == run })
}

// StopScope stops the services of a run's workflow, and returns once they are dead.
func (p *Pool) StopScope(run string) {
	p.forget(run)
	stopAll(p.take(func(i *instance) bool { return i.scope == run }))
}

// StopAll stops every service, and returns once they are dead.
func (p *Pool) StopAll() {
	p.forgetAll()
	stopAll(p.take(func(*instance) bool { return true }))
}

// take removes some services from the pool, and returns them.
func (p *Pool) take(isWanted func(*instance) bool) (taken []*instance) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, i := range p.running {
		if isWanted(i) {
			taken = append(taken, i)
		}
	}
	p.running = slices.DeleteFunc(p.running, isWanted)
	return taken
}

func stopAll(instances []*instance) {
	for _, i := range instances {
		i.stop()
	}
	for _, i := range instances {
		<-i.ended
	}
}

// share returns the pool's instance of a service. If there is none, it starts the one that is given.
func (p *Pool) share(wanted *instance) (shared *instance, isNew bool) {
	p.lock.Lock()
	defer p.lock.Unlock()
	// A service that never became ready has nothing that a step could miss, so the next attempt tries again.
	p.running = slices.DeleteFunc(p.running, (*instance).hasFailedToStart)
	if index := slices.IndexFunc(p.running, wanted.isSameAs); index >= 0 {
		return p.running[index], false
	}
	p.running = append(p.running, wanted)
	wanted.start()
	return wanted, true
}

// view is a pool as the steps of one run see it. It implements steps.Services.
type view struct {
	pool *Pool
	// scopes is nil for steps that run apart.
	scopes   []Scope
	isServed bool
}

func (v view) Apart() (steps.Services, func()) {
	pool := &Pool{}
	return view{pool: pool, isServed: v.isServed}, pool.StopAll
}

func (v view) Start(ctx context.Context, a *steps.Attempt) (endpoints []steps.Endpoint, release func(), err error) {
	var own, used []*instance
	for _, service := range a.Resolved.Services {
		i := v.describe(a, service, used)
		isNew := true
		if service.Scope == flow.NodeScope {
			own = append(own, i)
			i.start()
		} else {
			i, isNew = v.pool.share(i)
		}
		if isNew {
			a.Logf("Starting the service %s.", service.Name)
		}
		if err := i.awaitReady(ctx); err != nil {
			stopAll(own)
			fmt.Fprint(a.Log, i.lastWords())
			return nil, nil, fmt.Errorf("the service %s %w", service.Name, err)
		}
		i.door.admit(a.StepID.Mark())
		used = append(used, i)
		endpoints = append(endpoints, i.endpoint)
	}
	release = func() {
		for _, i := range used {
			if err := i.problem(); err != nil {
				a.Logf("The service %s %v.", i.service.Name, err)
			}
		}
		stopAll(own)
	}
	return endpoints, release, nil
}

// describe returns an instance of a service that has not started. earlier lists the services that it may use.
func (v view) describe(a *steps.Attempt, service steps.ResolvedService, earlier []*instance) *instance {
	i := &instance{env: a.Env, service: service, earlier: earlier, id: a.StepID}
	i.id.Service = service.Name
	switch {
	case service.Scope == flow.NodeScope:
	case v.scopes == nil:
		i.scope = a.ScopeName(service.Scope)
	default:
		scope := v.scopes[service.Scope-flow.WorkflowScope]
		i.scope = scope.Run
		i.env.Workspace = cmp.Or(scope.Workspace, a.Workspace)
	}
	// Several of the steps that run apart can have a service of one name, and all have the same step number.
	if v.scopes == nil {
		i.id.Service += "-" + strings.ToLower(rand.Text()[:8])
	}
	i.config = sessionConfig(a, service, v.isServed)
	i.config.Dir = filepath.Join(i.env.Workspace.Dir, service.Dir)
	if service.Scope == flow.NodeScope {
		i.config.Dir = filepath.Join(i.env.Workspace.Dir, a.Action.Dir)
	}
	return i
}
