package main

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strings"

	"sluice/cmd/sluice/screen"
	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/expr"
)

// prompter asks for decisions on the terminal while the run has nothing else to do. A nil prompter never asks.
type prompter struct {
	follower *follower
	out      *screen.Screen
	person   string
	// lines delivers what is typed. It is nil until the first question.
	lines chan string
	open  []flow.OpenRequest
	// isStale is set when open may be out of date.
	isStale bool
	// asking is the request that is on the screen.
	asking *flow.OpenRequest
	// filling is an approval of that request whose fields are being asked for, one after another.
	filling *flow.Decision
	// skipped holds the ids of the requests that were left for later.
	skipped map[string]bool
}

var answers = map[string]flow.Choice{
	"a": flow.Approve, "approve": flow.Approve, "y": flow.Approve, "yes": flow.Approve,
	"r": flow.Reject, "reject": flow.Reject, "n": flow.Reject, "no": flow.Reject,
	"t": flow.Retry, "retry": flow.Retry,
}

// newPrompter returns nil if there is no terminal to ask on.
func (f *follower) newPrompter(ctx context.Context) *prompter {
	if !screen.CanAsk(os.Stdin) || !f.progress().IsTerminal() {
		return nil
	}
	return &prompter{follower: f, out: f.progress(), person: f.hooks.person(ctx), isStale: true, skipped: map[string]bool{}}
}

// invalidate says that something has happened, which may have answered the question on the screen.
func (p *prompter) invalidate() {
	if p != nil {
		p.isStale = true
		p.dismiss()
	}
}

// dismiss ends the question on the screen, if there is one.
func (p *prompter) dismiss() {
	if p != nil && p.asking != nil {
		p.out.Printf("\n")
		p.asking = nil
	}
}

// advance asks the next question or reads an answer, without blocking. It reports whether a dialogue is going on.
func (p *prompter) advance(ctx context.Context) bool {
	if p == nil {
		return false
	}
	if p.isStale {
		run, err := p.follower.runs.Get(ctx, p.follower.id)
		if err != nil {
			return false
		}
		p.open = run.Requests
		p.isStale = false
	}
	if p.asking == nil {
		next := slices.IndexFunc(p.open, func(request flow.OpenRequest) bool {
			return !p.skipped[request.ID] && !slices.Contains(request.Approvals, p.person)
		})
		if next < 0 {
			return false
		}
		p.ask(ctx, &p.open[next])
	}
	select {
	case line, isOpen := <-p.lines:
		if isOpen {
			p.answer(ctx, line)
		} else {
			p.out.Printf("\n")
			p.skip()
		}
	default:
	}
	return true
}

func (p *prompter) ask(ctx context.Context, request *flow.OpenRequest) {
	if p.lines == nil {
		p.lines = make(chan string)
		go p.readLines()
	}
	p.asking = request
	p.filling = nil
	p.follower.display.Clear()
	p.out.Printf("\n")
	p.out.Request(*request, p.follower.diffOf(ctx, *request, onlyStat))
	p.out.Prompt(request.Request)
}

func (p *prompter) readLines() {
	defer close(p.lines)
	input := bufio.NewScanner(os.Stdin)
	for input.Scan() {
		p.lines <- input.Text()
	}
}

// skip leaves the request on the screen for later.
func (p *prompter) skip() {
	p.skipped[p.asking.ID] = true
	p.asking = nil
}

func (p *prompter) answer(ctx context.Context, line string) {
	request := p.asking
	if p.filling != nil {
		p.fill(ctx, line)
		return
	}
	word, comment, _ := strings.Cut(strings.TrimSpace(line), " ")
	word = strings.ToLower(word)
	choice, isChoice := answers[word]
	decision := flow.Decision{Choice: choice, Actor: p.person, Comment: strings.TrimSpace(comment)}
	switch {
	case choice == flow.Approve && request.Fields != nil:
		decision.Outputs = expr.Values{}
		p.filling = &decision
		p.out.PromptField(request.Fields[0])
	case isChoice:
		p.decide(ctx, decision)
	case word == "l" || word == "later" || word == "q":
		p.skip()
	case word == "d" || word == "diff":
		p.out.RequestDiff(*request, p.follower.diffOf(ctx, *request, diffs.MaxPatchBytes))
		p.out.Prompt(request.Request)
	default:
		p.out.Prompt(request.Request)
	}
}

// fill takes the value of the next field, and approves after the last. An empty line goes back to the decision.
func (p *prompter) fill(ctx context.Context, line string) {
	fields, decision := p.asking.Fields, p.filling
	line = strings.TrimSpace(line)
	if line == "" {
		p.filling = nil
		p.out.Prompt(p.asking.Request)
		return
	}
	field := fields[len(decision.Outputs)]
	if value, err := field.Accept(line); err != nil {
		p.out.Error(err)
	} else {
		decision.Outputs[field.Name] = value
	}
	if next := len(decision.Outputs); next < len(fields) {
		p.out.PromptField(fields[next])
		return
	}
	p.filling = nil
	p.decide(ctx, *decision)
}

func (p *prompter) decide(ctx context.Context, decision flow.Decision) {
	if _, err := p.follower.control.Decide(ctx, *p.asking, decision); err != nil {
		p.out.Error(err)
		p.out.Prompt(p.asking.Request)
		return
	}
	p.asking = nil
	p.isStale = true
	p.follower.atRest.Store(false)
}
