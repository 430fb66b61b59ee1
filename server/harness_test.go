package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/gorilla/websocket"

	"sluice/engine"
	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/server/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// described is openapi.yaml, made to refuse every field that it does not name. Each answer in these tests is held against it.
var described = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	spec := must(openapi3.NewLoader().LoadFromData(specSource))
	for _, schema := range spec.Components.Schemas {
		if whole := schema.Value; whole.AllOf != nil {
			whole.Type, whole.Properties = &openapi3.Types{"object"}, openapi3.Schemas{}
			for _, part := range whole.AllOf {
				maps.Copy(whole.Properties, part.Value.Properties)
				whole.Required = append(whole.Required, part.Value.Required...)
			}
			whole.AllOf = nil
		}
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return spec, must(legacy.NewRouter(spec))
})

var owner = access.Owner("owner")

// site is a running server.
type site struct {
	*Server
	t     *testing.T
	dir   string
	admin string
	stop  func()
	// skew moves the engine's clock.
	skew struct {
		sync.Mutex
		time.Duration
	}
}

func newSite(t *testing.T, adjust ...func(*Config)) *site {
	t.Parallel()
	return openSite(&site{t: t, dir: must(filepath.EvalSymlinks(t.TempDir()))}, adjust...)
}

// another starts a second server on the same repositories and state, with its clock ahead by some time.
func (s *site) another(ahead time.Duration, adjust ...func(*Config)) *site {
	other := &site{t: s.t, dir: s.dir}
	other.skew.Duration = s.skew.Duration + ahead
	return openSite(other, append([]func(*Config){onDatabase(s.config.Engine.DatabaseURL)}, adjust...)...)
}

func openSite(s *site, adjust ...func(*Config)) *site {
	t := s.t
	config := Config{Listen: "127.0.0.1:0", Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))}
	config.Engine = engine.Config{Home: home.Dir(filepath.Join(s.dir, "home")), Environ: os.Environ(), Now: func() time.Time {
		s.skew.Lock()
		defer s.skew.Unlock()
		return time.Now().Add(s.skew.Duration)
	}}
	for _, change := range adjust {
		change(&config)
	}
	s.Server = must(Open(t.Context(), config))
	s.Serve()
	s.stop = sync.OnceFunc(func() {
		client.CloseIdleConnections()
		now, cancel := context.WithCancel(context.Background())
		cancel()
		if err := s.Close(now); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	s.admin = s.token("owner", access.Admin)
	return s
}

func onDatabase(url string) func(*Config) { return func(c *Config) { c.Engine.DatabaseURL = url } }

func (s *site) later(by time.Duration) {
	s.skew.Lock()
	defer s.skew.Unlock()
	s.skew.Duration += by
}

func (s *site) token(person string, role access.Role, projects ...string) string {
	return must(s.Engine.Auth.CreateToken(s.t.Context(), owner, auth.TokenRequest{Role: role, Person: person, Projects: projects})).Secret
}

func (s *site) git(project string, args ...string) string {
	s.t.Helper()
	var out strings.Builder
	cmd := exec.Command("git", append([]string{"-C", filepath.Join(s.dir, project), "-c", "user.name=t", "-c", "user.email=t@t", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	// Started in any other way, it could inherit the mark of a step that starts at that moment, and be ended with it.
	if err := errors.Join(proc.Start(cmd, proc.NoMark), cmd.Wait()); err != nil {
		s.t.Fatalf("git %v: %v: %s", args, err, &out)
	}
	return strings.TrimSpace(out.String())
}

// commit writes files, given as a path under .sluice and a text in turn.
func (s *site) commit(project string, files ...string) {
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(s.dir, project, ".sluice", files[i])
		must(0, os.MkdirAll(filepath.Dir(file), 0o700))
		must(0, os.WriteFile(file, []byte(files[i+1]), 0o600))
	}
	s.git(project, "init", "-qb", "main")
	s.git(project, "add", "-A")
	s.git(project, "commit", "-qm", "change")
}

func (s *site) project(name string, files ...string) {
	s.commit(name, files...)
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: filepath.Join(s.dir, name)})
}

var client = &http.Client{Transport: &http.Transport{}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type answer struct {
	status int
	header http.Header
	body   string
}

// call sends "METHOD /path". A body that is a string goes as it is. headers holds names and values in turn.
func (s *site) call(token, line string, body any, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(must(json.Marshal(body)))
	}
	request := must(http.NewRequestWithContext(s.t.Context(), method, "http://"+s.listener.Addr().String()+path, strings.NewReader(text)))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := client.Do(request)
	must(0, err)
	defer response.Body.Close()
	data := must(io.ReadAll(response.Body))
	_, router := described()
	if route, parameters, err := router.FindRoute(request); err == nil {
		err := openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route},
			Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(data)),
		})
		if err != nil {
			s.t.Errorf("%s is not answered as described: %.600v", line, err)
		}
	}
	return answer{response.StatusCode, response.Header, string(data)}
}

