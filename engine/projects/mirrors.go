package projects

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
	"sluice/lazy"
)

var (
	withScheme = lazy.Regexp(`^(https?|ssh|git)://[^-/\s]\S*/\S+$|^file:///.+$`)
	likeSCP    = lazy.Regexp(`^\w[\w.-]*@\w[\w.-]*:[^-:\s]\S*$`)
)

// IsURL tells the address of a remote from a path.
func IsURL(text string) bool { return strings.Contains(text, "://") || likeSCP().MatchString(text) }

var aroundTheName = lazy.Regexp(`^(\w+://)?([^@/]*@)?|(:\d+)/|(\.git)?/*$`)

// repositoryName is the same for the ways of spelling one repository's address.
func repositoryName(address string) string {
	return strings.Trim(strings.ReplaceAll(aroundTheName().ReplaceAllString(address, "/"), ":", "/"), "/")
}

// nameOfSame returns the name of the project at a path, or at another spelling of a remote's address; or "".
func (r Registry) nameOfSame(path string) string {
	for _, project := range r {
		if project.Path == path || home.IsRemote(path) && home.IsRemote(project.Path) && isSameRemote(path, project.Path) {
			return project.Name
		}
	}
	return ""
}

// isSameRemote takes two ports for two servers, unless one is for ssh and the other for the web.
func isSameRemote(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	if firstErr == nil && secondErr == nil && first.Scheme == second.Scheme && first.Port() != second.Port() {
		return false
	}
	return repositoryName(a) == repositoryName(b)
}

// CloneOf returns the name of the remote project that a checkout is a clone of, or "".
func (r Registry) CloneOf(ctx context.Context, p *Project) string {
	if !p.IsRepository() || !slices.ContainsFunc(r.Paths(), home.IsRemote) {
		return ""
	}
	urls := p.Repo.RemoteURLs(ctx)
	for _, project := range r {
		if home.IsRemote(project.Path) && slices.ContainsFunc(urls, func(address string) bool { return repositoryName(address) == repositoryName(project.Path) }) {
			return project.Name
		}
	}
	return ""
}

func checkURL(address string) error {
	// No message repeats an address that may hold a password.
	parsed, err := url.Parse(address)
	switch {
	case usertext.Check("the URL", address, 2048) != nil || !likeSCP().MatchString(address) && (err != nil || !withScheme().MatchString(address)):
		return errs.Invalidf("that is not the URL of a repository, such as https://example.com/team/shop.git or git@example.com:team/shop.git")
	case err == nil && parsed.User != nil && (parsed.Scheme != "ssh" || strings.Contains(parsed.User.String(), ":")):
		return errs.Invalidf("the URL is shown to everyone who can see the project, so it cannot hold a user or a token; give that as the credential")
	default:
		return nil
	}
}

// cleanCredential checks a key or token against the URL that it is for, and returns it as git or ssh takes it.
func cleanCredential(address, credential string) (string, error) {
	credential = strings.TrimSpace(strings.ReplaceAll(credential, "\r\n", "\n"))
	isKey, isWeb := strings.HasPrefix(credential, git.KeyHeader), strings.HasPrefix(address, "http")
	isSSH := strings.HasPrefix(address, "ssh://") || likeSCP().MatchString(address)
	switch _, err := ssh.ParseRawPrivateKey([]byte(credential)); {
	case credential == "":
		return "", nil
	case usertext.Check("", credential, secrets.MaxBytes) != nil || len(credential) < secrets.MinBytes:
		return "", errs.Invalidf("the credential must be text, of %d to %d bytes", secrets.MinBytes, secrets.MaxBytes)
	case isWeb && (isKey || strings.ContainsAny(credential, "\n\t")):
		return "", errs.Invalidf("an http or https URL takes a token, or user:token, on one line; a key goes with an ssh URL")
	case isWeb:
		return credential, nil
	case !isSSH:
		return "", errs.Invalidf("only an http, https or ssh URL takes a credential")
	case errors.As(err, new(*ssh.PassphraseMissingError)):
		return "", errs.Invalidf("the key has a passphrase, which nobody is there to type; make one without")
	case err != nil:
		return "", errs.Invalidf("an ssh URL takes a private key, which is the file without .pub (%v)", err)
	default:
		return credential + "\n", nil
	}
}

