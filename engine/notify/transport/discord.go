package transport

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"sluice/engine/flow"
)

// Discord is an application in Discord, with its bot.
type Discord struct{ URL, Token, PublicKey string }

const (
	discordURL = "https://discord.com/api/v10"
	// A channel takes about five messages in five seconds.
	discordRest = time.Second

	discordContentLimit, discordTitleLimit, discordFieldLimit, discordDescriptionLimit, discordEmbedsLimit = 2000, 256, 1024, 4096, 6000
	// Our own shares of the last, which leave room for five parts and a diff.
	discordStatusShare, discordFooterShare, discordLeastShare = 600, 200, 200

	discordPing, discordComponent                = 1, 3
	discordPong, discordReply, discordReplySoon  = 1, 4, 5
	discordEphemeral                             = 64
	discordUnknownMessage, discordUnknownWebhook = 10008, 10015
)

// discordEscape is for text outside a code block. A backslash disarms markup, but not a mention or a bare address.
func discordEscape(before, r rune) string {
	text := string(r)
	if strings.ContainsRune("\\*_~`|<[]", r) || before == 0 && strings.ContainsRune(">#-", r) {
		text = `\` + text
	}
	if before == '@' || before == '<' || before == ':' && r == '/' || before == '.' && unicode.IsLetter(r) {
		text = zeroWidth + text
	}
	return text
}

func noMentions() object { return object{"parse": []string{}} }

// discordTakesLink reports whether a link may be an embed's url. Discord rejects the whole message over a host without a dot.
func discordTakesLink(link string) bool {
	address, err := url.Parse(link)
	return err == nil && strings.Contains(strings.Trim(address.Hostname(), "."), ".")
}

func discordMessage(n Notice) object {
	left := discordEmbedsLimit
	spend := func(text string) string {
		left -= length(text)
		return text
	}
	colour := map[Tone]int{Neutral: 0x868e96, Asking: 0xf59f00, Good: 0x2f9e44, Bad: 0xe03131}[n.Tone]
	first := object{
		"title":       spend(line(n.Title, discordTitleLimit, discordEscape)),
		"description": spend(line(n.Status, discordStatusShare, discordEscape)),
		"color":       colour,
	}
	footer := line(n.Footer, discordFooterShare, asItIs)
	if discordTakesLink(n.Link) {
		first["url"] = n.Link
	} else if n.Link != "" {
		footer += "\n" + n.Link
	}
	first["footer"] = object{"text": spend(footer)}
	fields, embeds := []object{}, []object{first}
	for i, part := range n.Parts {
		if part.Text != "" {
			name := spend(part.Label)
			limit := min(discordFieldLimit, left-(len(n.Parts)-i)*discordLeastShare)
			fields = append(fields, object{"name": name, "value": spend(fenced("", part.Text, limit, asItIs))})
		}
	}
	first["fields"] = fields
	if n.Diff != "" {
		title := spend("Changes")
		diff := fenced("diff", n.Diff, min(left, discordDescriptionLimit), asItIs)
		embeds = append(embeds, object{"title": title, "description": diff, "color": colour})
	}
	// A rewrite keeps the buttons unless it has an empty list of them.
	buttons, rows := []object{}, []object{}
	for _, b := range n.Buttons {
		style := map[flow.Choice]int{flow.Retry: 2, flow.Approve: 3, flow.Reject: 4}[b.Choice]
		buttons = append(buttons, object{"type": 2, "style": style, "label": b.label(), "custom_id": b.value()})
	}
	if len(buttons) > 0 {
		rows = append(rows, object{"type": 1, "components": buttons})
	}
	return object{"embeds": embeds, "components": rows, "allowed_mentions": noMentions()}
}

func (d Discord) call(ctx context.Context, method, path string, body object) (Receipt, error) {
	header := http.Header{"Authorization": {"Bot " + d.Token}, "User-Agent": {"DiscordBot (sluice, 1)"}}
	a, err := call(ctx, method, strings.TrimSuffix(cmp.Or(d.URL, discordURL), "/")+path, header, encode(body))
	if err != nil {
		return Receipt{}, err
	}
	var result struct {
		ID, Message string
		Channel     string      `json:"channel_id"`
		RetryAfter  json.Number `json:"retry_after"`
		Code        int
	}
	unreadable := json.Unmarshal(a.body, &result) != nil
	switch failure := a.failure(); {
	case failure != nil && result.Code == discordUnknownMessage:
		return Receipt{}, ErrGone
	case failure != nil && result.Code == discordUnknownWebhook:
		return Receipt{}, &Failure{Cause: "it has yet to take the answer to the click", RetryAfter: time.Second}
	case failure != nil:
		failure.OfMessage = failure.OfMessage || a.status == http.StatusBadRequest
		failure.RetryAfter = max(failure.RetryAfter, seconds(result.RetryAfter.String()))
		if result.Message != "" {
			failure.Cause += fmt.Sprintf(": %.200s", result.Message)
		}
		return Receipt{}, failure
	case unreadable || result.ID == "":
		return Receipt{}, errors.New("its answer is not one of Discord's")
	}
	receipt := Receipt{result.Channel + "/" + result.ID, discordRest}
	if a.header.Get("X-RateLimit-Remaining") == "0" {
		receipt.Rest = max(receipt.Rest, seconds(a.header.Get("X-RateLimit-Reset-After")))
	}
	return receipt, nil
}

// Post implements Chat. For a few minutes, Discord knows a message that it has had before by its nonce.
func (d Discord) Post(ctx context.Context, channel, name string, notice Notice) (Receipt, error) {
	body, sum := discordMessage(notice), sha256.Sum256([]byte(channel+"/"+name))
	body["nonce"], body["enforce_nonce"] = hex.EncodeToString(sum[:12]), true
	return d.call(ctx, http.MethodPost, "/channels/"+url.PathEscape(channel)+"/messages", body)
}

// Rewrite implements Chat.
func (d Discord) Rewrite(ctx context.Context, place string, notice Notice) (Receipt, error) {
	channel, id, _ := strings.Cut(place, "/")
	return d.call(ctx, http.MethodPatch, "/channels/"+url.PathEscape(channel)+"/messages/"+url.PathEscape(id), discordMessage(notice))
}

// Read implements Chat.
func (d Discord) Read(header http.Header, body []byte) (Click, error) {
	timestamp := header.Get("X-Signature-Timestamp")
	key, err := hex.DecodeString(d.PublicKey)
	if err != nil || len(key) != ed25519.PublicKeySize {
		return Click{}, ErrSignature
	}
	signature, err := hex.DecodeString(header.Get("X-Signature-Ed25519"))
	if err != nil || !ed25519.Verify(key, append([]byte(timestamp), body...), signature) {
		return Click{}, ErrSignature
	}
	type user struct{ ID string }
	var interaction struct {
		Type        int
		Token       string
		Application string `json:"application_id"`
		User        user
		Member      struct{ User user }
		Data        struct {
			CustomID   string `json:"custom_id"`
			Components discordForm
		}
	}
	click := Click{ID: hex.EncodeToString(signature)}
	if json.Unmarshal(body, &interaction) == nil && interaction.Type != discordPing {
		click.User = cmp.Or(interaction.Member.User.ID, interaction.User.ID)
		click.replyTo = [2]string{interaction.Application, interaction.Token}
	}
	if interaction.Type == discordComponent || interaction.Type == discordFormSubmit {
		click.Button = buttonOf(interaction.Data.CustomID)
		click.Outputs = interaction.Data.Components.outputs()
	}
	return click, checkAge(timestamp)
}

func discordVerdict(verdict string) object {
	return object{"content": line(verdict, discordContentLimit, discordEscape), "allowed_mentions": noMentions()}
}

// Acknowledge implements Chat.
func (Discord) Acknowledge(click Click, verdict string) ([]byte, bool) {
	switch data := discordVerdict(verdict); {
	case click.User == "":
		return encode(object{"type": discordPong}), true
	case verdict == "":
		return encode(object{"type": discordReplySoon, "data": object{"flags": discordEphemeral}}), false
	default:
		data["flags"] = discordEphemeral
		return encode(object{"type": discordReply, "data": data}), true
	}
}

// Tell implements Chat.
func (d Discord) Tell(ctx context.Context, click Click, verdict string) error {
	application, token := click.replyTo[0], click.replyTo[1]
	path := "/webhooks/" + url.PathEscape(application) + "/" + url.PathEscape(token) + "/messages/@original"
	_, err := d.call(ctx, http.MethodPatch, path, discordVerdict(verdict))
	return err
}
