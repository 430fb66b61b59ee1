package notify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"sluice/engine/background"
	"sluice/engine/notify/transport"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// holdFor outlasts any call, and is how long a channel waits for a server that died while it sent.
	holdFor = 3 * transport.CallTimeout
	// A webhook's events are crossed off together, at least once a second.
	eventsAtOnce = 100
	// A call that is under way gets this long when the server stops.
	lastCallWithin = 2 * time.Second

	longestBackoff = 5 * time.Minute
	// A message is given up once it is this old and its channel has failed this often in a row.
	// It is also given up if the service keeps refusing that very message.
	giveUpAfter, giveUpFailures, giveUpRefusals = 24 * time.Hour, 10, 3
)

// sendAll gives each channel that is due a sender of its own, so that a channel that hangs holds up no other.
func (n *notifier) sendAll(ctx context.Context) error {
	if !n.anyHas(templates.AllServices...) {
		return nil
	}
	due, err := n.service.Store.DueChannels(ctx, n.service.Now())
	if err != nil {
		return err
	}
	for _, key := range due {
		if _, isSending := n.sending.LoadOrStore(key, true); !isSending {
			n.loops.Start(n.senderLoop(key))
		}
	}
	return nil
}

// senderLoop works through a channel's messages, until there are none or it would have long to wait.
func (n *notifier) senderLoop(key store.ChannelKey) background.Loop {
	const longestWait = 2 * time.Second
	round := func(ctx context.Context) (time.Duration, error) {
		wait, err := n.send(ctx, key)
		if wait >= longestWait {
			return background.Done, err
		}
		return wait, err
	}
	return background.Loop{Name: LoopName, Round: round, Finish: func() { n.sending.Delete(key) }}
}

// send sends a channel's next message, or its next events. It returns the wait before the next, or background.Done.
func (n *notifier) send(ctx context.Context, key store.ChannelKey) (time.Duration, error) {
	svc := n.service
	settings := svc.knownNotify(key.Project)
	if settings == nil || settings.problem != nil || settings.Notify == nil || settings.Channels[key.Channel] == nil {
		return background.Done, nil //nolint:nilerr // A problem is shown with the project's channels, and the messages wait.
	}
	keys, err := svc.keyring(ctx, settings)
	if err != nil {
		return background.Done, err
	}
	now := svc.Now()
	delivery, err := svc.Store.HoldChannel(ctx, key, now, now.Add(holdFor), eventsAtOnce)
	if err != nil || len(delivery.Messages) == 0 {
		return background.Done, err
	}
	wait, err := n.deliver(ctx, keys, settings.Channels[key.Channel], &delivery)
	if err == nil {
		delivery.Failures = 0
	} else if ctx.Err() == nil {
		wait = n.noteFailure(keys, &delivery, err)
	}
	delivery.NotBefore = svc.Now().Add(wait).UnixMilli()
	givenUp, err := svc.Store.ReleaseChannel(ctx, delivery)
	if givenUp > 0 {
		n.report(fmt.Errorf("channel %s of project %s: %d messages are given up after a day", key.Channel, settings.project.Name, givenUp))
	}
	return max(wait, 0), err
}

// deliver calls the channel's service, and returns how long that service asks to be left alone.
// When ctx ends, a call that is under way gets lastCallWithin to finish, so that its message is not sent twice.
func (n *notifier) deliver(ctx context.Context, keys *keyring, channel *templates.Channel, d *store.Delivery) (time.Duration, error) {
	calls, breakOff := context.WithCancel(context.WithoutCancel(ctx))
	defer breakOff()
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(lastCallWithin, breakOff) })
	defer stopWatching()
	if channel.Service() == templates.Webhook {
		return 0, n.sendEvents(calls, keys, channel, d)
	}
	return n.sendNotice(calls, keys, channel, d)
}

