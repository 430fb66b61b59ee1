package notifytest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// SlackTeam is the workspace of the Slack stand-in.
const SlackTeam = "T0TEAM"

// Slack stands in for the Web API at URL, with one app that is in every channel.
type Slack struct {
	service
	Token, SigningSecret string
}

// NewSlack starts a stand-in, which ends with the test.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{Token: "xoxb-" + rand.Text(), SigningSecret: strings.ToLower(rand.Text())}
	s.start(t, s.handle)
	return s
}

type slackText struct {
	Type, Text string
	Verbatim   bool
}

type slackInput struct {
	ID          string     `json:"block_id,omitempty"`
	Label, Hint *slackText `json:",omitempty"`
	Element     *struct {
		Type    string
		Action  string `json:"action_id"`
		Options []struct {
			Text  slackText
			Value string
		}
	} `json:",omitempty"`
}

func (r *reading) slackInput(input slackInput) {
	if input.Label == nil || input.Element == nil {
		r.require(false, "an input has no label, or no element")
		return
	}
	r.sized("block_id", input.ID, 255)
	r.slackText("label", *input.Label, 2000)
	if input.Hint != nil {
		r.slackText("hint", *input.Hint, 2000)
	}
	var menu []string
	for _, option := range input.Element.Options {
		r.slackText("option", option.Text, 75)
		r.sized("value", option.Value, 150)
		menu = append(menu, option.Value)
	}
	isMenu := input.Element.Type == "static_select" && len(menu) > 0 && len(menu) <= 100
	r.require(isMenu || input.Element.Type == "plain_text_input", "an input is no menu and no line of text")
	r.input(input.ID+"/"+input.Element.Action, menu)
}

type slackBody struct {
	Channel, TS, User, Text, Parse string
	LinkNames                      bool `json:"link_names"`
	Blocks                         []struct {
		Type     string
		Text     slackText
		Elements []json.RawMessage
		slackInput
	}
}

var (
	slackEntity = regexp.MustCompile(`&(amp|lt|gt);`)
	// The one link that a message may have.
	slackOwnLink = regexp.MustCompile(`^<https?://[^/<>|]+/((runs|inbox)/[\w-]+|workflows)\|Open in Sluice>$`)
)

func (r *reading) slackText(name string, text slackText, limit int) {
	r.sized(name, text.Text, limit)
	r.require(text.Type == "plain_text" || text.Type == "mrkdwn" && text.Verbatim, name+" lets Slack look for links and mentions")
	isEscaped := !strings.ContainsAny(slackEntity.ReplaceAllString(text.Text, ""), "&<>")
	isOwnLink := name == "context" && slackOwnLink.MatchString(text.Text)
	r.require(isEscaped || isOwnLink, name+" is not escaped")
	r.texts = append(r.texts, text.Text)
	if text.Type == "mrkdwn" {
		r.outsideCode(text.Text)
	}
}

func readSlack(body slackBody) (r reading) {
	r.slackText("text", slackText{Type: "plain_text", Text: body.Text}, 4000)
	r.require(body.Parse == "none" && !body.LinkNames, "text lets Slack look for links and mentions")
	r.require(len(body.Blocks) <= 50, "there are over 50 blocks")
	r.require(len(encode(object{"blocks": body.Blocks})) <= 13_000, "the blocks together are too long")
	for _, block := range body.Blocks {
		switch block.Type {
		case "header":
			r.require(block.Text.Type == "plain_text", "a header is not plain text")
			r.slackText("header", block.Text, 150)
		case "section":
			r.slackText("section", block.Text, 3000)
		case "context":
			r.require(len(block.Elements) > 0 && len(block.Elements) <= 10, "a context has no elements, or over 10")
			for _, element := range block.Elements {
				var text slackText
				r.require(json.Unmarshal(element, &text) == nil, "a context holds something other than text")
				r.slackText("context", text, 3000)
			}
		case "input":
			r.slackInput(block.slackInput)
		case "actions":
			r.slackButtons(block.Elements)
		default:
			r.require(false, "there is no block of type "+block.Type)
		}
	}
	return r
}

func (r *reading) slackButtons(elements []json.RawMessage) {
	r.require(len(elements) > 0 && len(elements) <= 25, "actions has no elements, or over 25")
	actions := map[string]bool{}
	for _, element := range elements {
		var button struct {
			Type, Value, Style string
			Action             string `json:"action_id"`
			Text               slackText
		}
		err := json.Unmarshal(element, &button)
		r.require(err == nil && button.Type == "button" && button.Text.Type == "plain_text", "an element is no button")
		r.require(button.Style == "" || button.Style == "primary" || button.Style == "danger", "there is no style "+button.Style)
		r.require(!actions[button.Action], "two buttons have one action_id")
		r.sized("label", button.Text.Text, 75)
		r.sized("value", button.Value, 2000)
		r.sized("action_id", button.Action, 255)
		r.button(button.Text.Text, button.Value)
		actions[button.Action] = true
	}
}

