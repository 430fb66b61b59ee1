package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/gofiber/fiber/v2"
	"golang.org/x/oauth2"

	"sluice/engine/auth/access"
	"sluice/server/api"
)

// OIDC sets up signing in with an OpenID Connect provider.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for beside openid.
	Scopes                 []string
	NameClaim, GroupsClaim string
	// Roles holds GROUP=ROLE or GROUP=ROLE@PROJECT, and Approvers holds GROUP=APPROVER_GROUP.
	Roles, Approvers []string
	// People holds PERSON=ROLE or PERSON=ROLE@PROJECT.
	People []string
}

const (
	callbackPath = "/api/v1/session/oidc/callback"
	// flowCookie holds the state of a sign-in while the browser is at the provider.
	flowCookie = "sluice_oidc"
	flowLife   = 10 * time.Minute
)

// provider is the OpenID Connect provider, with the roles that its people get here.
type provider struct {
	OIDC
	callback string
	// roles goes by group, and people by a person's name.
	roles, people map[string]access.Grants
	approvers     map[string][]string
	// discovered is set at the first sign-in, so that the server can start while the provider is away.
	discovered atomic.Pointer[oidc.Provider]
}

// cutLast splits at the last separator: a directory's group names may hold it too.
func cutLast(text, separator string) (before, after string) {
	if i := strings.LastIndex(text, separator); i >= 0 {
		return text[:i], text[i+1:]
	}
	return "", text
}

// newProvider returns nil if OpenID Connect is not set up.
func newProvider(config OIDC, callback string) (*provider, error) {
	hasGrants := len(config.Roles) > 0 || len(config.People) > 0
	isWanted := config.Issuer != "" || config.ClientID != "" || hasGrants || len(config.Approvers) > 0
	if !isWanted {
		return nil, nil
	}
	if config.Issuer == "" || config.ClientID == "" || !hasGrants {
		return nil, errors.New("signing in with OpenID Connect needs --oidc-issuer, --oidc-client-id " +
			"and at least one --oidc-role or --oidc-person")
	}
	p := &provider{OIDC: config, callback: callback, approvers: map[string][]string{}}
	var err error
	p.roles, err = parseGrants(config.Roles, "GROUP", func(group string) string { return group })
	if err != nil {
		return nil, err
	}
	p.people, err = parseGrants(config.People, "PERSON", p.normalName)
	if err != nil {
		return nil, err
	}
	for _, mapping := range config.Approvers {
		group, approvers := cutLast(mapping, "=")
		if group == "" || approvers == "" {
			return nil, fmt.Errorf("%q is not GROUP=APPROVER_GROUP", mapping)
		}
		p.approvers[group] = append(p.approvers[group], approvers)
	}
	return p, nil
}

// parseGrants reads mappings of the form NAME=ROLE[@PROJECT]. noun says what the names are, and normal spells them one way.
func parseGrants(mappings []string, noun string, normal func(string) string) (map[string]access.Grants, error) {
	byName := map[string]access.Grants{}
	for _, mapping := range mappings {
		name, grant := cutLast(mapping, "=")
		role, project, hasProject := strings.Cut(grant, "@")
		if name == "" || !access.Role(role).IsValid() || hasProject && project == "" {
			roles := strings.Join(access.Role("").Choices(), ", ")
			return nil, fmt.Errorf("%q is not %s=ROLE or %[2]s=ROLE@PROJECT, with one of %s", mapping, noun, roles)
		}
		name = normal(name)
		if byName[name] == nil {
			byName[name] = access.Grants{}
		}
		byName[name].Add(cmp.Or(project, access.Everywhere), access.Role(role))
	}
	return byName, nil
}

var providerClient = &http.Client{Timeout: 15 * time.Second}

// discover reads the provider's endpoints and keys, unless that has been done.
func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found := p.discovered.Load()
	if found == nil {
		var err error
		found, err = oidc.NewProvider(oidc.ClientContext(ctx, providerClient), p.Issuer)
		if err != nil {
			return nil, nil, fmt.Errorf("discovering the provider: %w", err)
		}
		p.discovered.Store(found)
	}
	config := &oauth2.Config{
		ClientID:     p.ClientID,
		ClientSecret: p.ClientSecret,
		Endpoint:     found.Endpoint(),
		RedirectURL:  p.callback,
		Scopes:       append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}
	return found, config, nil
}

