package server

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/oauth2-proxy/mockoidc"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

func cookieOf(a answer) string {
	cookie, _, _ := strings.Cut(a.header.Get("Set-Cookie"), ";")
	return cookie
}

func TestALinkSignsInOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		secret := must(s.Engine.Auth.NewLink(t.Context(), owner))
		link := "GET " + LinkURL("", secret)
		equal(t, must(s.Engine.Auth.AnyoneSignedIn(t.Context())), false)
		s.want(http.StatusUnauthorized, secret, "GET /api/v1/runs", nil)
		s.call("", "HEAD "+LinkURL("", secret), nil)
		first := s.want(http.StatusSeeOther, "", link, nil)
		contains(t, first.header.Get("Set-Cookie"), "HttpOnly", "SameSite=Strict")
		equal(t, must(s.Engine.Auth.AnyoneSignedIn(t.Context())), true)
		again := s.want(http.StatusSeeOther, "", link, nil)
		equal(t, again.header.Get("Location")+cookieOf(again), "/signin?problem=link")

		equal(t, as[api.Session](s.want(http.StatusOK, "", "GET /api/v1/session", nil, "Cookie", cookieOf(first))).Person, "owner")
		s.want(http.StatusNoContent, "", "DELETE /api/v1/session", nil, "Cookie", cookieOf(first))
		s.want(http.StatusUnauthorized, "", "GET /api/v1/runs", nil, "Cookie", cookieOf(first))

		stale := must(s.Engine.Auth.NewLink(t.Context(), owner))
		s.later(auth.LinkLife)
		equal(t, cookieOf(s.call("", "GET "+LinkURL("", stale), nil)), "")
	})
}

func TestTokensAreHashedAndExpireAndTakeTheirSessionsWithThem(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		s.project("p", "workflows/gated.yaml", gated)
		create := func(name string) access.Credential {
			return as[access.Credential](s.want(http.StatusCreated, s.admin, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Viewer, Name: name, Expires: "1h"}))
		}
		revoked, expiring := create("old laptop"), create("brief")
		s.want(http.StatusConflict, s.admin, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Viewer, Name: "brief"})
		contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/tokens", nil).body, "old laptop", "!"+revoked.Secret, "!"+access.Hash(revoked.Secret))
		for _, file := range must(filepath.Glob(filepath.Join(s.dir, "home", "sluice.db*"))) {
			equal(t, strings.Contains(string(must(os.ReadFile(file))), revoked.Secret), false)
		}
		for i, end := range []func(){
			func() { s.want(http.StatusOK, s.admin, "DELETE /api/v1/tokens/old%20laptop", nil) },
			func() { s.later(time.Hour) },
		} {
			token := []string{revoked.Secret, expiring.Secret}[i]
			cookie := cookieOf(s.want(http.StatusNoContent, "", "POST /api/v1/session", api.SignIn{Token: token}))
			socket, _ := s.dial("", "/api/v1/socket", http.Header{"Cookie": {cookie}})
			end()
			s.want(http.StatusUnauthorized, token, "GET /api/v1/runs", nil)
			s.want(http.StatusUnauthorized, "", "GET /api/v1/runs", nil, "Cookie", cookie)
			var err error
			for err == nil {
				s.token("someone", access.Viewer)
				_, _, err = socket.ReadMessage()
			}
			equal(t, websocket.IsCloseError(err, closeAccessGone), true)
		}
	})
}

func TestFailedSignInsAreCappedForEachClient(t *testing.T) {
	s := newSite(t, func(c *Config) { c.TrustedProxies = []string{"127.0.0.0/8"} })
	signIn := func(status int, token, from string) {
		s.want(status, "", "POST /api/v1/session", api.SignIn{Token: token}, "X-Forwarded-For", from)
	}
	for i := range MaxFailedAttempts {
		signIn(http.StatusNoContent, s.admin, "192.0.2.1")
		signIn(http.StatusUnauthorized, "guess", "198.51.100."+string(rune('0'+i))+", 192.0.2.1")
	}
	signIn(http.StatusTooManyRequests, s.admin, "192.0.2.1")
	signIn(http.StatusNoContent, s.admin, "192.0.2.2")
	for range MaxFailedAttempts {
		s.want(http.StatusUnauthorized, "guess", "GET /api/v1/runs", nil, "X-Forwarded-For", "192.0.2.2")
	}
	signIn(http.StatusNoContent, s.admin, "192.0.2.2")
	s.want(http.StatusTooManyRequests, "guess", "GET /api/v1/runs", nil, "X-Forwarded-For", "192.0.2.2")
	s.want(http.StatusOK, s.admin, "GET /api/v1/runs", nil, "X-Forwarded-For", "192.0.2.2")
}

