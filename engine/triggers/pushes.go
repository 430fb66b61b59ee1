package triggers

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/steps/delivery"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
	"sluice/lazy"
	"sluice/templates"
)

const (
	// PushActor starts the runs of pushes.
	PushActor = "push"
	// A run can commit what starts the next, and so on for ever.
	longestChain = 5
)

// makerOf returns the run of a push that merged a commit, or made it in its own worktree. It returns nil if there is none.
func (svc *Service) makerOf(ctx context.Context, p *projects.Project, commit string) (*flow.Origin, error) {
	ids := workspace.RunsAt(svc.Projects.Home, p.Key(), commit)
	message, _ := p.Repo.Message(ctx, commit) // No run made a commit that is missing.
	for _, match := range mergedBy().FindAllStringSubmatch(message, -1) {
		ids = append(ids, match[1])
	}
	for _, id := range ids {
		root, err := svc.rootOrigin(ctx, usertext.Storable(id))
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(root.Key, keyPrefix(PushActor)) && root.Commit != commit {
			return root, nil
		}
	}
	return nil, nil
}

func (svc *Service) rootOrigin(ctx context.Context, id string) (*flow.Origin, error) {
	origin, err := svc.Store.Origin(ctx, id)
	if err != nil {
		return nil, err
	}
	return svc.Store.Origin(ctx, origin.Root())
}

// firePushes starts the runs of the pushes that are due, as far as there are slots and their overlap rules allow.
func (svc *Service) firePushes(ctx context.Context, project projectref.Project, hasForge bool) error {
	due, err := svc.dueFirings(ctx, project.Path, PushActor)
	if err != nil || len(due) == 0 {
		return err
	}
	// The runs are read after the pushes, so they take in the run of each push that another server has settled.
	unfinished, err := svc.Store.Unfinished(ctx, project.Path, keyPrefix(PushActor))
	if err != nil {
		return err
	}
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return nil //nolint:nilerr // The pushes stay due until the project can be read.
	}
	round := &pushRound{Service: svc, project: p, hasForge: hasForge, slots: svc.slotsBeside(unfinished)}
	for _, line := range sortPushesIntoLines(ctx, p, due, unfinished) {
		if err := round.fireLine(ctx, line); err != nil {
			return err
		}
	}
	return nil
}

// pushRound is one pass over the due pushes of a project.
type pushRound struct {
	*Service
	project  *projects.Project
	hasForge bool
	// slots is how many more runs may start.
	slots int
}

// fireLine decides a line's pushes in order. A push that has to wait stays due, and so do those behind it.
func (r *pushRound) fireLine(ctx context.Context, l *pushLine) error {
	for i, push := range l.due {
		overlaps := len(l.running) > 0 && l.overlap != templates.Allow
		if !overlaps && r.slots == 0 {
			return nil
		}
		past, err := r.Store.Firings(ctx, push.Project, "")
		if err != nil {
			return err
		}
		// Another server has settled the push, so what is known of the line's runs is out of date. That starts another round here.
		if !isStillDue(push, past) {
			return nil
		}
		push.SinceCommit, err = r.sinceLastRun(ctx, push, past)
		if err != nil {
			return err
		}
		var result outcome
		if overlaps {
			result, err = r.decideOverlap(ctx, r.project, l, i)
		} else {
			result, err = r.startPush(ctx, l, push, past)
		}
		if err != nil || result.status == store.Due {
			return err
		}
		if err := r.settle(ctx, push, result, r.statusOfPush(push)); err != nil {
			return err
		}
	}
	return nil
}

func isStillDue(push store.Firing, past []store.Firing) bool {
	return slices.ContainsFunc(past, func(other store.Firing) bool { return other.ID == push.ID && other.Status == store.Due })
}

func (r *pushRound) startPush(ctx context.Context, l *pushLine, push store.Firing, past []store.Firing) (outcome, error) {
	e := eventOf(push)
	e.branch = push.Subject
	e.shouldAnnounce = always
	e.prepare = func(request launch.Request) (*launch.PreparedRun, error) {
		if err := checkTagChain(push, past); err != nil {
			return nil, err
		}
		return r.preparePush(ctx, r.project, push, request)
	}
	result, err := r.start(ctx, e)
	if err != nil {
		return outcome{}, err
	}
	if result.status == store.Started && !result.created.Run.Status.IsFinal() {
		l.running = append(l.running, result.runID)
		r.slots--
	}
	return result, nil
}

// statusOfPush returns the status under which a push speaks for its commit on the forge, or nil without a forge.
func (r *pushRound) statusOfPush(push store.Firing) *store.CommitStatus {
	if !r.hasForge {
		return nil
	}
	// A tag's commit often has the status of its branch's run too.
	cause := "push"
	if push.IsTag {
		cause = "tag " + push.Subject
	}
	return &store.CommitStatus{Name: "sluice/" + push.Workflow + " (" + cause + ")", Branch: push.Subject}
}

var skipWord = lazy.Regexp(`(?i)\[(skip ci|ci skip)\]`)

const skipRequested = ignored("the commit's message asks to skip its runs")

// asksToSkip reports whether a pushed commit asks for no run. A tag runs all the same: release commits often carry the words.
func asksToSkip(ctx context.Context, p *projects.Project, push store.Firing) bool {
	message, _ := p.Repo.Message(ctx, push.CommitID) // Prepare refuses a commit that is missing.
	// What an agent writes in the message of a merge must not switch the branch's checks off.
	return !push.IsTag && skipWord().MatchString(message) && !mergedBy().MatchString(message)
}

func (svc *Service) preparePush(
	ctx context.Context, p *projects.Project, push store.Firing, request launch.Request,
) (*launch.PreparedRun, error) {
	if asksToSkip(ctx, p, push) {
		return nil, skipRequested
	}
	if err := svc.checkChain(ctx, p, push.CommitID); err != nil {
		return nil, err
	}
	pushed := launch.Push{Name: push.Subject, IsTag: push.IsTag, Since: push.SinceCommit, Commit: push.CommitID}
	plan, err := launch.PreparePush(ctx, p, request, pushed)
	if err != nil {
		return nil, err
	}
	on := plan.Version.Entry.Workflow.On.Push
	if on == nil || push.IsTag && !on.CoversTag(push.Subject) || !push.IsTag && !on.CoversBranch(push.Subject) {
		return nil, errs.Refusef("%s no longer runs on that push", push.Workflow)
	}
	return plan, nil
}

// checkTagChain refuses a tag of a commit whose tags have started the workflow many times in turn, as when each run tags it anew.
// Tags that are pushed together count once.
func checkTagChain(push store.Firing, past []store.Firing) error {
	looks := map[int64]bool{}
	for _, earlier := range earlierPushes(push, past) {
		if earlier.IsTag && earlier.CommitID == push.CommitID && earlier.Status == store.Started {
			looks[earlier.At] = true
		}
	}
	if push.IsTag && len(looks) >= longestChain {
		return errs.Refusef("tags of that commit have started %s %d times in turn already", push.Workflow, longestChain)
	}
	return nil
}

var mergedBy = lazy.Regexp(`(?m)^` + delivery.RunTrailer + `: ([0-9a-f]+)$`)

// checkChain refuses a commit that ends a long chain of runs, each of which made the commit that started the next.
func (svc *Service) checkChain(ctx context.Context, p *projects.Project, commit string) error {
	for range longestChain {
		maker, err := svc.makerOf(ctx, p, commit)
		if err != nil || maker == nil {
			return err
		}
		commit = maker.Commit
	}
	return errs.Refusef("it ends a chain of %d runs, each started by a commit of the one before", longestChain)
}
