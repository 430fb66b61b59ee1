package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"sluice/engine/auth/access"
)

var errNoRole = errors.New("neither the person nor any of their groups has a role")

// claims is what a provider says about a person.
type claims map[string]any

// hasVerifiedEmail also takes Entra's claim, which says that the tenant owns the address's domain. Entra never sends email_verified.
func (c claims) hasVerifiedEmail() bool {
	isTrue := func(name string) bool { return c[name] == true || c[name] == "true" }
	return isTrue("email_verified") || isTrue("xms_edov")
}

// areEnough reports whether claims name a person and their groups. Okta and GitLab leave some of that out of an ID token.
func (p *provider) areEnough(c claims) bool {
	return c[p.NameClaim] != nil && c[p.GroupsClaim] != nil && (p.NameClaim != "email" || c.hasVerifiedEmail())
}

// withUserInfo adds what the provider's UserInfo has, and an ID token lacks.
func withUserInfo(ctx context.Context, found *oidc.Provider, tokens *oauth2.Token, fromToken claims) (claims, error) {
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, fmt.Errorf("reading UserInfo: %w", err)
	}
	if info.Subject != fromToken["sub"] {
		return nil, errors.New("UserInfo is about another person than the ID token")
	}
	var all claims
	if err := info.Claims(&all); err != nil {
		return nil, fmt.Errorf("reading UserInfo: %w", err)
	}
	// The ID token and UserInfo each verify only the address that they give themselves.
	email, tokenHasEmail := fromToken["email"].(string)
	if tokenHasEmail && !strings.EqualFold(email, info.Email) {
		all.dropVerification()
	}
	if !tokenHasEmail {
		fromToken.dropVerification()
	}
	maps.Copy(all, fromToken)
	return all, nil
}

func (c claims) dropVerification() {
	delete(c, "email_verified")
	delete(c, "xms_edov")
}

// personOf returns the name that a person goes by in Sluice.
func (p *provider) personOf(c claims) (string, error) {
	name, _ := c[p.NameClaim].(string)
	if name == "" {
		return "", fmt.Errorf("neither the ID token nor UserInfo has the claim %q", p.NameClaim)
	}
	// Anyone can type an address into their profile, and approvers are named by it.
	if p.NameClaim == "email" && !c.hasVerifiedEmail() {
		return "", errors.New("the provider does not say that the email address is verified; " +
			"in Entra add the optional claim xms_edov, or else name people by another claim with --oidc-name-claim")
	}
	return p.normalName(name), nil
}

func (p *provider) normalName(person string) string {
	if p.NameClaim == "email" {
		return strings.ToLower(person)
	}
	return person
}

// groupsOf returns a person's groups. The claim may hold a list or a single name.
func (p *provider) groupsOf(c claims) (groups []string, err error) {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	if c[p.GroupsClaim] == nil && elsewhere[p.GroupsClaim] != nil {
		return nil, errors.New("the person is in more groups than a token holds; " +
			"have the provider send only this application's, or its roles")
	}
	claimed, isList := c[p.GroupsClaim].([]any)
	if !isList {
		claimed = []any{c[p.GroupsClaim]}
	}
	for _, value := range claimed {
		if group, isText := value.(string); isText {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

func (p *provider) callerOf(c claims) (access.Caller, error) {
	person, err := p.personOf(c)
	if err != nil {
		return access.Caller{}, err
	}
	groups, err := p.groupsOf(c)
	if err != nil {
		return access.Caller{}, fmt.Errorf("%s: %w", person, err)
	}
	caller := access.Caller{Person: person, Grants: access.Grants{}}
	maps.Copy(caller.Grants, p.people[person])
	for _, group := range groups {
		for project, role := range p.roles[group] {
			caller.Grants.Add(project, role)
		}
		caller.Groups = append(caller.Groups, p.approvers[group]...)
	}
	slices.Sort(caller.Groups)
	caller.Groups = slices.Compact(caller.Groups)
	if len(caller.Grants) == 0 {
		return caller, fmt.Errorf("%s: %w", person, errNoRole)
	}
	return caller, nil
}
