package transport

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"sluice/engine/flow"
)

// Slack is an app in Slack.
type Slack struct{ URL, Token, SigningSecret string }

const (
	slackURL         = "https://slack.com/api"
	slackHeaderLimit = 150
	slackTextLimit   = 3000
	// Slack answers msg_blocks_too_long at about 13,000 characters of blocks, which it does not document.
	slackBlocksLimit = 12_000
	// slackLeastText leaves room for a label, a code block and the note that the text is cut.
	slackLeastText = 120
	// A channel takes a message a second, and chat.update 50 calls a minute.
	slackPostRest, slackUpdateRest = time.Second, 1200 * time.Millisecond
)

func slackEscape(_, r rune) string {
	switch r {
	case '&':
		return "&amp;"
	case '<':
		return "&lt;"
	case '>':
		return "&gt;"
	default:
		return string(r)
	}
}

func slackPlain(text string, limit int) object {
	return object{"type": "plain_text", "text": line(text, limit, slackEscape), "emoji": false}
}

// Without verbatim, Slack makes links of URLs and mentions of @here.
func slackMarkup(text string) object { return object{"type": "mrkdwn", "text": text, "verbatim": true} }

// slackBody keeps Slack from finding anything in the text that notifications show.
func slackBody(text string, blocks []object) object {
	return object{"text": line(text, slackTextLimit, slackEscape), "blocks": blocks, "parse": "none", "link_names": false}
}

// slackMessage cuts the longest texts of a notice until it fits as a whole.
func slackMessage(n Notice) object {
	limit := slackTextLimit
	blocks := slackBlocks(n, limit)
	for slackSize(blocks) > slackBlocksLimit && limit > slackLeastText {
		limit = limit * 9 / 10
		blocks = slackBlocks(n, limit)
	}
	return slackBody(n.Title, blocks)
}

// slackSize measures blocks as JSON. Slack does not say how it counts, so whatever is not ASCII counts as its \u escape.
func slackSize(blocks []object) (size int) {
	for _, r := range string(encode(object{"blocks": blocks})) {
		if r < utf8.RuneSelf {
			size++
		} else {
			size += len(`\u0000`) * utf16.RuneLen(r)
		}
	}
	return size
}

// slackBlocks gives each text of a notice up to limit characters.
func slackBlocks(n Notice, limit int) []object {
	blocks := []object{
		{"type": "header", "text": slackPlain(n.Title, slackHeaderLimit)},
		{"type": "section", "text": slackPlain(n.Status, limit)},
	}
	for _, part := range append(slices.Clip(n.Parts), Part{"Changes", n.Diff}) {
		if part.Text != "" {
			label := "*" + part.Label + "*\n"
			blocks = append(blocks, object{"type": "section", "text": slackMarkup(label + fenced("", part.Text, limit-length(label), slackEscape))})
		}
	}
	blocks = append(blocks, slackInputs(n.Fields)...)
	var buttons, footer []object
	for _, b := range n.Buttons {
		button := object{"type": "button", "text": slackPlain(b.label(), 75), "action_id": b.Choice, "value": b.value()}
		if style := map[flow.Choice]string{flow.Approve: "primary", flow.Reject: "danger"}[b.Choice]; style != "" {
			button["style"] = style
		}
		buttons = append(buttons, button)
	}
	if buttons != nil {
		blocks = append(blocks, object{"type": "actions", "elements": buttons})
	}
	if n.Link != "" {
		footer = append(footer, slackMarkup("<"+n.Link+"|Open in Sluice>"))
	}
	return append(blocks, object{"type": "context", "elements": append(footer, slackPlain(n.Footer, limit))})
}

var slackHints = map[string]string{
	"not_in_channel": "; invite the app to the channel", "channel_not_found": "; check its id, and invite the app to it",
	"invalid_auth": "; check the bot token", "missing_scope": "; give the app the scope chat:write",
}

