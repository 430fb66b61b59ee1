// Package scripted is a stand-in for a model's API, for tests that drive real coding agents.
// It speaks the streaming formats of Anthropic, Gemini and OpenAI (responses and chat), and plays a script.
package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Scene is what the model does with one kind of prompt.
type Scene struct {
	// When is a text that the prompt must hold. The first scene that matches is played.
	When string
	// Tools are called one by one, whatever each returns, and then Answer is given.
	Tools  []Tool
	Answer string
	// Status, if set, fails every request instead, with RetryAfter in seconds.
	Status, RetryAfter int
}

// Tool writes Content to the file Write, or runs the command Run, with whichever tool the agent has for that.
type Tool struct{ Write, Content, Run string }

// What every reply costs.
const (
	InputTokens  = 60
	CachedTokens = 40
	OutputTokens = 20
)

// Model is an http.Handler. It keeps no conversation: a request holds the results of the tools called so far.
type Model struct {
	// Key is what a request must carry.
	Key    string
	Scenes []Scene

	lock     sync.Mutex
	requests []string
}

// Requests returns the bodies received so far.
func (m *Model) Requests() []string {
	m.lock.Lock()
	defer m.lock.Unlock()
	return slices.Clone(m.requests)
}

type object = map[string]any

// reply is one turn of the model: a tool call, or else an answer.
type reply struct {
	id      string
	tool    *Tool
	answer  string
	request string
}

// format is one provider's API.
type format struct {
	// route ends the path of its requests, and result is what a request holds once for each tool's result.
	route, result string
	events        func(reply) []object
}

var formats = []format{anthropic, gemini, responses, chat}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	index := slices.IndexFunc(formats, func(f format) bool { return strings.HasSuffix(r.URL.Path, f.route) })
	body, err := io.ReadAll(r.Body)
	if index < 0 || err != nil || r.Method != http.MethodPost {
		fail(w, http.StatusNotFound)
		return
	}
	request := string(body)
	format := formats[index]
	m.lock.Lock()
	m.requests = append(m.requests, request)
	id := strconv.Itoa(len(m.requests))
	m.lock.Unlock()

	scene := m.sceneFor(r.Header, request)
	if scene.Status != 0 {
		if scene.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(scene.RetryAfter))
		}
		fail(w, scene.Status)
		return
	}
	next := reply{id: id, answer: scene.Answer, request: request}
	if done := strings.Count(request, format.result); done < len(scene.Tools) {
		next.tool = &scene.Tools[done]
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range format.events(next) {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
	if format.route == chat.route {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func (m *Model) sceneFor(header http.Header, request string) Scene {
	keys := []string{header.Get("X-Api-Key"), header.Get("X-Goog-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer ")}
	if !slices.Contains(keys, m.Key) {
		return Scene{Status: http.StatusUnauthorized}
	}
	for _, scene := range m.Scenes {
		if quoted := encode(scene.When); strings.Contains(request, quoted[1:len(quoted)-1]) {
			return scene
		}
	}
	return Scene{Status: http.StatusBadRequest}
}

// fail answers in a shape that all four clients read.
func fail(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	messages := map[int]string{http.StatusUnauthorized: "Invalid API key", http.StatusTooManyRequests: "Rate limit exceeded"}
	fmt.Fprint(w, encode(object{
		"type":  "error",
		"error": object{"code": status, "type": "scripted", "message": cmp.Or(messages[status], "The script has no answer to this")},
	}))
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
