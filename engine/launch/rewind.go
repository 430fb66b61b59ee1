package launch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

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

// Rewind starts a linked run from the files and state before or after a step. If its key has been used, it returns the earlier run.
// newer gives the project as it is now, in its folder.
func (svc *Service) Rewind(
	ctx context.Context, id string, wanted RewindRequest, newer func(folder string) (*projects.Project, error),
) (runs.Overview, error) {
	if err := (Request{Inputs: wanted.Inputs, Key: wanted.Key}).check(); err != nil {
		return runs.Overview{}, err
	}
	snapshot, then, err := svc.runAtSnapshot(ctx, id, wanted.Snapshot)
	if err != nil {
		return runs.Overview{}, err
	}
	lineage, err := svc.lineageOf(ctx, id)
	if err != nil {
		return runs.Overview{}, err
	}
	if err := svc.checkRollbacks(ctx, then, lineage); err != nil {
		return runs.Overview{}, err
	}
	if err := svc.Projects.Follow(ctx, then.State.Origin.Project); err != nil {
		return runs.Overview{}, err
	}
	if _, err := svc.Projects.RepositoryWith(ctx, then.State.Origin.Project, id, snapshot.Commit); err != nil {
		return runs.Overview{}, errs.Refusef("the snapshot cannot be read: %v", err)
	}
	project, err := newer(svc.Home.Folder(then.State.Origin.Project))
	if err != nil {
		return runs.Overview{}, err
	}
	plan, err := svc.prepareRewind(ctx, project, then, wanted)
	if err != nil {
		return runs.Overview{}, err
	}
	plan.Origin.From = &flow.Source{Run: id, Snapshot: snapshot.ID, Node: snapshot.Node, When: snapshot.When}
	plan.Origin.Workspace.Base = snapshot.Commit
	// The key is looked up here already, since the first request may have used up what a second rewind would need, such as a budget.
	earlier, err := svc.runWithKey(ctx, &plan.Origin)
	if err != nil || earlier.ID != "" {
		earlier.IsRepeat = true
		return earlier, err
	}
	plan.rewound, plan.carried, err = flow.Rewind(plan.Version.Entry, plan.Origin, then, flow.LineageSpendOf(lineage...), svc.Now())
	if err != nil {
		return runs.Overview{}, err
	}
	run, isNew, err := svc.Start(ctx, plan)
	run.IsRepeat = !isNew
	return run, err
}

// lineageOf returns the runs that rewinds link to a run, and last that run itself.
func (svc *Service) lineageOf(ctx context.Context, id string) ([]*flow.State, error) {
	run, err := svc.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	others, err := svc.Store.Lineage(ctx, run)
	if err != nil {
		return nil, err
	}
	return append(others, run), nil
}

// checkRollbacks refuses to rewind to a release that a run of the lineage has rolled back since.
func (svc *Service) checkRollbacks(ctx context.Context, then *flow.StateMachine, lineage []*flow.State) error {
	if !then.HasShipped() {
		return nil
	}
	for _, run := range lineage {
		if err := svc.checkRollbacksOf(ctx, then, run); err != nil {
			return err
		}
	}
	return nil
}

// checkRollbacksOf looks at a run as it stands, and as it stood before each resume or loop. Those wipe a rollback from its state.
func (svc *Service) checkRollbacksOf(ctx context.Context, then *flow.StateMachine, run *flow.State) error {
	definition, err := svc.Projects.Definition(ctx, &run.Origin)
	if err != nil {
		return err
	}
	replayed := &flow.State{}
	wasResetting := false
	err = svc.Runs.Events(ctx, run.Origin.ID, store.EventFilter{}, func(event flow.Event) error {
		_, isReset := event.Data.(flow.NodeReset)
		if isReset && !wasResetting {
			if err := flow.New(definition, replayed).CheckRewind(then); err != nil {
				return err
			}
		}
		wasResetting = isReset
		replayed.Apply(&event)
		return nil
	})
	if err != nil {
		return err
	}
	return flow.New(definition, run).CheckRewind(then)
}

// runAtSnapshot returns a snapshot of a run, and the run as it stood when that was taken.
func (svc *Service) runAtSnapshot(ctx context.Context, id, name string) (runs.Snapshot, *flow.StateMachine, error) {
	origin, definition, err := svc.Projects.Pinned(ctx, id)
	if err != nil {
		return runs.Snapshot{}, nil, err
	}
	if err := checkRewindable(origin); err != nil {
		return runs.Snapshot{}, nil, err
	}
	snapshots, err := svc.Runs.Snapshots(ctx, id)
	if err != nil {
		return runs.Snapshot{}, nil, err
	}
	i := slices.IndexFunc(snapshots, func(snapshot runs.Snapshot) bool { return snapshot.ID == name })
	if i < 0 {
		const message = "run %s has no snapshot %.80q; sluice snapshots list --run-id %[1]s lists them"
		return runs.Snapshot{}, nil, errs.NotFoundf(message, id, name)
	}
	seq, _ := strconv.Atoi(name[1:]) // A snapshot's id is "s" and the number of its event.
	state, err := svc.Store.StateAt(ctx, id, seq)
	if err != nil {
		return runs.Snapshot{}, nil, err
	}
	return snapshots[i], flow.New(definition, state), nil
}

