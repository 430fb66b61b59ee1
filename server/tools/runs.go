package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sluice/engine/auth/access"
	"sluice/engine/diffs"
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

// await returns once a run has ended, or if wanted needs a person, or the time is up.
func (s *Session) await(ctx context.Context, id string, limit time.Duration, orRests bool) error {
	watcher, err := s.Engine.Runs.Watch(ctx, id, "run_finished")
	if err != nil || limit == 0 {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _, err = watcher.Follow(limited, func(flow.Event) error { return nil }, func(bool) bool { return orRests }); limited.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Session) statusOf(ctx context.Context, id string) (status, error) {
	run, err := s.Engine.Runs.Get(ctx, id)
	if err != nil {
		return status{}, err
	}
	site := s.Site()
	answer := status{
		Run: id, Workflow: run.Workflow, Status: run.Status, Finished: run.Status.IsFinal(), Summary: run.Summary, URL: site + "/runs/" + id, Outputs: run.Outputs,
		Active: []step{}, Completed: []step{}, Failed: []step{}, Requests: []request{},
	}
	var divergence string
	if len(run.Requests) > 0 {
		found, err := s.Engine.Diffs.Divergence(ctx, run.Requests[0].Root, 1)
		if err != nil {
			return answer, err
		}
		divergence = cmp.Or(found, &diffs.Divergence{}).Summary
	}
	for _, r := range run.Requests {
		answer.Requests = append(answer.Requests, request{
			ID: r.ID, Node: r.Node, Reason: r.Reason, WaitsFor: r.WaitsFor(), URL: site + "/inbox/" + r.ID,
			Inputs: r.Inputs, Branch: r.Branch, Commit: r.Commit, Note: r.Note, Divergence: divergence,
		})
	}
	logs, err := s.logsOf(ctx, run)
	if err = errors.Join(err, s.sortSteps(ctx, &answer, run, "", innerPath(run))); err != nil {
		return answer, err
	}
	tails := 0
	for _, steps := range [][]step{answer.Failed, answer.Active, answer.Completed} {
		for i := len(steps) - 1; i >= 0 && tails < mostTails && err == nil; i-- {
			if last := slices.IndexFunc(logs, func(log runs.Log) bool { return log.Node == steps[i].Name }); last >= 0 {
				var part logPart
				part, err = s.read(ctx, logs[last], -tailBytes, tailBytes)
				steps[i].LogTail, tails = part.Text, tails+1
			}
		}
	}
	return answer, err
}

// innerPath is what the steps of an inline workflow have in front of the names that the agent gave them.
func innerPath(run *runs.Run) string {
	if run.Draft && run.Workflow == launch.InlineWorkflow {
		return launch.InlineCall + "/"
	}
	return ""
}

// sortSteps lists the nodes that something has happened to, and those of the workflows that they called.
func (s *Session) sortSteps(ctx context.Context, answer *status, run *runs.Run, path, inner string) error {
	for _, id := range run.Order {
		n, list := run.Nodes[id], &answer.Active
		switch n.Status {
		case flow.NodePending, flow.NodeNotReached:
			continue
		case flow.NodeSucceeded, flow.NodeSkipped:
			list = &answer.Completed
		case flow.NodeFailed, flow.NodeRejected, flow.NodeCancelled:
			list = &answer.Failed
		}
		if len(*list) >= mostSteps {
			answer.Omitted++
			continue
		}
		if path+id+"/" != inner || n.Children == nil {
			*list = append(*list, step{Name: strings.TrimPrefix(path+id, inner), Status: n.Status, Reason: n.Reason, ExitCode: n.ExitCode})
		}
		// The items of a fan-out are summed up by their node.
		if len(n.Children) == 0 || n.Items != nil {
			continue
		}
		called, err := s.Engine.Runs.Get(ctx, n.Children[len(n.Children)-1])
		if err == nil {
			err = s.sortSteps(ctx, answer, called, path+id+"/", inner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logsOf lists a run's logs, the latest first.
func (s *Session) logsOf(ctx context.Context, run *runs.Run) ([]runs.Log, error) {
	logs, err := s.Engine.Runs.Logs(ctx, run.ID)
	logs = slices.DeleteFunc(logs, func(log runs.Log) bool { return log.Step == flow.PrepareStep && !run.Setup })
	for i := range logs {
		logs[i].Node = strings.TrimPrefix(logs[i].Node, innerPath(run))
	}
	slices.Reverse(logs)
	return logs, err
}

type logsQuestion struct {
	runChoice
	Step     string `json:"step,omitempty" jsonschema:"A step's name, as check_status gives it. Default: all."`
	MaxBytes int64  `json:"max_bytes,omitempty" jsonschema:"How much to return, from the end. Default: 16384; at most 262144."`
	Offset   *int64 `json:"offset,omitempty" jsonschema:"Reads the step's latest log from this byte on, in place of its end."`
}

type logList struct {
	Logs    []logPart `json:"logs" jsonschema:"One for each attempt, oldest first."`
	Omitted int       `json:"omitted_logs,omitempty" jsonschema:"How many earlier logs did not fit."`
}

type logPart struct {
	Step    string `json:"step"`
	Visit   int    `json:"visit"`
	Attempt int    `json:"attempt"`
	Text    string `json:"text"`
	Offset  int64  `json:"offset" jsonschema:"The byte at which the text starts."`
	End     int64  `json:"end" jsonschema:"The byte at which it ends."`
	Size    int64  `json:"size" jsonschema:"The size of the whole log."`
}

func (s *Session) getLogs(ctx context.Context, in logsQuestion) (logList, error) {
	list, left := logList{Logs: []logPart{}}, cmp.Or(in.MaxBytes, defaultLogBytes)
	id, err := s.run(ctx, in.Run, access.Viewer)
	switch {
	case err != nil:
		return list, err
	case left < 0 || left > mostLogBytes:
		return list, errs.Invalid(fmt.Sprintf("max_bytes must be from 1 to %d", mostLogBytes))
	case in.Offset != nil && (in.Step == "" || *in.Offset < 0):
		return list, errs.Invalid("offset takes a step, and cannot be less than 0")
	}
	run, err := s.Engine.Runs.Get(ctx, id)
	if err != nil {
		return list, err
	}
	logs, err := s.logsOf(ctx, run)
	if logs = slices.DeleteFunc(logs, func(log runs.Log) bool { return !log.IsOf(in.Step) }); len(logs) == 0 && in.Step != "" && err == nil {
		return list, errs.NotFound(fmt.Sprintf("no step %.80q of the run has started; check_status lists those that have", in.Step))
	}
	for i := 0; i < len(logs) && err == nil; i++ {
		if left == 0 || len(list.Logs) == mostSteps || in.Offset != nil && i > 0 {
			list.Omitted = len(logs) - i
			break
		}
		var part logPart
		if part, err = s.read(ctx, logs[i], *cmp.Or(in.Offset, new(-left)), left); part.Size > 0 {
			list.Logs, left = append(list.Logs, part), left-(part.End-part.Offset)
		}
	}
	slices.Reverse(list.Logs)
	return list, err
}

// read returns a part of a log as plain text. A negative offset counts from the end.
func (s *Session) read(ctx context.Context, log runs.Log, offset, length int64) (logPart, error) {
	content, err := s.Engine.Runs.OpenLog(ctx, log, offset, length)
	if err != nil {
		return logPart{}, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if offset < 0 {
		offset = content.Size - content.Length
	}
	return logPart{log.Name(), log.Visit, log.Attempt, ansi.Strip(strings.ToValidUTF8(string(data), "\uFFFD")), offset, offset + content.Length, content.Size}, err
}

type cancellation struct {
	runChoice
	Reason string `json:"reason,omitempty"`
}

func (s *Session) cancelRun(ctx context.Context, in cancellation) (status, error) {
	id, err := s.run(ctx, in.Run, access.Operator)
	if err == nil {
		err = s.Engine.Control.CancelOnce(ctx, id, s.Caller.Person, in.Reason)
	}
	if err == nil {
		err = s.await(ctx, id, 5*time.Second, false)
	}
	if err != nil {
		return status{}, err
	}
	return s.statusOf(ctx, id)
}
