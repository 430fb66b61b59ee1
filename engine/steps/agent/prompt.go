package agent

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/templates"
)

//go:embed roles
var instructions embed.FS

const (
	longestPromptDiff = 200 << 10
	longestPromptLog  = 12 << 10
)

// promptBuilder puts a prompt together from Markdown sections.
type promptBuilder struct{ strings.Builder }

// section adds a heading with a paragraph for each part. It adds nothing if all the parts are empty.
func (p *promptBuilder) section(title string, parts ...string) {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if text := strings.TrimSpace(strings.Join(parts, "\n\n")); text != "" {
		fmt.Fprintf(p, "\n# %s\n\n%s\n", title, text)
	}
}

// fenced quotes text, with a fence longer than any in it.
func fenced(text string) string {
	text = strings.Trim(text, "\n")
	if strings.TrimSpace(text) == "" {
		return ""
	}
	longest := 2
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + text + "\n" + fence
}

// prompt puts together all that an agent is told.
func (c *conversation) prompt(ctx context.Context) (string, error) {
	role := c.Node.Role
	briefing := c.AgentContext
	var p promptBuilder
	duty := string(role.BasedOn)
	if c.Node.Composes() {
		duty = "planner"
	}
	builtIn, err := instructions.ReadFile("roles/" + duty + ".md")
	if err != nil {
		return "", fmt.Errorf("reading the built-in instructions: %w", err)
	}
	p.Write(builtIn)
	p.section("This project's instructions", role.Prompt)
	for _, file := range role.Context {
		p.section("From "+file, fenced(c.Version.Files[path.Clean(file)]))
	}
	if role.Commands != nil {
		p.section("Commands", "You may run only commands that start with one of these:", fenced(strings.Join(role.Commands, "\n")))
	}
	p.section("Task", c.Action.Prompt)
	if role.BasedOn == templates.Reviewer {
		if err := c.briefReviewer(ctx, &p); err != nil {
			return "", err
		}
	} else if c.Node.Composes() {
		c.briefPlanner(&p)
	}
	if sender := briefing.Feedback; sender != nil {
		how := fmt.Sprintf("The step %q sent the work back to you. It ended in %s", sender.Node, sender.Outcome)
		if sender.Reason != "" {
			how += ": " + sender.Reason
		}
		log := fenced(strings.ToValidUTF8(sender.Log[max(0, len(sender.Log)-longestPromptLog):], ""))
		if log != "" {
			log = "The end of what it printed:\n\n" + log
		}
		how += ". The files are as the last round left them."
		p.section("Why this came back", how, fenced(steps.FormatOutputs(sender.Outputs)), failedTests(sender.FailedTests), log)
	}
	if len(briefing.Dropped) > 0 {
		const explanation = "Only the diff counts. These files are ignored by git, so what was done to them has been undone:"
		p.section("Ignored files that were dropped", explanation, fenced(strings.Join(briefing.Dropped, "\n")))
	}
	p.section("What a person said about the last round", c.Comment)
	p.section("Why your last attempt failed", briefing.Failure)
	p.section("Your answer", answerFormat(c.Node))
	return p.String(), nil
}

// failedTests quotes the names too, since they come from the code under test.
func failedTests(tests []flow.TestResult) string {
	if len(tests) == 0 {
		return ""
	}
	parts := []string{"Tests that failed:"}
	for _, test := range tests {
		parts = append(parts, fenced(test.Title()+", in "+test.Node+"\n"+test.Message))
	}
	return strings.Join(parts, "\n\n")
}

func (c *conversation) briefReviewer(ctx context.Context, p *promptBuilder) error {
	briefing := c.AgentContext
	for _, brief := range briefing.Briefs {
		p.section("The brief, from "+brief.Node, steps.FormatOutputs(brief.Outputs))
	}
	for _, task := range briefing.Tasks {
		// The Builder's task is often the brief itself.
		if !strings.Contains(p.String(), strings.TrimSpace(task)) {
			p.section("What the Builder was asked", task)
		}
	}
	var results []string
	for _, check := range briefing.Checks {
		finding := string(cmp.Or(check.On(briefing.Tree), "not finished"))
		line := fmt.Sprintf("- %s: %s", check.Name, strings.ReplaceAll(finding, "_", " "))
		if tests := check.Tests; tests != nil {
			line += fmt.Sprintf(" (%d tests, %d failed, %d skipped)", tests.Total, tests.Failed, tests.Skipped)
		}
		results = append(results, line)
	}
	p.section("The checks", cmp.Or(strings.Join(results, "\n"), "No check has run."))
	if briefing.BaseTree == briefing.Tree {
		p.section("The diff", "No file has changed.")
		return nil
	}
	// More is read than is shown, so that the cut comes after masking.
	stat, patch, truncated, err := c.Workspace.Repository().Patch(ctx, briefing.BaseTree, briefing.Tree, 2*longestPromptDiff)
	if err != nil {
		return err
	}
	note := ""
	patch = c.Masker.Text(steps.Storable(patch))
	if truncated || len(patch) > longestPromptDiff {
		patch = strings.ToValidUTF8(patch[:min(len(patch), longestPromptDiff)], "")
		note = "The diff is cut off here. Read the rest in the files, or say that you could not."
	}
	p.section("The diff", fenced(stat), fenced(patch), note)
	return nil
}

func answerFormat(n *templates.Node) string {
	const questions = "questions that a person must answer before the work goes on"
	schema := n.AnswerSchema()
	if schema == nil {
		return `Answer in plain words. If you have ` + questions + `, make the last line {"open_questions": ["..."]}.`
	}
	text, _ := json.Marshal(schema) // It is plain data.
	return "Your last message must be one JSON object that fits this schema, with no text before or after it:\n\n" + string(text) +
		"\n\nLeave open_questions empty unless you have " + questions + "."
}

func repairPrompt(prompt, answer string, unfit error) string {
	const remedy = "Change no more files. Give the same answer again, as one JSON object that fits the schema above."
	var p promptBuilder
	p.WriteString(prompt)
	p.section("Your answer did not fit", "You have done this task already, and answered:", fenced(shortened(answer, longestPromptLog)),
		"That could not be used: "+unfit.Error()+". "+remedy)
	return p.String()
}
