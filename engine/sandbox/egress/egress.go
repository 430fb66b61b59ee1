// Package egress is a sandboxed step's only way to the network.
//
// The step is in a network namespace that has nothing but loopback. Sluice listens there, and a [Proxy] answers from outside.
// It resolves names, applies the allow-list, and records the hosts that were asked for. It does not look inside TLS.
//
// A model's API key stays outside too. The agent is given a placeholder, and an address of the proxy in place of the model's (relay.go).
package egress

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"sluice/templates"
)

// Port is where the proxy listens in the step's network. Tests are unlikely to want it, and the kernel does not hand it out.
const Port = 31287

// Config says what a step may reach.
type Config struct {
	// Listed are the hosts that the workflow and the project name.
	Listed []templates.Host
	// Known are the hosts that the user's own settings name. Their names may lead to any address.
	Known []templates.Host
	// AllowsAll allows every host. It is for what has a network of its own only so that nothing else can reach into it.
	AllowsAll bool
	// Services holds the step's services, by the port at which the step finds each.
	Services map[int]Dialer
	// Admits, if it is set, says whether a connection to one of those ports is passed on.
	Admits func(net.Conn) bool
	// Environ is Sluice's environment, which may name a proxy of the user's own.
	Environ []string
	// ClosedPort is a port that is refused on every host, or 0.
	ClosedPort int
	// Record is told of each host that was reached or blocked. Calls can overlap.
	Record func(host string, isBlocked bool)
}

// Proxy serves one step.
type Proxy struct {
	config Config
	// life ends with Close, and every connection with it.
	life context.Context
	end  context.CancelFunc
	// transport carries plain HTTP, and the requests to models.
	transport *http.Transport

	// lock guards config.Known and relays.
	lock   sync.Mutex
	relays []relay
}

// New returns a proxy that listens nowhere yet. The caller closes it.
func New(config Config) *Proxy {
	p := &Proxy{config: config}
	p.life, p.end = context.WithCancel(context.Background())
	p.transport = &http.Transport{DialContext: p.dial, Proxy: p.upstreamForHTTP, ForceAttemptHTTP2: true, DisableCompression: true}
	return p
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.end()
	p.transport.CloseIdleConnections()
}

// Allow adds the host of a URL from the user's settings. It must be called before the step's process starts.
func (p *Proxy) Allow(address string) {
	host, err := hostOfURL(address)
	if err != nil {
		return // The agent says that its setting is wrong.
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	p.config.Known = append(p.config.Known, host)
}

// Ports lists the ports to open in the step's network: the proxy's, those of the step's services,
// and one for each allowed service on the machine's own loopback. Tools do not use a proxy for loopback, so those services are forwarded.
func (p *Proxy) Ports() []int {
	ports := append([]int{Port}, p.ServicePorts()...)
	for _, host := range p.loopbackHosts() {
		if !slices.Contains(ports, host.Port) {
			ports = append(ports, host.Port)
		}
	}
	return ports
}

func (p *Proxy) loopbackHosts() (hosts []templates.Host) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, host := range slices.Concat(p.config.Listed, p.config.Known) {
		switch {
		case !isLoopback(host):
		case host.Port == 0:
			hosts = append(hosts, templates.Host{Name: host.Name, Port: 80}, templates.Host{Name: host.Name, Port: 443})
		default:
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// Variables returns the environment that sends a step's tools to the proxy. javaOptions is the step's own JAVA_TOOL_OPTIONS.
func Variables(javaOptions string) []string {
	const direct = "localhost,127.0.0.1,::1,0.0.0.0"
	address := fmt.Sprintf("http://127.0.0.1:%d", Port)
	// Java and Maven read none of the usual variables.
	java := fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d"+
		" -Daether.connector.http.useSystemProperties=true", Port)
	return []string{
		"HTTP_PROXY=" + address, "http_proxy=" + address,
		"HTTPS_PROXY=" + address, "https_proxy=" + address,
		"ALL_PROXY=" + address, "all_proxy=" + address,
		"NO_PROXY=" + direct, "no_proxy=" + direct,
		"NODE_USE_ENV_PROXY=1",
		"YARN_HTTP_PROXY=" + address, "YARN_HTTPS_PROXY=" + address,
		"JAVA_TOOL_OPTIONS=" + strings.TrimSpace(javaOptions+" "+java),
	}
}

// Serve answers on one of the ports in the step's network, until the proxy is closed. It returns at once.
func (p *Proxy) Serve(listener net.Listener) {
	port := listener.Addr().(*net.TCPAddr).Port
	if port == Port {
		p.serveHTTP(listener, p.handle)
		return
	}
	if dial, isService := p.config.Services[port]; isService {
		go p.forwardToService(p.limit(listener), dial)
		return
	}
	hosts := p.loopbackHosts()
	if i := slices.IndexFunc(hosts, func(host templates.Host) bool { return host.Port == port }); i >= 0 {
		go p.forwardAll(p.limit(listener), hosts[i])
	}
}

// limit closes a listener with the proxy, and keeps one step from using up Sluice's descriptors.
func (p *Proxy) limit(listener net.Listener) net.Listener {
	const mostConnections = 512
	limited := netutil.LimitListener(listener, mostConnections)
	context.AfterFunc(p.life, func() { _ = limited.Close() })
	return limited
}

func (p *Proxy) serveHTTP(listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return p.life },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          silence,
	}
	context.AfterFunc(p.life, func() { _ = server.Close() })
	go func() { _ = server.Serve(p.limit(listener)) }() // It ends when it is closed.
}

// silence takes what net/http would print about a step's broken connections. The step's own tools report those.
var silence = log.New(io.Discard, "", 0)

func addressOf(host templates.Host) string {
	return net.JoinHostPort(host.Name, strconv.Itoa(host.Port))
}
