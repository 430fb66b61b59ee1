package server

import (
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"sluice/server/api"
)

// shapedUser has just the claims that a provider puts in its ID token and in its UserInfo, as JSON.
type shapedUser struct{ token, userInfo string }

func (shapedUser) ID() string { return "the-subject" }

func (u shapedUser) Userinfo([]string) ([]byte, error) { return []byte(u.userInfo), nil }

func (u shapedUser) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{}
	must(0, json.Unmarshal(must(json.Marshal(base)), &claims))
	return claims, json.Unmarshal([]byte(u.token), &claims)
}

// Each provider is set up as in the manual, and its claims are shaped as its documentation has them.
func TestTheRecipeOfEachProviderSignsPeopleIn(t *testing.T) {
	const (
		refused = "/signin?problem=provider"
		noRole  = "/signin?problem=no-role"
		ann     = `"sub": "the-subject", "name": "Ann", "email": "Ann@example.com"`
	)
	type signIn struct{ token, userInfo, want string }
	for name, recipe := range map[string]struct {
		OIDC
		signIns []signIn
	}{
		"Okta": {OIDC{Scopes: []string{"email", "profile", "groups"}, GroupsClaim: "groups", Roles: []string{"Developers=operator"}}, []signIn{
			{`{` + ann + `, "ver": 1, "amr": ["pwd"]}`, `{` + ann + `, "email_verified": true, "groups": ["Everyone", "Developers"]}`, "operator"},
			{`{` + ann + `}`, `{` + ann + `, "email_verified": false, "groups": ["Developers"]}`, refused},
			// UserInfo vouches for another address, or is about another person.
			{`{` + ann + `}`, `{"sub": "the-subject", "email": "bo@example.com", "email_verified": true, "groups": ["Developers"]}`, refused},
			{`{` + ann + `}`, `{"sub": "another", "email": "Ann@example.com", "email_verified": true, "groups": ["Developers"]}`, refused},
		}},
		"GitLab": {OIDC{GroupsClaim: "groups", Roles: []string{"acme/shop=operator"}}, []signIn{
			{`{` + ann + `, "email_verified": true, "groups_direct": ["acme"]}`, `{` + ann + `, "groups": ["acme", "acme/shop"]}`, "operator"},
			{`{` + ann + `, "email_verified": true, "groups_direct": ["other"]}`, `{` + ann + `, "groups": ["other"]}`, noRole},
		}},
		"Entra": {OIDC{GroupsClaim: "roles", Roles: []string{"Sluice.Operator=operator"}}, []signIn{
			// UserInfo is not asked for what the ID token has, so it may be anything.
			{`{` + ann + `, "ver": "2.0", "xms_edov": true, "roles": ["Sluice.Operator"]}`, `broken`, "operator"},
			{`{` + ann + `, "xms_edov": false, "roles": ["Sluice.Operator"]}`, `{` + ann + `}`, refused},
			{`{` + ann + `, "roles": ["Sluice.Operator"]}`, `{` + ann + `}`, refused},
			{`{` + ann + `, "xms_edov": true}`, `{` + ann + `}`, noRole},
		}},
		"Entra with too many groups for a token": {OIDC{GroupsClaim: "groups", Roles: []string{"0a1b=operator"}}, []signIn{
			{`{` + ann + `, "xms_edov": true, "_claim_names": {"groups": "src1"}}`, `{` + ann + `}`, refused},
		}},
		"Google": {OIDC{GroupsClaim: "hd", Roles: []string{"example.com=viewer"}, People: []string{"ANN@example.com=operator"}}, []signIn{
			{`{` + ann + `, "email_verified": true, "hd": "example.com"}`, `{` + ann + `}`, "operator"},
			{`{"email": "bo@example.com", "email_verified": true, "hd": "example.com"}`, `{"sub": "the-subject"}`, "viewer"},
			// A personal account can have an address at the company, but has no hd. Nor does a group pass for a person.
			{`{"email": "cy@example.com", "email_verified": true}`, `{"sub": "the-subject"}`, noRole},
			{`{"email": "cy@example.com", "email_verified": true, "hd": "ann@example.com"}`, `{"sub": "the-subject"}`, noRole},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			idp := must(mockoidc.Run())
			t.Cleanup(func() { _ = idp.Shutdown() })
			s := newSite(t, func(c *Config) {
				c.OIDC = recipe.OIDC
				c.OIDC.Issuer, c.OIDC.NameClaim = idp.Issuer(), "email"
				c.OIDC.ClientID, c.OIDC.ClientSecret = idp.ClientID, idp.ClientSecret
			})
			for _, c := range recipe.signIns {
				idp.QueueUser(shapedUser{c.token, c.userInfo})
				browser := &http.Client{Jar: must(cookiejar.New(nil))}
				response, err := browser.Get(s.URL() + "/api/v1/session/oidc")
				must(0, err)
				must(0, response.Body.Close())
				got := strings.TrimPrefix(response.Request.URL.String(), s.URL())
				if cookies := browser.Jar.Cookies(response.Request.URL); len(cookies) > 0 {
					session := as[api.Session](s.want(http.StatusOK, "", "GET /api/v1/session", nil, "Cookie", cookies[0].String()))
					got = strings.TrimSuffix(session.Grants.String(), " in every project")
				}
				if got != c.want {
					t.Errorf("%s with %s: got %s, want %s", c.token, c.userInfo, got, c.want)
				}
			}
		})
	}
}
