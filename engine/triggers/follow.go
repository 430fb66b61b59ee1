package triggers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/background"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
)

const (
	// File times can miss the move of a branch, as on a network's disk. Git is asked this often whatever they say.
	askGitEvery = time.Minute
	// A file's time can lag the clock by this much on some disks.
	fileTimeLag = 2 * time.Second
	// DefaultPoll is how often a remote is fetched without a webhook.
	DefaultPoll = 30 * time.Second
)

// follower keeps a server up with one project. It has loops of its own, so that a slow repository or forge holds up no other project.
// They look at the repository, fetch it, start the runs of its pushes, ask for its pull requests, and send its statuses.
type follower struct {
	service   *Service
	scheduler *scheduler
	loops     *background.Group
	project   projectref.Project

	// Each of these starts a round of one loop.
	wakeLook, wakeFetch, wakeFire, wakePulls, wakeStatuses background.Signal
	// hasNews is set when the journal has grown: a schedule may have been resumed, or another server may have seen a push.
	hasNews atomic.Bool
	// fetchedAfter is a revision of the observed refs. This server's copy of a remote is known to be no older than that.
	fetchedAfter atomic.Int64
	// forge is nil until the project has been read.
	forge atomic.Pointer[forgeSettings]

	// The rest belongs to the loop that looks at the repository.
	folder     string
	repo       git.Repo
	watched    *watchedProject
	askedGitAt time.Time
	// revision is that of the observed refs when this server was last level with them, or 0 while it is behind.
	revision int64
	// awaitedRevision is the latest one for which this server has found its copy of a remote to be behind.
	awaitedRevision int64
}

func startFollower(service *Service, scheduler *scheduler, loops *background.Group, project projectref.Project) *follower {
	f := &follower{
		service:      service,
		scheduler:    scheduler,
		loops:        loops,
		project:      project,
		wakeLook:     background.NewSignal(),
		wakeFetch:    background.NewSignal(),
		wakeFire:     background.NewSignal(),
		wakePulls:    background.NewSignal(),
		wakeStatuses: background.NewSignal(),
	}
	loops.Start(f.loop(f.wakeLook, askGitEvery, background.Every(askGitEvery, f.lookRound)))
	loops.Start(f.loop(f.wakeFire, askGitEvery, background.Every(askGitEvery, f.fireRound)))
	loops.Start(f.loop(f.wakePulls, service.Poll, newPullPoller(f).round))
	loops.Start(f.loop(f.wakeStatuses, askGitEvery, (&statusSender{follower: f}).round))
	if home.IsRemote(project.Path) {
		loops.Start(f.loop(f.wakeFetch, 0, background.Every(service.Poll, f.fetchRound)))
	}
	return f
}

func (f *follower) loop(wake background.Signal, delay time.Duration, round func(context.Context) (time.Duration, error)) background.Loop {
	return background.Loop{Name: followLoopName, Wake: wake, Delay: delay, Round: round}
}

func (f *follower) report(err error) { f.loops.Report(followLoopName, err) }

func (f *follower) fireRound(ctx context.Context) error {
	settings := f.forge.Load()
	if settings == nil {
		return nil
	}
	f.report(f.service.firePushes(ctx, f.project, settings.Forge != nil))
	return f.service.fireDeliveries(ctx, f.project)
}

func (f *follower) fetchRound(ctx context.Context) error {
	stored, err := f.service.Store.ObservedRefs(ctx, f.project.Path)
	if err != nil {
		return err
	}
	if err := f.service.Projects.Fetch(ctx, f.project); err != nil {
		return nil //nolint:nilerr // A remote that is away says so wherever the project is shown.
	}
	f.noteFetched(stored.Revision)
	f.hasNews.Store(true)
	f.wakeLook.Send()
	return nil
}

// noteFetched raises fetchedAfter, and never lowers it.
func (f *follower) noteFetched(revision int64) {
	for {
		known := f.fetchedAfter.Load()
		if known >= revision || f.fetchedAfter.CompareAndSwap(known, revision) {
			return
		}
	}
}

func (f *follower) lookRound(ctx context.Context) error {
	if err := f.look(ctx); err != nil {
		f.askedGitAt = time.Time{}
		return fmt.Errorf("project %s: %w", f.project.Name, err)
	}
	return nil
}

// look reads the database before the repository. What it finds in the repository is then no older, and may replace the stored refs.
func (f *follower) look(ctx context.Context) error {
	if folder := f.service.Projects.Home.Folder(f.project.Path); folder != f.folder {
		f.folder = folder
		f.askedGitAt = time.Time{}
	}
	mayHaveMoved := time.Since(f.askedGitAt) > askGitEvery || f.repo.RefsTouched().After(f.askedGitAt.Add(-fileTimeLag))
	hasNews := f.hasNews.Swap(false)
	if !hasNews && !mayHaveMoved {
		return nil
	}
	stored, err := f.service.Store.ObservedRefs(ctx, f.project.Path)
	if err != nil {
		return err
	}
	isLevel := f.watched != nil && !f.watched.isOutdated.Load() && stored.Revision == f.revision
	if isLevel && !mayHaveMoved {
		f.wakeFire.Send()
		return f.scheduler.reload(ctx, f.watched)
	}
	asked := time.Now()
	p, err := f.service.Projects.AtLocalTip(ctx, f.project)
	if err != nil {
		return nil //nolint:nilerr // A project that cannot be read says so wherever it is shown, and keeps what it had.
	}
	branches, err := p.Repo.Branches(ctx)
	if err != nil {
		return err
	}
	// The tracked branch has moved between the two reads. The next look sees that.
	if branches[p.Tip.Branch] != p.Tip.Commit {
		return nil
	}
	tags, err := p.Repo.Tags(ctx)
	if err != nil {
		return err
	}
	f.repo = p.Repo
	f.askedGitAt = asked
	return f.compare(ctx, p, stored, refs{branches: branches, tags: tags})
}

