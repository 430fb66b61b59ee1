package templates

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"sluice/lazy"

	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Notify says where a server sends requests, failures and events. It names secrets, and holds none.
//
//nolint:lll // A struct tag cannot be wrapped.
type Notify struct {
	yamldoc.Origin
	Slack    *SlackApp           `json:"slack,omitempty" jsonschema:"The Slack app that posts, and whose clicks count."`
	Discord  *DiscordApp         `json:"discord,omitempty" jsonschema:"The Discord application that posts, and whose clicks count."`
	Email    *MailServer         `json:"email,omitempty" jsonschema:"The SMTP server that takes e-mail."`
	Channels map[string]*Channel `json:"channels" jsonschema:"Chat channels, lists of e-mail addresses and webhooks, by name."`
	Requests string              `json:"requests,omitempty" jsonschema:"The channel for requests that name none. Default: the channel that people read, if there is only one."`
	Failures string              `json:"failures,omitempty" jsonschema:"The channel for failures and recoveries. Default: the one for requests."`
}

// SlackApp is a project's app in Slack.
//
//nolint:lll // A struct tag cannot be wrapped.
type SlackApp struct {
	yamldoc.Origin
	Token         string            `json:"token" jsonschema:"The name of the secret that holds the bot token."`
	SigningSecret string            `json:"signing_secret" jsonschema:"The name of the secret that holds the signing secret."`
	People        map[string]string `json:"people,omitempty" jsonschema:"Whom each Slack user decides as, by TEAM_ID/USER_ID."`
	URL           string            `json:"url,omitempty" jsonschema:"Where the Web API is. The token is sent there. Default: https://slack.com/api."`
}

// DiscordApp is a project's application in Discord.
//
//nolint:lll // A struct tag cannot be wrapped.
type DiscordApp struct {
	yamldoc.Origin
	Token     string            `json:"token" jsonschema:"The name of the secret that holds the bot token."`
	PublicKey string            `json:"public_key" jsonschema:"The application's public key, in hex."`
	People    map[string]string `json:"people,omitempty" jsonschema:"Whom each Discord user decides as, by user id."`
	URL       string            `json:"url,omitempty" jsonschema:"Where the API is. The token is sent there. Default: https://discord.com/api/v10."`
}

// Channel is one place that messages go to.
type Channel struct {
	yamldoc.Origin
	Slack   string `json:"slack,omitempty" jsonschema:"The id of a Slack channel."`
	Discord string `json:"discord,omitempty" jsonschema:"The id of a Discord channel."`
	Teams   string `json:"teams,omitempty" jsonschema:"The name of the secret that holds the URL of a Teams workflow's webhook."`
	Email   Names  `json:"email,omitempty" jsonschema:"The addresses that get e-mail."`
	Webhook string `json:"webhook,omitempty" jsonschema:"A URL that gets every event, or the name of a secret that holds one."`
	Secret  string `json:"secret,omitempty" jsonschema:"The name of the secret that a webhook is signed with."`
}

// Service is what a channel belongs to.
type Service string

// The services.
const (
	Slack   Service = "slack"
	Discord Service = "discord"
	Teams   Service = "teams"
	Email   Service = "email"
	Webhook Service = "webhook"
)

// AllServices lists all services.
var AllServices = []Service{Slack, Discord, Teams, Email, Webhook}

// Service returns the service that the channel names.
func (c *Channel) Service() Service {
	for _, service := range AllServices {
		if c.Has(string(service)) {
			return service
		}
	}
	return Webhook
}

// HasSecretURL reports whether Webhook is the name of a secret.
func (c *Channel) HasSecretURL() bool { return validVariable().MatchString(c.Webhook) }

// Names lists the channels of some services.
func (n *Notify) Names(services ...Service) []string {
	if n == nil {
		return nil
	}
	isOther := func(name string) bool { return !slices.Contains(services, n.Channels[name].Service()) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n.Channels)), isOther)
}

// ForPeople lists the channels that people read, which are all but the webhooks.
func (n *Notify) ForPeople() []string { return n.Names(Slack, Discord, Teams, Email) }

