// Package doctor finds out what a project's runs have to work with on this machine: git, a sandbox, secrets,
// and the runtime of each agent role. A start asks it about the roles that the workflow uses.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sluice/engine/agents"
	"sluice/engine/clock"
	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/pin"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/sandbox"
	"sluice/engine/secrets"
	"sluice/engine/steps/agent"
	"sluice/engine/store"
	"sluice/templates"
)

// Service probes this machine.
type Service struct {
	Store *store.Store
	Now   clock.Clock
	// Environ is the environment that a runtime inherits its part of.
	Environ []string
	Secrets *secrets.Service

	// probes holds what each runtime was found to support.
	probes sync.Map
}

// Health says what a project's runs have to work with on this machine.
type Health struct {
	// Sandbox says what it stands on, or NoSandbox why there is none.
	Sandbox   string       `json:"sandbox,omitempty"`
	NoSandbox string       `json:"no_sandbox,omitempty"`
	Roles     []RoleHealth `json:"roles"`
	// GitProblem says why this machine's git cannot merge.
	GitProblem string `json:"git_problem,omitempty"`
	// LFSProblem is set if the project uses Git LFS, and this machine lacks it.
	LFSProblem string `json:"lfs_problem,omitempty"`
	// Capabilities names those of the project file.
	Capabilities []string `json:"capabilities,omitempty"`
	// MissingSecrets are named by a workflow or as the forge's token, and have no value.
	MissingSecrets []string           `json:"missing_secrets"`
	Today          runs.Usage         `json:"today"`
	Budget         *runs.BudgetStatus `json:"budget,omitempty"`
	Quotas         []QuotaStatus      `json:"quotas"`
}

// RoleHealth is a role, and what its runtime was found to support.
type RoleHealth struct {
	Role        string            `json:"role"`
	Description string            `json:"description,omitempty"`
	Runtime     templates.Runtime `json:"runtime,omitempty"`
	Model       string            `json:"model,omitempty"`
	Provider    string            `json:"provider,omitempty"`
	Writes      bool              `json:"writes"`
	agents.Support
	// Problem says why a workflow that uses the role is refused.
	Problem string `json:"problem,omitempty"`
}

// QuotaStatus is how much of a provider's quota is used.
type QuotaStatus struct {
	Provider string    `json:"provider"`
	Percent  float64   `json:"percent"`
	ResetsAt time.Time `json:"resets_at"`
}

const (
	probeTimeout = time.Minute
	// A runtime that answered is not asked again before each start of a server's.
	probeLife = 5 * time.Minute
)

type probed struct {
	agents.Support
	at time.Time
}

func (svc *Service) CheckRole(ctx context.Context, name string, role *templates.Role, project *templates.Project, values map[string]string) RoleHealth {
	health := RoleHealth{Role: name, Description: role.Description, Runtime: role.Runtime, Model: role.Model, Provider: role.Provider, Writes: role.Writes()}
	if role.Runtime == "" {
		health.Problem = "no runtime is configured; add, for one, agents: {default: {runtime: agy}} to " + templates.ProjectDir + "/project.yaml"
		return health
	}
	key := fmt.Sprint(role.Runtime, role.Command, role.URL, role.APIKey)
	if known, ok := svc.probes.Load(key); ok && time.Since(known.(probed).at) < probeLife {
		health.Support = known.(probed).Support
	} else {
		ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("it did not answer within %s", probeTimeout))
		defer cancel()
		var err error
		if health.Support, err = agent.Discover(ctx, role, values, svc.Environ, proc.Inherit(svc.Environ, project.InheritEnv)); err != nil {
			health.Problem = fmt.Sprintf("runtime %s cannot be used: %v", role.Runtime, err)
			return health
		}
		svc.probes.Store(key, probed{health.Support, time.Now()})
	}
	switch {
	case role.APIKey != "" && values[role.APIKey] == "":
		health.Problem = fmt.Sprintf("the secret %s has no value; sluice secrets set %[1]s stores one", role.APIKey)
	case role.Writes() && !health.Tools:
		health.Problem = fmt.Sprintf("runtime %s has no tools, so it cannot change files; use it for a role that only reads", role.Runtime)
	case role.Commands != nil && !health.Commands && health.Tools:
		health.Problem = fmt.Sprintf("runtime %s cannot be held to a list of commands; remove commands, or choose another", role.Runtime)
	}
	return health
}

// Check probes git, the sandbox and the runtime of each of a project's roles, and says what it has spent.
func (svc *Service) Check(ctx context.Context, p *projects.Project) (*Health, error) {
	loader, _, err := pin.Open(p.Source)
	if err != nil {
		return nil, err
	}
	if problems := loader.Problems(); len(problems) > 0 {
		return nil, p.ForUser(problems)
	}
	values, err := svc.Secrets.Values(ctx, p.Key())
	if err != nil {
		return nil, err
	}
	health := &Health{Sandbox: sandbox.Describe(), MissingSecrets: []string{}, Quotas: []QuotaStatus{}}
	project := loader.Project
	now := svc.Now()
	if problem := sandbox.Check(false); problem != nil {
		health.Sandbox, health.NoSandbox = "", problem.Error()
	}
	if problem := git.CheckVersion(ctx); problem != nil {
		health.GitProblem = problem.Error()
	}
	if p.LacksLFS(ctx) {
		health.LFSProblem = "the project keeps files in Git LFS, and git-lfs is not installed on this machine; install the package git-lfs"
	}
	health.Capabilities = project.CapabilityNames()
	svc.probes.Clear()
	for _, name := range project.RoleNames() {
		health.Roles = append(health.Roles, svc.CheckRole(ctx, name, project.Role(name), project, values))
	}
	for _, name := range loader.Names() {
		// Mistakes in workflows are for validate to report.
		file, _ := loader.Path(name)
		w, _ := loader.Load(file)
		for _, n := range cmp.Or(w, &templates.Workflow{}).Order {
			health.MissingSecrets = append(health.MissingSecrets, slices.DeleteFunc(slices.Clone(n.Secrets), func(name string) bool { return values[name] != "" })...)
		}
	}
	if project.Forge != nil && values[project.Forge.Token] == "" {
		health.MissingSecrets = append(health.MissingSecrets, project.Forge.Token)
	}
	slices.Sort(health.MissingSecrets)
	health.MissingSecrets = slices.Compact(health.MissingSecrets)
	ledger, err := driver.ReadLedger(ctx, svc.Store, p.Key(), project, now)
	if health.Today = runs.UsageOf(ledger.Today); project.Budget != nil {
		health.Budget = new(runs.StatusOfBudget(flow.BudgetBalance{Name: "the project for today", Budget: project.Budget, Spent: ledger.Today}))
	}
	for _, provider := range slices.Sorted(maps.Keys(project.Quotas)) {
		_, end := project.Quotas[provider].Per.Around(now)
		health.Quotas = append(health.Quotas, QuotaStatus{provider, flow.PercentUsed(project.Quotas[provider], ledger.Providers[provider]), end})
	}
	return health, err
}
