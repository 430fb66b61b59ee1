package notify

import (
	"cmp"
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
	// A message is given up once it is this old and its channel has failed this often in a row, or if the service refuses that very message.
	giveUpAfter, giveUpFailures, giveUpRefusals = 24 * time.Hour, 10, 3
)

// sendAll gives each channel that is due a sender of its own, so that one that hangs holds up no other.
func (n *notifier) sendAll(ctx context.Context) error {
	if !n.anyHas(templates.Slack, templates.Discord, templates.Webhook) {
		return nil
	}
	due, err := n.service.Store.DueChannels(ctx, n.service.Now())
	for _, key := range due {
		if _, isSending := n.sending.LoadOrStore(key, true); !isSending {
			n.loops.Go(LoopName, func(ctx context.Context) error {
				defer n.sending.Delete(key)
				n.send(ctx, key)
				return nil
			})
		}
	}
	return err
}

// send works through a channel's messages, until there are none or it has long to wait.
func (n *notifier) send(ctx context.Context, key store.ChannelKey) {
	calls, breakOff := context.WithCancel(context.WithoutCancel(ctx))
	defer breakOff()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastCallWithin, breakOff) })()
	for rest := time.Duration(0); rest < 2*time.Second && background.Sleep(ctx, rest, nil) == nil; {
		settings := n.service.knownNotify(key.Project)
		if settings == nil || settings.problem != nil || settings.Notify == nil || settings.Channels[key.Channel] == nil {
			return
		}
		keys, err := n.service.keyring(ctx, settings)
		if err != nil {
			n.report(err)
			return
		}
		now := n.service.Now()
		d, err := n.service.Store.HoldChannel(ctx, key, now, now.Add(holdFor), eventsAtOnce)
		if n.report(err); err != nil || len(d.Messages) == 0 {
			return
		}
		if channel := settings.Channels[key.Channel]; channel.Service() == templates.Webhook {
			rest, err = 0, n.sendEvents(calls, keys, channel, &d)
		} else {
			rest, err = n.sendNotice(calls, keys, channel, &d)
		}
		if err != nil && ctx.Err() == nil {
			rest = n.noteFailure(keys, &d, err)
		} else if err == nil {
			d.Failures = 0
		}
		d.NotBefore = n.service.Now().Add(rest).UnixMilli()
		givenUp, err := n.service.Store.ReleaseChannel(ctx, d)
		if n.report(err); givenUp > 0 {
			n.report(fmt.Errorf("channel %s of project %s: %d messages are given up after a day", key.Channel, settings.project.Name, givenUp))
		}
	}
}

// noteFailure returns how long to wait before the next try.
func (n *notifier) noteFailure(keys *keyring, d *store.Delivery, err error) time.Duration {
	if d.Done > 0 {
		d.Failures = 0
	}
	now := n.service.Now()
	d.Failures = d.Failures + 1
	d.Error = keys.word(err)
	d.ErrorAt = now.UnixMilli()
	failure, _ := errors.AsType[*transport.Failure](err)
	if failure = cmp.Or(failure, &transport.Failure{}); failure.OfMessage && d.Failures >= giveUpRefusals {
		d.Done = d.Done + 1
		d.Dropped = d.Dropped + 1
		d.Failures = 0
		d.Error = d.Error + "; that message is given up"
	} else if d.Failures >= giveUpFailures {
		d.GiveUpBefore = now.Add(-giveUpAfter)
	}
	n.report(fmt.Errorf("channel %s of project %s: %s", d.ChannelKey.Channel, keys.project.Name, d.Error))
	return max(failure.RetryAfter, min(time.Second<<min(max(d.Failures-1, 0), 10), longestBackoff))
}

func (n *notifier) sendEvents(ctx context.Context, keys *keyring, channel *templates.Channel, d *store.Delivery) error {
	hook, err := keys.webhook(channel)
	for begun := time.Now(); err == nil && d.Done < len(d.Messages) && time.Since(begun) < time.Second; {
		// What was queued while the name stood for a chat channel is no event.
		if message := d.Messages[d.Done]; isEvent(message) {
			err = hook.Send(ctx, message.Name, []byte(message.Body))
		}
		if err == nil {
			d.Done, d.SentAt = d.Done+1, n.service.Now().UnixMilli()
		}
	}
	return err
}

func isEvent(message store.Message) bool { return strings.HasPrefix(message.Body, `{"type":`) }

// sendNotice posts or rewrites one message, unless it already says what it should.
func (n *notifier) sendNotice(ctx context.Context, keys *keyring, channel *templates.Channel, d *store.Delivery) (rest time.Duration, err error) {
	message, service := d.Messages[0], string(channel.Service())+":"
	if isEvent(message) {
		d.Done = 1
		return 0, nil
	}
	chat, _, err := keys.app(channel.Service())
	if err != nil {
		return 0, err
	}
	var about topic
	var notice transport.Notice
	if err = json.Unmarshal([]byte(message.Body), &about); err == nil {
		notice, err = n.notice(ctx, keys, about)
	}
	if err != nil {
		// A damaged run must not hold up the channel, but an outage is no fault of the message.
		return 0, &transport.Failure{Cause: "the message cannot be written: " + err.Error(), OfMessage: n.service.Store.Ping(ctx) == nil}
	}
	post, err := n.service.Store.Post(ctx, about.Request)
	if err != nil {
		return 0, err
	}
	var receipt transport.Receipt
	shown := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, notice)))
	switch place, isPosted := strings.CutPrefix(post.Place, service); {
	case isPosted && post.Shown == shown:
		d.Done = 1
		return 0, nil
	case isPosted:
		if receipt, err = chat.Rewrite(ctx, place, notice); errors.Is(err, transport.ErrGone) {
			receipt.Place, err = place, nil // Whoever deleted it does not want it back.
		}
	default:
		receipt, err = chat.Post(ctx, channel.Slack+channel.Discord, message.Name, notice)
		// Discord answers a repeat with the message that it had before, which may say less. So the next change is written in any case.
		shown = ""
	}
	if err != nil {
		return 0, err
	}
	d.Done = 1
	d.SentAt = n.service.Now().UnixMilli()
	d.Post = &store.Post{Request: about.Request, Place: service + receipt.Place, Shown: shown}
	return receipt.Rest, nil
}
