package forge

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sluice/templates"
)

// reachAnew returns a function that makes a forge, as each poll and each step does. All have one token, which no other test has.
func reachAnew(t *testing.T, kind templates.ForgeKind, handler http.HandlerFunc) func() Forge {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	secrets := map[string]string{"T": rand.Text()}
	return func() Forge {
		host, err := New(&templates.Forge{Kind: kind, URL: server.URL, Repository: "a/b", Token: "T"}, secrets)
		if err != nil {
			t.Fatal(err)
		}
		return host
	}
}

func TestNothingIsSentWhileAForgeAsksForARest(t *testing.T) {
	for _, kind := range []templates.ForgeKind{templates.GitHub, templates.GitLab, templates.Gitea} {
		var requests atomic.Int32
		reach := reachAnew(t, kind, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		for range 3 {
			_, listErr := reach().Open(t.Context())
			statusErr := reach().SetStatus(t.Context(), "abc", Status{Name: "n", Verdict: Success})
			for _, err := range []error{listErr, statusErr} {
				if limited, _ := errors.AsType[RateLimited](err); time.Until(limited.Until) < 9*time.Minute {
					t.Errorf("%s: got %v", kind, err)
				}
			}
		}
		if requests.Load() != 1 {
			t.Errorf("%s was sent %d requests", kind, requests.Load())
		}
	}
}

type answering func() *http.Response

func (answer answering) RoundTrip(*http.Request) (*http.Response, error) { return answer(), nil }

// The clock starts at midnight on 1 January 2000, which is 946684800.
func TestHowLongARestLasts(t *testing.T) {
	const minute = time.Minute
	for name, c := range map[string]struct {
		status        int
		headers, body string
		rests         []time.Duration
	}{
		"seconds":                {403, "Retry-After=600", "", []time.Duration{10 * minute, 10 * minute}},
		"a date":                 {429, "Retry-After=Sat, 01 Jan 2000 00:05:00 GMT", "", []time.Duration{5 * minute}},
		"GitHub's hourly limit":  {403, "X-RateLimit-Remaining=0;X-RateLimit-Reset=946686600", "", []time.Duration{30 * minute}},
		"the last that it takes": {200, "X-RateLimit-Remaining=0;X-RateLimit-Reset=946686600", "", []time.Duration{30 * minute}},
		"GitLab's limit":         {429, "RateLimit-Remaining=0;RateLimit-Reset=946684920", "", []time.Duration{2 * minute}},
		"no time":                {403, "", "You have exceeded a secondary rate limit.", []time.Duration{minute, 2 * minute, 4 * minute}},
		"years":                  {429, "Retry-After=999999999", "", []time.Duration{longestWait}},
		"a missing permission":   {403, "X-RateLimit-Remaining=9;X-RateLimit-Reset=946686600", "Resource not accessible", []time.Duration{0}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var sentAt time.Time
			limiter := &rateLimiter{next: answering(func() *http.Response {
				sentAt = time.Now()
				response := &http.Response{StatusCode: c.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(c.body))}
				for header := range strings.SplitSeq(c.headers, ";") {
					name, value, _ := strings.Cut(header, "=")
					response.Header.Set(name, value)
				}
				return response
			})}
			try := func() {
				if response, err := limiter.RoundTrip(nil); err == nil {
					defer response.Body.Close()
					if body, _ := io.ReadAll(response.Body); string(body) != c.body {
						t.Errorf("%s: the body has become %q", name, body)
					}
				}
			}
			try()
			for _, want := range c.rests {
				// It is tried every second, until one goes through.
				last := sentAt
				for sentAt.Equal(last) {
					time.Sleep(time.Second)
					try()
				}
				if got := sentAt.Sub(last); got != max(want, time.Second) {
					t.Errorf("%s: it rested for %s, want %s", name, got, want)
				}
			}
		})
	}
}

func TestAnAnswerThatHasNotChangedIsNotSentAgain(t *testing.T) {
	var head atomic.Value
	var wholeAnswers atomic.Int32
	reach := reachAnew(t, templates.GitHub, func(w http.ResponseWriter, r *http.Request) {
		tag := fmt.Sprintf(`W/"%s"`, head.Load())
		w.Header().Set("ETag", tag)
		w.Header().Set("Cache-Control", "private, max-age=60")
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		wholeAnswers.Add(1)
		fmt.Fprintf(w, `{"number": 1, "state": "open", "head": {"sha": %q}}`, head.Load())
	})
	for _, commit := range []string{"abc", "abc", "abc", "def", "def"} {
		head.Store(commit)
		expect(t, "#1 open "+commit)(reach().Get(t.Context(), 1))
	}
	if wholeAnswers.Load() != 2 {
		t.Errorf("%d answers were sent whole, want 2", wholeAnswers.Load())
	}
}
