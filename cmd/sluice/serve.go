package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sluice/engine/machines"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/retention"
	"sluice/engine/triggers"
	"sluice/server"
)

const defaultAddress = "127.0.0.1:7420"

// serveOptions is how a server is run.
type serveOptions struct {
	server.Config
	// alwaysLink prints a link at every start, not only the first.
	alwaysLink bool
	// project is the name under which to register the project, if not its folder's.
	project string
	workOptions
}

func (a *app) serveCommand() *cobra.Command {
	var how serveOptions
	var poll time.Duration
	var keep retention.Keep
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the API and the web app",
		Long: "Serve the API and the web app. Inside a repository, it registers that as a project with host access.\n" +
			"The secret of an OpenID Connect client is read from SLUICE_OIDC_CLIENT_SECRET.",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if how.Engine, err = how.engineConfig(cmd); err != nil {
				return err
			}
			if poll < time.Second {
				return usageError(cmd, "--poll cannot be less than 1s")
			}
			how.Engine.Poll = poll
			how.Engine.Keep = keep
			how.OIDC.ClientSecret = os.Getenv("SLUICE_OIDC_CLIENT_SECRET")
			return a.serve(cmd.Context(), how, ".")
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&how.Listen, "listen", defaultAddress, "the `address` to listen on")
	flags.StringVar(&how.URL, "url", "", "the `address` that people use, as https://sluice.example.com")
	flags.StringVar(&how.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&how.TLSKey, "tls-key", "", "the PEM `file` with its key")
	flags.StringSliceVar(&how.TrustedProxies, "trusted-proxy", nil, "an `address` or range whose X-Forwarded-For is believed")
	flags.DurationVar(&poll, "poll", triggers.DefaultPoll, "how often remote projects are fetched")
	how.addFlags(cmd, machines.AnyNumber)
	addKeepFlags(cmd, &keep)
	flags.StringVar(&how.OIDC.Issuer, "oidc-issuer", "", "the `URL` of an OpenID Connect provider")
	flags.StringVar(&how.OIDC.ClientID, "oidc-client-id", "", "this server's `id` there")
	flags.StringArrayVar(&how.OIDC.Roles, "oidc-role", nil, "a role for a provider's group, as `GROUP=ROLE[@PROJECT]`")
	flags.StringArrayVar(&how.OIDC.People, "oidc-person", nil, "a role for one person, as `PERSON=ROLE[@PROJECT]`")
	flags.StringArrayVar(&how.OIDC.Approvers, "oidc-approvers", nil, "put a provider's group in a group of approvers, as `GROUP=NAME`")
	flags.StringSliceVar(&how.OIDC.Scopes, "oidc-scopes", []string{"email", "profile"}, "the `scopes` to ask for beside openid")
	flags.StringVar(&how.OIDC.NameClaim, "oidc-name-claim", "email", "the `claim` that names a person")
	flags.StringVar(&how.OIDC.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists their groups")
	return cmd
}

func (a *app) logger(format, level string) (*slog.Logger, error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, fmt.Errorf("there is no log level %q; choose from: debug, info, warn, error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch {
	case format == "text" || format == "" && a.errs.IsTerminal():
		return slog.New(slog.NewTextHandler(a.errs, options)), nil
	case format == "json" || format == "":
		return slog.New(slog.NewJSONHandler(a.errs, options)), nil
	default:
		return nil, fmt.Errorf("there is no log format %q; choose from: json, text", format)
	}
}

// serve serves until a signal, with the project that dir is in. A second signal cuts the drain short.
func (a *app) serve(ctx context.Context, how serveOptions, dir string) (err error) {
	if how.Log, err = a.logger(how.logFormat, how.logLevel); err != nil {
		return err
	}
	restoreCollector()
	proc.ReserveThreads(spareThreads)
	signals := make(chan os.Signal, 2)
	notifyOfStops(signals)
	how.Version = version()
	s, err := server.Open(ctx, how.Config)
	if err != nil {
		return err
	}
	// The server is closed after an error too.
	err = a.serveUntilSignal(ctx, s, how, dir, signals)
	draining, cutShort := how.draining(ctx, signals)
	defer cutShort()
	return errors.Join(err, s.Close(draining))
}

func (a *app) serveUntilSignal(ctx context.Context, s *server.Server, how serveOptions, dir string, signals <-chan os.Signal) error {
	if err := s.Engine.Projects.AddOwn(ctx, owner(), dir, how.project); err != nil {
		return err
	}
	if err := a.announce(ctx, s, how.alwaysLink); err != nil {
		return err
	}
	select {
	case err := <-s.Serve():
		return err
	case <-signals:
		return nil
	}
}

// notifyOfStops takes over the signals that ask a command to end.
func notifyOfStops(signals chan<- os.Signal) {
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that leaves, as in "sluice run ci | head", must not take the runs with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// announcement is what a server prints once it listens.
type announcement struct {
	URL      string            `json:"url"`
	Link     string            `json:"link,omitempty"`
	Projects []projects.Served `json:"projects"`
}

// announce prints where a server is and what it serves. Until someone has signed in, it adds a link with which to do so.
func (a *app) announce(ctx context.Context, s *server.Server, alwaysLink bool) error {
	served, err := s.Engine.Projects.List(ctx, owner())
	if err != nil {
		return err
	}
	hasSignedIn, err := s.Engine.Auth.AnyoneSignedIn(ctx)
	if err != nil {
		return err
	}
	said := announcement{URL: s.URL(), Projects: served}
	if alwaysLink || !hasSignedIn {
		secret, err := s.Engine.Auth.NewLink(ctx, owner())
		if err != nil {
			return err
		}
		said.Link = server.LinkURL(s.URL(), secret)
	}
	return a.show(said, func() { a.out.Serving(said.URL, said.Link, served) })
}
