package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/lazy"

	"github.com/gofrs/flock"

	"sluice/engine/proc"
)

// Mirror is Sluice's own copy of a remote repository. Its branches are the remote's as last seen, and it has no files checked out.
type Mirror struct {
	Dir, URL string
	// Credential is a private SSH key, a token, or user:token. Without one, git's own settings hold.
	Credential string
}

const (
	// The first fetch of a large repository takes long. A later one that does has found a remote that hangs.
	fetchTimeout = 2 * time.Minute
	// mirrorMark is a file in a mirror's git folder.
	mirrorMark       = "sluice-mirror"
	mirroredBranches = "refs/sluice/remote/"
	// KeyHeader starts a private key.
	KeyHeader = "-----BEGIN "
)

// create makes the repository aside, so that a folder of its name is never half made.
func (m Mirror) create(ctx context.Context) error {
	draft := m.Dir + ".new"
	err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700))
	// HEAD names no branch, so that any can be checked out in a worktree.
	for _, args := range [][]string{{"init", "--quiet", "--template="}, {"symbolic-ref", "HEAD", "refs/sluice/none"}, {"remote", "add", "--", "origin", m.URL}} {
		if err == nil {
			_, err = Repo{WorkTree: draft}.run(ctx, args...)
		}
	}
	if err = errors.Join(err, os.WriteFile(filepath.Join(draft, ".git", mirrorMark), nil, 0o600)); err != nil {
		return err
	}
	return os.Rename(draft, m.Dir)
}

// hold gives the mirror, with its credential, to one caller at a time. A fetch that overlapped a push could take a branch back.
func (m Mirror) hold(ctx context.Context, use func(Repo) error) error {
	if err := os.MkdirAll(filepath.Dir(m.Dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(m.Dir + ".lock")
	defer lock.Close()
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if _, missing := os.Stat(m.Dir); err == nil && errors.Is(missing, fs.ErrNotExist) {
		err = m.create(ctx)
	}
	if err != nil {
		return err
	}
	r := Repo{WorkTree: m.Dir, GitDir: filepath.Join(m.Dir, ".git"), Mark: proc.MarkOf(m.Dir, 0), isMirror: true}
	if strings.HasPrefix(m.Credential, KeyHeader) {
		key, hosts := m.Dir+".key", filepath.Join(filepath.Dir(m.Dir), "known_hosts")
		defer os.RemoveAll(key)
		// A host's key is believed the first time, and must be the same from then on.
		r.variables = []string{"KEY=" + key, "HOSTS=" + hosts, `GIT_SSH_COMMAND=ssh -o "IdentityFile=\"$KEY\"" -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes ` +
			`-o StrictHostKeyChecking=accept-new -o "UserKnownHostsFile=\"$HOSTS\" ~/.ssh/known_hosts"`}
		err = os.WriteFile(key, []byte(m.Credential), 0o600)
	} else if m.Credential != "" {
		r.variables = tokenVariables(m.Credential)
	}
	if err != nil {
		return err
	}
	if err = use(r); err != nil {
		// A git that ran out of time leaves the program that talks to the remote behind.
		return errors.Join(err, proc.End(r.Mark))
	}
	return nil
}

// Create makes an empty copy if there is none, with no call to the remote.
func (m Mirror) Create(ctx context.Context) error {
	return m.hold(ctx, func(Repo) error { return nil })
}

// DefaultBranch asks the remote for its own, which is "" if it has none yet.
func (m Mirror) DefaultBranch(ctx context.Context) (branch string, err error) {
	err = m.hold(ctx, func(r Repo) error {
		ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
		defer cancel()
		out, err := r.run(ctx, "ls-remote", "--symref", "--", m.URL, "HEAD")
		if rest, found := strings.CutPrefix(out, "ref: refs/heads/"); found {
			branch, _, _ = strings.Cut(rest, "\t")
		}
		return err
	})
	return branch, err
}

// Fetch makes the branches and tags those of the remote. No commit is ever removed.
func (m Mirror) Fetch(ctx context.Context) error {
	return m.hold(ctx, func(r Repo) error { return m.fetch(ctx, r) })
}

func (m Mirror) fetch(ctx context.Context, r Repo) error {
	limit := longestCall
	if branches, _ := r.Branches(ctx); len(branches) > 0 { // A repository that cannot be read fails the fetch too.
		limit = fetchTimeout
	}
	// A lock that is left on one of these is that of a git which was killed.
	for _, dir := range []string{mirroredBranches, "refs/remotes", "refs/tags"} {
		_ = filepath.WalkDir(filepath.Join(r.GitDir, dir), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".lock") {
				return os.Remove(path)
			}
			return err
		})
	}
	err := r.callRemoteWithin(ctx, limit, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc",
		"--", m.URL, "+refs/heads/*:"+mirroredBranches+"*", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
	if err == nil {
		return nil
	}
	switch said := err.Error(); {
	case strings.Contains(said, "does not appear to be a git repository"), strings.Contains(said, "is this a git repository?"):
		return errors.New("there is no git repository at that address")
	case strings.Contains(said, "Failed to connect to"), strings.Contains(said, "Connection refused"):
		return errors.New("no server answers at that host and port")
	case !strings.Contains(said, "terminal prompts disabled"):
		return err
	case m.Credential != "":
		return errors.New("the remote does not take the token")
	default:
		return errors.New("the remote wants a token, and got none")
	}
}

// Pack keeps many small fetches from slowing the repository down.
func (m Mirror) Pack(ctx context.Context) error {
	_, err := Repo{WorkTree: m.Dir}.run(ctx, "-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "-c", "gc.worktreePruneExpire=never", "gc", "--auto", "--quiet", "--no-prune", "--cruft")
	return err
}

// MoveBranch moves a branch on the remote if it still stands at from, which is "" for a new one, and then here.
func (m Mirror) MoveBranch(ctx context.Context, branch, from, to string) error {
	return m.hold(ctx, func(r Repo) error {
		if err := m.lfsRemote(r).uploadForMove(ctx, branch, from, to); err != nil {
			return err
		}
		ref := "refs/heads/" + branch
		refusal := r.callRemote(ctx, slices.Concat(push, []string{"--force-with-lease=" + ref + ":" + from, "--", m.URL, to + ":" + ref})...)
		if refusal == nil {
			return r.SetRef(ctx, r.BranchRef(branch), to)
		}
		// Only the remote can tell a refusal from a move, or from an answer that was lost.
		if m.fetch(ctx, r) == nil {
			now, _ := r.Tip(ctx, branch)
			if now != "" && r.Contains(ctx, now, to) {
				return nil
			}
			if now != from {
				return ErrMoved
			}
		}
		return Obstacle("the remote did not take the commit: " + remotesOwnWords(refusal.Error()))
	})
}

var remoteLine = lazy.Regexp(`(?m)^(?:git: )?remote: +(\S.*?) *$`)

// remotesOwnWords picks what a remote said out of git's complaint, if it said anything.
func remotesOwnWords(complaint string) string {
	var lines []string
	for _, match := range remoteLine().FindAllStringSubmatch(complaint, -1) {
		lines = append(lines, match[1])
	}
	return cmp.Or(strings.Join(lines, " "), complaint)
}
