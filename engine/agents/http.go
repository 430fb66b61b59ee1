package agents

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"sluice/templates"
)

// endpoint sends one prompt to an OpenAI-compatible server, with no tools.
type endpoint struct {
	Settings
	address *url.URL
}

func newEndpoint(settings Settings) (Runtime, error) {
	address, err := templates.ParseWebURL(settings.URL)
	if err != nil {
		return nil, errors.New("the http runtime needs a url, such as http://localhost:11434/v1")
	}
	return endpoint{settings, address.JoinPath("chat", "completions")}, nil
}

func (endpoint) Program() string { return "" }

func (e endpoint) Credentials([]string) []string {
	if e.Key == "" {
		return nil
	}
	return []string{e.Key}
}

func (e endpoint) Discover(context.Context, Env) (Support, error) {
	if e.Key == "" {
		return Support{}, nil
	}
	return Support{SignIn: "api_key"}, nil
}

func (e endpoint) Run(ctx context.Context, _ Env, call Call) Result {
	name := e.address.Host
	var body []byte
	response, err := e.post(ctx, call.Prompt)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxEvent+1))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return interrupted(ctx, name, err)
	case err != nil:
		cause := cmp.Or(errors.Unwrap(err), err)
		return Result{
			FailureClass: FailureOther,
			Reason:       fmt.Sprintf("%s did not answer (%v): check the role's url, and that the server runs", name, cause),
		}
	case len(body) > maxEvent:
		return answerTooLong(name)
	case response.StatusCode/100 == 3:
		return Result{
			FailureClass: FailureOther,
			Reason:       name + " answered with a redirect, which is not followed: set the role's url to the final address",
		}
	}

	var reply completion
	unreadable := json.Unmarshal(body, &reply) != nil
	var result Result
	switch {
	case response.StatusCode != http.StatusOK || reply.Error.Message != "":
		result = failureReport{
			status:     response.StatusCode,
			text:       cmp.Or(reply.Error.Message, response.Status),
			retryAfter: retryAfterHeader(response.Header.Get("Retry-After")),
		}.result(name, "set the role's api_key to a secret that holds a valid key")
	case unreadable || len(reply.Choices) == 0:
		result = Result{FailureClass: FailureOther, Reason: name + " did not answer with a chat completion: check the role's url"}
	default:
		result = reply.result(name)
		(&progress{call: call}).say(reply.Choices[0].Message.Content)
	}
	result.Usage = reply.usage(e.Model)
	return result
}

func (e endpoint) post(ctx context.Context, prompt string) (*http.Response, error) {
	message := map[string]any{"messages": []map[string]string{{"role": "user", "content": prompt}}}
	if e.Model != "" {
		message["model"] = e.Model
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address.String(), bytes.NewReader(encode(message)))
	if err != nil {
		return nil, fmt.Errorf("making the request: %w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	// A redirect would take the key and the prompt somewhere that the project never named.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request) //nolint:wrapcheck // Run words the error, from its cause.
}

type completion struct {
	Model   string
	Error   struct{ Message string }
	Choices []struct {
		Message      struct{ Content, Refusal string }
		FinishReason string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

func (c completion) result(name string) Result {
	switch choice := c.Choices[0]; {
	case choice.Message.Refusal != "", choice.FinishReason == "content_filter":
		return failureReport{class: FailureRefusal, text: choice.Message.Refusal}.result(name, "")
	case choice.FinishReason == "length":
		return Result{FailureClass: FailureOther, Reason: name + " cut the answer off at the model's limit: ask for a shorter one"}
	default:
		return answered(name, choice.Message.Content, false)
	}
}

func (c completion) usage(model string) Usage {
	usage := Usage{Model: cmp.Or(c.Model, model), Requests: 1}
	if counts := c.Usage; counts != nil {
		usage.add(Tokens{
			Input: counts.Prompt - counts.Details.Cached, CacheRead: counts.Details.Cached, Output: counts.Completion,
			Unsorted: counts.Total - counts.Prompt - counts.Completion,
		})
	}
	return usage
}
