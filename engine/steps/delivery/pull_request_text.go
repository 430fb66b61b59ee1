package delivery

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/steps"
)

// GitHub takes a body of 65,536 characters. The evidence comes first, so it is only quoted text that is left out.
const (
	longestTitle = 200
	longestQuote = 12_000
	longestBody  = 60_000
	mostListed   = 100
)

// text words a pull request. Only Sluice's own words are Markdown.
func (p *proposer) text() forge.Text {
	title, message, _ := strings.Cut(p.Masker.Text(strings.TrimSpace(p.Action.Message)), "\n")
	var body strings.Builder
	run := "`" + p.Origin.Root() + "`"
	if site, err := os.ReadFile(p.Home.Address()); err == nil {
		run = fmt.Sprintf("[%s](%s/runs/%s)", run, site, p.Origin.Root())
	}
	fmt.Fprintf(&body, "From Sluice's run %s of %s, started by %s. ", run, p.code(p.Origin.Workflow), p.code(p.Origin.Actor))
	fmt.Fprintf(&body, "The evidence is about the tree `%.12s`.\n", p.Delivery.Tree)
	list := func(heading, none string, lines []string) {
		if len(lines) > mostListed {
			lines = append(lines[:mostListed], fmt.Sprintf("and %d more", len(lines)-mostListed))
		} else if lines == nil {
			lines = []string{none}
		}
		fmt.Fprintf(&body, "\n### %s\n\n- %s\n", heading, strings.Join(lines, "\n- "))
	}
	quote := func(heading, text string) {
		text = p.Masker.Text(strings.TrimSpace(text))
		if len(text) > longestQuote {
			text = strings.ToValidUTF8(text[:longestQuote], "") + "… (the run has the rest)"
		}
		if section := "\n### " + heading + "\n\n" + forge.Quote(text); text != "" && body.Len()+len(section) <= longestBody {
			body.WriteString(section)
		}
	}
	list("Checks", "No check ran.", p.checkLines())
	list("Reviews and approvals", "There were none.", p.endorsementLines())
	for _, brief := range p.Proposal.Briefs {
		quote("Brief, from "+p.code(brief.Node), steps.FormatOutputs(brief.Outputs))
	}
	quote("Description", message)
	for _, review := range p.Proposal.Reviews {
		quote("Review, from "+p.code(review.Node), steps.FormatOutputs(review.Outputs))
	}
	title = forge.Defuse(strings.Join(strings.Fields(title), " "))
	return forge.Text{Title: fmt.Sprintf("%.*s", longestTitle, title), Body: body.String()}
}

// code sets a name as code, on one line.
func (p *proposer) code(name string) string {
	return "`" + forge.Defuse(strings.Map(func(r rune) rune {
		if r == '`' || unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.100s", p.Masker.Text(name)))) + "`"
}

var findingWords = map[flow.Finding]string{
	flow.Passed:       "passed",
	flow.CheckFailed:  "**failed**",
	flow.NoTests:      "**ran no test**",
	flow.CheckSkipped: "was skipped",
	flow.Stale:        "**passed only on other files**",
}

func (p *proposer) checkLines() (lines []string) {
	var passed []string
	for _, check := range p.Proposal.Checks {
		finding := check.On(p.Delivery.Tree)
		line := p.code(check.Name) + " " + cmp.Or(findingWords[finding], "has not finished")
		if tests := check.Tests; tests != nil {
			line += fmt.Sprintf(" (tests: %d, failed: %d, skipped: %d)", tests.Total, tests.Failed, tests.Skipped)
		}
		if finding == flow.Passed {
			passed = append(passed, line)
		} else {
			lines = append(lines, line)
		}
	}
	return append(lines, passed...)
}

func (p *proposer) endorsementLines() (lines []string) {
	add := func(e flow.Endorsement, line string) {
		if e.Tree != p.Delivery.Tree {
			line += ", **before the files last changed**"
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, e := range p.Proposal.Endorsements {
		if e.Objects {
			add(e, "The agent "+p.code(e.Node)+" **objected**")
		} else if e.By == nil {
			add(e, "The agent "+p.code(e.Node)+" accepted it")
		}
		for _, person := range e.By {
			add(e, p.code(person)+" approved it")
		}
	}
	return lines
}