// ChannelFor returns the channel of a request whose node names one, or "". A run can outlast the channel that it names.
func (n *Notify) ChannelFor(named string) string {
	if slices.Contains(n.ForPeople(), named) {
		return named
	}
	return n.Requests
}

var (
	slackChannel = lazy.Regexp(`^[CGD][A-Z0-9]{2,30}$`)
	slackUser    = lazy.Regexp(`^[TE][A-Z0-9]{1,30}/[UW][A-Z0-9]{1,30}$`)
	discordID    = lazy.Regexp(`^[0-9]{1,20}$`)
	discordKey   = lazy.Regexp(`^[0-9a-fA-F]{64}$`)
	// Slack's signing secrets and Standard Webhooks' keys can pass for names.
	secretItself = lazy.Regexp(`^([0-9a-f]{32}|whsec_.{24,})$`)
)

// check also fills in the default channels.
func (n *Notify) check(f *yamldoc.File) {
	if n == nil || !n.Source.CanBeMap() {
		return
	}
	n.checkApps(f)
	n.Email.check(f, n.Source.Key("email"))
	if channels := n.Source.Get("channels"); len(n.Channels) == 0 && channels.CanBeMap() {
		f.Report(cmp.Or(n.Source.Key("channels"), n.Source), "notify has no channels", "add one, as channels: {team: {slack: C0123456789}}")
	}
	for _, entry := range n.Source.Get("channels").Entries() {
		n.checkChannel(f, entry.Key)
	}
	n.checkChatChannel(f, n.Source.Get("requests"))
	n.checkChatChannel(f, n.Source.Get("failures"))
	if chats := n.ForPeople(); n.Requests == "" && len(chats) == 1 {
		n.Requests = chats[0]
	}
	n.Failures = cmp.Or(n.Failures, n.Requests)
}

func (n *Notify) checkApps(f *yamldoc.File) {
	if app := n.Slack; app != nil {
		requireKeys(f, n.Source.Key("slack"), app.Source, "token", "signing_secret")
		checkNamesASecret(f, app.Source, "token")
		checkNamesASecret(f, app.Source, "signing_secret")
		checkPeople(f, app.Source, slackUser(), "write the ids of the workspace and the member, as T0123456789/U0123456789")
		checkServiceURL(f, app.Source.Get("url"))
	}
	if app := n.Discord; app != nil {
		requireKeys(f, n.Source.Key("discord"), app.Source, "token", "public_key")
		checkNamesASecret(f, app.Source, "token")
		const hint = "copy it from the application's General Information"
		checkShape(f, app.Source.Get("public_key"), discordKey(), "public_key is not 64 hexadecimal digits", hint)
		checkPeople(f, app.Source, discordID(), "write the number that Copy User ID gives")
		checkServiceURL(f, app.Source.Get("url"))
	}
}

func (n *Notify) checkChannel(f *yamldoc.File, name *yamldoc.Node) {
	c := n.Channels[name.Text]
	if !IsValidName(name.Text) {
		f.Report(name, fmt.Sprintf("%q is not a valid name for a channel", name.Text), "use up to 128 letters, digits, _ and -")
	}
	services := slices.DeleteFunc(slices.Clone(AllServices), func(service Service) bool { return !c.Has(string(service)) })
	if len(services) != 1 {
		if c.Source.CanBeMap() {
			const hint = "write it as {slack: C0123456789}"
			f.Report(name, fmt.Sprintf("channel %q needs exactly one of slack, discord, teams, email and webhook", name.Text), hint)
		}
		return
	}
	service := services[0]
	at := c.Source.Get(string(service))
	switch service {
	case Slack:
		const hint = "it looks like C0123456789, and is at the bottom of the channel's details"
		checkShape(f, at, slackChannel(), fmt.Sprintf("%.80q is not the id of a Slack channel", at.Text), hint)
	case Discord:
		const hint = "write the number that Copy Channel ID gives"
		checkShape(f, at, discordID(), fmt.Sprintf("%.80q is not the id of a Discord channel", at.Text), hint)
	case Teams:
		checkNamesASecret(f, c.Source, "teams")
	case Email:
		checkRecipients(f, c.Source)
	case Webhook:
		requireKeys(f, name, c.Source, "secret")
		checkNamesASecret(f, c.Source, "secret")
		if c.HasSecretURL() {
			checkNamesASecret(f, c.Source, "webhook")
		} else if address, err := ParseWebURL(at.Text); at.Kind == yamldoc.Scalar && err != nil {
			f.Report(at, "webhook "+err.Error(), "write a URL such as https://example.com/sluice, or the name of a secret that holds one")
		} else if err == nil && (address.User != nil || address.RawQuery != "") {
			const hint = "store it with sluice secrets set NAME, and write that name here"
			f.Report(at, "a URL with a user or a query may be a credential", hint)
		}
		return
	}
	if service != Teams && !n.Has(string(service)) {
		hint := "add it, with the name of the secret that holds the bot's token"
		if service == Email {
			hint = "add it, with the host of your SMTP server and the sender's address"
		}
		f.Report(name, fmt.Sprintf("channel %q needs notify.%s", name.Text, service), hint)
	}
	if c.Has("secret") {
		f.Report(c.Source.Key("secret"), "secret does nothing on a chat channel", "it signs a webhook; remove it")
	}
}

