package store

import (
	"errors"
	"testing"
	"time"

	"sluice/engine/audit/auditlog"
)

func TestTheJournalIsNotSettledPastAnEntryThatMayYetCommit(t *testing.T) {
	each(t, func(f fixture) {
		if f.path != "" {
			f.Skip("SQLite commits in order")
		}
		for _, commits := range []bool{true, false} {
			before, slow := must(f.SettledJournal(f.Context(), 0)), f.db.Begin()
			f.check(writeJournal(slow, auditlog.Entry{Type: "slow"}))
			f.check(f.Record(f.Context(), auditlog.Entry{Type: "quick"}))
			f.equal(must(f.SettledJournal(f.Context(), before)), before)
			if commits {
				f.check(slow.Commit().Error)
			} else {
				f.check(slow.Rollback().Error)
			}
			f.equal(must(f.SettledJournal(f.Context(), before)), before+2)
		}
	})
}

func TestOneServerQueuesAMailingAndOneHoldsAChannel(t *testing.T) {
	each(t, func(f fixture) {
		ctx, key, now := f.Context(), ChannelKey{"p", "team"}, time.Now()
		for range 2 {
			mailing := Mailing{Bookmark: must(f.Bookmark(ctx, "p")), Messages: []Message{{Channel: "team"}}}
			f.check(f.Queue(ctx, mailing, now))
			f.equal(errors.Is(f.Queue(ctx, mailing, now), ErrOvertaken), true)
		}
		hold := func(at time.Time) Delivery { return must(f.HoldChannel(ctx, key, at, at.Add(time.Minute), 10)) }
		frozen := hold(now)
		f.equal(len(frozen.Messages), 2)
		f.equal(len(hold(now).Messages), 0)

		// Once its hold has lapsed, a sender's work counts, but it cannot free the channel under the next.
		later := now.Add(time.Minute)
		f.equal(len(hold(later).Messages), 2)
		frozen.Done, frozen.NotBefore = 1, 0
		must(f.ReleaseChannel(ctx, frozen))
		f.equal(len(must(f.DueChannels(ctx, later))), 0)
		f.equal(must(f.Channels(ctx, "p"))[0].Backlog, 1)

		f.check(f.ForgetSent(ctx, later))
		f.check(f.KeepChannels(ctx, "p", []string{"other"}, false))
		f.equal(len(must(f.Channels(ctx, "p"))), 0)
	})
}
