package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/pin"
	"sluice/engine/store"
	"sluice/templates"
)

// firePulls starts the runs of the heads that are due, oldest first and as far as there is room. One that cannot be fetched stays due, and holds up no other.
func (e *Engine) firePulls(ctx context.Context, project store.Project, host forge.Forge) (isCrowded bool, err error) {
	due, err := e.dueFirings(ctx, project.Path, PullRequestActor)
	if len(due) == 0 {
		return false, err
	}
	heads, err := e.headsByID(ctx, project.Path)
	room, roomErr := e.room(ctx, project.Path, pullKeys)
	if err = errors.Join(err, roomErr); err != nil {
		return false, err
	}
	var problems []error
	merges := map[string]*mergeResult{}
	for _, firing := range due {
		head, isCurrent := heads[firing.ID]
		if isCurrent && room == 0 {
			isCrowded = true
			continue
		}
		firing.RunID, err = e.store.RunWithKey(ctx, &flow.Origin{Project: project.Path, Workflow: firing.Workflow, Key: pullKeys + firing.ID})
		if merges[firing.ID] == nil {
			merges[firing.ID] = &mergeResult{PullRequest: head.PullRequest, headRef: headRef(host, head)}
		}
		if isCurrent && firing.RunID == "" && err == nil {
			if firing.RunID, err = e.startPull(ctx, project, firing, merges[firing.ID]); firing.RunID != "" {
				room--
			}
		}
		var status *store.CommitStatus
		if !isCurrent && firing.RunID == "" {
			firing.Reason = "the pull request was closed or pushed to before its run could start"
		}
		if isCurrent {
			status = &store.CommitStatus{Name: fmt.Sprintf("sluice/%s (pull request to %s)", firing.Workflow, head.Base), Branch: head.Branch}
		}
		if isCurrent && head.IsFork {
			status.Fork = head.Source
		}
		problems = append(problems, e.settleWithStatus(ctx, firing, status, err))
	}
	// Another server may have seen a newer head while this one started a run.
	return isCrowded, errors.Join(append(problems, e.cancelSuperseded(ctx, project.Path))...)
}

// headRef names the ref at which the forge has a head.
func headRef(host forge.Forge, head store.PullHead) string {
	if head.IsQueued {
		return "refs/heads/" + head.Branch
	}
	return host.HeadRef(head.Number)
}

// mergeResult is a pull request's head merged into the tip of its base. The forge's own can be stale, or missing.
type mergeResult struct {
	flow.PullRequest
	headRef string
	// base is set once both sides have been fetched.
	base, commit string
	conflicts    []string
}

func (m *mergeResult) compute(ctx context.Context, upstream git.Upstream) error {
	if m.base != "" {
		return nil
	}
	if !templates.IsWholeCommit(m.Head) || !templates.IsBranchName(m.Base) {
		return refuse("the forge gives it no proper head or base")
	}
	if err := git.CheckVersion(ctx); err != nil {
		return err
	}
	base, err := upstream.Branch(ctx, m.Base)
	if err == nil && !upstream.Repo.Has(ctx, m.Head) {
		_, err = upstream.Fetch(ctx, m.headRef)
	}
	switch {
	case err != nil:
		return fmt.Errorf("pull request #%d cannot be fetched: %w", m.Number, err)
	case base == "":
		return refuse("the forge has no branch %s", m.Base)
	case !upstream.Repo.Has(ctx, m.Head):
		return fmt.Errorf("the forge does not yet have %.12s as the head of pull request #%d", m.Head, m.Number)
	case upstream.Repo.Fork(ctx, base, m.Head) == "" && ctx.Err() == nil:
		return refuse("it has no history in common with %s", m.Base)
	}
	if m.commit, m.conflicts, err = upstream.Repo.MergeResult(ctx, base, m.Head, fmt.Sprintf("Merge pull request %d into %s", m.Number, m.Base)); err == nil {
		m.base = base
	}
	return err
}

