package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// PushActor starts the runs of pushes.
	PushActor = "push"
	pushKeys  = triggerKeys + PushActor + "/"
	// A run can commit what starts the next, and so on for ever.
	longestChain = 5
	pushesAtOnce = 16
)

// pushesBetween returns a firing for each workflow that the move of a branch starts.
func (e *Engine) pushesBetween(ctx context.Context, p *Project, workflows map[string]inForce, before, after map[string]string) (pushes []store.Firing, err error) {
	now := e.host.Now().UnixMilli()
	for branch, commit := range after {
		if before[branch] == commit || branch == receipts.Branch {
			continue
		}
		files := sync.OnceValues(func() ([]string, error) {
			from := before[branch]
			// A new branch brings what the tracked one lacks.
			if from == "" {
				from = p.repo.Fork(ctx, p.tip.commit, commit)
			} else if !p.repo.Has(ctx, from) {
				from = ""
			}
			return p.repo.ChangedFiles(ctx, from, commit, p.prefix())
		})
		for name, current := range workflows {
			on := current.Entry.Workflow.On.Push
			if on == nil || !on.CoversBranch(branch) {
				continue
			}
			if on.Paths != nil {
				changed, err := files()
				if err != nil {
					return nil, err
				}
				if !on.CoversFiles(changed) {
					continue
				}
			}
			pushes = append(pushes, store.Firing{
				Project: p.key(), Workflow: name, Kind: PushActor, ID: strings.ToLower(rand.Text()), At: now, Subject: branch, CommitID: commit, Status: store.Due,
			})
		}
	}
	return pushes, nil
}

// dueFirings returns those of one kind, oldest first.
func (e *Engine) dueFirings(ctx context.Context, project, kind string) ([]store.Firing, error) {
	due, err := e.store.Firings(ctx, project, store.Due)
	slices.Reverse(due)
	return slices.DeleteFunc(due, func(firing store.Firing) bool { return firing.Kind != kind }), err
}

// room returns how many more runs of one trigger may start. One that only waits, as for a merge, takes none.
func (e *Engine) room(ctx context.Context, project, keys string) (int, error) {
	unfinished, err := e.store.Unfinished(ctx, project, keys)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	busy := slices.DeleteFunc(unfinished, func(run store.KeyedRun) bool { return run.Status != flow.Running || e.parked[run.ID] != nil })
	return max(0, pushesAtOnce-len(busy)), err
}

// firePushes starts the runs of the pushes that are due, as far as there is room: the tracked branch's first, and then the oldest.
// The key of each has it start once.
func (e *Engine) firePushes(ctx context.Context, project store.Project, hasForge bool) error {
	due, err := e.dueFirings(ctx, project.Path, PushActor)
	if len(due) == 0 || err != nil {
		return err
	}
	room, err := e.room(ctx, project.Path, pushKeys)
	p, unreadable := e.Tip(ctx, project)
	if unreadable != nil || err != nil {
		return err // They stay due until the project can be read.
	}
	tracked := slices.DeleteFunc(slices.Clone(due), func(push store.Firing) bool { return push.Subject != p.tip.branch })
	others := slices.DeleteFunc(due, func(push store.Firing) bool { return push.Subject == p.tip.branch })
	for _, push := range slices.Concat(tracked, others)[:min(len(due), room)] {
		if push.RunID, err = e.store.RunWithKey(ctx, &flow.Origin{Project: project.Path, Workflow: push.Workflow, Key: pushKeys + push.ID}); push.RunID == "" && err == nil {
			push.RunID, err = e.startPushed(ctx, p, push)
		}
		if push.RunID == "" && err == nil {
			push.Reason = "the commit's message asks to skip its runs"
		}
		var status *store.CommitStatus
		if hasForge {
			status = &store.CommitStatus{Name: "sluice/" + push.Workflow + " (push)", Branch: push.Subject}
		}
		if err = e.settleWithStatus(ctx, push, status, err); err != nil {
			break
		}
	}
	return err
}

var skipWord = regexp.MustCompile(`(?i)\[(skip ci|ci skip)\]`)

