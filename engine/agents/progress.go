package agents

import (
	"encoding/json"
	"strings"
	"sync"
)

// progress tells the caller what happens during one call. Its lock keeps a process's two streams from overlapping.
type progress struct {
	sync.Mutex
	call Call
	// parts is a message that is still arriving, and said the last whole one since a tool was called.
	parts capped
	said  string
}

func (p *progress) emit(event Event) {
	switch event.Kind {
	case ToolCall, ToolResult:
		p.endMessage()
		p.said = ""
	case Message:
		if strings.TrimSpace(event.Text) == "" {
			return
		}
		p.said = event.Text
	case Notice: // A notice does not interrupt a message.
	}
	if p.call.Emit != nil {
		p.call.Emit(event)
	}
}

func (p *progress) notice(text string) { p.emit(Event{Kind: Notice, Text: text}) }

func (p *progress) say(text string) { p.emit(Event{Kind: Message, Text: text}) }

func (p *progress) sayPart(text string) { _, _ = p.parts.Write([]byte(text)) }

func (p *progress) endMessage() {
	if p.parts.overflowed {
		p.notice("A message longer than 1 MB was left out.")
		p.said = ""
	} else {
		p.say(p.parts.text())
	}
	p.parts = capped{}
}

// mainArgument returns the argument that says most about a tool call, or "".
func mainArgument(arguments json.RawMessage) string {
	var named document
	_ = json.Unmarshal(arguments, &named)
	for _, name := range []string{
		"command",
		"CommandLine",
		"file_path",
		"filePath",
		"TargetFile",
		"AbsolutePath",
		"pattern",
		"path",
		"url",
	} {
		if text := named.text(name); text != "" {
			return text
		}
	}
	return ""
}

func (p *progress) spent(usage Usage) {
	if p.call.Spent != nil {
		p.call.Spent(usage)
	}
}

// stream returns a writer that hands each line to read, under the lock.
func (p *progress) stream(limit int, read func(line []byte)) *lines {
	return &lines{
		limit: limit,
		each: func(line []byte) {
			p.Lock()
			defer p.Unlock()
			read(line)
		},
		dropped: func() {
			p.Lock()
			defer p.Unlock()
			p.notice("A line of output was too long to read, and was left out.")
			// It may have been the answer, for which an earlier message must not pass.
			p.said = ""
		},
	}
}

// textOf returns a JSON string's text, that of a list of text blocks, or else the JSON itself. Null has none.
func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	if json.Unmarshal(value, &blocks) != nil {
		return string(value)
	}
	texts := make([]string, len(blocks))
	for i, block := range blocks {
		texts[i] = block.Text
	}
	return strings.Join(texts, "\n")
}
