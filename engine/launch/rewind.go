package launch

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/templates"
)

// RewindRequest is a request to start a run from a snapshot of an earlier one.
type RewindRequest struct {
	Snapshot string `json:"snapshot"`
	// Latest takes the workflow as it is now, and Inputs replace those of the same name.
	Latest bool           `json:"latest,omitempty"`
	Inputs map[string]any `json:"inputs,omitempty"`
	// Key makes the rewind idempotent within the project and workflow.
	Key   string `json:"key,omitempty"`
	Actor string `json:"-"`
	// ByAdmin says that the actor is an admin of the server that is asked.
	ByAdmin bool `json:"-"`
}

// Rewind starts a linked run from the files and state before or after a step. newer gives the project as it is now.
// If its key has been used, it returns the earlier run instead.
func (svc *Service) Rewind(ctx context.Context, id string, wanted RewindRequest, newer func(path string) (*projects.Project, error)) (run runs.Overview, err error) {
	if err := (Request{Inputs: wanted.Inputs, Key: wanted.Key}).CheckTexts(); err != nil {
		return run, err
	}
	if strings.HasPrefix(wanted.Key, store.TriggerKeyPrefix) {
		return run, errTriggerKey
	}
	snapshot, then, err := svc.moment(ctx, id, wanted.Snapshot)
	if err != nil {
		return run, err
	}
	latest, err := svc.Store.Load(ctx, id)
	if err != nil {
		return run, err
	}
	kin, err := svc.Store.Lineage(ctx, latest)
	if err != nil {
		return run, err
	}
	if err := svc.checkRollbacks(ctx, then, append(kin, latest)); err != nil {
		return run, err
	}
	if _, err := svc.Projects.RepositoryWith(ctx, latest.Origin.Project, id, snapshot.Commit); err != nil {
		return run, errs.Refusef("the snapshot cannot be read: %v", err)
	}
	plan, err := svc.prepareRewind(ctx, then, wanted, newer)
	if err != nil {
		return run, err
	}
	plan.Origin.From = &flow.Source{Run: id, Snapshot: snapshot.ID, Node: snapshot.Node, When: snapshot.When}
	plan.Origin.Workspace.Base = snapshot.Commit
	// The first request may have used up what a second rewind would need, such as a budget.
	if earlier, err := svc.runWithKey(ctx, &plan.Origin); earlier.ID != "" || err != nil {
		earlier.IsRepeat = true
		return earlier, err
	}
	machine, out, err := flow.Rewind(plan.Version.Entry, plan.Origin, then, flow.LineageSpendOf(append(kin, latest)...), svc.Now())
	if err != nil {
		return run, err
	}
	plan.rewound, plan.carried = machine, out
	run, isNew, err := svc.Start(ctx, plan)
	run.IsRepeat = !isNew
	return run, err
}

// checkRollbacks refuses a moment whose release one of some runs has rolled back since.
// A resume or a loop wipes a rollback from a run's state, so it looks at each run as it stood before those too.
func (svc *Service) checkRollbacks(ctx context.Context, then *flow.StateMachine, runs []*flow.State) error {
	if !then.HasShipped() {
		return nil
	}
	for _, run := range runs {
		definition, err := svc.Projects.Definition(ctx, &run.Origin)
		if err != nil {
			return err
		}
		state, wasResetting := &flow.State{}, false
		err = svc.Runs.Events(ctx, run.Origin.ID, store.EventFilter{}, func(event flow.Event) error {
			_, isReset := event.Data.(flow.NodeReset)
			if isReset && !wasResetting {
				if err := flow.New(definition, state).CheckRewind(then); err != nil {
					return err
				}
			}
			wasResetting = isReset
			state.Apply(&event)
			return nil
		})
		if err := cmp.Or(err, flow.New(definition, run).CheckRewind(then)); err != nil {
			return err
		}
	}
	return nil
}

// moment returns a snapshot, and the run as it stood when that was taken.
func (svc *Service) moment(ctx context.Context, id, name string) (snapshot runs.Snapshot, then *flow.StateMachine, err error) {
	origin, definition, err := svc.Projects.Pinned(ctx, id)
	switch {
	case err != nil:
		return snapshot, nil, err
	case origin.Parent != nil:
		return snapshot, nil, errs.Refusef("run %s was called by another; rewind run %s to before %s", id, origin.Parent.Run, origin.Parent.Node)
	case origin.IsForkGate():
		return snapshot, nil, errs.Refusef("run %s is of a fork's pull request, and only its own approval lets that run; resume it, or push again", id)
	case origin.Workspace.Kind != templates.Worktree:
		return snapshot, nil, errs.Refusef("run %s has workspace: %s, and only a worktree is rewound", id, origin.Workspace.Kind)
	}
	snapshots, err := svc.Runs.Snapshots(ctx, id)
	i := slices.IndexFunc(snapshots, func(s runs.Snapshot) bool { return s.ID == name })
	if err != nil || i < 0 {
		return snapshot, nil, cmp.Or(err, errs.NotFoundf("run %s has no snapshot %.80q; sluice snapshots list --run-id %[1]s lists them", id, name))
	}
	seq, _ := strconv.Atoi(name[1:]) // It is one that Snapshots made.
	state := &flow.State{}
	err = svc.Runs.EventsUpTo(ctx, id, seq, store.EventFilter{}, func(event flow.Event) { state.Apply(&event) })
	return snapshots[i], flow.New(definition, state), err
}