// checkChatChannel checks the name of a channel that people read.
func (n *Notify) checkChatChannel(f *yamldoc.File, at *yamldoc.Node) {
	switch chats := n.ForPeople(); {
	case at == nil || at.Kind != yamldoc.Scalar || slices.Contains(chats, at.Text):
	case slices.Contains(n.Names(Webhook), at.Text):
		f.Report(at, fmt.Sprintf("%q is a webhook, which gets every event anyway", at.Text), "name a channel that people read")
	default:
		hint := cmp.Or(suggest.Hint(at.Text, chats), "add it under notify.channels in the project file")
		f.Report(at, fmt.Sprintf("there is no channel %.80q", at.Text), hint)
	}
}

func requireKeys(f *yamldoc.File, name, value *yamldoc.Node, keys ...string) {
	for _, key := range keys {
		if value.CanBeMap() && value.Key(key) == nil {
			f.Report(name, name.Text+" needs "+key, "add it; docs/chat.md says where to find it")
		}
	}
}

func checkShape(f *yamldoc.File, at *yamldoc.Node, valid *regexp.Regexp, message, hint string) {
	if at != nil && at.Kind == yamldoc.Scalar && !valid.MatchString(at.Text) {
		f.Report(at, message, hint)
	}
}

// checkNamesASecret keeps the value out of its message, since it may be the secret itself.
func checkNamesASecret(f *yamldoc.File, parent *yamldoc.Node, key string) {
	at := parent.Get(key)
	if at != nil && at.Kind == yamldoc.Scalar && (CheckSecretName(at.Text) != nil || secretItself().MatchString(at.Text)) {
		const hint = "store it with sluice secrets set NAME, and write that name here: letters, digits and _, not starting with SLUICE_"
		f.Report(at, key+" takes the name of a secret, not its value", hint)
	}
}

func checkPeople(f *yamldoc.File, app *yamldoc.Node, validID *regexp.Regexp, hint string) {
	for _, entry := range app.Get("people").Entries() {
		checkShape(f, entry.Key, validID, fmt.Sprintf("%.80q is not the id of a user", entry.Key.Text), hint)
		name := entry.Value.Text
		isInvalid := name == "" || name != strings.TrimSpace(name) || strings.HasPrefix(name, GroupPrefix)
		if entry.Value.Kind == yamldoc.Scalar && isInvalid {
			const hint = "write the name that they have under approvers and on their tokens"
			f.Report(entry.Value, fmt.Sprintf("%.80q is not the name of a person", name), hint)
		}
	}
}

func checkServiceURL(f *yamldoc.File, at *yamldoc.Node) {
	if at == nil || at.Kind != yamldoc.Scalar {
		return
	}
	address, err := ParseWebURL(at.Text)
	if err != nil || address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		f.Report(at, "url is not a plain http or https URL", "remove it to use the service's own")
		return
	}
	if address.Scheme != "https" && !IsLoopback(address.Hostname()) {
		f.Report(at, "the token would cross the network unencrypted", "use https; http is for loopback only")
	}
}

// IsLoopback reports whether a host is this machine, so that what is sent to it crosses no network.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost"
}
