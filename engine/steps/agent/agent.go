// Package agent executes agent nodes. It builds the prompt, calls the role's adapter from package agents, and checks the answer.
// Meanwhile it keeps a transcript, and meters what the agent spends against the budget.
// The agent of a plan node is asked again until its plan passes preflight.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"time"

	"sluice/engine/agents"
	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/expr"
	"sluice/templates"
)

// Executor gives an agent its prompt and checks the answer.
type Executor struct{}

// UseFallback answers with the node's fallback, and skips the executor, if the project has no agent for the role.
func UseFallback(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if !a.Node.UsesFallback() {
			return next.Run(ctx, a)
		}
		outputs, err := a.Node.FallbackAnswer()
		if err != nil {
			return flow.Result{}, err
		}
		answer := a.Node.Fallback.Source
		t := newTranscript(a.Execution)
		t.notice("No runtime is configured for " + a.Node.Agent + ". This is the node's fallback, and no agent's answer.")
		t.add(agents.Event{Kind: agents.Message, Text: cmp.Or(answer.Text, expr.Text(answer.Value()))})
		const reason = "the fallback answered, as no runtime is configured"
		return flow.Result{Outcome: templates.Success, Reason: reason, Outputs: outputs, Fallback: true}, t.close()
	})
}

// conversation is the calls that one attempt makes to an agent.
type conversation struct {
	*steps.Attempt
	adapter    agents.Runtime
	agentEnv   agents.Env
	launcher   launcher
	transcript *transcript
	meter      meter
}

// Run implements steps.Executor.
func (Executor) Run(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
	c := &conversation{
		Attempt:    a,
		transcript: newTranscript(a.Execution),
		meter:      meter{file: a.Files.Spend(), role: a.Node.Role, project: a.Version.Entry.Project, needsPrice: a.Allowance.NeedsPrice},
	}
	result, err := c.run(ctx)
	// Even after an error, what was spent is reported and the transcript is closed.
	result.Spend = c.meter.Settled
	result.Model = c.meter.model
	closeErr := c.transcript.close()
	return result, errors.Join(err, c.launcher.fault, closeErr)
}

func (c *conversation) run(ctx context.Context) (flow.Result, error) {
	if c.meter.needsPrice && c.meter.willLackPrice() {
		c.meter.Settled.Unmetered = 1
		result := steps.Failure("it was not started, as the model %s has no price", c.Node.Role.Model)
		result.FailureClass = flow.FailureBudget
		return result, nil
	}
	prompt, err := c.prompt(ctx)
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	session, err := c.openSession()
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	defer session.Close()
	if err := writePinned(c.Node.Role, c.Version.Files, c.pinnedDir()); err != nil {
		return steps.Failure("%v", err), nil
	}

	var result flow.Result
	if c.Node.Composes() {
		result = c.plan(ctx, prompt)
	} else {
		result = c.answer(ctx, prompt)
	}
	if result.Outcome == "" {
		return result, nil
	}
	if result.Outcome == templates.Failure {
		c.transcript.add(agents.Event{Kind: agents.Notice, Text: result.Reason, Failed: true})
	}
	err = artifacts.Collect(ctx, c.Attempt, &result, nil)
	return result, err
}

// pinnedDir holds the files that the role's command names, as the run pinned them.
func (c *conversation) pinnedDir() string { return filepath.Join(c.Files.Scratch(), "pinned") }

// openSession chooses the role's adapter, and opens the session in which the adapter starts its processes.
func (c *conversation) openSession() (steps.Session, error) {
	role := c.Node.Role
	config, err := c.SessionConfig(nil) // An agent gets the run's inputs only through its prompt.
	if err != nil {
		return nil, err
	}
	if role.APIKey != "" {
		if _, err := c.Secret(role.APIKey); err != nil {
			return nil, err
		}
	}
	c.adapter, err = AdapterOf(role, c.Secrets, c.pinnedDir())
	if err != nil {
		return nil, err
	}
	config.ReadOnly = !role.Writes()
	config.NeedsScratch = true
	config.Program = c.adapter.Program()
	config.ProgramFiles = role.Command
	// A CLI has a home of its own even without the sandbox, so that it finds no settings to change.
	config.PrivateHome = role.Runtime != templates.RuntimeCommand
	session, err := c.OpenSession(config)
	if err != nil {
		return nil, err
	}
	c.launcher = launcher{session: session, base: c.NewSpec()}
	c.agentEnv = agents.Env{
		Environ:   c.Environ,
		Dir:       filepath.Join(c.Workspace.Dir, c.Action.Dir),
		Home:      session.Info().Home,
		Scratch:   c.Files.Scratch(),
		Sandboxed: config.MustIsolate,
		Gateway:   session.Info().Gateway,
		Exec:      c.launcher.exec,
	}
	return session, nil
}

