package goals

import (
	"context"
	"slices"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// Page is all about one goal.
type Page struct {
	Goal
	backlog.Brief
	// Dependencies are the goals that it depends on, and Dependants those that depend on it.
	Dependencies []Link `json:"dependencies"`
	Dependants   []Link `json:"dependants"`
	// Rounds has the oldest first.
	Rounds []Round `json:"rounds"`
	// Split is the latest one.
	Split *Split `json:"split,omitempty"`
	// Usage takes in every round and split.
	Usage runs.Usage `json:"usage"`
}

// Link names another goal.
type Link struct {
	ID    backlog.ID    `json:"id"`
	Title string        `json:"title"`
	State backlog.State `json:"state"`
}

// Round is one try at a goal, with what its run has to show.
type Round struct {
	Number    int            `json:"number"`
	Run       string         `json:"run"`
	Status    flow.RunStatus `json:"status"`
	Summary   string         `json:"summary"`
	Machine   string         `json:"machine"`
	Providers []string       `json:"providers,omitempty"`
	QA        backlog.QA     `json:"qa,omitempty"`
	StartedAt time.Time      `json:"started_at"`
	EndedAt   time.Time      `json:"ended_at,omitzero"`
	// Merged holds the commits that it put on a branch, and PullRequests the addresses of those that it opened.
	Merged       []string        `json:"merged,omitempty"`
	PullRequests []string        `json:"pull_requests,omitempty"`
	Checks       policies.Checks `json:"checks"`
	// Stages holds the nodes that have a goal_state. Rebuild sums up those in build, and is skipped if there is none.
	Stages   []Stage          `json:"stages"`
	Rebuild  flow.NodeStatus  `json:"rebuild"`
	Declined *backlog.Verdict `json:"declined,omitempty"`
	// Accepted lists those who approved its review, and Notes the last answer of each Reviewer agent.
	Accepted []backlog.Verdict `json:"accepted,omitempty"`
	Notes    []ReviewerNote    `json:"notes,omitempty"`
	Usage    runs.Usage        `json:"usage"`
}

// ReviewerNote is what a Reviewer agent answered.
type ReviewerNote struct {
	Run     string      `json:"run"`
	Node    string      `json:"node"`
	Outputs expr.Values `json:"outputs"`
}

// Stage is a node that gives a goal a state.
type Stage struct {
	Run     string          `json:"run"`
	Node    string          `json:"node"`
	State   backlog.State   `json:"state"`
	Status  flow.NodeStatus `json:"status"`
	Outputs any             `json:"outputs,omitempty"`
	Reason  string          `json:"reason,omitempty"`
}

// Split is a Steward's run on a goal. Request is set while its proposal waits for a person.
type Split struct {
	Run      string         `json:"run"`
	Status   flow.RunStatus `json:"status"`
	Summary  string         `json:"summary"`
	Proposal []backlog.Part `json:"proposal,omitempty"`
	Request  string         `json:"request,omitempty"`
}

// Get returns a goal that the caller may read.
func (svc *Service) Get(ctx context.Context, by access.Caller, name string) (*Page, error) {
	g, _, err := svc.findGoal(ctx, by, name, access.Viewer)
	if err != nil {
		return nil, err
	}
	return svc.goalPage(ctx, by, g.ID)
}

func (svc *Service) goalPage(ctx context.Context, by access.Caller, id backlog.ID) (*Page, error) {
	page := &Page{Rounds: []Round{}}
	shown := make([]Goal, 1)
	var rounds []backlog.Round
	err := svc.showGoals(ctx, by, func(tx *store.GoalTx) ([][]Goal, error) {
		shown[0].Goal, _ = tx.Goal(id)
		page.Brief = tx.Brief(id)
		page.Dependencies = linksTo(tx, shown[0].DependsOn)
		page.Dependants = linksTo(tx, tx.Dependants(id))
		rounds = tx.Rounds(id)
		return [][]Goal{shown}, nil
	})
	if err != nil {
		return nil, err
	}
	page.Goal = shown[0]
	var total flow.Spend
	for i := range rounds {
		spent, err := svc.addRound(ctx, page, &rounds[i])
		if err != nil {
			return nil, err
		}
		total = total.Plus(spent)
	}
	page.Usage = runs.UsageOf(total)
	return page, nil
}

func linksTo(tx *store.GoalTx, ids []backlog.ID) []Link {
	links := []Link{}
	for _, id := range ids[:min(len(ids), backlog.MaxGoalsInOneBatch)] {
		g, _ := tx.Goal(id)
		links = append(links, Link{id, g.Title, g.State})
	}
	return links
}

// addRound adds a round or a split to a goal's page, and returns what its run has spent.
func (svc *Service) addRound(ctx context.Context, page *Page, claimed *backlog.Round) (flow.Spend, error) {
	state, open, err := svc.Store.LoadWithRequests(ctx, claimed.Run)
	if err != nil {
		return flow.Spend{}, err
	}
	run, err := svc.Runs.View(ctx, state, open)
	if err != nil {
		return flow.Spend{}, err
	}
	if claimed.IsSplit() {
		page.Split = splitOf(run, state)
		return state.Run.Spent, nil
	}
	round := Round{
		Number:    claimed.Number,
		Run:       run.ID,
		Status:    run.Status,
		Summary:   run.Summary,
		Machine:   claimed.Machine,
		Providers: claimed.Providers,
		QA:        claimed.QA,
		StartedAt: run.StartedAt,
		EndedAt:   run.EndedAt,
		Checks:    run.Checks,
		Stages:    []Stage{},
		Declined:  claimed.Declined,
		Usage:     run.Usage,
	}
	if err := svc.addStages(ctx, &round, state); err != nil {
		return flow.Spend{}, err
	}
	round.Rebuild = rebuildOf(round.Stages)
	page.Rounds = append(page.Rounds, round)
	return state.Run.Spent, nil
}

func splitOf(run *runs.Run, state *flow.State) *Split {
	split := &Split{Run: run.ID, Status: run.Status, Summary: run.Summary}
	if proposed := state.Node(backlog.SplitNode); proposed.Route.Open {
		split.Proposal = backlog.PartsIn(proposed.Last.Outputs)
	}
	if i := slices.IndexFunc(run.Requests, func(r flow.OpenRequest) bool { return r.Kind == flow.AskApproval }); i >= 0 {
		split.Request = run.Requests[i].ID
	}
	return split
}

// addStages adds to a round what the nodes of a run have to show, and those of the runs that it called.
func (svc *Service) addStages(ctx context.Context, round *Round, state *flow.State) error {
	definition, err := svc.Projects.Definition(ctx, &state.Origin)
	if err != nil {
		return err
	}
	for _, n := range definition.Workflow.Order {
		node := state.Node(n.ID)
		if err := svc.addNode(ctx, round, state.Origin.ID, n, node); err != nil {
			return err
		}
		for _, task := range node.Tasks {
			if task.Child == nil {
				continue
			}
			called, err := svc.Store.Load(ctx, task.Child.ID)
			if err != nil {
				return err
			}
			if err := svc.addStages(ctx, round, called); err != nil {
				return err
			}
		}
	}
	return nil
}

func (svc *Service) addNode(ctx context.Context, round *Round, run string, n *templates.Node, state *flow.Node) (err error) {
	round.noteDelivery(n, state)
	isReviewer := n.Role != nil && n.Role.BasedOn == templates.Reviewer
	if isReviewer && state.Last != nil && len(state.Last.Outputs) > 0 {
		round.Notes = append(round.Notes, ReviewerNote{Run: run, Node: n.ID, Outputs: state.Last.Outputs})
	}
	if n.GoalState != "" {
		view := svc.Runs.ViewNode(run, n, state)
		round.Stages = append(round.Stages, Stage{
			Run: run, Node: n.ID, State: backlog.State(n.GoalState),
			Status: view.Status, Outputs: view.Outputs, Reason: view.Reason,
		})
	}
	if backlog.IsReview(n) && state.Ended == flow.NodeSucceeded {
		round.Accepted, err = svc.acceptances(ctx, run, n.ID)
	}
	return err
}

// acceptances returns the approvals of a node's last request.
func (svc *Service) acceptances(ctx context.Context, run, node string) (verdicts []backlog.Verdict, err error) {
	var request string
	err = svc.Runs.EventsUpTo(ctx, run, 0, store.EventFilter{Types: []string{"request_answered"}}, func(event flow.Event) {
		answer := event.Data.(flow.RequestAnswered)
		if event.Node != node || answer.Choice != flow.Approve {
			return
		}
		if answer.Request != request {
			request, verdicts = answer.Request, nil
		}
		verdicts = append(verdicts, backlog.Verdict{By: event.Actor, Comment: answer.Comment})
	})
	return verdicts, err
}

// rebuildOf gives the status of the first node in build that neither succeeded nor was skipped.
func rebuildOf(stages []Stage) flow.NodeStatus {
	status := flow.NodeSkipped
	for _, stage := range stages {
		if stage.State != backlog.Build || stage.Status == flow.NodeSkipped {
			continue
		}
		if status = stage.Status; status != flow.NodeSucceeded {
			break
		}
	}
	return status
}

// noteDelivery takes in what a merge or a pull request has come to, the latter also while it waits to be merged.
func (r *Round) noteDelivery(n *templates.Node, s *flow.Node) {
	result := s.Last
	if len(s.Tasks) > 0 && s.Tasks[0].Result != nil && (result == nil || result.Outputs == nil) {
		result = s.Tasks[0].Result
	}
	add := func(list *[]string, output string) {
		if text, _ := result.Outputs[output].(string); text != "" && !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	switch {
	case result == nil:
	case n.Kind == templates.KindMerge:
		add(&r.Merged, "commit")
	case n.Kind == templates.KindPullRequest:
		add(&r.Merged, "merge_commit")
		add(&r.PullRequests, "url")
	}
}
