package main

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strings"

	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// prompter asks for decisions on the terminal while the run has nothing else to do. A nil prompter never asks.
type prompter struct {
	*follower
	person string
	lines  chan string
	open   []store.OpenRequest
	// stale is set when open may be out of date.
	stale   bool
	asking  *store.OpenRequest
	skipped map[string]bool
}

var answers = map[string]flow.Choice{
	"a": flow.Approve, "approve": flow.Approve, "y": flow.Approve, "yes": flow.Approve,
	"r": flow.Reject, "reject": flow.Reject, "n": flow.Reject, "no": flow.Reject,
	"t": flow.Retry, "retry": flow.Retry,
}

// notice says that something has happened, which may have answered the question on the screen.
func (p *prompter) notice() {
	if p != nil {
		p.stale = true
		p.dismiss()
	}
}

func (p *prompter) dismiss() {
	if p != nil && p.asking != nil {
		p.progress().Printf("\n")
		p.asking = nil
	}
}

// beat moves the dialogue on, and reports whether one is going on.
func (p *prompter) beat(ctx context.Context, atRest bool) bool {
	if p == nil || !atRest {
		return false
	}
	if p.stale {
		run, err := p.backend.Run(ctx, p.id)
		if err != nil {
			return false
		}
		p.open, p.stale = run.Requests, false
	}
	if p.asking == nil {
		next := slices.IndexFunc(p.open, func(request store.OpenRequest) bool {
			return !p.skipped[request.ID] && !slices.Contains(request.Approvals, p.person)
		})
		if next < 0 {
			return false
		}
		p.ask(ctx, &p.open[next])
	}
	select {
	case line, more := <-p.lines:
		if !more {
			p.progress().Printf("\n")
		}
		p.answer(ctx, line, more)
	default:
	}
	return true
}

func (p *prompter) ask(ctx context.Context, request *store.OpenRequest) {
	if p.lines == nil {
		p.lines = make(chan string)
		go func() {
			defer close(p.lines)
			for input := bufio.NewScanner(os.Stdin); input.Scan(); {
				p.lines <- input.Text()
			}
		}()
	}
	p.asking = request
	p.display.Clear()
	p.progress().Printf("\n")
	p.progress().Request(*request, p.diffOf(ctx, *request, 1))
	p.progress().Prompt(request.Request)
}

func (p *prompter) answer(ctx context.Context, line string, more bool) {
	out, request := p.progress(), p.asking
	word, comment, _ := strings.Cut(strings.TrimSpace(line), " ")
	word = strings.ToLower(word)
	switch choice, isChoice := answers[word]; {
	case !more || word == "l" || word == "later" || word == "q":
		p.skipped[request.ID], p.asking = true, nil
	case word == "d" || word == "diff":
		out.RequestDiff(*request, p.diffOf(ctx, *request, diffs.MaxPatchBytes))
		out.Prompt(request.Request)
	case !isChoice:
		out.Prompt(request.Request)
	default:
		if _, err := p.backend.Decide(ctx, *request, flow.Decision{Choice: choice, Actor: p.person, Comment: strings.TrimSpace(comment)}); err != nil {
			out.Error(err)
			out.Prompt(request.Request)
			return
		}
		p.asking, p.stale = nil, true
		p.atRest.Store(false)
	}
}
