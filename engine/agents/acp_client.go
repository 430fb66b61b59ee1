package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"sluice/lazy"

	"github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"
)

// acpClient is Sluice's side of a conversation: it hears what the agent does, and answers when it asks for permission.
type acpClient struct {
	acpUnsupported
	*turn
	agent *acp.ClientSideConnection
	// calls holds what is known of each tool call that has not ended, since an update names only what changed.
	calls map[acp.ToolCallId]*acpToolCall
	// stop ends the conversation, and fault holds the first panic that did so.
	stop  func()
	fault atomic.Pointer[string]
}

// catchPanic is deferred in each goroutine of a conversation, the library's included, so that a panic fails only this call.
func (c *acpClient) catchPanic() {
	if cause := recover(); cause != nil {
		c.fault.CompareAndSwap(nil, new(fmt.Sprintf("internal error: %v", cause)))
		c.stop()
	}
}

type acpToolCall struct {
	kind  acp.ToolKind
	title string
	input json.RawMessage
	shown bool
}

func (c *acpClient) useModel(model string) {
	c.Lock()
	defer c.Unlock()
	c.usage.Model = model
}

// close ends the reports to the caller, as the library may still deliver updates.
func (c *acpClient) close() (usage Usage, lastWords string, retried *failureReport) {
	c.Lock()
	defer c.Unlock()
	c.endMessage()
	c.stopper.Stop()
	c.call.Emit = nil
	c.call.Spent = nil
	return c.usage, c.lastStderr, c.failure
}

func (c *acpClient) SessionUpdate(_ context.Context, notification acp.SessionNotification) error {
	defer c.catchPanic()
	c.Lock()
	defer c.Unlock()
	switch update := notification.Update; {
	case update.AgentMessageChunk != nil && update.AgentMessageChunk.Content.Text != nil:
		c.working()
		c.sayPart(update.AgentMessageChunk.Content.Text.Text)
	case update.ToolCall != nil:
		c.working()
		start := update.ToolCall
		c.show(start.ToolCallId, c.learn(start.ToolCallId, start.Kind, start.Title, start.RawInput), start.Status, start.Content)
	case update.ToolCallUpdate != nil:
		change := update.ToolCallUpdate
		call := c.learn(change.ToolCallId, valueOf(change.Kind), valueOf(change.Title), valueOf(change.RawInput))
		c.show(change.ToolCallId, call, valueOf(change.Status), valueOf(change.Content))
	case update.UsageUpdate != nil:
		// An agent reports 0 for a model whose price it does not know.
		if cost := update.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" && cost.Amount > 0 {
			c.usage.USD = &cost.Amount
			c.spent(c.usage)
		}
	}
	return nil
}

func valueOf[T any](patch acp.Patch[T]) T {
	value, _ := patch.Value()
	return value
}

func (c *acpClient) learn(id acp.ToolCallId, kind acp.ToolKind, title string, input json.RawMessage) *acpToolCall {
	call := cmp.Or(c.calls[id], &acpToolCall{})
	call.kind = cmp.Or(kind, call.kind)
	call.title = cmp.Or(title, call.title)
	if len(input) > 0 {
		call.input = input
	}
	c.calls[id] = call
	return call
}

// show reports a call once it is no longer pending, when its arguments are known, and then its result.
func (c *acpClient) show(id acp.ToolCallId, call *acpToolCall, status acp.ToolCallStatus, content []acp.ToolCallContent) {
	tool := string(cmp.Or(call.kind, acp.ToolKindOther))
	if !call.shown && status != acp.ToolCallStatusPending {
		call.shown = true
		c.emit(Event{Kind: ToolCall, Tool: tool, Text: cmp.Or(mainArgument(call.input), call.title)})
	}
	if status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed {
		var output []string
		for _, part := range content {
			if part.Content != nil && part.Content.Content.Text != nil {
				output = append(output, part.Content.Content.Text.Text)
			}
		}
		c.emit(Event{Kind: ToolResult, Tool: tool, Text: strings.Join(output, "\n"), Failed: status == acp.ToolCallStatusFailed})
		delete(c.calls, id)
	}
}

