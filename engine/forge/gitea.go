package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"sluice/templates"
)

type gitea struct {
	site, token, owner, name string
	web                      *http.Client
}

func newGitea(settings *templates.Forge, token string, web *http.Client) Forge {
	owner, name, _ := strings.Cut(settings.Repository, "/")
	return gitea{site: settings.Site(), token: token, owner: owner, name: name, web: web}
}

// client is made for each call, since it holds the context.
func (g gitea) client(ctx context.Context) *sdk.Client {
	// It can fail only in asking for the server's version.
	client, _ := sdk.NewClient(g.site, sdk.SetToken(g.token), sdk.SetHTTPClient(g.web), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return client
}

// withStatus adds what the client leaves out of an error, which can be all there is to it.
func withStatus(response *sdk.Response, err error) error {
	if err == nil || response == nil || response.Response == nil {
		return err
	}
	return fmt.Errorf("%s %s: %s: %w", response.Request.Method, response.Request.URL.Path, response.Status, err)
}

func fromGitea(p *sdk.PullRequest) PullRequest {
	p = cmp.Or(p, &sdk.PullRequest{})
	head := cmp.Or(p.Head, &sdk.PRBranchInfo{})
	base := cmp.Or(p.Base, &sdk.PRBranchInfo{})
	pull := PullRequest{
		Number: int(p.Index),
		URL:    p.HTMLURL,
		State:  stateOf(p.State == sdk.StateOpen, p.HasMerged),
		Head:   head.Sha,
		// Name is the branch's label. Unlike the ref, the label stays when the branch is deleted.
		Branch: head.Name,
		Base:   base.Name,
		Source: head.RepoID,
		// By AGit, any reader can push a pull request that has no branch and no label.
		IsFork: head.RepoID <= 0 || head.RepoID != base.RepoID || head.Name == "",
	}
	if p.Poster != nil {
		pull.Author = p.Poster.UserName
	}
	if p.MergedCommitID != nil {
		pull.MergeCommit = *p.MergedCommitID
	}
	if p.Updated != nil {
		pull.UpdatedAt = *p.Updated
	}
	return pull
}

func (g gitea) list(ctx context.Context, state sdk.StateType, since time.Time) ([]PullRequest, error) {
	return pages(func(page int) ([]PullRequest, bool, error) {
		filter := sdk.ListPullRequestsOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: pageSize}, State: state}
		some, response, err := g.client(ctx).ListRepoPullRequests(g.owner, g.name, filter)
		if err != nil || len(some) == 0 {
			return nil, true, withStatus(response, err)
		}
		oldest := cmp.Or(some[len(some)-1], &sdk.PullRequest{}).Created
		isPastSince := oldest != nil && oldest.Before(since)
		return convert(some, fromGitea), response.NextPage == 0 || isPastSince, nil
	})
}

func (g gitea) Open(ctx context.Context) ([]PullRequest, error) {
	return g.list(ctx, sdk.StateOpen, time.Time{})
}

// Find reads the list, since Gitea's own look-up needs the base too, which people can change.
func (g gitea) Find(ctx context.Context, branch string, since time.Time) (*PullRequest, error) {
	all, err := g.list(ctx, sdk.StateAll, since)
	return earliestFrom(branch, all), err
}

func (g gitea) Get(ctx context.Context, number int) (PullRequest, error) {
	p, response, err := g.client(ctx).GetPullRequest(g.owner, g.name, int64(number))
	return fromGitea(p), withStatus(response, err)
}

func (g gitea) Create(ctx context.Context, branch, base string, text Text) (PullRequest, error) {
	wanted := sdk.CreatePullRequestOption{Head: branch, Base: base, Title: text.Title, Body: text.Body}
	p, response, err := g.client(ctx).CreatePullRequest(g.owner, g.name, wanted)
	return fromGitea(p), withStatus(response, err)
}

func (g gitea) Update(ctx context.Context, number int, text Text) error {
	wanted := sdk.EditPullRequestOption{Title: text.Title, Body: &text.Body}
	_, response, err := g.client(ctx).EditPullRequest(g.owner, g.name, int64(number), wanted)
	return withStatus(response, err)
}

func (g gitea) SetStatus(ctx context.Context, commit string, s Status) error {
	wanted := sdk.CreateStatusOption{State: sdk.StatusState(s.Verdict), Context: s.Name, Description: s.description(), TargetURL: s.Link}
	_, response, err := g.client(ctx).CreateStatus(g.owner, g.name, commit, wanted)
	return withStatus(response, err)
}

func (gitea) HeadRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }
