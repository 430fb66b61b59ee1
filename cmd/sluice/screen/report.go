package screen

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sluice/engine/phrase"
	"sluice/engine/runs"
	"sluice/expr"
	"sluice/templates"
)

func seconds(length float64) string {
	if length == 0 {
		return ""
	}
	return phrase.Elapsed(time.Duration(length * float64(time.Second)))
}

// spent words what agents used.
func spent(usage runs.Usage) string {
	cost := usage.Cost
	tokens := usage.Count + " tokens"
	if cost == "unknown" {
		cost = "cost unknown"
	}
	if usage.Count == "unknown" {
		tokens = "tokens unknown"
	}
	text := fmt.Sprintf("%s, %s, in %s", cost, tokens, Count(usage.Calls, "agent call"))
	if usage.Requests > 0 {
		text += " that made " + Count(usage.Requests, "model request")
	}
	return text
}

// outcomeStatuses holds the status whose sign an outcome gets. Every other outcome is a failure.
var outcomeStatuses = map[templates.Outcome]string{templates.Success: "succeeded", templates.Rejected: "rejected", "": "waiting"}

// Report prints the path of a run, and where its time and money went.
func (s *Screen) Report(r *runs.Report) {
	s.Printf("%s %s\n%s\n\n", sign(s, r.Status), s.paint(bold, fmt.Sprintf("Run %s of %s", r.Run, safe(r.Workflow))), safe(r.Summary))
	var rows [][]string
	row := func(name, text string) {
		if text != "" {
			rows = append(rows, []string{s.paint(faint, name), text})
		}
	}
	row("Stopped at", oneLine(strings.Join(r.StoppedAt, ", "), 200))
	row("Time", fmt.Sprintf("%s, of which %s at work and %s waiting for people",
		cmp.Or(seconds(r.Seconds), "0ms"), cmp.Or(seconds(r.Working), "none"), cmp.Or(seconds(r.Waiting), "none")))
	row("Spent", spent(r.Usage))
	if r.Inherited != nil {
		row("Before rewind", spent(*r.Inherited))
	}
	for _, budget := range r.Budgets {
		row("Budget", safe(budget.Name)+": "+budget.Text)
	}
	s.table("", rows)
	for _, planning := range r.Plans {
		s.planning(planning)
	}
	s.Printf("\n%s\n", s.paint(faint, "PATH"))
	rows = nil
	for _, step := range r.Path {
		status := outcomeStatuses[step.Outcome]
		name := oneLine(step.Node, 80)
		notes := oneLine(step.Reason, 120)
		if step.Visit > 1 {
			name += s.paint(faint, fmt.Sprintf(" (visit %d)", step.Visit))
		}
		if step.LoopsTo != nil {
			notes = strings.TrimPrefix(notes+"; back to "+strings.Join(step.LoopsTo, ", "), "; ")
		}
		rows = append(rows, []string{sign(s, cmp.Or(status, "failed")) + " " + name, notes})
	}
	s.table("", rows)
	rows = [][]string{s.heading("NODE", "VISITS", "AT WORK", "WAITED", "CALLS", "TOKENS", "COST", "MODEL")}
	for _, n := range r.Nodes {
		cells := []string{oneLine(n.Node, 80), fmt.Sprint(n.Visits), seconds(n.Working), seconds(n.Waiting)}
		if n.Usage != nil {
			cells = append(cells, fmt.Sprint(n.Usage.Calls), n.Usage.Count, n.Usage.Cost, oneLine(n.Model, 60))
		}
		rows = append(rows, cells)
	}
	s.Printf("\n")
	s.table("", rows)
	s.receiptsInBrief(r.Receipts)
}

// planning prints what ran, and then what the agent says of it.
func (s *Screen) planning(p *runs.Planning) {
	s.Printf("\n%s\n", s.paint(faint, "WHAT "+safe(p.Node)+" RAN"))
	var rows [][]string
	ran := 0
	for _, round := range p.Rounds {
		for _, reasons := range round.Refused {
			rows = append(rows, []string{sign(s, "rejected") + " a plan was refused", oneLine(reasons, 200)})
		}
		for _, step := range round.Steps {
			result := oneLine(cmp.Or(step.Reason, string(step.Status)), 200)
			ran++
			if len(step.Outputs) > 0 {
				result = oneLine(expr.Text(step.Outputs), 200)
			}
			if step.Fault {
				result += s.paint(yellow, ", a fault")
			}
			if step.Times > 0 {
				result += fmt.Sprintf(", the last of %d times", step.Times)
			}
			call := strings.TrimSuffix(step.Capability+" "+expr.Text(step.With), " {}")
			rows = append(rows, []string{fmt.Sprintf("%s plan %d: %s", sign(s, step.Status), step.Plan, oneLine(call, 100)), result})
		}
	}
	s.table("", rows)
	if ran == 0 {
		s.Printf("Nothing.\n")
	}
	if p.Answer != "" {
		s.Printf("\n%s\n%s\n", s.paint(faint, "WHAT ITS AGENT ANSWERED"), safe(p.Answer))
	}
}
