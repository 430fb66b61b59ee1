package agents

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
)

// playedAgent is an ACP agent in this process. Its turn is a function.
type playedAgent struct {
	acp.Agent
	client *acp.AgentSideConnection
	ready  chan struct{}
	turn   func(context.Context, *playedAgent) (acp.PromptResponse, error)
	model  string
	env    []string
}

var acpSettings = Settings{Runtime: "acp", Command: []string{"played"}}

func (s *testSite) play(turn func(context.Context, *playedAgent) (acp.PromptResponse, error)) *playedAgent {
	agent := &playedAgent{turn: turn, ready: make(chan struct{})}
	s.Exec = func(ctx context.Context, p Process) (int, error) {
		fmt.Fprint(p.Stdout, "A banner that is no JSON\n")
		output, stdout := io.Pipe()
		context.AfterFunc(ctx, func() { _ = stdout.Close() })
		agent.env, agent.client = p.Env, acp.NewAgentSideConnection(agent, stdout, p.Stdin)
		agent.client.SetLogger(slog.New(slog.DiscardHandler))
		close(agent.ready)
		_, _ = io.Copy(p.Stdout, output)
		return 0, ctx.Err()
	}
	return agent
}

func (a *playedAgent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	<-a.ready
	return acp.InitializeResponse{ProtocolVersion: acp.ProtocolVersionNumber, AgentInfo: &acp.Implementation{Name: "played", Version: "1.2.3"}}, nil
}

func (*playedAgent) NewSession(context.Context, acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	models := acp.NewSessionConfigOptionSelect("small", acp.SessionConfigSelectOptions{Ungrouped: &acp.SessionConfigSelectOptionsUngrouped{{Name: "Small", Value: "small"}}})
	models.Select.Id, models.Select.Name, models.Select.Category = "model", "Model", new(acp.SessionConfigOptionCategoryModel)
	return acp.NewSessionResponse{SessionId: "s", ConfigOptions: []acp.SessionConfigOption{models}}, nil
}

func (a *playedAgent) SetSessionConfigOption(_ context.Context, request acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	a.model = string(request.ValueId.Value)
	return acp.SetSessionConfigOptionResponse{}, nil
}

func (*playedAgent) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (a *playedAgent) Prompt(ctx context.Context, _ acp.PromptRequest) (acp.PromptResponse, error) {
	return a.turn(ctx, a)
}

func (a *playedAgent) send(ctx context.Context, updates ...acp.SessionUpdate) {
	for _, update := range updates {
		_ = a.client.SessionUpdate(ctx, acp.SessionNotification{SessionId: "s", Update: update})
	}
}

var endTurn = acp.PromptResponse{StopReason: acp.StopReasonEndTurn}

func TestACPStreamsAndAnswers(t *testing.T) {
	site := newSite(t)
	site.play(func(ctx context.Context, a *playedAgent) (acp.PromptResponse, error) {
		if _, err := a.client.WriteTextFile(ctx, acp.WriteTextFileRequest{SessionId: "s", Path: site.Dir + "/x"}); err == nil {
			t.Error("the agent had Sluice write a file")
		}
		a.send(ctx, acp.UpdateAgentMessageText("First "), acp.UpdateAgentMessageText("this."),
			acp.StartToolCall("1", "Read a.go", acp.WithStartKind(acp.ToolKindRead)), acp.UpdateToolCall("1", acp.WithUpdateStatus(acp.ToolCallStatusCompleted)),
			acp.SessionUpdate{UsageUpdate: &acp.SessionUsageUpdate{Cost: &acp.Cost{Amount: 0.5, Currency: "USD"}}},
			acp.UpdateAgentMessageText("Used "), acp.UpdateAgentMessageText(a.model))
		return acp.PromptResponse{StopReason: acp.StopReasonEndTurn, Usage: &acp.Usage{InputTokens: 60, OutputTokens: 20, TotalTokens: 80}}, nil
	})
	result := site.run(Settings{Runtime: "acp", Command: acpSettings.Command, Model: "large"}, Call{})
	wantAnswer(t, result, "Used large")
	if got := string(encode(result.Usage)); got != `{"model":"large","usd":0.5,"tokens":{"input":60,"output":20}}` || len(site.spent) != 1 {
		t.Errorf("got the usage %s", got)
	}
	if site.story() != "First this.\nread: Read a.go\nread done\nUsed large" || !site.saw(Notice, "A banner") {
		t.Errorf("got %+v", site.events)
	}
}

