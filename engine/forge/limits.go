package forge

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// RateLimited is the error of a request that the forge has asked Sluice not to send yet.
type RateLimited struct{ Until time.Time }

func (e RateLimited) Error() string {
	return "the forge's rate limit allows no request until " + e.Until.UTC().Format(time.RFC3339)
}

const (
	// GitHub asks for a minute after a refusal that names no time, and for longer each time after that.
	firstUnstatedWait   = time.Minute
	longestUnstatedWait = time.Hour
	// A longer wait than this is taken for a mistake.
	longestWait = 24 * time.Hour
)

// rateLimiter sends nothing for as long as the forge has asked for a rest. GitHub bans a token that keeps trying.
type rateLimiter struct {
	next http.RoundTripper

	mutex sync.Mutex
	until time.Time
	// unstatedWait is the last wait that Sluice chose itself, since the last request that went through.
	unstatedWait time.Duration
}

func (l *rateLimiter) RoundTrip(request *http.Request) (*http.Response, error) {
	l.mutex.Lock()
	until := l.until
	l.mutex.Unlock()
	if time.Now().Before(until) {
		return nil, RateLimited{Until: until}
	}
	response, err := l.next.RoundTrip(request)
	if err != nil {
		return nil, err //nolint:wrapcheck // The HTTP client adds the method and the address.
	}
	isRefused := isOverLimit(response)
	until = l.note(statedEnd(response.Header), isRefused)
	if isRefused {
		_ = response.Body.Close() // It was only read.
		return nil, RateLimited{Until: until}
	}
	return response, nil
}

// note records what an answer said of the limit, and returns when the next request may go.
func (l *rateLimiter) note(end time.Time, isRefused bool) time.Time {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	now := time.Now()
	switch {
	case !isRefused:
		l.unstatedWait = 0
	case !end.After(now):
		l.unstatedWait = min(max(2*l.unstatedWait, firstUnstatedWait), longestUnstatedWait)
		end = now.Add(l.unstatedWait)
	}
	if end.After(l.until) {
		l.until = now.Add(min(end.Sub(now), longestWait))
	}
	return l.until
}

// isOverLimit tells a rate limit from a missing permission. GitHub answers 403 to both.
func isOverLimit(response *http.Response) bool {
	if response.StatusCode != http.StatusForbidden {
		return response.StatusCode == http.StatusTooManyRequests
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // Whoever reads the rest meets the error again.
	response.Body = rejoined{Reader: io.MultiReader(bytes.NewReader(start), response.Body), Closer: response.Body}
	return !statedEnd(response.Header).IsZero() || strings.Contains(strings.ToLower(string(start)), "rate limit")
}

// rejoined is a body whose start has been read, and put back.
type rejoined struct {
	io.Reader
	io.Closer
}

// statedEnd returns the time before which an answer asks for no more requests, or zero.
func statedEnd(header http.Header) time.Time {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return date
	}
	// GitHub's names start with X-, and GitLab's do not.
	remaining := cmp.Or(header.Get("X-RateLimit-Remaining"), header.Get("RateLimit-Remaining"))
	resetText := cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset"))
	var reset int64
	if _, err := fmt.Sscan(resetText, &reset); err == nil && remaining == "0" {
		return time.Unix(reset, 0)
	}
	return time.Time{}
}
