package flow

import (
	"cmp"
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
	return quoteAll(action.Args)
}

func quoteAll(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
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
	if n.IsDeployment() && len(actions) > 0 {
		lines = append(lines, "# deploy "+cmp.Or(actions[0].Release, "this release")+" to "+quote(actions[0].Environment))
	}
	terms := n.Source
	if n.Offered != nil {
		lines, terms = append(lines, "# capability "+n.Capability), n.Offered.Source
	}
	if at := terms.Get("sandbox"); at != nil {
		lines = append(lines, "# sandbox: "+expr.Text(at.Value()))
	}
	for _, action := range actions {
		if action.Leg != "" {
			lines = append(lines, "# leg "+quote(action.Leg))
		} else if action.Item != nil {
			lines = append(lines, "# item "+quote(action.ItemText()))
		}
		lines = append(lines, action.Equipment.describe()...)
		if action.Sources != nil {
			lines = append(lines, "# sources: "+quoteAll(action.Sources))
		}
		if action.Dir != "" {
			lines = append(lines, "cd "+quote(action.Dir))
		}
		for _, name := range slices.Sorted(maps.Keys(action.Env)) {
			lines = append(lines, name+"="+quote(action.Env[name]))
		}
		lines = append(lines, describeAction(n, action)...)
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

// describeAction returns the lines for one action that depend on the node's kind.
func describeAction(n *templates.Node, action Action) []string {
	switch n.Form() {
	case templates.KindRun, templates.KindCheck, templates.KindCapability, templates.KindApproval:
		if action.Args == nil {
			return nil
		}
		return []string{CommandText(n, action)}
	case templates.KindPlan:
		return []string{"# " + n.Plan + " plans", strings.TrimSpace(action.Prompt)}
	case templates.KindWorkflow:
		lines := []string{fmt.Sprintf("workflow %s with %s", n.Workflow, expr.Text(action.With))}
		// An inline workflow is in no repository where a person could read it.
		if n.Workflow == templates.InlineSteps {
			lines = append(lines, strings.TrimRight(n.Called.File.Text, "\n"))
		}
		return lines
	case templates.KindGroup:
		return []string{"run the group of " + strings.Join(templates.IDs(n.Called.Order), ", ")}
	case templates.KindAgent:
		return []string{"# " + RoleText(n), strings.TrimSpace(action.Prompt)}
	case templates.KindMerge:
		return []string{"# merge into " + n.Merge, strings.TrimSpace(action.Message)}
	case templates.KindPullRequest:
		heading := "# open a pull request for " + n.PullRequest
		if n.OnTopOf != "" {
			heading += ", on top of " + n.OnTopOf
		}
		return []string{heading, strings.TrimSpace(action.Message)}
	case templates.KindWait:
		return []string{"wait " + n.Wait.String()}
	case templates.KindEnd:
		return []string{"end the run as " + string(n.End)}
	case templates.KindDecision:
		return []string{"choose a transition"}
	default:
		// A new kind is described from its row in the table of kinds.
		if action.Args != nil {
			return []string{n.Kind.Verb() + " " + quoteAll(action.Args)}
		}
		return []string{n.Kind.Verb() + " " + expr.Text(n.Source.Get(string(n.Kind)).Value())}
	}
}
