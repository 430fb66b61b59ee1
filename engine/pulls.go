package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// PullRequestActor starts the runs of pull requests.
	PullRequestActor = "pull_request"
	pullKeys         = triggerKeys + PullRequestActor + "/"
	// A forge can tell of a push a moment before its pull request has the new head.
	forgeLag = 2 * time.Second
	// At the first look, pull requests that have lain still for longer wait for their next head.
	recentPulls = 24 * time.Hour
)

// forgeTerms is what is in force at a project's tip about its forge.
type forgeTerms struct {
	*templates.Forge
	// onPulls holds the triggers by workflow.
	onPulls map[string]*templates.PullRequestTrigger
}

// forgeTermsOf takes the settings from a workflow without mistakes, if there is one. The others may be held at an older project file.
func forgeTermsOf(workflows map[string]inForce) *forgeTerms {
	terms, isSound := &forgeTerms{onPulls: map[string]*templates.PullRequestTrigger{}}, false
	for _, name := range slices.Sorted(maps.Keys(workflows)) {
		current := workflows[name]
		if !isSound {
			terms.Forge, isSound = current.Entry.Project.Forge, current.problems == nil
		}
		if on := current.Entry.Workflow.On.PullRequest; on != nil {
			terms.onPulls[name] = on
		}
	}
	return terms
}

// reach returns a project's forge, and a function that makes what it answers fit to be stored and shown.
func (e *Engine) reach(ctx context.Context, project string, settings *templates.Forge) (forge.Forge, func(error) string, error) {
	values, err := e.secretValues(ctx, project)
	word := func(err error) string {
		if err == nil {
			return ""
		}
		return storable(fmt.Sprintf("%.500s", maskerOf(values).Text(err.Error())))
	}
	if err != nil {
		return nil, word, err
	}
	host, err := forge.New(settings, values)
	return host, word, err
}

// keepUpWithPulls asks the forge at each poll, when a webhook says so, and when the tip has moved. In between, it starts the heads that wait for room.
func (f *follower) keepUpWithPulls(ctx context.Context) {
	f.pullers.Store(f.project.Path, f.pullNews)
	defer f.pullers.Delete(f.project.Path)
	poll, retry := cmp.Or(f.config.Poll, DefaultPoll), forgeLag
	for wake, ask := time.Now().Add(poll), (time.Time{}); pause(ctx, time.Until(wake), f.pullNews) == nil; {
		terms, wasTold := f.terms.Load(), time.Now().Before(wake)
		if terms == nil || terms.Forge == nil || len(terms.onPulls) == 0 {
			wake = time.Now().Add(poll)
			continue
		}
		asks := wasTold || !time.Now().Before(ask)
		isCrowded, err := f.lookAtPulls(ctx, terms, asks)
		switch {
		case err != nil:
			ask, retry = time.Now().Add(min(retry, poll)), min(2*retry, poll)
		case wasTold:
			ask, retry = time.Now().Add(min(forgeLag, poll)), forgeLag
		case asks:
			ask, retry = time.Now().Add(poll), forgeLag
		}
		if wake = ask; isCrowded && err == nil && time.Until(ask) > lookEvery {
			wake = time.Now().Add(lookEvery)
		}
	}
}

// lookAtPulls reports whether heads are left to wait for room. What goes wrong is shown with the project's triggers.
func (f *follower) lookAtPulls(ctx context.Context, terms *forgeTerms, asksForge bool) (isCrowded bool, err error) {
	// The database is read before the forge, so that an older view never replaces a newer one.
	seen, err := f.store.ObservedPulls(ctx, f.project.Path)
	if f.report(err); err != nil {
		return false, err
	}
	host, word, err := f.reach(ctx, f.project.Path, terms.Forge)
	if err == nil && asksForge {
		err = f.seePulls(ctx, host, terms, seen)
	}
	if errors.Is(err, store.ErrTaken) {
		return false, err
	}
	if err == nil {
		f.report(f.cancelSuperseded(ctx, f.project.Path))
		isCrowded, err = f.firePulls(ctx, f.project, host)
	}
	if problem := word(err); problem != seen.Problem && ctx.Err() == nil && !errors.Is(err, ErrDraining) {
		f.report(f.store.NotePullProblem(ctx, f.project.Path, problem))
	}
	return isCrowded, err
}

// headID names one head of a pull request, for as long as it stays the head.
func headID(head store.PullHead) string {
	if head.IsQueued {
		return fmt.Sprintf("%d/%d/queued/%.12s", head.Number, head.Since, head.Head)
	}
	return fmt.Sprintf("%d/%d", head.Number, head.Since)
}

