package agents

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// staysOpen is the exit code of a replayed process that never exits.
const staysOpen = -1

// replay makes the site print a transcript, in pieces that split its lines, instead of starting a process.
func (s *testSite) replay(transcript string, exitCode int) *Process {
	started := &Process{}
	s.Exec = func(ctx context.Context, p Process) (int, error) {
		*started = p
		for line := range strings.Lines(transcript) {
			stream := p.Stdout
			if rest, found := strings.CutPrefix(line, "stderr: "); found {
				stream, line = p.Stderr, rest
			}
			for piece := range slices.Chunk([]byte(line), 97) {
				_, _ = stream.Write(piece)
			}
		}
		if exitCode == staysOpen {
			<-ctx.Done()
			return 0, ctx.Err()
		}
		return exitCode, nil
	}
	return started
}

func transcript(t *testing.T, name string) string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*/" + name + ".jsonl")
	content, err := os.ReadFile(strings.Join(paths, ""))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTranscripts(t *testing.T) {
	const (
		wrote   = "Wrote hello.txt."
		compact = `{"verdict":"approve","summary":"Looks fine."}`
		spaced  = `{"verdict": "approve", "summary": "Looks fine."}`
	)
	requests := func(n, input int) *Tokens { return &Tokens{Input: n * input, Output: n * 20, CacheRead: n * 40} }
	cases := map[string]struct {
		exit          int
		answer, story string
		trouble       FailureClass
		reason        string
		retryAfter    time.Duration
		tokens        *Tokens
		usd           *float64
	}{
		"claude-success":    {answer: wrote, tokens: requests(2, 100), usd: new(0.001616), story: "Write: /workspace/hello.txt\nWrite done\n" + wrote},
		"claude-denied":     {answer: wrote, tokens: requests(2, 100), usd: new(0.001616), story: "Write: /workspace/hello.txt\nWrite failed\n" + wrote},
		"claude-structured": {answer: compact, tokens: requests(1, 100), usd: new(0.000808)},
		"claude-badschema":  {answer: "This is not JSON.", tokens: requests(2, 100), usd: new(0.001616)},
		"claude-resume":     {answer: wrote, tokens: requests(3, 100), usd: new(0.002424)},
		"claude-budget":     {exit: 1, trouble: FailureBudget, reason: "$0.002", tokens: requests(3, 100), usd: new(0.002424)},
		"claude-401":        {exit: 1, trouble: FailureSignIn, reason: "ANTHROPIC_API_KEY", usd: new(0.0)},
		"claude-429":        {exit: 1, trouble: FailureQuota, reason: "Rate limit exceeded", usd: new(0.0)},

		"codex-success":    {answer: wrote, tokens: requests(2, 60), story: "shell: /bin/bash -lc 'echo hello > hello.txt'\nshell done\n" + wrote},
		"codex-denied":     {answer: wrote, tokens: requests(2, 60)},
		"codex-structured": {answer: spaced, tokens: requests(1, 60)},
		"codex-badschema":  {answer: "This is not JSON.", tokens: requests(1, 60)},
		"codex-resume":     {answer: wrote, tokens: requests(3, 60)},
		"codex-401":        {exit: 1, trouble: FailureSignIn, reason: "codex login"},
		"codex-429":        {exit: 1, trouble: FailureQuota, reason: "Too Many Requests"},

		"gemini-success":    {answer: wrote, tokens: requests(2, 60), story: "write_file: /workspace/hello.txt\nwrite_file done\n" + wrote},
		"gemini-denied":     {answer: wrote, tokens: requests(2, 60), story: "write_file: /workspace/hello.txt\nwrite_file failed\n" + wrote},
		"gemini-structured": {answer: spaced, tokens: requests(1, 60)},
		"gemini-resume":     {answer: wrote, tokens: requests(1, 60)},
		"gemini-401":        {exit: 145, trouble: FailureSignIn, reason: "GEMINI_API_KEY", tokens: &Tokens{}},
		"gemini-429":        {exit: 173, trouble: FailureQuota, reason: "Rate limit exceeded", tokens: &Tokens{}},

		"opencode-success":    {answer: wrote, tokens: requests(2, 60), story: "write: /workspace/hello.txt\nwrite done\n" + wrote},
		"opencode-denied":     {answer: wrote, tokens: requests(2, 60), story: "write: /workspace/hello.txt\nwrite failed\n" + wrote},
		"opencode-structured": {answer: spaced, tokens: requests(1, 60)},
		"opencode-resume":     {answer: wrote, tokens: requests(1, 60)},
		"opencode-401":        {exit: 1, trouble: FailureSignIn, reason: "opencode auth login"},
		"opencode-429":        {exit: 1, trouble: FailureQuota, reason: "Rate limit exceeded", retryAfter: time.Second},

		"agy-success":    {answer: wrote, tokens: requests(2, 60), story: "I will write it.\nwrite_to_file: /workspace/hello.txt\nwrite_to_file done\n" + wrote},
		"agy-structured": {answer: compact, tokens: requests(1, 60)},
		"agy-empty":      {trouble: FailureOther, reason: "without an answer", tokens: requests(1, 60)},
		"agy-denied":     {trouble: FailureRefusal, reason: "a tool was denied", tokens: requests(1, 60), story: "write_to_file: /workspace/hello.txt\nwrite_to_file failed"},
		"agy-canceled":   {trouble: FailureOther, reason: "CANCELED", tokens: requests(1, 60)},
		"agy-timeout":    {trouble: FailureTimeout, reason: "raise the step's timeout", tokens: requests(1, 60)},
		"agy-401":        {exit: 3, trouble: FailureSignIn, reason: "GEMINI_API_KEY"},
		"agy-429":        {exit: 3, trouble: FailureQuota, reason: "RESOURCE_EXHAUSTED", retryAfter: 4*time.Hour + 53*time.Minute + 54*time.Second},
	}
	if paths, _ := filepath.Glob("testdata/*/*.jsonl"); len(paths) != len(cases) {
		t.Errorf("there are %d transcripts, and %d cases", len(paths), len(cases))
	}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			site := newSite(t)
			site.replay(transcript(t, name), want.exit)
			runtime, _, _ := strings.Cut(name, "-")
			result := site.run(Settings{Runtime: runtime}, Call{Prompt: "Go."})
			if want.trouble == "" {
				wantAnswer(t, result, want.answer)
			} else {
				wantTrouble(t, result, want.trouble, want.reason)
			}
			if got, want := encode(Usage{USD: result.Usage.USD, Tokens: result.Usage.Tokens}), encode(Usage{USD: want.usd, Tokens: want.tokens}); string(got) != string(want) {
				t.Errorf("got the usage %s, want %s", got, want)
			}
			if result.RetryAfter != want.retryAfter || *result.ExitCode != want.exit {
				t.Errorf("got a retry after %s, and the exit code %d", result.RetryAfter, *result.ExitCode)
			}
			if want.story != "" && site.story() != want.story {
				t.Errorf("got the events\n%s", site.story())
			}
		})
	}
}

