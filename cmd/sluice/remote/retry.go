package remote

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"sluice/server"
	"sluice/server/api"
)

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
type retrying struct{ http.RoundTripper }

func (t retrying) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return t.RoundTripper.RoundTrip(r)
	}
	var wasSent atomic.Bool
	r = r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{WroteHeaders: func() { wasSent.Store(true) }}))
	if _, hasKey := r.Header[server.KeyHeader]; !hasKey {
		r.Header.Set(server.KeyHeader, freshKey())
	}
	for deadline := time.Now().Add(outageLimit); ; {
		response, err := t.RoundTripper.RoundTrip(r)
		// A server that was never reached has done nothing, and the user should hear of that at once.
		isLost := err != nil && wasSent.Load() || err == nil && isFromGateway(response)
		if !isLost || time.Now().After(deadline) || r.Body != nil && r.GetBody == nil {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-r.Context().Done():
			return nil, context.Cause(r.Context())
		case <-time.After(retryPause):
		}
		if r.GetBody != nil {
			r = r.Clone(r.Context())
			if r.Body, err = r.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// isFromGateway reports whether a proxy says that the server did not answer it.
func isFromGateway(response *http.Response) bool {
	return response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusGatewayTimeout
}

// isCreated reports whether a request made something new. Without a key of the user's, only its own lost first try can have done so.
func isCreated(response *http.Response, usersKey string) bool {
	return usersKey == "" || response.StatusCode == http.StatusCreated
}
