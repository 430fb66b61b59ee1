package git

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"sluice/engine/proc"
)

// withUser turns a token into user:token, unless it is that already.
func withUser(login string) string {
	if strings.Contains(login, ":") {
		return login
	}
	return "x-access-token:" + login
}

// tokenVariables give git a token, or user:token, outside its arguments.
// They turn redirects off, since git would take the header along to wherever it is redirected.
func tokenVariables(login string) []string {
	header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(withUser(login)))
	return settingVariables([][2]string{{"http.followRedirects", "false"}, {"credential.helper", ""}, {"http.extraHeader", header}})
}

// settingVariables give git some settings. They follow the user's own, which may name a proxy or a certificate.
func settingVariables(settings [][2]string) (variables []string) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, setting := range settings {
		variables = append(variables, fmt.Sprint("GIT_CONFIG_KEY_", count, "=", setting[0]))
		variables = append(variables, fmt.Sprint("GIT_CONFIG_VALUE_", count, "=", setting[1]))
		count++
	}
	return append(variables, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// Upstream is a repository's counterpart on a forge. Reaching it changes no branch here, and no tracking ref.
type Upstream struct {
	Repo       Repo
	URL, Token string
}

// call gives use the repository with the token.
func (u Upstream) call(use func(Repo) error) error {
	r := u.Repo
	r.variables = tokenVariables(u.Token)
	r.Mark = proc.MarkOf(rand.Text(), 0)
	err := use(r)
	if says(err, "terminal prompts disabled") {
		return errors.New("the forge does not let its token reach " + u.URL)
	}
	if err != nil {
		// A git that was stopped leaves the program that talks to the remote behind.
		endErr := proc.End(r.Mark)
		return errors.Join(err, endErr)
	}
	return nil
}

// Fetch brings in what a ref holds on the forge, and returns its commit, or "" if there is no such ref.
func (u Upstream) Fetch(ctx context.Context, ref string) (commit string, err error) {
	// A ref of its own tells this fetch's result from that of any other.
	fetched := "refs/sluice/fetching/" + rand.Text()
	isMissing := false
	err = u.call(func(r Repo) error {
		err := r.callRemoteWithin(ctx, fetchTimeout,
			"fetch", "--quiet", "--refmap=", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc",
			"--", u.URL, ref+":"+fetched)
		if says(err, "couldn't find remote ref") {
			isMissing = true
			return nil
		}
		return err
	})
	if err != nil || isMissing {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	commit, err = u.Repo.run(ctx, "rev-parse", "--verify", fetched+"^{commit}")
	// The ref is dropped even if it names no commit.
	_, dropErr := u.Repo.run(ctx, "update-ref", "-d", fetched)
	return commit, errors.Join(err, dropErr)
}

// Branch is Fetch for a branch.
func (u Upstream) Branch(ctx context.Context, name string) (string, error) {
	return u.Fetch(ctx, "refs/heads/"+name)
}

// MoveBranch moves a branch on the forge if it still stands at from, which is "" for a new one.
func (u Upstream) MoveBranch(ctx context.Context, branch, from, to string) error {
	ref := "refs/heads/" + branch
	return u.call(func(r Repo) error {
		if err := u.lfsRemote(r).uploadForMove(ctx, branch, from, to); err != nil {
			return err
		}
		return r.push(ctx, "--no-signed", "--force-with-lease="+ref+":"+from, "--", u.URL, to+":"+ref)
	})
}

// MergeResult makes the commit, on no branch, that a pull request would land as, or lists the files that are in conflict.
func (r Repo) MergeResult(ctx context.Context, base, head, message string) (commit string, conflicts []string, err error) {
	out, err := r.withoutAttributes().mergeTree(ctx, "--name-only", "--no-messages", "-z", base, head)
	// Git prints the merged tree, and then the files that are in conflict. A conflict is an error too.
	fields := splitAtNul(out)
	if len(fields) > 1 {
		return "", fields[1:], nil
	}
	if err != nil {
		return "", nil, err
	}
	commit, err = r.CommitAs(ctx, AuthorOf("Sluice"), fields[0], message, base, head)
	return commit, nil, err
}