func (c *acpClient) RequestPermission(_ context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	defer c.catchPanic()
	c.Lock()
	defer c.Unlock()
	asked := request.ToolCall
	call := c.learn(asked.ToolCallId, valueOf(asked.Kind), valueOf(asked.Title), valueOf(asked.RawInput))
	c.show(asked.ToolCallId, call, acp.ToolCallStatusInProgress, nil)
	// Never "always": the next call of the same tool may be one that is not allowed.
	wanted := acp.PermissionOptionKindAllowOnce
	if !c.permits(call) {
		wanted = acp.PermissionOptionKindRejectOnce
		c.denied = true
		c.notice("The role does not allow this: " + cmp.Or(mainArgument(call.input), call.title))
	}
	for _, option := range request.Options {
		if option.Kind == wanted {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

func (c *acpClient) permits(call *acpToolCall) bool {
	switch call.kind {
	case acp.ToolKindRead, acp.ToolKindSearch, acp.ToolKindThink:
		return true
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		return !c.call.ReadOnly
	case acp.ToolKindExecute:
		// The title is for people, and need not be what runs.
		var input struct{ Command string }
		_ = json.Unmarshal(call.input, &input)
		return c.call.anyCommand() || onlyRuns(input.Command, c.call.Commands)
	case acp.ToolKindFetch, acp.ToolKindSwitchMode, acp.ToolKindOther:
		// These could do anything, as could a kind that is not known here.
	}
	return c.call.anyCommand()
}

// onlyRuns reports whether a script is nothing but allowed commands, in a list or a pipe, with no redirection or substitution.
func onlyRuns(script string, allowed []string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) == 0 {
		return false
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.CallExpr:
			if !slices.ContainsFunc(allowed, func(command string) bool { return startsWith(node.Args, strings.Fields(command)) }) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func startsWith(words []*syntax.Word, start []string) bool {
	return len(start) > 0 && len(words) >= len(start) &&
		slices.EqualFunc(words[:len(start)], start, func(word *syntax.Word, text string) bool { return word.Lit() == text })
}

// agyQuotaAnswer is how agy reports a used-up quota over this protocol: as an ordinary answer.
var agyQuotaAnswer = lazy.Regexp(`(?i)^\W*(error\W+)?(\w+ quota reached|RESOURCE_EXHAUSTED)`)

func (c *acpClient) result(name string, response acp.PromptResponse) Result {
	c.Lock()
	defer c.Unlock()
	c.endMessage()
	// Agents disagree on what the parts include, so only the sum is taken where they do not add up to it.
	// OpenCode counts only its last request, which is no total at all.
	if counts := response.Usage; counts != nil && name != "opencode" {
		count := func(tokens *int64) int { return int(*cmp.Or(tokens, new(int64))) }
		tokens := Tokens{
			Input:      int(counts.InputTokens),
			Output:     int(counts.OutputTokens) + count(counts.ThoughtTokens),
			CacheRead:  count(counts.CachedReadTokens),
			CacheWrite: count(counts.CachedWriteTokens),
		}
		if tokens.Total() != int(counts.TotalTokens) {
			tokens = Tokens{Unsorted: int(counts.TotalTokens)}
		}
		c.usage.add(tokens)
	}
	switch {
	case response.StopReason == acp.StopReasonRefusal:
		return failureReport{class: FailureRefusal, text: c.said}.result(name, "")
	case response.StopReason == acp.StopReasonCancelled && c.denied:
		return answered(name, "", true)
	case response.StopReason != acp.StopReasonEndTurn:
		return failureReport{class: FailureOther, text: "it stopped with " + string(response.StopReason)}.result(name, "")
	case name == "agy" && agyQuotaAnswer().MatchString(c.said):
		return failureReport{class: FailureQuota, text: c.said}.result(name, "")
	}
	return answered(name, c.said, c.denied)
}

// acpUnsupported refuses what Sluice does not offer. An agent uses its own tools, inside the sandbox; these would run outside it.
type acpUnsupported struct{}

var errUnsupported = acp.NewMethodNotFound("not offered")

func (acpUnsupported) CompleteElicitation(context.Context, acp.CompleteElicitationNotification) error {
	return errUnsupported
}

func (acpUnsupported) CreateElicitation(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	return acp.CreateElicitationResponse{}, errUnsupported
}

func (acpUnsupported) ReadTextFile(context.Context, acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	return acp.ReadTextFileResponse{}, errUnsupported
}

func (acpUnsupported) WriteTextFile(context.Context, acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return acp.WriteTextFileResponse{}, errUnsupported
}

func (acpUnsupported) CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return acp.CreateTerminalResponse{}, errUnsupported
}

func (acpUnsupported) KillTerminal(context.Context, acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return acp.KillTerminalResponse{}, errUnsupported
}

func (acpUnsupported) TerminalOutput(context.Context, acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return acp.TerminalOutputResponse{}, errUnsupported
}

func (acpUnsupported) ReleaseTerminal(context.Context, acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return acp.ReleaseTerminalResponse{}, errUnsupported
}

func (acpUnsupported) WaitForTerminalExit(context.Context, acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return acp.WaitForTerminalExitResponse{}, errUnsupported
}
