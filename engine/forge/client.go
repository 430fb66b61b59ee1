package forge

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"
)

// clients holds one HTTP client for each token on each site, since that is what a forge counts requests by.
var clients = struct {
	sync.Mutex
	byToken map[[sha256.Size]byte]keptClient
}{byToken: map[[sha256.Size]byte]keptClient{}}

type keptClient struct {
	*http.Client
	usedAt time.Time
}

// clientFor returns the process's client for a token, which knows its rate limit and the answers that it has had.
func clientFor(site, token string) *http.Client {
	clients.Lock()
	defer clients.Unlock()
	// A token that has been replaced is never asked for again.
	maps.DeleteFunc(clients.byToken, func(_ [sha256.Size]byte, kept keptClient) bool { return time.Since(kept.usedAt) > longestWait })
	key := sha256.Sum256([]byte(site + "\x00" + token))
	client := clients.byToken[key].Client
	if client == nil {
		client = &http.Client{Timeout: CallTimeout, Transport: &conditional{next: &rateLimiter{next: guardedTransport{}}}}
	}
	clients.byToken[key] = keptClient{Client: client, usedAt: time.Now()}
	return client
}

// guardedTransport follows no redirect, which could take the token elsewhere, and limits the size of an answer.
type guardedTransport struct{}

func (guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err //nolint:wrapcheck // The HTTP client adds the method and the address.
	}
	if response.StatusCode/100 == 3 && response.StatusCode != http.StatusNotModified {
		_ = response.Body.Close() // Nothing in it is wanted.
		const moved = "the forge redirects to %.200q; if it or the repository has moved, change the project file"
		return nil, fmt.Errorf(moved, response.Header.Get("Location"))
	}
	response.Body = http.MaxBytesReader(nil, response.Body, longestAnswer)
	return response, nil
}
