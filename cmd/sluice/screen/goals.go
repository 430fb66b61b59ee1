package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/engine/runs"
)

var goalStyles = map[backlog.State]lipgloss.Style{
	backlog.Backlog:   faint,
	backlog.Todo:      bold,
	backlog.Review:    yellow,
	backlog.Done:      green,
	backlog.Failed:    red,
	backlog.Cancelled: faint,
}

func (s *Screen) goalState(state backlog.State) string {
	if style, found := goalStyles[state]; found {
		return s.paint(style, string(state))
	}
	return s.paint(cyan, string(state))
}

// goalNote says why a goal waits, or else how it came to its state.
func goalNote(g *goals.Goal) string {
	switch {
	case g.Why != nil:
		return g.Why.Text
	case g.State.IsClaimed():
		return fmt.Sprintf("round %d, run %s", g.Round, g.Run)
	default:
		return g.Reason
	}
}

func placeOf(g *goals.Goal) string {
	if g.Feature == "" {
		return ""
	}
	return fmt.Sprintf("%s #%d", oneLine(g.Feature, 30), g.Order)
}

// Goals lists goals.
func (s *Screen) Goals(list goals.List) {
	if len(list.Items) == 0 {
		s.Printf("There is no such goal. One is added with: sluice goals add TITLE --workflow NAME\n")
		return
	}
	hasSeveral := slices.ContainsFunc(list.Items, func(g goals.Goal) bool { return g.Project != list.Items[0].Project })
	ifSeveral := func(text string) string {
		if !hasSeveral {
			return ""
		}
		return safe(text)
	}
	rows := [][]string{s.heading("GOAL", ifSeveral("PROJECT"), "STATE", "PRIORITY", "FEATURE", "TITLE", "NOTE")}
	for _, g := range list.Items {
		rows = append(rows, []string{
			g.ID.String(),
			ifSeveral(cmp.Or(g.ProjectName, g.Project)),
			s.goalState(g.State),
			fmt.Sprint(g.Priority),
			placeOf(&g),
			oneLine(g.Title, 50),
			oneLine(goalNote(&g), 120),
		})
	}
	s.table("", rows)
	if list.Total > len(list.Items) {
		s.Printf("and %d more\n", list.Total-len(list.Items))
	}
}

// GoalLine says where a goal stands.
func (s *Screen) GoalLine(g *goals.Page) {
	s.Printf("%s  %s  %s\n", s.paint(bold, g.ID.String()), s.goalState(g.State), oneLine(g.Title, backlog.MaxTitle))
	if note := goalNote(&g.Goal); note != "" {
		s.Printf("%s\n", indent(safe(note), "  "))
	}
}

// Splitting says how to follow a split that has begun.
func (s *Screen) Splitting(g *goals.Page) {
	s.GoalLine(g)
	s.Next(Suggestion{Command: "sluice goals show " + g.ID.String(), Purpose: "see the proposal, once there is one"})
}

// Goal prints all about a goal.
func (s *Screen) Goal(g *goals.Page) {
	s.GoalLine(g)
	var rows [][]string
	row := func(name, text string) {
		if text != "" {
			rows = append(rows, []string{s.paint(faint, name), oneLine(text, 200)})
		}
	}
	row("workflow", g.Workflow)
	row("priority", fmt.Sprint(g.Priority))
	row("feature", placeOf(&g.Goal))
	row("mode", string(g.Mode))
	row("qa", string(g.QA))
	row("depends on", linked(g.Dependencies))
	row("needed by", linked(g.Dependants))
	row("added", clock(g.CreatedAt)+" by "+g.CreatedBy)
	row("cost", costOf(g.Usage))
	s.Printf("\n")
	s.table("  ", rows)
	s.brief(g.Description, g.Acceptance, "  ")
	for _, round := range g.Rounds {
		s.round(round)
	}
	if g.Split != nil {
		s.split(g.Split)
	}
	s.Next(nextForGoal(g)...)
}

func linked(links []goals.Link) string {
	names := make([]string, len(links))
	for i, link := range links {
		names[i] = fmt.Sprintf("%s (%s)", link.ID, link.State)
	}
	return strings.Join(names, ", ")
}

func costOf(usage runs.Usage) string {
	if usage.Calls == 0 {
		return ""
	}
	return usage.Cost + ", in " + Count(usage.Calls, "call")
}

