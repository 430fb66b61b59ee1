package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
	// fetchTimeout bounds every fetch but the first, which takes long for a large repository.
	// A slow later fetch has met a remote that hangs.
	fetchTimeout = 2 * time.Minute
	// mirrorMark is a file in a mirror's git folder.
	mirrorMark       = "sluice-mirror"
	mirroredBranches = "refs/sluice/remote/"
	// KeyHeader starts a private key.
	KeyHeader = "-----BEGIN "
)

// create makes the repository under another name first, so that Dir is never half made.
func (m Mirror) create(ctx context.Context) error {
	draft := m.Dir + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	err := Repo{WorkTree: draft}.runAll(ctx,
		[]string{"init", "--quiet", "--template="},
		// HEAD names no branch, since the mirror has no files checked out.
		[]string{"symbolic-ref", "HEAD", "refs/sluice/none"},
		[]string{"remote", "add", "--", "origin", m.URL},
	)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, ".git", mirrorMark), nil, 0o600); err != nil {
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
	if err := awaitLock(ctx, lock); err != nil {
		return err
	}
	if _, err := os.Stat(m.Dir); errors.Is(err, fs.ErrNotExist) {
		if err := m.create(ctx); err != nil {
			return err
		}
	}

	r := m.Repo()
	r.Mark = proc.MarkOf(m.Dir, 0)
	r.isMirror = true
	if strings.HasPrefix(m.Credential, KeyHeader) {
		keyFile := m.Dir + ".key"
		defer os.RemoveAll(keyFile)
		if err := os.WriteFile(keyFile, []byte(m.Credential), 0o600); err != nil {
			return err
		}
		r.variables = sshVariables(keyFile, filepath.Join(filepath.Dir(m.Dir), "known_hosts"))
	} else if m.Credential != "" {
		r.variables = tokenVariables(m.Credential)
	}
	if err := use(r); err != nil {
		// A git that ran out of time leaves the program that talks to the remote behind.
		endErr := proc.End(r.Mark)
		return errors.Join(err, endErr)
	}
	return nil
}

// awaitLock takes a file lock, or gives up when the context ends.
func awaitLock(ctx context.Context, lock *flock.Flock) error {
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	return err //nolint:wrapcheck // It is the context's error, or names the file.
}

// sshVariables have git use one key and no other. A host's key is believed the first time, and must be the same from then on.
func sshVariables(keyFile, hostsFile string) []string {
	const command = `ssh -o "IdentityFile=\"$KEY\"" -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes ` +
		`-o StrictHostKeyChecking=accept-new -o "UserKnownHostsFile=\"$HOSTS\" ~/.ssh/known_hosts"`
	return []string{"KEY=" + keyFile, "HOSTS=" + hostsFile, "GIT_SSH_COMMAND=" + command}
}

// Create makes an empty copy if there is none, with no call to the remote.
func (m Mirror) Create(ctx context.Context) error {
	return m.hold(ctx, func(Repo) error { return nil })
}

// DefaultBranch asks the remote for its default branch, which is "" if it has none yet.
func (m Mirror) DefaultBranch(ctx context.Context) (branch string, err error) {
	err = m.hold(ctx, func(r Repo) error {
		ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
		defer cancel()
		out, err := r.run(ctx, "ls-remote", "--symref", "--", m.URL, "HEAD")
		if err != nil {
			return err
		}
		if rest, found := strings.CutPrefix(out, "ref: refs/heads/"); found {
			branch, _, _ = strings.Cut(rest, "\t")
		}
		return nil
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
	r.removeRefLocks(mirroredBranches, "refs/remotes", "refs/tags")
	err := r.callRemoteWithin(ctx, limit,
		"fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc",
		"--", m.URL, "+refs/heads/*:"+mirroredBranches+"*", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
	wantsLogin := says(err, "terminal prompts disabled")
	switch {
	case says(err, "does not appear to be a git repository"), says(err, "is this a git repository?"):
		return errors.New("there is no git repository at that address")
	case says(err, "Failed to connect to"), says(err, "Connection refused"):
		return errors.New("no server answers at that host and port")
	case wantsLogin && m.Credential != "":
		return errors.New("the remote does not take the token")
	case wantsLogin:
		return errors.New("the remote wants a token, and got none")
	default:
		return err
	}
}

// removeRefLocks removes the locks in some folders of refs. The caller alone writes those, so the locks are those of a killed git.
func (r Repo) removeRefLocks(dirs ...string) {
	for _, dir := range dirs {
		// If a lock stays, git names it.
		_ = filepath.WalkDir(filepath.Join(r.GitDir, dir), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".lock") {
				return os.Remove(path)
			}
			return err
		})
	}
}

// Pack keeps many small fetches from slowing the repository down.
func (m Mirror) Pack(ctx context.Context) error {
	_, err := Repo{WorkTree: m.Dir}.run(ctx,
		"-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "-c", "gc.worktreePruneExpire=never",
		"gc", "--auto", "--quiet", "--no-prune", "--cruft")
	return err
}

// MoveBranch moves a branch on the remote if it still stands at from, which is "" for a new one, and then here.
func (m Mirror) MoveBranch(ctx context.Context, branch, from, to string) error {
	return m.hold(ctx, func(r Repo) error {
		if err := m.lfsRemote(r).uploadForMove(ctx, branch, from, to); err != nil {
			return err
		}
		ref := "refs/heads/" + branch
		refusal := r.push(ctx, "--force-with-lease="+ref+":"+from, "--", m.URL, to+":"+ref)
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

// remotesOwnWords picks what a remote said out of git's error message, if it said anything.
func remotesOwnWords(message string) string {
	var lines []string
	for _, match := range remoteLine().FindAllStringSubmatch(message, -1) {
		lines = append(lines, match[1])
	}
	return cmp.Or(strings.Join(lines, " "), message)
}

// IsMirror reports whether the repository is Sluice's copy of a remote.
func (r Repo) IsMirror() bool { return r.isMirror }
