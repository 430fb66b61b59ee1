package egress

import (
	"crypto/subtle"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// relay passes an agent's requests to its model, and puts the real keys in place of their placeholders.
type relay struct {
	model *url.URL
	route route
	keys  []Key
}

// Key is a credential that stays outside the sandbox. The step sends Placeholder in Header, and the model gets Value there.
type Key struct{ Header, Placeholder, Value string }

// Relay returns an address in the step's own network that stands for a model's base URL.
func (p *Proxy) Relay(baseURL string, keys []Key) (string, error) {
	return p.addRelay(fmt.Sprintf("127.0.0.1:%d", Port), baseURL, keys)
}

// RelayOnHost is Relay for a step in the machine's own network.
// Other users can connect to that address, but a request needs a placeholder, which only the step has.
func (p *Proxy) RelayOnHost(baseURL string, keys []Key) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("opening a port for the model's requests: %w", err)
	}
	p.serveHTTP(listener, p.relayToModel)
	return p.addRelay(listener.Addr().String(), baseURL, keys)
}

func (p *Proxy) addRelay(address, baseURL string, keys []Key) (string, error) {
	host, err := hostOfURL(baseURL)
	if err != nil {
		return "", fmt.Errorf("the model's base URL: %w", err)
	}
	model, _ := url.Parse(baseURL) // hostOfURL has parsed it.
	p.lock.Lock()
	defer p.lock.Unlock()
	p.relays = append(p.relays, relay{model: model, route: route{host: host, reach: anyAddress}, keys: keys})
	// Some clients treat paths in their own ways, so the path stays as it is. The placeholder tells the relays apart.
	return (&url.URL{Scheme: "http", Host: address, Path: model.Path, RawQuery: model.RawQuery}).String(), nil
}

func (p *Proxy) relayToModel(w http.ResponseWriter, r *http.Request) {
	p.lock.Lock()
	relays := slices.Clone(p.relays)
	p.lock.Unlock()
	for _, relay := range relays {
		headers := relay.realKeys(r.Header)
		if len(headers) == 0 {
			continue
		}
		if !relay.covers(r) {
			http.Error(w, "sluice: this request is not for the model's API", http.StatusForbidden)
			return
		}
		p.pass(w, r, relay.route, func(out *http.Request) {
			out.URL.Scheme = relay.model.Scheme
			out.URL.Host = relay.model.Host
			out.Host = ""
			maps.Copy(out.Header, headers)
		})
		return
	}
	http.Error(w, "sluice: the request does not have the key that the agent was given", http.StatusUnauthorized)
}

// realKeys returns the headers of a request that hold a placeholder, with the real keys in them.
func (r relay) realKeys(sent http.Header) http.Header {
	headers := http.Header{}
	for _, key := range r.keys {
		given := strings.TrimPrefix(sent.Get(key.Header), "Bearer ")
		if subtle.ConstantTimeCompare([]byte(given), []byte(key.Placeholder)) == 1 {
			headers.Set(key.Header, strings.TrimSuffix(sent.Get(key.Header), given)+key.Value)
		}
	}
	return headers
}

// covers reports whether a request stays below the base URL. TRACE would send the key back.
func (r relay) covers(request *http.Request) bool {
	base := strings.TrimSuffix(r.model.Path, "/") + "/"
	return !strings.EqualFold(request.Method, http.MethodTrace) && strings.HasPrefix(path.Clean(request.URL.Path)+"/", base)
}
