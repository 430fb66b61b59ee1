package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/runs"
)

// An answer goes into a model's context, so each is bounded.
const (
	longestWait     = 50 // Seconds. Clients give up on a call after a minute.
	mostSteps       = 200
	mostTails       = 8
	tailBytes       = 2 << 10
	defaultLogBytes = 16 << 10
	mostLogBytes    = 256 << 10
)

type runChoice struct {
	Run string `json:"run" jsonschema:"The run's id."`
}

type statusQuestion struct {
	runChoice
	Wait int `json:"wait_seconds,omitempty" jsonschema:"Waits up to this long, at most 50, for the run to end or to need a person."`
}

type status struct {
	Run      string         `json:"run"`
	Workflow string         `json:"workflow"`
	Status   flow.RunStatus `json:"status"`
	Finished bool           `json:"finished"`
	Summary  string         `json:"summary"`
	URL      string         `json:"url"`
	Outputs  map[string]any `json:"outputs,omitempty"`

	Active    []step    `json:"active_steps"`
	Completed []step    `json:"completed_steps"`
	Failed    []step    `json:"failed_steps"`
	Omitted   int       `json:"omitted_steps,omitempty" jsonschema:"How many more there are than are listed."`
	Requests  []request `json:"requests" jsonschema:"What waits for a person, who decides at its url."`
}

type step struct {
	Name     string          `json:"name"`
	Status   flow.NodeStatus `json:"status"`
	Reason   string          `json:"reason,omitempty"`
	ExitCode *int            `json:"exit_code,omitempty"`
	LogTail  string          `json:"log_tail,omitempty"`

	ReusedFrom  string            `json:"reused_from,omitempty" jsonschema:"The run whose result it took over, so that it did not run."`
	WhyRan      string            `json:"why_ran,omitempty" jsonschema:"Why a step with sources could reuse no result."`
	FailedTests []flow.TestResult `json:"failed_tests,omitempty" jsonschema:"The first tests that failed. An answer has at most ten."`
}

type request struct {
	ID       string `json:"id"`
	Node     string `json:"node"`
	Reason   string `json:"reason"`
	WaitsFor string `json:"waits_for"`
	URL      string `json:"url"`

	Inputs     map[string]any `json:"inputs,omitempty"`
	Branch     string         `json:"branch,omitempty"`
	Commit     string         `json:"commit,omitempty"`
	Note       string         `json:"note,omitempty"`
	Divergence string         `json:"divergence,omitempty" jsonschema:"How that commit stands to the tracked branch."`
}

func (s *Session) checkStatus(ctx context.Context, in statusQuestion) (status, error) {
	id, err := s.run(ctx, in.Run, access.Viewer)
	if err != nil {
		return status{}, err
	}
	if in.Wait < 0 || in.Wait > longestWait {
		return status{}, errs.Invalid(fmt.Sprintf("wait_seconds must be from 0 to %d", longestWait))
	}
	if err := s.await(ctx, id, time.Duration(in.Wait)*time.Second, true); err != nil {
		return status{}, err
	}
	return s.statusOf(ctx, id)
}

