// Package auth issues and checks credentials: tokens, one-time links and browser sessions.
// The database keeps only the hash of each. The sub-package access has the roles, and what each role allows.
package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/clock"
	"sluice/engine/errs"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Service issues, checks and revokes credentials.
type Service struct {
	Store    *store.Store
	Now      clock.Clock
	Projects *projects.Service
}

// How long credentials last.
const (
	DefaultTokenLife = "90d"
	LinkLife         = 24 * time.Hour
	SessionLife      = 30 * 24 * time.Hour
	// A provider's groups are read only at sign-in, so such a session is short.
	ProviderSessionLife = 12 * time.Hour
)

// ErrBadCredential says that a secret is unknown, has expired or was revoked.
var ErrBadCredential = errors.New("the token is not valid: it is mistyped, has expired or was revoked")

// TokenRequest is a request for a token.
type TokenRequest struct {
	Role access.Role `json:"role"`
	Name string      `json:"name,omitempty"`
	// Person is who the token acts as. Default: whoever makes it.
	Person string `json:"person,omitempty"`
	// Projects holds names. Default: every project.
	Projects []string `json:"projects,omitempty"`
	Expires  string   `json:"expires,omitempty"`
	OnlyMCP  bool     `json:"mcp,omitempty"`
}

// CreateToken makes a token, for projects that the caller administers.
func (svc *Service) CreateToken(ctx context.Context, by access.Caller, wanted TokenRequest) (access.Credential, error) {
	if !wanted.Role.IsValid() {
		hint := suggest.Hint(string(wanted.Role), wanted.Role.Choices())
		return access.Credential{}, errs.Invalidf("there is no role %.80q; %s", wanted.Role, hint)
	}
	life, isDuration := templates.ParseDuration(cmp.Or(wanted.Expires, DefaultTokenLife))
	if !isDuration || life == 0 {
		return access.Credential{}, errs.Invalidf("%.80q is not a duration of up to ten years, such as 12h or 30d", wanted.Expires)
	}
	grants, err := svc.grantsFor(ctx, by, wanted)
	if err != nil {
		return access.Credential{}, err
	}
	now := svc.Now()
	holder := access.Caller{Person: cmp.Or(wanted.Person, by.Person), Grants: grants}
	token := access.Issue(access.Token, holder, by.Person, now, now.Add(life))
	token.Name = cmp.Or(wanted.Name, token.ID)
	token.OnlyMCP = wanted.OnlyMCP
	nameErr := access.CheckName("a token", token.Name)
	personErr := access.CheckName("a person", token.Person)
	if err := errors.Join(nameErr, personErr); err != nil {
		return access.Credential{}, errs.Invalid(err.Error())
	}
	err = svc.Store.AddCredential(ctx, token, "", svc.tokenEntry("token_created", by, token))
	if errors.Is(err, store.ErrTaken) {
		return access.Credential{}, errs.Refusef("there is a token named %q already; revoke it, or choose another name", token.Name)
	}
	return token, err
}

// grantsFor returns the roles of a new token, if the caller may give them.
func (svc *Service) grantsFor(ctx context.Context, by access.Caller, wanted TokenRequest) (access.Grants, error) {
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	grants := access.Grants{}
	for _, project := range wanted.Projects {
		if _, err := registry.SeenBy(by).Find(project); err != nil {
			return nil, err
		}
		grants.Add(project, wanted.Role)
	}
	if len(wanted.Projects) == 0 {
		grants.Add(access.Everywhere, wanted.Role)
	}
	if !by.Grants.Administer(grants) {
		return nil, errs.Forbidden("a token can only be made for projects in which you are an admin; name them")
	}
	return grants, nil
}

func (svc *Service) tokenEntry(kind string, by access.Caller, token access.Credential) auditlog.Entry {
	return auditlog.NewEntry(svc.Now.Stamp(), kind, by.Person, token.Name, token.Person+": "+token.Reach())
}

// Tokens returns the tokens in force that the caller administers.
func (svc *Service) Tokens(ctx context.Context, by access.Caller) ([]access.Credential, error) {
	tokens, err := svc.Store.Tokens(ctx, svc.Now())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(tokens, func(token access.Credential) bool { return !by.Grants.Administer(token.Grants) }), nil
}

