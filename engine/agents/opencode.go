package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"sluice/lazy"
)

// opencode is OpenCode, which reaches many providers.
var opencode = cliAdapter{
	support:     Support{Tools: true, Commands: true, Cost: true},
	help:        []string{"run", "--help"},
	flags:       []string{"--format", "--title", "--pure"},
	howToSignIn: "run opencode auth login, or set the provider's key",
	signIn:      opencodeSignIn,
	confine:     opencodeConfine,
	connect:     opencodeConnect,
	start:       opencodeStart,
	read:        opencodeRead,
	readStderr:  opencodeReadLog,
}

const (
	opencodeConfig = ".config/opencode/opencode.json"
	opencodeLogin  = ".local/share/opencode/auth.json"
)

// opencodeUsualProviders get their keys if no model is chosen.
var opencodeUsualProviders = []string{"opencode", "anthropic", "openai", "google", "openrouter"}

func opencodeSignIn(s *setup) {
	s.folders = append(s.folders, ".config/opencode", ".local/share/opencode")
	maps.Copy(s.places, map[string]string{"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"})
	s.copyLogin(s.userPath("XDG_DATA_HOME", ".local/share", "opencode/auth.json"), opencodeLogin)

	config := document{}
	providers := document{}
	for _, path := range []string{
		s.userPath("XDG_CONFIG_HOME", ".config", "opencode/config.json"),
		s.userPath("XDG_CONFIG_HOME", ".config", "opencode/opencode.json"),
		s.userPath("XDG_CONFIG_HOME", ".config", "opencode/opencode.jsonc"),
		s.user["OPENCODE_CONFIG"],
	} {
		user := s.readSettings(path)
		maps.Copy(config, user.only("model", "enabled_providers", "disabled_providers"))
		maps.Copy(providers, user.section("provider"))
	}
	// With no model in its settings, it goes on with the one last chosen.
	s.folders = append(s.folders, ".local/state/opencode")
	recent := s.readSettings(s.userPath("XDG_STATE_HOME", ".local/state", "opencode/model.json"))
	s.settings[".local/state/opencode/model.json"] = recent.only("recent")
	if s.model != "" && s.provider != "" && !strings.Contains(s.model, "/") {
		s.model = s.provider + "/" + s.model
	}
	if s.model = cmp.Or(s.model, config.text("model")); s.model == "" {
		// It will choose among the providers for which it finds a key.
		for _, provider := range opencodeUsualProviders {
			opencodePassKeys(s, provider)
		}
	} else {
		provider, _, _ := strings.Cut(s.model, "/")
		opencodePassKeys(s, provider)
		config["model"] = s.model
		providers = providers.only(provider)
	}
	opencodeResolve(s, providers)
	config["provider"] = providers
	s.settings[opencodeConfig] = config
	for _, name := range []string{
		"OPENCODE_DISABLE_AUTOUPDATE",
		"OPENCODE_DISABLE_PROJECT_CONFIG",
		"OPENCODE_PURE",
		"OPENCODE_DISABLE_LSP_DOWNLOAD",
	} {
		s.switches[name] = "1"
	}
	// Its events say nothing while it repeats a failed request, which it may do for hours. Its log does.
	s.switches["OPENCODE_PRINT_LOGS"], s.switches["OPENCODE_LOG_LEVEL"] = "1", "ERROR"
	s.pass("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_MODELS_URL")
}

var (
	opencodeVariable = lazy.Regexp(`\{env:(\w+)\}`)
	opencodeFile     = lazy.Regexp(`\{file:[^}]+\}`)
)

// opencodeResolve passes the variables that the providers' settings refer to, and puts in the files, which the sandbox would hide.
func opencodeResolve(s *setup, table document) {
	for key := range table {
		opencodeResolve(s, table.section(key))
		for _, reference := range opencodeVariable().FindAllStringSubmatch(table.text(key), -1) {
			s.pass(reference[1])
			if secretName().MatchString(key) {
				s.passKey(reference[1])
			}
		}
		if !opencodeFile().MatchString(table.text(key)) {
			continue
		}
		table[key] = opencodeFile().ReplaceAllStringFunc(table.text(key), func(reference string) string {
			path := reference[len("{file:") : len(reference)-1]
			if inHome, found := strings.CutPrefix(path, "~/"); found {
				path = s.userPath("", "", inHome)
			} else if !filepath.IsAbs(path) {
				path = s.userPath("XDG_CONFIG_HOME", ".config", "opencode/"+path)
			}
			return strings.TrimSpace(string(s.read(path)))
		})
	}
}

func opencodePassKeys(s *setup, provider string) {
	switch provider {
	case "amazon-bedrock":
		s.passAWS()
	case "google-vertex", "google-vertex-anthropic":
		s.pass("VERTEX_LOCATION")
		s.passGoogleCloud()
	default:
		s.pass(opencodeKeyVariables(provider)...)
		s.pass(opencodePrefix(provider)+"_BASE_URL", opencodePrefix(provider)+"_RESOURCE_NAME")
	}
}

// opencodePrefix starts the names of a provider's variables.
func opencodePrefix(provider string) string {
	return strings.ToUpper(strings.ReplaceAll(provider, "-", "_"))
}

