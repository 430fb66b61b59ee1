package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates/yamldoc"
)

// RunSummary is what came of a run, in the terms of an expectation.
type RunSummary struct {
	Status   flow.RunStatus `json:"status,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Path     []string       `json:"path"`
	Requests []Request      `json:"requests"`
	Attempts map[string]int `json:"attempts"`
	Refusals []string       `json:"refusals,omitempty"`

	nodes   map[string]flow.NodeStatus
	outputs expr.Values
}

func courseOf(entries []Entry) RunSummary {
	course := RunSummary{Path: []string{}, Requests: []Request{}, Attempts: map[string]int{}}
	for _, entry := range entries {
		isOwn := entry.Run == entries[0].Run
		switch event := entry.Data.(type) {
		case flow.NodeStarted:
			if isOwn {
				course.Path = append(course.Path, entry.Name)
			}
		case flow.StepStarted:
			course.Attempts[entry.Name]++
		case flow.RequestOpened:
			course.Requests = append(course.Requests, Request{entry.Name, RequestKind(event.Request.Kind), event.Request.Rule})
		case flow.StatusChanged:
			if isOwn {
				course.Status, course.Reason = event.Status, ""
			}
		case flow.RunFinished:
			if isOwn {
				course.Status = event.Status
				course.Reason = entry.Reason
				course.outputs = event.Outputs
			}
		}
	}
	return course
}

func (p *player) course() RunSummary {
	course := courseOf(p.entries)
	course.Refusals, course.nodes = p.refusals, map[string]flow.NodeStatus{}
	for _, r := range p.runs {
		for _, n := range r.Workflow.Order {
			course.nodes[r.path+n.ID] = r.State.Node(n.ID).Status()
		}
	}
	return course
}

func (r Request) String() string {
	if details := strings.Trim(string(r.Kind)+", "+strings.TrimPrefix(r.Rule, string(r.Kind)), ", "); details != "" {
		return r.Node + " (" + details + ")"
	}
	return r.Node
}

func listed[T any](items []T, between string) string {
	if len(items) == 0 {
		return "none"
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, between)
}

// differences words each way in which a run is not as expected.
func (e *Expectation) differences(got RunSummary) (found []string) {
	differs := func(what string, want, got any) {
		found = append(found, difference(what, want, got))
	}
	if !slices.EqualFunc(got.Refusals, e.Refused, strings.Contains) {
		differs("refused", listed(e.Refused, "; "), listed(got.Refusals, "; "))
	}
	if got.Status == "" && found != nil {
		return found
	}
	if got.Status == "" && e.Has("status") {
		return []string{fmt.Sprintf("status: expected %s, but the run does not start", e.Status)}
	}
	if e.Has("status") && got.Status != e.Status {
		differs("status", e.Status, strings.TrimSuffix(fmt.Sprintf("%s: %s", got.Status, got.Reason), ": "))
	} else if !strings.Contains(got.Reason, e.Reason) {
		differs("reason", fmt.Sprintf("%q in it", e.Reason), fmt.Sprintf("%q", got.Reason))
	}
	if e.Has("path") && !slices.Equal(got.Path, e.Path) {
		differs("path", listed(e.Path, " → "), listed(got.Path, " → "))
	}
	fits := func(got Request, want *Request) bool {
		return got.Node == want.Node && (want.Kind == "" || got.Kind == want.Kind) && (want.Rule == "" || got.Rule == want.Rule)
	}
	if e.Has("requests") && !slices.EqualFunc(got.Requests, e.Requests, fits) {
		differs("requests", listed(e.Requests, ", "), listed(got.Requests, ", "))
	}
	return slices.Concat(found, e.nodeDifferences(got), e.outputDifferences(got))
}

func difference(what string, want, got any) string {
	return fmt.Sprintf("%s: expected %v, got %v", what, want, got)
}

func (e *Expectation) nodeDifferences(got RunSummary) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(e.Attempts)) {
		if got.Attempts[name] != e.Attempts[name] {
			found = append(found, difference("attempts of "+name, e.Attempts[name], got.Attempts[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Nodes)) {
		status, hasRun := got.nodes[name]
		if !hasRun {
			status = flow.NodeNotReached
		}
		if status != flow.NodeStatus(e.Nodes[name]) {
			found = append(found, difference("node "+name, e.Nodes[name], status))
		}
	}
	return found
}

func (e *Expectation) outputDifferences(got RunSummary) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(e.Outputs)) {
		want := e.Outputs[name].Source
		wantText := expr.Text(want.Value())
		if value, has := got.outputs[name]; !has {
			found = append(found, difference("output "+name, wantText, "none"))
		} else if text := expr.Text(value); text != wantText && (want.Kind != yamldoc.Scalar || text != want.Text) {
			found = append(found, difference("output "+name, wantText, text))
		}
	}
	return found
}
