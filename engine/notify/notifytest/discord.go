package notifytest

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

const discordApplication = "4040"

// Discord stands in for the API at URL, with one application whose bot is in every channel.
type Discord struct {
	service
	Token, PublicKey string
	key              ed25519.PrivateKey
	// nonces holds the id of the message that had each.
	nonces map[string]string
}

// NewDiscord starts a stand-in, which ends with the test.
func NewDiscord(t testing.TB) *Discord {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	d := &Discord{Token: rand.Text(), PublicKey: hex.EncodeToString(public), key: private, nonces: map[string]string{}}
	d.start(t, d.handle)
	return d
}

type discordBody struct {
	Content, Nonce string
	EnforceNonce   bool `json:"enforce_nonce"`
	Flags          int
	Mentions       struct{ Parse, Users, Roles []string } `json:"allowed_mentions"`
	Embeds         []struct {
		Title, Description, URL string
		Footer                  struct{ Text string }
		Fields                  []struct{ Name, Value string }
	}
	Components []struct {
		Type       int
		Components []struct {
			Type, Style int
			Label       string
			ID          string `json:"custom_id"`
		}
	}
}

var (
	discordEscaped = regexp.MustCompile(`\\.`)
	discordActive  = regexp.MustCompile(`@(everyone|here)|<[@#/:a-z]|://|\]\(|\w\.[a-z]{2}`)
	discordURL     = regexp.MustCompile(`^https?://[\w-]+(\.[\w-]+)+(:\d+)?/`)
	discordPath    = regexp.MustCompile(`^(POST|PATCH) /(channels|webhooks/` + discordApplication + `)/(\w+)/messages(?:/(@?\w+))?$`)
)

func (r *reading) discordText(name, text string, limit int) int {
	if text == "" {
		return 0
	}
	r.texts = append(r.texts, text)
	r.require(!discordActive.MatchString(discordEscaped.ReplaceAllString(r.outsideCode(text), " ")), name+" could mention or link")
	return r.sized(name, text, limit)
}

func readDiscord(body discordBody) (r reading) {
	mentions := body.Mentions
	r.require(mentions.Parse != nil && len(mentions.Parse)+len(mentions.Users)+len(mentions.Roles) == 0, "mentions are allowed")
	r.require(body.Content != "" || len(body.Embeds) > 0, "the message is empty")
	r.require(len(body.Embeds) <= 10 && len(body.Components) <= 5 && len(body.Nonce) <= 25,
		"there are too many embeds or rows, or the nonce is too long")
	r.discordText("content", body.Content, 2000)
	total := 0
	for _, embed := range body.Embeds {
		total += r.discordText("title", embed.Title, 256) + r.discordText("description", embed.Description, 4096)
		r.require(embed.URL == "" || discordURL.MatchString(embed.URL), "url is not a well formed URL")
		r.require(len(embed.Fields) <= 25, "there are over 25 fields")
		for _, field := range embed.Fields {
			r.require(field.Name != "" && field.Value != "", "a field is empty")
			total += r.discordText("name", field.Name, 256) + r.discordText("value", field.Value, 1024)
		}
		// A footer is plain text.
		r.texts = append(r.texts, embed.Footer.Text, embed.URL)
		if embed.Footer.Text != "" {
			total += r.sized("footer", embed.Footer.Text, 2048)
		}
	}
	r.require(total <= 6000, "the embeds have over 6000 characters")
	for _, row := range body.Components {
		r.require(row.Type == 1 && len(row.Components) > 0 && len(row.Components) <= 5, "a row has no buttons, or over 5")
		for _, button := range row.Components {
			r.require(button.Type == 2 && button.Style >= 1 && button.Style <= 4, "a component is no button")
			r.sized("label", button.Label, 80)
			r.sized("custom_id", button.ID, 100)
			r.button(button.Label, button.ID)
		}
	}
	return r
}

func (d *Discord) handle(w http.ResponseWriter, request *http.Request, data []byte) {
	refuse := func(status, code int, message string) { respond(w, status, object{"code": code, "message": message}) }
	var body discordBody
	path := discordPath.FindStringSubmatch(request.Method + " " + request.URL.Path)
	switch {
	case path == nil || json.Unmarshal(data, &body) != nil:
		refuse(http.StatusNotFound, 0, "404: Not Found")
		return
	case !strings.HasPrefix(request.UserAgent(), "DiscordBot ("):
		refuse(http.StatusForbidden, 0, "403: Forbidden")
		return
	case path[2] == "channels" && request.Header.Get("Authorization") != "Bot "+d.Token:
		refuse(http.StatusUnauthorized, 0, "401: Unauthorized")
		return
	}
	isNew := path[1] == http.MethodPost
	channel := path[3]
	id := path[4]
	if isNew && body.EnforceNonce {
		id = d.nonces[body.Nonce]
	}
	r, earlier := readDiscord(body), d.find(channel, id)
	switch wait := d.throttle(channel, 5, 5*time.Second, time.Millisecond); {
	case wait > 0:
		w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
		respond(w, http.StatusTooManyRequests, object{"message": "You are being rate limited.", "retry_after": wait.Seconds(), "global": false})
		return
	case r.faults != nil:
		d.t.Errorf("Discord is sent a bad message: %q: %.2000s", r.faults, data)
		refuse(http.StatusBadRequest, 50035, "Invalid Form Body")
		return
	case isNew && earlier == nil:
		id = fmt.Sprint(9000 + len(d.messages))
		d.nonces[body.Nonce] = id
		d.messages = append(d.messages, Message{ID: id, Channel: channel, Text: r.text(), Buttons: r.buttons})
	case isNew:
	case earlier == nil && id == "@original":
		refuse(http.StatusNotFound, 10015, "Unknown Webhook")
		return
	case earlier == nil:
		refuse(http.StatusNotFound, 10008, "Unknown Message")
		return
	default:
		earlier.Text = r.text()
		earlier.Rewrites++
		// An edit that has no components keeps the old buttons.
		if body.Components != nil {
			earlier.Buttons = r.buttons
		}
	}
	respond(w, http.StatusOK, object{"id": id, "channel_id": channel})
}

