package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/store"
)

const (
	lookEvery = time.Second
	// File times can miss a move, as on a network's disk. Git is asked this often whatever they say.
	askGitEvery = time.Minute
	// DefaultPoll is how often a remote is fetched without a webhook.
	DefaultPoll = 30 * time.Second
)

// follower keeps a server up with one project. Each has its own goroutine, so that a slow repository holds up no other.
type follower struct {
	*scheduler
	project store.Project
	stop    context.CancelFunc
	stopped sync.WaitGroup
	// These have it look at the repository, fetch it, and start the runs of its pushes.
	wake, poke, fire chan struct{}
	// hasNews is set when the journal has grown: a schedule may have been resumed, or another server may have seen a push.
	hasNews atomic.Bool
	// fetchedAfter is a revision that this server's copy of a remote is known to be no older than.
	fetchedAfter atomic.Int64
	// terms are for the goroutines that speak to the forge, which pullNews and statusNews wake.
	terms                atomic.Pointer[forgeTerms]
	pullNews, statusNews chan struct{}

	repo       git.Repo
	watching   *watchedProject
	askedGitAt time.Time
	revision   int64
}

func nudge(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// followAll keeps a follower for each registered project, and wakes them each second.
func (s *scheduler) followAll(ctx context.Context) {
	followers := map[string]*follower{}
	end := func(f *follower) {
		f.stop()
		f.stopped.Wait()
		s.put(f.project.Path, nil)
		delete(followers, f.project.Path)
	}
	var known store.JournalMark
	for wait := time.Duration(0); pause(ctx, wait, nil) == nil; wait = lookEvery {
		// Every change of the registry is in the journal.
		mark, err := s.store.JournalMark(ctx)
		if err == nil && mark != known {
			var registry Registry
			if registry, err = s.Registry(ctx); err == nil {
				known = mark
				s.matchRegistry(ctx, registry, followers, end)
			}
		}
		s.report(err)
		for _, f := range followers {
			nudge(f.wake)
		}
	}
	for _, f := range followers {
		end(f)
	}
}

func (s *scheduler) matchRegistry(ctx context.Context, registry Registry, followers map[string]*follower, end func(*follower)) {
	for _, f := range followers {
		if now, _ := registry.Find(f.project.Name); now != f.project {
			end(f)
		}
	}
	for _, project := range registry {
		if followers[project.Path] == nil {
			followers[project.Path] = s.follow(ctx, project)
		}
		followers[project.Path].hasNews.Store(true)
		nudge(followers[project.Path].statusNews)
	}
}

func (s *scheduler) follow(ctx context.Context, project store.Project) *follower {
	f := &follower{scheduler: s, project: project, wake: make(chan struct{}, 1), poke: make(chan struct{}, 1), fire: make(chan struct{}, 1)}
	f.pullNews, f.statusNews = make(chan struct{}, 1), make(chan struct{}, 1)
	ctx, f.stop = context.WithCancel(ctx)
	f.stopped.Go(func() { f.keepUpWithPulls(ctx) })
	f.stopped.Go(func() { f.keepReporting(ctx) })
	f.stopped.Go(func() {
		for pause(ctx, askGitEvery, f.wake) == nil {
			if err := f.look(ctx); err != nil && ctx.Err() == nil {
				f.askedGitAt = time.Time{}
				f.report(fmt.Errorf("project %s: %w", project.Name, err))
			}
		}
	})
	f.stopped.Go(func() {
		for pause(ctx, askGitEvery, f.fire) == nil {
			if terms := f.terms.Load(); terms != nil {
				f.report(f.firePushes(ctx, project, terms.Forge != nil))
				f.report(f.fireDeliveries(ctx, project))
			}
		}
	})
	if home.IsRemote(project.Path) {
		f.stopped.Go(func() { f.keepFetching(ctx) })
	}
	return f
}

func (f *follower) keepFetching(ctx context.Context) {
	f.fetchers.Store(f.project.Path, f.poke)
	defer f.fetchers.Delete(f.project.Path)
	for wait := time.Duration(0); pause(ctx, wait, f.poke) == nil; wait = cmp.Or(f.config.Poll, DefaultPoll) {
		seen, err := f.store.ObservedRefs(ctx, f.project.Path)
		// A remote that is away says so wherever the project is shown.
		if f.report(err); err == nil && f.fetch(ctx, f.project) == nil {
			f.raise(seen.Revision)
			f.hasNews.Store(true)
			nudge(f.wake)
		}
	}
}

func (f *follower) raise(revision int64) {
	for old := f.fetchedAfter.Load(); old < revision && !f.fetchedAfter.CompareAndSwap(old, revision); {
		old = f.fetchedAfter.Load()
	}
}

// look reads the database before the repository. What it finds there is then no older, and may take the stored sighting's place.
func (f *follower) look(ctx context.Context) error {
	// A file's time can lag the clock, by two seconds on some disks.
	mayHaveMoved := time.Since(f.askedGitAt) > askGitEvery || f.repo.BranchesTouched().After(f.askedGitAt.Add(-2*time.Second))
	if hasNews := f.hasNews.Swap(false); !hasNews && !mayHaveMoved {
		return nil
	}
	seen, err := f.store.ObservedRefs(ctx, f.project.Path)
	if err != nil {
		return err
	}
	if isSettled := f.watching != nil && !f.watching.isOutdated.Load() && seen.Revision == f.revision; isSettled && !mayHaveMoved {
		nudge(f.fire)
		return f.reload(ctx, f.watching)
	}
	asked := time.Now()
	p, unreadable := f.lastSeen(ctx, f.project)
	if unreadable != nil {
		return nil //nolint:nilerr // It says so wherever it is shown, and keeps what it had.
	}
	branches, err := p.repo.Branches(ctx)
	if err != nil || branches[p.tip.branch] != p.tip.commit {
		return err
	}
	f.repo, f.askedGitAt = p.repo, asked
	isSame := maps.Equal(branches, seen.Branches) && seen.Tracked == p.tip.branch
	// After a restore, the first look at the real branches is stored even if nothing has moved. Later pushes are then known to be new.
	isSame = isSame && !seen.IsRestored
	isCurrent := isSame || p.url == "" || f.fetchedAfter.Load() >= seen.Revision
	if !isCurrent {
		if f.revision != -seen.Revision {
			nudge(f.poke)
		}
		// Until this server has what another has seen, the schedules are that one's to keep.
		if f.revision = -seen.Revision; !p.repo.Has(ctx, seen.Branches[seen.Tracked]) {
			f.watching = nil
			f.put(f.project.Path, nil)
			return nil
		}
	}
	if err := f.keepWatch(ctx, p); err != nil || !isCurrent {
		return err
	}
	if !isSame {
		if err = f.see(ctx, p, seen, branches); errors.Is(err, store.ErrTaken) {
			f.askedGitAt = time.Time{}
			return nil
		}
		if err != nil {
			return err
		}
		seen.Revision++
	}
	f.raise(seen.Revision)
	f.revision = seen.Revision
	nudge(f.fire)
	return nil
}

func (f *follower) keepWatch(ctx context.Context, p *Project) error {
	if f.watching != nil && f.watching.commit == p.tip.commit && !f.watching.isOutdated.Load() {
		return f.reload(ctx, f.watching)
	}
	watched, err := f.watch(ctx, f.project, p)
	if err == nil {
		f.watching = watched
		f.terms.Store(forgeTermsOf(watched.workflows))
		nudge(f.pullNews)
		nudge(f.statusNews)
	}
	return err
}

// see stores the branches as they are now, together with the pushes that have yet to start their runs.
func (f *follower) see(ctx context.Context, p *Project, seen store.ObservedRefs, branches map[string]string) error {
	var pushes []store.Firing
	var entries []store.Entry
	var err error
	// What a repository has when it is first seen was not pushed.
	if seen.Revision > 0 {
		if pushes, err = f.pushesBetween(ctx, p, f.watching.workflows, seen.Branches, branches); err != nil {
			return err
		}
	}
	if seen.IsRestored {
		for i := range pushes {
			pushes[i].Status, pushes[i].Reason = store.Ignored, store.RestoredReason
		}
	}
	if before := seen.Branches[p.tip.branch]; before != "" && before != p.tip.commit && !p.repo.Contains(ctx, p.tip.commit, before) {
		entry := f.entry("branch_rewritten", PushActor, p.tip.branch, p.tip.commit)
		entry.Project, entry.Digest = f.project.Path, before
		entries = append(entries, entry)
	}
	if f.watching.isSound {
		seen.Sound = p.tip.commit
	} else if seen.Sound == seen.Branches[seen.Tracked] && seen.Sound != p.tip.commit {
		entry := f.entry("branch_broken", PushActor, p.tip.branch, p.tip.commit)
		entry.Project, entry.Comment = f.project.Path, strings.Join(p.tip.faultyFiles(), ", ")
		entries = append(entries, entry)
	}
	seen.Project = f.project.Path
	seen.Tracked = p.tip.branch
	seen.Branches = branches
	return f.store.SaveObservedRefs(ctx, seen, pushes, entries)
}
