// Package remote gives the command line the engine's services on a server.
//
// Each service of Client has the methods of the engine's service of the same name, as far as commands use them. Two things differ:
// a project is given by its name and never by its path, and the caller is not sent, since the server knows them by the token.
// An error has the kind that the local engine would have given it, or is Unreachable.
//
// A request that changes something carries an idempotency key, and is sent again if its answer is lost (retry.go).
package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"sluice/server/api"
	"sluice/templates"
)

// Client calls one server. Its fields are named after the engine's services.
type Client struct {
	Runs      Runs
	Diffs     Diffs
	Checkouts Checkouts
	Control   Control
	Launch    Launch
	Authoring Authoring
	Audit     Audit
	Secrets   Secrets
	Projects  Projects
	Removal   Removal
	Auth      Auth
	Triggers  Triggers
	Notify    Notify
	Goals     Goals
	Limits    Limits
	Machines  Machines
	Retention Retention
	Doctor    Doctor

	Environments Environments

	web *http.Client
	url string
}

// service is what each service needs in order to call the server.
type service struct{ api *api.Client }

const (
	// answerTimeout is long, since a decision waits up to two minutes for the run's driver.
	answerTimeout = 3 * time.Minute
	// largestPage is the most items that the API gives at once.
	largestPage = 500
)

// New returns a client. It does not call the server.
func New(address, token string) (*Client, error) {
	if _, err := templates.ParseWebURL(address); err != nil {
		return nil, fmt.Errorf("the server %.200q is not an address such as http://127.0.0.1:7420", address)
	}
	token = strings.TrimSpace(token)
	if token == "" {
		return nil, errors.New("set SLUICE_TOKEN to a token for the server; sluice tokens create makes one, on the server's machine")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	web := &http.Client{
		Transport: withToken{next: retrying{next: transport}, token: token},
		// A redirect would turn a POST into a GET, which could look like success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	generated, err := api.NewClient(address, api.WithHTTPClient(web), api.WithRequestEditorFn(dropEmptyParameters))
	if err != nil {
		return nil, err
	}
	s := service{api: generated}
	return &Client{
		Runs:      Runs(s),
		Diffs:     Diffs(s),
		Checkouts: Checkouts(s),
		Control:   Control(s),
		Launch:    Launch(s),
		Authoring: Authoring(s),
		Audit:     Audit(s),
		Secrets:   Secrets(s),
		Projects:  Projects(s),
		Removal:   Removal(s),
		Auth:      Auth(s),
		Triggers:  Triggers(s),
		Notify:    Notify(s),
		Goals:     Goals(s),
		Limits:    Limits(s),
		Machines:  Machines(s),
		Retention: Retention(s),
		Doctor:    Doctor(s),
		web:       web,
		url:       address,

		Environments: Environments(s),
	}, nil
}

// dropEmptyParameters is needed because the generated code sends a parameter that is not set as an empty one.
func dropEmptyParameters(_ context.Context, r *http.Request) error {
	query := r.URL.Query()
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	r.URL.RawQuery = query.Encode()
	return nil
}

// withToken adds the token to each request.
type withToken struct {
	next  http.RoundTripper
	token string
}

//nolint:wrapcheck // A transport passes on the errors of the one below it, and check words them.
func (t withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+t.token)
	return t.next.RoundTrip(r)
}

// onlyProject returns the one project that a list is limited to, or "" for all.
func onlyProject(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[0]
}
