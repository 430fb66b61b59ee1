package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"gorm.io/gorm"
)

// Message is one that waits in the outbox. Its Name stays the same however often it is sent.
type Message struct {
	ID                  int64
	Channel, Name, Body string
}

// ChannelKey names a channel.
type ChannelKey struct{ Project, Channel string }

const isChannel = "project = ? AND channel = ?"

func (k ChannelKey) values(before ...any) []any { return append(before, k.Project, k.Channel) }

// Channel is how delivery to one is going. Its times are in milliseconds.
type Channel struct {
	ChannelKey
	NotBefore int64
	Holder    string
	// Failures counts the tries that have failed since the last message left the outbox.
	Failures, Dropped, Backlog int
	SentAt, ErrorAt            int64
	Error                      string
}

// Channels returns those of a project that have ever had a message.
func (s *Store) Channels(ctx context.Context, project string) ([]Channel, error) {
	const query = "SELECT c.*, (SELECT COUNT(*) FROM outbox o WHERE " + isOwn + ") AS backlog FROM channels c WHERE project = ?"
	return fetch[[]Channel](ctx, s, query, project)
}

const isOwn = "o.project = c.project AND o.channel = c.channel"

// DueChannels returns those that have a message, and may be sent one.
func (s *Store) DueChannels(ctx context.Context, now time.Time) ([]ChannelKey, error) {
	const query = "SELECT project, channel FROM channels c WHERE not_before <= ? AND EXISTS (SELECT 1 FROM outbox o WHERE " + isOwn + ")"
	return fetch[[]ChannelKey](ctx, s, query, now.UnixMilli())
}

// Delivery is a sender's hold on a channel, and what became of the first messages there.
type Delivery struct {
	Channel
	Messages []Message
	// Done counts the messages that leave the outbox, and Post is what the last of them did to a request's.
	Done int
	Post *Post
	// GiveUpBefore, if it is set, drops the messages that were queued earlier.
	GiveUpBefore time.Time
}

// HoldChannel keeps other senders off a channel for a while, and returns its first messages. It returns none if the channel is not due.
func (s *Store) HoldChannel(ctx context.Context, key ChannelKey, now, until time.Time, limit int) (d Delivery, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		d = Delivery{}
		const hold = "UPDATE channels AS c SET holder = ?, not_before = ? WHERE not_before <= ? AND " + isChannel + "" +
			" AND EXISTS (SELECT 1 FROM outbox o WHERE " + isOwn + ")"
		if held := tx.Exec(hold, key.values(rand.Text(), until.UnixMilli(), now.UnixMilli())...); held.RowsAffected == 0 {
			return held.Error
		}
		if err := tx.Raw("SELECT * FROM channels WHERE "+isChannel, key.values()...).Scan(&d.Channel).Error; err != nil {
			return err
		}
		return tx.Raw("SELECT * FROM outbox WHERE "+isChannel+" ORDER BY id LIMIT ?", append(key.values(), limit)...).Scan(&d.Messages).Error
	})
	return d, err
}

// ReleaseChannel stores a delivery, and returns how many messages it gave up. What was sent counts even if the hold has lapsed.
func (s *Store) ReleaseChannel(ctx context.Context, d Delivery) (givenUp int64, err error) {
	err = s.write(ctx, func(tx *gorm.DB) (err error) {
		// The channel's row is locked first, as when it is held, so that two servers do not wait for each other.
		const release = "UPDATE channels SET holder = '', not_before = ?, failures = ?, dropped = ?, sent_at = ?, error = ?," +
			" error_at = ? WHERE holder = ? AND " + isChannel
		if err := tx.Exec(release, d.values(d.NotBefore, d.Failures, d.Dropped, d.SentAt, d.Error, d.ErrorAt, d.Holder)...).Error; err != nil {
			return err
		}
		if d.Done > 0 {
			if err := tx.Exec("DELETE FROM outbox WHERE id <= ? AND "+isChannel, d.values(d.Messages[d.Done-1].ID)...).Error; err != nil {
				return err
			}
		}
		if post := d.Post; post != nil {
			if err := tx.Exec("UPDATE posts SET place = ?, shown = ? WHERE request = ?", post.Place, post.Shown, post.Request).Error; err != nil {
				return err
			}
		}
		if d.GiveUpBefore.IsZero() {
			return nil
		}
		old := tx.Exec("DELETE FROM outbox WHERE queued_at < ? AND "+isChannel, d.values(d.GiveUpBefore.UnixMilli())...)
		if old.Error != nil {
			return old.Error
		}
		givenUp = old.RowsAffected
		return tx.Exec("UPDATE channels SET dropped = dropped + ? WHERE "+isChannel, d.values(givenUp)...).Error
	})
	return givenUp, err
}

// EndBackoff lets a channel that has been failing be tried at once.
func (s *Store) EndBackoff(ctx context.Context, key ChannelKey) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const update = "UPDATE channels SET not_before = 0, failures = 0 WHERE holder = '' AND failures > 0 AND " + isChannel
		return tx.Exec(update, key.values()...).Error
	})
}

// Post is the chat message of a request. Place is where the service has it, and Shown a digest of what it says.
type Post struct{ Request, Channel, Place, Shown string }

// Post returns that of a request, which is zero if it has none.
func (s *Store) Post(ctx context.Context, request string) (Post, error) {
	return fetch[Post](ctx, s, "SELECT * FROM posts WHERE request = ?", request)
}

// IsFirstClick records a click, and reports whether it is new. It forgets those from before a time.
func (s *Store) IsFirstClick(ctx context.Context, id string, now, forgetBefore time.Time) (bool, error) {
	err := s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM clicks WHERE at < ?", forgetBefore.UnixMilli()).Error; err != nil {
			return err
		}
		return changed(tx.Exec("INSERT INTO clicks VALUES (?, ?) ON CONFLICT DO NOTHING", id, now.UnixMilli()), ErrTaken)
	})
	if errors.Is(err, ErrTaken) {
		return false, nil
	}
	return err == nil, err
}
