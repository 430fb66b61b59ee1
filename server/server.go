// Package server serves the API, its sockets and the web app. It holds no rules but those of HTTP: it calls the engine.
package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"sluice/editor"
	"sluice/engine"
	"sluice/engine/store"
	"sluice/server/api"
	"sluice/templates"
)

// Limits on one request.
const (
	maxHeaderBytes = 16 << 10
	readTimeout    = 30 * time.Second
)

// Config says how a server is reached and how people sign in.
type Config struct {
	Engine engine.Config
	Listen string
	// URL is the address that people use. Default: the one that it listens on.
	URL             string
	TLSCert, TLSKey string
	// TrustedProxies holds the addresses or ranges whose X-Forwarded-For is believed.
	TrustedProxies []string
	OIDC           OIDC
	Stories        []api.Story
	Version        string
	Log            *slog.Logger
}

// Server is a listening server with its engine.
type Server struct {
	Engine   *engine.Engine
	config   Config
	log      *slog.Logger
	url      *url.URL
	listener net.Listener
	app      *fiber.App
	spec     *description
	provider *provider
	// A script with a dead token must not lock people out of signing in, so the two are counted apart.
	attempts, badTokens *attempts
	metrics             *metrics
	hub                 *hub
	rooms               editor.Rooms
	proxies             proxies
	// closing ends when the server stops answering, and with it every socket and long wait.
	closing context.Context
	close   context.CancelFunc
	working sync.WaitGroup
}

var _ api.StrictServerInterface = handlers{}

// handlers has a method for each operation, in the file of its resource.
type handlers struct{ *Server }

// Open starts listening, and opens the engine. Nothing is answered or resumed until Serve.
func Open(ctx context.Context, config Config) (s *Server, err error) {
	s = &Server{config: config, log: config.Log, attempts: newAttempts(), badTokens: newAttempts()}
	if s.spec, err = readDescription(); err != nil {
		return nil, err
	}
	if s.proxies, err = parseProxies(config.TrustedProxies); err != nil {
		return nil, err
	}
	if err := s.listen(); err != nil {
		return nil, err
	}
	config.Engine.Serving = true
	config.Engine.Committed = s.committed
	config.Engine.Log = s.log
	config.Engine.Version = config.Version
	if s.provider, err = newProvider(config.OIDC, s.URL()+callbackPath); err == nil {
		s.Engine, err = engine.Open(ctx, config.Engine)
	}
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	if err := s.Engine.Machines.Announce(ctx); err != nil {
		return nil, errors.Join(err, s.listener.Close(), s.Engine.Close())
	}
	s.closing, s.close = context.WithCancel(context.WithoutCancel(ctx))
	s.hub, s.metrics = newHub(s), newMetrics(s)
	s.route()
	return s, nil
}

func (s *Server) listen() (err error) {
	var secure *tls.Config
	if s.config.TLSCert != "" || s.config.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return fmt.Errorf("reading the TLS certificate and its key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if s.listener, err = net.Listen("tcp", s.config.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	address := *s.listener.Addr().(*net.TCPAddr)
	isLocal := address.IP.IsLoopback()
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	own := "http://" + address.String()
	if secure != nil {
		s.listener, own = tls.NewListener(s.listener, secure), "https://"+address.String()
	}
	s.url, err = templates.ParseWebURL(cmp.Or(s.config.URL, own))
	if err != nil || len(s.url.RequestURI()) > 1 {
		return errors.Join(fmt.Errorf("%q is not an address such as https://sluice.example.com, with no path", s.config.URL), s.listener.Close())
	}
	if !isLocal && s.url.Scheme == "http" {
		s.log.Warn("tokens and cookies cross the network unencrypted; use --tls-cert, or a proxy and --url")
	}
	return nil
}

// URL returns the address that people use.
func (s *Server) URL() string { return s.url.Scheme + "://" + s.url.Host }

// LinkURL returns the address at which the secret of a one-time link signs a browser in.
func LinkURL(base, secret string) string { return base + "/api/v1/session/link?code=" + secret }

func (s *Server) route() {
	s.app = fiber.New(fiber.Config{
		DisableStartupMessage: true, CaseSensitive: true, StrictRouting: true, DisablePreParseMultipartForm: true,
		// Without Immutable, a request's strings change when its buffer is used again.
		Immutable: true, BodyLimit: MaxBodyBytes, ReadBufferSize: maxHeaderBytes, ReadTimeout: readTimeout, IdleTimeout: 4 * readTimeout,
		ErrorHandler: s.answerError, JSONDecoder: decodeStrictly,
	})
	s.app.Server().HeaderReceived = func(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
		return fasthttp.RequestConfig{MaxRequestBodySize: s.bodyLimit(header)}
	}
	s.app.Use(s.observe, s.checkSite)
	for _, op := range s.spec.operations {
		if s.app.Add(op.method, op.route, s.guard(op), s.once); op.method == fiber.MethodGet {
			s.app.Add(fiber.MethodHead, op.route, s.guard(op))
		}
	}
	api.RegisterHandlers(s.app, api.NewStrictHandler(handlers{s}, []api.StrictMiddlewareFunc{requireGuard}))
	s.app.Use(serveApp())
}

// decodeStrictly refuses a field that would otherwise be ignored.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("something follows the first value")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return explainMismatch(mismatch)
	}
	if err != nil {
		return fmt.Errorf("the body is not the JSON that the operation takes: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func (s *Server) committed(_ string, changes []store.RunUpdate) {
	for _, change := range changes {
		s.hub.poke(change.State.Origin.ID)
		for _, e := range change.Events {
			s.metrics.count(change.State, e)
		}
	}
}

// Serve resumes interrupted runs, and then answers requests in the background until Close. The channel says if it stops sooner.
func (s *Server) Serve() <-chan error {
	if err := s.Engine.Home.Advertise(s.URL()); err != nil {
		s.log.Warn("recording the server's address", "error", err.Error())
	}
	s.Engine.StartLoops(s.closing, s.URL())
	stopped := make(chan error, 1)
	s.working.Go(func() { stopped <- s.app.Listener(s.listener) })
	return stopped
}

// Close lets running steps finish until ctx ends, while people can still watch, and then stops.
func (s *Server) Close(ctx context.Context) error {
	if driven, _ := s.Engine.Runner.Load(); driven > 0 {
		s.log.Info("draining", "runs", driven, "hint", "a second signal ends the running steps")
	}
	if s.Engine.Runner.Drain(ctx) != nil {
		s.log.Warn("ending the steps that are still running; their runs are interrupted")
	}
	s.close()
	// What is still being sent after this long is broken off.
	_ = s.app.ShutdownWithTimeout(2 * time.Second)
	_ = s.listener.Close() // It is closed already, unless Serve never ran.
	s.working.Wait()
	s.hub.wait()
	return s.Engine.Close()
}
