package triggers

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"unicode/utf8"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Delivery is a request as it arrived.
type Delivery struct {
	Header http.Header
	Body   []byte
}

// Proven is a delivery whose signature holds.
type Proven struct {
	Delivery
	// ID is the same for every try of one delivery.
	ID    string
	event string
}

// Verify reports whether a delivery is signed with a secret, in the way of GitHub, Gitea, GitLab or Standard Webhooks.
func (d Delivery) Verify(secret string) (Proven, bool) {
	get := d.Header.Get
	sign := func(data []byte) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(data)
		return hex.EncodeToString(mac.Sum(nil))
	}
	has := func(header, want string) bool {
		got, wanted := sha256.Sum256([]byte(get(header))), sha256.Sum256([]byte(want))
		return hmac.Equal(got[:], wanted[:])
	}
	var id, event string
	switch hook, err := standard.NewWebhook(secret); {
	case secret == "":
		return Proven{}, false
	case err == nil && hook.Verify(d.Body, d.Header) == nil:
		id, event = get(standard.HeaderWebhookID), get("X-Gitlab-Event")
	case has("X-Gitea-Signature", sign(d.payload())): // Of a form, Gitea signs the field and GitHub the whole.
		id, event = get("X-Gitea-Delivery"), get("X-Gitea-Event")
	case has("X-Hub-Signature-256", "sha256="+sign(d.Body)):
		id, event = get("X-GitHub-Delivery"), get("X-GitHub-Event")
	case has("X-Gitlab-Token", secret):
		id, event = get("Idempotency-Key"), get("X-Gitlab-Event")
	default:
		return Proven{}, false
	}
	return Proven{d, fmt.Sprintf("%.16x", sha256.Sum256([]byte(cmp.Or(id, string(d.Body))))), event}, true
}

// payload returns the body, or the field that GitHub and Gitea can send it in. Curl labels all that it posts as a form.
func (d Delivery) payload() []byte {
	kind, _, _ := mime.ParseMediaType(d.Header.Get("Content-Type"))
	if field, found := bytes.CutPrefix(d.Body, []byte("payload=")); found && kind == "application/x-www-form-urlencoded" {
		if text, err := url.QueryUnescape(string(field)); err == nil {
			return []byte(text)
		}
	}
	return d.Body
}

// Read returns the event and the payload, which is a JSON object.
func (p Proven) Read() (event string, payload map[string]any, err error) {
	text, err := yamldoc.ToText(p.payload())
	if err != nil || !utf8.ValidString(text) {
		return p.event, nil, errors.New("the payload is not UTF-8 text")
	}
	value, err := expr.ParseJSON([]byte(cmp.Or(text, "{}")))
	payload, isObject := value.(map[string]any)
	if err != nil || !isObject {
		return p.event, nil, fmt.Errorf("the payload is not a JSON object: %w", cmp.Or(err, errors.New("it is another kind of value")))
	}
	kind, _ := payload["type"].(string)
	return cmp.Or(p.event, kind), payload, nil
}
