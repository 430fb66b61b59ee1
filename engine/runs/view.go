package runs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/policies"
	"sluice/templates"
)

// Overview is a run as a list shows it.
type Overview struct {
	ID       string         `json:"id"`
	Workflow string         `json:"workflow"`
	Status   flow.RunStatus `json:"status"`
	Reason   string         `json:"reason,omitempty"`
	// Interrupted says that the run lost its driver.
	Interrupted bool `json:"interrupted,omitempty"`
	// Restored says that a restore from a backup has paused the run.
	Restored bool `json:"restored,omitempty"`
	// IsRepeat says, in the answer to a rewind or to the trial of a draft, that the run is that of an earlier request with the same key.
	IsRepeat bool `json:"repeat,omitempty"`

	Project string `json:"project"`
	// ProjectName is set if the project is registered.
	ProjectName string         `json:"project_name,omitempty"`
	File        string         `json:"file"`
	Version     flow.Version   `json:"version"`
	Mode        templates.Mode `json:"mode"`
	Actor       string         `json:"actor"`
	Meta        string         `json:"meta,omitempty"`
	Key         string         `json:"key,omitempty"`
	Draft       bool           `json:"draft,omitempty"`
	Parent      *flow.Parent   `json:"parent,omitempty"`
	From        *flow.Source   `json:"from,omitempty"`
	Commit      string         `json:"commit,omitempty"`
	Branch      string         `json:"branch,omitempty"`
	// Machine is where it is, or last was, if it can move.
	Machine   string    `json:"machine,omitempty"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

func OverviewOf(state *flow.State) Overview {
	origin, progress := &state.Origin, &state.Run
	run := Overview{
		ID: origin.ID, Workflow: origin.Workflow, Status: progress.Status, Reason: progress.Reason, Interrupted: progress.Interrupted,
		Project: origin.Project, File: origin.File, Version: origin.Version, Mode: origin.Mode, Actor: origin.Actor, Meta: origin.Meta, Key: origin.Key,
		Draft: origin.Draft, Parent: origin.Parent, From: origin.From, Commit: origin.Commit, Branch: origin.Branch, Machine: progress.Placed.Name, StartedAt: progress.StartedAt,
	}
	run.Restored = progress.Restored
	if progress.Status.IsFinal() {
		run.EndedAt = progress.UpdatedAt
	}
	return run
}

// Run is a run as every surface shows it.
type Run struct {
	Overview
	// Summary says in one sentence what happened, or what the run waits for.
	Summary string `json:"summary"`
	// Seq is the last event that the view holds, and UpdatedAt its time.
	Seq       int       `json:"seq"`
	UpdatedAt time.Time `json:"updated_at"`
	// Pausing and Ending say that the run waits for steps to finish.
	Pausing bool `json:"pausing,omitempty"`
	Ending  bool `json:"ending,omitempty"`
	// Resumable says that the run has failed and that a resume would continue it.
	Resumable bool `json:"resumable,omitempty"`
	// RolledBack says, of a failed run, what its failure path did that rules a plain resume out. ResumeFrom is the node to resume it from.
	RolledBack string `json:"rolled_back,omitempty"`
	ResumeFrom string `json:"resume_from,omitempty"`
	// LockHolder is set while the run is in line for a lock that is held until a request is decided.
	LockHolder *LockHolder `json:"lock_holder,omitempty"`
	// Setup says that the project's setup runs for this run, or that caches are restored.
	Setup bool `json:"setup,omitempty"`

	Workspace string         `json:"workspace"`
	Tree      string         `json:"tree,omitempty"`
	Inputs    expr.Values    `json:"inputs"`
	Outputs   expr.Values    `json:"outputs"`
	Usage     Usage          `json:"usage"`
	Budgets   []BudgetStatus `json:"budgets,omitempty"`
	// Rewindable says that a run can be started from its snapshots. Reclaimed says that its worktree is gone, and Ref keeps its files.
	Rewindable bool   `json:"rewindable,omitempty"`
	Reclaimed  bool   `json:"reclaimed,omitempty"`
	Ref        string `json:"ref,omitempty"`

	// Order lists the nodes as the workflow does.
	Order    []string             `json:"order"`
	Nodes    map[string]*Node     `json:"nodes"`
	Edges    map[string]EdgeState `json:"edges"`
	Checks   policies.Checks      `json:"checks"`
	Requests []store.OpenRequest  `json:"requests"`
	Receipts []SignedReceipt      `json:"receipts,omitempty"`
}

// Node is one node of a run. Its values are those of its latest finished visit.
type Node struct {
	Kind      templates.Kind    `json:"kind"`
	Status    flow.NodeStatus   `json:"status"`
	Visits    int               `json:"visits"`
	Attempts  int               `json:"attempts"`
	Outputs   any               `json:"outputs"`
	Optional  bool              `json:"optional,omitempty"`
	Outcome   templates.Outcome `json:"outcome,omitempty"`
	ExitCode  *int              `json:"exit_code,omitempty"`
	Reason    string            `json:"reason,omitempty"`
	Comment   string            `json:"comment,omitempty"`
	Tests     *flow.Tests       `json:"tests,omitempty"`
	Artifacts []Artifact        `json:"artifacts,omitempty"`
	// Children lists the runs that a workflow node started.
	Children  []string  `json:"children,omitempty"`
	Items     *Items    `json:"items,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Until is when a wait, an approval or a retry's delay is over, and Lock the lock that the node is in line for.
	Until time.Time `json:"until,omitzero"`
	Lock  string    `json:"lock,omitempty"`
	// Hold says why it waits until then, if that is for a budget or a quota.
	Hold string `json:"hold,omitempty"`
	// Evidence is what a check says about the files as they are.
	Evidence flow.Finding `json:"evidence,omitempty"`
	Agent    *AgentInfo   `json:"agent,omitempty"`
	Usage    *Usage       `json:"usage,omitempty"`
	// Earlier is set if Status is that of an earlier visit: a loop or a resume reset the node, and the run did not come back to it.
	Earlier bool `json:"earlier,omitempty"`
	// From is the run that did its work, if this one was rewound from there.
	From string `json:"from,omitempty"`
	// Question is what an approval asks, with its expressions filled in.
	Question string `json:"question,omitempty"`

	// ownVisits leaves out the visits of the run that this one was rewound from.
	ownVisits int
}

