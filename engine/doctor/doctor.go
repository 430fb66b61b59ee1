// Package doctor finds out what a project's runs have to work with on this machine: git, a sandbox, secrets,
// and the runtime of each agent role. A start asks it about the roles that the workflow uses.
package doctor

import (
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
	"sluice/engine/home"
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
	Home  home.Dir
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
	Sandbox   string `json:"sandbox,omitempty"`
	NoSandbox string `json:"no_sandbox,omitempty"`
	// SandboxProblem is set if the sandbox cannot use namespaces. It says why, and what to do.
	SandboxProblem string       `json:"sandbox_problem,omitempty"`
	Roles          []RoleHealth `json:"roles"`
	// NoHostAccess is set if servers sandbox every step of the project. It says how to change that.
	NoHostAccess string `json:"no_host_access,omitempty"`
	// GitProblem says why this machine's git cannot merge.
	GitProblem string `json:"git_problem,omitempty"`
	// LFSProblem is set if the project uses Git LFS, and this machine lacks it.
	LFSProblem string `json:"lfs_problem,omitempty"`
	// EquipmentProblems says what keeps the project's tools or images from working.
	EquipmentProblems []string `json:"equipment_problems,omitempty"`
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

// probed is what a runtime was found to support, and when.
type probed struct {
	support agents.Support
	at      time.Time
}

// Setting is the project in which a role is checked.
type Setting struct {
	Project *templates.Project
	// Secrets holds the values of the project's secrets.
	Secrets         map[string]string
	LacksHostAccess bool
}

// CheckRole says whether a role's runtime works on this machine, and can do what the role asks.
func (svc *Service) CheckRole(ctx context.Context, name string, role *templates.Role, setting Setting) RoleHealth {
	health := RoleHealth{
		Role:        name,
		Description: role.Description,
		Runtime:     role.Runtime,
		Model:       role.Model,
		Provider:    role.Provider,
		Writes:      role.Writes(),
	}
	if role.Runtime == "" {
		health.Problem = "no runtime is configured; add, for one, agents: {default: {runtime: agy}} to " +
			templates.ProjectDir + "/project.yaml"
		return health
	}
	var err error
	health.Support, err = svc.probe(ctx, role, setting)
	switch {
	case err != nil:
		health.Problem = fmt.Sprintf("runtime %s cannot be used: %v", role.Runtime, err)
	case role.APIKey != "" && setting.Secrets[role.APIKey] == "":
		health.Problem = fmt.Sprintf("the secret %s has no value; sluice secrets set %[1]s stores one", role.APIKey)
	case role.Writes() && !health.Tools:
		health.Problem = fmt.Sprintf("runtime %s has no tools, so it cannot change files; use it for a role that only reads", role.Runtime)
	case role.Commands != nil && !health.Commands && health.Tools:
		health.Problem = fmt.Sprintf("runtime %s cannot be held to a list of commands; remove commands, or choose another", role.Runtime)
	}
	return health
}

// probe asks a role's runtime what it supports, unless it has answered within probeLife.
func (svc *Service) probe(ctx context.Context, role *templates.Role, setting Setting) (agents.Support, error) {
	inheritEnv := setting.Project.InheritEnv
	if setting.LacksHostAccess {
		// A probe runs outside the sandbox, so it must start nothing that such a project names.
		if role.Command != nil {
			return agents.Support{Tools: true}, nil
		}
		inheritEnv = nil
	}
	key := fmt.Sprint(role.Runtime, role.Command, role.URL, role.APIKey)
	cached, _ := svc.probes.Load(key)
	if known, isKnown := cached.(probed); isKnown && time.Since(known.at) < probeLife {
		return known.support, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("it did not answer within %s", probeTimeout))
	defer cancel()
	support, err := agent.Discover(ctx, role, setting.Secrets, svc.Environ, proc.Inherit(svc.Environ, inheritEnv))
	if err != nil {
		return support, err
	}
	svc.probes.Store(key, probed{support: support, at: time.Now()})
	return support, nil
}

// Check probes git, the sandbox and the runtime of each of a project's roles, and says what the project has spent.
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
	project := loader.Project
	health := &Health{Capabilities: project.CapabilityNames(), MissingSecrets: missingSecrets(loader, values)}
	health.checkMachine(ctx, p)
	health.EquipmentProblems = svc.equipmentProblems(ctx, loader)
	health.NoHostAccess, err = svc.describeIsolation(ctx, p, project)
	if err != nil {
		return nil, err
	}
	setting := Setting{Project: project, Secrets: values, LacksHostAccess: p.Tip != nil && health.NoHostAccess != ""}
	svc.probes.Clear()
	for _, name := range project.RoleNames() {
		health.Roles = append(health.Roles, svc.CheckRole(ctx, name, project.Role(name), setting))
	}
	now := svc.Now()
	ledger, err := driver.ReadLedger(ctx, svc.Store, p.Key(), project, now)
	if err != nil {
		return nil, err
	}
	health.Today = runs.UsageOf(ledger.Today)
	if project.Budget != nil {
		balance := flow.BudgetBalance{Name: "the project for today", Budget: project.Budget, Spent: ledger.Today}
		health.Budget = new(runs.StatusOfBudget(balance))
	}
	health.Quotas = []QuotaStatus{}
	for _, provider := range slices.Sorted(maps.Keys(project.Quotas)) {
		quota := project.Quotas[provider]
		_, end := quota.Per.Around(now)
		percent := flow.PercentUsed(quota, ledger.Providers[provider])
		health.Quotas = append(health.Quotas, QuotaStatus{Provider: provider, Percent: percent, ResetsAt: end})
	}
	return health, nil
}

