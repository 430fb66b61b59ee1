package triggers

import (
	"context"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/templates"
)

// This file applies on.push.overlap, and keeps the change of a push that had no run from being lost.

// pushLine holds the due pushes of one workflow and one branch or tag. The overlap rule applies within a line.
type pushLine struct {
	overlap templates.Overlap
	// due has the oldest first.
	due []store.Firing
	// running holds the ids of the line's runs that have not ended.
	running []string
}

// sortPushesIntoLines returns the tracked branch's lines first, and then the lines whose first push is oldest.
func sortPushesIntoLines(ctx context.Context, p *projects.Project, due []store.Firing, unfinished []store.KeyedRun) []*pushLine {
	type key struct{ workflow, ref string }
	byKey := map[key]*pushLine{}
	var tracked, others []*pushLine
	for _, push := range due {
		k := key{workflow: push.Workflow, ref: refID(push)}
		if byKey[k] == nil {
			byKey[k] = &pushLine{overlap: overlapOf(ctx, p, push.Workflow)}
			if push.Subject == p.Tip.Branch && !push.IsTag {
				tracked = append(tracked, byKey[k])
			} else {
				others = append(others, byKey[k])
			}
		}
		byKey[k].due = append(byKey[k].due, push)
	}
	for _, run := range unfinished {
		ref, _, _ := strings.Cut(strings.TrimPrefix(run.StartKey, keyPrefix(PushActor)), "/")
		if l := byKey[key{workflow: run.Workflow, ref: ref}]; l != nil {
			l.running = append(l.running, run.ID)
		}
	}
	return slices.Concat(tracked, others)
}

// overlapOf returns the rule in force. A workflow that has lost its trigger holds no push back, so that each is refused.
func overlapOf(ctx context.Context, p *projects.Project, workflow string) templates.Overlap {
	effective, err := p.Effective(ctx, workflow)
	if err != nil || effective.Entry.Workflow.On.Push == nil {
		return templates.Allow
	}
	return effective.Entry.Workflow.On.Push.Overlap
}

// decideOverlap decides the push at an index of a line, while an earlier run of that line has not ended.
// The outcome's status is Due if the push is to wait.
func (svc *Service) decideOverlap(ctx context.Context, p *projects.Project, l *pushLine, index int) (outcome, error) {
	push := l.due[index]
	// That run can be the push's own: another server's, or this one's from before a crash.
	own, err := svc.runOf(ctx, eventOf(push))
	if err != nil {
		return outcome{}, err
	}
	if own != "" {
		return outcome{status: store.Started, runID: own}, nil
	}
	later := l.due[index+1:]
	wantsRun := func(other store.Firing) bool { return !asksToSkip(ctx, p, other) }
	switch {
	case l.overlap == templates.Queue && len(later) < longestQueue:
		return outcome{status: store.Due}, nil
	case !wantsRun(push):
		return outcome{status: store.Ignored, reason: string(skipRequested)}, nil
	case l.overlap != templates.Replace:
		return outcome{status: store.Skipped, reason: "run " + l.running[0] + " had not ended"}, nil
	case slices.ContainsFunc(later, wantsRun):
		return outcome{status: store.Skipped, reason: "a later push took its place"}, nil
	default:
		return outcome{status: store.Due}, svc.cancelReplaced(ctx, l.running, PushActor, "cancelled for a later push to "+push.Subject)
	}
}

// sinceLastRun returns the commit that a push's change is measured from.
// It goes back over the pushes before it that had no run or a cancelled one, since nothing has dealt with what those changed.
// past holds the firings of the project, newest first.
func (svc *Service) sinceLastRun(ctx context.Context, push store.Firing, past []store.Firing) (string, error) {
	since := push.SinceCommit
	for _, earlier := range earlierPushes(push, past) {
		if push.IsTag || earlier.IsTag || earlier.Subject != push.Subject {
			continue
		}
		if earlier.Status == store.Due {
			break
		}
		statuses, err := svc.Store.Statuses(ctx, []string{earlier.RunID})
		if err != nil {
			return "", err
		}
		if earlier.Status == store.Started && statuses[earlier.RunID] != flow.Cancelled {
			break
		}
		since = earlier.SinceCommit
	}
	return since, nil
}

// earlierPushes picks the pushes of the same workflow that came before a push.
func earlierPushes(push store.Firing, past []store.Firing) []store.Firing {
	return slices.DeleteFunc(slices.Clone(past), func(other store.Firing) bool {
		return other.Kind != PushActor || other.Workflow != push.Workflow || other.At >= push.At
	})
}
