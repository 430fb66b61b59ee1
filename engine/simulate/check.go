package simulate

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"sluice/expr/suggest"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

const mostResumes = 100

// read decodes a test file, and reports the mistakes that need no workflow to be seen.
func read(f *yamldoc.File) *File {
	file := &File{}
	if f.Root == nil {
		return file
	}
	f.Decode("the test file", f.Root, file)
	if len(file.Cases) == 0 && len(f.Problems) == 0 {
		f.Report(f.Root.Key("cases"), "the file has no cases", "add cases: with a name and expect for each")
	}
	checkPaths(f, f.Root.Get("files"))
	named := map[string]bool{}
	for _, c := range file.Cases {
		if !c.Source.CanBeMap() {
			continue
		}
		if c.Name == "" || named[c.Name] {
			f.Report(c.Source, "the case needs a name of its own", "add name: with what it shows")
		}
		named[c.Name] = true
		c.check(f)
	}
	return file
}

func checkPaths(f *yamldoc.File, files *yamldoc.Node) {
	for _, entry := range files.Entries() {
		if name := entry.Key.Text; !filepath.IsLocal(name) || filepath.Clean(name) != name {
			f.Report(entry.Key, fmt.Sprintf("%q is not a path within the project", name), "write it as .sluice/project.yaml")
		}
	}
}

func (c *Case) check(f *yamldoc.File) {
	checkPaths(f, c.Source.Get("files"))
	if !c.Expect.Has("status") && len(c.Expect.Refused) == 0 {
		f.Report(c.Source, "the case expects nothing", "add expect: {status: succeeded}")
	}
	if _, err := time.Parse(time.RFC3339, c.At); c.Has("at") && err != nil {
		f.Report(c.Source.Get("at"), fmt.Sprintf("%q is not a time with a zone", c.At), "write it as 2027-03-01T09:00:00+01:00")
	}
	if c.Resumes < 0 || c.Resumes > mostResumes {
		f.Report(c.Source.Get("resumes"), fmt.Sprintf("resumes must be from 0 to %d", mostResumes), "write how often the run is resumed")
	}
	if slices.Contains(c.Expect.Refused, "") {
		f.Report(c.Expect.Source.Get("refused"), "an empty text is part of any refusal", "write some of its words")
	}
	if c.Expect.Has("reason") && c.Expect.Reason == "" {
		f.Report(c.Expect.Source.Get("reason"), "an empty text is part of any reason", "write some of its words")
	}
	for _, entry := range c.Source.Get("steps").Entries() {
		if len(c.Steps[entry.Key.Text]) == 0 {
			f.Report(entry.Key, "the step has no result", "write success, failure, timeout or interrupted")
		}
		for _, result := range c.Steps[entry.Key.Text] {
			result.check(f)
		}
	}
	for _, decisions := range c.Decisions {
		for _, d := range decisions {
			d.check(f)
		}
	}
}

func (r *Result) check(f *yamldoc.File) {
	switch {
	case r.Has("outputs") && r.Has("answer"):
		f.Report(r.Source.Key("answer"), "the result has both outputs and answer", "keep one")
	case r.Outcome == Ending(templates.Success) && r.ExitCode != nil && *r.ExitCode != 0:
		message := fmt.Sprintf("a step that exits with %d does not succeed", *r.ExitCode)
		f.Report(r.Source.Key("exit_code"), message, "remove outcome or exit_code")
	case r.USD < 0 || r.Tokens < 0 || r.Lines != nil && *r.Lines < 0:
		f.Report(r.Source, "an amount cannot be less than 0", "correct it")
	}
}

func (d *Decision) check(f *yamldoc.File) {
	if d.Source.CanBeMap() && !d.Has("choice") {
		f.Report(d.Source, "the decision has no choice", "add choice: approve, reject, retry or expire")
	} else if d.Has("groups") && d.By == "" {
		f.Report(d.Source.Key("groups"), "groups does nothing without by", "name the person")
	}
}

var itemPattern = regexp.MustCompile(`(?s)\[.*?\](/|$)`)

// withoutItems turns call[a]/node[b] into call/node.
func withoutItems(name string) string { return itemPattern.ReplaceAllString(name, "$1") }

