package triggers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/templates"
)

const (
	// PullRequestActor starts the runs of pull requests.
	PullRequestActor = "pull_request"
	// A forge can tell of a push a moment before its pull request has the new head.
	forgeLag = 2 * time.Second
	// At the first look, pull requests that have lain still for longer wait for their next head.
	recentPulls = 24 * time.Hour
)

// forgeSettings is what is in force at a project's tip about its forge.
type forgeSettings struct {
	*templates.Forge
	// onPulls holds the pull request triggers by workflow.
	onPulls map[string]*templates.PullRequestTrigger
}

// forgeSettingsOf takes the forge from a workflow without mistakes, if there is one. The others may have an older project file.
func forgeSettingsOf(workflows map[string]projects.Effective) *forgeSettings {
	settings := &forgeSettings{onPulls: map[string]*templates.PullRequestTrigger{}}
	isFromValid := false
	for _, name := range slices.Sorted(maps.Keys(workflows)) {
		workflow := workflows[name]
		if !isFromValid {
			settings.Forge = workflow.Entry.Project.Forge
			isFromValid = workflow.Problems == nil
		}
		if on := workflow.Entry.Workflow.On.PullRequest; on != nil {
			settings.onPulls[name] = on
		}
	}
	return settings
}

// openForge returns a project's forge, and a function that makes an error fit to be stored and shown. That works even after an error here.
func (svc *Service) openForge(ctx context.Context, project string, settings *templates.Forge) (forge.Forge, func(error) string, error) {
	values, err := svc.Secrets.Values(ctx, project)
	describe := func(err error) string {
		if err == nil {
			return ""
		}
		return usertext.Reason(secrets.MaskerOf(values).Text(err.Error()))
	}
	if err != nil {
		return nil, describe, err
	}
	host, err := forge.New(settings, values)
	return host, describe, err
}

// pullPoller asks the forge for a project's pull requests: at each poll, when a webhook says so, and when the tip has moved.
// In between, it starts the runs of the heads that wait for a slot.
type pullPoller struct {
	follower *follower
	// nextRound is when the loop wakes by itself, and nextAsk when the forge is to be asked again.
	nextRound, nextAsk time.Time
	// backoff is the wait after the next error.
	backoff time.Duration
}

func newPullPoller(f *follower) *pullPoller {
	return &pullPoller{follower: f, nextRound: time.Now().Add(f.service.Poll), backoff: forgeLag}
}

func (p *pullPoller) round(ctx context.Context) (time.Duration, error) {
	wait := p.poll(ctx)
	p.nextRound = time.Now().Add(wait)
	return wait, nil
}

// poll returns the wait before the next round. What goes wrong is shown with the project's triggers, and is not logged.
func (p *pullPoller) poll(ctx context.Context) time.Duration {
	interval := p.follower.service.Poll
	settings := p.follower.forge.Load()
	if settings == nil || settings.Forge == nil || len(settings.onPulls) == 0 {
		return interval
	}
	wasWoken := time.Now().Before(p.nextRound)
	asksForge := wasWoken || !time.Now().Before(p.nextAsk)
	hasWaiting, err := p.follower.lookAtPulls(ctx, settings, asksForge)
	switch {
	case err != nil:
		p.nextAsk = time.Now().Add(min(p.backoff, interval))
		p.backoff = min(2*p.backoff, interval)
	case wasWoken:
		p.nextAsk = time.Now().Add(min(forgeLag, interval))
		p.backoff = forgeLag
	case asksForge:
		p.nextAsk = time.Now().Add(interval)
		p.backoff = forgeLag
	}
	wait := max(0, time.Until(p.nextAsk))
	if hasWaiting && err == nil {
		return min(wait, lookEvery)
	}
	return wait
}