func opencodeKeyVariables(provider string) []string {
	if provider == "google" {
		return []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}
	}
	return []string{opencodePrefix(provider) + "_API_KEY"}
}

func opencodeConfine(s *setup, job job) error {
	if err := job.refuseRepositoryCode("opencode", opencodePlugins(job.Dir)); err != nil {
		return err
	}
	permission := document{
		"edit":               "allow",
		"bash":               opencodeShellRules(job.Call),
		"question":           "deny",
		"doom_loop":          "deny",
		"external_directory": "deny",
	}
	if job.ReadOnly {
		permission["edit"] = "deny"
	}
	if job.Sandboxed {
		permission["external_directory"] = "allow"
	}
	// A subagent's tokens are not reported. Formatters and language servers are commands that no list would name.
	permission["task"] = "deny"
	maps.Copy(s.settings[opencodeConfig], document{"snapshot": false, "share": "disabled", "formatter": false, "lsp": false})
	s.switches["OPENCODE_PERMISSION"] = string(encode(permission))
	// It believes this variable before its own working directory.
	s.switches["PWD"] = job.Dir
	return nil
}

// opencodeShellRules writes the object by hand, since the last rule that matches wins.
func opencodeShellRules(call Call) json.RawMessage {
	if call.anyCommand() {
		return encode("allow")
	}
	rules := []string{`"*":"deny"`}
	for _, command := range call.Commands {
		rules = append(rules, fmt.Sprintf(`%s:"allow",%s:"allow"`, encode(command), encode(command+" *")))
	}
	if call.ReadOnly && len(call.Commands) > 0 {
		rules = append(rules, `"*>*":"deny"`)
	}
	return json.RawMessage("{" + strings.Join(rules, ",") + "}")
}

// opencodePlugins returns a file or folder of the repository that names plugins, or "". They load in spite of --pure.
func opencodePlugins(dir string) string {
	for _, name := range []string{".opencode/plugin", ".opencode/plugins"} {
		if found := findUpwards(dir, name); len(found) > 0 {
			return found[0]
		}
	}
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		for _, path := range findUpwards(dir, name) {
			data, readErr := readSmall(os.OpenFile, path, 0)
			config, err := parseDocument(name, data)
			if readErr != nil || err != nil || len(config.only("plugin", "plugins")) > 0 {
				return path
			}
		}
	}
	return ""
}

func opencodeStart(_ *setup, job job) ([]string, string) {
	// Without a title it asks the model for one, and does not report the cost.
	return []string{"run", "--format", "json", "--pure", "--title", "sluice"}, job.Prompt
}

type opencodeEvent struct {
	Type  string
	Part  opencodePart
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders map[string]string
		}
	}
}

type opencodePart struct {
	Text, Tool, CallID, Reason string
	State                      struct {
		Status, Output, Error string
		Input                 json.RawMessage
	}
	Cost   float64
	Tokens *struct {
		Input, Output, Reasoning int
		Cache                    struct{ Read, Write int }
	}
}

func opencodeRead(t *turn, line []byte) {
	var event opencodeEvent
	if !t.decode(line, &event) {
		return
	}
	switch part := event.Part; event.Type {
	case "step_start":
		t.working()
	case "text":
		t.say(part.Text)
	case "tool_use":
		t.denied = t.denied || strings.Contains(part.State.Error, "permission")
		t.startTool(part.CallID, part.Tool, part.State.Input)
		t.endTool(part.CallID, cmp.Or(part.State.Error, part.State.Output), part.State.Status != "completed" || part.Tool == "invalid")
	case "step_finish":
		opencodeStepped(t, part)
	case "error":
		data := event.Error.Data
		failure := failureReport{
			status:     data.StatusCode,
			text:       cmp.Or(data.Message, event.Error.Name),
			retryAfter: retryAfterHeader(data.ResponseHeaders["retry-after"]),
		}
		if event.Error.Name == "ProviderAuthError" {
			failure.class = FailureSignIn
		}
		t.fail(failure)
	}
}

var opencodeStreamError = lazy.Regexp(`message="stream error".* error\.error="(?:AI_\w+: )?(.*)"`)

func opencodeReadLog(t *turn, line string) {
	if match := opencodeStreamError().FindStringSubmatch(line); match != nil && !t.over {
		t.retryingUnannounced(failureReport{text: match[1]})
	}
}

func opencodeStepped(t *turn, part opencodePart) {
	t.usage.Requests++
	if counts := part.Tokens; counts != nil {
		t.usage.add(Tokens{
			Input:      counts.Input,
			Output:     counts.Output + counts.Reasoning,
			CacheRead:  counts.Cache.Read,
			CacheWrite: counts.Cache.Write,
		})
	}
	// It reports 0 for a model whose price it does not know.
	if sum := part.Cost; sum > 0 {
		if t.usage.USD != nil {
			sum += *t.usage.USD
		}
		t.usage.USD = &sum
	}
	t.spent(t.usage)
	// There is no final event: the turn is over when a step ends for another reason than to call tools.
	switch part.Reason {
	case "stop":
		t.succeed(t.said)
	case "content-filter":
		t.fail(failureReport{class: FailureRefusal, text: "the provider's content filter"})
	case "length":
		t.fail(failureReport{class: FailureOther, text: "the answer was cut off at the model's limit"})
	}
}
