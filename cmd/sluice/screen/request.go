package screen

import (
	"fmt"
	"slices"
	"strings"

	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/policies"
	"sluice/templates"
)

// Request prints all that a person needs in order to decide.
func (s *Screen) Request(r flow.OpenRequest, diff diffs.Diff) {
	what := map[flow.RequestKind]string{
		flow.AskApproval: "waits for approval", flow.AskPolicy: "waits for approval before it runs",
		flow.AskExhausted: "has used up its loop", flow.AskInterrupted: "was interrupted",
	}[r.Kind]
	switch {
	case r.Stage == policies.After:
		what = "has run, and waits for a review"
	case r.Budget == flow.Unpriced:
		what = "has an unknown cost"
	case r.Budget != "":
		what = "has no budget left"
	case r.Rule == flow.MergeBlocked:
		what = "is blocked"
	case r.Rule == flow.NoProgress:
		what = "is making no progress"
	}
	node := r.Node
	if r.Run != r.Root {
		node += " in " + safe(flow.StepName(r.Workflow, r.Item))
	}
	id := s.paint(faint, "("+r.ID+")")
	s.Printf("%s %s %s %s\n%s\n", sign(s, flow.WaitingApproval), s.paint(bold, node), what, id, indent(safe(r.Reason), "  "))
	field := func(name, text string) {
		if text != "" {
			const margin = "             "
			s.Printf("  %s%s\n", s.paint(faint, fmt.Sprintf("%-11s", name)), indent(safe(text), margin)[len(margin):])
		}
	}
	if r.Kind == flow.AskPolicy {
		field("Rule", r.Rule)
	}
	field("Deploys", r.Deploys)
	field("Inputs", strings.Join(phrase.Inputs(r.Inputs, 2000), "\n"))
	field("Code", diffs.CodeInWords(r.Branch, r.Commit, diff.Divergence))
	if diff.Divergence != nil {
		field("", unindented(diff.Divergence.Diff.Stat))
	}
	field("Note", r.Note)
	if r.Answer == nil || r.Kind == flow.AskApproval {
		field("Action", r.Action)
	}
	if r.Answer != nil {
		field("Answer", answer(r.Answer))
	}
	for _, next := range r.Next {
		if next.Digest == "" {
			field("Then", next.Node+", whose action is not known yet")
		} else {
			field("Then", next.Node+":\n"+indent(next.Action, "  "))
		}
	}
	field("Fill in", fieldsInWords(r.Fields))
	field("Artifacts", consumed(r.Artifacts))
	field("Checks", checks(r.Checks))
	field("Changes", unindented(diff.Stat))
	var groups []string
	for _, people := range r.Approvers {
		groups = append(groups, flow.Anyone(people))
	}
	field("Approvers", strings.Join(groups, "; and "))
	if r.Barred != "" {
		field("Not by", r.Barred+", who started the run")
	}
	if r.Quorum > 1 || len(r.Approvals) > 0 {
		needed := max(r.Quorum, len(r.Approvals)+1)
		count := fmt.Sprintf("%d of %d: %s", len(r.Approvals), needed, strings.Join(r.Approvals, ", "))
		field("Approved", strings.TrimSuffix(count, ": "))
	}
	field("Values", strings.Join(phrase.Inputs(r.Outputs, 2000), "\n"))
	if !r.ExpiresAt.IsZero() {
		field("Expires", clock(r.ExpiresAt))
	}
}

func fieldsInWords(fields templates.Fields) string {
	var lines []string
	for _, field := range fields {
		lines = append(lines, field.Name+": "+field.Takes())
	}
	return strings.Join(lines, "\n")
}

// ParamFlags returns the words of the flags that fill in some fields.
func ParamFlags(fields templates.Fields) (words []string) {
	for _, field := range fields {
		words = append(words, "--param", field.Name+"=VALUE")
	}
	return words
}

// PromptField asks for the value of one field.
func (s *Screen) PromptField(field templates.Field) {
	s.Printf("%s %s ", s.paint(bold, safe(field.Name)), s.paint(faint, "("+safe(field.Takes())+"; nothing to go back):"))
}

func unindented(stat string) string {
	return strings.TrimPrefix(strings.ReplaceAll(stat, "\n ", "\n"), " ")
}

// PatchText joins the summary and the lines of a run's change.
func PatchText(patch diffs.TreeDiff, run string) string {
	if patch.Stat == "" {
		return ""
	}
	text := patch.Stat + "\n" + patch.Patch
	if patch.Truncated {
		text += fmt.Sprintf("\nThe diff is cut off here; sluice checkout %s gets all of the run's files.\n", run)
	}
	return text
}

// RequestDiff prints what a request's run has changed, and what its code has that the tracked branch lacks.
func (s *Screen) RequestDiff(r flow.OpenRequest, diff diffs.Diff) {
	s.Diff(PatchText(diff.TreeDiff, r.Run))
	if code := diff.Divergence; code != nil && code.Diff.Stat != "" {
		s.Printf("\n%s\n", s.paint(bold, "The run started with these changes, which are not on the tracked branch:"))
		s.Diff(PatchText(code.Diff, r.Run))
	}
}

func answer(a *flow.Answer) string {
	lines := a.InWords()
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.4000s", line)
	}
	return strings.Join(lines, "\n")
}

func checks(c policies.Checks) string {
	var parts []string
	failed := slices.DeleteFunc(slices.Clone(c.Failed), func(name string) bool { return slices.Contains(c.NoTests, name) })
	add := func(state string, names []string) {
		if len(names) > 0 {
			parts = append(parts, oneLine(state+": "+strings.Join(names, ", "), 300))
		}
	}
	add("passed", c.Passed)
	add("failed", failed)
	add("no tests", c.NoTests)
	add("stale, as the files or the inputs have changed", c.Stale)
	add("skipped", c.Skipped)
	return strings.Join(parts, "\n")
}

// Prompt asks for a decision.
func (s *Screen) Prompt(r *flow.Request) {
	keys := map[flow.Choice]string{flow.Approve: "[a]pprove", flow.Retry: "re[t]ry", flow.Reject: "[r]eject"}
	var rows [][]string
	for _, choice := range r.Choices {
		rows = append(rows, []string{keys[choice], s.paint(faint, r.Meaning(choice))})
	}
	if r.Tree != "" {
		rows = append(rows, []string{"[d]iff", s.paint(faint, "show the changes")})
	}
	s.Printf("\n")
	s.table("  ", append(rows, []string{"[l]ater", s.paint(faint, "leave it open")}))
	s.Printf("%s ", s.paint(bold, "Your decision, and a comment if you like:"))
}

// Diff prints a patch.
func (s *Screen) Diff(patch string) {
	for line := range strings.Lines(safe(patch)) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case strings.HasPrefix(line, "+"):
			line = s.paint(green, line)
		case strings.HasPrefix(line, "-"):
			line = s.paint(red, line)
		case strings.HasPrefix(line, "@@"):
			line = s.paint(cyan, line)
		}
		s.Printf("%s\n", line)
	}
}