// await returns once a run has ended or the time is up. With orAtRest, it also returns once the run needs a person.
func (s *Session) await(ctx context.Context, id string, limit time.Duration, orAtRest bool) error {
	watcher, err := s.Engine.Runs.Watch(ctx, id, "run_finished")
	if err != nil || limit == 0 {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ignoreEvent := func(flow.Event) error { return nil }
	_, err = watcher.Follow(limited, ignoreEvent, func(bool) bool { return orAtRest })
	if limited.Err() != nil {
		// It is no error that the time is up, unless the whole call has ended.
		return context.Cause(ctx)
	}
	return err
}

func (s *Session) statusOf(ctx context.Context, id string) (status, error) {
	run, err := s.Engine.Runs.Get(ctx, id)
	if err != nil {
		return status{}, err
	}
	requests, err := s.requestsOf(ctx, run)
	if err != nil {
		return status{}, err
	}
	answer := status{
		Run:       id,
		Workflow:  run.Workflow,
		Status:    run.Status,
		Finished:  run.Status.IsFinal(),
		Summary:   run.Summary,
		URL:       s.Site() + "/runs/" + id,
		Outputs:   run.Outputs,
		Active:    []step{},
		Completed: []step{},
		Failed:    []step{},
		Requests:  requests,
	}
	if err := s.addSteps(ctx, &answer, run, "", inlinePrefix(run)); err != nil {
		return status{}, err
	}
	if err := s.addLogTails(ctx, &answer, run); err != nil {
		return status{}, err
	}
	return answer, nil
}

func (s *Session) requestsOf(ctx context.Context, run *runs.Run) ([]request, error) {
	requests := []request{}
	if len(run.Requests) == 0 {
		return requests, nil
	}
	found, err := s.Engine.Diffs.Divergence(ctx, run.Requests[0].Root, 1)
	if err != nil {
		return nil, err
	}
	var divergence string
	if found != nil {
		divergence = found.Summary
	}
	site := s.Site()
	for _, r := range run.Requests {
		requests = append(requests, request{
			ID:         r.ID,
			Node:       r.Node,
			Reason:     r.Reason,
			WaitsFor:   r.WaitsFor(),
			URL:        site + "/inbox/" + r.ID,
			Inputs:     r.Inputs,
			Branch:     r.Branch,
			Commit:     r.Commit,
			Note:       r.Note,
			Divergence: divergence,
		})
	}
	return requests, nil
}

// addLogTails gives up to mostTails steps the end of their latest log. Failed steps come first, and later steps before earlier ones.
func (s *Session) addLogTails(ctx context.Context, answer *status, run *runs.Run) error {
	logs, err := s.logsOf(ctx, run, "")
	if err != nil {
		return err
	}
	tails := 0
	for _, steps := range [][]step{answer.Failed, answer.Active, answer.Completed} {
		for i := range slices.Backward(steps) {
			if tails == mostTails {
				return nil
			}
			latest := slices.IndexFunc(logs, func(log runs.Log) bool { return log.Node == steps[i].Name })
			if latest < 0 {
				continue
			}
			part, err := s.readLog(ctx, logs[latest], -tailBytes, tailBytes)
			if err != nil {
				return err
			}
			steps[i].LogTail = part.Text
			tails++
		}
	}
	return nil
}

// inlinePrefix returns what the steps of an inline workflow have in front of the names that the agent gave them.
func inlinePrefix(run *runs.Run) string {
	if run.Draft && run.Workflow == launch.InlineWorkflow {
		return launch.InlineCall + "/"
	}
	return ""
}

// listFor returns the list in which a node belongs, or nil if nothing has happened to the node.
func (answer *status) listFor(node flow.NodeStatus) *[]step {
	switch node {
	case flow.NodeRunning, flow.NodeWaiting, flow.NodeInterrupted:
		return &answer.Active
	case flow.NodeSucceeded, flow.NodeSkipped:
		return &answer.Completed
	case flow.NodeFailed, flow.NodeRejected, flow.NodeCancelled:
		return &answer.Failed
	case flow.NodePending, flow.NodeNotReached:
	}
	return nil
}

// testsFor returns as many of a node's failed tests as the answer has room for. Those of a call are listed with the steps that it called.
func (answer *status) testsFor(n *runs.Node) []flow.TestResult {
	if n.Status != flow.NodeFailed || len(n.Children) > 0 && n.Items == nil {
		return nil
	}
	room := flow.MostFailedTests
	for _, listed := range answer.Failed {
		room -= len(listed.FailedTests)
	}
	return n.FailedTests[:min(len(n.FailedTests), room)]
}

// addSteps lists the nodes that something has happened to, and the nodes of the workflows that they called.
// path leads to the run from the outermost run. hiddenPrefix is cut off each name.
func (s *Session) addSteps(ctx context.Context, answer *status, run *runs.Run, path, hiddenPrefix string) error {
	for _, id := range run.Order {
		n := run.Nodes[id]
		list := answer.listFor(n.Status)
		if list == nil {
			continue
		}
		if len(*list) >= mostSteps {
			answer.Omitted++
			continue
		}
		// The node that calls an inline workflow is Sluice's own, so the agent sees only what it called.
		hasCalledInline := path+id+"/" == hiddenPrefix && n.Children != nil
		if !hasCalledInline {
			*list = append(*list, step{
				Name:        strings.TrimPrefix(path+id, hiddenPrefix),
				Status:      n.Status,
				Reason:      n.Reason,
				ExitCode:    n.ExitCode,
				ReusedFrom:  n.ReusedFrom,
				WhyRan:      n.WhyRan,
				FailedTests: answer.testsFor(n),
			})
		}
		// The items of a fan-out are summed up by their node.
		if len(n.Children) == 0 || n.Items != nil {
			continue
		}
		called, err := s.Engine.Runs.Get(ctx, n.Children[len(n.Children)-1])
		if err != nil {
			return err
		}
		if err := s.addSteps(ctx, answer, called, path+id+"/", hiddenPrefix); err != nil {
			return err
		}
	}
	return nil
}

type cancellation struct {
	runChoice
	Reason string `json:"reason,omitempty"`
}

func (s *Session) cancelRun(ctx context.Context, in cancellation) (status, error) {
	id, err := s.run(ctx, in.Run, access.Operator)
	if err != nil {
		return status{}, err
	}
	if err := s.Engine.Control.CancelOnce(ctx, id, s.Caller.Person, in.Reason); err != nil {
		return status{}, err
	}
	if err := s.await(ctx, id, 5*time.Second, false); err != nil {
		return status{}, err
	}
	return s.statusOf(ctx, id)
}
