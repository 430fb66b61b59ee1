package agents

import (
	"math"
	"strings"
	"testing"
)

func TestNewSaysWhatIsMissing(t *testing.T) {
	for runtime, want := range map[string]string{"acp": "needs a command", "command": "needs a command", "http": "needs a url", "gpt": "choose one of agy, "} {
		if _, err := New(Settings{Runtime: runtime}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", runtime, err)
		}
	}
}

func TestCost(t *testing.T) {
	const unknown = -1
	tokens := Tokens{Input: 1e6, Output: 1e5, CacheRead: 1e7, CacheWrite: 2e6}
	overrides := map[string]Price{"local": {}, "gpt-5": {Input: 7}, "cheap/gpt-5": {Input: 1}}
	for model, want := range map[string]float64{
		"claude-haiku-4-5": 5, "anthropic/claude-haiku-4-5-20251001": 5, "claude-haiku-4-5@20251001": 5,
		"local": 0, "gpt-5-2025-08-07": 7, "openai/gpt-5": 7, "cheap/gpt-5": 1,
		"gemini-3.5-flash-high": 6.9, "gemini-3.5-flash-extra-low": 6.9, "Gemini 3.5 Flash (Medium)": 6.9, "gemini-3.8-flash-low": 6.75,
		"gemini-3.1-pro-high": 9.2, "claude-opus-4-6-thinking": 25, "Claude Opus 4.6 (Thinking)": 25, "gemini-4-neon-xhigh": 12,
		"gpt-5-high": 7, "gemini-9-high": unknown,
		"claude-haiku-4": unknown, "claude-haiku-4-5-fast": unknown, "": unknown,
	} {
		if got, known := Cost(model, tokens, overrides); known != (want != unknown) || known && math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: got %v, %t", model, got, known)
		}
	}
	if _, known := Cost("gpt-5", Tokens{Input: 1, Unsorted: 1}, nil); known {
		t.Error("unsorted tokens were priced")
	}
}