func TestACPPermissions(t *testing.T) {
	asks := []string{
		"read", "edit", "switch_mode", "execute go test ./... && go test -run 'A B' | go test", "execute go testify", "execute go test; rm x",
		"execute go test $(rm x)", "execute go test > x", "execute GOFLAGS=-exec=rm go test", "execute",
	}
	for want, call := range map[string]Call{
		"yyyyyyyyyy": {},
		"ynnnnnnnnn": {ReadOnly: true},
		"yynynnnnnn": {Commands: []string{"go test"}},
		"ynnynnnnnn": {Commands: []string{"go test"}, ReadOnly: true},
	} {
		site := newSite(t)
		site.play(func(ctx context.Context, a *playedAgent) (acp.PromptResponse, error) {
			var answers string
			for i, ask := range asks {
				kind, command, _ := strings.Cut(ask, " ")
				id := acp.ToolCallId(fmt.Sprint(i))
				a.send(ctx, acp.StartToolCall(id, "go test", acp.WithStartKind(acp.ToolKind(kind)), acp.WithStartRawInput(document{"command": command})))
				response, err := a.client.RequestPermission(ctx, acp.RequestPermissionRequest{SessionId: "s", ToolCall: acp.ToolCallUpdate{ToolCallId: id}, Options: []acp.PermissionOption{
					{Kind: acp.PermissionOptionKindAllowAlways, Name: "Always", OptionId: "a"},
					{Kind: acp.PermissionOptionKindAllowOnce, Name: "Yes", OptionId: "y"},
					{Kind: acp.PermissionOptionKindRejectOnce, Name: "No", OptionId: "n"},
				}})
				if err != nil {
					return endTurn, err
				}
				answers += string(response.Outcome.Selected.OptionId)
			}
			a.send(ctx, acp.UpdateAgentMessageText(answers))
			return endTurn, nil
		})
		wantAnswer(t, site.run(acpSettings, call), want)
	}
}

func TestACPTroubles(t *testing.T) {
	for _, c := range []struct {
		program, says string
		stop          acp.StopReason
		err           error
		want          FailureClass
	}{
		{err: acp.NewAuthRequired(nil), want: FailureSignIn},
		{err: acp.NewRequestError(429, "Later", nil), want: FailureQuota},
		{err: acp.NewInternalError("broken"), want: FailureOther},
		{stop: acp.StopReasonRefusal, want: FailureRefusal},
		{stop: acp.StopReasonMaxTokens, says: "Half", want: FailureOther},
		{stop: acp.StopReasonEndTurn, want: FailureOther},
		{stop: acp.StopReasonEndTurn, program: "agy", says: "Individual quota reached. Resets in 2h.", want: FailureQuota},
	} {
		site := newSite(t)
		site.play(func(ctx context.Context, a *playedAgent) (acp.PromptResponse, error) {
			a.send(ctx, acp.UpdateAgentMessageText(c.says))
			return acp.PromptResponse{StopReason: c.stop}, c.err
		})
		wantTrouble(t, site.run(Settings{Runtime: "acp", Command: []string{c.program}}, Call{}), c.want, "")
	}
}

func TestACPIsStopped(t *testing.T) {
	site := newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	site.play(func(ctx context.Context, _ *playedAgent) (acp.PromptResponse, error) {
		cancel()
		<-ctx.Done()
		return endTurn, ctx.Err()
	})
	wantTrouble(t, site.runUntil(ctx, acpSettings, Call{}), FailureOther, "was stopped")
}

func TestACPProgramsThatAreNoAgents(t *testing.T) {
	site := newSite(t)
	wantTrouble(t, site.run(Settings{Runtime: "acp", Command: []string{"sh", "-c", "echo unknown flag >&2; exit 2"}}, Call{}), FailureOther, "exit code 2, unknown flag")
	wantTrouble(t, site.run(Settings{Runtime: "acp", Command: []string{"no-such-agent"}}, Call{}), FailureOther, "could not start")
}

func TestACPGivesAKnownCLIItsSignIn(t *testing.T) {
	for program, known := range map[string]bool{"/opt/bin/gemini": true, "other": false} {
		site := newSite(t)
		site.Environ = append(site.Environ, "GEMINI_API_KEY=a-long-key")
		agent := site.play(nil)
		runtime := site.runtime(Settings{Runtime: "acp", Command: []string{program}})
		support, err := runtime.Discover(t.Context(), site.Env)
		if err != nil || support.Version != "1.2.3" || support.Commands != known {
			t.Errorf("%s: got %+v, %v", program, support, err)
		}
		if slices.Contains(agent.env, "GEMINI_API_KEY=a-long-key") != known || len(runtime.Credentials(site.Environ)) == 1 != known {
			t.Errorf("%s got %q", program, agent.env)
		}
	}
}

func TestAPanicBesideAnACPConversationFailsOnlyTheCall(t *testing.T) {
	site := newSite(t)
	site.Exec = func(context.Context, Process) (int, error) { panic("broken") }
	wantTrouble(t, site.run(acpSettings, Call{}), FailureOther, "internal error: broken")
}
