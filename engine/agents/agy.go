package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"sluice/lazy"
)

// agy is Google's Antigravity CLI. It follows the documented protocol, and has never met the program.
var agy = cliAdapter{
	support: Support{Tools: true, Commands: true, Schema: true},
	help:    []string{"--help"},
	flags: []string{
		"--input-format",
		"--output-format",
		"--disable-slash-commands",
		"--add-dir",
		"--print-timeout",
		"--json-schema",
		"--mode",
	},
	howToSignIn: "set GEMINI_API_KEY, or run agy and sign in (a login that only the system's keyring holds cannot be used)",
	signIn:      agySignIn,
	confine:     agyConfine,
	connect:     agyConnect,
	start:       agyStart,
	read:        agyRead,
	readStderr:  agyReadStderr,
}

const (
	agyFolder   = ".gemini/antigravity-cli"
	agySettings = agyFolder + "/settings.json"
)

func agySignIn(s *setup) {
	s.pass("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
	s.folders = append(s.folders, ".gemini")
	for _, name := range []string{"antigravity-oauth-token", "jetski-standalone-oauth-token"} {
		s.copyLogin(s.userPath("", agyFolder, name), agyFolder+"/"+name)
	}
	settings := s.readSettings(s.userPath("", "", agySettings)).only("model", "modelProvider", "gcp")
	// It ignores the key unless it is told to use it.
	if s.variables["GEMINI_API_KEY"] != "" && len(s.logins) == 0 && settings["modelProvider"] == nil {
		settings["modelProvider"] = "gemini"
	}
	s.settings[agySettings] = settings
	s.switches["AGY_CLI_DISABLE_AUTO_UPDATE"] = "true"
}

func agyConnect(c *connection) {
	if c.settings[agySettings].text("modelProvider") == "gemini" && c.hideVariables("GEMINI_API_KEY") {
		c.logins = nil
		c.reachBy("GOOGLE_GEMINI_BASE_URL", geminiURL)
		return
	}
	c.withhold("GEMINI_API_KEY")
	c.allow(googleAccountURLs...)
	c.allowVertex(c.variables["GOOGLE_CLOUD_LOCATION"])
}

// agyRepositoryCode returns the first file of the repository that would have agy start a program by itself, or "".
func agyRepositoryCode(dir string) string {
	for _, folder := range []string{".agents", ".agent", "_agents", "_agent"} {
		for _, name := range []string{"hooks.json", "mcp_config.json", "plugins", "plugins.json"} {
			if found := findUpwards(dir, folder+"/"+name); len(found) > 0 {
				return found[0]
			}
		}
	}
	return ""
}

func agyConfine(s *setup, job job) error {
	if err := job.refuseRepositoryCode("agy", agyRepositoryCode(job.Dir)); err != nil {
		return err
	}
	// Its defaults differ between versions, so every rule is given. A denial wins over an allowance.
	// A tool with no rule asks a person, and with nobody there that ends the turn. After a denial the model goes on.
	allow := []string{"read_file(*)"}
	deny := []string{"mcp(*)", "execute_url(*)"}
	if job.ReadOnly {
		deny = append(deny, "write_file(*)")
	} else {
		allow = append(allow, "write_file(*)")
	}
	switch {
	case job.anyCommand():
		allow = append(allow, "command(*)")
	case len(job.Commands) == 0:
		deny = append(deny, "command(*)")
	}
	for _, command := range job.Commands {
		allow = append(allow, "command("+command+")")
	}
	// A role that may run any command could fetch a page with curl anyway.
	if job.anyCommand() {
		allow = append(allow, "read_url(*)")
	} else {
		deny = append(deny, "read_url(*)")
	}
	s.settings[agySettings]["permissions"] = document{"allow": allow, "deny": deny}
	if job.Sandboxed {
		s.settings[agySettings]["enableTerminalSandbox"] = false
	}
	return nil
}

func agyStart(_ *setup, job job) ([]string, string) {
	// Before 1.2.6 it gave up after five minutes unless told otherwise.
	timeout := "24h"
	if job.Timeout > 0 {
		timeout = fmt.Sprintf("%.0fs", math.Ceil(job.Timeout.Seconds()))
	}
	arguments := []string{
		"--input-format",
		"stream-json",
		"--output-format",
		"stream-json",
		"--disable-slash-commands",
		"--add-dir",
		job.Dir,
		"--print-timeout",
		timeout,
	}
	if !job.ReadOnly {
		arguments = append(arguments, "--mode", "accept-edits")
	}
	if job.Model != "" {
		arguments = append(arguments, "--model", job.Model)
	}
	if job.Schema != nil {
		arguments = append(arguments, "--json-schema", string(job.Schema))
	}
	return arguments, string(encode(document{"event": "user", "message": document{"content": job.Prompt}})) + "\n"
}

type agyUsage struct {
	Input     int `json:"input_tokens"`
	Output    int `json:"output_tokens"`
	CacheRead int `json:"cache_read_tokens"`
}

func (u agyUsage) tokens() Tokens {
	return Tokens{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead}
}

type agyStep struct {
	Index    int `json:"step_index"`
	State    string
	Type     string `json:"step_type"`
	Delta    string `json:"text_delta"`
	ToolName string `json:"tool_name"`
	Tool     struct {
		Name                      string
		Parameters, Output, Error json.RawMessage
	} `json:"tool_info"`
	Usage *agyUsage
}

type agyResult struct {
	Status, Response string
	Error            json.RawMessage
	Structured       json.RawMessage   `json:"structured_output"`
	Denied           []json.RawMessage `json:"denied_actions"`
	FinishedReason   string            `json:"finished_reason"`
	Usage            *agyUsage
}

func agyRead(t *turn, line []byte) {
	var event struct {
		Event  string
		Init   struct{ Model string }
		Step   agyStep `json:"step_update"`
		Result agyResult
	}
	if !t.decode(line, &event) {
		return
	}
	switch event.Event {
	case "init":
		t.usage.Model = cmp.Or(event.Init.Model, t.usage.Model)
	case "step_update":
		agyStepped(t, event.Step)
	case "result":
		agyEnded(t, event.Result)
	}
}

func agyStepped(t *turn, step agyStep) {
	id := strconv.Itoa(step.Index)
	done := step.State != "ACTIVE"
	switch step.Type {
	case "agent_response":
		t.sayPart(step.Delta)
		if done {
			t.endMessage()
		}
	case "tool":
		if _, started := t.tools[id]; !started {
			t.startTool(id, cmp.Or(step.ToolName, step.Tool.Name), step.Tool.Parameters)
		}
		failure := textOf(step.Tool.Error)
		if done {
			t.endTool(id, cmp.Or(failure, textOf(step.Tool.Output)), failure != "" || step.State == "ERROR")
		}
	}
	if step.Usage != nil && done && id != t.lastRequest {
		t.lastRequest = id
		t.usage.Requests++
		t.usage.add(step.Usage.tokens())
		t.spent(t.usage)
	}
}

func agyEnded(t *turn, result agyResult) {
	t.endMessage()
	if result.Usage != nil {
		t.usage.Tokens = nil
		t.usage.add(result.Usage.tokens())
	}
	t.denied = len(result.Denied) > 0
	switch {
	case result.FinishedReason == "print_timeout":
		t.fail(failureReport{class: FailureTimeout, text: "its own --print-timeout"})
	case result.Status == "SUCCESS" && result.FinishedReason == "":
		t.succeed(cmp.Or(textOf(result.Structured), result.Response))
	case t.failure != nil:
		t.fail(*t.failure) // Standard error has said it more exactly.
	case t.denied && result.Status != "ERROR":
		t.succeed("")
	default:
		t.fail(failureReport{text: cmp.Or(textOf(result.Error), "it ended as "+cmp.Or(result.FinishedReason, result.Status))})
	}
}

var agySignedOut = lazy.Regexp(`(?i)authentication required|waiting for authentication`)

func agyReadStderr(t *turn, line string) {
	t.quotaReturns = max(t.quotaReturns, delayIn(line))
	var report struct {
		Short  string `json:"short_error"`
		Status string
		Code   int `json:"error_code"`
	}
	if payload, found := strings.CutPrefix(line, "AGY_ERROR:"); found && t.decode([]byte(payload), &report) {
		t.failure = &failureReport{status: report.Code, text: cmp.Or(report.Short, report.Status)}
		if report.Status == "RESOURCE_EXHAUSTED" {
			t.failure.class = FailureQuota
		}
	} else if t.usage.Requests == 0 && agySignedOut().MatchString(line) {
		// It would wait a minute for a browser.
		t.stopIn(0, failureReport{class: FailureSignIn, text: "it is signed out"})
	}
}
