package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/steps/artifacts"
	"sluice/engine/store"
	"sluice/templates"
)

// RedeployRequest asks for a promotion or a rollback.
type RedeployRequest struct {
	Kind        flow.DeploymentKind
	Environment string
	// Source is the deployment whose release is deployed again. Replaces is the id of the one that is in place.
	Source   store.Deployment
	Replaces string
	Actor    string
}

// Redeploy starts a linked run of a release's pinned workflow, at the node of an environment. tip is the project on its tracked branch.
func (svc *Service) Redeploy(ctx context.Context, tip *projects.Project, wanted RedeployRequest) (runs.Overview, error) {
	release := wanted.Source.Release
	lineage, err := svc.lineageOf(ctx, wanted.Source.Root)
	if errors.Is(err, store.ErrNotFound) {
		const refusal = "the run of %s is no longer kept; start its workflow again with --ref %.12s"
		return runs.Overview{}, errs.Refusef(refusal, release.Label, release.Commit)
	}
	if err != nil {
		return runs.Overview{}, err
	}
	if err := wanted.checkNotUnderWay(lineage); err != nil {
		return runs.Overview{}, err
	}
	source := lineage[len(lineage)-1]
	if err := svc.checkIsKept(ctx, release); err != nil {
		return runs.Overview{}, err
	}
	plan, err := svc.prepareRedeploy(ctx, tip, source, wanted)
	if err != nil {
		return runs.Overview{}, err
	}
	then, err := svc.followPath(ctx, plan)
	if err != nil {
		return runs.Overview{}, err
	}
	plan.Origin.AfterAgent = source.Origin.AfterAgent || then.Run.AgentRan
	plan.rewound, plan.carried = flow.BeginRedeploy(plan.Version.Entry, plan.Origin, then, flow.LineageSpendOf(lineage...), svc.Now())
	run, _, err := svc.Start(ctx, plan)
	return run, err
}

// checkNotUnderWay refuses a request that one of the runs which are linked to the release is carrying out already.
func (r RedeployRequest) checkNotUnderWay(lineage []*flow.State) error {
	for _, run := range lineage {
		other := run.Origin.Redeploy
		isSame := other != nil && other.Kind == r.Kind && other.Environment == r.Environment && other.Source == r.Source.ID
		if isSame && !run.Run.Status.IsFinal() {
			return errs.Refusef("run %s is a %s of %s to %s already", run.Origin.ID, r.Kind, other.Release.Label, r.Environment)
		}
	}
	return nil
}

// checkIsKept refuses a release of which an artifact is gone or altered. A deployment that failed halfway for that would do harm.
func (svc *Service) checkIsKept(ctx context.Context, release flow.Release) error {
	for _, file := range release.Artifacts {
		if err := svc.Files.ProvideArtifacts(ctx, file.Run, file.Step, file.Artifact); err != nil {
			return err
		}
		if err := artifacts.CheckKept(svc.Home.Step(file.Run, file.Step).Artifacts(), file.Artifact); err != nil {
			return errs.Refusef("%s cannot be deployed again: its artifact %s %v", release.Label, file.Path, err)
		}
	}
	return nil
}

// prepareRedeploy is Prepare for a promotion or a rollback. The new run is like the source, under today's policies.
func (svc *Service) prepareRedeploy(
	ctx context.Context, tip *projects.Project, source *flow.State, wanted RedeployRequest,
) (*PreparedRun, error) {
	release := wanted.Source.Release
	pinned, err := svc.Projects.Version(ctx, &source.Origin)
	if err != nil {
		return nil, err
	}
	plan := &PreparedRun{Origin: source.Origin, project: tip}
	plan.Version, err = pin.WithCurrentTerms(pinned, tip.Source)
	if err != nil {
		return nil, errs.Refusef("the workflow of %s cannot run under the policies on %s:\n%v", release.Label, tip.Tip.Branch, err)
	}
	if plan.Uses(templates.InPlace) {
		const refusal = "%s works in the project's checkout, so the files of %s cannot be put back"
		return nil, errs.Refusef(refusal, source.Origin.Workflow, release.Label)
	}
	origin := &plan.Origin
	origin.ID = NewRunID()
	origin.Actor = wanted.Actor
	origin.Key = ""
	origin.Meta = fmt.Sprintf("%s of %s to %s", wanted.Kind, release.Label, wanted.Environment)
	origin.Version.Digest = plan.Version.Digest
	origin.Mode = origin.Mode.Stricter(plan.Version.Mode())
	origin.TrackedBranch = tip.Tip.Branch
	origin.Workspace.Owner = origin.ID
	origin.Redeploy = &flow.Redeploy{
		Kind:        wanted.Kind,
		Environment: wanted.Environment,
		Source:      wanted.Source.ID,
		Release:     release,
		Replaces:    wanted.Replaces,
		Path:        wanted.Source.Path,
	}
	if err := svc.limitRedeploy(ctx, plan); err != nil {
		return nil, err
	}
	if wanted.Kind == flow.KindPromotion {
		return plan, svc.findPromotionPath(ctx, plan, source, wanted.Source.Environment)
	}
	return plan, nil
}