// pullKey tells a pull request from its entries in a merge queue, of which it can have several for a moment.
func pullKey(pull forge.PullRequest) string {
	if pull.IsQueued {
		return pull.Branch
	}
	return strconv.Itoa(pull.Number)
}

// headsByID returns the heads that are current.
func (e *Engine) headsByID(ctx context.Context, project string) (map[string]store.PullHead, error) {
	seen, err := e.store.ObservedPulls(ctx, project)
	heads := map[string]store.PullHead{}
	for _, head := range seen.Heads {
		heads[headID(head)] = head
	}
	return heads, err
}

// seePulls stores the open pull requests, together with the new heads that have yet to start their runs.
func (f *follower) seePulls(ctx context.Context, host forge.Forge, terms *forgeTerms, seen store.ObservedPulls) error {
	open, err := openPulls(ctx, host, seen)
	if err != nil {
		return fmt.Errorf("the forge does not list its pull requests: %w", err)
	}
	now, heads := f.host.Now(), map[string]store.PullHead{}
	var firings []store.Firing
	for key, pull := range open {
		if known, ok := seen.Heads[key]; ok && (pull.Head == "" || known.Head == pull.Head && known.Base == pull.Base) {
			heads[key] = known
			continue
		}
		if pull.Head == "" {
			continue
		}
		head := store.PullHead{Source: pull.Source, Since: seen.Revision + 1, IsQueued: pull.IsQueued, PullRequest: flow.PullRequest{
			Number: pull.Number, URL: pull.URL, Author: pull.Author, Head: pull.Head, Branch: pull.Branch, Base: pull.Base, IsFork: pull.IsFork,
		}}
		heads[key] = head
		subject := fmt.Sprint("#", pull.Number)
		if pull.IsQueued {
			subject += " in the merge queue"
		}
		for name, on := range terms.onPulls {
			if on.Filter().CoversBranch(pull.Base) && (seen.Revision > 0 || pull.IsQueued || now.Sub(pull.UpdatedAt) < recentPulls) {
				firings = append(firings, store.Firing{
					Project: seen.Project, Workflow: name, Kind: PullRequestActor, ID: headID(head), At: now.UnixMilli(),
					Subject: subject, CommitID: storable(pull.Head), Status: store.Due,
				})
			}
		}
	}
	if seen.Revision > 0 && maps.Equal(heads, seen.Heads) {
		return nil
	}
	seen.Heads = heads
	return f.store.SaveObservedPulls(ctx, seen, firings)
}

// openPulls asks after each that the list has lost, since one can slip between two of its pages.
func openPulls(ctx context.Context, host forge.Forge, seen store.ObservedPulls) (map[string]forge.PullRequest, error) {
	listed, err := host.Open(ctx)
	if err != nil {
		return nil, err
	}
	open := map[string]forge.PullRequest{}
	for _, pull := range listed {
		open[pullKey(pull)] = pull
	}
	for key, head := range seen.Heads {
		if _, isListed := open[key]; isListed || head.IsQueued || len(listed) >= forge.MaxOpen {
			continue
		}
		pull, err := host.Get(ctx, head.Number)
		if errors.As(err, new(forge.RateLimited)) {
			return nil, err
		}
		// One that was deleted cannot be asked after.
		if err == nil && pull.State == forge.Open {
			open[key] = pull
		}
	}
	return open, ctx.Err()
}

// cancelSuperseded reads the runs before the heads, so that it never takes a newer run for an older one.
func (e *Engine) cancelSuperseded(ctx context.Context, project string) error {
	runs, err := e.store.Unfinished(ctx, project, pullKeys)
	if len(runs) == 0 {
		return err
	}
	heads, err := e.headsByID(ctx, project)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if _, isCurrent := heads[run.StartKey[len(pullKeys):]]; isCurrent {
			continue
		}
		cancel := &flow.Cancel{Actor: PullRequestActor, Reason: "its pull request has a newer head, or is no longer open", Force: flow.StopSteps, Once: true}
		// A run of a machine that does not answer is cancelled by its server, once that is back.
		if problem := e.signal(ctx, run.ID, store.Signal{Run: run.ID, Cancel: cancel}); !isRefusal(problem) && !errors.Is(problem, ErrElsewhere) {
			err = errors.Join(err, problem)
		}
	}
	return err
}