// lookAtPulls reports whether heads are left to wait for a slot. It stores what goes wrong as the project's problem.
func (f *follower) lookAtPulls(ctx context.Context, settings *forgeSettings, asksForge bool) (hasWaiting bool, err error) {
	// The database is read before the forge, so that an older view never replaces a newer one.
	stored, err := f.service.Store.ObservedPulls(ctx, f.project.Path)
	if err != nil {
		f.report(err)
		return false, err
	}
	host, describe, err := f.service.openForge(ctx, f.project.Path, settings.Forge)
	if err == nil && asksForge {
		err = f.savePulls(ctx, host, settings, stored)
	}
	if errors.Is(err, store.ErrTaken) {
		return false, err
	}
	if err == nil {
		f.report(f.service.cancelSuperseded(ctx, f.project.Path))
		hasWaiting, err = f.service.firePulls(ctx, f.project, host)
	}
	problem := describe(err)
	if problem != stored.Problem && ctx.Err() == nil && !errors.Is(err, runner.ErrDraining) {
		f.report(f.service.Store.NotePullProblem(ctx, f.project.Path, problem))
	}
	return hasWaiting, err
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
func (svc *Service) headsByID(ctx context.Context, project string) (map[string]store.PullHead, error) {
	seen, err := svc.Store.ObservedPulls(ctx, project)
	heads := map[string]store.PullHead{}
	for _, head := range seen.Heads {
		heads[headID(head)] = head
	}
	return heads, err
}

// savePulls stores the open pull requests, and so claims their new heads.
func (f *follower) savePulls(ctx context.Context, host forge.Forge, settings *forgeSettings, stored store.ObservedPulls) error {
	open, err := openPulls(ctx, host, stored)
	if err != nil {
		return fmt.Errorf("the forge does not list its pull requests: %w", err)
	}
	now := f.service.Now()
	isFirstLook := stored.Revision == 0
	heads := map[string]store.PullHead{}
	var firings []store.Firing
	for key, pull := range open {
		known, isKnown := stored.Heads[key]
		isUnchanged := known.Head == pull.Head && known.Base == pull.Base
		switch {
		case isKnown && (isUnchanged || pull.Head == ""):
			heads[key] = known
		case pull.Head == "": // The forge has yet to work out its head.
		default:
			heads[key] = headOf(pull, stored.Revision+1)
			if !isFirstLook || pull.IsQueued || now.Sub(pull.UpdatedAt) < recentPulls {
				firings = append(firings, settings.firingsOf(stored.Project, heads[key], now)...)
			}
		}
	}
	if !isFirstLook && maps.Equal(heads, stored.Heads) {
		return nil
	}
	stored.Heads = heads
	return f.service.Store.SaveObservedPulls(ctx, stored, firings)
}

func headOf(pull forge.PullRequest, revision int64) store.PullHead {
	return store.PullHead{
		Source:   pull.Source,
		Since:    revision,
		IsQueued: pull.IsQueued,
		PullRequest: flow.PullRequest{
			Number: pull.Number, URL: pull.URL, Author: pull.Author,
			Head: pull.Head, Branch: pull.Branch, Base: pull.Base, IsFork: pull.IsFork,
		},
	}
}

// firingsOf returns a firing for each workflow that runs on a new head.
func (s *forgeSettings) firingsOf(project string, head store.PullHead, now time.Time) (firings []store.Firing) {
	subject := fmt.Sprint("#", head.Number)
	if head.IsQueued {
		subject += " in the merge queue"
	}
	for name, on := range s.onPulls {
		if on.Filter().CoversBranch(head.Base) {
			firings = append(firings, store.Firing{
				Project: project, Workflow: name, Kind: PullRequestActor, ID: headID(head),
				At: now.UnixMilli(), Subject: subject, CommitID: usertext.Storable(head.Head), Status: store.Due,
			})
		}
	}
	return firings
}

// openPulls lists the open pull requests by pullKey.
// It asks after each known pull request that the list lacks, since one can slip between two of the list's pages.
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
func (svc *Service) cancelSuperseded(ctx context.Context, project string) error {
	prefix := keyPrefix(PullRequestActor)
	unfinished, err := svc.Store.Unfinished(ctx, project, prefix)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	heads, err := svc.headsByID(ctx, project)
	if err != nil {
		return err
	}
	var problems []error
	for _, run := range unfinished {
		if _, isCurrent := heads[strings.TrimPrefix(run.StartKey, prefix)]; isCurrent {
			continue
		}
		err := svc.cancelRun(ctx, run.ID, PullRequestActor, "its pull request has a newer head, or is no longer open")
		// The run of a machine that does not answer is cancelled by that machine's server, once it is back.
		if !errors.Is(err, store.ErrElsewhere) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}
