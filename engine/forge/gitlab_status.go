package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

var gitLabStates = map[Verdict]gitlab.BuildStateValue{
	Pending: gitlab.Pending, Success: gitlab.Success, Failure: gitlab.Failed, Error: gitlab.Canceled,
}

// pipeline is where GitLab files a status. Without an id, GitLab makes a pipeline for the ref.
type pipeline struct {
	id  int64
	ref string
}

// SetStatus tries a fork first, since only a status there is shown on its merge request. The token seldom may write to one.
func (g gitLab) SetStatus(ctx context.Context, commit string, s Status) error {
	if s.Fork == 0 {
		return g.setStatusIn(ctx, g.project, s.Branch, commit, s)
	}
	err := g.setStatusIn(ctx, s.Fork, s.Branch, commit, s)
	if gitlab.HasStatusCode(err, http.StatusForbidden) || gitlab.HasStatusCode(err, http.StatusNotFound) {
		// Under the fork's name for its branch, it could pass for a pipeline of ours.
		return g.setStatusIn(ctx, g.project, fmt.Sprintf("fork-%d/%s", s.Fork, s.Branch), commit, s)
	}
	return err
}

func (g gitLab) setStatusIn(ctx context.Context, project any, branch, commit string, s Status) error {
	current, err := g.currentPipeline(ctx, project, branch, commit, s)
	if err != nil {
		return err
	}
	if s.Verdict != Pending {
		if err := g.finishOlderPipelines(ctx, project, current, commit, s); err != nil {
			return err
		}
	}
	return g.postStatus(ctx, project, current, commit, s)
}

// finishOlderPipelines posts a verdict to every other pipeline in which the status is still pending.
// GitLab's own pipeline can start after the first status was sent. The older pipeline would then wait for ever.
func (g gitLab) finishOlderPipelines(ctx context.Context, project any, current pipeline, commit string, s Status) error {
	filter := &gitlab.GetCommitStatusesOptions{Name: &s.Name, All: new(true), ListOptions: gitlab.ListOptions{PerPage: pageSize}}
	sent, _, err := g.client.Commits.GetCommitStatuses(project, commit, filter, gitlab.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("listing the commit's statuses: %w", err)
	}
	for _, earlier := range sent {
		if earlier.Status != string(gitlab.Pending) || earlier.PipelineID == current.id {
			continue
		}
		if err := g.postStatus(ctx, project, pipeline{id: earlier.PipelineID, ref: earlier.Ref}, commit, s); err != nil {
			return err
		}
	}
	return nil
}

// currentPipeline finds the pipeline that GitLab shows for a commit of a branch: its merge request's, or else the branch's newest.
// A second pipeline would take its place on the merge request, and could hide its failure.
func (g gitLab) currentPipeline(ctx context.Context, project any, branch, commit string, s Status) (pipeline, error) {
	filter := &gitlab.ListProjectPipelinesOptions{SHA: &commit, ListOptions: gitlab.ListOptions{PerPage: pageSize}}
	newestFirst, _, err := g.client.Pipelines.ListProjectPipelines(project, filter, gitlab.WithContext(ctx))
	if err != nil {
		return pipeline{}, fmt.Errorf("listing the commit's pipelines: %w", err)
	}
	ofBranch := pipeline{ref: branch}
	for _, listed := range newestFirst {
		if listed.Ref == branch && ofBranch.id == 0 {
			ofBranch.id = listed.ID
		}
		var number int
		if _, err := fmt.Sscanf(listed.Ref, "refs/merge-requests/%d/head", &number); err != nil {
			continue
		}
		request, err := g.Get(ctx, number)
		// A fork has merge requests of its own, whose numbers mean nothing here.
		if err != nil && !gitlab.HasStatusCode(err, http.StatusNotFound) {
			return pipeline{}, err
		}
		if request.State == Open && request.Branch == s.Branch && request.IsFork == (s.Fork != 0) {
			return pipeline{id: listed.ID, ref: listed.Ref}, nil
		}
	}
	return ofBranch, nil
}

func (g gitLab) postStatus(ctx context.Context, project any, to pipeline, commit string, s Status) error {
	wanted := &gitlab.SetCommitStatusOptions{
		State: gitLabStates[s.Verdict], Ref: &to.ref, Name: &s.Name, Description: new(s.description()), TargetURL: &s.Link,
	}
	if to.id != 0 {
		wanted.PipelineID = &to.id
	}
	_, _, err := g.client.Commits.SetCommitStatus(project, commit, wanted, gitlab.WithContext(ctx))
	isSameState := gitlab.HasStatusCode(err, http.StatusBadRequest) && strings.Contains(err.Error(), "Cannot transition status")
	switch {
	case gitlab.HasStatusCode(err, http.StatusForbidden):
		return fmt.Errorf("on a protected branch, GitLab takes a status only from a role that may merge into it; "+
			"give the token the Maintainer role: %w", err)
	case s.Verdict == Pending && isSameState:
		return nil // GitLab refuses to make pending what is pending already.
	case err != nil:
		return fmt.Errorf("posting the status: %w", err)
	default:
		return nil
	}
}
