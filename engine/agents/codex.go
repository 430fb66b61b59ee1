package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// codex is OpenAI's Codex CLI. It does everything through a shell, reading included, so no list of commands can hold it.
var codex = cliAdapter{
	support:     Support{Tools: true, Schema: true},
	help:        []string{"exec", "--help"},
	flags:       []string{"--json", "--sandbox", "--output-schema", "--skip-git-repo-check", "--ignore-rules"},
	howToSignIn: "run codex login, or set CODEX_API_KEY",
	signIn:      codexSignIn,
	confine:     codexConfine,
	connect:     codexConnect,
	start:       codexStart,
	read:        codexRead,
	readRecords: codexReadSessions,
}

const (
	codexConfig = ".codex/config.toml"
	codexSchema = ".codex/answer.schema.json"
)

func codexSignIn(s *setup) {
	const variable, folder = "CODEX_HOME", ".codex"
	s.pass("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT")
	s.folders = append(s.folders, folder)
	s.places[variable] = folder
	s.copyLogin(s.userPath(variable, folder, "auth.json"), folder+"/auth.json")

	user := s.readSettings(s.userPath(variable, folder, "config.toml"))
	config := user.only("model", "model_provider", "model_reasoning_effort", "openai_base_url", "chatgpt_base_url", "forced_login_method")
	providers := user.section("model_providers")
	if providers[s.provider] != nil {
		config["model_provider"] = s.provider
	}
	chosen := config.text("model_provider")
	config["model_providers"] = providers.only(chosen)
	s.passKey(providers.section(chosen).text("env_key"))
	headers := providers.section(chosen).section("env_http_headers")
	for header := range headers {
		s.pass(headers.text(header))
	}
	if chosen == "amazon-bedrock" {
		s.passAWS()
	}
	config["analytics"] = document{"enabled": false}
	config["check_for_update_on_startup"] = false
	s.settings[codexConfig] = config
	s.model = cmp.Or(s.model, config.text("model"))
}

// codexLocalModels holds the addresses of the providers that Codex knows on this machine.
var codexLocalModels = map[string]string{"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}

func codexConnect(c *connection) {
	config := c.settings[codexConfig]
	name := cmp.Or(config.text("model_provider"), "openai")
	if name == "openai" {
		usual := cmp.Or(config.text("openai_base_url"), c.variables["OPENAI_BASE_URL"], "https://api.openai.com/v1")
		if codexHideOpenAIKey(c) {
			c.withhold("OPENAI_BASE_URL")
			config["openai_base_url"] = c.reach(usual)
		} else {
			c.allow(usual)
		}
		return
	}
	provider := config.section("model_providers").section(name)
	keyVariable := provider.text("env_key")
	if provider["requires_openai_auth"] == true && keyVariable == "" {
		codexHideOpenAIKey(c)
	} else {
		unused := []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"}
		c.withhold(slices.DeleteFunc(unused, func(variable string) bool { return variable == keyVariable })...)
		c.logins = nil
	}
	if name == "amazon-bedrock" {
		region := cmp.Or(provider.section("aws").text("region"), c.variables["AWS_REGION"], c.variables["AWS_DEFAULT_REGION"], "us-east-1")
		c.allow("https://bedrock-mantle."+region+".api.aws", c.bedrockURL(), provider.text("base_url"))
		return
	}
	c.hideVariables(keyVariable)
	c.hideField(provider, "experimental_bearer_token")
	codexHideHeaders(c, provider)
	provider["base_url"] = c.reach(cmp.Or(provider.text("base_url"), codexLocalModels[name], "https://api.openai.com/v1"))
}

// codexHideOpenAIKey hides the key with which Codex signs in to OpenAI. It returns false if Codex uses a ChatGPT account instead.
func codexHideOpenAIKey(c *connection) bool {
	var saved document
	if len(c.logins) > 0 {
		saved = exactJSON(c.logins[0].content)
	}
	savedKey := saved.text("OPENAI_API_KEY")
	hasAccount := c.variables["CODEX_ACCESS_TOKEN"] != "" || saved != nil && (savedKey == "" || saved.text("auth_mode") == "chatgpt")
	if hasAccount && c.variables["CODEX_API_KEY"] == "" {
		c.withhold("OPENAI_API_KEY")
		c.allow("https://chatgpt.com", "https://auth.openai.com", c.settings[codexConfig].text("chatgpt_base_url"))
		return false
	}
	c.withhold("CODEX_ACCESS_TOKEN")
	c.hideVariables("CODEX_API_KEY", "OPENAI_API_KEY")
	if savedKey != "" {
		c.settings[c.logins[0].private] = document{"auth_mode": "apikey", "OPENAI_API_KEY": c.hide(savedKey, keyHeaders...)}
	}
	c.logins = nil
	return true
}

func codexHideHeaders(c *connection, provider document) {
	headers := provider.section("http_headers")
	for name := range headers {
		headers[name] = c.hideHeader(name, headers.text(name))
	}
	variables := provider.section("env_http_headers")
	for name := range variables {
		variable := variables.text(name)
		// The variable may be the provider's env_key too, or serve two headers.
		if value := c.user[variable]; value != "" && secretName().MatchString(name) {
			if c.variables[variable] == value {
				c.withhold(variable)
			}
			delete(variables, name)
			headers[name] = c.hide(value, name)
			provider["http_headers"] = headers
		}
	}
}

func codexConfine(s *setup, job job) error {
	if job.Commands != nil {
		return errors.New("codex cannot be held to a list of commands: remove the role's commands, or choose another runtime")
	}
	config := s.settings[codexConfig]
	// An untrusted project's own settings, hooks and servers are not loaded.
	config["projects"] = document{job.Dir: document{"trust_level": "untrusted"}}
	config["features"] = document{"hooks": false, "plugins": false, "apps": false, "unbounded_connection_retries": false}
	config["approval_policy"] = "never"
	// A login shell would set PATH anew, and lose the user's toolchains.
	config["allow_login_shell"] = false
	var schema document
	if json.Unmarshal(job.Schema, &schema) == nil && makeStrict(schema) {
		s.files[codexSchema] = encode(schema)
	}
	return nil
}

// makeStrict rewrites a schema as OpenAI demands it: every field required, and no other allowed.
// It reports false for one that leaves a value open, which the API would reject.
func makeStrict(schema document) bool {
	switch schema.text("type") {
	case "object":
		properties := schema.section("properties")
		names := slices.Sorted(maps.Keys(properties))
		schema["required"], schema["additionalProperties"] = names, false
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !makeStrict(properties.section(name)) })
	case "array":
		return makeStrict(schema.section("items"))
	}
	return schema.text("type") != ""
}

