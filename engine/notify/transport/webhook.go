package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Webhook is a URL that takes events, signed as Standard Webhooks has it.
type Webhook struct {
	url    string
	signer *standardwebhooks.Webhook
}

// Standard Webhooks asks for a key of 24 bytes or more, which is this long in base64.
const shortestKey = 32

// NewWebhook refuses a secret that a receiver's library would not read, or that could be guessed.
func NewWebhook(url, secret string) (*Webhook, error) {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil || len(strings.TrimPrefix(secret, "whsec_")) < shortestKey {
		return nil, errors.New("is not whsec_ followed by at least 24 bytes in base64")
	}
	return &Webhook{url, signer}, nil
}

// Send delivers an event. id is the same whenever it is the same event.
func (w *Webhook) Send(ctx context.Context, id string, body []byte) error {
	now := time.Now()
	signature, err := w.signer.Sign(id, now, body)
	if err != nil {
		return fmt.Errorf("signing the event: %w", err)
	}
	header := http.Header{"User-Agent": {"Sluice"}}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	a, err := call(ctx, http.MethodPost, w.url, header, body)
	if err != nil {
		return err
	}
	if failure := a.failure(); failure != nil {
		return failure
	}
	return nil
}
