package projects

import (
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
	"sluice/engine/projects/projectref"
	"sluice/engine/secrets"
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

// nameOfSame returns the name of the project at a path, or at another spelling of a remote's address. It returns "" if there is none.
func (r Registry) nameOfSame(path string) string {
	for _, project := range r {
		areRemotes := home.IsRemote(path) && home.IsRemote(project.Path)
		if project.Path == path || areRemotes && isSameRemote(path, project.Path) {
			return project.Name
		}
	}
	return ""
}

// isSameRemote takes two ports with one scheme for two servers. One server's ssh and https ports differ in any case.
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
	isRemoteOfCheckout := map[string]bool{}
	for _, address := range p.Repo.RemoteURLs(ctx) {
		isRemoteOfCheckout[repositoryName(address)] = true
	}
	for _, project := range r {
		if home.IsRemote(project.Path) && isRemoteOfCheckout[repositoryName(project.Path)] {
			return project.Name
		}
	}
	return ""
}

// checkURL does not repeat the address in its errors, since that may hold a password.
func checkURL(address string) error {
	const longest = 2048
	parsed, err := url.Parse(address)
	isWellFormed := likeSCP().MatchString(address) || err == nil && withScheme().MatchString(address)
	if !isWellFormed || usertext.Check("the URL", address, longest) != nil {
		return errs.Invalid("that is not the URL of a repository, " +
			"such as https://example.com/team/shop.git or git@example.com:team/shop.git")
	}
	if parsed == nil || parsed.User == nil {
		return nil
	}
	// The user in ssh://git@host is no secret.
	if parsed.Scheme == "ssh" && !strings.Contains(parsed.User.String(), ":") {
		return nil
	}
	return errs.Invalid("the URL is shown to everyone who can see the project, so it cannot hold a user or a token; " +
		"give that as the credential")
}

// cleanCredential checks a key or token against the URL that it is for, and returns it as git or ssh takes it.
func cleanCredential(address, credential string) (string, error) {
	credential = strings.TrimSpace(strings.ReplaceAll(credential, "\r\n", "\n"))
	isKey := strings.HasPrefix(credential, git.KeyHeader)
	isWeb := strings.HasPrefix(address, "http")
	isSSH := strings.HasPrefix(address, "ssh://") || likeSCP().MatchString(address)
	switch {
	case credential == "":
		return "", nil
	case usertext.Check("", credential, secrets.MaxBytes) != nil || len(credential) < secrets.MinBytes:
		return "", errs.Invalidf("the credential must be text, of %d to %d bytes", secrets.MinBytes, secrets.MaxBytes)
	case isWeb && (isKey || strings.ContainsAny(credential, "\n\t")):
		return "", errs.Invalid("an http or https URL takes a token, or user:token, on one line; a key goes with an ssh URL")
	case isWeb:
		return credential, nil
	case !isSSH:
		return "", errs.Invalid("only an http, https or ssh URL takes a credential")
	}
	_, err := ssh.ParseRawPrivateKey([]byte(credential))
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		return "", errs.Invalid("the key has a passphrase, which nobody is there to type; make one without")
	}
	if err != nil {
		return "", errs.Invalidf("an ssh URL takes a private key, which is the file without .pub (%v)", err)
	}
	return credential + "\n", nil
}

// connect fetches a remote with a credential, which shows that the address and the credential both work.
func (svc *Service) connect(ctx context.Context, address, credential string) (*git.Mirror, error) {
	if err := checkURL(address); err != nil {
		return nil, err
	}
	credential, err := cleanCredential(address, credential)
	if err != nil {
		return nil, err
	}
	mirror := workspace.Mirror(svc.Home, address, map[string]string{workspace.RemoteCredential: credential})
	if err := mirror.Fetch(ctx); err != nil {
		return nil, errs.Refusef("%s cannot be fetched: %v", address, err)
	}
	return mirror, nil
}

// Mirror returns this machine's copy of a remote project, with the project's credential. It returns nil for a local project.
func (svc *Service) Mirror(ctx context.Context, project string) (*git.Mirror, error) {
	if !home.IsRemote(project) {
		return nil, nil
	}
	values, err := svc.Secrets.Values(ctx, project)
	if err != nil {
		return nil, err
	}
	return workspace.Mirror(svc.Home, project, values), nil
}

// Fetch brings this machine's copy of a remote project up to date, and records how that went.
func (svc *Service) Fetch(ctx context.Context, project projectref.Project) error {
	mirror, err := svc.Mirror(ctx, project.Path)
	if err != nil {
		return err
	}
	fetchErr := mirror.Fetch(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if fetchErr == nil {
		_ = mirror.Pack(ctx) // It is tried again after the next fetch.
		return svc.Store.NoteFetch(ctx, project.Path, svc.Now(), "")
	}
	if err := svc.Store.NoteFetch(ctx, project.Path, svc.Now(), usertext.Reason(fetchErr.Error())); err != nil {
		return err
	}
	return errs.Refusef("%s cannot be fetched: %v", project.Path, fetchErr)
}

// RemoteByName is ByName for a project that must be a remote.
func (svc *Service) RemoteByName(ctx context.Context, name string) (projectref.Project, error) {
	project, err := svc.ByName(ctx, name)
	if err != nil {
		return project, err
	}
	if !home.IsRemote(project.Path) {
		const refusal = "%s is a local repository, whose branches a server follows by itself; register its URL to follow a remote"
		return project, errs.Refusef(refusal, name)
	}
	return project, nil
}

// FetchByName fetches a remote project now.
func (svc *Service) FetchByName(ctx context.Context, name string) (Served, error) {
	project, err := svc.RemoteByName(ctx, name)
	if err != nil {
		return Served{}, err
	}
	if err := svc.Fetch(ctx, project); err != nil {
		return Served{}, err
	}
	return svc.describe(ctx, project), nil
}

// SetCredential replaces the key or token of a remote project, if the remote takes the new one.
func (svc *Service) SetCredential(ctx context.Context, by access.Caller, name, credential string) (Served, error) {
	project, err := svc.RemoteByName(ctx, name)
	if err != nil {
		return Served{}, err
	}
	mirror, err := svc.connect(ctx, project.Path, credential)
	if err != nil {
		return Served{}, err
	}
	if err := svc.Secrets.SetUnchecked(ctx, by, project.Path, workspace.RemoteCredential, mirror.Credential); err != nil {
		return Served{}, err
	}
	return svc.FetchByName(ctx, name)
}

// RepositoryWith returns Sluice's own repository for a project, once it has some trees or commits of a run.
// Another machine may have made those.
func (svc *Service) RepositoryWith(ctx context.Context, project, run string, objects ...string) (git.Copy, error) {
	mirror, err := svc.Mirror(ctx, project)
	if err != nil {
		return git.Copy{}, err
	}
	if err := svc.Files.Gather(ctx, mirror, run, objects...); err != nil {
		return git.Copy{}, err
	}
	return workspace.OpenRepository(ctx, svc.Home, project)
}

// PushHookSecret names the secret with which a remote signs its word that it has been pushed to. No workflow can name it.
const PushHookSecret = "SLUICE_PUSH_HOOK"
