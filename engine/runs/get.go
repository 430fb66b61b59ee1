package runs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Get returns a run as it stands.
func (svc *Service) Get(ctx context.Context, id string) (*Run, error) {
	if _, err := svc.Runner.Reconcile(ctx, id); err != nil {
		return nil, err
	}
	state, open, err := svc.Store.LoadWithRequests(ctx, id)
	if err != nil {
		return nil, err
	}
	run, err := svc.View(ctx, state, open)
	if err != nil || run.Status.IsFinal() {
		return run, err
	}
	run.LockHolder, err = svc.lockHolder(ctx, state.Origin.Root())
	if err != nil {
		return nil, err
	}
	if run.LockHolder != nil && len(open) == 0 {
		run.Summary = run.LockHolder.InWords()
	}
	return run, nil
}

// GetAt returns a run as it stood after one of its events. Before its last event, it lacks the requests of the runs that it called.
func (svc *Service) GetAt(ctx context.Context, id string, seq int) (*Run, error) {
	last, err := svc.Store.LastEvent(ctx, id)
	if err != nil {
		return nil, err
	}
	if seq >= last || seq == 0 {
		return svc.Get(ctx, id)
	}
	state, err := svc.Store.StateAt(ctx, id, seq)
	if err != nil {
		return nil, err
	}
	root, err := svc.Store.Origin(ctx, state.Origin.Root())
	if err != nil {
		return nil, err
	}
	open := []flow.OpenRequest{}
	for _, node := range slices.Sorted(maps.Keys(state.Nodes)) {
		if request := state.Nodes[node].Request; request != nil {
			open = append(open, flow.RequestOf(&state.Origin, root, request))
		}
	}
	return svc.View(ctx, state, open)
}

// List returns the runs that match, newest first.
func (svc *Service) List(ctx context.Context, filter store.Filter) ([]Overview, error) {
	if err := usertext.Check("the filter", filter.Workflow+filter.Search+filter.After.ID, 2*usertext.MaxKeyBytes); err != nil {
		return nil, err
	}
	if statuses := filter.Status.Choices(); filter.Status != "" && !slices.Contains(statuses, string(filter.Status)) {
		return nil, errs.Invalidf("there is no status %.80q; %s", filter.Status, suggest.Hint(string(filter.Status), statuses))
	}
	if err := svc.Runner.ReconcileAll(ctx); err != nil {
		return nil, err
	}
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	states, err := svc.Store.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	overviews := make([]Overview, len(states))
	for i, state := range states {
		overviews[i] = OverviewOf(state)
		overviews[i].ProjectName = registry.NameOf(state.Origin.Project)
	}
	return overviews, nil
}

// View describes a run from its state and its open requests.
func (svc *Service) View(ctx context.Context, state *flow.State, open []flow.OpenRequest) (*Run, error) {
	definition, err := svc.Projects.Definition(ctx, &state.Origin)
	if err != nil {
		return nil, err
	}
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	machine := flow.New(definition, state)
	run := runOf(machine)
	run.Requests = open
	run.ProjectName = registry.NameOf(state.Origin.Project)
	svc.addWorkspace(run, state)
	for _, n := range definition.Workflow.Order {
		run.Nodes[n.ID] = svc.ViewNode(run.ID, n, state.Node(n.ID))
		run.Queued = cmp.Or(run.Queued, run.Nodes[n.ID].Queued)
		if n.Kind.Verifies() {
			run.Nodes[n.ID].Evidence = evidenceOf(n, state.Node(n.ID), run.Tree)
		}
	}
	run.Summary = svc.summaryOf(ctx, run, machine)
	return run, nil
}

// runOf fills in what follows from a run's state and workflow alone, but for its nodes.
func runOf(machine *flow.StateMachine) *Run {
	state := machine.State
	progress := &state.Run
	order := templates.IDs(machine.Workflow.Order)
	run := &Run{
		Overview:  OverviewOf(state),
		Seq:       progress.Seq,
		UpdatedAt: progress.UpdatedAt,
		Pausing:   progress.Paused && progress.Status != flow.Paused,
		Ending:    progress.Ending != nil && !progress.Status.IsFinal(),
		Resumable: progress.Status == flow.Failed && machine.CanReopen(),
		Setup:     hasSetup(machine),
		Services:  hasServices(machine.Workflow),
		Tree:      progress.Snapshot.Tree,
		Queued:    progress.Queued,
		Inputs:    orEmpty(state.Origin.Inputs),
		Outputs:   orEmpty(progress.Outputs),
		Usage:     UsageOf(progress.Spent),
		Budgets:   budgets(machine),
		Order:     order,
		Nodes:     map[string]*Node{},
		Edges:     edgeStates(machine.Workflow, state),
		Checks:    machine.Checks(),
		Receipts:  latestReceipts(state, order),
	}
	run.NoReuse = state.Origin.NoReuse
	run.Base = state.Origin.Base
	run.IgnoredEdit = ignoredEditOf(&state.Origin)
	if rollback, from := machine.RolledBack(); rollback != nil {
		run.RolledBack = rollback.String()
		run.ResumeFrom = from
	}
	return run
}

// hasSetup reports whether a run's own worktree gets the project's setup, or caches.
func hasSetup(machine *flow.StateMachine) bool {
	origin := &machine.State.Origin
	ownsWorktree := origin.Workspace.Kind == templates.Worktree && origin.Workspace.Owner == origin.ID
	isDeclared := machine.Project.Setup != nil || machine.Project.CachesFor(machine.Workflow) != nil
	return ownsWorktree && isDeclared && !origin.IsForkGate()
}