func (s Slack) call(ctx context.Context, method string, body object) (place string, err error) {
	address := strings.TrimSuffix(cmp.Or(s.URL, slackURL), "/") + "/" + method
	a, err := call(ctx, http.MethodPost, address, http.Header{"Authorization": {"Bearer " + s.Token}}, encode(body))
	if err != nil {
		return "", err
	}
	if failure := a.failure(); failure != nil {
		return "", failure
	}
	var result struct {
		OK                 bool
		Error, Channel, TS string
	}
	switch err := json.Unmarshal(a.body, &result); {
	case err != nil:
		return "", errors.New("its answer is not one of Slack's")
	case result.OK:
		return result.Channel + "/" + result.TS, nil
	case result.Error == "message_not_found":
		return "", ErrGone
	}
	// These errors blame the one message, and not the app or its channel.
	ofMessage := []string{
		"invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long", "cant_update_message", "edit_window_closed",
	}
	return "", &Failure{
		Cause:      fmt.Sprintf("it answers %.80s%s", result.Error, slackHints[result.Error]),
		RetryAfter: seconds(a.header.Get("Retry-After")), OfMessage: slices.Contains(ofMessage, result.Error),
	}
}

// Post implements Chat. Slack cannot tell that it has had a message before.
func (s Slack) Post(ctx context.Context, channel, _ string, notice Notice) (Receipt, error) {
	body := slackMessage(notice)
	body["channel"] = channel
	body["mrkdwn"] = false
	body["unfurl_links"] = false
	body["unfurl_media"] = false
	place, err := s.call(ctx, "chat.postMessage", body)
	return Receipt{place, slackPostRest}, err
}

// Rewrite implements Chat.
func (s Slack) Rewrite(ctx context.Context, place string, notice Notice) (Receipt, error) {
	body := slackMessage(notice)
	body["channel"], body["ts"], _ = strings.Cut(place, "/")
	_, err := s.call(ctx, "chat.update", body)
	return Receipt{place, slackUpdateRest}, err
}

// Read implements Chat.
func (s Slack) Read(header http.Header, body []byte) (Click, error) {
	timestamp, signature := header.Get("X-Slack-Request-Timestamp"), header.Get("X-Slack-Signature")
	mac := hmac.New(sha256.New, []byte(s.SigningSecret))
	fmt.Fprintf(mac, "v0:%s:%s", timestamp, body)
	if s.SigningSecret == "" || !hmac.Equal([]byte(signature), fmt.Appendf(nil, "v0=%x", mac.Sum(nil))) {
		return Click{}, ErrSignature
	}
	var payload struct {
		Type          string
		Team, Channel struct{ ID string }
		User          struct {
			ID   string
			Team string `json:"team_id"`
		}
		Actions []struct{ Value string }
		State   slackState
	}
	click := Click{ID: signature}
	form, err := url.ParseQuery(string(body))
	isReadable := err == nil && json.Unmarshal([]byte(form.Get("payload")), &payload) == nil
	if isReadable && payload.Type == "block_actions" && len(payload.Actions) == 1 {
		// In a shared channel, the user's workspace is not the app's.
		click.User = cmp.Or(payload.User.Team, payload.Team.ID) + "/" + payload.User.ID
		click.Button = buttonOf(payload.Actions[0].Value)
		click.Outputs = payload.State.outputs()
		click.replyTo = [2]string{payload.Channel.ID, payload.User.ID}
	}
	return click, checkAge(timestamp)
}

// Acknowledge implements Chat. Slack shows nothing of the answer.
func (Slack) Acknowledge(Click, string) ([]byte, bool) { return nil, false }

// Tell implements Chat. It has no use for the click's response_url, so that no caller chooses where the server posts.
func (s Slack) Tell(ctx context.Context, click Click, verdict string) error {
	body := slackBody("Sluice has answered your click.", []object{{"type": "section", "text": slackPlain(verdict, slackTextLimit)}})
	body["channel"], body["user"] = click.replyTo[0], click.replyTo[1]
	_, err := s.call(ctx, "chat.postEphemeral", body)
	return err
}
