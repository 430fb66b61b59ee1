package tools

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/runs"
)

type logsQuestion struct {
	runChoice
	Step     string `json:"step,omitempty" jsonschema:"A step's name, as check_status gives it. Default: all."`
	Service  string `json:"service,omitempty" jsonschema:"The name of a service, for its logs in place of those of the steps."`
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
	id, err := s.run(ctx, in.Run, access.Viewer)
	if err != nil {
		return logList{}, err
	}
	if in.MaxBytes < 0 || in.MaxBytes > mostLogBytes {
		return logList{}, errs.Invalidf("max_bytes must be from 1 to %d", mostLogBytes)
	}
	if in.Offset != nil && (in.Step == "" || *in.Offset < 0) {
		return logList{}, errs.Invalid("offset takes a step, and cannot be less than 0")
	}
	run, err := s.Engine.Runs.Get(ctx, id)
	if err != nil {
		return logList{}, err
	}
	logs, err := s.logsOf(ctx, run, in.Service)
	if err != nil {
		return logList{}, err
	}
	logs = slices.DeleteFunc(logs, func(log runs.Log) bool { return !log.IsOf(in.Step) })
	if len(logs) == 0 && in.Service != "" {
		return logList{}, errs.NotFoundf("no service %.80q has started there", in.Service)
	}
	if len(logs) == 0 && in.Step != "" {
		return logList{}, errs.NotFoundf("no step %.80q of the run has started; check_status lists those that have", in.Step)
	}
	return s.readLatest(ctx, logs, in.Offset, cmp.Or(in.MaxBytes, defaultLogBytes))
}

// readLatest reads the ends of logs, which come latest first, until it has maxBytes. With an offset, it reads only the latest log.
func (s *Session) readLatest(ctx context.Context, logs []runs.Log, offset *int64, maxBytes int64) (logList, error) {
	list := logList{Logs: []logPart{}}
	left := maxBytes
	for i, log := range logs {
		isFull := left == 0 || len(list.Logs) == mostSteps
		if isFull || offset != nil && i > 0 {
			list.Omitted = len(logs) - i
			break
		}
		start := -left
		if offset != nil {
			start = *offset
		}
		part, err := s.readLog(ctx, log, start, left)
		if err != nil {
			return logList{}, err
		}
		if part.Size > 0 {
			list.Logs = append(list.Logs, part)
			left -= part.End - part.Offset
		}
	}
	slices.Reverse(list.Logs)
	return list, nil
}

// logsOf lists the logs of a run's steps, or of one of its services, the latest first.
func (s *Session) logsOf(ctx context.Context, run *runs.Run, service string) ([]runs.Log, error) {
	logs, err := s.Engine.Runs.Logs(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	logs = slices.DeleteFunc(logs, func(log runs.Log) bool { return log.Service != service || log.Step == flow.PrepareStep && !run.Setup })
	for i := range logs {
		logs[i].Node = strings.TrimPrefix(logs[i].Node, inlinePrefix(run))
	}
	slices.Reverse(logs)
	return logs, nil
}

// readLog returns a part of a log as plain text. A negative offset counts from the end.
func (s *Session) readLog(ctx context.Context, log runs.Log, offset, length int64) (logPart, error) {
	content, err := s.Engine.Runs.OpenLog(ctx, log, offset, length)
	if err != nil {
		return logPart{}, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		return logPart{}, fmt.Errorf("reading the log of %s: %w", log.Name(), err)
	}
	if offset < 0 {
		offset = content.Size - content.Length
	}
	return logPart{
		Step:    log.Name(),
		Visit:   log.Visit,
		Attempt: log.Attempt,
		Text:    ansi.Strip(strings.ToValidUTF8(string(data), "\uFFFD")),
		Offset:  offset,
		End:     offset + content.Length,
		Size:    content.Size,
	}, nil
}
