// Package removal takes a project off the registry, after it has stopped the project's runs and goals.
package removal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"sluice/engine/auth/access"
	"sluice/engine/clock"
	"sluice/engine/control"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/limits"
	"sluice/engine/projects"
	"sluice/engine/store"
)

// Service removes projects.
type Service struct {
	Store    *store.Store
	Now      clock.Clock
	Projects *projects.Service
	Limits   *limits.Service

	Control *control.Service
}

// OpenWork is what removing a project stops.
type OpenWork struct {
	// Runs are those that have not ended. They are cancelled.
	Runs []OpenRun `json:"runs"`
	// Goals are those that are under way, which are cancelled with their runs, and those in todo, which go back to the backlog.
	Goals []OpenGoal `json:"goals"`
}

// OpenRun is a run that has not ended.
type OpenRun struct {
	ID       string         `json:"id"`
	Workflow string         `json:"workflow"`
	Status   flow.RunStatus `json:"status"`
}

// OpenGoal is a goal that is under way, or waits for its turn.
type OpenGoal struct {
	ID    backlog.ID    `json:"id"`
	Title string        `json:"title"`
	State backlog.State `json:"state"`
}

// OpenWork lists what is open in a registered project.
func (svc *Service) OpenWork(ctx context.Context, name string) (OpenWork, error) {
	project, err := svc.Projects.ByName(ctx, name)
	if err != nil {
		return OpenWork{}, err
	}
	return svc.openWork(ctx, project.Path)
}

func (svc *Service) openWork(ctx context.Context, project string) (OpenWork, error) {
	open := OpenWork{Runs: []OpenRun{}, Goals: []OpenGoal{}}
	projects := []string{project}
	for _, name := range flow.RunStatus("").Choices() {
		status := flow.RunStatus(name)
		if status.IsFinal() {
			continue
		}
		states, err := svc.Store.Runs(ctx, store.Filter{Projects: projects, Status: status})
		if err != nil {
			return open, err
		}
		for _, state := range states {
			open.Runs = append(open.Runs, OpenRun{state.Origin.ID, state.Origin.Workflow, status})
		}
	}
	err := svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		for _, state := range backlog.States {
			if state != backlog.Todo && !state.IsClaimed() {
				continue
			}
			for _, g := range tx.Goals(store.GoalFilter{Projects: projects, State: state, Limit: math.MaxInt32}) {
				open.Goals = append(open.Goals, OpenGoal{g.ID, g.Title, g.State})
			}
		}
		return nil
	})
	return open, err
}

// RemoveProject stops a project's open work, stops serving it, and withdraws the roles in it. Its repository and its history stay.
func (svc *Service) RemoveProject(ctx context.Context, by access.Caller, name string) error {
	project, err := svc.Projects.ByName(ctx, name)
	if err != nil {
		return err
	}
	// The work is stopped first, so that a crash in between leaves a project that can be removed again.
	// What could not be stopped is tried once more below, and must not keep the project for ever.
	_ = svc.stopOpenWork(ctx, by, project.Path)
	if err := svc.Store.RemoveProject(ctx, project, svc.Projects.AuditEntry("project_removed", by, project)); err != nil {
		return err
	}
	// A schedule or a person may have started more meanwhile.
	if err := svc.stopOpenWork(ctx, by, project.Path); err != nil {
		return fmt.Errorf("%s is removed, but not all of its work has stopped: %w", name, err)
	}
	return nil
}

func (svc *Service) stopOpenWork(ctx context.Context, by access.Caller, project string) error {
	const reason = "its project was removed"
	// Goals that wait go first, or they would take the slots of those that are cancelled.
	err := svc.Limits.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		for _, g := range tx.Goals(store.GoalFilter{Projects: []string{project}, State: backlog.Todo, Limit: math.MaxInt32}) {
			g.Take(tx, backlog.Step{To: backlog.Backlog, Actor: by.Person, At: svc.Now.Stamp(), Reason: reason})
		}
		return nil
	})
	if err != nil {
		return err
	}
	open, err := svc.openWork(ctx, project)
	if err != nil {
		return err
	}
	var problems []error
	for _, run := range open.Runs {
		// A refusal means that the run has just ended by itself.
		if err := svc.Control.CancelOnce(ctx, run.ID, by.Person, reason); err != nil && !errs.IsRefusal(err) {
			problems = append(problems, fmt.Errorf("run %s: %w", run.ID, err))
		}
	}
	svc.Control.AwaitCancel(ctx, func() bool {
		open.Runs = slices.DeleteFunc(open.Runs, func(run OpenRun) bool {
			head, err := svc.Store.Head(ctx, run.ID)
			return err != nil || head.Status.IsFinal()
		})
		return len(open.Runs) == 0
	})
	return errors.Join(problems...)
}
