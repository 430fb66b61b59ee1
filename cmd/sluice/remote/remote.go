// Package remote gives the command line the engine's operations on a server.
// The server knows the caller by the token, so the actor that an operation names is not sent.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sluice/engine/errs"
	"sluice/server/api"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Client calls one server.
type Client struct {
	api *api.Client
	web *http.Client
	url string
}

// Unreachable is the error of a server that does not answer, or cannot just now.
type Unreachable struct{ error }

// A decision waits up to two minutes for the run's driver.
const answerTimeout = 3 * time.Minute

// New returns a client. It does not call the server.
func New(address, token string) (*Client, error) {
	if _, err := templates.ParseWebURL(address); err != nil {
		return nil, fmt.Errorf("the server %.200q is not an address such as http://127.0.0.1:7420", address)
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, errors.New("set SLUICE_TOKEN to a token for the server; sluice tokens create makes one, on the server's machine")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	// A redirect would turn a POST into a GET, which could look like success.
	web := &http.Client{Transport: withToken{retrying{transport}, token}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	client, err := api.NewClient(address, api.WithHTTPClient(web), api.WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		// The generated code sends a parameter that is not set as an empty one.
		query := r.URL.Query()
		maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
		r.URL.RawQuery = query.Encode()
		return nil
	}))
	return &Client{client, web, address}, err
}

type withToken struct {
	http.RoundTripper
	token string
}

func (t withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+t.token)
	return t.RoundTripper.RoundTrip(r)
}

// check turns a failed call into the error that the engine would have returned.
func check(response *http.Response, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return Unreachable{fmt.Errorf("the server cannot be reached: %w", failed.Err)}
	}
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	defer response.Body.Close()
	var problem api.Error
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Error == "" {
		problem.Error = fmt.Sprintf("%s answers %s, which is no answer of Sluice's", response.Request.URL.Host, response.Status)
	}
	switch {
	case problem.Code == api.ErrorCodeInvalidFiles:
		return yamldoc.Diagnostics(problem.Diagnostics)
	case response.StatusCode >= http.StatusInternalServerError:
		return Unreachable{errors.New(problem.Error)}
	default:
		return errs.Refusal(problem.Error)
	}
}

func read[T any](response *http.Response, err error) (value T, _ error) {
	if err := check(response, err); err != nil {
		return value, err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return value, Unreachable{fmt.Errorf("reading the answer of %s: %w", response.Request.URL.Host, err)}
	}
	return value, nil
}

func done(response *http.Response, err error) error {
	if err := check(response, err); err != nil {
		return err
	}
	return response.Body.Close()
}

// A command that follows a run, or whose answer was lost, sits out a restart of the server.
const (
	outageLimit = time.Minute
	retryPause  = 250 * time.Millisecond
)

func patiently[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for deadline := time.Now().Add(outageLimit); ; {
		value, err := call()
		if _, isAway := errors.AsType[Unreachable](err); !isAway || time.Now().After(deadline) {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, context.Cause(ctx)
		case <-time.After(retryPause):
		}
	}
}