// RevokeToken ends a token, named by its id or name, and the sessions that were made from it.
func (svc *Service) RevokeToken(ctx context.Context, by access.Caller, name string) (access.Credential, error) {
	tokens, err := svc.Tokens(ctx, by)
	if err != nil {
		return access.Credential{}, err
	}
	i := slices.IndexFunc(tokens, func(token access.Credential) bool { return token.ID == name })
	if i < 0 {
		i = slices.IndexFunc(tokens, func(token access.Credential) bool { return token.Name == name })
	}
	if i < 0 {
		return access.Credential{}, errs.NotFoundf("there is no token %.80q; sluice tokens list lists them", name)
	}
	token := tokens[i]
	return token, svc.Store.Revoke(ctx, token.ID, svc.tokenEntry("token_revoked", by, token))
}

// Authenticate returns the credential in force that a secret belongs to. It refuses a token that is only for MCP.
func (svc *Service) Authenticate(ctx context.Context, kind access.Kind, secret string) (access.Credential, error) {
	credential, err := svc.AuthenticateAgent(ctx, kind, secret)
	if err != nil {
		return access.Credential{}, err
	}
	if credential.OnlyMCP {
		return access.Credential{}, errs.Forbidden("the token is for MCP alone")
	}
	return credential, nil
}

// AuthenticateAgent is Authenticate for MCP, and so takes any token.
func (svc *Service) AuthenticateAgent(ctx context.Context, kind access.Kind, secret string) (access.Credential, error) {
	credential, err := svc.Store.Credential(ctx, kind, secret, svc.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = ErrBadCredential
	}
	return credential, err
}

// NewLink returns the secret of a link that signs the caller in once.
func (svc *Service) NewLink(ctx context.Context, caller access.Caller) (string, error) {
	now := svc.Now()
	link := access.Issue(access.Link, caller, caller.Person, now, now.Add(LinkLife))
	return link.Secret, svc.Store.AddCredential(ctx, link, "")
}

// AnyoneSignedIn reports whether a browser has ever been signed in.
func (svc *Service) AnyoneSignedIn(ctx context.Context) (bool, error) {
	return svc.Store.HasSignIns(ctx)
}

// SignIn trades a one-time link or a token for a session. It uses a link up.
func (svc *Service) SignIn(ctx context.Context, kind access.Kind, secret string) (access.Credential, error) {
	shown, err := svc.Authenticate(ctx, kind, secret)
	if err != nil {
		return access.Credential{}, err
	}
	now := svc.Now()
	session := access.Issue(access.Session, shown.Caller, shown.Person, now, now.Add(SessionLife))
	usedUp := shown.ID
	method := "one-time link"
	if kind == access.Token {
		usedUp = ""
		method = "token " + shown.Name
		session.Parent = shown.ID
		if shown.ExpiresAt.Before(session.ExpiresAt) {
			session.ExpiresAt = shown.ExpiresAt
		}
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "signed_in", shown.Person, method, shown.Grants.String())
	err = svc.Store.AddCredential(ctx, session, usedUp, entry)
	// Another browser has just used the link.
	if errors.Is(err, store.ErrNotFound) {
		return access.Credential{}, ErrBadCredential
	}
	return session, err
}

// CreateSession opens a session for a caller whom a sign-in provider has identified.
func (svc *Service) CreateSession(ctx context.Context, caller access.Caller) (access.Credential, error) {
	if err := access.CheckName("a person", caller.Person); err != nil {
		return access.Credential{}, errs.Invalid(err.Error())
	}
	now := svc.Now()
	session := access.Issue(access.Session, caller, caller.Person, now, now.Add(ProviderSessionLife))
	entry := auditlog.NewEntry(svc.Now.Stamp(), "signed_in", caller.Person, "OpenID Connect", caller.Grants.String())
	return session, svc.Store.AddCredential(ctx, session, "", entry)
}

// SignOut ends a session.
func (svc *Service) SignOut(ctx context.Context, session access.Credential) error {
	return svc.Store.Revoke(ctx, session.ID)
}

// Require returns the error of a caller who lacks a role in a project, which may be access.Everywhere.
func Require(by access.Caller, role access.Role, project string) error {
	if by.Grants.Allow(role, project) {
		return nil
	}
	if project == access.Everywhere {
		project = "every project"
	}
	return errs.Forbidden(fmt.Sprintf("it takes the role %s in %s; %s is %s", role, project, by.Person, by.Grants))
}