// identify trades a code for the claims of a verified ID token and, where those are not enough, of UserInfo.
func (p *provider) identify(ctx context.Context, code string, flow url.Values) (claims, error) {
	found, config, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, providerClient)
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(flow.Get("verifier")))
	if err != nil {
		return nil, fmt.Errorf("exchanging the code: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, fmt.Errorf("verifying the ID token: %w", err)
	}
	if token.Nonce != flow.Get("nonce") {
		return nil, errors.New("the ID token is for another sign-in")
	}
	var fromToken claims
	if err := token.Claims(&fromToken); err != nil {
		return nil, fmt.Errorf("reading the ID token: %w", err)
	}
	if p.areEnough(fromToken) || found.UserInfoEndpoint() == "" {
		return fromToken, nil
	}
	return withUserInfo(ctx, found, tokens, fromToken)
}

var errNoProvider = fiber.NewError(fiber.StatusNotFound, "this server has no OpenID Connect provider")

func (h handlers) BeginOIDC(ctx context.Context, r api.BeginOIDCRequestObject) (api.BeginOIDCResponseObject, error) {
	if h.provider == nil {
		return nil, errNoProvider
	}
	_, config, err := h.provider.discover(ctx)
	if err != nil {
		h.log.Error("reaching the OpenID Connect provider", "error", err.Error())
		return redirectTo("/signin?problem=provider"), nil
	}
	state := rand.Text()
	nonce := rand.Text()
	verifier := oauth2.GenerateVerifier()
	flow := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {ownPage(r.Params.Next)}}
	// The cookie is Lax, since the provider sends the browser back from its own site.
	h.setCookie(callOf(ctx), flowCookie, flow.Encode(), fiber.CookieSameSiteLaxMode, time.Now().Add(flowLife))
	return redirectTo(config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))), nil
}

func (h handlers) FinishOIDC(ctx context.Context, r api.FinishOIDCRequestObject) (api.FinishOIDCResponseObject, error) {
	if h.provider == nil {
		return nil, errNoProvider
	}
	c := callOf(ctx)
	flow, _ := url.ParseQuery(c.Cookies(h.cookieName(flowCookie))) // A damaged cookie has no state.
	h.setCookie(c, flowCookie, "", fiber.CookieSameSiteLaxMode, time.Unix(0, 0))
	err := h.signIn(c, func() (access.Credential, error) { return h.createOIDCSession(ctx, r.Params, flow) })
	switch {
	case err == nil || errors.Is(err, errTooManyAttempts):
		return redirectTo(ownPage(flow.Get("next"))), err
	case errors.Is(err, errNoRole):
		return redirectTo("/signin?problem=no-role"), nil
	default:
		return redirectTo("/signin?problem=provider"), nil
	}
}

// createOIDCSession checks what the provider has sent back against the sign-in that this browser began.
func (h handlers) createOIDCSession(ctx context.Context, sent api.FinishOIDCParams, flow url.Values) (access.Credential, error) {
	isOwnState := subtle.ConstantTimeCompare([]byte(sent.State), []byte(flow.Get("state"))) == 1
	if sent.State == "" || !isOwnState {
		return access.Credential{}, errors.New("this browser did not begin the sign-in")
	}
	if sent.Code == "" {
		return access.Credential{}, fmt.Errorf("the provider refused: %.200s", callOf(ctx).Query("error"))
	}
	identity, err := h.provider.identify(ctx, sent.Code, flow)
	if err != nil {
		return access.Credential{}, err
	}
	caller, err := h.provider.callerOf(identity)
	if err != nil {
		return access.Credential{}, err
	}
	return h.Engine.Auth.CreateSession(ctx, caller)
}

// ownPage returns an address if it is a page of this server, and otherwise the first page.
func ownPage(address string) string {
	if _, err := url.ParseRequestURI(address); err != nil {
		return "/"
	}
	// A browser reads // and /\ as the start of another host's name.
	isPath := strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//") && !strings.Contains(address, `\`)
	if !isPath || len(address) > 1000 {
		return "/"
	}
	return address
}
