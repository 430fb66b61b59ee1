package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"sluice/editor"
	"sluice/engine"
	"sluice/engine/background"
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
	// URL is the address that people use. Default: the address that the server listens on.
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
	spec     *apiSpec
	provider *provider
	// A script with a dead token must not lock people out of signing in, so the two are counted apart.
	signIns, badTokens throttle
	metrics            *metrics
	hub                *hub
	rooms              editor.Rooms
	proxies            proxies
	// served tells the commands on this state directory that a server is running. It is nil until Serve.
	served io.Closer
	// closing ends when the server stops answering, and with it every socket and long wait.
	closing context.Context
	close   context.CancelFunc
	// tasks runs the listener and the hub's feeds. Its context ends with closing.
	tasks *background.Group
}

var _ api.StrictServerInterface = handlers{}

// handlers has a method for each operation, in the file of its resource.
type handlers struct{ *Server }

// Open starts listening, and opens the engine. Nothing is answered or resumed until Serve.
func Open(ctx context.Context, config Config) (*Server, error) {
	spec, err := readSpec()
	if err != nil {
		return nil, err
	}
	trusted, err := parseProxies(config.TrustedProxies)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, log: config.Log, spec: spec, proxies: trusted}
	if err := s.listen(); err != nil {
		return nil, err
	}
	s.provider, err = newProvider(config.OIDC, s.URL()+callbackPath)
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	s.Engine, err = s.openEngine(ctx)
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	s.closing, s.close = context.WithCancel(context.WithoutCancel(ctx))
	s.tasks = background.NewGroup(s.closing, s.logError)
	s.hub = &hub{runs: s.Engine.Runs, audit: s.Engine.Audit, tasks: s.tasks, feeds: map[string]*feed{}}
	s.metrics = newMetrics(s)
	s.route()
	return s, nil
}

func (s *Server) openEngine(ctx context.Context) (*engine.Engine, error) {
	config := s.config.Engine
	config.Serving = true
	config.URL = s.URL()
	config.Committed = s.committed
	config.Log = s.log
	config.Version = s.config.Version
	e, err := engine.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := e.Machines.Announce(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// listen sets the server's listener and its URL.
func (s *Server) listen() error {
	secure, err := s.loadTLS()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	isLocal := address.IP.IsLoopback()
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	scheme := "http"
	if secure != nil {
		scheme = "https"
		listener = tls.NewListener(listener, secure)
	}
	public, err := templates.ParseWebURL(cmp.Or(s.config.URL, scheme+"://"+address.String()))
	if err != nil || len(public.RequestURI()) > 1 {
		err := fmt.Errorf("%q is not an address such as https://sluice.example.com, with no path", s.config.URL)
		return errors.Join(err, listener.Close())
	}
	if !isLocal && public.Scheme == "http" {
		s.log.Warn("tokens and cookies cross the network unencrypted; use --tls-cert, or a proxy and --url")
	}
	s.listener = listener
	s.url = public
	return nil
}

// loadTLS returns nil if the server is to speak plain HTTP.
func (s *Server) loadTLS() (*tls.Config, error) {
	if s.config.TLSCert == "" && s.config.TLSKey == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("reading the TLS certificate and its key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// URL returns the address that people use.
func (s *Server) URL() string { return s.url.Scheme + "://" + s.url.Host }

// LinkURL returns the address at which the secret of a one-time link signs a browser in.
func LinkURL(base, secret string) string { return base + "/api/v1/session/link?code=" + secret }

func (s *Server) route() {
	s.app = fiber.New(fiber.Config{
		DisableStartupMessage:        true,
		CaseSensitive:                true,
		StrictRouting:                true,
		DisablePreParseMultipartForm: true,
		// Without Immutable, a request's strings change when its buffer is used again.
		Immutable:      true,
		BodyLimit:      MaxBodyBytes,
		ReadBufferSize: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		IdleTimeout:    4 * readTimeout,
		JSONDecoder:    decodeStrictly,
		// Fiber also calls this for a request that could not be read, and so has passed no middleware.
		ErrorHandler: func(c *fiber.Ctx, err error) error {
			return s.safely(func() error { return s.answerError(c, err) })
		},
	})
	s.app.Server().HeaderReceived = func(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
		limit := MaxBodyBytes
		_ = s.safely(func() error {
			limit = s.bodyLimit(header)
			return nil
		})
		return fasthttp.RequestConfig{MaxRequestBodySize: limit}
	}
	// observe contains the panics of all that comes after it, but not its own.
	observeSafely := func(c *fiber.Ctx) error {
		return s.safely(func() error { return s.observe(c) })
	}
	s.app.Use(observeSafely, s.checkOrigin)
	for _, op := range s.spec.operations {
		s.app.Add(op.method, op.route, s.guard(op), s.idempotent)
		if op.method == fiber.MethodGet {
			s.app.Add(fiber.MethodHead, op.route, s.guard(op))
		}
	}
	api.RegisterHandlers(s.app, api.NewStrictHandler(handlers{s}, []api.StrictMiddlewareFunc{requireGuard}))
	s.app.Use(new(webApp).serve)
}

// committed is called after each commit of this process's drivers.
func (s *Server) committed(_ string, changes []store.RunUpdate) {
	for _, change := range changes {
		s.hub.wake(change.State.Origin.ID)
		for _, e := range change.Events {
			s.metrics.count(change.State, e)
		}
	}
}

// Serve resumes interrupted runs, and then answers requests in the background until Close. The channel says if it stops sooner.
func (s *Server) Serve() <-chan error {
	if err := s.advertise(); err != nil {
		s.log.Warn("recording the server's address", "error", err.Error())
	}
	s.Engine.StartLoops(s.closing, s.URL())
	stopped := make(chan error, 1)
	s.tasks.Go("listening", func(context.Context) error {
		stopped <- s.safely(func() error { return s.app.Listener(s.listener) })
		return nil
	})
	return stopped
}

func (s *Server) advertise() (err error) {
	if err := s.Engine.Home.Advertise(s.URL()); err != nil {
		return err
	}
	s.served, err = s.Engine.Home.MarkServed()
	return err
}

// Close lets running steps finish until ctx ends, while people can still watch, and then stops.
func (s *Server) Close(ctx context.Context) error {
	if driven, _ := s.Engine.Runner.Load(); driven > 0 {
		s.log.Info("draining", "runs", driven, "hint", "a second signal ends the running steps")
	}
	if s.Engine.Runner.Drain(ctx) != nil {
		s.log.Warn("ending the steps that are still running; their runs are interrupted")
	}
	if s.served != nil {
		_ = s.served.Close() // Nothing was written to it.
	}
	s.close()
	// What is still being sent after this long is broken off.
	_ = s.app.ShutdownWithTimeout(2 * time.Second)
	_ = s.listener.Close() // It is closed already, unless Serve never ran.
	s.tasks.Wait()
	return s.Engine.Close()
}
