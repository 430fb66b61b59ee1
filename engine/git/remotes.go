package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/lazy"
)

const remoteTimeout = 45 * time.Second

// RemoteOf returns the remote that a branch belongs to: its own, else origin, else the only one, else "".
func (r Repo) RemoteOf(ctx context.Context, branch string) (string, error) {
	out, err := r.run(ctx, "remote")
	if err != nil {
		return "", err
	}
	remotes := strings.Fields(out)
	own, _ := r.run(ctx, "config", "--get", "branch."+branch+".remote") // It fails if there is none.
	for _, name := range []string{own, "origin"} {
		if slices.Contains(remotes, name) {
			return name, nil
		}
	}
	if len(remotes) == 1 {
		return remotes[0], nil
	}
	return "", nil
}

// RemoteURLs lists the addresses of the repository's remotes.
func (r Repo) RemoteURLs(ctx context.Context) (urls []string) {
	out, _ := r.run(ctx, "config", "--get-regexp", `^remote\..*\.url$`) // It fails if there is none.
	for line := range strings.Lines(out) {
		_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, address)
	}
	return urls
}

var passwordInURL = lazy.Regexp(`://[^/@\s]+@`)

// errorWithoutPassword returns an error with a message of git's, in which no URL has a user or a password.
func errorWithoutPassword(message string) error {
	return errors.New(passwordInURL().ReplaceAllString(message, "://"))
}

func (r Repo) callRemote(ctx context.Context, args ...string) error {
	return r.callRemoteWithin(ctx, remoteTimeout, args...)
}

func (r Repo) callRemoteWithin(ctx context.Context, limit time.Duration, args ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the remote did not answer within %s", limit))
	defer cancel()
	if _, err := r.run(ctx, args...); err != nil {
		return errorWithoutPassword(err.Error())
	}
	return nil
}

// Tracking names the ref that says where a remote's branch was last seen.
func Tracking(remote, branch string) string { return "refs/remotes/" + remote + "/" + branch }

// LastSeen returns the commit at which a remote's branch was last seen.
func (r Repo) LastSeen(ctx context.Context, remote, branch string) (string, error) {
	return r.run(ctx, "rev-parse", "--verify", Tracking(remote, branch))
}

// ErrRewritten says that a push would bring back commits that someone took off the remote.
var ErrRewritten = errors.New("the remote's branch was rewritten, and the one here still has commits that it dropped; " +
	"fetch and settle that in a checkout")

// Fetch asks a remote where a branch stands, and returns that commit. ours is where the branch stands here.
func (r Repo) Fetch(ctx context.Context, remote, branch, ours string) (string, error) {
	// It goes to a ref of our own, so that the tracking ref remembers a rewrite until a person has seen it.
	fetched := "refs/sluice/fetched/" + remote + "/" + branch
	known := Tracking(remote, branch)
	err := r.callRemote(ctx, "fetch", "--quiet", "--refmap=", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
		"--", remote, "+refs/heads/"+branch+":"+fetched)
	if err != nil {
		return "", err
	}
	theirs, err := r.run(ctx, "rev-parse", "--verify", fetched)
	if err != nil {
		return "", err
	}
	if published, err := r.run(ctx, "merge-base", ours, known); err == nil && !r.Contains(ctx, theirs, published) {
		return "", ErrRewritten
	}
	return theirs, r.SetRef(ctx, known, theirs)
}

// push runs git push for the refs that args name, and for no tags or submodules.
func (r Repo) push(ctx context.Context, args ...string) error {
	push := []string{"-c", "advice.pushUpdateRejected=false", "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"}
	return r.callRemote(ctx, append(push, args...)...)
}

// Push moves a remote's branch forward to a commit. It never forces.
func (r Repo) Push(ctx context.Context, remote, branch, commit string) error {
	if err := r.uploadTo(ctx, remote, branch, commit); err != nil {
		return err
	}
	return r.push(ctx, "--", remote, commit+":refs/heads/"+branch)
}

// PushNew makes a branch on a remote. The empty lease has git refuse if the branch exists there, so nothing is overwritten.
func (r Repo) PushNew(ctx context.Context, remote, branch, commit string) error {
	if err := r.uploadTo(ctx, remote, branch, commit); err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	return r.push(ctx, "--force-with-lease="+ref+":", "--", remote, commit+":"+ref)
}

// CheckUnused refuses the name of a new branch if a remote has that branch, or if the name reads as REMOTE/BRANCH.
// The remote is the one that the branch other belongs to.
func (r Repo) CheckUnused(ctx context.Context, other, name string) error {
	remote, err := r.RemoteOf(ctx, other)
	if remote == "" || err != nil {
		return err
	}
	if strings.HasPrefix(name, remote+"/") {
		return fmt.Errorf("%.200q would be taken for a branch of %s; choose another name", name, remote)
	}
	if r.remoteHas(ctx, remote, name) {
		return fmt.Errorf("%s has a branch %.200s already; choose another name", remote, name)
	}
	return nil
}

// remoteHas reports whether a remote is known to have a branch. If the remote does not answer, the push asks it again.
func (r Repo) remoteHas(ctx context.Context, remote, branch string) bool {
	if _, err := r.run(ctx, "show-ref", "--verify", Tracking(remote, branch)); err == nil {
		return true
	}
	return r.callRemote(ctx, "ls-remote", "--exit-code", "--", remote, "refs/heads/"+branch) == nil
}

// Unpublished counts the commits in the history of a commit that no branch of a remote is known to have.
func (r Repo) Unpublished(ctx context.Context, remote, commit string) (int, error) {
	count, err := r.run(ctx, "rev-list", "--count", commit, "--not", "--remotes="+remote)
	if err != nil {
		return 0, err
	}
	number, err := strconv.Atoi(count)
	if err != nil {
		return 0, fmt.Errorf("reading git's count of commits: %w", err)
	}
	return number, nil
}