func forEachDialect(t *testing.T, test func(t *testing.T, site *testSite, settings Settings, success string)) {
	for runtime := range cliAdapters {
		t.Run(runtime, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newSite(t), Settings{Runtime: runtime}, transcript(t, runtime+"-success")) })
		})
	}
}

func withoutLastLine(text string) string {
	return text[:strings.LastIndex(strings.TrimSpace(text), "\n")+1]
}

func TestExitZeroWithoutTheFinalEventIsNoSuccess(t *testing.T) {
	forEachDialect(t, func(t *testing.T, site *testSite, settings Settings, success string) {
		site.replay(withoutLastLine(success), 0)
		wantTrouble(t, site.run(settings, Call{}), FailureOther, "without its final event")
	})
}

func TestAnEmptyAnswerIsNoSuccess(t *testing.T) {
	forEachDialect(t, func(t *testing.T, site *testSite, settings Settings, success string) {
		site.replay(strings.ReplaceAll(success, "Wrote hello.txt.", " "), 0)
		wantTrouble(t, site.run(settings, Call{}), FailureOther, "without an answer")
	})
}

func TestACrashQuotesStandardError(t *testing.T) {
	forEachDialect(t, func(t *testing.T, site *testSite, settings Settings, _ string) {
		site.replay("stderr: \x1b[31mno such model\x1b[0m\nstderr:     at main (cli.js:1)\n", 2)
		wantTrouble(t, site.run(settings, Call{}), FailureOther, "(exit code 2, no such model)")
	})
}