// checkNames reports each node that a case names and the workflow does not have, or cannot use as it is named.
func (c *Case) checkNames(f *yamldoc.File, w *templates.Workflow) {
	for _, entry := range c.Source.Get("steps").Entries() {
		n := lookUp(f, w, entry.Key, withoutItems(entry.Key.Text))
		if n != nil && !n.Kind.HasAttempts() && !n.AwaitsCallback() {
			f.Report(entry.Key, fmt.Sprintf("%s runs nothing, so it has no result", n.ID), "what people say goes under decisions")
			continue
		}
		if call := c.standIn(entry.Key.Text); call != "" {
			message := fmt.Sprintf("%s never runs, since the result of %s stands in for the called workflow", entry.Key.Text, call)
			f.Report(entry.Key, message, "keep one")
		}
		for _, result := range c.Steps[entry.Key.Text] {
			result.checkOutputs(f, n)
			for _, field := range result.Source.Entries() {
				if key := field.Key.Text; n != nil && !takes(n, key, result) {
					message := fmt.Sprintf("%s does nothing for %s, whose kind is %s", key, n.ID, n.Form())
					f.Report(field.Key, message, "remove it; a node of a called workflow is named call/node")
				}
			}
		}
	}
	expected := c.Expect.Source
	byNode := slices.Concat(c.Source.Get("decisions").Entries(), expected.Get("attempts").Entries(), expected.Get("nodes").Entries())
	for _, entry := range byNode {
		lookUp(f, w, entry.Key, entry.Key.Text)
	}
	for _, visit := range expected.Get("path").Each() {
		lookUp(f, w, visit, visit.Text)
	}
	for _, entry := range expected.Get("outputs").Entries() {
		if w.Outputs[entry.Key.Text] == nil {
			hint := suggest.Hint(entry.Key.Text, slices.Collect(maps.Keys(w.Outputs)))
			f.Report(entry.Key, fmt.Sprintf("%s has no output %q", w.Name, entry.Key.Text), hint)
		}
	}
}

// standIn returns the call around a node that the case gives a result of its own, if there is one.
func (c *Case) standIn(name string) string {
	for i := range name {
		if name[i] == '/' && c.Steps[name[:i]] != nil {
			return name[:i]
		}
	}
	return ""
}

// checkOutputs reports an unknown output that would be passed over. In a step that succeeds, it fails the step instead.
func (r *Result) checkOutputs(f *yamldoc.File, n *templates.Node) {
	if n == nil || n.RunsPlan() || n.Called == nil && (len(n.Outputs) == 0 || n.Composes() || r.ending() == Ending(templates.Success)) {
		return
	}
	known := slices.Collect(maps.Keys(n.Outputs))
	if n.Called != nil {
		known = slices.Collect(maps.Keys(n.Called.Outputs))
	}
	for _, entry := range r.Source.Get("outputs").Entries() {
		if !slices.Contains(known, entry.Key.Text) {
			f.Report(entry.Key, fmt.Sprintf("%s has no output %q", n.ID, entry.Key.Text), suggest.Hint(entry.Key.Text, known))
		}
	}
}

// takes reports whether a key of a result means something for a node.
func takes(n *templates.Node, key string, result *Result) bool {
	switch {
	case n.AwaitsCallback():
		waitCanEndSo := result.Outcome == "success" || result.Outcome == "timeout"
		return key == "outputs" || key == "takes" || key == "restart" || key == "outcome" && waitCanEndSo
	case n.Called != nil:
		callCanEndSo := result.Outcome == "success" || result.Outcome == "failure" || result.Outcome == ""
		return key == "outputs" || key == "log" || key == "outcome" && callCanEndSo
	case key == "usd" || key == "tokens":
		return n.Kind == templates.KindAgent
	default:
		return !n.Kind.Delivers() || !slices.Contains([]string{"answer", "exit_code", "changes", "deletes", "weakens", "lines"}, key)
	}
}

// lookUp finds a node by its path, and reports a path that names none.
// It returns nil without a report for a step of a plan, which has no name until an agent gives it one.
func lookUp(f *yamldoc.File, w *templates.Workflow, at *yamldoc.Node, name string) *templates.Node {
	id, rest, isNested := strings.Cut(name, "/")
	switch n := w.Nodes[id]; {
	case n == nil:
		f.Report(at, fmt.Sprintf("%s has no node %q", w.Name, id), suggest.Hint(id, templates.IDs(w.Order)))
	case !isNested:
		return n
	case n.Called == nil:
		f.Report(at, id+" calls no workflow", "name the node alone")
	case !n.RunsPlan():
		return lookUp(f, n.Called, at, rest)
	}
	return nil
}
