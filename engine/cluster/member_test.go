package cluster

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5" //nolint:depguard // The test makes the database hang, which the store cannot.

	"sluice/engine/proc"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
)

func TestTheShortestLeaseOutlastsAStepThatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	records, err := store.OpenPostgres(t.Context(), storetest.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	records.Machine = "here"
	member := &Member{Store: records, Lease: ShortestLease, Lapsed: func() {}}
	defer member.Close(t.Context())
	if _, err := member.Term(t.Context()); err != nil {
		t.Fatal(err)
	}
	if term := member.term.Load(); term.Until.Sub(term.safeUntil) <= proc.Grace {
		t.Errorf("steps have %v to end, and are killed only after %v", term.Until.Sub(term.safeUntil), proc.Grace)
	}
}

func TestStepsAreStoppedWithinTheLeaseThoughRenewalsHang(t *testing.T) {
	t.Parallel()
	// With this lease, one round of failed renewals ends just before the term does, and the next after the lease.
	const lease = 4500 * time.Millisecond
	address := storetest.Postgres(t)
	records, err := store.OpenPostgres(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	blocker, err := pgx.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	records.Machine = "here"
	lapsed, lapse := context.WithCancel(t.Context())
	defer lapse()
	member := &Member{Store: records, Lease: lease, Lapsed: lapse}
	defer member.Close(t.Context())
	defer blocker.Close(t.Context())
	if _, err := member.Term(t.Context()); err != nil {
		t.Fatal(err)
	} else if _, err := blocker.Exec(t.Context(), "BEGIN; LOCK TABLE machines"); err != nil {
		t.Fatal(err)
	}
	select {
	case <-lapsed.Done():
	case <-time.After(member.Lease):
	}
	if late := time.Since(member.term.Load().Until); late > 0 {
		t.Errorf("steps still ran %v after others could take them over", late)
	}
}