func (s *site) want(status int, token, line string, body any, headers ...string) answer {
	s.t.Helper()
	got := s.call(token, line, body, headers...)
	if got.status != status {
		s.t.Fatalf("%s: got %d, want %d: %.400s", line, got.status, status, got.body)
	}
	return got
}

func as[T any](a answer) (value T) {
	must(0, json.Unmarshal([]byte(a.body), &value))
	return value
}

func get[T any](s *site, path string) T {
	s.t.Helper()
	return as[T](s.want(http.StatusOK, s.admin, "GET /api/v1"+path, nil))
}

func (s *site) start(token, project, workflow string, body any) string {
	s.t.Helper()
	return as[runs.Overview](s.want(http.StatusCreated, token, "POST /api/v1/projects/"+project+"/workflows/"+workflow+"/runs", body)).ID
}

func (s *site) dial(token, path string, headers http.Header) (*websocket.Conn, int) {
	if headers == nil {
		headers = http.Header{}
	}
	if token != "" {
		headers.Set("Authorization", "Bearer "+token)
	}
	socket, response, err := websocket.DefaultDialer.Dial("ws://"+s.listener.Addr().String()+path, headers)
	defer response.Body.Close()
	if err == nil {
		must(0, socket.SetReadDeadline(time.Now().Add(2*time.Minute)))
		s.t.Cleanup(func() { _ = socket.Close() })
	}
	return socket, response.StatusCode
}

func receive(socket *websocket.Conn) []flow.Event {
	var message api.RunMessage
	must(0, socket.ReadJSON(&message))
	return message.Events
}

// receiveAsDescribed reads a message, and holds its events against openapi.yaml.
func (s *site) receiveAsDescribed(socket *websocket.Conn) {
	s.t.Helper()
	var message any
	must(0, socket.ReadJSON(&message))
	spec, _ := described()
	if err := spec.Components.Schemas["RunMessage"].Value.VisitJSON(message); err != nil {
		s.t.Errorf("an event is not as described: %.600v", err)
	}
}

// until follows a run on its socket, and returns it once it has a status.
func (s *site) until(id string, status flow.RunStatus) runs.Run {
	s.t.Helper()
	socket, _ := s.dial(s.admin, "/api/v1/runs/"+id+"/socket", nil)
	defer socket.Close()
	for {
		s.receiveAsDescribed(socket)
		if run := get[runs.Run](s, "/runs/"+id); run.Status == status {
			return run
		} else if run.Status.IsFinal() {
			s.t.Fatalf("want %s, but: %s", status, run.Summary)
		}
	}
}

// await reads something until it is as wanted, for what no socket tells of.
func await[T any](s *site, path string, isReady func(T) bool) T {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(25 * time.Millisecond) {
		if value := get[T](s, path); isReady(value) {
			return value
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s never came to be as wanted: %.2000s", path, must(json.Marshal(value)))
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if wanted, refused := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == refused {
			t.Errorf("want %q in: %.1500s", part, text)
		}
	}
}