func checkRewindable(origin *flow.Origin) error {
	switch {
	case origin.Parent != nil:
		return errs.Refusef("run %s was called by another; rewind run %s to before %s", origin.ID, origin.Parent.Run, origin.Parent.Node)
	case origin.IsForkGate():
		const refusal = "run %s is of a fork's pull request, and only its own approval lets that run; resume it, or push again"
		return errs.Refusef(refusal, origin.ID)
	case origin.Workspace.Kind != templates.Worktree:
		return errs.Refusef("run %s has workspace: %s, and only a worktree is rewound", origin.ID, origin.Workspace.Kind)
	default:
		return nil
	}
}

// prepareRewind is Prepare for a rewind. The new run is like the earlier one, but for what the request changes.
func (svc *Service) prepareRewind(
	ctx context.Context, project *projects.Project, then *flow.StateMachine, wanted RewindRequest,
) (plan *PreparedRun, err error) {
	earlier := then.State.Origin
	plan = &PreparedRun{Origin: earlier, project: project}
	if wanted.Latest {
		err = plan.pinLatest(ctx)
	} else {
		plan.Version, err = svc.Projects.Version(ctx, &earlier)
	}
	if err != nil {
		return nil, err
	}
	if err := plan.replaceInputs(wanted.Inputs); err != nil {
		return nil, err
	}
	for n := range plan.Version.Nodes() {
		// The new run records only its own starter, so the first starter would be free to approve their own work.
		if n.BarsStarter() && wanted.Actor != earlier.Actor {
			const refusal = "only %s can rewind this run, since %s must not be approved by whoever started it"
			return nil, errs.Forbidden(fmt.Sprintf(refusal, earlier.Actor, n.ID))
		}
	}
	origin := &plan.Origin
	origin.ID = NewRunID()
	origin.Actor = wanted.Actor
	origin.Key = wanted.Key
	origin.AfterAgent = then.FollowsAgent(nil)
	origin.Workspace.Owner = origin.ID
	first, err := svc.Store.Origin(ctx, then.State.FirstRun())
	if err != nil {
		return nil, err
	}
	plan.uncommitted = project.Tip != nil && first.Workspace.Base != first.Commit
	origin.Uncommitted = earlier.Uncommitted || first.Workspace.Base != first.Commit || then.State.Run.HandEditSeq > 0
	if project.Tip == nil {
		return plan, nil
	}
	return plan, plan.restrictToServer(ctx, wanted.ByAdmin)
}

// replaceInputs lays some inputs over the run's own. It drops those that the workflow no longer has.
func (plan *PreparedRun) replaceInputs(given map[string]any) error {
	w := plan.Version.Entry.Workflow
	inputs := map[string]any{}
	for name, value := range plan.Origin.Inputs {
		if w.Inputs[name] != nil {
			inputs[name] = value
		}
	}
	maps.Copy(inputs, given)
	bound, err := w.BindInputs(inputs)
	if err != nil {
		return errs.Invalid(err.Error())
	}
	plan.Origin.Inputs = bound
	return nil
}

// restrictToServer gives a rewind no more than the server would give a new run. The local command line may have started the first run.
func (plan *PreparedRun) restrictToServer(ctx context.Context, byAdmin bool) error {
	origin := &plan.Origin
	tip := plan.project.Tip
	isCommittedWorkflow := !origin.Version.Dirty && path.Dir(origin.File) == templates.WorkflowsDir
	isServed := isCommittedWorkflow && plan.project.Repo.Contains(ctx, tip.Commit, origin.Version.Commit)
	if !isServed && !origin.Draft {
		const refusal = "that version of %s is not on %s; rewind with the latest one, or with the local command line"
		return errs.Refusef(refusal, origin.Workflow, tip.Branch)
	}
	origin.Mode = origin.Mode.Stricter(plan.Version.Mode())
	origin.TrackedBranch = tip.Branch
	origin.Served = true
	if plan.uncommitted {
		origin.Branch = ""
	}
	origin.Untrusted = origin.Untrusted || plan.isForeign(ctx)
	plan.distrustTargets()
	return plan.checkDraft(byAdmin)
}

// pinLatest pins the workflow as it is now. The run's files stay those of the snapshot.
func (plan *PreparedRun) pinLatest(ctx context.Context) error {
	origin := &plan.Origin
	latest, err := plan.project.Pin(ctx, origin.Workflow, nil)
	if err != nil {
		return err
	}
	if latest.IfStarted != nil {
		return latest.IfStarted
	}
	w := latest.Entry.Workflow
	if cmp.Or(w.Workspace, templates.Worktree) != templates.Worktree {
		return errs.Refusef("%s now has workspace: %s, and only a worktree is rewound", w.Name, w.Workspace)
	}
	plan.Version = latest.Version
	origin.File = w.File.Path
	origin.Version = flow.Version{Digest: latest.Digest, Commit: latest.Commit}
	origin.Mode = latest.Mode().Stricter(origin.Floor)
	// A copy finds the commit that the version is from, so that the run keeps its own commit and branch.
	fresh := *plan
	if err := fresh.chooseCommit(ctx, ""); err != nil {
		return err
	}
	origin.Version = fresh.Origin.Version
	return nil
}
