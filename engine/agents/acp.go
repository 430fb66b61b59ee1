package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/coder/acp-go-sdk"
)

// acpAgent is any program that speaks the Agent Client Protocol on its standard input and output.
type acpAgent struct{ Settings }

func (a acpAgent) Program() string { return a.Command[0] }

func (a acpAgent) name() string { return filepath.Base(a.Program()) }

// adapter returns the adapter of a known CLI, for its sign-in and permissions. Any other gets nothing.
func (a acpAgent) adapter() cliAdapter {
	if known, ok := cliAdapters[a.name()]; ok {
		return known
	}
	return cliAdapter{
		howToSignIn: "give it its key through the step's secrets",
		signIn:      func(*setup) {},
		confine:     func(*setup, job) error { return nil },
		connect:     func(*connection) {},
	}
}

func (a acpAgent) Credentials(environ []string) []string {
	return a.adapter().setup(environ, a.Settings).secrets()
}

func (a acpAgent) Discover(ctx context.Context, site Env) (Support, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The protocol does not oblige an agent to ask before it runs a command. These two are also given rules of their own.
	support := Support{Tools: true, Commands: a.name() == "gemini" || a.name() == "opencode"}
	support.SignIn = a.adapter().setup(site.Environ, a.Settings).signsInWith()
	result := a.converse(ctx, site, Call{}, func(_ context.Context, _ *acpClient, agent acp.InitializeResponse) (Result, error) {
		if agent.AgentInfo != nil {
			support.Version = agent.AgentInfo.Version
		}
		return Result{}, nil
	})
	if result.FailureClass != "" {
		return Support{}, fmt.Errorf("%s does not answer as an ACP agent: %s", a.Program(), result.Reason)
	}
	return support, nil
}

func (a acpAgent) Run(ctx context.Context, site Env, call Call) Result {
	return a.converse(ctx, site, call, func(ctx context.Context, client *acpClient, _ acp.InitializeResponse) (Result, error) {
		session, err := client.agent.NewSession(ctx, acp.NewSessionRequest{Cwd: site.Dir, McpServers: []acp.McpServer{}})
		if err != nil {
			return Result{}, fmt.Errorf("opening a session: %w", err)
		}
		if err := a.chooseModel(ctx, client, session); err != nil {
			return Result{}, err
		}
		prompt := []acp.ContentBlock{acp.TextBlock(call.Prompt)}
		response, err := client.agent.Prompt(ctx, acp.PromptRequest{SessionId: session.SessionId, Prompt: prompt})
		if err != nil {
			return Result{}, fmt.Errorf("sending the prompt: %w", err)
		}
		return client.result(a.name(), response), nil
	})
}

func (a acpAgent) chooseModel(ctx context.Context, client *acpClient, session acp.NewSessionResponse) error {
	for _, option := range session.ConfigOptions {
		choice := option.Select
		if choice == nil || choice.Category == nil || *choice.Category != acp.SessionConfigOptionCategoryModel {
			continue
		}
		client.useModel(cmp.Or(a.Model, string(choice.CurrentValue)))
		if a.Model == "" || a.Model == string(choice.CurrentValue) {
			return nil
		}
		_, err := client.agent.SetSessionConfigOption(ctx, acp.SetSessionConfigOptionRequest{
			ValueId: &acp.SetSessionConfigOptionValueId{
				SessionId: session.SessionId,
				ConfigId:  choice.Id,
				Value:     acp.SessionConfigValueId(a.Model),
			},
		})
		if err != nil {
			return fmt.Errorf("choosing the model: %w", err)
		}
		return nil
	}
	if a.Model != "" {
		client.Lock()
		defer client.Unlock()
		client.notice("This agent offers no choice of model. The role's model only prices its tokens; choose one in its command.")
	}
	return nil
}

// acpExchange is what is said to an agent after the greeting.
type acpExchange func(context.Context, *acpClient, acp.InitializeResponse) (Result, error)

