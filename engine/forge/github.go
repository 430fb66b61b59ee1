package forge

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/lazy"

	"github.com/google/go-github/v93/github"

	"sluice/templates"
)

type gitHub struct {
	client      *github.Client
	owner, name string
}

// gitHubAPI returns where a site has its API. GitHub's own sites have a host for it, and an Enterprise Server a path.
func gitHubAPI(site string) string {
	scheme, host, _ := strings.Cut(strings.ToLower(site), "://")
	if host = strings.TrimPrefix(host, "www."); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return scheme + "://api." + host + "/"
	}
	return site + "/api/v3/"
}

func newGitHub(settings *templates.Forge, token string, web *http.Client) (Forge, error) {
	api := gitHubAPI(settings.Site())
	// The HTTP client keeps to the rate limit, for every forge and for all that uses the token.
	client, err := github.NewClient(
		github.WithHTTPClient(web), github.WithAuthToken(token), github.WithURLs(&api, &api), github.WithDisableRateLimitCheck())
	if err != nil {
		return nil, fmt.Errorf("setting up the client for GitHub: %w", err)
	}
	owner, name, _ := strings.Cut(settings.Repository, "/")
	return gitHub{client: client, owner: owner, name: name}, nil
}

func fromGitHub(p *github.PullRequest) PullRequest {
	// A fork that was deleted has no repository, and a list has merged_at but not merged.
	source := p.GetHead().GetRepo().GetID()
	return PullRequest{
		Number:      p.GetNumber(),
		URL:         p.GetHTMLURL(),
		State:       stateOf(p.GetState() == "open", !p.GetMergedAt().IsZero()),
		Head:        p.GetHead().GetSHA(),
		Branch:      p.GetHead().GetRef(),
		Base:        p.GetBase().GetRef(),
		Source:      source,
		IsFork:      source == 0 || source != p.GetBase().GetRepo().GetID(),
		Author:      p.GetUser().GetLogin(),
		MergeCommit: p.GetMergeCommitSHA(),
		UpdatedAt:   p.GetUpdatedAt().Time,
	}
}

func (g gitHub) list(ctx context.Context, filter github.PullRequestListOptions) ([]PullRequest, error) {
	return pages(func(page int) ([]PullRequest, bool, error) {
		filter.ListOptions = github.ListOptions{Page: page, PerPage: pageSize}
		some, response, err := g.client.PullRequests.List(ctx, g.owner, g.name, &filter)
		if err != nil {
			return nil, true, fmt.Errorf("listing pull requests: %w", err)
		}
		return convert(some, fromGitHub), response.NextPage == 0, nil
	})
}

func (g gitHub) Open(ctx context.Context) ([]PullRequest, error) {
	open, err := g.list(ctx, github.PullRequestListOptions{State: "open"})
	if err != nil || len(open) == 0 {
		return open, err
	}
	queued, err := g.queued(ctx, open)
	return append(open, queued...), err
}

// For each entry, the merge queue makes a branch named gh-readonly-queue/BASE/pr-NUMBER-COMMIT.
const queueRefs = "refs/heads/gh-readonly-queue"

var queueEntry = lazy.Regexp(`^` + queueRefs + `/(.+)/pr-(\d+)-[0-9a-f]+$`)

// queued lists the entries of the merge queue. Each waits for the same statuses as its pull request did, on a commit of its own.
func (g gitHub) queued(ctx context.Context, open []PullRequest) (entries []PullRequest, err error) {
	refs, _, err := g.client.Git.ListMatchingRefs(ctx, g.owner, g.name, queueRefs)
	if err != nil {
		return nil, fmt.Errorf("listing the merge queue: %w", err)
	}
	for _, ref := range refs {
		match := queueEntry().FindStringSubmatch(ref.GetRef())
		if match == nil {
			continue
		}
		base, number := match[1], match[2]
		i := slices.IndexFunc(open, func(pull PullRequest) bool { return pull.Base == base && strconv.Itoa(pull.Number) == number })
		if i < 0 {
			continue
		}
		// Only someone who may merge can queue a pull request, so even a fork's needs no further approval.
		pull := open[i]
		entries = append(entries, PullRequest{
			Number:   pull.Number,
			URL:      pull.URL,
			Author:   pull.Author,
			Base:     pull.Base,
			State:    Open,
			IsQueued: true,
			Branch:   strings.TrimPrefix(ref.GetRef(), "refs/heads/"),
			Head:     ref.GetObject().GetSHA(),
		})
	}
	return entries, nil
}

func (g gitHub) Find(ctx context.Context, branch string, _ time.Time) (*PullRequest, error) {
	all, err := g.list(ctx, github.PullRequestListOptions{State: "all", Head: g.owner + ":" + branch})
	return earliestFrom(branch, all), err
}

func (g gitHub) Get(ctx context.Context, number int) (PullRequest, error) {
	p, _, err := g.client.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return PullRequest{}, fmt.Errorf("reading the pull request: %w", err)
	}
	return fromGitHub(p), nil
}

func (g gitHub) Create(ctx context.Context, branch, base string, text Text) (PullRequest, error) {
	wanted := github.CreatePullRequest{Head: branch, Base: base, Title: &text.Title, Body: &text.Body}
	p, _, err := g.client.PullRequests.Create(ctx, g.owner, g.name, wanted)
	if err != nil {
		return PullRequest{}, fmt.Errorf("creating the pull request: %w", err)
	}
	return fromGitHub(p), nil
}

func (g gitHub) Update(ctx context.Context, number int, text Text) error {
	_, _, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, number, &github.PullRequest{Title: &text.Title, Body: &text.Body})
	if err != nil {
		return fmt.Errorf("editing the pull request: %w", err)
	}
	return nil
}

func (g gitHub) SetStatus(ctx context.Context, commit string, s Status) error {
	wanted := github.RepoStatus{State: new(string(s.Verdict)), Context: &s.Name, Description: new(s.description()), TargetURL: &s.Link}
	_, _, err := g.client.Repositories.CreateStatus(ctx, g.owner, g.name, commit, wanted)
	if err != nil {
		return fmt.Errorf("posting the status: %w", err)
	}
	return nil
}

func (gitHub) HeadRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }
