package triggers

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/receipts"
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

// pushesBetween returns a firing for each workflow that the move of a branch starts. before and after hold the commits by branch.
func (svc *Service) pushesBetween(
	ctx context.Context, p *projects.Project, workflows map[string]projects.Effective, before, after map[string]string,
) (pushes []store.Firing, err error) {
	now := svc.Now().UnixMilli()
	for branch, commit := range after {
		if before[branch] == commit || branch == receipts.Branch {
			continue
		}
		changed := sync.OnceValues(func() ([]string, error) { return filesOfPush(ctx, p, before[branch], commit) })
		for name, workflow := range workflows {
			isCovered, err := coversPush(workflow.Entry.Workflow, branch, changed)
			if err != nil {
				return nil, err
			}
			if isCovered {
				pushes = append(pushes, store.Firing{
					Project: p.Key(), Workflow: name, Kind: PushActor, ID: strings.ToLower(rand.Text()),
					At: now, Subject: branch, CommitID: commit, Status: store.Due,
				})
			}
		}
	}
	return pushes, nil
}

// coversPush reports whether a workflow runs on a push. It asks for the changed files only if the workflow names paths.
func coversPush(w *templates.Workflow, branch string, changed func() ([]string, error)) (bool, error) {
	on := w.On.Push
	if on == nil || !on.CoversBranch(branch) {
		return false, nil
	}
	if on.Paths == nil {
		return true, nil
	}
	files, err := changed()
	if err != nil {
		return false, err
	}
	return on.CoversFiles(files), nil
}

// filesOfPush lists what a push has changed. from is "" for a new branch, which brings what the tracked branch lacks.
func filesOfPush(ctx context.Context, p *projects.Project, from, to string) ([]string, error) {
	if from == "" {
		from = p.Repo.Fork(ctx, p.Tip.Commit, to)
	} else if !p.Repo.Has(ctx, from) {
		from = "" // The commit is gone after a forced push, so every file counts.
	}
	return p.Repo.ChangedFiles(ctx, from, to, p.Prefix())
}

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

// firePushes starts the runs of the pushes that are due, as far as there are slots: the tracked branch's first, and then the oldest.
func (svc *Service) firePushes(ctx context.Context, project projectref.Project, hasForge bool) error {
	due, err := svc.dueFirings(ctx, project.Path, PushActor)
	if err != nil || len(due) == 0 {
		return err
	}
	slots, err := svc.freeSlots(ctx, project.Path, PushActor)
	if err != nil {
		return err
	}
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return nil //nolint:nilerr // The pushes stay due until the project can be read.
	}
	var tracked, others []store.Firing
	for _, push := range due {
		if push.Subject == p.Tip.Branch {
			tracked = append(tracked, push)
		} else {
			others = append(others, push)
		}
	}
	for _, push := range slices.Concat(tracked, others)[:min(len(due), slots)] {
		if err := svc.firePush(ctx, p, push, hasForge); err != nil {
			return err
		}
	}
	return nil
}

func (svc *Service) firePush(ctx context.Context, p *projects.Project, push store.Firing, hasForge bool) error {
	e := eventOf(push)
	e.branch = push.Subject
	e.shouldAnnounce = always
	e.prepare = func(request launch.Request) (*launch.PreparedRun, error) {
		return svc.preparePush(ctx, p, push, request)
	}
	result, err := svc.start(ctx, e)
	if err != nil {
		return err
	}
	var status *store.CommitStatus
	if hasForge {
		status = &store.CommitStatus{Name: "sluice/" + push.Workflow + " (push)", Branch: push.Subject}
	}
	return svc.settle(ctx, push, result, status)
}

var skipWord = lazy.Regexp(`(?i)\[(skip ci|ci skip)\]`)

func (svc *Service) preparePush(
	ctx context.Context, p *projects.Project, push store.Firing, request launch.Request,
) (*launch.PreparedRun, error) {
	message, _ := p.Repo.Message(ctx, push.CommitID) // Prepare refuses a commit that is missing.
	// What an agent writes in the message of a merge must not switch the branch's checks off.
	if skipWord().MatchString(message) && !mergedBy().MatchString(message) {
		return nil, ignored("the commit's message asks to skip its runs")
	}
	if err := svc.checkChain(ctx, p, push.CommitID); err != nil {
		return nil, err
	}
	request.Ref = push.CommitID
	request.PushedBranch = push.Subject
	request.Meta = "A push to " + push.Subject
	plan, err := launch.Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	if on := plan.Version.Entry.Workflow.On.Push; on == nil || !on.CoversBranch(push.Subject) {
		return nil, errs.Refusef("%s no longer runs on that push", push.Workflow)
	}
	if plan.Uses(templates.InPlace) && plan.Origin.Untrusted {
		const message = "%s calls a workflow that works in the project's checkout, which another branch's code may not"
		return nil, errs.Refusef(message, push.Workflow)
	}
	return plan, nil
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
