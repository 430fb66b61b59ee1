package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"sluice/engine/agents"
	"sluice/engine/steps"
)

const (
	promptEvent agents.EventKind = "prompt"
	// The transcript keeps this much of an event, and the log a few lines of what a tool returned.
	longestEvent       = 256 << 10
	longestLoggedReply = 600
)

// transcript records what an agent does twice: as events for the run view, and as text in the log.
type transcript struct {
	*steps.Execution
	file *steps.LogFile
}

// transcriptLine is one line of the transcript's file.
type transcriptLine struct {
	Time time.Time `json:"time"`
	agents.Event
}

func newTranscript(x *steps.Execution) *transcript {
	return &transcript{Execution: x, file: x.NewLogFile(x.Files.Transcript())}
}

func (t *transcript) add(event agents.Event) {
	event.Tool = t.Masker.Text(event.Tool)
	event.Text = shortened(t.Masker.Text(steps.Storable(event.Text)), longestEvent)
	line, _ := json.Marshal(transcriptLine{Time: time.Now().UTC().Truncate(time.Millisecond), Event: event}) // It is plain data.
	// The file keeps its own errors.
	_, _ = t.file.Write(append(line, '\n'))
	text := strings.TrimRight(event.Text, "\n")
	switch event.Kind {
	case promptEvent: // The prompt is only in the transcript.
	case agents.ToolCall:
		t.Logf("▸ %s %s", cmp.Or(event.Tool, "tool"), shortened(text, longestLoggedReply))
	case agents.ToolResult:
		if text != "" {
			t.Logf("  %s", strings.ReplaceAll(shortened(text, longestLoggedReply), "\n", "\n  "))
		}
	case agents.Message, agents.Notice:
		t.Logf("%s", text)
	}
}

// notice records a remark of Sluice's own.
func (t *transcript) notice(text string) { t.add(agents.Event{Kind: agents.Notice, Text: text}) }

func (t *transcript) close() error {
	_, err := t.file.Finish()
	if t.file.HasGivenUp() {
		return nil // Nothing relies on the whole transcript of a step that was stopped.
	}
	return err
}

// shortened cuts text, which must have been masked: half a secret would no longer be found.
func shortened(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}
