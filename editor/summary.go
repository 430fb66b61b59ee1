package editor

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Line is one thing that a change does, starting with a verb. It is serious if it takes a safeguard away.
type Line struct {
	Text    string `json:"text"`
	Serious bool   `json:"serious"`
}

type summary []Line

func (s *summary) say(serious bool, format string, args ...any) {
	*s = append(*s, Line{fmt.Sprintf(format, args...), serious})
}

func summarize(kind Kind, before, after version, from, to string, files []string, names map[string]string) []Line {
	s, name := summary{}, templates.NameOf(to)
	switch {
	case len(files) == 0:
		return s
	case !after.exists:
		s.say(kind != Workflow, "deletes the %s %s", kind, templates.NameOf(from))
		return s
	case !before.exists:
		s.say(false, "creates the %s %s", kind, name)
	case from != to:
		s.say(false, "renames the %s %s to %s", kind, templates.NameOf(from), name)
	}
	switch kind {
	case Workflow:
		s.workflow(before, after, names)
	case Policy:
		s.rules(before.root(), after.root(), "rule")
		s.rules(before.root(), after.root(), "invariant")
		oldWindows := before.root().Get("windows")
		s.keys(oldWindows, after.root().Get("windows"), "the windows", func(name string) bool { return oldWindows.Get(name) != nil })
	case Project:
		s.keys(before.root(), after.root(), "the project", func(key string) bool { return key != "setup" && key != "copy" })
	}
	if kind == Workflow && before.exists {
		s.followers(files, from, to)
	}
	if len(s) == 0 && slices.Contains(files, to) {
		s.say(false, "changes comments or formatting only")
	} else if len(s) == 0 {
		s.say(false, "moves nodes in the drawing")
	}
	// What matters most comes first, after what happens to the file.
	slices.SortStableFunc(s[min(1, len(s)):], bySeriousness)
	if before.exists && from == to {
		slices.SortStableFunc(s, bySeriousness)
	}
	return s
}

// followers names the other files that change because they refer to a renamed workflow or node.
func (s *summary) followers(files []string, from, to string) {
	words := map[string]string{templates.WorkflowsDir: "the call in", templates.TestsDir: "the test", templates.PoliciesDir: "the policy"}
	for _, file := range files {
		isMovedAway := from != to && templates.NameOf(file) == templates.NameOf(from) && path.Dir(file) != templates.PoliciesDir
		if noun := words[path.Dir(file)]; noun != "" && file != to && !isMovedAway {
			s.say(false, "updates %s %s", noun, templates.NameOf(file))
		}
	}
}

func bySeriousness(a, b Line) int {
	rank := map[bool]int{true: 0, false: 1}
	return rank[a.Serious] - rank[b.Serious]
}

func brief(v *splice.Value) string {
	text := strings.Join(namesIn(v), ", ")
	isSimple := v.Kind != yamldoc.Map && !slices.ContainsFunc(v.Items, func(item *splice.Value) bool { return item.Kind > yamldoc.Scalar })
	if !isSimple || len(text) > 40 || strings.Contains(text, "\n") {
		return ""
	}
	return text
}

// keys says how the keys of a map differ, but for those to skip.
func (s *summary) keys(before, after *splice.Value, owner string, isSafeguard func(key string) bool, skip ...string) {
	for _, field := range slices.Concat(after.Entries(), before.Entries()) {
		key := field.Key.Text
		old, value := before.Get(key), after.Get(key)
		if slices.Contains(skip, key) || splice.Equal(old, value) {
			continue
		}
		skip = append(skip, key)
		noun := cmp.Or(keyNouns[key], key)
		switch {
		case value == nil:
			s.say(isSafeguard(key), "removes %s from %s", noun, owner)
		case brief(value) == "" || old != nil && brief(old) == "":
			s.say(isSafeguard(key), "changes %s of %s", noun, owner)
		case old == nil:
			s.say(isSafeguard(key), "sets %s of %s to %s", noun, owner, brief(value))
		default:
			s.say(isSafeguard(key), "changes %s of %s from %s to %s", noun, owner, brief(old), brief(value))
		}
	}
}

// keyNouns words the keys that would not read as nouns in a sentence.
var keyNouns = map[string]string{
	"if": "the condition", "when": "the condition", "then": "the verdict", "with": "the arguments", "needs": "the needs",
	"transitions": "the transitions", "for_each": "the items", "on_top_of": "the base", "from": "the start", "to": "the end",
}

