package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/background"
	"sluice/engine/errs"
	"sluice/engine/notify/transport"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Channels is how a project's messages are getting through.
type Channels struct {
	Channels []Channel `json:"channels"`
	// Problem says why the project file cannot be used. Until it can, messages wait and clicks are refused.
	Problem string `json:"problem,omitempty"`
}

// Channel is one place that messages go to.
type Channel struct {
	Name    string            `json:"name"`
	Service templates.Service `json:"service"`
	// Target is the service's channel, the addresses that get e-mail, a webhook's host, or the name of the secret that holds a URL.
	Target string   `json:"target"`
	Gets   []string `json:"gets"`
	// Problem says what is missing from its set-up.
	Problem string    `json:"problem,omitempty"`
	Backlog int       `json:"backlog"`
	Dropped int       `json:"dropped"`
	SentAt  time.Time `json:"sent_at,omitzero"`
	// Error is the last one. It is over, unless RetryAt is set.
	Error   string    `json:"error,omitempty"`
	ErrorAt time.Time `json:"error_at,omitzero"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

func instant(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func (svc *Service) keyringOf(ctx context.Context, name string) (*keyring, error) {
	project, err := svc.Projects.ByName(ctx, name)
	if err != nil {
		return nil, err
	}
	return svc.keyring(ctx, svc.readNotify(ctx, project))
}

// Channels lists those of a served project.
func (svc *Service) Channels(ctx context.Context, project string) (Channels, error) {
	all := Channels{Channels: []Channel{}}
	keys, err := svc.keyringOf(ctx, project)
	if err != nil {
		return all, err
	}
	if keys.problem != nil {
		all.Problem = keys.word(keys.problem)
	}
	rows, err := svc.Store.Channels(ctx, keys.project.Path)
	stored := map[string]store.Channel{}
	for _, row := range rows {
		stored[row.Channel] = row
	}
	for _, name := range keys.channels() {
		channel, row := keys.describe(name), stored[name]
		channel.Backlog = row.Backlog
		channel.Dropped = row.Dropped
		channel.SentAt = instant(row.SentAt)
		channel.Error = row.Error
		channel.ErrorAt = instant(row.ErrorAt)
		if row.Failures > 0 && row.Backlog > 0 {
			channel.RetryAt = instant(row.NotBefore)
		}
		all.Channels = append(all.Channels, channel)
	}
	return all, err
}

func (k *keyring) describe(name string) Channel {
	own := k.Channels[name]
	target := cmp.Or(own.Slack, own.Discord, own.Teams, strings.Join(own.Email, ", "), own.Webhook)
	channel := Channel{Name: name, Service: own.Service(), Target: target, Gets: []string{}}
	_, err := k.poster(own)
	if own.Service() == templates.Webhook {
		_, err = k.webhook(own)
		channel.Gets = append(channel.Gets, "events")
	}
	if address, err := templates.ParseWebURL(own.Webhook); err == nil {
		channel.Target = address.Host
	}
	if k.Requests == name {
		channel.Gets = append(channel.Gets, "requests")
	}
	if k.Failures == name {
		channel.Gets = append(channel.Gets, "failures")
	}
	if err != nil {
		channel.Problem = k.word(err)
	}
	return channel
}

// TestChannel sends a message now, past the outbox. If it arrives, the channel's backlog is tried again at once.
func (svc *Service) TestChannel(ctx context.Context, by access.Caller, project, name string) error {
	keys, err := svc.keyringOf(ctx, project)
	switch {
	case err != nil:
		return err
	case keys.problem != nil:
		return errs.Refusal(keys.word(keys.problem))
	case keys.Notify == nil || keys.Channels[name] == nil:
		hint := cmp.Or(suggest.Hint(name, keys.channels()), "add it under notify in the project file, and commit that")
		return errs.NotFoundf("there is no channel %.80q; %s", name, hint)
	}
	// The channel may just have had a message, and so be at its rate limit.
	if err := heedingRate(ctx, func() error { return svc.sendTest(ctx, keys, by.Person, name) }); err != nil {
		return errs.Refusef("channel %s: %s", name, keys.word(err))
	}
	return svc.Store.EndBackoff(ctx, store.ChannelKey{Project: keys.project.Path, Channel: name})
}

// heedingRate sends again after a short wait, if the service asks for that.
func heedingRate(ctx context.Context, send func() error) error {
	const tries, longestWait = 3, 5 * time.Second
	for try := 1; ; try++ {
		err := send()
		failure, isKnown := errors.AsType[*transport.Failure](err)
		isShortWait := isKnown && failure.RetryAfter != 0 && failure.RetryAfter <= longestWait
		if !isShortWait || try == tries || background.Sleep(ctx, failure.RetryAfter, nil) != nil {
			return err
		}
	}
}

func (svc *Service) sendTest(ctx context.Context, keys *keyring, person, name string) error {
	channel := keys.Channels[name]
	id := "test_" + rand.Text()
	if channel.Service() == templates.Webhook {
		return svc.sendTestEvent(ctx, keys, channel, person, id)
	}
	poster, err := keys.poster(channel)
	if err != nil {
		return err
	}
	notice := transport.Notice{
		Title:  "A test from Sluice",
		Status: "Channel " + name + " of " + keys.project.Name + " posts here.",
		Footer: "Sent by " + person,
	}
	// A real message has a link, which a service may refuse, so the test has one too.
	if site := svc.Home.Advertised(); site != "" {
		notice.Link = site + "/workflows"
	}
	_, err = poster.Post(ctx, channel.Slack+channel.Discord, id, notice)
	return err
}

func (svc *Service) sendTestEvent(ctx context.Context, keys *keyring, channel *templates.Channel, person, id string) error {
	hook, err := keys.webhook(channel)
	if err != nil {
		return err
	}
	event := hookEvent{Type: "test", Timestamp: svc.Now.Stamp(), Project: keys.project.Name, Data: map[string]string{"actor": person}}
	body, err := event.encode(keys.masker)
	if err != nil {
		return err
	}
	return hook.Send(ctx, id, body)
}