// connect fetches a remote with a credential, which proves both.
func (svc *Service) connect(ctx context.Context, address, credential string) (*git.Mirror, error) {
	credential, err := cleanCredential(address, credential)
	if err = cmp.Or(checkURL(address), err); err != nil {
		return nil, err
	}
	mirror := workspace.Mirror(svc.Home, address, map[string]string{workspace.RemoteCredential: credential})
	if err := mirror.Fetch(ctx); err != nil {
		return nil, errs.Refusef("%s cannot be fetched: %v", address, err)
	}
	return mirror, nil
}

// Mirror returns nil for a local project.
func (svc *Service) Mirror(ctx context.Context, project string) (*git.Mirror, error) {
	if !home.IsRemote(project) {
		return nil, nil
	}
	values, err := svc.Secrets.Values(ctx, project)
	return workspace.Mirror(svc.Home, project, values), err
}

// Fetch brings this machine's copy of a remote project up to date, and records how that went.
func (svc *Service) Fetch(ctx context.Context, project store.Project) error {
	mirror, err := svc.Mirror(ctx, project.Path)
	if err != nil {
		return err
	}
	problem := ""
	if err = mirror.Fetch(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		problem, err = usertext.Reason(err.Error()), errs.Refusef("%s cannot be fetched: %v", project.Path, err)
	} else {
		_ = mirror.Pack(ctx) // It is tried again after the next fetch.
	}
	return cmp.Or(svc.Store.NoteFetch(ctx, project.Path, svc.Now(), problem), err)
}

func (svc *Service) RemoteByName(ctx context.Context, name string) (store.Project, error) {
	project, err := svc.ByName(ctx, name)
	if err == nil && !home.IsRemote(project.Path) {
		err = errs.Refusef("%s is a local repository, whose branches a server follows by itself; register its URL to follow a remote", name)
	}
	return project, err
}

// FetchByName fetches a remote project now.
func (svc *Service) FetchByName(ctx context.Context, name string) (Served, error) {
	project, err := svc.RemoteByName(ctx, name)
	if err == nil {
		err = svc.Fetch(ctx, project)
	}
	if err != nil {
		return Served{}, err
	}
	return svc.describe(ctx, project), nil
}

// SetCredential replaces the key or token of a remote project, if the remote takes it.
func (svc *Service) SetCredential(ctx context.Context, by access.Caller, name, credential string) (Served, error) {
	project, err := svc.RemoteByName(ctx, name)
	if err != nil {
		return Served{}, err
	}
	mirror, err := svc.connect(ctx, project.Path, credential)
	if err == nil {
		err = svc.Secrets.SetUnchecked(ctx, by, project.Path, workspace.RemoteCredential, mirror.Credential)
	}
	if err != nil {
		return Served{}, err
	}
	return svc.FetchByName(ctx, name)
}

// RepositoryWith returns a project's, once it has some trees or commits of a run that may have been on another machine.
func (svc *Service) RepositoryWith(ctx context.Context, project, run string, objects ...string) (git.Repo, error) {
	mirror, err := svc.Mirror(ctx, project)
	if err == nil {
		err = svc.Files.Gather(ctx, mirror, run, objects...)
	}
	if err != nil {
		return git.Repo{}, err
	}
	return git.Find(ctx, svc.Home.Folder(project))
}

// PushHookSecret names the secret with which a remote signs its word that it has been pushed to. No workflow can name it.
const PushHookSecret = "SLUICE_PUSH_HOOK"
