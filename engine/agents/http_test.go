package agents

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestHTTPSendsOnePrompt(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"model": "m-2026-01-01", "choices": [{"message": {"content": %q}}],
			"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120, "prompt_tokens_details": {"cached_tokens": 40}}}`,
			fmt.Sprintf("%s %v %s", r.URL, r.Header["Authorization"], body))
	})
	for key, header := range map[string]string{"": "[]", "key": "[Bearer key]"} {
		site := newSite(t)
		result := site.run(Settings{Runtime: "http", URL: url + "/v1/?version=1", Key: key, Model: "m"}, Call{Prompt: "Hello"})
		wantAnswer(t, result, "/v1/chat/completions?version=1 "+header+` {"messages":[{"content":"Hello","role":"user"}],"model":"m"}`)
		wantTokens(t, result.Usage, Tokens{Input: 60, Output: 20, CacheRead: 40})
		if result.Usage.Model != "m-2026-01-01" || site.story() != result.Answer {
			t.Errorf("got %+v after %q", result.Usage, site.story())
		}
	}
}

func TestHTTPTroubles(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for _, c := range []struct {
		status  int
		body    string
		trouble FailureClass
		reason  string
	}{
		{401, `{"error": {"message": "Wrong."}}`, FailureSignIn, "(Wrong): set the role's api_key"},
		{429, "", FailureQuota, "429"},
		{500, "<html>", FailureOther, "500"},
		{307, "", FailureOther, "redirect"},
		{200, "<html>", FailureOther, "not answer with a chat completion"},
		{200, `{"choices": [{"message": {"content": null}}]}`, FailureOther, "without an answer"},
		{200, `{"choices": [{"message": {"refusal": "No."}}]}`, FailureRefusal, "(No)"},
		{200, `{"choices": [{"message": {"content": "Half"}, "finish_reason": "length"}]}`, FailureOther, "cut the answer off"},
		{200, strings.Repeat(" ", maxEvent+1), FailureOther, "more than 1 MB"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.Header().Set("Retry-After", "120")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		result := newSite(t).run(Settings{Runtime: "http", URL: url, Key: "key"}, Call{})
		if wantTrouble(t, result, c.trouble, c.reason); (result.RetryAfter == 2*time.Minute) != (c.trouble == FailureQuota) || result.Usage.Tokens != nil {
			t.Errorf("got %+v", result)
		}
	}
}
