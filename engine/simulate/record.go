package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// History is a real run.
type History struct {
	Version *pin.Version
	// Events returns the log of the run, or of one that it called.
	Events func(run string) ([]flow.Event, error)
	// Diff compares two of its trees.
	Diff func(from, to string) (policies.Change, error)
	// Pushed lists the files that the push which started it changed.
	Pushed []string
}

// fields is a YAML map that keeps its order.
type fields []field

type field struct {
	key   string
	value any
}

func (f *fields) add(key string, value any, isWanted bool) {
	if isWanted {
		*f = append(*f, field{key, value})
	}
}

// lists holds what a case says of each node, in the order in which they first come up.
type lists struct {
	names []string
	items map[string][]fields
}

func (l *lists) add(name string, item fields) {
	if l.items[name] == nil {
		l.names = append(l.names, name)
	}
	l.items[name] = append(l.items[name], item)
}

// unplayedTroubles end an attempt for reasons that a case cannot give: a quota, or what became of a branch.
var unplayedTroubles = []flow.FailureClass{flow.FailureQuota, flow.FailureBlocked, flow.FailureRebuild}

// recording gathers a case from a run's events.
type recording struct {
	History
	entries          []Entry
	steps, decisions lists
	origin           flow.Origin
	resumes          int
	resumeFrom       string
	cancelledAt      time.Time
}