func (svc *Service) prepareRewind(ctx context.Context, then *flow.StateMachine, wanted RewindRequest, newer func(string) (*projects.Project, error)) (*PreparedRun, error) {
	earlier := then.State.Origin
	project, err := newer(earlier.Project)
	if err != nil {
		return nil, err
	}
	plan := &PreparedRun{project: project, Origin: earlier}
	origin := &plan.Origin
	if wanted.Latest {
		err = plan.takeLatest(ctx)
	} else {
		plan.Version, err = svc.Projects.Version(ctx, &earlier)
	}
	if err != nil {
		return nil, err
	}
	w := plan.Version.Entry.Workflow
	inputs := maps.Clone(map[string]any(runs.OrEmpty(earlier.Inputs)))
	maps.DeleteFunc(inputs, func(name string, _ any) bool { return w.Inputs[name] == nil })
	maps.Copy(inputs, wanted.Inputs)
	if origin.Inputs, err = w.BindInputs(inputs); err != nil {
		return nil, errs.Invalid(err.Error())
	}
	for n := range plan.Version.Nodes() {
		// The new run has one starter, so the first would be free to approve their own work.
		if n.BarsStarter() && wanted.Actor != earlier.Actor {
			return nil, errs.Forbidden("only " + earlier.Actor + " can rewind this run, since " + n.ID + " must not be approved by whoever started it")
		}
	}
	origin.ID = NewRunID()
	origin.Actor = wanted.Actor
	origin.Key = wanted.Key
	origin.AfterAgent = then.FollowsAgent(nil)
	if origin.Workspace.Owner = origin.ID; project.Tip == nil {
		return plan, nil
	}
	first, err := svc.Store.Origin(ctx, then.State.FirstRun())
	if err != nil {
		return nil, err
	}
	return plan, plan.keepToServer(ctx, first, wanted.ByAdmin)
}

// keepToServer gives a rewind no more than the server would give a new run. The local command line may have started the first.
func (plan *PreparedRun) keepToServer(ctx context.Context, first *flow.Origin, byAdmin bool) error {
	origin := &plan.Origin
	repo := plan.project.Repo
	tip := plan.project.Tip
	isServed := !origin.Version.Dirty && path.Dir(origin.File) == templates.WorkflowsDir && repo.Contains(ctx, tip.Commit, origin.Version.Commit)
	if !isServed && !origin.Draft {
		return errs.Refusef("that version of %s is not on %s; rewind with the latest one, or with the local command line", origin.Workflow, tip.Branch)
	}
	origin.Mode, origin.TrackedBranch = origin.Mode.Stricter(plan.Version.Mode()), tip.Branch
	if plan.uncommitted = first.Workspace.Base != first.Commit; plan.uncommitted {
		origin.Branch = ""
	}
	origin.Untrusted = origin.Untrusted || plan.isForeign(ctx)
	plan.distrustTargets()
	return plan.checkDraft(byAdmin)
}

// takeLatest pins the workflow as it is now. The run's files stay those of the snapshot.
func (plan *PreparedRun) takeLatest(ctx context.Context) error {
	origin := &plan.Origin
	current, err := plan.project.Pin(ctx, origin.Workflow, nil)
	if plan.Version = current.Version; err != nil {
		return err
	}
	if current.IfStarted != nil {
		return current.IfStarted
	}
	w := plan.Version.Entry.Workflow
	if cmp.Or(w.Workspace, templates.Worktree) != templates.Worktree {
		return errs.Refusef("%s now has workspace: %s, and only a worktree is rewound", w.Name, w.Workspace)
	}
	now := *plan
	now.Origin.File, now.Origin.Version = w.File.Path, flow.Version{Digest: current.Digest, Commit: current.Commit}
	err = now.chooseCommit(ctx, "")
	origin.File, origin.Version, origin.Mode = now.Origin.File, now.Origin.Version, plan.Version.Mode().Stricter(origin.Floor)
	return err
}
