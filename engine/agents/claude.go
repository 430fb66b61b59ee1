package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// claude is Claude Code.
var claude = cliAdapter{
	support: Support{Tools: true, Commands: true, Schema: true, Cost: true},
	help:    []string{"--help"},
	flags: []string{
		"--output-format",
		"--permission-mode",
		"--tools",
		"--allowedTools",
		"--setting-sources",
		"--strict-mcp-config",
		"--disable-slash-commands",
		"--json-schema",
		"--max-budget-usd",
	},
	howToSignIn: "run claude auth login, or set ANTHROPIC_API_KEY",
	signIn:      claudeSignIn,
	confine:     func(*setup, job) error { return nil },
	connect:     claudeConnect,
	start:       claudeStart,
	read:        claudeRead,
}

func claudeSignIn(s *setup) {
	const variable, folder = "CLAUDE_CONFIG_DIR", ".claude"
	settings := s.readSettings(s.userPath(variable, folder, "settings.json"))
	for name, value := range settings.section("env") {
		if text := fmt.Sprint(value); text != "" && name != variable && name != "HOME" {
			s.user[name] = text
		}
	}
	s.pass("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS",
		"ANTHROPIC_*BASE_URL", "ANTHROPIC_*MODEL",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_SKIP_*_AUTH",
		"ANTHROPIC_FOUNDRY_*", "ANTHROPIC_VERTEX_*", "CLOUD_ML_REGION")
	if isOn(s.user["CLAUDE_CODE_USE_BEDROCK"]) {
		s.passAWS()
	}
	if isOn(s.user["CLAUDE_CODE_USE_VERTEX"]) {
		s.passGoogleCloud()
	}
	s.folders = append(s.folders, folder)
	s.places[variable] = folder
	s.copyLogin(s.userPath(variable, folder, ".credentials.json"), folder+"/.credentials.json")
	s.settings[folder+"/settings.json"] = settings.only("model", "modelOverrides", "effortLevel", "apiKeyHelper")
	s.settings[folder+"/.claude.json"] = s.readSettings(s.userPath(variable, "", ".claude.json")).only("oauthAccount", "primaryApiKey")
	for _, name := range []string{
		"DISABLE_AUTOUPDATER",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY",
	} {
		s.switches[name] = "1"
	}
}

