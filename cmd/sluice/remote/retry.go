package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"sluice/engine/background"

	"sluice/server"
	"sluice/server/api"
)

// A command that follows a run, or whose answer was lost, sits out a restart of the server.
const (
	outageLimit = time.Minute
	retryPause  = 250 * time.Millisecond
)

// retryWhileUnreachable repeats a call that only reads.
func retryWhileUnreachable[T any](ctx context.Context, call func() (T, error)) (T, error) {
	deadline := time.Now().Add(outageLimit)
	for {
		value, err := call()
		_, isUnreachable := errors.AsType[Unreachable](err)
		if !isUnreachable || time.Now().After(deadline) {
			return value, err
		}
		if err := background.Sleep(ctx, retryPause, nil); err != nil {
			return value, err
		}
	}
}

func freshKey() string { return "cli-" + rand.Text() }

// keyInBody is for a request that has the user's own key in its body. A header with no value is not sent, and no other is made up.
func keyInBody(key string) api.RequestEditorFn {
	return func(_ context.Context, r *http.Request) error {
		if key != "" {
			r.Header[server.KeyHeader] = nil
		}
		return nil
	}
}

// keyInHeader sends the user's own key, if there is one.
func keyInHeader(key string) api.RequestEditorFn {
	return func(_ context.Context, r *http.Request) error {
		if key != "" {
			r.Header.Set(server.KeyHeader, key)
		}
		return nil
	}
}

// retrying gives each request that changes something a key, and sends it again if its answer is lost.
type retrying struct{ next http.RoundTripper }

//nolint:wrapcheck // A transport passes on the errors of the one below it, and check words them.
func (t retrying) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return t.next.RoundTrip(r)
	}
	var wasSent atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaders: func() { wasSent.Store(true) }}
	r = r.Clone(httptrace.WithClientTrace(r.Context(), trace))
	if _, hasKey := r.Header[server.KeyHeader]; !hasKey {
		r.Header.Set(server.KeyHeader, freshKey())
	}
	canRepeat := r.Body == nil || r.GetBody != nil
	deadline := time.Now().Add(outageLimit)
	for {
		response, err := t.next.RoundTrip(r)
		// A server that was never reached has done nothing, and the user should hear of that at once.
		isLost := wasSent.Load()
		if err == nil {
			isLost = isFromGateway(response)
		}
		if !isLost || !canRepeat || time.Now().After(deadline) {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		if err := background.Sleep(r.Context(), retryPause, nil); err != nil {
			return nil, err
		}
		r, err = withFreshBody(r)
		if err != nil {
			return nil, err
		}
	}
}

// withFreshBody returns a request whose body can be read again.
func withFreshBody(r *http.Request) (*http.Request, error) {
	if r.GetBody == nil {
		return r, nil
	}
	body, err := r.GetBody()
	if err != nil {
		return nil, fmt.Errorf("reading the request again: %w", err)
	}
	r = r.Clone(r.Context())
	r.Body = body
	return r, nil
}

// isFromGateway reports whether a proxy says that the server did not answer it.
func isFromGateway(response *http.Response) bool {
	return response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusGatewayTimeout
}

// isCreated reports whether a request made something new. Without a key of the user's, only its own lost first try can have done so.
func isCreated(response *http.Response, usersKey string) bool {
	return usersKey == "" || response.StatusCode == http.StatusCreated
}
