package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/templates"
)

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

// NewToken is a request for a token.
type NewToken struct {
	Role access.Role `json:"role"`
	Name string      `json:"name,omitempty"`
	// Person is who the token acts as. Default: whoever makes it.
	Person string `json:"person,omitempty"`
	// Projects holds names. Default: every project.
	Projects []string `json:"projects,omitempty"`
	Expires  string   `json:"expires,omitempty"`
	OnlyMCP  bool     `json:"mcp,omitempty"`
}

func (e *Engine) entry(kind, actor, subject, result string) store.Entry {
	return store.Entry{Time: e.host.Now().UTC().Truncate(time.Millisecond), Type: kind, Actor: actor, Subject: subject, Result: result}
}

// CreateToken makes a token, for projects that the caller administers.
func (e *Engine) CreateToken(ctx context.Context, by access.Caller, wanted NewToken) (token access.Credential, err error) {
	life, isDuration := templates.ParseDuration(cmp.Or(wanted.Expires, DefaultTokenLife))
	caller := access.Caller{Person: cmp.Or(wanted.Person, by.Person), Grants: access.Grants{}}
	switch {
	case !wanted.Role.IsValid():
		return token, invalid("there is no role %.80q; %s", wanted.Role, suggest.Hint(string(wanted.Role), wanted.Role.Choices()))
	case !isDuration || life == 0:
		return token, invalid("%.80q is not a duration of up to ten years, such as 12h or 30d", wanted.Expires)
	}
	registry, err := e.Registry(ctx)
	for i := 0; i < len(wanted.Projects) && err == nil; i++ {
		_, err = registry.SeenBy(by).Find(wanted.Projects[i])
		caller.Grants.Add(wanted.Projects[i], wanted.Role)
	}
	if len(wanted.Projects) == 0 {
		caller.Grants.Add(access.Everywhere, wanted.Role)
	}
	if err != nil {
		return token, err
	}
	if !by.Grants.Administer(caller.Grants) {
		return token, Forbidden("a token can only be made for projects in which you are an admin; name them")
	}
	now := e.host.Now()
	token = access.Issue(access.Token, caller, by.Person, now, now.Add(life))
	token.Name, token.OnlyMCP = cmp.Or(wanted.Name, token.ID), wanted.OnlyMCP
	if err := errors.Join(access.CheckName("a token", token.Name), access.CheckName("a person", token.Person)); err != nil {
		return access.Credential{}, Invalid(err.Error())
	}
	err = e.store.AddCredential(ctx, token, "", e.entry("token_created", by.Person, token.Name, token.Person+": "+token.Reach()))
	if errors.Is(err, store.ErrTaken) {
		return access.Credential{}, refuse("there is a token named %q already; revoke it, or choose another name", token.Name)
	}
	return token, err
}

// Tokens returns the tokens in force that the caller administers.
func (e *Engine) Tokens(ctx context.Context, by access.Caller) ([]access.Credential, error) {
	tokens, err := e.store.Tokens(ctx, e.host.Now())
	return slices.DeleteFunc(tokens, func(token access.Credential) bool { return !by.Grants.Administer(token.Grants) }), err
}

// RevokeToken ends a token, named by its id or name, and the sessions that were made from it.
func (e *Engine) RevokeToken(ctx context.Context, by access.Caller, name string) (token access.Credential, err error) {
	tokens, err := e.Tokens(ctx, by)
	if err != nil {
		return token, err
	}
	i := slices.IndexFunc(tokens, func(token access.Credential) bool { return token.ID == name })
	if i < 0 {
		i = slices.IndexFunc(tokens, func(token access.Credential) bool { return token.Name == name })
	}
	if i < 0 {
		return token, notFound("there is no token %.80q; sluice tokens list lists them", name)
	}
	token = tokens[i]
	return token, e.store.Revoke(ctx, token.ID, e.entry("token_revoked", by.Person, token.Name, token.Person+": "+token.Reach()))
}

// Authenticate returns the credential in force that a secret belongs to, unless that is an agent's.
func (e *Engine) Authenticate(ctx context.Context, kind access.Kind, secret string) (access.Credential, error) {
	credential, err := e.AuthenticateAgent(ctx, kind, secret)
	if credential.OnlyMCP {
		return access.Credential{}, Forbidden("the token is for MCP alone")
	}
	return credential, err
}

// AuthenticateAgent takes an agent's token too.
func (e *Engine) AuthenticateAgent(ctx context.Context, kind access.Kind, secret string) (access.Credential, error) {
	credential, err := e.store.Credential(ctx, kind, secret, e.host.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = ErrBadCredential
	}
	return credential, err
}

// NewLink returns the secret of a link that signs the caller in once.
func (e *Engine) NewLink(ctx context.Context, caller access.Caller) (string, error) {
	now := e.host.Now()
	link := access.Issue(access.Link, caller, caller.Person, now, now.Add(LinkLife))
	return link.Secret, e.store.AddCredential(ctx, link, "")
}

// AnyoneSignedIn reports whether a browser has ever been signed in.
func (e *Engine) AnyoneSignedIn(ctx context.Context) (bool, error) {
	return e.store.HasSignIns(ctx)
}

// SignIn trades a link, which it uses up, or a token for a session.
func (e *Engine) SignIn(ctx context.Context, kind access.Kind, secret string) (access.Credential, error) {
	shown, err := e.Authenticate(ctx, kind, secret)
	if err != nil {
		return shown, err
	}
	now := e.host.Now()
	session := access.Issue(access.Session, shown.Caller, shown.Person, now, now.Add(SessionLife))
	usedUp, how := shown.ID, "one-time link"
	if kind == access.Token {
		usedUp = ""
		how = "token " + shown.Name
		session.Parent = shown.ID
		session.ExpiresAt = slices.MinFunc([]time.Time{session.ExpiresAt, shown.ExpiresAt}, time.Time.Compare)
	}
	if err = e.store.AddCredential(ctx, session, usedUp, e.entry("signed_in", shown.Person, how, shown.Grants.String())); errors.Is(err, store.ErrNotFound) {
		err = ErrBadCredential
	}
	return session, err
}

// Vouch opens a session for a caller whom a sign-in provider has identified.
func (e *Engine) Vouch(ctx context.Context, caller access.Caller) (access.Credential, error) {
	if err := access.CheckName("a person", caller.Person); err != nil {
		return access.Credential{}, Invalid(err.Error())
	}
	now := e.host.Now()
	session := access.Issue(access.Session, caller, caller.Person, now, now.Add(ProviderSessionLife))
	return session, e.store.AddCredential(ctx, session, "", e.entry("signed_in", caller.Person, "OpenID Connect", caller.Grants.String()))
}

// SignOut ends a session.
func (e *Engine) SignOut(ctx context.Context, session access.Credential) error {
	return e.store.Revoke(ctx, session.ID)
}

// Require returns the error of a caller who lacks a role in a project, which may be access.Everywhere.
func Require(by access.Caller, role access.Role, project string) error {
	if by.Grants.Allow(role, project) {
		return nil
	}
	if project == access.Everywhere {
		project = "every project"
	}
	return Forbidden(fmt.Sprintf("it takes the role %s in %s; %s is %s", role, project, by.Person, by.Grants))
}