// describeIsolation says what it means that a registered project has no host access. It returns "" for any other project.
func (svc *Service) describeIsolation(ctx context.Context, p *projects.Project, settings *templates.Project) (string, error) {
	var registry projects.Registry
	registry, err := svc.Store.Projects(ctx)
	if err != nil {
		return "", err
	}
	name := registry.NameOf(p.Key())
	if name == "" {
		name = registry.CloneOf(ctx, p)
	}
	if name == "" {
		return "", nil
	}
	project, err := registry.Find(name)
	if err != nil || project.HostAccess {
		return "", err
	}
	text := "none, so a server sandboxes every step"
	if settings.Copy != nil || settings.InheritEnv != nil {
		text += ", and ignores copy and inherit_env"
	}
	return text + "; " + projects.HowToGrantHostAccess(name), nil
}

func (h *Health) checkMachine(ctx context.Context, p *projects.Project) {
	if problem := sandbox.Check(false); problem != nil {
		h.NoSandbox = problem.Error()
	} else {
		h.Sandbox = sandbox.Describe()
		h.SandboxProblem = sandboxProblem()
	}
	if problem := git.CheckVersion(ctx); problem != nil {
		h.GitProblem = problem.Error()
	}
	if p.LacksLFS(ctx) {
		h.LFSProblem = "the project keeps files in Git LFS, and git-lfs is not installed on this machine; install the package git-lfs"
	}
}

// missingSecrets lists the secrets that a workflow or the forge's settings name, and that have no value.
func missingSecrets(loader *templates.Loader, values map[string]string) []string {
	named := []string{}
	for _, name := range loader.Names() {
		// Mistakes in workflows are for validate to report.
		file, _ := loader.Path(name)
		w, _ := loader.Load(file)
		if w == nil {
			continue
		}
		for _, n := range w.Order {
			for _, secret := range n.Secrets {
				named = append(named, loader.Project.StoredSecretsFor(secret)...)
			}
		}
	}
	if settings := loader.Project.Forge; settings != nil {
		named = append(named, settings.Token)
	}
	slices.Sort(named)
	return slices.DeleteFunc(slices.Compact(named), func(name string) bool { return values[name] != "" })
}

func sandboxProblem() string {
	problem := sandbox.CheckNamespaces()
	if problem == nil {
		return ""
	}
	return fmt.Sprintf("the sandbox cannot limit the network, so its steps ask first (%v). To fix that, %s", problem, sandbox.Remedy())
}
