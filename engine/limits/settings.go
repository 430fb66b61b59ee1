package limits

import (
	"context"
	"slices"
	"strconv"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// Status is how the limits on goals stand, and what is paused. It names projects by their names, where they have one.
type Status struct {
	// Machine is the one that answers.
	Machine string          `json:"machine"`
	Limits  []backlog.Limit `json:"limits"`
	Pauses  []backlog.Pause `json:"pauses"`
}

// Status returns the installation's limits and pauses, with those of some projects, or with nil of all that are registered.
func (svc *Service) Status(ctx context.Context, projects []string) (Status, error) {
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return Status{}, err
	}
	if projects == nil {
		projects = registry.Paths()
	}
	var now backlog.Occupancy
	err = svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		now = tx.Occupancy()
		return nil
	})
	shown := Status{Machine: svc.Machine, Limits: now.InstallationLimits(svc.Machine), Pauses: []backlog.Pause{}}
	for _, path := range projects {
		for _, limit := range now.ProjectLimits(path, svc.OfProject(ctx, path)) {
			limit.Project = registry.Label(path)
			shown.Limits = append(shown.Limits, limit)
		}
	}
	for _, pause := range now.Pauses {
		if pause.Project == "" || slices.Contains(projects, pause.Project) {
			pause.Project = registry.Label(pause.Project)
			shown.Pauses = append(shown.Pauses, pause)
		}
	}
	return shown, err
}

// SetLimit sets one of the installation's limits, or with 0 takes it back to its default. Rounds under way go on.
func (svc *Service) SetLimit(ctx context.Context, by access.Caller, name string, most int) error {
	if err := usertext.Check("the limit's name", name, usertext.MaxKeyBytes); err != nil {
		return err
	}
	if err := backlog.CheckLimit(name, most); err != nil {
		return errs.Invalid(err.Error())
	}
	return svc.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		settings := tx.Settings()
		if settings.Limits == nil {
			settings.Limits = map[string]int{}
		}
		result := strconv.Itoa(most)
		if most == 0 {
			delete(settings.Limits, name)
			result = "default"
		} else {
			settings.Limits[name] = most
		}
		tx.SaveSettings(settings)
		tx.Note(auditlog.NewEntry(svc.Now.Stamp(), "limit_set", by.Person, name, result))
		return nil
	})
}

// PauseWork begins or ends a pause. project is a path if the scope is one project, and is otherwise empty.
func (svc *Service) PauseWork(ctx context.Context, by access.Caller, scope backlog.Scope, project string, paused bool) error {
	isGeneral := (scope == backlog.Agents || scope == backlog.Everything) && project == ""
	isOfProject := scope == backlog.OneProject && project != ""
	if !isGeneral && !isOfProject {
		return errs.Invalidf("%.80q cannot be paused; choose from: agents, everything, or one project", scope)
	}
	defer svc.forgetPauses()
	return svc.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		settings := tx.Settings()
		i := slices.IndexFunc(settings.Pauses, func(p backlog.Pause) bool { return p.Scope == scope && p.Project == project })
		if wasPaused := i >= 0; paused == wasPaused {
			return nil
		}
		entry := auditlog.NewEntry(svc.Now.Stamp(), "work_paused", by.Person, string(scope), "")
		entry.Project = project
		if paused {
			settings.Pauses = append(settings.Pauses, backlog.Pause{Scope: scope, Project: project, By: by.Person, At: entry.Time})
		} else {
			settings.Pauses = slices.Delete(settings.Pauses, i, i+1)
			entry.Type = "work_resumed"
		}
		tx.SaveSettings(settings)
		tx.Note(entry)
		return nil
	})
}
