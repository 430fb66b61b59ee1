package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"sluice/lazy"

	"github.com/charmbracelet/x/ansi"
)

// turn is what a CLI's events have said so far.
type turn struct {
	progress
	usage Usage
	// over says that the last event was a final one, which left an answer or a failure.
	over    bool
	answer  string
	failure *failureReport
	denied  bool
	// stopper ends the process when it has nothing more to give.
	stopper *time.Timer
	// retries counts failed requests in a row, and quotaReturns is what the CLI last said of that.
	retries      int
	quotaReturns time.Duration
	worked       bool
	// tools names the calls that have no result yet, by their id.
	tools       map[string]string
	lastRequest string
	lastStderr  string
}

// exitGrace is how long a CLI may stay after its final event. Some never leave.
const exitGrace = 3 * time.Second

func newTurn(call Call, model string, stop func()) *turn {
	t := &turn{
		progress: progress{call: call},
		usage:    Usage{Model: model},
		tools:    map[string]string{},
		stopper:  time.AfterFunc(exitGrace, stop),
	}
	t.stopper.Stop()
	return t
}

// decode reads an event. Fields of another type than expected are skipped, as formats change between versions.
func (t *turn) decode(line []byte, event any) bool {
	var mistyped *json.UnmarshalTypeError
	if err := json.Unmarshal(line, event); err != nil && !errors.As(err, &mistyped) {
		t.notice(string(line))
		return false
	}
	return true
}

// working hears that the model has replied, which makes an earlier result or failure stale.
func (t *turn) working() {
	t.over = false
	t.failure = nil
	t.retries = 0
	t.worked = true
	t.stopper.Stop()
}

func (t *turn) succeed(answer string) {
	t.over = true
	t.answer = answer
	t.failure = nil
	t.stopper.Reset(exitGrace)
}

func (t *turn) fail(failure failureReport) {
	t.over = true
	t.failure = &failure
	t.stopper.Reset(exitGrace)
}

// stopIn ends the process with this failure, unless the model replies before then.
func (t *turn) stopIn(delay time.Duration, failure failureReport) {
	t.failure = &failure
	t.stopper.Reset(delay)
}

func (t *turn) startTool(id, name string, arguments json.RawMessage) {
	t.tools[id] = name
	t.emit(Event{Kind: ToolCall, Tool: name, Text: cmp.Or(mainArgument(arguments), string(arguments))})
}

func (t *turn) endTool(id, output string, failed bool) {
	t.emit(Event{Kind: ToolResult, Tool: t.tools[id], Text: output, Failed: failed})
	delete(t.tools, id)
}

// retrying hears that the CLI will repeat a request, and gives up where that would only hold the step for minutes.
// The first tries are let through: a token may be refreshed, and a limit per minute passes.
func (t *turn) retrying(failure failureReport) {
	patience := 5 * time.Second
	if t.worked {
		patience = time.Minute // Stopping now would throw work away.
	}
	if kind := failure.classify(); kind != FailureSignIn && kind != FailureQuota {
		return
	}
	t.retries++
	if t.retries >= 3 || failure.retryAfter > patience {
		t.stopIn(0, failure)
	}
}

// retryingUnannounced is retrying for a CLI that does not say how long it will wait, which may be hours.
func (t *turn) retryingUnannounced(failure failureReport) {
	if failure.classify() != FailureQuota {
		return
	}
	silence := 20 * time.Second
	if t.worked {
		silence = 5 * time.Minute // A retry that succeeds is silent too, while the model thinks.
	}
	failure.retryAfter = delayIn(failure.text)
	t.stopIn(silence, failure)
	t.retrying(failure)
}

var stackFrame = lazy.Regexp(`^\s+at |^\W*$`)

func (d cliAdapter) handleStderr(t *turn, line string) {
	if line = ansi.Strip(line); stackFrame().MatchString(line) {
		return
	}
	t.lastStderr = line
	t.notice(line)
	if d.readStderr != nil {
		d.readStderr(t, line)
	}
}

func (t *turn) result(runtime, howToSignIn string, exitCode int) Result {
	failure := t.failure
	switch {
	case failure != nil:
		failure.text = cmp.Or(failure.text, t.lastStderr)
		failure.retryAfter = max(failure.retryAfter, t.quotaReturns)
	case exitCode != 0:
		failure = new(crash(exitCode, t.lastStderr))
	case t.over:
		return answered(runtime, t.answer, t.denied)
	case t.denied:
		return answered(runtime, "", true)
	default:
		failure = &failureReport{class: FailureOther, text: "it stopped without its final event"}
	}
	return failure.result(runtime, howToSignIn)
}