// rules compares the rules, or the invariants.
func (s *summary) rules(before, after *splice.Value, noun string) {
	find := func(root *splice.Value, name string) *splice.Value {
		rules := root.Get(noun + "s").Each()
		if i := slices.IndexFunc(rules, func(rule *splice.Value) bool { return textOf(rule, "name") == name }); i >= 0 {
			return rules[i]
		}
		return nil
	}
	for _, rule := range before.Get(noun + "s").Each() {
		if name := textOf(rule, "name"); find(after, name) == nil {
			s.say(textOf(rule, "then") != string(policies.Allow), "removes the %s %s", noun, name)
		} else {
			s.keys(rule, find(after, name), "the "+noun+" "+name, func(key string) bool { return key != "reason" })
		}
	}
	for _, rule := range after.Get(noun + "s").Each() {
		if name, then := textOf(rule, "name"), textOf(rule, "then"); find(before, name) == nil && then == "" {
			s.say(false, "adds the %s %s", noun, name)
		} else if find(before, name) == nil {
			s.say(then == string(policies.Allow), "adds the rule %s, which says %s", name, then)
		}
	}
}

func textOf(m *splice.Value, key string) string { return cmp.Or(m.Get(key), splice.Plain("")).Text }

// triggers says which of a workflow's triggers differ.
func (s *summary) triggers(before, after *splice.Value) {
	var seen []string
	for _, field := range slices.Concat(after.Entries(), before.Entries()) {
		key := field.Key.Text
		if slices.Contains(seen, key) || splice.Equal(before.Get(key), after.Get(key)) {
			continue
		}
		seen = append(seen, key)
		verb := "changes"
		if before.Get(key) == nil {
			verb = "adds"
		} else if after.Get(key) == nil {
			verb = "removes"
		}
		s.say(false, "%s the %s trigger", verb, strings.ReplaceAll(key, "_", " "))
	}
}

func (s *summary) workflow(before, after version, names map[string]string) {
	if before.doc == nil || after.doc == nil {
		s.say(false, "changes text that is not YAML")
		return
	}
	oldRoot := newRenamer(names).workflow(before.root())
	s.nodes(groupVersions{before: before.root(), renamed: oldRoot, after: after.root()}, names)
	if before.exists {
		s.keys(oldRoot, after.root(), "the workflow", func(key string) bool { return key == "budget" && oldRoot.Get(key) != nil }, "nodes", "on")
		s.triggers(oldRoot.Get("on"), after.root().Get("on"))
		s.safeguards(before, after, names)
	}
}

// groupVersions is a workflow, or one of its groups, at both sides of a change.
type groupVersions struct {
	// oldAddress and address are "" for the workflow.
	oldAddress, address string
	// renamed is before with the change's renames made.
	before, renamed, after *splice.Value
}

// nodes says how the nodes of a workflow or a group differ. names holds the new names by the old addresses.
func (s *summary) nodes(g groupVersions, names map[string]string) {
	old, now := nodesOf(g.renamed), nodesOf(g.after)
	renames := renamesIn(g.oldAddress, names)
	oldNames := map[string]string{}
	for _, field := range g.before.Get("nodes").Entries() {
		id := field.Key.Text
		oldNames[cmp.Or(renames[id], id)] = id
		if has(renames, id) {
			s.say(false, "renames node %s to %s", joinAddress(g.address, id), renames[id])
		} else if now[id] == nil {
			s.say(isGate(field.Value), "removes node %s", joinAddress(g.address, id))
		}
	}
	for _, field := range g.after.Get("nodes").Entries() {
		if old[field.Key.Text] == nil {
			s.say(false, "adds node %s", joinAddress(g.address, field.Key.Text))
		}
	}
	for _, field := range g.after.Get("nodes").Entries() {
		id, node := field.Key.Text, field.Value
		if old[id] == nil {
			continue
		}
		address := joinAddress(g.address, id)
		s.keys(old[id], node, address, func(key string) bool { return isSeriousChange(old[id], node, key) }, "nodes")
		s.nodes(groupVersions{
			oldAddress: joinAddress(g.oldAddress, oldNames[id]),
			address:    address,
			before:     g.before.Get("nodes").Get(oldNames[id]),
			renamed:    old[id],
			after:      node,
		}, names)
	}
}

// isGate reports whether a node is an approval or a check, or a group that holds one.
func isGate(node *splice.Value) bool {
	holdsGate := slices.ContainsFunc(node.Get("nodes").Entries(), func(inner yamldoc.Field) bool { return isGate(inner.Value) })
	return holdsGate || node.Get("approval") != nil || node.Get("check") != nil
}

// isSeriousChange reports whether a change to one key of a node could widen what the node may do, or weaken a gate.
func isSeriousChange(before, after *splice.Value, key string) bool {
	switch key {
	case "workflow", "merge", "pull_request", "sandbox", "secrets":
		return true
	case "budget", "preconditions":
		return before.Get(key) != nil
	case "if", "optional", "approvers", "quorum", "report", "check", "matrix", "dir":
		return isGate(before)
	case "approval":
		return after.Get(key) == nil
	case "self_approval":
		return textOf(after, key) != "false"
	default:
		return false
	}
}