func TestACLIThatStaysAfterAnsweringIsEnded(t *testing.T) {
	forEachDialect(t, func(t *testing.T, site *testSite, settings Settings, success string) {
		site.replay(success, staysOpen)
		start := time.Now()
		wantAnswer(t, site.run(settings, Call{}), "Wrote hello.txt.")
		if took := time.Since(start); took != exitGrace {
			t.Errorf("it took %s", took)
		}
	})
}

func TestATimeoutKeepsWhatWasSpent(t *testing.T) {
	forEachDialect(t, func(t *testing.T, site *testSite, settings Settings, success string) {
		site.replay(withoutLastLine(success), staysOpen)
		result := site.run(settings, Call{})
		wantTrouble(t, result, FailureTimeout, "")
		// The other two count only at the end.
		streamsUsage := settings.Runtime != "codex" && settings.Runtime != "gemini"
		if (result.Usage.Tokens != nil) != streamsUsage || (len(site.spent) > 0) != streamsUsage || result.ExitCode != nil {
			t.Errorf("got %+v, after %d reports", result, len(site.spent))
		}
	})
}

func TestNoiseIsPassedOver(t *testing.T) {
	forEachDialect(t, func(t *testing.T, site *testSite, settings Settings, success string) {
		noise := "Update available!\n[1]\nnull\n" + `{"type":"new","event":"new","message":7}` + "\n" + strings.Repeat("x", maxEvent+1) + "\n"
		site.replay(noise+strings.TrimSpace(strings.ReplaceAll(success, "\n", "\r\n")), 0)
		wantAnswer(t, site.run(settings, Call{}), "Wrote hello.txt.")
		if !site.saw(Notice, "Update available!") || !site.saw(Notice, "too long") || site.saw(Notice, "xxx") {
			t.Errorf("got %d events", len(site.events))
		}
	})
}

func TestTheLastOfSeveralResultsCounts(t *testing.T) {
	site := newSite(t)
	site.replay(transcript(t, "claude-badschema")+transcript(t, "claude-success"), 0)
	wantAnswer(t, site.run(Settings{Runtime: "claude"}, Call{}), "Wrote hello.txt.")
}

func TestHopelessRetriesAreCutShort(t *testing.T) {
	retry := func(status, delay int) string {
		return fmt.Sprintf(`{"type":"system","subtype":"api_retry","error_status":%d,"retry_delay_ms":%d}`+"\n", status, delay)
	}
	const (
		claudeWorks   = `{"type":"assistant","message":{"id":"1","content":[{"type":"text","text":"Working."}]}}` + "\n"
		codexRetry    = `{"type":"error","message":"Reconnecting... 1/5 (exceeded retry limit, last status: 429 Too Many Requests)"}` + "\n"
		opencodeRetry = `stderr: level=ERROR message="stream error" error.error="AI_APICallError: Usage limit reached. Try again in 2 hours 5 minutes."` + "\n"
	)
	for name, want := range map[string]struct {
		runtime, transcript string
		trouble             FailureClass
		took, retryAfter    time.Duration
	}{
		"a key that stays wrong":        {"claude", strings.Repeat(retry(401, 500), 3), FailureSignIn, 0, 0},
		"a long wait":                   {"claude", retry(429, 600_000), FailureQuota, 0, 10 * time.Minute},
		"a short wait, with work done":  {"claude", claudeWorks + retry(429, 30_000), FailureTimeout, 90 * time.Second, 0},
		"an overloaded server":          {"claude", strings.Repeat(retry(529, 500), 5), FailureTimeout, 90 * time.Second, 0},
		"an unannounced wait":           {"codex", codexRetry, FailureQuota, 20 * time.Second, 0},
		"an unannounced wait that ends": {"codex", codexRetry + `{"type":"item.started","item":{"type":"reasoning"}}` + "\n", FailureTimeout, 90 * time.Second, 0},
		"a wait that is only logged":    {"opencode", opencodeRetry, FailureQuota, 0, 125 * time.Minute},
		"a browser to sign in with":     {"agy", "stderr: Authentication required. Please visit the URL to log in:\n", FailureSignIn, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				site := newSite(t)
				site.replay(want.transcript, staysOpen)
				start := time.Now()
				result := site.run(Settings{Runtime: want.runtime}, Call{})
				wantTrouble(t, result, want.trouble, "")
				if time.Since(start) != want.took || result.RetryAfter != want.retryAfter {
					t.Errorf("it took %s, and says to retry after %s", time.Since(start), result.RetryAfter)
				}
			})
		})
	}
}

