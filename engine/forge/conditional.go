package forge

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// mostRemembered bounds the answers that are kept for one token, in bytes. The 20 longest pages of pull requests fit.
const mostRemembered = 32 << 20

// conditional asks whether an answer has changed, instead of asking for it again. GitHub counts no such request against a token.
// It always asks: an HTTP cache would serve GitHub's answers for a minute, and so miss a push.
type conditional struct {
	next http.RoundTripper

	mutex   sync.Mutex
	answers map[string]rememberedAnswer
	size    int
}

type rememberedAnswer struct {
	header http.Header
	body   []byte
}

func (c *conditional) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return c.next.RoundTrip(request) //nolint:wrapcheck // The HTTP client adds the method and the address.
	}
	address := request.URL.String()
	c.mutex.Lock()
	last, isKnown := c.answers[address]
	c.mutex.Unlock()
	if isKnown {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", last.header.Get("ETag"))
	}
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err //nolint:wrapcheck // The HTTP client adds the method and the address.
	}
	isUnchanged := isKnown && response.StatusCode == http.StatusNotModified
	isTagged := response.StatusCode == http.StatusOK && response.Header.Get("ETag") != ""
	if !isUnchanged && !isTagged {
		return response, nil
	}

	defer response.Body.Close()
	if !isUnchanged {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, fmt.Errorf("reading the forge's answer: %w", err)
		}
		last = rememberedAnswer{header: response.Header, body: body}
		c.remember(address, last)
	}
	whole := *response
	whole.StatusCode = http.StatusOK
	whole.Status = "200 OK"
	whole.Header = last.header.Clone()
	whole.Body = io.NopCloser(bytes.NewReader(last.body))
	whole.ContentLength = int64(len(last.body))
	return &whole, nil
}

func (c *conditional) remember(address string, answer rememberedAnswer) {
	// An answer's headers and address take room too, however short its body is.
	const overhead = 4 << 10
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if old, found := c.answers[address]; found {
		c.size -= len(old.body) + overhead
	}
	// Starting afresh costs one plain request for each answer that is still in use.
	if c.answers == nil || c.size+len(answer.body) > mostRemembered {
		c.answers = map[string]rememberedAnswer{}
		c.size = 0
	}
	c.answers[address] = answer
	c.size += len(answer.body) + overhead
}
