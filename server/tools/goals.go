package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/expr"
	"sluice/templates"
)

const mostGoals = 200

// addGoalTools adds no tool that moves a goal, other than to cancel it. So no agent accepts a review or a split.
func (s *Session) addGoalTools(server *mcp.Server) {
	add(s, server, s.listGoals, &mcp.Tool{
		Name:        "list_goals",
		Annotations: readOnly(),
		Description: "List goals by priority, each with its state and why it waits.",
	})
	add(s, server, s.addGoal, &mcp.Tool{
		Name: "add_goal",
		Description: "Add a goal. A server runs its workflow when its dependencies are done and a slot is free. " +
			"Only a person can accept the result.",
	})
	add(s, server, s.getGoal, &mcp.Tool{
		Name:        "get_goal",
		Annotations: readOnly(),
		Description: "Read a goal with its rounds. check_status and get_logs take a round's run.",
	})
	add(s, server, s.cancelGoal, &mcp.Tool{
		Name:        "cancel_goal",
		Annotations: idempotent(),
		Description: "Cancel a goal, and its run. One that is done is left alone, and nothing that was merged is reverted.",
	})
}

type goal struct {
	ID        string        `json:"id"`
	Project   string        `json:"project"`
	Title     string        `json:"title"`
	State     backlog.State `json:"state"`
	Priority  int           `json:"priority"`
	DependsOn []string      `json:"depends_on,omitempty"`
	Feature   string        `json:"feature,omitempty"`
	Order     int           `json:"order,omitempty"`
	Workflow  string        `json:"workflow"`
	Why       string        `json:"why,omitempty" jsonschema:"Why it waits, or how it ended."`
	URL       string        `json:"url"`
}

func (s *Session) goalOf(g *goals.Goal) goal {
	shown := goal{
		ID:       g.ID.String(),
		Project:  s.Projects.NameOf(g.Project),
		Title:    g.Title,
		State:    g.State,
		Priority: g.Priority,
		Feature:  g.Feature,
		Order:    g.Order,
		Workflow: g.Workflow,
		Why:      g.Reason,
		URL:      s.Site() + "/goals/" + g.ID.String(),
	}
	for _, id := range g.DependsOn {
		shown.DependsOn = append(shown.DependsOn, id.String())
	}
	if g.Why != nil {
		shown.Why = g.Why.Text
	}
	return shown
}

// goalQuestion is the argument of list_goals.
//
//nolint:lll // A struct tag cannot be split over lines.
type goalQuestion struct {
	projectChoice
	State   backlog.State `json:"state,omitempty" jsonschema:"backlog, todo, in-progress, qa, ready-merge, build, review, done, failed or cancelled."`
	Feature string        `json:"feature,omitempty"`
	Search  string        `json:"search,omitempty" jsonschema:"Text in the id, title or feature."`
	Cursor  string        `json:"cursor,omitempty" jsonschema:"The next of an earlier answer."`
	Limit   int           `json:"limit,omitempty" jsonschema:"At most 200. Default: 50."`
}

type goalList struct {
	Goals []goal `json:"goals"`
	Total int    `json:"total"`
	Next  string `json:"next,omitempty"`
}

func (s *Session) listGoals(ctx context.Context, in goalQuestion) (goalList, error) {
	query := goals.Query{
		Projects: s.Projects.Paths(),
		State:    in.State,
		Feature:  in.Feature,
		Search:   in.Search,
		Cursor:   in.Cursor,
		Limit:    in.Limit,
	}
	if in.Limit < 0 || in.Limit > mostGoals {
		return goalList{}, errs.Invalid(fmt.Sprintf("limit must be from 1 to %d", mostGoals))
	}
	if in.Project != "" {
		project, err := s.project(in.Project, access.Viewer)
		if err != nil {
			return goalList{}, err
		}
		query.Projects = []string{project.Path}
	}
	page, err := s.Engine.Goals.List(ctx, s.Caller, query)
	if err != nil {
		return goalList{}, err
	}
	list := goalList{Goals: []goal{}, Total: page.Total, Next: page.Next}
	for _, g := range page.Items {
		list.Goals = append(list.Goals, s.goalOf(&g))
	}
	return list, nil
}

