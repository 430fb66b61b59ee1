package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"sluice/engine/proc"
	"sluice/templates"
)

const connectTimeout = 30 * time.Second

var (
	errBlocked      = errors.New("the sandbox blocked it")
	errNotConnected = errors.New("no connection")
)

// reach is how far a name may lead. Whoever owns a name chooses its address, and could point it at this machine.
type reach int

const (
	// publicAddresses is for a name that only a wildcard covers.
	publicAddresses reach = iota + 1
	// privateAddresses adds the private ranges, for a name that is listed in full.
	privateAddresses
	// anyAddress adds this machine and its link, for an address that is listed as such, and for the user's own settings.
	anyAddress
)

// route is an allowed host, and how far its name may lead.
type route struct {
	host  templates.Host
	reach reach
}

// routeKey finds a request's route in its context.
type routeKey struct{}

// routeTo applies the allow-list. It looks up no name, since a look-up alone would carry data out.
func (p *Proxy) routeTo(host templates.Host) (route, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	found := route{host: host}
	for _, entry := range p.config.Listed {
		if entry.Covers(host) {
			found.reach = max(found.reach, reachOf(entry))
		}
	}
	if p.config.AllowsAll || slices.ContainsFunc(p.config.Known, func(entry templates.Host) bool { return entry.Covers(host) }) {
		found.reach = anyAddress
	}
	if found.reach == 0 || host.Port == p.config.ClosedPort {
		return route{}, errBlocked
	}
	return found, nil
}

func reachOf(entry templates.Host) reach {
	_, err := netip.ParseAddr(entry.Name)
	switch {
	case err == nil || isLoopback(entry):
		return anyAddress
	case entry.IsWildcard():
		return publicAddresses
	default:
		return privateAddresses
	}
}

func isLoopback(host templates.Host) bool {
	address, err := netip.ParseAddr(host.Name)
	return host.Name == "localhost" || err == nil && address.IsLoopback()
}

// sharedAddresses is the range of carriers' and VPNs' private networks.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")

func (r reach) includes(address netip.Addr) bool {
	address = address.Unmap()
	switch {
	case !address.IsGlobalUnicast():
		return r >= anyAddress
	case address.IsPrivate() || sharedAddresses.Contains(address):
		return r >= privateAddresses
	default:
		return true
	}
}

// dial connects for a route that is in the context: to its host, or to the user's own proxy.
func (p *Proxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	route := ctx.Value(routeKey{}).(route)
	dialer := net.Dialer{Timeout: connectTimeout}
	if p.upstreamOf(route.host) == nil {
		// This sees the very address that is about to be used, so a name cannot change its answer in between.
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(resolved); err != nil || !route.reach.includes(to.Addr()) {
				return errBlocked
			}
			return nil
		}
	}
	connection, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotConnected, err)
	}
	return connection, nil
}

// connect opens a connection to a host, if the host is allowed.
func (p *Proxy) connect(host templates.Host) (net.Conn, error) {
	route, err := p.routeTo(host)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithValue(p.life, routeKey{}, route), connectTimeout)
	defer cancel()
	var connection net.Conn
	switch upstream := p.upstreamOf(host); {
	case upstream == nil:
		connection, err = p.dial(ctx, "tcp", addressOf(host))
	case strings.HasPrefix(upstream.Scheme, "socks"):
		connection, err = connectThroughSOCKS(ctx, upstream, host)
	default:
		connection, err = p.connectThroughHTTP(ctx, upstream, host)
	}
	if err != nil {
		return nil, err
	}
	p.config.Record(host.String(), false)
	return connection, nil
}

// upstreamOf returns the user's own proxy for a host, or nil. That proxy then resolves the name.
func (p *Proxy) upstreamOf(host templates.Host) *url.URL {
	variables := proc.Variables(p.config.Environ)
	either := func(name string) string { return cmp.Or(variables[name], variables[strings.ToLower(name)]) }
	settings := httpproxy.Config{
		HTTPProxy:  cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")),
		HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")),
		NoProxy:    either("NO_PROXY"),
	}
	target := &url.URL{Scheme: "https", Host: addressOf(host)}
	if host.Port == 80 {
		target.Scheme = "http"
	}
	upstream, _ := settings.ProxyFunc()(target) // It fails only in a CGI program.
	return upstream
}

func (p *Proxy) upstreamForHTTP(r *http.Request) (*url.URL, error) {
	return p.upstreamOf(r.Context().Value(routeKey{}).(route).host), nil
}

func connectThroughSOCKS(ctx context.Context, upstream *url.URL, host templates.Host) (net.Conn, error) {
	dialer, err := proxy.FromURL(upstream, proxy.Direct)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotConnected, err)
	}
	connection, err := dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", addressOf(host))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotConnected, err)
	}
	return connection, nil
}

func (p *Proxy) connectThroughHTTP(ctx context.Context, upstream *url.URL, host templates.Host) (net.Conn, error) {
	through, err := hostOfURL(upstream.String())
	if err != nil {
		return nil, fmt.Errorf("%w: the user's proxy: %w", errNotConnected, err)
	}
	connection, err := p.dial(ctx, "tcp", addressOf(through))
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		connection = tls.Client(connection, &tls.Config{ServerName: through.Name})
	}
	stop := context.AfterFunc(ctx, func() { _ = connection.Close() })
	defer stop()
	if err := askForTunnel(connection, upstream.User, host); err != nil {
		_ = connection.Close()
		return nil, fmt.Errorf("%w: the user's proxy: %w", errNotConnected, err)
	}
	return connection, nil
}

func askForTunnel(connection net.Conn, user *url.Userinfo, host templates.Host) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: addressOf(host)}, Host: addressOf(host), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(connection); err != nil {
		return fmt.Errorf("sending CONNECT: %w", err)
	}
	// What follows the answer is the host's, as when an SSH server speaks first, so nothing more may be read.
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{connection}), request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return fmt.Errorf("reading the answer to CONNECT: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// byteByByte keeps a buffered reader from reading ahead.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(buffer []byte) (int, error) {
	return r.Reader.Read(buffer[:1]) //nolint:wrapcheck // io.EOF must stay as it is.
}
