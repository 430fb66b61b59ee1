package backlog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/templates"
)

// The names of limits. A machine's or a provider's own has its name after a colon.
const (
	GlobalLimit   = "global"
	MachineLimit  = "machine"
	ProviderLimit = "provider"
	ReviewLimit   = "review"
	// ProjectLimit is goals in the project file.
	ProjectLimit = "goals"
)

// What holds where nothing is set.
const (
	DefaultGlobal  = 16
	DefaultMachine = 8
	DefaultProject = 4
	DefaultReview  = 10
	DefaultRounds  = 5
)

// Scope is what a pause stops.
type Scope string

// The scopes of a pause.
const (
	Agents     Scope = "agents"
	OneProject Scope = "project"
	Everything Scope = "everything"
)

// Pause keeps goals from being claimed, and steps from starting in the runs that nobody started by hand.
type Pause struct {
	Scope Scope `json:"scope"`
	// Project is a path in the store, and a name where it is shown.
	Project string    `json:"project,omitempty"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
}

// Pauses are those in force.
type Pauses []Pause

// Over returns the pause that stops some work in a project, or nil.
func (all Pauses) Over(project string, hasAgent bool) *Pause {
	for i, pause := range all {
		if pause.Scope == Everything || pause.Scope == OneProject && pause.Project == project || pause.Scope == Agents && hasAgent {
			return &all[i]
		}
	}
	return nil
}

// Withheld says which steps of a project's runs they keep from starting.
func (all Pauses) Withheld(project string) flow.Withheld {
	switch {
	case all.Over(project, false) != nil:
		return flow.AllSteps
	case all.Over(project, true) != nil:
		return flow.AgentSteps
	default:
		return flow.NoSteps
	}
}

// Why words the pause.
func (p *Pause) Why() *Why {
	what := map[Scope]string{Agents: "agents", OneProject: "the project", Everything: "everything"}[p.Scope]
	return &Why{Cause: ByPause, Text: fmt.Sprintf("%s paused %s", p.By, what)}
}

// Settings belong to the installation.
type Settings struct {
	Limits map[string]int `json:"limits,omitempty"`
	Pauses Pauses         `json:"pauses,omitempty"`
}

// CheckLimit checks the name and value of one of the installation's limits. Zero resets a limit to its default.
func CheckLimit(name string, most int) error {
	kind, own, hasOwn := strings.Cut(name, ":")
	isGeneral := !hasOwn && (kind == GlobalLimit || kind == MachineLimit || kind == ReviewLimit)
	isNamed := own != "" && (kind == MachineLimit || kind == ProviderLimit)
	if !isGeneral && !isNamed {
		return fmt.Errorf("there is no limit %.80q; choose from: global, machine, machine:NAME, provider:NAME, review. "+
			"A project's are under limits in its project file", name)
	}
	if most < 0 || most > templates.MaxGoalLimit {
		return fmt.Errorf("a limit is from 1 to %d", templates.MaxGoalLimit)
	}
	return nil
}

// Occupancy is the installation's settings, with the rounds that its limits count.
type Occupancy struct {
	Settings
	Open []Round
}

// Limit is one limit, and how it stands.
type Limit struct {
	Name string `json:"name"`
	// Project is set on a limit from a project file.
	Project string `json:"project,omitempty"`
	Most    int    `json:"most"`
	Used    int    `json:"used"`
	// IsDefault says that nobody has set it.
	IsDefault bool `json:"default,omitempty"`
}

// Why explains that the limit has been reached.
func (l Limit) Why() *Why {
	kind, own, _ := strings.Cut(l.Name, ":")
	whose := "the installation's"
	if l.Project != "" {
		whose = "the project's"
	}
	what := ""
	switch kind {
	case MachineLimit:
		what = " on " + own
	case ProviderLimit:
		what = " with agents of " + own
	case ReviewLimit:
		what = " in review, or on the way there,"
	}
	goals := "goals"
	if l.Most == 1 {
		goals = "goal"
	}
	return &Why{Cause: ByLimit, Limit: l.Name, Text: fmt.Sprintf("%s limit of %d %s%s is reached", whose, l.Most, goals, what)}
}

// counter is a limit with the rounds that it is about.
type counter struct {
	Limit
	covers func(*Round) bool
}

func newCounter(name, project string, set, fallback int, covers func(*Round) bool) counter {
	return counter{Limit{Name: name, Project: project, Most: cmp.Or(max(set, 0), fallback), IsDefault: set <= 0}, func(r *Round) bool {
		return covers(r) && (project == "" || r.Project == project)
	}}
}

func always(*Round) bool          { return true }
func leadsToReview(r *Round) bool { return r.HasReview }
func usesProvider(name string) func(*Round) bool {
	return func(r *Round) bool { return slices.Contains(r.Providers, name) }
}

// counters returns the installation's limits, including one for each of the given machines.
func (s Settings) counters(machines ...string) []counter {
	all := []counter{newCounter(GlobalLimit, "", s.Limits[GlobalLimit], DefaultGlobal, always)}
	for _, name := range slices.Sorted(maps.Keys(s.Limits)) {
		switch kind, own, hasOwn := strings.Cut(name, ":"); {
		case kind == MachineLimit && hasOwn:
			machines = append(machines, own)
		case kind == ProviderLimit:
			all = append(all, newCounter(name, "", s.Limits[name], 0, usesProvider(own)))
		case kind == ReviewLimit:
			all = append(all, newCounter(name, "", s.Limits[name], 0, leadsToReview))
		}
	}
	slices.Sort(machines)
	for _, machine := range slices.Compact(machines) {
		name := MachineLimit + ":" + machine
		runsThere := func(r *Round) bool { return r.Machine == machine }
		all = append(all, newCounter(name, "", s.Limits[name], cmp.Or(s.Limits[MachineLimit], DefaultMachine), runsThere))
	}
	return all
}

func projectCounters(project string, limits templates.Limits) []counter {
	all := []counter{
		newCounter(ProjectLimit, project, limits.Goals, DefaultProject, always),
		newCounter(ReviewLimit, project, limits.Review, DefaultReview, leadsToReview),
	}
	for _, name := range slices.Sorted(maps.Keys(limits.Providers)) {
		all = append(all, newCounter(ProviderLimit+":"+name, project, limits.Providers[name], DefaultProject, usesProvider(name)))
	}
	return all
}

// count fills in what is used of a limit. A round counts for review from its claim to its end, so that there is room when it gets there.
func (f Occupancy) count(c counter, slots ...Slot) Limit {
	for i := range f.Open {
		if r := &f.Open[i]; c.covers(r) && (c.Name == ReviewLimit || slices.Contains(slots, r.Slot)) {
			c.Used++
		}
	}
	return c.Limit
}

func (f Occupancy) countAll(counters []counter) (limits []Limit) {
	for _, c := range counters {
		limits = append(limits, f.count(c, Held))
	}
	return limits
}

// InstallationLimits returns how those stand, for a machine and for every other that has a round or a limit.
func (f Occupancy) InstallationLimits(machine string) []Limit {
	machines := []string{machine}
	for _, r := range f.Open {
		machines = append(machines, r.Machine)
	}
	limits := f.countAll(f.counters(machines...))
	if f.Limits[MachineLimit] == 0 {
		return limits
	}
	// The limit for every machine has a row of its own, so that it can be changed. It counts the busiest one.
	each := Limit{Name: MachineLimit, Most: f.Limits[MachineLimit]}
	for _, limit := range limits {
		if strings.HasPrefix(limit.Name, MachineLimit+":") && limit.IsDefault {
			each.Used = max(each.Used, limit.Used)
		}
	}
	return append(limits, each)
}

// ProjectLimits returns how a project's stand.
func (f Occupancy) ProjectLimits(project string, limits templates.Limits) []Limit {
	return f.countAll(projectCounters(project, limits))
}

// Obstacle says why a round cannot have a slot now, or returns nil. Rounds that wait for a slot go before a new one.
func (f Occupancy) Obstacle(r *Round, limits templates.Limits) *Why {
	isNew, slots := r.Slot == "", []Slot{Held}
	if isNew {
		if pause := f.Pauses.Over(r.Project, len(r.Providers) > 0); pause != nil {
			return pause.Why()
		}
		slots = append(slots, Wanted)
	}
	for _, c := range append(f.counters(r.Machine), projectCounters(r.Project, limits)...) {
		if limit := f.count(c, slots...); c.covers(r) && limit.Used >= limit.Most && (isNew || c.Name != ReviewLimit) {
			return limit.Why()
		}
	}
	return nil
}

// IsFull reports whether a machine may claim no goal at all.
func (f Occupancy) IsFull(machine string) bool {
	return f.Obstacle(&Round{Machine: machine}, templates.Limits{Goals: len(f.Open) + 1}) != nil
}