func (d *Discord) sign(interaction object, at time.Time) Call {
	interaction["id"] = rand.Text()
	interaction["token"] = rand.Text()
	interaction["application_id"] = discordApplication
	body, timestamp := encode(interaction), fmt.Sprint(at.Unix())
	signature := ed25519.Sign(d.key, []byte(timestamp+body))
	return Call{Path: "/api/v1/chat/discord", Body: body, Header: http.Header{
		"Content-Type":          {"application/json"},
		"X-Signature-Timestamp": {timestamp},
		"X-Signature-Ed25519":   {hex.EncodeToString(signature)},
	}}
}

// Ping returns the call with which Discord checks an address.
func (d *Discord) Ping() Call {
	return d.sign(object{"type": 1, "user": object{"id": "1"}}, time.Now())
}

// Press returns the call that Discord makes when a user presses a message's button at a time.
func (d *Discord) Press(m Message, label, user string, at time.Time) Call {
	d.t.Helper()
	if m.Buttons[label] == "" {
		d.t.Fatalf("the message has no button %s: %v", label, m)
	}
	return d.sign(object{
		"type": 3, "channel_id": m.Channel, "message": object{"id": m.ID}, "member": object{"user": object{"id": user}},
		"data": object{"component_type": 2, "custom_id": m.Buttons[label]},
	}, at)
}

// Send makes a call of the server at a URL, and returns the status of its answer. A reply in that becomes a message.
func (d *Discord) Send(server string, call Call) int {
	d.t.Helper()
	status, data := d.click(server, call)
	var asked struct {
		Type   int
		Token  string
		Member struct{ User struct{ ID string } }
	}
	var answer struct {
		Type int
		Data discordBody
	}
	if status != http.StatusOK {
		return status
	}
	if json.Unmarshal([]byte(call.Body), &asked) != nil || json.Unmarshal(data, &answer) != nil {
		d.t.Fatalf("the answer is no interaction response: %s", data)
	}
	const pong, reply, replySoon, ephemeral = 1, 4, 5, 64
	var r reading
	if answer.Type == reply {
		r = readDiscord(answer.Data)
	}
	if asked.Type == 1 {
		r.require(answer.Type == pong, "a ping gets no pong")
	} else {
		r.require((answer.Type == reply || answer.Type == replySoon) && answer.Data.Flags&ephemeral != 0, "the reply is not for the user alone")
		d.change(func() {
			d.messages = append(d.messages, Message{ID: "@original", Channel: asked.Token, Text: r.text(), OnlyFor: asked.Member.User.ID})
		})
	}
	if r.faults != nil {
		d.t.Errorf("Discord gets a bad answer: %q: %s", r.faults, data)
	}
	return status
}

// Click presses a button now, and expects the server at a URL to acknowledge that.
func (d *Discord) Click(server string, m Message, label, user string) {
	d.t.Helper()
	if status := d.Send(server, d.Press(m, label, user, time.Now())); status != http.StatusOK {
		d.t.Fatalf("the click is answered with %d", status)
	}
}

// Fill presses a button, expects a form in answer, and submits it with some values.
func (d *Discord) Fill(server string, m Message, label, user string, typed map[string]string) {
	d.t.Helper()
	const modal, labelType, menuType, textType = 9, 18, 3, 4
	var answer struct {
		Type int
		Data struct {
			ID         string `json:"custom_id"`
			Title      string
			Components []struct {
				Type      int
				Label     string
				Component struct {
					Type, Style int
					ID          string `json:"custom_id"`
					Options     []struct{ Label, Value string }
				}
			}
		}
	}
	_, data := d.click(server, d.Press(m, label, user, time.Now()))
	if json.Unmarshal(data, &answer) != nil || answer.Type != modal {
		d.t.Fatalf("the answer is no form: %s", data)
	}
	var r reading
	r.sized("custom_id", answer.Data.ID, 100)
	r.sized("title", answer.Data.Title, 45)
	r.require(len(answer.Data.Components) > 0 && len(answer.Data.Components) <= 5, "the form has no fields, or over 5")
	var filled []object
	for _, field := range answer.Data.Components {
		input := field.Component
		r.sized("label", field.Label, 45)
		r.sized("custom_id", input.ID, 100)
		isMenu := input.Type == menuType && len(input.Options) > 0 && len(input.Options) <= 25
		r.require(field.Type == labelType && (isMenu || input.Type == textType && input.Style > 0), "a field is no menu and no text")
		component := object{"type": input.Type, "custom_id": input.ID, "value": typed[input.ID]}
		if isMenu {
			component = object{"type": input.Type, "custom_id": input.ID, "values": []string{typed[input.ID]}}
		}
		filled = append(filled, object{"type": labelType, "component": component})
	}
	if r.faults != nil {
		d.t.Errorf("Discord gets a bad form: %q: %s", r.faults, data)
	}
	submitted := object{"custom_id": answer.Data.ID, "components": filled}
	call := d.sign(object{"type": 5, "member": object{"user": object{"id": user}}, "data": submitted}, time.Now())
	if status := d.Send(server, call); status != http.StatusOK {
		d.t.Fatalf("the form is answered with %d", status)
	}
}
