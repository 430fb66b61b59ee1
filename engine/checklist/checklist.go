// Package checklist writes a workflow as Markdown that an agent can follow where no Sluice runs.
package checklist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/pin"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

const rules = "## How to follow it\n\n" +
	"- Take the steps in order, and tick each off. A step ends in success, failure, timeout or rejected. " +
	"Note that, with its outputs and what it printed.\n" +
	"- Start a step only as its **Start** line says, and otherwise leave it out. " +
	"A step *lets you on* if it succeeded, or was skipped, and sent you nowhere.\n" +
	"- Under **Then**, the first line that fits is the only way on. Going back undoes the ticks from there on, but not the files.\n" +
	"- At a **STOP**, show a person the step and the changes so far, and wait for their answer. Never answer for them. " +
	"If they refuse, the step is rejected. If the files change before you act on an approval, ask again.\n" +
	"- `${{ … }}` and conditions are expr-lang over the inputs, the changed files (`change`) " +
	"and earlier steps (`nodes.NAME`, whose `log` is what it printed). " +
	"Work them out yourself, and never paste a value into a script.\n" +
	"- A command gets each input as the variable named below. " +
	"It writes its outputs as name=value lines to a new file that you name in `SLUICE_OUTPUT`. " +
	"Set `SLUICE_RUN` to an id of your own and `SLUICE_NODE` to the step's name.\n" +
	"- The work has failed if a step that is not optional failed or timed out, even when another then cleaned up, " +
	"and else is rejected if one was. Report which.\n" +
	"- Nothing enforces this list: there is no sandbox, no record and no receipt."

// part is a workflow under the policy that it has where it is called.
type part struct {
	*templates.Workflow
	setting policies.RunContext
}

type writer struct {
	page
	version *pin.Version
	parts   []part
	// current is the part being written, and numbers holds the labels of its steps.
	current part
	numbers map[*templates.Node]string
}

// Write returns the checklist of a version's workflow, followed by those of the workflows that it calls.
func Write(version *pin.Version) string {
	entry := version.Entry.Workflow
	w := &writer{version: version, parts: []part{{entry, policies.RunContext{Mode: version.Mode()}}}}
	w.line("# Checklist: %s\n", code(entry.Name))
	w.line("From version %.12s of the workflow, with its policies in %s mode.\n\n%s", version.Digest, version.Mode(), rules)
	for i := 0; i < len(w.parts); i++ {
		w.writePart(i)
	}
	return w.String()
}

// partOf returns the number of the part that a node calls.
func (w *writer) partOf(call *templates.Node) int {
	called := part{call.Called, w.current.setting.Within(call)}
	if !slices.Contains(w.parts, called) {
		w.parts = append(w.parts, called)
	}
	return slices.Index(w.parts, called) + 1
}

func (w *writer) writePart(index int) {
	w.current, w.numbers = w.parts[index], map[*templates.Node]string{}
	title := code(w.current.Name)
	if group := w.current.Group; group != nil {
		title = "the group " + code(group.ID)
	}
	w.line("\n## Part %d: %s\n", index+1, title)
	if index > 0 {
		w.line("Follow this part only when a step sends you here.\n")
	}
	if w.current.Description != "" {
		w.line("Purpose: %s\n", code(w.current.Description))
	}
	w.writeStart(index == 0)
	order := w.current.InRunningOrder()
	for i, n := range order {
		w.numbers[n] = fmt.Sprintf("%d.%d", index+1, i+1)
	}
	for _, n := range order {
		w.writeStep(n)
	}
	if outputs := w.current.Source.Get("outputs").Entries(); len(outputs) > 0 {
		w.line("- [ ] **If it has succeeded, report**")
		for _, output := range outputs {
			w.item("%s: %s", code(output.Key.Text), code(expr.Text(output.Value.Value())))
		}
	}
}

var workspacesInWords = map[templates.Workspace]string{
	"":                    "the folder that you came from",
	templates.Worktree:    "a git worktree made for this work",
	templates.InPlace:     "the checkout itself",
	templates.NoWorkspace: "a new, empty folder",
}

func (w *writer) writeStart(isEntry bool) {
	w.line("- [ ] **Get ready**")
	for _, in := range w.current.Prompts() {
		about := in.Type + ", required"
		if !in.Required {
			about = in.Type + ", default " + code(expr.Text(in.Default))
		}
		if in.Choices != nil {
			about += ", one of " + codes(in.Choices, ", ")
		}
		if in.Description != "" {
			about += ": " + code(in.Description)
		}
		w.item("Input %s, as %s (%s)", code(in.Name), code(templates.InputVariable(in.Name)), about)
	}
	workspace := w.current.Workspace
	if isEntry {
		workspace = cmp.Or(workspace, templates.Worktree)
	}
	w.item("Work in %s.", workspacesInWords[workspace])
	if isEntry && workspace == templates.Worktree {
		settings := w.version.Entry.Project
		if len(settings.Copy) > 0 {
			w.item("Copy %s into it from the checkout.", codes(settings.Copy, ", "))
		}
		if settings.Setup != nil {
			w.writeCommand("Prepare it with", settings.Setup, nil)
		}
	}
	w.writeEquipment("every step", w.current.Equipment())
	w.writeValues("Set for every command:", w.current.Source.Get("env"))
	if budget := w.current.Source.Get("budget"); budget != nil {
		w.item("**STOP** and ask before you spend more than %s.", code(expr.Text(budget.Value())))
	}
}

func (w *writer) label(n *templates.Node) string { return w.numbers[n] + " " + code(n.ID) }

func (w *writer) labels(nodes []*templates.Node, between string) string {
	labels := make([]string, len(nodes))
	for i, n := range nodes {
		labels[i] = w.label(n)
	}
	return strings.Join(labels, between)
}
