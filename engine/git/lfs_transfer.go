package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// lfsRemote is a remote as Git LFS reaches it.
type lfsRemote struct {
	repo Repo
	// name is a URL, or the name of one of the repository's remotes.
	name string
	// login is a token, or user:token. Without one, the repository's variables and git's own settings hold.
	login string
}

// loginHelper is a credential helper. It answers with what the variables hold, which keeps the token out of every command line.
const loginHelper = `!f() { printf 'username=%s\npassword=%s\n' "$LFS_USER" "$LFS_TOKEN"; }; f`

// loginVariables give the token to the remote's own host only. Git LFS also calls a bucket, and any server that .lfsconfig names.
func (l lfsRemote) loginVariables() ([]string, error) {
	address, err := url.Parse(l.name)
	if err != nil {
		return nil, fmt.Errorf("reading the remote's address: %w", err)
	}
	site := address.Scheme + "://" + address.Host
	user, token, _ := strings.Cut(withUser(l.login), ":")
	variables := settingVariables([][2]string{
		{"credential.helper", ""},
		{"credential." + site + ".helper", loginHelper},
		// Git LFS would otherwise learn this from a refusal, and write it into the repository's settings.
		{"lfs." + site + ".access", "basic"},
	})
	return append(variables, "LFS_USER="+user, "LFS_TOKEN="+token), nil
}

// run runs git lfs under the .lfsconfig of a revision. Git LFS reads that file from a work tree, so it gets one that holds nothing else.
func (l lfsRemote) run(ctx context.Context, revision, input string, args ...string) error {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return errors.New("git-lfs is not installed on this machine")
	}
	const longestSettings = 1 << 20
	settings, err := l.repo.ReadFile(ctx, revision, ".lfsconfig", longestSettings)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r := l.repo
	r.WorkTree, err = os.MkdirTemp("", "sluice-lfs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(r.WorkTree)
	if strings.Contains(l.name, ":") {
		// What the file says about origin also holds for the remote that here goes by its URL.
		renamed := strings.ReplaceAll(string(settings), `[remote "origin"]`, fmt.Sprintf("[remote %q]", l.name))
		settings = append(settings, "\n"+renamed...)
	}
	if err := os.WriteFile(filepath.Join(r.WorkTree, ".lfsconfig"), settings, 0o600); err != nil {
		return err
	}
	if l.login != "" {
		r.variables, err = l.loginVariables()
		if err != nil {
			return err
		}
	}
	args = append([]string{"-c", "lfs.allowincompletepush=false", "-c", "lfs.fetchrecentalways=false", "lfs"}, args...)
	var stdout strings.Builder
	if err := r.stream(ctx, strings.NewReader(input), &stdout, args...); err != nil {
		return errorWithoutPassword(fmt.Sprintf("%v %.1000s", err, strings.TrimSpace(stdout.String())))
	}
	return nil
}

// upload sends the content that a commit adds to a branch. It is the work of the pre-push hook of Git LFS, and hooks are off.
// published is a commit that the remote has, or "".
func (l lfsRemote) upload(ctx context.Context, branch, published, commit string) error {
	if uses, err := l.repo.usesLFS(ctx, commit); err != nil || !uses {
		return err
	}
	revisions := []string{commit}
	if published == "" {
		published = strings.Repeat("0", len(commit))
	} else {
		revisions = append(revisions, "^"+published)
	}
	if files, err := l.repo.pointersIn(ctx, revisions); err != nil || len(files) == 0 {
		return err
	}
	ref := "refs/heads/" + branch
	if err := l.run(ctx, commit, fmt.Sprintln(ref, commit, ref, published), "pre-push", l.name, l.name); err != nil {
		return Obstacle("the content of the files in Git LFS could not be uploaded: " + err.Error())
	}
	return nil
}

// uploadForMove is upload for a branch that moves from one commit to another. A new branch starts at a commit that the remote has.
func (l lfsRemote) uploadForMove(ctx context.Context, branch, from, to string) error {
	if from == "" {
		from, _ = l.repo.run(ctx, "rev-parse", "--verify", "--quiet", to+"^") // A first commit has no parent.
	}
	return l.upload(ctx, branch, from, to)
}

// uploadTo is upload for one of the repository's own remotes.
func (r Repo) uploadTo(ctx context.Context, remote, branch, commit string) error {
	published, _ := r.run(ctx, "rev-parse", "--verify", "--quiet", Tracking(remote, branch)) // A new branch has none.
	return lfsRemote{repo: r, name: remote}.upload(ctx, branch, published, commit)
}

// download gets the content of the files of a tree or commit, under the .lfsconfig that settings has.
func (l lfsRemote) download(ctx context.Context, revision, settings string) error {
	commit, err := l.repo.Commit(ctx, revision+"^{tree}", "", "Files to download")
	if err != nil {
		return err
	}
	if err := l.run(ctx, settings, "", "fetch", l.name, commit); err != nil {
		return Obstacle("the content of the files in Git LFS could not be downloaded: " + err.Error())
	}
	return nil
}

func (u Upstream) lfsRemote(r Repo) lfsRemote {
	return lfsRemote{repo: r, name: u.URL, login: u.Token}
}

func (m Mirror) lfsRemote(held Repo) lfsRemote {
	remote := lfsRemote{repo: held, name: m.URL}
	if !strings.HasPrefix(m.Credential, KeyHeader) {
		remote.login = m.Credential
	}
	return remote
}

// DownloadContent gets the content of the files that a tree or commit keeps in Git LFS, under the .lfsconfig that settings has.
func (m Mirror) DownloadContent(ctx context.Context, revision, settings string) error {
	return m.hold(ctx, func(r Repo) error { return m.lfsRemote(r).download(ctx, revision, settings) })
}

// DownloadContent gets the content of the files that a tree or commit keeps in Git LFS, under the .lfsconfig that settings has.
func (u Upstream) DownloadContent(ctx context.Context, revision, settings string) error {
	return u.call(func(r Repo) error { return u.lfsRemote(r).download(ctx, revision, settings) })
}
