package engine

import (
	"context"
	"slices"
	"strconv"

	"sluice/engine/auth/access"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
)

// Fleet is how the limits on goals stand, and what is paused. It names projects by their names, where they have one.
type Fleet struct {
	// Machine is the one that answers.
	Machine string          `json:"machine"`
	Limits  []backlog.Limit `json:"limits"`
	Pauses  []backlog.Pause `json:"pauses"`
}

// Fleet returns the installation's limits and pauses, with those of some projects, or with nil of all that are registered.
func (e *Engine) Fleet(ctx context.Context, projects []string) (Fleet, error) {
	registry, err := e.Registry(ctx)
	if err != nil {
		return Fleet{}, err
	}
	if projects == nil {
		projects = registry.Paths()
	}
	var now backlog.Occupancy
	err = e.store.ReadGoals(ctx, func(book *store.GoalTx) error {
		now = book.Occupancy()
		return nil
	})
	shown := Fleet{Machine: e.fleet.machine, Limits: now.InstallationLimits(e.fleet.machine), Pauses: []backlog.Pause{}}
	for _, path := range projects {
		for _, limit := range now.ProjectLimits(path, e.fleet.limitsOf(ctx, path)) {
			limit.Project = registry.label(path)
			shown.Limits = append(shown.Limits, limit)
		}
	}
	for _, pause := range now.Pauses {
		if pause.Project == "" || slices.Contains(projects, pause.Project) {
			pause.Project = registry.label(pause.Project)
			shown.Pauses = append(shown.Pauses, pause)
		}
	}
	return shown, err
}

func (r Registry) label(path string) string {
	if name := r.NameOf(path); name != "" {
		return name
	}
	return path
}

// SetLimit sets one of the installation's limits, or with 0 takes it back to its default. Rounds under way go on.
func (e *Engine) SetLimit(ctx context.Context, by access.Caller, name string, most int) error {
	if err := checkText("the limit's name", name, MaxKeyBytes); err != nil {
		return err
	}
	if err := backlog.CheckLimit(name, most); err != nil {
		return Invalid(err.Error())
	}
	return e.changeGoals(ctx, func(book *store.GoalTx) error {
		settings, result := book.Settings(), strconv.Itoa(most)
		if settings.Limits == nil {
			settings.Limits = map[string]int{}
		}
		if settings.Limits[name] = most; most == 0 {
			delete(settings.Limits, name)
			result = "default"
		}
		book.SaveSettings(settings)
		book.Note(e.entry("limit_set", by.Person, name, result))
		return nil
	})
}

// PauseWork begins or ends a pause. project is a path for the scope of one project, and otherwise empty.
func (e *Engine) PauseWork(ctx context.Context, by access.Caller, scope backlog.Scope, project string, paused bool) error {
	if isGeneral := scope == backlog.Agents || scope == backlog.Everything; isGeneral != (project == "") || !isGeneral && scope != backlog.OneProject {
		return invalid("%.80q cannot be paused; choose from: agents, everything, or one project", scope)
	}
	defer e.fleet.forgetPauses()
	return e.changeGoals(ctx, func(book *store.GoalTx) error {
		settings, entry := book.Settings(), e.entry("work_paused", by.Person, string(scope), "")
		switch i := slices.IndexFunc(settings.Pauses, func(p backlog.Pause) bool { return p.Scope == scope && p.Project == project }); {
		case paused == (i >= 0):
			return nil
		case paused:
			settings.Pauses = append(settings.Pauses, backlog.Pause{Scope: scope, Project: project, By: by.Person, At: entry.Time})
		default:
			settings.Pauses, entry.Type = slices.Delete(settings.Pauses, i, i+1), "work_resumed"
		}
		entry.Project = project
		book.SaveSettings(settings)
		book.Note(entry)
		return nil
	})
}