func (s *Screen) brief(description string, criteria []string, margin string) {
	if description != "" {
		s.Printf("\n%s\n", indent(safe(description), margin))
	}
	for _, criterion := range criteria {
		s.Printf("%s\n", indent("- "+safe(criterion), margin))
	}
}

func (s *Screen) round(r goals.Round) {
	title := s.paint(bold, fmt.Sprint("Round ", r.Number))
	s.Printf("\n%s %s  run %s on %s\n  %s\n", sign(s, r.Status), title, r.Run, safe(r.Machine), safe(r.Summary))
	var rows [][]string
	for _, stage := range r.Stages {
		rows = append(rows, []string{sign(s, stage.Status) + " " + safe(stage.Node), string(stage.State), coloured(s, stage.Status)})
	}
	s.table("  ", rows)
	field := func(name, text string) {
		if text != "" {
			s.Printf("  %s %s\n", s.paint(faint, name+":"), safe(text))
		}
	}
	field("checks passed", strings.Join(r.Checks.Passed, ", "))
	field("checks failed", strings.Join(r.Checks.Failed, ", "))
	field("pull requests", strings.Join(r.PullRequests, ", "))
	field("merged", strings.Join(r.Merged, ", "))
	field("cost", costOf(r.Usage))
}

func (s *Screen) split(split *goals.Split) {
	s.Printf("\n%s %s  run %s\n  %s\n", sign(s, split.Status), s.paint(bold, "Split"), split.Run, safe(split.Summary))
	for i, part := range split.Proposal {
		s.Printf("\n  %d. %s", i+1, s.paint(bold, safe(part.Title)))
		s.brief(cmp.Or(part.Description, " "), part.Acceptance, "     ")
	}
}

func nextForGoal(g *goals.Page) (steps []Suggestion) {
	id := g.ID.String()
	switch {
	case g.Split != nil && g.Split.Request != "":
		return []Suggestion{
			{Command: "sluice approvals approve " + g.Split.Request, Purpose: "add these goals in its place"},
			{Command: "sluice approvals retry " + g.Split.Request + " --comment TEXT", Purpose: "ask for another proposal"},
		}
	case g.Review != "":
		steps = []Suggestion{
			{Command: "sluice goals accept " + id, Purpose: "it is done"},
			{Command: "sluice goals decline " + id + " --comment TEXT", Purpose: "start a new round"},
		}
	case g.State == backlog.Failed:
		steps = []Suggestion{
			{Command: "sluice goals move " + id + " todo", Purpose: "start a new round"},
		}
	case g.State == backlog.Backlog:
		steps = []Suggestion{
			{Command: "sluice goals move " + id + " todo", Purpose: "have it claimed"},
		}
	}
	if run := cmp.Or(g.Splitting, g.Run); run != "" {
		steps = append(steps, Suggestion{Command: "sluice status " + run, Purpose: "see its run"})
	}
	return steps
}

// GoalResults lists what a bulk operation did.
func (s *Screen) GoalResults(results []goals.Result) {
	rows := [][]string{s.heading("GOAL", "RESULT", "STATE", "NOTE")}
	for _, r := range results {
		rows = append(rows, []string{oneLine(r.ID, 20), r.Result, s.goalState(r.State), oneLine(r.Reason, 200)})
	}
	s.table("", rows)
}

// Limits lists the limits on goals.
func (s *Screen) Limits(limits []backlog.Limit) {
	rows := [][]string{s.heading("LIMIT", "USED", "MOST", "OF")}
	for _, limit := range limits {
		most := fmt.Sprint(limit.Most)
		if limit.IsDefault {
			most += " (default)"
		}
		rows = append(rows, []string{safe(limit.Name), fmt.Sprint(limit.Used), most, safe(cmp.Or(limit.Project, "the installation"))})
	}
	s.table("", rows)
}

// Pauses says what is paused.
func (s *Screen) Pauses(pauses []backlog.Pause) {
	if len(pauses) == 0 {
		s.Printf("Nothing is paused.\n")
	}
	for _, pause := range pauses {
		what := strings.TrimSpace(string(pause.Scope) + " " + pause.Project)
		s.Printf("%s Paused by %s at %s: %s\n", sign(s, "paused"), safe(pause.By), clock(pause.At), safe(what))
	}
}
