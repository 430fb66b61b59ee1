package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"sluice/engine/notify/transport"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/secrets"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// notifySettings is what a project's tracked branch says under notify.
type notifySettings struct {
	// Notify is nil if it says nothing. While there is a problem, it is the last that was sound, and serves only to say so.
	*templates.Notify
	project projectref.Project
	commit  string
	problem error
}

// readNotify reads a project's settings at its tip, and remembers them.
func (svc *Service) readNotify(ctx context.Context, project projectref.Project) *notifySettings {
	last := svc.knownNotify(project.Path)
	settings := &notifySettings{project: project}
	p, err := svc.Projects.AtTip(ctx, project)
	switch {
	case err != nil:
		settings.problem = err
	case last != nil && last.commit == p.Tip.Commit && last.project == project:
		return last
	default:
		settings.problem = settings.load(p)
	}
	if settings.problem != nil && last != nil {
		settings.Notify = last.Notify
	}
	svc.settings.Store(project.Path, settings)
	return settings
}

func (s *notifySettings) load(p *projects.Project) error {
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return err
	}
	s.commit = p.Tip.Commit
	file, err := loader.Settings()
	// The line at fault is left out: it may hold a secret that was written in place of its name.
	if mistakes, isMistake := errors.AsType[yamldoc.Diagnostics](err); isMistake {
		first := mistakes.Sorted()[0]
		return fmt.Errorf("the project file on the tracked branch has a mistake: %s:%d: %s", first.File, first.Line, first.Message)
	}
	if err != nil {
		return err
	}
	s.Notify = file.Notify
	return nil
}

// knownNotify returns the settings that were last read, or nil. In a server they follow the branch within seconds.
func (svc *Service) knownNotify(path string) *notifySettings {
	known, _ := svc.settings.Load(path)
	settings, _ := known.(*notifySettings)
	return settings
}

func (s *notifySettings) channels() []string {
	return s.Names(templates.AllServices...)
}

// keyring is a project's settings with the values of its secrets.
type keyring struct {
	*notifySettings
	secrets []secrets.Secret
	masker  *secrets.Masker
	// hosts holds those of secret URLs, each followed by its mask.
	hosts []string
}

func (svc *Service) keyring(ctx context.Context, settings *notifySettings) (*keyring, error) {
	all, err := svc.Secrets.ListAll(ctx, settings.project.Path)
	keys := &keyring{notifySettings: settings, secrets: all}
	for _, secret := range all {
		keys.masker = keys.masker.With(secret.Value())
	}
	return keys, err
}

func (k *keyring) secret(name string) (string, error) {
	switch i := slices.IndexFunc(k.secrets, func(secret secrets.Secret) bool { return secret.Name == name }); {
	case i < 0:
		return "", fmt.Errorf("the secret %s has no value; store one with sluice secrets set %[1]s", name)
	case k.secrets[i].Problem != "":
		return "", fmt.Errorf("the secret %s cannot be used: %s", name, k.secrets[i].Problem)
	default:
		return strings.TrimSpace(k.secrets[i].Value()), nil
	}
}

// app returns the project's app in a chat service with its people, or nil. The error says which secret it lacks.
func (k *keyring) app(service templates.Service) (transport.Chat, map[string]string, error) {
	switch {
	case k.Notify != nil && service == templates.Slack && k.Slack != nil:
		token, tokenErr := k.secret(k.Slack.Token)
		signingSecret, err := k.secret(k.Slack.SigningSecret)
		if tokenErr != nil {
			err = tokenErr
		}
		return transport.Slack{URL: k.Slack.URL, Token: token, SigningSecret: signingSecret}, k.Slack.People, err
	case k.Notify != nil && service == templates.Discord && k.Discord != nil:
		token, err := k.secret(k.Discord.Token)
		return transport.Discord{URL: k.Discord.URL, Token: token, PublicKey: k.Discord.PublicKey}, k.Discord.People, err
	default:
		return nil, nil, nil
	}
}

// poster returns what sends to a channel that people read. The error says which secret it lacks.
func (k *keyring) poster(channel *templates.Channel) (transport.Poster, error) {
	switch channel.Service() {
	case templates.Teams:
		return k.teams(channel)
	case templates.Email:
		return k.email(channel)
	case templates.Slack, templates.Discord, templates.Webhook:
	}
	chat, _, err := k.app(channel.Service())
	return chat, err
}

func (k *keyring) teams(channel *templates.Channel) (transport.Poster, error) {
	address, err := k.secretURL(channel.Teams)
	if err != nil {
		return nil, err
	}
	if address.Scheme != "https" && !templates.IsLoopback(address.Hostname()) {
		return nil, fmt.Errorf("the secret %s is not an https URL, and would cross the network unencrypted", channel.Teams)
	}
	return transport.Teams{URL: address.String()}, nil
}

func (k *keyring) email(channel *templates.Channel) (_ transport.Poster, err error) {
	sender := transport.Email{Server: k.Email, To: channel.Email}
	if k.Email.Password != "" {
		sender.Password, err = k.secret(k.Email.Password)
	}
	return sender, err
}

// secretURL returns the URL that a secret holds.
func (k *keyring) secretURL(name string) (*url.URL, error) {
	text, err := k.secret(name)
	if err != nil {
		return nil, err
	}
	address, err := templates.ParseWebURL(text)
	if err != nil {
		return nil, fmt.Errorf("the secret %s %w", name, err)
	}
	// An error of the network names the host, which can be the secret part.
	k.hosts = append(k.hosts, address.Hostname(), secrets.Mask)
	return address, nil
}

func (k *keyring) webhook(channel *templates.Channel) (hook *transport.Webhook, err error) {
	address := channel.Webhook
	if channel.HasSecretURL() {
		parsed, err := k.secretURL(channel.Webhook)
		if err != nil {
			return nil, err
		}
		address = parsed.String()
	}
	secret, err := k.secret(channel.Secret)
	if err != nil {
		return nil, err
	}
	if hook, err = transport.NewWebhook(address, secret); err != nil {
		return nil, fmt.Errorf("the secret %s %w", channel.Secret, err)
	}
	return hook, nil
}

// word makes an error fit to be stored and shown.
func (k *keyring) word(err error) string {
	text := strings.NewReplacer(append(slices.Clip(k.hosts), "\x00", "")...).Replace(k.masker.Text(err.Error()))
	return fmt.Sprintf("%.500s", strings.ToValidUTF8(text, ""))
}