func claudeConnect(c *connection) {
	state := c.settings[".claude/.claude.json"]
	isOwnLogin := func(l login) bool { return strings.HasPrefix(l.private, ".claude/") }
	if claudeConnectToCloud(c) {
		delete(state, "primaryApiKey")
		c.withhold("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
		c.logins = slices.DeleteFunc(c.logins, isOwnLogin)
		return
	}
	c.withhold("ANTHROPIC_FOUNDRY_API_KEY")
	// This follows the order in which Claude Code chooses among credentials.
	isSubscription := func(l login) bool { return bytes.Contains(l.content, []byte("user:inference")) }
	hasHelper := c.settings[".claude/settings.json"]["apiKeyHelper"] != nil
	switch {
	case c.hideVariables("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN") || hasHelper:
		delete(state, "primaryApiKey")
		c.logins = nil
	case !slices.ContainsFunc(c.logins, isSubscription) && c.hideField(state, "primaryApiKey"):
		c.logins = nil
	case len(c.logins) > 0:
		delete(state, "primaryApiKey")
		c.allow("https://api.anthropic.com", "https://platform.claude.com")
	}
	claudeHideHeaders(c)
	c.reachBy("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
}

// claudeConnectToCloud connects Claude Code to the cloud that the user has chosen, and reports whether there is one.
func claudeConnectToCloud(c *connection) bool {
	switch {
	case isOn(c.variables["CLAUDE_CODE_USE_BEDROCK"]):
		if c.hideVariables("AWS_BEARER_TOKEN_BEDROCK") {
			c.withhold("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
		}
		// It asks Bedrock's other service which models there are.
		c.allow(strings.Replace(c.bedrockURL(), "-runtime", "", 1))
		c.reachBy("ANTHROPIC_BEDROCK_BASE_URL", c.bedrockURL())
	case isOn(c.variables["CLAUDE_CODE_USE_VERTEX"]):
		c.allowVertex(cmp.Or(c.variables["CLOUD_ML_REGION"], "us-east5"))
		c.allow(c.variables["ANTHROPIC_VERTEX_BASE_URL"])
	case isOn(c.variables["CLAUDE_CODE_USE_FOUNDRY"]):
		const resource = "ANTHROPIC_FOUNDRY_RESOURCE"
		usual := "https://" + c.variables[resource] + ".services.ai.azure.com/anthropic"
		if c.hideVariables("ANTHROPIC_FOUNDRY_API_KEY") {
			// It refuses a resource beside a base URL.
			c.withhold(resource)
		}
		c.reachBy("ANTHROPIC_FOUNDRY_BASE_URL", usual)
	default:
		return false
	}
	return true
}

// claudeHideHeaders hides the keys among the headers that the user adds, which are one to a line.
func claudeHideHeaders(c *connection) {
	const variable = "ANTHROPIC_CUSTOM_HEADERS"
	if c.variables[variable] == "" {
		return
	}
	lines := strings.Split(c.variables[variable], "\n")
	for i, line := range lines {
		if name, value, found := strings.Cut(line, ":"); found {
			lines[i] = name + ": " + c.hideHeader(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	c.variables[variable] = strings.Join(lines, "\n")
}

func isOn(value string) bool {
	on, _ := strconv.ParseBool(value)
	return on
}

func claudeStart(_ *setup, job job) ([]string, string) {
	tools := []string{"Read", "Grep", "Glob"}
	allowed := []string{"Read", "Grep", "Glob"}
	if !job.ReadOnly {
		tools = append(tools, "Edit", "Write", "NotebookEdit")
		allowed = append(allowed, "Edit(./**)")
	}
	if job.anyCommand() || len(job.Commands) > 0 {
		tools = append(tools, "Bash")
	}
	if job.anyCommand() {
		allowed = append(allowed, "Bash")
	}
	for _, command := range job.Commands {
		allowed = append(allowed, "Bash("+command+")", "Bash("+command+" *)")
	}
	// The mode acceptEdits would also let rm, mv and sed through. The repository's settings could hold hooks and servers.
	arguments := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk",
		"--setting-sources", "user", "--strict-mcp-config", "--disable-slash-commands", "--tools", strings.Join(tools, ","),
	}
	if job.Model != "" {
		arguments = append(arguments, "--model", job.Model)
	}
	if job.Schema != nil {
		arguments = append(arguments, "--json-schema", string(job.Schema))
	}
	if job.MaxUSD > 0 {
		arguments = append(arguments, "--max-budget-usd", strconv.FormatFloat(job.MaxUSD, 'f', -1, 64))
	}
	return append(append(arguments, "--allowedTools"), allowed...), job.Prompt
}

type claudeEvent struct {
	Type, Subtype, Model, Error string
	Message                     claudeMessage
	IsAPIError                  bool `json:"is_api_error_message"`

	ErrorStatus int     `json:"error_status"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	RateLimit   struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	Result     string
	Errors     []string
	IsError    bool              `json:"is_error"`
	Status     int               `json:"api_error_status"`
	StopReason string            `json:"stop_reason"`
	Structured json.RawMessage   `json:"structured_output"`
	Denials    []json.RawMessage `json:"permission_denials"`
	USD        *float64          `json:"total_cost_usd"`
	ModelUsage map[string]struct {
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int
		CostBasis                                                                 string
	}
}

type claudeMessage struct {
	ID      string
	Content []struct {
		Type, Text, ID, Name string
		Input, Content       json.RawMessage
		ToolUseID            string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
	}
	Usage struct {
		Input      int `json:"input_tokens"`
		Output     int `json:"output_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
	}
}

func claudeRead(t *turn, line []byte) {
	var event claudeEvent
	if !t.decode(line, &event) {
		return
	}
	switch {
	case event.Subtype == "init":
		t.usage.Model = cmp.Or(event.Model, t.usage.Model)
	case event.Subtype == "api_retry":
		failure := failureReport{status: event.ErrorStatus, text: fmt.Sprintf("status %d, %s", event.ErrorStatus, event.Error)}
		t.notice("A request failed, and will be tried again: " + failure.text)
		// A short delay is the CLI's own choice, and says nothing of the quota.
		if delay := duration(event.RetryDelay, time.Millisecond); delay > 5*time.Second {
			failure.retryAfter = delay
		}
		t.retrying(failure)
	case event.Type == "rate_limit_event" && event.RateLimit.Status == "rejected":
		t.quotaReturns = time.Until(time.Unix(event.RateLimit.ResetsAt, 0))
	case event.Type == "assistant" && !event.IsAPIError:
		claudeSpoke(t, event.Message)
	case event.Type == "user":
		for _, block := range event.Message.Content {
			if block.Type == "tool_result" {
				t.endTool(block.ToolUseID, textOf(block.Content), block.IsError)
			}
		}
	case event.Type == "result":
		claudeEnded(t, event)
	}
}

func claudeSpoke(t *turn, message claudeMessage) {
	// More work after a result leads to another result, which is the one that counts.
	t.working()
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			t.say(block.Text)
		case "tool_use":
			t.startTool(block.ID, block.Name, block.Input)
		}
	}
	// Each block of a reply is an event of its own, and repeats the reply's usage.
	if message.ID != t.lastRequest {
		t.lastRequest = message.ID
		counts := message.Usage
		t.usage.Requests++
		t.usage.add(Tokens{Input: counts.Input, Output: counts.Output, CacheRead: counts.CacheRead, CacheWrite: counts.CacheWrite})
		t.usage.USD = nil
		t.spent(t.usage)
	}
}

func claudeEnded(t *turn, event claudeEvent) {
	t.usage.USD = event.USD
	if len(event.ModelUsage) > 0 {
		t.usage.Tokens = nil
	}
	for _, counts := range event.ModelUsage {
		t.usage.add(Tokens{
			Input:      counts.InputTokens,
			Output:     counts.OutputTokens,
			CacheRead:  counts.CacheReadInputTokens,
			CacheWrite: counts.CacheCreationInputTokens,
		})
		if counts.CostBasis == "unknown" {
			t.usage.USD = nil // It has priced a model that it does not know as one that it does.
		}
	}
	t.denied = len(event.Denials) > 0
	text := cmp.Or(event.Result, strings.Join(event.Errors, "; "))
	switch {
	case event.StopReason == "refusal":
		t.fail(failureReport{class: FailureRefusal, text: text})
	case event.Subtype == "error_max_budget_usd":
		t.fail(failureReport{class: FailureBudget, text: text})
	case event.IsError || event.Subtype != "success":
		t.fail(failureReport{status: event.Status, text: cmp.Or(text, event.Subtype)})
	default:
		t.succeed(cmp.Or(textOf(event.Structured), event.Result))
	}
}
