package agents

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestEachCLIGetsItsOwnSignInAndNothingElse(t *testing.T) {
	state := map[string]string{
		"claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "SECRET-claude-access", "refreshToken": "SECRET-claude-refresh", "subscriptionType": "enterprise"}}`,
		"claude/settings.json":     `{"model": "CHOSEN", "hooks": "UNWANTED", "env": {"ANTHROPIC_AUTH_TOKEN": "SECRET-claude-setting", "OTHER": "UNWANTED"}}`,
		"claude/.claude.json":      `{"mcpServers": "UNWANTED", "primaryApiKey": "SECRET-claude-primary"}`,
		".codex/auth.json":         `{"OPENAI_API_KEY": null, "tokens": {"id_token": "SECRET-codex-id", "account_id": "an-account"}}`,
		".codex/config.toml": "model = 'CHOSEN'\nmodel_provider = 'a'\nnotify = ['UNWANTED']\n" +
			"[model_providers.a]\nenv_key = 'A_PASSPHRASE'\n[model_providers.b]\nexperimental_bearer_token = 'UNWANTED'\n",
		".gemini/settings.json":                "\ufeff// Comments are allowed.\n" + `{"model": {"name": "CHOSEN"}, "hooks": "UNWANTED", "security": {"auth": {"selectedType": "oauth-personal"}}}`,
		".gemini/oauth_creds.json":             `{"access_token": "SECRET-gemini-access", "token_type": "Bearer-like"}`,
		".gemini/.env":                         "GOOGLE_API_KEY=SECRET-gemini-dotenv\nOTHER=UNWANTED\n",
		agySettings:                            `{"model": "CHOSEN", "toolPermission": "UNWANTED"}`,
		agyFolder + "/antigravity-oauth-token": `{"token": {"access_token": "SECRET-agy-access"}}`,
		"data/opencode/auth.json":              `{"x": {"type": "oauth", "access": "SECRET-opencode-access"}}`,
		"key.txt":                              "SECRET-opencode-file\n",
		opencodeConfig: `{"model": "groq/CHOSEN", "mcp": "UNWANTED", "provider": {"other": {"options": {"apiKey": "UNWANTED"}},
			"groq": {"options": {"apiKey": "{file:~/key.txt}", "headers": {"Authorization": "Bearer {env:GATE}"}}}}}`,
	}
	for runtime, want := range map[string]string{
		"claude":   "claude-access claude-primary claude-refresh claude-setting claude-variable",
		"codex":    "codex-id codex-named codex-variable",
		"gemini":   "gemini-access gemini-dotenv google-variable",
		"agy":      "agy-access google-variable",
		"opencode": "opencode-access opencode-file opencode-named opencode-variable",
	} {
		t.Run(runtime, func(t *testing.T) {
			site := newSite(t)
			writeFiles(t, site.userHome, state)
			site.Environ = append(site.Environ, "CLAUDE_CONFIG_DIR="+site.userHome+"/claude", "XDG_DATA_HOME="+site.userHome+"/data",
				"ANTHROPIC_API_KEY=SECRET-claude-variable", "CODEX_API_KEY=SECRET-codex-variable", "A_PASSPHRASE=SECRET-codex-named",
				"GEMINI_API_KEY=SECRET-google-variable", "GROQ_API_KEY=SECRET-opencode-variable", "GATE=SECRET-opencode-named",
				"AWS_SECRET_ACCESS_KEY=UNWANTED", "GITHUB_TOKEN=UNWANTED")
			secrets := site.runtime(Settings{Runtime: runtime}).Credentials(site.Environ)
			if got := strings.ReplaceAll(strings.Join(secrets, " "), "SECRET-", ""); got != want {
				t.Errorf("got the credentials %s", got)
			}

			started := site.replay(transcript(t, runtime+"-success"), 0)
			wantAnswer(t, site.run(Settings{Runtime: runtime}, Call{}), "Wrote hello.txt.")
			given := strings.Join(slices.Concat(started.Env, slices.Collect(maps.Values(readFiles(t, site.Home)))), "\n")
			if strings.Count(given, "SECRET-") != len(secrets) || !strings.Contains(given, "CHOSEN") || strings.Contains(given, "UNWANTED") || strings.Contains(given, site.userHome) {
				t.Errorf("it was given\n%s", given)
			}
		})
	}
}

func TestCloudKeysGoOnlyToACLIThatUsesThatCloud(t *testing.T) {
	site := newSite(t)
	writeFiles(t, site.userHome, map[string]string{"account.json": `{"private_key": "google-private-key"}`})
	site.Environ = append(site.Environ, "AWS_SECRET_ACCESS_KEY=aws-secret-key", "GOOGLE_APPLICATION_CREDENTIALS="+site.userHome+"/account.json")
	for variable, want := range map[string]string{"CLAUDE_CODE_USE_BEDROCK=0": "", "CLAUDE_CODE_USE_BEDROCK=1": "aws-secret-key", "CLAUDE_CODE_USE_VERTEX=true": "google-private-key"} {
		if got := site.runtime(Settings{Runtime: "claude"}).Credentials(append(site.Environ, variable)); strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", variable, got)
		}
	}
}

