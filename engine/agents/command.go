package agents

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The exit codes that mean more than failure. They are EX_TEMPFAIL and EX_NOPERM of sysexits.h.
const (
	exitQuota  = 75
	exitSignIn = 77
)

// command is any program that reads a prompt and prints an answer.
type command struct{ Settings }

func (c command) Program() string { return c.Command[0] }

func (command) Credentials([]string) []string { return nil }

func (command) Discover(context.Context, Env) (Support, error) { return Support{Tools: true}, nil }

func (c command) Run(ctx context.Context, site Env, call Call) Result {
	const name = "the agent's command"
	usageFile := filepath.Join(site.Scratch, UsageFile)
	if err := os.RemoveAll(usageFile); err != nil {
		return interrupted(ctx, name, err)
	}
	env := []string{"SLUICE_USAGE=" + usageFile, "SLUICE_READ_ONLY=" + strconv.FormatBool(call.ReadOnly)}
	if c.Model != "" {
		env = append(env, "SLUICE_MODEL="+c.Model)
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	progress := &progress{call: call}
	var lastNotice string
	stdout := &capped{full: stop}
	stderr := progress.stream(maxAnswer, func(line []byte) {
		event := eventOf(line)
		if event.Kind == Notice {
			lastNotice = event.Text
		}
		progress.emit(event)
	})
	code, err := site.Exec(running, Process{
		Args:   c.Command,
		Env:    env,
		Stdin:  strings.NewReader(call.Prompt),
		Stdout: stdout,
		Stderr: stderr,
	})
	stderr.flush()
	if !stdout.overflowed {
		progress.say(stdout.text())
	}

	usage, retryAfter, usageErr := ReadUsage(usageFile)
	var result Result
	switch {
	case stdout.overflowed:
		result = answerTooLong(name)
	case err != nil:
		result = interrupted(ctx, name, err)
	case code == exitQuota:
		result = failureReport{class: FailureQuota, text: lastNotice, retryAfter: retryAfter}.result(name, "")
	case code == exitSignIn:
		result = failureReport{class: FailureSignIn, text: lastNotice}.result(name, "give it its key through the step's secrets")
	case code != 0:
		result = failureReport{class: FailureOther, text: exitText(code, lastNotice)}.result(name, "")
	case usageErr != nil:
		result = Result{FailureClass: FailureOther, Reason: usageErr.Error()}
	default:
		result = Result{Answer: stdout.text()}
	}
	if err == nil {
		result.ExitCode = &code
	}
	result.Usage = usage
	if usage.Model == "" {
		result.Usage.Model = c.Model
	}
	return result
}

// eventOf reads a line of standard error, on which a script can show its own messages and tool calls.
func eventOf(line []byte) Event {
	var event Event
	if json.Unmarshal(line, &event) == nil && slices.Contains([]EventKind{Message, ToolCall, ToolResult, Notice}, event.Kind) {
		return event
	}
	return Event{Kind: Notice, Text: string(line)}
}
