package egress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/templates"
)

// lines is a list that servers and the proxy add to.
type lines struct {
	lock sync.Mutex
	all  []string
}

func (l *lines) add(parts ...any) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.all = append(l.all, strings.TrimSpace(fmt.Sprintln(parts...)))
}

func (l *lines) want(t *testing.T, want ...string) {
	t.Helper()
	l.lock.Lock()
	defer l.lock.Unlock()
	if !slices.Equal(l.all, want) {
		t.Errorf("got %q, want %q", l.all, want)
	}
}

// server stands for a host outside the sandbox.
type server struct {
	*httptest.Server
	host     templates.Host
	requests lines
}

func newServer(t *testing.T) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.requests.add(r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(s.Close)
	s.host, _ = hostOfURL(s.URL)
	return s
}

// step is a proxy, with what a step would do to it.
type step struct {
	*Proxy
	t        *testing.T
	address  string
	recorded lines
}

func newStep(t *testing.T, config Config) *step {
	s := &step{t: t}
	config.Record = func(host string, isBlocked bool) { s.recorded.add(host, isBlocked) }
	s.Proxy = New(config)
	t.Cleanup(s.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.address = listener.Addr().String()
	s.serveHTTP(listener, s.handle)
	return s
}

// send writes requests to the proxy at once, and checks the status of each answer.
func (s *step) send(requests string, statuses ...int) {
	s.t.Helper()
	connection, err := net.Dial("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	defer connection.Close()
	_, _ = io.WriteString(connection, requests)
	answers := bufio.NewReader(connection)
	for _, status := range statuses {
		answer, err := http.ReadResponse(answers, &http.Request{Method: http.MethodHead}) //nolint:bodyclose // An answer to HEAD has none.
		if err != nil || answer.StatusCode != status {
			s.t.Fatalf("%q: got %+v, %v; want %d", requests, answer, err, status)
		}
	}
}

func request(method, target string, headers ...string) string {
	return strings.Join(slices.Concat([]string{method + " " + target + " HTTP/1.1", "Host: x"}, headers, []string{"", ""}), "\r\n")
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	allowed, other, database := newServer(t), newServer(t), newServer(t)
	s := newStep(t, Config{Listed: []templates.Host{allowed.host, database.host}, ClosedPort: database.host.Port})
	s.send(request("GET", allowed.URL+"/plain"), 200)
	s.send(request("CONNECT", allowed.host.String())+request("GET", "/tunnelled"), 200, 200)
	for _, blocked := range []*server{other, database} {
		s.send(request("GET", blocked.URL), 403)
		s.send(request("CONNECT", blocked.host.String()), 403)
		blocked.requests.want(t)
	}
	s.send(request("CONNECT", "*.example:443"), 400)
	s.send(request("GET", "ftp://"+allowed.host.String()), 400)
	allowed.requests.want(t, "GET /plain", "GET /tunnelled")
	reached, first, second := allowed.host.String()+" false", other.host.String()+" true", database.host.String()+" true"
	s.recorded.want(t, reached, reached, first, first, second, second)
}

func TestHowFarANameMayLead(t *testing.T) {
	var listed []templates.Host
	for _, entry := range []string{"*.wild.example", "named.example", "ported.example:8443", "192.0.2.1"} {
		host, _ := templates.ParseHost(entry)
		listed = append(listed, host)
	}
	p := New(Config{Listed: listed, Known: []templates.Host{{Name: "mirror.example"}}})
	defer p.Close()
	const public, private, own = "192.0.2.1", "10.0.0.1 100.64.0.1 fd00::1 ::ffff:10.0.0.1", "127.0.0.1 ::1 0.0.0.0 169.254.0.1 fe80::1"
	all := public + " " + private + " " + own
	for asked, want := range map[string]string{
		"a.b.wild.example:443": public, "wild.example:443": "", "notwild.example:443": "", "a.wild.example:22": "",
		"NAMED.example.:80": public + " " + private, "a.named.example:80": "",
		"ported.example:8443": public + " " + private, "ported.example:443": "",
		"192.0.2.1:443": all, "mirror.example:443": all,
	} {
		host, _ := templates.ParseHost(asked)
		route, err := p.routeTo(host)
		got := slices.DeleteFunc(strings.Fields(all), func(address string) bool {
			return err != nil || !route.reach.includes(netip.MustParseAddr(address))
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%s may lead to %q, want %q", asked, got, want)
		}
	}
}

func TestANameThatLeadsToThisMachineIsBlocked(t *testing.T) {
	own := newServer(t)
	s := newStep(t, Config{})
	recorder := httptest.NewRecorder()
	s.pass(recorder, httptest.NewRequest(http.MethodGet, own.URL, nil), route{host: own.host, reach: privateAddresses}, func(*http.Request) {})
	if recorder.Code != http.StatusForbidden {
		t.Errorf("got the status %d", recorder.Code)
	}
	own.requests.want(t)
}

func TestTheKeyIsAddedOnlyForTheModel(t *testing.T) {
	model := newServer(t)
	s := newStep(t, Config{})
	address, err := s.Relay(model.URL+"/v1", []Key{{Header: "Authorization", Placeholder: "placeholder", Value: "real"}})
	if want := fmt.Sprintf("http://127.0.0.1:%d/v1", Port); err != nil || address != want {
		t.Fatalf("got %s, %v", address, err)
	}
	const placeholder = "Authorization: Bearer placeholder"
	s.send(request("POST", "/v1/messages", placeholder), 200)
	s.send(request("POST", "/v1/messages", "Authorization: Bearer guess"), 401)
	s.send(request("POST", "/v1/messages"), 401)
	s.send(request("POST", "/v1/../admin", placeholder), 403)
	s.send(request("POST", "/v1/%2e%2e/admin", placeholder), 403)
	s.send(request("POST", "/v10", placeholder), 403)
	s.send(request("TRACE", "/v1", placeholder), 403)
	// Nor can the step reach the model with a key of its own.
	s.send(request("POST", model.URL+"/v1/messages", "Authorization: Bearer other"), 403)
	model.requests.want(t, "POST /v1/messages Bearer real")
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	own := newServer(t)
	address := url.URL{Scheme: "http", Host: own.host.String(), User: url.UserPassword("a", "b")}
	s := newStep(t, Config{Listed: []templates.Host{{Name: "allowed.invalid"}}, Environ: []string{"all_proxy=" + address.String()}})
	s.send(request("GET", "http://allowed.invalid/file"), 200)
	s.send(request("CONNECT", "allowed.invalid:443"), 200)
	s.send(request("CONNECT", "other.invalid:443"), 403)
	own.requests.want(t, "GET http://allowed.invalid/file  Basic YTpi", "CONNECT allowed.invalid:443  Basic YTpi")
}

func TestRegistriesAreLearntFromTheUsersSettings(t *testing.T) {
	home := t.TempDir()
	for name, text := range map[string]string{
		".config/go/env":                      "GOPROXY=https://me:pw@go.example/mod,direct\nGOFLAGS=-x=https://no.example\n",
		".npmrc":                              "; registry=https://no.example\r\n@shop:registry = https://npm.example:8443/\r\n",
		".yarnrc.yml":                         "npmScopes:\n  shop:\n    npmRegistryServer: \"https://yarn.example\"\n",
		".config/pip/pip.conf":                "[global]\nextra-index-url =\n    https://pip.example/simple\nproxy = https://no.example\n",
		".cargo/config.toml":                  "[source.mirror]\nregistry = \"sparse+https://cargo.example/index/\"\n",
		".cargo/registry/index/a/config.json": `{"dl": "https://crates.example/{crate}", "api": "https://no.example"}`,
		".m2/settings.xml":                    "<!-- <url>https://no.example</url> --><mirror><url>https://maven.example/repo</url></mirror>",
	} {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write ", path)
		}
	}
	var got []string
	for _, host := range Registries([]string{"HOME=" + home, "UV_INDEX=shop=https://uv.example/simple", "OTHER=https://no.example"}) {
		if strings.HasSuffix(host.Name, ".example") {
			got = append(got, host.String())
		}
	}
	slices.Sort(got)
	want := strings.Fields("cargo.example crates.example go.example maven.example npm.example:8443 pip.example uv.example yarn.example")
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