// Record writes a test file that plays a run again and expects the same. It reports whether the case passes on the run's own version.
func Record(history History, id string) (text string, passes bool, err error) {
	r := &recording{History: history, steps: lists{items: map[string][]fields{}}, decisions: lists{items: map[string][]fields{}}}
	if err := r.read(id, "", ""); err != nil {
		return "", false, err
	}
	slices.SortStableFunc(r.entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	want := courseOf(r.entries)
	// Times are noise in a case, unless they decide something.
	for _, isTimed := range []bool{false, true} {
		text = r.write(want, isTimed)
		got, err := r.replay(text)
		if err != nil || got.Passed {
			return text, got.Passed, err
		}
		if !isTimed || !isShuffled(got.Path, want.Path) || !isShuffled(got.Requests, want.Requests) {
			continue
		}
		// Steps that ran side by side can end in either order.
		want.Path, want.Requests = got.Path, got.Requests
		text = r.write(want, isTimed)
		got, err = r.replay(text)
		return text, got.Passed, err
	}
	return text, false, nil
}

func isShuffled[T any](a, b []T) bool {
	sorted := func(items []T) []string { return slices.Sorted(strings.SplitSeq(listed(items, "\n"), "\n")) }
	return slices.Equal(sorted(a), sorted(b))
}

func (r *recording) replay(text string) (CaseReport, error) {
	const name = "recorded.yaml"
	report, err := Test(templates.Overlay{Source: r.Version.Files, Files: map[string][]byte{name: []byte(text)}}, []string{name}, false)
	if err != nil {
		return CaseReport{}, err
	}
	return report.Cases[0], nil
}

// read records a run, and the runs that it has called.
func (r *recording) read(id, path, itemPath string) error {
	events, err := r.Events(id)
	if err != nil {
		return err
	}
	origin := events[0].Data.(flow.RunStarted).Origin
	definition, err := r.Version.DefinitionOf(&origin)
	if err != nil {
		return err
	}
	if path == "" {
		r.origin = origin
	}
	starts := map[int]flow.Event{}
	interrupted := map[int]bool{}
	opened := map[string]time.Time{}
	called := map[string]bool{}
	waiting := map[string]time.Time{}
	for i := 0; i < len(events) && err == nil; i++ {
		e, n := events[i], definition.Workflow.Nodes[events[i].Node]
		r.entries = append(r.entries, Entry{e, path + e.Node, definition.Workflow})
		switch event := e.Data.(type) {
		case flow.StepStarted:
			starts[e.Seq] = e
			if event.Child != "" && !called[event.Child] {
				called[event.Child] = true
				err = r.read(event.Child, path+e.Node+"/", itemPath+flow.StepName(e.Node, event.Label)+"/")
			}
		case flow.StepEnded:
			isPlayable := !slices.Contains(unplayedTroubles, event.Result.FailureClass)
			// A step that was interrupted has its result already. What ends it is a person's decision.
			if event.Child == "" && !interrupted[event.Step] && isPlayable {
				err = r.addResult(n, itemPath, starts[event.Step], e.Time, event)
			}
		case flow.StepInterrupted:
			interrupted[event.Step] = true
			ended := flow.StepEnded{Result: flow.Result{Outcome: templates.Outcome(Interrupted)}}
			err = r.addResult(n, itemPath, starts[event.Step], e.Time, ended)
		case flow.RunResumed:
			if event.Reopened && path == "" {
				r.resumes++
				r.resumeFrom = cmp.Or(event.From, r.resumeFrom)
			}
		case flow.RunEnding:
			if event.Status == flow.Cancelled && path == "" {
				r.cancelledAt = cmp.Or(r.cancelledAt, e.Time)
			}
		case flow.WaitStarted, flow.NodeFinished:
			r.addCallback(n, itemPath+e.Node, e, waiting)
		default:
			r.addDecision(path+e.Node, e, opened)
		}
	}
	return err
}

// addDecision records an event that answers a request or lets it expire. It keeps in opened when each request was opened.
func (r *recording) addDecision(name string, e flow.Event, opened map[string]time.Time) {
	switch event := e.Data.(type) {
	case flow.RequestOpened:
		opened[event.Request.ID] = e.Time
	case flow.RequestAnswered:
		decision := fields{{"choice", event.Choice}, {"by", e.Actor}}
		decision.add("groups", event.Groups, event.Groups != nil)
		decision.add("comment", event.Comment, event.Comment != "")
		decision.add("outputs", event.Outputs, event.Outputs != nil)
		waited := templates.Duration(e.Time.Sub(opened[event.Request]))
		r.decisions.add(name, append(decision, field{"after", waited}))
	case flow.RequestClosed:
		if event.State == flow.RequestExpired {
			r.decisions.add(name, fields{{"choice", Expire}})
		}
	}
}

func (r *recording) addResult(n *templates.Node, itemPath string, start flow.Event, end time.Time, ended flow.StepEnded) error {
	started, actual := start.Data.(flow.StepStarted), ended.Result
	// A step that was stopped would have run on.
	result := fields{{"outcome", cmp.Or(actual.Outcome, templates.Timeout)}}
	if actual.ExitCode != nil && actual.Outcome == templates.Failure && *actual.ExitCode != 1 && !n.Kind.Delivers() {
		result.add("exit_code", *actual.ExitCode, true)
	}
	outputs := recordedOutputs(n, actual.Outputs)
	result.add("outputs", outputs, len(outputs) > 0)
	result.add("log", actual.Log, n.LogIsRead && actual.Log != "")
	var change policies.Change
	if from, to := started.Tree, ended.After.Tree; from != to && from != "" && to != "" && (n.Kind.Builds() || n.IsWritingAgent()) {
		var err error
		if change, err = r.Diff(from, to); err != nil {
			return err
		}
	}
	written := slices.DeleteFunc(slices.Clone(change.Files), func(file string) bool { return slices.Contains(change.Deleted, file) })
	result.add("changes", append([]string{}, written...), len(written) > 0 || n.IsWritingAgent())
	result.add("deletes", change.Deleted, change.Deleted != nil)
	result.add("weakens", change.WeakenedTests, len(change.WeakenedTests) > 0)
	result.add("lines", change.Lines, change.Lines != len(change.Files))
	result.add("usd", actual.Spend.USD, actual.Spend.USD > 0)
	result.add("tokens", actual.Spend.Tokens, actual.Spend.Tokens > 0)
	result.add("takes", templates.Duration(end.Sub(start.Time)), actual.Outcome != "" && actual.Outcome != templates.Timeout)
	r.steps.add(itemPath+flow.StepName(n.ID, started.Label), result)
	return nil
}

// recordedOutputs returns what the step itself gave.
func recordedOutputs(n *templates.Node, actual expr.Values) expr.Values {
	outputs := maps.Clone(actual)
	if questions, _ := outputs[templates.OpenQuestions].([]any); len(questions) == 0 && n.Kind == templates.KindAgent {
		delete(outputs, templates.OpenQuestions)
	}
	if !n.Composes() || outputs[templates.PlanValue] == nil {
		return outputs
	}
	steps := []any{}
	for _, entry := range yamldoc.Parse("", []byte(expr.Text(outputs[templates.PlanValue]))).Root.Get("nodes").Entries() {
		step := entry.Value.Value().(map[string]any)
		step["id"], steps = entry.Key.Text, append(steps, step)
	}
	maps.DeleteFunc(outputs, func(name string, _ any) bool { return n.Outputs[name] == nil })
	outputs["steps"] = steps
	return outputs
}

func (r *recording) write(want RunSummary, isTimed bool) string {
	origin, start := &r.origin, r.entries[0].Time
	pull := cmp.Or(origin.PullRequest, &flow.PullRequest{})
	var setting, c fields
	setting.add("actor", origin.Actor, true)
	setting.add("branch", origin.Branch, origin.Branch != origin.TrackedBranch && origin.Branch != "")
	setting.add("tracked_branch", origin.TrackedBranch, origin.TrackedBranch != "main" && origin.TrackedBranch != "")
	setting.add("tag", origin.Tag, origin.Tag != "")
	setting.add("base", origin.Base, origin.Base != "")
	setting.add("pushed", r.Pushed, len(r.Pushed) > 0)
	setting.add("scheduled_at", origin.Values()["scheduled_at"], !origin.ScheduledAt.IsZero())
	setting.add("meta", origin.Meta, origin.Meta != "")
	setting.add("pull_request", pull.Number, pull.Number != 0)
	setting.add("fork", true, pull.IsFork)
	c.add("inputs", origin.Inputs, len(origin.Inputs) > 0)
	c.add("mode", origin.Floor, origin.Floor != "")
	c.add("at", start.Format("2006-01-02T15:04:05.999Z07:00"), true)
	c.add("run", setting, true)
	c.add("resumes", r.resumes, r.resumes > 0)
	c.add("resume_from", r.resumeFrom, r.resumeFrom != "")
	c.add("cancel_after", templates.Duration(r.cancelledAt.Sub(start)), !r.cancelledAt.IsZero())

	var out strings.Builder
	block := func(margin string, all fields) {
		for _, f := range all {
			fmt.Fprintf(&out, "%s%s: %s\n", margin, spelled(f.key), spelled(f.value))
		}
	}
	fmt.Fprintf(&out, "workflow: %s\ncases:\n  - name: run %s\n", spelled(origin.Workflow), origin.ID)
	block("    ", c)
	for _, section := range []field{{"steps", r.steps.shortened(isTimed)}, {"decisions", r.decisions.shortened(isTimed)}} {
		if all := section.value.(fields); len(all) > 0 {
			fmt.Fprintf(&out, "    %s:\n", section.key)
			block("      ", all)
		}
	}
	requests := []any{}
	for _, request := range want.Requests {
		requests = append(requests, fields{{"node", request.Node}, {"rule", request.Rule}})
	}
	out.WriteString("    expect:\n")
	block("      ", fields{{"status", want.Status}, {"path", want.Path}, {"requests", requests}, {"attempts", want.Attempts}})
	return out.String()
}

// shortened leaves out what goes without saying.
func (l lists) shortened(isTimed bool) (all fields) {
	for _, name := range l.names {
		var items []any
		for _, item := range l.items[name] {
			item = slices.DeleteFunc(slices.Clone(item), func(f field) bool { return !isTimed && (f.key == "takes" || f.key == "after") })
			if len(item) == 1 {
				items = append(items, item[0].value)
			} else {
				items = append(items, slices.DeleteFunc(item, func(f field) bool { return f.key == "outcome" && f.value == templates.Success }))
			}
		}
		isPlain := !slices.ContainsFunc(items, func(item any) bool { return spelled(item) != string(templates.Success) })
		if len(items) == 1 {
			all.add(name, items[0], !isPlain)
		} else {
			all.add(name, items, !isPlain)
		}
	}
	return all
}

var (
	plainText    = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	reservedText = regexp.MustCompile(`(?i)^(true|false|null)$`)
)

// spelled writes a value as YAML on one line. JSON is YAML, so all that is not plainly a word goes as that.
func spelled(value any) string {
	var words []string
	switch value := value.(type) {
	case fields:
		for _, f := range value {
			words = append(words, spelled(f.key)+": "+spelled(f.value))
		}
		return "{" + strings.Join(words, ", ") + "}"
	case []any:
		for _, item := range value {
			words = append(words, spelled(item))
		}
		return "[" + strings.Join(words, ", ") + "]"
	case map[string]any:
		var all fields
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all.add(key, value[key], true)
		}
		return spelled(all)
	case templates.Duration:
		return value.String()
	case string:
		if plainText.MatchString(value) && !reservedText.MatchString(value) {
			return value
		}
		quoted := expr.Text([]any{value})
		return quoted[1 : len(quoted)-1]
	case nil:
		return "null"
	case bool, int, float64:
		return expr.Text(value)
	default:
		quoted := expr.Text([]any{value})
		plain, _ := expr.ParseJSON([]byte(quoted)) // It has just been written.
		return spelled(plain.([]any)[0])
	}
}
