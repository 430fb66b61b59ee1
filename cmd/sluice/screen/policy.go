package screen

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"sluice/engine/authoring"
	"sluice/policies"
	"sluice/templates"
)

var effectStyles = map[policies.Effect]lipgloss.Style{
	policies.Allow:   green,
	policies.Ask:     yellow,
	policies.Deny:    red,
	policies.Depends: cyan,
}

// Explanations prints a table for each workflow, with what does not fit in a cell below it.
func (s *Screen) Explanations(all []authoring.Explanation) {
	for i, w := range all {
		if i > 0 {
			s.Printf("\n")
		}
		s.Printf("%s, whose own mode is %s\n", s.paint(bold, safe(w.Workflow)), w.Mode)
		modes := w.Mode.Choices()
		titles := []string{"NODE"}
		for _, mode := range modes {
			titles = append(titles, strings.ToUpper(mode))
		}
		rows := [][]string{s.heading(titles...)}
		var notes [][]string
		for _, n := range w.Nodes {
			row := []string{safe(n.Node)}
			for _, mode := range modes {
				forecast := n.Modes[templates.Mode(mode)]
				row = append(row, s.paint(effectStyles[forecast.Effect], fmt.Sprintf("%-7s", forecast.Effect))+" "+safe(forecast.Rule))
			}
			rows = append(rows, row)
			for _, note := range notesOn(n, modes) {
				notes = append(notes, []string{safe(n.Node), oneLine(note, 400)})
			}
		}
		s.table("  ", rows)
		if notes != nil {
			s.Printf("\n")
			s.table("  ", notes)
		}
	}
}

// notesOn names the modes of a note that does not hold in all.
func notesOn(n authoring.ExplainedNode, modes []string) (notes []string) {
	modesOf := map[string][]string{}
	for _, mode := range modes {
		forecast := n.Modes[templates.Mode(mode)]
		add := func(holds bool, note string) {
			if holds && modesOf[note] == nil {
				notes = append(notes, note)
			}
			if holds {
				modesOf[note] = append(modesOf[note], mode)
			}
		}
		add(forecast.Effect == policies.Depends, forecast.Reason)
		add(forecast.AnsweredBy != "", "The approval "+forecast.AnsweredBy+" can answer its ask")
		add(forecast.After != nil, "Afterwards, it may meet "+strings.Join(forecast.After, ", "))
	}
	for i, note := range notes {
		if !slices.Equal(modesOf[note], modes) {
			notes[i] += " (" + strings.Join(modesOf[note], ", ") + ")"
		}
	}
	if len(n.Invariants) > 0 {
		notes = append(notes, "It is guarded by "+strings.Join(n.Invariants, ", "))
	}
	return notes
}

// Backtest prints the verdicts that would change.
func (s *Screen) Backtest(result *authoring.Backtest) {
	if result.Runs == 0 {
		s.Printf("There are no runs to try the rules on.\n")
		return
	}
	changed := 0
	for _, shift := range result.Shifts {
		s.Printf("%s\n", s.paint(effectStyles[shift.Now], shift.Text+":"))
		var rows [][]string
		for _, step := range shift.Steps {
			rows = append(rows, []string{
				step.Run,
				clock(step.Time),
				safe(step.Workflow),
				string(step.Stage) + " " + safe(step.Node),
				safe(step.WasRule + " → " + step.Rule),
			})
		}
		s.table("  ", rows)
		if shift.Count > len(shift.Steps) {
			s.Printf("  and %d earlier\n", shift.Count-len(shift.Steps))
		}
		changed += shift.Count
		s.Printf("\n")
	}
	if changed == 0 {
		s.Printf("Nothing would change: %s in %s.\n", Count(result.Judged, "verdict"), Count(result.Runs, "run"))
	} else {
		s.Printf("%d of %s in %s would change.\n", changed, Count(result.Judged, "verdict"), Count(result.Runs, "run"))
	}
	if result.Unknown > 0 {
		s.Printf("%d more cannot be told: their snapshots are gone, "+
			"or the rules read time or a day's spending that was not measured.\n", result.Unknown)
	}
}