func (s *Slack) handle(w http.ResponseWriter, request *http.Request, data []byte) {
	refuse := func(code string) { respond(w, http.StatusOK, object{"ok": false, "error": code}) }
	var body slackBody
	if request.Header.Get("Authorization") != "Bearer "+s.Token {
		refuse("invalid_auth")
		return
	}
	if json.Unmarshal(data, &body) != nil {
		refuse("invalid_json")
		return
	}
	var wait time.Duration
	method := request.URL.Path
	switch method {
	case "/chat.postMessage":
		wait = s.throttle(body.Channel, 1, time.Second, time.Second)
	case "/chat.update":
		wait = s.throttle(method, 50, time.Minute, time.Second)
	case "/chat.postEphemeral":
		wait = s.throttle(method, 100, time.Minute, time.Second)
	default:
		refuse("unknown_method")
		return
	}
	r, earlier := readSlack(body), s.find(body.Channel, body.TS)
	switch {
	case wait > 0:
		w.Header().Set("Retry-After", fmt.Sprint(wait.Seconds()))
		respond(w, http.StatusTooManyRequests, object{"ok": false, "error": "ratelimited"})
	case r.faults != nil:
		s.t.Errorf("Slack is sent a bad message: %q: %.2000s", r.faults, data)
		refuse("invalid_blocks")
	case body.Channel == "":
		refuse("channel_not_found")
	case method == "/chat.update" && earlier == nil:
		refuse("message_not_found")
	case method == "/chat.update":
		earlier.Text = r.text()
		earlier.Buttons = r.buttons
		earlier.Inputs = r.inputs
		earlier.Rewrites++
		respond(w, http.StatusOK, object{"ok": true, "channel": body.Channel, "ts": body.TS})
	default:
		id := fmt.Sprintf("%d.%06d", time.Now().Unix(), len(s.messages))
		m := Message{ID: id, Channel: body.Channel, Text: r.text(), Buttons: r.buttons, Inputs: r.inputs, OnlyFor: body.User}
		s.messages = append(s.messages, m)
		respond(w, http.StatusOK, object{"ok": true, "channel": m.Channel, "ts": m.ID})
	}
}

// Press returns the call that Slack makes when a user presses a message's button at a time. user is U123 in SlackTeam, or T456/U123.
func (s *Slack) Press(m Message, label, user string, at time.Time) Call {
	s.t.Helper()
	return s.press(m, label, user, at, nil)
}

// slackState is what a message's inputs hold once some values have been typed or chosen.
func slackState(m Message, typed map[string]string) object {
	values := object{}
	for name, menu := range m.Inputs {
		block, action, _ := strings.Cut(name, "/")
		value, isTyped := typed[block]
		switch {
		case !isTyped:
			values[block] = object{action: object{"value": nil, "selected_option": nil}}
		case menu != nil:
			values[block] = object{action: object{"type": "static_select", "selected_option": object{"value": value}}}
		default:
			values[block] = object{action: object{"type": "plain_text_input", "value": value}}
		}
	}
	return object{"values": values}
}

func (s *Slack) press(m Message, label, user string, at time.Time, typed map[string]string) Call {
	s.t.Helper()
	if m.Buttons[label] == "" {
		s.t.Fatalf("the message has no button %s: %v", label, m)
	}
	team, id, isGuest := strings.Cut(user, "/")
	if !isGuest {
		team, id = SlackTeam, user
	}
	body := url.Values{"payload": {encode(object{
		"type": "block_actions", "trigger_id": rand.Text(), "response_url": s.URL + "/response",
		"team": object{"id": SlackTeam}, "user": object{"id": id, "team_id": team}, "channel": object{"id": m.Channel},
		"container": object{"type": "message", "message_ts": m.ID, "channel_id": m.Channel},
		"actions":   []object{{"type": "button", "action_id": strings.ToLower(label), "value": m.Buttons[label]}},
		"state":     slackState(m, typed),
	})}}.Encode()
	mac := hmac.New(sha256.New, []byte(s.SigningSecret))
	fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), body)
	return Call{Path: "/api/v1/chat/slack", Body: body, Header: http.Header{
		"Content-Type":              {"application/x-www-form-urlencoded"},
		"X-Slack-Request-Timestamp": {fmt.Sprint(at.Unix())},
		"X-Slack-Signature":         {fmt.Sprintf("v0=%x", mac.Sum(nil))},
	}}
}

// Send makes a call of the server at a URL, and returns the status of its answer.
func (s *Slack) Send(server string, call Call) int {
	s.t.Helper()
	status, _ := s.click(server, call)
	return status
}

// Click presses a button now, and expects the server at a URL to acknowledge that. What the user is told becomes a message.
func (s *Slack) Click(server string, m Message, label, user string) {
	s.t.Helper()
	if status := s.Send(server, s.Press(m, label, user, time.Now())); status != http.StatusOK {
		s.t.Fatalf("the click is answered with %d", status)
	}
}

// Fill fills in a message's inputs, and presses a button.
func (s *Slack) Fill(server string, m Message, label, user string, typed map[string]string) {
	s.t.Helper()
	if status := s.Send(server, s.press(m, label, user, time.Now(), typed)); status != http.StatusOK {
		s.t.Fatalf("the click is answered with %d", status)
	}
}
