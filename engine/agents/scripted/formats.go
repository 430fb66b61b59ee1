package scripted

import (
	"encoding/json"
	"fmt"
	"strings"
)

const promptTokens = InputTokens + CachedTokens

// anthropic serves Claude Code.
var anthropic = format{route: "/v1/messages", result: `"type":"tool_result"`, events: func(r reply) []object {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": r.answer}
	stop := "end_turn"
	call := func(name, input string) {
		block = object{"type": "tool_use", "id": "toolu_" + r.id, "name": name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": input}
		stop = "tool_use"
	}
	switch {
	case r.tool != nil && r.tool.Run != "":
		call("Bash", encode(object{"command": r.tool.Run}))
	case r.tool != nil:
		call("Write", encode(object{"file_path": r.tool.Write, "content": r.tool.Content}))
	case strings.Contains(r.request, `"name":"StructuredOutput"`) && json.Valid([]byte(r.answer)):
		call("StructuredOutput", r.answer)
	}
	var asked struct{ Model string }
	_ = json.Unmarshal([]byte(r.request), &asked)
	usage := object{"input_tokens": InputTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1}
	return []object{
		{
			"type": "message_start",
			"message": object{
				"id":      "msg_" + r.id,
				"type":    "message",
				"role":    "assistant",
				"model":   asked.Model,
				"content": []object{},
				"usage":   usage,
			},
		},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		{"type": "message_stop"},
	}
}}

// gemini serves Gemini CLI.
var gemini = format{route: ":streamGenerateContent", result: `"functionResponse":`, events: func(r reply) []object {
	part := object{"text": r.answer}
	switch {
	case r.tool != nil && r.tool.Run != "":
		part = object{"functionCall": object{"name": "run_shell_command", "args": object{"command": r.tool.Run}}}
	case r.tool != nil:
		part = object{"functionCall": object{"name": "write_file", "args": object{"file_path": r.tool.Write, "content": r.tool.Content}}}
	}
	return []object{{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount":        promptTokens,
			"cachedContentTokenCount": CachedTokens,
			"candidatesTokenCount":    OutputTokens,
			"totalTokenCount":         promptTokens + OutputTokens,
		},
	}}
}}

// responses serves Codex, which writes files through its shell.
var responses = format{route: "/v1/responses", result: `"type":"function_call_output"`, events: func(r reply) []object {
	item := object{
		"type":    "message",
		"id":      "msg_" + r.id,
		"role":    "assistant",
		"content": []object{{"type": "output_text", "text": r.answer}},
	}
	if r.tool != nil {
		command := r.tool.Run
		if command == "" {
			command = fmt.Sprintf("printf %%s %s > %s", shellQuote(r.tool.Content), shellQuote(r.tool.Write))
		}
		item = object{
			"type":      "function_call",
			"call_id":   "call_" + r.id,
			"name":      "exec_command",
			"arguments": encode(object{"cmd": command}),
		}
	}
	usage := object{
		"input_tokens":         promptTokens,
		"input_tokens_details": object{"cached_tokens": CachedTokens},
		"output_tokens":        OutputTokens,
		"total_tokens":         promptTokens + OutputTokens,
	}
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + r.id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": "resp_" + r.id, "usage": usage}},
	}
}}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// chat serves OpenCode.
var chat = format{route: "/v1/chat/completions", result: `"role":"tool"`, events: func(r reply) []object {
	delta := object{"role": "assistant", "content": r.answer}
	finish := "stop"
	if r.tool != nil {
		function := object{"name": "write", "arguments": encode(object{"filePath": r.tool.Write, "content": r.tool.Content})}
		if r.tool.Run != "" {
			function = object{"name": "bash", "arguments": encode(object{"command": r.tool.Run, "description": "A scripted command"})}
		}
		delta = object{
			"role":       "assistant",
			"tool_calls": []object{{"index": 0, "id": "call_" + r.id, "type": "function", "function": function}},
		}
		finish = "tool_calls"
	}
	usage := object{
		"prompt_tokens":         promptTokens,
		"prompt_tokens_details": object{"cached_tokens": CachedTokens},
		"completion_tokens":     OutputTokens,
		"total_tokens":          promptTokens + OutputTokens,
	}
	return []object{
		{"id": r.id, "choices": []object{{"index": 0, "delta": delta}}},
		{"id": r.id, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}, "usage": usage},
	}
}}