func TestBehindAProxyTheCookieIsSecureAndTheNameKnown(t *testing.T) {
	s := newSite(t, func(c *Config) { c.URL = "https://sluice.example" })
	got := s.want(http.StatusNoContent, "", "POST /api/v1/session", api.SignIn{Token: s.admin}, "Host", "sluice.example", "Origin", "https://sluice.example")
	contains(t, got.header.Get("Set-Cookie"), "secure")
}

func TestTLS(t *testing.T) {
	// The test server is here for its certificate, which is good for loopback.
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	file, pair := filepath.Join(t.TempDir(), "both.pem"), donor.TLS.Certificates[0]
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})
	must(0, os.WriteFile(file, append(key, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})...), 0o600))
	s := newSite(t, func(c *Config) { c.TLSCert, c.TLSKey = file, file })
	dialer := websocket.Dialer{TLSClientConfig: &tls.Config{RootCAs: donor.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}}
	socket, response, err := dialer.Dial(strings.Replace(s.URL(), "https", "wss", 1)+"/api/v1/socket", http.Header{"Authorization": {"Bearer " + s.admin}, "Origin": {s.URL()}})
	must(0, err)
	defer response.Body.Close()
	defer socket.Close()
	_, message, err := socket.ReadMessage()
	contains(t, string(must(message, err)), "changed")
}

func TestAProvidersGroupsGiveRolesAndApproverGroups(t *testing.T) {
	idp := must(mockoidc.Run())
	t.Cleanup(func() { _ = idp.Shutdown() })
	s := newSite(t, func(c *Config) {
		c.OIDC = OIDC{
			Issuer: idp.Issuer(), ClientID: idp.ClientID, ClientSecret: idp.ClientSecret, Scopes: []string{"email", "groups"}, NameClaim: "email", GroupsClaim: "groups",
			Roles: []string{"staff=viewer", "cn=ops=operator@p"}, Approvers: []string{"databases=dba"},
		}
	})
	s.project("p", "project.yaml", "approvers: {dba: []}", "workflows/w.yaml", "nodes: {gate: {approval: Go?, approvers: dba}}")
	signIn := func(next string, user mockoidc.MockUser) (page, cookie string) {
		idp.QueueUser(&user)
		browser := &http.Client{Jar: must(cookiejar.New(nil))}
		response, err := browser.Get(s.URL() + "/api/v1/session/oidc?next=" + url.QueryEscape(next))
		must(0, err)
		defer response.Body.Close()
		for _, kept := range browser.Jar.Cookies(response.Request.URL) {
			cookie += kept.String()
		}
		return strings.TrimPrefix(response.Request.URL.String(), s.URL()), cookie
	}
	page, cookie := signIn("/", mockoidc.MockUser{Email: "guest@example.com", EmailVerified: true, Groups: []string{"guests"}})
	equal(t, page+cookie, "/signin?problem=no-role")
	page, cookie = signIn("/", mockoidc.MockUser{Email: "ann@example.com", Groups: []string{"staff"}})
	equal(t, page+cookie, "/signin?problem=provider")
	equal(t, s.want(http.StatusSeeOther, "", "GET "+callbackPath+"?code=x&state=y&iss=z", nil).header.Get("Location"), "/signin?problem=provider")

	page, bo := signIn("//other.example", mockoidc.MockUser{Email: "bo@example.com", EmailVerified: true, Groups: []string{"cn=ops", "dba"}})
	equal(t, page, "/")
	page, ann := signIn("/inbox?a=b", mockoidc.MockUser{Email: "Ann@example.com", EmailVerified: true, Groups: []string{"staff", "cn=ops", "databases"}})
	equal(t, page, "/inbox?a=b")
	session := as[api.Session](s.want(http.StatusOK, "", "GET /api/v1/session", nil, "Cookie", ann))
	equal(t, session.Person+": "+session.Grants.String(), "ann@example.com: viewer in every project, operator in p")

	run := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval)
	equal(t, run.Summary, "Waiting for anyone in dba to approve “gate”: Go?")
	decide := "POST /api/v1/requests/" + run.ID + "/decision"
	s.want(http.StatusConflict, "", decide, api.Decision{Choice: flow.Approve}, "Cookie", bo)
	s.want(http.StatusOK, "", decide, api.Decision{Choice: flow.Approve}, "Cookie", ann)
	s.until(run.ID, flow.Succeeded)
}