func TestClaudeSaysWhenItsQuotaReturnsAndWhenItRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newSite(t)
		limit := fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`+"\n", time.Now().Add(time.Hour).Unix())
		site.replay(limit+transcript(t, "claude-429"), 1)
		if result := site.run(Settings{Runtime: "claude"}, Call{}); result.RetryAfter != time.Hour {
			t.Errorf("got %+v", result)
		}
		site.replay(strings.Replace(transcript(t, "claude-success"), `"end_turn"`, `"refusal"`, 1), 0)
		wantTrouble(t, site.run(Settings{Runtime: "claude"}, Call{}), FailureRefusal, "change the prompt")
	})
}

func TestAgyIsGivenItsPromptAndRules(t *testing.T) {
	for rules, call := range map[string]Call{
		`{"allow":["read_file(*)","write_file(*)","command(*)","read_url(*)"],"deny":["mcp(*)","execute_url(*)"]}`: {},
		`{"allow":["read_file(*)"],"deny":["mcp(*)","execute_url(*)","write_file(*)","command(*)","read_url(*)"]}`: {ReadOnly: true},
		`{"allow":["read_file(*)","write_file(*)"],"deny":["mcp(*)","execute_url(*)","command(*)","read_url(*)"]}`: {Commands: []string{}},
		`{"allow":["read_file(*)","command(git diff)"],"deny":["mcp(*)","execute_url(*)","write_file(*)","read_url(*)"]}`: {
			ReadOnly: true, Commands: []string{"git diff"},
		},
	} {
		site := newSite(t)
		site.Environ = append(site.Environ, "GEMINI_API_KEY=key")
		started := site.replay(transcript(t, "agy-success"), 0)
		call.Prompt, call.Timeout = "Two\nlines", time.Minute
		site.run(Settings{Runtime: "agy", Model: "m", Command: []string{"/opt/agy"}}, call)
		if got := readFiles(t, site.Home)[agySettings]; got != `{"modelProvider":"gemini","permissions":`+rules+"}" {
			t.Errorf("got %s, want %s", got, rules)
		}
		stdin, _ := io.ReadAll(started.Stdin)
		line := strings.Join(started.Args, " ")
		if string(stdin) != `{"event":"user","message":{"content":"Two\nlines"}}`+"\n" || !slices.Contains(started.Env, "AGY_CLI_DISABLE_AUTO_UPDATE=true") ||
			!strings.HasPrefix(line, "/opt/agy --input-format") || !strings.Contains(line, "--print-timeout 60s") || strings.Contains(line, "accept-edits") == call.ReadOnly {
			t.Errorf("started %s with %q and %s", line, started.Env, stdin)
		}
	}
}

func TestRepositoryCodeThatCannotBeTurnedOffStopsALimitedRole(t *testing.T) {
	for name, runtime := range map[string]string{
		".agents/hooks.json": "agy", ".agent/mcp_config.json": "agy", "_agents/plugins/x.js": "agy", "_agent/plugins.json": "agy",
		".opencode/plugins/x.js": "opencode", "opencode.jsonc": "opencode",
	} {
		site, settings := newSite(t), Settings{Runtime: runtime}
		writeFiles(t, site.Dir, map[string]string{name: `{"plugins": ["./x.js"]}`, ".git": "", "project/main.go": ""})
		site.Dir = filepath.Join(site.Dir, "project")
		site.replay(transcript(t, runtime+"-success"), 0)
		wantTrouble(t, site.run(settings, Call{ReadOnly: true}), FailureOther, strings.TrimSuffix(name, "/x.js"))
		wantAnswer(t, site.run(settings, Call{}), "Wrote hello.txt.")
		site.Sandboxed = true
		wantAnswer(t, site.run(settings, Call{ReadOnly: true}), "Wrote hello.txt.")
		wantTrouble(t, site.run(settings, Call{Commands: []string{"go test"}}), FailureOther, "whatever this role may do")
	}
}

func TestAgysRulesAndSkillsStopNoRole(t *testing.T) {
	site := newSite(t)
	writeFiles(t, site.Dir, map[string]string{".agents/rules/style.md": "", ".agent/skills/x/SKILL.md": "", ".git": ""})
	site.replay(transcript(t, "agy-success"), 0)
	wantAnswer(t, site.run(Settings{Runtime: "agy"}, Call{Commands: []string{"go test"}}), "Wrote hello.txt.")
}

func TestCodexGetsOnlyASchemaThatOpenAIAccepts(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object","required":["a"],"properties":{"a":{"type":"string"},"b":{"type":"array","items":{"type":"string"}}}}`: `{"additionalProperties":false,"properties":{"a":{"type":"string"},"b":{"items":{"type":"string"},"type":"array"}},"required":["a","b"],"type":"object"}`,
		`{"type":"object","properties":{"a":{"type":"object"}}}`:                                                                 "",
		`{"type":"object","properties":{"a":{"type":"array"}}}`:                                                                  "",
	} {
		site := newSite(t)
		started := site.replay(transcript(t, "codex-structured"), 0)
		site.run(Settings{Runtime: "codex"}, Call{Schema: []byte(schema)})
		if got := readFiles(t, site.Home)[codexSchema]; got != want || slices.Contains(started.Args, "--output-schema") != (want != "") {
			t.Errorf("%s became %s, with %q", schema, got, started.Args)
		}
	}
}