// startPull returns "" if the workflow passes the pull request over.
func (e *Engine) startPull(ctx context.Context, project store.Project, firing store.Firing, merge *mergeResult) (string, error) {
	p, err := e.Tip(ctx, project)
	if err != nil {
		return "", errors.New(err.Error()) // It is no refusal of this head, which stays due.
	}
	current, err := p.inForce(ctx, firing.Workflow)
	if err != nil {
		return "", err
	}
	on, settings := current.Entry.Workflow.On.PullRequest, current.Entry.Project.Forge
	if on == nil || settings == nil || !on.Filter().CoversBranch(merge.Base) {
		return "", nil
	}
	values, err := e.secretValues(ctx, project.Path)
	if err == nil {
		err = merge.compute(ctx, git.Upstream{Repo: p.repo, URL: settings.CloneURL(), Token: values[settings.Token]})
	}
	if err != nil {
		return "", err
	}
	if on.Paths != nil {
		if files, err := p.repo.ChangedFiles(ctx, p.repo.Fork(ctx, merge.base, merge.Head), merge.Head, p.prefix()); err != nil || !on.Filter().CoversFiles(files) {
			return "", err
		}
	}
	if merge.conflicts != nil {
		return "", refuse("it conflicts with %s in %s", merge.Base, strings.Join(merge.conflicts, ", "))
	}
	plan, err := p.planPull(ctx, firing, merge)
	if err != nil {
		return "", err
	}
	run, _, err := e.Start(ctx, plan)
	return run.ID, err
}

func (p *Project) planPull(ctx context.Context, firing store.Firing, merge *mergeResult) (*Plan, error) {
	// Its branch is none of the repository's, so that no rule takes it for one.
	plan, err := p.Plan(ctx, Start{
		Workflow: firing.Workflow, Ref: merge.commit, Key: pullKeys + firing.ID, Actor: PullRequestActor, isTriggered: true, pushed: fmt.Sprint("pull/", merge.Number),
		Meta: storable(fmt.Sprintf("Pull request #%d to %s, by %.100s: %.500s", merge.Number, merge.Base, merge.Author, merge.URL)),
	})
	if err != nil {
		return nil, err
	}
	if plan.uses(templates.InPlace) {
		return nil, refuse("%s calls a workflow that works in the project's checkout, which a pull request may not", firing.Workflow)
	}
	origin := &plan.origin
	// The ref would differ between two servers, which must take each other's run for their own.
	origin.PullRequest = &merge.PullRequest
	origin.Untrusted = true
	origin.Fork = merge.base
	origin.Ref = ""
	if origin.Workspace.Base = merge.commit; merge.IsFork {
		err = plan.putBehindGate()
	}
	return plan, err
}

// forkGateFile is in no repository. Like an inline workflow's, its approval is an ordinary node, so whatever holds for gates holds for it.
var forkGateFile = path.Join(templates.ProjectDir, "fork.yaml")

// putBehindGate makes the run one that shows a fork's change, and calls the workflow once a person has approved.
func (plan *Plan) putBehindGate() error {
	type fields = map[string]any
	origin, w := &plan.origin, plan.version.Entry.Workflow
	admit := fields{"approval": "This code comes from a fork. Run it in the sandbox, without secrets? ${{ run.meta }}"}
	if on := w.On.PullRequest; on != nil && len(on.Approvers) > 0 {
		admit["approvers"] = slices.Clone([]string(on.Approvers))
	}
	// The workflow's own limits bound the call.
	gate, err := json.MarshalIndent(fields{"nodes": fields{"admit": admit, "run": fields{"needs": "admit", "workflow": w.Name, "timeout": "365d"}}}, "", "  ")
	if err != nil {
		return err
	}
	files := maps.Clone(plan.version.Files)
	files[forkGateFile] = string(gate)
	if plan.version, err = pin.Load(files, forkGateFile, true); err == nil {
		origin.File = forkGateFile
		origin.Version.Digest = plan.version.Digest
		origin.Inputs = nil
		origin.Workspace.Kind = templates.Worktree
	}
	return err
}