// limitRedeploy gives the run no more than a new one would get here. A server has the rules of a rewind.
func (svc *Service) limitRedeploy(ctx context.Context, plan *PreparedRun) error {
	if svc.Machines.Member.IsServer {
		return plan.restrictToServer(ctx, false)
	}
	// The local command line has host access, and its project is the checkout.
	checkout := *plan.project
	checkout.Tip = nil
	plan.project = &checkout
	return nil
}

// findPromotionPath finds the node that deploys to the promotion's environment.
// If one node serves both environments, the inputs that named the first now name the second.
func (svc *Service) findPromotionPath(ctx context.Context, plan *PreparedRun, source *flow.State, from string) error {
	origin := &plan.Origin
	redeploy := origin.Redeploy
	finder := flow.PathFinder{
		Environment: redeploy.Environment,
		Load:        func(id string) (*flow.State, error) { return svc.Store.Load(ctx, id) },
	}
	path, err := finder.Find(plan.Version.Entry, *origin, source)
	if err == nil && path == nil {
		renamed := maps.Clone(origin.Inputs)
		for name, value := range renamed {
			if text, _ := value.(string); text == from {
				renamed[name] = redeploy.Environment
			}
		}
		if err := plan.replaceInputs(renamed); err != nil {
			return err
		}
		path, err = finder.Find(plan.Version.Entry, *origin, source)
		if err == nil && len(redeploy.Release.Artifacts) == 0 {
			err = checkBuildsNothing(plan.Version.Entry.Workflow, path)
		}
	}
	if err == nil && path == nil {
		const refusal = "%s has no node that deploys to %s, as it was when %s was built"
		return errs.Refusef(refusal, origin.Workflow, redeploy.Environment, redeploy.Release.Label)
	}
	redeploy.Path = path
	return err
}

// checkBuildsNothing is for a release with no artifacts. With other inputs, all steps before its node run again.
// One with outputs may be a build that gives an image's digest.
func checkBuildsNothing(w *templates.Workflow, path []flow.Moment) error {
	for _, moment := range path {
		if step := flow.StepWithOutputsBefore(w, moment.Node); step != "" {
			const refusal = "%s would run again, and could build something else; write what ships to a file, and keep that under artifacts"
			return errs.Refusef(refusal, step)
		}
		w = w.Nodes[moment.Node].Called
	}
	return nil
}

// followPath checks each run on the way to the node, and says which files the new runs start from.
// It returns the outermost, as it stood at that moment.
func (svc *Service) followPath(ctx context.Context, plan *PreparedRun) (root *flow.State, err error) {
	origin := &plan.Origin
	path := slices.Clone(origin.Redeploy.Path)
	definition := plan.Version.Entry
	// owner is the moment of the run that owns the workspace. The innermost run in a workspace has seen its files last.
	owner := &path[0]
	for i, moment := range path {
		if moment.Run == "" {
			break
		}
		then, err := svc.Store.StateAt(ctx, moment.Run, moment.Seq)
		if err != nil {
			return nil, err
		}
		if err := flow.CheckRedeploy(definition, then, origin.Redeploy.Kind, moment.Node); err != nil {
			return nil, err
		}
		root = cmp.Or(root, then)
		if then.Origin.Workspace.Owner == moment.Run {
			owner = &path[i]
		}
		owner.Snapshot = cmp.Or(moment.Snapshot, owner.Snapshot)
		definition.Workflow = definition.Workflow.Nodes[moment.Node].Called
	}
	first := path[0]
	origin.Redeploy.Path = path
	origin.From = &flow.Source{Run: first.Run, Snapshot: fmt.Sprint("s", first.Seq), Node: first.Node, When: "before"}
	if first.Snapshot == "" {
		return root, nil
	}
	origin.Workspace.Base = first.Snapshot
	if _, err := svc.Projects.RepositoryWith(ctx, origin.Project, first.Run, first.Snapshot); err != nil {
		return nil, errs.Refusef("the files of %s cannot be read: %v", origin.Redeploy.Release.Label, err)
	}
	return root, nil
}