func codexStart(s *setup, job job) ([]string, string) {
	sandbox := "workspace-write"
	switch {
	case job.Sandboxed:
		// Its own sandbox mounts file systems, which Landlock forbids.
		sandbox = "danger-full-access"
	case job.ReadOnly:
		sandbox = "read-only"
	}
	arguments := []string{"exec", "--json", "--sandbox", sandbox, "--skip-git-repo-check", "--ignore-rules"}
	if job.Model != "" {
		arguments = append(arguments, "--model", job.Model)
	}
	if s.files[codexSchema] != nil {
		arguments = append(arguments, "--output-schema", filepath.Join(job.Home, codexSchema))
	}
	return append(arguments, "-"), job.Prompt
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          codexItem
	Usage         *codexUsage
}

type codexUsage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cached_input_tokens"`
	CacheWrite int `json:"cache_write_input_tokens"`
	Output     int `json:"output_tokens"`
}

func (u codexUsage) tokens() Tokens {
	return Tokens{Input: u.Input - u.CacheRead - u.CacheWrite, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
}

type codexItem struct {
	Type, Text, Message, Command, Status, Query string
	Output                                      string `json:"aggregated_output"`
	Changes                                     []struct{ Path string }
}

func codexRead(t *turn, line []byte) {
	var event codexEvent
	if !t.decode(line, &event) {
		return
	}
	if event.Item.Type != "" && event.Item.Type != "error" {
		t.working()
	}
	switch event.Type {
	case "item.started":
		if event.Item.Type == "command_execution" {
			t.emit(Event{Kind: ToolCall, Tool: "shell", Text: event.Item.Command})
		}
	case "item.completed":
		codexCompleted(t, event.Item)
	case "error":
		// Only turn.failed is final.
		t.notice(event.Message)
		t.retryingUnannounced(failureReport{text: event.Message})
	case "turn.failed":
		t.fail(failureReport{text: event.Error.Message})
	case "turn.completed":
		if event.Usage != nil {
			t.usage.Tokens = nil
			t.usage.add(event.Usage.tokens())
		}
		t.succeed(t.said)
	}
}

func codexCompleted(t *turn, item codexItem) {
	switch item.Type {
	case "agent_message":
		t.say(item.Text)
	case "error":
		t.notice(item.Message)
	case "command_execution":
		t.denied = t.denied || item.Status == "declined"
		t.emit(Event{Kind: ToolResult, Tool: "shell", Text: item.Output, Failed: item.Status != "completed"})
	case "file_change":
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		t.emit(Event{Kind: ToolCall, Tool: "edit", Text: strings.Join(paths, ", ")})
		t.emit(Event{Kind: ToolResult, Tool: "edit", Failed: item.Status != "completed"})
	case "web_search":
		t.emit(Event{Kind: ToolCall, Tool: "web_search", Text: item.Query})
	}
}

// codexReadSessions fills in what its events leave out: the model, the requests, and the tokens of a turn that did not end.
func codexReadSessions(t *turn, home string) {
	root, err := os.OpenRoot(home)
	if err != nil {
		return
	}
	defer root.Close()
	var recorded Usage
	names, _ := fs.Glob(os.DirFS(home), ".codex/sessions/*/*/*/*.jsonl") // The pattern is valid.
	for _, name := range names {
		var total codexUsage
		records := &lines{limit: maxAnswer, dropped: func() {}, each: func(line []byte) {
			var record struct {
				Type    string
				Payload struct {
					Model string
					Info  struct {
						Total codexUsage `json:"total_token_usage"`
					}
				}
			}
			_ = json.Unmarshal(line, &record)
			if record.Type == "turn_context" {
				recorded.Model = cmp.Or(recorded.Model, record.Payload.Model)
			} else if record.Payload.Info.Total.Input > total.Input {
				total = record.Payload.Info.Total
				recorded.Requests++
			}
		}}
		if file, err := openRegular(root.OpenFile, name, 0); err == nil {
			_, _ = io.Copy(records, io.LimitReader(file, 1<<30))
			_ = file.Close()
		}
		if total.Input > 0 {
			recorded.add(total.tokens())
		}
	}
	t.usage = Usage{
		Model:    cmp.Or(t.usage.Model, recorded.Model),
		Tokens:   cmp.Or(t.usage.Tokens, recorded.Tokens),
		Requests: recorded.Requests,
	}
}
