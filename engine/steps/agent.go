package steps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"sluice/engine/agents"
	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/expr"
	"sluice/templates"
)

func (a *attempt) fallBack(context.Context) (flow.Result, error) {
	outputs, err := a.Node.FallbackAnswer()
	t := a.newTranscript()
	t.add(agents.Event{Kind: agents.Notice, Text: "No runtime is configured for " + a.Node.Agent + ". This is the node's fallback, and no agent's answer."})
	t.add(agents.Event{Kind: agents.Message, Text: cmp.Or(a.Node.Fallback.Source.Text, expr.Text(a.Node.Fallback.Source.Value()))})
	return flow.Result{Outcome: templates.Success, Reason: "the fallback answered, as no runtime is configured", Outputs: outputs, Fallback: true}, errors.Join(err, t.close())
}

// consultation is an attempt's dealings with an agent.
type consultation struct {
	*attempt
	runtime    agents.Runtime
	site       agents.Env
	transcript *transcript
	meter      meter
	broken     error
}

// consult gives an agent its prompt and checks the answer.
func (a *attempt) consult(ctx context.Context) (result flow.Result, err error) {
	defer sandbox.RemoveAll(a.files.Scratch())
	c := &consultation{attempt: a, transcript: a.newTranscript()}
	c.meter = meter{file: a.files.Spend(), role: a.Node.Role, project: a.Version.Entry.Project, needsPrice: a.Allowance.NeedsPrice}
	defer func() {
		result.Spend, result.Model = c.meter.Settled, c.meter.model
		err = errors.Join(err, c.broken, c.transcript.close())
	}()
	if c.meter.needsPrice && c.meter.willLackPrice() {
		c.meter.Settled.Unmetered = 1
		reason := fmt.Sprintf("it was not started, as the model %s has no price", a.Node.Role.Model)
		return flow.Result{Outcome: templates.Failure, FailureClass: flow.FailureBudget, Reason: reason}, nil
	}
	prompt, err := a.prompt(ctx)
	if err = errors.Join(err, c.prepare()); err != nil {
		return failure("%v", err), nil
	}
	if a.Node.Composes() {
		result = c.plan(ctx, prompt)
	} else {
		result = c.answer(ctx, prompt)
	}
	if result.Outcome == templates.Failure {
		c.transcript.add(agents.Event{Kind: agents.Notice, Text: result.Reason, Failed: true})
	}
	if result.Outcome != "" {
		err = a.gather(&result, nil)
	}
	return result, err
}

// answer gives an answer that does not fit one more try.
func (c *consultation) answer(ctx context.Context, prompt string) flow.Result {
	answer, result := c.ask(ctx, prompt)
	var unfit error
	if result.Outcome == templates.Success {
		result.Outputs, unfit = c.parseAnswer(answer)
	}
	if unfit != nil && !c.meter.hasUsedUp(c.Allowance) {
		c.transcript.add(agents.Event{Kind: agents.Notice, Text: "The answer does not fit, and gets one more try: " + unfit.Error()})
		if answer, result = c.ask(ctx, repairPrompt(prompt, c.Masker.Text(answer), unfit)); result.Outcome == templates.Success {
			result.Outputs, unfit = c.parseAnswer(answer)
		}
	}
	fail(&result, unfit)
	return result
}

func (c *consultation) prepare() error {
	role, scratch := c.Node.Role, c.files.Scratch()
	pinned := filepath.Join(scratch, "pinned")
	p, err := c.process()
	if err != nil {
		return err
	}
	if role.APIKey != "" && c.Secrets[role.APIKey] == "" {
		return fmt.Errorf("the secret %s has no value; sluice secrets set %[1]s stores one", role.APIKey)
	}
	if c.runtime, err = RuntimeOf(role, c.Secrets, pinned); err != nil {
		return err
	}
	// The node's own PATH opens nothing. Starting the program says if it is missing.
	program, _ := (&Process{Dir: p.Dir, Env: c.Inherited}).lookPath(c.runtime.Program())
	box, err := c.box(p, append([]string{program}, role.Command...)...)
	if err != nil {
		return err
	}
	// A CLI has a home of its own even without the sandbox, so that it finds no settings to change.
	if c.Sandboxed || role.Runtime != templates.RuntimeCommand {
		p.Env = box.Env
	}
	if c.Sandboxed {
		p.Box = box
	}
	c.site = agents.Env{Environ: c.Environ, Dir: p.Dir, Home: box.Home, Scratch: scratch, Sandboxed: c.Sandboxed, Exec: executor(p, &c.broken)}
	return writePinned(role, c.Version.Files, pinned)
}

// ask makes one call. Its result has no outcome if it was stopped. The answer is not masked.
func (c *consultation) ask(ctx context.Context, prompt string) (string, flow.Result) {
	role := c.Node.Role
	limit, _ := c.timeLimit()
	call := agents.Call{Prompt: c.Masker.Text(prompt), ReadOnly: !role.Writes(), Commands: role.Commands, Timeout: limit + time.Minute, Emit: c.transcript.add}
	if c.Allowance.USD > 0 {
		call.MaxUSD = c.Allowance.USD - c.meter.Settled.USD
	}
	if schema := c.Node.AnswerSchema(); schema != nil {
		call.Schema, _ = json.Marshal(schema) // It is plain data.
	}
	call.Spent = func(usage agents.Usage) {
		c.meter.report(usage)
		switch {
		case c.meter.hasUsedUp(c.Allowance):
			c.stop(&cutoff{Outcome: templates.Failure, FailureClass: flow.FailureBudget, Reason: "it was stopped, as the budget is used up"})
		case c.meter.needsPrice && c.meter.lacksPrice():
			c.stop(&cutoff{Outcome: templates.Failure, FailureClass: flow.FailureBudget, Reason: "it was stopped, as its model has no price"})
		}
	}
	c.transcript.add(agents.Event{Kind: promptEvent, Text: call.Prompt})
	c.meter.report(agents.Usage{})
	ended := c.runtime.Run(ctx, c.site, call)
	c.meter.settle(ended)
	// Signing in can have given the runtime new tokens.
	c.Masker = c.Masker.With(c.runtime.Credentials(c.Environ)...)
	result := flow.Result{Outcome: templates.Failure, Reason: c.Masker.Text(ended.Reason), FailureClass: flow.FailureClass(ended.FailureClass), RetryAfter: ended.RetryAfter, ExitCode: ended.ExitCode}
	switch {
	case ended.FailureClass == "":
		result.Outcome = templates.Success
	case ctx.Err() != nil:
		result = flow.Result{Reason: "stopped"}
	case ended.FailureClass == agents.FailureTimeout:
		result.Outcome = templates.Timeout
	}
	return storable(ended.Answer), result
}
