package screen

import (
	"fmt"
	"strings"

	"sluice/engine/authoring"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/simulate"
	"sluice/policies"
	"sluice/templates"
)

// With more cases than this, only those that fail are listed.
const mostCasesListed = 100

// Tests prints what came of each case, and what none covers.
func (s *Screen) Tests(report *simulate.Report) {
	file := ""
	for _, c := range report.Cases {
		if c.Passed && len(report.Cases) > mostCasesListed {
			continue
		}
		if c.File != file {
			file = c.File
			s.Printf("%s\n", s.paint(bold, safe(file)))
		}
		if c.Passed {
			summary := s.paint(faint, "("+courseInWords(c.RunSummary)+")")
			s.Printf("  %s %s  %s\n", sign(s, flow.Succeeded), oneLine(c.Name, 200), summary)
			continue
		}
		s.Printf("  %s %s  %s\n", sign(s, flow.Failed), oneLine(c.Name, 200), s.paint(faint, fmt.Sprintf("%s:%d", safe(c.File), c.Line)))
		for _, failure := range c.Failures {
			s.Printf("%s\n", indent(safe(failure), "      "))
		}
	}
	if file != "" {
		s.Printf("\n")
	}
	s.coverage(report)
	if report.Failed > 0 {
		s.Printf("\n%s %d of %s failed\n", sign(s, flow.Failed), report.Failed, Count(len(report.Cases), "case"))
	} else {
		s.Printf("\n%s %s passed\n", sign(s, flow.Succeeded), Count(report.Passed, "case"))
	}
}

func courseInWords(course simulate.RunSummary) string {
	if course.Status == "" {
		return "does not start"
	}
	words := fmt.Sprintf("%s, %s", course.Status, Count(len(course.Path), "visit"))
	if len(course.Requests) > 0 {
		words += ", " + Count(len(course.Requests), "request")
	}
	if len(course.Refusals) > 0 {
		words += ", " + Count(len(course.Refusals), "refusal")
	}
	return words
}

func (s *Screen) coverage(report *simulate.Report) {
	covered := func(c simulate.Coverage, noun string) string {
		return fmt.Sprintf("%d of %s", c.Total-len(c.Uncovered), Count(c.Total, noun))
	}
	list := func(c simulate.Coverage, noun string) {
		for _, name := range c.Uncovered {
			s.Printf("    %s %s %s\n", s.paint(yellow, "not covered:"), noun, oneLine(name, 200))
		}
	}
	s.Printf("%s\n", s.paint(bold, "Coverage"))
	for _, w := range report.Coverage {
		if len(w.Nodes.Uncovered) == w.Nodes.Total {
			s.Printf("  %s: %s\n", safe(w.Workflow), s.paint(yellow, "no case runs it"))
			continue
		}
		s.Printf("  %s: %s, %s\n", safe(w.Workflow), covered(w.Nodes, "node"), covered(w.Transitions, "transition"))
		list(w.Nodes, "node")
		list(w.Transitions, "transition")
	}
	if report.Rules.Total > 0 {
		s.Printf("  policies: %s\n", covered(report.Rules, "rule"))
		list(report.Rules, "rule")
	}
}

// RecordedCase says where a case was written.
func (s *Screen) RecordedCase(recorded *authoring.RecordedCase) {
	s.Printf("Wrote %s.\n", safe(recorded.File))
	if !recorded.Passes {
		s.Printf("It does not pass as it is: the run met something that a case does not hold, " +
			"such as a pause or another run's spending.\n")
	}
	New(s.File).Next(Suggestion{Command: "sluice test " + templates.NameOf(recorded.File), Purpose: "play it"})
}

// DryRun prints what a run would do.
func (s *Screen) DryRun(dry *simulate.DryRun) {
	s.Printf("%s in %s mode, if every step succeeds and every request is approved. Nothing has run.\n\n",
		s.paint(bold, safe(dry.Workflow)), dry.Mode)
	asks := 0
	for _, step := range dry.Steps {
		s.Printf("%s %s  %s\n", sign(s, step.Status), s.paint(bold, oneLine(step.Node, 200)), s.paint(faint, string(step.Kind)))
		if step.Action != "" && step.Kind != templates.KindApproval {
			s.Printf("%s\n", indent(safe(step.Action), "    "))
		}
		if step.Answered {
			s.Printf("    %s\n", s.paint(faint, "the approval before it answers "+safe(step.Rule)))
		}
		for _, ask := range step.Asks {
			when := map[policies.Stage]string{policies.Before: " first", policies.After: " afterwards"}[ask.Stage]
			asking := s.paint(yellow, "? asks "+safe(ask.WaitsFor)+when+":")
			s.Printf("    %s %s %s\n", asking, oneLine(ask.Reason, 400), s.paint(faint, "("+safe(ask.Rule)+")"))
			if ask.Fields != nil {
				note := "the approver fills in " + phrase.List(ask.Fields.Names()) + "; first choices and placeholders stand in below"
				s.Printf("    %s\n", s.paint(faint, safe(note)))
			}
		}
		asks += len(step.Asks)
		if step.Reason != "" {
			s.Printf("    %s: %s\n", coloured(s, step.Status), oneLine(step.Reason, 400))
		}
	}
	if len(dry.Elsewhere) > 0 {
		s.Printf("\nOnly on other paths: %s\n", safe(strings.Join(dry.Elsewhere, ", ")))
	}
	s.Printf("\nIt would open %s, and end as %s", Count(asks, "request"), coloured(s, dry.Status))
	if dry.Reason != "" && dry.Status != flow.Succeeded {
		s.Printf(": %s", strings.TrimSuffix(oneLine(dry.Reason, 400), "."))
	}
	s.Printf(".\n")
	if dry.Obstacle != "" {
		s.Printf("%s %s\n", s.paint(red, "It cannot start yet:"), safe(dry.Obstacle))
	}
}