// startPushed returns no run for a commit that asks for none.
func (e *Engine) startPushed(ctx context.Context, p *Project, push store.Firing) (string, error) {
	// A commit that is missing is refused by the plan. What an agent's merge says must not switch the checks of the branch off.
	if message, _ := p.repo.Message(ctx, push.CommitID); skipWord.MatchString(message) && !mergedBy.MatchString(message) {
		return "", nil
	}
	if err := e.checkChain(ctx, p, push.CommitID); err != nil {
		return "", err
	}
	plan, err := p.Plan(ctx, Start{
		Workflow: push.Workflow, Ref: push.CommitID, Key: pushKeys + push.ID, Actor: PushActor, Meta: "A push to " + push.Subject, isTriggered: true, pushed: push.Subject,
	})
	if err != nil {
		return "", err
	}
	if on := plan.version.Entry.Workflow.On.Push; on == nil || !on.CoversBranch(push.Subject) {
		return "", refuse("%s no longer runs on that push", push.Workflow)
	}
	if plan.uses(templates.InPlace) && plan.origin.Untrusted {
		return "", refuse("%s calls a workflow that works in the project's checkout, which another branch's code may not", push.Workflow)
	}
	run, _, err := e.Start(ctx, plan)
	return run.ID, err
}

var mergedBy = regexp.MustCompile(`(?m)^` + steps.RunTrailer + `: ([0-9a-f]+)$`)

// maker returns the run of a push that merged a commit, or made it in its own worktree; or nil.
func (e *Engine) maker(ctx context.Context, p *Project, commit string) (*flow.Origin, error) {
	message, _ := p.repo.Message(ctx, commit) // A commit that is missing was made by none.
	ids, err := p.repo.WorktreesAt(ctx, commit)
	for _, match := range mergedBy.FindAllStringSubmatch(message, -1) {
		ids = append(ids, match[1])
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		var origin *flow.Origin
		if origin, err = e.store.Origin(ctx, storable(filepath.Base(ids[i]))); err == nil {
			origin, err = e.store.Origin(ctx, origin.Root())
		}
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		} else if err == nil && strings.HasPrefix(origin.Key, pushKeys) && origin.Commit != commit {
			return origin, nil
		}
	}
	return nil, err
}

func (e *Engine) checkChain(ctx context.Context, p *Project, commit string) error {
	for range longestChain {
		origin, err := e.maker(ctx, p, commit)
		if origin == nil {
			return err
		}
		commit = origin.Commit
	}
	return refuse("it ends a chain of %d runs, each started by a commit of the one before", longestChain)
}

// tellOfRefusal tells people, through the audit log and chat, of a run that nobody was there to see fail to start. An empty branch is the tracked one.
func (e *Engine) tellOfRefusal(ctx context.Context, project, workflow, trigger, branch, reason string) error {
	seen, err := e.store.ObservedRefs(ctx, project)
	entry := e.entry("trigger_refused", trigger, cmp.Or(branch, seen.Tracked), "")
	if entry.Project, entry.Workflow, entry.Comment = project, workflow, reason; err != nil {
		return err
	}
	return e.store.Record(ctx, entry)
}

// settle records how the start of a firing's run went. An error that may pass is returned, and leaves it as it was.
func (e *Engine) settle(ctx context.Context, firing store.Firing, err error) error {
	switch {
	case isRefusal(err):
		masker, maskErr := e.masker(ctx, firing.Project)
		if maskErr != nil {
			return maskErr
		}
		firing.Status, firing.Reason = store.Refused, storable(fmt.Sprintf("%.500s", masker.Text(err.Error())))
		// The sender of a webhook is told in the answer, and the author of a pull request by its status.
		if firing.Kind != WebhookActor && firing.Kind != PullRequestActor {
			if err := e.tellOfRefusal(ctx, firing.Project, firing.Workflow, firing.Kind, storable(firing.Subject), firing.Reason); err != nil {
				return err
			}
		}
	case err != nil:
		return err
	case firing.RunID == "":
		firing.Status = store.Ignored
	default:
		firing.Status = store.Started
	}
	firing.Subject, firing.Inputs = storable(firing.Subject), ""
	return e.store.SettleFiring(ctx, firing)
}

// storable makes text from outside fit for both databases.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "")
}
