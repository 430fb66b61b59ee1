// Package forge speaks to GitHub, GitLab and Gitea about pull requests, commit statuses and deployments.
//
// [New] returns a [Forge], which has one implementation for each of the three, on top of that forge's own client library.
// All calls with one token share an HTTP client. It repeats a GET as a conditional request, keeps to the forge's rate limit,
// and follows no redirect. [Defuse] and [Quote] make untrusted text safe to post.
package forge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sluice/templates"
)

// Forge is one repository on a forge.
type Forge interface {
	// Open lists the open pull requests, newest first, up to MaxOpen. The entries of GitHub's merge queue come after them.
	Open(ctx context.Context) ([]PullRequest, error)
	Get(ctx context.Context, number int) (PullRequest, error)
	// Find returns the pull request from one of the repository's own branches, in any state, or nil.
	// It need not look at pull requests that were opened before since.
	Find(ctx context.Context, branch string, since time.Time) (*PullRequest, error)
	Create(ctx context.Context, branch, base string, text Text) (PullRequest, error)
	Update(ctx context.Context, number int, text Text) error
	SetStatus(ctx context.Context, commit string, status Status) error
	// ReportDeployment returns the deployment's ID, also with an error if the forge has made it.
	ReportDeployment(ctx context.Context, d Deployment) (string, error)
	// HeadRef names the ref at which the repository has a pull request's head, also that of a fork.
	HeadRef(number int) string
}

// State is where a pull request stands.
type State string

// The states.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// PullRequest is also what GitLab calls a merge request.
type PullRequest struct {
	Number int
	URL    string
	State  State
	// Head is the last commit of Branch, which is to be merged into Base.
	Head, Branch, Base string
	// IsFork is set unless Branch is known to be the repository's own. Source is the id of the repository that has it.
	IsFork      bool
	Source      int64
	Author      string
	MergeCommit string
	UpdatedAt   time.Time
	// IsQueued is set for an entry of GitHub's merge queue. Branch is then the queue's own, and Head is what Base would become.
	IsQueued bool
}

// Text is what a pull request says.
type Text struct{ Title, Body string }

// Verdict is the state of a commit status.
type Verdict string

// The verdicts, as GitHub and Gitea spell them. Error says that the commit was not judged.
const (
	Pending Verdict = "pending"
	Success Verdict = "success"
	Failure Verdict = "failure"
	Error   Verdict = "error"
)

// Status is what one workflow says of a commit. A later one of the same name replaces it.
type Status struct {
	Name, Description, Link string
	Verdict                 Verdict
	// Branch has the commit, and Fork is the Source of a fork's pull request. GitLab files a status under both.
	Branch string
	Fork   int64
}

// description keeps to what GitHub takes: 140 characters, and none of four bytes.
func (s Status) description() string {
	oneLine := strings.Join(strings.Fields(s.Description), " ")
	narrow := strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, oneLine)
	return fmt.Sprintf("%.140s", narrow)
}

// Limits on what a forge can make Sluice read.
const (
	MaxOpen = 1000
	// Gitea gives no more than this by default.
	pageSize      = 50
	longestAnswer = 32 << 20
	// CallTimeout bounds one request.
	CallTimeout = 30 * time.Second
)

// New returns a project's forge, with its token from among the project's secrets. It calls nothing yet.
func New(settings *templates.Forge, secrets map[string]string) (Forge, error) {
	if settings == nil {
		return nil, errors.New("the project file has no forge; add forge: {kind, url, repository, token}")
	}
	token := secrets[settings.Token]
	if token == "" {
		return nil, fmt.Errorf("the forge's token, the secret %s, has no value that can be used; "+
			"sluice secrets set %[1]s stores one", settings.Token)
	}
	client := clientFor(settings.Site(), token)
	switch settings.Kind {
	case templates.GitHub:
		return newGitHub(settings, token, client)
	case templates.GitLab:
		return newGitLab(settings, token, client)
	case templates.Gitea:
		return newGitea(settings, token, client), nil
	default:
		return nil, fmt.Errorf("%q is not a kind of forge", settings.Kind)
	}
}

// pages gathers a list, until a page says that it is the last.
func pages(page func(number int) (some []PullRequest, isLast bool, err error)) (all []PullRequest, err error) {
	for number := 1; len(all) < MaxOpen; number++ {
		some, isLast, err := page(number)
		if err != nil {
			return all, err
		}
		all = append(all, some...)
		if isLast || len(some) == 0 {
			return all, nil
		}
	}
	return all[:MaxOpen], nil
}

// earliestFrom picks a branch's oldest pull request from a list that has the newest first.
// It passes over forks, since anyone can give a fork's branch the same name.
func earliestFrom(branch string, all []PullRequest) (found *PullRequest) {
	for i, pull := range all {
		if !pull.IsFork && pull.Branch == branch {
			found = &all[i]
		}
	}
	return found
}

func stateOf(isOpen, isMerged bool) State {
	switch {
	case isMerged:
		return Merged
	case isOpen:
		return Open
	default:
		return Closed
	}
}

func convert[T any](list []T, one func(T) PullRequest) (all []PullRequest) {
	for _, item := range list {
		all = append(all, one(item))
	}
	return all
}