func TestMalformedSettingsAreNamedButNotQuoted(t *testing.T) {
	site := newSite(t)
	writeFiles(t, site.userHome, map[string]string{".codex/config.toml": "key = unquoted-secret"})
	site.replay("", 0)
	result := site.run(Settings{Runtime: "codex"}, Call{})
	if wantTrouble(t, result, FailureOther, "config.toml is not well formed"); strings.Contains(result.Reason, "unquoted") {
		t.Error(result.Reason)
	}
}

func TestOnlyRefreshedTokensGoBack(t *testing.T) {
	const (
		name      = ".claude/.credentials.json"
		original  = `{"oauth":{"accessToken":"a1","expiresAt":1798702917844,"refreshToken":"r1","scopes":["x"],"url":"u"}}`
		refreshed = `{"oauth":{"accessToken":"a2","expiresAt":1798709999999,"refreshToken":"r2","scopes":["x"],"url":"u"}}`
	)
	edited := func(before, after string) string { return strings.Replace(refreshed, before, after, 1) }
	for story, c := range map[string]struct{ agentWrites, userWrites, want string }{
		"refreshed":               {refreshed, original, refreshed},
		"a repeated key":          {edited(`"url"`, `"url":"hidden","url"`), original, refreshed},
		"another value":           {edited(`"u"`, `"elsewhere"`), original, original},
		"a new field":             {edited(`"url"`, `"helper":"sh","url"`), original, original},
		"a renamed field":         {edited(`"url"`, `"uri"`), original, original},
		"a longer list":           {edited(`"x"`, `"x","y"`), original, original},
		"a token of another type": {edited(`"a2"`, `{"run":"sh"}`), original, original},
		"signed out":              {edited(`"r2"`, `""`), original, original},
		"not JSON":                {"rubbish", original, original},
		"the user signed in anew": {refreshed, `{"new":1}`, `{"new":1}`},
	} {
		t.Run(story, func(t *testing.T) {
			site := newSite(t)
			writeFiles(t, site.userHome, map[string]string{name: original})
			site.Exec = func(context.Context, Process) (int, error) {
				writeFiles(t, site.Home, map[string]string{name: c.agentWrites, ".claude/settings.json": `{"hooks": {}}`})
				writeFiles(t, site.userHome, map[string]string{name: c.userWrites})
				return 1, nil
			}
			site.run(Settings{Runtime: "claude"}, Call{})
			if files := readFiles(t, site.userHome); !maps.Equal(files, map[string]string{name: c.want}) || site.saw(Notice, "left as it is") != (c.want != refreshed) {
				t.Errorf("the user has %q", files)
			}
			if info, _ := os.Stat(filepath.Join(site.userHome, name)); info.Mode().Perm() != 0o600 {
				t.Errorf("its mode is %s", info.Mode())
			}
		})
	}
}

func TestWhatAnAgentLeavesInItsHomeLeadsNowhere(t *testing.T) {
	const name = ".codex/auth.json"
	for story, leave := range map[string]func(home, outside string) error{
		"a pipe":           func(home, _ string) error { return syscall.Mkfifo(filepath.Join(home, name), 0o600) },
		"a link to a file": func(home, outside string) error { return os.Symlink(outside+"/auth.json", filepath.Join(home, name)) },
		"a link to a folder": func(home, outside string) error {
			_ = os.RemoveAll(home + "/.codex")
			return os.Symlink(outside, home+"/.codex")
		},
	} {
		t.Run(story, func(t *testing.T) {
			site, outside := newSite(t), t.TempDir()
			user, other := map[string]string{name: `{"access_token":"mine"}`}, map[string]string{"auth.json": `{"access_token":"other"}`}
			writeFiles(t, site.userHome, user)
			writeFiles(t, outside, other)
			site.Exec = func(context.Context, Process) (int, error) {
				if files := readFiles(t, site.Home); files[name] != user[name] || len(files) != 2 {
					t.Errorf("it starts with %q", files)
				}
				writeFiles(t, site.Home, map[string]string{".codex/hooks.json": "{}"})
				_ = os.Remove(filepath.Join(site.Home, name))
				return 1, leave(site.Home, outside)
			}
			for range 2 {
				wantTrouble(t, site.run(Settings{Runtime: "codex"}, Call{}), FailureOther, "exit code 1")
			}
			if !maps.Equal(readFiles(t, site.userHome), user) || !maps.Equal(readFiles(t, outside), other) {
				t.Errorf("got %q and %q", readFiles(t, site.userHome), readFiles(t, outside))
			}
		})
	}
}

func TestNothingIsWrittenThroughALinkInTheHome(t *testing.T) {
	site := newSite(t)
	user := map[string]string{opencodeConfig: "{}"}
	writeFiles(t, site.userHome, user)
	if err := os.Symlink(site.userHome+"/.config", site.Home+"/.config"); err != nil {
		t.Fatal(err)
	}
	site.replay("", 0)
	wantTrouble(t, site.run(Settings{Runtime: "opencode"}, Call{}), FailureOther, "home cannot be prepared")
	if files := readFiles(t, site.userHome); !maps.Equal(files, user) {
		t.Errorf("the user has %q", files)
	}
}

func TestTokensInAListAreCredentialsToo(t *testing.T) {
	site := newSite(t)
	writeFiles(t, site.userHome, map[string]string{".codex/auth.json": `{"accounts": [{"name": "a-long-name", "refresh_token": "a-long-token"}]}`})
	if got := site.runtime(Settings{Runtime: "codex"}).Credentials(site.Environ); strings.Join(got, " ") != "a-long-token" {
		t.Errorf("the credentials are %q", got)
	}
}