// answer asks for the node's outputs. An answer that does not fit them gets one more try.
func (c *conversation) answer(ctx context.Context, prompt string) flow.Result {
	answer, result := c.ask(ctx, prompt)
	if result.Outcome != templates.Success {
		return result
	}
	outputs, problem := c.parseAnswer(answer)
	if problem != nil && !c.meter.hasUsedUp(c.Allowance) {
		c.transcript.notice("The answer does not fit, and gets one more try: " + problem.Error())
		answer, result = c.ask(ctx, repairPrompt(prompt, c.Masker.Text(answer), problem))
		if result.Outcome != templates.Success {
			return result
		}
		outputs, problem = c.parseAnswer(answer)
	}
	result.Outputs = outputs
	steps.Fail(&result, problem)
	return result
}

// parseAnswer refuses declared outputs that hold a secret. Free text is for reading, as a log is, so a secret in it is masked.
func (c *conversation) parseAnswer(answer string) (expr.Values, error) {
	if len(c.Node.Outputs) > 0 {
		return c.ParseOutputs(answer, c.Node.ParseAnswer)
	}
	values, err := c.Node.ParseAnswer(c.Masker.Text(answer))
	return c.Masker.Values(values), err
}

// ask makes one call. The result has no outcome if the step was stopped. The answer is not masked.
func (c *conversation) ask(ctx context.Context, prompt string) (string, flow.Result) {
	call := c.newCall(prompt)
	c.transcript.add(agents.Event{Kind: promptEvent, Text: call.Prompt})
	c.meter.report(agents.Usage{})
	ended := c.adapter.Run(ctx, c.agentEnv, call)
	c.meter.settle(ended)
	// Signing in can have given the agent new tokens.
	c.Masker = c.Masker.With(c.adapter.Credentials(c.Environ)...)
	result := flow.Result{
		Outcome:      templates.Failure,
		Reason:       c.Masker.Text(ended.Reason),
		FailureClass: flow.FailureClass(ended.FailureClass),
		RetryAfter:   ended.RetryAfter,
		ExitCode:     ended.ExitCode,
	}
	switch {
	case ended.FailureClass == "":
		result.Outcome = templates.Success
	case ctx.Err() != nil:
		result = steps.Stopped
	case ended.FailureClass == agents.FailureTimeout:
		result.Outcome = templates.Timeout
	}
	return steps.Storable(ended.Answer), result
}

func (c *conversation) newCall(prompt string) agents.Call {
	call := agents.Call{
		Prompt:   c.Masker.Text(prompt),
		ReadOnly: !c.Node.Role.Writes(),
		Commands: c.Node.Role.Commands,
		// Sluice's own limit comes first.
		Timeout: c.TimeLimit().Duration + time.Minute,
		Emit:    c.transcript.add,
		Spent:   c.enforceBudget,
	}
	if c.Allowance.USD > 0 {
		call.MaxUSD = c.Allowance.USD - c.meter.Settled.USD
	}
	if schema := c.Node.AnswerSchema(); schema != nil {
		call.Schema, _ = json.Marshal(schema) // It is plain data.
	}
	return call
}

// enforceBudget records what the call has used so far. It stops the step if that is too much, or cannot be priced.
func (c *conversation) enforceBudget(usage agents.Usage) {
	c.meter.report(usage)
	var reason string
	switch {
	case c.meter.hasUsedUp(c.Allowance):
		reason = "it was stopped, as the budget is used up"
	case c.meter.needsPrice && c.meter.lacksPrice():
		reason = "it was stopped, as its model has no price"
	default:
		return
	}
	c.StopAt(&steps.LimitError{Outcome: templates.Failure, FailureClass: flow.FailureBudget, Reason: reason})
}
