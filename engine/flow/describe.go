package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sluice/expr"
	"sluice/templates"
)

// RoleText says who answers for an agent node.
func RoleText(n *templates.Node) string {
	if n.UsesFallback() {
		return n.Agent + ": no runtime, so the fallback answers"
	}
	text := strings.TrimSpace(fmt.Sprintf("%s on %s %s", n.Agent, n.Role.Runtime, n.Role.Model))
	if n.Role.Description != "" {
		text += " (" + n.Role.Description + ")"
	}
	return text
}

// CommandText returns a step's script, or its arguments as one would type them.
func CommandText(n *templates.Node, action Action) string {
	command := n.Command()
	if command == nil {
		return ""
	}
	if command.Args == nil {
		return command.Script
	}
	words := make([]string, len(action.Args))
	for i, arg := range action.Args {
		words[i] = quote(arg)
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
		return quoted
	}
	return fmt.Sprintf("%q", word)
}

// Describe spells out for a person all that a node is about to do.
func Describe(n *templates.Node, actions []Action) string {
	var lines []string
	if len(n.Secrets) > 0 {
		lines = append(lines, "# secrets: "+strings.Join(n.Secrets, ", "))
	}
	terms := n.Source
	if n.Offered != nil {
		lines, terms = append(lines, "# capability "+n.Capability), n.Offered.Source
	}
	if at := terms.Get("sandbox"); at != nil {
		lines = append(lines, "# sandbox: "+expr.Text(at.Value()))
	}
	for _, action := range actions {
		if action.Item != nil {
			lines = append(lines, "# item "+quote(action.ItemText()))
		}
		for _, name := range slices.Sorted(maps.Keys(action.Env)) {
			lines = append(lines, name+"="+quote(action.Env[name]))
		}
		switch n.Form() {
		case templates.KindPlan:
			lines = append(lines, "# "+n.Plan+" plans", strings.TrimSpace(action.Prompt))
		case templates.KindWorkflow:
			lines = append(lines, fmt.Sprintf("workflow %s with %s", n.Workflow, expr.Text(action.With)))
			// Such a workflow is in no repository, where a person could read it.
			if n.Workflow == templates.InlineSteps {
				lines = append(lines, strings.TrimRight(n.Called.File.Text, "\n"))
			}
		case templates.KindAgent:
			lines = append(lines, "# "+RoleText(n), strings.TrimSpace(action.Prompt))
		case templates.KindMerge:
			lines = append(lines, "# merge into "+n.Merge, strings.TrimSpace(action.Message))
		case templates.KindPullRequest:
			lines = append(lines, strings.TrimSuffix("# open a pull request for "+n.PullRequest+", on top of "+n.OnTopOf, ", on top of "), strings.TrimSpace(action.Message))
		case templates.KindWait:
			lines = append(lines, "wait "+n.Wait.String())
		case templates.KindEnd:
			lines = append(lines, "end the run as "+string(n.End))
		case templates.KindDecision:
			lines = append(lines, "choose a transition")
		case templates.KindRun, templates.KindCapability, templates.KindCheck, templates.KindApproval:
			if action.Args != nil {
				lines = append(lines, CommandText(n, action))
			}
		}
	}
	// A script is the same for every item.
	if command := n.Command(); command != nil && command.Args == nil {
		if n.Shell != nil {
			lines = append(lines, "#!"+strings.Join(n.Shell, " "))
		}
		lines = append(lines, strings.TrimRight(command.Script, "\n"))
	}
	return strings.Join(lines, "\n")
}
