package engine

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// Rewind is a request to start a run from a snapshot of an earlier one.
type Rewind struct {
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
func (e *Engine) Rewind(ctx context.Context, id string, wanted Rewind, newer func(path string) (*Project, error)) (run RunSummary, err error) {
	if err := (Start{Inputs: wanted.Inputs, Key: wanted.Key}).CheckTexts(); err != nil {
		return run, err
	}
	if strings.HasPrefix(wanted.Key, triggerKeys) {
		return run, errTriggerKey
	}
	snapshot, then, err := e.moment(ctx, id, wanted.Snapshot)
	if err != nil {
		return run, err
	}
	latest, err := e.store.Load(ctx, id)
	if err != nil {
		return run, err
	}
	kin, err := e.store.Lineage(ctx, latest)
	if err != nil {
		return run, err
	}
	if err := e.checkRollbacks(ctx, then, append(kin, latest)); err != nil {
		return run, err
	}
	if _, err := e.repositoryWith(ctx, latest.Origin.Project, id, snapshot.Commit); err != nil {
		return run, refuse("the snapshot cannot be read: %v", err)
	}
	plan, err := e.planRewind(ctx, then, wanted, newer)
	if err != nil {
		return run, err
	}
	plan.origin.From = &flow.Source{Run: id, Snapshot: snapshot.ID, Node: snapshot.Node, When: snapshot.When}
	plan.origin.Workspace.Base = snapshot.Commit
	// The first request may have used up what a second rewind would need, such as a budget.
	if earlier, err := e.runWithKey(ctx, &plan.origin); earlier.ID != "" || err != nil {
		earlier.IsRepeat = true
		return earlier, err
	}
	machine, out, err := flow.Rewind(plan.version.Entry, plan.origin, then, flow.LineageSpendOf(append(kin, latest)...), e.host.Now())
	if err != nil {
		return run, err
	}
	plan.rewound, plan.carried = machine, out
	run, isNew, err := e.Start(ctx, plan)
	run.IsRepeat = !isNew
	return run, err
}

// checkRollbacks refuses a moment whose release one of some runs has rolled back since.
// A resume or a loop wipes a rollback from a run's state, so it looks at each run as it stood before those too.
func (e *Engine) checkRollbacks(ctx context.Context, then *flow.StateMachine, runs []*flow.State) error {
	if !then.HasShipped() {
		return nil
	}
	for _, run := range runs {
		definition, err := e.definition(ctx, &run.Origin)
		if err != nil {
			return err
		}
		state, wasResetting := &flow.State{}, false
		err = e.Events(ctx, run.Origin.ID, store.EventFilter{}, func(event flow.Event) error {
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
func (e *Engine) moment(ctx context.Context, id, name string) (snapshot Snapshot, then *flow.StateMachine, err error) {
	origin, definition, err := e.pinned(ctx, id)
	switch {
	case err != nil:
		return snapshot, nil, err
	case origin.Parent != nil:
		return snapshot, nil, refuse("run %s was called by another; rewind run %s to before %s", id, origin.Parent.Run, origin.Parent.Node)
	case origin.IsForkGate():
		return snapshot, nil, refuse("run %s is of a fork's pull request, and only its own approval lets that run; resume it, or push again", id)
	case origin.Workspace.Kind != templates.Worktree:
		return snapshot, nil, refuse("run %s has workspace: %s, and only a worktree is rewound", id, origin.Workspace.Kind)
	}
	snapshots, err := e.Snapshots(ctx, id)
	i := slices.IndexFunc(snapshots, func(s Snapshot) bool { return s.ID == name })
	if err != nil || i < 0 {
		return snapshot, nil, cmp.Or(err, notFound("run %s has no snapshot %.80q; sluice snapshots list --run-id %[1]s lists them", id, name))
	}
	seq, _ := strconv.Atoi(name[1:]) // It is one that Snapshots made.
	state := &flow.State{}
	err = e.eventsUpTo(ctx, id, seq, store.EventFilter{}, func(event flow.Event) { state.Apply(&event) })
	return snapshots[i], flow.New(definition, state), err
}

func (e *Engine) planRewind(ctx context.Context, then *flow.StateMachine, wanted Rewind, newer func(string) (*Project, error)) (*Plan, error) {
	earlier := then.State.Origin
	project, err := newer(earlier.Project)
	if err != nil {
		return nil, err
	}
	plan := &Plan{project: project, origin: earlier}
	origin := &plan.origin
	if wanted.Latest {
		err = plan.takeLatest(ctx)
	} else {
		plan.version, err = e.version(ctx, &earlier)
	}
	if err != nil {
		return nil, err
	}
	w := plan.version.Entry.Workflow
	inputs := maps.Clone(map[string]any(orEmpty(earlier.Inputs)))
	maps.DeleteFunc(inputs, func(name string, _ any) bool { return w.Inputs[name] == nil })
	maps.Copy(inputs, wanted.Inputs)
	if origin.Inputs, err = w.BindInputs(inputs); err != nil {
		return nil, Invalid(err.Error())
	}
	for n := range plan.version.Nodes() {
		// The new run has one starter, so the first would be free to approve their own work.
		if n.BarsStarter() && wanted.Actor != earlier.Actor {
			return nil, Forbidden("only " + earlier.Actor + " can rewind this run, since " + n.ID + " must not be approved by whoever started it")
		}
	}
	origin.ID = newRunID()
	origin.Actor = wanted.Actor
	origin.Key = wanted.Key
	origin.AfterAgent = then.FollowsAgent(nil)
	if origin.Workspace.Owner = origin.ID; project.tip == nil {
		return plan, nil
	}
	first, err := e.store.Origin(ctx, then.State.FirstRun())
	if err != nil {
		return nil, err
	}
	return plan, plan.keepToServer(ctx, first, wanted.ByAdmin)
}

// keepToServer gives a rewind no more than the server would give a new run. The local command line may have started the first.
func (plan *Plan) keepToServer(ctx context.Context, first *flow.Origin, byAdmin bool) error {
	origin := &plan.origin
	repo := plan.project.repo
	tip := plan.project.tip
	isServed := !origin.Version.Dirty && path.Dir(origin.File) == templates.WorkflowsDir && repo.Contains(ctx, tip.commit, origin.Version.Commit)
	if !isServed && !origin.Draft {
		return refuse("that version of %s is not on %s; rewind with the latest one, or with the local command line", origin.Workflow, tip.branch)
	}
	origin.Mode, origin.TrackedBranch = origin.Mode.Stricter(plan.version.Mode()), tip.branch
	if plan.uncommitted = first.Workspace.Base != first.Commit; plan.uncommitted {
		origin.Branch = ""
	}
	origin.Untrusted = origin.Untrusted || plan.isForeign(ctx)
	plan.distrustTargets()
	return plan.CheckDraft(byAdmin)
}

// takeLatest pins the workflow as it is now. The run's files stay those of the snapshot.
func (plan *Plan) takeLatest(ctx context.Context) error {
	origin := &plan.origin
	current, err := plan.project.pin(ctx, origin.Workflow, nil)
	if plan.version = current.Version; err != nil {
		return err
	}
	if current.IfStarted != nil {
		return current.IfStarted
	}
	w := plan.version.Entry.Workflow
	if cmp.Or(w.Workspace, templates.Worktree) != templates.Worktree {
		return refuse("%s now has workspace: %s, and only a worktree is rewound", w.Name, w.Workspace)
	}
	now := *plan
	now.origin.File, now.origin.Version = w.File.Path, flow.Version{Digest: current.Digest, Commit: current.commit}
	err = now.place(ctx, "")
	origin.File, origin.Version, origin.Mode = now.origin.File, now.origin.Version, plan.version.Mode().Stricter(origin.Floor)
	return err
}