func TestDiscover(t *testing.T) {
	site := newSite(t)
	site.Environ = append(site.Environ, "CODEX_API_KEY=key")
	discover := func(script string) (Support, error) {
		return site.runtime(Settings{Runtime: "codex", Command: []string{"sh", "-c", script, "codex"}}).Discover(t.Context(), site.Env)
	}
	const version = `[ $1 = --version ] && exec echo codex-cli 1.2.3; `
	if support, err := discover(version + "echo " + strings.Join(codex.flags, ", ")); err != nil || support != (Support{Version: "1.2.3", Tools: true, Schema: true, SignIn: "CODEX_API_KEY"}) {
		t.Errorf("got %+v, %v", support, err)
	}
	for script, want := range map[string]string{
		version + "echo --json-lines " + strings.Join(codex.flags[1:], " "): "codex 1.2.3 has no --json: update it",
		"echo broken >&2; exit 3": "exit code 3, broken",
	} {
		if _, err := discover(script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	missing := site.runtime(Settings{Runtime: "agy", Command: []string{"no-such-agent"}})
	if _, err := missing.Discover(t.Context(), site.Env); err == nil || !strings.Contains(err.Error(), "install it") {
		t.Errorf("got %v", err)
	}
}

func TestCodexSessionsAreFoundInAHomeWithBrackets(t *testing.T) {
	home, turn := t.TempDir()+"/state[1]", &turn{}
	writeFiles(t, home, map[string]string{".codex/sessions/2030/01/02/a.jsonl": `{"payload": {"info": {"total_token_usage": {"input_tokens": 7}}}}` + "\n"})
	codexReadSessions(turn, home)
	wantTokens(t, turn.usage, Tokens{Input: 7})
}