// compare acts on how the repository's branches and tags differ from the stored ones.
func (f *follower) compare(ctx context.Context, p *projects.Project, stored store.ObservedRefs, found refs) error {
	// After a restore, the real branches are stored even if nothing has moved. Later pushes are then known to be new.
	hasSameTags := stored.Tags != nil && slices.Equal(found.tags, stored.Tags)
	isSame := maps.Equal(found.branches, stored.Branches) && hasSameTags && stored.Tracked == p.Tip.Branch && !stored.IsRestored
	mayBeBehind := p.URL != "" && f.fetchedAfter.Load() < stored.Revision
	if !isSame && mayBeBehind {
		return f.catchUp(ctx, p, stored)
	}
	if err := f.watchTip(ctx, p); err != nil {
		return err
	}
	if !isSame {
		err := f.saveRefs(ctx, p, stored, found)
		// Another server was quicker. The next look starts from what that server stored.
		if errors.Is(err, store.ErrTaken) {
			f.askedGitAt = time.Time{}
			return nil
		}
		if err != nil {
			return err
		}
		stored.Revision++
	}
	f.noteFetched(stored.Revision)
	f.revision = stored.Revision
	f.wakeFire.Send()
	return nil
}

// catchUp is for a copy of a remote that may be older than what another server has stored.
func (f *follower) catchUp(ctx context.Context, p *projects.Project, stored store.ObservedRefs) error {
	f.revision = 0
	if f.awaitedRevision != stored.Revision {
		f.awaitedRevision = stored.Revision
		f.wakeFetch.Send()
	}
	if p.Repo.Has(ctx, stored.Branches[stored.Tracked]) {
		return f.watchTip(ctx, p)
	}
	// Until this server has the tip that another has seen, the schedules are that other server's to keep.
	f.watched = nil
	f.scheduler.unwatch(f.project.Path)
	return nil
}

// watchTip puts the schedules and the forge's settings at the project's tip in force.
func (f *follower) watchTip(ctx context.Context, p *projects.Project) error {
	if f.watched != nil && f.watched.inForce.Commit == p.Tip.Commit && !f.watched.isOutdated.Load() {
		return f.scheduler.reload(ctx, f.watched)
	}
	watched, err := f.scheduler.watch(ctx, f.project, p)
	if err != nil {
		return err
	}
	f.watched = watched
	f.forge.Store(forgeSettingsOf(watched.inForce.Workflows))
	f.wakePulls.Send()
	f.wakeStatuses.Send()
	return nil
}

// saveRefs stores the branches and tags as they are now, and so claims the pushes that led to them.
func (f *follower) saveRefs(ctx context.Context, p *projects.Project, stored store.ObservedRefs, found refs) error {
	var pushes []store.Firing
	// What a repository has when it is first seen was not pushed.
	if stored.Revision > 0 {
		before := refs{branches: stored.Branches, tags: stored.Tags}
		between, err := f.service.pushesBetween(ctx, p, f.watched.inForce.Workflows, before, found)
		if err != nil {
			return err
		}
		pushes = between
	}
	if stored.IsRestored {
		for i := range pushes {
			pushes[i].Status = store.Ignored
			pushes[i].Reason = store.RestoredReason
		}
	}
	entries := f.auditEntries(ctx, p, stored)
	observed := stored
	observed.Project = f.project.Path
	observed.Tracked = p.Tip.Branch
	observed.Branches = found.branches
	observed.Tags = found.tags
	if f.watched.inForce.IsValid {
		observed.LastValidCommit = p.Tip.Commit
	}
	return f.service.Store.SaveObservedRefs(ctx, observed, pushes, entries)
}

// auditEntries records that the tracked branch has been rewritten, or has gone from valid to having mistakes.
func (f *follower) auditEntries(ctx context.Context, p *projects.Project, stored store.ObservedRefs) (entries []auditlog.Entry) {
	newEntry := func(kind string) auditlog.Entry {
		entry := auditlog.NewEntry(f.service.Now.Stamp(), kind, PushActor, p.Tip.Branch, p.Tip.Commit)
		entry.Project = f.project.Path
		return entry
	}
	before := stored.Branches[p.Tip.Branch]
	if before != "" && before != p.Tip.Commit && !p.Repo.Contains(ctx, p.Tip.Commit, before) {
		entry := newEntry("branch_rewritten")
		entry.Digest = before
		entries = append(entries, entry)
	}
	wasValid := stored.LastValidCommit == stored.Branches[stored.Tracked]
	if wasValid && !f.watched.inForce.IsValid && stored.LastValidCommit != p.Tip.Commit {
		entry := newEntry("branch_broken")
		entry.Comment = strings.Join(p.Tip.FaultyFiles(), ", ")
		entries = append(entries, entry)
	}
	return entries
}
