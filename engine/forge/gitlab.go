package forge

import (
	"context"
	"fmt"
	"net/http"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"sluice/templates"
)

type gitLab struct {
	client  *gitlab.Client
	project string
}

func newGitLab(settings *templates.Forge, token string, web *http.Client) (Forge, error) {
	// The caller tries again, after it has looked at what the last try did.
	api := settings.Site() + "/api/v4/"
	client, err := gitlab.NewClient(token, gitlab.WithBaseURL(api), gitlab.WithHTTPClient(web), gitlab.WithoutRetries())
	if err != nil {
		return nil, fmt.Errorf("setting up the client for GitLab: %w", err)
	}
	return gitLab{client: client, project: settings.Repository}, nil
}

func fromGitLab(m *gitlab.BasicMergeRequest) PullRequest {
	// A merge request is locked for the moment that a merge takes.
	pull := PullRequest{
		Number: int(m.IID),
		URL:    m.WebURL,
		State:  stateOf(m.State == "opened" || m.State == "locked", m.State == "merged"),
		Head:   m.SHA,
		Branch: m.SourceBranch,
		Base:   m.TargetBranch,
		Source: m.SourceProjectID,
		IsFork: m.SourceProjectID == 0 || m.SourceProjectID != m.TargetProjectID,
	}
	// A fast-forward makes no commit of its own.
	for _, commit := range []string{m.SHA, m.SquashCommitSHA, m.MergeCommitSHA} {
		if commit != "" {
			pull.MergeCommit = commit
		}
	}
	if m.Author != nil {
		pull.Author = m.Author.Username
	}
	if m.UpdatedAt != nil {
		pull.UpdatedAt = *m.UpdatedAt
	}
	return pull
}

func oneFromGitLab(m *gitlab.MergeRequest, _ *gitlab.Response, err error) (PullRequest, error) {
	if err != nil || m == nil {
		return PullRequest{}, err
	}
	return fromGitLab(&m.BasicMergeRequest), nil
}

func (g gitLab) list(ctx context.Context, filter gitlab.ListProjectMergeRequestsOptions) ([]PullRequest, error) {
	return pages(func(page int) ([]PullRequest, bool, error) {
		filter.ListOptions = gitlab.ListOptions{Page: int64(page), PerPage: pageSize}
		some, response, err := g.client.MergeRequests.ListProjectMergeRequests(g.project, &filter, gitlab.WithContext(ctx))
		if err != nil {
			return nil, true, fmt.Errorf("listing merge requests: %w", err)
		}
		return convert(some, fromGitLab), response.NextPage == 0, nil
	})
}

func (g gitLab) Open(ctx context.Context) ([]PullRequest, error) {
	return g.list(ctx, gitlab.ListProjectMergeRequestsOptions{State: new("opened")})
}

func (g gitLab) Find(ctx context.Context, branch string, _ time.Time) (*PullRequest, error) {
	all, err := g.list(ctx, gitlab.ListProjectMergeRequestsOptions{SourceBranch: &branch})
	return earliestFrom(branch, all), err
}

func (g gitLab) Get(ctx context.Context, number int) (PullRequest, error) {
	return oneFromGitLab(g.client.MergeRequests.GetMergeRequest(g.project, int64(number), nil, gitlab.WithContext(ctx)))
}

func (g gitLab) Create(ctx context.Context, branch, base string, text Text) (PullRequest, error) {
	wanted := &gitlab.CreateMergeRequestOptions{SourceBranch: &branch, TargetBranch: &base, Title: &text.Title, Description: &text.Body}
	return oneFromGitLab(g.client.MergeRequests.CreateMergeRequest(g.project, wanted, gitlab.WithContext(ctx)))
}

func (g gitLab) Update(ctx context.Context, number int, text Text) error {
	wanted := &gitlab.UpdateMergeRequestOptions{Title: &text.Title, Description: &text.Body}
	_, _, err := g.client.MergeRequests.UpdateMergeRequest(g.project, int64(number), wanted, gitlab.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("editing the merge request: %w", err)
	}
	return nil
}

func (gitLab) HeadRef(number int) string { return fmt.Sprintf("refs/merge-requests/%d/head", number) }