// converse starts the agent, greets it, lets talk have its turn, and ends the agent.
func (a acpAgent) converse(ctx context.Context, site Env, call Call, talk acpExchange) Result {
	setup, err := a.adapter().prepare(job{Settings: a.Settings, Env: site, Call: call})
	if err != nil {
		return Result{FailureClass: FailureOther, Reason: err.Error()}
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	client := &acpClient{stop: stop, turn: newTurn(call, setup.model, stop), calls: map[acp.ToolCallId]*acpToolCall{}}
	defer setup.keepRefreshed(site.Home, &progress{call: call})
	process, err := a.start(running, site, client, setup.env(site.Home))
	if err != nil {
		return interrupted(ctx, a.name(), err)
	}

	var result Result
	greeting, err := client.agent.Initialize(running, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err == nil && greeting.ProtocolVersion != acp.ProtocolVersionNumber {
		err = fmt.Errorf("it speaks version %d of the protocol, not %d", greeting.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	if err == nil {
		result, err = talk(running, client, greeting)
	}
	exited := process.end()
	usage, lastWords, retried := client.close()
	fault := client.fault.Load()
	switch {
	case fault != nil:
		result = Result{FailureClass: FailureOther, Reason: *fault}
	case err == nil:
	case ctx.Err() == nil && running.Err() != nil && retried != nil:
		result = retried.result(a.name(), a.adapter().howToSignIn)
	case ctx.Err() != nil, exited && process.err != nil:
		result = interrupted(ctx, a.name(), process.err)
	case exited && !refusedByAgent(err):
		result = crash(process.code, lastWords).result(a.name(), a.adapter().howToSignIn)
		result.ExitCode = &process.code
	default:
		result = acpFailure(err).result(a.name(), a.adapter().howToSignIn)
	}
	result.Usage = usage
	return result
}

// refusedByAgent tells an agent's own error from the internal one with which the library reports a lost connection.
func refusedByAgent(err error) bool {
	var failure *acp.RequestError
	return errors.As(err, &failure) && failure.Code != acp.NewInternalError(nil).Code
}

func acpFailure(err error) failureReport {
	var failure *acp.RequestError
	if !errors.As(err, &failure) {
		return failureReport{class: FailureOther, text: err.Error()}
	}
	found := failureReport{text: failure.Message + " " + textOf(failure.Data)}
	if failure.Code == acp.NewAuthRequired(nil).Code {
		found.class = FailureSignIn
	} else if failure.Code > 0 {
		found.status = failure.Code
	}
	return found
}

// acpProcess is an agent that runs beside the conversation. Its code and err are set once exited is closed.
type acpProcess struct {
	stop   context.CancelFunc
	exited chan struct{}
	code   int
	err    error
}

// maxACPLine is the longest line that the library reads.
const maxACPLine = 10 << 20

func (a acpAgent) start(ctx context.Context, site Env, client *acpClient, env []string) (*acpProcess, error) {
	// With a real pipe, Exec does not have to wait for a copy of input that never ends.
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	responses, forward := io.Pipe()
	client.agent = acp.NewClientSideConnection(client, requests, responses)
	client.agent.SetLogger(slog.New(slog.DiscardHandler))

	stderr := client.stream(maxAnswer, func(line []byte) { a.adapter().handleStderr(client.turn, string(line)) })
	stdout := &lines{limit: maxACPLine - 1, dropped: stderr.dropped, each: func(line []byte) {
		if json.Valid(line) {
			_, _ = fmt.Fprintf(forward, "%s\n", line)
		} else {
			stderr.each(line)
		}
	}}

	running, stop := context.WithCancel(ctx)
	started := &acpProcess{stop: stop, exited: make(chan struct{})}
	// Closing the pipes frees whoever is still writing to a side that no longer reads.
	context.AfterFunc(running, func() { _ = errors.Join(requests.Close(), responses.Close()) })
	go func() {
		defer func() { _ = errors.Join(stdin.Close(), forward.Close()) }()
		defer close(started.exited)
		defer client.catchPanic()
		started.code, started.err = site.Exec(running, Process{Args: a.Command, Env: env, Stdin: stdin, Stdout: stdout, Stderr: stderr})
		stdout.flush()
		stderr.flush()
	}()
	return started, nil
}

// end stops the agent, and reports whether it had already gone.
func (p *acpProcess) end() (exited bool) {
	select {
	case <-p.exited:
		exited = true
	default:
	}
	p.stop()
	<-p.exited
	return exited
}
