package launch

import (
	"context"
	"fmt"
	"maps"
	"path"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/usertext"
	"sluice/templates"
)

// MergedPull is a pull request whose head has been merged into the tip of its base, on no branch.
type MergedPull struct {
	flow.PullRequest
	// BaseCommit is that tip, and MergeCommit the result.
	BaseCommit, MergeCommit string
}

// PreparePullRequest is Prepare for the run that tests a pull request. The request gives the workflow, the key and the actor.
func PreparePullRequest(ctx context.Context, p *projects.Project, request Request, pull MergedPull) (*PreparedRun, error) {
	request.Ref = pull.MergeCommit
	// This branch is none of the repository's, so that no rule takes it for one.
	request.PushedBranch = fmt.Sprint("pull/", pull.Number)
	note := fmt.Sprintf("Pull request #%d to %s, by %.100s: %.500s", pull.Number, pull.Base, pull.Author, pull.URL)
	request.Meta = usertext.Storable(note)
	plan, err := Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	if plan.Uses(templates.InPlace) {
		return nil, errs.Refusef("%s calls a workflow that works in the project's checkout, which a pull request may not", request.Workflow)
	}
	origin := &plan.Origin
	origin.PullRequest = &pull.PullRequest
	origin.Untrusted = true
	origin.Fork = pull.BaseCommit
	origin.Base = pull.BaseCommit
	origin.Workspace.Base = pull.MergeCommit
	// The merge commit differs between two servers, and each must take the other's run for its own.
	origin.Ref = ""
	if pull.IsFork {
		return plan, plan.putBehindGate()
	}
	return plan, nil
}

// forkGateFile is in no repository. Its approval is an ordinary node, so whatever holds for gates holds for it.
var forkGateFile = path.Join(templates.ProjectDir, "fork.yaml")

// putBehindGate changes a run into one that shows a fork's change, and calls the workflow once a person has approved that.
func (plan *PreparedRun) putBehindGate() error {
	w := plan.Version.Entry.Workflow
	admit := fields{"approval": "This code comes from a fork. Run it in the sandbox, without secrets? ${{ run.meta }}"}
	if on := w.On.PullRequest; on != nil && len(on.Approvers) > 0 {
		admit["approvers"] = []string(on.Approvers)
	}
	// The call needs no timeout to speak of, since the workflow has its own limits.
	call := fields{"needs": "admit", "workflow": w.Name, "timeout": "365d"}
	gate, err := encodeWorkflow(fields{"nodes": fields{"admit": admit, "run": call}})
	if err != nil {
		return err
	}
	files := maps.Clone(plan.Version.Files)
	files[forkGateFile] = string(gate)
	plan.Version, err = pin.Load(files, forkGateFile, true)
	if err != nil {
		return err
	}
	origin := &plan.Origin
	origin.File = forkGateFile
	origin.Version.Digest = plan.Version.Digest
	origin.Inputs = nil
	origin.Workspace.Kind = templates.Worktree
	return nil
}