// Items is the progress of a for_each.
type Items struct {
	// Done takes in those that Failed.
	Done   int `json:"done"`
	Failed int `json:"failed,omitempty"`
	Total  int `json:"total"`
}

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
	if run.LockHolder != nil && len(open) == 0 {
		run.Summary = run.LockHolder.InWords()
	}
	return run, err
}

// GetAt returns a run as it stood after one of its events, by replaying them. Before the last, it lacks the requests of the runs that it called.
func (svc *Service) GetAt(ctx context.Context, id string, seq int) (*Run, error) {
	if last, err := svc.Store.LastEvent(ctx, id); err != nil || seq >= last {
		return svc.Get(ctx, id)
	}
	state := &flow.State{}
	if err := svc.EventsUpTo(ctx, id, seq, store.EventFilter{}, func(event flow.Event) { state.Apply(&event) }); err != nil {
		return nil, err
	}
	root, err := svc.Store.Origin(ctx, state.Origin.Root())
	if err != nil {
		return nil, err
	}
	open := []store.OpenRequest{}
	for _, node := range slices.Sorted(maps.Keys(state.Nodes)) {
		if request := state.Nodes[node].Request; request != nil {
			open = append(open, store.RequestOf(&state.Origin, root, request))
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
	runs := make([]Overview, len(states))
	for i, state := range states {
		runs[i] = OverviewOf(state)
		runs[i].ProjectName = registry.NameOf(state.Origin.Project)
	}
	return runs, err
}

// Requests returns the open requests that match, oldest first.
func (svc *Service) Requests(ctx context.Context, filter store.RequestFilter) ([]store.OpenRequest, error) {
	if err := errors.Join(usertext.Check("the cursor", filter.After.ID, 2*usertext.MaxKeyBytes), svc.Runner.ReconcileAll(ctx)); err != nil {
		return nil, err
	}
	return svc.Store.OpenRequests(ctx, filter)
}

// CountRequests counts what Requests would return on all its pages.
func (svc *Service) CountRequests(ctx context.Context, filter store.RequestFilter) (int64, error) {
	return svc.Store.CountOpenRequests(ctx, filter)
}

func (svc *Service) View(ctx context.Context, state *flow.State, open []store.OpenRequest) (*Run, error) {
	origin, progress := &state.Origin, &state.Run
	definition, err := svc.Projects.Definition(ctx, origin)
	if err != nil {
		return nil, err
	}
	registry, err := svc.Projects.Registry(ctx)
	machine := flow.New(definition, state)
	run := &Run{
		Overview: OverviewOf(state), Seq: progress.Seq, UpdatedAt: progress.UpdatedAt,
		Pausing: progress.Paused && progress.Status != flow.Paused, Ending: progress.Ending != nil && !progress.Status.IsFinal(), Resumable: progress.Status == flow.Failed && machine.CanReopen(),
		Setup: (definition.Project.Setup != nil || definition.Project.CachesFor(definition.Workflow) != nil) && !origin.IsForkGate() &&
			origin.Workspace.Kind == templates.Worktree && origin.Workspace.Owner == origin.ID,
		Workspace: workspace.Dir(svc.Home, origin), Tree: progress.Snapshot.Tree, Inputs: OrEmpty(origin.Inputs), Outputs: OrEmpty(progress.Outputs),
		Order: templates.IDs(definition.Workflow.Order), Nodes: map[string]*Node{}, Edges: edgeStates(definition.Workflow, state), Checks: machine.Checks(), Requests: open,
	}
	run.Usage, run.Budgets, run.Receipts = UsageOf(progress.Spent), budgets(machine), latestReceipts(state, run.Order)
	if rollback, from := machine.RolledBack(); rollback != nil {
		run.RolledBack, run.ResumeFrom = rollback.String(), from
	}
	if placed := progress.Placed.Machine; placed != "" && placed != svc.Store.Machine {
		run.Workspace = "" // Only that machine knows the path.
	}
	if origin.Workspace.Kind == templates.Worktree {
		run.Rewindable, run.Ref = origin.Parent == nil, workspace.Ref(origin.Workspace.Owner)
		run.Reclaimed = progress.Status.IsFinal() && workspace.New(svc.Home, origin, nil).IsReclaimed()
	}
	for _, n := range definition.Workflow.Order {
		s := state.Node(n.ID)
		if run.Nodes[n.ID] = svc.ViewNode(origin.ID, n, s); n.Kind == templates.KindCheck {
			run.Nodes[n.ID].Evidence = flow.CheckResult{Finding: flow.FindingOf(n, s), Tree: cmp.Or(s.Last, &flow.Result{}).Tree}.On(run.Tree)
		}
	}
	run.ProjectName, run.Summary = registry.NameOf(origin.Project), summarize(run, progress)
	if why := svc.Limits.WhyWithheld(ctx, machine); why != nil {
		run.Summary = phrase.Sentence("Waiting, as " + why.Text)
	}
	if !progress.Status.IsFinal() && len(run.Requests) == 0 {
		run.Summary = cmp.Or(svc.Machines.WhyWaiting(ctx, origin.Root()), run.Summary)
	}
	return run, err
}

func OrEmpty(values expr.Values) expr.Values {
	if values == nil {
		return expr.Values{}
	}
	return values
}

func (svc *Service) ViewNode(run string, n *templates.Node, s *flow.Node) *Node {
	view := &Node{
		Kind: n.Form(), Status: s.Status(), Visits: s.Visits, Attempts: s.Attempts(), Optional: n.Optional,
		Outputs: flow.OutputsOf(n, &flow.Result{}), StartedAt: s.StartedAt, EndedAt: s.EndedAt,
		Agent: agentInfo(n, cmp.Or(s.Last, &flow.Result{}).Model), Usage: usageIfAny(s.Spent),
	}
	view.ownVisits = s.Visits - s.CarriedVisits
	if n.Kind == templates.KindApproval && len(s.Tasks) == 1 {
		view.Question = s.Tasks[0].Action.Message
	}
	if last := s.Last; last != nil {
		view.Outputs = flow.OutputsOf(n, last)
		view.Outcome = last.Outcome
		view.ExitCode = last.ExitCode
		view.Reason = last.Reason
		view.Comment = last.Comment
		view.Tests = last.Tests
	}
	if status, ranEarlier := s.EarlierStatus(); ranEarlier {
		view.Status, view.Earlier = status, true
	}
	if view.Status == flow.NodeSkipped || view.Status == flow.NodeNotReached || view.Status == flow.NodeCancelled {
		view.Reason = s.Why
	}
	if s.Lock == flow.LockWanted {
		view.Lock = n.Lock
	}
	if s.Phase == flow.Active {
		view.Until = s.Until
	}
	if n.ForEach != nil && s.Phase != flow.Pending && s.Visits > 0 {
		view.Items = &Items{Total: len(s.Tasks)}
	}
	for _, task := range s.Tasks {
		if view.Items != nil && task.Status == flow.TaskDone {
			view.Items.Done++
			if task.Result != nil && task.Result.Outcome.Failed() {
				view.Items.Failed++
			}
		}
		if task.Child != nil {
			view.Children = append(view.Children, task.Child.ID)
		}
		if task.Status == flow.TaskDelayed && s.Phase == flow.Active {
			view.Until, view.Hold = task.RetryAt, task.Hold
		}
		if s.Phase != flow.Pending {
			view.From = task.From
		}
		if task.Result != nil {
			view.Artifacts = append(view.Artifacts, svc.artifacts(cmp.Or(task.From, run), n.ID, task.Step, task.Result)...)
		}
	}
	return view
}
