package triggers

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sluice/engine/projects"
	"sluice/engine/receipts"
	"sluice/engine/store"
	"sluice/templates"
)

// This file finds the pushes between two looks at a repository, and the workflows that each one starts.

// refs is what one look finds in a repository.
type refs struct {
	// branches holds the commits by branch.
	branches map[string]string
	// tags holds sorted names. It is nil if no server has looked for tags yet.
	tags []string
}

// pushesBetween returns a firing for each workflow that the move of a branch, or a new tag, starts.
func (svc *Service) pushesBetween(
	ctx context.Context, p *projects.Project, workflows map[string]projects.Effective, before, after refs,
) ([]store.Firing, error) {
	pushes, err := branchPushes(ctx, p, workflows, before.branches, after.branches)
	if err != nil {
		return nil, err
	}
	if before.tags != nil {
		tagged, err := tagPushes(ctx, p, workflows, before.tags, after.tags)
		if err != nil {
			return nil, err
		}
		pushes = append(pushes, tagged...)
	}
	now := svc.Now().UnixMilli()
	for i := range pushes {
		push := &pushes[i]
		push.Project = p.Key()
		push.Kind = PushActor
		push.ID = refID(*push) + "/" + strings.ToLower(rand.Text())
		push.At = now
		push.Status = store.Due
	}
	return pushes, nil
}

// refID stands for a push's branch or tag. It starts the push's id, so the key of a run says which pushes overlap with that run.
func refID(push store.Firing) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, push.IsTag, push.Subject)))
}

func branchPushes(
	ctx context.Context, p *projects.Project, workflows map[string]projects.Effective, before, after map[string]string,
) (pushes []store.Firing, err error) {
	for branch, commit := range after {
		if before[branch] == commit || branch == receipts.Branch {
			continue
		}
		since := sync.OnceValue(func() string { return startOfPush(ctx, p, before[branch], commit) })
		changed := sync.OnceValues(func() ([]string, error) { return p.Repo.ChangedFiles(ctx, since(), commit, p.Prefix()) })
		for name, workflow := range workflows {
			isCovered, err := coversPush(workflow.Entry.Workflow, branch, changed)
			if err != nil {
				return nil, err
			}
			if isCovered {
				pushes = append(pushes, store.Firing{Workflow: name, Subject: branch, SinceCommit: since(), CommitID: commit})
			}
		}
	}
	return pushes, nil
}

// tagPushes goes by the tags' names, so a tag that has moved is not new.
func tagPushes(
	ctx context.Context, p *projects.Project, workflows map[string]projects.Effective, before, after []string,
) (pushes []store.Firing, err error) {
	for _, tag := range after {
		if _, isKnown := slices.BinarySearch(before, tag); isKnown {
			continue
		}
		for name, workflow := range workflows {
			if on := workflow.Entry.Workflow.On.Push; on == nil || !on.CoversTag(tag) {
				continue
			}
			commit, err := p.Repo.TaggedCommit(ctx, tag)
			if err != nil {
				return nil, err
			}
			if commit != "" {
				since := startOfPush(ctx, p, "", commit)
				pushes = append(pushes, store.Firing{Workflow: name, Subject: tag, IsTag: true, SinceCommit: since, CommitID: commit})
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

// startOfPush returns the commit that a push is measured from, or "" if every file counts.
// from is "" for a tag or a new branch, which brings what the tracked branch lacks.
func startOfPush(ctx context.Context, p *projects.Project, from, to string) string {
	if from == "" {
		return p.Repo.Fork(ctx, p.Tip.Commit, to)
	}
	if !p.Repo.Has(ctx, from) {
		return "" // The commit is gone after a forced push.
	}
	return from
}