// noteFailure records a failed try in a delivery, and returns how long to wait before the next.
func (n *notifier) noteFailure(keys *keyring, d *store.Delivery, err error) time.Duration {
	// Failures are counted in a row, and this try got some messages through before it failed.
	if d.Done > 0 {
		d.Failures = 0
	}
	now := n.service.Now()
	d.Failures++
	d.Error = keys.word(err)
	d.ErrorAt = now.UnixMilli()
	failure, isKnown := errors.AsType[*transport.Failure](err)
	if !isKnown {
		failure = &transport.Failure{}
	}
	if failure.OfMessage && d.Failures >= giveUpRefusals {
		d.Done++
		d.Dropped++
		d.Failures = 0
		d.Error += "; that message is given up"
	} else if d.Failures >= giveUpFailures {
		d.GiveUpBefore = now.Add(-giveUpAfter)
	}
	n.report(fmt.Errorf("channel %s of project %s: %s", d.ChannelKey.Channel, keys.project.Name, d.Error))
	doublings := min(max(d.Failures-1, 0), 10)
	return max(failure.RetryAfter, min(time.Second<<doublings, longestBackoff))
}

// sendEvents sends a webhook its events, for up to a second.
func (n *notifier) sendEvents(ctx context.Context, keys *keyring, channel *templates.Channel, d *store.Delivery) error {
	hook, err := keys.webhook(channel)
	if err != nil {
		return err
	}
	begun := time.Now()
	for d.Done < len(d.Messages) && time.Since(begun) < time.Second {
		// A message that was queued while the name stood for a chat channel is no event, and is skipped.
		if message := d.Messages[d.Done]; isEvent(message) {
			if err := hook.Send(ctx, message.Name, []byte(message.Body)); err != nil {
				return err
			}
		}
		d.Done++
		d.SentAt = n.service.Now().UnixMilli()
	}
	return nil
}

func isEvent(message store.Message) bool { return strings.HasPrefix(message.Body, `{"type":`) }

// sendNotice posts or rewrites one message for people, unless it already says what it should.
func (n *notifier) sendNotice(ctx context.Context, keys *keyring, channel *templates.Channel, d *store.Delivery) (time.Duration, error) {
	message := d.Messages[0]
	// It was queued while the name stood for a webhook.
	if isEvent(message) {
		d.Done = 1
		return 0, nil
	}
	poster, err := keys.poster(channel)
	if err != nil {
		return 0, err
	}
	about, notice, err := n.noticeOf(ctx, keys, message)
	if err != nil {
		// A damaged run must not hold up the channel, but an outage of the database is no fault of the message.
		return 0, &transport.Failure{Cause: "the message cannot be written: " + err.Error(), OfMessage: n.service.Store.Ping(ctx) == nil}
	}
	post, err := n.service.Store.Post(ctx, about.Request)
	if err != nil {
		return 0, err
	}
	servicePrefix := string(channel.Service()) + ":"
	place, isPosted := strings.CutPrefix(post.Place, servicePrefix)
	shown := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, notice)))
	chat, canRewrite := poster.(transport.Chat)
	if !canRewrite {
		// A request then gets a message when it opens and another when it closes, and none for each approval in between.
		shown = fmt.Sprint("asking: ", notice.Tone == transport.Asking)
	}
	var receipt transport.Receipt
	switch {
	case isPosted && post.Shown == shown:
		d.Done = 1
		return 0, nil
	case !canRewrite:
		receipt, err = poster.Post(ctx, "", message.Name, notice)
	case isPosted:
		receipt, err = chat.Rewrite(ctx, place, notice)
		// Whoever deleted the message does not want it back.
		if errors.Is(err, transport.ErrGone) {
			receipt.Place = place
			err = nil
		}
	default:
		receipt, err = chat.Post(ctx, channel.Slack+channel.Discord, message.Name, notice)
		// Discord answers a repeated post with the earlier message, which may say less. So the next change is written in any case.
		shown = ""
	}
	if err != nil {
		return 0, err
	}
	d.Done = 1
	d.SentAt = n.service.Now().UnixMilli()
	d.Post = &store.Post{Request: about.Request, Place: servicePrefix + receipt.Place, Shown: shown}
	return receipt.Rest, nil
}

// noticeOf words a message of the outbox, as things stand now.
func (n *notifier) noticeOf(ctx context.Context, keys *keyring, message store.Message) (topic, transport.Notice, error) {
	var about topic
	if err := json.Unmarshal([]byte(message.Body), &about); err != nil {
		return about, transport.Notice{}, fmt.Errorf("reading it from the outbox: %w", err)
	}
	notice, err := n.notice(ctx, keys, about)
	return about, notice, err
}