// hasServices reports whether a step of a workflow, or of one that it calls, can start a service. That may be a service around its group.
func hasServices(w *templates.Workflow) bool {
	for outer := w.Outer; outer != nil; outer = outer.Outer {
		if len(outer.Services) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(w.WithCalled(), func(called *templates.Workflow) bool {
		return len(called.Services) > 0 || slices.ContainsFunc(called.Order, func(n *templates.Node) bool { return len(n.Services) > 0 })
	})
}

func (svc *Service) addWorkspace(run *Run, state *flow.State) {
	origin := &state.Origin
	// Only the machine that has the workspace knows its path.
	if placed := state.Run.Placed.Machine; placed == "" || placed == svc.Store.Machine {
		run.Workspace = workspace.Dir(svc.Home, origin)
	}
	if origin.Workspace.Kind != templates.NoWorkspace {
		run.Repository = workspace.GitDir(svc.Home, origin.Project)
	}
	if origin.Workspace.Kind == templates.Worktree {
		run.Rewindable = origin.Parent == nil
		run.Ref = workspace.Ref(origin.Workspace.Owner)
		run.Reclaimed = state.Run.Status.IsFinal() && workspace.New(svc.Home, origin, nil).IsReclaimed()
	}
}

// evidenceOf returns what a check says about a tree.
func evidenceOf(n *templates.Node, state *flow.Node, tree string) flow.Finding {
	proof := flow.CheckResult{Finding: flow.FindingOf(n, state)}
	if state.Last != nil {
		proof.Tree = state.Last.Tree
	}
	return proof.On(tree)
}

// summaryOf says what holds a run up from outside, if anything does, and otherwise how the run itself stands.
func (svc *Service) summaryOf(ctx context.Context, run *Run, machine *flow.StateMachine) string {
	if !run.Status.IsFinal() && len(run.Requests) == 0 {
		if why := svc.Machines.WhyWaiting(ctx, machine.State.Origin.Root()); why != "" {
			return why
		}
	}
	if why := svc.Limits.WhyWithheld(ctx, machine); why != nil {
		return phrase.Sentence("Waiting, as " + why.Text)
	}
	return summarize(run, &machine.State.Run)
}

// orEmpty has JSON show {} in place of null.
func orEmpty(values expr.Values) expr.Values {
	if values == nil {
		return expr.Values{}
	}
	return values
}

// ViewNode describes a node of a run.
func (svc *Service) ViewNode(run string, n *templates.Node, state *flow.Node) *Node {
	last := cmp.Or(state.Last, &flow.Result{})
	view := &Node{
		Kind:      n.Form(),
		Status:    state.Status(),
		Visits:    state.Visits,
		Attempts:  state.Attempts(),
		Optional:  n.Optional,
		Outputs:   flow.OutputsOf(n, last),
		Outcome:   last.Outcome,
		ExitCode:  last.ExitCode,
		Reason:    last.Reason,
		Comment:   last.Comment,
		Tests:     last.Tests,
		StartedAt: state.StartedAt,
		EndedAt:   state.EndedAt,
		Agent:     agentInfo(n, last.Model),
		Usage:     usageIfAny(state.Spent),
		ownVisits: state.Visits - state.CarriedVisits,
	}
	view.AwaitsCallback = n.AwaitsCallback()
	if n.Kind == templates.KindApproval && len(state.Tasks) == 1 {
		view.Question = state.Tasks[0].Action.Message
	}
	if status, ranEarlier := state.EarlierStatus(); ranEarlier {
		view.Status = status
		view.Earlier = true
	}
	if view.Status == flow.NodeSkipped || view.Status == flow.NodeNotReached || view.Status == flow.NodeCancelled {
		view.Reason = state.Why
	}
	view.Deployment = deploymentOf(state)
	if state.Lock == flow.LockWanted {
		view.Lock = state.LockOf(n)
	}
	if state.Phase == flow.Active {
		view.Until = state.Until
		view.Queued = state.Queued
	}
	if n.FansOut() && state.Phase != flow.Pending && state.Visits > 0 {
		view.Items = countItems(state.Tasks)
	}
	view.FailedTests = flow.FailedTestsOf(n.ID, state)
	if state.Phase != flow.Pending {
		view.ReusedFrom = state.ReusedFrom()
	}
	if state.Phase != flow.Pending && !n.FansOut() && len(state.Tasks) == 1 && state.Tasks[0].Result != nil {
		view.WhyRan = state.Tasks[0].Result.WhyRan
	}
	svc.addTasks(view, run, n.ID, state)
	return view
}

func countItems(tasks []*flow.Task) *Items {
	items := &Items{Total: len(tasks)}
	for _, task := range tasks {
		if task.Status != flow.TaskDone {
			continue
		}
		items.Done++
		if task.Result != nil && task.Result.Outcome.Failed() {
			items.Failed++
		}
		if task.ReusedFrom() != "" {
			items.Reused++
		}
	}
	return items
}

// addTasks adds what the tasks of a node's latest visit have called, kept, or wait for.
func (svc *Service) addTasks(view *Node, run, node string, state *flow.Node) {
	for _, task := range state.Tasks {
		if task.Child != nil {
			view.Children = append(view.Children, task.Child.ID)
		}
		if task.Status == flow.TaskDelayed && state.Phase == flow.Active {
			view.Until = task.RetryAt
			view.Hold = task.Hold
		}
		if state.Phase != flow.Pending {
			view.From = task.From
		}
		if task.Result != nil {
			view.Artifacts = append(view.Artifacts, svc.artifacts(cmp.Or(task.From, run), node, task.Step, task.Result)...)
		}
	}
}
