package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	"sluice/templates"
)

// handle answers a request on the proxy's port.
func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case !r.URL.IsAbs():
		p.relayToModel(w, r)
	default:
		p.forwardHTTP(w, r)
	}
}

// forwardHTTP passes on a request in plain HTTP.
func (p *Proxy) forwardHTTP(w http.ResponseWriter, r *http.Request) {
	host, err := hostOfURL(r.URL.String())
	if err != nil {
		http.Error(w, "sluice: "+err.Error(), http.StatusBadRequest)
		return
	}
	route, err := p.routeTo(host)
	if err != nil {
		p.refuse(w, host, err)
		return
	}
	p.pass(w, r, route, func(*http.Request) {})
}

// pass sends a request along a route, after edit has changed it, and streams the answer back.
func (p *Proxy) pass(w http.ResponseWriter, r *http.Request, route route, edit func(*http.Request)) {
	reverse := &httputil.ReverseProxy{
		Rewrite:       func(request *httputil.ProxyRequest) { edit(request.Out) },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      silence,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { p.refuse(w, route.host, err) },
		ModifyResponse: func(*http.Response) error {
			p.config.Record(route.host.String(), false)
			return nil
		},
	}
	// Otherwise the first bytes of an answer would close the request's body while it is still being read.
	_ = http.NewResponseController(w).EnableFullDuplex()
	reverse.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), routeKey{}, route)))
}

// refuse tells the step why it did not reach a host.
func (p *Proxy) refuse(w http.ResponseWriter, host templates.Host, err error) {
	if errors.Is(err, errBlocked) {
		p.config.Record(host.String(), true)
		http.Error(w, fmt.Sprintf("sluice: the sandbox blocked %s", host), http.StatusForbidden)
		return
	}
	// A request may have been sent before the connection broke.
	if !errors.Is(err, errNotConnected) {
		p.config.Record(host.String(), false)
	}
	http.Error(w, fmt.Sprintf("sluice: %s: %v", host, err), http.StatusBadGateway)
}

// tunnel answers CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	host, err := templates.ParseHost(r.Host)
	if err != nil || host.Port == 0 || host.IsWildcard() {
		http.Error(w, "sluice: CONNECT takes a host and a port", http.StatusBadRequest)
		return
	}
	outside, err := p.connect(host)
	if err != nil {
		p.refuse(w, host, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	if _, err := io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	if _, err := io.CopyN(outside, buffered, int64(buffered.Reader.Buffered())); err != nil {
		return
	}
	p.join(inside, outside)
}

// forwardAll joins each connection to a port in the step's network with one to a service on the machine's loopback.
func (p *Proxy) forwardAll(listener net.Listener, host templates.Host) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			outside, err := p.connect(host)
			if errors.Is(err, errBlocked) {
				p.config.Record(host.String(), true)
			}
			if err != nil {
				return
			}
			defer outside.Close()
			p.join(inside, outside)
		}()
	}
}

// join copies both ways until both sides have finished, or the proxy is closed.
func (p *Proxy) join(inside, outside net.Conn) {
	stop := context.AfterFunc(p.life, func() {
		_ = inside.Close()
		_ = outside.Close()
	})
	defer stop()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		copyAndFinish(outside, inside)
	}()
	copyAndFinish(inside, outside)
	<-sent
}

// copyAndFinish passes on the end of the data too, since one side may finish sending and still wait for the answer.
func copyAndFinish(to, from net.Conn) {
	_, _ = io.Copy(to, from) // The step's own tool reports a broken connection.
	if half, canHalfClose := to.(interface{ CloseWrite() error }); canHalfClose {
		_ = half.CloseWrite()
		return
	}
	_ = to.Close()
}

// hostOfURL returns the name and the port that an http or https URL leads to.
func hostOfURL(address string) (templates.Host, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return templates.Host{}, errors.New("the address is not an http or https URL")
	}
	host, err := templates.ParseHost(parsed.Host)
	if err != nil || host.IsWildcard() {
		return templates.Host{}, errors.New("the address has no valid host")
	}
	switch {
	case host.Port != 0:
	case parsed.Scheme == "https":
		host.Port = 443
	default:
		host.Port = 80
	}
	return host, nil
}
