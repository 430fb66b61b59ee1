package agents

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/joho/godotenv"
)

// gemini is Google's Gemini CLI.
var gemini = cliAdapter{
	support:     Support{Tools: true, Commands: true},
	help:        []string{"--help"},
	flags:       []string{"--output-format", "--approval-mode", "--policy"},
	howToSignIn: "set GEMINI_API_KEY, or run gemini and sign in",
	signIn:      geminiSignIn,
	confine:     geminiConfine,
	connect:     geminiConnect,
	start:       geminiStart,
	read:        geminiRead,
	explainExit: geminiExplainExit,
}

const geminiSettings = ".gemini/settings.json"

func geminiSignIn(s *setup) {
	const variable = "GEMINI_CLI_HOME"
	dotenv, _ := godotenv.UnmarshalBytes(s.read(s.userPath(variable, "", ".gemini/.env")))
	for name, value := range dotenv {
		if value != "" && name != variable {
			s.user[name] = cmp.Or(s.user[name], value)
		}
	}
	s.pass("GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_MODEL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL",
		"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_API_VERSION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
	s.folders = append(s.folders, ".gemini")
	s.places[variable] = ""

	user := s.readSettings(s.userPath(variable, "", geminiSettings))
	method := user.section("security").section("auth").text("selectedType")
	if method == "" && isOn(s.user["GOOGLE_GENAI_USE_VERTEXAI"]) {
		method = "vertex-ai"
	}
	switch method = cmp.Or(method, "gemini-api-key"); method {
	case "vertex-ai":
		s.passGoogleCloud()
	case "oauth-personal":
		s.copyLogin(s.userPath(variable, "", ".gemini/oauth_creds.json"), ".gemini/oauth_creds.json")
	}
	s.settings[geminiSettings] = document{
		"security": document{"auth": document{"selectedType": method}, "folderTrust": document{"enabled": false}},
		"model":    user.section("model").only("name"),
		// By default a used-up quota is tried ten times, for nearly four minutes.
		"general":     document{"enableAutoUpdate": false, "maxAttempts": 3},
		"privacy":     document{"usageStatisticsEnabled": false},
		"hooksConfig": document{"enabled": false},
		"advanced":    document{"ignoreLocalEnv": true},
	}
	// Trust would load the repository's settings, hooks, servers and variables. With folderTrust off, it runs without.
	s.switches["GEMINI_CLI_TRUST_WORKSPACE"] = "false"
	s.switches["GEMINI_CLI_NO_RELAUNCH"] = "true"
	s.switches["NO_BROWSER"] = "true"
}

const geminiURL = "https://generativelanguage.googleapis.com"

// googleAccountURLs are what a CLI calls when it is signed in with a Google account.
var googleAccountURLs = []string{
	"https://cloudcode-pa.googleapis.com", "https://oauth2.googleapis.com", "https://www.googleapis.com/oauth2",
}

func geminiConnect(c *connection) {
	switch c.settings[geminiSettings].section("security").section("auth").text("selectedType") {
	case "vertex-ai":
		c.withhold("GEMINI_API_KEY")
		// With a key, it uses no project and no other credential.
		if c.hideVariables("GOOGLE_API_KEY") {
			c.logins = nil
			delete(c.places, "GOOGLE_APPLICATION_CREDENTIALS")
		} else {
			c.allowVertex(c.variables["GOOGLE_CLOUD_LOCATION"])
		}
		c.reachBy("GOOGLE_VERTEX_BASE_URL", "https://aiplatform.googleapis.com")
	case "oauth-personal":
		c.withhold("GEMINI_API_KEY", "GOOGLE_API_KEY")
		c.allow(googleAccountURLs...)
	default:
		c.hideVariables("GEMINI_API_KEY", "GOOGLE_API_KEY")
		c.reachBy("GOOGLE_GEMINI_BASE_URL", geminiURL)
	}
}

func geminiConfine(s *setup, job job) error {
	const shell = "run_shell_command"
	edits := []string{"write_file", "replace"}
	// In plan mode the model can approve its own plan, and then write.
	denied := []string{"enter_plan_mode", "exit_plan_mode"}
	var rules []document
	if job.ReadOnly {
		denied = append(denied, edits...)
	} else {
		rules = append(rules, document{"toolName": edits, "decision": "allow", "priority": 900})
	}
	switch {
	case job.anyCommand():
		rules = append(rules, document{
			"toolName":                 shell,
			"decision":                 "allow",
			"priority":                 900,
			"allowRedirection":         true,
			"allowCommandSubstitution": true,
		})
	case len(job.Commands) > 0:
		rules = append(rules, document{"toolName": shell, "commandPrefix": job.Commands, "decision": "allow", "priority": 900})
	default:
		denied = append(denied, shell)
	}
	s.settings[".gemini/policies/sluice.toml"] = document{"rule": append(rules, document{
		"toolName": denied,
		"decision": "deny",
		"priority": 900,
	})}
	return nil
}

func geminiStart(_ *setup, job job) ([]string, string) {
	arguments := []string{"--output-format", "stream-json", "--approval-mode", "default"}
	if job.Model != "" {
		arguments = append(arguments, "--model", job.Model)
	}
	return arguments, job.Prompt
}

type geminiEvent struct {
	Type, Model, Role, Content, Status, Output, Message string
	ToolName                                            string `json:"tool_name"`
	ToolID                                              string `json:"tool_id"`
	Parameters                                          json.RawMessage
	Error                                               struct{ Type, Message string }
	Stats                                               struct {
		Models map[string]struct {
			Total  int `json:"total_tokens"`
			Input  int `json:"input_tokens"`
			Cached int
		}
	}
}

func geminiRead(t *turn, line []byte) {
	var event geminiEvent
	if !t.decode(line, &event) {
		return
	}
	switch event.Type {
	case "init":
		t.usage.Model = cmp.Or(event.Model, t.usage.Model)
	case "message":
		if event.Role == "assistant" {
			t.sayPart(event.Content)
		}
	case "tool_use":
		t.startTool(event.ToolID, event.ToolName, event.Parameters)
	case "tool_result":
		t.denied = t.denied || event.Error.Type == "policy_violation" || event.Error.Type == "tool_not_registered"
		t.endTool(event.ToolID, cmp.Or(event.Output, event.Error.Message), event.Status != "success")
	case "error":
		t.lastStderr = event.Message
		t.notice(event.Message)
	case "result":
		geminiEnded(t, event)
	}
}

func geminiEnded(t *turn, event geminiEvent) {
	t.endMessage()
	t.usage.Tokens = nil
	most := 0
	for model, counts := range event.Stats.Models {
		// Thinking is in the total alone, and is paid for as output.
		t.usage.add(Tokens{Input: counts.Input - counts.Cached, CacheRead: counts.Cached, Output: counts.Total - counts.Input})
		if counts.Total > most {
			t.usage.Model = model
			most = counts.Total
		}
	}
	if event.Status == "success" {
		t.succeed(t.said)
	} else {
		t.fail(failureReport{text: event.Error.Message})
	}
}

// geminiExplainExit recovers the HTTP status, which the CLI gives only as its exit code, modulo 256.
func geminiExplainExit(t *turn, code int) {
	const notSignedIn = 41
	status := code + 256
	switch {
	case code == notSignedIn:
		t.fail(failureReport{class: FailureSignIn})
	case t.failure != nil && status >= http.StatusBadRequest:
		t.failure.status = status
	}
}
