// Package notifytest has stand-ins for Slack, Discord and a webhook's receiver, on loopback.
// They are written from the services' documentation and share no code with what they test.
// A message that breaks a documented limit, or that could mention or link, fails the test.
package notifytest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const patience = 45 * time.Second

// Message is one that a stand-in has taken, as it now reads.
type Message struct {
	ID, Channel string
	// Text is all that it shows, with the service's escapes left in. For a webhook it is the body.
	Text string
	// Buttons holds the value of each, by its label.
	Buttons map[string]string
	// Inputs holds the fields of its form by name, each with the values of its menu if it has one.
	Inputs map[string][]string
	// OnlyFor is the user, if nobody else sees it.
	OnlyFor  string
	Rewrites int
	Deleted  bool
}

// Call is a request as a service would make it of Sluice.
type Call struct {
	Path   string
	Header http.Header
	Body   string
}

// service is what the stand-ins have in common. Their handlers run one at a time, under its mutex.
type service struct {
	URL string
	t   testing.TB

	mutex    sync.Mutex
	messages []Message
	// changed is closed, and replaced, after every request.
	changed chan struct{}
	// taken holds the times of the calls that each rate limit has let through, and barred until when a caller was told to wait.
	taken     map[string][]time.Time
	barred    map[string]time.Time
	throttled int
	intercept Interceptor
}

// Interceptor stands in front of a stand-in. take has the stand-in handle the request, and answer to the given writer.
type Interceptor func(w http.ResponseWriter, r *http.Request, take func(http.ResponseWriter))

func (s *service) start(t testing.TB, handle func(http.ResponseWriter, *http.Request, []byte)) {
	s.t = t
	s.changed = make(chan struct{})
	s.taken = map[string][]time.Time{}
	s.barred = map[string]time.Time{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if !utf8.Valid(body) || !json.Valid(body) || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			t.Errorf("%s is sent something other than JSON: %.200q", r.URL.Path, body)
		}
		take := func(w http.ResponseWriter) { s.change(func() { handle(w, r, body) }) }
		s.mutex.Lock()
		intercept := s.intercept
		s.mutex.Unlock()
		if intercept != nil {
			intercept(w, r, take)
		} else {
			take(w)
		}
	}))
	s.URL = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
}

func (s *service) change(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Intercept puts something in front of the stand-in, to play an outage. Nil takes it away.
func (s *service) Intercept(intercept Interceptor) { s.change(func() { s.intercept = intercept }) }

// Delete removes a message, as a person can.
func (s *service) Delete(m Message) { s.change(func() { s.find(m.Channel, m.ID).Deleted = true }) }

// Messages returns all so far, oldest first.
func (s *service) Messages() []Message {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.messages)
}

// Throttled counts the calls that were too fast, and were answered with 429.
func (s *service) Throttled() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.throttled
}

// Await returns the first message that shows all of some texts, once there is one.
func (s *service) Await(texts ...string) Message {
	s.t.Helper()
	for deadline := time.After(patience); ; {
		s.mutex.Lock()
		messages, changed := slices.Clone(s.messages), s.changed
		s.mutex.Unlock()
		for _, m := range messages {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(m.Text, text) }) {
				return m
			}
		}
		select {
		case <-changed:
		case <-deadline:
			s.t.Fatalf("no message shows %q; there are: %.1000v", texts, messages[max(0, len(messages)-8):])
		}
	}
}

func (s *service) find(channel, id string) *Message {
	if i := slices.IndexFunc(s.messages, func(m Message) bool { return m.ID == id && m.Channel == channel && !m.Deleted }); i >= 0 {
		return &s.messages[i]
	}
	return nil
}

// throttle allows count calls in any span, and tells a further caller how long to wait. A caller that comes back sooner fails the test.
func (s *service) throttle(bucket string, count int, span time.Duration, roundUpTo time.Duration) (wait time.Duration) {
	const slack = 20 * time.Millisecond
	now := time.Now()
	if early := s.barred[bucket].Sub(now); early > slack {
		s.t.Errorf("%s is called %s before its Retry-After is over", bucket, early)
	}
	recent := slices.DeleteFunc(s.taken[bucket], func(at time.Time) bool { return now.Sub(at) >= span-slack })
	s.taken[bucket] = recent
	if len(recent) < count {
		s.taken[bucket] = append(recent, now)
		return 0
	}
	wait = (span - now.Sub(recent[0])).Truncate(roundUpTo) + roundUpTo
	s.barred[bucket] = now.Add(wait)
	s.throttled++
	return wait
}

// click sends a call to the server at a URL, and returns its answer. That has to come within three seconds.
func (s *service) click(server string, call Call) (status int, body []byte) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, server+call.Path, strings.NewReader(call.Body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header, request.Close = call.Header, true
	response, err := (&http.Client{Timeout: 3 * time.Second}).Do(request)
	if err != nil {
		s.t.Fatalf("the click is not acknowledged: %v", err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, body
}

// reading gathers what a message shows, and the rules that it breaks.
type reading struct {
	texts   []string
	buttons map[string]string
	inputs  map[string][]string
	faults  []string
}

func (r *reading) require(holds bool, fault string) {
	if !holds {
		r.faults = append(r.faults, fault)
	}
}

// sized counts in UTF-16, the strictest way in which a service may count characters.
func (r *reading) sized(name, text string, limit int) int {
	size := len(utf16.Encode([]rune(text)))
	r.require(size > 0 && size <= limit, name+" is empty or too long")
	return size
}

func (r *reading) button(label, value string) {
	if r.buttons == nil {
		r.buttons = map[string]string{}
	}
	r.buttons[label] = value
}

func (r *reading) input(name string, menu []string) {
	if r.inputs == nil {
		r.inputs = map[string][]string{}
	}
	_, isTaken := r.inputs[name]
	r.require(!isTaken, "two inputs have one name")
	r.inputs[name] = menu
}

// outsideCode returns the text around a code block. There is one at most, and nothing follows it.
func (r *reading) outsideCode(text string) string {
	parts := strings.Split(text, "```")
	r.require(len(parts) == 1 || len(parts) == 3 && parts[2] == "" && !strings.Contains(parts[1], "``"), "text breaks out of its code block")
	return parts[0]
}

func (r *reading) text() string { return strings.Join(r.texts, "\n") }

type object = map[string]any

func respond(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller may have gone.
}

func encode(value object) string {
	data, _ := json.Marshal(value) // It holds only plain values.
	return string(data)
}