// newGoal is the argument of add_goal.
//
//nolint:lll // A struct tag cannot be split over lines.
type newGoal struct {
	projectChoice
	Title       string         `json:"title"`
	Workflow    string         `json:"workflow" jsonschema:"The name of the workflow that each round runs."`
	Description string         `json:"description,omitempty"`
	Acceptance  []string       `json:"acceptance,omitempty" jsonschema:"Criteria that anyone can observe to be true or false."`
	Priority    int            `json:"priority,omitempty" jsonschema:"From -1000 to 1000. A higher one is claimed sooner."`
	DependsOn   []string       `json:"depends_on,omitempty" jsonschema:"The ids of goals that must be done first."`
	Feature     string         `json:"feature,omitempty" jsonschema:"The goals of a feature go one after another."`
	Order       int            `json:"order,omitempty" jsonschema:"Its place in the feature. Default: the last."`
	Params      map[string]any `json:"params,omitempty" jsonschema:"Inputs of the workflow. It gets task, title, description and acceptance from the goal."`
	Mode        templates.Mode `json:"mode,omitempty" jsonschema:"A stricter mode than the workflow's: supervised or hybrid."`
	QA          backlog.QA     `json:"qa,omitempty" jsonschema:"before-merge or after-merge, if the workflow has the input qa."`
	Backlog     bool           `json:"backlog,omitempty" jsonschema:"Keeps it from being claimed until a person moves it."`
	Key         string         `json:"key,omitempty" jsonschema:"Always make one up, and send the same again if you retry. Adding a goal again with the same key adds nothing."`
}

type goalDetail struct {
	goal
	Description string   `json:"description,omitempty"`
	Acceptance  []string `json:"acceptance,omitempty"`
	Comment     string   `json:"comment,omitempty" jsonschema:"What a person said about the last round."`
	Rounds      []round  `json:"rounds"`
	Cost        string   `json:"cost"`
}

type round struct {
	Number  int            `json:"number"`
	Run     string         `json:"run"`
	Status  flow.RunStatus `json:"status"`
	Summary string         `json:"summary"`
	Merged  []string       `json:"merged,omitempty"`
}

func (s *Session) detailOf(page *goals.Page) goalDetail {
	detail := goalDetail{
		goal:        s.goalOf(&page.Goal),
		Description: page.Description,
		Acceptance:  page.Acceptance,
		Comment:     page.Comment,
		Rounds:      []round{},
		Cost:        page.Usage.Cost,
	}
	for _, r := range page.Rounds {
		detail.Rounds = append(detail.Rounds, round{Number: r.Number, Run: r.Run, Status: r.Status, Summary: r.Summary, Merged: r.Merged})
	}
	return detail
}

func (s *Session) addGoal(ctx context.Context, in newGoal) (goalDetail, error) {
	project, err := s.project(in.Project, access.Operator)
	if err != nil {
		return goalDetail{}, err
	}
	needed := make([]backlog.ID, len(in.DependsOn))
	for i, name := range in.DependsOn {
		if needed[i], err = backlog.ParseID(name); err != nil {
			return goalDetail{}, errs.Invalid(err.Error())
		}
	}
	patch := backlog.Patch{
		Title:       &in.Title,
		Description: &in.Description,
		Acceptance:  &in.Acceptance,
		Priority:    &in.Priority,
		DependsOn:   &needed,
		Feature:     &in.Feature,
		Order:       &in.Order,
		Workflow:    &in.Workflow,
		Params:      new(expr.Values(in.Params)),
		Mode:        &in.Mode,
		QA:          &in.QA,
	}
	page, _, err := s.Engine.Goals.Add(ctx, s.Caller, project.Path, goals.AddRequest{Backlog: in.Backlog, Key: in.Key, Patch: patch})
	if err != nil {
		return goalDetail{}, err
	}
	return s.detailOf(page), nil
}

type goalChoice struct {
	Goal string `json:"goal" jsonschema:"The goal's id, such as g12."`
}

// findGoal keeps to the session's projects, which can be fewer than its caller's.
func (s *Session) findGoal(ctx context.Context, name string) (*goals.Page, error) {
	page, err := s.Engine.Goals.Get(ctx, s.Caller, name)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(s.Projects.Paths(), page.Project) {
		return nil, goals.UnknownID(name)
	}
	return page, nil
}

func (s *Session) getGoal(ctx context.Context, in goalChoice) (goalDetail, error) {
	page, err := s.findGoal(ctx, in.Goal)
	if err != nil {
		return goalDetail{}, err
	}
	return s.detailOf(page), nil
}

type goalCancellation struct {
	goalChoice
	Reason string `json:"reason,omitempty"`
}

func (s *Session) cancelGoal(ctx context.Context, in goalCancellation) (goalDetail, error) {
	page, err := s.findGoal(ctx, in.Goal)
	if err != nil {
		return goalDetail{}, err
	}
	if page.State == backlog.Cancelled {
		return s.detailOf(page), nil
	}
	move := goals.Move{To: backlog.Cancelled, Comment: cmp.Or(in.Reason, "by an agent, over MCP")}
	page, err = s.Engine.Goals.Move(ctx, s.Caller, in.Goal, move)
	if err != nil {
		return goalDetail{}, err
	}
	return s.detailOf(page), nil
}
